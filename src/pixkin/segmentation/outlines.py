"""From the cells of a grid to polygons that are valid by the OGC's rules, which QuPath and QGIS both apply.

A patch is a set of cells that share sides. Its border is walked edge by edge. Where two of its cells meet only at a
corner, the walk crosses from one to the other, so that no ring touches itself: a hole touches the outer ring instead.
"""

from typing import TypeAlias

import numpy as np

from pixkin.arrays import Flags, Ints

Ring: TypeAlias = Ints
"""The (column, row) of each corner, with the first again at the end."""

# East, south, west and north: the step in (column, row). A cell's top is walked east, its right side south, and so on.
_STEPS = ((1, 0), (0, 1), (-1, 0), (0, -1))
_STARTS = ((0, 0), (1, 0), (1, 1), (0, 1))  # the corner of the cell at which each of those edges starts


def polygons(cells: Flags) -> list[list[Ring]]:
    """For each patch, its outer ring and then its holes. Outer rings run anticlockwise if y points up."""
    from scipy import ndimage

    patches, count = ndimage.label(cells)
    padded = np.pad(cells, 1)
    beyond = padded[:-2, 1:-1], padded[1:-1, 2:], padded[2:, 1:-1], padded[1:-1, :-2]
    edges: dict[tuple[int, int, int, int], None] = {}  # a set that keeps its order
    for way, ((right, down), other) in enumerate(zip(_STARTS, beyond, strict=True)):
        rows, columns = np.nonzero(cells & ~other)
        found = zip(patches[rows, columns].tolist(), (columns + right).tolist(), (rows + down).tolist(), strict=True)
        edges.update(((patch, x, y, way), None) for patch, x, y in found)
    rings: list[list[Ring]] = [[] for _ in range(count)]
    # A patch's first edge is the top of its highest cell, so its outer ring comes first.
    for first in list(edges):
        if first in edges:
            rings[first[0] - 1].append(_walk(edges, first))
    return rings


def _walk(edges: dict[tuple[int, int, int, int], None], first: tuple[int, int, int, int]) -> Ring:
    """Follow a ring from this edge, and take its edges out of `edges`."""
    patch, x, y, way = first
    corners = []
    while True:
        x, y = x + _STEPS[way][0], y + _STEPS[way][1]
        turned = next(each for each in ((way - 1) % 4, way, (way + 1) % 4) if (patch, x, y, each) in edges)
        if turned != way:
            corners.append((x, y))
        del edges[edge := (patch, x, y, way := turned)]
        if edge == first:
            return np.array([*corners, corners[0]])
