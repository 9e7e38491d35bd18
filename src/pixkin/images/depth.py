"""Showing samples of more than 8 bits, and float samples, without losing their contrast."""

import math

import numpy as np
from PIL import Image

from pixkin.arrays import Array, Pixels
from pixkin.errors import ImageError

_WHITE_LEVELS = (1.0, 255.0, 1023.0, 4095.0, 16383.0, 65535.0)
_SAMPLED = 250_000  # about this many samples decide the range
_BAND_SAMPLES = 4_000_000  # scaled at a time, so that a huge picture is never copied whole as floats


def display_range(samples: Array) -> tuple[float, float]:
    """The values to show as black and as white.

    Data that fill a fair part of a usual range (0 to 1, or 8 to 16 bits) are shown in that range, so that
    they look like their 8-bit export. Anything else is stretched.
    """
    step = max(1, math.isqrt(samples.size // _SAMPLED)) | 1
    values = samples[::step, ::step].astype(np.float64).ravel()
    if step > 1:  # a few stars on black can fall between the sampled pixels
        values = np.append(values, [np.fmin.reduce(samples, axis=None), np.fmax.reduce(samples, axis=None)])
    values = values[np.isfinite(values)]
    if not values.size:
        return 0.0, 1.0
    low, high = values.min(), values.max()
    # The two extremes are often marks for "no data" or "saturated", and the tails are hot pixels.
    inner = values[(values > low) & (values < high)]
    if len(np.unique(inner[:: max(1, inner.size // 4096)])) >= 16:
        tails = np.quantile(inner, [0.001, 0.999])
        if tails[1] > tails[0]:
            low, high = tails
    white = next((level for level in _WHITE_LEVELS if high <= level * 1.02), None)
    if white is not None and low >= -0.02 * white and (high - low >= white / 4 or high == low):
        return 0.0, white
    return (float(low), float(high)) if high > low else (float(low) - 1, float(low) + 1)


def to_eight_bits(samples: Array, *, alpha: bool = False) -> Image.Image:
    """An image of `samples`, (rows, columns[, bands]), whose last band is opacity if `alpha`.

    Of three or more other bands the first three are red, green and blue. Two are shown as red and green.
    """
    if samples.dtype.kind not in "buif":
        raise ImageError(f"samples of type {samples.dtype} cannot be shown as a picture")
    samples = np.atleast_3d(samples)
    colour = (samples[..., :-1] if alpha else samples)[..., :3]
    bands = colour.shape[2]
    shown = np.zeros((*samples.shape[:2], (1 if bands == 1 else 3) + alpha), np.uint8)
    _scale(colour, shown[..., :bands], *((0, 255) if samples.dtype == np.uint8 else display_range(colour)))
    if alpha:
        opacity = samples[..., -1]
        top = np.fmax.reduce(opacity, axis=None)
        _scale(opacity, shown[..., -1], 0, next((level for level in _WHITE_LEVELS if top <= level), top))
    return Image.fromarray(shown[..., 0] if shown.shape[2] == 1 else shown)


def _scale(samples: Array, out: Pixels, low: float, high: float) -> None:
    rows = max(1, _BAND_SAMPLES // samples[0].size)
    for top in range(0, len(samples), rows):
        with np.errstate(over="ignore", invalid="ignore"):
            band = np.subtract(samples[top : top + rows], low, dtype=np.result_type(samples, np.float32))
            band *= 255 / (high - low)
        out[top : top + rows] = np.rint(np.fmin(np.fmax(band, 0, out=band), 255, out=band), out=band)
