"""Aligning one picture with another, by scale and shift.

Pictures are square float32 planes. A `fit` (x scale, y scale, x shift, y shift) takes a point of the second
plane, measured from its middle in units of its side, to the point of the first that shows the same thing.
"""

import numpy as np

from pixkin.arrays import Floats, Ints, Pixels, Scalar
from pixkin.compiled import inline, summing_kernel

_LEAST_OVERLAP = 0.7  # of each side, under which an alignment is given up
_LEAST_GAIN = 0.3  # of the second picture's contrast against the first's, likewise
_TURN_MARGIN = 0.25  # a turn that correlates so much less than the best one is not tried with crops
_NOISE_VARIANCE = 0.05  # in squared levels; added to a correlation's divisor, so that flat pictures score 0


@inline
def _locate(fit: Floats, before: Ints, share: Floats) -> tuple[int, int, int, int]:
    """Fill in, across and down, the first picture's pixel `before` each of the second's, and the next one's `share`.

    Returns what `warp` does.
    """
    side = before.shape[1]
    first, last = np.zeros(2, np.int64), np.zeros(2, np.int64)
    for axis in range(2):
        for i in range(side):
            at = (fit[axis] * ((i + 0.5) / side - 0.5) + fit[2 + axis] + 0.5) * side - 0.5
            first[axis] += at < -0.3
            last[axis] += at <= side - 0.7
            at = min(max(at, 0.0), side - 1.001)
            before[axis, i], share[axis, i] = int(at), at - int(at)
    return first[1], last[1], first[0], last[0]


@inline
def _across(plane: Floats, before: Ints, share: Floats, out: Floats) -> None:
    for y in range(len(plane)):
        for x in range(len(plane)):
            left, right = plane[y, before[x]], plane[y, before[x] + np.uint32(1)]
            out[y, x] = left + share[x] * (right - left)


@inline
def _down(plane: Floats, before: Ints, share: Floats, out: Floats) -> None:
    for y in range(len(plane)):
        upper, lower, part = before[y], before[y] + np.uint32(1), share[y]
        for x in range(len(plane)):
            out[y, x] = plane[upper, x] + part * (plane[lower, x] - plane[upper, x])


@summing_kernel
def warp(plane: Floats, fit: Floats, out: Floats) -> tuple[int, int, int, int]:
    """Fill `out` with `plane` as the second picture would show it, by bilinear interpolation.

    Returns the top, bottom, left and right of the part of `out` that `plane` covers.
    """
    side = len(plane)
    before, share = np.empty((2, side), np.uint32), np.empty((2, side), np.float32)
    covered = _locate(fit, before, share)
    halfway = np.empty((side, side), np.float32)
    _across(plane, before[0], share[0], halfway)
    _down(halfway, before[1], share[1], out)
    return covered


@inline
def _dot(first: Floats, second: Floats, count: Scalar) -> Scalar:
    total = np.float32(0)
    for i in range(count):
        total += first[i] * second[i]
    return total


@summing_kernel
def align(first: Floats, second: Floats, fit: Floats, steps: int, moved: Floats) -> float:
    """Improve `fit` by Gauss-Newton steps, allowing for brightness. Returns the correlation where they overlap.

    That is -1 if they cannot be aligned. `moved` is left holding the first picture under the final fit.
    """
    side = len(first)
    # Least squares over the pixels. Rows 0 to 3 of `terms` are the derivatives by the fit, rows 4 and 5 those by a
    # gain and an offset of brightness, and row 6 is the second picture.
    terms, normal = np.empty((7, side * side), np.float32), np.empty((6, 7))
    for step in range(steps + 1):
        top, bottom, left, right = warp(first, fit, moved)
        if min(bottom - top, right - left) < _LEAST_OVERLAP * side:
            return -1.0
        count, width = 0, right - left - 2
        for y in range(top + 1, bottom - 1, 1 + side // 40):
            above, row, below, other = moved[y - 1, left:], moved[y, left:], moved[y + 1, left:], second[y, left:]
            across, down, value, target = terms[2, count:], terms[3, count:], terms[4, count:], terms[6, count:]
            for x in range(width):
                across[x], down[x] = (
                    (row[x + 2] - row[x]) * np.float32(0.5),
                    (below[x + 1] - above[x + 1]) * np.float32(0.5),
                )
            for x in range(width):
                value[x], target[x] = row[x + 1] - np.float32(128), other[x + 1] - np.float32(128)
            wide, tall, one = terms[0, count:], terms[1, count:], terms[5, count:]
            start, height = np.float32((left + 1.5) / side - 0.5), np.float32((y + 0.5) / side - 0.5)
            for x in range(width):
                wide[x], tall[x], one[x] = across[x] * (start + np.float32(x) / np.float32(side)), down[x] * height, 1
            count += width
        if step == steps:
            break
        for i in range(6):
            for j in range(i, 7):
                normal[i, j] = _dot(terms[i], terms[j], count) + (1.0 if i == j else 0.0)
                if j < 6:
                    normal[j, i] = normal[i, j]
        for i in range(6):  # Gauss-Jordan elimination, which needs no pivoting on a positive definite matrix
            for j in range(6):
                factor = normal[j, i] / normal[i, i] if j != i else 0.0
                for k in range(7):
                    normal[j, k] -= factor * normal[i, k]
        gain = normal[4, 6] / normal[4, 4]
        if not gain > _LEAST_GAIN:
            return -1.0
        for axis in range(2):
            fit[2 + axis] += fit[axis] * normal[2 + axis, 6] / normal[2 + axis, 2 + axis] / gain / side
            fit[axis] *= 1 + normal[axis, 6] / normal[axis, axis] / gain / side
    for i in (4, 6):
        mean = _dot(terms[i], terms[5], count) / count
        for j in range(count):
            terms[i, j] -= mean
    spread = np.sqrt(_dot(terms[4], terms[4], count)) * np.sqrt(_dot(terms[6], terms[6], count))
    return float(_dot(terms[4], terms[6], count) / (spread + _NOISE_VARIANCE * count))


@summing_kernel
def _standardise(values: Floats) -> None:
    """Centre in place and scale to nearly unit length, so that a dot product is a correlation."""
    total = np.float32(0)
    for i in range(len(values)):
        total += values[i]
    mean = total / np.float32(len(values))
    for i in range(len(values)):
        values[i] -= mean
    scale = np.float32(1 / (np.sqrt(_dot(values, values, len(values))) + 1))
    for i in range(len(values)):
        values[i] *= scale


@summing_kernel
def pair_up(sketches: Pixels, pairs: Ints, crops: Floats, turns: Ints, thresholds: Floats) -> Floats:
    """Match the second sketch of each pair with crops of the first. Returns rows of correlation, turn and fit.

    `thresholds` holds three correlations. Crops are tried for each turn that reaches the first of them uncropped.
    The best crop is aligned if it reaches the second; if not, the whole row is -1. If it reaches the third as it
    is, only its correlation is filled in. This is quickest when pairs with the same first sketch are adjacent.
    """
    size = turns.shape[1]
    side = int(np.sqrt(size))
    found = np.full((len(pairs), 6), -1.0)
    whole, part, moved = np.empty(size, np.float32), np.empty(size, np.float32), np.empty((side, side), np.float32)
    views, plain = np.empty((len(crops), side, side), np.float32), np.empty(size, np.float32)
    flat_views, square = views.reshape(len(crops), size), whole.reshape(side, side)
    unturned, uncropped = np.empty((len(turns), size), np.float32), np.empty(len(turns))
    before, share = np.empty((len(crops), 2, side), np.uint32), np.empty((len(crops), 2, side), np.float32)
    for crop in range(len(crops)):
        _locate(crops[crop], before[crop], share[crop])
    for pair in range(len(pairs)):
        first, second = sketches[pairs[pair, 0]], sketches[pairs[pair, 1]]
        if pair == 0 or pairs[pair, 0] != pairs[pair - 1, 0]:
            for i in range(size):
                whole[i] = first[i]
            for crop in range(len(crops)):
                # Crops that differ only in their rows follow one another, and share the dearer pass.
                if crop == 0 or crops[crop, 0] != crops[crop - 1, 0] or crops[crop, 2] != crops[crop - 1, 2]:
                    _across(square, before[crop, 0], share[crop, 0], moved)
                _down(moved, before[crop, 1], share[crop, 1], views[crop])
                _standardise(flat_views[crop])
            for turn in range(len(turns)):  # the first is turned back once, so that no second need be turned for this
                for i in range(size):
                    unturned[turn, turns[turn, i]] = flat_views[0, i]
        for i in range(size):
            plain[i] = second[i]
        _standardise(plain)
        best, best_crop, best_turn, least = -1.0, 0, 0, thresholds[0]
        for turn in range(len(turns)):
            uncropped[turn] = _dot(unturned[turn], plain, size)
            least = max(least, uncropped[turn] - _TURN_MARGIN)
        for turn in range(len(turns)):
            if uncropped[turn] < least:
                continue
            for i in range(size):
                part[i] = plain[turns[turn, i]]
            for crop in range(len(crops)):
                correlation = _dot(flat_views[crop], part, size)
                if correlation > best:
                    best, best_crop, best_turn = correlation, crop, turn
        if best >= thresholds[2]:
            found[pair, 0] = best
        elif best >= thresholds[1]:
            for i in range(size):
                part[i] = second[turns[best_turn, i]]
            for i in range(4):
                found[pair, 2 + i] = crops[best_crop, i]
            found[pair, 0] = align(square, part.reshape(side, side), found[pair, 2:], 2, moved)
            found[pair, 1] = best_turn
    return found
