// What is laid over a large picture. An overlay has `layers` to draw, a `legend`, and `say(point)` for the tile there.

import { count, h, percent, sureness } from "./dom.js";
import { Layer, stripes, Tiles } from "./tiles.js";

const [UNKNOWN, UNREADABLE] = [stripes("#3a3f47", "#c9cdd4"), stripes("#d11a2a", "#ffffff")];
// From dark to light, so that the order shows without telling colours apart.
const HEAT = Array.from({ length: 64 }, (_, step) => `hsl(${265 + 2.3 * step} 85% ${16 + 0.78 * step}%)`);

const filled = (tiles, fillOf) =>
  new Layer(tiles, (pen, at, ...box) => {
    pen.fillStyle = fillOf(at);
    pen.fillRect(...box);
  });

export function key(look, name, ...figures) {
  const swatch = h(look.startsWith(".") ? `i${look}` : "i");
  if (!look.startsWith(".")) swatch.style.background = look;
  return h(".key", {}, swatch, h("span", { title: name }, name), figures.map((text) => h("small", {}, text)));
}

const amount = (area) => area.toLocaleString("en", area >= 1000 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 4 });
const notes = (found) => found.notes.map((text) => h("p.muted", {}, text));

export function classOverlay(found, size, colourOf) {
  const { names, areas, classes, confidences, unit } = found;
  const [tiles, colours] = [new Tiles(found.regions, size), names.map(colourOf)];
  const seen = areas.reduce((sum, area) => sum + area, found.unknown_area);
  const figures = (area) => [amount(area), seen ? percent(area / seen) : ""];
  const order = [...names.keys()].sort((a, b) => areas[b] - areas[a]);
  return {
    layers: [filled(tiles, (at) => colours[classes[at]] ?? UNKNOWN), filled(new Tiles(found.unreadable, size), () => UNREADABLE)],
    legend: [
      h("h3", {}, "Area in ", h("span.unit", {}, unit)),
      order.map((at) => key(colours[at], names[at], ...figures(areas[at]))),
      key(".unknown", "Like no class", ...figures(found.unknown_area)),
      found.blank_area > 0 && key(".blank", "Blank", amount(found.blank_area), ""),
      found.unreadable_area > 0 && key(".unreadable", "Unreadable", amount(found.unreadable_area), ""),
      notes(found),
    ].flat(),
    say(point) {
      const at = tiles.at(point);
      if (at == null) return null;
      return classes[at] < 0 ? "Like none of the classes" : `Predicted with its neighbours: ${names[classes[at]]}, ${sureness(confidences[at])} sure`;
    },
  };
}

export function likenessOverlay(found, size) {
  const [tiles, { similarities }] = [new Tiles(found.regions, size), found];
  const sorted = Float64Array.from(similarities).sort();
  const [least, most] = [sorted[0] ?? 0, sorted.at(-1) ?? 0];
  const ramp = h(".ramp");
  ramp.style.background = `linear-gradient(to right, ${HEAT})`;
  const heat = (at) => HEAT[Math.round(((HEAT.length - 1) * (similarities[at] - least)) / (most - least || 1))];
  return {
    layers: [filled(tiles, heat), filled(new Tiles(found.unreadable, size), () => UNREADABLE)],
    legend: [
      h("h3", {}, "Likeness"),
      ramp,
      h(".ramp-ends", {}, h("small", {}, `${least.toFixed(2)} least`), h("small", {}, `most ${most.toFixed(2)}`)),
      found.unreadable.length > 0 && key(".unreadable", "Unreadable", count(found.unreadable.length, "tile")),
      ...notes(found),
    ],
    say(point) {
      const at = tiles.at(point);
      return at == null ? null : `Likeness to the example: ${similarities[at].toFixed(2)}`;
    },
  };
}

// The user's own labels are solid squares with a white edge, whatever the opacity of the predictions around them.
export const labelLayer = (tiles, labelAt, colourOf) =>
  new Layer(tiles, (pen, at, x, y, width, height) => {
    const name = labelAt(at);
    if (!name) return;
    const side = Math.min(width, height, Math.max(6, Math.min(22, Math.round(0.5 * Math.min(width, height)))));
    const [left, top, edge] = [x + ((width - side) >> 1), y + ((height - side) >> 1), side > 9 ? 2 : 1];
    pen.fillStyle = "#fff";
    pen.fillRect(left, top, side, side);
    pen.fillStyle = colourOf(name);
    pen.fillRect(left + edge, top + edge, Math.max(1, side - 2 * edge), Math.max(1, side - 2 * edge));
  });

// Dims all but the selected tiles.
export const selectionLayer = (tiles, isSelected) => new Layer(tiles, (pen, at, ...box) => isSelected(at) && pen.clearRect(...box), "#000");
