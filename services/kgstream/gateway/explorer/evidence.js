// Shows sentences and the source around them. Offsets count code points, unlike a string's own indices.
import { api, live } from "./api.js";
import { button, el, isInGraph, pagedList, tally } from "./dom.js";
import { on } from "./signals.js";

const AROUND = 500;
const STEP = 3000;
const PER_PAGE = 10;

export const BUILT_IN =
  "The built-in model read this document. It finds only plainly stated facts; " +
  "set KGSTREAM_LLM_URL and KGSTREAM_LLM_MODEL to use a stronger one.";

const sources = new Map();
on("changed", () => sources.clear());

export const builtInBadge = (strategy) => strategy === "guided" && el("span.badge", { title: BUILT_IN }, "built-in model");

export function sourceOf(id) {
  const load = () => api.source(id).catch(() => ({ id }));
  if (!sources.has(id)) sources.set(id, load());
  return sources.get(id);
}

/** The sentences of an entity or a relation, with the first one open in its source. */
export async function evidenceSection(id) {
  async function load(offset) {
    const page = await api.evidence(id, { offset, limit: PER_PAGE });
    const cards = page.items.map((span, index) => evidenceCard(span, { open: offset + index === 0 }));
    return { items: await Promise.all(cards), total: page.total };
  }
  const list = await pagedList(load, (card) => card, "You added this, so no sentence supports it.");
  return el("section", el("h3", "Evidence", tally(list.total)), list);
}

/** With `open`, it starts in its source. `names` are stressed in the quotation. */
export async function evidenceCard(span, { open = false, names = [] } = {}) {
  const { id, title, date, strategy, run } = await sourceOf(span.document);
  const caption = el(
    "figcaption",
    el("span.name", { title: title || id }, id),
    date && el("span.page", date),
    span.page && el("span.page", `page ${span.page}`),
    span.headings?.length > 0 && el("span.name.page.minor", span.headings.join(" › ")),
    builtInBadge(strategy),
  );
  const quotation = () => el("blockquote", stressed(withoutMarkup(reflow(span.text)), names));
  let body = quotation();
  const card = el("figure.evidence", { "data-run": run ?? "" }, caption, body);
  if (!live) return card;

  async function toggle() {
    const next = (body.matches("blockquote") && (await passage(span))) || quotation();
    body.replaceWith(next);
    body = next;
    body.centre?.();
    control.textContent = body.centre ? "Sentence only" : "Show in source";
  }
  const control = button("Show in source", toggle, ".link");
  caption.append(control);
  if (open) await toggle();
  return card;
}

/** Joins lines that a hard wrap broke in mid-sentence. */
const reflow = (text) => text.replace(/(?<=[^.!?:|。\r\n])\r?\n(?=[^\r\n])/g, " ");

/** A Markdown link or heading shows as its words alone. The source has the rest. */
const withoutMarkup = (text) => text.replace(/\[([^[\]]+)\]\(https?:[^\s()]+\)/g, "$1").replace(/^#{1,6} /gm, "");

function stressed(text, [name, ...others]) {
  if (!name) return text;
  return text.split(name).map((part, index) => [index > 0 && el("strong", name), stressed(part, others)]);
}

/** Tells whether a span's document is still in the graph, with the same text at that place. */
export async function stillStands({ document, start, end, text }) {
  return isInGraph(await api.document(document)) && (await api.text(document, start, end)).text === text;
}

/** Resolves to null if the document has been replaced since the span was read. */
async function passage({ document, start, end, text }) {
  const around = await api.text(document, Math.max(0, start - AROUND), end + AROUND);
  let [from, to] = [around.start, around.end];
  const points = [...around.text];
  if (points.slice(start - from, end - from).join("") !== text) return null;
  const [before, after] = [points.slice(0, start - from).join(""), points.slice(end - from).join("")];
  const sentence = el("mark", reflow(text));
  const body = el("p", reflow(before), sentence, reflow(after));

  async function showEarlier() {
    const more = await api.text(document, Math.max(0, from - STEP), from);
    const height = box.scrollHeight;
    from = more.start;
    body.prepend(reflow(more.text));
    box.scrollTop += box.scrollHeight - height;
    trim();
  }
  async function showLater() {
    const more = await api.text(document, to, to + STEP);
    to = more.end;
    body.append(reflow(more.text));
    trim();
  }
  const [earlier, later] = [button("Earlier", showEarlier, ".link.repeats"), button("Later", showLater, ".link.repeats")];
  function trim() {
    earlier.hidden = from === 0;
    later.hidden = to >= around.length;
  }
  trim();

  const box = el("div.passage", { tabIndex: 0, role: "region", "aria-label": "Source text" }, earlier, body, later);
  box.centre = () =>
    (box.scrollTop ||= sentence.offsetTop - Math.max(12, (box.clientHeight - sentence.offsetHeight) / 2));
  return box;
}
