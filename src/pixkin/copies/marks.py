"""Comparing what two aligned planes have written or drawn on plain ground.

A pixel's ground is the median around it, and a mark is what stands out from that.
"""

import math

import cv2
import numpy as np

from pixkin.arrays import Pixels

_PLAIN_LEVELS = 4  # the most by which a pixel of plain ground differs from those around it
_BAR_LEVELS = 48  # a ground that has changed by more than this, against the rest, has had a bar laid over it
_MARK_LEVELS, _MARK_SHARE = 16, 0.4  # a changed mark differs by this much, and by this share of its contrast
_FEWEST_CHANGED = 4  # pixels of changed marks that count


def own_marks(first: Pixels, second: Pixels, inside: Pixels, framed: Pixels, gain: float) -> tuple[bool, bool]:
    """For each plane, whether it has marks on plain ground where the other shows more of that ground.

    They are sought `inside` the overlap, and in the rest of the `framed` part where that has the overlap's ground.
    """
    grounds = [cv2.medianBlur(plane, 21) for plane in (first, second)]
    marks = [
        cv2.subtract(plane, ground, dtype=cv2.CV_32F) for plane, ground in zip((first, second), grounds, strict=True)
    ]
    marks = [marks[0] / math.sqrt(gain), marks[1] * math.sqrt(gain)]
    # The ground is the same in both where neither has had a bar laid over it.
    bare = (np.maximum(*map(np.abs, marks)) <= _PLAIN_LEVELS).astype(np.float32)
    shift = cv2.subtract(grounds[0], grounds[1], dtype=cv2.CV_32F)
    level = cv2.dilate(np.abs(shift - cv2.blur(shift, (21, 21))), np.ones((5, 5), np.uint8)) <= 3 * _PLAIN_LEVELS
    offset = np.abs(shift - np.median(shift[::4, ::4]))
    same = np.where(inside, offset <= _BAR_LEVELS, (offset <= _PLAIN_LEVELS) & (framed > 0))
    on_ground = (cv2.blur(bare, (25, 25)) > 0.45) & level & same
    own, other = (np.abs(cv2.GaussianBlur(each, (0, 0), 1.0)) for each in marks)
    contrast = cv2.dilate(np.maximum(own, other), np.ones((7, 7), np.uint8))
    changed = on_ground & (np.abs(own - other) > np.maximum(_MARK_LEVELS, _MARK_SHARE * contrast))
    more = int(np.count_nonzero(changed & (own > other)))
    return more >= _FEWEST_CHANGED, int(np.count_nonzero(changed)) - more >= _FEWEST_CHANGED
