// The pictures that an example was made from, each with the part that it shows.

import { details, latest, preview, reference, slow } from "./api.js";
import { count, h, loading, notice } from "./dom.js";
import { boxedPicture } from "./examples.js";
import { followOrFail, patch } from "./live.js";
import { link, openDetail } from "./router.js";

const MOST = 24;

// `question()` is the search's body, and `checked()` resolves once it is safe to send. `onload` gets the sources.
// `clear` is the button that clears the filters, if there are any.
export function sourceList(question, { signal, checked, clear, comparable, onload }) {
  const [element, list] = [h(".scroll", {}, loading("The first search for a source reads every picture once.")), h(".sources")];

  async function update() {
    await checked();
    const body = question();
    const { items, skipped } = await slow("search", { body: { ...body, by: "source", k: MOST }, doing: "Looking for the source", signal });
    const facts = await Promise.all(items.map((item) => details(reference(item))));
    const left = skipped ? `${count(skipped, "file")} could not be compared: unplugged, changed or unreadable.` : "";
    const caveat = "The likeliest is first. Edits of a source are listed too, since pixels do not tell which was made from which.";
    patch(list, items.map((item, index) => source(item, facts[index], comparable && body.like[0])));
    patch(element, items.length ? [h("p.muted", {}, caveat, " ", left), list] : none(clear, left));
    onload(items);
  }
  followOrFail(signal, update, (now) => [now.change, now.files, !now.indexing], (content) => patch(element, content));
  return element;
}

function none(clear, left) {
  if (clear) return notice("search", "No source passes the filters", `Only the pictures that pass them were looked at. ${left}`, clear);
  const among = latest.status?.indexing ? "that are indexed so far" : "of this collection";
  const limit = "It may still be there if this one has almost no detail, or was stretched or photographed at an angle.";
  return notice("search", "No source found", `None of the other pictures ${among} was found to be its source. ${limit} ${left}`);
}

function source(item, { width, height, paths }, example) {
  const { id, name, region } = item;
  const { frame, show } = boxedPicture(".source-picture", preview(id), name, [0, 0, width, height]);
  show(region);
  const [x, y, wide, tall] = region;
  const part = wide === width && tall === height ? "All of it" : `About ${wide} × ${tall} at ${x}, ${y}`;
  return h(
    "figure.source",
    { "data-id": id },
    frame,
    h("figcaption", {}, h("strong", {}, name), h("span", {}, `${part}, in a picture of ${width} × ${height}`), h("span.path", {}, paths[0])),
    h(
      ".source-actions",
      {},
      h("button", { onclick: () => openDetail(item) }, "Details"),
      example && link("a.button", "/duplicates", { first: reference(item), second: example }, "Compare"),
    ),
  );
}
