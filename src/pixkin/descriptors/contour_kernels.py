"""Contours by Canny's method, and their approximation by line segments and circular arcs."""

import math

import numpy as np

from pixkin.arrays import Floats, Ints, Pixels
from pixkin.compiled import kernel

_WEAK, _STRONG = 4.0, 10.0  # gradients, in grey levels a pixel
_TOLERANCE = 1.3  # pixels by which a contour may leave its segment or arc
_SHORTEST_SEGMENT, _SHORTEST_ARC = 8, 10
_FLATTEST = 0.6  # radians; an arc that turns less is a segment with a rounded end
# Steps to the 8 neighbours, the straight ones first so that a staircase leaves no pixel behind.
_STEPS = ((0, 1), (1, 0), (0, -1), (-1, 0), (1, 1), (1, -1), (-1, -1), (-1, 1))


@kernel
def _blur_down(plane: Floats) -> Floats:
    """A binomial blur of each column, about a Gaussian of 1 pixel. Returns the result transposed."""
    rows, columns = plane.shape
    out = np.empty((columns, rows), np.float32)
    for y in range(rows):
        far_up, up, own = plane[max(y - 2, 0)], plane[max(y - 1, 0)], plane[y]
        down, far_down = plane[min(y + 1, rows - 1)], plane[min(y + 2, rows - 1)]
        for x in range(columns):
            out[x, y] = (far_up[x] + far_down[x] + 4 * (up[x] + down[x]) + 6 * own[x]) / 16
    return out


@kernel
def find_edges(grey: Floats) -> Pixels:
    """0 off the contours, 1 on a weak one and 2 on a strong one. The border is always 0."""
    smooth = _blur_down(_blur_down(grey))
    rows, columns = smooth.shape
    slope, edges = np.zeros((rows, columns), np.float32), np.zeros((rows, columns), np.uint8)
    for y in range(1, rows - 1):
        for x in range(1, columns - 1):
            across, down = smooth[y, x + 1] - smooth[y, x - 1], smooth[y + 1, x] - smooth[y - 1, x]
            slope[y, x] = np.sqrt(across * across + down * down) / 2
    for y in range(1, rows - 1):
        for x in range(1, columns - 1):
            own = slope[y, x]
            if own >= _WEAK:
                # Compared along the nearer axis only, which leaves lines one pixel thin.
                wide = int(abs(smooth[y, x + 1] - smooth[y, x - 1]) >= abs(smooth[y + 1, x] - smooth[y - 1, x]))
                if own > slope[y - 1 + wide, x - wide] and own >= slope[y + 1 - wide, x + wide]:
                    edges[y, x] = 2 if own >= _STRONG else 1
    return edges


@kernel
def _follow(edges: Pixels, chain: Ints, at: int, way: int) -> int:
    """Extend `chain` from position `at` by `way`, clearing each pixel that it takes. Returns the last position."""
    while True:
        for down, across in _STEPS:
            y, x = chain[at, 0] + down, chain[at, 1] + across
            if edges[y, x]:
                edges[y, x], at = 0, at + way
                chain[at, 0], chain[at, 1] = y, x
                break
        else:
            return at


@kernel
def _farthest(points: Ints) -> tuple[int, float]:
    """The point farthest from the segment between the first and the last, and its distance."""
    down, across = points[-1, 0] - points[0, 0], points[-1, 1] - points[0, 1]
    best, most = len(points) // 2, 0.0
    for i in range(1, len(points) - 1):
        y, x = points[i, 0] - points[0, 0], points[i, 1] - points[0, 1]
        along = min(max((y * down + x * across) / max(down * down + across * across, 1), 0.0), 1.0)
        gap = (y - along * down) ** 2 + (x - along * across) ** 2
        if gap > most:
            best, most = i, gap
    return best, math.sqrt(most)


@kernel
def _arc(points: Ints) -> tuple[float, float]:
    """The length and radius of the least-squares circle's arc, or zeros if the points do not follow one."""
    mean_y = mean_x = yy = xx = xy = ry = rx = 0.0
    for i in range(len(points)):
        mean_y, mean_x = mean_y + points[i, 0] / len(points), mean_x + points[i, 1] / len(points)
    for i in range(len(points)):
        y, x = points[i, 0] - mean_y, points[i, 1] - mean_x
        yy, xx, xy = yy + y * y, xx + x * x, xy + x * y
        ry, rx = ry + y * (x * x + y * y) / 2, rx + x * (x * x + y * y) / 2
    if xx * yy - xy * xy < 1e-6:
        return 0.0, 0.0
    centre_y, centre_x = (ry * xx - rx * xy) / (xx * yy - xy * xy), (rx * yy - ry * xy) / (xx * yy - xy * xy)
    radius = math.sqrt(centre_y**2 + centre_x**2 + (xx + yy) / len(points))
    turned = last_y = last_x = 0.0
    for i in range(len(points)):
        y, x = points[i, 0] - mean_y - centre_y, points[i, 1] - mean_x - centre_x
        if abs(math.sqrt(x * x + y * y) - radius) > _TOLERANCE:
            return 0.0, 0.0
        turned, last_y, last_x = turned + (last_x * y - last_y * x) / radius**2, y, x
    return abs(turned) * radius, radius


@kernel
def _opened(points: Ints) -> Ints:
    """A closed contour, made to start and end at its outermost point, which is a corner if it has any."""
    count = len(points)
    mean_y, mean_x, most = 0.0, 0.0, 0.0
    for i in range(count):
        mean_y, mean_x = mean_y + points[i, 0] / count, mean_x + points[i, 1] / count
    start = 0
    for i in range(count):
        gap = (points[i, 0] - mean_y) ** 2 + (points[i, 1] - mean_x) ** 2
        if gap > most:
            start, most = i, gap
    opened = np.empty((count + 1, 2), np.int64)
    for i in range(count + 1):
        opened[i, 0], opened[i, 1] = points[(start + i) % count, 0], points[(start + i) % count, 1]
    return opened


@kernel
def _corners(points: Ints) -> Ints:
    """Douglas and Peucker's polygon: the ends, and the points between which the contour is straight."""
    corners, pending = np.empty(len(points) + 1, np.int64), np.empty(len(points) + 1, np.int64)
    corners[0], pending[0], found, waiting = 0, len(points) - 1, 1, 1
    while waiting:
        split, gap = _farthest(points[corners[found - 1] : pending[waiting - 1] + 1])
        if gap > _TOLERANCE:
            pending[waiting], waiting = corners[found - 1] + split, waiting + 1
        else:
            corners[found], found, waiting = pending[waiting - 1], found + 1, waiting - 1
    return corners[:found]


@kernel
def _trace(edges: Pixels, y: int, x: int, chain: Ints) -> Ints:
    middle = len(chain) // 2
    edges[y, x], chain[middle, 0], chain[middle, 1] = 0, y, x
    last = _follow(edges, chain, middle, 1)
    points = chain[_follow(edges, chain, middle, -1) : last + 1]
    closed = abs(points[0, 0] - points[-1, 0]) + abs(points[0, 1] - points[-1, 1]) <= 3
    return _opened(points) if closed and len(points) > _SHORTEST_ARC else points


@kernel
def approximate(edges: Pixels) -> tuple[Floats, Floats]:
    """Segments as (length, direction in radians) and arcs as (length, radius). Overwrites `edges`.

    A contour grows from a strong pixel along weak ones too. It is cut into straight sides, and neighbouring sides
    are joined again for as long as they make one segment or one arc.
    """
    chain = np.empty((2 * edges.size, 2), np.int64)
    segments, arcs = np.empty((edges.size, 2)), np.empty((edges.size, 2))
    straight, curved = 0, 0
    for y in range(edges.shape[0]):
        for x in range(edges.shape[1]):
            if edges[y, x] != 2:
                continue
            points = _trace(edges, y, x, chain)
            corners, start = _corners(points), 0
            while start < len(corners) - 1:
                stop, length, radius = start + 1, 0.0, 0.0
                while stop < len(corners) - 1:
                    longer = points[corners[start] : corners[stop + 1] + 1]
                    arc = (0.0, 0.0)
                    if _farthest(longer)[1] > _TOLERANCE:
                        arc = _arc(longer)
                        if arc[0] == 0:
                            break
                    stop, length, radius = stop + 1, arc[0], arc[1]
                first, last = points[corners[start]], points[corners[stop]]
                up, across = first[0] - last[0], last[1] - first[1]
                if length >= max(_SHORTEST_ARC, _FLATTEST * radius):
                    arcs[curved, 0], arcs[curved, 1], curved = length, radius, curved + 1
                elif math.hypot(up, across) >= _SHORTEST_SEGMENT:
                    segments[straight, 0], segments[straight, 1] = math.hypot(up, across), math.atan2(up, across)
                    straight += 1
                start = stop
    return segments[:straight], arcs[:curved]
