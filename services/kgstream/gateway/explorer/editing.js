// The forms that change the graph. None asks "are you sure?", since every edit can be undone.
import { api } from "./api.js";
import { catchUp } from "./changes.js";
import { choice, field, formDialog, suggestingField } from "./dialog.js";
import { button, el, words } from "./dom.js";
import { closeInspector, inspect } from "./inspector.js";
import { notify } from "./notices.js";
import { entityField } from "./search.js";

const SPANS_PER_READ = 500;

export const entityActions = (entity) => [
  button("Edit", () => editEntity(entity)),
  button("Relate", () => relate(entity)),
  button("Merge", () => merge(entity)),
  entity.sources > 1 && button("Split", () => split(entity)),
  button("Delete", () => remove("entities", entity), ".danger"),
];

export const relationActions = (relation) => [
  button("Edit", () => editRelation(relation)),
  button("Reverse", async () => showResult("relation", await api.update("relations", relation.id, { reverse: true }))),
  button("Delete", () => remove("relations", relation), ".danger"),
];

export function announce(edit) {
  notify(edit.summary, { actions: { Undo: () => undo(edit) } });
  return catchUp({ certainly: true });
}

export async function undo(edit) {
  await api.undo(edit.id);
  // Only the last undo can be taken back.
  document.querySelector(".notice.undone")?.remove();
  const redo = async () => announce(await api.redo(edit.id));
  notify(`Undone: ${edit.summary}`, { actions: { Redo: redo } }).classList.add("undone");
  await catchUp({ certainly: true });
}

/** `shows` is "entity" or "relation", or null to leave the inspector as it is. */
async function showResult(shows, edit) {
  const [id] = { entity: edit.entities, relation: edit.relations }[shows] ?? [];
  if (id) await inspect(shows, id, { replace: !edit.kind.startsWith("create") && edit.kind !== "split" });
  await announce(edit);
}

/** Opens a form whose `submit` makes an edit, and then shows the result in the inspector. */
export async function editDialog(shows, { submit, ...form }) {
  let edit;
  async function attempt(cancelled) {
    const made = await submit();
    if (!cancelled.aborted) edit = made;
    else if (made) takeBack(made);
  }
  await formDialog({ ...form, cancellable: true, submit: attempt });
  if (edit) await showResult(shows, edit);
}

/** A request that has been sent cannot be recalled, so a save that the user cancelled is undone. */
async function takeBack(edit) {
  await api.undo(edit.id);
  notify("Cancelled, so nothing was changed.");
  await catchUp();
}

/** Only what the user changed is sent, so that later extractions can still update the other fields. */
export function save(path, original, values) {
  const differs = ([name, value]) => JSON.stringify(value) !== JSON.stringify(original[name] ?? "");
  const changes = Object.fromEntries(Object.entries(values).filter(differs));
  if (!original.id) return api.create(path, values);
  return Object.keys(changes).length ? api.update(path, original.id, changes) : null;
}

const linesOf = ({ value }) => value.split("\n").flatMap((line) => line.trim() || []);

const area = (label, lines) => field(label, { tag: "textarea", rows: 2, value: lines.join("\n") });

/** Builds a field with one “name: value” to a line. `.pairs()` returns them as an object. */
export function pairsField(label, pairs) {
  function pairOf(line) {
    const [, name, value] = line.match(/^(.+?):\s*(.*)$/) ?? [];
    if (!name) throw new Error(`Write each line as “name: value”, not “${line}”.`);
    return [name, value];
  }
  const lines = Object.entries(pairs).map((pair) => pair.join(": "));
  const control = area(`${label}, as name: value`, lines);
  return Object.assign(control, { pairs: () => Object.fromEntries(linesOf(control).map(pairOf)) });
}

export async function editEntity(entity = { name: "", type: "", description: "", aliases: [], properties: {} }) {
  const types = Object.keys((await api.summary()).entity_types);
  const name = field("Name", { value: entity.name, required: true });
  const type = suggestingField("Type", types, { value: entity.type, required: true });
  const description = area("Description", [entity.description]);
  const aliases = area("Other names, one to a line", entity.aliases);
  const properties = pairsField("Properties", entity.properties);
  await editDialog("entity", {
    title: entity.id ? "Edit entity" : "New entity",
    content: [name, type, description, aliases, properties],
    confirm: "Save",
    submit() {
      const texts = { name: name.value, type: type.value, description: description.value };
      return save("entities", entity, { ...texts, aliases: linesOf(aliases), properties: properties.pairs() });
    },
  });
}

async function relationFields({ type = "", description = "" }) {
  const types = Object.keys((await api.summary()).relation_types).map(words);
  return [
    suggestingField("Relation", types, { value: words(type), required: true, placeholder: "works at" }),
    field("Description", { tag: "textarea", rows: 2, value: description }),
  ];
}

async function relate(entity) {
  const [type, description] = await relationFields({});
  const target = entityField("To", { except: entity.id });
  await editDialog("relation", {
    title: `New relation from ${entity.name}`,
    content: [type, target, description],
    confirm: "Save",
    submit() {
      const ends = { source: entity.id, target: target.chosen() };
      return api.create("relations", { ...ends, type: type.value, description: description.value });
    },
  });
}

async function editRelation(relation) {
  const shown = { ...relation, type: words(relation.type) };
  const [type, description] = await relationFields(relation);
  await editDialog("relation", {
    title: "Edit relation",
    content: [type, description],
    confirm: "Save",
    submit: () => save("relations", shown, { type: type.value, description: description.value }),
  });
}

function merge(entity) {
  const other = entityField("The same thing as", { except: entity.id });
  return editDialog("entity", {
    title: `Merge into ${entity.name}`,
    content: [other, el("p.muted", `Its relations and sentences move to ${entity.name}, and its name becomes an alias.`)],
    confirm: "Merge",
    submit: () => api.merge(entity.id, [other.chosen()]),
  });
}

/** Returns the first sentence that names the entity in each of its documents. */
async function firstSentences({ id, sources }) {
  const first = new Map();
  for (let offset = 0, total = 1; offset < total && first.size < sources; offset += SPANS_PER_READ) {
    const page = await api.evidence(id, { offset, limit: SPANS_PER_READ });
    total = page.total;
    for (const { document, text } of page.items) if (!first.has(document)) first.set(document, text);
  }
  return first;
}

async function split(entity) {
  const boxes = [...(await firstSentences(entity))].map(([id, sentence]) =>
    choice("checkbox", [el("strong", id), el("p.muted", sentence)], { value: id }),
  );
  const name = field("Its name, if different", { placeholder: entity.name });
  await editDialog("entity", {
    title: `Split ${entity.name}`,
    content: [el("p", "Which documents speak of a different one?"), el("div.choices", boxes), name],
    confirm: "Split",
    submit() {
      const documents = boxes.filter(({ checked }) => checked).map(({ value }) => value);
      if (!documents.length) throw new Error("Tick at least one document.");
      return api.split(entity.id, documents, name.value.trim() || null);
    },
  });
}

async function remove(kind, { id }) {
  const edit = await api.delete(kind, id);
  await closeInspector();
  await announce(edit);
}
