// Chooses what is drawn. Relations from one entity to another share a line, unless they differ in mood, as when one has
// ended. In a crowded drawing, each entity keeps its strongest lines, and the rest are minor: they show only while an
// end is selected.
import { sum } from "./dom.js";
import { colourOf } from "./palette.js";
import { moodOf, plainVerb, timeOf } from "./times.js";

const CROWDED_LINES = 200;
const LINES_KEPT = 2;
const LONGEST_LABEL = 44;

export const lineId = (relation) => `${relation.source}>${relation.target}>${moodOf(relation) ?? ""}`;

function shorten(text) {
  const letters = [...text];
  return letters.length > LONGEST_LABEL ? `${letters.slice(0, LONGEST_LABEL - 1).join("")}…` : text;
}

/** Returns the data of the nodes, best connected first, and of the lines. */
export function describe(entities, relations) {
  const lines = [...Map.groupBy(relations, lineId)].map(([id, bundle]) => lineData(id, bundle));
  lines.sort((a, b) => b.bundle.length - a.bundle.length);
  const incident = new Map(entities.map(({ id }) => [id, []]));
  for (const line of lines) for (const end of [line.source, line.target]) incident.get(end).push(line);

  const crowded = lines.length > CROWDED_LINES;
  const kept = new Set([...incident.values()].flatMap((own) => own.slice(0, LINES_KEPT)));
  const weights = entities.map(({ id }) => sum(incident.get(id).map(({ bundle }) => bundle.length)));
  const heaviest = Math.max(8, ...weights);
  // A larger drawing is seen from further away, so its main nodes are drawn larger.
  const scale = Math.min(3, Math.max(1, Math.sqrt(entities.length / 20)));
  for (const line of lines) Object.assign(line, { crowded, minor: crowded && !kept.has(line), fontSize: 10 + 2 * scale });
  const nodes = entities.map((entity, index) => nodeData(entity, Math.sqrt(weights[index] / heaviest), scale));
  return { nodes: nodes.sort((a, b) => b.size - a.size), lines, crowded };
}

const nodeData = ({ id, name, type }, prominence, scale) => ({
  id,
  label: shorten(name),
  colour: colourOf(type),
  size: 14 + 26 * prominence * scale,
  fontSize: 12 + 2 * scale + 10 * prominence * (scale - 0.8),
});

function lineData(id, bundle) {
  const [first] = bundle;
  const mood = moodOf(first);
  // A label has room for years, and the details give the months and days.
  const years = timeOf(first).replace(/-\d\d|\b[io]n /g, "");
  const when = mood === "ended" && years.includes("–") ? years : [mood, years].filter(Boolean).join(", ");
  const label = shorten(plainVerb(first)) + (when && ` (${when})`) + (bundle.length > 1 ? ` +${bundle.length - 1}` : "");
  const width = Math.min(5, 1.4 * Math.sqrt(bundle.length));
  const look = mood ?? (first.rank === "covers" ? "covers" : "");
  return { id, source: first.source, target: first.target, label, bundle, look, width };
}
