"""The searchable state of a collection: a fitted snapshot, with the items that came or went since."""

import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import TypeAlias

import numpy as np

from pixkin.arrays import Flags, Floats, Ints
from pixkin.descriptors.protocol import Block
from pixkin.factors.algebra import chunks
from pixkin.factors.projection import Projection, cosine
from pixkin.factors.search_space import SAMPLE, fit_look
from pixkin.progress import Progress, silent
from pixkin.store.items import Record
from pixkin.store.snapshots import Arrays
from pixkin.tree.buckets import pick
from pixkin.tree.cluster_tree import ClusterTree
from pixkin.tuning import short_run

Reader: TypeAlias = Callable[[Ints], Floats]
"""Gives the descriptors of some items."""


def _no_rows() -> Ints:
    return np.zeros(0, np.int64)


def read_in_parts(read: Reader, items: Ints, stage: str, progress: Progress) -> Iterator[tuple[Ints, Floats]]:
    """Positions in `items` with their descriptors, a part at a time, in their order on disk."""
    order = np.argsort(items)
    for part in chunks(len(items), 1024):
        yield order[part], read(items[order[part]])
        progress(stage, part.stop, len(items))


def _project(read: Reader, projection: Projection, items: Ints, progress: Progress) -> Floats:
    vectors = np.empty((len(items), projection.matrix.shape[1]), np.float32)
    for positions, values in read_in_parts(read, items, "Placing images", progress):
        vectors[positions] = projection(values)
    return vectors


@dataclass(frozen=True)
class FittedSpace:
    """What a space's snapshot holds.

    `items` has each row's item, and `row_of` each item's row or -1. `mean` is the mean descriptor. `tree` holds the
    arrays of the cluster tree, with every row's vector.
    """

    items: Ints
    row_of: Ints
    mean: Floats
    projection: Projection
    tree: Arrays

    def rows(self, items: Ints) -> Ints:
        """Each item's row, or -1. The last entry of `row_of` is -1, and stands for every newer item."""
        rows: Ints = self.row_of[np.minimum(items, len(self.row_of) - 1)]
        return rows


@dataclass(frozen=True)
class Space:
    """Its *rows* are those of the snapshot, then the `fresh` items, which are sorted. `removed` rows have no file now.

    `name` is the snapshot's file, or None for a space that is only in memory.
    """

    fitted: FittedSpace
    read: Reader
    name: str | None = None
    fresh: Ints = field(default_factory=_no_rows)
    removed: Ints = field(default_factory=_no_rows)

    @classmethod
    def build(cls, items: Ints, read: Reader, blocks: Sequence[Block], progress: Progress = silent) -> "Space":
        """Fit a space to at least one item. The first ones must be a fair sample."""
        progress("Fitting the search space", 0, None)
        sample = read(items[:SAMPLE])
        projection = fit_look(sample, blocks)
        vectors = _project(read, projection, items, progress)
        progress("Building the tree", 0, None)
        row_of = np.full(items.max() + 2, -1, np.int32)
        row_of[items] = np.arange(len(items))
        tree = dict(ClusterTree.build(vectors).arrays)
        return cls(FittedSpace(items, row_of, sample.mean(axis=0), projection, tree), read)

    @property
    def projection(self) -> Projection:
        """From descriptors to unit vectors of this space."""
        return self.fitted.projection

    @property
    def packed(self) -> int:
        """The number of rows in the snapshot."""
        return len(self.fitted.items)

    def __len__(self) -> int:
        return self.packed + len(self.fresh) - len(self.removed)

    @property
    def sample(self) -> Ints:
        """The items that the space was fitted on, less those that have gone."""
        return np.delete(self.fitted.items[:SAMPLE], self.removed[self.removed < SAMPLE])

    @functools.cached_property
    def tree(self) -> ClusterTree:
        """The cluster tree of all rows."""
        tree = ClusterTree(self.fitted.tree)
        tree.index = tree.index.changed(_project(self.read, self.projection, self.fresh, silent), self.removed)
        return tree

    @functools.cached_property
    def live(self) -> Flags:
        """For every row, whether a present file holds it."""
        flags = np.ones(self.packed + len(self.fresh), bool)
        flags[self.removed] = False
        return flags

    def items(self, rows: Ints) -> Ints:
        """Each row's item."""
        items: Ints = pick(self.fitted.items, self.fresh, rows)
        return items

    def vectors(self, rows: Ints) -> Floats:
        """Each row's unit vector."""
        return self.tree.index.take(rows)

    def rows(self, items: Ints) -> Ints:
        """Each item's row, or -1."""
        rows = self.fitted.rows(items)
        if len(self.fresh):
            is_fresh = np.isin(items, self.fresh)
            rows[is_fresh] = self.packed + np.searchsorted(self.fresh, items[is_fresh])
        return rows

    def flags(self, items: Ints | None) -> Flags:
        """For every row, whether it is live and one of these items. None stands for all of them."""
        if items is None:
            return self.live
        flags, rows = np.zeros(self.packed + len(self.fresh), bool), self.rows(items)
        flags[rows[rows >= 0]] = True
        flags[self.removed] = False
        return flags

    def placed(self, records: Sequence[Record]) -> tuple[list[Record], Ints]:
        """The records that have a row, and those rows. One that was indexed a moment ago has none yet."""
        rows = self.rows(np.array([record.item for record in records], np.int64))
        return list(compress(records, rows >= 0)), rows[rows >= 0]

    def nearest(self, query: Floats, count: int, allowed: Flags | None = None) -> tuple[Ints, Floats]:
        """The rows most like a projected query, and their similarities."""
        distances, rows = self.tree.index.search(query[None], count, allowed=allowed)
        return rows[0], cosine(distances[0])

    def warm_up(self) -> None:
        """Place the fresh rows and load the kernels now, so that the first search need not."""
        short_run.end()
        self.nearest(self.vectors(np.zeros(1, np.int64))[0], 1)

    def shares_snapshot(self, other: "Space") -> bool:
        """Whether the two come from one fit."""
        return self.fitted is other.fitted or (self.name is not None and self.name == other.name)

    def same_rows(self, other: "Space") -> bool:
        """Whether the two would give the same answers."""
        same_changes = np.array_equal(self.fresh, other.fresh) and np.array_equal(self.removed, other.removed)
        return same_changes and self.shares_snapshot(other)

    def with_changes(self, present: Ints, absent: Ints) -> "Space":
        """The snapshot, given every item that may have come or gone since."""
        removed = self.fitted.rows(absent)
        return replace(self, fresh=present[self.fitted.rows(present) < 0], removed=removed[removed >= 0])
