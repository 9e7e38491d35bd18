"""The loops of building a tree. Groups of rows are given as ranges, `starts`, of one permutation, `order`."""

import numpy as np

from pixkin.arrays import Floats, Ints, Scalar
from pixkin.compiled import kernel, summing_kernel


@kernel
def means_of(vectors: Floats, order: Ints, starts: Ints) -> Floats:
    """(groups, values): the mean of each group."""
    means = np.zeros((len(starts) - 1, vectors.shape[1]))
    for group in range(len(means)):
        mean = means[group]
        for position in range(starts[group], starts[group + 1]):
            vector = vectors[order[position]]
            for axis in range(len(mean)):
                mean[axis] += vector[axis]
        for axis in range(len(mean)):
            mean[axis] /= starts[group + 1] - starts[group]
    return means


@summing_kernel
def move_to_nearest(vectors: Floats, order: Ints, starts: Ints, centres: Floats, rivals: Ints, nearest: Ints) -> None:
    """Set `nearest` of each row to the nearest centre among its group's `rivals`."""
    near = np.empty((rivals.shape[1], vectors.shape[1]), vectors.dtype)
    for group in range(len(rivals)):
        for rival in range(len(near)):
            for axis in range(near.shape[1]):
                near[rival, axis] = centres[rivals[group, rival], axis]
        for position in range(starts[group], starts[group + 1]):
            vector = vectors[order[position]]
            best, least = 0, np.inf
            for rival in range(len(near)):
                total: Scalar = np.float32(0)
                for axis in range(len(vector)):
                    total += (vector[axis] - near[rival, axis]) ** 2
                if total < least:
                    best, least = rival, total
            nearest[order[position]] = rivals[group, best]


@summing_kernel
def _cheapest(centres: Floats, weights: Floats, active: int, own: int, rival: int) -> tuple[int, float]:
    """The cluster whose merging with `own` adds least inertia, and that inertia. `rival` wins a tie."""
    best, least = -1, np.inf
    for other in range(active):
        total = 0.0
        for axis in range(centres.shape[1]):
            total += (centres[other, axis] - centres[own, axis]) ** 2
        cost = total * ((weights[own] * weights[other]) / (weights[own] + weights[other]))
        if other != own and (cost < least or best < 0 or (cost == least and other == rival)):
            best, least = other, cost
    return best, least


@kernel
def ward(centres: Floats, weights: Floats, names: Ints, first: int, pairs: Ints, costs: Floats) -> int:
    """Merge clusters by Ward's rule, with a chain of nearest neighbours and no table of distances.

    The merges are written to `pairs` and `costs`, children before parents, and are named from `first` on.
    Returns the name of the root. The first three arrays are overwritten.
    """
    active = len(weights)
    chain, length = np.empty(active + 1, np.int64), 0
    for merge in range(active - 1):
        if length == 0:
            chain[0], length = merge % active, 1  # starting elsewhere each time keeps a tree of ties shallow
        while True:
            own, rival = chain[length - 1], chain[length - 2] if length > 1 else (chain[0] + 1) % active
            best, cost = _cheapest(centres, weights, active, own, rival)
            if length > 1 and best == rival:
                break
            for earlier in range(length - 2):
                if chain[earlier] == best:  # only rounding can close a loop; begin again from here
                    chain[0], length = own, 1
                    break
            chain[length], length = best, length + 1
        length -= 2
        kept, gone = min(own, best), max(own, best)
        pairs[merge, 0], pairs[merge, 1], costs[merge] = names[kept], names[gone], cost
        share = weights[gone] / (weights[kept] + weights[gone])
        active -= 1
        for axis in range(centres.shape[1]):
            centres[kept, axis] += share * (centres[gone, axis] - centres[kept, axis])
            centres[gone, axis] = centres[active, axis]
        weights[kept], names[kept] = weights[kept] + weights[gone], first + merge
        weights[gone], names[gone] = weights[active], names[active]
        for link in range(length):
            if chain[link] == active:
                chain[link] = gone
    return int(names[0])


@kernel
def totals(pairs: Ints, costs: Floats) -> tuple[Ints, Floats, Floats]:
    """For each merge: its size, its inertia, and its cost raised to that of any merge below it."""
    count = len(pairs) + 1
    sizes, inertia, levels = np.zeros(len(pairs), np.int32), costs.copy(), costs.copy()
    for merge in range(len(pairs)):
        for side in range(2):
            child = pairs[merge, side] - count
            sizes[merge] += 1 if child < 0 else sizes[child]
            if child >= 0:
                inertia[merge] += inertia[child]
                levels[merge] = max(levels[merge], levels[child])
    return sizes, inertia, levels


@kernel
def lay_out(children: Ints, sizes: Ints) -> tuple[Ints, Ints]:
    """The permutation in which every node's members are one range, and where each node's range starts."""
    count = len(children) + 1
    starts, order = np.zeros(2 * count - 1, np.int32), np.empty(count, np.int32)
    for merge in range(count - 2, -1, -1):
        left, right = children[merge, 0], children[merge, 1]
        starts[left] = starts[count + merge]
        starts[right] = starts[left] + (1 if left < count else sizes[left - count])
    for row in range(count):
        order[starts[row]] = row
    return order, starts


@kernel
def encode(points: Floats, starts: Ints, blocks: Ints, centres: Floats, shapes: Floats, codes: Ints) -> None:
    """Fill in the centres, shapes and codes of some buckets, as buckets.py describes them.

    `starts` are positions in `points`, which holds the members of these buckets only.
    """
    width, lanes = points.shape[1], codes.shape[2]
    for bucket in range(len(centres)):
        own, centre = points[starts[bucket] : starts[bucket + 1]], centres[bucket]
        for i in range(len(own)):
            for axis in range(width):
                centre[axis] += own[i, axis] / len(own)
        widest = radius = error = 0.0
        for i in range(len(own)):
            for axis in range(width):
                widest = max(widest, abs(own[i, axis] - centre[axis]))
        step = np.float32(max(widest / 127, 1e-9))
        for i in range(len(own)):
            length = lost = 0.0
            for axis in range(width):
                offset = own[i, axis] - centre[axis]
                code = np.rint(offset / step)
                codes[blocks[bucket] + i // lanes, axis, i % lanes] = np.int8(code)
                length += offset * offset
                lost += (offset - code * step) ** 2
            radius, error = max(radius, length), max(error, lost)
        shapes[bucket, 0], shapes[bucket, 1], shapes[bucket, 2] = np.sqrt(radius), step, np.sqrt(error)
