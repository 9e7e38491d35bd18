"""Parting many vectors into small, tight leaves, in time and memory that grow with their number."""

import numpy as np

from pixkin.arrays import Floats, Ints
from pixkin.factors.algebra import chunks
from pixkin.factors.clustering import k_means, nearest_centres
from pixkin.factors.metrics import by_class, squared_distances
from pixkin.parallel import ordered_map

_BRANCHES = 64  # the most parts of one split, or twice as many if that split is the last
_SAMPLE_A_CENTRE = 32  # vectors that k-means is fitted on, for each centre
_RIVALS = 24  # nearest leaves that a vector may move to
_LOPSIDED = 0.9  # a part that keeps more than this share of its group is taken for identical vectors


def leaves_of(vectors: Floats, size: float, rounds: int = 2) -> list[Ints]:
    """The rows of each leaf. Leaves hold about `size` rows, and none is many times larger.

    Nested k-means leaves some vectors on the wrong side of an early split, so `rounds` of reassignment follow.
    """
    leaves = _split(vectors, [np.arange(len(vectors))], size, largest=max(2.5 * size, 16))
    for _ in range(rounds if len(leaves) > 1 else 0):
        leaves = _reassign(vectors, leaves)
    # Splitting would undo some of the reassignment, so the limit is looser now.
    return _split(vectors, leaves, size, largest=max(4 * size, 64))


def _split(vectors: Floats, groups: list[Ints], size: float, largest: float) -> list[Ints]:
    """k-means within k-means, until no group is past `largest`."""

    def parts(rows: Ints) -> list[Ints]:
        wanted = round(len(rows) / size)
        count = wanted if wanted <= 2 * _BRANCHES else min(_BRANCHES, wanted // 16)
        sample = vectors[np.random.default_rng(len(rows)).choice(rows, min(len(rows), _SAMPLE_A_CENTRE * count), False)]
        middle = sample.mean(axis=0)  # far from the origin, the distances would drown in rounding
        centres = k_means(sample - middle, count, rounds=5)
        nearest = np.concatenate([nearest_centres(vectors[rows[part]] - middle, centres) for part in chunks(len(rows))])
        order, starts = by_class(nearest.astype(np.int16))
        found = np.split(rows[order], starts[1:])
        # Identical vectors cannot be parted by distance, so they are parted by number.
        most = _LOPSIDED * len(rows)
        return [piece for each in found for piece in np.array_split(each, 2 if len(each) > most else 1)]

    leaves: list[Ints] = []
    while groups:
        leaves += [rows for rows in groups if len(rows) <= largest]
        large = [rows for rows in groups if len(rows) > largest]
        groups = [part for found in ordered_map(parts, large, None) for part in found]
    return leaves


def _reassign(vectors: Floats, leaves: list[Ints]) -> list[Ints]:
    """One round of k-means in which a vector may move to any of the leaves nearest its own."""
    from pixkin.tree.build_kernels import means_of, move_to_nearest

    order, starts = np.concatenate(leaves), np.cumsum([0, *map(len, leaves)])
    centres = means_of(vectors, order, starts)
    centred, count = (centres - centres.mean(axis=0)).astype(np.float32), min(_RIVALS, len(leaves))
    nearest = np.empty(len(vectors), np.int32)

    def move(part: slice) -> None:
        rivals = np.argpartition(squared_distances(centred[part], centred), count - 1)[:, :count]
        move_to_nearest(vectors, order, starts[part.start : part.stop + 1], centres, np.sort(rivals), nearest)

    list(ordered_map(move, chunks(len(leaves), 128), None))
    order, starts = by_class(nearest.astype(np.min_scalar_type(len(leaves))))
    return np.split(order, starts[1:])
