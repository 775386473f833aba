// Says when a relation holds, so that the past, a plan or a denial never reads as a present fact.
import { asOf } from "./api.js";
import { el, words } from "./dom.js";

/** What is denied, planned or alleged is on a relation of its own. A type such as `planned_by` only looks like one. */
export function statusIn({ type, statements }) {
  const status = type.match(/^(not|planned|alleged)_/)?.[1].replace("not", "denied");
  return !statements.length || statements.some((stated) => stated.status === status) ? status : undefined;
}

/** Returns a text such as "2015 – 2019" or "from 2015", which is empty if no time is stated. */
export function periodOf({ from, until, at }) {
  const period = from && until ? `${from} – ${until}` : from ? `from ${from}` : until && `until ${until}`;
  return [period, at && `${at.length > 7 ? "on" : "in"} ${at}`].filter(Boolean).join(", ");
}

export const latestDate = ({ from, until, at } = {}) => until ?? at ?? from ?? "";

/**
 * Returns the statement that speaks for a relation. As of a date, the server has put the best one first. Otherwise it
 * is the one that reaches furthest, so that one document's end of a term outweighs another's open end.
 */
export function leadingStatement({ statements, rank }) {
  const byReach = (a, b) => latestDate(b).localeCompare(latestDate(a)) || Boolean(b.status) - Boolean(a.status);
  return (rank ? statements : statements.toSorted(byReach))[0] ?? {};
}

/** Reading as of a date hides no event, so those that come after it must be told apart. */
export const comesLater = ({ from, at, rank }) => rank === "near" && !from && at?.slice(0, asOf()?.length) > asOf();

/** Says why a relation does not hold, now or as of the date: "ended", "later", or the status in its type. */
export function moodOf(relation) {
  const { ended, rank, statements } = relation;
  if (statusIn(relation)) return statusIn(relation);
  if (rank && statements.length && statements.every(comesLater)) return "later";
  // As of a date, what had a stated end before it is hidden, so any end that is left was still to come.
  return ended && rank !== "covers" && !(rank && leadingStatement(relation).until) ? "ended" : undefined;
}

/** Returns the relation's period, and what its statement says of its end if the mood does not. */
export function timeOf(relation) {
  const stated = leadingStatement(relation);
  const ended = stated.status === "ended" && !stated.until && !relation.ended && "may have ended";
  return [periodOf(stated), stated.status === "ending" ? "ending" : ended].filter(Boolean).join(", ");
}

export const plainVerb = (relation) => words(statusIn(relation) ? relation.type.replace(/^[a-z]+_/, "") : relation.type);

/** Builds the verb, which also says if the relation does not hold. */
export function verb(relation) {
  const mood = moodOf(relation);
  return el(`span.verb.${mood ?? "holding"}`, plainVerb(relation), mood && ` (${mood})`);
}
