// Shows the runs under way, whoever started them. One poll covers them all, since a stream for each would use up
// the browser's six connections.
import { followAddress } from "./address.js";
import { api } from "./api.js";
import { catchUp } from "./changes.js";
import { button, byId, count, el, fill, isInGraph, number, sizeOf, sum } from "./dom.js";
import { inspect } from "./inspector.js";
import { notify } from "./notices.js";
import { refilter } from "./sidebar.js";
import { on } from "./signals.js";

const SHOWN = 3;
const MOST_FOLLOWED = 20;
const BUSY_POLL = 600;
const IDLE_POLL = 1500;
const REDRAW_AT_MOST_EVERY = 5000;

const followed = new Set();
const cards = new Map();
const overflow = el("div.notice.muted");
let total = 0;
let stale = false;
let redrawn = 0;
let locked = false;
let queued = "Queued";
let wake = () => {};

/** Reports how these runs end, even if they are over before the next poll. */
export function followRuns(runs) {
  for (const { run } of runs.slice(0, MOST_FOLLOWED)) followed.add(run);
  wake();
}

export async function retry(id) {
  followRuns([await api.act("retry", id)]);
}

/** A run whose file could not be read has no text to try again. */
export const canRetry = async ({ document: id, status }) =>
  ["failed", "partial", "cancelled"].includes(status) && (await api.report(id, { limit: 1 }).catch(() => {}))?.has_text;

/** An outage is shown until the next poll succeeds. A refusal will not pass by itself, so it stays. */
function showFault({ status, message }) {
  if (locked) return;
  if (status < 500) notify(message, { fault: true });
  else fill(byId("jobs"), el("div.notice.failed", message));
}

export async function watchJobs() {
  // The documents view shows each outcome itself, and the notices would cover its list.
  const clear = () => document.querySelectorAll(".notice.outcome").forEach((notice) => notice.remove());
  followAddress([], clear, { view: "documents" });
  followAddress([], async () => {
    if (!(await api.health()).model) queued = "Queued. The built-in model is downloaded when it is first used.";
  });
  on("locked", (declined) => ((locked = declined), wake()));
  document.addEventListener("visibilitychange", () => wake());
  for (;;) {
    const woken = new Promise((resolve) => (wake = resolve));
    if (!locked && !(document.hidden && redrawn)) await poll().catch(showFault);
    await Promise.race([woken, new Promise((resolve) => setTimeout(resolve, total ? BUSY_POLL : IDLE_POLL))]);
  }
}

async function poll() {
  // The graph is drawn first, and even if the broker, which lists the jobs, is down.
  if (!total || Date.now() - redrawn > REDRAW_AT_MOST_EVERY) await redraw();
  const page = await api.jobs({ limit: 100 });
  const running = new Set(page.items.map(({ run }) => run));
  stale ||= page.total < total;
  total = page.total;
  // Runs that have started are shown before those that are still queued.
  show(page.items.toSorted((a, b) => Math.sign(b.total) - Math.sign(a.total)).slice(0, SHOWN));
  for (const run of followed) {
    if (running.has(run)) continue;
    followed.delete(run);
    const { outcome } = await api.job(run);
    if (outcome) await report(outcome);
    else followed.add(run);
    stale ||= Boolean(outcome);
  }
  if (stale && !total) await redraw();
}

function redraw() {
  const certainly = stale;
  [stale, redrawn] = [false, Date.now()];
  return catchUp({ certainly });
}

function show(jobs) {
  for (const run of cards.keys()) if (!jobs.some((job) => job.run === run)) cards.delete(run);
  const nodes = jobs.map((job) => {
    if (!cards.has(job.run)) cards.set(job.run, jobCard(job));
    followed.add(job.run);
    return cards.get(job.run).update(job);
  });
  overflow.textContent = `${count(total - jobs.length, "more document")} in the queue`;
  if (total > jobs.length) nodes.push(overflow);
  // Cards that are already shown stay in place, since moving one would take the focus from its button.
  const tray = byId("jobs");
  for (const child of [...tray.children]) if (!nodes.includes(child)) child.remove();
  for (const node of nodes) if (!node.isConnected) tray.insertBefore(node, overflow.isConnected ? overflow : null);
}

function jobCard({ document: id }) {
  const [bar, state] = [el("progress", { "aria-label": `Progress of ${id}` }), el("p.muted")];
  const cancel = button("Cancel", () => api.act("cancel", id).then(() => wake()), ".link");
  const card = el("div.notice", el("div.grow", el("strong", id), bar, state), cancel);
  card.update = ({ finished, total: groups, waiting }) => {
    if (finished) Object.assign(bar, { max: groups, value: finished });
    const progress = groups ? `Extracting: ${number(finished)} of ${count(groups, "group")} read` : queued;
    state.textContent = waiting ? `Waiting. ${waiting.message}` : progress;
    return card;
  };
  return card;
}

async function report(outcome) {
  const { document: id, status, error, strategy } = outcome;
  const kept = isInGraph(outcome);
  const dropped = sum(Object.values(outcome.dropped));
  const lines = [
    kept && sizeOf(outcome) + (dropped ? `; ${number(dropped)} dropped` : ""),
    status !== "done" && (error?.message ?? status),
    kept && strategy === "guided" && "Read by the built-in model, which finds only plainly stated facts.",
  ];
  const fault = status === "failed" || status === "partial";
  const actions = {
    ...(outcome.relations > 0 && { Draw: () => refilter({ document: id }) }),
    ...((kept || fault) && { Report: () => inspect("report", id) }),
    ...((await canRetry(outcome)) && { Retry: () => retry(id) }),
  };
  const notice = notify([el("strong", id), lines.map((line) => line && el("p.muted", line))], { fault, actions });
  notice.classList.add("outcome");
}
