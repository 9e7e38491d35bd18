"""Choosing the images whose labels would help most, by greedy facility location.

An image covers another as far as it resembles it. Each choice is the image that adds most to the coverage of the
candidates, each of which counts by the doubt about its class. With no labels, this picks the middle of each
cluster in turn.
"""

import heapq
from collections.abc import Iterator
from itertools import islice

import numpy as np

from pixkin.arrays import Floats, Ints
from pixkin.factors.projection import gaussian_kernel
from pixkin.progress import Progress

_KERNEL_DECAY = 1.0  # one image covers another by exp(this * (similarity - 1)); chosen by trial on the benchmark sets
MOST_CANDIDATES = 4096  # of one choice, which compares every two of them
_PART = 1024  # candidates in each choice, where there are more
_MOST_OF_FAIR_SHARE = 3  # what one part may give, so that a varied part gives more and the time stays bounded


def choose(candidates: Floats, labelled: Floats, doubt: Floats, count: int) -> list[int]:
    """At most `count` rows of `candidates`, best first.

    `candidates` and `labelled` hold unit vectors of the search space, and `doubt` has a weight for each candidate.
    """
    return [row for row, _ in islice(_greedy(candidates, labelled, doubt), count)]


def choose_diverse(candidates: Floats, count: int, progress: Progress) -> Ints:
    """The `count` rows that stand best for all, best first. There may be any number, with similar ones in nearby rows.

    Many candidates are cut into parts. Each makes its own choices, and those with the highest gains are taken.
    """
    parts = 1 if len(candidates) <= MOST_CANDIDATES else -(-len(candidates) // _PART)
    each = count if parts == 1 else _MOST_OF_FAIR_SHARE * -(-count // parts)
    gains: dict[int, float] = {}
    for rows in np.array_split(np.arange(len(candidates)), parts):
        choices = _greedy(candidates[rows], candidates[:0], np.ones(len(rows), np.float32))
        gains |= {rows[row]: gain for row, gain in islice(choices, each)}
        progress("Choosing pictures", rows.max(initial=-1) + 1, len(candidates))
    return np.array(sorted(gains, key=lambda row: -gains[row])[:count], np.int64)


def _greedy(candidates: Floats, labelled: Floats, doubt: Floats) -> Iterator[tuple[int, float]]:
    """Every row in the order of choice, with what it adds to the coverage."""

    coverage = gaussian_kernel(candidates, candidates, _KERNEL_DECAY)
    covered = gaussian_kernel(candidates, labelled, _KERNEL_DECAY).max(axis=1, initial=0)

    def gain(row: int) -> float:
        return float(np.maximum(coverage[row] - covered, 0) @ doubt)

    # A gain can only fall as more is covered, so an old one is an upper bound and most need not be computed again.
    queue = sorted((-gain(row), row) for row in range(len(candidates)))
    while queue:
        _, row = heapq.heappop(queue)
        entry = -gain(row), row
        if queue and entry > queue[0]:
            heapq.heappush(queue, entry)
        else:
            yield row, -entry[0]
            covered = np.maximum(covered, coverage[row])
