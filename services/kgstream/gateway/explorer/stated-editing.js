// The forms that add, correct and delete a relation's statement or an entity's value.
import { api } from "./api.js";
import { DATE, field } from "./dialog.js";
import { button, el } from "./dom.js";
import { announce, editDialog, pairsField, save } from "./editing.js";
import { statusIn } from "./times.js";

const STATUSES = [
  ["", "It holds"],
  ["ended", "It has ended"],
  ["ending", "It is going to end"],
  ["planned", "It is only planned"],
  ["alleged", "It is only alleged"],
  ["denied", "It is denied"],
];

const statementsOf = ({ id }) => `relations/${id}/statements`;
const valuesOf = (id) => `entities/${id}/values`;

export const statementActions = (relation, statement) => actions("statement", statementsOf(relation), statement);
export const valueActions = (entityId, value) => actions("value", valuesOf(entityId), value);
export const addValue = ({ id }) => edit("value", valuesOf(id), {});
export const addStatement = (relation) => edit("statement", statementsOf(relation), { status: statusIn(relation) });

function actions(kind, path, stated) {
  const named = (control) => Object.assign(control, { ariaLabel: `${control.textContent} ${kind}` });
  return [
    button("Edit", () => edit(kind, path, stated), ".link"),
    button("Delete", async () => announce(await api.delete(path, stated.id)), ".link.danger"),
  ].map(named);
}

function edit(kind, path, stated) {
  const input = (name, label, properties) => field(label, { name, value: stated[name] ?? "", ...properties });
  const required = { required: true };
  const own = kind === "value" ? [input("key", "Name", required), input("value", "Value", required)] : [];
  const times = [input("from", "From", DATE), input("until", "Until", DATE), input("at", "At", DATE)];
  const status = input("status", "Status", { choices: STATUSES });
  const qualifiers = pairsField("Details such as a role", stated.qualifiers ?? {});
  const inputs = [...own, ...times, status];
  // A statement that becomes planned or denied moves to another relation, and the inspector goes with it.
  return editDialog(kind === "statement" ? "relation" : null, {
    title: stated.id ? `Edit ${kind}` : `New ${kind}`,
    content: [
      own.length > 0 && el("div.columns", own),
      el("div.columns", times),
      el("p.muted", "A date is 2019, 2019-06 or 2019-06-30. “At” is when it happened or was measured."),
      status,
      qualifiers,
    ],
    confirm: "Save",
    submit() {
      const values = Object.fromEntries(inputs.map(({ name, value }) => [name, value]));
      return save(path, stated, { ...values, qualifiers: qualifiers.pairs() });
    },
  });
}
