// The ward board.

import { admit, alertButtons } from "./actions.js";
import { bedsOf } from "./api.js";
import { legend, trend } from "./charts.js";
import { button, facts, h, link, muted } from "./dom.js";
import { age, detail, percent, stateLine, tags } from "./words.js";

export const boardPage = (me, ward) => async () => {
  const beds = await bedsOf(ward);
  const count = (...states) => beds.filter((row) => states.includes(row.stay?.state)).length;
  const [waiting, blind] = [
    count("alert", "reassess", "acknowledged"),
    count("no_signal", "unseen"),
  ];
  const summary = [
    `${waiting} to assess`,
    `${blind} cannot be seen`,
    `${beds.filter((row) => row.stay).length} of ${beds.length} beds in use`,
  ];
  return {
    ward,
    title: `${waiting ? `(${waiting}) ` : ""}Ward ${ward}`,
    content: [
      h("div", { class: "heading" }, h("h1", null, `Ward ${ward}`), muted(summary.join(" · "))),
      beds.length
        ? h("ul", { class: "beds" }, beds.map((row) => bedCard(row, me)))
        : muted("This ward has no cameras yet. Add one with `painwatch camera add`."),
      h("div", { class: "heading" }, muted("Each trend shows the last hour."), legend(false)),
    ],
  };
};

function bedCard({ bed, stay }, me) {
  if (!stay) {
    return h(
      "li",
      { class: "bed empty" },
      h("h2", null, bed.label),
      stateLine("empty"),
      me.clinician && button("Admit", () => admit(bed)),
    );
  }
  const alert = stay.alerts.find((open) => open.kind === "pain") ??
    stay.alerts.find((open) => open.kind === "reassess");
  return h(
    "li",
    { class: `bed ${stay.state}` },
    h("h2", null, me.clinician ? link(`/stays/${stay.id}`, bed.label) : bed.label),
    stateLine(stay.state),
    muted(detail(stay)),
    tags(stay),
    me.clinician && alert && alertButtons({ ...stay, bed }, alert),
    trend(stay.trend),
    facts({ "Face seen": percent(stay.seen_share), "Last reading": age(stay.last_seen_ms) }),
  );
}
