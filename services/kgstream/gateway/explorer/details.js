// What the inspector shows of an entity or a relation.
import { api, live } from "./api.js";
import { sharingLine } from "./canvas.js";
import { button, count, el, pagedList, words } from "./dom.js";
import { entityActions, relationActions } from "./editing.js";
import { evidenceSection } from "./evidence.js";
import { inspect } from "./inspector.js";
import { dot, entityLabel } from "./palette.js";
import { on, signal } from "./signals.js";

const RELATIONS_PER_PAGE = 12;

export function startDetails() {
  on("entity", (id) => inspect(() => entityDetails(id)));
  on("relation", (id) => inspect(() => relationDetails(id)));
}

export const entityButton = (entity) => button(entityLabel(entity), () => signal("entity", entity.id), ".row");

function standing({ confidence, sources, edited }) {
  const parts = [sources > 0 && count(sources, "document"), `confidence ${confidence.toFixed(2)}`, edited && "edited by you"];
  return el("p.muted", parts.filter(Boolean).join(" · "));
}

async function entityDetails(id) {
  const entity = await api.entity(id);
  let firstPage;
  async function load(offset) {
    const page = await api.relations({ entity: id, offset, limit: RELATIONS_PER_PAGE });
    firstPage ??= page;
    return page;
  }
  const [relations, evidence] = await Promise.all([
    pagedList(load, (relation, page) => relationRow(id, relation, page.entities), "None, so it is not on the canvas."),
    evidenceSection(id),
  ]);
  const facts = [...(entity.aliases.length ? [["Also called", entity.aliases.join(", ")]] : []), ...Object.entries(entity.properties)];
  const expand = relations.total > 0 && button("Expand", () => signal("expand", id));
  const content = [
    el("p.kind", dot(entity.type), entity.type),
    el("h2", entity.name),
    standing(entity),
    !isQuoted(entity) && el("p", entity.description),
    facts.length > 0 && el("dl.facts", facts.map(([name, value]) => [el("dt", words(name)), el("dd", value)])),
    el("div.actions", expand, live && entityActions(entity)),
    el("section", el("h3", "Relations", el("span.tally", relations.total)), relations),
    evidence,
  ];
  const needs = { entities: firstPage.entities, relations: firstPage.items };
  return { content, selection: { entities: [id], needs } };
}

/** Whether the description would only repeat the sentence below it. */
function isQuoted({ description, evidence }) {
  const plain = (text) => text.replace(/\s+/g, " ");
  return plain(evidence[0]?.text ?? "").includes(plain(description));
}

function relationRow(id, relation, ends) {
  const outgoing = relation.source === id;
  const other = ends.find((end) => end.id === (outgoing ? relation.target : relation.source));
  const verb = el("span.verb", words(relation.type));
  const end = el("span.end", dot(other.type), el("span.name", other.name));
  const arrow = el("span.muted", "→");
  return button(outgoing ? [verb, arrow, end] : [end, arrow, verb], () => signal("relation", relation.id), ".row");
}

async function relationDetails(id) {
  const relation = await api.relation(id);
  const [source, target, evidence] = await Promise.all([
    api.entity(relation.source),
    api.entity(relation.target),
    evidenceSection(id),
  ]);
  const others = sharingLine(relation).map((other) => relationRow(source.id, other, [target]));
  const content = [
    el("p.kind", "Relation"),
    el("h2", source.name, " ", el("span.verb", words(relation.type)), " ", target.name),
    standing(relation),
    !isQuoted(relation) && el("p", relation.description),
    live && el("div.actions", relationActions(relation)),
    evidence,
    el("section", el("h3", "Between"), entityButton(source), entityButton(target)),
    others.length > 0 && el("section", el("h3", "On the same line", el("span.tally", others.length)), others),
  ];
  return { content, selection: { relations: [relation], needs: { entities: [source, target], relations: [relation] } } };
}
