"""The bins of spectral's colour histogram as people see them: their everyday names, and how strong they look."""

import functools

import numpy as np
from PIL import Image

from pixkin.arrays import Array, Floats, Ints
from pixkin.descriptors.sketch import COLOUR_SIDE, SIDE
from pixkin.descriptors.spectral_tables import hue_classes

_SHADES, _LUMAS = 49, 4  # the bins of spectral's colour histogram
_CHROMAS = np.repeat([2, 9, 22, 45], [1, 16, 16, 16])  # about the middle of each shade, in 8-bit levels
_CHROMA_SEEN = (0.5, 1, 1, 1)  # by luma: a very dark colour does not look strong
_CUBE = 24  # steps of red, green and blue at which the colour bins are named

STRENGTHS = np.outer(_CHROMA_SEEN, _CHROMAS).ravel()
"""How strong each bin's colour looks, in 8-bit levels."""


def shares_in_sketches(sketches: Array) -> Floats:
    """The shares of the colour bins among the cells of each sketch."""
    step = SIDE // COLOUR_SIDE
    luma = sketches[:, : SIDE**2].reshape(-1, COLOUR_SIDE, step, COLOUR_SIDE, step).mean(axis=(2, 4))
    blue, red = np.split(sketches[:, SIDE**2 :], 2, axis=1)
    bins = _bin_of(luma.reshape(blue.shape), blue, red)
    shares = np.zeros((len(sketches), _LUMAS * _SHADES), np.float32)
    np.add.at(shares, (np.arange(len(sketches))[:, None], bins), 1 / COLOUR_SIDE**2)
    return shares


_shades = functools.cache(hue_classes)


def _bin_of(luma: Array, blue: Array, red: Array) -> Ints:
    """The bin of spectral's colour histogram for 8-bit YCbCr."""
    bins: Ints = _SHADES * (luma.astype(int) * _LUMAS // 256) + _shades()[256 * blue.astype(int) + red]
    return bins


@functools.cache
def everyday_names() -> tuple[list[str], Floats]:
    """Everyday names of colours, and as (bins, names) a 1 for the name that most of each bin's colours go by."""
    steps = np.linspace(0, 255, _CUBE).astype(np.uint8)
    cube = Image.fromarray(np.stack(np.meshgrid(steps, steps, steps), axis=-1).reshape(1, -1, 3))
    hue, saturation, value = (np.asarray(cube.convert("HSV"))[0] / 255 * (360, 1, 1)).T
    reddish, light = (hue < 14) | (hue >= 340), value > 0.6
    bluish = (hue >= 195) & (hue < 300)  # shade and haze are so, and are seen as grey
    rules = {  # the first that holds
        "black": value < 0.15,
        "white": (saturation < 0.12) & (value > 0.85),
        "grey": (saturation < 0.12) | (saturation * value < np.where(bluish, 0.2, 0.06)),
        "red": reddish & (saturation > np.where(light, 0.45, 0.55)),  # a paler one is pink, a duller one brown
        "pink": (reddish | (hue >= 310)) & light,
        "purple": (hue >= 260) & ~reddish,
        "blue": (hue >= 195) & ~reddish,
        "blue-green": (hue >= 165) & ~reddish,
        "green": (hue >= np.where(light, 72, 60)) & ~reddish,
        "beige": light & (saturation < 0.45),
        "yellow": light & (hue >= 42),
        "orange": (value > 0.75) & (saturation > 0.6),
        "brown": np.ones_like(light),
    }
    counts = np.zeros((_LUMAS * _SHADES, len(rules)), np.float32)
    np.add.at(counts, (_bin_of(*np.asarray(cube.convert("YCbCr"))[0].T), np.argmax([*rules.values()], axis=0)), 1)
    return list(rules), np.eye(len(rules), dtype=np.float32)[counts.argmax(axis=1)] * counts.any(axis=1, keepdims=True)
