// The ward board.

import { admit } from "./actions.js";
import { bedsOf, byLabel, me } from "./api.js";
import { legend, trend } from "./charts.js";
import { button, facts, h, heading, link, muted } from "./dom.js";
import { repaint } from "./page.js";
import { isActing } from "./presses.js";
import { statusOf } from "./status.js";
import { age } from "./times.js";
import { percent, stateLine } from "./words.js";

const { scrollTo } = globalThis;

const patientAlerts = (row) => row.stay?.alerts.filter(({ kind }) => kind !== "technical") ?? [];
const waitingAlerts = (row) => row.stay?.alerts.filter((alert) => alert.waiting) ?? [];
const openedMs = (row) => patientAlerts(row)[0]?.opened_ms ?? 0;
const worstFirst = (a, b) => a.rank - b.rank || openedMs(a) - openedMs(b) || byLabel(a, b);

export function boardPage(ward) {
  let sorted = null; // the beds as they were when the cards were last put in order

  // The cards keep their places while someone is acting, and a banner names the alerts that a
  // new order would have brought forward.
  function draw(beds) {
    if (!sorted || !isActing()) sorted = beds;
    const places = new Map(sorted.map((row, place) => [row.bed.camera, place]));
    const placeOf = (row) => places.get(row.bed.camera) ?? places.size;
    const shown = [...beds].sort((a, b) => placeOf(a) - placeOf(b));
    const known = new Set(sorted.flatMap(waitingAlerts).map((alert) => alert.id));
    const behind = beds.filter((row, place) =>
      shown.indexOf(row) > place && waitingAlerts(row).some((alert) => !known.has(alert.id))
    );
    const sortNow = () => {
      sorted = beds;
      scrollTo(0, 0);
      repaint();
    };
    return [
      heading(`Ward ${ward}`, summary(beds)),
      h("div", { class: "news", role: "alert" }, behind.length > 0 && banner(behind, sortNow)),
      beds.length
        ? h("ul", { class: "beds" }, shown.map(bedCard))
        : muted("This ward has no cameras yet. Add one with `painwatch camera add`."),
      h("div", { class: "key" }, muted("Each trend shows the last hour."), legend(false)),
    ];
  }

  return async () => {
    const beds = (await bedsOf(ward)).sort(worstFirst);
    const count = toAssess(beds);
    return { ward, title: `${count ? `(${count}) ` : ""}Ward ${ward}`, draw: () => draw(beds) };
  };
}

const toAssess = (beds) => beds.filter((row) => patientAlerts(row).length).length;

function summary(beds) {
  const count = (...states) => beds.filter((row) => states.includes(row.stay?.watch)).length;
  return [
    `${toAssess(beds)} to assess`,
    `${count("no_signal", "unseen")} cannot be seen`,
    count("paused") > 0 && `${count("paused")} paused`,
    `${beds.filter((row) => row.stay).length} of ${beds.length} beds in use`,
  ];
}

const banner = (rows, sortNow) => [
  h("strong", null, `New alert: ${rows.map((row) => row.bed.label).join(", ")}`),
  button("Show worst first", sortNow, { class: "small" }),
];

function bedCard({ bed, stay }) {
  const attributes = {
    class: `bed ${stay?.state ?? "empty"}`,
    "data-key": `${bed.camera} ${stay?.id}`,
    tabindex: -1,
  };
  if (!stay) {
    const admission = me.clinician && button("Admit", () => admit(bed));
    return h("li", attributes, h("h2", null, bed.label), stateLine("empty"), admission);
  }
  return h(
    "li",
    attributes,
    h("h2", null, me.clinician ? link(`/stays/${stay.id}`, bed.label) : bed.label),
    statusOf({ ...stay, bed }, me.clinician),
    trend(stay.trend),
    facts({ "Face seen": percent(stay.seen_share), "Last reading": age(stay.last_seen_ms) }),
  );
}
