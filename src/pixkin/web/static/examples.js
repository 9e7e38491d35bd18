// The examples of a search: the first one, on which a box can be dragged, and the marks.

import { keyed } from "./access.js";
import { preview, thumbnail } from "./api.js";
import { h, iconButton, picture } from "./dom.js";
import { change } from "./router.js";

const MOST_SHOWN = 24;

// Whether one picture leads the search. Beside words, the others are only marks.
export const hasLead = ({ text, like, upload, region }) => Boolean(upload || (like.length && (region || !text)));

// `lead` is what the API says of that picture, if there is one.
export function examplesPanel(asked, lead, bySource) {
  const marked = (title, side, ids) =>
    ids.length > 0 && [
      h("h3", {}, title),
      h(
        ".examples",
        {},
        ids.slice(0, MOST_SHOWN).map((id) => {
          const remove = () => change({ [side]: asked[side].filter((other) => other !== id) });
          return h(".example", {}, picture(thumbnail(id)), iconButton("close", "Remove", remove));
        }),
      ),
      ids.length > MOST_SHOWN && h("p.muted", {}, `and ${ids.length - MOST_SHOWN} more`),
    ];
  const trace = () => change({ by: "source", like: asked.upload ? null : asked.like[0], unlike: null, text: null });
  const hint = `Drag a box to search by a part.${bySource ? "" : " Mark matches with + and − to steer."}`;
  return h(
    "aside.query",
    {},
    lead && regionPicker(asked.upload ? keyed(`/api/uploads/${asked.upload}/preview`) : preview(asked.like[0]), lead, asked.region),
    h(
      ".query-rest",
      {},
      lead && (asked.region ? h("button", { onclick: () => change({ region: null }) }, lead.region ? "Use the whole tile" : "Use the whole picture") : h("p.muted.query-advice", {}, hint)),
      lead && (bySource ? h("button", { onclick: () => change({ by: null }) }, "Find similar pictures") : h("button", { onclick: trace }, "Find the source")),
      marked("More like", "like", asked.like.slice(lead && !asked.upload ? 1 : 0)),
      marked("Less like", "unlike", asked.unlike),
    ),
  );
}

// A picture with a box on it. `shown` is the part of the whole picture that `source` has, and boxes are of the whole.
export function boxedPicture(tag, source, alt, shown) {
  const [left, top, width, height] = shown;
  const box = h(".region", { hidden: true });
  const frame = h(tag, {}, picture(source, alt), box);
  frame.style.setProperty("--ratio", width / height);
  const show = (region) => {
    box.hidden = !region;
    if (!region) return;
    const [x, y, wide, tall] = [region[0] - left, region[1] - top, region[2], region[3]];
    box.style.inset = [y / height, 1 - (x + wide) / width, 1 - (y + tall) / height, x / width].map((share) => `${100 * share}%`).join(" ");
  };
  return { frame, show };
}

function regionPicker(source, lead, region) {
  const shown = lead.region ?? [0, 0, lead.width, lead.height];
  const [left, top, width, height] = shown;
  const { frame, show } = boxedPicture(".region-picker", source, "The query", shown);
  show(region);
  const point = (event) => {
    const bounds = frame.getBoundingClientRect();
    const within = (share) => Math.max(0, Math.min(1, share));
    return [left + within((event.clientX - bounds.left) / bounds.width) * width, top + within((event.clientY - bounds.top) / bounds.height) * height].map(Math.round);
  };
  frame.onpointerdown = (down) => {
    const [x, y] = point(down);
    let drawn = null;
    frame.setPointerCapture(down.pointerId);
    frame.onpointermove = (move) => {
      const [right, bottom] = point(move);
      show((drawn = [Math.min(x, right), Math.min(y, bottom), Math.abs(right - x), Math.abs(bottom - y)]));
    };
    frame.onpointerup = frame.onpointercancel = () => {
      frame.onpointermove = null;
      if (drawn && drawn[2] > width / 50 && drawn[3] > height / 50) change({ region: drawn });
      else show(region);
    };
  };
  return frame;
}
