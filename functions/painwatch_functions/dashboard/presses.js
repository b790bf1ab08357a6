// Keeps a press from landing on something that it was not aimed at.

const { document } = globalThis;
const SETTLE_MS = 700; // longer than a double press, and than it takes to notice a change
const ACTING_MS = 10_000;
const MOVED_PX = 6;
const timers = new WeakMap();
let lastActiveMs = -Infinity;

for (const name of ["pointerdown", "pointermove", "keydown", "wheel"]) {
  addEventListener(name, () => (lastActiveMs = performance.now()), { passive: true });
}

// Whether someone may be about to press something.
export const isActing = () =>
  performance.now() - lastActiveMs < ACTING_MS || Boolean(document.querySelector("dialog[open]"));

// Makes a change to the screen. Controls that it moves, adds or uncovers take no press for a moment.
export function guardPresses(change) {
  const before = places();
  change();
  for (const [control, now] of places()) {
    const was = before.get(control);
    if (!was || Math.hypot(now.x - was.x, now.y - was.y) > MOVED_PX) settle(control);
  }
}

// The style sheet makes a settling control deaf to the pointer.
export function settle(control) {
  control.toggleAttribute("data-settling", true);
  clearTimeout(timers.get(control));
  timers.set(control, setTimeout(() => control.removeAttribute("data-settling"), SETTLE_MS));
}

export const isSettling = (control) => control.hasAttribute("data-settling");

function places() {
  const layer = document.querySelector("dialog[open]") ?? document;
  const controls = [...layer.querySelectorAll("a, button, label, .region")];
  return new Map(controls.map((control) => [control, control.getBoundingClientRect()]));
}
