"""Laying one picture over another, to a fraction of a pixel."""

from typing import NamedTuple

import cv2
import numpy as np

from pixkin.arrays import Array, Floats, Pixels
from pixkin.copies.kernels import align
from pixkin.copies.lanczos import resized

_LARGEST_SIDE = 768  # of the square on which a fit is refined
_SNAP = 0.3  # pixels; an edge this near a pixel's own edge is taken to lie on it, which spares an interpolation
_MARGIN = 0.75  # pixels of the coarser picture, by which an edge may stick out through rounding


class Cutout(NamedTuple):
    """A picture, and the `box` of it that another shows too: left, top, right and bottom, in pixels."""

    pixels: Pixels
    box: Floats
    is_covered: bool  # the box is all of it

    @property
    def size(self) -> Floats:
        """The width and height of the box."""
        return self.box[2:] - self.box[:2]

    def at(self, columns: int, rows: int) -> Pixels:
        """What is in the box, at this size."""
        left, top, right, bottom = self.box.tolist()
        if (right - left, bottom - top) == (columns, rows) and left.is_integer() and top.is_integer():
            return self.pixels[int(top) : int(bottom), int(left) : int(right)]
        return resized(self.pixels, columns, rows, (left, top, right, bottom))


def luma(pixels: Array) -> Floats:
    """The brightness of RGB pixels, by BT.601 as in JPEG."""
    return np.asarray(cv2.cvtColor(pixels.astype(np.float32, copy=False), cv2.COLOR_RGB2GRAY), np.float32)


def smoothed(plane: Array, sigma: float) -> Floats:
    """Blurred by a Gaussian."""
    side = 2 * round(2.5 * sigma) + 1
    return np.asarray(cv2.GaussianBlur(plane, (side, side), sigma), np.float32)


def overlay(whole: Pixels, part: Pixels, fit: Floats) -> tuple[Cutout, Cutout] | None:
    """What each picture shows of the other, or None if they do not align. `fit` is refined in place."""
    side = max(16, min(*whole.shape[:2], *part.shape[:2], _LARGEST_SIDE))
    planes = [
        smoothed(luma(cv2.resize(each, (side, side), interpolation=cv2.INTER_AREA)), 1.2) for each in (whole, part)
    ]
    if align(planes[0], planes[1], fit, 3, np.empty_like(planes[0])) < 0:
        return None
    # The edges of `part`, as shares of `whole`, and then the other way round.
    start, scale = 0.5 + fit[2:] - fit[:2] / 2, fit[:2]
    edges = np.array([[*start, *(start + scale)], [*(-start / scale), *((1 - start) / scale)]])
    sizes = np.array([each.shape[1::-1] * 2 for each in (whole, part)])
    frame = np.array([0, 0, 1, 1])
    # The fit is only as fine as the square, and a reduced picture's last pixel may stand for less than the others.
    margin = _MARGIN / np.minimum(sizes.min(axis=0), 2 * _LARGEST_SIDE)
    if (abs(edges[0] - frame) * sizes.min(axis=0) <= _SNAP).all():
        edges[:] = frame
    views = []
    for pixels, own, size in zip((whole, part), edges.clip(0, 1), sizes, strict=True):
        box = own * size
        box = box.round() if (abs(box - box.round()) <= _SNAP).all() else box
        views.append(Cutout(pixels, box, bool((abs(own - frame) <= margin).all())))
    return views[0], views[1]


def on_one_grid(first: Cutout, second: Cutout) -> tuple[Pixels, Pixels]:
    """The two views at the size of the coarser."""
    columns, rows = np.maximum(np.minimum(first.size, second.size).round(), 1).astype(int).tolist()
    return first.at(columns, rows), second.at(columns, rows)
