// Adds documents that are dropped on the page, chosen or pasted.
import { api } from "./api.js";
import { DATE, field, formDialog } from "./dialog.js";
import { byId, el, onPress } from "./dom.js";
import { followRuns } from "./jobs.js";
import { on } from "./signals.js";
import { claim, sendFiles } from "./uploads.js";

export function startAdding() {
  on("add", addDialog);
  onPress(byId("add"), addDialog);
  const hint = byId("drop-hint");
  const hasFiles = ({ dataTransfer }) => dataTransfer.types.includes("Files");
  addEventListener("dragover", (event) => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    hint.hidden = Boolean(document.querySelector("dialog[open]"));
  });
  hint.ondragleave = () => (hint.hidden = true);
  addEventListener("drop", (event) => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    hint.hidden = true;
    const chooser = document.querySelector("dialog[open] [type=file]");
    if (!chooser) return sendFiles([...event.dataTransfer.files]);
    const joined = new DataTransfer();
    for (const file of [...chooser.files, ...event.dataTransfer.files]) joined.items.add(file);
    chooser.files = joined.files;
  });
}

/** Builds the fields for the extraction options. `.values()` returns only the options that the user set. */
export async function optionFields(unset) {
  const [domains, presets] = await Promise.all([api.domains(), api.presets()]);
  const select = (label, values, standard) =>
    field(label, { choices: [["", unset ?? standard], ...values.map((value) => [value, value])] });
  const names = domains.items.map(({ name }) => name);
  const fields = {
    domain: select("Domain", names, "Detect"),
    filtering: select("Filtering", presets, "The domain’s"),
    depth: select("Depth", ["quick", "full"], "Default"),
  };
  const values = () =>
    Object.fromEntries(Object.entries(fields).flatMap(([name, { value }]) => (value ? [[name, value]] : [])));
  return Object.assign(el("div.columns", Object.values(fields)), { values });
}

async function addDialog() {
  const files = field("Files", { type: "file", multiple: true });
  const encoding = field("Their encoding, if a file was refused for it", { placeholder: "Such as cp1250" });
  const text = field("Or paste text", { tag: "textarea", rows: 6 });
  const name = field("A name for the pasted text", { placeholder: "Its first words" });
  const date = field("When they were written", { ...DATE, placeholder: "2019-06-30, if they do not say" });
  const options = await optionFields();
  await formDialog({
    title: "Add documents",
    content: [files, encoding, text, el("div.columns", name, date), options],
    confirm: "Add",
    async submit() {
      const firstWords = [...text.value.trim().split(/\s+/, 6).join(" ")].slice(0, 60).join("");
      if (!firstWords && !files.files.length) throw new Error("Choose a file, or paste some text.");
      const fields = { ...options.values(), ...(date.value && { date: date.value }) };
      // Pasted text is sent first, so that the dialog still holds it if it is refused.
      const claimed = firstWords && (await claim(name.value.trim() || firstWords));
      if (claimed) followRuns([await api.addText({ id: claimed.id, text: text.value, ...fields }, claimed.ifExists)]);
      else if (firstWords) throw new Error("Give the text another name.");
      sendFiles([...files.files], { ...fields, ...(encoding.value && { encoding: encoding.value }) });
    },
  });
}
