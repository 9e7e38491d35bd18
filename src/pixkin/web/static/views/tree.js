import { get, slow, thumbnail } from "../api.js";
import { count, h, notice, picture } from "../dom.js";
import { Grid } from "../grid.js";
import { nameForm, relabelled } from "../labelling.js";
import { follow, patch } from "../live.js";
import { link, openDetail } from "../router.js";
import { write } from "../writing.js";
import { nothingYet } from "./search.js";

const SMALL_BRANCH = 30;

const isGone = (error) => error.status === 400; // the tree has no node with that code

// `via` holds the lengths of the codes that were walked through, for the breadcrumbs.
export async function tree({ code = "", via, show }, signal) {
  const trail = code ? [0, ...(via ? via.split(",").map(Number) : [])] : [];
  const at = (length) => ({ code: code.slice(0, length), via: trail.filter((each) => each && each < length) });
  const here = at(code.length);
  const crumbs = trail.map((length) => [link("a", "/tree", at(length), length ? code.slice(0, length) : "Everything"), h("span.muted", {}, "›")]);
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
  const load = (offset, limit) => get("tree/members", { code, offset, limit }).catch((error) => (isGone(error) ? { total: 0, items: [] } : Promise.reject(error)));
  const [view, header, cards] = [h(".view"), h("header"), h(".branches")];
  const scroll = h(".scroll", {}, cards);
  // A code may come to name other pictures. `seen` is the branch as it was opened, until the user accepts the new one.
  let [seen, grid] = [];
  const form = nameForm("Label branch", (name) => write("tree/labels", { code, label: name, digest: seen.digest }, (reply) => relabelled(reply, name)));

  function draw([top, ...branches]) {
    if (!top) return patch(view, code ? notice("tree", "This branch has gone", "The tree has changed with the pictures.", link("a.button", "/tree", {}, "Show everything")) : nothingYet());
    seen ??= top;
    const listing = show === "pictures" || (top.size <= SMALL_BRANCH && show !== "branches") || !branches.length;
    const tab = (title, value) => {
      const element = link("a", "/tree", { ...here, show: value }, title);
      element.setAttribute("aria-current", listing === (value === "pictures") && "page");
      return element;
    };
    patch(
      header,
      h(".crumbs", { role: "navigation", "aria-label": "Breadcrumbs" }, crumbs, h("h1", {}, code || "Everything")),
      h("span.muted", {}, count(top.size, "picture")),
      branches.length > 0 && h(".tabs", {}, tab("Branches", "branches"), tab("Pictures", "pictures")),
      code && form,
    );
    if (listing) grid ??= new Grid({ load, signal, activate: openDetail, empty: nothingYet });
    else patch(cards, branches.map(card));
    const accept = () => ((seen = top), draw([top, ...branches]));
    patch(
      view,
      header,
      code && top.digest !== seen.digest && h(
        "p.changed",
        { role: "status", "data-digest": top.digest },
        `The tree has changed, and this branch no longer holds the same ${count(seen.size, "picture")}. Look before you label it.`,
        h("button", { onclick: accept }, "I have looked"),
      ),
      top.attributes.length > 0 && h("p.lead.muted", {}, `Marked by ${top.attributes.join(" · ")}`),
      listing ? grid.element : scroll,
    );
  }
  await follow(signal, async () =>
    draw(await slow("tree", { values: { code }, doing: "Describing the branches", signal }).catch((error) => (isGone(error) ? [] : Promise.reject(error)))),
  );
  return view;
}
