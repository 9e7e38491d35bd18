"""The loops of comparing two decoded pictures."""

import numpy as np

from pixkin.arrays import Floats, Ints, Pixels, Scalar
from pixkin.compiled import inline, kernel, summing_kernel
from pixkin.copies.kernels import align, warp

_TILES = 8  # across and down; also the grid of the colours
_LEAST_CORRELATION = 0.9  # of two copies' luma, once aligned
_LEAST_AGREEMENT = 0.88  # the least correlation of their gradients
_WORST_TILE = 0.25  # the most that any tile's gradients may disagree, which rules out a local edit
_BURNT_OUT = 240  # the level above which a pixel may have lost its detail
_LARGEST_BRIGHTENING = 60  # levels; a greater difference is compared even where one picture is burnt out
_BLANK = 3  # levels that a blank frame may span, and that two blank frames' colours may differ by


@summing_kernel
def _resample_rows(lines: Floats, count: int) -> Floats:
    """The rows of `lines`, averaged down to `count` under a triangular window."""
    out, scale = np.zeros((count, lines.shape[1]), np.float32), len(lines) / count
    reach = max(scale, 1.0)
    for row in range(count):
        middle, total, target = (row + 0.5) * scale - 0.5, 0.0, out[row]
        first, last = (
            max(0, int(middle - reach) + 1 if middle >= reach else 0),
            min(len(lines), int(middle + reach) + 1),
        )
        for source in range(first, last):
            total += 1 - abs(source - middle) / reach
        for source in range(first, last):
            weight, line = np.float32((1 - abs(source - middle) / reach) / total), lines[source]
            for i in range(len(target)):
                target[i] += weight * line[i]
    return out


@summing_kernel
def shrink(pixels: Pixels, side: int) -> tuple[Floats, Floats]:
    """Reduce RGB pixels to luma, (side, side), and the mean colour of each tile, (_TILES, _TILES, 3)."""
    rows, columns, _ = pixels.shape
    flat, luma = pixels.ravel(), np.empty(rows * columns, np.float32)
    for i in range(len(luma)):
        weighted = np.int32(77 * flat[3 * i] + 150 * flat[3 * i + 1] + 29 * flat[3 * i + 2])  # BT.601, in 256ths
        luma[i] = np.float32(weighted) / np.float32(256)
    bands, lines = np.zeros((_TILES, 3 * columns), np.float32), pixels.reshape(rows, 3 * columns)
    colours = np.zeros((_TILES, _TILES, 3), np.float32)
    for y in range(_TILES):
        top, band = y * rows // _TILES, bands[y]
        bottom = max(top + 1, (y + 1) * rows // _TILES)
        for row in range(top, bottom):
            for i in range(len(band)):
                band[i] += lines[row, i]
        for x in range(_TILES):
            left = x * columns // _TILES
            right = max(left + 1, (x + 1) * columns // _TILES)
            for i in range(left, right):
                for channel in range(3):
                    colours[y, x, channel] += band[3 * i + channel]
            for channel in range(3):
                colours[y, x, channel] /= (bottom - top) * (right - left)
    return _transposed(_resample_rows(_transposed(_resample_rows(luma.reshape(rows, columns), side)), side)), colours


@summing_kernel
def _transposed(plane: Floats) -> Floats:
    out = np.empty((plane.shape[1], plane.shape[0]), np.float32)
    for y in range(plane.shape[1]):
        for x in range(plane.shape[0]):
            out[y, x] = plane[x, y]
    return out


@summing_kernel
def detail_agreement(moved: Floats, second: Floats, covered: tuple[int, int, int, int]) -> tuple[float, float]:
    """The correlation of two aligned pictures' gradients, and the disagreement of their worst tile, from 0 up.

    Where only one is burnt out, as after brightening, nothing is compared.
    """
    side = len(moved)
    # Three kinds of sum: the first picture's squared gradients, the second's, and their products.
    strips, sums = np.zeros((3, _TILES, side), np.float32), np.zeros((3, _TILES, _TILES))
    top, bottom, left, right = covered
    for y in range(top + 1, bottom - 1):
        above, row, below = moved[y - 1, left:], moved[y, left:], moved[y + 1, left:]
        over, line, under = second[y - 1, left:], second[y, left:], second[y + 1, left:]
        for kind in range(3):
            strip = strips[kind, y * _TILES // side, left + 1 :]
            for x in range(right - left - 2):
                a, b = row[x + 2] - row[x], line[x + 2] - line[x]  # each picture's gradient across
                c, d = below[x + 1] - above[x + 1], under[x + 1] - over[x + 1]  # and down
                product = a * a + c * c if kind == 0 else b * b + d * d if kind == 1 else a * b + c * d
                level, other_level = row[x + 1], line[x + 1]
                alike = (level > _BURNT_OUT) == (other_level > _BURNT_OUT)
                comparable = alike | (abs(level - other_level) > _LARGEST_BRIGHTENING)
                strip[x] += product if comparable else np.float32(0)
    for x in range(side):
        for kind in range(3):
            for y in range(_TILES):
                sums[kind, y, x * _TILES // side] += strips[kind, y, x]
    own, other, both = sums[0].sum(), sums[1].sum(), sums[2].sum()
    gain, worst = np.sqrt((other + 1) / (own + 1)), 0.0
    # Added to each tile's energy, so that a nearly flat tile cannot disagree through noise alone.
    noise = 60 * (side / _TILES) ** 2 + 0.2 * other / _TILES**2
    for y in range(_TILES):
        for x in range(_TILES):
            energy = gain * gain * sums[0, y, x] + sums[1, y, x]
            worst = max(worst, (energy - 2 * gain * sums[2, y, x]) / (energy + noise))
    return both / (np.sqrt(own * other) + 0.1 * side * side), worst


@summing_kernel
def _colour_gap(whole: Floats, part: Floats, fit: Floats) -> float:
    """Over 1 if the hues differ, as when one picture is a grey or recoloured version of the other."""
    plane, moved = np.empty((_TILES, _TILES), np.float32), np.empty((_TILES, _TILES), np.float32)
    own, other, gap = 0.0, 0.0, 0.0
    for channel in (0, 2):
        for y in range(_TILES):
            for x in range(_TILES):
                plane[y, x] = whole[y, x, channel] - whole[y, x, 1]
        warp(plane, fit, moved)
        for y in range(_TILES):
            for x in range(_TILES):
                hue = part[y, x, channel] - part[y, x, 1]
                own, other, gap = own + moved[y, x] ** 2, other + hue**2, gap + (moved[y, x] - hue) ** 2
    return float(np.sqrt(gap) / (0.25 * (np.sqrt(own) + np.sqrt(other)) + 4 * _TILES))


@kernel
def widest_span(pixels: Pixels) -> int:
    """The levels from the darkest RGB pixel to the brightest, in the band where they are most."""
    lines = pixels.reshape(len(pixels), 3 * pixels.shape[1])
    low, high = lines[0].copy(), lines[0].copy()
    for line in lines:
        for i in range(len(line)):
            low[i], high[i] = min(low[i], line[i]), max(high[i], line[i])
    for i in range(3, len(low)):
        low[i % 3], high[i % 3] = min(low[i % 3], low[i]), max(high[i % 3], high[i])
    return int(max(high[0] - low[0], high[1] - low[1], high[2] - low[2]))


@kernel
def block_peaks(plane: Floats, side: int) -> Floats:
    """The largest magnitude in each block of this side."""
    rows, columns = plane.shape
    peaks = np.empty((-(-rows // side), -(-columns // side)), np.float32)
    for y in range(len(peaks)):
        line = np.zeros(peaks.shape[1] * side, np.float32)
        for row in plane[y * side : (y + 1) * side]:
            for x in range(columns):
                line[x] = abs(row[x]) if abs(row[x]) > line[x] else line[x]
        for x in range(peaks.shape[1]):
            peak = np.float32(0)
            for value in line[x * side : (x + 1) * side]:
                peak = value if value > peak else peak
            peaks[y, x] = peak
    return peaks


@kernel
def tally_levels(before: Pixels, after: Pixels, step: int, low: int, high: int) -> Ints:
    """Three rows with a sum for each level of `before`, over every `step`-th pixel across and down.

    They count its samples, count those that lie between `low` and `high` in `after`, and add up how far these rise.
    """
    sums = np.zeros((3, 256), np.int64)
    for y in range(0, before.shape[0], step):
        for x in range(0, before.shape[1], step):
            for band in range(3):
                old, new = before[y, x, band], np.int64(after[y, x, band])
                sums[0, old] += 1
                if low < new < high:
                    sums[1, old] += 1
                    sums[2, old] += new - old
    return sums


@inline
def _luma(red: Scalar, green: Scalar, blue: Scalar) -> Scalar:
    return np.float32(0.299) * red + np.float32(0.587) * green + np.float32(0.114) * blue


@kernel
def toned_planes(first: Pixels, curve: Floats, second: Pixels) -> Floats:
    """Four planes: the luma of `first` through a tone `curve`, that of `second`, and how far their Cr and Cb differ.

    These are by BT.601, as in JPEG.
    """
    planes = np.empty((4, first.shape[0], first.shape[1]), np.float32)
    for y in range(first.shape[0]):
        for x in range(first.shape[1]):
            red, green, blue = curve[first[y, x, 0]], curve[first[y, x, 1]], curve[first[y, x, 2]]
            own, other = _luma(red, green, blue), _luma(second[y, x, 0], second[y, x, 1], second[y, x, 2])
            planes[0, y, x], planes[1, y, x] = own, other
            planes[2, y, x] = np.float32(0.713) * ((second[y, x, 0] - other) - (red - own))
            planes[3, y, x] = np.float32(0.564) * ((second[y, x, 2] - other) - (blue - own))
    return planes


@summing_kernel
def _is_blank(plane: Floats) -> bool:
    for y in range(len(plane)):
        for x in range(len(plane)):
            if abs(plane[y, x] - plane[0, 0]) > _BLANK / 2:
                return False
    return True


@summing_kernel
def is_copy(whole: Floats, whole_colours: Floats, part: Floats, part_colours: Floats, fit: Floats) -> bool:
    """Whether `part` is a copy of `whole` or of a crop of it. Both come from `shrink`, and `fit` is refined in place.

    Two blank pictures need only the same colour. Others must agree in luma, in gradients, in every tile and in hue.
    """
    if _is_blank(whole) and _is_blank(part):
        gap = 0.0
        for own, other in zip(whole_colours.ravel(), part_colours.ravel()):  # noqa: B905
            gap = max(gap, float(abs(own - other)))
        return gap <= _BLANK
    moved = np.empty_like(whole)
    if align(whole, part, fit, 2, moved) < _LEAST_CORRELATION:
        return False
    agreement, worst = detail_agreement(moved, part, warp(whole, fit, moved))
    return agreement >= _LEAST_AGREEMENT and worst <= _WORST_TILE and _colour_gap(whole_colours, part_colours, fit) <= 1
