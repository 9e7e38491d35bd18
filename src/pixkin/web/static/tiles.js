// Layers of tiles over a zoom.js picture. From afar a layer is one bitmap that was painted once, and close up only the
// tiles in view are painted, so a frame costs about the same with 100,000 tiles as with a few.

import { h } from "./dom.js";

const NEAR = 16; // screen pixels along a tile, from which each is painted by itself
const LONGEST = 2560; // pixels along the bitmap

// The last row and column overlap the ones before. As for the areas, the tile whose centre is nearer gets the pixel.
function ownStart(start, side, length) {
  const over = start + side === length ? (side - (start % side)) % side : 0;
  return start + over / 2;
}

export class Tiles {
  // `regions` are [x, y, width, height] in a picture of this `width` and `height`, row by row.
  constructor(regions, { width, height }) {
    Object.assign(this, { regions, width, height, side: Math.max(1, ...(regions[0]?.slice(2) ?? [])) });
    this.left = Float64Array.from(regions, ([x, , wide]) => ownStart(x, wide, width));
    this.top = Float64Array.from(regions, ([, y, , tall]) => ownStart(y, tall, height));
    this.right = Float64Array.from(regions, ([x, , wide]) => x + wide);
    this.bottom = Float64Array.from(regions, ([, y, , tall]) => y + tall);
  }

  // The positions of the tiles that show in a rectangle, which is given by its edges.
  touching(left, top, right, bottom) {
    const found = [];
    for (let at = 0; at < this.left.length; at++) {
      if (this.left[at] <= right && this.right[at] > left && this.top[at] <= bottom && this.bottom[at] > top) found.push(at);
    }
    return found;
  }

  // The position of the tile that shows at a point, if there is one.
  at([x, y]) {
    const later = (a, b) => this.top[a] - this.top[b] || this.left[a] - this.left[b];
    return this.touching(x, y, x, y).sort(later).at(-1);
  }

  // The positions of the tiles whose centres are between two corners.
  between([x0, y0], [x1, y1]) {
    const edges = [Math.min(x0, x1), Math.min(y0, y1), Math.max(x0, x1), Math.max(y0, y1)];
    return this.touching(...edges).filter((at) => {
      const [x, y, wide, tall] = this.regions[at];
      return x + wide / 2 >= edges[0] && y + tall / 2 >= edges[1] && x + wide / 2 <= edges[2] && y + tall / 2 <= edges[3];
    });
  }
}

const scratch = h("canvas");

export class Layer {
  #far = null;

  // `paint(pen, position, x, y, width, height)` paints one tile, or leaves it as the `ground`, which is a colour or clear.
  constructor(tiles, paint, ground = "transparent") {
    Object.assign(this, { tiles, paint, ground });
  }

  draw(pen, { scale, left, top, wide, tall }, opacity = 1) {
    const { tiles } = this;
    if (!tiles.regions.length || !opacity) return;
    pen.globalAlpha = opacity;
    if (tiles.side * scale >= NEAR) {
      Object.assign(scratch, { width: wide, height: tall }); // which clears it
      this.#paintOn(scratch, tiles.touching(-left / scale, -top / scale, (wide - left) / scale, (tall - top) / scale), scale, left, top);
      pen.drawImage(scratch, 0, 0);
    } else {
      const own = Math.min(NEAR / tiles.side, LONGEST / Math.max(tiles.width, tiles.height));
      if (!this.#far) {
        this.#far = h("canvas", { width: Math.ceil(tiles.width * own), height: Math.ceil(tiles.height * own) });
        this.#paintOn(this.#far, tiles.regions.keys(), own, 0, 0);
      }
      pen.imageSmoothingEnabled = scale < own;
      pen.drawImage(this.#far, left, top, (this.#far.width * scale) / own, (this.#far.height * scale) / own);
    }
    pen.globalAlpha = 1;
  }

  #paintOn(canvas, positions, scale, left, top) {
    const [pen, { tiles }] = [canvas.getContext("2d"), this];
    pen.fillStyle = this.ground;
    pen.fillRect(left, top, tiles.width * scale, tiles.height * scale);
    for (const at of positions) {
      const [x, y] = [Math.round(tiles.left[at] * scale + left), Math.round(tiles.top[at] * scale + top)];
      this.paint(pen, at, x, y, Math.round(tiles.right[at] * scale + left) - x, Math.round(tiles.bottom[at] * scale + top) - y);
    }
  }
}

// A fill of slanted stripes.
export function stripes(colour, ground) {
  const pen = h("canvas", { width: 8, height: 8 }).getContext("2d");
  Object.assign(pen, { fillStyle: ground, strokeStyle: colour, lineWidth: 2.5 });
  pen.fillRect(0, 0, 8, 8);
  pen.stroke(new Path2D("M-2 2L2 -2M-2 10L10 -2M6 10L10 6"));
  return pen.createPattern(pen.canvas, "repeat");
}
