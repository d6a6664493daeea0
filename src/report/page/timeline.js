// One plot for each measure, frame by frame.
"use strict";
/* exported timeline */
/* global make, unpacked, withUnit */

const PLOT_PIXELS = [1200, 42];

/** @param {Measure} measure @param {Reading} reading @param {(frame: number) => void} onSeek */
function timeline(measure, reading, onSeek) {
  const figure = reading.value === null ? "unmeasured" : withUnit(measure, reading.value);
  const cells = [make("span", "label", measure.label), make("span", reading.passes ? "value" : "value over", figure)];
  const row = make("div", "timeline", ...cells);
  row.dataset.measure = measure.name;
  if (reading.value === null) {
    row.append(Object.assign(make("span", "why", reading.unmeasured ?? ""), { title: reading.unmeasured }));
    return row;
  }

  const values = new Float32Array(unpacked(reading.timeline));
  const plot = make("div", "plot", plotted(values, measure.unit ? reading.limit : null, reading.passes));
  plot.dataset.measure = measure.name;
  plot.title = reading.limit === null ? "No gate" : `Limit ${withUnit(measure, reading.limit)}`;
  plot.onpointerdown = plot.onpointermove = (event) => {
    if (!(event.buttons & 1)) return;
    const box = plot.getBoundingClientRect();
    onSeek(Math.floor(((event.clientX - box.left) / box.width) * values.length));
  };
  for (const cell of cells) Object.assign(cell, { title: "Go to its worst frame", onclick: () => onSeek(reading.frame ?? 0) });
  row.append(plot);
  return row;
}

/** Each column is its worst frame, so no spike is lost. @param {Float32Array} values @param {number | null} limit @param {boolean} passes */
function plotted(values, limit, passes) {
  const [width, height] = PLOT_PIXELS;
  const canvas = Object.assign(document.createElement("canvas"), { width, height });
  const pen = canvas.getContext("2d");
  if (!pen) return canvas;
  const top = values.reduce((a, b) => Math.max(a, b), limit || 1) * 1.1;
  for (let column = 0; column < width; column++) {
    const [first, next] = [column, column + 1].map((edge) => Math.floor((edge * values.length) / width));
    const worst = values.subarray(first, Math.max(next, first + 1)).reduce((a, b) => Math.max(a, b), 0);
    pen.fillStyle = !passes && worst > (limit ?? 0) ? "#ff6b66" : "#4f88c7";
    pen.fillRect(column, height, 1, (-height * worst) / top);
  }
  pen.fillStyle = "#8d97a866";
  for (let dash = 0; limit && dash < width; dash += 14) pen.fillRect(dash, height * (1 - limit / top), 7, 2);
  return canvas;
}
