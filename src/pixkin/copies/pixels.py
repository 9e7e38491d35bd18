"""The final test of whether two pictures are copies: their details, once aligned, must agree everywhere."""

import numpy as np

from pixkin.arrays import Floats
from pixkin.copies.pixel_kernels import is_copy, shrink
from pixkin.copies.sketches import Placement
from pixkin.descriptors.sketch import turned
from pixkin.images.decode import ImageLike, decode

_SIDE, _SMALLEST_SIDE = 80, 16  # of the square on which pictures are compared
_REDUCTION = 0.7  # that square is at most this share of the shorter side of the decoded picture


class Miniature:
    """A picture, decoded for comparing."""

    def __init__(self, source: ImageLike) -> None:
        self._pixels = decode(source, 2 * _SIDE**2).pixels
        self.side = min(max(int(_REDUCTION * min(self._pixels.shape[:2])), _SMALLEST_SIDE), _SIDE)
        self._own = shrink(self._pixels, self.side)

    def at(self, side: int) -> tuple[Floats, Floats]:
        """Luma on a square of this side, and coarse colours."""
        return self._own if side == self.side else shrink(self._pixels, side)


def are_copies(first: Miniature, second: Miniature, placement: Placement) -> bool:
    """Whether the pixels confirm the `placement` that the sketches of these two pictures suggested."""
    whole, part = (second, first) if placement.swapped else (first, second)
    side = min(whole.side, part.side)
    other = (np.ascontiguousarray(turned(each, placement.turn)) if placement.turn else each for each in part.at(side))
    luma, colours = other
    return is_copy(*whole.at(side), luma, colours, placement.fit.copy())
