"""The joint histograms that `spectral` counts, and the thresholds that sort pixels into them.

Planes hold luma and the two colour differences at four times their 8-bit scale, and every threshold here is in
those units. The edges of each measure rise by a factor of two to five, since natural pictures have many small
differences and few large ones, and evenly spaced bins would be nearly empty but for the first. After changing one,
raise `Spectral.settings`.
"""

import math

import numpy as np

from pixkin.arrays import Ints

LEVELS = 4
CONTRAST_EDGES = (10, 28, 72)
FAINT, STRONG = 20, 64
SPOT_EDGES = (6, 20, 60)
SLOPE_EDGES = (6, 14, 32, 72, 160)
SLOPE_WEIGHTS = (0, 10, 22, 50, 110, 250)
LUMA_STEP_EDGES = (24, 96)
COLOUR_STEP_EDGES = (4, 18)
SATURATION_EDGES = (16, 56, 130)
LUMA_OFFSET_EDGE = 50
COLOUR_OFFSET_EDGES = (8, 32)
# 64 times the tangents of the angles between the 16 directions, in the first octant.
TANGENTS = tuple(round(64 * math.tan((k + 0.5) * math.pi / 16)) for k in range(4))

# Counted on every level. Zones are top, bottom, centre and sides.
SHAPES = {
    "pattern": (10, 10, 4),  # pattern of brighter neighbours, pattern of large differences, contrast
    "faint": (10, 10),  # patterns of brighter and of darker neighbours
    "strong": (10, 10),
    "spot": (7,),  # Laplacian
    "slope": (4, 16, 6),  # zone, direction of the gradient, its size
    "step": (3, 5, 5),  # change in luma, blue and red, across and down; not on level 0
    "colour": (4, 4, 49),  # zone, luma, hue and saturation; level 1 only
    "offset": (3, 5, 5),  # luma, blue and red against the picture's mean; level 1 only
}
_ENDS = np.cumsum([math.prod(shape) for shape in SHAPES.values()]).tolist()
STARTS = dict(zip(SHAPES, [0, *_ENDS], strict=False))
LEVEL_SIZE: int = _ENDS[-1]


def hue_classes() -> Ints:
    """For blue and red differences at 8 bits each: 0 for grey, else 1 + 16 * saturation + hue."""
    blue, red = np.ogrid[-512:512:4, -512:512:4]
    saturation = np.searchsorted(np.square(SATURATION_EDGES), blue**2 + red**2, "right")
    hue = np.rint(np.arctan2(red, blue) * (8 / np.pi)).astype(int) % 16
    classes: Ints = np.where(saturation == 0, 0, 16 * saturation - 15 + hue).astype(np.uint8).ravel()
    return classes
