"""Learning a classifier from labelled images, with help from unlabelled ones.

Optimal factor analysis does the final fit. What matters most is its start: discriminant analysis in which
unlabelled images count in three ways. Near neighbours show how images of one class vary. Images that are like no
labelled one form background classes, so that the taught classes are told from the rest of the collection too.
And the others take the class that they and their neighbours are given, for another round.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from pixkin.arrays import Flags, Floats, Ints
from pixkin.factors.algebra import chunks, nearest_others
from pixkin.factors.annealing import Annealing, suited_to_start
from pixkin.factors.clustering import k_means, nearest_centres
from pixkin.factors.hyperparameters import MOST_FACTORS, Settings
from pixkin.factors.metrics import by_class, class_distances, embed, softmax
from pixkin.factors.objectives import Objective
from pixkin.factors.projection import Projection
from pixkin.factors.search_space import Basis
from pixkin.factors.starts import as_matrix, class_sums, discriminant_axes, filled, principal_start, scatter_of
from pixkin.learning.classifier import Classifier, remoteness
from pixkin.parallel import one_blas_thread
from pixkin.progress import Progress, silent

_RIDGES = 3e-5, 3e-4  # the least and the most, as shares of the total variance
_NEIGHBOUR_WEIGHT = 60  # the scatter between neighbours counts as this many labels
_GUESS_WEIGHT = 0.5  # of an unlabelled image, against a labelled one
_USUAL_SHARPNESS = 5.0
_ENOUGH_LABELS = 100  # in a class, past which guessing the others adds nothing
_FOLDS, _ENOUGH_HELD_OUT = 5, 800


class Pool:
    """The images that a fit may look at, with what does not depend on their labels."""

    def __init__(self, values: Floats, basis: Basis) -> None:
        self.values, self.basis = values, basis
        scores = basis.factors.linear(values)
        self.rows = np.pad(scores, ((0, 0), (0, 1)))  # the last feature is a constant
        self.scores = self.rows[:, :-1]
        self.covariance = scatter_of(scores) / len(scores)
        self.rows[:, -1] = np.sqrt(np.trace(self.covariance))
        self.looks = basis.look(values)
        variances = self.covariance.diagonal() + 1e-9
        self.ridge = np.clip(3 * variances.min(initial=1), *_RIDGES)  # the last factors show the level of noise
        # The search space's axes, in terms of the factors, which are uncorrelated.
        self.look_axes = (
            scores.T @ basis.look.linear(values - values.mean(axis=0) + basis.look.centre) / variances[:, None]
        )
        count = min(len(values) - 1, int(np.clip(np.sqrt(len(values)) / 2.7, 1, 10)))
        neighbours = nearest_others(self.looks, count) if count else np.zeros((1, 1), int)
        self.neighbour_scatter = sum(scatter_of(scores - scores[column]) for column in neighbours.T) / (
            2 * neighbours.size
        )
        closeness = np.einsum("id,ikd->ik", self.looks, self.looks[neighbours]).clip(min=0.01) ** 3
        ends = np.arange(0, neighbours.size + 1, neighbours.shape[1])
        links = sparse.csr_array((closeness.ravel(), neighbours.ravel(), ends), shape=(len(values),) * 2)
        links = links + links.T
        self.walk = sparse.diags_array(1 / links.sum(axis=1)) @ links


@dataclass(frozen=True)
class Fit:
    """A classifier, and its cross-validated accuracy on the labels: None where they are too few to tell."""

    classifier: Classifier
    accuracy: float | None


@one_blas_thread()  # on a busy machine, threads that wait for each other make these many small steps crawl
def fit_classifier(pool: Pool, labels: Ints, settings: Settings, progress: Progress = silent) -> Fit:
    """`labels` numbers the classes from 0, with none empty, and is -1 for an unlabelled image."""
    labelled = labels >= 0
    taught = int(labels.max()) + 1
    familiarity = _familiarity(pool.looks, labelled)
    classes = _with_background(pool.looks, labels, familiarity) if settings.unlabelled else labels
    progress("Learning", 0, _FOLDS + 2)
    matrix, used = _fit(pool, classes, taught, settings), classes >= 0
    held_out, truth = _cross_validate(pool, classes, taught, settings, progress)
    right = held_out[:, :taught].argmin(axis=1) == truth

    order, starts = by_class(classes[used])
    means = class_sums(pool.values[labelled], labels[labelled], 1 / np.bincount(labels[labelled])[labels[labelled]])
    weights = np.square(pool.basis.factors.matrix).sum(axis=1)
    factors = pool.basis.factors
    classifier = Classifier(
        learned=Projection(factors.centre, factors.matrix @ matrix[:, :-1].T),
        intercept=matrix[:, -1] * pool.rows[0, -1],
        metric=settings.metric,
        prototypes=embed(pool.rows[used][order] @ matrix.T, settings.metric),
        starts=starts,
        taught=taught,
        sharpness=_sharpness(held_out, truth),
        farthest=_bar(held_out[:, :taught].min(axis=1)),
        look=pool.basis.look,
        looks=pool.looks[labelled],
        least_similarity=_least_similarity(familiarity[labelled]),
        means=means.astype(np.float32),
        weights=weights,
        reach=np.inf,
    )
    verdicts = classifier.judge(pool.values)
    reach = _bar(remoteness(pool.values, classifier.means[verdicts.classes], weights)[verdicts.known | labelled])
    return Fit(replace(classifier, reach=reach), float(right.mean()) if taught > 1 and len(right) >= 10 else None)


def _fit(pool: Pool, classes: Ints, taught: int, settings: Settings) -> Floats:
    objective, anchor = suited_to_start(Objective(settings.objective, settings.metric), settings.start)
    search, used = Annealing(settings.iterations, anchor=anchor), classes >= 0
    start, rng = _start(pool, classes, taught, settings), np.random.default_rng(settings.seed)
    return _scaled(pool, search.search(objective, start, pool.rows[used], classes[used], rng)[0])


def _familiarity(looks: Floats, labelled: Flags) -> Floats:
    """Each image's similarity to the most similar labelled image other than itself and its copies."""
    found = np.empty(len(looks), np.float32)
    for part in chunks(len(looks), 512):
        similarity = looks[part] @ looks[labelled].T
        similarity[labelled[part, None] & (similarity > 0.995)] = -1
        found[part] = similarity.max(axis=1)
    return found


def _least_similarity(among_labelled: Floats) -> float:
    """Nearly every labelled image has another this near. Few labels say little, so the bar is then lower."""
    return max(0.2, float(np.quantile(among_labelled, 0.02) - 2 / len(among_labelled)))


def _bar(distances: Floats) -> float:
    """A distance that nearly all members of the taught classes are within. Few say little, so it is then wider."""
    if len(distances) < 10:
        return np.inf
    return float(np.quantile(distances, 0.99)) * (1 + 20 / len(distances)) + 1e-4


def _with_background(looks: Floats, labels: Ints, familiarity: Floats) -> Ints:
    """Give clusters of their own to unlabelled images, if many are further from the labels than these are."""
    unlabelled = np.flatnonzero(labels < 0)
    bar = max(0.3, float(np.quantile(familiarity[labels >= 0], 0.25)))
    # If the labelled images were a fair sample of the collection, a quarter of the rest would be under the bar,
    # give or take what so few labels leave uncertain.
    usual = min(0.25 + 0.6 / np.sqrt(np.count_nonzero(labels >= 0)), 0.6)
    foreign = ((familiarity[unlabelled] < bar).sum() - usual * len(unlabelled)) / (1 - usual)
    classes = labels.copy()
    if foreign > max(5, 0.2 * len(unlabelled)):
        rows = np.sort(unlabelled[np.argsort(familiarity[unlabelled], kind="stable")[: int(0.8 * foreign)]])
        clusters = nearest_centres(looks[rows], k_means(looks[rows], int(np.clip(len(rows) // 25, 1, 12))))
        classes[rows] = labels.max() + 1 + np.unique(clusters, return_inverse=True)[1]
    return classes


def _scaled(pool: Pool, matrix: Floats) -> Floats:
    """Scaled so that Euclidean distances have the size of those between unit vectors."""
    spread = np.sqrt((matrix[:, :-1] @ pool.covariance * matrix[:, :-1]).sum())
    return np.asarray(matrix / (spread or 1), np.float32)


def _distances(pool: Pool, matrix: Floats, classes: Ints, metric: str, rows: Flags | slice) -> Floats:
    points = embed(pool.rows @ matrix.T, metric)
    order, starts = by_class(classes[classes >= 0])
    return class_distances(points[rows], points[classes >= 0][order], starts)


def _start(pool: Pool, classes: Ints, taught: int, settings: Settings) -> Floats:
    count = settings.factors or min(int(classes.max()) + 25, MOST_FACTORS)
    if settings.start == "pca" and pool.scores.shape[1]:
        return _scaled(pool, as_matrix(principal_start(pool.covariance, count), pool.covariance, settings.metric))
    fixed = classes >= 0
    per_class = np.count_nonzero(fixed & (classes < taught)) / taught
    guesses, weights = classes.clip(min=0), np.where(classes >= taught, _GUESS_WEIGHT, fixed)
    matrix = _discriminate(pool, guesses, weights, count, settings)
    for _ in range(2 if settings.unlabelled and per_class < _ENOUGH_LABELS and not fixed.all() else 0):
        own = spread = softmax(-5 * _distances(pool, matrix, classes, settings.metric, slice(None)))
        trust = 10 / (10 + per_class)  # in the neighbours, against the image's own evidence
        for _ in range(10):
            spread[fixed] = 0
            spread[fixed, classes[fixed]] = 1
            spread = trust * (pool.walk @ spread) + (1 - trust) * own
        guesses = np.where(fixed, classes, spread.argmax(axis=1))
        weights = np.where(fixed, weights, _GUESS_WEIGHT * spread.max(axis=1))
        matrix = _discriminate(pool, guesses, weights, count, settings)
    return matrix


def _discriminate(pool: Pool, classes: Ints, weights: Floats, count: int, settings: Settings) -> Floats:
    used = weights > 0
    scores, classes, weights = pool.scores[used], classes[used], weights[used]
    sizes = np.bincount(classes, weights)
    means = class_sums(scores, classes, weights) / sizes[:, None]
    prior = _NEIGHBOUR_WEIGHT * settings.unlabelled
    within = (scatter_of(scores, weights) - (means.T * sizes) @ means + prior * pool.neighbour_scatter) / (
        sizes.sum() + prior
    )
    within[np.diag_indices_from(within)] += pool.ridge
    axes = filled(discriminant_axes(within, means), pool.look_axes, pool.covariance, count)
    return _scaled(pool, as_matrix(axes, pool.covariance, settings.metric))


def _cross_validate(
    pool: Pool, classes: Ints, taught: int, settings: Settings, progress: Progress
) -> tuple[Floats, Ints]:
    """For labelled images that a fit has not seen: their distances to each class, and their true classes."""
    rows = np.flatnonzero((classes >= 0) & (classes < taught))
    rows = rows[np.bincount(classes[rows])[classes[rows]] > 1]
    rows = rows[np.argsort(classes[rows], kind="stable")]
    distances, truths = [np.empty((0, classes.max() + 1))], [classes[:0]]
    for fold in range(min(_FOLDS, len(rows))):
        if sum(map(len, truths)) < _ENOUGH_HELD_OUT:
            held = np.zeros(len(classes), bool)
            held[rows[fold::_FOLDS]] = True
            rest = np.where(held, -1, classes)
            distances.append(_distances(pool, _fit(pool, rest, taught, settings), rest, settings.metric, held))
            truths.append(classes[held])
        progress("Learning", fold + 3, _FOLDS + 2)
    return np.concatenate(distances), np.concatenate(truths)


def _sharpness(distances: Floats, truth: Ints) -> float:
    """The one with the least Brier score on held-out labels, held near the usual value while they are few."""

    def cost(sharpness: float) -> float:
        errors = softmax(-sharpness * distances) - (truth[:, None] == np.arange(distances.shape[1]))
        return float(np.square(errors).sum() + 0.3 * np.log(sharpness / _USUAL_SHARPNESS) ** 2)

    return float(min(np.geomspace(1, 100, 41), key=cost))
