// One alert: what to do, and what raised it.

import { alertButtons, assess } from "./actions.js";
import { get, pages } from "./api.js";
import { curve, legend, timeline } from "./charts.js";
import { button, card, facts, h, link, muted } from "./dom.js";
import { eventList } from "./events.js";
import { stayHeading } from "./stay.js";
import {
  CAUSES,
  clock,
  detail,
  duration,
  ENDINGS,
  percent,
  stateLine,
  tags,
  when,
} from "./words.js";

const ADVICE = {
  silent:
    "No frames are arriving, so this patient is not being watched. Check the camera's power and network.",
  unseen:
    "The face has not been scored for 15 minutes. Check the camera's aim, the light and the bed region.",
  clock: "Frames are set aside unscored until the camera's clock is right.",
  reassess: "Something was given. Check its effect.",
};

export function alertPage(_me, id) {
  let shown = {}; // fetched once, since every fetch is an audited view and links last a minute

  return async () => {
    const { alert, stay, evidence, review } = await get(`/alerts/${id}`);
    const until = Math.min(alert.opened_ms + 1_800_000, stay.now_ms);
    const [series, past] = await Promise.all([
      get(`/stays/${stay.id}/timeline?hours=1&until_ms=${until}`),
      pages(`/stays/${stay.id}/events?since_ms=${until - 3_600_000}`),
    ]);
    const assessments = past.flatMap((page) => page.assessments);
    const erased = stay.consent.withdrawn_ms;
    const kept = `${evidence?.frames.length} ${review?.attention_ms}`;
    if (!erased && (evidence || review) && shown.kept !== kept) {
      shown = { kept, ...(await figures(id, evidence)) };
    }

    const waitingText = erased
      ? "Consent was withdrawn, and the images are erased."
      : evidence
      ? "The frames had expired."
      : "The frames are being fetched…";
    const own = assessments.filter((assessment) =>
      assessment.alert_number === alert.number || assessment.at_ms === alert.closed_ms
    );
    const content = [
      stayHeading(stay, [`${CAUSES[alert.cause]}: `, link(`/stays/${stay.id}`, stay.bed.label)]),
      status(alert, stay, own),
      alert.kind === "pain" &&
      card(
        "Frames that raised it",
        !erased && shown.frames?.length
          ? h("div", { class: "frames" }, shown.frames)
          : muted(waitingText),
      ),
      review && secondOpinion(review, !erased && shown.attention),
      card(
        "Around that time",
        timeline(series, { ...stay, alerts: [alert], assessments }, 70),
        legend(),
      ),
    ];
    return { ward: stay.bed.ward, title: CAUSES[alert.cause], content };
  };
}

function status(alert, stay, assessments) {
  const open = !alert.closed_ms;
  const state = {
    pain: alert.waiting ? "alert" : "acknowledged",
    reassess: "reassess",
    unseen: "unseen",
  }[alert.cause] ?? "no_signal";
  return h(
    "section",
    { class: `card status ${open ? state : ""}` },
    open
      ? h("div", null, stateLine(state), muted(ADVICE[alert.cause] ?? detail(stay)), tags(stay))
      : h(
        "div",
        null,
        h("p", { class: "state" }, "Closed"),
        muted(`${when(alert.closed_ms)} · ${ENDINGS[alert.ending]}`),
      ),
    facts({
      Opened: when(alert.opened_ms),
      "Signs seen": alert.kind === "pain" &&
        `from ${when(alert.first_seen_ms)}, over ${
          duration((alert.last_seen_ms - alert.first_seen_ms) / 1000 + 1)
        }`,
      Acknowledged: alert.acknowledged_ms &&
        `${clock(alert.acknowledged_ms)} by ${alert.acknowledged_by}`,
    }),
    open && alertButtons(stay, alert),
    alert.ending === "quiet" && !assessments.length && !stay.discharged_ms &&
      button("Assess", () => assess(stay, alert)),
    assessments.length > 0 && eventList([], assessments),
  );
}

async function figures(id, evidence) {
  const { pictures, attention } = await get(`/alerts/${id}/pictures`);
  const figure = (picture, alt, caption) => {
    const image = h("img", {
      src: picture.url,
      alt,
      onerror: () => image.replaceWith(muted("This picture has expired.")),
    });
    return h(
      "figure",
      null,
      image,
      h("figcaption", null, `${clock(picture.at_ms, true)} · ${caption}`),
    );
  };
  return {
    frames: pictures.map((picture, i) =>
      figure(
        picture,
        "A flagged frame",
        `pain probability ${percent(evidence?.frames[i].value ?? 0)}`,
      )
    ),
    attention: attention &&
      figure(attention, "The face under the attention map", "where it looked"),
  };
}

function secondOpinion(review, attention) {
  const measure = review.measure === "intensity" ? "Intensity from 0 to 5" : "Pain probability";
  const caution = review.synthetic
    ? " It was trained on synthetic video, and says nothing clinical."
    : "";
  return card(
    "Second opinion",
    muted(`${measure}, from model ${review.model}. It never delays or cancels an alert.${caution}`),
    review.curve.length
      ? h("div", { class: "opinion" }, curve(review), attention)
      : muted("The face was not seen for 16 frames in a row, which this model needs."),
  );
}
