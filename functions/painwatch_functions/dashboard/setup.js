// Setting a bed up: its region, and the patient's resting baseline.

import { get, post } from "./api.js";
import { button, h, muted, redraw } from "./dom.js";
import { attempt, dialog, field, tick } from "./forms.js";
import { clock } from "./words.js";

const SIDES = ["left", "top", "right", "bottom"];
const TAKE_TIMEOUT_S = 60;

export const drawRegion = (stay) =>
  attempt(async () => {
    const picture = await get(`/stays/${stay.id}/picture`);
    const inputs = SIDES.map((name) =>
      h("input", {
        type: "number",
        name,
        min: 0,
        max: 100,
        required: true,
        value: Math.round(100 * stay.region[name]),
        oninput: show,
      })
    );
    const box = h("div", { class: "box" });
    const image = h("img", {
      src: picture.url,
      alt: `The camera's picture at ${clock(picture.at_ms, true)}`,
      draggable: "false",
    });
    const canvas = h("div", { class: "region", onpointerdown, onpointermove }, image, box);
    let corner;

    function show() {
      const [left, top, right, bottom] = inputs.map((input) => input.value);
      box.style.inset = `${top}% ${100 - right}% ${100 - bottom}% ${left}%`;
    }
    function point(event) {
      const frame = image.getBoundingClientRect();
      const shares = [
        (event.clientX - frame.left) / frame.width,
        (event.clientY - frame.top) / frame.height,
      ];
      return shares.map((share) => Math.round(100 * Math.min(Math.max(share, 0), 1)));
    }
    function onpointerdown(event) {
      canvas.setPointerCapture(event.pointerId);
      corner = point(event);
    }
    function onpointermove(event) {
      if (!canvas.hasPointerCapture(event.pointerId)) return;
      const [[x1, y1], [x2, y2]] = [corner, point(event)];
      [Math.min(x1, x2), Math.min(y1, y2), Math.max(x1, x2), Math.max(y1, y2)].forEach((
        value,
        i,
      ) => (inputs[i].value = value));
      show();
    }
    show();
    const content = [
      muted(
        "Drag over all the places where the patient's head may lie. A face outside is not scored.",
      ),
      canvas,
      h("div", { class: "sides" }, inputs.map((input) => field(`${input.name} %`, input))),
    ];
    dialog("Bed region", content, "Save region", (form) =>
      post(
        `/stays/${stay.id}/region`,
        Object.fromEntries(SIDES.map((name) => [name, form[name] / 100])),
      ));
  });

export function recordBaseline(stay) {
  const preview = h("div", { "aria-live": "polite", tabindex: -1 });
  let draft;
  const advice = muted(
    "Record while the patient is comfortable and the face is at rest. Later frames are compared with it, so a strained face would hide pain.",
  );
  const box = dialog(
    "Resting baseline",
    [advice, preview],
    "Use this baseline",
    (form) =>
      post(`/stays/${stay.id}/baseline/accept`, {
        asked_ms: draft.asked_ms,
        confirmed: "confirmed" in form,
      }),
  );
  const accept = box.querySelector("button.primary");

  async function crops(caption) {
    const { pictures } = await get(`/stays/${stay.id}/baseline/pictures`);
    return [
      h(
        "div",
        { class: "crops" },
        pictures.map(({ url }) => h("img", { src: url, alt: "The resting face" })),
      ),
      h("p", null, caption),
    ];
  }
  async function take() {
    draft = (await post(`/stays/${stay.id}/baseline`)).draft;
    for (
      let waited = 0;
      box.open && draft && !draft.crops && !draft.problem && waited < TAKE_TIMEOUT_S;
      waited += 0.5
    ) {
      await new Promise((wake) => setTimeout(wake, 500));
      draft = (await get(`/stays/${stay.id}`)).draft;
    }
    if (!draft?.crops) {
      throw new Error(draft?.problem ?? "The take did not come through. Try again.");
    }
    const shown = await crops("Is this the patient, at rest?");
    if (!draft.problem) {
      accept.disabled = false;
      return shown;
    }
    const confirm = tick("confirmed", "They are comfortable, and this is how they rest", false);
    confirm.addEventListener("change", ({ target }) => (accept.disabled = !target.checked));
    return [shown, h("p", { class: "problem" }, draft.problem), confirm];
  }
  async function show(work) {
    accept.disabled = true;
    redraw(preview, muted("Looking at the last few seconds…"));
    const shown = await work().catch((error) => h("p", { class: "problem" }, error.message));
    redraw(preview, shown, button("Retake", () => show(take)));
  }
  show(
    stay.baseline && !stay.draft
      ? () => crops(`In use since ${clock(stay.baseline.asked_ms)}.`)
      : take,
  );
}
