// A grid of pictures of any length. Only the rows in sight exist as elements, and only nearby pages are kept.

import { events, thumbnail } from "./api.js";
import { failure, fill, h, icon, iconButton, loading, picture } from "./dom.js";
import { select, selection } from "./labelling.js";
import { follow, patch } from "./live.js";
import { attempt, toast } from "./messages.js";
import { keepPlace } from "./places.js";
import { openDetail } from "./router.js";

const PAGE = 200;
const KEPT_PAGES = 30; // enough for the longest range
const GAP = 6;
const MOST_AT_ONCE = 5000;
const TALLEST = 3e7; // browsers cannot scroll much further
const NARROWEST = 108; // pixels in which a tile's tick and two of its buttons fit side by side

let shown = null; // the grid of the present view
let carried = null; // the place at which a tile's button, such as a mark, led to another list

// Whether there is a grid for `stepFrom` to step through.
export const canStep = () => Boolean(shown?.total && shown.cursor >= 0);

// Moves the cursor one picture on from `id`, or with -1 back. Resolves to the item there, or to nothing at an end.
export const stepFrom = (id, step) => shown?.inTurn(() => shown.stepFrom(id, step));

export class Grid {
  // `load(offset, limit)` gives a page {total, items}, or `list()` gives them all. The grid asks again whenever the
  // collection changes (`on` is as for `follow`), but with `hold`, not while there is a selection.
  // A click runs `activate(item)`, or selects if there is none.
  constructor({ load, list, on, hold, signal, empty, activate, score, actions = () => [], onload = () => {} }) {
    Object.assign(this, { source: load, list, signal, empty, activate, score, actions, onload, turn: Promise.resolve() });
    Object.assign(this, { pages: new Map(), tiles: new Map(), chosenAt: new Set(), total: 0, cursor: -1, anchor: 0, columns: 1, step: 1 });
    this.listed = []; // all that `list` gave
    this.canvas = h(".grid-canvas");
    const onscroll = () => this.draw();
    this.element = h(".grid", { role: "listbox", "aria-multiselectable": "true", "aria-label": "Pictures", tabindex: 0, onscroll }, loading());
    this.element.addEventListener("keydown", (event) => this.key(event));
    // Tab brings the focus here, and only the cursor shows that.
    this.element.addEventListener("keyup", ({ key }) => key === "Tab" && this.total && this.moveTo(this.cursorInSight()));
    this.keepPlace();
    const watcher = new ResizeObserver(() => this.layOut());
    watcher.observe(this.element);
    signal.addEventListener("abort", () => watcher.disconnect());
    const update = () => (this.held = hold && selection.size > 0) || this.reload();
    events.addEventListener("selection", () => (this.mark(), this.held && update()), { signal });
    follow(signal, update, on);
  }

  // `this.place` waits until the list is here and laid out: {top, cursor}. The top counts pictures, so it suits any width.
  keepPlace() {
    const { element, signal } = this;
    if (signal.aborted) return;
    const read = () => this.place ?? { top: (element.scrollTop / this.step) * this.columns, cursor: this.cursor };
    this.place = keepPlace("grid", signal, read) ?? carried;
    [shown, carried] = [this, null];
    let acting = false;
    element.addEventListener("click", ({ target }) => (acting = Boolean(target.closest(".tile-actions"))), true);
    element.addEventListener("click", () => (acting = false));
    signal.addEventListener("abort", () => ([shown, carried] = [null, acting ? read() : null]));
  }

  // Reloading and selecting a range take turns, so that a range is never of one list and the tiles of another.
  inTurn(action) {
    const result = this.turn.then(action);
    this.turn = result.catch(() => {});
    return result;
  }

  // Fetches again, and keeps what is shown until the new list is here. If that fails, an empty grid says so itself.
  reload() {
    return this.inTurn(async () => {
      try {
        const whole = this.list && (await this.list());
        await this.adopt(whole ? async (offset, limit) => ({ ...whole, items: whole.items.slice(offset, offset + limit) }) : this.source);
        if (whole) this.listed = whole.items;
      } catch (error) {
        if (this.total) throw error;
        fill(this.element, failure(error, () => (fill(this.element, loading()), this.reload())));
      }
    });
  }

  // Shows a new list. The top row and the cursor stay with their pictures, and the selection keeps only what is in it.
  async adopt(load) {
    const [pages, places] = [new Map(), new Map()];
    const firstShown = () => Math.floor(this.element.scrollTop / this.step) * this.columns;
    let reply;
    const read = async (number) => {
      if (number < 0 || pages.has(number) || number * PAGE >= reply?.total) return;
      reply = await load(number * PAGE, PAGE);
      pages.set(number, reply.items);
      reply.items.forEach(({ id }, index) => places.set(id, number * PAGE + index));
    };
    const near = Math.floor(firstShown() / PAGE);
    for (const index of [firstShown(), ...this.tiles.keys()]) await read(Math.floor(index / PAGE));
    const lost = () => [...selection].filter((id) => !places.has(id));
    for (const index of this.chosenAt) if (lost().length) await read(index);
    for (let away = 1; away <= MOST_AT_ONCE / PAGE && lost().length; away++) await Promise.all([read(near - away), read(near + away)]);
    if (this.signal.aborted) return;

    const [top, moved] = [firstShown(), (index) => places.get(this.tiles.get(index)?.item?.id) ?? index];
    const rows = top && Math.floor(moved(top) / this.columns) - top / this.columns;
    const { total } = reply;
    Object.assign(this, { load, pages, total, cursor: Math.min(moved(this.cursor), total - 1), anchor: moved(this.anchor) });
    this.chosenAt = new Set([...selection].filter((id) => places.has(id)).map((id) => Math.floor(places.get(id) / PAGE)));
    patch(this.element, total ? this.canvas : this.empty());
    this.layOut(rows);
    if (lost().length) select(lost(), false);
    this.onload(total, reply);
  }

  async fetch(number) {
    const { pages } = this;
    if (!pages.has(number)) pages.set(number, this.load(number * PAGE, PAGE).then(({ items }) => items));
    const items = await Promise.resolve(pages.get(number)).catch((error) => {
      pages.delete(number);
      throw error;
    });
    pages.set(number, items);
    if (pages.size > KEPT_PAGES) pages.delete(pages.keys().next().value);
    return items;
  }

  layOut(rowsDown = 0) {
    const width = this.canvas.clientWidth + GAP;
    this.columns = Math.max(width < 3 * NARROWEST ? 2 : 3, Math.floor(width / 170));
    this.step = width / this.columns;
    this.canvas.style.height = `${Math.min(TALLEST, Math.ceil(this.total / this.columns) * this.step)}px`;
    this.canvas.style.setProperty("--tile", `${this.step - GAP}px`);
    if (rowsDown) this.element.scrollTop += rowsDown * this.step;
    if (this.place && this.canvas.clientWidth) {
      this.element.scrollTop = (this.place.top / this.columns) * this.step;
      this.cursor = Math.min(this.place.cursor, this.total - 1);
      this.anchor = Math.max(0, this.cursor);
      this.place = null;
    }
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
    const onmousedown = (event) => {
      if (!event.target.closest(".tile-actions")) return;
      event.preventDefault(); // a button that took the focus would lose it as soon as the pointer left
      this.element.focus({ preventScroll: true });
      this.cursor = index;
    };
    return h(
      ".tile",
      { role: "option", id: `tile-${index}`, title: item.name, "aria-label": item.name, "data-id": item.id, onclick, onmousedown },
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
    this.chosenAt.add(Math.floor(index / PAGE));
    select([item], !selection.has(item.id));
  }

  selectRange(from, to) {
    const choose = async () => {
      const [start, end] = [Math.min(from, to), Math.min(Math.max(from, to) + 1, this.total)];
      const stop = Math.min(end, start + MOST_AT_ONCE);
      if (stop < end) toast(`Selected the first ${MOST_AT_ONCE.toLocaleString("en")}`);
      for (let number = Math.floor(start / PAGE); number * PAGE < stop; number++) {
        const items = await this.fetch(number);
        if (this.signal.aborted) return;
        this.chosenAt.add(number);
        select(items.slice(Math.max(0, start - number * PAGE), stop - number * PAGE));
      }
    };
    return attempt(() => this.inTurn(choose));
  }

  selectAll() {
    return this.selectRange(0, Infinity);
  }

  // The cursor, or if that is nowhere or far out of sight, the first picture of the first whole row.
  cursorInSight() {
    return this.tiles.has(this.cursor) ? this.cursor : Math.ceil(this.element.scrollTop / this.step - 0.01) * this.columns;
  }

  moveTo(index) {
    this.cursor = Math.max(0, Math.min(this.total - 1, index));
    const top = Math.floor(this.cursor / this.columns) * this.step;
    this.element.scrollTop = Math.min(top, Math.max(this.element.scrollTop, top + this.step + 90 - this.element.clientHeight));
    this.draw();
  }

  // If the picture `id` has left the list, the one after it has moved up under the cursor.
  async stepFrom(id, step) {
    const at = async (index) => index >= 0 && index < this.total && (await this.fetch(Math.floor(index / PAGE)))[index % PAGE];
    const index = this.cursor + ((await at(this.cursor))?.id === id ? step : Math.min(step, 0));
    const item = await at(index);
    if (item) this.moveTo(index);
    return item;
  }

  key(event) {
    if (!this.total || event.altKey) return; // Alt and an arrow is Back or Forward
    const tile = this.tiles.get(this.cursor);
    const rows = Math.max(1, Math.floor(this.element.clientHeight / this.step));
    const paging = { PageUp: -rows, PageDown: rows }[event.key];
    const arrow = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -this.columns, ArrowDown: this.columns }[event.key];
    const move = arrow ?? (paging ? paging * this.columns : { Home: -this.total, End: this.total }[event.key]);
    const action = [...(tile?.querySelectorAll("[data-key]") ?? [])].find((button) => button.dataset.key === event.key);
    if (move) {
      const from = this.cursorInSight();
      if (paging) this.element.scrollTop += paging * this.step;
      this.moveTo(arrow && !tile ? from : from + move);
      if (event.shiftKey) this.selectRange(from, this.cursor);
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
