"""The descent that lays out a neighbour graph in the plane, by negative sampling as in LargeVis and UMAP.

Two points at a distance d count as linked with the probability 1 / (1 + d²). In its turn a point draws one of its
neighbours, and the two attract. It then draws a few points at random, and is repelled by each.
"""

import numpy as np

from pixkin.arrays import Flags, Floats, Ints
from pixkin.compiled import inline, summing_kernel

_REPELLERS = 4  # for each attraction
_REPULSION = np.float32(5)  # above UMAP's 1, so that clusters open out and their pictures can be told apart
_GRAVITY = np.float32(0.004)  # towards the origin, or clusters with no link between them would drift ever apart
_SOFTENING = np.float32(0.02)  # added to d², which bounds the push between two points that coincide
_LONGEST_PUSH = np.float32(4)  # along each axis, before the rate is applied
_ONE, _TWO = np.float32(1), np.float32(2)
_MULTIPLIER, _INCREMENT = np.uint64(6364136223846793005), np.uint64(1442695040888963407)  # Knuth's, for 64 bits
_HALF = np.uint64(32)


@inline
def _draw(state: np.uint64, count: int) -> tuple[np.uint64, np.uint64]:
    """The next state of a linear congruential generator, and a number below `count` from its high bits."""
    state = state * _MULTIPLIER + _INCREMENT
    return state, ((state >> _HALF) * np.uint64(count)) >> _HALF


@summing_kernel
def descend(places: Floats, movers: Ints, neighbours: Ints, ranks: Ints, free: Flags, rates: Floats, seed: int) -> None:
    """Give each of the `movers` a turn at each of the `rates`. Only the `places` that are `free` change.

    `neighbours` has a row for each mover. A turn takes the column that a random entry of `ranks` names.
    """
    state = np.uint64(seed)
    for rate in rates:
        for turn in range(len(movers)):
            point = movers[turn]
            state, drawn = _draw(state, len(ranks))
            near = neighbours[turn, ranks[drawn]]
            x, y = places[point, 0], places[point, 1]
            across, up = places[near, 0] - x, places[near, 1] - y
            pull = rate * _TWO / (_ONE + across * across + up * up)
            if free[near]:
                places[near, 0] -= pull * across
                places[near, 1] -= pull * up
            step_x, step_y = pull * across - rate * _GRAVITY * x, pull * up - rate * _GRAVITY * y
            for _ in range(_REPELLERS):
                state, far = _draw(state, len(places))
                across, up = x - places[far, 0], y - places[far, 1]
                square = across * across + up * up
                push = _TWO * _REPULSION / ((_SOFTENING + square) * (_ONE + square))
                step_x += rate * min(max(push * across, -_LONGEST_PUSH), _LONGEST_PUSH)
                step_y += rate * min(max(push * up, -_LONGEST_PUSH), _LONGEST_PUSH)
            places[point, 0], places[point, 1] = x + step_x, y + step_y
