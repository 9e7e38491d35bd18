// The filters and the order of a list. They live in the address, under the API's own names.

import { latest } from "./api.js";
import { choice, h } from "./dom.js";
import { patch } from "./live.js";
import { parameters } from "./router.js";

const FILTERS = ["folder", "label", "unlabelled", "name", "since", "until"];
export const SORTS = { name: "Name", path: "Path", taken: "Time taken", size: "File size", pixels: "Pixels", label: "Label" };
const FITTED_SORTS = { tree: "Similar together", confidence: "Least sure prediction" };

export const isOn = (value) => value === "true";
export const isFiltered = (values) => FILTERS.some((key) => values[key]);

// What carries over from an address to the search by one of its pictures. A name served only to find that picture.
export const narrowing = (values) => ({ ...Object.fromEntries([...FILTERS, "once"].map((key) => [key, values[key]])), name: null });

// The filters of an address, for the API.
export const filtersOf = ({ folder, label, unlabelled, name, since, until }) => ({
  folder: folder && Number(folder),
  unlabelled: isOn(unlabelled) || undefined,
  label,
  name: name && !/[*?]/.test(name) ? `*${name}*` : name,
  since,
  until,
});

// `set(values)` changes the address. The bar stays as the list changes, and so keeps the focus and what is being typed.
// Call `update({classes, folders, searching, sorted})` whenever one of those or the address has changed.
export function filterBar(set) {
  const field = (key, title, placeholder, hint) => {
    const onchange = (event) => set({ [key]: event.target.value.trim() });
    const input = h("input", { type: "search", name: key, value: parameters()[key], placeholder, title: hint, maxlength: key === "name" ? 1000 : 32, onchange });
    input.addEventListener("input", (event) => input.value || onchange(event)); // its own button empties it
    return h("label", {}, title, input);
  };
  const fields = [
    field("name", "Name", "any", "A part of the file's name, or a pattern in which * stands for anything"),
    field("since", "Taken from", "year-month", "A year, a month or a day, such as 2024-05-31"),
    field("until", "to", "year-month", "A year, a month or a day, which counts to its end"),
  ];
  const controls = h(".filter-controls");
  const opener = h("button.filter-opener", { "aria-expanded": "false" });
  opener.onclick = () => opener.setAttribute("aria-expanded", element.classList.toggle("open"));
  const element = h(".filters", {}, controls);

  function update({ classes, folders, searching, sorted }) {
    const values = parameters();
    const toggle = (title, key, others = {}) =>
      h("button", { "aria-pressed": `${isOn(values[key])}`, onclick: () => set({ [key]: isOn(parameters()[key]) ? null : true, ...others }) }, title);
    const labels = [["", "Any label"], ...classes.map(({ name }) => [name, name])];
    const places = [["", "All folders"], ...folders.map(({ id, name }) => [id, name])];
    const fitted = searching || isOn(values.once) ? [] : Object.entries(FITTED_SORTS).filter(([key]) => key === "tree" || classes.length);
    const sorts = [["", searching ? "Best first" : "As indexed"], ...Object.entries(SORTS), ...fitted];
    patch(
      controls,
      folders.length > 1 && choice("Folder", places, values.folder, (folder) => set({ folder })),
      classes.length > 0 && choice("Label", labels, values.label, (label) => set({ label, unlabelled: null })),
      (classes.length > 0 || values.unlabelled) && toggle("Unlabelled", "unlabelled", { label: null }),
      fields,
      latest.status?.tiled && toggle(searching ? "Best tile of each picture" : "Whole pictures", "once"),
      sorted && [choice("Order", sorts, sortOf(values, searching), (sort) => set({ sort })), toggle("Reversed", "reverse")],
    );
    const active = FILTERS.filter((key) => values[key]).length;
    opener.textContent = active ? `Filters (${active})` : "Filters";
  }
  function clear() {
    for (const field of fields) field.control.value = "";
    set(Object.fromEntries(FILTERS.map((key) => [key, null])));
  }
  const clearButton = () => h("button.primary", { onclick: clear }, "Clear the filters");
  return { element, opener, update, clearButton };
}

// The address's order, unless this kind of list cannot have it.
export const sortOf = ({ sort, once }, searching) =>
  Object.hasOwn(SORTS, sort) || (Object.hasOwn(FITTED_SORTS, sort) && !searching && !isOn(once)) ? sort : undefined;
