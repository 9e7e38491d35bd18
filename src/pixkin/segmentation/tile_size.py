"""The size at which a picture is cut. A class looks different at another size, so the default is that of teaching."""

import logging
import math
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from pixkin import checks
from pixkin.descriptors.protocol import USUAL_AREA
from pixkin.errors import ImageError, InputError
from pixkin.images.georeference import square_side
from pixkin.images.scene import Scene, open_scene
from pixkin.images.tiling import Tiling, is_blank_in, read_tile, tiling_for
from pixkin.results import Box
from pixkin.store.catalog import Catalog
from pixkin.store.filters import Filter
from pixkin.store.items import Record
from pixkin.text import length

SIDES = 8, 16_384  # of a tile, in its own pixels
MICRONS = 1e-6, 1e12  # a pixel: from an electron microscope's to a weather map's
_SCALES = 0.1, 1e9

# Pictures have a common size if this share of them is within this factor of their median. Tiles of half the taught
# size are sorted much worse, so the factor is well under 2; it lets in crops by hand and a few strays.
_MOST, _NEAR = 0.75, 1.25
_SAMPLE = 1000  # taught pictures whose sizes are compared
_MOST_OPENED = 32  # of their files that are asked for their microns


class TileSize(NamedTuple):
    """`side` pixels, each of them `scale` pixels of the full picture wide, and so many `microns` if that is known.

    `keep_blank` says that blank tiles are among those that this is the size of.
    """

    side: int
    scale: float = 1.0
    microns: float | None = None
    keep_blank: bool = False

    def scale_in(self, scene: Scene) -> float:
        """The scale that gives such tiles in this picture. Raises ImageError if its pixels are far too coarse."""
        return (
            tiling_for(scene, self.side, microns=self.microns).scale if self.microns and scene.microns else self.scale
        )


def checked_size(side: object, scale: object, microns: object, keep_blank: object = False) -> TileSize:
    """A size that was read from a file. Raises InputError unless it is one."""
    return TileSize(
        checks.whole_number("side", side, *SIDES),
        checks.real_number("scale", scale, *_SCALES),
        None if microns is None else checks.real_number("microns", microns, 0, sys.float_info.max),
        checks.flag("keep_blank", keep_blank),
    )


@dataclass(frozen=True)
class Asked:
    """The caller's choices, each of which may be None."""

    tile: int | None
    step: int | None
    level: int | None
    microns: float | None
    keep_blank: bool | None

    @classmethod
    def checked(cls, tile: object, step: object, level: object, microns: object, keep_blank: object) -> "Asked":
        """Raises InputError for a value that no picture could take."""
        if level is not None and microns is not None:
            raise InputError("Give a level or microns a pixel, not both.")
        return cls(
            None if tile is None else checks.whole_number("tile", tile, *SIDES),
            None if step is None else checks.whole_number("step", step, 1, SIDES[1]),
            None if level is None else checks.whole_number("level", level, 0),
            None if microns is None else checks.real_number("microns", microns, *MICRONS),
            None if keep_blank is None else checks.flag("keep_blank", keep_blank),
        )

    def keeps_blank(self, usual: TileSize | None) -> bool:
        """Whether blank tiles are judged like any others."""
        return bool(usual and usual.keep_blank) if self.keep_blank is None else self.keep_blank

    def tiling(self, scene: Scene, usual: TileSize | None, otherwise: str, *, taught: bool) -> tuple[Tiling, list[str]]:
        """The tiling, with the `usual` size for what was not asked, and notes.

        `otherwise` says why there is no such size. It is `taught` if it is that of other, taught pictures.
        """
        if not (side := self.tile or (usual and usual.side)):
            raise InputError(f"{otherwise} Choose the tiles' side in pixels with --tile, or in Python as tile=.")
        if self.step and self.step > side:
            raise InputError(f"A step of {self.step} would leave gaps between tiles of {side}. Choose a smaller one.")
        notes = [differing] if (differing := _differing_scales(scene)) else []
        try:
            if usual is None or self.level is not None or self.microns is not None:
                tiling = tiling_for(scene, side, level=self.level, microns=self.microns)
            elif usual.microns and scene.microns:
                tiling = tiling_for(scene, side, microns=usual.microns)
            else:
                tiling = Tiling(side, usual.scale)
                if usual.microns and not differing:
                    notes.append(
                        "No one size is known for this picture's pixels, so it may not be at the taught scale."
                    )
                elif taught and scene.microns:
                    notes.append(
                        "The size of the taught pictures' pixels is not known. "
                        "If you know it, give --microns or --metres."
                    )
        except ImageError as error:
            raise InputError(
                f"Cannot cut this picture at that scale: {error}. See --level, --microns and --metres."
            ) from error
        if (span := tiling.side * tiling.scale) > 2 * max(scene.width, scene.height):
            raise InputError(
                f"The picture is {scene.width:,} by {scene.height:,} pixels, and a tile would be {span:,.0f}. "
                "Choose a smaller --tile or a finer --level, or take the picture whole with pixkin classify."
            )
        return replace(tiling, step=self.step).within(scene.places.values(), scene.size), notes


def _differing_scales(scene: Scene) -> str | None:
    """A note, if the images of a sheet state different sizes for their pixels."""
    stated = [microns for _, microns in scene.parts if microns]
    if not stated or square_side(min(stated), max(stated)):
        return None
    return (
        f"The pixels of this file's images are from {length(min(stated))} to {length(max(stated))} wide. All are cut "
        "alike, so their tiles show things at different sizes, and some may be misjudged."
    )


def whole_size(width: float, height: float, microns: float | None = None) -> TileSize:
    """The square with as many pixels as a picture or a region, within the limits of a tile."""
    return TileSize(min(max(round(math.sqrt(width * height)), SIDES[0]), SIDES[1]), 1.0, microns)


def region_size(scene: Scene, region: Box, scale: float) -> TileSize:
    """The size of an example that is a region of the picture itself, seen at this scale."""
    x, y, width, height = map(int, scene.inside(region))
    size = whole_size(width / scale, height / scale)._replace(scale=scale)
    with suppress(ImageError):  # describing the example will say what is wrong with it
        picture = read_tile(scene, Tiling(size.side, scale), (x, y, width, height), USUAL_AREA)
        return size._replace(keep_blank=is_blank_in(scene, (x, y, width, height), picture))
    return size


def common_size(sizes: Sequence[TileSize]) -> TileSize | None:
    """The median size, if most are near it: on the specimen or the ground where most state that, else in pixels."""
    stated = [each for each in sizes if each.microns]
    on_ground = len(stated) >= _MOST * len(sizes)
    spans = sorted(
        (each.side * ((on_ground and each.microns) or each.scale), number, each)
        for number, each in enumerate(stated if on_ground else sizes)
    )
    if not spans:
        return None
    middle, _, size = spans[len(spans) // 2]
    if sum(1 / _NEAR <= span / middle <= _NEAR for span, *_ in spans) < _MOST * len(spans):
        return None
    return size._replace(microns=size.microns if on_ground else None, keep_blank=any(each.keep_blank for each in sizes))


def taught_size(catalog: Catalog) -> TileSize | None:
    """The common size of the labelled pictures and tiles, or where only names were given, of all of them."""
    items = np.sort(labelled) if len(labelled := catalog.annotations.labelled()) else catalog.items.live()
    sample = items[:: 1 + len(items) // _SAMPLE]
    return common_size(sizes_of(catalog, catalog.items.one_each(sample, Filter(state="known"))))


def sizes_of(catalog: Catalog, records: Sequence[Record]) -> list[TileSize]:
    """The size of each tile or picture. Of many pictures in small TIFF files, the first few stand for all."""
    grids = catalog.tiles.grids({record.content for record in records if record.region})
    microns: dict[int, float | None] = {}
    sizes, absent = [], 0
    for record in records:
        if grid := grids.get(record.content) if record.region else None:
            stated = grid.choice.microns or (grid.microns and grid.microns * grid.scale)
            sizes.append(TileSize(grid.side, grid.scale, stated, grid.choice.keep_blank))
            continue
        if record.name.lower().endswith((b".tif", b".tiff")) and record.content not in microns:
            if len(microns) >= _MOST_OPENED and any(microns.values()):
                continue
            if len(microns) < _MOST_OPENED and not record.status():
                absent += 1
            else:
                microns[record.content] = _microns_of(record) if len(microns) < _MOST_OPENED else None
        sizes.append(whole_size(record.width, record.height, microns.get(record.content)))
    if absent > (1 - _MOST) * len(sizes):
        logging.getLogger("pixkin").warning(
            "The taught TIFF files are unplugged or moved, so any scale that they state is not used. "
            "Plug them in, or run: pixkin index"
        )
    return sizes


def _microns_of(record: Record) -> float | None:
    with suppress(ImageError, OSError), open_scene(os.fsdecode(record.path)) as scene:
        return scene.microns
    return None
