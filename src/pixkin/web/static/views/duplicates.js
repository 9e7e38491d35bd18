import { keyed } from "../access.js";
import { latest, query, reference, slow, thumbnail } from "../api.js";
import { comparison } from "../comparison.js";
import { count, current, h, icon, loading, megabytes, notice, picture } from "../dom.js";
import { followOrFail, patch } from "../live.js";
import { attempt } from "../messages.js";
import { go, link, openDetail } from "../router.js";
import { write } from "../writing.js";

const PAGE = 20;

export async function duplicates({ from = 0, related, first, second }, signal) {
  if (first && second) return comparison([first, second], signal);
  const offset = Math.max(0, Math.floor(from) || 0);
  const kind = { related: related === "true" ? true : null };
  const [view, header, list] = [h(".view"), h("header"), h(".groups")];
  const scroll = h(".scroll", {}, list);
  const tab = (title, value) => current(link("a", "/duplicates", { related: value }, title), value === kind.related);
  const draw = (body, ...tools) =>
    patch(view, patch(header, h("h1", {}, "Duplicates"), h(".tabs", {}, tab("Copies", null), tab("Related", true)), tools), body);
  const read = (start, limit) =>
    slow("duplicates", { values: { offset: start, limit, ...kind }, doing: `Looking for ${kind.related ? "related pictures" : "copies"}`, signal });
  const turnTo = (start, options) => go("/duplicates", { from: start > 0 ? start : null, ...kind }, options);
  let shown = null;

  // Groups come and go, so the next page starts at the first one that is not on show, wherever that now is.
  const next = () =>
    attempt(async () => {
      const passed = new Set(shown.flatMap(({ files }) => files.map(({ path }) => path)));
      const start = Math.max(0, offset - PAGE);
      const isPassed = (await read(start, 3 * PAGE)).groups.map(({ files }) => files.every(({ path }) => passed.has(path)));
      const first = isPassed.indexOf(true);
      turnTo(first < 0 ? offset : start + [...isPassed, false].indexOf(false, first));
    });

  async function update() {
    const { total, groups, skipped, spare_bytes: won } = await read(offset, PAGE);
    if (total && !groups.length) return turnTo(total - PAGE, { replace: true });
    shown = groups;
    const left = skipped ? `${count(skipped, "file")} could not be compared: unplugged, changed or unreadable` : "";
    if (!total) return draw(nothing(kind.related, left));
    const gain = kind.related ? "versions and bursts, not copies to delete" : `${megabytes(won)} to be won`;
    patch(list, groups.map(group));
    draw(
      scroll,
      h("span.muted", {}, [count(total, "group"), gain, left, !kind.related && "pixkin never deletes a file"].filter(Boolean).join(" · ")),
      offset > 0 && h("button", { onclick: () => turnTo(offset - PAGE) }, "Previous"),
      offset + PAGE < total && h("button", { onclick: next }, "Next"),
      h("a.button", { href: keyed(`/api/duplicates.csv${query(kind)}`), download: true }, icon("download"), "Export the list"),
    );
  }
  draw(loading());
  followOrFail(signal, update, (now) => [now.change, now.files, !now.indexing], draw);
  return view;
}

function nothing(related, left) {
  if (latest.status?.indexing) return loading("None among the pictures that are indexed so far.");
  if (left) return notice("duplicates", "Some files are out of reach", `${left}. Among the rest, no ${related ? "related pictures" : "copies"} were found.`);
  if (related) return notice("duplicates", "No related pictures", "No crops, screenshots, edited versions or bursts were found.");
  return notice("duplicates", "No copies", "No two pictures were found to be the same, or resized, turned or cropped copies of one.");
}

function group({ exact, related, count: total, files }) {
  const title = h("h2", {}, related ? `${total} related pictures` : `${total} ${exact ? "exact" : "near"} copies`);
  const role = (file, index) => (related ? !index && "likely source" : !index ? "best" : file.spare ? "spare" : "keep");
  const figure = (file, index) => {
    const others = files.map(({ id }) => id).filter((id) => id !== file.id);
    const differ = () => write("marks", { id: file.id, others }, ({ change }) => (change ? "They will not be grouped again" : "They were marked already"));
    const cut = Math.max(file.path.lastIndexOf("/"), file.path.lastIndexOf("\\"));
    return h(
      "figure",
      {},
      h("button.frame", { onclick: () => openDetail(file), "aria-label": "Details" }, picture(thumbnail(file.id)), role(file, index) && h("span.chip", {}, role(file, index))),
      h(
        "figcaption",
        { title: file.path },
        h("strong", {}, file.path.slice(cut + 1)),
        h("span.muted", {}, `${file.width} × ${file.height} · ${megabytes(file.bytes)}`),
        h("span.muted", {}, file.taken ? `taken ${file.taken.slice(0, 10)}` : `saved ${file.modified.slice(0, 10)}`),
        index > 0 && h("span", {}, file.differences.join(", ")),
        h("span.path", {}, file.path.slice(0, cut)),
      ),
      !exact && file.id !== files[0].id && [
        link("a.button", "/duplicates", { first: reference(files[0]), second: reference(file) }, "Compare"),
        h("button", { onclick: differ }, related ? "Not related" : "These differ"),
      ],
    );
  };
  const more = total > files.length && h("p.muted", {}, `and ${total - files.length} more, in the exported list`);
  return h("section.group", {}, title, h(".copies", {}, files.map(figure)), more);
}
