// Shows the jobs, newest first. One poll serves them all, since a browser opens only six streams to a server.

import { ask, complain, counted, find } from "./api.js";
import { ClipTable } from "./clips.js";

const JOBS_AT_ONCE = 20;
const BUSY_PERIOD_MS = 400;
const IDLE_PERIOD_MS = 4000;

/** @type {Map<string, { card: HTMLElement, table: ClipTable }>} */
const shown = new Map();
let mostJobs = JOBS_AT_ONCE;
let timer = 0;
let latestPoll = 0;
let isOffline = false;
let onLockChange = () => {};
/** The job whose clips are to be shown once it is listed. */
let toOpen = "";

/** @param {any} job */
const isLive = (job) => job.status === "queued" || job.status === "running";

/**
 * Its status as a person would put it, and its colour. `done` says only that it ran to its end.
 * @param {any} job
 */
function outcome(job) {
  if (job.status !== "done" || !job.failed) return { words: job.status, tone: job.status };
  if (job.done) return { words: "partly done", tone: "mixed" };
  return { words: job.rejected === job.failed ? "all rejected" : "none passed", tone: "failed" };
}

/**
 * The browser saves the file itself, however large, but would not say why it could not. So the page asks first.
 * @param {HTMLAnchorElement} link
 */
async function download(link) {
  complain();
  try {
    // This renews the link's cookie, which a restart of the server makes stale.
    await refresh();
    // Only an answer to GET has the cause.
    await ask("HEAD", link.href).catch(() => ask("GET", link.href));
    Object.assign(document.createElement("a"), { href: link.href, download: "" }).click();
  } catch (problem) {
    complain(problem, "The download failed: ");
  }
}

/** @param {any} job */
function newCard(job) {
  const card = find("#job").content.firstElementChild.cloneNode(true);
  const path = `v1/jobs/${job.id}`;
  find(".target", card).textContent = job.target;
  find("time", card).textContent = new Date(job.created).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
  find(".report", card).href = `${path}/report/`;
  find(".download", card).href = `${path}/result?partial=true`;
  find(".download", card).onclick = (/** @type {MouseEvent} */ event) => {
    event.preventDefault();
    if (event.detail < 2) download(find(".download", card));
  };
  find(".cancel", card).onclick = () => ask("POST", `${path}/cancel`).then(() => refresh(), complain);
  find(".delete", card).onclick = () => {
    if (confirm(`Delete this job for ${job.target}, with its results?`)) ask("DELETE", path).then(() => refresh(), complain);
  };
  return { card, table: new ClipTable(path, find("details", card)) };
}

/**
 * @param {any} job
 * @param {HTMLElement} card
 */
function update(job, card) {
  /** Only what has changed, since new text loses a selection and is read aloud again. @type {(selector: string, text: string) => void} */
  const write = (selector, text) => {
    if (find(selector, card).textContent !== text) find(selector, card).textContent = text;
  };
  const [{ words, tone }, rejected] = [outcome(job), job.rejected ?? 0];
  Object.assign(card.dataset, { status: job.status, tone });
  write(".status", words);
  write(".route", job.route ?? "");
  write(".error", job.error ?? "");
  const aboutRejected = rejected ? [`${counted(rejected, "clip")} missed a gate. The download keeps such clips apart, in rejected/.`] : [];
  write(".warnings", [...aboutRejected, ...(job.warnings ?? [])].join("\n"));
  Object.assign(find("progress", card), { max: job.files || 1, value: job.files_done });
  const counts = [
    job.files_done < job.files && `${job.files_done.toLocaleString()} of ${counted(job.files, "file")}`,
    `${counted(job.done, "clip")} done`,
    rejected && `${rejected.toLocaleString()} rejected`,
    job.failed > rejected && `${(job.failed - rejected).toLocaleString()} failed`,
    job.passed_over && `${job.passed_over.toLocaleString()} passed over`,
    job.frames && `${counted(job.frames, "frame")} in ${job.seconds.toFixed(2)} s`,
  ];
  write("summary", counts.filter(Boolean).join(" · "));
  const hasPart = job.status === "cancelled" && job.done + rejected > 0;
  write(".download", hasPart ? "Download what was finished" : "Download");
  find(".cancel", card).hidden = !isLive(job);
  find(".delete", card).hidden = isLive(job);
  find(".report", card).hidden = job.status !== "done";
  find(".download", card).hidden = job.status !== "done" && !hasPart;
}

/** @param {any[]} jobs */
function show(jobs) {
  const [list, ids] = [find("#jobs"), new Set(jobs.map((job) => job.id))];
  for (const [id, { card }] of shown) {
    if (ids.has(id)) continue;
    card.remove();
    shown.delete(id);
  }
  jobs.forEach((job, index) => {
    const { card, table } = shown.get(job.id) ?? newCard(job);
    shown.set(job.id, { card, table });
    if (list.children[index] !== card) list.insertBefore(card, list.children[index] ?? null);
    if (job.id === toOpen) [table.details.open, toOpen] = [true, ""];
    update(job, card);
    table.update(job);
  });
}

/** As many jobs as the user has asked for, which may take several answers. */
async function newestJobs() {
  /** @type {{ jobs: any[], next?: number }} */
  let { jobs, next } = await ask("GET", `v1/jobs?limit=${mostJobs}`);
  while (next && jobs.length < mostJobs) {
    const older = await ask("GET", `v1/jobs?limit=${mostJobs - jobs.length}&from=${next}`);
    [jobs, next] = [[...jobs, ...older.jobs], older.next];
  }
  return { jobs, hasOlder: Boolean(next) };
}

/** @param {() => void} listener Called when the server starts or stops asking for its token. */
export function whenLockChanges(listener) {
  onLockChange = listener;
}

/**
 * Polls now, and again in a while.
 * @param {string} [newJob] A job whose clips are to be shown.
 */
export async function refresh(newJob) {
  const poll = ++latestPoll;
  toOpen = newJob ?? toOpen;
  clearTimeout(timer);
  /** @type {{ jobs?: any[], hasOlder?: boolean, problem?: Error }} */
  const { jobs, hasOlder, problem } = await newestJobs().catch((problem) => ({ problem }));
  if (poll !== latestPoll) return;
  const isLocked = problem?.cause === 401;
  if (find("#sign-in").hidden === isLocked) {
    find("#sign-in").hidden = find("#locked").hidden = !isLocked;
    onLockChange();
  }
  find("#no-jobs").hidden = jobs?.length !== 0;
  find("#older").hidden = !hasOlder;
  if (isLocked) return show([]);
  if (problem || isOffline) complain(problem);
  isOffline = Boolean(problem);
  if (jobs) show(jobs);
  timer = setTimeout(refresh, jobs?.some(isLive) ? BUSY_PERIOD_MS : IDLE_PERIOD_MS);
}

find("#older").onclick = () => {
  // Doubling reaches any job in a few clicks.
  mostJobs *= 2;
  refresh();
};
refresh();
