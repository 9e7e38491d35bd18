"""Bicubic resizing, as Pillow does it but several times faster. Every picture that is described passes through it."""

import numpy as np

from pixkin.arrays import Floats, Ints, Pixels
from pixkin.compiled import kernel, summing_kernel
from pixkin.images.lane_kernels import LANES, SIDE, transpose, weighted_sum


@summing_kernel
def _taps(before: int, after: int) -> tuple[Ints, Floats]:
    """For each new position, the first old one that it draws on, and the weights from there."""
    scale = before / after
    stretch = max(scale, 1.0)
    count = min(int(np.ceil(4 * stretch)), before)
    starts, weights = np.empty(after, np.int64), np.empty((after, count), np.float32)
    for new in range(after):
        middle = (new + 0.5) * scale - 0.5
        start, total = min(max(int(np.floor(middle - 2 * stretch)) + 1, 0), before - count), 0.0
        for tap in range(count):
            x = abs(start + tap - middle) / stretch
            weights[new, tap] = (
                (1.5 * x - 2.5) * x * x + 1 if x < 1 else ((2.5 - 0.5 * x) * x - 4) * x + 2 if x < 2 else 0
            )
            total += weights[new, tap]
        for tap in range(count):
            weights[new, tap] /= total
        starts[new] = start
    return starts, weights


@kernel
def resize(pixels: Pixels, columns: int, rows: int) -> Pixels:
    """Contiguous RGB pixels, brought to (rows, columns, 3)."""
    height, width, source = pixels.shape[0], 3 * pixels.shape[1], pixels.ravel()
    (tops, down), (lefts, across) = _taps(height, rows), _taps(pixels.shape[1], columns)
    if width < LANES:
        padded = np.zeros(height * LANES, np.uint8)
        for i in range(len(source)):
            padded[i // width * LANES + i % width] = source[i]
        source, width = padded, LANES
    # Rows are done a band at a time and held transposed, so that the pass across them vectorises too.
    piece, band = np.zeros(SIDE * LANES, np.float32), np.empty(width * SIDE, np.float32)
    levels = np.empty((3 * columns + SIDE) * SIDE, np.uint8)  # these two have room for squares that overhang
    out = np.empty((rows + SIDE) * 3 * columns + SIDE, np.uint8)
    for top in range(0, rows, SIDE):
        for start in range(0, width, LANES):
            left = min(start, width - LANES)
            for row in range(top, min(top + SIDE, rows)):
                weighted_sum(source, tops[row] * width + left, width, down, row, piece, (row - top) * LANES)
            for part in range(0, LANES, SIDE):
                transpose(piece, part, LANES, band, (left + part) * SIDE, SIDE)
        for column in range(columns):
            weighted_sum(band, lefts[column] * LANES, LANES, across, column, levels, column * LANES)
        # From the right, since the last square of a row spills into the start of the next row.
        for left in range((3 * columns - 1) // SIDE * SIDE, -1, -SIDE):
            transpose(levels, left * SIDE, SIDE, out, top * 3 * columns + left, 3 * columns)
    return out[: rows * columns * 3].reshape(rows, columns, 3)
