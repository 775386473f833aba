// Draws the graph with Cytoscape.
import cytoscape from "./vendor/cytoscape.js";
import { canvasStyle } from "./canvas-style.js";
import { byId, el, fill } from "./dom.js";
import { describe, lineId } from "./drawing.js";
import { closeInspector, inspect } from "./inspector.js";
import { placeLabels } from "./labels.js";
import { arrange, settle } from "./layout.js";
import { signal } from "./signals.js";
import { viewportOf } from "./viewport.js";

// With more lines than these, labels would bury a selection, or the hub of a crowded drawing.
const FEW_LINES = 30;

const container = byId("canvas");
const cy = cytoscape({ container, style: canvasStyle(), minZoom: 0.05, maxZoom: 3, autounselectify: true });
const viewport = viewportOf(cy, () => mark(selection));
const entities = new Map();
const relations = new Map();
let drawing = describe([], []);
let selection = null;

/** Returns the entities on the canvas, best connected first. */
export const drawn = () => drawing.nodes.map(({ id }) => entities.get(id));
export const isCrowded = () => drawing.crowded;
export const has = (id) => entities.has(id) || relations.has(id);

/** Returns the other drawn relations between the same two entities, since one click cannot choose among them. */
export function alongside({ id, source, target }) {
  const joins = (other) => [source, target].includes(other.source) && [source, target].includes(other.target);
  return [...relations.values()].filter((other) => other.id !== id && joins(other));
}

/** Replaces the drawing. With `steady`, nodes keep their places if most of them stay. */
export function draw(subgraph, { steady = false } = {}) {
  entities.clear();
  relations.clear();
  const connected = new Set(subgraph.relations.flatMap(({ source, target }) => [source, target]));
  const added = update({ ...subgraph, entities: subgraph.entities.filter(({ id }) => connected.has(id)) });
  if (steady && added.length * 4 <= entities.size) {
    settle(cy, added);
    viewport.reveal(added);
  } else {
    arrange(cy);
    viewport.fit();
  }
  mark(selection);
}

export function extend(subgraph) {
  const added = update(subgraph);
  if (added.length === entities.size) arrange(cy);
  else settle(cy, added);
  mark(selection);
  if (added.nonempty()) viewport.reveal(elementsOf(subgraph.entities.map(({ id }) => id)));
}

/** Highlights `{entities, relations}` and dims whatever is not adjacent to them. Null clears the highlight. */
export function mark(chosen) {
  selection = chosen;
  const [ids, lines] = [chosen?.entities ?? [], (chosen?.relations ?? []).map(lineOf)];
  const touches = ({ id, source, target }) =>
    lines.length ? lines.includes(id) : ids.includes(source) || ids.includes(target);
  cy.edges("[?minor]").remove();
  cy.add(drawing.lines.filter((line) => line.minor && touches(line)).map((data) => ({ data })));
  const marked = elementsOf([...ids, ...lines]);
  const near = lines.length ? marked.union(marked.connectedNodes()) : marked.closedNeighborhood();
  cy.batch(() => {
    cy.elements().removeClass("chosen near faded");
    if (marked.empty()) return;
    marked.addClass("chosen");
    near.not(marked).addClass("near");
    cy.elements().not(near).addClass("faded");
  });
  label();
  viewport.approach(near);
  viewport.reveal(marked.union(marked.connectedNodes()));
}

/** The selection's lines are labelled first, and then those that say more than "it holds". */
function label() {
  const few = cy.edges().length <= FEW_LINES;
  const lines = few || (cy.$(".chosen").empty() && !drawing.crowded) ? cy.edges() : cy.edges(".chosen, .near");
  const weight = (line) => 4 * line.hasClass("chosen") + 2 * line.hasClass("near") + Boolean(line.data("look"));
  const ordered = [...lines].sort((a, b) => weight(b) - weight(a));
  placeLabels(cy, drawing.crowded && ordered.length > FEW_LINES ? [] : ordered);
}

// A relation that has ended is drawn as holding if the drawing is for a date that it covers.
const lineOf = (relation) => lineId(relations.get(relation.id) ?? relation);
const elementsOf = (ids) => cy.collection(ids.flatMap((id) => cy.$id(id).toArray()));

/** Adds a subgraph, updates Cytoscape's elements to match, and returns the new nodes. */
function update(subgraph) {
  for (const entity of subgraph.entities) entities.set(entity.id, entity);
  for (const relation of subgraph.relations) relations.set(relation.id, relation);
  drawing = describe([...entities.values()], [...relations.values()]);
  const looks = new Set(drawing.lines.map(({ look }) => look).filter(Boolean));
  const keys = [...looks].sort().map((look) => el(`span.${look}`, look === "covers" ? "stated for that date" : look));
  fill(byId("line-key"), keys);
  const before = cy.nodes();
  cy.batch(() => {
    cy.edges().remove();
    before.filter((node) => !entities.has(node.id())).remove();
    for (const data of drawing.nodes) cy.$id(data.id).data(data);
    const fresh = drawing.nodes.filter(({ id }) => cy.$id(id).empty());
    cy.add([...fresh, ...drawing.lines.filter(({ minor }) => !minor)].map((data) => ({ data })));
  });
  return cy.nodes().not(before);
}

// `onetap` fires only if no second click follows. Opening the inspector sooner would move the node between the clicks.
cy.on("onetap", "node", ({ target }) => inspect("entity", target.id()));
cy.on("dbltap", "node", ({ target }) => signal("expand", target.id()));
cy.on("dragfree", label);
cy.on("tap", "edge", ({ target }) => inspect("relation", target.data("bundle")[0].id));
cy.on("tap", ({ target }) => target === cy && closeInspector());
cy.on("mouseover mouseout", "node, edge", ({ target, type }) => {
  target.toggleClass("pointed", type === "mouseover");
  container.classList.toggle("pointing", type === "mouseover");
});
matchMedia("(prefers-color-scheme: dark)").onchange = () => cy.style(canvasStyle());
