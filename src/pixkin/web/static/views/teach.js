import { events, get, latest, slow } from "../api.js";
import { count, h, icon, iconButton, loading, notice, percent } from "../dom.js";
import { Grid } from "../grid.js";
import { label, selection } from "../labelling.js";
import { follow, patch } from "../live.js";
import { link } from "../router.js";
import { undoLatest } from "../writing.js";
import { nothingYet } from "./search.js";

function current(element, active) {
  element.setAttribute("aria-current", active && "page");
  return element;
}

/** The share of the unlabelled pictures that should be right, and what would raise it. */
function outlook({ classes, expected, expected_range: range, confused, more_labels_help: helps }) {
  const note = (text) => h("span.muted", {}, text);
  if (expected == null) {
    const why = classes.length ? "No prediction to judge" : "Label some pictures to see the accuracy to expect";
    return h(".accuracy", {}, h("strong", {}, "–"), note(why));
  }
  return h(
    ".accuracy",
    {},
    h("strong", {}, percent(expected)),
    note(`of the unlabelled should be right (${range.map(percent).join(" to ")})`),
    confused.length > 0 && note(`Most often confused: ${confused[0].join(" and ")}`),
    note(helps ? "More labels would help" : "More labels would change little"),
  );
}

export async function teach({ class: name, show }, signal) {
  const list = h("aside.classes");
  const row = (values, title, note, active) => current(link("a", "/teach", values, h("span", {}, title), h("small", {}, note)), active);
  await follow(signal, async () => {
    const report = await get("classes");
    const { classes, unknown } = report;
    patch(
      list,
      outlook(report),
      row({}, "Label next", "", !name && !show),
      classes.map((each) =>
        row({ class: each.name }, each.name, `${each.labelled.toLocaleString("en")} + ${each.predicted.toLocaleString("en")}`, each.name === name),
      ),
      unknown > 0 && row({ show: "unknown" }, "Like no class", unknown.toLocaleString("en"), show === "unknown"),
      classes.length > 0 && h("p.muted", {}, "labelled + predicted"),
    );
  });

  const queue = !name && !show;
  const reviewing = name && show !== "labelled";
  // The queue is a fresh choice each time, so it stands still while learning catches up, and while one picks from it.
  const source = queue
    ? { list: () => slow("suggestions", { doing: "Choosing pictures", signal }), hold: true, on: (now) => [now.change, now.files, !now.indexing] }
    : { load: (offset, limit) => get(show === "labelled" ? "images" : "predictions", { label: name, offset, limit }) };
  const summary = h("span.muted");
  const empty = () => {
    if (!latest.status?.images) return nothingYet();
    if (latest.status.learning && !queue) return loading("Learning from your labels…");
    return notice("check", queue ? "Everything has a label" : "Nothing here", queue ? "There is nothing left to teach." : "Label more pictures, and look again.");
  };
  const grid = new Grid({
    ...source,
    signal,
    empty,
    score: percent,
    onload: (total) =>
      (summary.textContent = queue
        ? "Select pictures, press L, and type their name"
        : count(total, "picture") + (reviewing ? ", least sure first" : "")),
  });

  // Predictions have no label, so Accept says that it saw none, and never replaces one.
  const accept = h("button.primary", { disabled: true, onclick: () => label(selection, name) }, icon("check"), "Accept selected");
  events.addEventListener("selection", () => (accept.disabled = !selection.size), { signal });
  const tab = (title, value) => current(link("a", "/teach", { class: name, show: value }, title), show === value);
  return [
    h(
      "header",
      {},
      h("h1", {}, name ?? (queue ? "Label next" : "Like no class")),
      summary,
      name && h(".tabs", {}, tab("Predicted", undefined), tab("Labelled", "labelled")),
      iconButton("undo", "Undo (Ctrl+Z)", undoLatest),
      h("button", { onclick: () => grid.selectAll() }, "Select all"),
      reviewing && accept,
    ),
    h(".split", {}, list, grid.element),
  ];
}
