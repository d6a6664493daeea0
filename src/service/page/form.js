// Gathers a character, clips and options, and submits them as a job.

import { ask, complain, find, setToken } from "./api.js";
import { refresh } from "./jobs.js";

/** @typedef {{ name: string, file: File }} Chosen A file, and its path within what was dropped. */

/** @type {Record<string, Chosen[]>} */
const chosen = { character: [], clips: [] };
const form = find("#new-job");
const submit = find("#submit");

/**
 * @param {any} entry A dropped file or folder.
 * @returns {Promise<Chosen[]>}
 */
async function filesIn(entry) {
  if (entry.name.startsWith(".")) return [];
  if (entry.isFile) return [{ name: entry.fullPath.slice(1), file: await new Promise(entry.file.bind(entry)) }];
  const reader = entry.createReader();
  const found = [];
  for (;;) {
    /** @type {any[]} */
    const entries = await new Promise(reader.readEntries.bind(reader));
    if (!entries.length) return found.flat();
    found.push(...(await Promise.all(entries.map(filesIn))));
  }
}

/** @param {DataTransferItem} item */
async function dropped(item) {
  const [entry, file] = [item.webkitGetAsEntry(), item.getAsFile()];
  if (entry) return filesIn(entry);
  return file ? [{ name: file.name, file }] : [];
}

/**
 * @param {HTMLElement} zone
 * @param {Chosen[]} files
 */
function choose(zone, files) {
  chosen[zone.id] = files;
  const more = files.length > 3 ? ` and ${(files.length - 3).toLocaleString()} more` : "";
  find(".chosen", zone).textContent = files.slice(0, 3).map(({ name }) => name).join(", ") + more;
  zone.classList.toggle("filled", files.length > 0);
  submit.disabled = !chosen.character.length || !chosen.clips.length;
}

/** The character's files, each with its part of the form. */
async function characterParts() {
  const tomls = chosen.character.filter(({ name }) => /\.toml$/i.test(name));
  const texts = await Promise.all(tomls.map(({ file }) => file.text()));
  // Of a profile, a retargeter and its IK rigs, the profile is the one that no other names.
  const profile = tomls.find(({ file }, own) => !texts.some((text, other) => other !== own && text.includes(`${file.name}"`)));
  const stated = profile && texts[tomls.indexOf(profile)].match(/^target\s*=\s*["'](?:.*[/\\])?(.+?)["']/m)?.[1];
  const rigs = chosen.character.filter(({ name }) => /\.(glb|gltf|vrm|fbx|bvh|npz)$/i.test(name));
  const target = rigs.length === 1 ? rigs[0] : rigs.find(({ file }) => file.name === stated);
  if (!target) throw new Error("Choose one character: a GLB, glTF, VRM, FBX, BVH or NPZ file.");
  /** @param {Chosen} each */
  const partOf = (each) => (each === target ? "target" : each === profile ? "profile" : "files");
  return chosen.character.map((each) => ({ ...each, part: partOf(each) }));
}

async function send() {
  const body = new FormData();
  const stated = [...new FormData(form)].filter(([, value]) => value);
  const settings = stated.map(([key, value]) => [key, value === "on" ? true : value]);
  body.append("settings", JSON.stringify(Object.fromEntries(settings)));
  for (const { part, file, name } of await characterParts()) body.append(part, file, name);
  for (const { file, name } of chosen.clips) body.append("clips", file, name);
  const { id } = await ask("POST", "v1/jobs", body, (fraction) => {
    submit.textContent = `Uploading ${Math.round(100 * fraction)}%`;
  });
  await refresh(id);
}

for (const zone of [find("#character"), find("#clips")]) {
  const input = find("input", zone);
  input.addEventListener("change", () => choose(zone, [...input.files].map((file) => ({ name: file.name, file }))));
  zone.addEventListener("dragover", () => zone.classList.add("over"));
  zone.addEventListener("dragleave", () => zone.classList.remove("over"));
  zone.addEventListener("drop", (/** @type {DragEvent} */ event) => {
    zone.classList.remove("over");
    const items = [...(event.dataTransfer?.items ?? [])];
    Promise.all(items.map(dropped)).then((files) => choose(zone, files.flat()), complain);
  });
}
// Otherwise the browser leaves the page to show the file.
for (const kind of ["dragover", "drop"]) document.addEventListener(kind, (event) => event.preventDefault());

form.addEventListener("submit", async (/** @type {Event} */ event) => {
  event.preventDefault();
  complain();
  submit.disabled = true;
  await send().catch(complain);
  submit.disabled = false;
  submit.textContent = "Retarget";
});

find("#sign-in").addEventListener("submit", async (/** @type {Event} */ event) => {
  event.preventDefault();
  setToken(find("#token").value);
  await refresh();
  complain(find("#sign-in").hidden ? null : new Error("That is not the server's token."));
});
