"""Which pictures are tiled, and how.

A file follows the innermost folder for which a choice was made. Exact copies are one picture, so they share one
tiling: tiles win over none, and among several choices the smallest side wins, then the finest scale.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Literal

from pixkin import checks
from pixkin.errors import InputError
from pixkin.paths import is_within, is_within_any
from pixkin.store.catalog import Catalog
from pixkin.store.files import File
from pixkin.store.tiles import TileChoice

SMALLEST_SIDE, LARGEST_SIDE = 16, 4096
_DEEPEST_LEVEL = 30
_FINEST, _COARSEST = 1e-6, 1e12  # microns a pixel, from beyond an electron microscope to beyond a weather satellite


def checked_choice(
    tiles: object, level: object, microns: object, keep_blank: object
) -> TileChoice | Literal[False] | None:
    """The arguments of `index` that are about tiles. False turns tiles off, and None changes nothing."""
    if tiles is None or tiles is False or (checks.is_whole(tiles) and tiles == 0):
        if level is not None or microns is not None:
            raise InputError("A level or microns is the scale of tiles. Give their side too, such as --tiles 256.")
        if checks.flag("keep_blank", keep_blank):
            raise InputError("Keeping blank tiles goes with their side, such as --tiles 256 --keep-blank.")
        return None if tiles is None else False
    if level is not None and microns is not None:
        raise InputError("Give a level or microns, not both.")
    return TileChoice(
        checks.whole_number("tiles", tiles, SMALLEST_SIDE, LARGEST_SIDE),
        None if level is None else checks.whole_number("level", level, 0, _DEEPEST_LEVEL) or None,
        None if microns is None else checks.real_number("microns", microns, _FINEST, _COARSEST),
        checks.flag("keep_blank", keep_blank),
    )


def least_length(side: float) -> float:
    """A picture stays whole unless its longer side is this long, and so holds two tiles."""
    return 2 * side


def choice_for(folder: bytes, choices: Mapping[bytes, TileChoice | None]) -> TileChoice | None:
    """How the files of a folder are tiled, given the `choices` that were made for roots."""
    around = [root for root in choices if is_within(folder, root)]
    return choices[max(around, key=len)] if around else None


def tiled_otherwise(catalog: Catalog, scope: Sequence[bytes]) -> list[tuple[File, TileChoice | None]]:
    """The present files in `scope` whose pictures are not tiled as their folders ask, each with what is asked."""
    files, choices = catalog.files, catalog.files.tile_choices()
    asked: dict[int, list[TileChoice]] = defaultdict(list)
    for root, choice in choices.items():
        for file in files.large_under(root, int(least_length(choice.side))) if choice else ():
            if choice and file.content and choice_for(file.folder, choices) == choice:
                asked[file.content].append(choice)
    wanted = {content: min(each, key=_fineness) for content, each in asked.items()}
    grids = {content: grid.choice for content, grid in catalog.tiles.grids().items()}
    too_small = catalog.tiles.too_small()
    others = [each for each in {*wanted, *grids} if wanted.get(each) != grids.get(each, too_small.get(each))]
    return [
        (file, wanted.get(file.content or 0))
        for file in files.with_contents(others)
        if not file.missing and is_within_any(file.folder, scope)
    ]


def _fineness(choice: TileChoice) -> tuple[int, float, int, bool]:
    return choice.side, choice.microns or 0, choice.level or 0, not choice.keep_blank
