// One picture to pan and zoom. Only the pieces in view are fetched, at the detail that the screen can show.
//
//   const zoom = new Zoom({ id, width, height }, signal, { draw(pen, frame) {}, click([x, y]) {} });
//   parent.append(zoom.element);   // give it a height in CSS
//   zoom.addEventListener("view", () => (other.view = zoom.view));
//
// A view is {x, y, zoom}: the centre as shares of the picture's sides, and the size as a multiple of the one that fits.
// So it suits a copy of another size. The event "view" tells of the user's moves only, not of setting `view`.

import { keyed } from "./access.js";
import { h, iconButton } from "./dom.js";
import { listenForGestures, ZOOM_STEP } from "./gestures.js";

const PIECE = 768; // pixels along a fetched piece: about half a dozen fill a window
const MOST_FETCHED = 3; // at a time, which leaves the browser's other connections free for the API
const KEPT_PIECES = 96; // about 230 MB of pixels at most
const LARGEST_PIXEL = 16; // screen pixels for one of the picture's
export const WHOLE = { x: 0.5, y: 0.5, zoom: 1 };

const clamp = (value, least, most) => Math.max(least, Math.min(most, value));

export class Zoom extends EventTarget {
  #view = WHOLE;
  #pieces = new Map(); // by region: an image, null while it is on its way, or false if it could not be read
  #fetching = 0;
  #request = null;

  // `width` and `height` are those of the whole upright picture. `draw(pen, frame)` paints over it, in CSS pixels; call
  // `invalidate` when that has changed. `click` and `stroke` are as in gestures.js, with the picture's own pixels.
  constructor({ id, width, height }, signal, { label = "The picture", draw, click, stroke } = {}) {
    super();
    Object.assign(this, { id, width, height, signal, overlay: draw });
    this.canvas = h("canvas", { tabindex: 0, role: "img", "aria-label": `${label}. Arrow keys move it, plus and minus zoom, and 0 fits it.` });
    const retry = () => {
      for (const [key, image] of this.#pieces) if (image === false) this.#pieces.delete(key);
      this.invalidate();
    };
    this.warning = h(".zoomer-warning", { hidden: true }, "This cannot be read in full detail now.", h("button", { onclick: retry }, "Try again"));
    const buttons = [
      iconButton("plus", "Zoom in", () => this.zoomBy(ZOOM_STEP)),
      iconButton("minus", "Zoom out", () => this.zoomBy(1 / ZOOM_STEP)),
      iconButton("open", "Fit the picture", () => this.#moved(WHOLE)),
    ];
    this.element = h(".zoomer", {}, this.canvas, h(".zoomer-buttons", {}, buttons), this.warning);
    listenForGestures(this.canvas, {
      move: (right, down) => this.moveBy(right, down),
      zoom: (factor, point) => this.zoomBy(factor, point),
      click: (point) => click?.(this.pixelAt(point)),
      stroke: (point, event) => {
        const taken = stroke?.(this.pixelAt(point), event);
        return taken && { ...taken, move: (next) => taken.move(this.pixelAt(next)) };
      },
    });
    this.canvas.addEventListener("keydown", ({ key }) => key === "0" && this.#moved(WHOLE));
    const watcher = new ResizeObserver(() => this.invalidate());
    watcher.observe(this.canvas);
    signal.addEventListener("abort", () => watcher.disconnect());
  }

  get view() {
    return this.#view;
  }

  set view({ x, y, zoom }) {
    this.#view = { x: clamp(x, 0, 1), y: clamp(y, 0, 1), zoom: Math.max(1, zoom) };
    this.invalidate();
  }

  // The picture's pixel (x, y) is at x * scale + left, y * scale + top, on a canvas that is `wide` by `tall`.
  frame() {
    const [wide, tall] = [this.canvas.clientWidth, this.canvas.clientHeight];
    const { x, y, zoom } = this.#view;
    const scale = zoom * Math.min(wide / this.width, tall / this.height);
    return { scale, wide, tall, left: wide / 2 - x * this.width * scale, top: tall / 2 - y * this.height * scale };
  }

  pixelAt([x, y]) {
    const { scale, left, top } = this.frame();
    return [(x - left) / scale, (y - top) / scale];
  }

  moveBy(right, down) {
    const [{ x, y, zoom }, { scale }] = [this.#view, this.frame()];
    this.#moved({ x: x - right / scale / this.width, y: y - down / scale / this.height, zoom });
  }

  // What is at `point` on the canvas stays there. By default that is the middle.
  zoomBy(factor, point) {
    const [{ x, y, zoom }, { scale }] = [this.#view, this.frame()];
    const next = clamp(zoom * factor, 1, Math.max(2, zoom, (zoom * LARGEST_PIXEL) / scale));
    const [u, v] = point ? this.pixelAt(point).map((value, axis) => value / (axis ? this.height : this.width)) : [x, y];
    this.#moved({ x: u + ((x - u) * zoom) / next, y: v + ((y - v) * zoom) / next, zoom: next });
  }

  invalidate() {
    if (this.#request) return;
    this.#request = requestAnimationFrame(() => {
      this.#request = null;
      if (this.canvas.clientWidth && this.canvas.clientHeight && !this.signal.aborted) this.#draw();
    });
  }

  #moved(view) {
    this.view = view;
    this.dispatchEvent(new Event("view"));
  }

  // Level n has a pixel for 2^n of the picture's. Coarser pieces that are at hand stand in until finer ones arrive.
  #draw() {
    const [{ canvas }, frame] = [this, this.frame()];
    const [wide, tall] = [frame.wide, frame.tall].map((side) => Math.round(side * devicePixelRatio));
    if (canvas.width !== wide || canvas.height !== tall) [canvas.width, canvas.height] = [wide, tall];
    const pen = canvas.getContext("2d");
    pen.resetTransform();
    pen.clearRect(0, 0, wide, tall);
    const [scale, left, top] = [frame.scale, frame.left, frame.top].map((value) => value * devicePixelRatio);
    const coarsest = Math.max(0, Math.ceil(Math.log2(Math.max(this.width, this.height) / PIECE)));
    const finest = clamp(Math.floor(-Math.log2(scale)), 0, coarsest);
    pen.imageSmoothingEnabled = scale < 4; // close up, the picture's own pixels show
    let failed = false;
    for (let level = coarsest; level >= finest; level--) {
      for (const region of this.#regionsInView(frame, PIECE * 2 ** level)) {
        const image = this.#piece(region, level, level === finest || level === coarsest);
        failed ||= image === false && level === finest;
        if (!image) continue;
        const [x, y, width, height] = region;
        const [x0, y0, x1, y1] = [x * scale + left, y * scale + top, (x + width) * scale + left, (y + height) * scale + top].map(Math.round);
        pen.drawImage(image, x0, y0, x1 - x0, y1 - y0);
      }
    }
    this.warning.hidden = !failed;
    canvas.setAttribute("aria-busy", this.#fetching > 0);
    pen.save();
    pen.scale(devicePixelRatio, devicePixelRatio);
    this.overlay?.(pen, frame);
    pen.restore();
  }

  *#regionsInView({ wide, tall }, side) {
    const [[x0, y0], [x1, y1]] = [this.pixelAt([0, 0]), this.pixelAt([wide, tall])];
    const first = (value) => Math.max(0, Math.floor(value / side) * side);
    for (let y = first(y0); y < Math.min(y1, this.height); y += side) {
      for (let x = first(x0); x < Math.min(x1, this.width); x += side) {
        yield [x, y, Math.min(side, this.width - x), Math.min(side, this.height - y)];
      }
    }
  }

  // Nothing is queued: each arrival draws again, which asks for what is in view by then.
  #piece(region, level, wanted) {
    const side = Math.ceil(Math.max(region[2], region[3]) / 2 ** level);
    const key = `region=${region}&side=${side}`;
    const known = this.#pieces.get(key);
    if (this.#pieces.delete(key)) this.#pieces.set(key, known); // the last drawn is the last to go
    else if (wanted && this.#fetching < MOST_FETCHED) this.#fetch(key);
    return known;
  }

  async #fetch(key) {
    this.#fetching++;
    this.#pieces.set(key, null);
    const image = Object.assign(new Image(), { src: keyed(`/api/images/${this.id}/preview?${key}`) });
    this.#pieces.set(key, await image.decode().then(() => image, () => false));
    this.#fetching--;
    if (this.#pieces.size > KEPT_PIECES) this.#pieces.delete(this.#pieces.keys().next().value);
    this.invalidate();
  }
}
