// Every change of labels and marks, whichever program made it. Any of them can be undone.

import { get } from "../api.js";
import { h, icon, notice } from "../dom.js";
import { follow, patch } from "../live.js";
import { link } from "../router.js";
import { undo } from "../writing.js";

const PAGE = 100;

function entry(change) {
  const { id, time, kind, summary, undone } = change;
  const when = new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
  const verb = kind === "undo" && summary.startsWith("Undid") ? "Redo" : "Undo";
  const action = h("button", { onclick: () => undo(change), "aria-label": `${verb} change ${id}` }, icon("undo"), verb);
  return h(
    undone ? "li.undone" : "li",
    { tabindex: -1 },
    h("span.muted.number", {}, `${id}`),
    h("div", {}, h("p", {}, summary), h("time.muted", { datetime: time }, when)),
    undone ? h("span.chip", {}, "Undone") : action,
  );
}

export async function history({ from }, signal) {
  const offset = Math.max(0, Math.floor(Number(from)) || 0);
  const [body, list] = [h(".scroll"), h("ul.entries")];
  const page = (title, start) => link("a.button", "/history", { from: start > 0 ? start : null }, title);
  await follow(signal, async () => {
    const changes = await get("history", { offset, limit: PAGE + 1 });
    patch(list, changes.slice(0, PAGE).map(entry));
    patch(
      body,
      changes.length ? list : notice("history", offset ? "No older changes" : "No changes yet", "Every change of labels and marks is listed here, and every renaming of a class."),
      h(".pages", {}, offset > 0 && page("Newer", offset - PAGE), changes.length > PAGE && page("Older", offset + PAGE)),
    );
  });
  return [h("header", {}, h("h1", {}, "History"), h("span.muted", {}, "Undoing a change leaves alone the labels that were set after it")), body];
}
