// Alerts and assessments as one list, newest first.

import { h, link, muted } from "./dom.js";
import { assessmentText, CAUSES, ENDINGS, when } from "./words.js";

export function eventList(alerts, assessments, none = "No alerts or assessments in this time.") {
  const rows = [
    ...alerts.map((alert) => [
      alert.opened_ms,
      link(`/alerts/${alert.id}`, CAUSES[alert.cause]),
      [
        alert.late && "found late",
        alert.acknowledged_by && `acknowledged by ${alert.acknowledged_by}`,
        ENDINGS[alert.ending] ?? "open",
      ]
        .filter(Boolean)
        .map((text) => ` · ${text}`),
    ]),
    ...assessments.map((assessment) => [
      assessment.at_ms,
      h("strong", null, "Assessment"),
      ` · ${assessmentText(assessment)}`,
      assessment.given && h("p", null, `Given: ${assessment.given}`),
      assessment.note && h("p", { class: "note" }, assessment.note),
    ]),
  ];
  return rows.length ? timedList(rows.sort((a, b) => b[0] - a[0])) : muted(none);
}

export const timedList = (rows) =>
  h(
    "ol",
    { class: "events" },
    rows.map(([ms, ...rest]) => h("li", null, h("time", null, when(ms)), h("div", null, rest))),
  );

export function rangeButtons(ranges, chosen, choose) {
  const buttons = ranges.map((hours) =>
    h("button", {
      type: "button",
      "aria-pressed": String(hours === chosen),
      onclick: () => choose(hours),
    }, hours > 24 ? `${hours / 24} d` : `${hours} h`)
  );
  return h("div", { class: "ranges", role: "group", "aria-label": "Time shown" }, buttons);
}
