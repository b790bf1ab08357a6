// Bars of flagged time over a strip that says when the face was seen, not seen, or not sent.

import { now } from "./api.js";
import { h, svg } from "./dom.js";
import { clock, day, duration, when } from "./words.js";

const sum = (values) => values.reduce((a, b) => a + b, 0);
const pct = (share) => `${(100 * share).toFixed(3)}%`;
const [MINUTE, UPLOAD_LAG_MS] = [60_000, 15_000];
const TICKS = [10, 15, 30, 60, 120, 180, 360, 720, 1440, 2880].map((minutes) => minutes * MINUTE);

function bars(series, top, height, strip) {
  const [count, binS] = [series.frames.length, series.bin_ms / 1000];
  const column = (from, to) => ({ x: pct(from / count), width: pct((to - from) / count) });
  const edge = (i) => series.start_ms + i * series.bin_ms;
  const lastMs = Math.min(now() - UPLOAD_LAG_MS, series.discharged_ms ?? Infinity);
  const elapsedS = (i) =>
    (Math.min(edge(i + 1), lastMs) - Math.max(edge(i), series.admitted_ms)) / 1000; // of the stay
  const kinds = series.frames.map((
    frames,
    i,
  ) => (!frames ? "gap" : 2 * series.seen_s[i] > Math.max(elapsedS(i), 0) ? "seen" : "unseen"));
  const shapes = [];
  for (let from = 0, to = 1; to <= count; to++) {
    if (kinds[to] === kinds[from]) continue;
    const thin = kinds[from] === "gap";
    const y = top + height + 3 + (thin ? strip / 2 - 0.5 : 0);
    shapes.push(
      svg("rect", { class: kinds[from], ...column(from, to), y, height: thin ? 1 : strip }),
    );
    from = to;
  }
  series.pain_s.forEach((seconds, i) => {
    if (!seconds) return;
    const tall = Math.max(height * Math.sqrt(seconds / binS), 2); // the root keeps a brief episode visible
    const title = svg("title", null, `${when(edge(i))}: ${duration(seconds)} flagged`);
    shapes.push(
      svg("rect", {
        class: "pain",
        ...column(i + 0.1, i + 0.9),
        y: top + height - tall,
        height: tall,
      }, title),
    );
  });
  return shapes;
}

function frame(series, height, ...shapes) {
  const [pain, seen, all] = [
    sum(series.pain_s),
    sum(series.seen_s),
    (series.frames.length * series.bin_ms) / 1000,
  ];
  const label = `In ${duration(all)}, the face was seen for ${duration(seen)} and flagged for ${
    duration(pain)
  }`;
  return svg("svg", { class: "chart", height, role: "img", "aria-label": label }, shapes);
}

export const trend = (series) => frame(series, 40, bars(series, 0, 30, 6));

export function timeline(series, { alerts, assessments, pauses = [], moves = [] }, height = 110) {
  const length = series.frames.length * series.bin_ms;
  const share = (ms) => (ms - series.start_ms) / length;
  const inside = (ms) => share(ms) >= 0 && share(ms) <= 1;
  const [top, bottom] = [40, 40 + height];
  const band = (name, from, to) => {
    const [a, b] = [Math.max(share(from), 0), Math.min(share(to), 1)];
    return a < b && svg("rect", { class: name, x: pct(a), width: pct(b - a), y: top, height });
  };
  const mark = (ms, y, sign, name, title) =>
    inside(ms) &&
    svg(
      "text",
      { class: `mark ${name}`, x: pct(Math.min(share(ms), 0.99)), y },
      sign,
      svg("title", null, `${when(ms)}: ${title}`),
    );

  const step = TICKS.find((ms) => length / ms <= (innerWidth < 700 ? 4 : 9)) ?? TICKS.at(-1);
  const zone = new Date(series.start_ms).getTimezoneOffset() * MINUTE;
  const ticks = [];
  for (
    let ms = Math.ceil((series.start_ms - zone) / step) * step + zone;
    share(ms) < 0.96;
    ms += step
  ) {
    if (share(ms) < 0.04) continue;
    const x = pct(share(ms));
    ticks.push(svg("line", { class: "grid", x1: x, x2: x, y1: top, y2: bottom }));
    ticks.push(
      svg(
        "text",
        { class: "tick", x, y: bottom + 31 },
        clock(ms) === "00:00" || step >= TICKS[8] ? day(ms, false) : clock(ms),
      ),
    );
  }
  const pains = alerts.filter((alert) => alert.kind === "pain");
  return frame(
    series,
    bottom + 36,
    svg("rect", { class: "plot", width: "100%", y: top, height }),
    pauses.map((pause) => band("pause", pause.start_ms, pause.end_ms)),
    pains.map((alert) => band("open", alert.opened_ms, alert.closed_ms ?? Infinity)),
    ticks,
    bars(series, top, height, 10),
    pains.map((alert) => mark(alert.opened_ms, 34, "▲", "alerted", "pain alert")),
    assessments.map((a) =>
      mark(
        a.at_ms,
        15,
        a.given ? "✚" : "●",
        "assessed",
        `scored ${a.score}/10${a.given && `; ${a.given}`}`,
      )
    ),
    moves.map((move) => mark(move.at_ms, 34, "⇄", "assessed", `moved to ${move.bed.label}`)),
  );
}

export function legend(full = true) {
  const swatch = (name, y = 1, height = 10) =>
    svg(
      "svg",
      { width: 16, height: 12, "aria-hidden": "true" },
      svg("rect", { class: name, width: 16, y, height }),
    );
  const sign = (text, name) => h("span", { class: name }, text);
  const items = [[swatch("pain"), "Time flagged"], [swatch("seen"), "Face seen"], [
    swatch("unseen"),
    "Not seen",
  ], [swatch("gap", 6, 1), "No frames"]];
  if (full) {
    items.push([swatch("pause"), "Pause"], [sign("▲", "alerted"), "Alert"], [
      sign("●", "assessed"),
      "Assessment",
    ], [sign("✚", "assessed"), "Something given"]);
  }
  return h("ul", { class: "legend" }, items.map((item) => h("li", null, item)));
}

export function curve(review) {
  const [first, last, highest] = [
    review.curve[0].at_ms,
    review.curve.at(-1).at_ms,
    review.measure === "intensity" ? 5 : 1,
  ];
  const y = (value) => 110 - (100 * value) / highest;
  const at = (
    point,
  ) => [pct(0.06 + (0.92 * (point.at_ms - first)) / Math.max(last - first, 1)), y(point.value)];
  const usual = Math.min(
    ...review.curve.slice(1).map((point, i) => point.at_ms - review.curve[i].at_ms),
  );
  const peak = Math.max(...review.curve.map((point) => point.value));
  const lines = review.curve.map((point, i) => {
    const before = i && point.at_ms - review.curve[i - 1].at_ms < 3 * usual
      ? review.curve[i - 1]
      : point;
    const [[x1, y1], [x2, y2]] = [at(before), at(point)];
    return svg("line", { class: "curve", x1, y1, x2, y2 });
  });
  return svg(
    "svg",
    {
      class: "chart",
      height: 132,
      role: "img",
      "aria-label": `It peaks at ${peak.toFixed(1)} of ${highest}`,
    },
    [0, highest / 2, highest].map((value) => [
      svg("line", { class: "grid", x1: "6%", x2: "98%", y1: y(value), y2: y(value) }),
      svg("text", { class: "tick", x: "2.5%", y: y(value) + 4 }, value),
    ]),
    lines,
    svg("text", { class: "tick start", x: "6%", y: 128 }, clock(first, true)),
    svg("text", { class: "tick end", x: "98%", y: 128 }, clock(last, true)),
  );
}
