// One patient: their state, timeline and settings.

import * as actions from "./actions.js";
import { get, pages } from "./api.js";
import { legend, timeline } from "./charts.js";
import { button, card, facts, h, link, muted } from "./dom.js";
import { eventList, rangeButtons, timedList } from "./events.js";
import { attempt, changed, dialog } from "./forms.js";
import { drawRegion, recordBaseline } from "./setup.js";
import { age, CAUSES, detail, percent, stateLine, tags, when } from "./words.js";

const HOUR = 3_600_000;

export function stayHeading(stay, title = stay.bed.label) {
  const about = [
    stay.patient,
    `Ward ${stay.bed.ward}`,
    `admitted ${when(stay.admitted_ms)}`,
    stay.discharged_ms && `discharged ${when(stay.discharged_ms)}`,
  ];
  return h(
    "div",
    { class: "heading" },
    h("h1", null, title),
    muted(about.filter(Boolean).map((text, i) => [i ? " · " : "", h("bdi", null, text)])),
  );
}

export function stayPage(me, id) {
  let [hours, until] = [null, null];
  const look = (newHours, newUntil) => {
    [hours, until] = [newHours, newUntil];
    changed();
  };

  return async () => {
    const stay = await get(`/stays/${id}`);
    const latest = stay.discharged_ms ?? stay.now_ms;
    hours ??= [1, 4].find((count) => latest - stay.admitted_ms < count * HOUR) ?? 12;
    const end = until ?? latest;
    const query = `hours=${hours}&until_ms=${end}`;
    const [series, past] = await Promise.all([
      get(`/stays/${id}/timeline?${query}`),
      pages(`/stays/${id}/events?since_ms=${end - hours * HOUR}`),
    ]);
    const alerts = [...stay.alerts, ...past.flatMap((page) => page.alerts)].filter((alert) =>
      alert.opened_ms <= end
    );
    const assessments = past.flatMap((page) => page.assessments).filter((assessment) =>
      assessment.at_ms <= end
    );
    const shift = (by) => () =>
      look(hours, end + by * hours * HOUR < latest ? end + by * hours * HOUR : null);

    const chart = card(
      "Timeline",
      h(
        "div",
        { class: "actions spread" },
        rangeButtons([1, 4, 12, 24, 72, 168], hours, (count) => look(count, null)),
        h(
          "div",
          { class: "actions" },
          end - hours * HOUR > stay.admitted_ms && button("Earlier", shift(-1), "small"),
          until && button("Later", shift(1), "small"),
          button("Export CSV", actions.download(stay, query), "small"),
        ),
      ),
      timeline(series, { ...stay, alerts, assessments }),
      legend(),
    );
    const columns = h(
      "div",
      { class: "columns" },
      card("Alerts and assessments", eventList(alerts, assessments)),
      care(stay, me),
    );
    return {
      ward: stay.bed.ward,
      title: stay.bed.label,
      content: [stayHeading(stay), status(stay), chart, columns],
    };
  };
}

function status(stay) {
  if (stay.discharged_ms) return h("section", { class: "card" }, stateLine(stay.state));
  const alert = stay.alerts.find((open) => open.kind === "pain") ??
    stay.alerts.find((open) => open.kind === "reassess");
  const whole = stay.region.right - stay.region.left === 1 &&
    stay.region.bottom - stay.region.top === 1;
  return h(
    "section",
    { class: `card status ${stay.state}` },
    h(
      "div",
      null,
      stateLine(stay.state),
      muted(detail(stay)),
      alert &&
        h("p", null, link(`/alerts/${alert.id}`, `Open the ${CAUSES[alert.cause].toLowerCase()}`)),
      tags(stay),
    ),
    facts({
      "Face seen, last hour": percent(stay.seen_share),
      "Last reading": age(stay.last_seen_ms),
      "Last frame": age(stay.last_frame_ms),
    }),
    alert
      ? actions.alertButtons(stay, alert)
      : h("div", { class: "actions" }, button("Assess", () => actions.assess(stay))),
    stay.needs_baseline && muted(
      whole
        ? "To finish setting up, draw the bed region and record a baseline, below."
        : "To finish setting up, record a baseline, below.",
    ),
  );
}

function care(stay, me) {
  const { consent, region, baseline } = stay;
  const active = !stay.discharged_ms;
  const row = (name, value, ...buttons) =>
    h("li", null, h("div", null, h("strong", null, name), muted(value)), buttons);
  const area = (region.right - region.left) * (region.bottom - region.top);
  const consented = `From the ${consent.given_by}, recorded by ${consent.recorded_by}${
    consent.training ? "; covers training" : ""
  }`;
  return card(
    "This stay",
    h(
      "ul",
      { class: "rows" },
      active && [
        row(
          "Bed region",
          area === 1 ? "The whole picture" : `${percent(area)} of the picture`,
          button("Draw region", drawRegion(stay)),
        ),
        row(
          "Resting baseline",
          baseline
            ? `Recorded ${when(baseline.asked_ms)}${
              baseline.problem ? ", and confirmed as how they rest" : ""
            }`
            : "None yet",
          button(
            baseline ? "View baseline" : "Record baseline",
            () => recordBaseline(stay),
            stay.needs_baseline && !stay.alerts.length && "primary",
          ),
        ),
        stay.paused_until_ms
          ? row(
            "Privacy",
            `Paused until ${when(stay.paused_until_ms)}`,
            button("Resume", actions.resume(stay)),
          )
          : row("Privacy", "The camera is on", button("Pause", () => actions.pause(stay))),
        row(
          "Alerts",
          `${stay.silent ? "Silent mode" : "Paging"}, ${stay.sensitivity} sensitivity`,
          me.senior && button("Settings", () => actions.settings(stay)),
        ),
        row(
          "Bed",
          stay.bed.label,
          button("Move", actions.move(stay, me)),
          button("Discharge", () => actions.discharge(stay)),
        ),
      ],
      consent.withdrawn_ms
        ? row("Consent", `Withdrawn ${when(consent.withdrawn_ms)}. Its images are erased.`)
        : row("Consent", consented, button("Withdraw", () => actions.withdraw(stay))),
      me.senior &&
        row(
          "Audit trail",
          "Every change and every image view",
          button("Show audit", attempt(() => showAudit(stay))),
        ),
    ),
  );
}

async function showAudit(stay) {
  const list = h("div");
  const more = button("Older", attempt(add));
  let cursor;
  async function add() {
    const page = await get(
      `/stays/${stay.id}/audit${cursor ? `?cursor=${encodeURIComponent(cursor)}` : ""}`,
    );
    list.append(
      timedList(
        page.entries.map((entry) => [entry.at_ms, h("strong", null, entry.by), ` ${entry.action}`]),
      ),
    );
    more.hidden = !(cursor = page.cursor);
  }
  await add();
  dialog("Audit trail", [list, more]);
}
