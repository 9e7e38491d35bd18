"""Nearest neighbours over buckets of vectors, laid out for speed.

A bucket is a range, from `starts`, of the permutation `order`. For searching, vectors are turned onto their
principal axes and scaled to about 1 (`origin`, `turn`), so that the first few values hold most of any distance.
Each bucket has a centre, and in `shapes` a radius, a step and an error. Its members' offsets from the centre
are stored as int8 `codes` in units of the step, and the error is the most that this moves any of them. Codes,
and `centres` too, are stored in blocks of 64 vectors, one axis after another;
`blocks` holds each bucket's first block.
"""

import copy
import functools
from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from pixkin.arrays import Array, Flags, Floats, Ints
from pixkin.factors.algebra import chunks
from pixkin.parallel import one_blas_thread, ordered_map
from pixkin.tree.full_scan import is_worth_scanning, scan
from pixkin.tree.leaves import leaves_of

_FIELDS = ("vectors", "order", "starts", "blocks", "origin", "turn", "centres", "shapes", "codes")
_EVERYTHING = np.zeros(0, bool)  # the kernel takes no flags to mean that every row is allowed
_FEW_ALLOWED = 512  # up to this many allowed rows are compared directly, without the buckets
_AXES_SAMPLE = 10_000  # about so many vectors, or all if fewer, give the principal axes
_BUCKET_SIZE = 250  # the mean, in an index with no hierarchy
_QUERIES_A_TASK = 32  # that a thread takes at a time


def build_index(vectors: Floats, order: Ints, starts: Ints) -> dict[str, Array]:
    """The arrays of an `Index` whose buckets are these ranges of `order`."""
    from pixkin.tree.build_kernels import encode
    from pixkin.tree.code_kernels import LANES, STRIDE

    sample = vectors[:: max(1, len(vectors) // _AXES_SAMPLE)].astype(np.float64)
    origin = sample.mean(axis=0)
    axes = np.linalg.eigh((sample - origin).T @ (sample - origin))[1][:, ::-1]
    scale = float(max(vectors.max() - origin.min(), origin.max() - vectors.min())) or 1.0
    turn = np.pad(axes / scale, ((0, 0), (0, -len(axes) % STRIDE)))
    buckets, width = len(starts) - 1, turn.shape[1]
    blocks = np.cumsum([0, *-(-np.diff(starts) // LANES)])
    centres, shapes = np.zeros((buckets, width)), np.empty((buckets, 3), np.float32)
    codes = np.zeros((blocks[-1], width, LANES), np.int8)

    def fill(part: slice) -> None:
        own = starts[part.start : part.stop + 1]
        points = (vectors[order[own[0] : own[-1]]] - origin) @ turn
        encode(points, own - own[0], blocks[part], centres[part], shapes[part], codes)

    list(ordered_map(fill, chunks(buckets, 16), None))
    centres = np.pad(centres, ((0, -buckets % LANES), (0, 0)), constant_values=np.inf)
    centres = np.ascontiguousarray(centres.reshape(-1, LANES, width).transpose(0, 2, 1), np.float32)
    fields = vectors, order.astype(np.int32), starts, blocks, origin, np.ascontiguousarray(turn), centres, shapes, codes
    return dict(zip(_FIELDS, fields, strict=True))


def index_of(vectors: Floats) -> dict[str, Array]:
    """The arrays of an index with no hierarchy above it."""
    with one_blas_thread():
        leaves = leaves_of(vectors, _BUCKET_SIZE, rounds=0)
        return build_index(vectors, np.concatenate(leaves), np.cumsum([0, *map(len, leaves)]))


class Index:
    """A search over the arrays of `build_index`, with the rows that were added and removed since.

    The first rows are the `vectors` in the buckets. The `extra` ones follow, and are compared with every query.
    Rows that are not `live` are never returned; None means that all are.

    If the arrays hold only the `vectors`, the buckets are made when a search first needs them.
    """

    def __init__(self, arrays: Mapping[str, Array]) -> None:
        self._arrays = arrays
        self.vectors: Floats = arrays["vectors"]
        self.extra: Floats = self.vectors[:0]
        self.live: Flags | None = None
        self._size = len(self.vectors)
        self._extra_rows = np.zeros(0, np.int64)

    def __len__(self) -> int:
        return self._size

    @functools.cached_property
    def _fields(self) -> tuple[Array, ...]:
        arrays = self._arrays if "order" in self._arrays else index_of(self.vectors)
        return tuple(arrays[name] for name in _FIELDS)

    def changed(self, added: Floats, removed: Ints) -> Self:
        """A view of the same arrays with rows added at the end, and rows removed."""
        new = copy.copy(self)
        new.extra = np.concatenate([self.extra, added], dtype=self.vectors.dtype)
        new._size = total = len(self.vectors) + len(new.extra)
        new._extra_rows = np.arange(len(self.vectors), total)
        if self.live is not None or len(removed):
            new.live = np.ones(total, bool) if self.live is None else np.append(self.live, np.ones(len(added), bool))
            new.live[removed] = False
            new._size = int(np.count_nonzero(new.live))
        return new

    def take(self, rows: Ints) -> Floats:
        """The vectors of these rows."""
        return pick(self.vectors, self.extra, rows)

    def search(
        self, queries: Floats, k: int, beam: int | None = None, allowed: Flags | None = None, workers: int | None = None
    ) -> tuple[Floats, Ints]:
        """Distances and rows, nearest first and then by row. There are fewer than `k` columns only if rows run out."""
        direct, size, flags = self._extra_rows, self._size, self.live
        if allowed is not None:
            flags = allowed if flags is None else allowed & flags
            size = int(np.count_nonzero(flags))
            if size <= max(k, _FEW_ALLOWED):
                return self.among(queries, k, np.flatnonzero(flags))
        return self._run(queries, min(k, size), -1 if beam is None else beam, direct, flags, workers)

    def among(self, queries: Floats, k: int, rows: Ints) -> tuple[Floats, Ints]:
        """Like `search`, but by comparing each query with each of these `rows`, which must be live."""
        return self._run(queries, min(k, len(rows)), 0, rows.astype(np.int64), None, None)

    def _run(
        self, queries: Floats, k: int, beam: int, direct: Ints, flags: Flags | None, workers: int | None
    ) -> tuple[Floats, Ints]:
        queries = np.ascontiguousarray(queries, self.vectors.dtype)
        total = len(self.vectors) + len(self.extra)
        if beam <= 0 and is_worth_scanning(len(queries), (total if beam else len(direct)) * self.vectors.shape[1]):
            rows = direct if not beam else np.arange(total) if flags is None else np.flatnonzero(flags)
            is_whole = beam and flags is None and not len(self.extra)  # so no copy is needed
            return scan(queries, k, self.vectors if is_whole else self.take(rows), rows)
        from pixkin.tree.search_kernels import search

        rest: tuple[Any, ...] = (k, beam, direct, _EVERYTHING if flags is None else flags, self.extra, *self._fields)
        if len(queries) <= _QUERIES_A_TASK:
            return search(queries, *rest)
        parts = chunks(len(queries), _QUERIES_A_TASK)
        found = list(ordered_map(lambda part: search(queries[part], *rest), parts, workers))
        return np.concatenate([part[0] for part in found]), np.concatenate([part[1] for part in found])


def pick(packed: Array, extra: Array, rows: Ints) -> Array:
    """`rows` of a table that is kept in two parts, as an index's vectors are."""
    if not len(extra):
        whole: Array = packed[rows]
        return whole
    old = rows < len(packed)
    picked: Array = packed[np.where(old, rows, 0)]
    picked[~old] = extra[rows[~old] - len(packed)]
    return picked
