"""Showing samples of more than 8 bits, and float samples.

Such data rarely fill their type: a camera writes 10 or 12 bits into 16, and a thermal frame spans a few hundred steps
around 30,000. So each picture is stretched from its own darkest sample to its own brightest. That does not depend on
the data's gain or offset, so a brighter picture never looks darker. What the stretch hides, the samples' mean, is kept
beside the pixels as the picture's *level*.
"""

import math

import numpy as np
from PIL import Image

from pixkin.arrays import Array, Floats, Pixels
from pixkin.errors import ImageError

LEVEL = "pixkin level"  # the key of the level in the `info` of an image from `to_eight_bits`

_OPAQUE_LEVELS = (1.0, 255.0, 1023.0, 4095.0, 16383.0, 65535.0)
_SAMPLED = 250_000  # about this many samples decide the range
_BAND_SAMPLES = 4_000_000  # scaled at a time, so that a huge picture is never copied whole as floats
_TAIL = 0.001  # the share of the samples at each end that may be hot or dead pixels
_FAR_OUT = 0.25  # how far past the rest they must lie to be taken for that, as a share of the rest's span
_FEWEST_VALUES = 16  # with fewer different ones, as in a mask, every value counts


def _sampled(samples: Array) -> Floats:
    """Some of the finite samples, with the two extremes."""
    step = max(1, math.isqrt(samples.size // _SAMPLED)) | 1
    values = np.ma.compressed(samples[::step, ::step]).astype(np.float64)
    if step > 1 and not np.ma.is_masked(samples):  # a few stars on black can fall between the sampled pixels
        values = np.append(values, [np.fmin.reduce(samples, axis=None), np.fmax.reduce(samples, axis=None)])
    finite: Floats = values[np.isfinite(values)]
    return finite


def _span(values: Floats) -> tuple[float, float]:
    """The least and the greatest value, leaving out marks for "no data" and hot pixels that lie far from the rest."""
    low, high = float(values.min()), float(values.max())
    inner = values[(values > low) & (values < high)]
    if len(np.unique(inner[:: max(1, inner.size // 4096)])) < _FEWEST_VALUES:
        return low, high
    first, last = np.quantile(inner, [_TAIL, 1 - _TAIL]).tolist()
    reach = _FAR_OUT * (last - first)
    return first if low < first - reach else low, last if high > last + reach else high


def to_eight_bits(samples: Array, *, alpha: bool = False, rendered: bool = False) -> Image.Image:
    """An image of `samples`, (rows, columns[, bands]), whose last band is opacity if `alpha`.

    Of three or more other bands the first three are red, green and blue. Two are shown as red and green. Samples that
    are NaN or masked are black. A `rendered` picture, such as one with a colour profile, is meant for a screen as it
    is: it is shown in the whole range of its type, which for floats is 0 to 1.
    """
    if samples.dtype.kind not in "buif":
        raise ImageError(f"samples of type {samples.dtype} cannot be shown as a picture")
    samples = samples if samples.ndim == 3 else samples[..., None]
    colour = (samples[..., :-1] if alpha else samples)[..., :3]
    bands = colour.shape[2]
    shown = np.zeros((*samples.shape[:2], (1 if bands == 1 else 3) + alpha), np.uint8)
    black, white = 0.0, float(np.iinfo(samples.dtype).max) if samples.dtype.kind in "ui" else 1.0
    level = None
    if not rendered and samples.dtype not in (np.uint8, bool) and (values := _sampled(colour)).size:
        low, high = _span(values)
        level = float(values[(values >= low) & (values <= high)].mean())
        black, white = (low, high) if high > low else (black, white)
    _scale(colour, shown[..., :bands], black, white)
    if alpha:
        opacity = samples[..., -1]
        top = np.fmax.reduce(np.asarray(opacity), axis=None)
        _scale(opacity, shown[..., -1], 0, next((level for level in _OPAQUE_LEVELS if top <= level), top))
    image = Image.fromarray(shown[..., 0] if shown.shape[2] == 1 else shown)
    image.info[LEVEL] = level if level is not None and math.isfinite(level) else None
    return image


def _scale(samples: Array, out: Pixels, low: float, high: float) -> None:
    rows = max(1, _BAND_SAMPLES // samples[0].size)
    for top in range(0, len(samples), rows):
        part = samples[top : top + rows]
        with np.errstate(over="ignore", invalid="ignore"):
            band = np.subtract(np.asarray(part), low, dtype=np.result_type(samples, np.float32))
            band *= 255 / (high - low)
        if np.ma.is_masked(part):
            band[np.ma.getmaskarray(part)] = 0
        out[top : top + rows] = np.rint(np.fmin(np.fmax(band, 0, out=band), 255, out=band), out=band)
