// The fields that limit a view to a date or to documents.
import { address, followAddress, go } from "./address.js";
import { api } from "./api.js";
import { combobox } from "./combobox.js";
import { DATE } from "./dialog.js";
import { el, isInGraph } from "./dom.js";

export function asOfField() {
  const input = el("input", { ...DATE, placeholder: "any time" });
  const submit = () => input.reportValidity() && go({ as_of: input.value });
  input.onchange = submit;
  followAddress(["as_of"], () => (input.value = address.as_of ?? ""));
  return el("label.as-of", el("span", "As of"), input);
}

/** `pick` gets a document's id, or null for all documents. */
export function documentField(label, pick) {
  const option = (name, id) => ({ label: el("span.name", name), pick: () => pick(id) });
  async function find(text) {
    const q = text === address.document ? "" : text;
    const { items } = await api.documents({ q, limit: 20 });
    return [...(q ? [] : [option("All documents", null)]), ...items.filter(isInGraph).map(({ id }) => option(id, id))];
  }
  return combobox({ label, placeholder: label, find, eager: true });
}
