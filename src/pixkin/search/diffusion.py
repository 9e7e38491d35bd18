"""Spreading a query's evidence over the graph of its candidates' own nearest neighbours.

This is manifold ranking: a random walk with restarts, on a graph whose links weigh their similarity cubed and are
normalised by the degrees of both ends. The constants were chosen by trial on the benchmark sets.
"""

import numpy as np

from pixkin.arrays import Floats

_NEIGHBOURS = 24  # that each candidate links to
_ONE_SIDED = 0.05  # the weight of a link that only one of its ends has chosen
_DAMPING = 0.95  # the share of the evidence that flows on at each step; the rest comes from the seeds again
_STEPS = 12
_GRID = 2**18  # thresholds are rounded down to multiples of one over this, so that rounding decides no link


def diffuse(similarity: Floats, seeds: Floats) -> Floats:
    """The evidence that reaches each candidate from the `seeds`.

    `similarity` is between all the candidates, in float32, and is overwritten with the weights of the links.
    """
    np.fill_diagonal(similarity, -1)
    last = max(0, len(seeds) - _NEIGHBOURS)
    thresholds = np.floor(np.partition(similarity, last)[:, last] * _GRID).clip(0, _GRID - 1) / _GRID
    chooses, is_chosen = similarity >= thresholds[:, None], similarity >= thresholds
    links = similarity
    links *= np.square(links)
    links *= np.maximum(chooses & is_chosen, (chooses | is_chosen) * np.float32(_ONE_SIDED))
    scale = 1 / np.sqrt(links.sum(axis=1) + 1e-9)
    evidence, flowing, restart = seeds, _DAMPING * scale, (1 - _DAMPING) * seeds
    for _ in range(_STEPS):
        evidence = flowing * (links @ (evidence * scale)) + restart
    return evidence
