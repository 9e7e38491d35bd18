"""The last word on whether two pictures are copies: their details, once aligned, must agree everywhere."""

from dataclasses import dataclass, field

import numpy as np
from PIL import Image

from pixkin.arrays import Floats
from pixkin.copies.kernels import align, detail_agreement, warp
from pixkin.copies.sketches import Placement, turned
from pixkin.images.decode import ImageLike, decode

_SIDE, _SMALLEST_SIDE = 96, 16
_LEAST_AGREEMENT, _WORST_TILE = 0.88, 0.25
_BLANK = 3  # levels that a blank frame's pixels may span, and two blank frames' colours may differ by
_COLOUR_SIDE = 6


@dataclass
class Proof:
    """A picture, decoded for comparing."""

    image: Image.Image
    _planes: dict[int, Floats] = field(default_factory=dict)

    @classmethod
    def of(cls, source: ImageLike) -> "Proof":
        return cls(Image.fromarray(decode(source, 2 * _SIDE**2).pixels))

    def plane(self, side: int) -> Floats:
        if side not in self._planes:
            grey = self.image.convert("L").resize((side, side), Image.Resampling.BILINEAR)
            self._planes[side] = np.asarray(grey, np.float32)
        return self._planes[side]

    def colours(self) -> Floats:
        return np.asarray(self.image.reduce(4).resize((_COLOUR_SIDE,) * 2, Image.Resampling.BOX), np.float32)


def are_copies(first: Proof, second: Proof, placement: Placement) -> bool:
    whole, part = (second, first) if placement.swapped else (first, second)
    side = int(np.clip(0.75 * min(*whole.image.size, *part.image.size), _SMALLEST_SIDE, _SIDE))
    own, other = whole.plane(side), np.ascontiguousarray(turned(part.plane(side), placement.turn))
    colours = whole.colours(), turned(part.colours(), placement.turn)
    if max(np.ptp(own), np.ptp(other)) <= _BLANK:
        blank = max(np.ptp(np.asarray(each.image), axis=(0, 1)).max() for each in (whole, part)) <= _BLANK
        return bool(blank and np.abs(colours[0] - colours[1]).max() <= _BLANK)
    fit, moved = placement.fit.astype(float), np.empty_like(own)
    if align(own, other, fit, 2, moved) < 0.9:
        return False
    agreement, worst = detail_agreement(moved, other, warp(own, fit, moved))
    return agreement >= _LEAST_AGREEMENT and worst <= _WORST_TILE and _same_colours(*colours, fit)


def _same_colours(whole: Floats, part: Floats, fit: Floats) -> bool:
    """A picture in other colours, or in none, is no copy."""
    moved = np.empty((3, _COLOUR_SIDE, _COLOUR_SIDE), np.float32)
    for band in range(3):
        warp(np.ascontiguousarray(whole[..., band]), fit, moved[band])
    own, other = (each - each.mean(axis=0) for each in (moved, part.transpose(2, 0, 1)))
    return bool(np.linalg.norm(own - other) <= 0.25 * (np.linalg.norm(own) + np.linalg.norm(other)) + 2 * own.size**0.5)
