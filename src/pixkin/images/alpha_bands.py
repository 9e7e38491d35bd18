"""Telling opacity from a measured band, such as near infrared, that is only tagged as alpha."""

import numpy as np

from pixkin.arrays import Array

PROBED_ROWS = 64  # tell alpha from a band
_LEAST_MASK = 0.7  # the rest allows for soft edges
_DITHER = 0.015  # of full opacity: under four levels of 255


def is_mask(band: Array) -> bool:
    """Whether a band is nearly all clear or opaque, as no measurement is."""
    rows = band[:: max(1, len(band) // PROBED_ROWS)]
    opaque = rows == (1 if rows.dtype.kind in "bf" else np.iinfo(rows.dtype).max)
    return bool(opaque.any() and (opaque | (rows == 0)).mean() > _LEAST_MASK)


def is_measured_band(samples: Array, collar: bool = False) -> bool:
    """Whether the last band is a picture of the scene, such as near infrared, and not opacity.

    GDAL tags the fourth band of any 8-bit file as alpha. Real alpha is largely clear or opaque, or else smooth.
    A measured band is neither, and has the scene's texture. A map may have a `collar` of zeros.
    """
    rows = samples[:: max(1, len(samples) // PROBED_ROWS)]
    last = rows[..., -1]
    inside = rows.any(axis=2) if collar else np.ones(last.shape, bool)
    highest = float(np.fmax.reduce(last, axis=None))
    top = next((level for level in (1, 255, 65535) if highest <= level), highest)
    # The rest allows for clouds that saturate and for water that is black.
    if last.shape[1] < 8 or np.count_nonzero((last > 0) & (last < top)) <= 0.7 * np.count_nonzero(inside):
        return False
    steps = np.nan_to_num(np.diff(rows.astype(np.float64) / top, axis=1), posinf=0, neginf=0)
    own = steps[..., -1]
    # Texture turns from rising to falling again and again along a row, which a gradient or a glow does not.
    small, large = (np.count_nonzero(np.diff(own[np.abs(own) > least] > 0)) for least in (0, _DITHER))
    enough = len(rows) * max(6, last.shape[1] / 50)
    if small <= enough or large > enough:
        return bool(large > enough)
    # Small turns are a calm scene if they follow those of a colour, and otherwise a gradient's dither. Second
    # differences leave out a shared slope. Water, which is black in the infrared, and its shore are left out too.
    land = last > _DITHER * top
    bends = np.diff(steps, axis=1)[land[:, :-2] & land[:, 1:-1] & land[:, 2:]]
    products = bends.T @ bends
    return bool((products[-1, :-1] ** 2 > 0.25 * products[-1, -1] * products.diagonal()[:-1]).any())
