"""`spectral`, the default: histograms of filter responses, local patterns and colour, on four scales.

The kernels count a few large joint tables. This file says which histograms are summed out of them, what each
value is called, and how much each block weighs.
"""

import functools
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product

import numpy as np

from pixkin.arrays import Array, Ints, Pixels
from pixkin.descriptors.protocol import USUAL_AREA, Block
from pixkin.descriptors.spectral_tables import LEVEL_SIZE, SHAPES, STARTS, hue_classes
from pixkin.images.picture import Picture

_SCALES = ("finest", "fine", "medium", "coarse")
_LEVEL_WEIGHTS = (0.55, 0.27, 0.2, 0.17)
_ZONES = ("top", "bottom", "centre")
_PATTERNS = (
    "bright dots or flat areas", "bright line ends", "sharp bright corners", "bright corners", "straight edges",
    "dark corners", "sharp dark corners", "dark line ends", "dark dots", "thin lines or grain",
)  # fmt: skip
# How far round a pixel its neighbours differ from it by more than their mean: from 0 to 8 in a row, or scattered.
_OUTLINES = (
    "not outlined", "barely outlined", "a quarter outlined", "nearly half outlined", "half outlined",
    "over half outlined", "mostly outlined", "nearly all outlined", "fully outlined", "outlined here and there",
)  # fmt: skip
_DETAILS = (
    "no {0} marks", "fringes of {1} dots", "fringes of {1} corners", "{0} sides of edges", "{0} sides of bends",
    "{0} corners", "sharp {0} corners", "{0} line ends", "{0} dots", "{0} lines or grain",
)  # fmt: skip
_CONTRASTS = ("faint", "soft", "clear", "harsh")
_SLOPES = ("barely visible", "soft", "clear", "strong")
_DIRECTIONS = (
    "vertical", "steeply falling", "diagonally falling", "gently falling",
    "horizontal", "gently rising", "diagonally rising", "steeply rising",
)  # fmt: skip
_TILTS = ("vertical", "steep", "diagonal", "shallow", "horizontal")
_SPOTS = (
    "strong bright spots", "clear bright spots", "faint bright spots", "no spots",
    "faint dark spots", "clear dark spots", "strong dark spots",
)  # fmt: skip
_HUES = (
    "blue", "violet", "purple", "magenta", "rose", "red", "orange", "amber",
    "yellow", "lime", "green", "emerald", "sea green", "cyan", "sky blue", "azure",
)  # fmt: skip
_BROAD_HUES = ("blue", "purple", "red", "orange", "yellow", "green", "cyan", "sky blue")
_LUMAS = ("very dark", "dark", "light", "very light")
_BLUES = ("much yellower", "yellower", "no bluer", "bluer", "much bluer")
_REDS = ("much greener", "greener", "no redder", "redder", "much redder")


def _names(template: str, *parts: Sequence[str]) -> tuple[str, ...]:
    return tuple(template.format(*chosen) for chosen in product(*parts))


def _histograms() -> Iterator[tuple[Block, int, str, Ints]]:
    """Each histogram's block, level and table, and for each cell of the table its bin, or -1 for none."""
    index = {table: np.indices(shape) for table, shape in SHAPES.items()}
    signs, sizes, contrast = index["pattern"]
    zone, turn, slope = index["slope"]
    strength = np.array([0, 0, 1, 2, 2, 3])[slope]
    direction = (turn + 1) // 2 % 8
    tilt = (np.minimum(turn, 16 - turn) + (np.minimum(turn, 16 - turn) > 4)) // 2
    for level, scale in enumerate(_SCALES):
        weight = _LEVEL_WEIGHTS[level]
        bins = _names("{}, {}", _PATTERNS, _OUTLINES)
        yield Block(f"{scale} shapes", bins, 2 * weight), level, "pattern", 10 * signs + sizes
        bins = _names("{1} {0}", _PATTERNS, _CONTRASTS)
        yield Block(f"{scale} texture", bins, weight), level, "pattern", 4 * signs + contrast
        for table, axis in product(("faint", "strong"), (0, 1)):
            bins = tuple(name.format(*(("dark", "bright"), ("bright", "dark"))[axis]) for name in _DETAILS)
            yield Block(f"{scale} {table} details", bins, weight), level, table, index[table][axis]
        yield Block(f"{scale} spots", _SPOTS, 0.5 * weight), level, "spot", index["spot"][0]
        bins = _names("{1} {0} edges", _DIRECTIONS, _SLOPES)
        yield Block(f"{scale} edges", bins, weight), level, "slope", 4 * direction + strength
        for number, place in enumerate(_ZONES if level in (0, 2) else ()):
            block = Block(f"{scale} edges at the {place}", _names("{1} {0} edges", _TILTS, _SLOPES), 0.2)
            yield block, level, "slope", np.where(zone == number, 4 * tilt + strength, -1)
        if level:
            bins = _names("{} lighter, {} and {}", ("hardly", "somewhat", "much"), _BLUES, _REDS)
            yield Block(f"{scale} colour changes", bins, 0.65), level, "step", np.arange(75)

    zone, luma, shade = index["colour"]
    shades = ("grey", *_names("{} {}", ("dull", "moderate", "vivid"), _HUES))
    yield Block("colour", _names("{} {}", _LUMAS, shades), 1.5), 1, "colour", 49 * luma + shade
    coarse = np.where(shade == 0, 0, 1 + 8 * (shade > 32) + (shade - 1) % 16 // 2)
    bins = _names("{} {}", ("dark", "light"), ("grey", *_names("{} {}", ("muted", "vivid"), _BROAD_HUES)))
    for number, place in enumerate(_ZONES):
        cells = np.where(zone == number, 17 * (luma // 2) + coarse, -1)
        yield Block(f"colour at the {place}", bins, 0.3), 1, "colour", cells
    bins = _names("{}, {} and {}", ("darker", "no lighter", "lighter"), _BLUES, _REDS)
    yield Block("colour against the picture's mean", bins, 1.0), 1, "offset", np.arange(75)


def _theme(block: Block, level: int, table: str) -> str:
    if " at the " in block.name:
        return "layout"
    themes = {"colour": "colour", "offset": "colour", "step": "colour changes", "slope": "edge directions"}
    return themes.get(table, f"{_SCALES[level]} texture")


def _direction_blocks() -> Iterator[Block]:
    away = ("along it", *(f"{step * 11.25:.0f} degrees off" for step in range(1, 8)), "at right angles")
    kinds = ("one direction", "right angles", *(f"{ways} evenly spread directions" for ways in range(3, 9)))
    for scale, weight in zip(_SCALES, _LEVEL_WEIGHTS, strict=True):
        yield Block(f"{scale} edges against their main direction", away, weight)
        yield Block(f"{scale} edge regularity", kinds, weight)


class Spectral:
    """The default descriptor. Each of its 1,662 values is the square root of a share, stored in one byte."""

    name = "spectral"
    settings = "1"
    area = USUAL_AREA
    dtype = np.uint8

    @functools.cached_property
    def blocks(self) -> list[Block]:
        """The histograms, and then the blocks on edge directions that do not change when a picture is turned."""
        counted = [replace(block, theme=_theme(block, level, table)) for block, level, table, _ in _histograms()]
        return [*counted, *(replace(block, theme="edge directions") for block in _direction_blocks())]

    @functools.cached_property
    def _tables(self) -> tuple[Array, ...]:
        sources, targets, ends = [], [], [0]
        for block, level, table, bins in _histograms():
            cells = np.flatnonzero(bins >= 0)
            sources.append(level * LEVEL_SIZE + STARTS[table] + cells)
            targets.append(ends[-1] + bins.ravel()[cells])
            ends.append(ends[-1] + len(block.bins))
        waves = np.cos(np.arange(16) * np.pi / 8)
        indices = (np.concatenate(sources), np.concatenate(targets), np.array(ends[1:]))
        return (hue_classes(), waves, *(each.astype(np.uint16) for each in indices))

    def describe(self, picture: Picture) -> Pixels:
        """The values of this picture from 0 to 255, in the order of `blocks`."""
        from pixkin.descriptors.spectral_kernels import spectral_values

        return spectral_values(picture.at_area(self.area, shortest=48), *self._tables)
