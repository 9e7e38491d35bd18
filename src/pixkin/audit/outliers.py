"""Finding odd pictures: those that are far from even their nearest neighbours.

Distances are between whole descriptors with their blocks balanced. The search space would not do, since it keeps only
the directions in which ordinary pictures differ, and drops their lengths.

A picture's *isolation* is its mean distance to its nearest neighbours. Its *oddness* is the geometric mean of two
ratios: of that to the collection's usual isolation, and to its neighbours' own. The second spares the members of a
class that is loose by nature. The constants were chosen by trial on the sets of docs/accuracy.md.
"""

from collections.abc import Sequence

import numpy as np

from pixkin.arrays import Floats, Ints
from pixkin.descriptors.protocol import Block, block_numbers
from pixkin.factors.algebra import chunks
from pixkin.factors.metrics import squared_distances
from pixkin.parallel import ordered_map
from pixkin.progress import Progress, silent
from pixkin.search.space import Reader, read_in_parts

FEWEST = 30  # pictures; among fewer, none can be said to be unusual
_SAMPLE = 2048  # pictures that each one is compared with
_NEIGHBOURS = 10  # so a handful of odd pictures of one sort do not hide each other
_QUIET_BLOCK = 0.001  # variance under which a block is not scaled up: the colours of a grey collection
# The limit is Tukey's outer fence on the logarithm of the oddness, within these bounds. It matters for descriptors
# whose distances vary little, as those of networks do.
_LOWEST_LIMIT, _HIGHEST_LIMIT = 1.3, 1.6
_STEEPNESS = 6  # of the score about the limit. It changes no order and no verdict.


def odd_scores(items: Ints, read: Reader, blocks: Sequence[Block], progress: Progress = silent) -> Floats:
    """A score from 0 to 1 for each item, which is 0.5 at the limit. The first of `items` must be a fair sample."""
    sample = _Sample(items[:_SAMPLE], read(items[:_SAMPLE]), blocks)
    isolation, around = np.empty(len(items)), np.empty(len(items))
    isolation[:_SAMPLE], around[:_SAMPLE] = sample.isolation, sample.around

    def measure(part: tuple[Ints, Floats]) -> None:
        distances, nearest = _nearest(squared_distances(sample.placed(part[1]), sample.points))
        isolation[_SAMPLE + part[0]] = distances.mean(axis=1)
        around[_SAMPLE + part[0]] = np.median(sample.isolation[nearest], axis=1)

    list(ordered_map(measure, read_in_parts(read, items[_SAMPLE:], "Looking for odd pictures", progress), None))
    middle, upper = np.maximum(np.quantile(sample.isolation, [0.5, 0.75]), sample.least_distance)
    usual = np.sqrt(upper * np.maximum(around, middle))
    low, high = np.maximum(np.quantile(isolation / usual, [0.25, 0.75]), 1e-6)
    limits = usual * np.clip(high * (high / low) ** 3, _LOWEST_LIMIT, _HIGHEST_LIMIT)
    if len(items) > _SAMPLE:  # a kind that is rare in the sample may still have many members
        worst = np.argsort(-isolation / limits)[:_SAMPLE]
        if len(suspects := worst[isolation[worst] >= limits[worst]]):
            isolation[suspects] = _isolation_among_all(sample, items[suspects], items, read, progress)
    odds = (isolation / limits) ** _STEEPNESS
    scores: Floats = odds / (1 + odds)
    return scores


class _Sample:
    """The sample's points, with the isolation of each and the median of its neighbours'."""

    def __init__(self, items: Ints, values: Floats, blocks: Sequence[Block]) -> None:
        block_of, weights = block_numbers(blocks), np.array([block.weight for block in blocks])
        floors = np.array([1e-12 if block.signed else _QUIET_BLOCK for block in blocks])
        self._mean = values.mean(axis=0)
        self._scale = np.sqrt(weights / (np.bincount(block_of, values.var(axis=0)) + floors))[block_of]
        # The variance in all is now about the sum of the weights. A hundredth of its root is as good as no distance.
        self.least_distance = 0.01 * np.sqrt(weights.sum())
        self.points = self.placed(values)
        self.isolation, nearest = np.empty(len(items)), np.empty((len(items), _NEIGHBOURS), np.int64)

        def measure(part: slice) -> None:
            squares = squared_distances(self.points[part], self.points)
            np.fill_diagonal(squares[:, part], np.inf)
            distances, nearest[part] = _nearest(squares)
            self.isolation[part] = distances.mean(axis=1)

        list(ordered_map(measure, chunks(len(items), 512), None))
        self.around = np.median(self.isolation[nearest], axis=1)

    def placed(self, values: Floats) -> Floats:
        """Descriptors, centred and balanced."""
        points: Floats = (values - self._mean) * self._scale.astype(np.float32)
        return points


def _isolation_among_all(sample: _Sample, suspects: Ints, items: Ints, read: Reader, progress: Progress) -> Floats:
    points, nearest = sample.placed(read(suspects)), np.full((len(suspects), _NEIGHBOURS), np.inf)
    for positions, values in read_in_parts(read, items, "Checking odd pictures", progress):
        squares = squared_distances(points, sample.placed(values))
        squares[suspects[:, None] == items[positions]] = np.inf
        nearest = np.partition(np.hstack([nearest, squares]), _NEIGHBOURS - 1, axis=1)[:, :_NEIGHBOURS]
    isolation: Floats = np.sqrt(nearest).mean(axis=1)
    return isolation


def _nearest(squares: Floats) -> tuple[Floats, Ints]:
    """The roots of the smallest of each row, and their columns."""
    columns = np.argpartition(squares, _NEIGHBOURS - 1, axis=1)[:, :_NEIGHBOURS]
    return np.sqrt(np.take_along_axis(squares, columns, axis=1)), columns
