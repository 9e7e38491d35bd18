"""Whether the pixels of two pictures agree where a transform lays one on the other.

The overlap is cut into cells, and a cell with detail agrees if the two pictures' gradients correlate in it. That
ignores tone, and leaves room for a caption or a watermark. It would also pass two bills on one form, so an overlap
that is mostly plain ground is compared mark by mark as well, at a size at which a digit shows.
"""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from pixkin.arrays import Flags, Floats, Pixels
from pixkin.copies.views import AREA, View, area_of, intersection, moved, scale_of

_LEAST_COVERED = 0.75  # of one picture or the other, which a tilt of 20 degrees still leaves
_LEAST_SIDE = 20  # pixels of the overlap, in the coarser picture
_CELLS, _LEAST_CELL = 16, 6  # about so many cells across, of at least so many pixels
_AGREEING, _DIFFERING = 0.7, 0.5  # the correlations of a cell's gradients above and below which it counts
_FEWEST_AGREEING = 8  # cells
_LEAST_SHARE = 0.66  # of the cells that count, those that must agree; a caption takes up to a third
# The median correlation of the more detailed half of the agreeing cells. Another exposure of the same scene reaches
# the second figure, which suits a burst, but seldom the first.
_LEAST_TYPICAL, _LEAST_TYPICAL_MOVING = 0.95, 0.85
_NOISE = 0.1  # in squared levels a pixel, the gradients that saving as a JPEG adds
_LEAST_CROSSWISE = 0.02  # of the agreeing detail, what must run across the rest: any two horizons can be aligned
_MOST_REPLACED = 0.04  # of the overlap, the solid block in which one picture may show something else
_CHANGED_ENERGY, _CHANGED_SHARE = 4, 0.12  # a cell is told as changed if its residual passes this, plus this share
_PLAIN_SHARE = 0.5  # of the overlap that must be plain ground for marks to be compared
_PLAIN_LEVELS = 4  # the most by which a pixel of plain ground differs from those around it
_MARK_AREAS = (AREA, 4 * AREA, 16 * AREA)  # the last shows the digits of an A4 page
_MARK_LEVELS, _MARK_SHARE = 16, 0.4  # a changed mark differs by this much, and by this share of its contrast
_FEWEST_CHANGED = 4  # pixels of changed marks that count


@dataclass(frozen=True)
class Overlap:
    """How two pictures agree. Each pair of values is for the first picture and the second.

    `transform` takes the first to the second, and `outline` is the overlap in the first. `covered` is the share of
    each, within its bars, that the overlap takes. `differing` is the share of the overlap that disagrees, and
    `busier` the picture that has more detail there. `barer` is the one, if any, that has a plain patch where the other
    has detail. `marked` says which has marks on plain ground that the other lacks.
    `score`, up to 1, is the mean correlation of the cells with detail.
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
        self.transform = transform

    def second(self) -> Pixels:
        """The second picture, laid on the first."""
        matrix = self._to_other @ self.transform @ np.linalg.inv(self._to_pixels)
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        plane: Pixels = cv2.warpAffine(
            self._other, matrix[:2], self.first.shape[::-1], flags=flags, borderMode=cv2.BORDER_REPLICATE
        )
        return plane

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
    cells = _Cells(canvas.first, canvas.second(), inside)
    if not cells.agree(_LEAST_TYPICAL_MOVING if moving else _LEAST_TYPICAL) or (
        not moving and cells.replaced() > _MOST_REPLACED
    ):
        return None
    transform, marked = canvas.transform, (False, False)
    if not moving and cells.plain() > _PLAIN_SHARE:
        # What looks like a bar may be the empty part of a form, so marks are sought there too.
        frames = intersection(first.frame, second.frame, np.linalg.inv(transform))[1]
        for area in _MARK_AREAS:
            canvas = _Canvas(first, second, transform, frames, area)
            inside = canvas.inside(outline)
            if area != AREA:
                canvas.align(inside)
            transform = canvas.transform
            marked = _own_marks(canvas.first, canvas.second(), inside, canvas.inside(frames), cells.gain)
            if all(marked):
                return None
            if canvas.is_finest:
                break
    return Overlap(transform, outline, covered, cells.differing(), cells.busier(), cells.barer(), marked, cells.score())


class _Cells:
    """The gradients of two aligned planes, compared cell by cell. `gain` is the first's contrast over the second's."""

    def __init__(self, first: Pixels, second: Pixels, inside: Pixels) -> None:
        side = max(_LEAST_CELL, math.sqrt(first.size) / _CELLS)
        grid = tuple(max(1, round(length / side)) for length in first.shape[::-1])
        weight = inside.astype(np.float32)
        filled = cv2.resize(weight, grid, interpolation=cv2.INTER_AREA)

        def mean(values: Floats) -> Floats:
            means: Floats = cv2.resize(values * weight, grid, interpolation=cv2.INTER_AREA) / np.maximum(filled, 1e-6)
            return means

        smooth = [cv2.GaussianBlur(plane.astype(np.float32), (0, 0), 1.0) for plane in (first, second)]
        (a, b), (c, d) = ([cv2.Sobel(plane, -1, x, 1 - x, ksize=1, scale=0.5) for x in (1, 0)] for plane in smooth)
        squares = a * a + b * b, c * c + d * d
        self._valid: Flags = filled > 0.4
        self._energy = np.array([mean(each) for each in squares])
        self._tensor = np.array([mean(a * c), mean(b * d), mean(a * d + b * c) / 2])
        self._correlation = (self._tensor[0] + self._tensor[1]) / (np.sqrt(self._energy.prod(axis=0)) + 1e-3)
        self._both_flat = mean((np.maximum(*squares) < 0.5).astype(np.float32))
        # Fainter detail than this is lost in saving a JPEG, unless all of the picture is faint.
        overall = (self._energy * self._valid).sum(axis=(1, 2)) / max(self._valid.sum(), 1)
        floor = np.clip(overall / 8, 0.1, 2)[:, None, None]
        self._detailed = (self._energy > floor) & self._valid
        self._counted = self._detailed.any(axis=0)
        self._agreeing = self._counted & (self._correlation > _AGREEING)
        self._differing = self._counted & (self._correlation < _DIFFERING)
        ratios = self._energy[0][self._agreeing] / self._energy[1][self._agreeing]
        self.gain = math.sqrt(np.median(ratios)) if len(ratios) else 1.0

    def agree(self, least_typical: float) -> bool:
        """Whether enough of the detail agrees, and closely enough."""
        count = self._agreeing.sum()
        # Detail that only one plane adds to the other's plain ground, as a caption does, counts half.
        own, other = ((self._differing & ~detailed).sum() for detailed in self._detailed)
        against = self._differing.sum() - abs(own - other) / 2
        if count < max(_FEWEST_AGREEING, _LEAST_SHARE * (count + against)):
            return False
        tensors = self._tensor[:, self._agreeing]
        across, down, mixed = (tensors / (tensors[0] + tensors[1])).mean(axis=1)
        energy = np.sqrt(self._energy.prod(axis=0))[self._agreeing]
        typical = np.median(((tensors[0] + tensors[1] + _NOISE) / (energy + _NOISE))[energy >= np.median(energy)])
        return bool(typical >= least_typical and across * down - mixed**2 >= _LEAST_CROSSWISE)

    def replaced(self) -> float:
        """The share of the overlap in solid blocks where each plane has detail of its own, unlike text or a bar."""
        own = self._detailed.all(axis=0) & (self._correlation < 0.25)
        blocks = cv2.morphologyEx(own.astype(np.uint8), cv2.MORPH_OPEN, np.ones((3, 3), np.uint8), borderValue=0)
        return float(blocks.sum() / self._valid.sum())

    def plain(self) -> float:
        """The share of the overlap that is flat in both planes."""
        return float(self._both_flat[self._valid].mean())

    def _changed(self) -> Flags:
        """The cells that disagree in more than faint detail."""
        energy = self._energy[0] / self.gain + self._energy[1] * self.gain
        residual = energy - 2 * (self._tensor[0] + self._tensor[1])
        changed: Flags = self._counted & (residual > _CHANGED_ENERGY + _CHANGED_SHARE * energy)
        return changed

    def differing(self) -> float:
        """The share of the overlap that plainly disagrees."""
        return float(self._changed().sum() / self._valid.sum())

    def busier(self) -> int:
        """Which plane has more detail where they disagree."""
        own, other = self._energy[:, self._changed()].sum(axis=1)
        return int(other * self.gain**2 > own)

    def barer(self) -> int | None:
        """Which plane, if either, is blank in cells where the other has detail, as under a caption's bar."""
        own, other = ((self._energy[k] < self._energy[1 - k] / 400)[self._differing].sum() for k in (0, 1))
        return int(other > own) if max(own, other) >= 3 * max(min(own, other), 1) else None

    def score(self) -> float:
        """The mean correlation of the cells with detail."""
        return float(np.clip(self._correlation[self._counted].mean(), 0, 1))


def _own_marks(first: Pixels, second: Pixels, inside: Pixels, framed: Pixels, gain: float) -> tuple[bool, bool]:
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
    continued = (np.abs(shift - cv2.mean(shift, inside)[0]) <= _PLAIN_LEVELS) & (framed > 0)
    on_ground = (cv2.blur(bare, (25, 25)) > 0.45) & level & ((inside > 0) | continued)
    own, other = (np.abs(cv2.GaussianBlur(each, (0, 0), 1.0)) for each in marks)
    contrast = cv2.dilate(np.maximum(own, other), np.ones((7, 7), np.uint8))
    changed = on_ground & (np.abs(own - other) > np.maximum(_MARK_LEVELS, _MARK_SHARE * contrast))
    more = int(np.count_nonzero(changed & (own > other)))
    return more >= _FEWEST_CHANGED, int(np.count_nonzero(changed)) - more >= _FEWEST_CHANGED
