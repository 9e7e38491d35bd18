"""Whether the pixels of two pictures agree where a transform lays one on the other.

The overlap is cut into cells, and a cell with detail agrees if the two pictures' gradients correlate in it. That
ignores tone, and leaves room for a caption or a watermark. It would also pass two bills on one form, so an overlap
that is mostly plain ground is compared mark by mark as well, at a size at which a digit shows.
"""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from pixkin.arrays import Floats, Pixels
from pixkin.copies import surroundings
from pixkin.copies.cells import Cells
from pixkin.copies.marks import is_page, own_marks
from pixkin.copies.views import AREA, View, area_of, intersection, moved, scale_of

_LEAST_COVERED = 0.75  # of one picture or the other, which a tilt of 20 degrees still leaves
_LEAST_SIDE = 20  # pixels of the overlap, in the coarser picture
# The least median correlation of the more detailed half of the agreeing cells, by the share that has shifted. In
# corel1000, other exposures of a scene reach 0.983, and a caption saved at quality 85 leaves 0.997 or more.
_SHIFTED, _LEAST_TYPICAL = (0, 0.075), (0.96, 0.99)
_LEAST_TYPICAL_MOVING = 0.85
_MOST_REPLACED = 0.04  # of the overlap, the solid block in which one picture may show something else
_MOST_SHIFTED = 0.12  # of the overlap; lettering or a bar changes how busy a cell is, and so adds little to this
_PLAIN_SHARE = 0.5  # of the overlap that must be plain ground for marks to be compared
_SPARSE = 0.2  # of the overlap, more than the lettering and the edges of a usual app take
_MARK_AREAS = (AREA, 4 * AREA, 16 * AREA)  # the last shows the digits of an A4 page


@dataclass(frozen=True)
class Overlap:
    """How two pictures agree. Each pair of values is for the first picture and the second.

    `transform` takes the first to the second, and `outline` is the overlap in the first. `covered` is the share of
    each, within its bars, that the overlap takes. `differing` is the share of the overlap that disagrees, and
    `busier` the picture that has more detail there. `barer` is the one, if any, that has a plain patch where the other
    has detail. `marked` says which has marks on plain ground that the other lacks. `score`, up to 1, is the mean
    correlation of the cells with detail.
    """

    transform: Floats
    outline: Floats
    covered: tuple[float, float]
    differing: float
    busier: int
    barer: int | None
    marked: tuple[bool, bool]
    score: float


class _Canvas:
    """Both pictures over their overlap, in the first one's frame, with at most `area` pixels and neither enlarged."""

    def __init__(self, first: View, second: View, transform: Floats, outline: Floats, area: int) -> None:
        low, high = outline.min(axis=0), outline.max(axis=0)
        finest = min(first.side, second.side * scale_of(transform))
        scale = min(finest, math.sqrt(area / np.prod(high - low)))
        self.is_finest = scale >= 0.8 * finest
        plane, to_pixels = first.grey(scale)
        (left, top), (right, bottom) = np.maximum(moved(to_pixels, np.array([low, high])) + 0.5, 0).round().astype(int)
        self.first: Pixels = plane[top:bottom, left:right]
        self._to_pixels = np.array([[1, 0, -left], [0, 1, -top], [0, 0, 1]]) @ to_pixels
        self._other, self._to_other = second.grey(scale / scale_of(transform))
        self.transform, self._views = transform, (first, second)

    def second(self) -> Pixels:
        """The second picture, laid on the first."""
        return self._laid(self._other, self._to_other @ self.transform)

    def swaps_colours(self, inside: Pixels) -> bool:
        """Whether plain colours have changed places between the two."""
        first, second = (
            self._laid(view.colour, view.to_pixels(view.colour) @ onto)
            for view, onto in zip(self._views, (np.eye(3), self.transform), strict=True)
        )
        return surroundings.have_swapped_colours(first, second, inside)

    def _laid(self, pixels: Pixels, to_pixels: Floats) -> Pixels:
        """These pixels on the canvas. The transform takes the first picture's places to their indices."""
        matrix, flags = to_pixels @ np.linalg.inv(self._to_pixels), cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        laid: Pixels = cv2.warpAffine(
            pixels, matrix[:2], self.first.shape[::-1], flags=flags, borderMode=cv2.BORDER_REPLICATE
        )
        return laid

    def inside(self, outline: Floats) -> Pixels:
        """1 within this outline, less the rim into which a border may bleed."""
        mask = np.zeros_like(self.first)
        cv2.fillConvexPoly(mask, moved(self._to_pixels, outline).round().astype(np.int32), 1)
        rim = 2 + min(mask.shape) // 100
        eroded: Pixels = cv2.erode(mask, np.ones((2 * rim + 1,) * 2, np.uint8), borderValue=0)
        return eroded

    def align(self, inside: Pixels) -> None:
        """Refine the transform to a fraction of a pixel, by tracking corners. It stays as it is if too few agree."""
        own, other = _high_pass(self.first, inside), _high_pass(self.second(), inside)
        spacing = max(3, min(inside.shape) // 16)
        points = cv2.goodFeaturesToTrack(own, 80, 0.01, spacing, mask=inside)
        if points is None or len(points) < 8:
            return
        tracked, found, _ = cv2.calcOpticalFlowPyrLK(own, other, points, None, winSize=(13, 13), maxLevel=1)
        if (found := found.ravel() == 1).sum() < 8:
            return
        step, agreeing = cv2.estimateAffine2D(points[found], tracked[found], ransacReprojThreshold=0.7, maxIters=100)
        if (
            step is not None
            and agreeing.sum() >= max(8, len(points) / 3)
            and np.allclose(step[:, :2], np.eye(2), atol=0.1)
        ):
            step = np.vstack([step, [0, 0, 1]])
            self.transform = self.transform @ np.linalg.inv(self._to_pixels) @ step @ self._to_pixels


def _high_pass(plane: Pixels, inside: Pixels) -> Pixels:
    """Detail at a standard contrast, since tracking takes brightness to be the same in both pictures."""
    detail = cv2.subtract(plane, cv2.blur(plane, (15, 15)), dtype=cv2.CV_16S)
    gain = 16 / (cv2.mean(np.abs(detail), inside)[0] + 2)
    scaled: Pixels = cv2.addWeighted(detail, gain, detail, 0, 128, dtype=cv2.CV_8U)
    return scaled


def _outline(first: View, second: View, transform: Floats) -> tuple[Floats, tuple[float, float]] | None:
    """The overlap within both pictures' bars, and the share of each that it takes, if that is worth comparing."""
    scale = scale_of(transform)
    if not 0.01 < scale < 100:
        return None
    area, outline = intersection(first.content, second.content, np.linalg.inv(transform))
    covered = area / area_of(first.content), area * scale**2 / area_of(second.content)
    if max(covered) < _LEAST_COVERED:
        return None
    size = np.ptp(outline, axis=0)
    finest = min(first.side, second.side * scale, math.sqrt(AREA / size.prod()))
    return (outline, covered) if size.min() * finest >= _LEAST_SIDE else None


def compare(first: View, second: View, transform: Floats, *, moving: bool = False) -> Overlap | None:
    """How the pictures agree under about this transform, or None if they do not.

    With `moving`, as for the frames of a burst, things may have changed places in a small part of the scene.
    """
    if (found := _outline(first, second, transform)) is None:
        return None
    canvas = _Canvas(first, second, transform, found[0], AREA)
    inside = canvas.inside(found[0])
    canvas.align(inside)
    if (found := _outline(first, second, canvas.transform)) is None:
        return None
    outline, covered = found
    cells = Cells(canvas.first, canvas.second(), inside)
    typical = _LEAST_TYPICAL_MOVING if moving else float(np.interp(cells.shifted(), _SHIFTED, _LEAST_TYPICAL))
    if not cells.agree(typical) or surroundings.share_only_a_box(cells):
        return None
    if not moving and (cells.replaced() > _MOST_REPLACED or cells.shifted() > _MOST_SHIFTED):
        return None
    if not moving and (surroundings.are_shaded_otherwise(cells) or canvas.swaps_colours(inside)):
        return None
    transform, marked = canvas.transform, (False, False)
    if not moving and (cells.plain() > _PLAIN_SHARE or is_page(canvas.first, inside)):
        transform, marked = _marked(first, second, transform, outline, cells.gain)
        if all(marked):
            return None
    return Overlap(transform, outline, covered, cells.differing(), cells.busier(), cells.barer(), marked, cells.score())


def share_a_template(first: View, second: View, transform: Floats) -> bool:
    """Whether the two have only a form, a chart's axes or an app's frame in common, which each has filled in."""
    outline = intersection(first.content, second.content, np.linalg.inv(transform))[1]
    canvas = _Canvas(first, second, transform, outline, AREA)
    canvas.align(inside := canvas.inside(outline))
    cells = Cells(canvas.first, canvas.second(), inside)
    if (
        cells.agreeing_detail() < _SPARSE
        or surroundings.agree_only_by_the_ground(cells)
        or canvas.swaps_colours(inside)
    ):
        return True
    is_form = cells.plain() > _PLAIN_SHARE or is_page(canvas.first, inside)
    return is_form and all(_marked(first, second, canvas.transform, outline, cells.gain)[1])


def _marked(
    first: View, second: View, transform: Floats, outline: Floats, gain: float
) -> tuple[Floats, tuple[bool, bool]]:
    """A finer transform, and which pictures have marks of their own."""
    # What looks like a bar may be the empty part of a form, so marks are sought there too.
    frames = intersection(first.frame, second.frame, np.linalg.inv(transform))[1]
    for area in _MARK_AREAS:
        canvas = _Canvas(first, second, transform, frames, area)
        inside = canvas.inside(outline)
        if area != AREA:
            canvas.align(inside)
        transform = canvas.transform
        marked = own_marks(canvas.first, canvas.second(), inside, canvas.inside(frames), gain)
        if all(marked) or canvas.is_finest:
            break
    return transform, marked
