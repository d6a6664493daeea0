// A camera that orbits, pans and zooms.
"use strict";
/* exported Camera, LENS */
/* global plus, scaled */

const LENS = 3.2;
/** `across` and `above` are where it looks, in the picture's plane and in the figures' heights. */
const HOME = { yaw: 0.4, pitch: 0.2, zoom: 1, across: 0, above: 0 };

/** @type {(value: number, least: number, most: number) => number} */
const clamped = (value, least, most) => Math.min(Math.max(value, least), most);

class Camera {
  /** @param {HTMLCanvasElement} canvas @param {() => void} onChange */
  constructor(canvas, onChange) {
    this.canvas = canvas;
    this.view = { ...HOME };
    /** Where each pointer that is down was last. @type {Map<number, PointerEvent>} */
    const held = new Map();
    canvas.onpointerdown = (event) => {
      canvas.setPointerCapture(event.pointerId);
      held.set(event.pointerId, event);
    };
    canvas.onpointerup = canvas.onpointercancel = (event) => held.delete(event.pointerId);
    canvas.onpointermove = (event) => {
      const last = held.get(event.pointerId);
      if (!last) return;
      held.set(event.pointerId, event);
      const [right, down] = [event.clientX - last.clientX, event.clientY - last.clientY];
      if (held.size > 1 || event.shiftKey || event.buttons !== 1) this.pan(right / held.size, down / held.size);
      else this.orbit(right, down);
      onChange();
    };
    // The right button pans, and the middle one would start the browser's own scrolling.
    canvas.oncontextmenu = (event) => event.preventDefault();
    canvas.onmousedown = (event) => event.button === 1 && event.preventDefault();
    canvas.onwheel = (event) => {
      event.preventDefault();
      this.view.zoom = clamped(this.view.zoom * Math.exp(event.deltaY / 800), 0.1, 4);
      onChange();
    };
    canvas.ondblclick = () => {
      this.view = { ...HOME };
      onChange();
    };
  }

  /** In pixels. @param {number} right @param {number} down */
  orbit(right, down) {
    this.view.yaw -= right / 150;
    this.view.pitch = clamped(this.view.pitch + down / 150, -0.3, 1.5);
  }

  /** The figures follow the pointer, pixel for pixel. @param {number} right @param {number} down */
  pan(right, down) {
    const pixel = (2 * this.distance()) / (LENS * this.canvas.clientHeight);
    this.view.across -= right * pixel;
    this.view.above += down * pixel;
  }

  /** In the figures' heights. */
  distance() {
    return 0.68 * LENS * this.view.zoom * Math.max(1, (1.25 * this.canvas.clientHeight) / this.canvas.clientWidth);
  }

  /** Its axes and its place. @param {number} size The figures' height. @param {number} facing Their yaw. */
  placed(size, facing) {
    const { pitch, across, above } = this.view;
    const [yaw, sine, cosine] = [this.view.yaw + facing, Math.sin(pitch), Math.cos(pitch)];
    const right = [Math.cos(yaw), 0, -Math.sin(yaw)];
    const back = [Math.sin(yaw) * cosine, sine, Math.cos(yaw) * cosine];
    const up = [-Math.sin(yaw) * sine, cosine, -Math.cos(yaw) * sine];
    const steps = [[0, 0.48, 0], scaled(right, across), scaled(up, above), scaled(back, this.distance())];
    return { right, up, back, eye: scaled(steps.reduce(plus), size) };
  }
}
