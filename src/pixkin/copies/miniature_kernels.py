"""The loops of laying one miniature on another, and comparing their gradients a cell at a time."""

import math

import numpy as np

from pixkin.arrays import Flags, Floats, Pixels, Scalar
from pixkin.compiled import inline, summing_kernel

_CELLS, _LEAST_CELL = 16, 3  # about so many cells across the overlap, of at least so many pixels
_MOST_SAMPLES = 4  # across, that are averaged for one pixel of the coarser miniature
_DETAIL = 1.0  # in squared levels a pixel, the gradients from which a cell has detail, unless all of it is faint
_AGREEING, _SAME = 0.8, 0.97  # the correlations of a cell's gradients from which it agrees, and is the same
_CHANGED_ENERGY, _CHANGED_SHARE = 4, 0.3  # a cell has changed if its residual passes this, plus this share
_BLOCK = 4  # cells across


@inline
def _sample(plane: Pixels, x: Scalar, y: Scalar) -> Scalar:
    x = min(max(x, np.float32(0)), np.float32(plane.shape[1] - 1.001))
    y = min(max(y, np.float32(0)), np.float32(plane.shape[0] - 1.001))
    left, top, one = np.uint32(x), np.uint32(y), np.uint32(1)
    across, down = x - np.float32(left), y - np.float32(top)
    upper = (np.float32(1) - across) * np.float32(plane[top, left]) + across * np.float32(plane[top, left + one])
    lower = (np.float32(1) - across) * np.float32(plane[top + one, left])
    return upper + down * (lower + across * np.float32(plane[top + one, left + one]) - upper)


@summing_kernel
def _lay(plane: Pixels, to_plane: Floats, out: Floats, inside: Flags) -> None:
    """Fill `out` from the plane, to whose indices the matrix takes its own. Clear `inside` beyond the plane."""
    (xx, xy, x0), (yx, yy, y0) = to_plane[0], to_plane[1]
    samples = min(max(round(math.hypot(xx, yx) + 0.1), 1), _MOST_SAMPLES)
    out[:] = 0
    for row in range(len(out)):
        for column in range(out.shape[1]):
            x, y = xx * column + xy * row + x0, yx * column + yy * row + y0
            inside[row, column] &= (-0.5 <= x <= plane.shape[1] - 0.5) & (-0.5 <= y <= plane.shape[0] - 0.5)
        for sample in range(samples**2):
            across, down = (sample % samples + 0.5) / samples - 0.5, row + (sample // samples + 0.5) / samples - 0.5
            x, y = np.float32(xx * across + xy * down + x0), np.float32(yx * across + yy * down + y0)
            for column in range(out.shape[1]):
                at = np.float32(column)
                value = _sample(plane, x + np.float32(xx) * at, y + np.float32(yx) * at)
                out[row, column] += value * np.float32(1 / samples**2)


@summing_kernel
def _span(box: Floats, other: Floats, transform: Floats) -> tuple[float, float, float, float]:
    """What the first box has of the upright box around the `other`, to whose places the transform takes its own."""
    (a, b, x0), (c, d, y0) = transform[0], transform[1]
    left, top, right, bottom = np.inf, np.inf, -np.inf, -np.inf
    for corner in range(4):
        u, v = other[corner % 2 * 2] - x0, other[corner // 2 * 2 + 1] - y0
        x, y = (d * u - b * v) / (a * d - b * c), (a * v - c * u) / (a * d - b * c)
        left, top, right, bottom = min(left, x), min(top, y), max(right, x), max(bottom, y)
    return max(left, box[0]), max(top, box[1]), min(right, box[2]), min(bottom, box[3])


@summing_kernel
def _to_indices(plane: Pixels, box: Floats, transform: Floats, left: float, top: float, step: float) -> Floats:
    """The matrix to a miniature's indices from those of a grid, whose places the transform takes to its own."""
    matrix = np.empty((2, 3))
    for axis in range(2):
        across, down, shift = transform[axis]
        scale = plane.shape[1 - axis] / (box[2 + axis] - box[axis])
        matrix[axis, 0], matrix[axis, 1] = across * step * scale, down * step * scale
        matrix[axis, 2] = (across * (left + step / 2) + down * (top + step / 2) + shift - box[axis]) * scale - 0.5
    return matrix


@summing_kernel
def _cell_means(first: Floats, second: Floats, inside: Flags) -> Floats:
    """For each cell: each plane's squared gradients, their product, and the pixels that went into those."""
    rows, columns = first.shape[0] - 2, first.shape[1] - 2
    side = max(_LEAST_CELL, math.sqrt(first.size) / _CELLS)
    high, wide = max(1, round(rows / side)), max(1, round(columns / side))
    strips, cells = np.zeros((high, 4, columns), np.float32), np.zeros((high, wide, 4))
    for y in range(rows):
        strip = strips[y * high // rows]
        for x in range(columns):
            weight = np.float32(inside[y, x + 1] & inside[y + 2, x + 1] & inside[y + 1, x] & inside[y + 1, x + 2])
            a, b = first[y + 1, x + 2] - first[y + 1, x], first[y + 2, x + 1] - first[y, x + 1]
            c, d = second[y + 1, x + 2] - second[y + 1, x], second[y + 2, x + 1] - second[y, x + 1]
            strip[0, x] += weight * (a * a + b * b)
            strip[1, x] += weight * (c * c + d * d)
            strip[2, x] += weight * (a * c + b * d)
            strip[3, x] += weight
    for x in range(columns):
        column = x * wide // columns
        for y in range(high):
            for kind in range(4):
                cells[y, column, kind] += strips[y, kind, x]
    for y in range(high):
        for x in range(wide):
            for kind in range(3):
                cells[y, x, kind] /= 4 * max(cells[y, x, 3], 1)
    return cells


@summing_kernel
def lay_on(
    first: Pixels, box: Floats, second: Pixels, other_box: Floats, transform: Floats
) -> tuple[float, int, int, int, int, bool]:
    """The area of the overlap in the first picture, and a `Glance`'s counts. Each miniature shows its picture's box."""
    scale = math.sqrt(abs(transform[0, 0] * transform[1, 1] - transform[0, 1] * transform[1, 0]))
    left, top, right, bottom = _span(box, other_box, transform)
    step = max((box[2] - box[0]) / first.shape[1], (other_box[2] - other_box[0]) / second.shape[1] / scale)
    if not (right - left >= 3 * step and bottom - top >= 3 * step):
        return 0.0, 0, 0, 0, 0, False
    shape = round((bottom - top) / step), round((right - left) / step)
    own, other, inside = np.empty(shape, np.float32), np.empty(shape, np.float32), np.ones(shape, np.bool_)
    _lay(first, _to_indices(first, box, np.eye(3), left, top, step), own, inside)
    _lay(second, _to_indices(second, other_box, transform, left, top, step), other, inside)
    cells = _cell_means(own, other, inside)
    valid, energy, log_ratio, similar = 0, 0.0, 0.0, 0
    for y in range(cells.shape[0]):
        for x in range(cells.shape[1]):
            a, b, both, count = cells[y, x]
            valid, energy = valid + (count > 0), energy + min(a, b)
            if both > _AGREEING * math.sqrt(a * b):
                log_ratio, similar = log_ratio + math.log(a / b), similar + 1
    gain, floor = math.exp(log_ratio / max(similar, 1) / 2), min(max(energy / max(valid, 1) / 8, 0.1), _DETAIL)
    # `squares` has the side of the largest square of changed cells that ends at each.
    squares = np.zeros((cells.shape[0] + 1, cells.shape[1] + 1), np.int64)
    detailed, agreeing, same, replaced = 0, 0, 0, False
    for y in range(cells.shape[0]):
        for x in range(cells.shape[1]):
            a, b, both = cells[y, x, 0] / gain, cells[y, x, 1] * gain, cells[y, x, 2]
            if max(a, b) > floor:
                detailed, agreeing = detailed + 1, agreeing + (2 * both > _AGREEING * (a + b))
                same += 2 * both > _SAME * (a + b)
            if a + b - 2 * both > _CHANGED_ENERGY + _CHANGED_SHARE * (a + b):
                squares[y + 1, x + 1] = 1 + min(squares[y, x], squares[y + 1, x], squares[y, x + 1])
                replaced |= squares[y + 1, x + 1] >= _BLOCK
    return (right - left) * (bottom - top) * inside.sum() / inside.size, valid, detailed, agreeing, same, replaced
