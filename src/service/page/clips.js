// A job's table of clips, which grows as the job runs.

import { ask, complain, counted, find } from "./api.js";

const ROWS_AT_ONCE = 200;
const CLIPS_AT_ONCE = 1000;
const MOST_CLIPS = 10_000;

export class ClipTable {
  /**
   * @param {string} path The job's.
   * @param {HTMLDetailsElement} details
   */
  constructor(path, details) {
    this.path = path;
    this.details = details;
    this.mostRows = ROWS_AT_ONCE;
    this.isLoading = false;
    /** Where the job stands, and where it stood when its clips were last asked for. */
    this.latest = { status: "", count: 0 };
    this.loaded = this.latest;
    /** The answers that were full, and so never change, with the `from` of the one after them. */
    this.settled = { clips: /** @type {any[]} */ ([]), from: 0 };
    /** @type {any[]} */
    this.clips = [];
    details.ontoggle = () => this.keepUp();
    find(".more", details).onclick = () => {
      this.mostRows += ROWS_AT_ONCE;
      this.draw();
    };
  }

  /** @param {any} job */
  update(job) {
    this.latest = { status: job.status, count: job.done + job.failed + job.passed_over };
    this.keepUp();
  }

  async keepUp() {
    const { latest, loaded } = this;
    if (this.isLoading || !this.details.open || (latest.status === loaded.status && latest.count === loaded.count)) return;
    // A job that is resumed tells its clips again.
    if (latest.status !== loaded.status || latest.count < loaded.count) this.settled = { clips: [], from: 0 };
    this.isLoading = true;
    try {
      this.clips = await this.load();
      this.loaded = latest;
      this.draw();
    } catch (problem) {
      // The list of jobs tells of one that is gone.
      if (!(problem instanceof Error && problem.cause === 404)) complain(problem);
    }
    this.isLoading = false;
    if (this.loaded === latest) this.keepUp();
  }

  async load() {
    while (this.settled.clips.length < MOST_CLIPS) {
      const answer = await ask("GET", `${this.path}?limit=${CLIPS_AT_ONCE}&from=${this.settled.from}`);
      const clips = [...this.settled.clips, ...answer.clips];
      if (!answer.next) return clips;
      this.settled = { clips, from: answer.next };
    }
    return [...this.settled.clips];
  }

  draw() {
    const { clips, details } = this;
    const { compare } = new Intl.Collator(undefined, { numeric: true });
    clips.sort((a, b) => Number(a.status === "done") - Number(b.status === "done") || compare(a.source, b.source));
    const body = document.createElement("tbody");
    for (const clip of clips.slice(0, this.mostRows)) {
      const row = body.insertRow();
      const cause = (clip.error ?? clip.reason)?.replace(`${clip.source}: `, "");
      const remarks = [cause, ...(clip.warnings ?? []), ...(clip.notes ?? [])].filter(Boolean);
      const fate = clip.missed ? "rejected" : clip.status === "skipped" ? "passed over" : clip.status;
      row.className = clip.status;
      const cells = [clip.output ?? clip.source, fate === "done" ? counted(clip.frames, "frame") : fate, remarks.join("\n")];
      for (const text of cells) row.insertCell().textContent = text;
    }
    const isAllShown = clips.length <= this.mostRows;
    if (isAllShown && this.loaded.count > clips.length) {
      Object.assign(body.insertRow().insertCell(), { colSpan: 3, textContent: "The report lists the rest." });
    }
    find("tbody", details).replaceWith(body);
    find(".more", details).hidden = isAllShown;
  }
}
