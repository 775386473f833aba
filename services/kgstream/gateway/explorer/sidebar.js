// What is beside the drawing: the filters, the legend of types, and the list of entities.
import { address, followAddress, go } from "./address.js";
import { api, live } from "./api.js";
import * as canvas from "./canvas.js";
import { entityButton } from "./details.js";
import { button, byId, count, el, fill, latestInto, number, pagedList, sizeOf, slice, sum } from "./dom.js";
import { asOfField, documentField } from "./filters.js";
import { colourOf, dot } from "./palette.js";

const TYPES_SHOWN = 8;
const PER_PAGE = 50;

const intoList = latestInto(byId("entity-list"));
let allTypesShown = false;
let loaded = false;

/** Changes the drawing's filters, and drops what was added to the drawing under the old ones. */
export const refilter = (changes) => go({ view: "graph", expand: [], limit: null, topic: null, ...changes });

export function startSidebar() {
  const box = documentField("Filter by document", (id) => refilter({ document: id }));
  box.input.addEventListener("blur", () => {
    if (address.document && !box.input.value) refilter({ document: null });
    else box.input.value = address.document ?? "";
  });
  fill(byId("drawing-filters"), box, live && asOfField());
  byId("all-types").onclick = () => refilter({ type: [] });
  for (const tab of byId("list-choice").children) tab.onclick = () => go({ list: tab.value }, { replace: true });
  followAddress(["document"], () => (box.input.value = address.document ?? ""));
  followAddress(["list"], () => loaded && showList());
}

/** `summary` counts what passes the filter by document. */
export function showLegend(summary) {
  const chosen = address.type;
  const counts = new Map([...chosen.map((type) => [type, 0]), ...Object.entries(summary.entity_types)]);
  const types = [...counts].sort(([a, m], [b, n]) => n - m || a.localeCompare(b));
  types.forEach(([type]) => colourOf(type));
  const focused = document.activeElement.closest("#legend button")?.value;
  const shown = types.filter(([type], index) => allTypesShown || index < TYPES_SHOWN || chosen.includes(type));
  const rows = shown.map(([type, total]) => {
    const onclick = () => refilter({ type: [...new Set(address.type).symmetricDifference(new Set([type]))] });
    const properties = { value: type, onclick, "aria-pressed": chosen.includes(type) };
    return el("button.row", properties, dot(type), el("span.name", type), el("span.type", number(total)));
  });
  const showAll = () => {
    allTypesShown = true;
    showLegend(summary);
    byId("legend").children[TYPES_SHOWN].focus();
  };
  const left = types.length - shown.length;
  fill(byId("legend"), rows, left > 0 && button(count(left, "more type"), showAll, ".link.more"));
  rows.find(({ value }) => value === focused)?.focus();
  byId("all-types").hidden = !chosen.length;
  const passing = chosen.length ? `${number(sum(chosen.map((type) => counts.get(type))))} of ` : "";
  byId("totals").textContent = passing + sizeOf(summary) + (address.document ? " in this document" : "");
}

/** Returns a page of the entities that pass the filters. The server filters by one type at a time. */
async function passing(query, offset, limit = PER_PAGE) {
  const page = { items: [], total: 0 };
  const { type: types, document } = address;
  for (const type of types.length ? types : [null]) {
    const from = Math.max(0, offset - page.total);
    const { items, total } = await api.entities({ ...query, type, document, offset: from, limit });
    page.items.push(...items.slice(0, limit - page.items.length));
    page.total += total;
  }
  return page;
}

export function showList() {
  loaded = true;
  const drawn = canvas.drawn();
  const lists = {
    drawn: (offset) => slice(drawn, offset),
    all: (offset) => passing({}, offset),
    isolated: (offset) => passing({ isolated: true }, offset),
  };
  const choice = Object.hasOwn(lists, address.list) ? address.list : drawn.length ? "drawn" : "all";
  for (const tab of byId("list-choice").children) tab.ariaPressed = tab.value === choice;
  const building = Promise.all([pagedList(lists[choice], entityButton, "None."), passing({ isolated: true }, 0, 1)]);
  return intoList(building.then(([list]) => list)).then(async (isLatest) => {
    if (!isLatest) return;
    byId("list-drawn").textContent = drawn.length ? `Drawn ${number(drawn.length)}` : "Drawn";
    byId("list-isolated").textContent = `Unconnected ${number((await building)[1].total)}`;
  });
}
