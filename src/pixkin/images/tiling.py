"""Cutting a scene into tiles: their grid, their pixels, and which of them are blank."""

import math
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import TypeAlias

import numpy as np

from pixkin.errors import ImageError, InputError
from pixkin.images.layers import Held
from pixkin.images.picture import Picture, reduction
from pixkin.images.regions import Scene
from pixkin.text import length as in_units

TileRegion: TypeAlias = tuple[int, int, int, int]
"""Left, top, width and height, in pixels of the upright picture at full size."""

_SAME_SCALE = 0.02  # a level this near to the scale asked for is read as it is, since resampling blurs
_MOST_ENLARGED = 4  # a scan at 10x may be compared with one at 40x; more is a mistake of units
_DARKEST_GLASS, _GLASS_TINT = 200, 20  # levels; scanners leave glass a light grey, which may be a little yellow or blue
_FILL_TINT = 2  # levels, for the rounding of a grey through YCbCr
# All but this share of glass lies within so many levels of its ground. On an Aperio scan 98% lay within 3 levels, or 12
# where there was dust. The smoothest bright steel of the NEU set needs 27.
_DUST, _GRAIN = 0.02, 12


@dataclass(frozen=True, slots=True)
class Tiling:
    """Square tiles of `side` pixels, `step` apart, in the picture shrunk by `scale`. With no `step` they just touch.

    `cuts` are the places along x and along y at which the grid starts anew, as at the edges of an OME file's images.
    """

    side: int
    scale: float = 1.0
    step: int | None = None
    cuts: tuple[tuple[int, ...], ...] = ((), ())

    @property
    def span(self) -> int:
        """The side of a tile in pixels of the full picture."""
        return max(1, round(self.side * self.scale))

    def within(self, images: Collection[TileRegion], size: tuple[int, int]) -> "Tiling":
        """The same tiles, kept within each of the images of a sheet, unless those are smaller than a tile."""
        cuts = []
        for axis, length in enumerate(size):
            starts = {image[axis] for image in images}
            ends = {image[axis] + image[axis + 2] for image in images if image[axis + 2] >= self.span}
            fit = all(end - start >= self.span for start, end in pairwise([*sorted(starts), length]))
            cuts.append(tuple(sorted((starts | ends) - {0, length})) if fit else ())
        return replace(self, cuts=tuple(cuts))

    def parts(self, length: int, axis: int) -> Iterator[tuple[int, int]]:
        """The start and the end of each stretch between the cuts along x, which is axis 0, or y."""
        return pairwise([0, *self.cuts[axis], length])

    def starts_along(self, length: int, axis: int) -> list[int]:
        """Where tiles start along a side of the full picture. One in a part that is too short for it moves back."""
        parts = self.parts(length, axis)
        return [max(0, min(start + at, end - self.span)) for start, end in parts for at in self.starts(end - start)]

    def starts(self, length: int) -> list[int]:
        """Where tiles start along a length without cuts. The last moves back so as to end at the edge."""
        last, stride = max(0, length - self.span), max(1.0, (self.step or self.side) * self.scale)
        starts = (round(number * stride) for number in range(math.ceil(last / stride)))
        return [*(start for start in starts if start < last), last]


def tiling_for(
    scene: Scene, side: int, *, level: int | None = None, microns: float | None = None, step: int | None = None
) -> Tiling:
    """The tiling of this scene at one of its levels, counted from 0, or at so many microns a pixel.

    Raises ImageError if this file has no such level or states no scale, and InputError if both are given.
    """
    if level is not None and microns is not None:
        raise InputError("Give a level or microns a pixel, not both.")
    if microns is None:
        if not 0 <= (level or 0) < len(scene.levels):
            has = f"levels 0 to {len(scene.levels) - 1}" if scene.levels[1:] else "only level 0"
            raise ImageError(f"it has no level {level}, but {has}")
        return Tiling(side, scene.levels[level or 0], step)
    if scene.microns is None:
        raise ImageError("it does not state one size for its pixels, so choose a level in place of microns or metres")
    scale = microns / scene.microns
    if scale * _MOST_ENLARGED < 1 - _SAME_SCALE:
        raise ImageError(f"its pixels are {in_units(scene.microns)} wide, which is too coarse for {in_units(microns)}")
    return Tiling(side, next((each for each in scene.levels if abs(each / scale - 1) <= _SAME_SCALE), scale), step)


def regions(size: tuple[int, int], tiling: Tiling) -> list[TileRegion]:
    """The tiles of a picture of this width and height, row by row. They cover the picture and are all of one size.

    So the last row and column overlap their neighbours, unless the tiles fit exactly. Where a side of the picture is
    shorter than a tile, so is that of its tiles.
    """
    width, height, lefts = min(tiling.span, size[0]), min(tiling.span, size[1]), tiling.starts_along(size[0], 0)
    return [(left, top, width, height) for top in tiling.starts_along(size[1], 1) for left in lefts]


def read_tiles(
    scene: Scene, tiling: Tiling, regions: Iterable[TileRegion], area: int
) -> Iterator[Picture | ImageError]:
    """Each region as `decode` would give that tile from a file of its own, or the reason why it cannot be read.

    Neighbours in a row are read fastest. An OSError is a failure of the disk or the network, and is raised.
    """
    held: Held = {}
    for region in regions:
        columns, rows = (tiling.side if n == tiling.span else max(1, round(n / tiling.scale)) for n in region[2:])
        factor = reduction(columns, rows, area)
        try:
            yield scene.read(region, (-(-columns // factor), -(-rows // factor)), scale=tiling.scale, held=held)
        except ImageError as error:
            yield error.with_traceback(None)


def read_tile(scene: Scene, tiling: Tiling, region: TileRegion, area: int) -> Picture:
    """The same for one region. Raises ImageError if it cannot be read."""
    (picture,) = read_tiles(scene, tiling, [region], area)
    if isinstance(picture, ImageError):
        raise picture
    return picture


def is_blank_in(scene: Scene, region: TileRegion, picture: Picture) -> bool:
    """`is_blank` for the `picture` of a region. On the ground there is no glass, so only no-data is blank."""
    return is_blank(picture, lambda: scene.shows_ground(region))


def is_blank(picture: Picture, shows_ground: Callable[[], bool] = lambda: False) -> bool:
    """Whether a tile shows only glass or paper, perhaps with dust, or the plain black, grey or white of no-data.

    Calm water and forest have a colour, and steel and pale tissue a texture. One speck on black, such as a star or a
    fluorescent cell, is a picture. `shows_ground` is asked of a tile that looks like glass.
    """
    pixels = picture.pixels
    glance = pixels[:: len(pixels) // 8 + 1, :: pixels.shape[1] // 8 + 1].reshape(-1, 3)
    ground = np.sort(glance, axis=0)[len(glance) // 2].tolist()
    darkest, tint = min(ground), max(ground) - min(ground)
    if darkest < _DARKEST_GLASS:
        return tint <= _FILL_TINT and bool((glance == ground).all() and (pixels == pixels[0, 0]).all())
    if tint > _GLASS_TINT:
        return False
    step = max(1, min(pixels.shape[:2]) // 64)
    red, green, blue = (np.abs(pixels[::step, ::step, band] - np.int16(ground[band])) > _GRAIN for band in range(3))
    return bool(np.count_nonzero(red | green | blue) <= _DUST * red.size) and not shows_ground()
