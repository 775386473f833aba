// Starts the explorer. An exported file has no gateway, and gets only the parts that read.
import { startAdding } from "./adding.js";
import { asOf, live, workspace } from "./api.js";
import { entityDetails, relationDetails } from "./details.js";
import { byId, el, onPress } from "./dom.js";
import { editEntity } from "./editing.js";
import { startGraph } from "./graph-view.js";
import { startHeader } from "./header.js";
import { startInspector } from "./inspector.js";
import { watchJobs } from "./jobs.js";
import { notify } from "./notices.js";
import { reportDetails } from "./report.js";
import { startSearch } from "./search.js";
import { signal } from "./signals.js";

// This reports any action that fails, so that actions need no error handlers of their own.
addEventListener("unhandledrejection", (event) => {
  notify(event.reason.message, { fault: true });
  // A refusal is no fault of the page, so it stays out of the console.
  if (event.reason.status) event.preventDefault();
});

// The second click of a double click would hit whatever the first has put in that place, such as the next row's Undo.
function ignoreSecondClick(event) {
  if (event.detail < 2 || !event.target.closest("button:not(.repeats), [type=file], .option")) return;
  event.preventDefault();
  event.stopPropagation();
}
addEventListener("click", ignoreSecondClick, { capture: true });

document.title = `${workspace} · kgstream`;
if (live) startHeader();
startSearch();
startGraph();
startInspector({ entity: entityDetails, relation: relationDetails, ...(live && { report: reportDetails }) });
if (live) {
  onPress(byId("new-entity"), editEntity);
  startAdding();
  // Its first poll draws the views.
  watchJobs();
} else {
  for (const control of document.querySelectorAll("[data-live]")) control.remove();
  byId("search").before(el("p.muted", `${workspace}${asOf() ? ` as of ${asOf()}` : ""}, exported for reading`));
  signal("changed");
}
