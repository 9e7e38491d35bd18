"""Spreading a query's evidence over the graph of its candidates' own nearest neighbours.

This is manifold ranking: a random walk with restarts, on a graph whose links weigh their similarity cubed and are
normalised by the degrees of both ends. The constants were chosen by trial on the benchmark sets.
"""

import numpy as np

from pixkin.arrays import Floats
from pixkin.compiled import summing_kernel

_NEIGHBOURS = 24  # that each candidate links to
_ONE_SIDED = 0.05  # the weight of a link that only one of its ends has chosen
_DAMPING = 0.95  # the share of the evidence that flows on at each step; the rest comes from the seeds again
_STEPS = 12
_BISECTIONS = 18  # which find a similarity to within 4e-6


@summing_kernel
def diffuse(similarity: Floats, seeds: Floats) -> Floats:
    """The evidence that reaches each candidate from the `seeds`.

    `similarity` is between all the candidates, in float32, and is overwritten with the weights of the links.
    """
    count = len(seeds)
    # Find the similarity that each candidate's neighbours reach. Counting vectorises, so bisection beats selection.
    thresholds = np.empty(count, np.float32)
    for i in range(count):
        row = similarity[i]
        row[i] = -1
        low, high = np.float32(0), np.float32(1)
        for _ in range(_BISECTIONS):
            middle, above = np.float32((low + high) / 2), np.int32(0)
            for j in range(count):
                above = np.int32(above + (row[j] >= middle))
            low, high = (middle, high) if above >= _NEIGHBOURS else (low, middle)
        thresholds[i] = low
    scale = np.empty(count, np.float32)
    for i in range(count):
        row, own, total = similarity[i], thresholds[i], np.float32(1e-9)
        for j in range(count):
            both, either = (row[j] >= own) & (row[j] >= thresholds[j]), (row[j] >= own) | (row[j] >= thresholds[j])
            row[j] *= row[j] * row[j] * (np.float32(1) if both else np.float32(_ONE_SIDED) if either else np.float32(0))
            total += row[j]
        scale[i] = 1 / np.sqrt(total)
    evidence, scaled = seeds.copy(), np.empty(count, np.float32)
    for _ in range(_STEPS):
        for i in range(count):
            scaled[i] = evidence[i] * scale[i]
        for i in range(count):
            total = np.float32(0)
            for j in range(count):
                total += similarity[i, j] * scaled[j]
            evidence[i] = _DAMPING * total * scale[i] + (1 - _DAMPING) * seeds[i]
    return evidence
