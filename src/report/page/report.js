// Joins the table, the player and the timelines.
"use strict";
/* global rigshift, element, make, unpacked, standing, timeline, Table, Poser, Stage */

class Player {
  constructor() {
    /** @type {Poser | undefined} */
    this.poser = undefined;
    /** @type {Map<string, Promise<unknown>>} */
    this.characters = new Map();
    /** @type {Row | undefined} */
    this.row = undefined;
    this.depths = new Float32Array();
    this.frame = 0;
    /** The time of frame 0, while playing. @type {number | undefined} */
    this.epoch = undefined;
    this.isDue = false;
    this.scrub = element("scrub", HTMLInputElement);
    this.subtract = element("subtract", HTMLInputElement);
    const canvas = element("stage", HTMLCanvasElement);
    const gl = canvas.getContext("webgl2", { stencil: true });
    this.stage = gl && new Stage(canvas, gl, () => this.redraw());
    this.scrub.oninput = () => this.seek(this.scrub.valueAsNumber);
    this.subtract.onchange = () => this.redraw();
    element("back", HTMLButtonElement).onclick = () => this.seek(this.frame - 1);
    element("forward", HTMLButtonElement).onclick = () => this.seek(this.frame + 1);
    element("play", HTMLButtonElement).onclick = () => this.toggle();
  }

  /** Opens a clip at the worst frame of the measure that is nearest to its limit, or furthest over. @param {Row} row */
  async open(row) {
    const { clip } = (this.row = row);
    const lines = [clip.output ? `${clip.source} → ${clip.output}` : clip.source, ...(clip.warnings ?? []), ...(clip.notes ?? [])];
    const error = clip.error ? [make("p", "over", clip.error.replace(`${clip.source}: `, ""))] : [];
    element("details", HTMLDivElement).replaceChildren(...error, ...lines.map((line) => make("p", "", line)));
    let [poser, message] = /** @type {[Poser | undefined, string]} */ ([undefined, "This gave no motion to show."]);
    try {
      if (clip.motion) [poser, message] = [await this.load(clip.motion), this.stage ? "" : "The player needs WebGL 2."];
    } catch (cause) {
      message = cause instanceof Error ? cause.message : String(cause);
    }
    if (this.row !== row) return;
    this.poser = poser;
    element("title", HTMLElement).textContent = row.name;
    Object.assign(element("message", HTMLParagraphElement), { textContent: message, hidden: !message });
    const readings = poser?.motion.readings ?? [];
    const plots = readings.map((reading, index) => timeline(rigshift.about.measures[index], reading, (frame) => this.seek(frame)));
    element("timelines", HTMLDivElement).replaceChildren(...plots);
    this.depths = new Float32Array(unpacked(readings[0]?.timeline ?? ""));
    this.scrub.max = String((poser?.motion.frames ?? 1) - 1);
    const severity = (/** @type {Reading} */ { value, limit }) => (value && limit !== null ? value / (limit + 1e-9) : 0);
    this.seek([...readings].sort((a, b) => severity(b) - severity(a))[0]?.frame ?? 0);
  }

  /** @param {string} name */
  async load(name) {
    const motion = /** @type {Motion} */ (await rigshift.load(name));
    if (!this.characters.has(motion.character)) this.characters.set(motion.character, rigshift.load(motion.character));
    return new Poser(/** @type {Character} */ (await this.characters.get(motion.character)), motion);
  }

  /** @param {number} frame */
  seek(frame) {
    this.frame = Math.min(Math.max(frame, 0), Number(this.scrub.max));
    this.epoch = undefined;
    this.redraw();
  }

  toggle() {
    const starts = this.epoch === undefined;
    this.epoch = starts && this.poser ? performance.now() - (1000 * this.frame) / this.poser.motion.rate : undefined;
    this.redraw();
  }

  redraw() {
    if (this.isDue) return;
    this.isDue = true;
    requestAnimationFrame(() => {
      this.isDue = false;
      this.draw();
    });
  }

  draw() {
    const { frames, rate, parts } = this.poser?.motion ?? { frames: 1, rate: 1, parts: [] };
    if (this.epoch !== undefined) {
      this.frame = Math.round(((performance.now() - this.epoch) * rate) / 1000) % frames;
      this.redraw();
    }
    const { frame, poser } = this;
    this.stage?.draw(poser, frame, this.subtract.checked);
    this.scrub.value = String(frame);
    element("play", HTMLButtonElement).textContent = this.epoch === undefined ? "Play" : "Pause";
    element("frame", HTMLOutputElement).value = `${frame} / ${frames - 1} · ${(frame / rate).toFixed(2)} s`;
    element("timelines", HTMLDivElement).style.setProperty("--playhead", `${(100 * (frame + 0.5)) / frames}%`);
    const [part, other] = [0, 1].map((end) => parts[poser?.pairs[2 * frame + end] ?? 0]);
    element("touch", HTMLSpanElement).textContent = poser?.inside[frame] ? `${part} ${this.depths[frame].toFixed(1)} cm in ${other}` : "";
  }
}

/** Totals that are also filters. @param {Table} table */
function showTotals(table) {
  const buttons = ["", "passed", "rejected", "failed"].flatMap((only) => {
    const count = rigshift.clips.filter((clip) => !only || standing(clip) === only).length;
    const button = make("button", only, make("b", "", count.toLocaleString()), only || "in all");
    button.ariaPressed = String(!only);
    button.onclick = () => {
      for (const other of buttons) other.ariaPressed = String(other === button);
      table.only = only;
      table.arrange();
    };
    return count || !only ? [button] : [];
  });
  element("totals", HTMLDivElement).append(...buttons);
}

{
  const player = new Player();
  const table = new Table(rigshift.clips, rigshift.about.measures, (row) => player.open(row));
  element("lines", HTMLDivElement).append(...rigshift.about.lines.map((line) => make("div", "", line)));
  showTotals(table);
  table.step(1);
  /** @type {Record<string, () => void>} */
  const keys = {
    ArrowLeft: () => player.seek(player.frame - 1),
    ArrowRight: () => player.seek(player.frame + 1),
    ArrowUp: () => table.step(-1),
    ArrowDown: () => table.step(1),
    Space: () => player.toggle(),
  };
  document.onkeydown = (event) => {
    const presses = event.code === "Space" && (event.target instanceof HTMLButtonElement || event.target === player.subtract);
    if (!keys[event.code] || event.target === table.filter || presses || event.altKey || event.metaKey) return;
    event.preventDefault();
    keys[event.code]();
  };
}
