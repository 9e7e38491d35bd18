// The frame around the views: navigation, the server's status, the theme, and pictures that are dropped or pasted.

import { announce, events } from "./api.js";
import { dialog, showDetail } from "./detail.js";
import { count, current, failure, fill, h, icon, iconButton, loading } from "./dom.js";
import { clearSelection, selectionBar } from "./labelling.js";
import { onChange, patch, watch } from "./live.js";
import { keepFocus, keepScroll } from "./places.js";
import { change, link, parameters } from "./router.js";
import { audit } from "./views/audit.js";
import { docs } from "./views/docs.js";
import { duplicates } from "./views/duplicates.js";
import { history } from "./views/history.js";
import { large } from "./views/large.js";
import { map } from "./views/map.js";
import { problemLines, problems } from "./views/problems.js";
import { search, searchWithFile } from "./views/search.js";
import { teach } from "./views/teach.js";
import { tree } from "./views/tree.js";
import { rescan } from "./writing.js";

const VIEWS = { search, teach, tree, map, duplicates, large, audit, history, problems, docs };
const TITLES = { search: "Search", teach: "Teach", tree: "Tree", map: "Map", duplicates: "Duplicates", large: "Large", audit: "Audit", history: "History", docs: "API" };
const UNLISTED = { problems: "Problems" }; // views that the navigation does not show
const root = document.documentElement;

const links = Object.fromEntries(
  Object.entries(TITLES).map(([name, title]) => [name, link(`a.to-${name}`, `/${name}`, {}, icon(name), h("span", {}, title))]),
);
const [main, state, banner] = [h("main"), h(".state"), h(".banner", { role: "alert", hidden: true })];

function toggleTheme() {
  const dark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = localStorage.theme = dark ? "light" : "dark";
  announce("theme");
}

let shown = { address: null, leave: new AbortController() };
async function route({ again = false, drawn = false } = {}) {
  const values = parameters();
  delete values.view; // opening a picture must not redraw the page behind it
  const name = location.pathname.slice(1) || "search";
  const address = JSON.stringify([name, values]);
  showDetail();
  if (drawn) shown.address = address;
  if (address === shown.address && !again) return;
  shown.leave.abort();
  shown = { address, leave: new AbortController() };
  const { signal } = shown.leave;
  clearSelection();
  document.title = `${TITLES[name] ?? UNLISTED[name]} · pixkin`;
  for (const [key, element] of Object.entries(links)) current(element, key === name);
  const slow = setTimeout(() => signal.aborted || fill(main, loading()), 200);
  const made = await VIEWS[name](values, signal).catch((error) => {
    onChange(signal, () => route({ again: true }));
    return failure(error, () => route({ again: true }));
  });
  clearTimeout(slow);
  if (signal.aborted) return;
  fill(main, made);
  keepScroll(main, signal);
}

function showStatus({ name, images, problems: counts, indexing, adding, learning, tiled, tiles, error }) {
  fill(banner, error).hidden = !error;
  if (name == null) return; // the server is not answering
  links.large.hidden = !tiled;
  const progress = indexing?.total ? { max: indexing.total, value: indexing.done } : {};
  const detail = indexing?.total ? ` ${indexing.done.toLocaleString("en")} of ${indexing.total.toLocaleString("en")}` : "…";
  patch(
    state,
    h("strong", { title: name }, name),
    h("span", { title: "The views show exact copies as one picture" }, count(images, "file"), tiled && `, with ${count(tiles, "tile")}`),
    problemLines({ ...counts, ...(indexing && { unfinished: 0 }) }).map((line) => link("a.problem", "/problems", {}, line)),
    indexing && [h("progress", { ...progress, "aria-label": "Indexing" }), h("span", {}, indexing.stage + detail)],
    adding && h("span.busy", {}, h(".spinner"), "Adding the model for words"),
    learning && h("span.busy", {}, h(".spinner"), "Learning"),
  );
}

function acceptFiles() {
  const hasFiles = (event) => event.dataTransfer.types.includes("Files");
  addEventListener("dragover", (event) => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    root.classList.add("dropping");
  });
  addEventListener("dragleave", (event) => event.relatedTarget || root.classList.remove("dropping"));
  addEventListener("drop", (event) => {
    if (!hasFiles(event)) return; // text may be dropped into a field
    event.preventDefault();
    root.classList.remove("dropping");
    searchWithFile(event.dataTransfer.files[0]);
  });
  addEventListener("paste", ({ target, clipboardData }) => {
    // What is copied from a spreadsheet or a document may come with a picture of itself.
    const isTyping = target.matches?.("input, textarea") && clipboardData.getData("text/plain");
    if (!isTyping) searchWithFile(clipboardData.files[0]);
  });
}

if (localStorage.theme) root.dataset.theme = localStorage.theme;
if (parameters().token) change({ token: null }, { replace: true });
const tools = [
  iconButton("rescan", "Rescan the folders", rescan),
  iconButton("theme", "Light or dark", toggleTheme),
];
fill(
  document.body,
  h(
    "nav",
    {},
    link("a.brand", "/", {}, h("img", { src: "/static/logo.svg", alt: "" }), "pixkin"),
    Object.values(links),
    state,
    h(".tools", {}, tools),
  ),
  h(".content", {}, banner, main, selectionBar()),
  h(".drop-hint", {}, icon("upload"), "Drop a picture to search with it"),
  dialog,
);
acceptFiles();
keepFocus();
events.addEventListener("route", ({ detail }) => route(detail ?? {}));
events.addEventListener("status", ({ detail }) => showStatus(detail));
await watch();
route();
