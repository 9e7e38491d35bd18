"""Whether a new content shows the same picture as an old one, of which only the catalog's values are left.

A label passes on the strength of this, so the answer is no unless the evidence says yes:

1. Two contents with the very same values have the same pixels, and differ at most in their metadata.
2. Otherwise, different times of capture mean different exposures.
3. The new picture must agree with the old one's sketch: as it is, turned or mirrored, cropped or with a border.
4. It must agree clearly better than any other picture of the collection does. Forms, screenshots and the frames of a
   fixed camera all agree well with each other, and among those, agreeing well proves nothing.

A label on a tile is of a place, which any crop or turn would shift. So for a tiled picture only the first rule holds,
tile by tile: it is the same picture if at least half of its tiles are unchanged, and only those pass their labels on.
"""

import functools
import math
import os
from collections.abc import Mapping, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np
from PIL import Image

from pixkin.arrays import Ints, Pixels
from pixkin.descriptors.protocol import USUAL_AREA
from pixkin.descriptors.sketch import SIDE, turned
from pixkin.errors import ImageError
from pixkin.factors.algebra import chunks
from pixkin.images.decode import decode
from pixkin.images.pending import Bands
from pixkin.parallel import ordered_map
from pixkin.progress import Progress
from pixkin.results import Box
from pixkin.store.catalog import Catalog
from pixkin.store.contents import Version

# A mismatch runs from 0 to 1. A photo mostly stays under 0.2 through a change of size, tone or crop, and near 0.4
# when tilted by 2 degrees; two different photos are rarely under 0.7. benchmarks/following.py measures the outcome.
_LARGEST_MISMATCH = 0.45
_PLAINLY_THE_SAME = 0.15  # a mismatch under which no other placement is looked for
_MARGIN = 1.6  # how many times the new picture's mismatch every other picture's must be
_COPY_LEVELS = 2  # a sketch within so many levels of another in every cell may be that of a mere copy
_MOST_COPIES = 2  # any more such sketches are taken for a series of look-alikes
_MOST_OTHERS = 20_000  # pictures that a pair is held against; a series of look-alikes shows in a sample too
_CROPPED_TURNS = (0, 1, 3)  # a crop is looked for as it is, and a quarter turn either way
_FINE_SIDE = 128  # eight pixels to a cell, so that a cell's edges can lie anywhere


class Edit(NamedTuple):
    """The content `new`, in the file at `path`, may be an edit of `old`."""

    old: Version
    new: Version
    path: bytes


def same_pixels(catalog: Catalog, old: Version, new: Version) -> bool:
    """Whether all that the catalog has of the two contents' pixels is the same."""
    if (old.width, old.height) != (new.width, new.height):
        return False
    grids = catalog.tiles.grids([old.id, new.id])
    if not grids:
        return _same_values(catalog, [old.item], [new.item])
    if len(grids) < 2 or not all(grid.is_complete for grid in grids.values()):
        return False
    olds, news = (catalog.tiles.of(each.id, searched=True) for each in (old, new))
    return (
        bool(olds)
        and olds.keys() == news.keys()
        and _same_values(catalog, [*olds.values()], [*map(news.__getitem__, olds)])
    )


def unchanged_tiles(catalog: Catalog, old: Version, new: Version) -> set[Box]:
    """The regions whose tiles have the very same values in two contents, if they are half of the old one's or more."""
    grids = catalog.tiles.grids([old.id, new.id])
    if (old.width, old.height) != (new.width, new.height) or len(grids) < 2:
        return set()
    olds, news = (catalog.tiles.of(each.id, searched=True) for each in (old, new))
    shared = [region for region in olds if region in news]
    tables = [table for table in catalog.tables if not table.undescribed([*olds.values(), *news.values()])]
    if len(tables) < 2 or catalog.sketches not in tables:
        return set()
    same: set[Box] = set()
    for regions in (shared[part] for part in chunks(len(shared))):
        pairs = ([table.get([each[region] for region in regions]) for each in (olds, news)] for table in tables)
        same.update(compress(regions, np.all([(first == second).all(axis=1) for first, second in pairs], axis=0)))
    kept = _different_looks(catalog, [olds[region] for region in same])
    return same if 2 * kept >= _different_looks(catalog, list(olds.values())) else set()


def _different_looks(catalog: Catalog, items: list[int]) -> int:
    """Tiles that look the same count once, since any two slides may have plain white in the same places."""
    return len({hash(row.tobytes()) for part in chunks(len(items)) for row in catalog.sketches.get(items[part])})


def _same_values(catalog: Catalog, olds: list[int], news: list[int]) -> bool:
    tables = [table for table in catalog.tables if not table.undescribed(olds + news)]
    return len(tables) > 1 and all(
        np.array_equal(table.get(olds[part]), table.get(news[part])) for part in chunks(len(olds)) for table in tables
    )


def confirmed(catalog: Catalog, edits: Sequence[Edit], progress: Progress) -> list[Edit]:
    """Those of these edits whose two contents show the same picture."""
    found, doubtful = [], []
    tiled = catalog.tiles.grids(version.id for edit in edits for version in edit[:2])
    for edit in edits:
        old, new, _ = edit
        if (old.frames and new.frames and old.frames != new.frames) or _levels_differ(old, new):
            continue
        if same_pixels(catalog, old, new):
            found.append(edit)
        elif old.id in tiled or new.id in tiled:
            found += [edit] if unchanged_tiles(catalog, old, new) else []
        elif not (times_differ(old, new) or catalog.sketches.undescribed([old.item, new.item])):
            doubtful.append(edit)
    if not doubtful:
        return found
    items = [version.item for edit in doubtful for version in edit[:2]]
    sketches = dict(zip(items, _luma(catalog, items), strict=True))
    others = _Others(catalog)
    mismatches = ordered_map(functools.partial(_mismatch, sketches, catalog.settings.bands or None), doubtful, None)
    for done, (edit, mismatch) in enumerate(zip(doubtful, mismatches, strict=True), 1):
        same_moment = edit.old.taken is not None and edit.old.taken == edit.new.taken
        if mismatch <= _LARGEST_MISMATCH and (same_moment or others.are_further(edit, sketches, mismatch)):
            found.append(edit)
        progress("Following edits", done, len(doubtful))
    return found


def times_differ(old: Version, new: Version) -> bool:
    """Whether both state a time of capture, and not the same. An editor may drop the fraction of a second."""
    return bool(old.taken and new.taken and not (old.taken.startswith(new.taken) or new.taken.startswith(old.taken)))


def _levels_differ(old: Version, new: Version) -> bool:
    """Two frames of one scene at different temperatures are shown alike, and only their levels tell them apart."""
    same_size = (old.width, old.height) == (new.width, new.height)
    return (
        same_size
        and old.level is not None
        and new.level is not None
        and not math.isclose(old.level, new.level, rel_tol=1e-3)
    )


def _luma(catalog: Catalog, items: Ints | list[int]) -> Pixels:
    return np.ascontiguousarray(catalog.sketches.get(items)[:, : SIDE * SIDE]).reshape(-1, SIDE, SIDE)


def _mismatch(sketches: Mapping[int, Pixels], bands: Bands, edit: Edit) -> float:
    from pixkin.indexing.kernels import least_mismatch, whole_mismatches

    old, new = sketches[edit.old.item], sketches[edit.new.item]
    least = float(whole_mismatches(old, np.array([turned(new, turn) for turn in range(8)])).min())
    if least < _PLAINLY_THE_SAME:
        return least
    try:
        pixels = decode(os.fsdecode(edit.path), USUAL_AREA, bands).pixels
    except ImageError:
        return least
    luma = np.asarray(Image.fromarray(pixels).convert("L").resize((_FINE_SIDE,) * 2, Image.Resampling.BOX), float)
    for turn in _CROPPED_TURNS:
        if least >= _PLAINLY_THE_SAME:
            shape = edit.new.height / edit.new.width if turn % 2 else edit.new.width / edit.new.height
            integral = np.pad(turned(luma, turn).cumsum(axis=0).cumsum(axis=1), ((1, 0), (1, 0)))
            least = min(least, least_mismatch(old.astype(float), integral, edit.old.width / edit.old.height / shape))
    return least


class _Others:
    """The sketches of the collection's other pictures, read at first use."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog

    @functools.cached_property
    def _sample(self) -> tuple[Ints, Pixels]:
        catalog = self._catalog
        items = np.sort(catalog.items.live()[:_MOST_OTHERS])
        items = items[~np.isin(items, list(catalog.sketches.undescribed(items)))]
        return items, np.concatenate([_luma(catalog, items[part]) for part in chunks(len(items))])

    def are_further(self, edit: Edit, sketches: Mapping[int, Pixels], mismatch: float) -> bool:
        """Whether no other picture comes near to agreeing with the old one as well as the new one does."""
        from pixkin.indexing.kernels import whole_mismatches

        (items, luma), catalog = self._sample, self._catalog
        old, new = sketches[edit.old.item], sketches[edit.new.item]
        near = np.flatnonzero(whole_mismatches(old, luma) < _MARGIN * mismatch)
        versions = catalog.contents.relatives([edit.old.id]).get(edit.old.id, [])
        own = [edit.old.item, edit.new.item, *catalog.items.whole(versions).values()]
        rivals = luma[near[~np.isin(items[near], own)]].astype(int)
        gaps = np.minimum(*(np.abs(rivals - each).max(axis=(1, 2), initial=0) for each in (old, new)))
        return len(rivals) <= _MOST_COPIES and bool((gaps <= _COPY_LEVELS).all())
