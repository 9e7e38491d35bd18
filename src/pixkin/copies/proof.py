"""The last word on two files: whether one holds all of the other, and how they differ.

The tests run from the cheapest to the dearest: time of capture, equal samples, miniatures, previews and full size.
A file that holds more than one opaque 8-bit picture is a copy only of a file with the very same samples.
"""

from typing import NamedTuple

import numpy as np

from pixkin.copies.overlay import Cutout, on_one_grid, overlay
from pixkin.copies.pixel_kernels import is_copy
from pixkin.copies.pixels import Version
from pixkin.copies.precedence import SAME_SCALE, Side, laid, rank_among_equals, ranked
from pixkin.copies.residual import Changes, explain, is_retouched
from pixkin.copies.sketches import Placement, overhang
from pixkin.store.items import Record

_LEAST_SPAN = 24  # levels; in a flatter picture, such as a mask, compression cannot be told from content
_NEARLY_EQUAL = 4  # mean levels between the miniatures of equal pixels, at most
_SECONDS = len("2000-01-01T00:00:00")


class Verdict(NamedTuple):
    """`best` holds all of the other's picture, from which that one has these `differences`.

    `doubts` are reasons to keep the other all the same. With `same_pixels`, either could stand in for the other.
    """

    best: Record
    differences: tuple[str, ...]
    same_pixels: bool = False
    doubts: tuple[str, ...] = ()


def are_different_exposures(first: Record, second: Record) -> bool:
    """Whether the two state different times of capture. Many programs drop the fraction of a second."""
    if not first.taken or not second.taken:
        return False
    length = _SECONDS if min(len(first.taken), len(second.taken)) <= _SECONDS else None
    return first.taken[:length] != second.taken[:length]


def compare(first: Version, second: Version, placement: Placement | None) -> Verdict | None:
    """None unless one is a copy of the other. Without a `placement`, only equal samples count."""
    verdict = _of_pictures(first, second, placement)
    if not verdict or first.extras.is_another_exposure(second.extras):
        return None
    best, copy = (first, second) if verdict.best is first.file else (second, first)
    lost = copy.extras.beyond(best.extras)
    if verdict.same_pixels and copy.indices not in (None, best.indices):
        lost.add("palette indices")
    equal = verdict.same_pixels and (best.extras.cargo, best.indices) == (copy.extras.cargo, copy.indices)
    doubts = (*verdict.doubts, *(f"has {name} that the best lacks" for name in sorted(lost)))
    return verdict._replace(same_pixels=equal, doubts=doubts)


def _of_pictures(first: Version, second: Version, placement: Placement | None) -> Verdict | None:
    one, other = first.file, second.file
    if are_different_exposures(one, other) or (one.frames or 1) != (other.frames or 1):
        return None
    same_size = (one.width, one.height) == (other.width, other.height)
    if same_size and _may_be_equal(first, second) and first.digest and first.digest == second.digest:
        best, copy = sorted((first, second), key=rank_among_equals)
        return Verdict(best.file, ("same pixels", *_of_format(best, copy)), same_pixels=True)
    if placement is None:
        return None
    if min(first.span, second.span) < _LEAST_SPAN:
        return None if same_size else _of_blanks(first, second)
    whole, part = (second, first) if placement.swapped else (first, second)
    side, fit = min(whole.side, part.side), placement.fit.copy()
    luma, colours = (laid(each, placement.turn) for each in part.miniature(side))
    if not is_copy(*whole.miniature(side), luma, colours, fit) or (whole.holdings.beyond and part.holdings.beyond):
        return None
    if overhang(fit) > 1 / side:
        return None
    if not (whole.is_small and part.is_small):
        views = overlay(whole.preview, laid(part.preview, placement.turn), fit)
        if not views or not (explain(*(grids := on_one_grid(*views))) or explain(grids[1], grids[0])):
            return None
    views = overlay(whole.full, laid(part.full, placement.turn), fit)
    return _at_full_size(whole, part, views, placement.turn) if views else None


def _may_be_equal(first: Version, second: Version) -> bool:
    """A quick look at the miniatures, which two formats reduce in slightly different ways."""
    side = min(first.side, second.side)
    return bool(abs(first.miniature(side)[0] - second.miniature(side)[0]).mean() < _NEARLY_EQUAL)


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


def _at_full_size(whole: Version, part: Version, views: tuple[Cutout, Cutout], turn: int) -> Verdict | None:
    if not (views[0].is_covered or views[1].is_covered):
        return None
    first, second = (
        Side(version, view, pixels, _resolution(version, view) / np.sqrt(pixels.size), own_turn)
        for version, view, pixels, own_turn in zip((whole, part), views, on_one_grid(*views), (0, turn), strict=True)
    )
    if whole.holdings.lossless and part.holdings.lossless and is_retouched(first.pixels, second.pixels):
        return None
    if not (ranking := ranked(first, second)):
        return None
    best, copy, doubt = ranking
    if copy.version.holdings.beyond or not (changes := explain(best.pixels, copy.pixels)):
        return None
    return Verdict(best.version.file, _in_words(best, copy, turn, changes), doubts=(doubt,) if doubt else ())


def _resolution(version: Version, view: Cutout) -> float:
    """The root of the number of samples that the file has in the box, before any reduction in decoding."""
    return float(np.sqrt(3 * view.size.prod() * version.area / view.pixels[..., 0].size))


def _in_words(best: Side, copy: Side, turn: int, changes: Changes) -> tuple[str, ...]:
    ratio, words = copy.scale / best.scale, []
    if not best.view.is_covered:
        words.append(f"cropped to {min(best.view.size.prod() / best.view.pixels[..., 0].size, 0.99):.0%} of the frame")
    if ratio > SAME_SCALE:
        words.append(f"enlarged to {ratio:.0%}")
    elif ratio < 1 / SAME_SCALE:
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
