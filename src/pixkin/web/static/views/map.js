import { countListed, latest, slow, thumbnail } from "../api.js";
import { colourOf } from "../colours.js";
import { choice, current, h, icon, iconButton, notice, percent, picture } from "../dom.js";
import { clearSelection, select } from "../labelling.js";
import { follow, patch } from "../live.js";
import { attempt } from "../messages.js";
import { Plane } from "../plane.js";
import { change, link } from "../router.js";
import { selectionTray } from "../tray.js";
import { nothingYet } from "./search.js";

const COLOURINGS = [["branch", "Colour by branch"], ["label", "Colour by label"], ["predicted", "Colour by prediction"]];

// An address that names a factor shows the factor plane. Any other shows the layout.
export async function map(values, signal) {
  const layout = !values.x && !values.y;
  const { x = 1, y = 2 } = values;
  let { colour = "branch" } = values;
  const [view, header, area, key] = [h(".view"), h("header"), h(".map"), h(".legend", { role: "group", "aria-label": "Legend" })];
  const atlas = h(".atlas", {}, area, h("aside", {}, key, selectionTray(signal)));
  let plane, data;
  const toggle = (name, pressed, ...content) => {
    const onclick = () => {
      button.setAttribute("aria-pressed", (plane[name] = !plane[name]));
      plane.invalidate();
    };
    const button = h("button", { "aria-pressed": `${pressed}`, onclick }, content);
    return button;
  };
  const toggles = [toggle("picturing", true, "Thumbnails"), toggle("naming", false, "Landmarks"), toggle("lassoing", false, icon("lasso"), "Lasso")];
  const zoom = h(".zoom", {}, iconButton("plus", "Zoom in", () => plane.zoom(1.6)), iconButton("minus", "Zoom out", () => plane.zoom(1 / 1.6)));
  const colours = choice("Colour", COLOURINGS, colour, (value) => {
    change({ colour: (colour = value) }, { drawn: true }); // so that the view and the selection stay
    attempt(update);
  });
  const tab = (title, open, axes) => current(link("a", "/map", { ...axes, colour }, title), open);
  const entry = (name, group) => {
    const onclick = () => {
      clearSelection();
      select(data.ids.filter((_, index) => data.groups[index] === group));
    };
    const sample = group < 0 ? h("i") : picture(thumbnail(data.typical[group]));
    sample.loading = "lazy";
    const button = h("button", { onclick, title: `Select: ${name}`, "data-group": group }, sample, h("span", {}, name));
    button.style.setProperty("--ink-of-group", colourOf(group));
    return button;
  };

  let asked = 0;
  async function update() {
    const mine = ++asked;
    const reply = await slow("map", { values: layout ? { layout, colour } : { x, y, colour }, doing: "Drawing the map", signal });
    if (mine !== asked) return;
    data = reply;
    if (!data.total) {
      return patch(view, latest.status?.images ? notice("map", "Too few pictures", "Factors need three or more different ones.") : nothingYet());
    }
    if (plane) plane.show(data);
    else plane = new Plane(data, signal);
    const axes = (title) => data.axes.map(({ share }, index) => [index + 1, `${title}: factor ${index + 1} (${percent(share)})`]);
    const ends = [["left", x, "low"], ["right", x, "high"], ["bottom", y, "low"], ["top", y, "high"]].map(([side, number, which], index) => {
      const axis = data.axes[Math.min(number, data.axes.length) - 1];
      return axis && h(`.axis-end.${side}`, {}, h("span", {}, axis[which].map((id) => picture(thumbnail(id)))), data.ends[index]);
    });
    const sample = data.ids.length < data.total ? `${data.ids.length.toLocaleString("en")} of ` : "";
    patch(
      header,
      h("h1", {}, "Map"),
      h("span.muted", {}, sample + countListed(data.total)),
      h(".tabs", {}, tab("Neighbours", layout), tab("Factors", !layout, { x, y })),
      !layout && choice("Horizontal axis", axes("Across"), x, (value) => change({ x: value })),
      !layout && choice("Vertical axis", axes("Up"), y, (value) => change({ y: value })),
      colours,
      ...toggles,
    );
    patch(area, plane.canvas, ends, zoom);
    patch(
      key,
      data.legend.map(entry),
      data.groups.includes(-1) && entry(colour === "label" ? "No label" : "No class", -1),
      h("p.muted", {}, "Words such as “darker” compare with the collection’s median picture."),
    );
    patch(view, header, atlas);
  }
  await follow(signal, update);
  return view;
}
