import { keyed } from "../access.js";
import { events, get, latest, post, preview, slow, thumbnail, upload } from "../api.js";
import { choice, count, h, icon, iconButton, loading, notice, picture } from "../dom.js";
import { Grid } from "../grid.js";
import { follow, patch } from "../live.js";
import { attempt, complain } from "../messages.js";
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

export async function search({ by = "auto", label, folder }, signal) {
  const asked = examples();
  const searching = Boolean(asked.upload || asked.like.length);
  const filters = { label, folder: folder && Number(folder) };
  const [header, summary] = [h("header"), h("span.muted")];
  const chooser = h("input", { type: "file", hidden: true, onchange: (event) => searchWithFile(event.target.files[0]) });
  let [predicted, checked] = [];
  async function showChoices() {
    const [{ classes }, folders] = await Promise.all([get("classes"), get("folders")]);
    if (await dropWhatHasGone(asked, { label, folder, by }, { classes, folders }, signal)) return;
    predicted = classes.some((each) => each.name === label && each.predicted);
    const rankings = [["auto", "Best match"], ["look", "By look"], ...(classes.length ? [["class", "By class"]] : [])];
    const labels = [["", "Any label"], ...classes.map(({ name }) => [name, name])];
    const places = [["", "All folders"], ...folders.map(({ id, name }) => [id, name])];
    patch(
      header,
      h("h1", {}, searching ? "Matches" : "Pictures"),
      summary,
      searching && choice("Ranking", rankings, by, (value) => change({ by: value })),
      classes.length > 0 && choice("Label", labels, label, (value) => change({ label: value })),
      folders.length > 1 && choice("Folder", places, folder, (value) => change({ folder: value })),
      h("button.primary", { onclick: () => chooser.click(), title: "Or drop or paste one anywhere" }, icon("upload"), "Search by picture"),
      chooser,
    );
  }
  await follow(signal, () => (checked = showChoices()));
  signal.throwIfAborted();
  const panel = searching && (await queryPanel(asked));
  const whenChecked = (read) => async (...page) => {
    await checked.catch(() => {}); // or it might ask for something that has gone
    signal.throwIfAborted();
    return read(...page);
  };
  const source = searching
    ? { list: whenChecked(() => slow("search", { body: { ...asked, ...filters, by, predicted, k: MATCHES }, doing: "Searching", signal })) }
    : { load: whenChecked((offset, limit) => get("images", { offset, limit, ...filters })) };
  const mark = (name, key, side, text) => (item) =>
    iconButton(name, text, () => change({ [side]: [...asked[side], item.id] }), { tabindex: -1, "data-key": key });
  const marks = [mark("plus", "+", "like", "More like this (+)"), mark("minus", "-", "unlike", "Less like this (−)")];
  const grid = new Grid({
    ...source,
    signal,
    activate: (item) => go("/search", { like: item.id, by: by === "auto" ? null : by, ...filters }),
    actions: (item) => (searching ? marks.map((make) => make(item)) : []),
    score: (similarity) => similarity.toFixed(2),
    empty: () => (label || folder || searching ? notice("search", "No matches", "Try fewer filters.") : nothingYet()),
    onload: (total) => (summary.textContent = searching ? `the best ${total}` : `${count(total, "picture")} · click one to find its kin`),
  });
  return [header, h(".split", {}, panel, grid.element)];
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
