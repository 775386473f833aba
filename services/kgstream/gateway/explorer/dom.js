// Builds page elements. Strings become text nodes and are never parsed as markup, so a name like <script> stays text.

export const byId = (id) => document.getElementById(id);

// A form's control stands for the label that wraps it.
const present = (children) =>
  children.flat(Infinity).flatMap((child) => (child || child === 0 ? [child.labelled ?? child] : []));

/** el("p.muted", {properties}?, ...children). Children may be nested in lists; null, false and "" are left out. */
export function el(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  const properties = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(properties)) {
    if (name === "role" || name.includes("-")) node.setAttribute(name, value);
    else node[name] = value;
  }
  node.append(...present(children));
  return node;
}

export const fill = (node, ...children) => node.replaceChildren(...present(children));

/** Makes a button ignore presses while its action runs. Disabling it would lose the keyboard's focus. */
export function onPress(node, action) {
  node.onclick = async () => {
    if (node.ariaBusy) return;
    node.ariaBusy = "true";
    try {
      await action();
    } finally {
      node.ariaBusy = null;
    }
  };
  return node;
}

export const button = (label, action, kind = "") => onPress(el(`button${kind}`, { type: "button" }, label), action);

const controlsLike = (node, text) =>
  [...node.querySelectorAll("button, input, summary")].filter(({ textContent }) => textContent === text);

/** Describes the focused control in `node`, so that `refocus` finds it in a new copy of the content. */
export function focusIn(node) {
  const { activeElement: active } = document;
  if (!node.contains(active)) return null;
  if (active === node) return { text: "", index: -1 };
  return { text: active.textContent, index: controlsLike(node, active.textContent).indexOf(active) };
}

export function refocus(node, place) {
  if (!node.hasAttribute("tabindex")) node.tabIndex = -1;
  ((place && controlsLike(node, place.text)[place.index]) || node).focus();
}

/** Builds a paged list. `load(offset)` returns `{items, total}`, and `row(item, page)` renders one item. */
export async function pagedList(load, row = (item) => item, empty = "") {
  const rows = el("div.rows");
  const more = button("", async () => (await extend())?.querySelector("button, input, summary")?.focus(), ".link.more");
  const list = el("div", rows, more);
  async function extend() {
    const shown = rows.childElementCount;
    const page = await load(shown);
    rows.append(...(await Promise.all(page.items.map((item) => row(item, page)))));
    const left = page.total - rows.childElementCount;
    more.textContent = `Show more (${number(left)} left)`;
    more.hidden = left <= 0;
    list.total = page.total;
    return rows.children[shown];
  }
  await extend();
  if (!list.total && empty) list.append(el("p.muted", empty));
  return list;
}

/**
 * Returns a function that fills `node` with content once it is ready, unless it has been called again meanwhile. The
 * focus stays where it was. With `ifDifferent`, content that has not changed stays as the user has unfolded it.
 */
export function latestInto(node) {
  let calls = 0;
  let markup;
  return async (content, { ifDifferent = false } = {}) => {
    const call = ++calls;
    const holder = el("div", await content);
    if (call !== calls) return false;
    if (ifDifferent && holder.innerHTML === markup) return true;
    markup = holder.innerHTML;
    const place = focusIn(node);
    fill(node, [...holder.childNodes]);
    if (place) refocus(node, place);
    return true;
  };
}

export const fault = (error) => el("p.fault", error.message);

/** Returns a function that shows a view: a heading, followed by the content that `load` resolves to. */
export function sheet(id, [title, about], load) {
  const body = el("div", el("p.muted", "Loading…"));
  const into = latestInto(body);
  return () => {
    if (!body.isConnected) fill(byId(id), el("h2", title), el("p.muted", about), body);
    return into(load().catch(fault), { ifDifferent: true });
  };
}

export function debounced(action, milliseconds = 150) {
  let timer;
  return () => {
    clearTimeout(timer);
    timer = setTimeout(action, milliseconds);
  };
}

export const slice = (items, offset, limit = 50) => ({
  items: items.slice(offset, offset + limit),
  total: items.length,
});

/** Returns a `load` for `pagedList`. Its first page has `first` items, or all if that would leave just one. */
export const pagesOf = (items, first) => (offset) =>
  slice(items, offset, offset || items.length === first + 1 ? 50 : first);

export const number = (value) => value.toLocaleString("en");
export const count = (value, one, many = `${one}s`) => `${number(value)} ${value === 1 ? one : many}`;
export const words = (code) => code.replaceAll("_", " ");
export const isInGraph = ({ status = "done" }) => status === "done" || status === "partial";

export const joined = (parts) => parts.filter(Boolean).join(" · ");
export const sum = (values) => values.reduce((total, value) => total + value, 0);
export const sizeOf = ({ entities, relations }) =>
  `${count(entities, "entity", "entities")}, ${count(relations, "relation")}`;
export const badge = (status) => status && el(`span.badge.${status}`, status);
export const tally = (total) => el("span.tally", number(total));
