// The selection, the bar that labels it, undo, and the toast that tells what happened.

import { announce, events, get, post } from "./api.js";
import { count, fill, h, iconButton } from "./dom.js";
import { go } from "./router.js";

const MOST_EXAMPLES = 200;
export const selection = new Set();
const changes = [];

export function select(ids, wanted = true) {
  for (const id of ids) selection[wanted ? "add" : "delete"](id);
  announce("selection");
}
export const clearSelection = () => select([...selection], false);

const toastBox = h(".toast", { role: "status", hidden: true });
let toastTimer;
export function toast(message, ...actions) {
  fill(toastBox, h("span", {}, message), actions).hidden = false;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (toastBox.hidden = true), 7000);
}

// Runs an action, and shows its error if it has one.
export const attempt = (action) => Promise.resolve().then(action).catch((error) => toast(error.message));

// Tells of a change that was made, and makes it the next to be undone.
export function offerUndo(change, message) {
  changes.push(change);
  toast(message, h("button", { onclick: undo }, "Undo"));
}

export const record = (request, name) =>
  attempt(async () => {
    const change = await request;
    if (change.undo) {
      const pictures = count(change.count, "picture");
      const replaced = change.replaced ? `, replacing ${count(change.replaced, "label")}` : "";
      offerUndo(change.undo, name ? `Labelled ${pictures} “${name}”${replaced}` : `Took the label off ${pictures}`);
    } else {
      toast(name ? "Nothing changed: they are labelled already" : "Nothing changed: they have no label");
    }
    clearSelection();
    announce("labels");
  });

export const label = (ids, name) => record(post("labels", { ids: [...ids], label: name }), name);

export const undo = () =>
  attempt(async () => {
    if (!changes.length) return toast("There is nothing to undo");
    const change = changes.pop();
    const { restored, kept } = await post(`history/${change}/undo`).catch((error) => {
      changes.push(change);
      throw error;
    });
    toast(`Restored ${count(restored, "picture")}${kept ? `, and left ${count(kept, "later label")} alone` : ""}`);
    announce("labels");
  });

const names = h("datalist", { id: "class-names" });
async function listNames() {
  fill(names, (await get("classes")).classes.map(({ name }) => h("option", { value: name })));
}

export function nameForm(action, submit, value = "") {
  const onfocus = () => attempt(listNames);
  const input = h("input", { list: names.id, placeholder: "Name…", "aria-label": "Label", required: true, maxlength: 200, value, onfocus });
  const onsubmit = (event) => {
    event.preventDefault();
    submit(input.value.trim());
    input.blur(); // or Ctrl+Z would undo the typing, not the label
  };
  return h("form.naming", { onsubmit, autocomplete: "off" }, input, h("button.primary", {}, action));
}

export function selectionBar() {
  const total = h("strong");
  const form = nameForm("Label", (name) => label(selection, name).then(() => form.reset()));
  const similar = () => {
    const step = Math.ceil(selection.size / MOST_EXAMPLES);
    go("/search", { like: [...selection].filter((_, index) => index % step === 0) });
  };
  const bar = h(
    ".selection-bar",
    { role: "toolbar", "aria-label": "Selection", hidden: true },
    iconButton("close", "Clear the selection (Esc)", clearSelection),
    total,
    form,
    h("button", { onclick: () => label(selection, null) }, "Remove label"),
    h("button", { onclick: similar }, "Find similar"),
  );
  events.addEventListener("selection", () => {
    const returning = !selection.size && bar.contains(document.activeElement);
    bar.hidden = !selection.size;
    total.textContent = `${selection.size.toLocaleString("en")} selected`;
    if (returning) document.querySelector(".grid")?.focus();
  });
  addEventListener("keydown", (event) => {
    if (document.querySelector("dialog[open]")) return;
    if (event.key === "Escape") clearSelection();
    if (event.target.matches("input, select")) return;
    const command = event.ctrlKey || event.metaKey;
    if (event.key === "z" && command) undo();
    else if (event.key === "l" && !command && selection.size) form.elements[0].focus();
    else return;
    event.preventDefault();
  });
  return h(".floating", {}, toastBox, bar, names);
}
