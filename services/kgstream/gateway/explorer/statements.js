// Shows what documents state: a relation's statements, an entity's values with their rivals, and its timeline.
import { api, live } from "./api.js";
import { badge, button, count, el, joined, pagedList, pagesOf, tally, words } from "./dom.js";
import { evidenceCard } from "./evidence.js";
import { inspect } from "./inspector.js";
import { addStatement, addValue, statementActions, valueActions } from "./stated-editing.js";
import { comesLater, periodOf, plainVerb, statusIn } from "./times.js";

const OPEN_KEYS = 3;
const FIRST_EVENTS = 6;
const RANKS = { covers: "stated for that date", near: "nearest in time" };

const qualifiersOf = ({ qualifiers }) => joined(Object.entries(qualifiers).map(([key, text]) => `${words(key)}: ${text}`));

async function statedCard(stated, title, actions, open = false) {
  const time = periodOf(stated);
  const about = [title && time, qualifiersOf(stated), comesLater(stated) ? "after that date" : RANKS[stated.rank]];
  const origin = stated.edited && (stated.evidence.length ? "corrected by you" : "added by you");
  return el(
    "div.stated",
    { "data-id": stated.id },
    el("div.toolbar", el("strong", title || time || "No time stated"), badge(stated.status), el("span.grow"), actions),
    el("p.muted", joined([...about, origin])),
    await Promise.all(stated.evidence.map((span, index) => evidenceCard(span, { open: open && !index }))),
  );
}

export const valueCard = (entity, value) => statedCard(value, value.value, live && valueActions(entity, value));

function section(title, items, truncated, add) {
  const heading = el("div.heading", el("h3", title, items.length > 0 && tally(items.length)), live && add);
  return el("section", heading, items, truncated && el("p.muted", "There may be more, which an export has."));
}

/** The first sentence is open in its source. */
export async function statementsSection(relation) {
  const cards = relation.statements.map((each, index) =>
    statedCard(each, "", live && statementActions(relation, each), !index),
  );
  const add = button("Add statement", () => addStatement(relation), ".link");
  return section("Statements", await Promise.all(cards), relation.truncated, add);
}

/** Only an entity with several values for one key can have any, which saves most requests. */
export async function conflictsOf({ id, values, truncated }) {
  const hasRivals = truncated || new Set(values.map(({ key }) => key)).size < values.length;
  return live && hasRivals ? (await api.conflicts({ entity: id, limit: 500 })).items : [];
}

/** Each key shows the value that holds. Under it are all that documents give, with their sentences. */
export async function valuesSection(entity, conflicts) {
  const byKey = [...Map.groupBy(entity.values, ({ key }) => key)];
  const keys = byKey.map(async ([key, values]) => {
    const holding = Object.hasOwn(entity.properties, key) ? entity.properties[key] : undefined;
    const rivals = new Set(values.map(({ value }) => value).filter((value) => value !== holding)).size;
    const disputed = conflicts.some((conflict) => conflict.key === key);
    const held = values.find(({ value }) => value === holding);
    const time = held && periodOf(held) && el("span.muted", ` ${periodOf(held)}`);
    const summary = el(
      "summary",
      el("span.muted", words(key)),
      holding === undefined ? el("span.muted.grow", "none that holds") : el("span.grow", holding, time),
      badge(held && comesLater(held) && "later"),
      badge(disputed && "disputed"),
      rivals > 0 && el("span.type", count(rivals, holding === undefined ? "value" : "other")),
    );
    const cards = await Promise.all(values.map((value) => valueCard(entity.id, value)));
    return el("details.value", { open: disputed || byKey.length <= OPEN_KEYS }, summary, cards);
  });
  const add = button("Add value", () => addValue(entity), ".link");
  return (live || keys.length > 0) && section("Values", await Promise.all(keys), entity.truncated, add);
}

/** Lists the entity's dated values, and the dated statements of the relations in `around`, latest first. */
export async function timelineSection(entity, around, conflicts) {
  const names = new Map(around.entities.map(({ id, name }) => [id, name]));
  const name = (id) => (id === entity.id ? el("span.own", entity.name) : names.get(id));
  const start = ({ from, at, until }) => from ?? at ?? until;
  const ofRelations = around.relations.flatMap((relation) =>
    relation.statements.filter(start).map((stated) => {
      const label = [name(relation.source), " ", el("span.verb", plainVerb(relation)), " ", name(relation.target)];
      const content = eventOf(stated, label, relation.ended ? "ended" : statusIn(relation));
      return { stated, row: button(content, () => inspect("relation", relation.id), ".event") };
    }),
  );
  const disputed = new Set(conflicts.flatMap(({ values }) => values.map(({ id }) => id)));
  const ofValues = entity.values.filter(start).map((stated) => {
    const content = eventOf(stated, `${words(stated.key)}: ${stated.value}`, disputed.has(stated.id) && "disputed");
    return { stated, row: el("div.event", content) };
  });
  const dated = [...ofRelations, ...ofValues].sort((a, b) => start(b.stated).localeCompare(start(a.stated)));
  // Several documents may say the same.
  const events = [...new Map(dated.map(({ row }) => [row.textContent, row])).values()];
  if (!events.length) return null;
  const list = await pagedList(pagesOf(events, FIRST_EVENTS));
  const cut = around.truncated && el("p.muted", `These come from ${count(around.relations.length, "relation")}.`);
  return el("section.timeline", el("h3", "Timeline", tally(events.length)), list, cut);
}

const eventOf = (stated, label, mood) => [
  el("span.when", el("time", periodOf(stated)), " ", badge(stated.status ?? mood)),
  el("span", label, " ", el("span.muted", qualifiersOf(stated))),
];
