// The large pictures, and one of them with its classes or its likeness to a tile laid over it. Dragging fills the
// page's selection, so labelling, its count of what would be replaced, and Undo are those of any other view.

import { events, get, latest, post, slow, thumbnail } from "../api.js";
import { palette } from "../colours.js";
import { choice, count, fileName, h, icon, notice, picture } from "../dom.js";
import { downloadFrom, menu, menuItem } from "../export.js";
import { clearSelection, select, selection } from "../labelling.js";
import { follow, patch } from "../live.js";
import { complain } from "../messages.js";
import { classOverlay, key, labelLayer, likenessOverlay, selectionLayer } from "../overlays.js";
import { change, go, link, openDetail, parameters } from "../router.js";
import { Tiles } from "../tiles.js";
import { WHOLE, Zoom } from "../zoom.js";

const PAGE = 60;
const EVERYWHERE = [0, 0, 999_999_999, 999_999_999]; // as a filter, it passes every tile and no other picture
const SETTLING = 250; // milliseconds for which the view stands still before it goes into the address
const TILES_AROUND = 12; // along the picture's longer side, when it opens at a tile
const OPACITY = 0.45;
const EXPORTS = [
  ["The classes’ areas", "CSV", "areas.csv"],
  ["The classes’ shapes", "GeoJSON", "shapes.geojson"],
  ["Each tile’s class", "CSV", "tiles.csv"],
  ["The overlay of classes", "PNG", "overlay.png"],
];

const numberOr = (text, otherwise) => (text && Number.isFinite(Number(text)) ? Number(text) : otherwise);
const centreOf = ([x, y, width, height]) => [x + width / 2, y + height / 2];
const onFiles = (now) => [now.files, now.indexing && now.revision];

export const large = (values, signal) => (values.picture ? viewer(values, signal) : list(values, signal));

async function list({ from }, signal) {
  const offset = Math.max(0, Math.floor(numberOr(from, 0)));
  const [view, header, cards] = [h(".view"), h("header"), h(".large-cards")];
  const scroll = h(".scroll", {}, cards);
  const turnTo = (start, options) => go("/large", { from: start > 0 ? start : null }, options);
  async function update() {
    const { total, items } = await get("images", { whole: true, within: EVERYWHERE, sort: "path", offset, limit: PAGE });
    if (signal.aborted) return;
    if (total && !items.length) return turnTo(0, { replace: true });
    patch(cards, items.map(({ id, name }) => link("a", "/large", { picture: id }, picture(thumbnail(id)), h("span", {}, name))));
    patch(
      header,
      h("h1", {}, "Large pictures"),
      h("span.muted", {}, `${count(total, "picture")} in tiles`),
      offset > 0 && h("button", { onclick: () => turnTo(offset - PAGE) }, "Previous"),
      offset + PAGE < total && h("button", { onclick: () => turnTo(offset + PAGE) }, "Next"),
    );
    patch(view, header, total ? scroll : notice("large", "No picture is in tiles", "Add slides, scenes or scans with: pixkin index FOLDER --tiles 256"));
  }
  await follow(signal, update, onFiles);
  return view;
}

// `picture` may be the id of a tile, which is then marked.
async function viewer(values, signal) {
  const asked = await get(`images/${Number(values.picture) || 0}`);
  const { whole: id, width, height } = asked;
  const size = { width, height };
  const state = {
    tile: numberOr(values.tile, asked.region && asked.id),
    like: numberOr(values.like, null),
    layer: ["likeness", "none"].includes(values.layer) ? values.layer : "classes",
    opacity: Math.max(0, Math.min(1, numberOr(values.opacity, OPACITY))),
  };
  const colourOf = palette();
  let [ids, tiles, labels, arrived] = [[], new Tiles([], size), new Map(), false];
  let [overlay, own, chosen, box, selecting] = [{ layers: [], legend: [] }, null, null, null, false];

  function draw(pen, frame) {
    for (const layer of overlay.layers) layer.draw(pen, frame, state.opacity);
    if (state.layer === "classes") own?.draw(pen, frame);
    if (selection.size) (chosen ??= selectionLayer(tiles, (at) => selection.has(ids[at]))).draw(pen, frame, 0.55);
    if (state.layer === "likeness") outline(pen, frame, tiles.regions[ids.indexOf(state.like)], "#fff");
    outline(pen, frame, tiles.regions[ids.indexOf(state.tile)], "#ffd400");
    if (box) outline(pen, frame, [...box[0], box[1][0] - box[0][0], box[1][1] - box[0][1]], "#fff");
  }
  const selectAt = (positions, wanted) => select(positions.map((at) => ({ id: ids[at], label: labels.get(ids[at]) })), wanted);
  function stroke(start, { shiftKey, ctrlKey, metaKey }) {
    if (!(selecting || shiftKey || ctrlKey || metaKey)) return null;
    const cancel = () => ((box = null), zoom.invalidate());
    const end = () => {
      if (!ctrlKey && !metaKey) clearSelection();
      selectAt(tiles.between(...box));
      cancel();
    };
    return { move: (point) => ((box = [start, point]), zoom.invalidate()), end, cancel };
  }
  function click(point, toggling = selecting) {
    const at = tiles.at(point);
    if (!toggling) set({ tile: ids[at] });
    else if (at != null) selectAt([at], !selection.has(ids[at]));
  }
  const name = fileName(asked.paths[0]);
  const zoom = new Zoom({ id, width, height }, signal, { label: `${name}. Enter marks the tile in the middle, and Space selects it`, draw, click, stroke });
  zoom.canvas.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault();
    click([zoom.view.x * width, zoom.view.y * height], event.key === " ");
  });
  const [x, y] = asked.region ? centreOf(asked.region) : [];
  const start = asked.region ? { x: x / width, y: y / height, zoom: Math.max(width, height) / asked.region[2] / TILES_AROUND } : WHOLE;
  zoom.view = start.zoom > 1 ? start : WHOLE;
  zoom.view = Object.fromEntries(Object.entries(zoom.view).map(([part, value]) => [part, numberOr(values[part], value)]));

  let timer;
  function note() {
    clearTimeout(timer);
    if (signal.aborted || parameters().view) return;
    const place = Object.entries(zoom.view).map(([part, value]) => [part, Number(value.toPrecision(6))]);
    change({ picture: id, ...state, ...Object.fromEntries(place) }, { replace: true, drawn: true });
  }
  const noteSoon = () => (clearTimeout(timer), (timer = setTimeout(note, SETTLING)));
  zoom.addEventListener("view", noteSoon);
  function showSelection() {
    chosen = null;
    zoom.invalidate();
    if (!selection.size && document.activeElement.matches("body, .selection-bar *")) zoom.canvas.focus();
  }
  events.addEventListener("selection", showSelection, { signal });

  function set(more) {
    const before = [state.layer, state.like].join();
    Object.assign(state, more);
    note();
    if ([state.layer, state.like].join() !== before) followOverlay();
    redraw();
  }

  const [header, legend, marked] = [h("header"), h("section.overlay-legend"), h("section.marked")];
  const layers = choice("Overlay", [["classes", "Classes"], ["likeness", "Likeness"], ["none", "No overlay"]], state.layer, (layer) =>
    set({ layer, like: layer === "likeness" ? (state.like ?? state.tile) : state.like }),
  );
  const oninput = ({ target }) => ((state.opacity = target.valueAsNumber), zoom.invalidate(), noteSoon());
  const opacity = h("label.opacity", {}, "Opacity", h("input", { type: "range", min: 0, max: 1, step: 0.05, value: state.opacity, oninput }));
  const tool = h("button", { "aria-pressed": "false", title: "Drag over tiles to label them, or hold Shift", onclick: toggleTool }, icon("lasso"), "Select tiles");
  function toggleTool() {
    tool.setAttribute("aria-pressed", (selecting = !selecting));
    zoom.canvas.style.cursor = selecting ? "crosshair" : "";
    redraw();
  }
  const save = (file) => downloadFrom(`images/${id}/segments/download`, { values: { name: file }, doing: "Preparing the export", signal });
  const exporter = menu([icon("download"), "Export"], EXPORTS.map(([title, hint, file]) => menuItem(title, hint, () => save(file))));

  function aboutTile() {
    const { tile, layer } = state;
    const region = tiles.regions[ids.indexOf(tile)];
    if (!arrived) return h("p.muted", {}, "Reading the tiles…");
    if (selecting) return h("p.muted", {}, "Drag over tiles to select them, or click one. With Ctrl, a drag adds to the selection.");
    if (!region) return h("p.muted", {}, ids.length ? "Click a tile to see its likeness, or to search by it." : "This picture has no indexed tiles.");
    const label = labels.get(tile);
    const said = !(label && layer === "classes") && overlay.say?.(centreOf(region));
    return [
      h("button.frame", { onclick: () => openDetail({ id: tile }), "aria-label": "Details", "data-id": tile }, picture(thumbnail(tile))),
      h("div", {}, h("strong", {}, `Tile at ${region[0]}, ${region[1]}`), label && h("p", {}, `Labelled “${label}”`), said && h("p", {}, said)),
      h("button", { onclick: () => set({ layer: "likeness", like: state.tile }) }, "Show likeness"),
      h("button", { onclick: () => (note(), go("/search", { like: state.tile })) }, "Search by it"),
    ];
  }
  function redraw() {
    layers.value = state.layer;
    const facts = `${width.toLocaleString("en")} × ${height.toLocaleString("en")}${arrived ? ` · ${count(ids.length, "tile")}` : ""}`;
    patch(header, link("a.back", "/large", {}, "Large pictures /"), h("h1", {}, name), h("span.muted", {}, facts), layers, opacity, tool, exporter);
    patch(legend, overlay.legend, state.layer === "classes" && labels.size > 0 && key(".own", "Labelled by you", count(labels.size, "tile")));
    patch(marked, aboutTile());
    zoom.invalidate();
  }

  async function readLabels() {
    const { labels: byName } = await post("labels/lookup", { ids: [id] });
    labels = new Map(Object.entries(byName).sort().flatMap(([label, each]) => (colourOf(label), each.map((tile) => [tile, label]))));
    own = labelLayer(tiles, (at) => labels.get(ids[at]), colourOf);
    redraw();
  }
  async function readTiles() {
    const found = await get(`images/${id}/tiles`);
    [ids, tiles, chosen, arrived] = [found.ids, new Tiles(found.regions, size), null, true];
    own = labelLayer(tiles, (at) => labels.get(ids[at]), colourOf);
    redraw();
  }

  let leave = new AbortController();
  function followOverlay() {
    leave.abort();
    leave = new AbortController();
    const [until, { layer, like }] = [AbortSignal.any([signal, leave.signal]), state];
    const words = (text, ...more) => ({ layers: [], legend: [text && h("p.muted", {}, text), ...more] });
    async function read() {
      if (layer === "none") return words();
      if (layer === "likeness" && !like) return words("Click a tile, and choose Show likeness.");
      if (layer === "likeness") return likenessOverlay(await slow(`images/${id}/likeness`, { values: { like }, doing: "Comparing the tiles", signal: until }), size);
      if (latest.status?.learning) return overlay.layers.length ? overlay : words("Learning from the labels…");
      if (!(await get("classes")).classes.length) return words("There are no classes yet. Choose Select tiles, drag over some, and name them.");
      return classOverlay(await slow(`images/${id}/segments`, { doing: "Sorting the tiles", signal: until }), size, colourOf);
    }
    async function update() {
      const fresh = await read().catch((error) => words(error.message, h("button", { onclick: followOverlay }, "Try again")));
      if (until.aborted) return;
      overlay = fresh;
      redraw();
    }
    overlay = words();
    follow(until, update, layer === "classes" ? undefined : onFiles);
  }

  redraw();
  await follow(signal, readLabels, (now) => [now.change, now.files]);
  follow(signal, readTiles, onFiles).catch((error) => signal.aborted || complain(error));
  followOverlay();
  return [header, h(".split.large", {}, zoom.element, h("aside", {}, legend, marked))];
}

// A light line with a dark edge shows on any picture.
function outline(pen, { scale, left, top }, region, colour) {
  if (!region) return;
  const [x, y, width, height] = region.map((value) => value * scale);
  for (const [strokeStyle, lineWidth] of [["#000", 5], [colour, 3]]) Object.assign(pen, { strokeStyle, lineWidth }).strokeRect(x + left, y + top, width, height);
}
