// The drawing. All relations from one entity to another share a line. In a crowded drawing, each entity keeps its
// strongest lines, and shows the rest while it is selected.
import cytoscape from "./vendor/cytoscape.js";
import { canvasStyle } from "./canvas-style.js";
import { byId, sum, words } from "./dom.js";
import { arrange, settle } from "./layout.js";
import { colourOf } from "./palette.js";
import { signal } from "./signals.js";

const CROWDED_LINES = 200;
const LINES_KEPT = 2;
const LONGEST_LABEL = 44;
const MARGIN = 48;
const CLOSEST_FIT = 1.3;

const container = byId("canvas");
const cy = cytoscape({ container, style: canvasStyle(), minZoom: 0.05, maxZoom: 3, autounselectify: true });
const entities = new Map();
const relations = new Map();
let selection = null;
let wholeInView = true;

const shorten = (text) => ([...text].length > LONGEST_LABEL ? `${[...text].slice(0, LONGEST_LABEL - 1).join("")}…` : text);
const lineId = ({ source, target }) => `${source}>${target}`;

/** The entities on the canvas, best connected first. */
export const drawn = () =>
  cy.nodes().sort((a, b) => b.data("weight") - a.data("weight")).map((node) => entities.get(node.id()));
export const isThinned = () => cy.edges(".minor").nonempty();
export const has = (id) => entities.has(id);

/** Replaces the drawing. With `steady`, nodes keep their places if most of them stay. */
export function draw(subgraph, { steady = false } = {}) {
  entities.clear();
  relations.clear();
  const connected = new Set(subgraph.relations.flatMap(({ source, target }) => [source, target]));
  const added = update({ ...subgraph, entities: subgraph.entities.filter(({ id }) => connected.has(id)) });
  if (steady && added.length * 4 <= entities.size) {
    if (added.nonempty()) settle(cy, added);
    reveal(added);
  } else {
    cy.resize();
    arrange(cy);
    fit();
  }
  mark(selection);
}

export function extend(subgraph) {
  const added = update(subgraph);
  if (added.length === entities.size) arrange(cy);
  else if (added.nonempty()) settle(cy, added);
  mark(selection);
  reveal(cy.collection(subgraph.entities.map(({ id }) => cy.$id(id)[0])));
}

/** Marks `{entities, relations}` and dims what they do not touch; null clears it. */
export function mark(chosen) {
  selection = chosen;
  const lines = (chosen?.relations ?? []).map(lineId);
  const marked = cy.collection([...(chosen?.entities ?? []), ...lines].flatMap((id) => cy.$id(id).toArray()));
  const near = lines.length ? marked.union(marked.connectedNodes()) : marked.closedNeighborhood();
  cy.batch(() => {
    cy.elements().removeClass("chosen near faded");
    if (marked.empty()) return;
    marked.addClass("chosen");
    near.not(marked).addClass("near");
    cy.elements().not(near).addClass("faded");
  });
  reveal(marked.union(marked.connectedNodes()));
}

/** Brings Cytoscape's elements in step with the two maps, and returns the new nodes. */
function update(subgraph) {
  for (const entity of subgraph.entities) entities.set(entity.id, entity);
  for (const relation of subgraph.relations) relations.set(relation.id, relation);
  const lines = Map.groupBy(relations.values(), lineId);
  const before = cy.nodes();
  cy.batch(() => {
    cy.edges().remove();
    cy.nodes().filter((node) => !entities.has(node.id())).remove();
    cy.add([...entities.keys()].filter((id) => cy.$id(id).empty()).map((id) => ({ data: { id, ...look(id, 0, 1) } })));
    cy.add([...lines].map(([id, bundle]) => ({ data: lineData(id, bundle) })));
    const weights = cy.nodes().map((node) => sum(node.connectedEdges().map((edge) => edge.data("weight"))));
    const heaviest = Math.max(8, ...weights);
    cy.nodes().forEach((node, index) => void node.data(look(node.id(), weights[index], heaviest)));
    if (lines.size > CROWDED_LINES) thin();
  });
  return cy.nodes().not(before);
}

function look(id, weight, heaviest) {
  const { name, type } = entities.get(id);
  const prominence = Math.sqrt(weight / heaviest);
  // A larger drawing is seen from further away, so its landmarks grow with it.
  const reach = Math.min(3, Math.max(1, Math.sqrt(entities.size / 20)));
  const [size, fontSize] = [14 + 26 * prominence * reach, 13 + 12 * prominence * (reach - 0.8)];
  return { label: shorten(name), colour: colourOf(type), weight, size, fontSize };
}

function lineData(id, bundle) {
  const [{ source, target, type }] = bundle;
  const label = shorten(words(type)) + (bundle.length > 1 ? ` +${bundle.length - 1}` : "");
  return { id, source, target, label, bundle, weight: bundle.length, width: Math.min(5, 1.4 * Math.sqrt(bundle.length)) };
}

function thin() {
  const strongest = (node) => node.connectedEdges().sort((a, b) => b.data("weight") - a.data("weight"));
  cy.edges().addClass("crowded minor");
  cy.nodes().forEach((node) => void strongest(node).slice(0, LINES_KEPT).removeClass("minor"));
}

function fit(elements = cy.elements()) {
  cy.fit(elements, MARGIN);
  if (cy.zoom() > CLOSEST_FIT) cy.zoom(CLOSEST_FIT).center(elements);
  wholeInView = elements.length === cy.elements().length;
}

/** Moves the view only if some of `elements` are outside it. */
function reveal(elements) {
  if (elements.empty() || !container.clientWidth) return;
  cy.resize();
  const [box, view] = [elements.boundingBox(), cy.extent()];
  if (box.x1 >= view.x1 && box.x2 <= view.x2 && box.y1 >= view.y1 && box.y2 <= view.y2) return;
  if (box.w < view.w && box.h < view.h) cy.center(elements);
  else fit(elements);
}

const zoomBy = (factor) =>
  cy.zoom({ level: cy.zoom() * factor, renderedPosition: { x: cy.width() / 2, y: cy.height() / 2 } });

const KEYS = {
  ArrowLeft: () => cy.panBy({ x: 80, y: 0 }),
  ArrowRight: () => cy.panBy({ x: -80, y: 0 }),
  ArrowUp: () => cy.panBy({ x: 0, y: 80 }),
  ArrowDown: () => cy.panBy({ x: 0, y: -80 }),
  "+": () => zoomBy(1.3),
  "=": () => zoomBy(1.3),
  "-": () => zoomBy(1 / 1.3),
  0: () => fit(),
};

container.onkeydown = (event) => {
  if (!KEYS[event.key] || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  KEYS[event.key]();
};
byId("zoom-in").onclick = KEYS["+"];
byId("zoom-out").onclick = KEYS["-"];
byId("fit").onclick = KEYS[0];

// `onetap` waits out a double click, whose second half would miss a node that the opening inspector has moved.
cy.on("onetap", "node", ({ target }) => signal("entity", target.id()));
cy.on("dbltap", "node", ({ target }) => signal("expand", target.id()));
cy.on("tap", "edge", ({ target }) => signal("relation", target.data("bundle")[0].id));
cy.on("mouseover mouseout", "node, edge", ({ target, type }) => {
  target.toggleClass("pointed", type === "mouseover");
  container.classList.toggle("pointing", type === "mouseover");
});

cy.on("viewport", () => (wholeInView = false));
// A drawing that was wholly in view stays so when the inspector opens or the window changes.
new ResizeObserver(() => {
  if (!container.clientWidth) return;
  cy.resize();
  if (wholeInView) fit();
  mark(selection);
}).observe(container);
matchMedia("(prefers-color-scheme: dark)").onchange = () => cy.style(canvasStyle());

/** The other relations that share a line with this one. */
export const sharingLine = (relation) =>
  (cy.$id(lineId(relation)).data("bundle") ?? []).filter(({ id }) => id !== relation.id);
