"""Lowe's SIFT, in two steps, so that only the keypoints that are kept get a direction and a descriptor.

OpenCV's own takes several times as long: it gives every extremum a direction, and reads every pixel under a keypoint.
"""

import math

import cv2
import numpy as np

from pixkin.arrays import Floats, Ints, Pixels
from pixkin.copies.sift_kernels import BORDER, LAYERS, SIGMA, blur, describe, extrema

_LEVELS = LAYERS + 3
_FIRST_BLUR = math.sqrt(SIGMA**2 - 1)  # a doubled picture is taken to have a blur of one pixel already


class ScaleSpace:
    """A plane, doubled and then ever more blurred.

    `places` has the x, y, diameter and strength of each extremum, the strongest first.
    """

    def __init__(self, plane: Pixels) -> None:
        shapes = [(2 * plane.shape[0], 2 * plane.shape[1])]
        while min(shapes[-1]) > 2 * BORDER + 1:
            shapes.append((-(-shapes[-1][0] // 2), -(-shapes[-1][1] // 2)))
        starts = np.cumsum([0, *(_LEVELS * height * width for height, width in shapes)])
        self._octaves = np.column_stack([starts[:-1], shapes])
        self._levels = np.empty(starts[-1], np.float32)
        found = [np.zeros((0, 5))]
        first = cv2.resize(plane.astype(np.float32), shapes[0][::-1])
        for octave, shape in enumerate(shapes[:-1]):
            levels = self._levels[starts[octave] : starts[octave + 1]].reshape(_LEVELS, *shape)
            if octave:
                levels[0] = first
            else:
                blur(first, _FIRST_BLUR, levels[0])
            own = extrema(levels)
            found.append(np.column_stack([own, np.full(len(own), octave)]))
            first = levels[LAYERS, ::2, ::2]
        every = np.concatenate(found)
        every = every[np.argsort(-every[:, 3], kind="stable")]
        self._extrema = every[np.diff(every, axis=0, prepend=-1).any(axis=1)]  # two samples may lead to one peak
        x, y, layer, strength, octaves = self._extrema.T
        pixel = 2 ** (octaves - 1)
        diameter = 2 * SIGMA * 2 ** (layer / LAYERS) * pixel
        self.places: Floats = np.column_stack([x * pixel - 0.25, y * pixel - 0.25, diameter, strength])

    def described(self, rows: Ints, most: int) -> tuple[Floats, Floats]:
        """Up to `most` keypoints at the first of these places: x, y, diameter and direction; and their RootSIFT."""
        taken, directions, descriptors = describe(self._levels, self._octaves, self._extrema[rows], most)
        return np.column_stack([self.places[rows[taken], :3], directions]), descriptors
