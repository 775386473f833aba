// Merge suggestions, to accept or dismiss.
import { api } from "./api.js";
import { entityButton } from "./details.js";
import { button, el, sheet } from "./dom.js";
import { announce } from "./editing.js";

export const showDuplicates = sheet(
  "duplicates-view",
  ["Possible duplicates", "These look alike. Nothing is merged until you say so."],
  async () => {
    const pairs = await api.suggestions();
    return pairs.length ? pairs.map(pairCard) : el("p", "No suggestions.");
  },
);

function pairCard({ first, second, score }) {
  const side = (entity, other) =>
    el(
      "div",
      entityButton(entity),
      el("p.muted", entity.evidence[0]?.text ?? entity.description),
      button("Merge, keeping this name", async () => announce(await api.merge(entity.id, [other.id]))),
    );
  const dismiss = button("Not the same", async () => announce(await api.dismiss(first.id, second.id)));
  const verdict = el("div", el("p.muted", `Similarity ${score.toFixed(2)}`), dismiss);
  return el("div.card.pair", side(first, second), side(second, first), verdict);
}
