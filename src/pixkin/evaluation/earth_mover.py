"""The paper's colour baseline: an adaptive histogram of eight colours, compared by the earth mover's distance."""

import numpy as np
from PIL import Image

from pixkin.arrays import Floats, Pixels
from pixkin.compiled import kernel
from pixkin.descriptors.protocol import Block
from pixkin.images.picture import Picture
from pixkin.parallel import ordered_map

_COLOURS = 8
_NOTHING = 1e-9  # amounts and gains below this are rounding errors
_XYZ_OF_RGB = np.array([[0.412453, 0.357580, 0.180423], [0.212671, 0.715160, 0.072169], [0.019334, 0.119193, 0.950227]])
_D65 = np.array([0.95047, 1, 1.08883])


class ColourSignature:
    """For each colour: its share of the pixels, then L, a and b, shifted to be positive."""

    name = "colour-signature"
    settings = "1"
    area = 4096
    dtype = np.float32
    blocks = tuple(Block(f"colour {number}", ("share", "L", "a", "b")) for number in range(_COLOURS))

    def describe(self, picture: Picture) -> Floats:
        """Quantise the picture to eight colours, and give four values for each."""
        reduced = Image.fromarray(picture.resized(48, 48)).quantize(_COLOURS, kmeans=1)
        palette = np.resize(np.array(reduced.getpalette(), np.uint8), (_COLOURS, 3))
        shares = np.array(reduced.histogram()[:_COLOURS]) / 48**2
        return np.column_stack([shares, lab_of(palette) + 128]).ravel()


def lab_of(colours: Pixels) -> Floats:
    """CIE L*a*b* of some rows of 8-bit sRGB."""
    values = colours / 255
    xyz = np.where(values > 0.04045, ((values + 0.055) / 1.055) ** 2.4, values / 12.92) @ _XYZ_OF_RGB.T / _D65
    x, y, z = np.where(xyz > 0.008856, np.cbrt(xyz), 7.787 * xyz + 16 / 116).T
    return np.column_stack([116 * y - 16, 500 * (x - y), 200 * (y - z)])


def earth_mover_distances(signatures: Floats) -> Floats:
    """Between every two rows of `ColourSignature` values."""
    table = signatures.reshape(len(signatures), -1, 4).astype(np.float64)
    lower = np.array(list(ordered_map(lambda row: _to_earlier(table, row), range(len(table)), None)))
    distances: Floats = lower + lower.T
    return distances


@kernel
def _to_earlier(table: Floats, row: int) -> Floats:
    distances = np.zeros(len(table), np.float32)
    size = table.shape[1]
    cost = np.zeros((size, size))
    for other in range(row):
        for i in range(size):
            for j in range(size):
                squares = 0.0
                for axis in range(1, 4):
                    squares += (table[row, i, axis] - table[other, j, axis]) ** 2
                cost[i, j] = np.sqrt(squares)
        distances[other] = _transport(table[row, :, 0].copy(), table[other, :, 0].copy(), cost)
    return distances


@kernel
def _transport(supply: Floats, demand: Floats, cost: Floats) -> float:
    """The least cost of moving `supply` to `demand`, by successive shortest paths. Overwrites both."""
    size = len(supply)
    flow = np.zeros((size, size))
    to_source, to_sink = np.empty(size), np.empty(size)
    via_sink, via_source = np.empty(size, np.int64), np.empty(size, np.int64)
    total = 0.0
    while True:
        for i in range(size):
            to_source[i], to_sink[i], via_sink[i] = 0.0 if supply[i] > _NOTHING else np.inf, np.inf, -1
        changed = True
        while changed:  # Bellman and Ford; earlier flow may be sent back at a negative cost
            changed = False
            for i in range(size):
                for j in range(size):
                    if to_source[i] + cost[i, j] < to_sink[j] - _NOTHING:
                        to_sink[j], via_source[j] = to_source[i] + cost[i, j], i
            for i in range(size):
                for j in range(size):
                    if flow[i, j] > _NOTHING and to_sink[j] - cost[i, j] < to_source[i] - _NOTHING:
                        to_source[i], via_sink[i], changed = to_sink[j] - cost[i, j], j, True
        end, shortest = -1, np.inf
        for j in range(size):
            if demand[j] > _NOTHING and to_sink[j] < shortest:
                end, shortest = j, to_sink[j]
        if end < 0:
            return total
        amount, source = demand[end], via_source[end]
        while via_sink[source] >= 0:
            amount = min(amount, flow[source, via_sink[source]])
            source = via_source[via_sink[source]]
        amount = min(amount, supply[source])
        supply[source] -= amount
        demand[end] -= amount
        total += amount * shortest
        while end >= 0:
            source = via_source[end]
            flow[source, end] += amount
            end = via_sink[source]
            if end >= 0:
                flow[source, end] -= amount
