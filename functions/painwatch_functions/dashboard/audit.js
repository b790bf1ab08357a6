// A stay's audit trail.

import { get, withCursor } from "./api.js";
import { attempt, dialog } from "./dialog.js";
import { button, h, problem } from "./dom.js";
import { timedList } from "./events.js";

export const showAudit = (stay) =>
  attempt(stay.bed, async () => {
    const path = `/stays/${stay.id}/audit`;
    const found = [await get(path)];
    let failure;

    async function older() {
      try {
        found.push(await get(withCursor(path, found.at(-1).cursor)));
        failure = null;
      } catch (error) {
        failure = error.message;
      }
      box.draw();
    }
    const row = (entry) => [entry.at_ms, h("strong", null, entry.by), ` ${entry.action}`];
    const box = dialog({
      about: () => stay,
      title: (label) => `Audit trail for ${label}`,
      content: () => [
        timedList(found.flatMap((page) => page.entries).map(row)),
        problem(failure),
        found.at(-1).cursor && h("div", { class: "actions" }, button("Older", older)),
      ],
    });
  });
