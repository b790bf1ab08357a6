// Brings what is on the screen up to date in place. An element that is drawn again stays the same
// element, so it keeps the focus, a press in progress, its busy state and what was typed in it.
// Whatever belongs to one bed or alert has a `data-key`, and is never reused for another.

import { h, present } from "./dom.js";

const { document } = globalThis;
const SET_WHILE_SHOWN = ["aria-busy", "data-settling"];

export function redraw(container, ...children) {
  const focusable = [];
  for (let at = document.activeElement; container.contains(at); at = at.parentElement) {
    if (!focusable.length || at.hasAttribute("tabindex")) focusable.push(at);
  }
  updateChildren(container, h("div", null, present(children)));
  // If the focused control has gone, its card takes the focus. Another control never does.
  const heir = focusable.find((element) => element.isConnected);
  if (heir !== document.activeElement) heir?.focus({ preventScroll: true });
}

function identity(node) {
  if (node.nodeName === "#text") return "#text";
  const own = node.nodeName === "BUTTON" ? node.textContent : node.classList[0];
  const names = ["data-key", "href", "name"].map((name) => node.getAttribute(name));
  return `${node.nodeName} ${names.find(Boolean) ?? own}`;
}

function updateChildren(shown, wanted) {
  const spare = new Map();
  for (const node of shown.childNodes) {
    const name = identity(node);
    if (!spare.has(name)) spare.set(name, []);
    spare.get(name).push(node);
  }
  const children = [...wanted.childNodes].map((node) => {
    const twin = spare.get(identity(node))?.shift();
    return twin ? update(twin, node) : node;
  });
  for (const node of [...spare.values()].flat()) node.remove();
  let next = shown.firstChild;
  for (const node of children) {
    if (node === next) next = next.nextSibling;
    else shown.insertBefore(node, next);
  }
}

function update(shown, wanted) {
  if (shown.nodeName === "#text") {
    if (shown.data !== wanted.data) shown.data = wanted.data;
    return shown;
  }
  for (const name of shown.getAttributeNames()) {
    if (!wanted.hasAttribute(name) && !SET_WHILE_SHOWN.includes(name)) shown.removeAttribute(name);
  }
  for (const { name, value } of wanted.attributes) {
    if (shown.getAttribute(name) !== value) shown.setAttribute(name, value);
  }
  for (const name of Object.keys({ ...shown.handlers, ...wanted.handlers })) {
    shown[name] = wanted.handlers[name] ?? null;
  }
  shown.handlers = wanted.handlers;
  updateChildren(shown, wanted);
  return shown;
}
