"""Letting the tiles around a tile help to tell its class.

Each tile has its own chances for the classes, and for being of none. Its neighbours give a prior for the same states,
and Bayes' rule joins the two. The prior is a mixture of four guesses: that neighbours say nothing; that the tile is
like one of the four beside it; that it is what those four agree on; and that it is what all eight agree on. The
weights are fitted to the picture itself by expectation-maximisation, so where classes are strewn at random the first
guess wins and nothing changes. No tile's evidence comes back to it, as it would by repeated smoothing.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from pixkin.arrays import Flags, Floats, Ints

# Neighbours can multiply the odds of a class only so much, so that a tile that is sure keeps its class wherever it
# lies. The bound is the lead over the next class that all but a share of the picture's tiles have, within limits, since
# a model with many labels gives much longer odds than one with few. On mosaics of EuroSAT with 20 labels a class, a
# bound of 200 was 2 points more accurate than one of 10, but found 60% of the lone tiles in place of 86%.
_SHARE_SWAYED, _ODDS = 0.2, (10, 200)

_SIDES = ((0, 1), (1, 0), (0, -1), (-1, 0))
_CORNERS = ((1, 1), (1, -1), (-1, 1), (-1, -1))
_DOUBT = 0.3  # shared among the states and added to a neighbour's chances, so that no one neighbour has a veto
# How much of the chance of no class is spread over the classes: in what a tile tells its neighbours, and in its own
# choice. There it is cubed, so that a slightly doubtful lone tile keeps its class. Both were chosen on the mosaics of
# benchmarks/mosaics.py.
_SPREAD_TOLD, _SPREAD_OWN = 3, 20
_PRIOR_TILES = 5  # that count for the first guess, so that a few tiles cannot agree by luck
_ROUNDS = 60  # of expectation-maximisation, which has only four weights to find


def support(own: Floats, present: Flags, reach: int) -> Floats:
    """The prior of each state of each tile, from its neighbours alone.

    `own` has each tile's chances, (rows, columns, states), and zeros where none is `present`. The last state is that of
    no class. Neighbours are `reach` places apart, which must be far enough for them to share no pixels.
    """
    states = own.shape[2]
    fits = np.array([(guess * own).sum(axis=2)[present] for guess in _guesses(own, reach)], float)
    weights = np.full(len(fits), 1 / len(fits))
    for _ in range(_ROUNDS):
        weights *= fits @ (1 / (weights @ fits))
        weights[0] += _PRIOR_TILES
        weights /= weights.sum()
    even = states / (states + _most_odds(own[present][:, :-1]) - 1)
    prior = np.full_like(own, even / states)
    for weight, guess in zip((1 - even) * weights, _guesses(own, reach), strict=True):
        prior += np.float32(weight) * guess
    return prior


def joined(own: Floats, prior: Floats) -> Floats:
    """Bayes' rule, along the last axis. What `own` leaves short of 1 is doubt that no neighbour can lift."""
    doubt = (1 - own.sum(axis=-1, keepdims=True)).clip(min=0) / own.shape[-1]
    product = own * prior
    product /= product.sum(axis=-1, keepdims=True) + doubt
    return product


def best_class(own: Floats, present: Flags, reach: int) -> Ints:
    """Each tile's likeliest class, given that it has one. The arguments are those of `support`.

    As far as a tile looks like no class, as on a border, it says little of its neighbours and leaves its own to them.
    """
    classes, none = own[..., :-1], own[..., -1:]
    told = np.zeros_like(own)
    told[..., :-1] = _normalised(classes + _SPREAD_TOLD * none / classes.shape[-1]) * present[..., None]
    prior = support(told, present, reach)[..., :-1]
    best: Ints = ((classes + _SPREAD_OWN * none**3 / classes.shape[-1]) * prior).argmax(axis=-1)
    return best


def surest_around(own: Floats, reach: int) -> Floats:
    """For each state of each tile, the highest chance that it or any neighbour has by itself.

    Tiles of one field look alike, and are then wrong alike. So agreement must not make a tile surer than this.
    """
    surest = own.copy()
    for other in _shifted(own, _SIDES + _CORNERS, reach):
        np.maximum(surest, other, out=surest)
    return surest


def _most_odds(chances: Floats) -> float:
    if len(chances) == 0 or chances.shape[1] < 2:
        return _ODDS[0]
    second, first = np.partition(chances, -2, axis=1)[:, -2:].T
    return float(np.clip(np.quantile(first / np.maximum(second, 1e-9), _SHARE_SWAYED), *_ODDS))


def _guesses(own: Floats, reach: int) -> Iterator[Floats]:
    """The four priors, one at a time, since each is as large as `own`."""
    states = own.shape[2]
    yield np.broadcast_to(np.float32(1 / states), own.shape)
    yield _normalised(sum(_shifted(own, _SIDES, reach), np.zeros_like(own)))
    agreed = np.ones_like(own)
    for offsets in (_SIDES, _CORNERS):
        for other in _shifted(own, offsets, reach):
            agreed *= other + np.float32(_DOUBT / states)
        agreed = _normalised(agreed)
        yield agreed.copy()


def _shifted(own: Floats, offsets: Sequence[tuple[int, int]], reach: int) -> Iterator[Floats]:
    """For each offset, the chances of the tile that lies that way: zeros beyond the picture's edge."""
    rows, columns = own.shape[:2]
    padded = np.pad(own, ((reach, reach), (reach, reach), (0, 0)))
    for down, right in offsets:
        yield padded[reach * (1 + down) :, reach * (1 + right) :][:rows, :columns]


def _normalised(values: Floats) -> Floats:
    """Shares that add up to 1. They are even where all the values are 0."""
    total = values.sum(axis=-1, keepdims=True)
    shares: Floats = np.divide(values, total, out=np.full_like(values, 1 / values.shape[-1]), where=total > 0)
    return shares
