import { keyed } from "../access.js";
import { events, get, latest, paged, post, preview, thumbnail, upload } from "../api.js";
import { choice, count, h, icon, iconButton, loading, notice, picture } from "../dom.js";
import { Grid } from "../grid.js";
import { attempt } from "../labelling.js";
import { change, go, numbers, parameters } from "../router.js";

const MATCHES = 400;

export function examples() {
  const { like, unlike, upload, region } = parameters();
  return { like: numbers(like), unlike: numbers(unlike), upload, region: region ? numbers(region) : undefined };
}

export const searchWithFile = (file) => file && attempt(async () => go("/search", { upload: (await upload(file)).id }));

export const nothingYet = () =>
  latest.status?.indexing
    ? loading("Indexing. The first pictures will be here in a moment.")
    : notice("picture", "No pictures yet", "Add some with: pixkin index FOLDER");

export async function search({ by = "auto", label, folder }, signal) {
  const asked = examples();
  const searching = Boolean(asked.upload || asked.like.length);
  const [{ classes }, folders, panel] = await Promise.all([get("classes"), get("folders"), searching && queryPanel(asked)]);
  const filters = { label, folder: folder && Number(folder) };
  const predicted = classes.some((each) => each.name === label && each.predicted);
  const loader = () =>
    searching
      ? paged(post("search", { ...asked, ...filters, by, predicted, k: MATCHES }))
      : (offset, limit) => get("images", { offset, limit, ...filters });
  const mark = (name, key, side, text) => (item) =>
    iconButton(name, text, () => change({ [side]: [...asked[side], item.id] }), { tabindex: -1, "data-key": key });
  const marks = [mark("plus", "+", "like", "More like this (+)"), mark("minus", "-", "unlike", "Less like this (−)")];
  const summary = h("span.muted");
  const grid = new Grid({
    load: loader(),
    signal,
    activate: (item) => go("/search", { like: item.id, by: by === "auto" ? null : by, ...filters }),
    actions: (item) => (searching ? marks.map((make) => make(item)) : []),
    score: (similarity) => similarity.toFixed(2),
    empty: () => (label || folder || searching ? notice("search", "No matches", "Try fewer filters.") : nothingYet()),
    onload: (total) => (summary.textContent = searching ? `the best ${total}` : `${count(total, "picture")} · click one to find its kin`),
  });
  events.addEventListener("labels", () => grid.reload(loader()), { signal });
  events.addEventListener("changed", () => (searching && grid.total) || grid.reload(loader()), { signal });

  const chooser = h("input", { type: "file", hidden: true, onchange: (event) => searchWithFile(event.target.files[0]) });
  const rankings = [["auto", "Best match"], ["look", "By look"], ...(classes.length ? [["class", "By class"]] : [])];
  const labels = [["", "Any label"], ...classes.map(({ name }) => [name, name])];
  const places = [["", "All folders"], ...folders.map(({ id, name }) => [id, name])];
  return [
    h(
      "header",
      {},
      h("h1", {}, searching ? "Matches" : "Pictures"),
      summary,
      searching && choice("Ranking", rankings, by, (value) => change({ by: value })),
      classes.length > 0 && choice("Label", labels, label, (value) => change({ label: value })),
      folders.length > 1 && choice("Folder", places, folder, (value) => change({ folder: value })),
      h("button.primary", { onclick: () => chooser.click(), title: "Or drop or paste one anywhere" }, icon("upload"), "Search by picture"),
      chooser,
    ),
    h(".split", {}, panel, grid.element),
  ];
}

async function queryPanel(asked) {
  const source = asked.upload ? `uploads/${asked.upload}` : `images/${asked.like[0]}`;
  const size = await get(source);
  const marked = (title, side, ids) =>
    ids.length > 0 && [
      h("h3", {}, title),
      h(
        ".examples",
        {},
        ids.slice(0, 24).map((id) => {
          const remove = () => change({ [side]: asked[side].filter((other) => other !== id) });
          return h(".example", {}, picture(thumbnail(id)), iconButton("close", "Remove", remove));
        }),
      ),
      ids.length > 24 && h("p.muted", {}, `and ${ids.length - 24} more`),
    ];
  return h(
    "aside.query",
    {},
    regionPicker(asked.upload ? keyed(`/api/${source}/preview`) : preview(asked.like[0]), size, asked.region),
    asked.region
      ? h("button", { onclick: () => change({ region: null }) }, "Use the whole picture")
      : h("p.muted", {}, "Drag a box to search by a part. Mark matches with + and − to steer."),
    marked("More like", "like", asked.like.slice(asked.upload ? 0 : 1)),
    marked("Less like", "unlike", asked.unlike),
  );
}

function regionPicker(source, { width, height }, region) {
  const box = h(".region", { hidden: true });
  const frame = h(".region-picker", {}, picture(source, "The query"), box);
  frame.style.setProperty("--ratio", width / height);
  const show = ([x, y, w, tall]) => {
    box.hidden = false;
    box.style.inset = [y / height, 1 - (x + w) / width, 1 - (y + tall) / height, x / width].map((share) => `${100 * share}%`).join(" ");
  };
  if (region) show(region);
  const point = (event) => {
    const bounds = frame.getBoundingClientRect();
    const within = (share) => Math.max(0, Math.min(1, share));
    return [within((event.clientX - bounds.left) / bounds.width) * width, within((event.clientY - bounds.top) / bounds.height) * height].map(Math.round);
  };
  frame.onpointerdown = (down) => {
    const [x, y] = point(down);
    let drawn = null;
    frame.setPointerCapture(down.pointerId);
    frame.onpointermove = (move) => {
      const [right, bottom] = point(move);
      show((drawn = [Math.min(x, right), Math.min(y, bottom), Math.abs(right - x), Math.abs(bottom - y)]));
    };
    frame.onpointerup = frame.onpointercancel = () => {
      frame.onpointermove = null;
      if (drawn && drawn[2] > width / 50 && drawn[3] > height / 50) change({ region: drawn });
      else if (region) show(region);
      else box.hidden = true;
    };
  };
  return frame;
}
