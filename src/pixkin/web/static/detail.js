// The large picture, with its files, its label, and why it matches the current query.

import { details, idOf, post, preview, reference } from "./api.js";
import { failure, fileName, fill, h, iconButton, loading, megabytes, notice, picture, sureness } from "./dom.js";
import { canStep, stepFrom } from "./grid.js";
import { label, nameForm } from "./labelling.js";
import { follow, patch } from "./live.js";
import { attempt } from "./messages.js";
import { change, go, isSearching, link, parameters } from "./router.js";
import { examples } from "./views/search.js";

function close(event) {
  event.preventDefault();
  if (history.state?.ours) history.back();
  else change({ view: null }, { replace: true });
}

// Steps take turns, so that quick keys each count. They leave no trail, so Back and Close return to the grid.
let stepped = Promise.resolve();
function step(by) {
  const move = async () => {
    const item = shown.id && canStep() && (await stepFrom(shown.id, by));
    if (!item || !shown.id) return;
    const { state } = history;
    change({ view: reference(item) }, { replace: true });
    history.replaceState(state, "");
  };
  stepped = stepped.then(() => attempt(move));
}

function onkeydown(event) {
  const by = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (!by || event.altKey || event.metaKey || event.target.matches("input")) return;
  event.preventDefault();
  step(by);
}

const closer = iconButton("close", "Close", close);
const steppers = [
  iconButton("previous", "Previous (←)", () => step(-1), { class: "icon previous" }),
  iconButton("next", "Next (→)", () => step(1), { class: "icon next" }),
];
const [stage, side] = [h(".stage"), h("aside")];
export const dialog = h("dialog.detail", { "aria-label": "Picture", oncancel: close, onkeydown }, stage, side);
let shown = { id: 0, leave: new AbortController() };

export function showDetail(again = false) {
  const { view } = parameters();
  const id = idOf(view);
  if (view === shown.view && !again) return;
  shown.leave.abort();
  shown = { id, view, leave: new AbortController() };
  if (!id) return dialog.close();
  const { signal } = shown.leave;
  patch(stage, picture(preview(id)), closer, canStep() && steppers);
  fill(side, loading());
  if (!dialog.open) dialog.showModal();

  let about, opened;
  const form = nameForm("Save", (name) => label([id], name, [[id, about.label]]));
  const reasons = h("div");
  async function update() {
    const fresh = await details(view);
    if (signal.aborted) return;
    [about, opened] = [fresh, opened ?? fresh.paths[0]];
    if (canStep() && !steppers[0].isConnected) stage.append(...steppers); // after a reload, the grid comes later
    form.elements[0].defaultValue = about.label ?? ""; // which leaves alone anything that was typed
    const guess = about.predicted ? `Predicted: ${about.predicted}, ${sureness(about.confidence)} sure` : "Like none of the taught classes";
    patch(
      side,
      h("h2", {}, fileName(about.paths[0])),
      !about.paths.includes(opened) && h("p.hint", {}, `${fileName(opened)} is no longer where it was. This file holds the same picture.`),
      h("p.muted", {}, `${about.width} × ${about.height} · ${megabytes(about.bytes)}`),
      about.paths.map((path, index) => [index === 1 && h("p.muted", {}, "Exact copies of it:"), h("p.path", {}, path)]),
      h("button", { onclick: () => go("/search", { like: id }), "data-id": id }, "Find similar"),
      (about.region || about.tiles > 0) && link("a.button", "/large", { picture: id }, "Show in the large picture"),
      h("h3", {}, "Label"),
      form,
      about.label && h("p.muted", {}, `Labelled “${about.label}”`),
      about.confidence != null && h("p.muted", {}, guess),
      reasons,
    );
    if (isSearching()) {
      patch(reasons, await post(`images/${id}/explain`, examples()).then(why, (error) => h("p.muted", {}, error.message)));
    }
  }
  follow(signal, () =>
    update().catch((error) => {
      if (about && error.status !== 404) throw error;
      if (signal.aborted) return;
      patch(side, about ? notice("warning", `${fileName(about.paths[0])} has gone`, `${about.paths[0]} was not there at the last scan.`) : failure(error, () => showDetail(true)));
    }),
  );
}

function why({ summary, themes, shared, only_first: queryOnly, only_second: ownOnly }) {
  const largest = Math.max(...themes.map(({ share }) => Math.abs(share)), 1e-6);
  const bars = themes.map(({ name, share }) => {
    const bar = h(share < 0 ? ".bar.against" : ".bar");
    bar.style.width = `${(100 * Math.abs(share)) / largest}%`;
    return [h("span", {}, name), h("span", {}, bar), h("span.number", {}, `${share < 0 ? "−" : "+"}${Math.abs(share).toFixed(2)}`)];
  });
  const list = (title, entries) =>
    entries.length > 0 && [h("h4", {}, title), h("ul", {}, entries.slice(0, 3).map(({ name }) => h("li", {}, name)))];
  return h(
    "section",
    {},
    h("h3", {}, "Why this match"),
    h("p", {}, summary),
    h(".shares", {}, bars),
    list("Both have", shared),
    list("Only the query has", queryOnly),
    list("Only this has", ownOnly),
  );
}
