// Getting pictures and what was taught out of the page. For a view's toolbar, make this once, outside `update`:
//
//   exportMenu(() => asShown(items))           these very files, in this order; `grid.listed` has those of a `list` grid
//   exportMenu(() => ({ label, folder, sort }))  all that pass the API's filters, in that order
//
// `more` adds entries, made with `menuItem`.

import { authorised, keyed } from "./access.js";
import { latest, slow } from "./api.js";
import { count, h, icon } from "./dom.js";
import { attempt, complain, toast } from "./messages.js";

const MARGIN = 6; // pixels

const NOUNS = { paths: "path", pictures: "row", files: "picture", labels: "label", predictions: "prediction", classes: "picture" };

const leftOut = ({ skipped, reason }) => `Left out ${count(skipped, "picture")}${skipped > 1 ? ", such as" : ","} ${reason}.`;

async function prepare(what, wanted) {
  const ready = await slow("downloads", { body: { ...wanted, what }, doing: "Preparing the export" });
  if (ready.count) return ready;
  if (ready.skipped) throw new Error(`There is nothing to export. ${leftOut(ready)}`);
  throw new Error(`There are no ${what === "labels" || what === "predictions" ? what : "pictures"} to export.`);
}

function save(ready, what) {
  const { id, name, count: total, skipped } = ready;
  h("a", { href: keyed(`/api/downloads/${id}`), download: name }).click();
  const said = `Downloading ${name}${NOUNS[what] ? `, with ${count(total, NOUNS[what].replace("picture", latest.status.noun))}` : ""}`;
  if (skipped) complain(new Error(`${said}. ${leftOut(ready)}`));
  else toast(said);
}

export const download = (what, wanted = {}) => attempt(async () => save(await prepare(what, wanted), what));

// For a route of its own that gets a file ready. `request` is as for `slow`.
export const downloadFrom = (path, request) => attempt(async () => save(await slow(path, { method: "POST", ...request })));

const copyPaths = (wanted) =>
  attempt(async () => {
    const ready = await prepare("paths", wanted);
    const reply = await authorised(`/api/downloads/${ready.id}`);
    if (!reply.ok) throw new Error((await reply.json()).detail);
    const text = (await reply.text()).replace(/\n$/, "");
    try {
      await navigator.clipboard.writeText(text);
    } catch {
      return save(ready, "paths"); // a page that comes by plain HTTP from another machine has no clipboard
    }
    toast(`Copied ${count(ready.count, "path")}`);
  });

// What to export, for items of a list. With `scored`, they are matches, and the table has their scores.
export function asShown(items, scored = false) {
  const column = (name) => Object.fromEntries(items.filter((item) => item[name] != null).map((item) => [item.id, item[name]]));
  return { ids: items.map(({ id }) => id), files: column("file"), scores: scored ? column("score") : {} };
}

export const menuItem = (title, hint, onclick) => h("button", { type: "button", onclick }, title, h("small", {}, hint));

// A button that opens a list of buttons. The browser closes it on Esc or a click elsewhere.
export function menu(face, ...entries) {
  const list = h(".menu", { popover: "auto" }, ...entries);
  const opener = h("button", { type: "button", "aria-haspopup": "true" }, face);
  opener.popoverTargetElement = list;
  function place() {
    const { top, bottom, right } = opener.getBoundingClientRect();
    const above = top > innerHeight / 2;
    list.style.top = above ? "auto" : `${bottom + MARGIN}px`;
    list.style.bottom = above ? `${innerHeight - top + MARGIN}px` : "auto";
    list.style.left = `clamp(${MARGIN}px, ${right}px - var(--width), 100vw - var(--width) - ${MARGIN}px)`;
    list.style.maxHeight = `${(above ? top : innerHeight - bottom) - 2 * MARGIN}px`;
  }
  list.addEventListener("beforetoggle", ({ newState }) => {
    if (newState !== "open") return removeEventListener("resize", place);
    place();
    addEventListener("resize", place);
  });
  list.addEventListener("toggle", ({ newState }) => newState === "open" && list.querySelector("button")?.focus());
  list.addEventListener("click", (event) => event.target.closest("button") && list.hidePopover());
  list.addEventListener("keydown", (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!step) return;
    const buttons = [...list.querySelectorAll("button")];
    buttons.at((buttons.indexOf(event.target) + step) % buttons.length).focus();
    event.preventDefault();
  });
  return h("span.menu-holder", {}, opener, list);
}

export const exportMenu = (wanted, { title = "Export", more = [] } = {}) =>
  menu(
    [icon("download"), title],
    menuItem("Copy the paths", "one a line", () => copyPaths(wanted())),
    menuItem("Download a table", "CSV", () => download("pictures", wanted())),
    menuItem("Download the files", "zip", () => download("files", wanted())),
    more,
  );
