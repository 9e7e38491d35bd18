import { countListed, events, get, latest, post, slow, upload } from "../api.js";
import { choice, count, failure, fill, h, icon, iconButton, loading, notice, sureness } from "../dom.js";
import { examplesPanel, hasLead } from "../examples.js";
import { asShown, exportMenu } from "../export.js";
import { filterBar, filtersOf, isFiltered, isOn, narrowing, sortOf, SORTS } from "../filters.js";
import { Grid } from "../grid.js";
import { clearSelection } from "../labelling.js";
import { follow, onChange, patch } from "../live.js";
import { attempt, complain } from "../messages.js";
import { modelOffer, readsWords } from "../model.js";
import { change, go, numbers, openDetail, parameters } from "../router.js";
import { sourceList } from "../sources.js";

const MATCHES = 400;
const SORTED_BY_WORDS = 24; // about a screen: few pictures fit a text, and another order would mix them with all the rest
const ABOUT_RANKING = {
  auto: "A score is the likeness to the nearest example, and 1 for the same picture. Best match also weighs each picture’s neighbours, your marks and your labels, so its scores are not in order. By look goes by likeness alone.",
  class: "A score is the likeness to the nearest example. The nearest class comes first, so the scores are not in order.",
};
const ABOUT_WORDS = "Something always comes first, even if no picture shows it. A score is a cosine, not a probability: it is small even for a right match.";

export function examples() {
  const { like, unlike, upload, region, text } = parameters();
  return { like: numbers(like), unlike: numbers(unlike), upload, region: region ? numbers(region) : undefined, text };
}

export const searchWithFile = (file) => file && attempt(async () => go("/search", { upload: (await upload(file)).id }));

export const nothingYet = () =>
  latest.status?.indexing
    ? loading("Indexing. The first pictures will be here in a moment.")
    : notice("picture", "No pictures yet", "Add some with: pixkin index FOLDER");

// Takes out of the address whatever has gone, and says what that was. Returns whether anything had.
async function dropWhatHasGone({ like, unlike, upload }, { label, folder, by }, { classes, folders }, signal) {
  const ids = [...like, ...unlike].filter((id) => Number.isSafeInteger(id) && id > 0);
  const gone = ids.length ? (await post("labels/lookup", { ids })).gone : [];
  const forgotten = upload && (await get(`uploads/${upload}`).then(() => false, (error) => error.status === 404 || Promise.reject(error)));
  const present = (side) => side.filter((id) => ids.includes(id) && !gone.includes(id));
  const lost = like.length + unlike.length - present(like).length - present(unlike).length;
  const dropped = [
    lost && [`${count(lost, "example")} whose file has gone`, { like: present(like), unlike: present(unlike) }],
    forgotten && ["the uploaded picture, which is kept only for a while", { upload: null }],
    (upload ? forgotten : like.length && !present([like[0]]).length) && [null, { region: null }],
    label && !classes.some(({ name }) => name === label) && [`the label “${label}”, which no picture has now`, { label: null }],
    folder && !folders.some(({ id }) => `${id}` === folder) && ["a folder that has gone", { folder: null }],
    by === "class" && !classes.length && ["the ranking by class, since there are no labels", { by: null }],
  ].filter(Boolean);
  if (!dropped.length || signal.aborted) return false;
  const retract = complain(new Error(`Left out of this search: ${dropped.map(([words]) => words).filter(Boolean).join("; ")}.`));
  change(Object.assign({}, ...dropped.map(([, values]) => values)), { replace: true });
  events.addEventListener("route", retract, { once: true });
  return true;
}

// Whoever shows a list sets `wanted`, which says what there is to export.
function makeToolbar() {
  const chooser = h("input", { type: "file", hidden: true, onchange: (event) => searchWithFile(event.target.files[0]) });
  const byPicture = h("button.primary.by-picture", { onclick: () => chooser.click(), "aria-label": "Search by picture", title: "Or drop or paste one anywhere" }, icon("upload"), h("span", {}, "Search by picture"));
  const toolbar = { header: h("header"), summary: h("span.muted"), tools: [exportMenu(() => toolbar.wanted()), byPicture, chooser] };
  return toolbar;
}

// The words and the filters stay in place while the results under them are made anew.
export async function search(values, signal) {
  const [toolbar, body] = [makeToolbar(), h(".view")];
  const offer = h("div", { hidden: !values.text && !latest.status?.adding }, modelOffer(signal, "Searching by words"));
  const bar = filterBar(set);
  const words = h("input", { type: "search", value: values.text, placeholder: "Search by words, such as “a red bus”", "aria-label": "Words", maxlength: 1000 });
  const submit = (event) => {
    event.preventDefault();
    const text = words.value.trim();
    const { like, upload } = examples();
    set({ text, by: null, ...(!text && !upload && !like.length && { unlike: null }) });
  };
  words.oninput = (event) => {
    offer.hidden = false;
    if (!words.value && parameters().text) submit(event);
  };
  const form = h("form.words", { role: "search", onsubmit: submit }, words, h("button", {}, icon("search"), "Search"));
  let leave = new AbortController();
  signal.addEventListener("abort", () => leave.abort());

  async function show(own) {
    const made = await results(parameters(), own, { toolbar, bar, set });
    if (!own.aborted) fill(body, made);
  }
  function set(changes) {
    if (Object.entries(changes).every(([key, value]) => `${value ?? ""}` === (parameters()[key] ?? ""))) return;
    if (signal.aborted) return location.pathname === "/search" && change(changes); // the next search is still on its way
    leave.abort(); // before the address changes, so that the list's place is kept under the old one
    clearSelection();
    change(changes, { drawn: true });
    showAgain();
  }
  function showAgain() {
    leave.abort();
    const own = (leave = new AbortController()).signal;
    show(own).catch((error) => {
      if (own.aborted) return;
      fill(body, failure(error, showAgain));
      onChange(own, showAgain);
    });
  }
  await show(leave.signal);
  return [toolbar.header, h(".asking", {}, form, bar.opener, bar.element), offer, body];
}

async function results(values, signal, { toolbar, bar, set }) {
  const asked = examples();
  const searching = Boolean(asked.upload || asked.like.length || asked.text);
  const by = (searching && !asked.text && values.by) || "auto";
  const [filters, once] = [filtersOf(values), isOn(values.once)];
  const order = { sort: sortOf(values, searching), reverse: isOn(values.reverse) };
  const { header, summary, tools } = toolbar;
  summary.textContent = "";
  let [predicted, checked, listed] = [false, null, () => []];
  toolbar.wanted = () => (searching ? asShown(listed(), true) : { ...filters, ...order, sort: order.sort ?? "id", whole: once });
  async function showChoices() {
    const [{ classes }, folders] = await Promise.all([get("classes"), get("folders")]);
    if (signal.aborted || (await dropWhatHasGone(asked, { ...values, by }, { classes, folders }, signal)) || signal.aborted) return;
    predicted = classes.some((each) => each.name === filters.label && each.predicted);
    const rankings = [["auto", "Best match"], ["look", "By look"], ...(classes.length ? [["class", "By class"]] : [])];
    const isRanked = searching && !asked.text && by !== "source";
    const title = by === "source" ? "Sources" : searching ? "Matches" : "Pictures";
    patch(header, h("h1", {}, title), summary, isRanked && choice("Ranking", rankings, by, (value) => set({ by: value })), tools);
    bar.update({ classes, folders, searching, sorted: by !== "source" });
  }
  await follow(signal, () => (checked = showChoices()));
  signal.throwIfAborted();
  const lead = hasLead(asked) && (await get(asked.upload ? `uploads/${asked.upload}` : `images/${asked.like[0]}`));
  const panel = (lead || (searching && asked.like.length + asked.unlike.length > 0)) && examplesPanel(asked, lead, by === "source");
  async function whenChecked() {
    await checked.catch(() => {}); // or it might ask for something that has gone
    signal.throwIfAborted();
  }

  if (by === "source") {
    const onload = (items) => ([listed, summary.textContent] = [() => items, count(items.length, "picture")]);
    const comparable = !asked.upload && !lead.region;
    const question = () => ({ ...asked, ...filters, predicted });
    return h(".split", {}, panel, sourceList(question, { signal, checked: whenChecked, clear: isFiltered(values) && bar.clearButton(), comparable, onload }));
  }
  if (lead?.tiles && !asked.region) return h(".split", {}, panel, notice("search", "Choose a part", "This picture is searched tile by tile. Drag a box on it."));

  const isWaiting = () => asked.text && !readsWords();
  async function list() {
    await whenChecked();
    if (isWaiting()) return { total: 0, items: [] };
    return slow("search", { body: { ...asked, ...filters, ...order, by, predicted, best_tile: once, k: asked.text && order.sort ? SORTED_BY_WORDS : MATCHES }, doing: "Searching", signal });
  }
  const load = (offset, limit) => whenChecked().then(() => get("images", { offset, limit, ...filters, ...order, whole: once }));
  const mark = (name, key, side, text) => (item) =>
    iconButton(name, text, () => change({ [side]: [...asked[side], item.id] }), { tabindex: -1, "data-key": key });
  const marks = [mark("plus", "+", "like", "More like this (+)"), mark("minus", "-", "unlike", "Less like this (−)")];
  const about = asked.text ? ABOUT_WORDS : searching && ABOUT_RANKING[by];
  const aboutScores = h("p.lead.muted", { hidden: true }, about);
  function empty() {
    if (isWaiting()) return notice("search", "Waiting for the model", "This search runs by itself once the model has been added.");
    if (isFiltered(values)) return notice("search", "No matches", "Nothing passes the filters.", bar.clearButton());
    return searching && latest.status?.images ? notice("search", "No matches", "There is no other picture to compare.") : nothingYet();
  }
  function onload(total) {
    aboutScores.hidden = !(about && total);
    const best = `the best ${total}${order.sort ? `, sorted by ${SORTS[order.sort]?.toLowerCase()}` : ""}${order.reverse ? ", reversed" : ""}`;
    summary.textContent = searching ? (total ? best : "") : `${once ? count(total, "picture") : countListed(total)} · click one to ${once ? "open it" : "find its kin"}`;
  }
  const grid = new Grid({
    ...(searching ? { list } : { load }),
    signal,
    activate: once && !searching ? openDetail : (item) => go("/search", { like: item.id, by: by === "auto" ? null : by, ...narrowing(values) }),
    actions: (item) => (searching ? marks.map((make) => make(item)) : []),
    score: (score) => (searching ? score.toFixed(asked.text ? 3 : 2) : sureness(score)),
    empty,
    onload,
  });
  listed = () => grid.listed;
  return [aboutScores, h(".split", {}, panel, grid.element)];
}
