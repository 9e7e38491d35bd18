"""The last word on two files: whether one holds all of the other, and how they differ.

The tests run from the cheapest to the dearest: time of capture, equal samples, miniatures, previews and full size.
A file that holds more than one opaque 8-bit picture is a copy only of a file with the very same samples.
"""

from typing import NamedTuple

import numpy as np

from pixkin.arrays import Array, Pixels
from pixkin.copies import descent
from pixkin.copies.overlay import View, on_one_grid, overlay
from pixkin.copies.pixel_kernels import is_copy
from pixkin.copies.pixels import Version
from pixkin.copies.residual import Changes, explain, is_retouched
from pixkin.copies.sketches import Placement
from pixkin.descriptors.sketch import turned
from pixkin.store.items import Record

_LEAST_SPAN = 24  # levels; in a flatter picture, such as a mask, compression cannot be told from content
_SAME_SCALE = 1.02  # sizes within this ratio differ only by rounding
_SHARPER = 1.1  # the ratio of fine detail from which one picture is taken to have more
_FAR_SHARPER = 1.4  # the same, beyond what the false detail of JPEG blocks can explain
_MORE_BURNT = 0.005  # the share of samples by which one picture must be more burnt out for that to count
_RESAVED = 0.1  # mean levels; a JPEG this near to another's re-save was made from it
_NEARLY_EQUAL = 4  # mean levels between the miniatures of equal pixels, at most
_SECONDS = len("2000-01-01T00:00:00")


class Verdict(NamedTuple):
    """`best` holds all of the other's picture, from which that one has these `differences`."""

    best: Record
    differences: tuple[str, ...]
    same_pixels: bool = False


def are_different_exposures(first: Record, second: Record) -> bool:
    """Whether the two state different times of capture. Many programs drop the fraction of a second."""
    if not first.taken or not second.taken:
        return False
    length = _SECONDS if min(len(first.taken), len(second.taken)) <= _SECONDS else None
    return first.taken[:length] != second.taken[:length]


def compare(first: Version, second: Version, placement: Placement | None) -> Verdict | None:
    """None unless one is a copy of the other. Without a `placement`, only equal samples count."""
    one, other = first.file, second.file
    if are_different_exposures(one, other) or (one.frames or 1) != (other.frames or 1):
        return None
    same_size = (one.width, one.height) == (other.width, other.height)
    if same_size and _may_be_equal(first, second) and first.digest and first.digest == second.digest:
        best, copy = sorted((first, second), key=_rank_among_equals)
        return Verdict(best.file, ("same pixels", *_of_format(best, copy)), same_pixels=True)
    if placement is None:
        return None
    if min(first.span, second.span) < _LEAST_SPAN:
        return None if same_size else _of_blanks(first, second)
    whole, part = (second, first) if placement.swapped else (first, second)
    side, fit = min(whole.side, part.side), placement.fit.copy()
    luma, colours = (_turned(each, placement.turn) for each in part.miniature(side))
    if not is_copy(*whole.miniature(side), luma, colours, fit) or (whole.holdings.beyond and part.holdings.beyond):
        return None
    overhang = (fit[:2] - 1) / 2 + np.array([fit[2:], -fit[2:]])  # of `part`, past each edge of `whole`
    if min(overhang.max(), -overhang.min()) > 1 / side:  # each shows a strip that the other lacks
        return None
    if not (whole.is_small and part.is_small):
        views = overlay(whole.preview, _turned(part.preview, placement.turn), fit)
        if not views or not (explain(*(grids := on_one_grid(*views))) or explain(grids[1], grids[0])):
            return None
    views = overlay(whole.full, _turned(part.full, placement.turn), fit)
    return _at_full_size(whole, part, views, placement.turn) if views else None


def _turned(pixels: Array, turn: int) -> Array:
    return np.ascontiguousarray(turned(pixels, turn))


def _turned_back(pixels: Array, turn: int) -> Array:
    return _turned(pixels, turn if turn > 3 else -turn % 4)  # a mirroring undoes itself


def _may_be_equal(first: Version, second: Version) -> bool:
    """A quick look at the miniatures, which two formats reduce in slightly different ways."""
    side = min(first.side, second.side)
    return bool(abs(first.miniature(side)[0] - second.miniature(side)[0]).mean() < _NEARLY_EQUAL)


def _lacks(file: Record) -> int:
    return (file.camera is None) + (file.taken is None)


def _rank_among_equals(version: Version) -> tuple[object, ...]:
    """A lossy file with the same pixels as a lossless one is its source. Within a format, more bytes are more tags."""
    file, holdings = version.file, version.holdings
    bulk = 0 if holdings.lossless else -file.size
    return _lacks(file), holdings.lossless, bulk, file.mtime // 10**9, file.size, file.path


def _of_format(best: Version, copy: Version) -> list[str]:
    words = [] if copy.holdings.kind == best.holdings.kind else [f"saved as {copy.holdings.kind}"]
    if best.holdings.beyond and not copy.holdings.beyond:
        words.append(f"without {best.holdings.beyond}")
    return words


def _of_blanks(first: Version, second: Version) -> Verdict | None:
    """Two pictures of one colour throughout are copies at any size."""
    for each in (first, second):
        if each.span or each.holdings.beyond or (each.full != first.preview[0, 0]).any():
            return None
    best, copy = sorted((first, second), key=lambda each: -each.area)
    return Verdict(best.file, ("the same plain colour", *_of_format(best, copy)))


class _Side(NamedTuple):
    """One of the two pictures, with its `pixels` on their common grid. `scale` is its resolution against that."""

    version: Version
    view: View
    pixels: Pixels
    scale: float
    turn: int

    def as_jpeg(self, other: "_Side") -> tuple[descent.Errors | None, float]:
        """The other's errors and its resaving gap against this one, if this is a JPEG and the grid is its own."""
        holdings = self.version.holdings
        if self.pixels.shape != self.view.pixels.shape or not holdings.encoding:
            return None, np.inf
        own, theirs = (_turned_back(each.pixels, self.turn) for each in (self, other))
        return descent.jpeg_errors(own, holdings.steps, theirs), descent.resaving_gap(own, holdings.encoding, theirs)


def _at_full_size(whole: Version, part: Version, views: tuple[View, View], turn: int) -> Verdict | None:
    if not (views[0].is_covered or views[1].is_covered):
        return None
    first, second = (
        _Side(version, view, pixels, _resolution(version, view) / np.sqrt(pixels.size), own_turn)
        for version, view, pixels, own_turn in zip((whole, part), views, on_one_grid(*views), (0, turn), strict=True)
    )
    if whole.holdings.lossless and part.holdings.lossless and is_retouched(first.pixels, second.pixels):
        return None
    if not (ranked := _ranked(first, second)):
        return None
    best, copy = ranked
    if copy.version.holdings.beyond or not (changes := explain(best.pixels, copy.pixels)):
        return None
    return Verdict(best.version.file, _in_words(best, copy, turn, changes))


def _resolution(version: Version, view: View) -> float:
    """The root of the number of samples that the file has in the box, before any reduction in decoding."""
    return float(np.sqrt(3 * view.size.prod() * version.area / view.pixels[..., 0].size))


def _ranked(first: _Side, second: _Side) -> tuple[_Side, _Side] | None:
    """The best and the copy, or None if each has something over the other."""
    small, large = sorted((first, second), key=lambda side: side.scale)
    finer = None
    if large.scale > _SAME_SCALE * small.scale:
        # The camera's own file is no enlargement of one without its tags. Where decoding has reduced the large one,
        # its finest detail is unseen, so the tags must speak against it.
        doubt = _lacks(large.version.file) - _lacks(small.version.file)
        holdings, is_reduced = large.version.holdings, large.view.pixels[..., 0].size < large.version.area
        possible = doubt >= is_reduced and not holdings.beyond
        enlarged = possible and descent.is_enlargement(large.view, large.pixels, small.pixels, holdings.steps)
        finer = small if enlarged else large
    if first.view.is_covered != second.view.is_covered:
        wide, crop = (second, first) if first.view.is_covered else (first, second)
        if descent.is_framed(wide.view):  # the narrower is then no crop, but likely the original
            return None
        sharper = descent.sharpness_ratio(crop.pixels, wide.pixels) > _FAR_SHARPER
        return None if (finer is crop and crop is large) or sharper else (wide, crop)
    best = finer or _nearer_the_original(first, second)
    return (first, second) if best is first else (second, first)


def _nearer_the_original(first: _Side, second: _Side) -> _Side:
    """Of two pictures with the same frame and size. The first kind of evidence that tells them apart decides."""
    sides = first, second
    evidence = first.as_jpeg(second), second.as_jpeg(first)
    errors, gaps = [each[0] for each in evidence], [each[1] for each in evidence]
    ratio = descent.sharpness_ratio(first.pixels, second.pixels)

    def merits(own: int) -> tuple[float, ...]:
        side, other, sharpness = sides[own], sides[1 - own], (ratio, 1 / ratio)[own]
        file, holdings = side.version.file, side.version.holdings
        burnt = descent.burnt_share(side.pixels) - descent.burnt_share(other.pixels)
        return (
            bool(holdings.beyond),
            -_lacks(file) if 1 / _FAR_SHARPER < sharpness < _FAR_SHARPER else 0,
            gaps[1 - own] < min(_RESAVED, gaps[own] / 2) and gaps[own] < np.inf,
            descent.is_parent(errors[own], errors[1 - own]),
            not holdings.palette,
            sharpness > _FAR_SHARPER or 2 * descent.level_count(side.pixels) > descent.level_count(other.pixels),
            not (burnt > _MORE_BURNT and side.pixels.mean() > other.pixels.mean() + 2),
            sharpness > _SHARPER,
            # A JPEG that was not made from a file of another lossy format is likelier to be its source.
            errors[own] is not None and other.version.holdings.steps is None and not other.version.holdings.lossless,
            holdings.lossless,
            -file.mtime,
            sharpness,
        )

    return first if merits(0) >= merits(1) else second


def _in_words(best: _Side, copy: _Side, turn: int, changes: Changes) -> tuple[str, ...]:
    ratio, words = copy.scale / best.scale, []
    if not best.view.is_covered:
        words.append(f"cropped to {min(best.view.size.prod() / best.view.pixels[..., 0].size, 0.99):.0%} of the frame")
    if ratio > _SAME_SCALE:
        words.append(f"enlarged to {ratio:.0%}")
    elif ratio < 1 / _SAME_SCALE:
        words.append(f"reduced to {ratio:.0%}")
    if abs(np.log(np.divide(*copy.view.size) / np.divide(*best.view.size))) > 0.03:
        words.append("stretched")
    if turn:
        words.append("mirrored" if turn > 3 else "turned")
    if changes.toned and best.version.holdings.beyond != "the depth":  # deep samples are stretched to be shown
        words.append("brighter" if changes.brightening > 2 else "darker" if changes.brightening < -2 else "other tones")
    if changes.softer:
        words.append("softer")
    otherwise = "slightly different pixels" if copy.version.holdings.lossless else "compressed differently"
    return (*words, *_of_format(best.version, copy.version)) or (otherwise,)
