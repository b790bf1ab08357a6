// The handover sheet, and the ward's past stays.

import { byLabel, pages } from "./api.js";
import { legend, timeline } from "./charts.js";
import { button, facts, h, link, muted } from "./dom.js";
import { eventList, rangeButtons, timedList } from "./events.js";
import { changed } from "./forms.js";
import { detail, duration, percent, stateLine, tags, when } from "./words.js";

export function handoverPage(_me, ward) {
  let hours = 12;
  return async () => {
    const sheets = await pages(`/wards/${ward}/handover?hours=${hours}`);
    const shifts = sheets.flatMap((page) => page.beds).sort(byLabel);
    const ranges = rangeButtons([4, 8, 12, 24], hours, (count) => {
      hours = count;
      changed();
    });
    const content = [
      h(
        "div",
        { class: "heading" },
        h("h1", null, "Handover"),
        muted(`Ward ${ward} · the ${hours} hours to ${when(sheets[0].now_ms)}`),
      ),
      h("div", { class: "actions spread" }, ranges, button("Print", () => print(), "small")),
      shifts.length ? [shifts.map(shiftCard), legend()] : muted("No bed is in use."),
    ];
    return { ward, title: "Handover", content, everyMs: 60_000 };
  };
}

function shiftCard({ bed, patient, stay, series, events, seen_share, pain_s }) {
  const alerts = [...stay.alerts, ...events.alerts];
  const last = events.assessments[0];
  return h(
    "section",
    { class: "card shift" },
    h(
      "div",
      null,
      h(
        "h2",
        null,
        link(`/stays/${stay.id}`, bed.label),
        patient && h("span", { class: "muted" }, ` ${patient}`),
      ),
      stateLine(stay.state),
      muted(detail(stay)),
      tags(stay),
      facts({
        "Face seen": percent(seen_share),
        Flagged: seen_share ? duration(pain_s) : "unknown",
        "Pain alerts": `${alerts.filter((alert) => alert.kind === "pain").length}${
          events.cursor ? " or more" : ""
        }`,
        "Last score": last ? `${last.score}/10` : "none",
      }),
    ),
    h(
      "div",
      null,
      timeline(series, { alerts, assessments: events.assessments }, 36),
      eventList(alerts.filter((alert) => alert.kind !== "technical"), events.assessments),
    ),
  );
}

export function dischargesPage(_me, ward) {
  let limit = 1;
  return async () => {
    const found = await pages(`/wards/${ward}/discharges`, limit);
    const rows = found.flatMap((page) => page.stays).map((
      stay,
    ) => [
      stay.discharged_ms,
      link(`/stays/${stay.id}`, stay.bed.label),
      stay.patient && ` · ${stay.patient}`,
    ]);
    const older = () => {
      limit += 1;
      changed();
    };
    const list = h(
      "section",
      { class: "card" },
      rows.length ? timedList(rows) : muted("No one has been discharged yet."),
      found.at(-1).cursor && button("Older", older),
    );
    return {
      ward,
      title: "Discharged",
      content: [
        h("div", { class: "heading" }, h("h1", null, "Discharged"), muted(`Ward ${ward}`)),
        list,
      ],
      everyMs: 60_000,
    };
  };
}
