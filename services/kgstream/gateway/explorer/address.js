// The page's state is in its address, after the "#". Controls change the address, and views follow it. They also
// follow the graph's changes, so a view has one way to be drawn, whether after a click, Back, a reload or an edit.
//
//   view                            the tab, which is the graph if absent
//   entity, relation, report        what the inspector shows; `about` filters a report's notes
//   as_of                           the date that the drawing, the inspector and questions are read for
//   type, document, topic           the drawing's filters; `limit` and `expand` add to it, and `list` is beside it
//   drawn                           a large graph is drawn, where its topics would be listed
//   q, status, offset               the documents' filters and page
//   question, within, from, to      a question, the documents that it is limited to, and the ends of a path
import { on } from "./signals.js";

const LISTS = ["type", "expand", "within"];

const followers = [];
export let address = read();

function read() {
  const given = new URLSearchParams(location.hash.slice(1));
  const lists = LISTS.map((name) => [name, given.getAll(name)]);
  return { view: "graph", ...Object.fromEntries([...given, ...lists]) };
}

/** Encodes an object as a query string. A list repeats its name, and empty values are left out. */
export function encode(values) {
  const pairs = Object.entries(values).flatMap(([name, value]) => [value].flat().map((each) => [name, each]));
  return new URLSearchParams(pairs.filter(([, value]) => (value ?? "") !== ""));
}

/** Changes the address without telling the views. `replace` leaves no step for Back. */
export function write(changes, { replace = false, state = replace ? history.state : null } = {}) {
  const next = { ...address, ...changes };
  const hash = String(encode({ ...next, view: next.view === "graph" ? null : next.view }));
  const stays = replace || hash === location.hash.slice(1);
  history[stays ? "replaceState" : "pushState"](state, "", location.href.split("#")[0] + (hash && `#${hash}`));
  address = read();
}

export function go(changes, options) {
  write(changes, options);
  return update();
}

/**
 * Calls `show({moved})` when one of `keys` changes, which sets `moved`, or else when the graph does.
 * With `view`, that happens only while its tab is open.
 */
export function follow(keys, show, { view } = {}) {
  followers.push({ keys, show, view });
}

/** Follows the address alone. With no `keys`, `show` is called once, or whenever its `view` is opened. */
export const followAddress = (keys, show, options) => follow(keys, ({ moved }) => moved && show(), options);

function update({ changed = false } = {}) {
  const shown = followers.map((follower) => {
    const seen = follower.seen;
    const open = !follower.view || follower.view === address.view;
    follower.seen = open && JSON.stringify(follower.keys.map((key) => address[key]));
    const moved = follower.seen !== seen;
    return open && (moved || changed) && follower.show({ moved });
  });
  return Promise.all(shown);
}

on("changed", () => update({ changed: true }));
addEventListener("popstate", () => {
  address = read();
  update();
});
