// What the inspector shows of a document: its usage, and what was dropped and why.
import { api } from "./api.js";
import { button, count, debounced, el, figures, latestInto, number, pagedList, sizeOf, words } from "./dom.js";
import { BUILT_IN } from "./evidence.js";
import { inspect } from "./inspector.js";
import { retry } from "./jobs.js";
import { on, signal } from "./signals.js";

export const startReports = () => on("report", (id) => inspect(() => reportDetails(id)));

export const usageFigures = (usage) =>
  figures([
    ["Model calls", number(usage.calls)],
    ["Answers reused", number(usage.saved_calls)],
    ["Tokens in", number(usage.prompt_tokens)],
    ["Tokens out", number(usage.completion_tokens)],
    ["Tokens cached", number(usage.cached_tokens)],
    ["Model time", `${number(Number(usage.latency_seconds.toFixed(1)))} s`],
  ]);

export const statusBadge = (status) => el(`span.badge.${status}`, status);

async function reportDetails(id) {
  const { outcome, unread } = await api.report(id, { limit: 1 });
  const kept = outcome.status === "done" || outcome.status === "partial";
  const about = [
    kept && sizeOf(outcome),
    outcome.domain && `${outcome.domain} domain`,
    outcome.strategy !== "guided" && outcome.model,
  ];
  const causes = [...Map.groupBy(unread, ({ problem }) => problem.message)];
  const content = [
    el("p.kind", "Last run", statusBadge(outcome.status)),
    el("h2", outcome.title || id),
    el("p.muted", about.filter(Boolean).join(" · ")),
    outcome.error && el("p.fault", outcome.error.message),
    causes.map(([message, groups]) => el("p.muted", `${count(groups.length, "group")} unread: ${message}`)),
    outcome.strategy === "guided" && el("p.callout", BUILT_IN),
    el(
      "div.actions",
      kept && button("Show its graph", () => signal("only-document", id)),
      outcome.status !== "done" && button("Retry", () => retry(id)),
    ),
    el("section", el("h3", "Usage"), usageFigures(outcome.usage)),
    await notesSection(id, outcome),
  ];
  return { content };
}

async function notesSection(id, { dropped }) {
  const notes = el("div");
  const into = latestInto(notes);
  const filter = el("input", {
    type: "search",
    placeholder: "Missing a fact? Look for its name",
    "aria-label": "Filter notes",
  });
  const load = async (offset) => (await api.report(id, { q: filter.value, offset, limit: 20 })).notes;
  const show = () =>
    into(pagedList(load, noteCard, filter.value ? "No step dropped or changed anything like that." : "Nothing."));
  filter.oninput = debounced(show);
  await show();
  const reasons = Object.entries(dropped)
    .sort(([, a], [, b]) => b - a)
    .map(([reason, total]) =>
      button(
        [el("span.name", words(reason)), el("span.type", number(total))],
        () => ((filter.value = reason), show()),
        ".row",
      ),
    );
  return el("section", el("h3", "Dropped, repaired and merged"), reasons, filter, notes);
}

const noteCard = ({ action, kind, reason, subject, step, detail, line }) =>
  el(
    "div.note",
    el("p", el(`span.badge.${action}`, action), " ", el("strong", words(reason))),
    !line?.startsWith(subject) && el("p", subject),
    el("p.muted", `${kind}, at ${step}`, detail && `: ${detail}`),
    line && el("code", line),
  );
