import { keyed } from "../access.js";
import { announce, events, get, post, query, thumbnail } from "../api.js";
import { count, h, icon, loading, megabytes, notice, picture } from "../dom.js";
import { attempt, offerUndo } from "../labelling.js";
import { link, openDetail } from "../router.js";

const PAGE = 20;

export async function duplicates({ page = 1, related }, signal) {
  const number = Number(page);
  const kind = { related: related === "true" ? true : null };
  events.addEventListener("labels", () => announce("refresh"), { signal }); // an undo may have taken a mark back
  const { total, groups, working, skipped, spare_bytes: won } = await get("duplicates", { offset: (number - 1) * PAGE, limit: PAGE, ...kind });
  const tab = (title, value) => {
    const element = link("a", "/duplicates", { related: value }, title);
    element.setAttribute("aria-current", value === kind.related && "page");
    return element;
  };
  const header = (...children) => h("header", {}, h("h1", {}, "Duplicates"), h(".tabs", {}, tab("Copies", null), tab("Related", true)), children);
  if (working && !total) {
    setTimeout(() => signal.aborted || announce("refresh"), 1000);
    return [header(), loading(working.total ? `${working.stage}: ${Math.round((100 * working.done) / working.total)}%` : `${working.stage}…`)];
  }
  const left = skipped ? `${count(skipped, "file")} could not be compared: unplugged, changed or unreadable` : "";
  if (!total) return [header(), nothing(kind.related, left)];
  const step = (title, to) => to >= 1 && (to - 1) * PAGE < total && link("a.button", "/duplicates", { page: to, ...kind }, title);
  const gain = kind.related ? "versions and bursts, not copies to delete" : `${megabytes(won)} to be won`;
  return [
    header(
      h("span.muted", {}, [count(total, "group"), gain, left, !kind.related && "pixkin never deletes a file"].filter(Boolean).join(" · ")),
      step("Previous", number - 1),
      step("Next", number + 1),
      h("a.button", { href: keyed(`/api/duplicates.csv${query(kind)}`), download: true }, icon("download"), "Export the list"),
    ),
    h(".scroll", {}, h(".groups", {}, groups.map(group))),
  ];
}

function nothing(related, left) {
  if (left) return notice("duplicates", "Some files are out of reach", `${left}. Among the rest, no ${related ? "related pictures" : "copies"} were found.`);
  if (related) return notice("duplicates", "No related pictures", "No crops, screenshots, edited versions or bursts were found.");
  return notice("duplicates", "No copies", "No two pictures were found to be the same, or resized, turned or cropped copies of one.");
}

function group({ exact, related, count: total, files }) {
  const title = h("h2", {}, related ? `${total} related pictures` : `${total} ${exact ? "exact" : "near"} copies`);
  const role = (file, index) => (related ? !index && "likely source" : !index ? "best" : file.spare ? "spare" : "keep");
  const figure = (file, index) => {
    const differ = () =>
      attempt(async () => {
        const { change } = await post("marks", { id: file.id, others: files.map(({ id }) => id).filter((id) => id !== file.id) });
        if (change) offerUndo(change, "They will not be grouped again");
        announce("refresh");
      });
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
      !exact && file.id !== files[0].id && h("button", { onclick: differ }, related ? "Not related" : "These differ"),
    );
  };
  const more = total > files.length && h("p.muted", {}, `and ${total - files.length} more, in the exported list`);
  return h("section.group", {}, title, h(".copies", {}, files.map(figure)), more);
}
