// The map on a canvas. Points are written straight into pixels, which keeps 100,000 of them fluid.

import { events, thumbnail } from "./api.js";
import { colourOf } from "./colours.js";
import { h } from "./dom.js";
import { listenForGestures } from "./gestures.js";
import { clearSelection, select, selection } from "./labelling.js";
import { openDetail } from "./router.js";

const PHONE = 760; // pixels, as in the style sheets
const MARGINS = 270; // pixels, for the factors' ends at the left and the right
const CELL = 64; // the least room for a thumbnail, in pixels
const MOST_THUMBNAILS = 260;
const KEPT_IMAGES = 1200;

const packed = (colour) => (0xff000000 | parseInt(colour.slice(5, 7) + colour.slice(3, 5) + colour.slice(1, 3), 16)) >>> 0;

function extent(values) {
  const sorted = Float32Array.from(values).sort();
  const tail = Math.floor(sorted.length / 1000);
  return [sorted[tail], sorted[sorted.length - 1 - tail] - sorted[tail] || 1];
}

export class Plane {
  constructor(data, signal) {
    this.canvas = h("canvas", { tabindex: 0, "aria-label": "The map. Arrow keys move it, plus and minus zoom, and Space selects all in sight." });
    this.layer = h("canvas");
    Object.assign(this, { scale: 1, centre: [0.5, 0.5], images: new Map(), drawn: [], loop: [], picturing: true, naming: false, lassoing: false });
    this.show(data);
    const watcher = new ResizeObserver(() => this.invalidate());
    watcher.observe(this.canvas);
    signal.addEventListener("abort", () => watcher.disconnect());
    events.addEventListener("theme", () => this.invalidate(), { signal });
    events.addEventListener("selection", () => this.show(this.data), { signal });
    this.listen();
  }

  show(data) {
    if (data !== this.data) [this.data, this.across, this.up] = [data, extent(data.x), extent(data.y)];
    this.x = Float32Array.from(data.x, (value) => (value - this.across[0]) / this.across[1]);
    this.y = Float32Array.from(data.y, (value) => 1 - (value - this.up[0]) / this.up[1]);
    const [inks, grey, faint] = [data.legend.map((_, group) => packed(colourOf(group))), packed(colourOf(-1)), 0x40ffffff];
    this.inks = Uint32Array.from(data.groups, (group, index) => {
      const ink = inks[group] ?? grey;
      return selection.size && !selection.has(data.ids[index]) ? ink & faint : ink;
    });
    this.invalidate();
  }

  // A point's place on the screen is x * width + left, y * height + top.
  frame() {
    const { clientWidth, clientHeight } = this.canvas;
    const margins = innerWidth > PHONE ? Math.min(MARGINS, 0.4 * clientWidth) : 0.24 * clientWidth;
    const [width, height] = [(clientWidth - margins) * this.scale, 0.76 * clientHeight * this.scale];
    return { width, height, left: clientWidth / 2 - this.centre[0] * width, top: clientHeight / 2 - this.centre[1] * height };
  }

  invalidate() {
    this.request ??= requestAnimationFrame(() => {
      this.request = null;
      if (this.canvas.clientWidth && this.canvas.clientHeight) this.draw();
    });
  }

  draw() {
    const { canvas, layer } = this;
    const [wide, tall] = [canvas.clientWidth, canvas.clientHeight];
    if (layer.width !== wide || layer.height !== tall || !this.bitmap) {
      [layer.width, layer.height, canvas.width, canvas.height] = [wide, tall, wide * devicePixelRatio, tall * devicePixelRatio];
      this.bitmap = new ImageData(wide, tall);
    }
    const pen = canvas.getContext("2d");
    pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    pen.clearRect(0, 0, wide, tall);
    const frame = this.frame();
    const chosen = this.plot(frame, wide, tall);
    layer.getContext("2d").putImageData(this.bitmap, 0, 0);
    pen.drawImage(layer, 0, 0);
    this.drawThumbnails(pen, frame, this.picturing ? chosen : []);
    const style = getComputedStyle(canvas);
    if (this.naming) this.drawNames(pen, frame, style);
    pen.beginPath();
    for (const point of this.loop) pen.lineTo(...point);
    Object.assign(pen, { strokeStyle: colourOf(0), fillStyle: `${colourOf(0)}22`, lineWidth: 2 });
    pen.fill();
    pen.stroke();
    canvas.style.cursor = this.lassoing ? "crosshair" : "grab";
  }

  // Plots the points, and returns one for each cell of a grid that is fixed to the plane, once they are few enough.
  plot({ width, height, left, top }, wide, tall) {
    const { x, y, inks } = this;
    const pixels = new Uint32Array(this.bitmap.data.buffer).fill(0);
    const density = x.length / this.scale ** 2;
    const dot = density > 20000 ? 2 : density > 2000 ? 3 : 5;
    const cell = (CELL * this.scale) / 2 ** (Math.floor(2 * Math.log2(this.scale)) / 2);
    const cells = new Map();
    for (let index = 0; index < x.length; index++) {
      const column = (x[index] * width + left - dot / 2) | 0;
      const row = (y[index] * height + top - dot / 2) | 0;
      if (column < 0 || row < 0 || column >= wide - dot || row >= tall - dot) continue;
      for (let down = 0; down < dot; down++) {
        for (let along = 0; along < dot; along++) pixels[(row + down) * wide + column + along] = inks[index];
      }
      if (density > 6000) continue;
      const [u, v] = [(x[index] * width) / cell, (y[index] * height) / cell];
      const key = Math.floor(u) * 65536 + Math.floor(v);
      const off = Math.abs(u - Math.floor(u) - 0.5) + Math.abs(v - Math.floor(v) - 0.5);
      if (!(cells.get(key)?.off <= off)) cells.set(key, { index, off });
    }
    return [...cells.values()].slice(0, MOST_THUMBNAILS).map(({ index }) => index);
  }

  drawThumbnails(pen, { width, height, left, top }, chosen) {
    const side = Math.min(56, 40 + 4 * this.scale);
    this.drawn = [];
    for (const index of chosen) {
      const id = this.data.ids[index];
      const image = this.image(id);
      if (!image) continue;
      const [x, y] = [this.x[index] * width + left - side / 2, this.y[index] * height + top - side / 2];
      pen.globalAlpha = selection.size && !selection.has(id) ? 0.25 : 1;
      pen.fillStyle = colourOf(this.data.groups[index]);
      pen.fillRect(x - 2, y - 2, side + 4, side + 4);
      pen.drawImage(image, x, y, side, side);
      this.drawn.push({ id, x, y, side });
    }
    pen.globalAlpha = 1;
  }

  // A small square bitmap, or nothing while it is on its way. Only a few are asked for at a time.
  image(id) {
    if (!this.images.has(id) && (this.asked ?? 0) < 8) {
      this.asked = (this.asked ?? 0) + 1;
      this.images.set(id, null);
      const image = Object.assign(new Image(), { src: thumbnail(id) });
      const square = () => {
        const side = Math.min(image.width, image.height);
        const size = { resizeWidth: 96, resizeHeight: 96, resizeQuality: "medium" };
        return createImageBitmap(image, (image.width - side) / 2, (image.height - side) / 2, side, side, size);
      };
      image
        .decode()
        .then(square)
        .then((bitmap) => this.images.set(id, bitmap), () => null)
        .then(() => {
          this.asked--;
          if (this.images.size > KEPT_IMAGES) this.images.delete(this.images.keys().next().value);
          this.invalidate();
        });
    }
    return this.images.get(id);
  }

  drawNames(pen, { width, height, left, top }, style) {
    pen.font = `12px ${style.fontFamily}`;
    const bounds = this.canvas.getBoundingClientRect();
    const over = [...this.canvas.parentNode.children].filter((each) => each !== this.canvas).map((each) => each.getBoundingClientRect());
    const taken = over.map((box) => new DOMRect(box.x - bounds.x, box.y - bounds.y, box.width, box.height));
    for (const { name, x, y } of this.data.landmarks) {
      const length = pen.measureText(name).width + 12;
      const [middle, level] = [((x - this.across[0]) / this.across[1]) * width + left, (1 - (y - this.up[0]) / this.up[1]) * height + top];
      if (middle < 0 || middle > bounds.width || level < 0 || level > bounds.height) continue;
      const column = Math.max(2, Math.min(bounds.width - length - 2, middle - length / 2));
      const row = Math.max(2, Math.min(bounds.height - 22, level - 10));
      if (taken.some((box) => box.top < row + 22 && row < box.bottom + 2 && box.left < column + length && column < box.right)) continue;
      taken.push(new DOMRect(column, row, length, 20));
      pen.fillStyle = style.color;
      pen.beginPath();
      pen.roundRect(column, row, length, 20, 5);
      pen.fill();
      pen.fillStyle = style.backgroundColor;
      pen.fillText(name, column + 6, row + 14);
    }
  }

  move(right, down) {
    const { width, height } = this.frame();
    this.centre = [this.centre[0] - right / width, this.centre[1] - down / height];
    this.invalidate();
  }

  zoom(factor, right = 0, down = 0) {
    this.move(-right, -down);
    this.scale = Math.max(0.6, Math.min(2000, this.scale * factor));
    this.move(right, down);
  }

  closeLoop(adding) {
    const { width, height, left, top } = this.frame();
    const pen = this.layer.getContext("2d", { willReadFrequently: true });
    pen.clearRect(0, 0, this.layer.width, this.layer.height);
    pen.beginPath();
    for (const point of this.loop.splice(0)) pen.lineTo(...point);
    pen.fill();
    const mask = pen.getImageData(0, 0, this.layer.width, this.layer.height);
    const inside = (id, index) => {
      const [column, row] = [Math.floor(this.x[index] * width + left), Math.floor(this.y[index] * height + top)];
      return column >= 0 && column < mask.width && mask.data[4 * (row * mask.width + column) + 3] > 127;
    };
    if (!adding) clearSelection();
    select(this.data.ids.filter(inside));
  }

  selectInSight() {
    this.draw(); // which gives the layer the size of the canvas
    const { width, height } = this.layer;
    this.loop = [[0, 0], [width, 0], [width, height], [0, height]];
    this.closeLoop(false);
  }

  listen() {
    const { canvas } = this;
    let lassoed = false;
    listenForGestures(canvas, {
      move: (right, down) => this.move(right, down),
      zoom: (factor, [x, y]) => this.zoom(factor, x - canvas.clientWidth / 2, y - canvas.clientHeight / 2),
      click: ([right, down]) => {
        if (lassoed) return;
        const hit = this.drawn.findLast(({ x, y, side }) => right > x && right < x + side && down > y && down < y + side);
        if (hit) openDetail(hit);
      },
      stroke: (start, event) => {
        lassoed = this.lassoing || event.shiftKey;
        if (!lassoed) return null;
        this.loop = [start];
        return {
          move: (point) => (this.loop.push(point), this.invalidate()),
          end: () => this.closeLoop(event.ctrlKey || event.metaKey),
          cancel: () => ((this.loop = []), this.invalidate()),
        };
      },
    });
    canvas.addEventListener("keydown", ({ key }) => key === " " && this.selectInSight());
  }
}
