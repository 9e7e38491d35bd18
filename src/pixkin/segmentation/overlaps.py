"""Where tiles overlap, giving each cell the class of the known tiles that cover it.

A tile that lies across a border is often like no class. With a small step most tiles do, so they get no vote.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from pixkin.arrays import Flags, Floats, Ints
from pixkin.images.tiling import Tiling
from pixkin.segmentation.ground import Cells

_SHARPNESS = 4  # the power of a confidence that is a tile's vote, so that a few sure tiles beat many doubtful ones
_LABELLED = 1e9  # the vote of a tile that the user labelled, which no number of others outweighs
_LEAST_COVER = 0.5  # of a cell's width and of its height


class Calls(NamedTuple):
    """What is said of each tile of a grid, (rows, columns). The `given` ones lie wholly under one label."""

    tiling: Tiling
    best: Ints
    confidence: Floats
    known: Flags
    given: Flags


def by_cover(cells: Cells, grids: Sequence[Calls], classes: int) -> Calls:
    """The calls for the cells, which are those of the first grid. One that no known tile covers keeps its tile's call.

    A cell's confidence is the mean over its voters, in which those for another class count as 0.
    """
    own = grids[0]
    covers = [(_cover(cells.ys, grid.tiling, 1), _cover(cells.xs, grid.tiling, 0)) for grid in grids]
    votes = [
        np.where(grid.given, _LABELLED, grid.known * grid.confidence.astype(float) ** _SHARPNESS) for grid in grids
    ]

    def summed(values: Sequence[Floats]) -> Any:
        return sum(down @ each @ across.T for (down, across), each in zip(covers, values, strict=True))

    best, most, sure = own.best.copy(), np.zeros(own.best.shape), np.zeros(own.best.shape)
    for number in range(classes):
        for_it = [vote * (grid.best == number) for vote, grid in zip(votes, grids, strict=True)]
        leads = ((total := summed(for_it)) > most) & ~own.given
        best[leads], most[leads] = number, total[leads]
        sure[leads] = summed([vote * grid.confidence for vote, grid in zip(for_it, grids, strict=True)])[leads]
    confidence = np.divide(sure, summed(votes), out=own.confidence.astype(float), where=most > 0)
    return own._replace(best=best, confidence=confidence, known=own.known | (most > 0))


def _cover(borders: Floats, tiling: Tiling, axis: int) -> Any:
    """Along one axis, a sparse matrix of the share of each cell that each tile covers."""
    from scipy.sparse import csr_array

    starts, lows, highs = np.array(tiling.starts_along(int(borders[-1]), axis)), borders[:-1], borders[1:]
    first, last = np.searchsorted(starts + tiling.span, lows, "right"), np.searchsorted(starts, highs)
    cells = np.repeat(np.arange(len(lows)), last - first)
    tiles = np.concatenate(list(map(np.arange, first, last)))
    shared = np.minimum(starts[tiles] + tiling.span, highs[cells]) - np.maximum(starts[tiles], lows[cells])
    shares = shared / (highs - lows)[cells]
    return csr_array((shares * (shares >= _LEAST_COVER), (cells, tiles)), shape=(len(lows), len(starts)))
