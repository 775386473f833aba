// What the inspector shows of a document: its usage, and what was dropped and why.
import { address, write } from "./address.js";
import { api } from "./api.js";
import { badge, button, count, debounced, el, isInGraph, joined, latestInto } from "./dom.js";
import { number, pagedList, sizeOf, words } from "./dom.js";
import { BUILT_IN } from "./evidence.js";
import { canRetry, retry } from "./jobs.js";
import { refilter } from "./sidebar.js";

export function usageFigures(usage) {
  const figures = {
    "Model calls": number(usage.calls),
    "Answers reused": number(usage.saved_calls),
    "Tokens in": number(usage.prompt_tokens),
    "Tokens out": number(usage.completion_tokens),
    "Tokens cached": number(usage.cached_tokens),
    "Model time": `${number(Number(usage.latency_seconds.toFixed(1)))} s`,
  };
  const cells = Object.entries(figures).map(([label, value]) => el("div", el("dt", label), el("dd", value)));
  return el("dl.figures", cells);
}

export async function reportDetails(id) {
  const [{ outcome, unread, has_text: hasText }, stored] = await Promise.all([
    api.report(id, { limit: 1 }),
    api.document(id),
  ]);
  const kept = isInGraph(outcome);
  const quick = kept && stored.depth === "quick";
  const about = [
    kept && sizeOf(outcome),
    outcome.domain && `${outcome.domain} domain`,
    outcome.strategy !== "guided" && outcome.model,
  ];
  const causes = [...Map.groupBy(unread, ({ problem }) => problem.message)];
  const content = [
    el("p.kind", "Last run", badge(outcome.status)),
    el("h2", outcome.title || id),
    el("p.muted", joined(about)),
    outcome.error && el("p.fault", outcome.error.message),
    causes.map(([message, groups]) => el("p.muted", `${count(groups.length, "group")} unread: ${message}`)),
    quick && el("p.callout", `A quick run reads a sample, here ${count(outcome.groups, "group")}. The rest is unread.`),
    !kept && isInGraph(stored) && el("p.callout", "An earlier version is still in the graph."),
    stored.status === "removed" && el("p.callout", "It is removed, so its facts are not in the graph."),
    !hasText && el("p.muted", "Its text could not be read, so a retry cannot help. Add a readable file in its place."),
    outcome.strategy === "guided" && el("p.callout", BUILT_IN),
    el(
      "div.actions",
      isInGraph(stored) && button("Show its graph", () => refilter({ document: id })),
      (await canRetry(outcome)) && button("Retry", () => retry(id)),
    ),
    el("section", el("h3", "Usage"), usageFigures(outcome.usage)),
    await notesSection(id, outcome, quick || unread.length > 0),
  ];
  return { content };
}

async function notesSection(id, { dropped }, partlyRead) {
  const notes = el("div");
  const into = latestInto(notes);
  const filter = el("input", {
    type: "search",
    value: address.about ?? "",
    placeholder: "Missing a fact? Look for its name",
    "aria-label": "Filter notes",
  });
  async function find() {
    const q = filter.value.trim();
    let report;
    const load = async (offset) => (report = await api.report(id, { q, offset, limit: 20 })).notes;
    const list = await pagedList(load, noteCard, q ? "" : "Nothing.");
    return [q && el("p.verdict", verdictOn(report, partlyRead)), list];
  }
  function show() {
    if (address.report === id) write({ about: filter.value }, { replace: true });
    return into(find());
  }
  filter.oninput = debounced(show);
  await into(find());
  function reasonRow([reason, total]) {
    const label = [el("span.name", words(reason)), el("span.type", number(total))];
    return button(label, () => ((filter.value = words(reason)), show()), ".row");
  }
  const reasons = Object.entries(dropped).sort(([, a], [, b]) => b - a);
  return el("section", el("h3", "Dropped, repaired and merged"), reasons.map(reasonRow), filter, notes);
}

/** Says what became of a name, as far as the notes do not. */
function verdictOn({ kept, in_text: inText, notes }, partlyRead) {
  const unread = partlyRead ? "it is in a part that was not read, or " : "";
  if (kept.length) {
    const missing = `If a missing fact is not noted here, ${unread}the model did not propose it.`;
    return `This run kept ${kept.join(", ")}. ${missing}`;
  }
  if (notes.total) return "";
  if (!inText) return "The text does not contain that, and no step dropped anything like it.";
  return `The text contains that and no step dropped it, so ${unread}the model did not propose it.`;
}

const noteCard = ({ action, kind, reason, subject, step, detail, line }) =>
  el(
    "div.note",
    el("p", badge(action), " ", el("strong", words(reason))),
    !line?.startsWith(subject.replace(/…$/, "")) && el("p", subject),
    el("p.muted", `${kind}, at ${step}`, detail && `: ${detail}`),
    line && el("code", line),
  );
