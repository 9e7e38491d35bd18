// Two pictures and their difference, which pan and zoom together.

import { details, slow } from "./api.js";
import { count, failure, fileName, h, loading, megabytes } from "./dom.js";
import { follow, patch } from "./live.js";
import { go } from "./router.js";
import { WHOLE, Zoom } from "./zoom.js";

const LEAST_BOX = 22; // screen pixels across the outline of a spot
const OUTLINE = "#ffd60a";

const moved = ([[a, b, c], [d, e, f]], [x, y]) => [a * x + b * y + c, d * x + e * y + f];
const determinant = ([[a, b], [d, e]]) => a * e - b * d;
function inverse(transform) {
  const [[[a, b, c], [d, e, f]], area] = [transform, determinant(transform)];
  return [[e, -b, b * f - c * e], [-d, a, c * d - a * f]].map((row) => row.map((value) => value / area));
}

// A share in words that never rounds to nothing or to everything.
const share = (value) => (value < 0.01 ? "under 1%" : value > 0.99 && value < 1 ? "over 99%" : `${Math.round(100 * value)}%`);

function verdict({ identical, unseen, difference }) {
  if (identical) return "No difference: every pixel is the same.";
  if (!difference) return "These two could not be aligned, so their difference cannot be shown. They are not the same.";
  const { covered, scale, largest, differing } = difference;
  const whole = Math.min(...covered) === 1;
  const sentences = [
    differing > 0 && `They differ clearly in ${share(differing)} of the pixels${whole ? "" : " that both show"}.`,
    !differing && largest > 0 && `They differ slightly, by up to ${count(largest, "level")} of 255.`,
    !largest && `They are not the same, although the colours that were compared match${whole ? "" : " where they overlap"}.`,
    covered[0] < 1 && `The second shows ${share(covered[0])} of the first.`,
    covered[1] < 1 && `The first shows ${share(covered[1])} of the second.`,
    determinant(difference.transform) < 0 && "One is mirrored.",
    isTurned(difference.transform) && "One is turned.",
    scale < 0.99 && `The larger was compared at ${share(scale)} of its size.`,
    unseen.length > 0 && `Not compared: ${unseen.join(", ")}.`,
  ];
  return sentences.filter(Boolean).join(" ");
}

// By over half a degree. A mirror about either axis is no turn.
const isTurned = (transform) => Math.abs(transform[0][1] / transform[1][1]) > 0.009 || (transform[0][0] < 0 && transform[1][1] < 0);

// Shows in `to` what `from` shows, at the same size. Without a transform, their frames are taken to agree.
function keepUp(from, to, transform) {
  if (!transform || (from.view.zoom === 1 && from.view.x === WHOLE.x && from.view.y === WHOLE.y)) return (to.view = from.view);
  const [x, y] = moved(transform, [from.view.x * from.width, from.view.y * from.height]);
  const scale = from.frame().scale / Math.sqrt(Math.abs(determinant(transform)));
  to.view = { x: x / to.width, y: y / to.height, zoom: (to.view.zoom * scale) / to.frame().scale };
}

export async function comparison(references, signal) {
  const [first, second] = await Promise.all(references.map(details));
  let [difference, map] = [];

  function draw(pen, { scale, left, top }) {
    const place = [left, top, first.width * scale, first.height * scale];
    pen.fillStyle = "#000000b8";
    pen.fillRect(...place);
    if (!map) return;
    pen.imageSmoothingEnabled = map.width > place[2];
    pen.drawImage(map, ...place);
    Object.assign(pen, { strokeStyle: OUTLINE, lineWidth: 1.5 });
    for (const [x, y, width, height] of difference.spots) {
      const [wide, tall] = [width, height].map((side) => Math.max(LEAST_BOX, side * scale));
      pen.strokeRect(left + (x + width / 2) * scale - wide / 2, top + (y + height / 2) * scale - tall / 2, wide, tall);
    }
  }
  const zooms = [
    new Zoom(first, signal, { label: "The first picture" }),
    new Zoom(second, signal, { label: "The second picture" }),
    new Zoom(first, signal, { label: "The difference", draw }),
  ];
  function lead(from) {
    const forth = difference?.transform;
    if (from === zooms[1]) keepUp(from, zooms[0], forth && inverse(forth));
    else {
      zooms[0].view = from.view;
      keepUp(zooms[0], zooms[1], forth);
    }
    zooms[2].view = zooms[0].view;
  }
  for (const zoom of zooms) zoom.addEventListener("view", () => lead(zoom));

  const named = ({ paths, width, height, bytes }, order, zoom) =>
    h(
      "figure",
      {},
      h("figcaption", { title: paths[0] }, h("strong", {}, `${order}: ${fileName(paths[0])}`), h("span.muted", {}, `${width} × ${height} · ${megabytes(bytes)}`)),
      zoom.element,
    );
  const key = h("figcaption", {}, h("strong", {}, "Difference"), h("span.muted", {}, "pink differs · blue is only in the first"));
  const [third, words] = [h("figure"), h("p.verdict", { role: "status" })];

  async function update() {
    try {
      const found = await slow("comparison", { values: { first: first.id, second: second.id }, doing: "Aligning the pictures", signal });
      const bytes = found.difference && Uint8Array.from(atob(found.difference.png), (letter) => letter.charCodeAt(0));
      [difference, map] = [found.difference, bytes && (await createImageBitmap(new Blob([bytes])))];
      words.textContent = verdict(found);
      third.hidden = !difference;
      patch(third, key, zooms[2].element);
      zooms[2].invalidate();
    } catch (error) {
      if (signal.aborted) return;
      [words.textContent, third.hidden] = ["", false];
      patch(third, failure(error, () => (patch(third, loading()), update())));
    }
  }
  patch(third, loading());
  follow(signal, update, (now) => now.files);
  const back = () => (history.state?.ours ? history.back() : go("/duplicates"));
  const fullSize = () => zooms[0].zoomBy(1 / devicePixelRatio / zooms[0].frame().scale);
  return [
    h("header", {}, h("h1", {}, "Compare"), h("span.muted"), h("button", { onclick: fullSize }, "Full size"), h("button", { onclick: back }, "Back")),
    words,
    h(".panes", {}, named(first, "First", zooms[0]), named(second, "Second", zooms[1]), third),
  ];
}
