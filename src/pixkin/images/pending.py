"""What every reader returns, and the last steps from there to upright sRGB pixels."""

import itertools
import math
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeAlias

from PIL import Image

from pixkin.errors import ImageError
from pixkin.images.choices import Choices
from pixkin.images.colour import plain_mode, to_srgb
from pixkin.images.depth import LEVEL
from pixkin.images.limits import check_size, check_streamed_size, room_for
from pixkin.images.picture import Picture, pixels_of, reduction

Bands: TypeAlias = Sequence[int] | None
"""Which bands to show as red, green and blue, or the one to show as grey, counted from 1. None is automatic."""

_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_BAND_PIXELS = 4_000_000  # converted at a time
_MOST_ALTERNATIVES = 8  # bounds the time spent on a file that is blank throughout
# At this area the grain of paper averages out to less than this range of levels, and a line of print does not.
_BLANK_AREA, _BLANK_RANGE = 128 * 128, 8


@dataclass(frozen=True, slots=True)
class Pending:
    """An image whose header has been read.

    `load(factor)` gives an 8-bit image and the factor by which it is already reduced, at most the one asked
    for. The image still needs the `profile` and the EXIF `orientation`. `weight` is its cost in memory for
    each pixel, against plain RGB.

    A pyramid has `level`, which gives the smallest of its levels that is reduced by at most the factor asked for.
    That level is loaded instead, and the limits on size and memory apply to it.
    A picture that is `streamed` is reduced as it is read, so that the limits apply to what is left of it.
    A file of several pages has `alternatives`, which gives those to try in turn if this one is blank.
    """

    width: int
    height: int
    load: Callable[[int], tuple[Image.Image, int]]
    orientation: int = 1
    profile: bytes | None = None
    weight: int = 1
    level: "Callable[[int], Pending] | None" = None
    alternatives: "Callable[[], Iterable[Pending]] | None" = None
    streamed: bool = False

    def check(self) -> None:
        """Raise ImageError if even the smallest level is too large to decode."""
        smallest = self.level(max(self.width, self.height)) if self.level else self
        if not smallest.streamed:
            check_size(smallest.width, smallest.height)
        check_streamed_size(self.width, self.height)


def upright_size(width: int, height: int, orientation: int) -> tuple[int, int]:
    """The width and height of a stored picture once its EXIF orientation is applied."""
    return (height, width) if orientation in (5, 6, 7, 8) else (width, height)


def chosen_bands(bands: Bands, count: int) -> list[int] | None:
    """The user's bands, counted from 0, if a file with this many has them all. Any other keeps its own colours."""
    return [band - 1 for band in bands] if bands and count > 1 and all(1 <= band <= count for band in bands) else None


def finish(pending: Pending, area: int) -> Picture:
    """Load the pixels, keeping at least `area` of them, and apply the profile and the orientation."""
    width, height = upright_size(pending.width, pending.height, pending.orientation)
    factor, alternatives = reduction(width, height, area), pending.alternatives
    if pending.level:
        pending.check()
        pending = pending.level(factor)
        factor = reduction(pending.width, pending.height, area)
    pending.check()
    held = [-(-side // (factor if pending.streamed else 1)) for side in (pending.width, pending.height)]
    check_size(*held)
    with room_for(math.prod(held) * pending.weight):
        image, done = pending.load(factor)
        level = image.info.get(LEVEL)
        image = reduce_image(image, max(1, factor // done), Choices())
        profile, orientation = pending.profile, pending.orientation
        del pending  # frees the full-size pixels before another thread takes their room
    image = to_srgb(image, profile)
    if orientation in _TURNS:
        image = image.transpose(_TURNS[orientation])
    picture = Picture(pixels_of(image), width, height, level)
    if alternatives and _is_blank(picture):
        with suppress(ImageError):  # a later page that cannot be read does not spoil the first
            others = (finish(other, area) for other in itertools.islice(alternatives(), _MOST_ALTERNATIVES))
            return next(itertools.filterfalse(_is_blank, others), picture)
    return picture


def _is_blank(picture: Picture) -> bool:
    pixels = picture.reduced(_BLANK_AREA).pixels
    return all(int(pixels[..., band].max()) - int(pixels[..., band].min()) <= _BLANK_RANGE for band in range(3))


def reduce_image(image: Image.Image, factor: int, choices: Choices) -> Image.Image:
    """Means of blocks, in a plain mode. Works in bands, so that a huge picture is never copied whole."""
    if image.mode == "L" and choices.get("mask", lambda: image.getextrema() == (0, 1)):
        image = image.point([0] + [255] * 255)
    mode = plain_mode(image)
    if mode == image.mode and "A" not in mode:
        return image.reduce(factor) if factor > 1 else image
    reduced = Image.new(mode, (-(-image.width // factor), -(-image.height // factor)))
    rows = max(1, _BAND_PIXELS // (image.width * factor)) * factor
    for top in range(0, image.height, rows):
        band = image.crop((0, top, image.width, min(top + rows, image.height)))
        reduced.paste(band.convert(mode).reduce(factor), (0, top // factor))
    return reduced
