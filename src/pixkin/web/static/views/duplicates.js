import { announce, events, get, post, thumbnail } from "../api.js";
import { count, h, icon, loading, megabytes, notice, picture } from "../dom.js";
import { attempt, offerUndo } from "../labelling.js";
import { link, openDetail } from "../router.js";

const PAGE = 20;

export async function duplicates({ page = 1 }, signal) {
  const number = Number(page);
  events.addEventListener("labels", () => announce("refresh"), { signal }); // an undo may have taken a mark back
  const { total, groups, working, skipped, spare_bytes: won } = await get("duplicates", { offset: (number - 1) * PAGE, limit: PAGE });
  if (working && !total) {
    setTimeout(() => signal.aborted || announce("refresh"), 1000);
    return loading(working.total ? `${working.stage}: ${Math.round((100 * working.done) / working.total)}%` : `${working.stage}…`);
  }
  const left = skipped ? `${count(skipped, "file")} could not be compared: unplugged, changed or unreadable` : "";
  if (!total && skipped) return notice("duplicates", "Some files are out of reach", `${left}. The rest have no copies.`);
  if (!total) return notice("duplicates", "No copies", "No two pictures are the same, or resized, turned or cropped versions of one.");
  const step = (title, to) => to >= 1 && (to - 1) * PAGE < total && link("a.button", "/duplicates", { page: to }, title);
  return [
    h(
      "header",
      {},
      h("h1", {}, "Duplicates"),
      h("span.muted", {}, [count(total, "group"), `${megabytes(won)} to be won`, left, "pixkin never deletes a file"].filter(Boolean).join(" · ")),
      step("Previous", number - 1),
      step("Next", number + 1),
      h("a.button", { href: "/api/duplicates.csv", download: true }, icon("download"), "Export the list"),
    ),
    h(".scroll", {}, h(".groups", {}, groups.map(group))),
  ];
}

function group({ exact, count: total, files }) {
  const title = h("h2", {}, `${total} ${exact ? "exact" : "near"} copies`);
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
      h("button.frame", { onclick: () => openDetail(file), "aria-label": "Details" }, picture(thumbnail(file.id)), !file.spare && h("span.chip", {}, index ? "keep" : "best")),
      h(
        "figcaption",
        { title: file.path },
        h("strong", {}, file.path.slice(cut + 1)),
        h("span.muted", {}, `${file.width} × ${file.height} · ${megabytes(file.bytes)}`),
        h("span.muted", {}, file.taken ? `taken ${file.taken.slice(0, 10)}` : `saved ${file.modified.slice(0, 10)}`),
        index > 0 && h("span", {}, file.differences.join(", ")),
        h("span.path", {}, file.path.slice(0, cut)),
      ),
      !exact && index > 0 && h("button", { onclick: differ }, "These differ"),
    );
  };
  const more = total > files.length && h("p.muted", {}, `and ${total - files.length} more, in the exported list`);
  return h("section.group", {}, title, h(".copies", {}, files.map(figure)), more);
}
