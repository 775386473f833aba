// The header's controls: views, workspaces and export.
import { api, workspace } from "./api.js";
import { showAsk } from "./ask-view.js";
import { choice, field, formDialog } from "./dialog.js";
import { showDocuments } from "./documents-view.js";
import { byId, el, fill } from "./dom.js";
import { showDuplicates } from "./duplicates-view.js";
import { showEdits } from "./edits-view.js";
import { on, signal } from "./signals.js";

const VIEWS = { graph: () => {}, documents: showDocuments, ask: showAsk, duplicates: showDuplicates, edits: showEdits };

const FORMATS = [
  ["html", "A web page to share: this explorer, read-only, with the evidence sentences"],
  ["json", "JSON"],
  ["graphml", "GraphML, for Gephi or NetworkX"],
  ["csv", "CSV, for spreadsheets"],
  ["jsonld", "JSON-LD"],
];

let current = "graph";

export async function startHeader() {
  const tabs = [...byId("views").children];
  for (const tab of tabs) tab.onclick = () => signal("view", tab.dataset.view);
  on("view", (name) => {
    current = name;
    for (const tab of tabs) {
      tab.ariaCurrent = tab.dataset.view === name ? "page" : null;
      byId(`${tab.dataset.view}-view`).hidden = tab.dataset.view !== name;
    }
    return VIEWS[name]();
  });
  on("changed", () => VIEWS[current]());
  byId("export").onclick = exportDialog;
  await showWorkspaces();
}

async function showWorkspaces() {
  const select = byId("workspace");
  const open = (name) => (location.search = new URLSearchParams({ workspace: name }));
  const names = [...new Set(["default", workspace, ...(await api.workspaces()).items])];
  fill(
    select,
    names.map((value) => el("option", { value }, value)),
    el("option", { value: "" }, "New workspace…"),
  );
  select.value = workspace;
  select.onchange = () => {
    if (select.value) return open(select.value);
    select.value = workspace;
    const name = field("Name", { required: true });
    const submit = () => api.checkWorkspace(name.value).then(() => open(name.value));
    return formDialog({
      title: "New workspace",
      content: [name.label, "It has a graph of its own."],
      confirm: "Open",
      submit,
    });
  };
}

function exportDialog() {
  const choices = FORMATS.map(([value, text], index) =>
    choice("radio", text, { name: "format", value, checked: !index }),
  );
  return formDialog({
    title: "Export this workspace",
    content: choices.map(({ label }) => label),
    confirm: "Download",
    async submit() {
      const format = choices.find(({ checked }) => checked).value;
      const href = URL.createObjectURL(await api.exported(format));
      el("a", { href, download: `${workspace}.${format}` }).click();
      setTimeout(() => URL.revokeObjectURL(href), 60_000);
    },
  });
}
