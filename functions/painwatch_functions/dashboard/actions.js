// What a clinician can do to a stay or an alert.

import { bedsOf, byLabel, post, send } from "./api.js";
import { button, h, muted, toast } from "./dom.js";
import { attempt, choice, dialog, field, minutes, tick } from "./forms.js";

const go = (path) => dispatchEvent(new CustomEvent("go", { detail: path }));
const text = (name, maxlength, tag = "input") => h(tag, { name, maxlength, autocomplete: "off" });

export function admit(bed) {
  const content = [
    field(
      "Patient",
      text("patient", 40),
      "Optional. Initials or a local reference. It is never on the board or in a notice.",
    ),
    choice("Who consented to the camera?", "given_by", [["patient", "The patient"], [
      "representative",
      "Their representative",
    ]]),
    tick("training", "They also agree that alert frames may be used to improve the model"),
  ];
  dialog(`Admit to ${bed.label}`, content, "Admit", async (form) => {
    const body = {
      camera: bed.camera,
      patient: form.patient,
      consent_given_by: form.given_by,
      consent_to_training: "training" in form,
    };
    go(`/stays/${(await post(`/wards/${bed.ward}/stays`, body)).id}`);
  });
}

export function assess(stay, alert = stay.alerts.find((open) => open.kind === "pain")) {
  const id = crypto.randomUUID();
  const given = text("given", 200);
  const timer = h(
    "div",
    { hidden: true },
    choice("Reassess in", "reassess", minutes(15, 30, 60), 30),
    tick("hold", "Hold new pain pages for 10 minutes, while it takes effect"),
  );
  given.addEventListener("input", () => (timer.hidden = !given.value.trim()));
  const judged = alert?.kind === "pain";
  const content = [
    choice("Scale", "scale", [["painad", "PAINAD"], ["self-report", "Self-report"]], "painad"),
    choice("Your score", "score", Array.from({ length: 11 }, (_, score) => [score, score]), null, {
      kind: "scores",
    }),
    judged &&
    choice("Was the alert right?", "right", [[true, "Yes"], [false, "No"], ["", "Not sure"]]),
    field("Anything given or done", given, "It starts a reassessment timer."),
    timer,
    field("Note", text("note", 2000, "textarea")),
  ];
  dialog(`Assess ${stay.bed.label}`, content, "Save assessment", async (form) => {
    await post(`/stays/${stay.id}/assessments`, {
      id,
      scale: form.scale,
      score: Number(form.score),
      alert_number: alert?.number,
      alert_was_right: form.right ? form.right === "true" : null,
      given: form.given,
      note: form.note,
      reassess_minutes: Number(form.reassess),
      hold_minutes: "hold" in form && form.given.trim() ? 10 : 0,
    });
    toast("Assessment saved.");
  });
}

export function alertButtons(stay, alert) {
  const acknowledge = attempt(() => post(`/alerts/${alert.id}/acknowledge`), "Acknowledged.");
  const snooze = () =>
    dialog(
      "Snooze",
      choice("Page again, if it is still open, in", "minutes", minutes(5, 15, 30, 60), 15),
      "Snooze",
      (form) => post(`/alerts/${alert.id}/snooze`, { minutes: Number(form.minutes) }),
    );
  const clinical = alert.kind !== "technical";
  return h(
    "div",
    { class: "actions" },
    alert.waiting && button("Acknowledge", acknowledge, clinical && "primary"),
    clinical && button("Assess", () => assess(stay, alert), !alert.waiting && "primary"),
    clinical && button("Snooze", snooze),
  );
}

export function pause(stay) {
  const content = [
    choice("Turn the camera off for", "minutes", minutes(10, 30, 60, 120, 240), 30),
    muted("Nothing is sent or scored, and it resumes by itself."),
  ];
  dialog(
    "Privacy pause",
    content,
    "Pause",
    (form) => post(`/stays/${stay.id}/pause`, { minutes: Number(form.minutes) }),
  );
}

export const resume = (stay) =>
  attempt(() => post(`/stays/${stay.id}/pause`, { minutes: 0 }), "Resumed.");

export function settings(stay) {
  const levels = [["low", "Low: 20 s"], ["normal", "Normal: 12 s"], ["high", "High: 8 s"]];
  const content = [
    choice(
      "Sensitivity: flagged time in a minute that opens an alert",
      "sensitivity",
      levels,
      stay.sensitivity,
    ),
    tick("silent", "Silent mode: record alerts and page nobody", stay.silent),
  ];
  dialog(
    "Alert settings",
    content,
    "Save",
    (form) =>
      post(`/stays/${stay.id}/settings`, {
        sensitivity: form.sensitivity,
        silent: "silent" in form,
      }),
  );
}

export const move = (stay, me) =>
  attempt(async () => {
    const free = (await Promise.all(me.wards.map(bedsOf))).flatMap((beds) =>
      beds.filter((row) => !row.stay).sort(byLabel)
    );
    if (!free.length) throw new Error("No bed is free on your wards.");
    const options = free.map(({ bed }) =>
      h("option", { value: bed.camera }, `${bed.label} (${bed.ward})`)
    );
    const content = [
      field("New bed", h("select", { name: "camera" }, options)),
      muted("Open alerts go along. The new bed needs its own region and baseline."),
    ];
    dialog("Move to another bed", content, "Move", (form) =>
      post(`/stays/${stay.id}/move`, { camera: form.camera }));
  });

export function discharge(stay) {
  const open = stay.alerts.some((alert) => alert.kind !== "technical")
    ? " An alert is still open, and will be closed."
    : "";
  dialog(
    `Discharge from ${stay.bed.label}`,
    h("p", null, `The camera turns off. The record is kept.${open}`),
    "Discharge",
    () => post(`/stays/${stay.id}/discharge`),
  );
}

export function withdraw(stay) {
  const warning = h(
    "p",
    null,
    "Monitoring ends, and every image of this stay is erased. That cannot be undone. Scores, alerts and assessments are kept.",
  );
  dialog(
    "Withdraw consent",
    warning,
    "Erase the images",
    () => post(`/stays/${stay.id}/withdraw-consent`),
    "danger",
  );
}

export const download = (stay, query) =>
  attempt(async () => {
    const text = await (await send(`/stays/${stay.id}/export?${query}`)).text();
    const href = URL.createObjectURL(new Blob(["\ufeff", text], { type: "text/csv" })); // Excel needs the mark
    h("a", { href, download: `painwatch-${stay.id.slice(0, 8)}.csv` }).click();
    setTimeout(() => URL.revokeObjectURL(href), 10_000);
  });
