// A box that gathers files. Each pick or drop adds to those that it holds.

import { complain, counted, find } from "./api.js";

/** @typedef {{ name: string, file: File }} Chosen A file, and its path within what was dropped. */

const MOST_LISTED = 100;

/**
 * @param {any} entry A dropped file or folder.
 * @param {string[]} hidden Gains the names of what is left out. A folder such as `.git` is not even read.
 * @returns {Promise<Chosen[]>}
 */
async function filesIn(entry, hidden) {
  const name = entry.fullPath.slice(1);
  if (entry.name.startsWith(".")) {
    hidden.push(name);
    return [];
  }
  if (entry.isFile) return [{ name, file: await new Promise(entry.file.bind(entry)) }];
  const reader = entry.createReader();
  const found = [];
  for (;;) {
    /** @type {any[]} */
    const entries = await new Promise(reader.readEntries.bind(reader));
    if (!entries.length) return found.flat();
    found.push(...(await Promise.all(entries.map((each) => filesIn(each, hidden)))));
  }
}

/**
 * @param {DataTransferItem} item
 * @param {string[]} hidden
 */
async function dropped(item, hidden) {
  const [entry, file] = [item.webkitGetAsEntry(), item.getAsFile()];
  if (entry) return filesIn(entry, hidden);
  return file ? [{ name: file.name, file }] : [];
}

/**
 * Takes of one length often share a name and a size, so only their bytes tell them apart.
 * @param {File} one
 * @param {File} other
 */
async function haveSameBytes(one, other) {
  if (one.size !== other.size) return false;
  const [ones, others] = await Promise.all([one, other].map(async (file) => new Uint8Array(await file.arrayBuffer())));
  return ones.every((byte, index) => byte === others[index]);
}

export class Zone {
  /**
   * @param {HTMLElement} box
   * @param {boolean} keepsNamesakes Whether a file joins another of its name, or takes its place.
   * @param {() => void} onChange
   */
  constructor(box, keepsNamesakes, onChange) {
    this.box = box;
    this.keepsNamesakes = keepsNamesakes;
    this.onChange = onChange;
    /** @type {Chosen[]} */
    this.files = [];
    /** @type {string[]} */
    this.hidden = [];
    /** Picks and drops are taken one at a time, and a job waits for them. */
    this.settled = Promise.resolve();

    const input = find("input", box);
    input.onchange = () => {
      this.take([...input.files].map((file) => ({ name: file.name, file })));
      // Otherwise a file that was removed could not be picked again.
      input.value = "";
    };
    box.ondragover = () => box.classList.add("over");
    box.ondragleave = () => box.classList.remove("over");
    box.ondrop = (event) => {
      box.classList.remove("over");
      const items = [...(event.dataTransfer?.items ?? [])];
      this.take(Promise.all(items.map((item) => dropped(item, this.hidden))).then((files) => files.flat()));
    };
    find(".clear", box).onclick = () => {
      this.hidden = [];
      this.hold([]);
    };
  }

  /** @param {Chosen[] | Promise<Chosen[]>} files */
  take(files) {
    this.settled = this.settled.then(async () => this.add(await files)).catch(complain);
  }

  /** @param {Chosen[]} files */
  async add(files) {
    /** @type {Map<string, Chosen[]>} */
    const byName = new Map();
    for (const each of [...this.files, ...files]) {
      const namesakes = this.keepsNamesakes ? (byName.get(each.name) ?? []) : [];
      // One that has changed on disk since it was picked cannot be read, and gives way.
      const differs = await Promise.all(namesakes.map(({ file }) => haveSameBytes(file, each.file).then((same) => !same, () => false)));
      byName.set(each.name, [...namesakes.filter((_, index) => differs[index]), each]);
    }
    this.hold([...byName.values()].flat());
  }

  /** @param {Chosen[]} files */
  hold(files) {
    this.files = files;
    const items = files.slice(0, MOST_LISTED).map((each) => {
      const item = find("#chosen-file").content.firstElementChild.cloneNode(true);
      find("span", item).textContent = each.name;
      find("button", item).ariaLabel = `Remove ${each.name}`;
      find("button", item).onclick = () => this.hold(this.files.filter((other) => other !== each));
      return item;
    });
    find(".chosen", this.box).replaceChildren(...items);
    const listed = files.length > MOST_LISTED ? `, of which ${MOST_LISTED} are listed` : "";
    find(".count", this.box).textContent = counted(files.length, "file") + listed;
    const hidden = [...new Set(this.hidden)];
    const rest = hidden.length > 3 ? ` and ${(hidden.length - 3).toLocaleString()} more` : "";
    find(".warnings", this.box).textContent = hidden.length ? `Hidden, so left out: ${hidden.slice(0, 3).join(", ")}${rest}` : "";
    this.box.classList.toggle("filled", files.length > 0);
    this.onChange();
  }
}
