// The selection, the bar that labels it, and the labels that the user has seen on it.

import { announce, countListed, events, get, post } from "./api.js";
import { count, fill, h, iconButton } from "./dom.js";
import { asShown, exportMenu } from "./export.js";
import { follow } from "./live.js";
import { attempt, messages } from "./messages.js";
import { lookalikeHint } from "./naming.js";
import { focusView } from "./places.js";
import { go, isSearching } from "./router.js";
import { undoLatest, write } from "./writing.js";

const MOST_EXAMPLES = 200;
const SETTLING = 100; // milliseconds for which the selection must stand still before its labels are looked up

export const selection = new Set();
const seen = new Map(); // the labels that the bar says would be replaced, by id
const shown = new Map(); // the items as they were listed, by id, since exact copies share one

// `pictures` are ids, or items {id, file, label} whose labels are on show.
export function select(pictures, wanted = true) {
  for (const picture of pictures) {
    const id = picture.id ?? picture;
    selection[wanted ? "add" : "delete"](id);
    if (wanted && picture.file) shown.set(id, picture);
    else shown.delete(id);
    if (wanted && picture.label) seen.set(id, picture.label);
    else if (!wanted) seen.delete(id);
  }
  if (!selection.size) seen.clear();
  announce("selection");
}
export const clearSelection = () => select([...selection], false);

// What to tell the user of the reply to a change of labels.
export function relabelled({ count: total, replaced, undo, notes = [] }, name) {
  if (!undo) return `Nothing changed: they ${name ? "are labelled already" : "have no label"}`;
  const things = location.pathname === "/large" ? count(total, "tile") : countListed(total);
  if (!name) return `Took the label off ${things}`;
  const done = `Labelled ${things} “${name}”${replaced ? `, replacing ${count(replaced, "label")}` : ""}`;
  return [done, ...notes].join(". ");
}

// The field `seen` of a request, from [id, label] pairs.
function seenField(labels) {
  const ids = Object.create(null);
  for (const [id, name] of labels) if (name) (ids[name] ??= []).push(id);
  return ids;
}

// Gives pictures a label, or with null takes it off. `labels` are the [id, label] pairs that the user saw. No other
// label is ever replaced: the server refuses instead. Resolves to whether it succeeded.
export function label(pictures, name, labels = []) {
  const ids = [...pictures];
  return write("labels", { ids, label: name, seen: seenField(labels) }, (reply) => {
    select(ids, false);
    return relabelled(reply, name);
  });
}

const names = h("datalist", { id: "class-names" });
async function listNames() {
  fill(names, (await get("classes")).classes.map(({ name }) => h("option", { value: name })));
}

// `submit(name)` resolves to whether it succeeded. If not, the text stays. If so, it goes back to `value`.
export function nameForm(action, submit, value = "") {
  const onfocus = () => listNames().then(hint.update).catch(() => {}); // they are only hints
  const input = h("input", { list: names.id, placeholder: "Name…", "aria-label": "Label", required: true, maxlength: 200, value, onfocus });
  const hint = lookalikeHint(input, () => [...names.options].map((option) => option.value));
  const onsubmit = async (event) => {
    event.preventDefault();
    const focused = document.activeElement === input;
    const sent = submit(input.value.trim());
    if (focused) focusView(); // or Ctrl+Z would undo the typing, not the label
    if (await sent) form.reset();
    else if (focused) input.focus();
    hint.update();
  };
  const form = h("form.naming", { onsubmit, autocomplete: "off" }, input, h("button.primary", {}, action), hint.element);
  return form;
}

export function selectionBar() {
  const [total, replacing] = [h("strong"), h("span.muted")];
  const form = nameForm("Label", (name) => label(selection, name, seen));
  const remove = h("button", { onclick: () => label(selection, null, seen) }, "Remove label");
  const similar = () => {
    const step = Math.ceil(selection.size / MOST_EXAMPLES);
    go("/search", { like: [...selection].filter((_, index) => index % step === 0) });
  };
  const bar = h(
    ".selection-bar",
    { role: "toolbar", "aria-label": "Selection", hidden: true },
    iconButton("close", "Clear the selection (Esc)", clearSelection),
    total,
    replacing,
    form,
    remove,
    h("button", { onclick: similar }, "Find similar"),
    exportMenu(() => asShown([...selection].map((id) => shown.get(id) ?? { id }), isSearching())),
  );
  function draw() {
    bar.hidden = !selection.size;
    total.textContent = `${selection.size.toLocaleString("en")} selected`;
    replacing.textContent = seen.size ? `${count(seen.size, "label")} would be replaced` : "";
    remove.disabled = replacing.hidden = !seen.size;
  }
  let [version, timer] = [0];
  async function lookUp() {
    if (!selection.size) return;
    const asked = ++version;
    const { labels, gone } = await post("labels/lookup", { ids: [...selection] });
    if (asked !== version) return;
    seen.clear();
    for (const [name, ids] of Object.entries(labels)) for (const id of ids) seen.set(id, name);
    if (gone.length) select(gone, false);
    draw();
  }
  follow(new AbortController().signal, lookUp);
  events.addEventListener("selection", () => {
    version++;
    clearTimeout(timer);
    timer = setTimeout(() => attempt(lookUp), SETTLING);
    draw();
  });
  addEventListener("keydown", (event) => {
    if (document.querySelector("dialog[open], .menu:popover-open")) return;
    if (event.key === "Escape") clearSelection();
    if (event.target.matches("input, select, textarea")) return;
    const command = event.ctrlKey || event.metaKey;
    if (event.key === "z" && command) event.repeat || undoLatest();
    else if (event.key === "l" && !command && selection.size) form.elements[0].focus();
    else return;
    event.preventDefault();
  });
  return h(".floating", {}, messages, bar, names);
}
