"""Narrowing a large collection down to the rows that may have the greatest products with a query.

A tree is of little use for a text, which is far from every picture and about equally so. But a product is a sum over
the principal axes, and for any one query most of it varies along a minority of them: those on which both the query
and the pictures' spread are large. So the vectors are stored one axis after another, in 4 bits a value, and a query
reads only its own axes. The caller then compares the shortlist in full.

A code counts steps from the mean. The step is the axis's spread times the row's own scale, so that nothing is clipped,
even in a picture that is unlike all the others. Such a picture's estimate is also the least certain, so rows are chosen
by their estimate plus its likely error.

In `codes`, the low half of each byte is of a row in the first half of the rows, and the high half of one in the second.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from pixkin.arrays import Array, Flags, Floats, Ints
from pixkin.factors.algebra import chunks
from pixkin.progress import Progress

_MIDDLE = 7.5  # the code, from 0 to 15, that stands for the mean
_CAUTION = 2  # standard errors that are added to each estimate
_USUAL_CODE = 2.3  # the standard deviation of some hundred normal values whose greatest is _MIDDLE


@dataclass(frozen=True)
class Shortlister:
    """Each row's scale, and the `codes`, of shape (axes, half the rows)."""

    scales: Floats
    codes: Array

    @classmethod
    def none(cls) -> "Shortlister":
        """For a collection that is small enough to be compared in full."""
        return cls(np.zeros(0, np.float32), np.zeros((0, 0), np.uint8))

    @classmethod
    def build(cls, whitened: Callable[[slice], Floats], shape: tuple[int, ...], progress: Progress) -> "Shortlister":
        """`whitened` gives some of the (rows, axes) coordinates, from the mean, in units of each axis's spread."""
        count, half = shape[0], -(-shape[0] // 2)
        scales, codes = np.zeros(count, np.float32), np.zeros((2 * half, shape[1]), np.uint8)
        for part in chunks(count):
            values = whitened(part)
            scales[part] = np.abs(values).max(axis=1).clip(min=1e-6) / _MIDDLE
            codes[part] = np.rint(values / scales[part, None] + _MIDDLE)
            progress("Indexing for words", part.stop, count)
        return cls(scales, np.ascontiguousarray((codes[:half] | codes[half:] << 4).T))

    def __len__(self) -> int:
        return len(self.scales)

    def shortlist(self, query: Floats, variances: Floats, count: int, allowed: Flags, covered: float) -> Ints:
        """About `count` of the allowed rows, in rising order, among which the greatest products probably are.

        The `query` is given on the principal axes, along which the rows have these `variances`. The axes that are
        read must hold the share `covered` of the products' variance.
        """
        from pixkin.search.kernels import GROUP, add_axes, best_rows

        loads = query * np.sqrt(variances)
        order = np.argsort(-np.abs(loads))
        # The widest axes mostly tell groups apart, while the best rows compete within one group. So no axis counts for
        # more than an axis of the mean variance would.
        held = np.cumsum((query**2 * variances.clip(max=variances.mean()))[order])
        needed = int(np.searchsorted(held, covered * held[-1])) + 1
        axes = order[:needed]
        # The weights are as great as they can be if every sum is to fit int16, even after they are rounded.
        gain = (np.iinfo(np.int16).max / _MIDDLE - needed) / max(np.abs(loads[axes]).sum(), 1e-20)
        weights = np.zeros(needed + -needed % GROUP, np.int16)  # the last group is filled up with weights of 0
        weights[:needed] = np.rint(gain * loads[axes])
        sums = np.full(2 * self.codes.shape[1], round(-_MIDDLE * weights.sum()), np.int16)
        add_axes(self.codes, np.resize(axes, len(weights)), weights, sums)

        error = gain * _USUAL_CODE * np.linalg.norm(loads[order[needed:]])
        estimates: Floats = sums[: len(self)] + np.float32(_CAUTION * error)
        estimates *= self.scales
        estimates *= np.float32(1 / max(8 * gain * np.linalg.norm(loads), 1e-20))  # 1 stands for 8 standard deviations
        return best_rows(estimates, allowed, count)
