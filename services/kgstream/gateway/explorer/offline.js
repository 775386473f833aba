// The reads of api.js, answered from the graph inside an exported file.
import { byId, slice } from "./dom.js";

const snapshot = JSON.parse(byId("snapshot").textContent);

export const live = false;
export const workspace = snapshot.workspace;
export const asOf = () => snapshot.as_of;

const indexed = (items) => new Map(items.map((item) => [item.id, item]));
const [entities, relations, documents] = [snapshot.entities, snapshot.relations, snapshot.documents].map(indexed);
const incident = new Map(snapshot.entities.map(({ id }) => [id, []]));
for (const relation of snapshot.relations) {
  for (const end of new Set([relation.source, relation.target])) incident.get(end)?.push(relation);
}

const degree = ({ id }) => incident.get(id).length;
const ranked = snapshot.entities.toSorted((a, b) => degree(b) - degree(a));
const fold = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
const citing = (document) => (item) => !document || item.evidence.some((span) => span.document === document);
const endsOf = (items) => [...new Set(items.flatMap((r) => [r.source, r.target]))].map((id) => entities.get(id));

function found(item) {
  if (!item) throw Object.assign(new Error("That is not in this file."), { status: 404 });
  return item;
}

const tally = (items) =>
  Object.fromEntries([...Map.groupBy(items, ({ type }) => type)].map(([type, alike]) => [type, alike.length]));

function among(candidates, limit, edges) {
  const kept = indexed(candidates.slice(0, limit));
  const inside = edges.filter(({ source, target }) => kept.has(source) && kept.has(target));
  return { entities: [...kept.values()], relations: inside, truncated: candidates.length > limit };
}

export const api = {
  async summary({ document } = {}) {
    const [named, stated] = [ranked, snapshot.relations].map((items) => items.filter(citing(document)));
    return {
      documents: documents.size,
      entities: named.length,
      relations: stated.length,
      entity_types: tally(named),
    };
  },
  async overview({ type, document, limit }) {
    const wanted = ranked.filter((entity) => degree(entity) && (!type.length || type.includes(entity.type)));
    return among(wanted.filter(citing(document)), limit, snapshot.relations.filter(citing(document)));
  },
  async entities({ type, document, isolated, offset, limit }) {
    const wanted = ranked.filter((entity) => !(isolated && degree(entity)) && (!type || entity.type === type));
    return slice(wanted.filter(citing(document)), offset, limit);
  },
  entity: async (id) => found(entities.get(id)),
  async neighbours(id, { limit }) {
    const { items, total } = slice(found(incident.get(id)), 0, limit);
    return { entities: endsOf(items), relations: items, truncated: total > limit };
  },
  async relations({ entity, document, offset = 0, limit }) {
    const page = slice(incident.get(entity).filter(citing(document)), offset, limit);
    return { ...page, entities: endsOf(page.items) };
  },
  relation: async (id) => found(relations.get(id)),
  evidence: async (id, { offset, limit }) =>
    slice(found(entities.get(id) ?? relations.get(id)).evidence, offset, limit),
  async findNames(text) {
    const wanted = fold(text);
    const matching = (test) => ranked.filter(({ name, aliases }) => [name, ...aliases].map(fold).some(test));
    const best = new Set([...matching((name) => name === wanted), ...matching((name) => name.includes(wanted))]);
    return [...best].slice(0, 8);
  },
  async documents({ q = "", limit }) {
    const matches = ({ id, title }) => fold(`${id} ${title ?? ""}`).includes(fold(q));
    return slice(snapshot.documents.filter(matches), 0, limit);
  },
  source: async (id) => documents.get(id) ?? { id },
};
