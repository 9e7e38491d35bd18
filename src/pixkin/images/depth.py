"""Showing samples of more than 8 bits, and float samples.

Such data rarely fill their type: a camera writes 10 or 12 bits into 16, and a thermal frame spans a few hundred steps
around 30,000. So each picture is stretched from its own darkest sample to its own brightest, short of any glare.
That does not depend on the data's gain or offset, so a brighter picture never looks darker. What the stretch hides, the
samples' mean, is kept beside the pixels as the picture's *level*.
"""

import math
from typing import TypeAlias

import numpy as np
from PIL import Image, ImageStat

from pixkin.arrays import Array, Floats, Pixels
from pixkin.errors import ImageError
from pixkin.images.choices import Choices

LEVEL = "pixkin level"  # the key of the level in the `info` of an image from `to_eight_bits`
STRETCH = "stretch"  # the name of the choice that `stretch_of` makes

Stretch: TypeAlias = tuple[float, float, float | None]

_OPAQUE_LEVELS = (1.0, 255.0, 1023.0, 4095.0, 16383.0, 65535.0)
_SAMPLED = 250_000  # about this many samples decide the range
_BAND_SAMPLES = 4_000_000  # scaled at a time, so that a huge picture is never copied whole as floats
_TAIL = 0.001  # the share of the samples at each end that may be hot or dead pixels
_FAR_OUT = 0.25  # how far past the rest they must lie to be taken for that, as a share of the rest's span
_FEWEST_VALUES = 16  # with fewer different ones, as in a mask, every value counts
# White is at most this many times as far from black as the brightest 2% begin, or in a scene the brightest 10%.
_HEADROOM, _SCENE_HEADROOM = 1.5, 2.5
_CLEAR_OF_NOISE = 6  # standard deviations: pure noise spans two between the quantiles that are compared
_FAINT = 0.02  # of the span of the darker 90%: differences under this are the skirts of objects, and no scene
# A 16-bit colour picture that spans this share of its type, with a mean over that one, is a photo and hides no level.
_FILLED, _DIM = 0.9, 0.1


def _sampled(samples: Array) -> Floats:
    """Some of the finite samples, with the two extremes."""
    step = max(1, math.isqrt(samples.size // _SAMPLED)) | 1
    values = np.ma.compressed(samples[::step, ::step]).astype(np.float64)
    if step > 1 and not np.ma.is_masked(samples):  # a few stars on black can fall between the sampled pixels
        values = np.append(values, [np.fmin.reduce(samples, axis=None), np.fmax.reduce(samples, axis=None)])
    finite: Floats = values[np.isfinite(values)]
    return finite


def _has_few_values(values: Floats) -> bool:
    return len(np.unique(values[:: max(1, values.size // 4096)])) < _FEWEST_VALUES


def _span(values: Floats) -> tuple[float, float]:
    """The least and the greatest value, leaving out marks for "no data" and hot pixels that lie far from the rest."""
    low, high = float(values.min()), float(values.max())
    inner = values[(values > low) & (values < high)]
    if _has_few_values(inner):
        return low, high
    first, last = np.quantile(inner, [_TAIL, 1 - _TAIL]).tolist()
    reach = _FAR_OUT * (last - first)
    return first if low < first - reach else low, last if high > last + reach else high


def _below_glare(samples: Array, values: Floats, low: float, high: float) -> float:
    """The white point, lowered where a small bright thing, such as a lamp or a speck of dust, would black out the rest.

    Where the rest is only noise, the bright things are the picture, and it stays `high`.
    """
    values = values[values >= low]
    darker, median, lighter, lightest = np.quantile(values[:: 1 + values.size // 65_536 | 1], [0.1, 0.5, 0.9, 0.98])
    spans = _HEADROOM * (lightest - low), _SCENE_HEADROOM * (lighter - low)
    if min(spans) >= high - low or samples.shape[1] < 2 or _has_few_values(values):
        return high
    with np.errstate(over="ignore", invalid="ignore"):
        steps = np.ma.compressed(np.diff(samples[:: 1 + len(samples) // 32].astype(np.float64), axis=1))
    steps = np.abs(steps[np.isfinite(steps)])
    noise = np.median(steps) if steps.size else 0  # for Gaussian noise, within 5% of its standard deviation
    signals = (lightest - median, noise), (median - darker, max(noise, _FAINT * (lighter - low)))
    for span, (signal, floor) in zip(spans, signals, strict=True):
        if signal > 0:  # the limit fades as the signal sinks into noise, so that like pictures stay alike
            high = min(high, float(low + span * max(1, _CLEAR_OF_NOISE * floor / signal) ** 6))
    return high


def is_noise(image: Image.Image) -> bool:
    """Whether a grey image has no structure: means of 4 by 4 pixels vary a quarter as much, and none stands out."""
    spread, means = ImageStat.Stat(image).stddev[0], np.asarray(image.reduce(4))[:-1, :-1]  # the last may be partial
    return bool(means.size > 1 and means.std() < 0.4 * spread and means.max() - means.mean() < 2 * spread)


def to_eight_bits(
    samples: Array, *, alpha: bool = False, rendered: bool = False, choices: Choices | None = None
) -> Image.Image:
    """An image of `samples`, (rows, columns[, bands]), whose last band is opacity if `alpha`.

    Of three or more other bands the first three are red, green and blue. Two are shown as red and green. Samples that
    are NaN or masked are black. A `rendered` picture, such as one with a colour profile, is meant for a screen as it
    is: it is shown in the whole range of its type, which for floats is 0 to 1. Parts of one picture share `choices`.
    """
    if samples.dtype.kind not in "buif":
        raise ImageError(f"samples of type {samples.dtype} cannot be shown as a picture")
    samples = samples if samples.ndim == 3 else samples[..., None]
    colour = (samples[..., :-1] if alpha else samples)[..., :3]
    bands = colour.shape[2]
    shown = np.zeros((*samples.shape[:2], (1 if bands == 1 else 3) + alpha), np.uint8)
    choices = choices or Choices()
    if rendered or samples.dtype in (np.uint8, bool):
        black, white, level = 0.0, _top_of(samples), None
    else:
        black, white, level = choices.get(STRETCH, lambda: stretch_of(colour))
    _scale(colour, shown[..., :bands], black, white)
    if alpha:
        _scale(samples[..., -1], shown[..., -1], 0, choices.get("opaque", lambda: _opaque(samples[..., -1])))
    image = Image.fromarray(shown[..., 0] if shown.shape[2] == 1 else shown)
    image.info[LEVEL] = level if level is not None and math.isfinite(level) else None
    return image


def _top_of(samples: Array) -> float:
    return float(np.iinfo(samples.dtype).max) if samples.dtype.kind in "ui" else 1.0


def stretch_of(colour: Array) -> Stretch:
    """The values to show as black and as white, and the level."""
    top, values = _top_of(colour), _sampled(colour)
    if not values.size:
        return 0.0, top, None
    low, high = _span(values)
    level = float(values[(values >= low) & (values <= high)].mean())
    photo = colour.shape[2] == 3 and colour.dtype == np.uint16 and high - low > _FILLED * top and level > _DIM * top
    if not photo:
        high = _below_glare(colour, values, low, high)
    black, white = (low, high) if high > low else (0.0, top)
    return black, white, None if photo else level


def _opaque(opacity: Array) -> float:
    top = float(np.fmax.reduce(np.asarray(opacity), axis=None))
    return next((level for level in _OPAQUE_LEVELS if top <= level), top)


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
