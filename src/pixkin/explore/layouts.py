"""A collection's layout: kept in a snapshot, and carried on by item, so that it outlives refits of the space.

While few pictures have come, they are fitted in among the others, which do not move. Once they are many, all settle
gently from where they are. Only when most are new is the layout made from nothing.
"""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from pixkin.arrays import Flags, Floats, Ints
from pixkin.bounds import MOST_MAPPED
from pixkin.errors import CollectionError
from pixkin.explore import embedding
from pixkin.explore.thinning import rounded
from pixkin.paths import as_path
from pixkin.progress import Progress
from pixkin.results import Page, Point
from pixkin.search.space import Space
from pixkin.store.catalog import Catalog
from pixkin.store.filters import Filter
from pixkin.store.lock import refitting_if_idle
from pixkin.store.snapshots import Snapshot

_SETTLE_SHARE = 0.1  # of the pictures may have been fitted in before the others make room for them
_AFRESH_SHARE = 0.5  # of the pictures must be new for the layout to be made from nothing


@dataclass(frozen=True)
class Layout:
    """The `places` of some `items`, which are sorted. Those that are not `settled` were fitted in among the others."""

    items: Ints
    places: Floats
    settled: Flags

    def of(self, items: Ints) -> "Layout":
        """The part that has these items."""
        kept = np.isin(self.items, items)
        return Layout(self.items[kept], self.places[kept], self.settled[kept])

    def by_item(self) -> dict[int, tuple[float, float]]:
        """The places, with no more digits than are worth printing."""
        across, up = rounded(self.places.T)
        return dict(zip(self.items.tolist(), zip(across, up, strict=True), strict=True))


LAYOUT = Snapshot("layout", Layout, version=1)


def mapped_rows(space: Space) -> Ints:
    """The rows that a map shows: all the live ones, or a fair sample."""
    rows = np.flatnonzero(space.live)
    if len(rows) <= MOST_MAPPED:
        return rows
    fresh = rows[rows >= space.packed]
    count = len(fresh) * MOST_MAPPED // len(rows)
    # The snapshot's rows are in the order of hashes, so the first are a sample, and nearly the same one after a refit.
    return np.append(rows[: MOST_MAPPED - count], fresh[np.arange(count) * len(fresh) // max(count, 1)])


def layout_in(catalog: Catalog, space: Space, last: Layout | None, progress: Progress) -> Layout:
    """The layout of a space that has a live row. It goes on from the stored one, or from `last` if that has more."""
    rows = mapped_rows(space)
    stored = _stored(catalog)
    earlier = [each.of(space.items(rows)) for each in (stored, last) if each]
    layout = _carried_on(space, rows, max(earlier, key=lambda each: len(each.items), default=None), progress)
    if not (stored and np.array_equal(stored.items, layout.items)):
        with suppress(CollectionError), refitting_if_idle(catalog.database):
            _store(catalog, layout)
    return layout


def points(catalog: Catalog, space: Space, layout: Layout, wanted: Filter) -> Page[Point]:
    """The pictures of the layout that pass a filter, each once."""
    records, places = catalog.items.one_each(layout.items, wanted), layout.by_item()
    found = [Point(each.item, as_path(each.path), *places[each.item], each.label, each.region) for each in records]
    return Page(found, int(np.count_nonzero(space.flags(catalog.items.passing(wanted)))))


def _carried_on(space: Space, rows: Ints, earlier: Layout | None, progress: Progress) -> Layout:
    """The work is done in the order of the rows, since ids depend on the order in which files were indexed."""
    if earlier and len(earlier.items) == len(rows):
        return earlier
    items, vectors = space.items(rows), np.ascontiguousarray(space.vectors(rows), np.float32)
    settled = np.ones(len(rows), bool)
    if earlier is None or len(earlier.items) <= (1 - _AFRESH_SHARE) * len(rows):
        places = embedding.embed(vectors, progress)
    else:
        at = np.searchsorted(earlier.items, items).clip(max=len(earlier.items) - 1)
        new = earlier.items[at] != items
        fitted_in = new | ~earlier.settled[at]
        settle = bool(fitted_in.mean() > _SETTLE_SHARE)
        places = embedding.extend(vectors, earlier.places[at], new, settle=settle, progress=progress)
        settled = ~fitted_in | settle
    order = np.argsort(items)
    return Layout(items[order], places[order], settled[order])


def _stored(catalog: Catalog) -> Layout | None:
    found = LAYOUT.load(catalog.database, catalog.fingerprint)
    return found[1] if found else None


def _store(catalog: Catalog, layout: Layout) -> None:
    """Store the part that still has files: a picture may have been forgotten since the layout was begun."""
    kept = layout.of(np.array(list(catalog.items.with_files(layout.items.tolist())), np.int64))
    manifest = LAYOUT.write(catalog.database, kept, catalog.fingerprint) if len(kept.items) else None
    LAYOUT.switch_to(catalog.database, manifest)
    LAYOUT.sweep(catalog.database)
