// What the data files deliver, and loading them on demand.
"use strict";
/* exported rigshift, element, make, unpacked, shown, withUnit */

/**
 * A clip's `over` is what it would have `missed`, in a job that was judged only after it had run.
 * @typedef {{name: string, label: string, unit: string}} Measure
 * @typedef {{source: string, target: string, clip?: string, status: string, output?: string, error?: string,
 *   frames?: number, motion?: string, notes?: string[], warnings?: string[], missed?: string[], over?: string[],
 *   measures?: Record<string, number | null>}} Clip
 * @typedef {{name: string, value: number | null, unmeasured: string | null, limit: number | null, passes: boolean,
 *   frame: number | null, timeline: string, culprits?: string}} Reading
 * @typedef {{joints: number, bones: number[][], thighs: number[] | null, head: number | null, positions: string}} Source
 * @typedef {{character: string, frames: number, rate: number, rotationKeys: number[], rotations: string,
 *   offsetKeys: number[], offsets: string, planted: string, inside: string, pairs: string, parts: string[],
 *   readings: Reading[], source: Source | null}} Motion
 * @typedef {{parents: number[], names: string[], jointParts: (number | null)[] | null, toStage: number[], floor: number,
 *   height: number, restRotations: string, restPositions: string,
 *   thighs: number[] | null, feet: number[][] | null, vertices: string, triangles: string}} Character
 */

const rigshift = {
  /** @type {Clip[]} */
  clips: [],
  /** @type {{lines: string[], measures: Measure[]}} */
  about: { lines: [], measures: [] },
  /** @type {Map<string, unknown>} */
  delivered: new Map(),

  /** @param {Clip[]} clips @param {{lines: string[], measures: Measure[]}} about */
  rows(clips, about) {
    Object.assign(this, { clips, about });
  },

  /** @param {string} name @param {unknown} data */
  deliver(name, data) {
    this.delivered.set(name, data);
  },

  /** @param {string} name @returns {Promise<unknown>} */
  load(name) {
    return new Promise((resolve, reject) => {
      const script = Object.assign(document.createElement("script"), { src: `data/${name}.js` });
      script.onload = script.onerror = () => {
        const data = this.delivered.get(name);
        this.delivered.delete(name);
        script.remove();
        if (data) resolve(data);
        else reject(new Error(`The file data/${name}.js is missing. Keep the report's folder together.`));
      };
      document.head.append(script);
    });
  },
};

/** @template {HTMLElement} T @param {string} id @param {new () => T} kind @returns {T} */
function element(id, kind) {
  const found = document.getElementById(id);
  if (!(found instanceof kind)) throw new Error(`the page lacks #${id}`);
  return found;
}

/**
 * Strings among the children become text, never markup.
 * @template {keyof HTMLElementTagNameMap} K
 * @param {K} tag @param {string} className @param {...(Node | string)} children
 */
function make(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

/** @param {string} base64 */
function unpacked(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let index = 0; index < text.length; index++) bytes[index] = text.charCodeAt(index);
  return bytes.buffer;
}

/** A figure without its unit. @param {Measure} measure @param {number} value */
function shown(measure, value) {
  return measure.unit ? value.toFixed(1) : `${Math.round(100 * value)}%`;
}

/** @param {Measure} measure @param {number} value */
function withUnit(measure, value) {
  return shown(measure, value) + measure.unit.replace(/^\w/, " $&");
}
