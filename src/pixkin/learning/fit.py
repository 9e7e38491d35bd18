"""Learning a classifier from labelled images, with help from unlabelled ones.

The learned space is a linear map of the collection's leading factors, found in four steps:

1. Background classes. If many unlabelled images resemble no labelled one, they are clustered into classes of their
   own, so that the user's classes are told from the rest of the collection as well as from each other.
2. The start, which matters most: linear discriminant analysis. The differences between near neighbours are added
   to the scatter within classes, since they show how images of one class vary. Then the unlabelled images are given
   pseudo-labels by label propagation, and the analysis is repeated with them (self-training).
3. Optimal factor analysis refines that start, without the pseudo-labels.
4. Calibration, in calibration.py, which cross-validates steps 2 and 3.

A map is a matrix of shape (factors, features + 1), whose last column multiplies a constant and so is an intercept.

The sizes, weights and thresholds below have no theory behind them unless one is given. They were chosen by trial
on the four benchmark sets of docs/benchmarks.md.
"""

import numpy as np

from pixkin.arrays import Floats, Ints
from pixkin.factors.annealing import Annealing, suited_to_start
from pixkin.factors.clustering import k_means, nearest_centres
from pixkin.factors.hyperparameters import MOST_FACTORS, Settings
from pixkin.factors.metrics import softmax
from pixkin.factors.objectives import Objective
from pixkin.factors.starts import as_matrix, class_sums, discriminant_axes, filled, principal_start, scatter_of
from pixkin.learning.calibration import USUAL_SHARPNESS, Fit, calibrated
from pixkin.learning.pool import Pool
from pixkin.parallel import one_blas_thread
from pixkin.progress import Progress, silent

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
_NEIGHBOUR_WEIGHT = 60  # the scatter between neighbours counts as this many labels
_PSEUDO_LABEL_WEIGHT = 0.5  # of an unlabelled image at most, against 1 for a labelled one
_SELF_TRAINING_ROUNDS = 2
_ENOUGH_LABELS = 100  # for each class on average; from here on there is no self-training
_PROPAGATION_STEPS = 10
_EVEN_TRUST = 10  # labels for each class at which an image's neighbours count as much as its own distances


@one_blas_thread()  # on a busy machine, BLAS threads that wait for each other slow these many small steps badly
def fit_classifier(pool: Pool, labels: Ints, settings: Settings, progress: Progress = silent) -> Fit:
    """Fit a classifier to the images of `pool`, in the steps that the top of this file describes.

    `labels` has an entry for each image. It numbers the classes from 0, with none empty, and is -1 for an
    unlabelled image.
    """
    taught = int(labels.max()) + 1
    classes = _with_background(pool.vectors, labels, pool.familiarity(labels >= 0)) if settings.unlabelled else labels
    return calibrated(
        pool, classes, taught, settings.metric, lambda given: _fit_map(pool, given, taught, settings), progress
    )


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
        own = softmax(-USUAL_SHARPNESS * pool.prototypes(matrix, classes, settings.metric).distances)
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
