// The fields that find an entity, in the header and in forms.
import { go } from "./address.js";
import { api, live } from "./api.js";
import { combobox } from "./combobox.js";
import { byId, el } from "./dom.js";
import { inspect } from "./inspector.js";
import { entityLabel } from "./palette.js";

/** Makes an option of each entity. Namesakes also show where they were found, so that they can be told apart. */
function optionsOf(entities, pick) {
  const byName = Map.groupBy(entities, ({ name }) => name.toLowerCase());
  return entities.map((entity) => {
    const [span] = entity.evidence;
    const source = span ? `${span.document}: ${span.text}` : "Added by you";
    const isNamesake = byName.get(entity.name.toLowerCase()).length > 1;
    return { label: [entityLabel(entity), isNamesake && el("span.name.source", source)], pick: () => pick(entity) };
  });
}

export function startSearch() {
  const options = (entities) => optionsOf(entities, ({ id }) => inspect("entity", id));
  const others = (text) => [
    { label: el("span.muted", `Find passages about “${text}”`), pick: () => go({ view: "ask", question: text }) },
    {
      label: el("span.muted", `Search entities by meaning for “${text}”`),
      more: async () => options((await api.search(text)).map((hit) => hit.entity)),
    },
  ];
  const find = async (text) => [...options(await api.findNames(text)), ...(live ? others(text) : [])];
  const box = combobox({ label: "Search entities", find });
  box.append(el("kbd", { "aria-hidden": true }, "/"));
  byId("search").append(box);
  addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target.closest("input:not([type=checkbox]), textarea, dialog")) return;
    event.preventDefault();
    box.input.focus();
    box.input.select();
  });
}

/** Builds a field for one entity. `.chosen()` returns the picked id, or else the typed name, and `.show()` takes it. */
export function entityField(text, { except } = {}) {
  function pick(entity) {
    box.input.value = entity.name;
    box.input.dataset.picked = entity.id;
  }
  async function find(typed) {
    const found = await api.findNames(typed);
    return optionsOf(found, pick).filter((_, index) => found[index].id !== except);
  }
  const box = combobox({ label: text, placeholder: "Type a name", find });
  box.input.required = true;
  box.input.addEventListener("input", () => delete box.input.dataset.picked);
  const chosen = () => box.input.dataset.picked ?? box.input.value;
  async function show(id) {
    if (id && id !== chosen()) pick(await api.entity(id).catch(() => ({ id, name: id })));
  }
  return Object.assign(el("div.field", el("span", text), box), { chosen, show });
}
