"""Finding wrong labels by leave-one-out kernel ridge regression.

Each class's indicator is regressed on the pictures' factors with a Gaussian kernel. The output that a picture would
get from all the others alone has a closed form, so it costs one matrix inversion, and its own label never votes for it.

The outputs become probabilities by a softmax. A label is taken to be the true class, except that a share of the
labels went to another class at random. That share and the softmax's sharpness are fitted by maximum likelihood, and
Bayes' rule then gives the chance that each label is wrong.

Classes that overlap can be fitted just as well as distinct ones with many wrong labels. So a high share is believed
only if it fits clearly better than a low one, and no label is doubted in favour of a class that is often confused with
its own.

The kernel's constants were chosen by trial on the sets of docs/accuracy.md.
"""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import linalg

from pixkin.arrays import Flags, Floats, Ints
from pixkin.factors.algebra import chunks
from pixkin.factors.projection import gaussian_kernel, unit
from pixkin.parallel import one_blas_thread
from pixkin.progress import Progress, silent

_WHITENING = 0.15  # each factor is divided by its variance to this power; 0.5 would whiten it
_KERNEL_DECAY, _RIDGE = 2.0, 0.2
_MOST_AT_ONCE = 3000  # pictures in one inversion, whose time grows with their cube
_BLOCK = _CONTEXT = 1024  # beyond that: the pictures that are judged together, and the others that join them
_RIVALS = 7  # outputs that are kept beside the label's own. The lower ones are all near 0.
_CALIBRATED_ON = 4096  # pictures, which is plenty for two numbers
_SHARPNESSES, _NOISE_SHARES = np.geomspace(1, 40, 30), np.geomspace(0.005, 0.4, 20)
_LEAST_NOISE = 0.02  # assumed even where less is seen, or one wrong label among a thousand could not be found
# The model alone is too cautious: of the labels that it gave a chance of 0.25 to 0.5, over half were planted mistakes.
_ODDS_CORRECTION = 3
_CLEARLY_LIKELIER = 1.92  # a gain in log likelihood: the likelihood-ratio test for one parameter, at the 5% level
_MOST_CONFUSED = 0.25  # the balanced error between two classes that still counts as telling them apart; 0.5 is chance
_FEWEST_IN_CLASS = 4  # with fewer, the other members are too few to speak for a picture


class Doubts(NamedTuple):
    """For each picture, the chance that its label is wrong, and the likeliest of the other classes."""

    chance: Floats
    suggested: Ints


def kernel_features(factors: Floats, variances: Floats) -> Floats:
    """Unit rows for `doubts`, from pictures' factors and the variance of each factor."""
    return unit(factors * np.maximum(variances, 1e-12) ** -_WHITENING)


def doubts(features: Floats, classes: Ints, progress: Progress = silent) -> Doubts:
    """Judge every label. There are at least two `classes`, numbered from 0, and similar pictures are in nearby rows."""
    sizes = np.bincount(classes)
    kept = min(_RIVALS, len(sizes) - 1)
    own, rivals = np.zeros(len(classes)), np.full((len(classes), kept), -np.inf)
    suggested = classes.copy()
    for judged, context in _blocks(features, classes):
        rows, count = np.append(np.arange(judged.start, judged.stop), context), judged.stop - judged.start
        present, numbers = np.unique(classes[rows], return_inverse=True)
        outputs = leave_one_out(features[rows].astype(np.float32), numbers)[:count]
        own[judged] = outputs[np.arange(count), numbers[:count]]
        outputs[np.arange(count), numbers[:count]] = -np.inf
        suggested[judged] = present[outputs.argmax(axis=1)]
        rivals[judged, : len(present)] = -np.sort(-outputs, axis=1)[:, :kept]
        progress("Checking labels", judged.stop, len(classes))
    # A last column stands for all the lower outputs. Without them, a blunt softmax would explain wrong labels away.
    rivals = np.column_stack([rivals, np.minimum(rivals[:, -1], 0)])
    chance = _chance_wrong(rivals - own[:, None], len(sizes))
    # If most of a class seems wrong, its pictures have little in common, or it looks just like another class.
    untold = (sizes < _FEWEST_IN_CLASS) | (2 * np.bincount(classes, chance > 0.5) > sizes)
    confused = _confused(classes, suggested, np.where(rivals[:, 0] > own, suggested, classes))
    return Doubts(np.where(untold[classes] | confused, 0, chance), suggested)


def _confused(classes: Ints, suggested: Ints, predicted: Ints) -> Flags:
    """For each picture, whether the predictions often mix up its class and the one that is suggested for it."""
    counts = Counter(zip(classes.tolist(), predicted.tolist(), strict=True))

    def error(own: int, other: int) -> float:
        return counts[own, other] / max(counts[own, other] + counts[own, own], 1)

    pairs = zip(classes.tolist(), suggested.tolist(), strict=True)
    return np.array([(error(own, other) + error(other, own)) / 2 > _MOST_CONFUSED for own, other in pairs])


@one_blas_thread()  # SciPy may have been loaded since the audit began
def leave_one_out(features: Floats, classes: Ints) -> Floats:
    """(pictures, classes): each picture's outputs from a regression on all the others."""
    kernel = gaussian_kernel(features, features, _KERNEL_DECAY)
    kernel[np.diag_indices_from(kernel)] += _RIDGE
    # With kernel = L L', its inverse is R' R for R = inv(L), and the whole of that is never needed.
    lower = linalg.cholesky(kernel.T, lower=True, overwrite_a=True, check_finite=False)
    root = linalg.get_lapack_funcs("trtri", (lower,))(lower, lower=True, overwrite_c=True)[0]
    targets = (classes[:, None] == np.arange(classes.max() + 1)).astype(kernel.dtype)
    outputs: Floats = targets - root.T @ (root @ targets) / np.einsum("ij,ij->j", root, root)[:, None]
    return outputs


def _blocks(features: Floats, classes: Ints) -> Iterator[tuple[slice, Ints]]:
    """The rows to judge together, each with rows from elsewhere that speak for their classes.

    A class gets a share of those by the square root of its size in the block, so that a stray label gets a hearing.
    Its members that are most like those in the block are taken.
    """
    if len(classes) <= _MOST_AT_ONCE:
        yield slice(0, len(classes)), np.zeros(0, np.int64)
        return
    members = np.split(np.argsort(classes, kind="stable"), np.cumsum(np.bincount(classes))[:-1])
    rng = np.random.default_rng(0)
    for block in chunks(len(classes), _BLOCK):
        present, counts = np.unique(classes[block], return_counts=True)
        quotas = np.maximum(_CONTEXT * np.sqrt(counts) / np.sqrt(counts).sum(), _FEWEST_IN_CLASS).astype(int)
        context = []
        for number, quota in zip(present, quotas, strict=True):
            inside = (members[number] >= block.start) & (members[number] < block.stop)
            # Comparing with every member would make the time grow with the square of the collection.
            others = rng.permutation(members[number][~inside])[: 8 * quota]
            likeness = features[others].astype(np.float32) @ features[members[number][inside]].astype(np.float32).T
            context.append(others[np.argsort(-likeness.max(axis=1))[:quota]])
        yield block, np.concatenate(context)


def _chance_wrong(leads: Floats, class_count: int) -> Floats:
    """`leads` has, for each picture, how far the outputs of its rival classes exceed that of its label.

    Its last column counts for every class that has no column of its own.
    """
    counts = np.append(np.ones(leads.shape[1] - 1), class_count - leads.shape[1])

    def odds(sharpness: float, rows: Floats) -> Floats:
        """Against the labelled class, by the picture alone."""
        summed: Floats = np.exp(np.minimum(sharpness * rows, 300)) @ counts
        return summed

    sample, shares = leads[:: -(-len(leads) // _CALIBRATED_ON)], _NOISE_SHARES[:, None]
    likelihoods = []
    for sharpness in _SHARPNESSES:
        right = 1 / (1 + odds(sharpness, sample))
        likelihoods.append(np.log(right * (1 - shares) + (1 - right) * shares / (class_count - 1)).sum(axis=1))
    sharpest, noisiest = np.unravel_index(np.argmax(likelihoods), (len(_SHARPNESSES), len(_NOISE_SHARES)))
    gain = np.max(likelihoods) - np.max(likelihoods, axis=0)[_NOISE_SHARES <= _LEAST_NOISE].max()
    noise = _NOISE_SHARES[noisiest] if gain > _CLEARLY_LIKELIER else _LEAST_NOISE
    against = _ODDS_CORRECTION * odds(_SHARPNESSES[sharpest], leads) * noise / (class_count - 1) / (1 - noise)
    chance: Floats = against / (1 + against)
    return chance
