"""What sets two overlapping pictures apart, in plain words, and which of them is more likely the source."""

import math
import mimetypes
import os
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

import cv2
import numpy as np

from pixkin.arrays import Floats, Pixels
from pixkin.copies import traces
from pixkin.copies.descent import is_enlargement
from pixkin.copies.overlap import Overlap
from pixkin.copies.overlay import Cutout
from pixkin.copies.pixels import Version
from pixkin.copies.precedence import lacks, rank_among_equals
from pixkin.copies.views import View, area_of, corners, intersection, moved, scale_of
from pixkin.errors import ImageError
from pixkin.store.items import Record

_NO_DIFFERENCE = "no difference found at reduced size"
_BURST_SECONDS = 5  # between the times of capture of two frames
_WHOLE = 0.97  # the share of a picture from which it counts as all there
_LEAST_DEGREES = 0.5
_STRETCHED = 1.06  # a ratio of the scales in two directions; the fit to a small crop is off by up to a few percent
_MEASURED_SIDE = 400  # the most pixels across on which borders and colours are measured
_SAMPLES = 16  # colours are compared on a grid of this many places across and down
_FINE_SAMPLES = 128  # and clipping is sought on one of this many
_GREY, _TONED, _RECOLOURED, _BRIGHTER = 3, 2.5, 12, 10  # levels
_RINGING = 20  # levels by which a JPEG may disturb a plain border beside the picture
_EDGED = 0.4  # of the cut; one of two bars may have the colour of the picture beside it
_FEWER_BYTES = 0.85  # a ratio of file sizes from which the smaller counts as compressed again
_LARGEST_ENLARGEMENT = 2_000_000  # pixels, as data sets are resized to; a larger picture is not decoded in full
_SAME_SIZE = 1.03  # a ratio of sizes under which they count as equal


@dataclass(frozen=True)
class Relation:
    """`words` describe each picture against the other. `source` is the likelier one, 0 or 1.

    `filled` says which has marks on plain ground that the other lacks, as a filled form has against the blank one.
    """

    words: tuple[str, str]
    source: int
    filled: tuple[bool, bool]


def burst_gap(first: Record, second: Record) -> float | None:
    """The seconds from the first exposure to the second, if one camera made both within a few."""
    if not (first.taken and second.taken and first.camera and first.camera == second.camera):
        return None
    start, end = (datetime.fromisoformat(each).replace(tzinfo=None) for each in (first.taken, second.taken))
    gap = (end - start).total_seconds()
    return gap if abs(gap) <= _BURST_SECONDS else None


@dataclass(frozen=True)
class _Side:
    """What was measured of one picture. `kept` is the share of its whole frame that the overlap takes."""

    kept: float
    bordered: bool
    luma: Floats
    chroma: Floats

    @property
    def is_grey(self) -> bool:
        return bool(np.abs(self.chroma).mean() < _GREY / 2)

    def differs_in_colour(self, other: "_Side") -> bool:
        """Whether by more than resizing and compression leave, which is more where the colours are strong."""
        weaker = min(np.abs(each.chroma).mean() for each in (self, other))
        return bool(np.abs(self.chroma - other.chroma).mean() > _GREY / 2 + weaker / 5)

    @property
    def hues(self) -> float:
        """How much of the colour does not follow from the brightness. None does in a toned picture."""
        terms = np.vander(self.luma / 128 - 1, 5)
        return float((self.chroma - terms @ np.linalg.lstsq(terms, self.chroma)[0]).std())


def _reduced(view: View) -> Pixels:
    step = math.ceil(max(view.colour.shape) / _MEASURED_SIDE)
    size = [-(-side // step) for side in view.colour.shape[1::-1]]
    small: Pixels = cv2.resize(view.colour, size, interpolation=cv2.INTER_AREA)
    return small


def _samples(views: tuple[View, View], smalls: list[Pixels], overlap: Overlap) -> Iterator[Pixels]:
    """Each picture's colours on one fine grid over the overlap."""
    unit = _onto_grid(overlap, _FINE_SAMPLES, 0.02)
    for view, small, onto in zip(views, smalls, (np.eye(3), overlap.transform), strict=True):
        matrix, flags = view.to_pixels(small) @ onto @ unit, cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        yield cv2.warpAffine(small, matrix[:2], (_FINE_SAMPLES,) * 2, flags=flags, borderMode=cv2.BORDER_REPLICATE)


def _measured(view: View, small: Pixels, other: View, to_own: Floats, places: Floats) -> _Side:
    to_pixels = view.to_pixels(small)
    shown = np.zeros(small.shape[:2], np.uint8)
    cv2.fillConvexPoly(
        shown, (16 * moved(to_pixels @ to_own, corners(other.frame))).round().astype(np.int32), 1, shift=4
    )
    flat = cv2.morphologyEx(small, cv2.MORPH_GRADIENT, np.ones((2, 2), np.uint8)).max(axis=2) <= 2
    beyond = cv2.dilate(shown, np.ones((3, 3), np.uint8)) == 0
    bordered = False
    if beyond.mean() > 1 - _WHOLE:
        # A crop of a subject on plain ground leaves plain ground outside too, but with no edge along the cut.
        inner, outer = _colours_along(small, shown)
        edged = np.mean(np.abs(inner - outer).max(axis=1) > 6) > _EDGED
        even = np.mean(np.abs(outer - np.median(outer, axis=0)).max(axis=1) <= _RINGING) > 0.7
        bordered = bool(flat[beyond].mean() > 0.5 and edged and even)
    step = max(1, round(math.sqrt(shown.sum()) / _SAMPLES))
    x, y = np.clip(moved(to_pixels, places).round().astype(int), 0, np.array(shown.shape[::-1]) - 1).T
    colours = cv2.blur(small, (step, step))[y, x].astype(float)
    kept = intersection(view.frame, other.frame, to_own)[0] / area_of(view.frame)
    return _Side(kept, bordered, colours @ (0.299, 0.587, 0.114), colours[:, [0, 2]] - colours[:, [1]])


def _colours_along(pixels: Pixels, shown: Pixels) -> tuple[Floats, Floats]:
    """The colours just inside and just outside the edge of the `shown` part, in pairs."""
    inner, outer = [], []
    for plane, mask in ((pixels, shown), (pixels.swapaxes(0, 1), shown.T)):
        for way in (1, -1):
            rows, columns = np.nonzero(mask[::way][:-1] > mask[::way][1:])
            inner.append(plane[::way][np.maximum(rows - 2, 0), columns])
            outer.append(plane[::way][np.minimum(rows + 3, len(plane) - 1), columns])
    return np.concatenate(inner).astype(float), np.concatenate(outer).astype(float)


def _onto_grid(overlap: Overlap, count: int, margin: float) -> Floats:
    """From the indices of a square grid to places in the first picture's overlap, less a share of it on each side."""
    low, size = overlap.outline.min(axis=0), np.ptp(overlap.outline, axis=0)
    (across, down), (left, top) = size * (1 - 2 * margin) / (count - 1), low + margin * size
    return np.array([[across, 0, left], [0, down, top], [0, 0, 1]])


def relation_of(records: tuple[Record, Record], views: tuple[View, View], overlap: Overlap) -> Relation:
    """Describe a verified pair."""
    transforms = np.linalg.inv(overlap.transform), overlap.transform  # each into that picture's own frame
    places = moved(_onto_grid(overlap, _SAMPLES, 0.15), np.indices((_SAMPLES, _SAMPLES), float).reshape(2, -1).T)
    smalls = [_reduced(view) for view in views]
    sides = [
        _measured(views[0], smalls[0], views[1], transforms[0], places),
        _measured(views[1], smalls[1], views[0], transforms[1], moved(overlap.transform, places)),
    ]
    clipped = stretched = None
    if traces.are_toned(sides[0].luma, sides[1].luma):
        clipped = traces.clipped(*_samples(views, smalls, overlap))
        stretched = traces.stretched(views[0].colour, views[1].colour)
    enlarged = _enlarged(records, views, overlap.transform)
    words, signs = [], []
    # The sizes of two files tell which was compressed again only if they have one format.
    one_format = len({mimetypes.guess_type(os.fsdecode(each.path))[0] for each in records}) == 1
    for own in (0, 1):
        this, other = sides[own], sides[1 - own]
        size = scale_of(transforms[own]) * views[own].side / views[1 - own].side
        gap = burst_gap(records[1 - own], records[own])
        cropped = other.kept < _WHOLE and not other.bordered
        has_less = (this.is_grey and not other.is_grey) or this.hues < min(_TONED, other.hues / 2)
        drained = has_less and this.differs_in_colour(other)
        covered = overlap.marked[own] or (overlap.differing > 0 and overlap.busier == own)
        said = [
            gap and f"taken {abs(gap):g} s {'later' if gap > 0 else 'earlier'} by the same model of camera",
            cropped and f"shows {other.kept:.0%} of it",
            other.bordered and "lacks its border",
            this.kept < _WHOLE and ("inside a border" if this.bordered else "shows more around it"),
            *_turns(transforms[own]),
            not 1 / _SAME_SIZE < size < _SAME_SIZE and f"at {size:.0%} of the size",
            _tone(this, other, drained),
            (overlap.differing or any(overlap.marked))
            and f"differs in {max(overlap.differing, 0.01):.0%} of the overlap",
        ]
        text = ", ".join(each for each in said if isinstance(each, str)) or _NO_DIFFERENCE
        words.append(text + _unseen(records))
        # The signs of being the edit, the most telling first.
        hidden = overlap.differing > 0 and overlap.barer == own and not any(overlap.marked)
        poorer = enlarged == own if enlarged is not None else size < 1 / _SAME_SIZE
        lost = cropped and other.kept < this.kept
        file = one_format and records[own].size < _FEWER_BYTES * records[1 - own].size, records[own].mtime
        signs.append(
            (
                (gap or 0) > 0,
                this.bordered,
                lost,
                drained,
                clipped == own,
                stretched == own,
                hidden,
                covered,
                poorer,
                *file,
            )
        )
    source = int(signs[1] < signs[0])
    if all(each.startswith(_NO_DIFFERENCE) for each in words) and _is_better_equal(
        records[1 - source], records[source]
    ):
        source = 1 - source
    return Relation((words[0], words[1]), source, overlap.marked)


def _enlarged(records: tuple[Record, Record], views: tuple[View, View], transform: Floats) -> int | None:
    """Which, if either, is the other's whole frame enlarged. It is judged as copies are, if it is small enough."""
    own = int(views[1].width > views[0].width)
    large, small = views[own], views[1 - own]
    is_larger = min(large.width / small.width, large.height / small.height) > _SAME_SIZE
    in_place = np.abs(moved(transform, corners(views[0].frame)) - corners(views[1].frame)).max() < 1 - _WHOLE
    if not (is_larger and in_place) or lacks(records[own]) < lacks(records[1 - own]):
        return None
    if large.width * large.height > _LARGEST_ENLARGEMENT:
        return None
    larger, smaller = Version(records[own]), Version(records[1 - own]).full
    whole = Cutout(larger.full, np.array([0.0, 0, large.width, large.height]), True)
    return own if is_enlargement(whole, whole.at(small.width, small.height), smaller, larger.holdings.steps) else None


def _is_better_equal(file: Record, other: Record) -> bool:
    """Whether the two have equal pixels, and `file` would be the best of them as copies."""
    if (file.width, file.height) != (other.width, other.height):
        return False
    own, theirs = Version(file), Version(other)
    try:
        if own.holdings.encoding and theirs.holdings.encoding not in (None, own.holdings.encoding):
            return False  # most re-saves need no decoding
        return rank_among_equals(own) < rank_among_equals(theirs) and bool(own.digest) and own.digest == theirs.digest
    except ImageError:
        return False


def _unseen(records: tuple[Record, Record]) -> str:
    if any((each.frames or 1) > 1 for each in records):
        return " (one frame compared)"
    return " (the shown bands compared)" if any((each.bands or 1) > 4 for each in records) else ""


def _turns(transform: Floats) -> list[str]:
    left, scales, right = np.linalg.svd(transform[:2, :2])
    turn = left @ right  # what is left without any stretch
    mirrored = np.linalg.det(turn) < 0
    degrees = abs(math.degrees(math.atan2(-turn[0, 1], turn[1, 1])))
    if mirrored:
        degrees = min(degrees, 180 - degrees)  # a mirror about either axis is called just that
    words = ["mirrored"] * bool(mirrored) + ["stretched"] * bool(scales[0] > _STRETCHED * scales[1])
    # A shear tilts one side and not the other, which is no turn.
    sides = abs(transform[:2, :2]) / np.linalg.norm(transform[:2, :2], axis=0)
    is_sheared = "stretched" in words and np.degrees(np.arccos(sides.diagonal().max().clip(max=1))) < 4 * _LEAST_DEGREES
    return words + [f"turned by {degrees:.0f}°"] * (degrees > _LEAST_DEGREES and not (is_sheared and degrees < 45))


def _tone(this: _Side, other: _Side, drained: bool) -> str | None:
    if drained:
        return "grey" if this.is_grey else "in one tone"
    if np.median(np.abs(this.chroma - other.chroma)) > _RECOLOURED or (other.is_grey and this.differs_in_colour(other)):
        return "in other colours"
    change = np.median(this.luma - other.luma)
    return None if abs(change) < _BRIGHTER else "brighter" if change > 0 else "darker"
