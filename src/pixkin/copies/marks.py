"""Comparing what two aligned planes have written or drawn on plain ground.

A pixel's ground is the median around it, and a mark is what stands out from that.
"""

import math

import cv2
import numpy as np

from pixkin.arrays import Flags, Floats, Pixels

_PLAIN_LEVELS = 4  # the most by which a pixel of plain ground differs from those around it
_BAR_LEVELS = 48  # a ground that has changed by more than this, against the rest, has had a bar laid over it
_MARK_LEVELS, _MARK_SHARE = 16, 0.4  # a changed mark differs by this much, and by this share of its contrast
_FEWEST_CHANGED = 4  # pixels of changed marks that count
_PAPER_LEVELS, _PAPER_SHARE = 10, 0.5  # so many of a page's pixels are this near its median
_DARK_PAPER, _LIGHT_PAPER = 70, 180  # and that is not between these levels
_LEAST_PAGE = 10_000  # pixels; a smaller picture has no room for legible lines
_INK_LEVELS, _INK_SHARE = 32, 0.03  # and at least so many stand out from it by this much
_MOST_AMENDMENTS = 8  # more places than this that differ are the strokes of something laid over the page
_LARGEST_TYPE = 0.04  # of a plane's longer side; a taller mark is a subject, and no letter
_TALLEST, _WIDEST = 1.6, 4  # a few characters, against the height of the letters beside them


def is_page(plane: Pixels, inside: Pixels) -> bool:
    """Whether it is ink on paper, light or dark. Lines of type leave little flat ground, but most pixels are paper."""
    levels = plane[::2, ::2][inside[::2, ::2] > 0].astype(np.int16)
    if len(levels) < _LEAST_PAGE / 4 or _DARK_PAPER < (paper := np.median(levels)) < _LIGHT_PAPER:
        return False
    apart = levels - paper
    stray, ink = sorted(np.mean(way * apart > _INK_LEVELS) for way in (1, -1))
    return bool(np.mean(np.abs(apart) <= _PAPER_LEVELS) > _PAPER_SHARE and ink > max(_INK_SHARE, 20 * stray))


def own_marks(first: Pixels, second: Pixels, inside: Pixels, framed: Pixels, gain: float) -> tuple[bool, bool]:
    """For each plane, whether it has marks on plain ground where the other shows more of that ground.

    They are sought `inside` the overlap, and in the rest of the `framed` part where that has the overlap's ground.
    Both have them if one has only amended a line of text, since a 3 that has become an 8 is no caption.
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
    added = changed & (own > other), changed & (own <= other)
    more, fewer = (bool(np.count_nonzero(each) >= _FEWEST_CHANGED) for each in added)
    if more != fewer:
        # Little of a stamp or a watermark lies on plain ground, so here all that differs counts.
        differing = np.abs(cv2.GaussianBlur(marks[0] - marks[1], (0, 0), 1.0)) > np.maximum(_MARK_LEVELS, contrast / 2)
        if _amends_text(added[fewer] | (differing & (inside > 0)), marks[more]):
            return True, True
    return more, fewer


def _boxes(mask: Flags) -> Floats:
    """The left, top, width and height of each connected part."""
    boxes: Floats = cv2.connectedComponentsWithStats(mask.astype(np.uint8))[2][1:, :4].astype(float)
    return boxes


def _amends_text(added: Flags, marks: Floats) -> bool:
    """Whether all that is `added` is a few characters' worth, within or right beside a line of these marks."""
    places = _boxes(cv2.morphologyEx(added.astype(np.uint8), cv2.MORPH_CLOSE, np.ones((5, 5), np.uint8)) > 0)
    if len(places) > _MOST_AMENDMENTS:
        return False
    left, top, width, height = _boxes(np.abs(marks) > _INK_LEVELS).T
    is_type = height <= _LARGEST_TYPE * max(marks.shape)
    for x, y, across, down in places:
        gaps = np.maximum(left - x - across, x - left - width)
        in_line = is_type & (np.abs(top + height / 2 - y - down / 2) <= (height + down) / 2)
        size = height[in_line & (gaps <= 1.5 * height)].max(initial=0)
        # A line has more than one letter of about that size.
        length = width[in_line & (gaps <= _WIDEST * size) & (height >= size / 2)].sum()
        if down > _TALLEST * size or across > _WIDEST * size or length < 1.5 * size:
            return False
    return True
