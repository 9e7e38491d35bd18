"""The transform that lays one given picture best on another, for a person to compare them.

Unlike the search for copies, this must also serve pictures that do differ. So any of three signs is enough: frames
that look alike, cells that agree, or many keypoints. Of the transforms that have one, the closest fit is refined.
"""

from itertools import product

import cv2
import numpy as np

from pixkin.arrays import Array, Floats, Pixels
from pixkin.copies.keypoints import ASKED, find_keypoints, fit_transform
from pixkin.copies.overlap import compare
from pixkin.copies.views import View, corners, moved, scale_of

_SMALL, _LARGE = 128, 1024  # pixels along the longer side, at which a fit is first sought and last refined
_FEWEST_KEYPOINTS, _SURE_KEYPOINTS = 3, 16  # any two agree on a transform; twice as many as a search takes for sure
_ALIKE_LEVELS = 4  # the mean difference of two small frames that are taken for one picture, even without any detail
_ALIKE = 0.98  # the same as a correlation, which allows for other tones
_SNAP = 0.3  # pixels; a fit this near to whole pixels is taken to lie on them, which spares an interpolation


def register(first: View, second: View) -> Floats | None:
    """The transform from the first picture's pixels to the second's, or None if they do not align."""
    turns = _frame_to_frame(first, second)
    framed = min(turns, key=lambda turn: _mismatch(first, second, turn, _SMALL))
    count, fitted = fit_transform(*(find_keypoints(view, ASKED)[0] for view in (first, second)))
    own, other, _ = _laid(first, second, framed, _SMALL)
    sound = [framed] if np.abs(own - other).mean() <= _ALIKE_LEVELS else []
    if (shifted := _refined(first, second, framed, _SMALL)) and shifted[0] >= _ALIKE:
        sound += [framed, shifted[1]]
    for guess in (framed, fitted) if count >= _FEWEST_KEYPOINTS else (framed,):
        if overlap := compare(first, second, guess, moving=True):
            sound += [guess, overlap.transform]
    if count >= _SURE_KEYPOINTS:
        sound.append(fitted)
    if not sound:
        return None

    def closest(transforms: list[Floats]) -> Floats:
        return min(transforms, key=lambda transform: _mismatch(first, second, transform, _LARGE))

    best = closest(sound)
    if finer := _refined(first, second, best, _LARGE):
        best = closest([best, finer[1]])
    return _snapped(np.diag([second.side, second.side, 1]) @ best / (first.side, first.side, 1), first)


def _frame_to_frame(first: View, second: View) -> list[Floats]:
    """The eight ways to stretch one frame over the other, the plain one first."""
    found = []
    for axes, across, down in product((np.eye(2), np.eye(2)[::-1]), (1, -1), (1, -1)):
        turn = np.eye(3)
        turn[:2, :2], turn[:2, 2] = np.diag([across, down]) @ axes, (across < 0, down < 0)
        found.append(np.diag([*second.extent, 1]) @ turn / (*first.extent, 1))
    return found


def _planes(first: View, second: View, transform: Floats, side: int) -> tuple[Pixels, Floats, Pixels, Floats]:
    """Both in grey at one scale, each with its transform from places to indices."""
    factor = scale_of(transform)
    scale = min(first.side, second.side * factor, side, 2 * side * factor)
    return *first.grey(scale), *second.grey(scale / factor)


def _laid(first: View, second: View, transform: Floats, side: int) -> tuple[Floats, Floats, Pixels]:
    """The first picture, the second laid on it, and 1 where they overlap."""
    own, to_own, other, to_other = _planes(first, second, transform, side)
    laid, inside = warped(other.astype(np.float32), to_other @ transform @ np.linalg.inv(to_own), own.shape[::-1])
    return own.astype(np.float32), laid, inside


def warped(pixels: Array, transform: Floats, size: tuple[int, ...]) -> tuple[Array, Pixels]:
    """These pixels on a grid of this size, whose indices the transform takes to theirs; and 1 where they reach."""
    matrix, back = transform[:2], cv2.WARP_INVERSE_MAP
    laid = cv2.warpAffine(pixels, matrix, size, flags=cv2.INTER_LINEAR | back, borderMode=cv2.BORDER_REPLICATE)
    inside = cv2.warpAffine(np.ones(pixels.shape[:2], np.uint8), matrix, size, flags=cv2.INTER_NEAREST | back)
    return np.asarray(laid), np.asarray(inside)


def _mismatch(first: View, second: View, transform: Floats, side: int) -> float:
    """From 0 to 1. Tone does not count, and a part that was painted over counts only by its area."""
    own, other, inside = _laid(first, second, transform, side)
    if not (overlap := inside > 0).any():
        return 1
    details = [(plane - cv2.blur(plane, (15, 15)))[overlap] for plane in (own, other)]
    gap = np.subtract(*(detail / (np.abs(detail).mean() + 0.5) for detail in details))
    return float(np.minimum(np.abs(gap), 1).mean())


def _refined(first: View, second: View, transform: Floats, side: int) -> tuple[float, Floats] | None:
    """The correlation and the transform by the ECC method, or None if that does not converge."""
    own, to_own, other, to_other = _planes(first, second, transform, side)
    start = (to_other @ transform @ np.linalg.inv(to_own))[:2].astype(np.float32)
    until = cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 40 if side == _SMALL else 10, 1e-6
    try:
        correlation, found = cv2.findTransformECC(own, other, start, cv2.MOTION_AFFINE, until)
    except cv2.error:
        return None
    if not np.allclose(found[:, :2], start[:, :2], atol=0.3):  # two plain gradients correlate under any stretch
        return None
    return correlation, np.linalg.inv(to_other) @ np.vstack([found, [0, 0, 1]]) @ to_own


def _snapped(transform: Floats, first: View) -> Floats:
    whole, frame = transform.round(), corners(first.frame * first.side)
    return whole if np.abs(moved(whole, frame) - moved(transform, frame)).max() <= _SNAP else transform
