// The handover sheet, for the screen and for print.

import { byLabel, pages } from "./api.js";
import { legend, timeline } from "./charts.js";
import { button, facts, h, heading, link, muted } from "./dom.js";
import { eventRows, rangeButtons, withOpen } from "./events.js";
import { refreshOrSay } from "./page.js";
import { statusOf } from "./status.js";
import { dated, duration, HOUR, period, when } from "./times.js";
import { percent, scoreText } from "./words.js";

export function handoverPage(ward) {
  let wantedHours = 12;
  const choose = (hours) => {
    wantedHours = hours;
    return refreshOrSay("Handover");
  };

  return async () => {
    const hours = wantedHours;
    const sheets = await pages(`/wards/${ward}/handover?hours=${hours}`);
    const shifts = sheets.flatMap((page) => page.beds).sort(byLabel);
    const atMs = sheets[0].now_ms;
    const draw = () => [
      heading("Handover", `Ward ${ward}`, period(atMs - hours * HOUR, atMs)),
      h(
        "div",
        { class: "actions spread" },
        rangeButtons([4, 8, 12, 24], hours, choose),
        button("Print", () => globalThis.print(), { class: "small" }),
      ),
      shifts.length
        ? [legend(), shifts.map((shift) => shiftTable(shift, atMs))]
        : muted("No bed is in use."),
    ];
    return { ward, title: "Handover", draw, everyMs: 60_000 };
  };
}

// A table, because a browser prints its head again on each page that it runs on to.
function shiftTable(shift, atMs) {
  const { bed, patient, stay, events, moves } = shift;
  const alerts = withOpen(stay, events.alerts).filter((alert) => alert.kind !== "technical");
  const past = { alerts, assessments: events.assessments, moves };
  const rows = eventRows(past).map(([ms, ...content]) =>
    h("tr", null, h("td", { class: "time" }, when(ms)), h("td", null, content))
  );
  const wide = (tag, ...content) => h("tr", null, h(tag, { colspan: 2 }, content));
  const name = [
    h("h2", null, link(`/stays/${stay.id}`, bed.label), " ", h("bdi", null, patient)),
    h("small", { class: "printed" }, `Ward ${bed.ward} · ${dated(atMs)}`),
  ];
  const overview = [
    h("div", { class: "parts" }, statusOf({ ...stay, bed }, false)),
    h("div", null, totals(shift, alerts), timeline(shift.series, past, 36)),
  ];
  const table = h(
    "table",
    null,
    h("thead", null, wide("th", h("div", { class: "heading spread" }, name))),
    h(
      "tbody",
      null,
      wide("td", h("div", { class: "overview" }, overview)),
      rows.length ? rows : wide("td", muted("No pain alerts or assessments in this time.")),
    ),
  );
  return h("section", { class: "shift card", "data-key": stay.id }, table);
}

function totals({ stay, seen_share, pain_s, last_assessment: last, technical_count }, alerts) {
  const openTechnical = stay.alerts.filter((alert) => alert.kind === "technical");
  return facts({
    "Face seen": percent(seen_share),
    Flagged: seen_share || pain_s ? duration(pain_s) : "unknown",
    "Pain alerts": String(alerts.filter((alert) => alert.kind === "pain").length),
    "Camera alerts": String(technical_count + openTechnical.length),
    "Last score": last ? `${scoreText(last)}, ${when(last.at_ms)}` : "never assessed",
  });
}
