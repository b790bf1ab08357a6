// Dialogs and their fields. A failed request leaves what was typed in place.

import { button, h, toast } from "./dom.js";

export const changed = () => dispatchEvent(new Event("changed"));

// `save` gets the fields' values. Without it, the dialog can only be closed.
export function dialog(title, content, action, save, kind = "primary") {
  const problem = h("p", { class: "problem", role: "alert" });
  const submit = save && h("button", { class: kind }, action);
  const form = h("form", { onsubmit }, h("h2", { id: "dialog-title" }, title), content, problem);
  const box = h("dialog", { "aria-labelledby": "dialog-title", onclose: () => box.remove() }, form);
  form.append(
    h(
      "div",
      { class: "actions end" },
      button(save ? "Cancel" : "Close", () => box.close()),
      submit,
    ),
  );

  async function onsubmit(event) {
    event.preventDefault();
    submit.disabled = true;
    try {
      await save(Object.fromEntries(new FormData(form)));
      box.close();
      changed();
    } catch (error) {
      problem.textContent = error.message;
    }
    submit.disabled = false;
  }
  document.body.append(box);
  box.showModal();
  return box;
}

// For a button that acts at once.
export const attempt = (work, done) => async () => {
  try {
    await work();
    if (done) toast(done);
  } catch (error) {
    toast(error.message);
  }
  changed();
};

export const field = (label, control, hint) =>
  h("label", { class: "field" }, label, hint && h("small", null, hint), control);
export const tick = (name, label, checked) =>
  h("label", { class: "tick-box" }, h("input", { type: "checkbox", name, checked }), label);

// `options` are [value, label] pairs.
export function choice(legend, name, options, chosen, { required = true, kind = "" } = {}) {
  const radios = options.map(([value, label]) =>
    h(
      "label",
      null,
      h("input", {
        type: "radio",
        name,
        value: String(value),
        required,
        checked: value === chosen,
      }),
      h("span", null, label),
    )
  );
  return h(
    "fieldset",
    null,
    h("legend", null, legend),
    h("div", { class: `choices ${kind}` }, radios),
  );
}

export const minutes = (...counts) => counts.map((count) => [count, `${count} min`]);
