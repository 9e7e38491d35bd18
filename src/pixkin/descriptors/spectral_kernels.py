"""Counting the histograms of `spectral_tables.py`.

Each measure is first turned into a small code for every pixel, by a loop that the compiler vectorises, and the
codes are then counted together in one scalar loop. To keep the first kind of loop long, a plane is treated as one
long row: `above`, `middle` and `below` are flat views a row apart, code i belongs to middle[i + 1], and the
codes that wrap around the side are not counted. Every step is cast back to 16 bits, since Numba would
otherwise widen it to 64 and leave room for a quarter as many pixels in a register.
"""

import numpy as np
from numpy import int16 as i16
from numpy import uint16 as u16

from pixkin.arrays import Floats, Ints, Pixels
from pixkin.compiled import inline, kernel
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
def _ring(above: Ints, middle: Ints, below: Ints, i: int) -> tuple[i16, ...]:
    """The 8 neighbours less the pixel itself, anticlockwise from the right."""
    own = middle[i + 1]
    return (
        i16(middle[i + 2] - own), i16(above[i + 2] - own), i16(above[i + 1] - own), i16(above[i] - own),
        i16(middle[i] - own), i16(below[i] - own), i16(below[i + 1] - own), i16(below[i + 2] - own),
    )  # fmt: skip


@kernel
def _sign_codes(above: Ints, middle: Ints, below: Ints, signs: Ints, contrasts: Ints) -> None:
    for i in range(len(middle) - 2):
        ring = _ring(above, middle, below, i)
        total = _ZERO
        for k in range(8):
            total = i16(total + _size(ring[k]))
        mean = i16(total >> 3)
        code = u16(0)
        for k in range(8):
            code = u16(code | (ring[k] > _ONE) << k | (_size(ring[k]) > mean) << (k + 8))
        spot = i16(i16(ring[0] + ring[2] + ring[4] + ring[6]) >> 1)
        signs[i] = code
        contrasts[i] = _rank(mean, CONTRAST_EDGES) | _signed_rank(spot, SPOT_EDGES) << 8


@kernel
def _ternary_codes(above: Ints, middle: Ints, below: Ints, threshold: i16, out: Ints) -> None:
    for i in range(len(middle) - 2):
        ring = _ring(above, middle, below, i)
        code = u16(0)
        for k in range(8):
            code = u16(code | (ring[k] > threshold) << k | (ring[k] < i16(-threshold)) << (k + 8))
        out[i] = code


@kernel
def _slope_codes(above: Ints, middle: Ints, below: Ints, out: Ints) -> None:
    for i in range(len(middle) - 2):
        ring = _ring(above, middle, below, i)
        right = i16(i16(ring[1] + 2 * ring[0] + ring[7] - ring[3] - 2 * ring[4] - ring[5]) >> 2)
        up = i16(i16(ring[1] + 2 * ring[2] + ring[3] - ring[5] - 2 * ring[6] - ring[7]) >> 2)
        x, y = _size(right), _size(up)
        large, small = max(x, y), min(x, y)
        turn = _ZERO
        for k in range(4):
            turn = i16(turn + (u16(64 * small) > u16(TANGENTS[k] * large)))
        turn = i16(8 - turn) if y > x else turn
        turn = i16((16 - turn) & 15) if (right < 0) != (up < 0) else turn
        length = max(large, i16(large - (large >> 3) + (small >> 1)))  # within 3% of the hypotenuse
        out[i] = 6 * turn + _rank(length, SLOPE_EDGES)


@kernel
def _count_texture(above: Ints, middle: Ints, below: Ints, columns: int, classes: Ints, counts: Ints) -> None:
    codes = np.empty((5, len(middle)), u16)
    _sign_codes(above, middle, below, codes[0], codes[1])
    _ternary_codes(above, middle, below, i16(FAINT), codes[2])
    _ternary_codes(above, middle, below, i16(STRONG), codes[3])
    _slope_codes(above, middle, below, codes[4])
    rows = len(middle) // columns
    for row in range(rows):
        for part in range(3):
            zone, start, stop = _span(row, rows, part, columns - 2)
            for i in range(np.uint64(row * columns + start), np.uint64(row * columns + stop)):
                pair = _class_pair(classes, codes[0, i])
                counts[np.uint64(_PATTERN + 4 * pair + (codes[1, i] & 255))] += 1
                counts[np.uint64(_SPOT + (codes[1, i] >> 8))] += 1
                counts[np.uint64(_FAINT + _class_pair(classes, codes[2, i]))] += 1
                counts[np.uint64(_STRONG + _class_pair(classes, codes[3, i]))] += 1
                counts[np.uint64(_SLOPE + 96 * zone + codes[4, i])] += 1


@inline
def _class_pair(classes: Ints, code: u16) -> np.int64:
    return 10 * np.int64(classes[code & 255]) + np.int64(classes[code >> 8])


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
    codes = np.empty(size, u16)
    for gap, skipped in ((2, 2), (2 * columns, 0)):
        y0, u0, v0, y1, u1, v1 = (
            planes[0],
            planes[1],
            planes[2],
            planes[0, gap:],
            planes[1, gap:],
            planes[2, gap:],
        )
        for i in range(size - gap):
            luma, blue, red = i16(y1[i] - y0[i]), i16(u1[i] - u0[i]), i16(v1[i] - v0[i])
            blue, red = (i16(-blue), i16(-red)) if luma < 0 else (blue, red)
            hue = 5 * _signed_rank(blue, COLOUR_STEP_EDGES) + _signed_rank(red, COLOUR_STEP_EDGES)
            codes[i] = 25 * _rank(_size(luma), LUMA_STEP_EDGES) + hue
        for start in range(0, size - gap, columns):
            for i in range(np.uint64(start), np.uint64(start + columns - skipped)):
                counts[np.uint64(_STEP + codes[i])] += 1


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
    for i in range(len(luma)):
        r, g, b = u16(flat[3 * i]), u16(flat[3 * i + 1]), u16(flat[3 * i + 2])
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


@kernel
def count(pixels: Pixels, classes: Ints, hues: Ints) -> Ints:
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
    _count_texture(even, odd, even[columns:], columns, classes, counts[0])
    for level in range(1, LEVELS):
        planes, columns = _halve(planes, columns), columns // 2
        luma = planes[0]
        _count_texture(luma, luma[columns:-columns], luma[2 * columns :], columns, classes, counts[level])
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
def spectral_values(
    pixels: Pixels, classes: Ints, hues: Ints, waves: Floats, sources: Ints, targets: Ints, ends: Ints
) -> Pixels:
    """255 times the square roots of the shares.

    Count `sources[i]` is added to value `targets[i]`, and `ends` closes each histogram. The direction shapes of
    the levels follow the last histogram.
    """
    counts = count(pixels, classes, hues)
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
