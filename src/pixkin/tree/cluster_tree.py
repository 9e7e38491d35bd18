"""`ClusterTree`: the hierarchical index of Milanese, Squire and Pun (section 3), with an exact search.

hierarchy.py describes the arrays of the hierarchy, and buckets.py those of the search.
"""

import functools
import heapq
import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from pixkin.arrays import Array, Flags, Floats, Ints
from pixkin.checks import real_number, refusal, text, whole_number
from pixkin.errors import InputError
from pixkin.parallel import one_blas_thread
from pixkin.tree.buckets import Index, build_index

_SUM_EVERY = 256  # positions between two stored running sums of the vectors, which give any node's centre quickly
_LARGEST_NORM = 1e15  # of a table of vectors, so that squared distances stay finite in single precision


class ClusterTree:
    """Ward's hierarchy of some vectors under Euclidean distance, with a search for nearest neighbours.

    Make one with `build`. Vectors are known by their row numbers, which never shift. Added vectors are found at
    once, and count as members of the nodes of their nearest neighbour. Removed ones are never returned, and
    ``len(tree)`` does not count them. The nodes' centres and variances, and `linkage`, stay those of the build.

    Parameters
    ----------
    arrays : mapping of str to ndarray
        The `arrays` of a tree that was built earlier. They may be memory maps.

    Attributes
    ----------
    arrays : mapping of str to ndarray
        The tree as it was built, without later additions and removals.
    root : Node
    isolated : ndarray of shape (n_isolated,)

    Examples
    --------
    >>> from pixkin import ClusterTree
    >>> tree = ClusterTree.build([[0, 0], [0, 1], [10, 0], [10, 2]])
    >>> distances, rows = tree.search([[10, 5]], k=2)
    >>> distances.tolist(), rows.tolist()
    ([[3.0, 5.0]], [[3, 2]])
    >>> [node.members.tolist() for node in tree.cut(clusters=2)]
    [[0, 1], [2, 3]]
    >>> tree.add([[10, 6]]).tolist()
    [4]
    >>> tree.remove([3])
    >>> tree.search([[10, 5]], k=2)[1].tolist()
    [[4, 2]]
    """

    def __init__(self, arrays: Mapping[str, Array]) -> None:
        if not isinstance(arrays, Mapping) or "children" not in arrays:
            raise InputError("These are not the arrays of a tree. To make a tree of vectors, use ClusterTree.build.")
        self.arrays = arrays
        self.index = Index(arrays)

    @classmethod
    def build(cls, vectors: ArrayLike, threshold: float | None = None) -> "ClusterTree":
        """Cluster some vectors.

        Up to 5,000 vectors this is exactly Ward's tree. Above that, k-means parts them into small leaves, and
        Ward's rule joins each leaf's members and then the leaves.

        Parameters
        ----------
        vectors : array-like of shape (n_vectors, n_values)
            A C-contiguous array of float32 or float64 is used without a copy, so do not change it afterwards.
        threshold : float, optional
            A vector with no other within this distance is isolated: it stays alone until the very top.

        Returns
        -------
        tree : ClusterTree

        Raises
        ------
        InputError
            If `vectors` is empty or not a table of finite numbers, or `threshold` is not a number of 0 or more.
        """
        from pixkin.tree.build_kernels import means_of
        from pixkin.tree.hierarchy import build_hierarchy

        table = _table("vectors", vectors)
        if not table.size:
            raise InputError(f"A tree needs at least one vector with at least one value, not shape {table.shape}.")
        isolated = np.zeros(0, np.int64)
        if threshold is not None:
            threshold = real_number("threshold", threshold, 0, math.inf)
            if len(table) > 1:
                gaps = cls.build(table).search(table, k=2)[0][:, 1]
                isolated = np.argsort(gaps, kind="stable")[max(1, np.count_nonzero(gaps <= threshold)) :]
        with one_blas_thread():
            arrays, buckets = build_hierarchy(table, isolated)
            arrays |= build_index(table, arrays["order"], buckets)
        means = means_of(table, arrays["order"].astype(np.int64), np.arange(0, len(table) + 1, _SUM_EVERY))
        sums = np.cumsum(np.pad(means * _SUM_EVERY, ((1, 0), (0, 0))), axis=0)
        return cls(arrays | {"sums": sums, "isolated": isolated})

    def __len__(self) -> int:
        return len(self.index)

    @property
    def isolated(self) -> Ints:
        """The rows that the `threshold` of `build` kept alone, the most isolated last."""
        return self.arrays["isolated"]

    @property
    def root(self) -> "Node":
        """The node that holds every vector."""
        return Node(self, 2 * len(self.index.vectors) - 2, "", 0)

    def add(self, vectors: ArrayLike) -> Ints:
        """Add vectors without rebuilding. Every search scans them, so build again once they are many.

        Parameters
        ----------
        vectors : array-like of shape (n_added, n_values)

        Returns
        -------
        rows : ndarray of shape (n_added,)
            Their row numbers.

        Raises
        ------
        InputError
            If they are not a table of finite numbers as wide as the tree's.
        """
        added, first = self._points("vectors", vectors), self._row_count
        self.index = self.index.changed(added, np.zeros(0, int))
        self.__dict__.pop("_anchors", None)
        return np.arange(first, first + len(added))

    def remove(self, rows: ArrayLike) -> None:
        """Leave some vectors out of all later results. Removing one again has no effect.

        Parameters
        ----------
        rows : int or array-like of int
            Their row numbers.

        Raises
        ------
        InputError
            If any of them is not the number of a row. None is removed then.
        """
        numbers = _array("rows", rows).ravel()
        if not len(numbers):
            return
        if numbers.dtype.kind not in "iu":
            raise refusal("rows", "row numbers", rows)
        for extreme in (numbers.min(), numbers.max()):
            whole_number("A row", extreme, 0, self._row_count - 1)
        self.index = self.index.changed(self.index.extra[:0], numbers)

    def search(
        self,
        queries: ArrayLike,
        k: int = 10,
        beam: int | None = None,
        *,
        allowed: ArrayLike | None = None,
        workers: int | None = None,
    ) -> tuple[Floats, Ints]:
        """Find the vectors nearest each query.

        Parameters
        ----------
        queries : array-like of shape (n_queries, n_values)
        k : int, default=10
            How many to find. The results have fewer columns if fewer rows can be returned.
        beam : int, optional
            Look only in this many of the nearest buckets, of a few hundred vectors each, which is quicker and
            may miss some. By default the search is exact.
        allowed : array-like of bool of shape (n_rows,), optional
            Which rows may be returned, with a flag for added and removed rows too.
        workers : int, optional
            The threads to share many queries among. By default, one for each core.

        Returns
        -------
        distances : ndarray of shape (n_queries, k)
            Euclidean distances, nearest first.
        rows : ndarray of shape (n_queries, k)
            Row numbers. Of equally near rows, the lower comes first.

        Raises
        ------
        InputError
            If `queries` is not a table of finite numbers as wide as the tree's, a count is not a positive
            integer, or `allowed` is not one flag for each row.
        """
        k = whole_number("k", k, 1)
        beam = None if beam is None else whole_number("beam", beam, 1)
        workers = None if workers is None else whole_number("workers", workers, 1)
        return self.index.search(self._points("queries", queries), k, beam, self._flags(allowed), workers)

    def descend(self, queries: ArrayLike, k: int = 10, *, allowed: ArrayLike | None = None) -> tuple[Floats, Ints]:
        """Search as the paper does, which often misses some of the nearest vectors.

        From the root, it steps to the child with the nearer centre for as long as that holds `k` rows, and then
        compares the query with the members of that node.

        Parameters
        ----------
        queries : array-like of shape (n_queries, n_values)
        k : int, default=10
        allowed : array-like of bool of shape (n_rows,), optional
            As for `search`.

        Returns
        -------
        distances, rows : ndarray of shape (n_queries, k)
            As for `search`.

        Raises
        ------
        InputError
            As for `search`.
        """
        points, k, flags = self._points("queries", queries), whole_number("k", k, 1), self._flags(allowed)
        found = [self.index.search(points[:0], k, allowed=flags)]  # gives the result its shape if there is no query
        for query in points:
            path = [self.root]
            while path[-1].children and path[-1].span >= k:
                path.append(min(path[-1].children, key=lambda child: np.square(child.centre - query).sum()))
            for node in reversed(path):
                rows = node.members if flags is None else node.members[flags[node.members]]
                if len(rows) >= k:
                    break
            found.append(self.index.among(query[None], k, rows))
        return np.concatenate([each[0] for each in found]), np.concatenate([each[1] for each in found])

    def linkage(self) -> Floats:
        """Give the merges in the format of `scipy.cluster.hierarchy`.

        Returns
        -------
        merges : ndarray of shape (n_vectors - 1, 4)
            For each merge, lowest first: the numbers of its two children, its height and its size.
        """
        return np.column_stack([self.arrays["children"], self.arrays["heights"], self.arrays["sizes"]]).astype(float)

    def node(self, code: str) -> "Node":
        """Find a node by its path from the root.

        Parameters
        ----------
        code : str
            A 0 for each step to the first child and a 1 for each step to the second. The root's is "".

        Returns
        -------
        node : Node

        Raises
        ------
        InputError
            If there is no node with this code.
        """
        if text("code", code).strip("01"):
            raise refusal("A node's code", "made of 0 and 1", code)
        node = self.root
        for turn in code:
            if not node.children:
                raise InputError(f"There is no node {code}: the tree ends at {node.code or 'its root'}.")
            node = node.children[int(turn)]
        return node

    def cut(
        self, *, depth: int | None = None, size: int | None = None, clusters: int | None = None, code: str = ""
    ) -> list["Node"]:
        """Part the vectors into clusters. Give exactly one of `depth`, `size` and `clusters`.

        Parameters
        ----------
        depth : int, optional
            Cut this many steps down, or where the tree ends sooner.
        size : int, optional
            Cut at the highest nodes that held at most this many vectors at the build.
        clusters : int, optional
            Undo the highest merges until there are this many nodes, or only single vectors.
        code : str, default=""
            The node to cut below. By default, the root.

        Returns
        -------
        nodes : list of Node
            In the order of their codes. Each member of the node `code` is in exactly one.

        Raises
        ------
        InputError
            If not exactly one limit is given, it is not an integer in range, or there is no node `code`.
        """
        if sum(limit is not None for limit in (depth, size, clusters)) != 1:
            raise InputError("Give one of depth (0 or more), size or clusters (1 or more).")
        depth = None if depth is None else whole_number("depth", depth, 0)
        clusters = None if clusters is None else whole_number("clusters", clusters, 1)
        size = 1 if size is None else whole_number("size", size, 1)
        top = self.node(code)
        queue, kept = [(-top.number, top)], list[Node]()
        while queue:  # the highest merge first
            _, node = heapq.heappop(queue)
            enough = len(queue) + len(kept) + 1 == clusters or len(node.code) - len(code) == depth
            if enough or node.span <= size:
                kept.append(node)
            else:
                for child in node.children:
                    heapq.heappush(queue, (-child.number, child))
        return sorted(kept, key=lambda node: node.start)

    def codes(self) -> list[str]:
        """Give every row's path from the root.

        Returns
        -------
        codes : list of str
            For each row, the code of the node that holds it alone. An added vector has the code of the nearest
            vector of the build.
        """
        count = len(self.index.vectors)
        codes = [""] * (2 * count - 1)
        for merge, (left, right) in reversed(list(enumerate(self.arrays["children"].tolist(), count))):
            codes[left], codes[right], codes[merge] = codes[merge] + "0", codes[merge] + "1", ""
        return codes[:count] + [codes[row] for row in self.arrays["order"][self._anchors]]

    @property
    def _row_count(self) -> int:
        """The rows that were ever given a number, removed ones included."""
        return len(self.index.vectors) + len(self.index.extra)

    @functools.cached_property
    def _anchors(self) -> Ints:
        """For each added vector, the position in `order` of the nearest vector of the build."""
        if not len(self.index.extra):
            return np.zeros(0, np.int64)
        positions: Ints = np.argsort(self.arrays["order"])[Index(self.arrays).search(self.index.extra, 1)[1][:, 0]]
        return positions

    def _points(self, name: str, values: ArrayLike) -> Floats:
        table, width = _table(name, values), self.index.vectors.shape[1]
        if table.shape[1] != width:
            raise InputError(f"{name} must have {width} values each, as the tree's vectors do, not {table.shape[1]}.")
        return table

    def _flags(self, allowed: ArrayLike | None) -> Flags | None:
        if allowed is None:
            return None
        flags = _array("allowed", allowed)
        if flags.shape != (self._row_count,):
            raise InputError(f"allowed must have a flag for each of {self._row_count} rows, not shape {flags.shape}.")
        if flags.dtype != bool and not (flags.dtype.kind in "iuf" and np.isin(flags, (0, 1)).all()):
            raise refusal("allowed", "True or False for each row", allowed)
        return np.ascontiguousarray(flags, bool)


def _array(name: str, values: ArrayLike) -> Array:
    try:
        return np.asarray(values)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} cannot be read as an array: {error}") from error


def _table(name: str, values: ArrayLike) -> Floats:
    """A contiguous table of finite numbers, in single precision if they came so and otherwise in double."""
    table = _array(name, values)
    if table.ndim != 2 or table.dtype.kind not in "buif":
        raise InputError(f"{name} must be a 2-D array of numbers, not {table.dtype} of shape {table.shape}.")
    table = np.ascontiguousarray(table, np.float32 if table.dtype == np.float32 else np.float64)
    if not float(np.vdot(table, table)) < _LARGEST_NORM**2:  # one pass with no copy, and false for NaN too
        raise InputError(f"{name} must be finite, and their squares must add up to less than {_LARGEST_NORM**2:g}.")
    return table


@dataclass(frozen=True)
class Node:
    """A cluster of a `ClusterTree`. Get one from the tree's `root`, `node` or `cut`.

    Attributes
    ----------
    tree : ClusterTree
    number : int
        The node's number in the tree's `linkage`. A single vector's is its row.
    code : str
        The path from the root: a 0 for each step to the first child and a 1 for each step to the second.
    start : int
        The position of its first member when the vectors of the build are put in the order of their codes.

    Examples
    --------
    >>> from pixkin import ClusterTree
    >>> tree = ClusterTree.build([[0, 0], [0, 1], [10, 0], [10, 2]])
    >>> tree.root.children
    (Node('0', size=2), Node('1', size=2))
    >>> node = tree.node("1")
    >>> node.members.tolist(), node.centre.tolist(), node.variance
    ([2, 3], [10.0, 1.0], 1.0)
    """

    tree: ClusterTree
    number: int
    code: str
    start: int

    def __repr__(self) -> str:
        return f"Node({self.code!r}, size={self.size})"

    @property
    def _merge(self) -> int:
        """The node's row in `linkage`; negative for a single vector."""
        return self.number - len(self.tree.index.vectors)

    @property
    def span(self) -> int:
        """The number of members at the build."""
        return 1 if self._merge < 0 else int(self.tree.arrays["sizes"][self._merge])

    @property
    def size(self) -> int:
        """The number of members now, after additions and removals."""
        return len(self.members)

    @property
    def children(self) -> tuple["Node", ...]:
        """The two nodes that were merged into this one, or none for a single vector."""
        if self._merge < 0:
            return ()
        first, second = self.tree.arrays["children"][self._merge].tolist()
        left = Node(self.tree, first, self.code + "0", self.start)
        return left, Node(self.tree, second, self.code + "1", self.start + left.span)

    @property
    def members(self) -> Ints:
        """The members' row numbers, of shape (size,), with added rows last and removed ones left out."""
        index, anchors, stop = self.tree.index, self.tree._anchors, self.start + self.span
        rows: Ints = self.tree.arrays["order"][self.start : stop]
        if len(anchors):
            rows = np.append(rows, len(index.vectors) + np.flatnonzero((anchors >= self.start) & (anchors < stop)))
        return rows if index.live is None else rows[index.live[rows]]

    @property
    def centre(self) -> Floats:
        """The mean of the members at the build, of shape (n_values,)."""
        arrays, stop = self.tree.arrays, self.start + self.span
        # The running sums cover the middle of a long range, which leaves only the rows at its two ends to add up.
        first, last = -(-self.start // _SUM_EVERY), stop // _SUM_EVERY
        ends, middle = arrays["order"][self.start : stop], 0
        if first < last:
            ends = np.append(ends[: first * _SUM_EVERY - self.start], ends[last * _SUM_EVERY - self.start :])
            middle = arrays["sums"][last] - arrays["sums"][first]
        centre: Floats = (middle + arrays["vectors"][ends].sum(axis=0, dtype=np.float64)) / self.span
        return centre

    @property
    def variance(self) -> float:
        """The mean squared distance from the centre of the members at the build."""
        return 0.0 if self._merge < 0 else float(self.tree.arrays["inertia"][self._merge] / self.span)
