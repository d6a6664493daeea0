// Joins the table, the player and the timelines.
"use strict";
/* global rigshift, element, make, standing, timeline, worstFirst, Marks, Table, Poser, Stage */

class Player {
  constructor() {
    /** @type {Poser | undefined} */
    this.poser = undefined;
    /** @type {Map<string, Promise<unknown>>} */
    this.characters = new Map();
    /** @type {Row | undefined} */
    this.row = undefined;
    /** @type {Marks | undefined} */
    this.marks = undefined;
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
    this.marks = poser && new Marks(poser.character, poser.motion);
    element("title", HTMLElement).textContent = row.name;
    Object.assign(element("message", HTMLParagraphElement), { textContent: message, hidden: !message });
    const readings = poser?.motion.readings ?? [];
    const plots = readings.map((reading, index) => timeline(rigshift.about.measures[index], reading, (frame) => this.choose(reading, frame)));
    element("timelines", HTMLDivElement).replaceChildren(...plots);
    this.scrub.max = String((poser?.motion.frames ?? 1) - 1);
    this.seek(worstFirst(readings).find((reading) => reading.frame !== null)?.frame ?? 0);
  }

  /** Marks a measure's body part from now on, even though it passes. @param {Reading} reading @param {number} frame */
  choose(reading, frame) {
    if (this.marks) this.marks.chosen = reading.name;
    this.seek(frame);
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
    const { frames, rate } = this.poser?.motion ?? { frames: 1, rate: 1 };
    if (this.epoch !== undefined) {
      this.frame = Math.round(((performance.now() - this.epoch) * rate) / 1000) % frames;
      this.redraw();
    }
    const { frame, poser } = this;
    const marks = this.marks?.at(frame) ?? [];
    this.stage?.draw(poser, frame, this.subtract.checked, marks);
    this.scrub.value = String(frame);
    element("play", HTMLButtonElement).textContent = this.epoch === undefined ? "Play" : "Pause";
    element("frame", HTMLOutputElement).value = `${frame} / ${frames - 1} · ${(frame / rate).toFixed(2)} s`;
    element("timelines", HTMLDivElement).style.setProperty("--playhead", `${(100 * (frame + 0.5)) / frames}%`);
    element("marks", HTMLDivElement).replaceChildren(...marks.map(({ passes, text }) => make("div", passes ? "passing" : "failing", text)));
  }
}

/** Totals that are also filters. @param {Table} table */
function showTotals(table) {
  const buttons = ["", "passed", "flagged", "rejected", "failed"].flatMap((only) => {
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
  // A click leaves the focus on its control. Only someone who came there with Tab means Space to press it.
  let cameWithTab = false;
  document.onpointerdown = () => (cameWithTab = false);
  document.onkeydown = (event) => {
    cameWithTab ||= event.code === "Tab";
    const { target } = event;
    const wouldPress = event.code === "Space" && (target instanceof HTMLButtonElement || target === player.subtract);
    if (!keys[event.code] || target === table.filter || (wouldPress && cameWithTab) || event.altKey || event.metaKey) return;
    event.preventDefault();
    // Some browsers press it as the key comes up, whatever is prevented here.
    if (wouldPress && target instanceof HTMLElement) target.blur();
    if (event.repeat && event.code === "Space") return;
    keys[event.code]();
  };
}
