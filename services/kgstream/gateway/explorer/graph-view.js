// Chooses what the canvas draws, from the address.
import { address, follow, followAddress, go, write } from "./address.js";
import { api, asOf, live } from "./api.js";
import * as canvas from "./canvas.js";
import { button, byId, count, el, fill } from "./dom.js";
import { notify } from "./notices.js";
import { refilter, showLegend, showList, startSidebar } from "./sidebar.js";
import { on, signal } from "./signals.js";
import { backToTopics, chosenTopic, showTopics, wantsTopics } from "./topics.js";

// More names than these would be too small to read.
const FIRST_DRAWN = matchMedia("(max-width: 600px)").matches ? 40 : 120;
const MOST_DRAWN = 480;
const MOST_RELATIONS = 500;
const RELATIONS_PER_EXPANSION = 60;

let latest;
// A large graph opens on its topics, which then cover the canvas.
let [large, covered] = [false, false];
let selection = null;

const limit = () => Math.min(MOST_DRAWN, Number(address.limit) || FIRST_DRAWN);
const isFiltered = () => address.type.length > 0 || Boolean(address.document);
const hasType = ({ type }) => !address.type.length || address.type.includes(type);

export function startGraph() {
  startSidebar();
  byId("redraw").onclick = () => (write({ expand: [], limit: null, drawn: large ? "all" : null }), load({ moved: true }));
  on("expand", expand);
  on("selected", (chosen) => ((selection = chosen), latest?.then(select, () => {})));
  on("trace", async (subgraph) => {
    await go({ view: "graph", drawn: large ? "all" : null });
    extend(subgraph);
    canvas.mark({ entities: subgraph.entities.map(({ id }) => id), relations: subgraph.relations });
  });
  follow(["type", "document", "topic", "limit", "as_of"], load);
  followAddress(["drawn", "entity", "relation", "expand"], () => {
    keepDrawn();
    return large && covered !== wantsTopics() && load({ moved: true });
  });
}

/** The drawing stays once the user has seen it, so that closing the inspector does not hide it. */
function keepDrawn() {
  if (large && (address.entity || address.relation)) write({ drawn: "all" }, { replace: true });
}

function load({ moved }) {
  const loading = (latest = read().then((found) => {
    if (latest === loading) return show(found, { steady: !moved });
  }));
  return loading.catch((error) => {
    if (latest !== loading) return;
    if (error.code !== "unknown_document") throw error;
    notify("The document that the drawing was limited to is gone, so all documents are drawn.");
    return go({ document: null }, { replace: true });
  });
}

async function read() {
  const { type, document, as_of } = address;
  const [summary, topic] = await Promise.all([api.summary({ document }), live && chosenTopic()]);
  const isLarge = live && !document && summary.entities - summary.isolated > FIRST_DRAWN;
  if (isLarge && wantsTopics()) return { summary, isLarge, parts: [] };
  const entity = topic ? topic.entities.map(({ id }) => id) : null;
  const [overview, expanded] = await Promise.all([
    api.overview({ type, document, as_of, entity, limit: limit() }),
    // These requests may fail, since an edit may have deleted an expanded entity.
    Promise.allSettled([...new Set(address.expand)].map(expansionOf)),
  ]);
  return { summary, topic, isLarge, parts: [overview, ...expanded.flatMap(({ value }) => value ?? [])] };
}

/** `parts` are the subgraphs to draw, with the overview first. There are none if the topics are to be shown. */
function show({ summary, topic, isLarge, parts }, { steady }) {
  const unique = (kind) => [...new Map(parts.flatMap((part) => part[kind]).map((item) => [item.id, item])).values()];
  [large, covered] = [isLarge, !parts.length];
  keepDrawn();
  showLegend(summary);
  canvas.draw({ entities: unique("entities"), relations: unique("relations") }, { steady });
  byId("filters").hidden = !summary.entities && !isFiltered();
  showNote(topic, parts[0]?.truncated && !topic);
  showEmptyState(topic, summary);
  if (!steady) select();
  return Promise.all([showList(), showTopics(covered, summary)]);
}

/** Returns the entity's relations that pass the filters. Each time that the address names it adds more of them. */
async function expansionOf(id) {
  const { document, as_of, expand: ids } = address;
  const size = Math.min(MOST_RELATIONS, ids.filter((each) => each === id).length * RELATIONS_PER_EXPANSION);
  const query = { as_of, limit: isFiltered() ? MOST_RELATIONS : size };
  const found = await (document ? api.relations({ ...query, entity: id, document }) : api.neighbours(id, query));
  const all = passingTypes(id, { entities: found.entities, relations: found.relations ?? found.items }, size);
  return { ...all, truncated: all.truncated || (found.truncated && !isFiltered() && size < MOST_RELATIONS) };
}

/** Keeps up to `size` relations whose ends pass the filter by type. The entity `id` passes whatever its type. */
function passingTypes(id, { entities, relations }, size = Infinity) {
  const allowed = new Set([id, ...entities.filter(hasType).map((entity) => entity.id)]);
  const passing = relations.filter(({ source, target }) => allowed.has(source) && allowed.has(target));
  const kept = passing.slice(0, size);
  const ends = new Set(kept.flatMap(({ source, target }) => [source, target]));
  return { entities: entities.filter((each) => ends.has(each.id)), relations: kept, truncated: passing.length > size };
}

async function expand(id) {
  await go({ view: "graph", expand: [...address.expand, id] }, { replace: address.view === "graph" });
  const subgraph = await expansionOf(id);
  const before = canvas.drawn().length;
  extend(subgraph);
  const done = isFiltered() ? "No other neighbour passes the filters." : "All its neighbours are drawn.";
  if (subgraph.truncated) notify("It has more relations than these.", { actions: { "Draw more": () => expand(id) } });
  else if (canvas.drawn().length === before) notify(done);
}

function select() {
  canvas.mark(selection);
  if (!selection || address.document) return;
  // A relation's details are of all times, so it may be one that the date hides.
  if (!canvas.has(selection.id) && !(address.as_of && selection.relations)) {
    return extend(passingTypes(selection.id, selection.surroundings));
  }
  // A crowded overview omits some relations, so those of the selection are added.
  const missing = (selection.incident ?? []).filter(
    ({ id, source, target }) => !canvas.has(id) && canvas.has(source) && canvas.has(target),
  );
  if (missing.length) canvas.extend({ entities: [], relations: missing });
}

function extend(subgraph) {
  if (!subgraph.relations.length) return;
  byId("empty").hidden = true;
  byId("zoom").hidden = false;
  canvas.extend(subgraph);
  showList();
}

function showNote(topic, truncated) {
  const more = button("Draw more", () => go({ limit: limit() * 2 }), ".link");
  const notes = [
    large && [backToTopics(), " › "],
    topic && [el("strong", topic.label), topic.size > topic.entities.length ? ", with its main entities. " : " "],
    asOf() && el("strong", `As of ${asOf()}. `),
    truncated && "The best-connected entities. ",
    canvas.isCrowded() && "Select one to see its other lines. ",
    truncated && limit() < MOST_DRAWN && more,
  ];
  fill(byId("drawing-note"), notes);
  byId("drawing-note").hidden = !notes.some(Boolean);
}

/** Covers the canvas with a message. */
export function say(title, text, ...actions) {
  fill(byId("empty"), el("h2", title), el("p", text), el("div.actions", actions));
  byId("empty").hidden = false;
  byId("zoom").hidden = true;
}

function showEmptyState(topic, summary) {
  byId("empty").hidden = true;
  byId("zoom").hidden = false;
  if (canvas.drawn().length) return;
  if (topic || isFiltered() || (address.as_of && summary.relations)) {
    const clear = button("Clear filters", () => refilter({ type: [], document: null, as_of: null }));
    say("Nothing to draw", "No relation joins two entities that pass these filters. The list has them all.", clear);
  } else if (summary.entities) {
    const entities = count(summary.entities, "entity", "entities");
    say("No relations yet", `The list has ${entities}. The canvas draws only connected ones.`);
  } else if (live) {
    say(
      "Drop a document here",
      "PDF, Word, HTML, EPUB, Markdown, plain text, JSON Lines and more. You get a graph of what it says, " +
        "with every fact pointing at its sentence.",
      button("Choose files or paste text", () => signal("add"), ".primary"),
      summary.documents > 0 && button("See why the documents gave nothing", () => go({ view: "documents" })),
    );
  } else {
    say("This graph is empty", "It held no entities when it was exported.");
  }
}
