// The selected pictures, a page at a time, for a view that shows most of them only as points.

import { events, thumbnail } from "./api.js";
import { h, iconButton, picture } from "./dom.js";
import { select, selection } from "./labelling.js";
import { patch } from "./live.js";
import { openDetail } from "./router.js";

const PAGE = 48;

// Ids go by folder. In this order any page is a fair sample, and a picture that is left out moves no other far.
const scattered = (id) => Math.imul(id, 0x9e3779b1) >>> 0;

export function selectionTray(signal) {
  let [ids, page] = [[], 0];
  const turn = (step) => () => {
    page += step;
    draw();
    cells.scrollTop = 0;
  };
  const [back, next] = [h("button", { onclick: turn(-1) }, "Previous"), h("button", { onclick: turn(1) }, "Next")];
  const [cells, range] = [h(".tray-cells"), h("span.muted")];
  const tray = h("section.tray", { "aria-label": "Selected pictures", hidden: true }, h(".tray-pages", {}, back, range, next), cells);
  const cell = (id) =>
    h(
      ".tray-cell",
      { "data-id": id },
      h("button", { "aria-label": "Details", onclick: () => openDetail({ id }) }, picture(thumbnail(id))),
      iconButton("close", "Leave out", () => select([id], false)),
    );
  function draw() {
    const last = Math.max(0, Math.ceil(ids.length / PAGE) - 1);
    page = Math.min(page, last);
    const shown = ids.slice(page * PAGE, (page + 1) * PAGE);
    [tray.hidden, back.disabled, next.disabled] = [!ids.length, !page, page === last];
    range.textContent = `${page * PAGE + 1}–${page * PAGE + shown.length}`;
    patch(cells, shown.map(cell));
  }
  const update = () => {
    ids = [...selection].sort((first, second) => scattered(first) - scattered(second));
    draw();
  };
  events.addEventListener("selection", update, { signal });
  return tray;
}
