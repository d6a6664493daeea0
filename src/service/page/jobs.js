// Shows the newest jobs. One poll serves them all, since a browser opens only six streams to a server.

import { ask, complain, find } from "./api.js";

const MOST_JOBS = 20;
const MOST_ROWS = 200;
const BUSY_PERIOD_MS = 400;
const IDLE_PERIOD_MS = 4000;

/** @type {Map<string, HTMLElement>} */
const cards = new Map();
let timer = 0;
let latestPoll = 0;
let isOffline = false;

/** @param {any} job */
const isLive = (job) => job.status === "queued" || job.status === "running";

/**
 * @param {number} count
 * @param {string} noun
 */
const counted = (count, noun) => `${count.toLocaleString()} ${noun}${count === 1 ? "" : "s"}`;

/**
 * @param {string} id
 * @param {HTMLElement} card
 */
async function showClips(id, card) {
  /** @type {{ clips: any[], next?: number }} */
  const { clips, next } = await ask("GET", `v1/jobs/${id}`);
  clips.sort((a, b) => Number(a.status === "done") - Number(b.status === "done") || a.source.localeCompare(b.source));
  const body = document.createElement("tbody");
  for (const clip of clips.slice(0, MOST_ROWS)) {
    const row = body.insertRow();
    const remarks = [clip.error ?? clip.reason, ...(clip.warnings ?? []), ...(clip.notes ?? [])].filter(Boolean);
    const state = clip.status === "done" ? counted(clip.frames, "frame") : clip.status;
    row.className = clip.status;
    for (const text of [clip.output ?? clip.source, state, remarks.join("; ")]) row.insertCell().textContent = text;
  }
  if (next || clips.length > MOST_ROWS) body.insertRow().insertCell().textContent = "The report lists the rest.";
  find("tbody", card).replaceWith(body);
}

/** @param {any} job */
function newCard(job) {
  const card = find("#job").content.firstElementChild.cloneNode(true);
  const path = `v1/jobs/${job.id}`;
  find(".target", card).textContent = job.target;
  find("time", card).textContent = new Date(job.created).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
  find(".report", card).href = `${path}/report/`;
  find(".download", card).href = `${path}/result`;
  find(".cancel", card).onclick = () => ask("POST", `${path}/cancel`).then(() => refresh(), complain);
  find(".delete", card).onclick = () => {
    if (confirm(`Delete this job for ${job.target}, with its results?`)) ask("DELETE", path).then(() => refresh(), complain);
  };
  const details = find("details", card);
  details.ontoggle = () => details.open && showClips(job.id, card).catch(complain);
  cards.set(job.id, card);
  return card;
}

/**
 * @param {any} job
 * @param {HTMLElement} card
 */
function update(job, card) {
  if (card.dataset.status !== job.status) {
    card.dataset.status = find(".status", card).textContent = job.status;
    if (find("details", card).open) showClips(job.id, card).catch(complain);
  }
  find(".route", card).textContent = job.route ?? "";
  find(".error", card).textContent = job.error ?? "";
  find(".warnings", card).textContent = (job.warnings ?? []).join("\n");
  Object.assign(find("progress", card), { max: job.files || 1, value: job.files_done });
  find("summary", card).textContent = [
    isLive(job) && `${job.files_done.toLocaleString()} of ${counted(job.files, "file")}`,
    `${counted(job.done, "clip")} done`,
    job.failed && `${job.failed.toLocaleString()} failed`,
    job.passed_over && `${job.passed_over.toLocaleString()} passed over`,
    job.frames && `${counted(job.frames, "frame")} in ${job.seconds.toFixed(2)} s`,
  ].filter(Boolean).join(" · ");
  find(".cancel", card).hidden = !isLive(job);
  find(".delete", card).hidden = isLive(job);
  find(".report", card).hidden = find(".download", card).hidden = job.status !== "done";
}

/** @param {any[]} jobs */
function show(jobs) {
  const list = find("#jobs");
  for (const [id, card] of cards) {
    if (jobs.some((job) => job.id === id)) continue;
    card.remove();
    cards.delete(id);
  }
  jobs.forEach((job, index) => {
    const card = cards.get(job.id) ?? newCard(job);
    if (list.children[index] !== card) list.insertBefore(card, list.children[index] ?? null);
    update(job, card);
  });
  find("#no-jobs").hidden = jobs.length > 0;
}

/**
 * Polls now, and again in a while.
 * @param {string} [toOpen] A job whose clips are to be shown.
 */
export async function refresh(toOpen) {
  const poll = ++latestPoll;
  clearTimeout(timer);
  const answer = await ask("GET", `v1/jobs?limit=${MOST_JOBS}`).catch((problem) => ({ problem }));
  if (poll !== latestPoll) return;
  const needsToken = answer.problem?.cause === 401;
  find("#sign-in").hidden = !needsToken;
  if (needsToken) return;
  if (answer.problem || isOffline) complain(answer.problem);
  isOffline = Boolean(answer.problem);
  if (answer.jobs) show(answer.jobs);
  const opened = toOpen && cards.get(toOpen);
  if (opened) find("details", opened).open = true;
  timer = setTimeout(refresh, answer.jobs?.some(isLive) ? BUSY_PERIOD_MS : IDLE_PERIOD_MS);
}

refresh();
