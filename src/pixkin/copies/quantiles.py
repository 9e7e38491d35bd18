"""Quantiles of a few thousand values, where NumPy's own spend most of their time on checks, and hold the GIL."""

import numpy as np

from pixkin.arrays import Array


def quantile(values: Array, share: float) -> float:
    """As `np.quantile`, of at least one value, none of which is NaN."""
    ordered, at = np.sort(values, axis=None), share * (values.size - 1)
    low, high = ordered.item(int(at)), ordered.item(min(int(at) + 1, values.size - 1))
    return float(low + (high - low) * (at % 1))


def median(values: Array) -> float:
    """As `np.median`, of such values."""
    return quantile(values, 0.5)
