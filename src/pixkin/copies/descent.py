"""Which of two versions of a picture lies nearer the original, as far as their pixels tell."""

import io
from typing import Any, NamedTuple, Self

import cv2
import numpy as np
from PIL import Image
from scipy.fft import dct, dctn

from pixkin.arrays import Array, Floats, Ints, Pixels
from pixkin.copies.lanczos import resized
from pixkin.copies.overlay import Cutout, luma, smoothed
from pixkin.copies.quantiles import median, quantile

_WINDOW = 768  # pixels; the side of the middle part that is looked at
_FEWEST_COEFFICIENTS = 200
_WAVES = dct(np.eye(8), norm="ortho")
_BLOCK_WAVES = np.kron(_WAVES, _WAVES)[:, 1:].astype(np.float32)  # JPEG's transform of a block, without its mean
_SEAM = 2  # pixels on either side of a border's edge, which resampling blurs
_PLAIN = 16  # levels by which a border may stray from its colour, since a JPEG rings beside an edge
# These are measured on the Corel photos and their versions in benchmarks/copies.py. Errors are in steps of
# quantisation. Rounding leaves them even within half a step, so that their median size is 0.25.
_ROUNDED, _INHERITED, _PAST_ROUNDING = 0.17, 0.15, 0.6
_FEW_MISSES = 0.06  # the share of errors past rounding that clipping and colour conversion can cause
_EVEN = 0.7  # rounding gives 1, and noise the ratio of the fine steps to the coarse ones
_OWN_DETAIL = 0.45  # no enlargement had a larger median error against its source
ENLARGED_SHARPNESS = 0.93  # enlargements, reduced again, had at most 0.89 of their source's; originals 0.96 or more
_ENLARGED_DETAIL = 0.2  # an enlargement's energy past the small picture's limit, against that in the octave below


def _window(pixels: Pixels) -> Pixels:
    """The middle of a picture, in whole JPEG blocks."""
    (top, rows), (left, columns) = (
        (max(0, side - _WINDOW) // 32 * 16, min(side, _WINDOW) // 8 * 8 or side) for side in pixels.shape[:2]
    )
    return pixels[top : top + rows, left : left + columns]


def _middle(pixels: Pixels) -> Floats:
    return luma(_window(pixels))


def resaving_gap(jpeg: Pixels, encoding: dict[str, Any] | None, other: Pixels) -> float:
    """The mean levels by which `other`, saved as this JPEG was, differs from it.

    Most programs share one encoder, so that is next to nothing if the JPEG was made from `other`.
    """
    if not encoding:
        return np.inf
    Image.fromarray(_window(other)).save(saved := io.BytesIO(), "JPEG", **encoding)
    with Image.open(saved) as image:
        return mean_gap(np.asarray(image), _window(jpeg))


def mean_gap(first: Pixels, second: Pixels) -> float:
    """The mean levels by which the middles of two pictures differ."""
    return float(cv2.absdiff(*(np.ascontiguousarray(_window(each)) for each in (first, second))).mean())


def _coefficients(pixels: Pixels) -> Floats:
    plane = _middle(pixels)
    return plane.reshape(len(plane) // 8, 8, -1, 8).swapaxes(1, 2).reshape(-1, 64) @ _BLOCK_WAVES


class Quantised(NamedTuple):
    """Those cosine coefficients of a JPEG that show its quantisation: their places among all, values and steps."""

    places: Ints
    values: Floats
    steps: Floats

    @classmethod
    def of(cls, jpeg: Pixels, steps: Array | None) -> Self | None:
        """Of a JPEG with these `steps`. None if they tell nothing."""
        if steps is None or min(jpeg.shape[:2]) < 8:
            return None
        own = _coefficients(jpeg)
        for table in (steps, steps.T):  # the picture may have been turned upright
            step = table.ravel()[1:].astype(np.float32)
            # Those that do not round to 0. Finer steps than 3 are lost in the rounding of pixels.
            places = np.flatnonzero(abs(own) > np.where(step > 2, step / 2, np.inf))
            found = cls(places, own.take(places), step.take(places % len(step)))
            multiples = found.values / found.steps
            if len(places) >= _FEWEST_COEFFICIENTS and median(abs(multiples - multiples.round())) < _INHERITED:
                return found
        return None


class Errors:
    """How far the cosine coefficients of a picture on a JPEG's grid lie from the JPEG's, in steps of quantisation.

    The JPEG's own are whole multiples of the steps. Those of the picture that it was made from lie anywhere within
    half a step of them, and those of a picture that was made from it stay close to them.
    """

    def __init__(self, jpeg: Quantised, other: Pixels) -> None:
        self._jpeg, self._theirs = jpeg, _coefficients(other).take(jpeg.places)
        self._errors = abs(self._theirs - jpeg.values) / jpeg.steps
        # The share that rounding cannot explain.
        self.misses = int(np.count_nonzero(self._errors > _PAST_ROUNDING)) / len(jpeg.places)

    @property
    def median(self) -> float:
        """The median error."""
        return median(self._errors)

    @property
    def scaled(self) -> float:
        """The median, after allowing for a blur or a change of contrast."""
        places, own, steps = self._jpeg
        frequencies = places % _BLOCK_WAVES.shape[1]
        gain = np.bincount(frequencies, self._theirs * own) / (np.bincount(frequencies, own * own) + 1e-6)
        return median(abs(self._theirs / np.maximum(gain, 0.05).astype(np.float32).take(frequencies) - own) / steps)

    @property
    def are_rounding(self) -> bool:
        """Whether the JPEG looks made from the other picture."""
        return self.misses < _FEW_MISSES and self.median >= _ROUNDED

    @property
    def are_grain(self) -> bool:
        """Whether they keep their size as the steps grow, as added noise does and rounding does not."""
        steps = self._jpeg.steps
        fine, coarse = steps <= quantile(steps, 0.25), steps >= quantile(steps, 0.85)
        return median(self._errors[coarse]) < _EVEN * median(self._errors[fine])

    @property
    def are_inherited(self) -> bool:
        """Whether the other picture looks made from the JPEG."""
        return not self.are_rounding and self.scaled < _INHERITED


def is_parent(own: Errors | None, theirs: Errors | None) -> bool:
    """Whether the other picture was made from this one, by the errors against each of them that is a JPEG."""
    if not (own and theirs):
        return own.are_inherited if own else bool(theirs and theirs.are_rounding and not theirs.are_grain)
    if min(own.misses, theirs.misses) >= _FEW_MISSES:
        return own.scaled < min(_INHERITED, theirs.scaled)
    low, high = sorted((own.median, theirs.median))
    if max(own.misses, theirs.misses) < _FEW_MISSES and high > 1.25 * low + 0.01:
        return own.median == low
    return own.misses > 1.5 * theirs.misses + 0.005


def _finest(pixels: Pixels) -> Floats:
    plane = _middle(pixels)
    return np.asarray(cv2.Laplacian(plane, cv2.CV_32F) / (plane.std() + 1), np.float32)


def sharpness_ratio(first: Pixels, second: Pixels) -> float:
    """The amplitude of the first picture's finest detail against the second's, at equal contrast."""
    return float((_finest(first).std() + 1e-4) / (_finest(second).std() + 1e-4))


def detail_gain(first: Pixels, second: Pixels) -> float:
    """How much more strongly the first shows the second's own finest detail. Added grain leaves that at 1."""
    own, other = _finest(first), _finest(second)
    return float(((own * other).sum() + 1e-4) / ((other * other).sum() + 1e-4))


def colour_change(first: Pixels, second: Pixels) -> tuple[float, float]:
    """The second's saturation against the first's, and the levels of colour that differ in the worst place."""
    bands = (cv2.split(cv2.cvtColor(_window(each).astype(np.float32), cv2.COLOR_RGB2YCrCb)) for each in (first, second))
    own, other = (np.array([smoothed(band - 0.5, 4) for band in each[1:]]) for each in bands)
    return float((abs(other).mean() + 1) / (abs(own).mean() + 1)), float(abs(own - other).max())


def is_enlargement(large: Cutout, reduced: Pixels, small: Pixels, steps: Array | None) -> bool:
    """Whether `large` shows no more than `small`. `reduced` is the large one at the size of the small one.

    A JPEG with these `steps` does if `small` predicts it to within rounding, and does not if it is far from that.
    Otherwise it must have next to no finer detail, and less than `small` at that one's own size. The first alone holds
    for any soft photo too, and the second for any sharpened thumbnail.
    """
    if large.is_covered and (jpeg := Quantised.of(large.pixels, steps)):
        size = large.pixels.shape[1::-1]
        errors = Errors(jpeg, resized(small, *size))
        if errors.are_rounding:
            return True
        blocky = Errors(jpeg, np.asarray(Image.fromarray(small).resize(size, Image.Resampling.NEAREST)))
        if blocky.are_rounding and blocky.misses < errors.misses:
            return True
        if errors.scaled > _OWN_DETAIL:
            return False
    if sharpness_ratio(reduced, small) >= ENLARGED_SHARPNESS:
        return False
    left, top, right, bottom = large.box.round().astype(int).tolist()
    plane = _middle(large.pixels[top:bottom, left:right])
    energy = np.square(dctn(plane - smoothed(plane, 8), norm="ortho"))
    down, across = (
        np.arange(count) / count * scale
        for count, scale in zip(plane.shape, large.size[::-1] / small.shape[:2], strict=True)
    )
    frequency = np.maximum.outer(down, across)  # 1 is the most that the small picture can hold
    if energy[frequency > 1].sum() < _ENLARGED_DETAIL * energy[(frequency > 0.5) & (frequency <= 1)].sum():
        return True
    # Repeating pixels makes false detail at their edges.
    repeated = (np.diff(plane, axis=1) == 0).all(axis=0).mean()
    return bool(repeated >= 0.95 * (1 - small.shape[1] / large.size[0]) > 0.1)


def is_framed(view: Cutout) -> bool:
    """Whether what lies outside the box is an added border: one plain colour, with an edge along the box.

    A crop of a subject on plain ground leaves plain ground outside too, but with no such edge.
    """
    left, top, right, bottom = view.box.round().astype(int).tolist()
    rows, columns = view.pixels[:, left:right], view.pixels[top:bottom].swapaxes(0, 1)
    sides = [(rows, top), (rows[::-1], len(rows) - bottom), (columns, left), (columns[::-1], len(columns) - right)]
    sides = [(lines, width) for lines, width in sides if _SEAM < width < len(lines) - _SEAM]
    if not sides:
        return False
    step = 1 + max(view.pixels.shape) // _WINDOW
    outside = np.concatenate([lines[: width - _SEAM : step, ::step].reshape(-1, 3) for lines, width in sides])
    inside = np.concatenate([lines[width + _SEAM] for lines, width in sides])
    colour = np.median(outside, axis=0)
    plain_outside, plain_inside = ((abs(each - colour).max(axis=1) <= _PLAIN).mean() for each in (outside, inside))
    return bool(plain_outside > 0.8 and plain_inside < 0.6)


def burnt_share(pixels: Pixels) -> float:
    """The share of the samples that are at either end of their range."""
    some = pixels[::3, ::3].transpose(2, 0, 1).copy()  # NumPy is slow over rows of three
    return int(np.count_nonzero((some > 250) | (some < 3))) / some.size


def plain_share(pixels: Pixels) -> float:
    """The share of the middle's pixels that are just as bright as those to their right and below."""
    plane = _middle(pixels)
    return float(np.mean((plane == np.roll(plane, -1, 0)) & (plane == np.roll(plane, -1, 1))))


def level_count(pixels: Pixels) -> int:
    """How many levels of red occur, which shows a reduction to fewer bits."""
    return int(np.count_nonzero(np.bincount(_window(pixels)[..., 0].ravel())))
