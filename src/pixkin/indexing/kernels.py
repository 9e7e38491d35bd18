"""Comparing a picture with the sketch of another, of which nothing else is left.

A sketch is the mean luma of 16 x 16 cells. If the picture is an edit of the sketched one, then at the right
*placement* its own means over those same cells agree with the sketch almost exactly, even after a crop. A placement
is the left, top, width and height of the sketched picture, in units of the other's sides.
"""

import numpy as np

from pixkin.arrays import Floats, Pixels, Scalar
from pixkin.compiled import inline, summing_kernel

_ROUNDING_VARIANCE = 0.25  # of the difference between two cells, in squared levels, from rounding and recompression
_FEWEST_CELLS = 7  # across and down: a crop to about half of each side. Fewer agree by chance.
_SMALLEST_SHARE = 0.55  # of the picture's side that the sketched one may cover, as when a border was added
_ZOOM_STEP, _SHIFT_STEP = 1.04, 0.5  # of the coarse search: a factor, and a share of a cell


@inline
def _sum_to(integral: Floats, x: Scalar, y: Scalar) -> Scalar:
    """The sum of the luma left of and above a point, which is given in units of the picture's sides."""
    side = len(integral) - 1
    x, y = min(max(x * side, 0.0), side - 1e-6), min(max(y * side, 0.0), side - 1e-6)
    column, row = int(x), int(y)
    across, down = x - column, y - row
    upper = integral[row, column] + across * (integral[row, column + 1] - integral[row, column])
    lower = integral[row + 1, column] + across * (integral[row + 1, column + 1] - integral[row + 1, column])
    return upper + down * (lower - upper)


@inline
def _covered(start: Scalar, length: Scalar, cells: int) -> tuple[int, int]:
    """The first and the last of the lines between cells that lie in the picture, or nearly."""
    return max(0, int(np.ceil(-start / length * cells - 0.1))), min(cells, int((1 - start) / length * cells + 0.1))


@inline
def _unexplained(own: Scalar, other: Scalar, both: Scalar, count: int) -> Scalar:
    """What a least-squares fit leaves of `count` values, as a share of their size, given their sums of products.

    Rounding is always counted as left over, so that a flat sketch agrees with nothing.
    """
    return np.sqrt((np.maximum(own - both * both / (other + 1e-9), 0.0) + count * _ROUNDING_VARIANCE) / (own + 1e-9))


@summing_kernel
def whole_mismatches(sketch: Pixels, others: Pixels) -> Floats:
    """The mismatch of a sketch's luma, (16, 16), with each of some others', (n, 16, 16), as they lie."""
    cells = len(sketch)
    found = np.ones(len(others))
    for number in range(len(others)):
        plane, worst = others[number], 0.0
        for down in range(2):
            own = other = both = np.int32(0)
            for y in range(cells - 1):
                for x in range(cells - 1):
                    a = np.int32(sketch[y + down, x + 1 - down]) - np.int32(sketch[y, x])
                    b = np.int32(plane[y + down, x + 1 - down]) - np.int32(plane[y, x])
                    own, other, both = own + a * a, other + b * b, both + a * b
            worst = max(worst, _unexplained(float(own), float(other), max(float(both), 0.0), (cells - 1) ** 2))
        found[number] = min(worst, 1.0)
    return found


@summing_kernel
def _mismatch(sketch: Floats, integral: Floats, placement: Floats, sums: Floats) -> float:
    """The share of the sketch's steps between neighbouring cells that the picture does not explain, from 0 to 1.

    Steps are compared, not levels, since different pictures often have the same lighting. Brightness and contrast may
    differ. The worse direction counts, or any two upright scratches would agree. A placement that shows fewer
    cells counts as a worse one.
    """
    cells = len(sketch)
    left, top, width, height = placement[0], placement[1], placement[2], placement[3]
    (first_x, last_x), (first_y, last_y) = _covered(left, width, cells), _covered(top, height, cells)
    if min(last_x - first_x, last_y - first_y) < _FEWEST_CELLS:
        return 1.0
    for y in range(first_y, last_y + 1):
        for x in range(first_x, last_x + 1):
            sums[y, x] = _sum_to(integral, left + width * x / cells, top + height * y / cells)
    for y in range(first_y, last_y):
        for x in range(first_x, last_x):
            sums[y, x] += sums[y + 1, x + 1] - sums[y, x + 1] - sums[y + 1, x]  # now that of one cell
    own, other, both = (0.0, 0.0), (0.0, 0.0), (0.0, 0.0)  # sums of squares and products, across and down
    for y in range(first_y, last_y - 1):
        for x in range(first_x, last_x - 1):
            a, b = sketch[y, x + 1] - sketch[y, x], sums[y, x + 1] - sums[y, x]
            c, d = sketch[y + 1, x] - sketch[y, x], sums[y + 1, x] - sums[y, x]
            own, other = (own[0] + a * a, own[1] + c * c), (other[0] + b * b, other[1] + d * d)
            both = both[0] + a * b, both[1] + c * d
    if min(both) <= 0:
        return 1.0
    steps = (last_x - first_x - 1) * (last_y - first_y - 1)
    worst = max(_unexplained(own[0], other[0], both[0], steps), _unexplained(own[1], other[1], both[1], steps))
    return min(1.0, float(worst * ((cells - 1) ** 2 / steps) ** 0.25))


@summing_kernel
def least_mismatch(sketch: Floats, integral: Floats, aspect: float) -> float:
    """The mismatch at the best placement that keeps the sketched picture's proportions.

    `integral` is the picture's summed-area table, square and with a leading row and column of zeros. `aspect` is a
    placement's width over its height.
    """
    cells = len(sketch)
    sums = np.empty((cells + 1, cells + 1))
    placement, best, least = np.empty(4), np.array([0.0, 0.0, 1.0, 1.0]), 1.0
    height = _SMALLEST_SHARE * max(1.0, 1 / aspect)
    while max(height, height * aspect) < cells / _FEWEST_CELLS:
        width = height * aspect
        placement[2], placement[3] = width, height
        columns = 1 + int(np.ceil(abs(1 - width) / width * cells / _SHIFT_STEP))
        rows = 1 + int(np.ceil(abs(1 - height) / height * cells / _SHIFT_STEP))
        for row in range(rows):
            for column in range(columns):
                placement[0] = (1 - width) * column / max(columns - 1, 1)
                placement[1] = (1 - height) * row / max(rows - 1, 1)
                found = _mismatch(sketch, integral, placement, sums)
                if found < least:
                    least = found
                    for i in range(4):
                        best[i] = placement[i]
        height *= _ZOOM_STEP
    # Pattern search from there: a shift across, a shift down, or a zoom about the picture's middle.
    step = _SHIFT_STEP / 2 / cells
    while step > 0.01 / cells:
        before = least
        for move in range(6):
            change = step if move % 2 else -step
            for axis in range(2):
                zoom = 1 + 2 * change if move >= 4 else 1.0
                shift = change * best[2 + axis] if move // 2 == axis else 0.0
                placement[axis], placement[2 + axis] = (best[axis] - 0.5) * zoom + 0.5 + shift, best[2 + axis] * zoom
            found = _mismatch(sketch, integral, placement, sums)
            if found < least:
                least = found
                for i in range(4):
                    best[i] = placement[i]
        if least > 0.999 * before:
            step /= 2
    return least
