// The header's controls: views, workspaces and export.
import { address, follow, followAddress, go } from "./address.js";
import { api, workspace } from "./api.js";
import { startAsk } from "./ask-view.js";
import { catchUp } from "./changes.js";
import { showConflicts } from "./conflicts-view.js";
import { choice, field, formDialog } from "./dialog.js";
import { showDocuments } from "./documents-view.js";
import { button, byId, el, fill, onPress } from "./dom.js";
import { showDuplicates } from "./duplicates-view.js";
import { showEdits } from "./edits-view.js";
import { say } from "./graph-view.js";
import { on } from "./signals.js";

const FORMATS = [
  ["html", "A web page to share: this explorer, read-only, with the evidence sentences"],
  ["json", "JSON"],
  ["graphml", "GraphML, for Gephi or NetworkX"],
  ["csv", "CSV, for spreadsheets"],
  ["jsonld", "JSON-LD"],
];

export function startHeader() {
  const tabs = [...byId("views").children];
  for (const tab of tabs) tab.onclick = () => go({ view: tab.dataset.view });
  followAddress(["view"], () => {
    const open = tabs.find((tab) => tab.dataset.view === address.view) ?? tabs[0];
    for (const tab of tabs) {
      tab.ariaCurrent = tab === open ? "page" : null;
      byId(`${tab.dataset.view}-view`).hidden = tab !== open;
    }
  });
  follow(["q", "status", "offset"], showDocuments, { view: "documents" });
  follow([], showConflicts, { view: "conflicts" });
  follow([], showDuplicates, { view: "duplicates" });
  follow([], showEdits, { view: "edits" });
  followAddress([], showWorkspaces);
  startAsk();
  onPress(byId("export"), exportDialog);
  on("locked", (locked) => {
    if (!locked) return;
    byId("drawing-note").hidden = true;
    const enter = button("Enter the token", () => catchUp({ certainly: true }), ".primary");
    say("This server needs its token", "Nothing can be shown without it.", enter);
  });
}

async function showWorkspaces() {
  const select = byId("workspace");
  const open = (name) => location.assign(`?${new URLSearchParams({ workspace: name })}`);
  const names = [...new Set(["default", workspace, ...(await api.workspaces()).items])];
  const options = names.map((value) => el("option", { value }, value));
  fill(select, options, el("option", { value: "" }, "New workspace…"));
  select.value = workspace;
  select.onchange = () => {
    const chosen = select.value;
    // The user may yet decide to stay, if files are being sent.
    select.value = workspace;
    if (chosen) return open(chosen);
    const name = field("Name", { required: true });
    const submit = () => api.checkWorkspace(name.value).then(() => open(name.value));
    return formDialog({ title: "New workspace", content: [name, "It has a graph of its own."], confirm: "Open", submit });
  };
}

function exportDialog() {
  const choices = FORMATS.map(([value, text], index) =>
    choice("radio", text, { name: "format", value, checked: !index }),
  );
  return formDialog({
    title: `Export this workspace${address.as_of ? `, as of ${address.as_of}` : ""}`,
    content: choices,
    confirm: "Download",
    cancellable: true,
    async submit(cancelled) {
      const format = choices.find(({ checked }) => checked).value;
      const href = URL.createObjectURL(await api.exported({ format, as_of: address.as_of }, cancelled));
      el("a", { href, download: `${workspace}.${format}` }).click();
      setTimeout(() => URL.revokeObjectURL(href), 60_000);
    },
  });
}
