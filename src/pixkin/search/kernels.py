"""The scan over the codes that shortlist.py describes, and the comparison in full."""

import numpy as np

from pixkin.arrays import Array, Flags, Floats, Ints
from pixkin.compiled import kernel, summing_kernel

# These belong in this file, because Numba compiles a kernel again only when its own file changes.
GROUP = 4  # axes that are added in one pass over the sums
_LEVELS = 1 << 14  # that estimates are rounded to, so that the best can be found by counting


@kernel
def add_axes(codes: Array, axes: Ints, weights: Array, sums: Array) -> None:
    """Add to each row's int16 sum its codes on `axes`, times their int16 `weights`. Axes come in whole groups."""
    low, high = sums[: codes.shape[1]], sums[codes.shape[1] :]
    for at in range(0, len(axes), GROUP):
        a, b, c, d = codes[axes[at]], codes[axes[at + 1]], codes[axes[at + 2]], codes[axes[at + 3]]
        u, v, w, x = weights[at], weights[at + 1], weights[at + 2], weights[at + 3]
        for i in range(len(low)):
            low[i] += u * (a[i] & 15) + v * (b[i] & 15) + w * (c[i] & 15) + x * (d[i] & 15)
            high[i] += u * (a[i] >> 4) + v * (b[i] >> 4) + w * (c[i] >> 4) + x * (d[i] >> 4)


@kernel
def best_rows(estimates: Floats, allowed: Flags, count: int) -> Ints:
    """The allowed rows with the `count` greatest estimates, and any that about tie with the last, in rising order.

    Estimates beyond -1 and 1 count as those.
    """
    levels, middle = np.empty(len(allowed), np.uint16), np.float32(_LEVELS // 2)
    for row in range(len(allowed)):
        level = min(max((estimates[row] + np.float32(1)) * middle, np.float32(1)), np.float32(_LEVELS - 1))
        levels[row] = np.int32(level) * allowed[row]
    tally = np.zeros(_LEVELS, np.int32)
    for row in range(len(allowed)):
        tally[levels[row]] += 1
    least, total = _LEVELS, 0
    while least > 1 and total < count:
        least -= 1
        total += tally[least]
    rows, found = np.empty(total, np.int64), 0
    for row in range(len(allowed)):
        if levels[row] >= least:
            rows[found], found = row, found + 1
    return rows


@summing_kernel
def row_products(packed: Array, fresh: Array, rows: Ints, query: Floats) -> Floats:
    """The products of a float32 `query` with some rows of an int16 table that is kept in two parts."""
    found = np.empty(len(rows), np.float32)
    for at, row in enumerate(rows):
        vector, total = packed[row] if row < len(packed) else fresh[row - len(packed)], np.float32(0)
        for i in range(len(query)):
            total += np.float32(vector[i]) * query[i]
        found[at] = total
    return found
