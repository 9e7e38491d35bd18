"""Less of a long list or of a number's digits, where people would see no difference."""

from typing import Any

import numpy as np

from pixkin.arrays import Array, Floats


def spread(rows: Array, most: int) -> Array:
    """At most so many rows, evenly spaced."""
    return rows[:: max(1, -(-len(rows) // most))]


def rounded(values: Floats, digits: int = 4) -> Any:
    """Nested lists of Python floats. They are widened first, since few short decimals can be held in float32."""
    return values.astype(np.float64).round(digits).tolist()
