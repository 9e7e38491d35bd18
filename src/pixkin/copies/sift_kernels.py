"""The loops of SIFT: blurring an octave, finding its extrema, and giving places their directions and descriptors.

Directions are in radians, from the x axis towards the y axis, which points down. A descriptor's values are in OpenCV's
order: by row, then column, then direction.
"""

import math

import numpy as np

from pixkin.arrays import Floats, Ints, Scalar
from pixkin.compiled import inline, summing_kernel

LAYERS, SIGMA = 3, 1.6  # Lowe's scales to an octave, and the blur of the first, in the octave's pixels
BORDER = 5  # pixels of an octave in which no extremum is sought
_CONTRAST = 0.68  # levels; a fifth of OpenCV's default, so that haze and sky have keypoints too
_EDGE = 10  # Lowe's limit on the ratio of the principal curvatures
_MOVES = 5  # that an extremum may make while it is being located
_SIDE = 16  # gradients are sampled on a grid of this many places across and down, whatever the scale
_DIRECTION_STEP, _DESCRIPTOR_STEP = 0.5, 0.9  # of that grid, in sigmas
_DIRECTIONS, _PEAK = 36, 0.8  # Lowe's bins of direction, and the share of the highest peak that gives a keypoint too
_CLIP = 0.2  # of a descriptor's length, the most that one value may be

_OFFSETS = np.arange(_SIDE) - (_SIDE - 1) / 2
_WINDOW = (
    np.exp(-((_OFFSETS[:, None] ** 2 + _OFFSETS**2) * (_DIRECTION_STEP / 1.5) ** 2) / 2).astype(np.float32).ravel()
)
# What each line of the grid gives to each of a descriptor's four lines of cells, which are 3 sigmas wide.
_IN_CELLS = _OFFSETS * _DESCRIPTOR_STEP / 3
_LINES = np.maximum(1 - abs(_IN_CELLS - np.arange(-1.5, 2)[:, None]), 0) * np.exp(-(_IN_CELLS**2) / 8)
_CELLS = np.kron(_LINES, _LINES).astype(np.float32)


@inline
def _reflected(index: int, count: int) -> int:
    return min(abs(index), 2 * count - 2 - index)


@summing_kernel
def blur(plane: Floats, sigma: float, out: Floats) -> None:
    """Fill `out` with the plane under a Gaussian, mirrored at its edges. Each side must exceed 3 sigmas."""
    height, width = plane.shape
    reach = 3 * round(sigma + 0.3)  # the loops take three taps on each side at a time
    weights, total = np.empty(reach + 1, np.float32), -1.0
    for i in range(reach + 1):
        total += 2 * math.exp(-((i / sigma) ** 2) / 2)
    for i in range(reach + 1):
        weights[i] = math.exp(-((i / sigma) ** 2) / 2) / total
    padded = np.empty(width + 2 * reach, np.float32)
    line = padded[reach:]
    for y in range(height):
        row, target = plane[y], out[y]
        for x in range(width):
            line[x] = row[x] * weights[0]
        for i in range(1, reach, 3):
            u, v, w = weights[i], weights[i + 1], weights[i + 2]
            a, b = plane[_reflected(y - i, height)], plane[_reflected(y + i, height)]
            c, d = plane[_reflected(y - i - 1, height)], plane[_reflected(y + i + 1, height)]
            e, f = plane[_reflected(y - i - 2, height)], plane[_reflected(y + i + 2, height)]
            for x in range(width):
                line[x] += u * (a[x] + b[x]) + v * (c[x] + d[x]) + w * (e[x] + f[x])
        for i in range(1, reach + 1):
            padded[reach - i], line[width - 1 + i] = line[i], line[width - 1 - i]
        for x in range(width):
            target[x] = line[x] * weights[0]
        for i in range(1, reach, 3):
            u, v, w = weights[i], weights[i + 1], weights[i + 2]
            a, b = padded[reach - i - 2 :], padded[reach + i :]
            for x in range(width):
                target[x] += u * (a[x + 2] + b[x]) + v * (a[x + 1] + b[x + 1]) + w * (a[x] + b[x + 2])


@summing_kernel
def extrema(levels: Floats) -> Floats:
    """Blur an octave's `levels` from the first. Returns rows of x, y, layer and strength."""
    _, height, width = levels.shape
    differences = np.empty((len(levels) - 1, height, width), np.float32)
    for level in range(len(differences)):
        blur(levels[level], SIGMA * 2 ** (level / LAYERS) * math.sqrt(4 ** (1 / LAYERS) - 1), levels[level + 1])
        finer, coarser, difference = levels[level].ravel(), levels[level + 1].ravel(), differences[level].ravel()
        for i in range(len(difference)):
            difference[i] = coarser[i] - finer[i]
    found, count = np.empty((height * width // 8, 4)), 0
    peaks = np.zeros(width - 2 * BORDER, np.bool_)
    for layer in range(1, LAYERS + 1):
        plane = differences[layer]
        for y in range(BORDER, height - BORDER):
            above, row, below = plane[y - 1, BORDER - 1 :], plane[y, BORDER - 1 :], plane[y + 1, BORDER - 1 :]
            finer, coarser = differences[layer - 1, y, BORDER:], differences[layer + 1, y, BORDER:]
            for x in range(len(peaks)):  # ten of the 26 neighbours, in a loop that vectorises
                value = row[x + 1]
                sign = np.float32(1) if value > 0 else np.float32(-1)
                peak = (sign * value > np.float32(_CONTRAST / 2)) & (sign * (value - row[x]) > 0)
                peak &= (sign * (value - row[x + 2]) >= 0) & (sign * (value - finer[x]) >= 0)
                peak &= (sign * (value - above[x]) > 0) & (sign * (value - below[x]) >= 0)
                peak &= (sign * (value - above[x + 1]) > 0) & (sign * (value - below[x + 1]) >= 0)
                peak &= (sign * (value - above[x + 2]) > 0) & (sign * (value - below[x + 2]) >= 0)
                peaks[x] = peak & (sign * (value - coarser[x]) >= 0)
            for x in range(len(peaks)):
                if peaks[x] and count < len(found) and _is_extremum(differences, layer, y, x + BORDER):
                    count += _locate(differences, layer, y, x + BORDER, found[count])
    return found[:count]


@inline
def _is_extremum(differences: Floats, layer: int, y: int, x: int) -> bool:
    value = differences[layer, y, x]
    for other in (layer - 1, layer + 1):
        for row in range(y - 1, y + 2):
            for column in range(x - 1, x + 2):
                if (differences[other, row, column] - value) * value > 0:
                    return False
    return True


@summing_kernel
def _locate(d: Floats, s: int, y: int, x: int, out: Floats) -> bool:
    """Fit a quadratic around the sample `d[s, y, x]`, and put its peak in `out`. False if it is faint or on an edge."""
    for _ in range(_MOVES):
        value = d[s, y, x]
        dx, dy = (d[s, y, x + 1] - d[s, y, x - 1]) / 2, (d[s, y + 1, x] - d[s, y - 1, x]) / 2
        ds, ss = (d[s + 1, y, x] - d[s - 1, y, x]) / 2, d[s + 1, y, x] + d[s - 1, y, x] - 2 * value
        xx, yy = d[s, y, x + 1] + d[s, y, x - 1] - 2 * value, d[s, y + 1, x] + d[s, y - 1, x] - 2 * value
        xy = (d[s, y + 1, x + 1] - d[s, y + 1, x - 1] - d[s, y - 1, x + 1] + d[s, y - 1, x - 1]) / 4
        xs = (d[s + 1, y, x + 1] - d[s + 1, y, x - 1] - d[s - 1, y, x + 1] + d[s - 1, y, x - 1]) / 4
        ys = (d[s + 1, y + 1, x] - d[s + 1, y - 1, x] - d[s - 1, y + 1, x] + d[s - 1, y - 1, x]) / 4
        # Newton's step, by the cofactors of the Hessian.
        c_xx, c_xy, c_xs = yy * ss - ys * ys, xs * ys - xy * ss, xy * ys - xs * yy
        c_yy, c_ys, c_ss = xx * ss - xs * xs, xy * xs - xx * ys, xx * yy - xy * xy
        scale = -1 / (xx * c_xx + xy * c_xy + xs * c_xs)
        across, down = scale * (c_xx * dx + c_xy * dy + c_xs * ds), scale * (c_xy * dx + c_yy * dy + c_ys * ds)
        up = scale * (c_xs * dx + c_ys * dy + c_ss * ds)
        if not abs(across) + abs(down) + abs(up) < d.shape[2]:
            return False
        if max(abs(across), abs(down), abs(up)) < 0.5:
            out[0], out[1], out[2] = x + across, y + down, s + up
            out[3] = abs(value + (dx * across + dy * down + ds * up) / 2)
            return bool(out[3] >= _CONTRAST and _EDGE * (xx + yy) ** 2 < (_EDGE + 1) ** 2 * c_ss)
        x, y, s = x + round(across), y + round(down), s + round(up)
        if not (1 <= s <= LAYERS and BORDER <= x < d.shape[2] - BORDER and BORDER <= y < d.shape[1] - BORDER):
            return False
    return False


@inline
def _in_turns(x: Scalar, y: Scalar) -> Scalar:
    """The direction of a vector, from 0 to 1 and right to a quarter of a degree. Unlike atan2, it vectorises."""
    ratio = min(abs(x), abs(y)) / (max(abs(x), abs(y)) + np.float32(1e-12))
    turns = ratio * (np.float32(1 / 8) + np.float32(0.273 / math.tau) * (np.float32(1) - ratio))
    turns = np.float32(0.25) - turns if abs(y) > abs(x) else turns
    turns = np.float32(0.5) - turns if x < 0 else turns
    return np.float32(1) - turns if y < 0 else turns


@summing_kernel
def _gradients(plane: Floats, x: float, y: float, step: complex, patch: Floats, sizes: Floats, turns: Floats) -> None:
    """The size and direction of the gradient on a grid around (x, y), whose rows run along `step`."""
    right, bottom = np.float32(plane.shape[1] - 1.01), np.float32(plane.shape[0] - 1.01)
    corner = complex(x, y) - step * complex(1, 1) * (_SIDE + 1) / 2
    across, down, one = np.float32(step.real), np.float32(step.imag), np.uint32(1)
    for row in range(_SIDE + 2):
        start_x, start_y = np.float32(corner.real - row * down), np.float32(corner.imag + row * across)
        for column in range(_SIDE + 2):
            at_x = min(max(start_x + np.float32(column) * across, np.float32(0)), right)
            at_y = min(max(start_y + np.float32(column) * down, np.float32(0)), bottom)
            left, top = np.uint32(at_x), np.uint32(at_y)
            share = at_x - np.float32(left)
            upper = plane[top, left] + share * (plane[top, left + one] - plane[top, left])
            lower = plane[top + one, left] + share * (plane[top + one, left + one] - plane[top + one, left])
            patch[row, column] = upper + (at_y - np.float32(top)) * (lower - upper)
    for row in range(_SIDE):
        for column in range(_SIDE):
            sizes[row * _SIDE + column] = patch[row + 1, column + 2] - patch[row + 1, column]
            turns[row * _SIDE + column] = patch[row + 2, column + 1] - patch[row, column + 1]
    for i in range(len(sizes)):
        dx, dy = sizes[i], turns[i]
        sizes[i], turns[i] = np.sqrt(dx * dx + dy * dy), _in_turns(dx, dy)


@summing_kernel
def _pool(sizes: Floats, turns: Floats, shares: Floats, out: Floats) -> None:
    """The RootSIFT descriptor of these gradients."""
    for direction in range(8):
        for i in range(len(sizes)):
            gap = abs(np.float32(8 - direction) - np.float32(8) * turns[i])
            shares[i] = sizes[i] * max(np.float32(1) - min(gap, np.float32(8) - gap), np.float32(0))
        for cell in range(16):
            total, weights = np.float32(0), _CELLS[cell]
            for i in range(len(shares)):
                total += shares[i] * weights[i]
            out[8 * cell + direction] = total
    squares, clipped = 0.0, 1e-12
    for i in range(len(out)):
        squares += out[i] ** 2
    for i in range(len(out)):
        out[i] = min(out[i], _CLIP * math.sqrt(squares))
        clipped += out[i]
    for i in range(len(out)):
        out[i] = np.sqrt(out[i] / np.float32(clipped))


@summing_kernel
def describe(levels: Floats, octaves: Ints, places: Floats, most: int) -> tuple[Ints, Floats, Floats]:
    """Up to `most` keypoints at the first of these places: each one's place, its direction and its descriptor.

    `levels` holds all the blurred planes. `octaves` has each one's start in that, its height and its width. A place
    is x, y, layer, strength and octave. It gives a keypoint for each of its main directions.
    """
    rows, directions, descriptors = np.empty(most, np.int64), np.empty(most), np.empty((most, 128), np.float32)
    patch, work = np.empty((_SIDE + 2, _SIDE + 2), np.float32), np.empty((3, _SIDE * _SIDE), np.float32)
    sizes, turns, shares = work[0], work[1], work[2]
    counts, smooth, count = np.empty(_DIRECTIONS), np.empty(_DIRECTIONS), 0
    for row in range(len(places)):
        x, y, layer, octave = places[row, 0], places[row, 1], places[row, 2], int(places[row, 4])
        height, width, sigma = octaves[octave, 1], octaves[octave, 2], SIGMA * 2 ** (layer / LAYERS)
        start = octaves[octave, 0] + round(layer) * height * width
        plane = levels[start : start + height * width].reshape(height, width)
        _gradients(plane, x, y, complex(_DIRECTION_STEP * sigma), patch, sizes, turns)
        counts[:], highest = 0, 0.0
        for i in range(len(sizes)):
            counts[np.uint32(turns[i] * _DIRECTIONS + 0.5) % np.uint32(_DIRECTIONS)] += sizes[i] * _WINDOW[i]
        for i in range(_DIRECTIONS):  # an index below 0 counts from the end, which closes the circle
            smooth[i - 2] = counts[i - 4] + 4 * counts[i - 3] + 6 * counts[i - 2] + 4 * counts[i - 1] + counts[i]
            highest = max(highest, smooth[i - 2])
        for i in range(_DIRECTIONS):
            before, peak, after = smooth[i - 2], smooth[i - 1], smooth[i]
            if peak > before and peak > after and peak >= _PEAK * highest:
                angle = (i - 1 + (before - after) / (before - 2 * peak + after) / 2) / _DIRECTIONS % 1 * math.tau
                step = _DESCRIPTOR_STEP * sigma * complex(math.cos(angle), math.sin(angle))
                _gradients(plane, x, y, step, patch, sizes, turns)
                _pool(sizes, turns, shares, descriptors[count])
                rows[count], directions[count], count = row, angle, count + 1
                if count == most:
                    return rows, directions, descriptors
    return rows[:count], directions[:count], descriptors[:count]
