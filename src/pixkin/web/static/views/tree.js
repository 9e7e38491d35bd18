import { countListed, get, post, slow, thumbnail } from "../api.js";
import { current, h, notice, picture } from "../dom.js";
import { exportMenu } from "../export.js";
import { Grid } from "../grid.js";
import { nameForm, relabelled } from "../labelling.js";
import { follow, patch } from "../live.js";
import { change, link, numbers, openDetail } from "../router.js";
import { write } from "../writing.js";
import { nothingYet } from "./search.js";

const SMALL_BRANCH = 30;

// `via` holds the lengths of the codes that were walked through, for the breadcrumbs.
export async function tree({ code = "", via, show }, signal) {
  const [view, header, cards] = [h(".view"), h("header"), h(".branches")];
  const scroll = h(".scroll", {}, cards);
  // `seen` is the branch as the user opened it, or last looked it over. Only those very pictures can be labelled.
  let [seen, grid] = [];
  const form = nameForm("Label branch", (name) => write("tree/labels", { code, label: name, digest: seen.digest }, (reply) => relabelled(reply, name)));
  const exporter = exportMenu(() => ({ branch: code, sort: "tree" }));

  const read = (from = code) =>
    slow("tree", { values: { code: from }, doing: "Describing the branches", signal }).catch((error) => {
      if (code && error.status === 400) return []; // the tree has no node with this code
      throw error;
    });

  // When the tree is built anew, a code names other pictures. The view goes where the open branch's pictures went.
  async function readOrMove() {
    const nodes = await read();
    const typical = new Set(nodes[0]?.typical);
    if (!code || !seen || nodes[0]?.digest === seen.digest || seen.typical.every((id) => typical.has(id))) return nodes;
    const found = await post("tree/lookup", { ids: seen.typical }, { signal });
    if (found === null) return [];
    if (found === code) return nodes;
    [code, via] = [found, null];
    change({ code, via }, { replace: true, drawn: true });
    return read();
  }

  // The nodes on the way here by their codes, each as its card showed it, so that a branch keeps its title when opened.
  let walked = new Map();
  async function readTrail() {
    const found = new Map();
    for (const length of code ? [0, ...numbers(via)] : []) {
      const nodes = await read(code.slice(0, length));
      for (const node of nodes) if (!found.has(node.code)) found.set(node.code, node);
    }
    walked = found;
  }

  function draw([top, ...branches]) {
    if (!top) return patch(view, code ? gone() : nothingYet());
    seen = (code && seen) || top;
    const trail = code ? [0, ...numbers(via)] : [];
    const at = (length) => ({ code: code.slice(0, length), via: trail.filter((each) => each && each < length) });
    const crumbs = trail.map((length) => [link("a", "/tree", at(length), named(walked.get(code.slice(0, length)))), h("span.muted", {}, "›")]);
    const listing = show === "pictures" || (show !== "branches" && seen.size <= SMALL_BRANCH) || !branches.length;
    const tab = (title, value) => current(link("a", "/tree", { ...at(code.length), show: value }, title), listing === (value === "pictures"));
    patch(
      header,
      h(".crumbs", { role: "navigation", "aria-label": "Breadcrumbs" }, crumbs, h("h1", {}, named(walked.get(code) ?? top))),
      h("span.muted", {}, countListed(top.size)),
      branches.length > 0 && h(".tabs", {}, tab("Branches", "branches"), tab("Pictures", "pictures")),
      exporter,
      code && form,
    );
    const load = (offset, limit) => get("tree/members", { code, offset, limit });
    if (listing) grid ??= new Grid({ load, on: () => null, signal, activate: openDetail, empty: nothingYet });
    else patch(cards, branches.map((branch) => card(branch, [...trail.slice(1), ...(code ? [code.length] : [])])));
    const accept = () => {
      seen = top;
      draw([top, ...branches]);
    };
    const warning = `This branch has changed since you opened it with ${countListed(seen.size)}. Look it over before you label it.`;
    patch(
      view,
      header,
      top.digest !== seen.digest && h("p.changed", { role: "status", "data-digest": top.digest }, warning, h("button", { onclick: accept }, "I have looked")),
      top.attributes.length > 0 && h("p.lead.muted", {}, againstAll(top)),
      listing ? grid.element : scroll,
    );
  }

  await follow(signal, async () => {
    const nodes = await readOrMove();
    if (nodes.length) await grid?.reload(); // the grid does not follow by itself, since the code may just have changed
    if (nodes.length) await readTrail();
    draw(nodes);
  });
  return view;
}

const gone = () => notice("tree", "This branch has gone", "The tree has changed with the pictures.", link("a.button", "/tree", {}, "Show everything"));

const named = (branch) => (branch?.code ? [picture(thumbnail(branch.typical[0])), branch.title] : "Everything");
const againstAll = ({ attributes }) => `Against all pictures: ${attributes.join(", ") || "no clear difference"}`;

const card = (branch, via) =>
  link(
    "a.branch",
    "/tree",
    { code: branch.code, via },
    h(".mosaic", {}, branch.typical.map((id) => picture(thumbnail(id)))),
    h(".branch-title", {}, h("strong", {}, branch.title), h("span.muted", {}, countListed(branch.size))),
    h(".chips", {}, Object.entries(branch.labels).map(([name, total]) => h("span.chip", {}, `${name} ${total}`))),
    h(
      "ul.muted",
      {},
      branch.name && !branch.title.startsWith(branch.name) && h("li", {}, `Mostly ${branch.name}`),
      h("li", {}, againstAll(branch)),
      branch.distinctions.length > 0 && h("li", {}, `Among these branches: ${branch.distinctions.join(", ")}`),
    ),
  );
