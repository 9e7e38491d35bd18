import { countListed, events, get, latest, slow } from "../api.js";
import { count, current, h, icon, iconButton, loading, notice, sureness } from "../dom.js";
import { download, exportMenu, menu, menuItem } from "../export.js";
import { Grid } from "../grid.js";
import { label, selection } from "../labelling.js";
import { follow, patch } from "../live.js";
import { editNames, renameClass } from "../naming.js";
import { go, link } from "../router.js";
import { undoLatest } from "../writing.js";
import { nothingYet } from "./search.js";

// The share of the unlabelled pictures that should be right, and what would raise it. The range is rounded outward.
function outlook({ classes, unknown, expected, expected_range: range, confused, more_labels_help: helps }) {
  if (expected == null) {
    const why = classes.length ? "No prediction to judge" : "Label some pictures, or name the classes, to see the accuracy to expect";
    return h(".accuracy", {}, h("p", {}, h("strong", {}, "–"), why));
  }
  const unlabelled = classes.reduce((sum, { predicted }) => sum + predicted, unknown);
  const [low, high] = [Math.floor(100 * range[0]), Math.ceil(100 * range[1])];
  const share = h("strong", {}, sureness(expected));
  return h(
    ".accuracy",
    {},
    h("p", {}, share, `of the ${count(unlabelled, `unlabelled ${latest.status.noun}`)} should be right, likely ${low}% to ${high}%.`),
    unknown > 0 && h("p", {}, `That includes the ${unknown.toLocaleString("en")} like no class, and any kind that has no class counts as wrong.`),
    confused.length > 0 && h("p.advice", {}, `Most often confused: ${confused[0].join(" and ")}.`),
    h("p.advice", {}, helps ? "More labels would help." : "More labels would change little."),
  );
}

// Someone who deletes a wrongly labelled file may well think that its label went with it.
const missingLabels = (number) =>
  h("p.muted.missing-labels", {}, `Learned also from ${count(number, "label")} of missing files. To drop those of deleted files, plug in every drive, rescan, and run: pixkin forget --missing`);

// The API's filters and order for the pictures that a class's tab, or the list of those like no class, shows.
function filtersOf(name, show) {
  if (!name) return { known: false, sort: "confidence" };
  return show === "labelled" ? { label: name, sort: "id" } : { label: name, predicted: true, known: true, sort: "confidence" };
}

const taught = () => [
  menuItem("Labels", "CSV", () => download("labels")),
  menuItem("Predictions", "CSV", () => download("predictions")),
  menuItem("A folder for each class", "zip", () => download("classes")),
  menuItem("The model", "for other pictures", () => download("model")),
];

// `was` is the name that the class had before it was renamed here, so that the view can go back with an undo.
export async function teach({ class: name, show, was }, signal) {
  const [side, list] = [h("aside.teach-side"), h(".classes")];
  const row = (values, title, note, active) => current(link("a", "/teach", values, h("span", {}, title), h("small", {}, note)), active);
  let report;
  const exists = () => report.classes.some((each) => each.name === name);
  const renamed = (to) => signal.aborted || go("/teach", { class: to, show, was: name }, { replace: true });
  const rename = h("button", { onclick: () => renameClass(signal, name, () => report.classes, renamed) }, "Rename");
  const naming = h("button", { onclick: () => editNames(signal, () => report.names) });
  let reported;
  async function showClasses() {
    report = await get("classes");
    const { classes, unknown } = report;
    if (name && !exists() && classes.some((each) => each.name === was)) renamed(was);
    rename.hidden = !exists();
    naming.textContent = Object.keys(report.names).length ? "Edit the class names" : "Sort by class names";
    patch(
      list,
      row({}, "Label next", "", !name && !show),
      classes.map((each) =>
        row({ class: each.name }, each.name, `${each.labelled.toLocaleString("en")} + ${each.predicted.toLocaleString("en")}`, each.name === name),
      ),
      unknown > 0 && row({ show: "unknown" }, "Like no class", unknown.toLocaleString("en"), show === "unknown"),
      classes.length > 0 && h("p.muted", {}, "labelled + predicted"),
      naming,
    );
    patch(side, outlook(report), report.labels_missing > 0 && missingLabels(report.labels_missing), list);
  }
  await follow(signal, () => (reported = showClasses()));

  // On a phone the classes are a strip that scrolls sideways.
  const reveal = new ResizeObserver(() => {
    if (list.scrollWidth > list.clientWidth) list.querySelector("[aria-current=page]")?.scrollIntoView({ block: "nearest", inline: "center" });
  });
  reveal.observe(list);
  signal.addEventListener("abort", () => reveal.disconnect());

  const queue = !name && !show;
  const reviewing = name && show !== "labelled";
  async function load(offset, limit) {
    const page = await get(show === "labelled" ? "images" : "predictions", { label: name, offset, limit });
    if (!page.total) await reported.catch(() => {}); // an empty list says whether its class has gone
    return page;
  }
  // The queue is a fresh choice each time, so it stands still while learning catches up, and while one picks from it.
  const source = queue
    ? { list: () => slow("suggestions", { doing: "Choosing pictures", signal }), hold: true, on: (now) => [now.change, now.files, !now.indexing] }
    : { load };
  const summary = h("span.muted");
  const empty = () => {
    if (!latest.status?.images) return nothingYet();
    if (name && !exists()) return notice("teach", "There is no such class now", "It may have been renamed or merged.", link("a.button", "/history", {}, "See the history"));
    if (latest.status.learning && !queue) return loading("Learning from your labels…");
    return notice("check", queue ? "Everything has a label" : "Nothing here", queue ? "There is nothing left to teach." : "Label more pictures, and look again.");
  };
  const grid = new Grid({
    ...source,
    signal,
    empty,
    score: sureness,
    onload: (total) =>
      (summary.textContent = queue
        ? "Select pictures, press L, and type their name"
        : countListed(total) + (reviewing ? ", least sure first" : "")),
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
      rename,
      queue
        ? menu([icon("download"), "Export"], taught())
        : exportMenu(() => filtersOf(name, show), { more: [h("h3", {}, "The whole collection"), ...taught()] }),
      h("button", { onclick: () => grid.selectAll() }, "Select all"),
      reviewing && accept,
    ),
    h(".split", {}, side, grid.element),
  ];
}
