import { announce, events, get, post, thumbnail } from "../api.js";
import { count, h, picture } from "../dom.js";
import { Grid } from "../grid.js";
import { nameForm, record } from "../labelling.js";
import { link, openDetail } from "../router.js";
import { nothingYet } from "./search.js";

const SMALL_BRANCH = 30;

// `via` holds the lengths of the codes that were walked through, for the breadcrumbs.
export async function tree({ code = "", via, show }, signal) {
  const [top, ...branches] = await get("tree", { code });
  if (!top) {
    events.addEventListener("changed", () => announce("refresh"), { signal });
    return nothingYet();
  }
  const trail = code ? [0, ...(via ? via.split(",").map(Number) : [])] : [];
  const at = (length) => ({ code: code.slice(0, length), via: trail.filter((each) => each && each < length) });
  const here = at(code.length);
  const crumbs = trail.map((length) => [link("a", "/tree", at(length), length ? code.slice(0, length) : "Everything"), h("span.muted", {}, "›")]);
  const listing = show === "pictures" || (top.size <= SMALL_BRANCH && show !== "branches") || !branches.length;
  const tab = (title, value) => {
    const element = link("a", "/tree", { ...here, show: value }, title);
    element.setAttribute("aria-current", listing === (value === "pictures") && "page");
    return element;
  };
  const card = (branch) =>
    link(
      "a.branch",
      "/tree",
      { code: branch.code, via: [...trail.slice(1), ...(code ? [code.length] : [])] },
      h(".mosaic", {}, branch.typical.map((id) => picture(thumbnail(id)))),
      h(".branch-title", {}, h("strong", {}, count(branch.size, "picture")), h("code", {}, branch.code)),
      h(".chips", {}, Object.entries(branch.labels).map(([name, total]) => h("span.chip", {}, `${name} ${total}`))),
      h("ul.muted", {}, branch.attributes.map((mark) => h("li", {}, mark))),
    );
  const load = (offset, limit) => get("tree/members", { code, offset, limit });
  const grid = listing && new Grid({ load, signal, activate: openDetail, empty: nothingYet });
  events.addEventListener("labels", () => (grid ? grid.reload() : announce("refresh")), { signal });
  return [
    h(
      "header",
      {},
      h(".crumbs", { role: "navigation", "aria-label": "Breadcrumbs" }, crumbs, h("h1", {}, code || "Everything")),
      h("span.muted", {}, count(top.size, "picture")),
      branches.length > 0 && h(".tabs", {}, tab("Branches", "branches"), tab("Pictures", "pictures")),
      code && nameForm("Label branch", (name) => record(post("tree/labels", { code, label: name }), name)),
    ),
    top.attributes.length > 0 && h("p.lead.muted", {}, `Marked by ${top.attributes.join(" · ")}`),
    grid ? grid.element : h(".scroll", {}, h(".branches", {}, branches.map(card))),
  ];
}
