// The large picture, with its files, its label, and why it matches the current query.

import { events, get, post, preview } from "./api.js";
import { failure, fill, h, iconButton, loading, megabytes, percent, picture } from "./dom.js";
import { label, nameForm } from "./labelling.js";
import { change, go, parameters } from "./router.js";
import { examples } from "./views/search.js";

function close(event) {
  event.preventDefault();
  if (history.state?.ours) history.back();
  else change({ view: null }, { replace: true });
}

export const dialog = h("dialog.detail", { "aria-label": "Picture", oncancel: close });
events.addEventListener("labels", () => showDetail());

export async function showDetail() {
  const id = Number(parameters().view);
  if (!id) return dialog.close();
  const side = h("aside", {}, loading());
  fill(dialog, h(".stage", {}, picture(preview(id)), iconButton("close", "Close", close)), side);
  if (!dialog.open) dialog.showModal();
  try {
    const about = await get(`images/${id}`);
    const guess = about.predicted ? `Predicted: ${about.predicted}, ${percent(about.confidence)} sure` : "Like none of the taught classes";
    fill(
      side,
      h("h2", {}, about.paths[0].split(/[\\/]/).at(-1)),
      h("p.muted", {}, `${about.width} × ${about.height} · ${megabytes(about.bytes)}`),
      about.paths.map((path) => h("p.path", {}, path)),
      h("button", { onclick: () => go("/search", { like: id }) }, "Find similar"),
      h("h3", {}, "Label"),
      nameForm("Save", (name) => label([id], name), about.label ?? ""),
      about.confidence != null && h("p.muted", {}, guess),
    );
    const asked = examples();
    if (location.pathname === "/search" && (asked.upload || asked.like.length)) {
      side.append(why(await post(`images/${id}/explain`, asked)));
    }
  } catch (error) {
    fill(side, failure(error, showDetail));
  }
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
