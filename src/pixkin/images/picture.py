"""What the decoder returns, and the rules of size that all its paths share."""

import math
from dataclasses import dataclass, replace

import numpy as np
from PIL import Image

from pixkin.arrays import Pixels


@dataclass(frozen=True, slots=True)
class Picture:
    """A decoded picture, as a descriptor receives it.

    Attributes
    ----------
    pixels : ndarray of shape (rows, columns, 3), uint8
        Upright sRGB pixels, which may be reduced from the full size.
    width, height : int
        The full size of the upright picture.
    level : float or None
        For samples of more than 8 bits, which are stretched to be shown, their mean as stored.
    """

    pixels: Pixels
    width: int
    height: int
    level: float | None = None

    def resized(self, columns: int, rows: int) -> Pixels:
        """The pixels at exactly this size, by bicubic interpolation."""
        if self.pixels.shape[:2] == (rows, columns):
            return self.pixels
        from pixkin.images.resize_kernels import resize

        return resize(np.ascontiguousarray(self.pixels), columns, rows)

    def reduced(self, area: int) -> "Picture":
        """Nearly what the decoder would have given, had it been asked for only this `area`."""
        factor = reduction(self.pixels.shape[1], self.pixels.shape[0], area)
        return replace(self, pixels=pixels_of(Image.fromarray(self.pixels).reduce(factor))) if factor > 1 else self

    def at_area(self, area: int, shortest: int) -> Pixels:
        """About `area` pixels in the picture's own proportions, with no side under `shortest`."""
        columns = round(math.sqrt(area * self.width / self.height))
        columns = min(max(columns, shortest), area // shortest)
        return self.resized(columns, round(area / columns))


def pixels_of(image: Image.Image) -> Pixels:
    """A writable copy of the pixels. Numba would compile each kernel a second time for a read-only array."""
    return np.array(image)


def reduction(width: int, height: int, area: int) -> int:
    """The largest power of two that both sides can be divided by while `area` pixels remain.

    A JPEG decoded at reduced scale is very nearly the mean of blocks of this size. Reducing the other
    formats in the same way makes one picture give one descriptor, whatever it was saved as.
    """
    factor = 1
    while (width // (2 * factor)) * (height // (2 * factor)) >= area:
        factor *= 2
    return factor
