"""What `segment` returns: a list with an entry for each tile, which also knows the picture and the areas."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

import numpy as np

from pixkin.arrays import Flags, Floats, Ints
from pixkin.checks import refusal
from pixkin.images.inputs import ImageLike
from pixkin.images.pending import Bands
from pixkin.images.scene import Georeference
from pixkin.images.tiling import Tiling
from pixkin.results import Box, ItemPath, Prediction, TileFailure
from pixkin.segmentation.ground import Cells
from pixkin.text import counted

T = TypeVar("T")

# How the parts without a class are shown. The brackets set them apart from a class that the user called "unknown".
UNKNOWN, BLANK, UNREADABLE = "(unknown)", "(blank)", "(unreadable)"


@dataclass(frozen=True, eq=False)
class Survey:
    """How a picture was cut. `described` and `blank` are (rows, columns); a tile that is neither was `skipped`.

    A cell without data is blank, and has no area. `images` has the rows and columns of each image of an OME file.
    """

    image: ImageLike
    bands: Bands
    georeference: Georeference | None
    tiling: Tiling
    cells: Cells
    described: Flags
    blank: Flags
    skipped: list[TileFailure]
    notes: list[str]
    images: dict[str, tuple[slice, slice]] = field(default_factory=dict)
    is_ground: bool = False

    @property
    def path(self) -> Path | None:
        """The picture's file, unless it was given as bytes or pixels."""
        return self.image if isinstance(self.image, Path) else None

    def path_of(self, region: Box, item: int | None) -> Path | None:
        """The path that stands for one tile."""
        return self.path and ItemPath.of(bytes(self.path), item or 0, region)

    @property
    def unreadable(self) -> Flags:
        """For each cell, whether its tile could not be read."""
        return ~(self.described | self.blank)


@dataclass(frozen=True, slots=True)
class TileLikeness:
    """A tile, and its `similarity` to the nearest example, as a search gives it."""

    path: Path | None
    region: Box
    similarity: float
    id: int | None = None


class TileMap(list[T]):
    """An entry for each tile of a picture, row by row, except for the blank and the unreadable ones.

    Attributes
    ----------
    tile, step : int
        The side of the tiles and the distance between them, in their own pixels.
    scale : float
        How many pixels of the full picture one of those is wide.
    unit : {"mm²", "km²", "pixels"}
        That of all areas. A pixel counts once, for one of the tiles whose centres are nearest.
        Pixels that hold no data count for nothing.
    blank_area, unreadable_area : float
    skipped : list of TileFailure
        The tiles that could not be read, each with its `region`.
    notes : list of str
        What to know before relying on the scale or the areas.
    """

    def __init__(self, entries: Iterable[T], survey: Survey) -> None:
        super().__init__(entries)
        self.survey, self.skipped, self.notes, self.unit = survey, survey.skipped, survey.notes, survey.cells.unit
        self.tile, self.scale = survey.tiling.side, survey.tiling.scale
        self.step = survey.tiling.step or self.tile
        self.blank_area, self.unreadable_area = self._area(survey.blank), self._area(survey.unreadable)

    @property
    def description(self) -> str:
        """Such as "1,200 tiles of 256 pixels, 128 apart"."""
        apart = f", {self.step:,} apart" if self.step != self.tile else ""
        scale = f", at {self.scale:.3g} pixels of the picture to one" if self.scale != 1 else ""
        return f"{counted(len(self), 'tile')} of {self.tile:,} pixels{apart}{scale}"

    def _area(self, cells: Flags) -> float:
        return float(self.survey.cells.areas[cells].sum())


class Segmentation(TileMap[Prediction]):
    """A `Prediction` with its `region` for each tile. See `TileMap` for the other attributes.

    Attributes
    ----------
    areas : dict of str to float
        For every class, the area of its known tiles.
    unknown_area : float
        That of the tiles that are like no class.
    classes : ndarray of shape (rows, columns)
        Each tile's position in `areas`, or -1 if it is unknown, blank or unreadable.
    """

    def __init__(self, entries: Iterable[Prediction], survey: Survey, names: list[str], classes: Ints) -> None:
        super().__init__(entries, survey)
        self.classes = classes
        sums = np.bincount(classes[classes >= 0], survey.cells.areas[classes >= 0], len(names)).astype(float)
        self.areas: dict[str, float] = dict(zip(names, sums.tolist(), strict=True))
        self.unknown_area = self._area(self.unknown)

    @property
    def unknown(self) -> Flags:
        """For each tile, (rows, columns), whether it is like no class."""
        return self.survey.described & (self.classes < 0)

    @property
    def images(self) -> list[str]:
        """The names of the positions, wells or scenes of an OME file that holds several."""
        return list(self.survey.images)

    def summary(self, image: str | None = None) -> list[tuple[str, float, float | None]]:
        """The name, area and share of each class, the largest first, and then of the parts that have no class.

        Shares are of what was looked at, so the blank and the unreadable parts have none. Name one of the `images`
        to get its own areas.
        """
        if image is not None and image not in self.survey.images:
            raise refusal("image", "one of the names in `images`", image)
        survey, part = self.survey, np.s_[:, :] if image is None else self.survey.images[image]
        areas, classes = survey.cells.areas[part], self.classes[part]
        described, blank = survey.described[part], survey.blank[part]
        sums = np.bincount(classes[classes >= 0], areas[classes >= 0], len(self.areas)).astype(float).tolist()
        unknown, left_out, unread = (
            float(areas[each].sum()) for each in (described & (classes < 0), blank, ~(described | blank))
        )
        seen = [*sorted(zip(self.areas, sums, strict=True), key=lambda each: -each[1]), (UNKNOWN, unknown)]
        total = sum(area for _, area in seen)
        unseen = (BLANK, left_out), (UNREADABLE, unread)
        return [
            *((name, area, area / total if total else None) for name, area in seen),
            *((name, area, None) for name, area in unseen if area),
        ]


class HeatMap(TileMap[TileLikeness]):
    """A `TileLikeness` for each tile. See `TileMap` for the other attributes.

    Attributes
    ----------
    similarity : ndarray of shape (rows, columns)
        NaN for a blank or unreadable tile.
    """

    def __init__(self, entries: Iterable[TileLikeness], survey: Survey, similarity: Floats) -> None:
        super().__init__(entries, survey)
        self.similarity = similarity


def amount(area: float) -> str:
    """An area with four figures or more, and never with an exponent."""
    return f"{area:,.0f}" if area >= 1000 else np.format_float_positional(area, 4, fractional=False, trim="-")
