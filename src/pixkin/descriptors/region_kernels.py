"""Uniform regions, by growing."""

import numpy as np

from pixkin.arrays import Floats
from pixkin.compiled import kernel

_TOLERANCE = 14.0  # grey levels from the region's mean so far
_SMALLEST = 0.004  # of the picture; smaller regions are the fringes of contours


@kernel
def grow_regions(grey: Floats) -> tuple[Floats, Floats]:
    """The mean and the deviation of intensity in each region."""
    rows, width = grey.shape[0], grey.shape[1] + 2
    free = np.full((rows + 2) * width, np.inf, np.float32)  # a taken pixel, like the border, is infinite
    for y in range(rows):
        for x in range(width - 2):
            free[(y + 1) * width + x + 1] = grey[y, x]
    queue = np.empty(grey.size, np.int64)
    means, deviations, found = np.empty(grey.size), np.empty(grey.size), 0
    for seed in range(len(free)):
        if free[seed] == np.inf:
            continue
        total = np.float64(free[seed])
        squares, queue[0], free[seed] = total * total, seed, np.inf
        visited, size = 0, 1
        while visited < size:
            mean = total / size
            for step in (1, width, -1, -width):
                other = queue[visited] + step
                level = np.float64(free[other])
                if abs(level - mean) <= _TOLERANCE:
                    total, squares = total + level, squares + level * level
                    queue[size], free[other], size = other, np.inf, size + 1
            visited += 1
        if size >= _SMALLEST * grey.size:
            means[found], deviations[found] = total / size, np.sqrt(max(squares / size - (total / size) ** 2, 0.0))
            found += 1
    return means[:found], deviations[:found]
