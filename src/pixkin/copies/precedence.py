"""Which of two aligned versions is the best, and whether the other is shown to be a lesser form of it.

Some file must lead a group, so the ranking ends in guesses. Deleting needs more: where the evidence is weak or
conflicts, the ranking comes with a doubt, and the other file is kept.
"""

from typing import NamedTuple

import numpy as np
from PIL import Image

from pixkin.arrays import Array, Pixels
from pixkin.copies import descent
from pixkin.copies.overlay import Cutout, luma
from pixkin.copies.pixels import Version
from pixkin.descriptors.sketch import turned
from pixkin.store.items import Record

SAME_SCALE = 1.02  # sizes within this ratio differ only by rounding
_SHARPER = 1.1  # the ratio of fine detail from which one picture is taken to have more
_FAR_SHARPER = 1.4  # the same, beyond what the false detail of JPEG blocks can explain
_MORE_BURNT = 0.005  # the share of samples by which one picture must be more burnt out for that to count
_RESAVED = 0.1  # mean levels; a JPEG this near to another's re-save was made from it
_TONED = 2  # levels by which the mean or the spread must change to be more than compression
_SATURATED = 1.06  # likewise the ratio of saturation
_TINTED = 3  # levels of colour by which two lossless files may differ in any place
_THUMBNAIL = 2.1  # a picture that is smaller by more than this is seldom the source of the larger
_DRAWN = 0.6  # the share of a drawing's pixels that equal their neighbours; grain and dither leave few that do
_COARSE = 60  # a JPEG's mean step under the usual tables at a quality just below 50


class Side(NamedTuple):
    """One of the two pictures, with its `pixels` on their common grid. `scale` is its resolution against that."""

    version: Version
    view: Cutout
    pixels: Pixels
    scale: float
    turn: int

    @property
    def step(self) -> float:
        """A JPEG's mean step of quantisation, and 0 for other formats."""
        steps = self.version.holdings.steps
        return 0 if steps is None else float(steps.mean())

    def errors(self, other: "Side") -> descent.Errors | None:
        """The other's errors against this one as a JPEG."""
        pair = self._as_jpeg(other)
        jpeg = pair and descent.Quantised.of(pair[0], self.version.holdings.steps)
        return descent.Errors(jpeg, pair[1]) if pair and jpeg else None

    def gap(self, other: "Side") -> float:
        """The other's resaving gap against this one as a JPEG."""
        pair = self._as_jpeg(other)
        return descent.resaving_gap(pair[0], self.version.holdings.encoding, pair[1]) if pair else np.inf

    def _as_jpeg(self, other: "Side") -> tuple[Pixels, Pixels] | None:
        """Both pictures as this one lies, if this is a JPEG and the grid is its own."""
        if self.pixels.shape != self.view.pixels.shape or not self.version.holdings.encoding:
            return None
        back = self.turn if self.turn > 3 else -self.turn % 4  # a mirroring undoes itself
        return laid(self.pixels, back), laid(other.pixels, back)


class Precedence(NamedTuple):
    """The two sides in order. A `doubt` says in words why the copy must be kept."""

    best: Side
    copy: Side
    doubt: str | None


def laid(pixels: Array, turn: int) -> Array:
    """The pixels after one of the eight turns, in one piece of memory."""
    return np.ascontiguousarray(turned(pixels, turn) if turn else pixels)


def lacks(file: Record) -> int:
    """How many of the camera's name and the time of capture are missing."""
    return (file.camera is None) + (file.taken is None)


def rank_among_equals(version: Version) -> tuple[object, ...]:
    """A lossy file with the same pixels as a lossless one is its source. Within a format, more bytes are more tags."""
    file, holdings = version.file, version.holdings
    bulk = 0 if holdings.lossless else -file.size
    cargo = len(version.extras.cargo) + bool(version.indices)
    return lacks(file), holdings.lossless, -cargo, bulk, file.mtime // 10**9, file.size, file.path


def ranked(first: Side, second: Side) -> Precedence | None:
    """None if each has something over the other."""
    small, large = sorted((first, second), key=lambda side: side.scale)
    finer = None
    if large.scale > SAME_SCALE * small.scale:
        finer = small if _is_enlarged(large, small) else large
    if first.view.is_covered != second.view.is_covered:
        wide, crop = (second, first) if first.view.is_covered else (first, second)
        if descent.is_framed(wide.view):  # the narrower is then no crop, but likely the original
            return None
        if (finer is crop and crop is large) or descent.sharpness_ratio(crop.pixels, wide.pixels) > _FAR_SHARPER:
            return None
        return Precedence(wide, crop, _loss(wide, crop) or _other_look(wide, crop))
    if finer is None:
        return _of_one_size(first, second)
    if finer is small:
        return Precedence(small, large, _loss(small, large) or _other_look(small, large))
    return _of_two_sizes(large, small)


def _is_enlarged(large: Side, small: Side) -> bool:
    # The camera's own file is no enlargement of one without its tags. Where decoding has reduced the large one,
    # its finest detail is unseen, so the tags must speak against it.
    doubt = lacks(large.version.file) - lacks(small.version.file)
    holdings, is_reduced = large.version.holdings, large.view.pixels[..., 0].size < large.version.area
    possible = doubt >= is_reduced and not holdings.beyond
    return possible and descent.is_enlargement(large.view, large.pixels, small.pixels, holdings.steps)


def _of_two_sizes(large: Side, small: Side) -> Precedence:
    """The large one has finer detail, but that may be dither, grain or blocks that were laid over an enlargement."""
    errors = small.errors(large)
    softer = descent.sharpness_ratio(large.pixels, small.pixels) < descent.ENLARGED_SHARPNESS
    dithered = large.version.holdings.palette and not small.version.holdings.palette
    inherited, reduced = errors and errors.are_inherited, errors and errors.are_rounding
    rough = (dithered or (softer and large.step > 2 * small.step)) and large.scale < _THUMBNAIL * small.scale
    if (inherited or (rough and not reduced)) and not large.version.holdings.beyond:
        return Precedence(small, large, "may have finer detail than the best")
    doubt = "the best may be an enlargement of it" if softer or inherited else None
    return Precedence(large, small, doubt or _loss(large, small) or _other_look(large, small))


def _is_toned(first: Side, second: Side) -> bool:
    """Whether brightness or contrast differ, at a scale that a blur leaves alone."""
    own, other = (luma(np.asarray(Image.fromarray(side.pixels).reduce(16))) for side in (first, second))
    return bool(max(abs(own.mean() - other.mean()), abs(own.std() - other.std())) > _TONED)


def _rings(lossy: Side, drawing: Side) -> bool:
    """Whether a lossy file has more levels than a lossless one of plain colours, as it gets along each line."""
    if lossy.version.holdings.lossless or not drawing.version.holdings.lossless:
        return False
    more = descent.level_count(lossy.pixels) > descent.level_count(drawing.pixels)
    return more and descent.plain_share(drawing.pixels) > _DRAWN


def _is_more_burnt(side: Side, other: Side) -> bool:
    return descent.burnt_share(side.pixels) - descent.burnt_share(other.pixels) > _MORE_BURNT and _is_toned(side, other)


def _loss(best: Side, copy: Side) -> str | None:
    """What the best has lost and the copy may not have."""
    own, other = best.version.holdings, copy.version.holdings
    if own.beyond != "the depth" and _is_more_burnt(best, copy):
        return "has highlights or shadows that the best has lost"
    if own.palette and not other.palette:
        return "has more colours than the best"
    if best.step > max(_COARSE, 2 * copy.step) and (copy.step or other.lossless):
        return "less compressed than the best"
    return "the best breaks off" if best.version.extras.is_cut_from(copy.version.extras) else None


def _other_look(best: Side, copy: Side) -> str | None:
    """A difference that loses nothing either way, so that it does not tell which file is the edit."""
    if best.turn or copy.turn:
        return "either may be the right way round"
    if best.version.holdings.beyond == "the depth":  # deep samples are stretched to be shown
        return None
    saturation, worst = descent.colour_change(best.pixels, copy.pixels)
    exact = all(side.version.holdings.lossless and not side.version.holdings.palette for side in (best, copy))
    if not 1 / _SATURATED < saturation < _SATURATED or (exact and worst > _TINTED):
        return f"either may have the original {'tones' if _is_toned(best, copy) else 'colours'}"
    return None


class _Claim(NamedTuple):
    """What speaks for one `side` against the `other` of the same size.

    `errors` and `gap` are the other's against this one as a JPEG. `their_errors` and `their_gap` are the reverse.
    """

    side: Side
    other: Side
    errors: descent.Errors | None
    gap: float
    their_errors: descent.Errors | None
    their_gap: float
    sharpness: float

    @property
    def is_whole(self) -> bool:
        return self.other.version.extras.is_cut_from(self.side.version.extras)

    @property
    def was_resaved(self) -> bool:
        return self.their_gap < min(_RESAVED, self.gap / 2) and self.gap < np.inf

    @property
    def has_more_levels(self) -> bool:
        return descent.level_count(self.side.pixels) >= 2 * descent.level_count(self.other.pixels)

    @property
    def was_drawn(self) -> bool:
        """Whether this is a drawing, and the other a JPEG that was made from it."""
        if self.their_gap == np.inf or not _rings(self.other, self.side):
            return False
        return self.their_gap < descent.mean_gap(self.side.pixels, self.other.pixels) / 2

    @property
    def is_grainy(self) -> bool:
        """Whether this is the other, a JPEG, with noise added."""
        errors = self.their_errors
        if not errors or not errors.are_grain or self.sharpness < 1 or _is_toned(self.side, self.other):
            return False
        return descent.detail_gain(self.side.pixels, self.other.pixels) < _SHARPER

    def merits(self) -> tuple[float, ...]:
        """The first of these that tells the two apart decides."""
        file, holdings, theirs = self.side.version.file, self.side.version.holdings, self.other.version.holdings
        return (
            bool(holdings.beyond),
            self.is_whole,
            self.was_resaved or self.was_drawn,
            not self.is_grainy,
            descent.is_parent(self.errors, self.their_errors),
            -lacks(file) if 1 / _FAR_SHARPER < self.sharpness < _FAR_SHARPER else 0,
            not holdings.palette,
            not _is_more_burnt(self.side, self.other),
            self.sharpness > _FAR_SHARPER or self.has_more_levels,
            self.sharpness > _SHARPER,
            # A JPEG that was not made from a file of another lossy format is likelier to be its source.
            self.errors is not None and theirs.steps is None and not theirs.lossless,
            holdings.lossless,
            -file.mtime,
            self.sharpness,
        )

    def doubt(self) -> str | None:
        """None if the other bears this one's marks, or is explained as this one blurred or compressed."""
        best, copy = self.side, self.other
        errors = self.their_errors
        if best.turn or copy.turn:  # the one that was made later may be the correction
            return _other_look(best, copy)
        if self.is_whole or self.was_resaved:
            return None
        if _rings(best, copy):  # its further levels, and its seeming marks on the other, prove nothing
            return "not shown to be made from the best"
        if self.errors and self.errors.are_inherited and not _is_more_burnt(best, copy):
            return None
        if doubt := _loss(best, copy) or _other_look(best, copy):
            return doubt
        if best.version.holdings.beyond or (errors and errors.are_rounding and not errors.are_grain):
            return None
        if _is_toned(best, copy):
            return "either may have the original tones"
        return None if self._is_reduced() else "not shown to be made from the best"

    def _is_reduced(self) -> bool:
        """Whether the other has fewer colours, is blurred, or differs by no more than its compression explains."""
        own, theirs = self.side.version, self.other.version
        if self.has_more_levels or theirs.holdings.palette > own.holdings.palette:
            return True
        if descent.detail_gain(self.side.pixels, self.other.pixels) > _FAR_SHARPER:
            # A blur looks like a sharpening the other way round, so the tags must speak against it too.
            return lacks(theirs.file) > lacks(own.file)
        if theirs.holdings.encoding:
            apart = descent.mean_gap(self.side.pixels, self.other.pixels)
            return not self.their_errors and self.their_gap < apart / 2
        return not theirs.holdings.lossless and theirs.file.size < own.file.size


def _of_one_size(first: Side, second: Side) -> Precedence:
    own, other = (first.errors(second), first.gap(second)), (second.errors(first), second.gap(first))
    ratio = descent.sharpness_ratio(first.pixels, second.pixels)
    claims = _Claim(first, second, *own, *other, ratio), _Claim(second, first, *other, *own, 1 / ratio)
    claim = max(claims, key=_Claim.merits)
    return Precedence(claim.side, claim.other, claim.doubt())
