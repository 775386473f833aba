// The user's edits, latest first.
import { api } from "./api.js";
import { button, el, pagedList, sheet } from "./dom.js";
import { undo } from "./editing.js";

function editRow(edit) {
  const control = button("Undo", () => undo(edit));
  return el("div.card.toolbar", { "data-id": edit.id }, el("span.grow", edit.summary), control);
}

export const showEdits = sheet(
  "edits-view",
  ["Your edits", "They outlive re-extraction, and each can be undone."],
  () => pagedList((offset) => api.edits({ offset }), editRow, "None yet. Select an entity or a relation to change it."),
);
