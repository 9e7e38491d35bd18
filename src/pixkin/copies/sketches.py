"""What stored sketches can tell: which images might be copies, and how the two align."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy.fft import dctn
from scipy.ndimage import gaussian_filter

from pixkin.arrays import Array, Floats, Ints, Pixels
from pixkin.copies.kernels import pair_up
from pixkin.descriptors.sketch import COLOUR_SIDE, SIDE, turned
from pixkin.factors.algebra import by_parts

_LUMA = SIDE * SIDE
_BLUR = 0.8  # the sigma of the Gaussian that smooths a sketch, in its own pixels
_FLAT = 0.6  # the standard deviation, in levels, under which a sketch is blank
_FREQUENCIES = 6  # of the cosine transform, across and down, that go into a key
_WORTH_CROPPING = 0.3  # the correlation of two whole sketches from which crops are tried
_WORTH_ALIGNING = 0.88  # that of the best crop from which it is aligned
_ALIGNED = 0.96  # that of two aligned sketches from which their pictures may be copies
# Two pictures of which each shows a strip that the other lacks are no copies. A smooth picture fits itself nearly
# as well when shifted, so that is trusted only under a correlation of _CLOSE, and from a spread of _FAINT levels.
_MOST_OVERHANG, _CLOSE, _FAINT = 0.02, 0.99, 12
_NEARLY_EQUAL = 1  # levels by which the sketches of equal pixels may differ, since formats reduce in different ways


def _crops() -> Floats:
    """The fits that are tried, the whole picture first."""
    sides = [(1, 1), (0.95, 0.95), (0.9, 0.9), (0.85, 0.85), (0.8, 0.8), (1, 0.88), (0.88, 1)]
    fits = [
        (x, y, left * (1 - x) / 2, top * (1 - y) / 2)
        for x, y in sides
        for left, top in (product((0, -1, 1), repeat=2) if min(x, y) in (0.9, 0.88, 0.8) else [(0, 0)])
    ]
    return np.array(list(dict.fromkeys(fits)))


_CROPS = _crops()
_TURNS = np.array([turned(np.arange(_LUMA).reshape(SIDE, SIDE), turn).ravel() for turn in range(8)], np.uint8)


def overhang(fits: Floats) -> Floats:
    """For each fit, the share of a side that each picture shows beyond the other: the lesser of the two."""
    scales, shifts = (fits[..., :2] - 1) / 2, fits[..., 2:]
    beyond = np.concatenate([scales + shifts, scales - shifts], axis=-1)  # of the second, past each edge of the first
    return np.asarray(np.minimum(beyond.max(axis=-1), -beyond.min(axis=-1)))


@dataclass(frozen=True, slots=True)
class Placement:
    """The second picture, after its `turn`, lies on the first by `fit`; or the other way round if `swapped`."""

    swapped: bool
    turn: int
    fit: Floats


class Sketches:
    """The stored sketches of some images, one a row. Copies have nearby `keys`, so a search of those finds pairs."""

    def __init__(self, values: Pixels) -> None:
        self._luma = values[:, :_LUMA]
        self._colour = values[:, _LUMA:].reshape(-1, 2, COLOUR_SIDE, COLOUR_SIDE)
        self._smooth, self.keys = by_parts(self._smoothed, len(values)), by_parts(self._keys, len(values))
        spreads = by_parts(lambda part: self._luma[part].std(axis=1, dtype=np.float32), len(values))
        self._sums = self._smooth.sum(axis=1, dtype=np.int32)
        self._flat, self._faint = spreads < _FLAT, spreads < _FAINT

    def _smoothed(self, part: slice) -> Pixels:
        """Blurred luma. A crop shifts the sampling grid, which changes the finest pattern of a sketch entirely."""
        luma = self._luma[part].reshape(-1, SIDE, SIDE).astype(np.float32)
        return np.asarray(gaussian_filter(luma, (0, _BLUR, _BLUR), mode="nearest").round(), np.uint8).reshape(-1, _LUMA)

    def _keys(self, part: slice) -> Floats:
        """Vectors that lie close for copies, however those are turned, resized or brightened.

        Mirroring changes only the signs of a cosine transform, which are dropped. Transposing swaps its entries in
        pairs, so each pair is sorted. The mean and spread of the colours, and the mean luma, are appended.
        """
        luma = self._luma[part].reshape(-1, SIDE, SIDE).astype(np.float32)
        waves = (
            np.abs(dctn(luma, axes=(1, 2), norm="ortho"))[:, :_FREQUENCIES, :_FREQUENCIES]
            / (SIDE * (luma.std(axis=(1, 2)) + 1))[:, None, None]
        )
        rows, columns = np.triu_indices(_FREQUENCIES)
        across, down = waves[:, rows[1:], columns[1:]], waves[:, columns[1:], rows[1:]]
        colour = self._colour[part].reshape(len(luma), 2, -1) - np.float32(128)
        tone = np.hstack([colour.mean(axis=2), colour.std(axis=2), luma.mean(axis=(1, 2))[:, None] / 8]) / 60
        return np.hstack([np.maximum(across, down), np.minimum(across, down)[:, rows[1:] != columns[1:]], tone])

    def _paired(self, pairs: Ints, enough: float = np.inf) -> Floats:
        """The rows of `pair_up`, with no alignment once a correlation is `enough`. Two blank sketches always match."""
        thresholds = np.array([_WORTH_CROPPING, _WORTH_ALIGNING, enough])
        found = pair_up(self._smooth, np.ascontiguousarray(pairs, np.int64), _CROPS, _TURNS, thresholds)
        found[self._flat[pairs[:, 0]] & self._flat[pairs[:, 1]]] = (1, 0, *_CROPS[0])
        return found

    def plausible(self, pairs: Ints) -> Ints:
        """Those pairs in which the second might be the first, or a crop of it. Quickest if sorted."""
        found = self._paired(pairs, _CLOSE)
        rows = np.flatnonzero(found[:, 0] >= _ALIGNED)
        is_nested = (overhang(found[rows, 2:]) <= _MOST_OVERHANG) | self._faint[pairs[rows, 0]]
        passing = self._nearly_equal(pairs)
        passing[rows] |= is_nested | (found[rows, 0] >= _CLOSE)
        kept: Ints = pairs[passing]
        return kept

    def _nearly_equal(self, pairs: Ints) -> Array:
        near = abs(self._sums[pairs[:, 0]] - self._sums[pairs[:, 1]]) <= _NEARLY_EQUAL * _LUMA
        gaps = self._smooth[pairs[near, 0]].astype(np.int16) - self._smooth[pairs[near, 1]]
        near[near] = abs(gaps).max(axis=1) <= _NEARLY_EQUAL
        return np.asarray(near)

    def twins(self) -> list[Ints]:
        """The sets of rows whose luma is the same to the last level."""
        hashes = np.fromiter((hash(row.tobytes()) for row in self._luma), np.int64, len(self._luma))
        _, sets, counts = np.unique(hashes, return_inverse=True, return_counts=True)
        rows = np.flatnonzero(counts[sets] > 1)
        rows = rows[np.argsort(sets[rows], kind="stable")]
        return np.split(rows, np.flatnonzero(np.diff(sets[rows])) + 1)

    def placed(self, pairs: Ints) -> Iterator[tuple[list[int], Placement | None]]:
        """Those of these pairs that might be copies, and how. None leaves only equal pixels possible."""
        found = self._paired(np.concatenate([pairs, pairs[:, ::-1]]))
        for pair, direct, reverse in zip(pairs.tolist(), found, found[len(pairs) :], strict=False):
            swapped = bool(reverse[0] > direct[0])
            best = reverse if swapped else direct
            if best[0] >= _ALIGNED:
                yield pair, Placement(swapped, int(best[1]), best[2:])
            elif self._nearly_equal(np.array([pair]))[0]:
                yield pair, None
