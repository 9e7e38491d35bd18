"""Choosing the images whose labels would help most."""

import heapq

import numpy as np

from pixkin.arrays import Floats

_LOCALITY = 1.0  # how fast an image stops standing for others as they grow less similar


def choose(candidates: Floats, labelled: Floats, doubt: Floats, count: int) -> list[int]:
    """Rows of `candidates`, best first. Both tables hold unit vectors of the search space.

    Each choice is the image that best stands for those that nothing labelled or chosen stands for yet, each of
    which counts by the `doubt` about its class. With no labels this picks the middle of each cluster in turn.
    """

    def closeness(first: Floats, second: Floats) -> Floats:
        near: Floats = np.exp(_LOCALITY * (first @ second.T - 1))
        return near

    stands_for = closeness(candidates, candidates)
    covered = closeness(candidates, labelled).max(axis=1, initial=0)

    def gain(row: int) -> float:
        return float(np.maximum(stands_for[row] - covered, 0) @ doubt)

    # Gains only fall, so an old one is a bound, and most need not be worked out again.
    queue = sorted((-gain(row), row) for row in range(len(candidates)))
    chosen: list[int] = []
    while queue and len(chosen) < count:
        _, row = heapq.heappop(queue)
        if queue and (entry := (-gain(row), row)) > queue[0]:
            heapq.heappush(queue, entry)
        else:
            chosen.append(row)
            covered = np.maximum(covered, stands_for[row])
    return chosen
