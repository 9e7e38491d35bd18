// The large picture, with its files, its label, and why it matches the current query.

import { get, post, preview } from "./api.js";
import { failure, fill, h, iconButton, loading, megabytes, percent, picture } from "./dom.js";
import { label, nameForm } from "./labelling.js";
import { follow, patch } from "./live.js";
import { change, go, link, parameters } from "./router.js";
import { examples } from "./views/search.js";

function close(event) {
  event.preventDefault();
  if (history.state?.ours) history.back();
  else change({ view: null }, { replace: true });
}

const [stage, side] = [h(".stage"), h("aside")];
export const dialog = h("dialog.detail", { "aria-label": "Picture", oncancel: close }, stage, side);
let shown = { id: 0, leave: new AbortController() };

export function showDetail(again = false) {
  const id = Number(parameters().view) || 0;
  if (id === shown.id && !again) return;
  shown.leave.abort();
  shown = { id, leave: new AbortController() };
  if (!id) return dialog.close();
  const { signal } = shown.leave;
  fill(stage, picture(preview(id)), iconButton("close", "Close", close));
  fill(side, loading());
  if (!dialog.open) dialog.showModal();

  let about;
  const form = nameForm("Save", (name) => label([id], name, [[id, about.label]]));
  const reasons = h("div");
  async function update() {
    const fresh = await get(`images/${id}`);
    if (signal.aborted) return;
    about = fresh;
    form.elements[0].defaultValue = about.label ?? ""; // which leaves alone anything that was typed
    const guess = about.predicted ? `Predicted: ${about.predicted}, ${percent(about.confidence)} sure` : "Like none of the taught classes";
    patch(
      side,
      h("h2", {}, about.paths[0].split(/[\\/]/).at(-1)),
      h("p.muted", {}, `${about.width} × ${about.height} · ${megabytes(about.bytes)}`),
      about.paths.map((path) => h("p.path", {}, path)),
      h("button", { onclick: () => go("/search", { like: id }), "data-id": id }, "Find similar"),
      (about.region || about.tiles > 0) && link("a.button", "/large", { picture: id }, "Show in the large picture"),
      h("h3", {}, "Label"),
      form,
      about.label && h("p.muted", {}, `Labelled “${about.label}”`),
      about.confidence != null && h("p.muted", {}, guess),
      reasons,
    );
    const asked = examples();
    if (location.pathname === "/search" && (asked.upload || asked.like.length)) {
      patch(reasons, await post(`images/${id}/explain`, asked).then(why, (error) => h("p.muted", {}, error.message)));
    }
  }
  follow(signal, () =>
    update().catch((error) => {
      if (about && error.status !== 404) throw error;
      if (!signal.aborted) patch(side, failure(error, () => showDetail(true)));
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
