// How states, times and events are put. No state is green, and none says "no pain".

import { now } from "./api.js";
import { h, svg } from "./dom.js";

// State -> its words, and a shape of its own so that colour is never the only sign.
const STATES = {
  alert: ["Assess for pain", "M12 3 2 21h20zM12 10v5M12 18v.1"],
  reassess: ["Reassessment due", "M12 5a8 8 0 1 0 .01 0zM12 9v4l3 2M9 2h6"],
  acknowledged: ["Acknowledged: to assess", "M12 3 2 21h20zM9 15l2 2 4-4"],
  no_signal: ["No frames from camera", "M3 7h12v10H3zM15 11l6-3v8l-6-3M3 3l18 18"],
  unseen: ["Face not seen", "M2 12q10-13 20 0-10 13-20 0zM4 4l16 16"],
  flagged: ["Some pain signs", "M12 3l9 9-9 9-9-9zM12 8v5M12 16v.1"],
  starting: ["Waiting for frames", "M5 12h.1M12 12h.1M19 12h.1"],
  paused: ["Privacy pause", "M8 5v14M16 5v14"],
  watching: ["Watching", "M2 12q10-13 20 0-10 13-20 0zM12 9.500a2.500 2.500 0 1 0 .01 0z"],
  discharged: ["Discharged", "M10 4H4v16h6M9 12h12M17 8l4 4-4 4"],
  empty: ["Free", "M3 18V7M3 14h18v4M21 14v-2a3 3 0 0 0-3-3h-8v5"],
};
export const CAUSES = {
  pain: "Pain alert",
  reassess: "Reassessment due",
  silent: "Camera silent",
  unseen: "Face not seen for long",
  clock: "Camera's clock is wrong",
};
export const ENDINGS = {
  assessed: "closed by an assessment",
  quiet: "closed after 5 quiet minutes",
  recovered: "recovered",
  moved: "closed by a move",
  discharged: "closed by the discharge",
};
const UNSEEN = {
  no_face: "no face in view",
  multiple_faces: "more than one face",
  unreadable: "frames are unreadable",
};

export function stateLine(state) {
  const [text, shape] = STATES[state];
  const icon = svg(
    "svg",
    { viewBox: "0 0 24 24", class: "icon", "aria-hidden": "true" },
    svg("path", { d: shape }),
  );
  return h("p", { class: `state ${state}` }, icon, text);
}

export function detail(stay) {
  const alert = stay.alerts.find((open) => open.kind === "pain");
  if (alert?.waiting) {
    const paged = alert.paged_up_to
      ? `paged up to ${alert.paged_up_to.replace("-", " ")}`
      : "nobody paged";
    return [alert.late ? "Found late, opened " : "Opened ", age(alert.opened_ms), ` · ${paged}`];
  }
  if (alert) {
    const snooze = alert.snoozed_until_ms
      ? ` · snoozed until ${clock(alert.snoozed_until_ms)}`
      : "";
    return `${alert.acknowledged_by} at ${clock(alert.acknowledged_ms)}${snooze}`;
  }
  if (stay.paused_until_ms) return `Resumes by itself at ${clock(stay.paused_until_ms)}`;
  if (stay.state === "unseen") {
    return `Now: ${UNSEEN[stay.last_status] ?? stay.last_reason ?? "unclear"}`;
  }
  return { watching: "No alert", flagged: "Below the alert rule so far" }[stay.state] ?? "";
}

export function tags(stay) {
  const all = [
    ...stay.alerts.filter((alert) => alert.kind === "technical").map((alert) =>
      CAUSES[alert.cause]
    ),
    stay.silent && "Silent mode: pages nobody",
    stay.reassess_ms && `Reassess at ${clock(stay.reassess_ms)}`,
    stay.needs_baseline && stay.state !== "discharged" && "No baseline",
  ].filter(Boolean);
  return all.length ? h("ul", { class: "tags" }, all.map((text) => h("li", null, text))) : null;
}

export function assessmentText(assessment) {
  const verdict = { true: "alert was right", false: "alert was wrong" }[assessment.alert_was_right];
  const scale = assessment.scale === "painad" ? "PAINAD" : "Self-report";
  return [`${scale} ${assessment.score}/10`, verdict, `by ${assessment.by}`].filter(Boolean).join(
    " · ",
  );
}

export const percent = (share) => `${Math.round(100 * share)}%`;
export const day = (ms, named = true) =>
  new Date(ms).toLocaleDateString([], {
    weekday: named ? "short" : undefined,
    day: "numeric",
    month: "short",
  });

export function clock(ms, seconds = false) {
  const parts = {
    hour: "2-digit",
    minute: "2-digit",
    second: seconds ? "2-digit" : undefined,
    hourCycle: "h23",
  };
  return new Date(ms).toLocaleTimeString([], parts);
}

export const when = (ms) => (day(ms) === day(now()) ? clock(ms) : `${day(ms)}, ${clock(ms)}`);

export function duration(seconds) {
  if (seconds < 90) return `${Math.round(seconds)} s`;
  if (seconds < 5400) return `${Math.round(seconds / 60)} min`;
  return seconds < 172_800
    ? `${Math.round(seconds / 3600)} h`
    : `${Math.round(seconds / 86_400)} days`;
}

// Ages go on counting between updates, and when updates stop.
const ageText = (ms) => `${duration(Math.max(now() - ms, 0) / 1000)} ago`;
export const age = (ms) => (ms ? h("time", { "data-ms": ms }, ageText(ms)) : "none yet");
setInterval(() => {
  for (const time of document.querySelectorAll("time[data-ms]")) {
    time.textContent = ageText(time.dataset.ms);
  }
}, 1000);
