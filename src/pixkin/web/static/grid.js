// A grid of pictures of any length. Only the rows in sight exist as elements, and only nearby pages are kept.

import { events, thumbnail } from "./api.js";
import { failure, fill, h, icon, iconButton, loading, picture } from "./dom.js";
import { attempt, select, selection, toast } from "./labelling.js";
import { openDetail } from "./router.js";

const PAGE = 200;
const KEPT_PAGES = 12;
const GAP = 6;
const MOST_AT_ONCE = 5000;
const TALLEST = 3e7; // browsers cannot scroll much further

export class Grid {
  // `load(offset, limit)` gives {total, items}. A click runs `activate(item)`, or selects if there is none.
  constructor({ load, signal, empty, activate, score, actions = () => [], onload = () => {} }) {
    Object.assign(this, { load, empty, activate, score, actions, onload });
    Object.assign(this, { pages: new Map(), tiles: new Map(), total: 0, cursor: -1, anchor: 0, columns: 1, step: 1 });
    this.canvas = h(".grid-canvas");
    const onscroll = () => this.draw();
    this.element = h(".grid", { role: "listbox", "aria-multiselectable": "true", "aria-label": "Pictures", tabindex: 0, onscroll }, loading());
    this.element.addEventListener("keydown", (event) => this.key(event));
    const watcher = new ResizeObserver(() => this.layOut());
    watcher.observe(this.element);
    signal.addEventListener("abort", () => watcher.disconnect());
    events.addEventListener("selection", () => this.mark(), { signal });
    this.reload();
  }

  // Fetches again, and keeps what is shown until the new page is here.
  async reload(load = this.load) {
    const pages = new Map();
    const first = Math.floor((Math.floor(this.element.scrollTop / this.step) * this.columns) / PAGE);
    Object.assign(this, { load, pages });
    try {
      const { total, items } = await load(first * PAGE, PAGE);
      if (this.pages !== pages) return;
      pages.set(first, items);
      this.total = total;
      if (!total) fill(this.element, this.empty());
      else if (!this.canvas.isConnected) fill(this.element, this.canvas);
      this.layOut();
      this.onload(total);
    } catch (error) {
      this.total = 0;
      if (this.pages === pages) fill(this.element, failure(error, () => this.reload()));
    }
  }

  async fetch(number) {
    const { pages } = this;
    if (!pages.has(number)) pages.set(number, this.load(number * PAGE, PAGE).then(({ items }) => items));
    const items = await pages.get(number);
    pages.set(number, items);
    if (pages.size > KEPT_PAGES) pages.delete(pages.keys().next().value);
    return items;
  }

  layOut() {
    const width = this.canvas.clientWidth + GAP;
    this.columns = Math.max(3, Math.floor(width / 170));
    this.step = width / this.columns;
    this.canvas.style.height = `${Math.min(TALLEST, Math.ceil(this.total / this.columns) * this.step)}px`;
    this.canvas.style.setProperty("--tile", `${this.step - GAP}px`);
    this.draw(true);
  }

  draw(moved = false) {
    if (!this.canvas.isConnected) return;
    const { scrollTop, clientHeight } = this.element;
    const start = Math.max(0, Math.floor(scrollTop / this.step) - 1) * this.columns;
    const stop = Math.min(this.total, (Math.ceil((scrollTop + clientHeight) / this.step) + 1) * this.columns);
    const tiles = new Map();
    for (let index = start; index < stop; index++) {
      const number = Math.floor(index / PAGE);
      if (!this.pages.has(number)) attempt(() => this.fetch(number).then(() => this.draw()));
      const item = this.pages.get(number)?.[index % PAGE];
      const old = this.tiles.get(index);
      const key = JSON.stringify(item);
      const tile = old && (old.key === key || !item) ? old : Object.assign(item ? this.tile(item, index) : h(".tile"), { key, item });
      if (moved || tile !== old) {
        tile.style.translate = `${(index % this.columns) * this.step}px ${Math.floor(index / this.columns) * this.step}px`;
      }
      if (tile !== old) this.canvas.append(tile);
      tiles.set(index, tile);
    }
    for (const [index, tile] of this.tiles) if (tiles.get(index) !== tile) tile.remove();
    this.tiles = tiles;
    this.mark();
  }

  tile(item, index) {
    const onclick = (event) => {
      if (event.target.closest(".tile-actions")) return;
      this.cursor = index;
      const choosing = !this.activate || selection.size || event.ctrlKey || event.metaKey || event.target.closest(".tick");
      if (event.shiftKey) this.selectRange(this.anchor, index);
      else if (choosing) this.toggle(item, index);
      else this.activate(item);
    };
    return h(
      ".tile",
      { role: "option", id: `tile-${index}`, title: item.name, "aria-label": item.name, "data-id": item.id, onclick },
      picture(thumbnail(item.id)),
      h(".tick", {}, icon("check")),
      h(".tile-actions", {}, this.actions(item), iconButton("open", "Details (I)", () => openDetail(item), { tabindex: -1, "data-key": "i" })),
      h(".tile-foot", {}, item.label && h("span.chip", {}, item.label), item.score != null && h("span.score", {}, this.score(item.score))),
    );
  }

  mark() {
    this.element.classList.toggle("choosing", selection.size > 0);
    this.element.setAttribute("aria-activedescendant", `tile-${this.cursor}`);
    for (const [index, tile] of this.tiles) {
      tile.setAttribute("aria-selected", selection.has(tile.item?.id));
      tile.classList.toggle("cursor", index === this.cursor);
    }
  }

  toggle(item, index) {
    this.anchor = index;
    select([item.id], !selection.has(item.id));
  }

  selectRange(from, to) {
    const start = Math.min(from, to);
    const stop = Math.min(Math.max(from, to) + 1, start + MOST_AT_ONCE);
    if (stop <= Math.max(from, to)) toast(`Selected the first ${MOST_AT_ONCE.toLocaleString("en")}`);
    return attempt(async () => {
      for (let number = Math.floor(start / PAGE); number * PAGE < stop; number++) {
        const items = await this.fetch(number);
        select(items.slice(Math.max(0, start - number * PAGE), stop - number * PAGE).map(({ id }) => id));
      }
    });
  }

  selectAll() {
    return this.selectRange(0, this.total - 1);
  }

  key(event) {
    if (!this.total) return;
    const tile = this.tiles.get(this.cursor);
    const move = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -this.columns, ArrowDown: this.columns }[event.key];
    const action = [...(tile?.querySelectorAll("[data-key]") ?? [])].find((button) => button.dataset.key === event.key);
    if (move) {
      const from = Math.max(0, this.cursor);
      this.cursor = this.cursor < 0 ? 0 : Math.max(0, Math.min(this.total - 1, from + move));
      if (event.shiftKey) this.selectRange(from, this.cursor);
      const top = Math.floor(this.cursor / this.columns) * this.step;
      this.element.scrollTop = Math.min(top, Math.max(this.element.scrollTop, top + this.step + 90 - this.element.clientHeight));
      this.draw();
    } else if (event.ctrlKey || event.metaKey) {
      if (event.key !== "a") return;
      this.selectAll();
    } else if (event.key === " " && tile?.item) this.toggle(tile.item, this.cursor);
    else if (event.key === "Enter" && tile?.item) (this.activate ?? openDetail)(tile.item);
    else if (action) action.click();
    else return;
    event.preventDefault();
  }
}
