// The names of classes: a hint when a new one is nearly an old one, and the dialogs that rename and set them.

import { get } from "./api.js";
import { count, h } from "./dom.js";
import { follow, patch } from "./live.js";
import { modelOffer, readsWords } from "./model.js";
import { write } from "./writing.js";

const loosely = (name) => name.normalize().toLowerCase().replace(/[\s_-]+/g, "");

// A line under `input` that offers the name among `names()` from which its text differs only by case or spaces.
export function lookalikeHint(input, names) {
  const element = h("p.hint", { role: "status", hidden: true });
  function update() {
    const typed = input.value.trim().normalize();
    const other = typed && !names().includes(typed) && names().find((name) => loosely(name) === loosely(typed));
    const use = () => {
      input.value = other;
      input.focus();
      input.dispatchEvent(new Event("input"));
    };
    element.hidden = !other;
    if (other) patch(element, "This would be a new class.", h("button", { type: "button", onclick: use }, `Use “${other}”`));
  }
  input.addEventListener("input", update);
  return { element, update };
}

// A modal form that lasts until it is closed or `signal` aborts. `submit()` resolves to whether it may close.
function ask(signal, title, submit, ...children) {
  const closing = new AbortController();
  const onsubmit = async (event) => {
    event.preventDefault();
    if (await submit()) dialog.close();
  };
  const form = h("form", { onsubmit, autocomplete: "off" }, h("h2", {}, title), children);
  const dialog = h("dialog.question", { "aria-label": title }, form);
  dialog.addEventListener("close", () => (closing.abort(), dialog.remove()));
  signal.addEventListener("abort", () => dialog.close(), { signal: closing.signal });
  document.body.append(dialog);
  dialog.showModal();
  return closing.signal;
}

const cancel = (title = "Cancel") => h("button", { type: "button", onclick: (event) => event.target.closest("dialog").close() }, title);

// `classes` are those on show. If the new name is not among them but is taken by now, the server refuses to merge.
export function renameClass(signal, old, classes, renamed) {
  const others = () => classes().filter(({ name }) => name !== old);
  const input = h("input", { "aria-label": "New name", list: "other-classes", required: true, maxlength: 200, value: old });
  const hint = lookalikeHint(input, () => others().map(({ name }) => name));
  const [effect, confirm] = [h("p.muted"), h("button.primary")];
  let merge;
  function update() {
    const target = others().find(({ name }) => name === input.value.trim().normalize());
    merge = Boolean(target);
    confirm.textContent = merge ? "Merge" : "Rename";
    effect.textContent = merge
      ? `There is a class “${target.name}” already, with ${count(target.labelled, "label")}. Merge “${old}” into it? You can undo that.`
      : "To merge it into another class, give that one’s name.";
  }
  // Enter alone never merges: the name may have been typed with no look at what it would do.
  function confirmFirst(event) {
    if (event.key !== "Enter" || !merge || (event.target === confirm && !event.repeat)) return;
    event.preventDefault();
    effect.classList.add("hint");
    confirm.focus();
  }
  for (const control of [input, confirm]) control.addEventListener("keydown", confirmFirst);
  input.addEventListener("input", update);
  update();
  function submit() {
    const [name, merged] = [input.value.trim().normalize(), merge];
    const done = ({ notes }) => {
      renamed(name);
      return [`${merged ? `Merged “${old}” into` : `Renamed “${old}” to`} “${name}”`, ...notes].join(". ");
    };
    return name === old || write("labels/rename", { old, new: name, merge }, done);
  }
  const list = h("datalist", { id: "other-classes" }, others().map(({ name }) => h("option", { value: name })));
  ask(signal, `Rename or merge “${old}”`, submit, input, list, hint.element, effect, h(".answers", {}, cancel(), confirm));
  input.select();
}

// `names()` has the class names on show, each with the text that the model reads.
export function editNames(signal, names) {
  let seen = names();
  const spelt = () => Object.entries(seen).map(([name, text]) => (loosely(name) === loosely(text) ? name : `${name} = ${text}`)).join("\n");
  const box = h("textarea", { "aria-label": "Class names", rows: 8, placeholder: "gull\ntern\nwader = a small brown bird with long legs" }, spelt());
  const save = h("button.primary", {}, "Save the names");
  const changed = h("p.hint", { hidden: true });
  const fields = h(
    ".fields",
    {},
    h("p.muted", {}, "One a line, in English. Name every kind that you know of, and if a name says too little, describe it after “=”."),
    box,
    changed,
    h("p.muted", {}, "The pictures are sorted by these at once, and your labels correct that. To sort by labels alone, leave it empty."),
  );
  function submit() {
    const lines = box.value.split("\n").map((line) => line.trim()).filter(Boolean);
    const typed = lines.length === 1 && !Object.keys(seen).length; // a first try may be "gull, tern, heron"
    const refused = async ({ status }) => {
      if (status !== 409) return;
      const fresh = await get("classes").catch(() => null);
      if (!fresh) return;
      seen = fresh.names;
      patch(changed, `Saving again replaces the present names: ${Object.keys(seen).join(", ") || "none"}`).hidden = false;
    };
    const done = () => (lines.length ? "Saved the names" : "Cleared the names");
    return write("names", { names: lines, typed, seen }, done, { method: "PUT", undoable: false, refused });
  }
  const offer = h("div");
  const open = ask(signal, "Class names", submit, offer, fields, h(".answers", {}, cancel("Close"), save));
  offer.append(modelOffer(open, "Sorting by names"));
  follow(open, () => (fields.hidden = save.hidden = !readsWords()));
}
