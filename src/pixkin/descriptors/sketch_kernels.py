"""Means of a picture over a grid."""

import numpy as np

from pixkin.arrays import Pixels
from pixkin.compiled import kernel


@kernel
def sketch_values(pixels: Pixels, side: int, colour_side: int) -> Pixels:
    """The mean Y of each cell of a grid of `side`, then Cb and Cr on a grid of `colour_side`, as in BT.601."""
    rows, columns, _ = pixels.shape
    lines = pixels.reshape(rows, 3 * columns)
    group = side // colour_side
    means = np.zeros(side * side + 2 * colour_side * colour_side)
    means[side * side :] = 128
    sums = np.empty(3 * columns, np.uint32)
    for y in range(side):
        top, bottom = (y * rows + side // 2) // side, ((y + 1) * rows + side // 2) // side
        sums[:] = 0
        for row in range(top, bottom):
            line = lines[row]
            for i in range(len(line)):
                sums[i] += line[i]
        for x in range(side):
            left, right = (x * columns + side // 2) // side, ((x + 1) * columns + side // 2) // side
            r = g = b = 0
            for i in range(left, right):
                r, g, b = r + sums[np.uint64(3 * i)], g + sums[np.uint64(3 * i + 1)], b + sums[np.uint64(3 * i + 2)]
            share = 1 / ((bottom - top) * (right - left))
            luma = means[y * side + x] = (0.299 * r + 0.587 * g + 0.114 * b) * share
            cell = side * side + y // group * colour_side + x // group
            means[cell] += 0.564 * (b * share - luma) / group**2
            means[cell + colour_side * colour_side] += 0.713 * (r * share - luma) / group**2
    values = np.empty(len(means), np.uint8)
    for i in range(len(means)):
        values[i] = min(means[i] + 0.5, 255.0)
    return values
