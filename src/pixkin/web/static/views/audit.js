// The audit, kind by kind. One run's list never changes, so nothing moves under the user: a finding that no longer
// stands keeps its row, which says what became of it. The run is in the address.

import { get, latest, slow, thumbnail } from "../api.js";
import { count, current, h, icon, loading, notice, percent, picture } from "../dom.js";
import { downloadFrom } from "../export.js";
import { label } from "../labelling.js";
import { followOrFail, patch } from "../live.js";
import { change, go, link, openDetail, parameters } from "../router.js";

const PAGE = 50;
const KINDS = {
  mislabelled: ["Wrong labels", "Each looks like another class. Y takes the suggestion, N keeps the label, and Ctrl+Z undoes."],
  conflict: ["Conflicts", "Copies with different labels, the less likely one first. Y gives it the other’s label, and N keeps it."],
  leak: ["Leaks", "Each has a copy or a relative in an earlier part of the split, which flatters any test. pixkin moves no file."],
  odd: ["Odd", "These are unlike the rest of the collection."],
  blurred: ["Blurred", "These have far less fine detail than is usual here."],
  dark: ["Dark", "These are far darker than is usual here."],
  bright: ["Bright", "These are far brighter than is usual here."],
  blank: ["Blank", "These show next to nothing."],
};

let last = null; // the latest run, which serves again for as long as the collection is the same

// The labels that the user chose to keep, by picture. That changes nothing in the collection, so only this tab knows.
const kept = () => JSON.parse(sessionStorage.getItem("kept") ?? "{}");
const isKept = ({ id, label: judged, suggested }) => suggested != null && kept()[id] === judged;
const setKept = (id, name) => sessionStorage.setItem("kept", JSON.stringify({ ...kept(), [id]: name }));

// Exact copies share one label, and then only their folders disagree.
const isMendable = ({ id, label: judged, suggested, other }) => suggested != null && suggested !== judged && other?.id !== id;
const isOpen = (finding) => finding.state === "stands" && isMendable(finding) && !isKept(finding);

export async function audit(values, signal) {
  let run = values.run;
  let kind = Object.hasOwn(KINDS, values.kind ?? "") ? values.kind : null;
  const offset = Math.max(0, Math.floor(values.from) || 0);
  let cursor = Math.max(0, Math.floor(values.at) || 0);
  let [shown, partial] = [null, false];
  const sent = new Set(); // the ids whose labels are on their way
  const [view, header, side, body] = [h(".view"), h("header.auditing"), h(".classes.kinds"), h(".view")];
  const list = h(".scroll.findings", { tabindex: 0, role: "list", "aria-label": "Findings" });
  const split = h(".split", {}, side, body);
  const drawWhole = (element) => patch(view, patch(header, h("h1", {}, "Audit")), element);
  const again = () => ((last = null), go("/audit", { kind }));
  const note = (more) => signal.aborted || parameters().view || change(more, { replace: true, drawn: true });

  async function update() {
    const indexing = Boolean(latest.status?.indexing);
    if (partial && !indexing && !cursor) run = null; // the first full audit takes the place of a partial one that is untouched
    const read = () => get("audit", { run, kind, offset, limit: PAGE });
    let page = run && kind && (await read().catch((error) => (error.status === 404 ? (run = null) : Promise.reject(error))));
    if (!page) {
      const known = (run ?? last) && (await get("audit", { run: run ?? last, limit: 1 }).catch(() => null));
      const made = known && (run || !known.old) ? known : await slow("audit", { values: { limit: 1 }, doing: "Auditing", signal });
      [run, last, partial] = [made.run, made.run, indexing];
      kind ??= Object.keys(KINDS).find((each) => made.counts[each]) ?? Object.keys(KINDS).find((each) => each in made.counts);
      page = await read();
      note({ kind, run });
    }
    if (signal.aborted) return;
    if (page.total && !page.findings.length) return go("/audit", { kind, run }, { replace: true });
    const first = !shown;
    shown = page;
    cursor = Math.max(0, Math.min(cursor, page.findings.length - 1));
    draw();
    if (first) requestAnimationFrame(arrive);
  }

  function arrive() {
    side.querySelector("[aria-current=page]").scrollIntoView({ block: "nearest" });
    reveal();
    if (!document.querySelector("dialog[open]")) list.focus({ preventScroll: true });
  }

  const turnTo = (start) => go("/audit", { kind, run, from: start > 0 ? start : null });
  const reveal = () => list.children[cursor]?.scrollIntoView({ block: "nearest" });
  function moveTo(index) {
    cursor = Math.max(0, Math.min(shown.findings.length - 1, index));
    note({ at: cursor || null });
    draw();
    reveal();
  }

  // The cursor goes on at once, so that the keys can be pressed as fast as the pictures are seen.
  async function decide(index, take) {
    const finding = shown.findings[index];
    if (!finding || !isOpen(finding) || sent.has(finding.id)) return;
    if (take) sent.add(finding.id);
    else setKept(finding.id, finding.label);
    const next = shown.findings.findIndex((each, at) => at > index && isOpen(each) && !sent.has(each.id));
    list.focus({ preventScroll: true });
    moveTo(next < 0 ? index : next);
    if (!take) return;
    if (await label([finding.id], finding.suggested, [[finding.id, finding.label]])) {
      for (const each of shown.findings) if (each.id === finding.id) Object.assign(each, { state: "relabelled", label_now: finding.suggested });
    }
    sent.delete(finding.id);
    draw();
  }

  function outcome(finding, index) {
    const { id, state, label_now: now, label: judged, suggested, other } = finding;
    const said = (text) => h("span.outcome", {}, text);
    if (state === "gone") return said(other ? "One of the files has gone from its folder" : "The file has gone");
    if (state === "relabelled" && now !== judged) return said(now ? `Now labelled “${now}”` : "Now unlabelled");
    if (state === "relabelled") return said(other ? "The other’s label has changed" : `No picture is labelled “${suggested}” now`);
    if (sent.has(id)) return said("Saving…");
    if (!isMendable(finding)) return suggested != null && h("span.muted", {}, "Their folders disagree. Move or delete one of the files.");
    if (isKept(finding)) return [said(`Kept “${judged}”`), h("button", { onclick: () => (setKept(id, undefined), moveTo(index)) }, "Reconsider")];
    return [
      h("button.primary", { onclick: () => decide(index, true) }, h("span", {}, `Label “${suggested}”`), h("kbd", { "aria-hidden": "true" }, "Y")),
      h("button", { onclick: () => decide(index, false) }, "Keep", h("kbd", { "aria-hidden": "true" }, "N")),
    ];
  }

  // A row stays the same element, so that its pictures do not blink when its state changes.
  const rows = [];
  function row(finding, index) {
    const { id, other, reason, score, state } = finding;
    const figure = (each) =>
      h(
        "figure",
        {},
        h("button.frame", { onclick: () => openDetail(each), "aria-label": `Details of ${each.name}`, "data-id": each.id }, picture(thumbnail(each.id))),
        h("figcaption.path", { title: each.name }, each.name),
      );
    rows[index] ??= { element: h(".finding", { role: "listitem" }), words: h(".finding-words") };
    const { element, words } = rows[index];
    element.setAttribute("aria-current", index === cursor);
    element.classList.toggle("settled", state !== "stands" || isKept(finding));
    const chance = kind === "mislabelled" && h("span.muted", {}, `${score > 0.99 ? "Over 99%" : percent(score)} likely to be wrong`);
    patch(words, h("strong", {}, reason), chance, h(".decision", { "data-id": id }, outcome(finding, index)));
    return patch(element, figure(finding), other && figure(other), words);
  }

  function draw() {
    const { total, findings, counts, unchecked, audited, skipped, outside_split: outside } = shown;
    const old = shown.old || findings.some(({ state }) => state === "gone");
    const tab = ([each, [title]]) =>
      current(link("a", "/audit", { kind: each, run }, h("span", {}, title), h("small", {}, counts[each]?.toLocaleString("en") ?? "not checked")), each === kind);
    const [title, lead] = KINDS[kind];
    const unsought = kind === "leak" && outside.length > 0 && h("p.lead", {}, `Not compared, since their names say no part of the split: ${outside.join(", ")}.`);
    const pages = total > PAGE && [
      h("span.muted", {}, `${(offset + 1).toLocaleString("en")} to ${(offset + findings.length).toLocaleString("en")} of ${total.toLocaleString("en")}`),
      h("button", { onclick: () => turnTo(offset - PAGE), disabled: !offset }, "Previous"),
      h("button", { onclick: () => turnTo(offset + PAGE), disabled: offset + PAGE >= total }, "Next"),
    ];
    const facts = [audited, skipped && `${count(skipped, "file")} could not be read`, old && "changed since this audit"];
    patch(
      header,
      h("h1", {}, "Audit"),
      h("span.muted", {}, facts.filter(Boolean).join(" · ")),
      h("button", { onclick: again }, icon("rescan"), "Audit again"),
      h("button", { onclick: () => downloadFrom("audit/table", { doing: "Auditing for the table", signal }) }, icon("download"), "Download the table"),
    );
    patch(side, Object.entries(KINDS).map(tab));
    if (kind in unchecked) patch(body, notice("warning", `${title}: not checked`, `This could not be looked for: ${unchecked[kind]}.`));
    else if (!total) patch(body, unsought, notice("check", `${title}: none found`, `Among ${audited}${old ? ", before the latest changes" : ""}.`));
    else patch(body, h(".lead.kind-lead", {}, h("p.muted", {}, lead), pages), unsought, patch(list, findings.map(row)));
    patch(view, header, split);
  }

  function onKey(event) {
    if (!shown?.findings.length || event.ctrlKey || event.metaKey || event.altKey) return;
    if (document.querySelector("dialog[open]") || event.target.matches("input, select, textarea")) return;
    const step = { ArrowDown: 1, ArrowUp: -1, Home: -PAGE, End: PAGE }[event.key];
    const key = event.key.toLowerCase();
    if (step) moveTo(cursor + step);
    else if (key === "y" || key === "n") event.repeat || decide(cursor, key === "y");
    else if (key === "i" || (key === "enter" && event.target === list)) openDetail(shown.findings[cursor]);
    else return;
    event.preventDefault();
  }
  addEventListener("keydown", onKey, { signal });
  list.addEventListener("click", ({ target }) => {
    if (!target.closest(".decision button") && target.closest(".finding")) moveTo([...list.children].indexOf(target.closest(".finding")));
  }, true);

  drawWhole(loading());
  followOrFail(signal, update, (now) => [now.revision, !now.indexing], drawWhole);
  return view;
}
