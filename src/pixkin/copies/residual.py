"""Whether a picture holds anything that another lacks.

The copy is predicted from the best picture, through one curve of tone and one blur. What is left over is the
residual. Compression and resampling leave a little of it wherever there is detail. A changed digit, or a subject that
has moved, leaves much more in one place. So the worst block decides, not the mean.
"""

from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image

from pixkin.arrays import Array, Floats, Pixels
from pixkin.copies.overlay import smoothed
from pixkin.copies.pixel_kernels import block_peaks, tally_levels, toned_planes
from pixkin.copies.quantiles import median, quantile

_BLOCK = 8  # pixels
_MOST_PIXELS = 16_000_000  # a larger picture is halved, which bounds the memory
_MANY_BLOCKS = 400  # so many are more than a small subject fills, so they can tell what is usual
_SAMPLES = 6000  # about this many pixels go into a fit
_GAINS = (0.6, 1.6)  # the change of contrast that a copy may have
_CLIPPED = (4, 248)  # levels outside these may have been cut off, and tell nothing of the curve
_BLURS = (1.0, 2.5)  # the sigmas of the Gaussians from which the blur is mixed
_UNEXPLAINED = 0.3  # the most of a copy's detail, by amplitude, that may be left in the residual

_LEVELS = np.arange(256.0)
_POWERS = np.vander(_LEVELS / 128 - 1, 4)
_RIDGE = np.diag([1, 1, 0.1, 0.1])  # leaves levels as they are where the picture has too few to tell


class _Limit(NamedTuple):
    """No block may differ by more than `floor` levels plus `factor` times what is usual, nor ever by `most`."""

    floor: float
    factor: float
    most: float


# Set so that photos saved at JPEG quality 30 pass, and a changed digit of small print does not.
_LUMA, _CHROMA = _Limit(5, 3, 24), _Limit(8, 4, 40)


class Changes(NamedTuple):
    """What was done to the copy: the change of its mean level, whether of its tone at all, and whether it is softer."""

    brightening: float
    toned: bool
    softer: bool


def explain(best: Pixels, copy: Pixels) -> Changes | None:
    """How `copy` comes from `best`, which has the same shape, or None if something in it does not."""
    if best[..., 0].size > _MOST_PIXELS:
        best, copy = (np.asarray(Image.fromarray(each).reduce(2)) for each in (best, copy))
    step = max(1, int(np.sqrt(best.size / 3 / _SAMPLES)))
    counts, kept, rises = tally_levels(cv2.blur(best, (5, 5)), cv2.blur(copy, (5, 5)), step, *_CLIPPED)
    curve, shares = _tone_curve(kept, rises), counts / counts.sum()
    if not _GAINS[0] <= (_spread(curve, shares) + 0.1) / (_spread(_LEVELS, shares) + 0.1) <= _GAINS[1]:
        return None
    expected, found, *chroma = toned_planes(_locked(best), curve, _locked(copy))
    plain, target = smoothed(expected, 1), smoothed(found, 1)
    residual, terms = target - plain, [smoothed(plain, sigma) - plain for sigma in _BLURS]
    design = np.column_stack([term[::step, ::step].ravel() for term in terms]).astype(float)
    weights = np.linalg.solve(design.T @ design + np.eye(2), design.T @ residual[::step, ::step].ravel())
    for weight, term in zip(weights.tolist(), terms, strict=True):
        residual -= weight * term
    detail = _block_peaks(terms[1])
    if residual.std() > _UNEXPLAINED * max(target.std(), 1e-3) or not _within(residual, detail, _LUMA):
        return None
    # Formats store colour more coarsely than brightness.
    if not all(_within(smoothed(plane, 2.5), detail, _CHROMA) for plane in chroma):
        return None
    blur = float(weights @ np.square(_BLURS))  # about the variance of the blur, in squared pixels
    shift = curve - _LEVELS
    return Changes(float(shift @ shares), bool(abs(shift) @ shares > 2), blur > 0.3)


def _locked(pixels: Pixels) -> Pixels:
    """In one piece and read-only, since a kernel is compiled anew for each kind of array."""
    view = np.ascontiguousarray(pixels).view()
    view.flags.writeable = False
    return view


def _tone_curve(counts: Array, rises: Array) -> Floats:
    """The cubic, as a table, that best fits how often each level occurs and by how much it rises in all."""
    weights = np.linalg.solve(_POWERS.T * counts @ _POWERS + _RIDGE, _POWERS.T @ rises)
    return np.asarray((_LEVELS + _POWERS @ weights).clip(0, 255), np.float32)


def _spread(levels: Array, shares: Array) -> float:
    """The standard deviation of levels that occur in these shares."""
    return float(np.sqrt(np.square(levels - levels @ shares) @ shares))


def _block_peaks(plane: Array) -> Floats:
    return block_peaks(plane.astype(np.float32, copy=False), _BLOCK)


def _within(residual: Floats, detail: Floats, limit: _Limit) -> bool:
    """Whether no block stands out from those that have `detail`, nor a very sharp one from its like."""
    peaks = _block_peaks(residual)
    if peaks.max() <= limit.floor:
        return True
    most = detail.max()
    busy = detail >= max(min(median(detail), most / 8), most / 32)
    usual = np.full_like(peaks, quantile(peaks[busy], 0.75))
    for share in (1 / 8, 1 / 4):
        if (sharp := detail >= share * most).sum() >= _MANY_BLOCKS:
            usual[sharp] = np.maximum(usual[sharp], quantile(peaks[sharp], 0.75))
    return bool((peaks <= np.minimum(limit.floor + limit.factor * usual, limit.most)).all())


def is_retouched(first: Pixels, second: Pixels) -> bool:
    """Whether two pictures of one shape are equal in most blocks that have detail, yet not in all.

    Between lossless files that is an edit, however faint, since any processing would have touched them all.
    """
    differs = _block_peaks(np.maximum.reduce(cv2.split(cv2.absdiff(first, second)))) > 0
    plane = cv2.cvtColor(first, cv2.COLOR_RGB2GRAY)
    busy = _block_peaks(cv2.absdiff(cv2.blur(plane, (3, 3)), plane)) > 0
    return bool(differs.any() and 2 * differs[busy].sum() <= busy.sum())
