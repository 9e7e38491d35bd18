"""Bicubic resizing, as Pillow does it but several times faster. Every picture that is described passes through it."""

import numpy as np

from pixkin.arrays import Floats, Ints, Pixels
from pixkin.compiled import summing_kernel


@summing_kernel
def _taps(before: int, after: int) -> tuple[Ints, Floats]:
    """For each new position, the first old one that it draws on, and the weights from there."""
    scale = before / after
    stretch = max(scale, 1.0)
    count = min(int(np.ceil(4 * stretch)), before)
    starts, weights = np.empty(after, np.uint64), np.empty((after, count), np.float32)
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


@summing_kernel
def resize(pixels: Pixels, columns: int, rows: int) -> Pixels:
    """Contiguous RGB pixels, brought to (rows, columns, 3)."""
    lines = pixels.reshape(pixels.shape[0], 3 * pixels.shape[1])
    (tops, down), (lefts, across) = _taps(pixels.shape[0], rows), _taps(pixels.shape[1], columns)
    out = np.empty((rows, 3 * columns), np.uint8)
    # Rows are done 16 at a time and held transposed, so that the pass across them vectorises too.
    line, band = np.empty(lines.shape[1], np.float32), np.zeros((lines.shape[1], 16), np.float32)
    sums, levels = np.empty(48, np.float32), np.empty((3 * columns, 16), np.uint8)
    flat_band, flat_levels = band.ravel(), levels.ravel()
    for top in range(0, rows, 16):
        count = min(16, rows - top)
        for row in range(count):
            for i in range(len(line)):
                line[i] = 0
            for tap in range(down.shape[1]):
                source, weight = lines[tops[top + row] + np.uint64(tap)], down[top + row, tap]
                for i in range(len(line)):
                    line[i] += weight * np.float32(source[i])
            for i in range(len(line)):
                band[i, row] = line[i]
        for column in range(columns):
            for i in range(48):
                sums[i] = 0.5
            for tap in range(across.shape[1]):
                at, weight = np.uint64(48) * (lefts[column] + np.uint64(tap)), across[column, tap]
                for i in range(48):
                    sums[i] += weight * flat_band[at + np.uint64(i)]
            for i in range(48):
                flat_levels[48 * column + i] = np.uint8(min(max(np.int32(sums[i]), np.int32(0)), np.int32(255)))
        for row in range(count):
            for i in range(3 * columns):
                out[top + row, i] = levels[i, row]
    return out.reshape(rows, columns, 3)
