// Finds the page for the address, keeps it up to date, and says when it is not.

import { alertPage } from "./alert.js";
import { get, now } from "./api.js";
import { hasLogin, signOut, start } from "./auth.js";
import { boardPage } from "./board.js";
import { button, h, link, redraw } from "./dom.js";
import { dischargesPage, handoverPage } from "./lists.js";
import { stayPage } from "./stay.js";
import { clock } from "./words.js";

const ROUTES = [
  [/^\/wards\/([\w-]+)$/, boardPage],
  [/^\/wards\/([\w-]+)\/handover$/, handoverPage],
  [/^\/wards\/([\w-]+)\/discharged$/, dischargesPage],
  [/^\/stays\/(\w+)$/, stayPage],
  [/^\/alerts\/([\w-]+)$/, alertPage],
];
const [EVERY_MS, STALE_AFTER_MS] = [5000, 12_000];
const [main, top, stale] = ["main", "top", "stale"].map((id) => document.getElementById(id));
let me, load, timer, updatedMs, shownWard;
let [turn, everyMs, pressed] = [0, EVERY_MS, false];

function open(path) {
  if (path !== location.pathname) history.pushState(null, "", path);
  if (path === "/" && me.wards.length) {
    const last = localStorage.getItem("ward");
    history.replaceState(null, "", `/wards/${me.wards.includes(last) ? last : me.wards[0]}`);
  }
  const [pattern, page] = ROUTES.find(([candidate]) => candidate.test(location.pathname)) ?? [];
  load = page ? page(me, location.pathname.match(pattern)[1]) : refusal(
    path === "/" ? "Your login has no ward yet. Ask whoever set it up." : "There is no such page.",
  );
  [updatedMs, shownWard] = [null, null];
  document.querySelector("dialog")?.close();
  redraw(main, h("p", { class: "muted" }, "Loading…")); // never one patient's page under another's address
  scrollTo(0, 0);
  return update();
}

const refusal = (text) => () =>
  Promise.resolve({
    title: "Not available",
    content: [h("h1", null, "Not available"), h("p", null, text), link("/", "Back to the board")],
  });

async function update() {
  clearTimeout(timer);
  const mine = ++turn;
  const page = await load().catch((
    error,
  ) => ([403, 404, 422].includes(error.status) ? refusal(error.message)() : error));
  while (pressed && mine === turn) await new Promise((wake) => setTimeout(wake, 50)); // or the click would be lost
  if (mine !== turn) return;
  if (!(page instanceof Error)) {
    [updatedMs, everyMs] = [Date.now(), page.everyMs ?? EVERY_MS];
    document.title = `${page.title} · painwatch`;
    if (page.ward !== shownWard) drawHeader(shownWard = page.ward);
    redraw(main, page.content);
  } else if (!updatedMs) {
    redraw(main, h("p", { class: "problem" }, `${page.message} Trying again…`));
  }
  checkFreshness();
  timer = setTimeout(update, page instanceof Error ? EVERY_MS : everyMs);
}

function checkFreshness() {
  const isStale = Boolean(updatedMs) && Date.now() - updatedMs > everyMs + STALE_AFTER_MS;
  if (isStale && stale.hidden) {
    stale.textContent = `Out of date: nothing has come from the server since ${
      clock(now() - Date.now() + updatedMs, true)
    }. Do not rely on this page.`;
  }
  stale.hidden = !isStale;
  document.body.classList.toggle("is-stale", isStale);
}

function drawHeader(ward = me.wards[0]) {
  if (ward) localStorage.setItem("ward", ward);
  const tab = (end, text) =>
    h("a", {
      href: `/wards/${ward}${end}`,
      "aria-current": location.pathname === `/wards/${ward}${end}` && "page",
    }, text);
  const wards = h("select", {
    "aria-label": "Ward",
    onchange: (event) => open(`/wards/${event.target.value}`),
  }, me.wards.map((name) => h("option", { selected: name === ward }, name)));
  redraw(
    top,
    h("a", { class: "brand", href: "/" }, h("img", { src: "/icon.svg", alt: "" }), "painwatch"),
    ward &&
      h(
        "nav",
        { "aria-label": "Ward pages" },
        tab("", "Board"),
        me.clinician && [tab("/handover", "Handover"), tab("/discharged", "Discharged")],
      ),
    h(
      "div",
      { class: "actions" },
      me.wards.length > 1 && wards,
      h("span", { class: "muted name" }, me.name),
      button("Light/dark", switchTheme, "small"),
      hasLogin() && button("Sign out", signOut, "small"),
    ),
  );
}

function switchTheme() {
  const dark = (localStorage.getItem("theme") ??
    (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light")) === "dark";
  localStorage.setItem("theme", document.documentElement.dataset.theme = dark ? "light" : "dark");
}

function followLink(event) {
  const anchor = event.target.closest("a[href^='/']");
  if (!anchor || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  open(anchor.pathname).then(() => main.focus({ preventScroll: true }));
}

document.documentElement.dataset.theme = localStorage.getItem("theme") ?? "";
try {
  await start();
  me = await get("/me");
  me.clinician = me.roles.some((role) => role !== "viewer");
  me.senior = me.roles.some((role) => ["charge-nurse", "physician"].includes(role));
  addEventListener("click", followLink);
  addEventListener("popstate", () => location.hash || open(location.pathname));
  addEventListener("go", (event) => open(event.detail));
  addEventListener("changed", update);
  addEventListener(
    "storage",
    (event) => event.key === "tokens" && !event.newValue && location.reload(),
  );
  addEventListener("pointerdown", () => (pressed = true));
  for (const name of ["pointerup", "pointercancel", "blur", "contextmenu"]) {
    addEventListener(name, () => (pressed = false));
  }
  document.addEventListener("visibilitychange", () => document.hidden || update());
  setInterval(checkFreshness, 1000);
  open(location.pathname);
} catch (error) {
  redraw(
    main,
    h("h1", null, "Not available"),
    h("p", { class: "problem" }, error.message),
    hasLogin() && button("Sign out", signOut),
  );
  if (!error.status && !location.search) setTimeout(() => location.reload(), 30_000); // a wall screen has no one to reload it
}
