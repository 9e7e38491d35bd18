// What the last scan could not find or read, and why.

import { get } from "../api.js";
import { count, h, icon, notice } from "../dom.js";
import { follow, patch } from "../live.js";
import { rescan } from "../writing.js";

// By kind: how to say that there are so many, and what to do.
const KINDS = {
  missing: [(n) => `${count(n, "folder")} missing or emptied`, "If a drive is unplugged, plug it in and rescan. Labels are kept. To drop a folder for good: pixkin forget FOLDER"],
  folder: [(n) => `${count(n, "folder")} could not be opened`, "What they hold may be absent, or out of date."],
  file: [(n) => `${count(n, "file")} could not be read`, "A file is read again once it has changed."],
  unfinished: [(n) => `${count(n, "picture")} only partly read`, "Rescan to go on with them."],
  tile: [(n) => `${count(n, "tile")} could not be read`, "They are left out, and the other tiles are searched."],
};

// A line for each kind in the status's `problems`.
export const problemLines = (counts) => Object.entries(KINDS).flatMap(([kind, [say]]) => (counts[kind] ? [say(counts[kind])] : []));

export async function problems(values, signal) {
  const body = h(".scroll.problems");
  const section = ({ kind, total, problems: some }) =>
    h(
      "section",
      {},
      h("h2", {}, KINDS[kind][0](total)),
      h("p.muted", {}, KINDS[kind][1]),
      h("ul.entries", {}, some.map(({ path, reason }) => h("li", {}, h("div", {}, h("code", {}, path), h("p.muted", {}, reason))))),
      total > some.length && h("p.muted", {}, `And ${(total - some.length).toLocaleString("en")} more, which pixkin info lists.`),
    );
  await follow(signal, async () => {
    const kinds = await get("problems");
    patch(body, kinds.length ? kinds.map(section) : notice("check", "No problems", "No folder is missing, and no file failed."));
  });
  const again = h("button", { onclick: rescan }, icon("rescan"), "Rescan");
  return [h("header", {}, h("h1", {}, "Problems"), h("span.muted", {}, "at the last scan"), again), body];
}
