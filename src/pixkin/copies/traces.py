"""The traces that an edit leaves in its tones, by which it is told from its source.

Each test names the edit, 0 or 1, or gives None.
"""

import cv2
import numpy as np

from pixkin.arrays import Floats, Pixels

_STEP = 10  # levels; a JPEG rings, so a clipped sample may lie about so far from black or white
_LEAST_CLIPPED = 0.002  # the share of the samples from which clipping counts
_TONED = 4  # levels by which most places must differ, to be more than compression or resampling
_GAPS = 0.1  # the share of levels that is empty after stretching the tones by about as much
_FEWEST_LEVELS = 32  # in use; a drawing has gaps of its own


def _clearly(own: float, other: float, least: float) -> int | None:
    """Which of two measures is at least `least`, and twice the other."""
    return int(other > own) if max(own, other) >= max(least, 2 * min(own, other)) else None


def are_toned(first: Floats, second: Floats) -> bool:
    """Whether brightness or contrast differ, by the luma at the same places. A caption alone does not count."""
    return bool(np.median(np.abs(first - second)) >= _TONED)


def clipped(first: Pixels, second: Pixels) -> int | None:
    """Which is black or white where the other still has detail. The two are aligned.

    Less contrast loses nothing in that way, so the source of a faded edit is not taken for an edit itself.
    """
    return _clearly(_lost(first, second), _lost(second, first), _LEAST_CLIPPED)


def _lost(own: Pixels, other: Pixels) -> float:
    """The share of samples that are clipped, and in the other picture lie past where its tones would lead them."""
    count = 0
    for mine, theirs in zip(cv2.split(own) + cv2.split(~own), cv2.split(other) + cv2.split(~other), strict=True):
        # Three steps of tone, from the end inwards. The inner two give the slope between the pictures.
        end, near, far = (theirs[mine // _STEP == step] for step in range(3))
        if len(near) and len(far):
            edge, rise = np.median(near), max(np.median(far) - np.median(near), 0)
            count += int(np.count_nonzero(end < edge - 2 * rise - _STEP / 2))
    return count / own.size


def stretched(first: Pixels, second: Pixels) -> int | None:
    """Which has gaps in its histogram. These are the pictures as decoded, since resampling fills the gaps."""
    return _clearly(_gaps(first), _gaps(second), _GAPS)


def _gaps(pixels: Pixels) -> float:
    counts = cv2.calcHist([np.ascontiguousarray(pixels)], [1], None, [256], [0, 256]).ravel()[1:-1]
    low, high = np.searchsorted(counts.cumsum(), np.multiply((0.05, 0.95), counts.sum()))
    used = counts[low : high + 1] > 0
    return float(1 - used.mean()) if used.sum() >= _FEWEST_LEVELS else 0.0
