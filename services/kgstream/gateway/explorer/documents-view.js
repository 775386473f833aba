// The view that finds stored documents, and extracts again, removes, restores or purges those selected.
import { optionFields } from "./adding.js";
import { address, go } from "./address.js";
import { api } from "./api.js";
import { catchUp } from "./changes.js";
import { formDialog } from "./dialog.js";
import { badge, button, byId, count, debounced, el, fill, latestInto, number, sum } from "./dom.js";
import { builtInBadge } from "./evidence.js";
import { inspect } from "./inspector.js";
import { canRetry, followRuns, retry } from "./jobs.js";
import { notify } from "./notices.js";
import { usageFigures } from "./report.js";

const PER_PAGE = 50;
const PER_REQUEST = 500;
const STATUSES = ["done", "partial", "failed", "cancelled", "removed"];

// This maps the id of each selected document to its status, which decides what can be done with it.
const selected = new Map();
const [usage, table, selectedCount] = [el("div"), el("div"), el("span.muted", { "aria-live": "polite" })];
const into = latestInto(table);
const query = el("input", { type: "search", placeholder: "Search by name or title", "aria-label": "Search documents" });
const statusOptions = [el("option", { value: "" }, "Any status"), STATUSES.map((name) => el("option", name))];
const status = el("select", { "aria-label": "Status" }, statusOptions);
const actions = {
  extract: button("Extract again", extractAgain),
  remove: button("Remove", () => apply("remove")),
  restore: button("Restore", () => apply("restore")),
  purge: button("Purge", purge, ".danger"),
};
const toolbar = el("div.toolbar", query, status, el("span.grow"), selectedCount, el("div.actions", Object.values(actions)));
let filters;

/** Returns the selected documents that an action can work on. */
const idsFor = (action) =>
  [...selected]
    .filter(([, state]) => action === "purge" || (state === "removed") === (action === "restore"))
    .map(([id]) => id);

query.oninput = debounced(() => go({ q: query.value, offset: null }, { replace: true }));
status.onchange = () => go({ status: status.value, offset: null });

export async function showDocuments({ moved }) {
  const view = byId("documents-view");
  if (!view.hasChildNodes()) fill(view, el("h2", "Documents"), toolbar, table, el("h3", "Usage"), usage);
  if (moved && document.activeElement !== query) query.value = address.q ?? "";
  status.value = address.status ?? "";
  const before = filters;
  filters = JSON.stringify([address.q, address.status]);
  if (filters !== before) selected.clear();
  const [summary] = await Promise.all([api.summary(), into(matching(address.offset, PER_PAGE).then(tableOf))]);
  showSelection();
  fill(usage, usageFigures(summary.usage));
}

const matching = (offset, limit) => api.documents({ q: address.q, status: address.status, offset, limit });
const turnTo = (offset) => go({ offset: offset > 0 ? offset : null });

async function tableOf({ items, total, offset }) {
  if (!items.length && offset) turnTo(0);
  for (const { id, status: state } of items) if (selected.has(id)) selected.set(id, state);
  const listed = new Set(items.map(({ id }) => id));
  // Only a list that is complete shows that a selected document has gone.
  if (items.length === total) for (const id of selected.keys()) if (!listed.has(id)) selected.delete(id);
  if (!items.length) return el("p.muted", query.value || status.value ? "No document matches." : "No documents yet.");
  const all = el("input", { type: "checkbox", "aria-label": "Select all", checked: selected.size >= total });
  all.onchange = () => selectAll(all.checked);
  const figuresHeads = ["Entities", "Relations", "Dropped", "Tokens"].map((name) => el("th.figure", name));
  const head = el("tr", el("th", all), el("th", "Document"), el("th", "Status"), el("th.minor", "Domain"), figuresHeads);
  const pager = el(
    "div.toolbar",
    offset > 0 && button("Previous", () => turnTo(offset - PER_PAGE)),
    el("span.muted", `${number(offset + 1)} to ${number(offset + items.length)} of ${number(total)}`),
    offset + items.length < total && button("Next", () => turnTo(offset + PER_PAGE)),
  );
  const rows = await Promise.all(items.map(rowOf));
  return [el("table", el("thead", head), el("tbody", rows)), (total > PER_PAGE || offset > 0) && pager];
}

async function rowOf(stored) {
  const { id, title, last_run: run } = stored;
  const box = el("input", { type: "checkbox", value: id, "aria-label": `Select ${id}` });
  box.onchange = () => (box.checked ? selected.set(id, stored.status) : selected.delete(id), showSelection());
  const error = stored.status !== "removed" && (stored.error ?? run?.error);
  const counts = [stored.entities, stored.relations, sum(Object.values(run?.dropped ?? {}))];
  const tokens = run ? run.usage.prompt_tokens + run.usage.completion_tokens : 0;
  return el(
    "tr",
    el("td", box),
    el(
      "td.wide",
      button(id, () => inspect("report", id), ".link"),
      title && title !== id && el("p.muted", title),
      error && el("p.fault", error.message, " ", (await canRetry(run)) && button("Retry", () => retry(id), ".link")),
    ),
    el("td", badge(stored.status), " ", builtInBadge(run?.strategy)),
    el("td.minor", stored.domain),
    [...counts, tokens].map((value) => el("td.figure", number(value))),
  );
}

/** Returns every match, not only those on this page. */
async function selectAll(wanted) {
  selected.clear();
  for (let from = 0, total = Number(wanted); from < total; from += PER_REQUEST) {
    const page = await matching(from, PER_REQUEST);
    total = page.total;
    for (const { id, status: state } of page.items) selected.set(id, state);
  }
  showSelection();
}

function showSelection() {
  for (const box of table.querySelectorAll("tbody input")) box.checked = selected.has(box.value);
  for (const [name, action] of Object.entries(actions)) action.disabled = !idsFor(name).length;
  selectedCount.textContent = selected.size ? `${number(selected.size)} selected` : "";
}

async function extractAgain() {
  const ids = idsFor("extract");
  const options = await optionFields("As before");
  await formDialog({
    title: `Extract ${count(ids.length, "document")} again`,
    content: [options, el("p.muted", "Your edits stay, and only requests that differ are sent to the model.")],
    confirm: "Extract",
    async submit() {
      for (let from = 0; from < ids.length; from += PER_REQUEST) {
        const { accepted, skipped } = await api.queue(ids.slice(from, from + PER_REQUEST), options.values());
        followRuns(accepted);
        if (skipped.length) notify(`${count(skipped.length, "document")} skipped. ${skipped[0].error.message}`);
      }
    },
  });
}

async function apply(action, ids = idsFor(action)) {
  try {
    for (const id of ids) {
      await api.act(action, id);
      selected.delete(id);
    }
    const undo = action === "remove" && { Undo: () => apply("restore", ids) };
    notify(`${count(ids.length, "document")} ${action}d.`, { actions: { ...undo } });
  } finally {
    await catchUp({ certainly: true });
  }
}

function purge() {
  return formDialog({
    title: `Purge ${count(selected.size, "document")}?`,
    content: el("p", "Text, facts and saved model answers are erased. Unlike a removal, this cannot be undone."),
    confirm: "Purge",
    danger: true,
    submit: () => apply("purge"),
  });
}
