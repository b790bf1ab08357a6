// Drawing the bed region: the part of the picture in which a face is the patient's.

import { get, SeenStay } from "./api.js";
import { dialog, fetchThenOpen } from "./dialog.js";
import { h, muted, svg } from "./dom.js";
import { field } from "./fields.js";
import { clock } from "./times.js";

const SIDES = ["left", "top", "right", "bottom"];
const SMALLEST_PERCENT = 5;

const fetchPicture = (stay) => get(`/stays/${stay.id}/picture`);

export const drawRegion = (stay) =>
  fetchThenOpen(stay.bed, () => fetchPicture(stay), (picture) => openRegion(stay, picture));

function openRegion(stay, picture) {
  const seen = new SeenStay(stay);

  let corner;

  function onpointerdown(event) {
    event.currentTarget.setPointerCapture(event.pointerId);
    corner = pointOf(event);
  }
  function onpointermove(event) {
    if (!event.currentTarget.hasPointerCapture(event.pointerId)) return;
    const [[x1, y1], [x2, y2]] = [corner, pointOf(event)];
    setSides([Math.min(x1, x2), Math.min(y1, y2), Math.max(x1, x2), Math.max(y1, y2)]);
  }
  function setSides(sides) {
    SIDES.forEach((name, i) => (box.form.elements[name].value = sides[i]));
    box.draw();
  }

  function content(values) {
    const alt = picture && `The camera's picture at ${clock(picture.at_ms, true)}`;
    const image = picture && h("img", { src: picture.url, alt, draggable: "false" });
    const input = (name) =>
      h("input", { type: "number", name, min: 0, max: 100, required: true, value: values[name] });
    return [
      muted("Drag over wherever the patient's head may lie. A face outside is not scored."),
      image && h("div", { class: "region", onpointerdown, onpointermove }, image, shade(values)),
      h("small", null, alt),
      h("div", { class: "sides" }, SIDES.map((name) => field(`${name} %`, input(name)))),
    ];
  }

  async function save(values) {
    if (Math.min(values.right - values.left, values.bottom - values.top) < SMALLEST_PERCENT) {
      throw new Error("That region is too small. Drag over a larger part of the picture.");
    }
    const sides = Object.fromEntries(SIDES.map((name) => [name, values[name] / 100]));
    try {
      await seen.post("region", { ...sides, picture_ms: picture.at_ms });
    } catch (error) {
      if (error.status === 409) error.message += await startAgain();
      throw error;
    }
    return "region saved.";
  }

  // What was drawn belongs to an old picture, perhaps of another bed.
  async function startAgain() {
    picture = await fetchPicture(stay).catch(() => null);
    setSides(SIDES.map(() => ""));
    return picture ? " Draw the region again on this new picture." : " There is no new picture.";
  }

  const box = dialog({
    about: () => seen.stay,
    title: (label) => `Bed region for ${label}`,
    content,
    initial: Object.fromEntries(SIDES.map((name) => [name, Math.round(100 * stay.region[name])])),
    action: "Save region",
    isReady: () => Boolean(picture),
    save,
  });
}

function pointOf({ currentTarget, clientX, clientY }) {
  const { left, top, width, height } = currentTarget.getBoundingClientRect();
  const shares = [(clientX - left) / width, (clientY - top) / height];
  return shares.map((share) => Math.round(100 * Math.min(Math.max(share, 0), 1)));
}

// Darkens the picture outside the region.
function shade(values) {
  const [left, top, right, bottom] = SIDES.map((name) => Number(values[name]));
  const d = `M-9-9H109V109H-9zM${left} ${top}H${right}V${bottom}H${left}z`;
  const frame = { viewBox: "0 0 100 100", preserveAspectRatio: "none", "aria-hidden": "true" };
  return svg("svg", frame, svg("path", { d }));
}
