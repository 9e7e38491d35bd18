"""Undoing the row filters of PNG (its specification, section 9)."""

import numpy as np

from pixkin.arrays import Pixels
from pixkin.compiled import inline, kernel

_NONE, _SUB, _UP, _AVERAGE, _PAETH = range(5)


@inline
def _paeth(left: np.int64, above: np.int64, corner: np.int64) -> np.int64:
    """Whichever of the three is nearest to left + above - corner, the earlier one in a tie."""
    from_left, from_above, from_corner = abs(above - corner), abs(left - corner), abs(left + above - 2 * corner)
    nearer = above if from_above < from_left else left
    return corner if from_corner < min(from_left, from_above) else nearer


@kernel
def unfilter(lines: Pixels, bands: int, out: Pixels) -> bool:
    """Fill the rows of `out` from `lines`, each of which starts with its filter's number. False if one is unknown."""
    step, length = np.uint64(bands), np.uint64(out.shape[1])
    above = np.zeros(out.shape[1], np.uint8)
    for number in range(len(out)):
        kind, line, row = lines[number, 0], lines[number, 1:], out[number]
        if kind > _PAETH:
            return False
        for i in range(length):  # right for the first pixel under any filter, since zeros lie to its left
            row[i] = line[i] + (0 if kind <= _SUB else above[i] >> 1 if kind == _AVERAGE else above[i])
        if kind == _SUB:
            for i in range(step, length):
                row[i] = line[i] + row[i - step]
        elif kind == _AVERAGE:
            for i in range(step, length):
                row[i] = line[i] + ((row[i - step] + above[i]) >> 1)
        elif kind == _PAETH:
            for i in range(step, length):
                row[i] = line[i] + _paeth(np.int64(row[i - step]), np.int64(above[i]), np.int64(above[i - step]))
        above = row
    return True
