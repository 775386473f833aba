// Lists an entity's relations. Those with one verb and direction stand together, each with its time.
import { api, asOf } from "./api.js";
import { button, el, pagedList, pagesOf, tally } from "./dom.js";
import { sourceOf } from "./evidence.js";
import { inspect } from "./inspector.js";
import { dot } from "./palette.js";
import { latestDate, leadingStatement, moodOf, timeOf, verb } from "./times.js";

const FIRST_GROUPS = 6;
const FIRST_IN_GROUP = 3;
const RANKS = ["covers", "near", "undated"];
const OPEN_ENDS = "No document gives an end for these, so the earlier ones may no longer hold.";

/** `around` is the entity's neighbourhood. If that is cut short, the relations are paged from the server instead. */
export async function relationsSection(id, around) {
  const groups = groupsOf(id, around.relations);
  const paged = around.truncated && !asOf();
  const list = paged
    ? await pagedList(
        (offset) => api.relations({ entity: id, offset, limit: offset ? 50 : FIRST_GROUPS }),
        (relation, { entities }) => relationRow(id, relation, entities),
      )
    : await pagedList(
        pagesOf(groups, FIRST_GROUPS),
        (group) => groupRows(id, group, around.entities),
        asOf() ? "None at that date." : "None, so it is not drawn.",
      );
  return el("section", el("h3", "Relations", tally(paged ? list.total : around.relations.length)), list);
}

/** What holds comes first, and the latest of that. Among equals, the entities with most relations to this one lead. */
function groupsOf(id, relations) {
  const shared = Map.groupBy(relations, (relation) => otherEnd(id, relation));
  const weight = (relation) => shared.get(otherEnd(id, relation)).length;
  // As of a date, the server has put the nearest in time first.
  const date = (relation) => (relation.rank ? "" : latestDate(leadingStatement(relation)));
  const standing = (a, b) => Boolean(moodOf(a)) - Boolean(moodOf(b)) || RANKS.indexOf(a.rank) - RANKS.indexOf(b.rank);
  const sorted = relations.toSorted(
    (a, b) => standing(a, b) || date(b).localeCompare(date(a)) || (a.rank === "near" ? 0 : weight(b) - weight(a)),
  );
  const groups = Map.groupBy(sorted, ({ source, type }) => `${source === id} ${type}`);
  return [...groups.values()].sort((a, b) => standing(a[0], b[0]) || b.length - a.length);
}

const otherEnd = (id, { source, target }) => (source === id ? target : source);

async function groupRows(id, group, entities) {
  const rows = await pagedList(pagesOf(group, FIRST_IN_GROUP), (relation) => relationRow(id, relation, entities));
  const open = group.filter((relation) => !moodOf(relation)).map(leadingStatement);
  const starts = new Set(open.filter(({ from, until }) => from && !until).map(({ from }) => from));
  return el("div.group", rows, starts.size > 1 && el("p.caution", OPEN_ENDS));
}

const ownName = ({ name }) => el("span.name.own", name);

export async function relationRow(id, relation, entities) {
  const [own, other] = [id, otherEnd(id, relation)].map((end) => entities.find((entity) => entity.id === end));
  const end = el("span.end", dot(other.type), el("span.name", other.name));
  const parts = relation.source === id ? [verb(relation), " ", end] : [end, " ", verb(relation), " ", ownName(own)];
  const time = other.type !== "Date" && (await timeOrAge(relation));
  return button([parts, " ", time && el("span.type", time)], () => inspect("relation", relation.id), ".row.relation");
}

/** A fact with no time of its own is only as recent as the latest document that states it. */
async function timeOrAge(relation) {
  if (timeOf(relation)) return timeOf(relation);
  const sources = await Promise.all(relation.statements.flatMap(({ document }) => (document ? [sourceOf(document)] : [])));
  const written = sources.flatMap(({ date }) => date ?? []).sort().at(-1);
  return written ? `said in ${written.slice(0, 4)}` : relation.rank && "undated";
}
