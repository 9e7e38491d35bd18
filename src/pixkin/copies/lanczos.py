"""Resizing under a Lanczos window, several times faster than Pillow 13 and to the very same levels."""

import cv2
import numpy as np

from pixkin.arrays import Pixels, Scalar
from pixkin.compiled import kernel

_LOBES = 3
_BITS = 22  # of a weight's fraction, as in Pillow


def resized(pixels: Pixels, columns: int, rows: int, box: tuple[float, ...] | None = None) -> Pixels:
    """RGB pixels at this size, or what is in their `box` of left, top, right and bottom."""
    height, width = pixels.shape[:2]
    left, top, right, bottom = box or (0, 0, width, height)
    if height - rows > 2 * max(width - columns, 0):  # the rows go first where that spares much work
        return _across(_down(pixels, rows, top, bottom), columns, left, right)
    return _down(_across(pixels, columns, left, right), rows, top, bottom)


def _down(pixels: Pixels, count: int, start: float, end: float) -> Pixels:
    lines = np.require(pixels, requirements=("C", "W")).reshape(len(pixels), -1)  # one compiled form serves all
    return _resized_rows(lines, count, np.float32(start), np.float32(end) - np.float32(start)).reshape(count, -1, 3)


def _across(pixels: Pixels, count: int, start: float, end: float) -> Pixels:
    return np.asarray(cv2.transpose(_down(np.asarray(cv2.transpose(pixels)), count, start, end)))


@kernel
def _resized_rows(lines: Pixels, count: int, start: Scalar, length: Scalar) -> Pixels:
    """So many rows, from this `length` of `lines`."""
    scale = np.float64(length) / count
    stretch = max(scale, 1.0)
    out, sums = np.empty((count, lines.shape[1]), np.uint8), np.empty(lines.shape[1], np.int32)
    weights = np.empty(int(2 * _LOBES * stretch) + 2)
    for row in range(count):
        middle, total, target = start + (row + 0.5) * scale, 0.0, out[row]
        first, last = (
            max(int(middle - _LOBES * stretch + 0.5), 0),
            min(int(middle + _LOBES * stretch + 0.5), len(lines)),
        )
        for tap in range(last - first):
            x = (first + tap - middle + 0.5) / stretch
            weights[tap] = np.sinc(x) * np.sinc(x / _LOBES) if abs(x) < _LOBES else 0.0
            total += weights[tap]
        for i in range(len(sums)):
            sums[i] = 1 << _BITS - 1
        for tap in range(last - first):
            weight = np.int32(weights[tap] / total * (1 << _BITS) + (0.5 if weights[tap] > 0 else -0.5))
            line = lines[first + tap]
            for i in range(len(sums)):
                sums[i] += weight * line[i]
        for i in range(len(sums)):
            target[i] = min(max(sums[i] >> _BITS, 0), 255)
    return out
