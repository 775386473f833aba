// A text field that lists matches as one types: arrow keys choose, Enter picks.
import { debounced, el, fill } from "./dom.js";

let made = 0;

/**
 * `find(text)` gives options: `{label, pick}`, or `{label, more}` for one that loads further options in their place.
 * With `eager`, it is asked for the empty text too.
 */
export function combobox({ label, placeholder = label, find, eager = false }) {
  const id = `options-${made++}`;
  const list = el("div.options", { id, role: "listbox", hidden: true, tabIndex: -1, "aria-label": label });
  const roles = { role: "combobox", "aria-label": label, "aria-controls": id, "aria-expanded": false };
  const input = el("input", { type: "text", autocomplete: "off", spellcheck: false, placeholder, ...roles });
  let options = [];
  let active = 0;
  let listedFor;

  function setOpen(open) {
    list.hidden = !open;
    input.ariaExpanded = open;
  }

  function activate(index) {
    active = (index + options.length) % options.length;
    options.forEach((_, position) => (list.children[position].ariaSelected = position === active));
    input.setAttribute("aria-activedescendant", `${id}-${active}`);
    list.children[active]?.scrollIntoView({ block: "nearest" });
  }

  async function offer(load = find) {
    const text = input.value.trim();
    if (!text && !eager) return setOpen(false);
    const found = await load(text);
    if (text !== input.value.trim() || document.activeElement !== input) return;
    [options, listedFor] = [found, text];
    const rows = options.map((option, index) =>
      el("div.option", { id: `${id}-${index}`, role: "option", onclick: () => pick(option) }, option.label),
    );
    fill(list, rows.length ? rows : el("p.muted", "Nothing matches."));
    setOpen(true);
    activate(0);
  }

  function pick(option) {
    if (option.more) return offer(option.more);
    setOpen(false);
    listedFor = undefined;
    return option.pick();
  }

  const isCurrent = () => !list.hidden && listedFor === input.value.trim();
  input.oninput = debounced(() => isCurrent() || offer());
  input.onclick = () => offer();
  input.onblur = () => setOpen(false);
  // Keeps the focus in the field while an option is clicked.
  list.onmousedown = (event) => event.preventDefault();
  input.onkeydown = async (event) => {
    if (event.isComposing || !["ArrowDown", "ArrowUp", "Enter", "Escape"].includes(event.key)) return;
    if (list.hidden && (event.key === "Escape" || (event.key === "Enter" && input.dataset.picked))) return;
    event.preventDefault();
    event.stopPropagation();
    if (event.key === "Escape") return setOpen(false);
    if (event.key !== "Enter") return list.hidden ? offer() : activate(active + (event.key === "ArrowDown" ? 1 : -1));
    if (!isCurrent()) await offer();
    if (isCurrent() && options[active]) await pick(options[active]);
  };
  return Object.assign(el("div.combobox", input, list), { input });
}
