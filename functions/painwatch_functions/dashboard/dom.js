// Builds elements. Text only ever becomes text nodes, so nothing that users type can be markup.

const SVG = "http://www.w3.org/2000/svg";

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (![false, null, undefined].includes(value)) {
      element.setAttribute(name, value === true ? "" : value);
    }
  }
  element.append(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

export const h = (tag, attributes, ...children) =>
  fill(document.createElement(tag), attributes, children);
export const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS(SVG, tag), attributes, children);
export const link = (href, ...children) => h("a", { href }, children);
export const button = (text, onclick, kind) =>
  h("button", { type: "button", class: kind, onclick }, text);
export const card = (title, ...children) =>
  h("section", { class: "card" }, h("h2", null, title), children);
export const muted = (...children) => h("p", { class: "muted" }, children);

export function facts(pairs) {
  const rows = Object.entries(pairs).filter(([, value]) => value);
  return h(
    "dl",
    null,
    rows.map(([name, value]) => h("div", null, h("dt", null, name), h("dd", null, value))),
  );
}

// Replaces a container's content, and keeps the keyboard's place in it.
export function redraw(container, ...children) {
  const active = container.contains(document.activeElement) ? document.activeElement : null;
  const name = (element) => element.getAttribute("href") ?? element.id + element.textContent;
  container.replaceChildren(...children.flat(Infinity).filter(Boolean));
  if (active && active !== container && !active.isConnected) {
    const twin = [...container.querySelectorAll(active.tagName)].find((other) =>
      name(other) === name(active)
    );
    (twin ?? container).focus({ preventScroll: true });
  }
}

let toastTimer;
export function toast(text) {
  const box = document.getElementById("toast");
  box.textContent = text;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (box.textContent = ""), 6000);
}
