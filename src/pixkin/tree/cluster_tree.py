"""`ClusterTree`: the hierarchical index of Milanese, Squire and Pun (section 3), with an exact search."""

import functools
import heapq
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from pixkin.arrays import Flags, Floats, Ints
from pixkin.errors import InputError
from pixkin.parallel import one_blas_thread
from pixkin.tree.buckets import Index, build_index

_SUM_EVERY = 256  # positions between two running sums, from which any node's centre follows
_LARGEST_VALUE = 1e15


class ClusterTree:
    """Ward's hierarchy of some vectors under Euclidean distance. Make one with `build`.

    Vectors are known by their row numbers, which never shift. Added vectors are found at once, and count as
    members of the nodes of their nearest neighbour; removed ones are never returned. The nodes' centres and
    variances, and `linkage`, stay those of the build.
    """

    def __init__(self, arrays: Mapping[str, Any]) -> None:
        self.arrays = arrays
        self.index = Index(arrays)

    @classmethod
    def build(cls, vectors: Any, threshold: float | None = None) -> "ClusterTree":
        """Up to 5,000 vectors this is exactly Ward's tree; above, it is Ward's within and between small leaves.

        A vector with no other within `threshold` is isolated: it stays alone until the very top.
        """
        from pixkin.tree.build_kernels import means_of
        from pixkin.tree.hierarchy import build_hierarchy

        vectors = _table(vectors, "vectors")
        if not vectors.size:
            raise InputError(f"A tree needs at least one vector with at least one value, not shape {vectors.shape}.")
        isolated = np.zeros(0, np.int64)
        if threshold is not None and len(vectors) > 1:
            gaps = cls.build(vectors).search(vectors, k=2)[0][:, 1]
            isolated = np.argsort(gaps, kind="stable")[max(1, np.count_nonzero(gaps <= threshold)) :]
        with one_blas_thread():
            arrays, buckets = build_hierarchy(vectors, isolated)
            arrays |= build_index(vectors, arrays["order"], buckets)
        stretches = means_of(vectors, arrays["order"], np.arange(0, len(vectors) + 1, _SUM_EVERY))
        sums = np.cumsum(np.pad(stretches * _SUM_EVERY, ((1, 0), (0, 0))), axis=0)
        return cls(arrays | {"sums": sums, "isolated": isolated})

    def __len__(self) -> int:
        return len(self.index)

    @property
    def isolated(self) -> Ints:
        rows: Ints = self.arrays["isolated"]
        return rows

    def add(self, vectors: Any) -> Ints:
        """Returns the new vectors' row numbers."""
        added, first = self._queries(vectors), len(self.index.vectors) + len(self.index.extra)
        self.index = self.index.changed(added, np.zeros(0, int))
        self.__dict__.pop("_anchors", None)
        return np.arange(first, first + len(added))

    def remove(self, rows: Any) -> None:
        rows, total = np.asarray(rows, np.int64).ravel(), len(self.index.vectors) + len(self.index.extra)
        if len(rows) and not 0 <= rows.min() <= rows.max() < total:
            raise InputError(f"Rows go from 0 to {total - 1}, but {rows.min()} to {rows.max()} were given.")
        self.index = self.index.changed(self.index.extra[:0], rows)

    def search(
        self,
        queries: Any,
        k: int = 10,
        beam: int | None = None,
        *,
        allowed: Flags | None = None,
        workers: int | None = None,
    ) -> tuple[Floats, Ints]:
        """Distances and rows, each (queries, k), nearest first. There are fewer columns if the tree is smaller.

        Exact, unless `beam` limits the search to that many of the nearest buckets, of a few hundred vectors
        each. `allowed` has a flag for each row.
        """
        if k < 1 or (beam is not None and beam < 1):
            raise InputError(f"k and beam must be 1 or more, not {k} and {beam}.")
        if allowed is not None:
            allowed, total = np.asarray(allowed, bool), len(self.index.vectors) + len(self.index.extra)
            if allowed.shape != (total,):
                raise InputError(f"allowed must have a flag for each of {total} rows, but has shape {allowed.shape}.")
        return self.index.search(self._queries(queries), int(k), beam and int(beam), allowed, workers)

    def descend(self, queries: Any, k: int = 10, *, allowed: Flags | None = None) -> tuple[Floats, Ints]:
        """The paper's search, which often misses: step to the child with the nearer centre while it holds `k`."""
        found = [self.search(self._queries(queries)[:0], k, allowed=allowed)]
        for query in self._queries(queries):
            path = [self.root]
            while path[-1].children and path[-1].span >= k:
                path.append(min(path[-1].children, key=lambda child: np.square(child.centre - query).sum()))
            for node in reversed(path):
                rows = node.members if allowed is None else node.members[allowed[node.members]]
                if len(rows) >= k:
                    break
            found.append(self.index.among(query[None], k, rows))
        return np.concatenate([each[0] for each in found]), np.concatenate([each[1] for each in found])

    def linkage(self) -> Floats:
        """The merges in SciPy's format."""
        return np.column_stack([self.arrays["children"], self.arrays["heights"], self.arrays["sizes"]]).astype(float)

    @property
    def root(self) -> "Node":
        return Node(self, 2 * len(self.index.vectors) - 2, "", 0)

    def node(self, code: str) -> "Node":
        """The node that is reached from the root by a left turn for each 0 and a right turn for each 1."""
        if code.strip("01"):
            raise InputError(f"A node's code is made of 0 and 1, unlike {code!r}.")
        node = self.root
        for turn in code:
            if not node.children:
                raise InputError(f"There is no node {code}: the tree ends at {node.code or 'its root'}.")
            node = node.children[int(turn)]
        return node

    def cut(
        self, *, depth: int | None = None, size: int | None = None, clusters: int | None = None, code: str = ""
    ) -> list["Node"]:
        """The nodes below `code` that are `depth` steps down, or hold at most `size`, or number `clusters`."""
        limits = [limit for limit in (depth, size, clusters) if limit is not None]
        if len(limits) != 1 or limits[0] < (depth is None):
            raise InputError("Give one of depth (0 or more), size or clusters (1 or more).")
        top = self.node(code)
        queue, kept = [(-top.number, top)], list[Node]()
        while queue:  # the highest merge first
            _, node = heapq.heappop(queue)
            enough = len(queue) + len(kept) + 1 == clusters or len(node.code) - len(code) == depth
            if enough or node.span <= (size or 1):
                kept.append(node)
            else:
                for child in node.children:
                    heapq.heappush(queue, (-child.number, child))
        return sorted(kept, key=lambda node: node.start)

    def codes(self) -> list[str]:
        """Every row's code. An added vector has that of its nearest neighbour."""
        count = len(self.index.vectors)
        codes = [""] * (2 * count - 1)
        for merge, (left, right) in reversed(list(enumerate(self.arrays["children"].tolist(), count))):
            codes[left], codes[right], codes[merge] = codes[merge] + "0", codes[merge] + "1", ""
        return codes[:count] + [codes[row] for row in self.arrays["order"][self._anchors]]

    @functools.cached_property
    def _anchors(self) -> Ints:
        """For each added vector, the position of the packed vector nearest it."""
        if not len(self.index.extra):
            return np.zeros(0, np.int64)
        positions: Ints = np.argsort(self.arrays["order"])[Index(self.arrays).search(self.index.extra, 1)[1][:, 0]]
        return positions

    def _queries(self, queries: Any) -> Floats:
        table = _table(queries, "queries")
        if table.shape[1] != self.index.vectors.shape[1]:
            raise InputError(
                f"The tree's vectors have {self.index.vectors.shape[1]} values, but these {table.shape[1]}."
            )
        return table


def _table(values: Any, name: str) -> Floats:
    table = np.asarray(values)
    if table.ndim != 2 or table.dtype.kind not in "buif":
        raise InputError(f"{name} must be a 2-D array of numbers, not {table.dtype} of shape {table.shape}.")
    table = np.ascontiguousarray(table, np.float32 if table.dtype == np.float32 else np.float64)
    if not float(np.vdot(table, table)) < _LARGEST_VALUE**2:  # the quickest test, and false for NaN too
        raise InputError(f"{name} must be finite, and under {_LARGEST_VALUE:g}.")
    return table


@dataclass(frozen=True)
class Node:
    """A cluster. `number` is its name in `linkage`, and its members start at position `start` of the tree's order."""

    tree: ClusterTree
    number: int
    code: str
    start: int

    def __repr__(self) -> str:
        return f"Node({self.code!r}, size={self.size})"

    @property
    def _merge(self) -> int:
        return self.number - len(self.tree.index.vectors)

    @property
    def span(self) -> int:
        """The number of members at the build."""
        return 1 if self._merge < 0 else int(self.tree.arrays["sizes"][self._merge])

    @property
    def size(self) -> int:
        return len(self.members)

    @property
    def children(self) -> tuple["Node", ...]:
        """Two, or none for a single vector."""
        if self._merge < 0:
            return ()
        first, second = self.tree.arrays["children"][self._merge].tolist()
        left = Node(self.tree, first, self.code + "0", self.start)
        return left, Node(self.tree, second, self.code + "1", self.start + left.span)

    @property
    def members(self) -> Ints:
        index, anchors, stop = self.tree.index, self.tree._anchors, self.start + self.span
        rows: Ints = self.tree.arrays["order"][self.start : stop]
        if len(anchors):
            rows = np.append(rows, len(index.vectors) + np.flatnonzero((anchors >= self.start) & (anchors < stop)))
        return rows if index.live is None else rows[index.live[rows]]

    @property
    def centre(self) -> Floats:
        arrays, stop = self.tree.arrays, self.start + self.span
        first, last = -(-self.start // _SUM_EVERY), stop // _SUM_EVERY
        loose, total = arrays["order"][self.start : stop], 0
        if first < last:
            loose = np.append(loose[: first * _SUM_EVERY - self.start], loose[last * _SUM_EVERY - self.start :])
            total = arrays["sums"][last] - arrays["sums"][first]
        centre: Floats = (total + arrays["vectors"][loose].sum(axis=0, dtype=np.float64)) / self.span
        return centre

    @property
    def variance(self) -> float:
        """The members' mean squared distance from the centre."""
        return 0.0 if self._merge < 0 else float(self.tree.arrays["inertia"][self._merge] / self.span)
