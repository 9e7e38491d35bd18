"""Building Ward's hierarchy as flat arrays.

Nodes are numbered as in SciPy: vector i is node i, and merge j, counted by rising height, is node n + j. Each
merge has its two `children`, its `sizes`, its `inertia` (the members' summed squared distances from their
centre) and its `heights`. In the permutation `order`, every node's members are one range, left child first.
"""

import numpy as np

from pixkin.arrays import Array, Floats, Ints
from pixkin.parallel import ordered_map
from pixkin.tree.build_kernels import lay_out, means_of, totals, ward
from pixkin.tree.leaves import leaves_of

EXACT_UP_TO = 5000  # vectors; the time of Ward's rule grows with the square of their number
_LEAVES = 4096  # aimed for above that, so that joining the leaves costs about as much
_SMALLEST_MEAN_LEAF, _LARGEST_MEAN_LEAF = 8, 250  # vectors
_BUCKET = 384  # the largest node that is searched as one bucket: six blocks
_SMALL_BUCKET = 48  # neighbouring buckets are joined while they hold no more than this together


def build_hierarchy(vectors: Floats, isolated: Ints) -> tuple[dict[str, Array], Ints]:
    """The arrays, and the ranges of `order` that make good buckets for searching.

    The `isolated` rows take no part in the clustering, and join at the top, the last one highest.
    """
    count = len(vectors)
    pairs, costs = np.empty((count - 1, 2), np.int64), np.empty(count - 1)
    rows = np.delete(np.arange(count), isolated)
    if len(rows) <= EXACT_UP_TO:
        leaves = [rows]
    else:
        size = float(np.clip(len(rows) / _LEAVES, _SMALLEST_MEAN_LEAF, _LARGEST_MEAN_LEAF))
        leaves = [rows[leaf] for leaf in leaves_of(vectors[rows] if len(isolated) else vectors, size)]
    starts = np.cumsum([0, *map(len, leaves)])

    def merge_leaf(number: int) -> int:
        leaf, first = leaves[number], starts[number] - number
        points = vectors[leaf].astype(np.float64)
        return ward(points, np.ones(len(leaf)), leaf.astype(np.int64), count + first, pairs[first:], costs[first:])

    roots = np.array(list(ordered_map(merge_leaf, range(len(leaves)), None)))
    centres, weights = means_of(vectors, np.concatenate(leaves), starts), np.diff(starts)
    first = len(rows) - len(leaves)  # the merges so far
    centre = weights @ centres / len(rows)
    root = ward(centres, weights.astype(float), roots, count + first, pairs[first:], costs[first:])
    for size, row in enumerate(isolated.tolist(), len(rows)):
        gap = vectors[row] - centre
        pairs[size - 1], costs[size - 1], root = (root, row), gap @ gap * size / (size + 1), count + size - 1
        centre += gap / (size + 1)

    # Number the merges by rising height, as SciPy does.
    sizes, inertia, levels = totals(pairs, costs)
    by_height = np.argsort(levels, kind="stable")
    names = np.arange(2 * count - 1, dtype=np.int32)
    names[count + by_height] = np.arange(count, 2 * count - 1)
    children, sizes = np.sort(names[pairs[by_height]], axis=1), sizes[by_height]
    order, node_starts = lay_out(children, sizes)
    arrays = {"children": children, "sizes": sizes, "inertia": inertia[by_height], "order": order}
    # Buckets end wherever the two children of a node that is too large for one meet.
    cuts = np.sort(np.append(node_starts[children[sizes > _BUCKET, 1]], [0, count]))
    return arrays | {"heights": np.sqrt(2 * levels[by_height])}, _join_small_buckets(cuts)


def _join_small_buckets(cuts: Ints) -> Ints:
    """Join runs of tiny buckets, such as those along a chain, since each bucket takes whole blocks."""
    kept = [0]
    for cut, following in zip(cuts[1:-1].tolist(), cuts[2:].tolist(), strict=True):
        if following - kept[-1] > _SMALL_BUCKET:
            kept.append(cut)
    return np.array([*kept, cuts[-1]], np.int64)
