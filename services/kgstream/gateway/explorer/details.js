// What the inspector shows of an entity or a relation.
import { go } from "./address.js";
import { api, asOf, live } from "./api.js";
import { alongside } from "./canvas.js";
import { button, count, el, joined, tally } from "./dom.js";
import { entityActions, relationActions } from "./editing.js";
import { evidenceSection } from "./evidence.js";
import { inspect } from "./inspector.js";
import { dot, entityLabel } from "./palette.js";
import { relationRow, relationsSection } from "./relations.js";
import { signal } from "./signals.js";
import { conflictsOf, statementsSection, timelineSection, valuesSection } from "./statements.js";
import { verb } from "./times.js";

// An entity that is not on the canvas is added to it with this many of its relations.
const RELATIONS_DRAWN = 12;
const MOST_RELATIONS = 1000;
const LONG_DESCRIPTION = 240;

export const entityButton = (entity) => button(entityLabel(entity), () => inspect("entity", entity.id), ".row");

function standing({ confidence, sources, edited }) {
  const parts = [
    sources > 0 && count(sources, "document"),
    `confidence ${confidence.toFixed(2)}`,
    edited && "edited by you",
  ];
  return el("p.muted", joined(parts));
}

export async function entityDetails(id) {
  const read = (as_of) => Promise.all([api.entity(id, { as_of }), api.neighbours(id, { limit: MOST_RELATIONS, as_of })]);
  // The timeline and the forms are of all times, whatever the date.
  const [always, dated, evidence] = await Promise.all([read(), asOf() && read(asOf()), evidenceSection(id)]);
  const [entity, around] = dated || always;
  const conflicts = await conflictsOf(always[0]);
  const [timeline, values, relations] = await Promise.all([
    timelineSection(...always, conflicts),
    valuesSection(entity, conflicts),
    relationsSection(id, around),
  ]);
  const expand = around.relations.length > 0 && button("Expand", () => signal("expand", id));
  const anyTime = live && button("Show all times", () => go({ as_of: null }), ".link");
  const content = [
    el("p.kind", dot(entity.type), entity.type),
    el("h2", entity.name),
    standing(entity),
    descriptionOf(entity),
    entity.aliases.length > 0 && el("dl.facts", el("dt", "Also called"), el("dd", entity.aliases.join(", "))),
    el("div.actions", expand, live && entityActions(always[0])),
    dated && el("p.callout", el("strong", `As of ${asOf()}.`), " What had ended or not yet begun is hidden. ", anyTime),
    dated ? [relations, values, timeline] : [timeline, values, relations],
    evidence,
  ];
  const surroundings = { entities: around.entities, relations: around.relations.slice(0, RELATIONS_DRAWN) };
  return { content, selection: { id, entities: [id], surroundings, incident: around.relations } };
}

/** The description is left out if it only repeats the sentence below it, and folded if it is long. */
function descriptionOf({ description, evidence }) {
  const plain = (text) => text.replace(/\s+/g, " ");
  if (plain(evidence[0]?.text ?? "").includes(plain(description))) return null;
  if (description.length <= LONG_DESCRIPTION) return el("p", description);
  const text = el("p.folded", description);
  const toggle = () => (control.textContent = text.classList.toggle("folded") ? "More" : "Less");
  const control = button("More", toggle, ".link");
  return el("div", text, control);
}

export async function relationDetails(id) {
  const relation = await api.relation(id);
  const [source, target, statements, evidence] = await Promise.all([
    api.entity(relation.source),
    api.entity(relation.target),
    statementsSection(relation),
    // The statements carry their sentences, so these are listed apart only if some are missing there.
    relation.truncated && evidenceSection(id),
  ]);
  const others = await Promise.all(alongside(relation).map((other) => relationRow(source.id, other, [source, target])));
  const content = [
    el("p.kind", "Relation"),
    el("h2", source.name, " ", verb(relation), " ", target.name),
    standing(relation),
    descriptionOf(relation),
    live && el("div.actions", relationActions(relation)),
    statements,
    !relation.statements.length && el("p.muted", "You added this, so no sentence supports it."),
    evidence,
    el("section", el("h3", "Between"), entityButton(source), entityButton(target)),
    others.length > 0 && el("section", el("h3", "Also between them", tally(others.length)), others),
  ];
  const surroundings = { entities: [source, target], relations: [relation] };
  return { content, selection: { id, relations: [relation], surroundings } };
}
