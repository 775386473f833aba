// Forms in modal dialogs.
import { button, el } from "./dom.js";

export const DATE = {
  pattern: "\\d{4}(-(0[1-9]|1[0-2])(-(0[1-9]|[12]\\d|3[01]))?)?",
  title: "A year, a month or a day: 2019, 2019-06 or 2019-06-30",
};

/** Builds an input, or a select if given `choices` ([value, text]). On a page, it brings its label. */
export function field(text, { tag = "input", choices, ...properties } = {}) {
  const options = choices?.map(([value, name]) => el("option", { value }, name));
  const control = el(choices ? "select" : tag, properties, options);
  if (choices && properties.value) control.value = properties.value;
  control.labelled = el("label.field", el("span", text), control);
  return control;
}

/** Builds a text field that suggests the values already in use. */
export function suggestingField(text, suggestions, properties) {
  const input = field(text, properties);
  input.setAttribute("list", "suggestions");
  const options = suggestions.slice(0, 200).map((value) => el("option", { value }));
  input.labelled.append(el("datalist", { id: "suggestions" }, options));
  return input;
}

export function choice(type, text, properties) {
  const input = el("input", { type, ...properties });
  input.labelled = el("label.choice", input, el("span", text));
  return input;
}

/**
 * Resolves to true if the user confirms. If `submit` fails, the dialog stays open and says why.
 * While `submit` runs, only a `cancellable` dialog can be cancelled, which aborts the signal that `submit` was given.
 */
export function formDialog({ title, content, confirm, danger = false, cancellable = false, submit = () => {} }) {
  const fault = el("p.fault", { role: "alert" });
  const accept = el(`button.primary${danger ? ".danger" : ""}`, confirm);
  const cancelling = new AbortController();
  const cancel = button("Cancel", () => (cancelling.abort(), dialog.close()));
  const form = el("form", el("h2", title), content, fault, el("div.actions", cancel, accept));
  const dialog = el("dialog", { "aria-label": title }, form);
  dialog.oncancel = (event) => {
    // A file chooser's own cancel event bubbles up to here.
    if (event.target !== dialog) return;
    if (cancel.disabled) event.preventDefault();
    else cancelling.abort();
  };
  form.onsubmit = async (event) => {
    event.preventDefault();
    if (accept.ariaBusy) return;
    [accept.ariaBusy, cancel.disabled] = ["true", !cancellable];
    try {
      await submit(cancelling.signal);
      dialog.close("confirmed");
    } catch (error) {
      fault.textContent = error.message;
    } finally {
      [accept.ariaBusy, cancel.disabled] = [null, false];
    }
  };
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      dialog.remove();
      resolve(dialog.returnValue === "confirmed");
    };
  });
}
