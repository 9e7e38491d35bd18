"""Learning a classifier from labelled images, with help from unlabelled ones.

The learned space is a linear map of the collection's leading factors, found in four steps:

1. Background classes. If many unlabelled images resemble no labelled one, they are clustered into classes of their
   own, so that the user's classes are told from the rest of the collection as well as from each other.
2. The start, which matters most: linear discriminant analysis. The differences between near neighbours are added
   to the scatter within classes, since they show how images of one class vary. Then the unlabelled images are given
   pseudo-labels by label propagation, and the analysis is repeated with them (self-training).
3. Optimal factor analysis refines that start, without the pseudo-labels.
4. Calibration. Steps 2 and 3 are cross-validated. The distances of the held-out images give the accuracy, the
   sharpness of the probabilities, and the limit of the first of the outlier tests in classifier.py.

A map is a matrix of shape (factors, features + 1), whose last column multiplies a constant and so is an intercept.

The sizes, weights and thresholds below have no theory behind them unless one is given. They were chosen by trial
on the four benchmark sets of docs/benchmarks.md.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from pixkin.arrays import Flags, Floats, Ints
from pixkin.factors.algebra import chunks, nearest_others, neighbour_count
from pixkin.factors.annealing import Annealing, suited_to_start
from pixkin.factors.clustering import k_means, nearest_centres
from pixkin.factors.hyperparameters import MOST_FACTORS, Settings
from pixkin.factors.metrics import by_class, class_distances, embed, softmax
from pixkin.factors.objectives import Objective
from pixkin.factors.projection import Projection
from pixkin.factors.search_space import Basis
from pixkin.factors.starts import as_matrix, class_sums, discriminant_axes, filled, principal_start, scatter_of
from pixkin.learning.classifier import Classifier
from pixkin.parallel import one_blas_thread
from pixkin.progress import Progress, silent

# The neighbour graph.
_MOST_NEIGHBOURS = 10  # of one image
_LINK_POWER = 3  # a link weighs its similarity to this power, so that the nearest count most
_LEAST_LINK_SIMILARITY = 0.01  # so that no image is left without links
_COPY_SIMILARITY = 0.995  # above this, two labelled images count as one

# Background classes.
_FAMILIAR_QUANTILE = 0.25  # an image is unfamiliar if it is further from the labels than all but this share of them
_LEAST_FAMILIAR = 0.3  # and always under this similarity
_SAMPLING_MARGIN = 0.6  # divided by the root of the number of labels: how far that quantile may be off by chance
_MOST_BY_CHANCE = 0.6  # the largest share of unfamiliar images that is put down to chance
_FEWEST_FOREIGN, _LEAST_FOREIGN_SHARE = 5, 0.2  # unlabelled images of other classes must exceed both
_BACKGROUND_SHARE = 0.8  # of their estimated number is used, which leaves out the most doubtful
_BACKGROUND_SIZE, _MOST_BACKGROUNDS = 25, 12  # images for each background class, and the most such classes

# The start.
_SPARE_FACTORS = 24  # by default, factors beyond one for each class
_NOISE_MULTIPLE = 3  # the ridge is this many times the variance of the weakest factor, which is mostly noise
_LEAST_RIDGE, _MOST_RIDGE = 3e-5, 3e-4  # its limits, as shares of the total variance
_NEIGHBOUR_WEIGHT = 60  # the scatter between neighbours counts as this many labels
_PSEUDO_LABEL_WEIGHT = 0.5  # of an unlabelled image at most, against 1 for a labelled one
_SELF_TRAINING_ROUNDS = 2
_ENOUGH_LABELS = 100  # for each class on average; from here on there is no self-training
_PROPAGATION_STEPS = 10
_EVEN_TRUST = 10  # labels for each class at which an image's neighbours count as much as its own distances

# Calibration.
_FOLDS = 5
_ENOUGH_HELD_OUT = 800  # images, after which the remaining folds are skipped to save time
_FEWEST_TO_MEASURE = 10  # images, under which neither an accuracy nor a limit on distances is estimated
_USUAL_SHARPNESS = 5.0  # of the softmax: used for pseudo-labels, and the prior of the calibrated value
_SHARPNESS_PRIOR_WEIGHT = 0.3  # on the squared log ratio to that prior, against the summed Brier score
_SHARPNESSES = np.geomspace(1, 100, 41)  # the values that are tried
_LIMIT_QUANTILE = 0.99  # of the distances of a class's members, which sets a limit
_LIMIT_WIDENING = 20  # the limit is doubled when it rests on this many images, and widened less with more
_LIMIT_ROUNDING = 1e-4  # added to it, so that rounding makes no outliers when all the distances are 0
_SIMILARITY_QUANTILE = 0.02  # of the similarities among labelled images, which sets the least similarity
_SIMILARITY_LOWERING = 2  # divided by the number of labels, and taken off it
_LOWEST_SIMILARITY_LIMIT = 0.2


class Pool:
    """The images that a fit may look at, with everything about them that does not depend on their labels.

    Parameters
    ----------
    values : ndarray of shape (images, values)
        Their descriptors.
    basis : Basis
        The collection's leading factors, which are the features of the fit, and its search space.

    Attributes
    ----------
    scores : ndarray of shape (images, features)
        The images on the leading factors.
    rows : ndarray of shape (images, features + 1)
        The same, followed by a constant.
    covariance, neighbour_scatter : ndarray of shape (features, features)
        Of the scores, and half that of their differences between near neighbours.
    ridge : float
        What is added to the diagonal of the covariance within classes.
    vectors : ndarray of shape (images, dimensions)
        The images in the search space.
    search_axes : ndarray of shape (features, dimensions)
        The axes of the search space in terms of the features, up to a common scale.
    transitions : sparse array of shape (images, images)
        The probabilities of a random walk's step from each image to its neighbours.
    """

    def __init__(self, values: Floats, basis: Basis) -> None:
        self.values, self.basis = values, basis
        scores = basis.factors.linear(values)
        self.covariance = scatter_of(scores) / len(scores)
        self.rows = np.pad(scores, ((0, 0), (0, 1)))
        self.rows[:, -1] = np.sqrt(np.trace(self.covariance))
        self.scores = self.rows[:, :-1]

        variances = self.covariance.diagonal() + 1e-9  # never 0
        self.ridge = np.clip(_NOISE_MULTIPLE * variances.min(initial=1), _LEAST_RIDGE, _MOST_RIDGE)
        self.vectors = basis.look(values)
        # The factors are uncorrelated, so a regression on them needs only their variances.
        centred = basis.look.linear(values - values.mean(axis=0) + basis.look.centre)
        self.search_axes = scores.T @ centred / variances[:, None]

        count = min(len(values) - 1, neighbour_count(len(values), _MOST_NEIGHBOURS))
        neighbours = nearest_others(self.vectors, count) if count else np.zeros((1, 1), int)
        scatter = sum(scatter_of(scores - scores[column]) for column in neighbours.T)
        self.neighbour_scatter = scatter / (2 * neighbours.size)
        self.transitions = _transitions(self.vectors, neighbours)


def _transitions(vectors: Floats, neighbours: Ints) -> sparse.csr_array:
    """The random walk on the graph that links each image with its `neighbours`, in both directions."""
    similarity = np.einsum("id,ikd->ik", vectors, vectors[neighbours])
    weights = similarity.clip(min=_LEAST_LINK_SIMILARITY) ** _LINK_POWER
    row_starts = np.arange(0, neighbours.size + 1, neighbours.shape[1])
    links = sparse.csr_array((weights.ravel(), neighbours.ravel(), row_starts), shape=(len(vectors),) * 2)
    links = links + links.T
    return sparse.diags_array(1 / links.sum(axis=1)) @ links


@dataclass(frozen=True)
class Fit:
    """A classifier, and its cross-validated accuracy on the labels: None where they are too few to tell."""

    classifier: Classifier
    accuracy: float | None


@one_blas_thread()  # on a busy machine, BLAS threads that wait for each other slow these many small steps badly
def fit_classifier(pool: Pool, labels: Ints, settings: Settings, progress: Progress = silent) -> Fit:
    """Fit a classifier to the images of `pool`, in the steps that the top of this file describes.

    `labels` has an entry for each image. It numbers the classes from 0, with none empty, and is -1 for an
    unlabelled image.
    """
    labelled, taught = labels >= 0, int(labels.max()) + 1
    familiarity = _familiarity(pool.vectors, labelled)
    classes = _with_background(pool.vectors, labels, familiarity) if settings.unlabelled else labels
    progress("Learning", 0, _FOLDS + 2)
    matrix = _fit_map(pool, classes, taught, settings)
    held_out, truth = _cross_validate(pool, classes, taught, settings, progress)

    factors, used, given = pool.basis.factors, classes >= 0, labels[labelled]
    order, starts = by_class(classes[used])
    classifier = Classifier(
        learned=Projection(factors.centre, factors.matrix @ matrix[:, :-1].T),
        intercept=matrix[:, -1] * pool.rows[0, -1],
        metric=settings.metric,
        prototypes=embed(pool.rows[used][order] @ matrix.T, settings.metric),
        starts=starts,
        taught=taught,
        sharpness=_sharpness(held_out, truth),
        distance_limit=_limit(held_out[:, :taught].min(axis=1)),
        search_projection=pool.basis.look,
        labelled_vectors=pool.vectors[labelled],
        least_similarity=_least_similarity(familiarity[labelled]),
        means=class_sums(pool.values[labelled], given, 1 / np.bincount(given)[given]).astype(np.float32),
        weights=np.square(factors.matrix).sum(axis=1),
        deviation_limit=np.inf,
    )
    # The last limit is fitted to the labelled images and those that pass the other tests.
    classified = classifier.judge(pool.values)
    deviations = classifier.deviations(pool.values, classified.classes)[classified.known | labelled]
    classifier = replace(classifier, deviation_limit=_limit(deviations))

    right = held_out[:, :taught].argmin(axis=1) == truth
    return Fit(classifier, float(right.mean()) if taught > 1 and len(right) >= _FEWEST_TO_MEASURE else None)


def _familiarity(vectors: Floats, labelled: Flags) -> Floats:
    """Each image's similarity to the most similar labelled image. A labelled one skips itself and its copies."""
    found = np.empty(len(vectors), np.float32)
    for part in chunks(len(vectors), 512):
        similarity = vectors[part] @ vectors[labelled].T
        similarity[labelled[part, None] & (similarity > _COPY_SIMILARITY)] = -1
        found[part] = similarity.max(axis=1)
    return found


def _with_background(vectors: Floats, labels: Ints, familiarity: Floats) -> Ints:
    """The labels, with background classes for the least familiar unlabelled images if there are many of those."""
    unlabelled = np.flatnonzero(labels < 0)
    threshold = max(_LEAST_FAMILIAR, float(np.quantile(familiarity[labels >= 0], _FAMILIAR_QUANTILE)))
    # If the labelled images were a fair sample of the collection, the same share of the rest would be under the
    # threshold. Any excess over that share estimates how many images are foreign: of classes that have no label.
    by_chance = min(_FAMILIAR_QUANTILE + _SAMPLING_MARGIN / np.sqrt(np.count_nonzero(labels >= 0)), _MOST_BY_CHANCE)
    foreign = ((familiarity[unlabelled] < threshold).sum() - by_chance * len(unlabelled)) / (1 - by_chance)
    classes = labels.copy()
    if foreign > max(_FEWEST_FOREIGN, _LEAST_FOREIGN_SHARE * len(unlabelled)):
        least_familiar = unlabelled[np.argsort(familiarity[unlabelled], kind="stable")]
        rows = np.sort(least_familiar[: int(_BACKGROUND_SHARE * foreign)])
        count = int(np.clip(len(rows) // _BACKGROUND_SIZE, 1, _MOST_BACKGROUNDS))
        clusters = nearest_centres(vectors[rows], k_means(vectors[rows], count))
        classes[rows] = labels.max() + 1 + np.unique(clusters, return_inverse=True)[1]
    return classes


def _fit_map(pool: Pool, classes: Ints, taught: int, settings: Settings) -> Floats:
    """The start, refined by optimal factor analysis on the images that have a class."""
    objective, anchor = suited_to_start(Objective(settings.objective, settings.metric), settings.start)
    annealing, used = Annealing(settings.iterations, anchor=anchor), classes >= 0
    start, rng = _start(pool, classes, taught, settings), np.random.default_rng(settings.seed)
    return _scaled(pool, annealing.search(objective, start, pool.rows[used], classes[used], rng)[0])


def _start(pool: Pool, classes: Ints, taught: int, settings: Settings) -> Floats:
    """The map that the search starts from: principal components, or self-trained discriminant analysis."""
    count = settings.factors or min(int(classes.max()) + 1 + _SPARE_FACTORS, MOST_FACTORS)
    if settings.start == "pca" and pool.scores.shape[1]:
        return _scaled(pool, as_matrix(principal_start(pool.covariance, count), pool.covariance, settings.metric))
    fixed = classes >= 0
    weights = np.where(classes >= taught, _PSEUDO_LABEL_WEIGHT, fixed)  # 1 for a label, and 0 with no class
    matrix = _discriminant_map(pool, classes.clip(min=0), weights, count, settings)
    labels_per_class = np.count_nonzero(fixed & (classes < taught)) / taught
    if not settings.unlabelled or labels_per_class >= _ENOUGH_LABELS or fixed.all():
        return matrix
    for _ in range(_SELF_TRAINING_ROUNDS):
        own = softmax(-_USUAL_SHARPNESS * _class_distances(pool, matrix, classes, settings.metric, slice(None)))
        probabilities = _propagate(pool, own, classes, _EVEN_TRUST / (_EVEN_TRUST + labels_per_class))
        pseudo_labels = np.where(fixed, classes, probabilities.argmax(axis=1))
        weights = np.where(fixed, weights, _PSEUDO_LABEL_WEIGHT * probabilities.max(axis=1))
        matrix = _discriminant_map(pool, pseudo_labels, weights, count, settings)
    return matrix


def _propagate(pool: Pool, own: Floats, classes: Ints, trust: float) -> Floats:
    """Label propagation: mix each image's `own` class probabilities with its neighbours', whose share is `trust`.

    Images that have a class are reset to it before every step. Their rows of `own` are overwritten.
    """
    fixed, probabilities = classes >= 0, own
    for _ in range(_PROPAGATION_STEPS):
        probabilities[fixed] = 0
        probabilities[fixed, classes[fixed]] = 1
        probabilities = trust * (pool.transitions @ probabilities) + (1 - trust) * own
    return probabilities


def _discriminant_map(pool: Pool, classes: Ints, weights: Floats, count: int, settings: Settings) -> Floats:
    """Weighted discriminant analysis, filled up to `count` factors with axes of the search space."""
    used = weights > 0
    scores, classes, weights = pool.scores[used], classes[used], weights[used]
    sizes = np.bincount(classes, weights)
    means = class_sums(scores, classes, weights) / sizes[:, None]
    scatter = scatter_of(scores, weights) - (means.T * sizes) @ means
    prior = _NEIGHBOUR_WEIGHT if settings.unlabelled else 0
    within = (scatter + prior * pool.neighbour_scatter) / (sizes.sum() + prior)
    within[np.diag_indices_from(within)] += pool.ridge
    axes = filled(discriminant_axes(within, means), pool.search_axes, pool.covariance, count)
    return _scaled(pool, as_matrix(axes, pool.covariance, settings.metric))


def _scaled(pool: Pool, matrix: Floats) -> Floats:
    """The map, scaled to a total variance of 1, so that distances have a like size under either metric."""
    spread = np.sqrt((matrix[:, :-1] @ pool.covariance * matrix[:, :-1]).sum())
    return np.asarray(matrix / (spread or 1), np.float32)


def _class_distances(pool: Pool, matrix: Floats, classes: Ints, metric: str, rows: Flags | slice) -> Floats:
    """(rows, classes): under this map, the squared distance to the nearest member of each class."""
    points = embed(pool.rows @ matrix.T, metric)
    order, starts = by_class(classes[classes >= 0])
    return class_distances(points[rows], points[classes >= 0][order], starts)


def _cross_validate(
    pool: Pool, classes: Ints, taught: int, settings: Settings, progress: Progress
) -> tuple[Floats, Ints]:
    """For labelled images, each under a fit without its label: their distances to each class, and their labels."""
    rows = np.flatnonzero((classes >= 0) & (classes < taught))
    rows = rows[np.bincount(classes[rows])[classes[rows]] > 1]  # a class's only label cannot be held out
    rows = rows[np.argsort(classes[rows], kind="stable")]  # so that the folds are stratified
    distances, truths = [np.empty((0, classes.max() + 1))], [classes[:0]]
    for fold in range(min(_FOLDS, len(rows))):
        if sum(map(len, truths)) < _ENOUGH_HELD_OUT:
            held = np.zeros(len(classes), bool)
            held[rows[fold::_FOLDS]] = True
            rest = np.where(held, -1, classes)
            matrix = _fit_map(pool, rest, taught, settings)
            distances.append(_class_distances(pool, matrix, rest, settings.metric, held))
            truths.append(classes[held])
        progress("Learning", fold + 3, _FOLDS + 2)
    return np.concatenate(distances), np.concatenate(truths)


def _sharpness(distances: Floats, truth: Ints) -> float:
    """The sharpness with the least Brier score on held-out labels, kept near the usual value while they are few."""

    def cost(sharpness: float) -> float:
        errors = softmax(-sharpness * distances) - (truth[:, None] == np.arange(distances.shape[1]))
        return float(np.square(errors).sum() + _SHARPNESS_PRIOR_WEIGHT * np.log(sharpness / _USUAL_SHARPNESS) ** 2)

    return float(min(_SHARPNESSES, key=cost))


def _limit(distances: Floats) -> float:
    """A distance that nearly all of these are within. The fewer they are, the wider it is."""
    if len(distances) < _FEWEST_TO_MEASURE:
        return np.inf
    return float(np.quantile(distances, _LIMIT_QUANTILE)) * (1 + _LIMIT_WIDENING / len(distances)) + _LIMIT_ROUNDING


def _least_similarity(familiarity: Floats) -> float:
    """A similarity that nearly every labelled image has to another. The fewer they are, the lower it is."""
    lowered = np.quantile(familiarity, _SIMILARITY_QUANTILE) - _SIMILARITY_LOWERING / len(familiarity)
    return max(_LOWEST_SIMILARITY_LIMIT, float(lowered))
