// The assessment form.

import { openAlerts, warning } from "./actions.js";
import { get, now, SeenStay } from "./api.js";
import { dialog } from "./dialog.js";
import { h, muted } from "./dom.js";
import { dropDraft, keepDraft, keptDraft } from "./drafts.js";
import { choice, field, minutes, textInput } from "./fields.js";
import { MINUTE, when } from "./times.js";
import { doseText, scoreText } from "./words.js";

const { document } = globalThis;
const SCALES = [["painad", "PAINAD"], ["self-report", "Self-report"]];
const SCORES = Array.from({ length: 11 }, (_, score) => [score, score]);
const VERDICTS = [[true, "Yes"], [false, "No"], ["", "Not sure"]];
// As the ward's rules hold the next page: after an assessment, and after each "wrong" in a row.
const [HOLD_MINUTES, HOLD_MINUTES_IF_WRONG] = [20, [30, 60, 120]];

// `alert` is the one that the form was opened from, which may have closed.
export function assess(stay, alert) {
  // One id for the life of the form: saving again after a lost answer corrects, and never repeats.
  openForm(stay, { id: crypto.randomUUID(), alert: alert && brief(alert), values: {} });
}

// Opens the form that was being written when the page was last left, if there was one.
export async function reopenAssessment() {
  const draft = !document.querySelector("dialog") && keptDraft();
  if (!draft) return;
  const stay = await get(`/stays/${draft.stayId}`).catch((error) => {
    if ([403, 404].includes(error.status)) dropDraft(); // anything else is tried again
  });
  // With the `seen` of that time, so that saving tells of whatever has happened since.
  if (stay && keptDraft()) openForm({ ...stay, seen: draft.seen }, draft);
}

const brief = ({ number, kind, closed_ms }) => ({ number, kind, closed_ms });

function openForm(stay, { id, alert: openedFrom, values: initial, writtenMs }) {
  const seen = new SeenStay(stay);
  const subject = () => seen.stay.alerts.find((open) => open.kind === "pain") ?? openedFrom;
  // Named after the alert, so that a verdict on one is never carried over to a newer one.
  const verdictName = () => `right-${subject()?.number}`;

  function content(values) {
    if (values.score || values.given || values.note || values[verdictName()]) {
      const alert = subject() && brief(subject());
      keepDraft({ id, stayId: stay.id, seen: seen.stay.seen, alert, values, writtenMs: now() });
    }
    const note = h("textarea", { name: "note", maxlength: 2000 }, initial.note);
    const context = [
      writtenMs && warning(`You wrote this at ${when(writtenMs)}. Check it, and save it.`),
      openAlerts(seen.stay, "will be closed"),
      doseNotes(seen.stay, id),
    ];
    return [
      h("div", { class: "context" }, context),
      choice("Scale", "scale", SCALES, initial.scale ?? "painad"),
      choice("Your score", "score", SCORES, initial.score, "scores"),
      subject()?.kind === "pain" && [
        choice("Was the alert right?", verdictName(), VERDICTS, initial[verdictName()]),
        muted(holdNote(seen.stay, subject(), values[verdictName()] === "false")),
      ],
      h(
        "div",
        { class: "given" },
        field("Anything given or done", textInput("given", 200, initial.given)),
        values.given?.trim()
          ? choice("Reassess in", "reassess", minutes(15, 30, 60), initial.reassess ?? 30)
          : muted("It starts a reassessment timer."),
      ),
      field("Note", note),
    ];
  }

  async function save(values) {
    const verdict = values[verdictName()];
    const after = await seen.post("assessments", {
      id,
      scale: values.scale,
      score: Number(values.score),
      alert_number: subject()?.number,
      alert_was_right: verdict ? verdict === "true" : null,
      given: values.given,
      note: values.note,
      reassess_minutes: values.reassess && Number(values.reassess),
    });
    return outcome(after);
  }

  dialog({
    about: () => seen.stay,
    title: (label) => `Assess ${label}`,
    content,
    initial,
    action: "Save assessment",
    save,
    onclose: dropDraft,
  });
}

function doseNotes(stay, ownId) {
  const doses = [...stay.alerts.flatMap((alert) => alert.doses), ...stay.doses];
  return doses.filter((dose) => dose.id !== ownId).map((dose) => {
    const effect = now() >= dose.counts_from_ms
      ? "This counts as its reassessment."
      : `It is too soon for this to be its reassessment, which stays due at ${when(dose.due_ms)}.`;
    return warning(`${doseText(dose)}. ${effect}`);
  });
}

function holdNote(stay, alert, isWrong) {
  if (alert.closed_ms && now() - alert.closed_ms > HOLD_MINUTES * MINUTE) return null;
  const step = Math.min(stay.judged_wrong, HOLD_MINUTES_IF_WRONG.length - 1);
  const length = isWrong ? HOLD_MINUTES_IF_WRONG[step] : HOLD_MINUTES;
  return `Saving holds pain pages for at least ${length} minutes, unless the pain gets clearly ` +
    "worse. The board still shows new alerts.";
}

// From what the server stored, not from what was typed.
function outcome({ assessment, doses }) {
  const saved = assessment.corrected_ms ? "corrected" : "saved";
  const timers = doses.map((dose) => when(dose.due_ms)).join(" and ");
  return `assessment ${saved}, ${scoreText(assessment)}.${timers && ` Reassess at ${timers}.`}`;
}
