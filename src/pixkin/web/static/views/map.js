import { latest, slow, thumbnail } from "../api.js";
import { choice, count, h, icon, iconButton, notice, percent, picture } from "../dom.js";
import { follow, patch } from "../live.js";
import { COLOURS, Plane } from "../plane.js";
import { change } from "../router.js";
import { nothingYet } from "./search.js";

const COLOURINGS = [["branch", "Colour by branch"], ["label", "Colour by label"], ["predicted", "Colour by prediction"]];

export async function map({ x = 1, y = 2, colour = "branch" }, signal) {
  const [view, header, area] = [h(".view"), h("header"), h(".map")];
  let plane;
  const toggle = (key, ...content) => {
    const onclick = () => {
      button.setAttribute("aria-pressed", (plane[key] = !plane[key]));
      plane.invalidate();
    };
    const button = h("button", { "aria-pressed": "false", onclick }, content);
    return button;
  };
  const [naming, lassoing] = [toggle("naming", "Attributes"), toggle("lassoing", icon("lasso"), "Lasso")];
  const zoom = h(".zoom", {}, iconButton("plus", "Zoom in", () => plane.zoom(1.6)), iconButton("minus", "Zoom out", () => plane.zoom(1 / 1.6)));

  await follow(signal, async () => {
    const data = await slow("map", { values: { x, y, colour }, doing: "Drawing the map", signal });
    if (!data.total) {
      return patch(view, latest.status?.images ? notice("map", "Too few pictures", "A map needs three or more different ones.") : nothingYet());
    }
    if (plane) plane.show(data);
    else plane = new Plane(data, signal);
    const axes = (title) => data.axes.map(({ share }, index) => [index + 1, `${title}: factor ${index + 1} (${percent(share)})`]);
    const end = (side, number, which) => {
      const axis = data.axes[Math.min(number, data.axes.length) - 1];
      return h(`.axis-end.${side}`, {}, h("span", {}, axis[which].map((id) => picture(thumbnail(id)))), axis[`${which}_name`]);
    };
    const sample = data.ids.length < data.total ? `${data.ids.length.toLocaleString("en")} of ` : "";
    patch(
      header,
      h("h1", {}, "Map"),
      h("span.muted", {}, sample + count(data.total, "picture")),
      choice("Horizontal axis", axes("Across"), x, (value) => change({ x: value })),
      choice("Vertical axis", axes("Up"), y, (value) => change({ y: value })),
      choice("Colour", COLOURINGS, colour, (value) => change({ colour: value })),
      data.attributes.length > 0 && naming,
      lassoing,
    );
    const ends = [end("left", x, "low"), end("right", x, "high"), end("bottom", y, "low"), end("top", y, "high")];
    patch(area, plane.canvas, ends, legend(data.legend, colour), zoom);
    patch(view, header, area);
  });
  return view;
}

function legend(names, colour) {
  const entries = names.map((name, index) => {
    const dot = h("i");
    dot.style.background = COLOURS[index];
    return h("span", {}, dot, colour === "branch" ? h("code", {}, name) : name);
  });
  return h(".legend", {}, entries.length ? entries : "No labels yet");
}
