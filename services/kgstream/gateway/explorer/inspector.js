// The panel on the right, which shows the entity, relation or report that the address names.
import { address, follow, go } from "./address.js";
import { button, byId, el, fault, focusIn, latestInto, refocus } from "./dom.js";
import { closeButton } from "./notices.js";
import { signal } from "./signals.js";

const CLOSED = { entity: null, relation: null, report: null, about: null };

const panel = byId("inspector");
const into = latestInto(panel);
let opener;
let shown;

/** `kind` is "entity", "relation" or "report". */
export function inspect(kind, id, { replace = false } = {}) {
  const inside = panel.contains(document.activeElement);
  if (!inside) opener = document.activeElement;
  if (address[kind] === id) return panel.focus();
  // Back returns the focus to the control that led away.
  history.replaceState({ ...history.state, focus: replace ? null : focusIn(panel) }, "");
  return go({ ...CLOSED, [kind]: id }, replace ? { replace } : { state: { inside } });
}

export const closeInspector = () => (panel.hidden ? undefined : go(CLOSED));

/** Each of `builders` takes an id, and resolves to `{content, selection}`. */
export function startInspector(builders) {
  follow(["entity", "relation", "report", "as_of"], () => {
    const kind = Object.keys(builders).find((name) => address[name]);
    return kind ? show(builders[kind], address[kind]) : hide();
  });
  addEventListener("keydown", (event) => {
    if (event.key === "Escape" && !document.querySelector("dialog[open]")) closeInspector();
  });
}

async function show(build, id) {
  const building = build(id).catch((error) => {
    if (!(error.status < 500)) throw error;
    const gone = [el("h2", "It is not in this workspace"), el("p.muted", "It may have been deleted, merged or removed.")];
    return { content: error.status === 404 ? gone : fault(error) };
  });
  const back = history.state?.inside && button("← Back", () => history.back(), ".link");
  const bar = el("div.bar", back, closeButton("Close details", closeInspector));
  const content = building.then((built) => [bar, built.content]);
  if (!(await into(content, { ifDifferent: id === shown }))) return;
  panel.hidden = false;
  if (id !== shown) {
    panel.scrollTop = 0;
    // A merge made elsewhere can move the inspector while the user is in a dialog.
    if (!document.querySelector("dialog[open]")) refocus(panel, history.state?.focus);
  }
  shown = id;
  panel.querySelector(".passage")?.centre();
  await signal("selected", (await building).selection ?? null);
}

async function hide() {
  if (panel.contains(document.activeElement)) opener?.focus();
  panel.hidden = true;
  await into(null);
  if (shown) await signal("selected", null);
  shown = undefined;
}
