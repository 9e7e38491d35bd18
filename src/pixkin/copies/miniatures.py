"""A small grey version of each picture, stored beside its keypoints, so that most pairs are settled without a file."""

import math
import struct
from typing import NamedTuple

import cv2
import numpy as np

from pixkin.arrays import Floats, Pixels
from pixkin.copies.marks import is_page
from pixkin.copies.miniature_kernels import lay_on
from pixkin.copies.views import View, area_of, scale_of

_AREA = 4096  # pixels, which leaves 4 x 4 to each of 256 cells
_BLUR = 0.6  # in those pixels; detail that is finer depends on where the grid falls
_HEAD = struct.Struct("<5f2I")
_FLAT_LEVELS = 2  # the most that 2 x 2 pixels of plain ground span
_PLAIN = 0.15  # the share of such ground from which a picture may be a form, or a chart with narrow margins
_FEWEST_CELLS = 30  # under which an overlap is too small to be judged here
_LEAST_COVERED = 0.7  # a little under what `overlap.compare` asks, since that refines the transform first
_SOME = 0.2  # of the cells with detail; in edits of Corel photos and eurosat tiles, 0.31 or more agreed

# What it takes to share a large part, which is meant to be 40% of one picture.
_LEAST_OVERLAP, _LEAST_SHARED = 0.35, 0.27  # the second is less, since the cells along a block's edge disagree too
_LEAST_SEEN = 0.18  # of that picture, what must agree in detail: a shared logo on a shared sky is not enough
_LEAST_OF_BOTH = 0.1  # a smaller picture that lies partly within a larger is more likely a logo
# Other exposures of a scene agree too, but neither closely nor throughout. In corel1000, at most 0.57 of their agreeing
# cells were the same.
_CLOSELY, _THROUGHOUT = 0.62, 0.92


class Glance(NamedTuple):
    """What two miniatures show under a transform.

    `covered` is the share of each picture, within its bars, that the overlap takes. Of the overlap's `cells`, so many
    are `detailed`, so many of those are `agreeing`, and so many of those are the `same`. With `replaced`, a solid
    block of them has changed. `plain` is the mean of the two pictures' shares of flat ground.
    """

    covered: tuple[float, float]
    cells: int
    detailed: int
    agreeing: int
    same: int
    replaced: bool
    plain: float

    @property
    def may_be_one_form(self) -> bool:
        """Whether they might share only a form or an app's frame, and differ in what no miniature shows."""
        return self.plain > _PLAIN and max(self.covered) >= _LEAST_COVERED

    def may_be_one_photo(self, *, moving: bool) -> bool:
        """False only where `overlap.compare` would refuse the pair by a wide margin."""
        if max(self.covered) < _LEAST_COVERED:
            return False
        return moving or self.cells < _FEWEST_CELLS or (not self.replaced and self.agreeing >= _SOME * self.detailed)

    def shared(self) -> float | None:
        """The share of one picture that the other has too, if that is large."""
        covered = min(max(self.covered), 1)
        if self.cells < _FEWEST_CELLS or covered < _LEAST_OVERLAP or min(self.covered) < _LEAST_OF_BOTH:
            return None
        if self.same < _CLOSELY * self.agreeing and self.agreeing < _THROUGHOUT * self.detailed:
            return None
        share = covered * self.agreeing / max(self.detailed, 1)  # cells without detail are taken to be like the rest
        return share if share >= _LEAST_SHARED and covered * self.agreeing / self.cells >= _LEAST_SEEN else None


class Miniature(NamedTuple):
    """`pixels` show the `box` within a picture's bars. `plain` is its share of flat ground, or 1 for a page of type."""

    pixels: Pixels
    box: Floats
    plain: float

    @classmethod
    def of(cls, view: View) -> "Miniature":
        """That of a picture."""
        plane = view.content_pixels
        scale = min(1, math.sqrt(_AREA / plane.size))
        size = [max(2, round(side * scale)) for side in plane.shape[::-1]]
        small = cv2.GaussianBlur(cv2.resize(plane, size, interpolation=cv2.INTER_AREA), (0, 0), _BLUR)
        spans = cv2.morphologyEx(plane, cv2.MORPH_GRADIENT, np.ones((2, 2), np.uint8))
        plain = 1 if is_page(plane, np.ones_like(plane)) else np.count_nonzero(spans <= _FLAT_LEVELS) / plane.size
        return cls(small, view.content, plain)

    def to_bytes(self) -> bytes:
        """As it is stored."""
        return _HEAD.pack(*self.box, self.plain, *self.pixels.shape) + self.pixels.tobytes()

    @classmethod
    def from_bytes(cls, data: bytes) -> tuple["Miniature", int]:
        """The one at the start of these bytes, and where it ends."""
        *box, plain, rows, columns = _HEAD.unpack_from(data)
        pixels = np.ndarray((rows, columns), np.uint8, data, _HEAD.size)
        return cls(pixels, np.array(box), plain), _HEAD.size + pixels.size


def glance(first: Miniature, second: Miniature, transform: Floats) -> Glance:
    """Lay the second on the first, whose places the transform takes to its own."""
    area, cells, detailed, agreeing, same, replaced = lay_on(
        first.pixels, first.box, second.pixels, second.box, transform
    )
    covered = area / area_of(first.box), area * scale_of(transform) ** 2 / area_of(second.box)
    return Glance(covered, cells, detailed, agreeing, same, replaced, (first.plain + second.plain) / 2)
