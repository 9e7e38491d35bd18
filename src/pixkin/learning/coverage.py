"""Choosing the images whose labels would help most, by greedy facility location.

An image covers another as far as it resembles it. Each choice is the image that adds most to the coverage of the
candidates, each of which counts by the doubt about its class. With no labels, this picks the middle of each
cluster in turn.
"""

import heapq

import numpy as np

from pixkin.arrays import Floats

_KERNEL_DECAY = 1.0  # one image covers another by exp(this * (similarity - 1)); chosen by trial on the benchmark sets


def choose(candidates: Floats, labelled: Floats, doubt: Floats, count: int) -> list[int]:
    """At most `count` rows of `candidates`, best first.

    `candidates` and `labelled` hold unit vectors of the search space, and `doubt` has a weight for each candidate.
    """

    def kernel(first: Floats, second: Floats) -> Floats:
        values: Floats = np.exp(_KERNEL_DECAY * (first @ second.T - 1))
        return values

    coverage = kernel(candidates, candidates)
    covered = kernel(candidates, labelled).max(axis=1, initial=0)

    def gain(row: int) -> float:
        return float(np.maximum(coverage[row] - covered, 0) @ doubt)

    # A gain can only fall as more is covered, so an old one is an upper bound and most need not be computed again.
    queue = sorted((-gain(row), row) for row in range(len(candidates)))
    chosen: list[int] = []
    while queue and len(chosen) < count:
        _, row = heapq.heappop(queue)
        if queue and (entry := (-gain(row), row)) > queue[0]:
            heapq.heappush(queue, entry)
        else:
            chosen.append(row)
            covered = np.maximum(covered, coverage[row])
    return chosen
