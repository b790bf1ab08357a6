// Short messages at the foot of the screen. They stack, so that a success never hides a failure.

import { h } from "./dom.js";

const { document } = globalThis;

function show(text, kind, forMs) {
  const box = document.getElementById("toasts");
  for (const same of [...box.children].filter((shown) => shown.textContent === text)) same.remove();
  const message = box.appendChild(h("p", { class: kind }, text));
  setTimeout(() => message.remove(), forMs);
}

export const toast = (bed, text) => show(`${bed.label}: ${text}`, "done", 6000);
export const toastFailure = (about, error) => show(`${about}: ${error.message}`, "failed", 15_000);
