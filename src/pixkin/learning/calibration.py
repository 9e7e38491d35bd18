"""Cross-validation of a fit, and what follows from it: a classifier that knows its limits.

Each labelled image is judged by a classifier that was not given its label. That gives the sharpness of the
probabilities, the usual values of the cues, the classes that are confused, and the verdict on each labelled image.
"""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from pixkin.arrays import Flags, Floats, Ints
from pixkin.factors.metrics import embed, softmax
from pixkin.factors.projection import Projection
from pixkin.factors.starts import class_sums
from pixkin.learning.classifier import Classifier, Verdicts
from pixkin.learning.confidence import RIGHT, UNTAUGHT, Cues, Usual, fitted_network
from pixkin.learning.neighbourhood import Links
from pixkin.learning.pool import Pool
from pixkin.learning.predictor import held_out_accuracy
from pixkin.parallel import ordered_map, worker_count
from pixkin.progress import Progress

FOLDS = 5
USUAL_SHARPNESS = 5.0  # of the softmax: used for pseudo-labels, and the prior of the calibrated value
_SHARPNESS_PRIOR_WEIGHT = 0.3  # on the squared log ratio to that prior, against the summed Brier score
_SHARPNESSES = np.geomspace(1, 100, 41)  # the values that are tried
_ENOUGH_HELD_OUT = 800  # images; the folds after that keep the map, since one label among so many hardly moves it
_FITS_AT_ONCE = 3  # each has working arrays of its own, so this bounds the memory on a machine with many cores
_PRIOR_LABELS = 2  # all the labels together count as this many towards a class's usual cues

# An image is known from a chance of being of a taught class that keeps all but this share of the held-out labels. The
# limits keep a few labels from setting it too low or too high. All three were chosen by trial on the benchmark sets.
_SHARE_UNKNOWN = 0.1
_LEAST_KNOWN = 0.3, 0.91


@dataclass(frozen=True)
class Fit:
    """A classifier, and what cross-validation says of it.

    `accuracy` is that on the labels: NaN where they are too few to tell. `held_out` has a verdict on each labelled
    image, in the order of the pool, made without its label. `confusion[a, b]` estimates how many of the pool's images
    of class `a` are taken for class `b`. `surprise` is how much more often the held-out labels were right than their
    chances said, beyond what luck explains. It is negative if the chances are too high for this collection.
    """

    classifier: Classifier
    accuracy: float
    held_out: Verdicts
    confusion: Floats
    surprise: float


class _Fold(NamedTuple):
    """The `rows` that are held out, the `classifier` of the rest, and the usual `numbers` of its classes."""

    rows: Ints
    classifier: Classifier
    numbers: Ints
    distances: Floats
    is_refitted: bool


def calibrated(
    pool: Pool, classes: Ints, taught: int, metric: str, fit_map: Callable[[Ints], Floats], progress: Progress
) -> Fit:
    """Fit a map to the pool's `classes`, cross-validate that, and put the classifier together.

    The first `taught` classes are the user's, and -1 is no class. `fit_map` fits a map to such classes.
    """
    progress("Learning", 0, FOLDS + 1)
    labelled = (classes >= 0) & (classes < taught)
    is_only = labelled & (np.bincount(classes.clip(min=0), labelled)[classes.clip(min=0)] == 1)
    rows = np.flatnonzero(labelled)
    rows = rows[np.argsort(classes[rows], kind="stable")]  # so that the folds are stratified
    held = [rows[number::FOLDS] for number in range(min(FOLDS, len(rows)) if len(rows) > 1 else 0)]
    is_refitted = [sum(map(len, held[:number])) < _ENOUGH_HELD_OUT for number in range(len(held))]

    def without(hidden: Ints) -> Ints:
        rest = classes.copy()
        rest[hidden] = -1
        return rest

    # A map needs every class, so a class's only label stays in its fit. The fits are independent of each other.
    own = [number for number, each in enumerate(held) if is_refitted[number] and not is_only[each].all()]
    given, maps = [classes, *(np.where(is_only, classes, without(held[number])) for number in own)], []
    with closing(ordered_map(fit_map, given, min(worker_count(None), _FITS_AT_ONCE))) as fitted:
        for each in fitted:
            maps.append(each)
            progress("Learning", len(maps), FOLDS + 1)
    matrix, refitted = maps[0], dict(zip(own, maps[1:], strict=True))
    whole, _, distances = _assembled(pool, classes, taught, metric, matrix)
    folds = [
        _Fold(each, *_assembled(pool, without(each), taught, metric, refitted.get(number, matrix)), is_refitted[number])
        for number, each in enumerate(held)
    ]
    progress("Learning", FOLDS + 1, FOLDS + 1)

    predicted = distances[:, :taught].argmin(axis=1)
    held_distances, is_measured = distances.copy(), np.zeros(len(classes), bool)
    for fold in folds:
        held_distances[fold.rows] = np.inf
        held_distances[np.ix_(fold.rows, fold.numbers)] = fold.distances[fold.rows]
        is_measured[fold.rows] = fold.is_refitted & ~is_only[fold.rows]
    held_classes = held_distances[:, :taught].argmin(axis=1)
    right = (held_classes == classes)[is_measured]
    whole = replace(whole, sharpness=_sharpness(held_distances[is_measured], classes[is_measured]))

    links = whole.neighbourhood.links(pool.vectors)
    cues = np.column_stack(whole.cues(pool.values, pool.vectors, distances, links))
    for fold in folds:
        own_links = Links(links.rows[fold.rows], links.similarity[fold.rows], links.weights[fold.rows])
        classifier = replace(fold.classifier, sharpness=whole.sharpness)
        measured = pool.values[fold.rows], pool.vectors[fold.rows], fold.distances[fold.rows]
        cues[fold.rows] = np.column_stack(classifier.cues(*measured, own_links))
    typical = cues[is_measured if is_measured.any() else links.rows[labelled].ravel()]
    usual = Usual(
        labelled=np.median(typical, axis=0),
        by_class=np.array([_drawn_towards(typical, cues[is_measured & (classes == each)]) for each in range(taught)]),
        all=np.median(cues, axis=0),
        labels=len(rows) / taught,
        share=float(labelled.mean()),
        classes=taught,
        accuracy=float((right.sum() + 2) / (len(right) + 4)),
        unsettled=_unsettled(folds, predicted, ~labelled),
    )
    chances = whole.network.chances(usual.features(Cues(*cues[is_measured].T), held_classes[is_measured]))
    whole = replace(whole, usual=usual, least_known=_least_known(1 - chances[:, UNTAUGHT]))
    points = embed(pool.rows[labelled] @ matrix.T, metric)
    held_out = whole.verdicts(points, held_classes[labelled], Cues(*cues[labelled].T))
    if not folds:  # without the one label, nothing has been taught
        held_out.chance[:], held_out.confidence[:], held_out.known[:] = 0, 0, False

    # A labelled image's class is certain, and an unlabelled one is shared out by its probabilities.
    shares = softmax(-whole.sharpness * distances[:, :taught])
    shares[labelled] = classes[labelled, None] == np.arange(taught)
    is_known = whole.verdicts(points, predicted, Cues(*cues.T)).known
    counted = np.where(labelled, ~is_only, is_known)
    confusion = shares[counted].T @ (held_classes[counted, None] == np.arange(taught)).astype(np.float32)
    return Fit(whole, held_out_accuracy(right, taught), held_out, confusion, _surprise(right, chances[:, RIGHT]))


def _assembled(pool: Pool, classes: Ints, taught: int, metric: str, matrix: Floats) -> tuple[Classifier, Ints, Floats]:
    """An uncalibrated classifier of the classes that have a member, their numbers, and the pool's distances to them."""
    used, factors = classes >= 0, pool.basis.factors
    prototypes, starts, distances = pool.prototypes(matrix, classes, metric)
    numbers = np.unique(classes[used])
    labelled, taught = used & (classes < taught), int(np.count_nonzero(numbers < taught))
    classes = np.searchsorted(numbers, classes)
    given = classes[labelled]
    classifier = Classifier(
        learned=Projection(factors.centre, factors.matrix @ matrix[:, :-1].T),
        intercept=matrix[:, -1] * pool.rows[0, -1],
        metric=metric,
        prototypes=prototypes,
        starts=starts,
        taught=taught,
        sharpness=USUAL_SHARPNESS,
        search_projection=pool.basis.look,
        labelled_vectors=pool.vectors[labelled],
        means=class_sums(pool.values[labelled], given, 1 / np.bincount(given)[given]).astype(np.float32),
        weights=np.square(factors.matrix).sum(axis=1),
        neighbourhood=pool.neighbourhood(labelled, np.where(labelled, classes, distances[:, :taught].argmin(axis=1))),
        usual=Usual(np.zeros(0), np.zeros(0), np.zeros(0), 1, 1, taught, 0, 0),
        network=fitted_network(),
        least_known=0,
    )
    return classifier, numbers, distances


def _drawn_towards(everyone: Floats, own: Floats) -> Floats:
    """The median of the `own` rows, drawn towards that of `everyone` while they are few."""
    usual: Floats = np.median(everyone, axis=0)
    return usual + (np.median(own, axis=0) - usual) * len(own) / (len(own) + _PRIOR_LABELS) if len(own) else usual


def _least_known(held_out: Floats) -> float:
    """The threshold of `known`, from the held-out labels' chances of being of a taught class."""
    return float(np.clip(np.quantile(held_out, _SHARE_UNKNOWN) if len(held_out) else 0, *_LEAST_KNOWN))


def _surprise(right: Flags, chances: Floats) -> float:
    """The share that is `right` less the mean of their `chances`, brought nearer to zero by its standard error."""
    excess, error = (right - chances).sum(), np.sqrt((chances * (1 - chances)).sum())
    return float(np.sign(excess) * max(abs(excess) - error, 0) / max(len(right), 1))


def _unsettled(folds: list[_Fold], predicted: Ints, unlabelled: Flags) -> float:
    """The share of the unlabelled images whose prediction changes when a fold's labels are left out."""
    changed = [
        (fold.numbers[fold.classifier.neighbourhood.classes] != predicted)[unlabelled]
        for fold in folds
        if fold.is_refitted
    ]
    return float(np.mean(changed)) if changed and unlabelled.any() else 0.0


def _sharpness(distances: Floats, truth: Ints) -> float:
    """The sharpness with the least Brier score on held-out labels, kept near the usual value while they are few."""

    def cost(sharpness: float) -> float:
        errors = softmax(-sharpness * distances) - (truth[:, None] == np.arange(distances.shape[1]))
        return float(np.square(errors).sum() + _SHARPNESS_PRIOR_WEIGHT * np.log(sharpness / USUAL_SHARPNESS) ** 2)

    return float(min(_SHARPNESSES, key=cost))
