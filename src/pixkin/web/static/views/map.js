import { announce, events, get, latest, thumbnail } from "../api.js";
import { choice, count, fill, h, icon, iconButton, notice, percent, picture } from "../dom.js";
import { attempt } from "../labelling.js";
import { COLOURS, Plane } from "../plane.js";
import { change } from "../router.js";
import { nothingYet } from "./search.js";

export async function map({ x = 1, y = 2, colour = "branch" }, signal) {
  const load = () => get("map", { x, y, colour });
  const data = await load();
  if (!data.total) {
    events.addEventListener("changed", () => announce("refresh"), { signal });
    return latest.status?.images ? notice("map", "Too few pictures", "A map needs three or more different ones.") : nothingYet();
  }
  const plane = new Plane(data, signal);
  const legend = h(".legend");
  function showLegend({ legend: names }) {
    const entries = names.map((name, index) => {
      const dot = h("i");
      dot.style.background = COLOURS[index];
      return h("span", {}, dot, colour === "branch" ? h("code", {}, name) : name);
    });
    fill(legend, entries.length ? entries : "No labels yet");
  }
  showLegend(data);
  const recolour = () =>
    attempt(async () => {
      const fresh = await load();
      plane.show(fresh);
      showLegend(fresh);
    });
  if (colour !== "branch") for (const type of ["labels", "learned"]) events.addEventListener(type, recolour, { signal });

  const toggle = (key, ...content) => {
    const onclick = () => {
      button.setAttribute("aria-pressed", (plane[key] = !plane[key]));
      plane.invalidate();
    };
    const button = h("button", { "aria-pressed": `${plane[key]}`, onclick }, content);
    return button;
  };
  const axes = (title) => data.axes.map(({ share }, index) => [index + 1, `${title}: factor ${index + 1} (${percent(share)})`]);
  const end = (side, number, which) => {
    const axis = data.axes[Math.min(number, data.axes.length) - 1];
    return h(`.axis-end.${side}`, {}, h("span", {}, axis[which].map((id) => picture(thumbnail(id)))), axis[`${which}_name`]);
  };
  const sample = data.ids.length < data.total ? `${data.ids.length.toLocaleString("en")} of ` : "";
  const colours = [["branch", "Colour by branch"], ["label", "Colour by label"], ["predicted", "Colour by prediction"]];
  return [
    h(
      "header",
      {},
      h("h1", {}, "Map"),
      h("span.muted", {}, sample + count(data.total, "picture")),
      choice("Horizontal axis", axes("Across"), x, (value) => change({ x: value })),
      choice("Vertical axis", axes("Up"), y, (value) => change({ y: value })),
      choice("Colour", colours, colour, (value) => change({ colour: value })),
      data.attributes.length > 0 && toggle("naming", "Attributes"),
      toggle("lassoing", icon("lasso"), "Lasso"),
    ),
    h(
      ".map",
      {},
      plane.canvas,
      [end("left", x, "low"), end("right", x, "high"), end("bottom", y, "low"), end("top", y, "high")],
      legend,
      h(".zoom", {}, iconButton("plus", "Zoom in", () => plane.zoom(1.6)), iconButton("minus", "Zoom out", () => plane.zoom(1 / 1.6))),
    ),
  ];
}
