// Merge suggestions, and the user's edits.
import { api } from "./api.js";
import { entityButton } from "./details.js";
import { button, byId, el, fill, latestInto, pagedList } from "./dom.js";
import { announce, undo } from "./editing.js";

const [suggestions, edits] = [el("div", el("p.muted", "Comparing entities…")), el("div")];
const [intoSuggestions, intoEdits] = [suggestions, edits].map(latestInto);

export async function showReview() {
  const view = byId("review-view");
  if (!view.hasChildNodes()) {
    const about = el("p.muted", "These look alike. Nothing is merged until you say so.");
    fill(view, el("h2", "Possible duplicates"), about, suggestions, el("h2", "Your edits"), edits);
  }
  const editRow = (edit) => el("div.card.toolbar", el("span.grow", edit.summary), button("Undo", () => undo(edit)));
  const hadFocus = view.contains(document.activeElement);
  await Promise.all([
    intoEdits(pagedList((offset) => api.edits({ offset }), editRow, "None yet. Edits outlive re-extraction, and each can be undone.")),
    intoSuggestions(api.suggestions().then(suggestionCards, (error) => el("p.fault", error.message))),
  ]);
  if (hadFocus && document.activeElement === document.body) view.querySelector("button")?.focus();
}

function suggestionCards(pairs) {
  const side = (entity, other) =>
    el(
      "div",
      entityButton(entity),
      el("p.muted", entity.evidence[0]?.text ?? entity.description),
      button("Merge, keeping this name", async () => announce(await api.merge(entity.id, [other.id]))),
    );
  const cards = pairs.map(({ first, second, score }) =>
    el(
      "div.card.pair",
      side(first, second),
      side(second, first),
      el(
        "div",
        el("p.muted", `Similarity ${score.toFixed(2)}`),
        button("Not the same", async () => announce(await api.dismiss(first.id, second.id))),
      ),
    ),
  );
  return cards.length ? cards : el("p", "No suggestions.");
}
