"""The searchable state of a collection: a snapshot's arrays, with the contents that came or went since."""

import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import TypeAlias

import numpy as np

from pixkin.arrays import Flags, Floats, Ints
from pixkin.descriptors.protocol import Block
from pixkin.factors.algebra import chunks
from pixkin.factors.projection import Projection
from pixkin.factors.search_space import SAMPLE, fit_basis
from pixkin.progress import Progress, silent
from pixkin.store.files import File
from pixkin.store.snapshots import Arrays
from pixkin.tree.buckets import pick
from pixkin.tree.cluster_tree import ClusterTree

Reader: TypeAlias = Callable[[Ints], Floats]
"""Gives the descriptors of some contents."""


def _none() -> Ints:
    return np.zeros(0, np.int64)


def read_in_parts(read: Reader, contents: Ints, stage: str, progress: Progress) -> Iterator[tuple[Ints, Floats]]:
    """Positions in `contents` with their descriptors, a part at a time, in their order on disk."""
    order = np.argsort(contents)
    for part in chunks(len(contents), 1024):
        yield order[part], read(contents[order[part]])
        progress(stage, part.stop, len(contents))


def _project(read: Reader, projection: Projection, contents: Ints, progress: Progress) -> Floats:
    vectors = np.empty((len(contents), projection.matrix.shape[1]), np.float32)
    for positions, values in read_in_parts(read, contents, "Placing images", progress):
        vectors[positions] = projection(values)
    return vectors


def snapshot_rows(arrays: Arrays, contents: Ints) -> Ints:
    """Each content's row in a snapshot, or -1."""
    rows: Ints = arrays["row_of"][np.minimum(contents, len(arrays["row_of"]) - 1)]
    return rows


@dataclass(frozen=True)
class Space:
    """Rows are those of the snapshot, then the `fresh` contents, which are sorted. `removed` rows have no file now.

    `name` is the snapshot's file, or None for one that is only in memory.
    """

    arrays: Arrays
    read: Reader
    name: str | None = None
    fresh: Ints = field(default_factory=_none)
    removed: Ints = field(default_factory=_none)

    @classmethod
    def build(cls, contents: Ints, read: Reader, blocks: Sequence[Block], progress: Progress = silent) -> "Space":
        """Fit a space to at least one content. The first ones must be a fair sample."""
        progress("Fitting the search space", 0, None)
        sample = read(contents[:SAMPLE])
        look = fit_basis(sample, blocks).look
        vectors = _project(read, look, contents, progress)
        progress("Building the tree", 0, None)
        row_of = np.full(contents.max() + 2, -1, np.int32)
        row_of[contents] = np.arange(len(contents))
        arrays = {"contents": contents, "row_of": row_of, "mean": sample.mean(axis=0)}
        return cls(arrays | {"centre": look.centre, "matrix": look.matrix, **ClusterTree.build(vectors).arrays}, read)

    @property
    def projection(self) -> Projection:
        return Projection(self.arrays["centre"], self.arrays["matrix"])

    @property
    def packed(self) -> int:
        """The number of rows in the snapshot."""
        return len(self.arrays["contents"])

    def __len__(self) -> int:
        return self.packed + len(self.fresh) - len(self.removed)

    @property
    def sample(self) -> Ints:
        """The contents that the space was fitted on, less those that have gone."""
        contents: Ints = self.arrays["contents"][:SAMPLE]
        return np.delete(contents, self.removed[self.removed < SAMPLE])

    @functools.cached_property
    def tree(self) -> ClusterTree:
        tree = ClusterTree(self.arrays)
        tree.index = tree.index.changed(_project(self.read, self.projection, self.fresh, silent), self.removed)
        return tree

    @functools.cached_property
    def live(self) -> Flags:
        flags = np.ones(self.packed + len(self.fresh), bool)
        flags[self.removed] = False
        return flags

    def contents(self, rows: Ints) -> Ints:
        return pick(self.arrays["contents"], self.fresh, rows)

    def vectors(self, rows: Ints) -> Floats:
        return self.tree.index.take(rows)

    def rows(self, contents: Ints) -> Ints:
        """Each content's row, or -1."""
        rows = snapshot_rows(self.arrays, contents)
        is_fresh = np.isin(contents, self.fresh)
        rows[is_fresh] = self.packed + np.searchsorted(self.fresh, contents[is_fresh])
        return rows

    def warmed(self) -> "Space":
        """Itself, once the first search has paid for placing the fresh rows and loading the kernels."""
        self.nearest(self.arrays["vectors"][0], 1)
        return self

    def shares_snapshot(self, other: "Space") -> bool:
        return self.arrays is other.arrays or (self.name is not None and self.name == other.name)

    def same_rows(self, other: "Space") -> bool:
        same_changes = np.array_equal(self.fresh, other.fresh) and np.array_equal(self.removed, other.removed)
        return same_changes and self.shares_snapshot(other)

    def with_changes(self, present: Ints, absent: Ints) -> "Space":
        """The snapshot, given every content that may have come or gone since."""
        removed = snapshot_rows(self.arrays, absent)
        return replace(self, fresh=present[snapshot_rows(self.arrays, present) < 0], removed=removed[removed >= 0])

    def flags(self, contents: Ints) -> Flags:
        """For every row, whether it is one of these contents."""
        flags, rows = np.zeros(self.packed + len(self.fresh), bool), self.rows(contents)
        flags[rows[rows >= 0]] = True
        return flags

    def placed(self, files: Sequence[File]) -> tuple[list[File], Ints]:
        """The files that have a row, which one that was indexed a moment ago has not, and those rows."""
        rows = self.rows(np.array([file.content for file in files], np.int64))
        return list(compress(files, rows >= 0)), rows[rows >= 0]

    def nearest(self, query: Floats, count: int, allowed: Flags | None = None) -> tuple[Ints, Floats]:
        """The rows most like a projected query, and their similarities."""
        distances, rows = self.tree.index.search(query[None], count, allowed=allowed)
        return rows[0], 1 - distances[0] ** 2 / 2
