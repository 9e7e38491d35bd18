"""Counting the histograms of `spectral_tables.py`.

Each measure is first turned into a small code for every pixel, by a loop that the compiler vectorises, and the
codes are then counted together in one scalar loop. To keep the first kind of loop long, a plane is treated as one
long row: `above`, `middle` and `below` are flat views a row apart, code i belongs to middle[i + 1], and the
codes that wrap around the side are not counted. Every step is cast back to 16 bits, since Numba would
otherwise widen it to 64 and leave room for a quarter as many pixels in a register.
"""

from typing import TypeAlias

import numpy as np
from numpy import int16 as i16
from numpy import uint16 as u16

from pixkin.arrays import Floats, Ints, Pixels
from pixkin.compiled import inline, kernel, pasted
from pixkin.descriptors.spectral_tables import (
    COLOUR_OFFSET_EDGES,
    COLOUR_STEP_EDGES,
    CONTRAST_EDGES,
    FAINT,
    LEVEL_SIZE,
    LEVELS,
    LUMA_OFFSET_EDGE,
    LUMA_STEP_EDGES,
    SLOPE_EDGES,
    SLOPE_WEIGHTS,
    SPOT_EDGES,
    STARTS,
    STRONG,
    TANGENTS,
)
from pixkin.images.lane_kernels import bit_count

Ring: TypeAlias = tuple[i16, ...]
"""A value for each of a pixel's 8 neighbours, anticlockwise from the right."""

_PATTERN, _FAINT, _STRONG, _SPOT, _SLOPE, _STEP, _COLOUR, _OFFSET = STARTS.values()
_ZERO, _ONE = i16(0), i16(1)


@inline
def _size(value: i16) -> i16:
    return i16(-value) if value < 0 else value


@inline
def _rank(value: i16, edges: tuple[int, ...]) -> i16:
    """How many of the edges `value` reaches."""
    rank = _ZERO
    for k in range(len(edges)):
        rank = i16(rank + (value >= i16(edges[k])))
    return rank


@inline
def _signed_rank(value: i16, edges: tuple[int, ...]) -> i16:
    rank = _rank(_size(value), edges)
    return i16(len(edges) - rank) if value < 0 else i16(len(edges) + rank)


@inline
def _arc(values: Ring, threshold: i16) -> u16:
    """How many of the 8 values exceed the threshold if those form one arc round the pixel, and otherwise 9."""
    bits = u16(0)
    for k in range(8):
        bits = u16(bits | (values[k] > threshold) << k)
    ends = u16(bits ^ (u16(bits >> 1) | u16(bits << 7) & 255))
    return bit_count(bits) if bit_count(ends) <= 2 else u16(9)


@inline
def _slope(right: i16, up: i16) -> i16:
    """A gradient's direction and size, as a cell of their table."""
    x, y = _size(right), _size(up)
    large, small = max(x, y), min(x, y)
    turn = _ZERO
    for k in range(4):
        turn = i16(turn + (u16(64 * small) > u16(TANGENTS[k] * large)))
    turn = i16(8 - turn) if y > x else turn
    turn = i16((16 - turn) & 15) if (right < 0) != (up < 0) else turn
    length = max(large, i16(large - (large >> 3) + (small >> 1)))  # within 3% of the hypotenuse
    return i16(6 * turn + _rank(length, SLOPE_EDGES))


@kernel
def _texture_codes(above: Ints, middle: Ints, below: Ints, codes: Ints) -> None:
    """Each pixel's cell in four tables: pattern, faint, spot by strong, and slope."""
    for i in range(len(middle) - 2):
        # The neighbours less the pixel itself, by the points of the compass.
        own = middle[i + 1]
        e, ne, n, nw = i16(middle[i + 2] - own), i16(above[i + 2] - own), i16(above[i + 1] - own), i16(above[i] - own)
        w, sw, s, se = i16(middle[i] - own), i16(below[i] - own), i16(below[i + 1] - own), i16(below[i + 2] - own)
        brighter = (e, ne, n, nw, w, sw, s, se)
        darker = (i16(-e), i16(-ne), i16(-n), i16(-nw), i16(-w), i16(-sw), i16(-s), i16(-se))
        sizes = (_size(e), _size(ne), _size(n), _size(nw), _size(w), _size(sw), _size(s), _size(se))
        total = _ZERO
        for k in range(8):
            total = i16(total + sizes[k])
        mean, spot = i16(total >> 3), _signed_rank(i16(i16(e + n + w + s) >> 1), SPOT_EDGES)
        codes[0, i] = 40 * _arc(brighter, _ONE) + 4 * _arc(sizes, mean) + _rank(mean, CONTRAST_EDGES)
        codes[1, i] = 10 * _arc(brighter, i16(FAINT)) + _arc(darker, i16(FAINT))
        codes[2, i] = 100 * spot + 10 * _arc(brighter, i16(STRONG)) + _arc(darker, i16(STRONG))
        right, up = i16(ne + 2 * e + se - nw - 2 * w - sw), i16(ne + 2 * n + nw - sw - 2 * s - se)
        codes[3, i] = _slope(i16(right >> 2), i16(up >> 2))


@kernel
def _count_texture(above: Ints, middle: Ints, below: Ints, columns: int, counts: Ints) -> None:
    codes, spot_by_strong = np.empty((4, len(middle)), u16), np.zeros(700, np.int32)
    _texture_codes(above, middle, below, codes)
    rows = len(middle) // columns
    for row in range(rows):
        for part in range(3):
            zone, start, stop = _span(row, rows, part, columns - 2)
            for i in range(np.uint64(row * columns + start), np.uint64(row * columns + stop)):
                counts[np.uint64(_PATTERN + codes[0, i])] += 1
                counts[np.uint64(_FAINT + codes[1, i])] += 1
                spot_by_strong[codes[2, i]] += 1
                counts[np.uint64(_SLOPE + 96 * zone + codes[3, i])] += 1
    for cell in range(700):
        counts[_SPOT + cell // 100] += spot_by_strong[cell]
        counts[_STRONG + cell % 100] += spot_by_strong[cell]


@inline
def _span(row: int, rows: int, part: int, columns: int) -> tuple[int, int, int]:
    """The zone and the columns of a row's left quarter (0), middle half (1) or right quarter (2)."""
    zone = 0 if row < rows // 4 else 1 if row >= rows - rows // 4 else 2 if part == 1 else 3
    cuts = (0, columns // 4, columns - columns // 4, columns)
    return zone, cuts[part], cuts[part + 1]


@kernel
def _count_steps(planes: Ints, columns: int, counts: Ints) -> None:
    """How colour changes where the picture gets lighter, between pixels two apart."""
    size = planes.shape[1]
    # Pixels take turns among four tables. Most fall in one cell, where each count would wait for the one before.
    codes, tables = np.empty(size, u16), np.zeros(4 * 75, np.int32)
    for gap, skipped in ((2, 2), (2 * columns, 0)):
        y0, u0, v0 = planes[0], planes[1], planes[2]
        y1, u1, v1 = y0[gap:], u0[gap:], v0[gap:]
        for i in range(size - gap):
            luma, blue, red = i16(y1[i] - y0[i]), i16(u1[i] - u0[i]), i16(v1[i] - v0[i])
            blue, red = (i16(-blue), i16(-red)) if luma < 0 else (blue, red)
            hue = 5 * _signed_rank(blue, COLOUR_STEP_EDGES) + _signed_rank(red, COLOUR_STEP_EDGES)
            codes[i] = 4 * (25 * _rank(_size(luma), LUMA_STEP_EDGES) + hue) + (i & 3)
        for start in range(0, size - gap, columns):
            for i in range(np.uint64(start), np.uint64(start + columns - skipped)):
                tables[codes[i]] += 1
    for cell in range(4 * 75):
        counts[_STEP + (cell >> 2)] += tables[cell]


@kernel
def _count_colours(planes: Ints, columns: int, hues: Ints, counts: Ints) -> None:
    luma, blue, red = planes[0], planes[1], planes[2]
    size = len(luma)
    y = u = v = 0
    for i in range(size):
        y, u, v = y + luma[i], u + blue[i], v + red[i]
    y, u, v = y // size, u // size, v // size
    offsets = np.empty(size, u16)
    for i in range(size):
        hue = 5 * _signed_rank(i16(blue[i] - u), COLOUR_OFFSET_EDGES)
        hue += _signed_rank(i16(red[i] - v), COLOUR_OFFSET_EDGES)
        offsets[i] = 25 * _signed_rank(i16(luma[i] - y), (LUMA_OFFSET_EDGE,)) + hue
    for row in range(size // columns):
        for part in range(3):
            zone, start, stop = _span(row, size // columns, part, columns)
            for i in range(np.uint64(row * columns + start), np.uint64(row * columns + stop)):
                shade = hues[np.uint64((blue[i] + 513) >> 2 << 8 | (red[i] + 513) >> 2)]
                counts[np.uint64(_COLOUR + 196 * zone + 49 * (luma[i] >> 8) + shade)] += 1
                counts[np.uint64(_OFFSET + offsets[i])] += 1


@kernel
def _to_planes(pixels: Pixels) -> Ints:
    flat = pixels.ravel()
    planes = np.empty((3, len(flat) // 3), i16)
    luma, blue, red = planes[0], planes[1], planes[2]
    for i in range(len(luma)):  # a loop of its own, or the compiler does the sums below in 64 bits
        luma[i], blue[i], red[i] = flat[3 * i], flat[3 * i + 1], flat[3 * i + 2]
    for i in range(len(luma)):
        r, g, b = luma[i], blue[i], red[i]
        luma[i] = u16(77 * r + 150 * g + 29 * b + 32) >> 6
        blue[i] = i16(128 * b - 43 * r - 85 * g + 32) >> 6
        red[i] = i16(128 * r - 107 * g - 21 * b + 32) >> 6
    return planes


@kernel
def _halve(planes: Ints, columns: int) -> Ints:
    rows, half = planes.shape[1] // columns // 2, columns // 2
    out = np.empty((3, rows * half), i16)
    for plane in range(3):
        for row in range(rows):
            upper, lower = planes[plane, 2 * row * columns :], planes[plane, (2 * row + 1) * columns :]
            target = out[plane, row * half :]
            for i in range(half):
                target[i] = i16(upper[2 * i] + upper[2 * i + 1] + lower[2 * i] + lower[2 * i + 1] + 2) >> 2
    return out


@pasted
def count(pixels: Pixels, hues: Ints) -> Ints:
    """All the tables, (levels, LEVEL_SIZE), of RGB pixels with no side under 32."""
    counts = np.zeros((LEVELS, LEVEL_SIZE), np.int32)
    planes, columns = _to_planes(pixels), pixels.shape[1]
    # Level 0 holds three quarters of the pixels, so only every other row of it is counted.
    pairs = (pixels.shape[0] - 1) // 2
    even, odd = np.empty((pairs + 1) * columns, i16), np.empty(pairs * columns, i16)
    for row in range(2 * pairs + 1):
        source, target = planes[0, row * columns :], (odd if row & 1 else even)[row // 2 * columns :]
        for i in range(columns):
            target[i] = source[i]
    _count_texture(even, odd, even[columns:], columns, counts[0])
    for level in range(1, LEVELS):
        planes, columns = _halve(planes, columns), columns // 2
        luma = planes[0]
        _count_texture(luma, luma[columns:-columns], luma[2 * columns :], columns, counts[level])
        _count_steps(planes, columns, counts[level])
        if level == 1:
            _count_colours(planes, columns, hues, counts[level])
    return counts


@kernel
def _direction_shape(counts: Ints, waves: Floats, out: Floats) -> None:
    """17 values that stay the same when the picture is turned: 9 shares about the main direction, 8 harmonics."""
    shares = np.ones(16)
    for cell in range(4 * 16):
        for size in range(6):
            shares[cell & 15] += SLOPE_WEIGHTS[size] * counts[_SLOPE + 6 * cell + size]
    total, peak, best = 0.0, 0, 0.0
    for turn in range(16):
        total += shares[turn]
        smoothed = 2 * shares[turn] + shares[turn - 1] + shares[(turn + 1) & 15]
        if smoothed > best:
            peak, best = turn, smoothed
    for away in range(9):
        out[away] = (shares[(peak + away) & 15] + shares[peak - away]) / total / (1 if away & 7 else 2)
    for harmonic in range(1, 9):
        real = imaginary = 0.0
        for turn in range(16):
            real += shares[turn] * waves[harmonic * turn & 15]
            imaginary += shares[turn] * waves[(harmonic * turn + 4) & 15]
        out[8 + harmonic] = np.sqrt(real * real + imaginary * imaginary) / total


@kernel
def spectral_values(pixels: Pixels, hues: Ints, waves: Floats, sources: Ints, targets: Ints, ends: Ints) -> Pixels:
    """255 times the square roots of the shares.

    Count `sources[i]` is added to value `targets[i]`, and `ends` closes each histogram. The direction shapes of
    the levels follow the last histogram.
    """
    counts = count(pixels, hues)
    flat = counts.ravel()
    sums = np.zeros(ends[-1], np.int32)
    for i in range(len(sources)):
        sums[targets[i]] += flat[sources[i]]
    shares = np.empty(len(sums) + 17 * LEVELS, np.float32)
    start = 0
    for end in ends:
        total = 0
        for i in range(start, end):
            total += sums[i]
        for i in range(start, end):
            shares[i] = sums[i] / max(total, 1)
        start = end
    for level in range(LEVELS):
        _direction_shape(counts[level], waves, shares[start + 17 * level :])
    values = np.empty(len(shares), np.uint8)
    for i in range(len(shares)):
        values[i] = np.uint8(np.float32(255) * np.sqrt(shares[i]) + np.float32(0.5))
    return values
