"""Spreading a query's evidence over the graph of its candidates' own nearest neighbours."""

import numpy as np

from pixkin.arrays import Floats
from pixkin.compiled import summing_kernel

_NEIGHBOURS = 24
_ONE_SIDED = 0.05  # the weight of a link that only one of its ends has chosen
_KEPT, _STEPS = 0.95, 12  # the share that flows on at each step


@summing_kernel
def diffuse(similarity: Floats, seeds: Floats) -> Floats:
    """`similarity` is between all the candidates, float32, and is used up."""
    count = len(seeds)
    bars = np.empty(count, np.float32)
    for i in range(count):
        row = similarity[i]
        row[i] = -1
        low, high = np.float32(0), np.float32(1)
        for _ in range(18):  # counting vectorises, so halving finds the bar sooner than selecting would
            middle, above = np.float32((low + high) / 2), np.int32(0)
            for j in range(count):
                above = np.int32(above + (row[j] >= middle))
            low, high = (middle, high) if above >= _NEIGHBOURS else (low, middle)
        bars[i] = low
    scale = np.empty(count, np.float32)
    for i in range(count):
        row, own, total = similarity[i], bars[i], np.float32(1e-9)
        for j in range(count):
            both, either = (row[j] >= own) & (row[j] >= bars[j]), (row[j] >= own) | (row[j] >= bars[j])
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
            evidence[i] = _KEPT * total * scale[i] + (1 - _KEPT) * seeds[i]
    return evidence
