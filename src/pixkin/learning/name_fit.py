"""Sorting by class names: from how well each name fits each image, to classes that follow the collection's own groups.

A model that reads text knows roughly what a name means, but errs on many single images. Images of one kind lie
together, however, so the names' first guesses are used as pseudo-labels for discriminant analysis, whose guesses are
added to the names' and used again, until both agree. Nothing assumes that the classes are of like size, or that every
name has a picture.

Labels come second, and move other images only where they contradict that result. So a label that agrees with it
does not draw the images around it into its class, and the first few labels do no harm.

The constants were chosen by trial, on the tasks of benchmarks/names.py.
"""

from typing import NamedTuple

import numpy as np

from pixkin.arrays import Floats, Ints
from pixkin.factors.metrics import softmax
from pixkin.factors.projection import Projection
from pixkin.factors.starts import scatter_of
from pixkin.learning.calibration import FOLDS
from pixkin.learning.confidence import fitted_network
from pixkin.learning.name_classifier import WEIGHTS, NameClassifier, Reading, Wording, decided
from pixkin.learning.neighbourhood import Neighbourhood
from pixkin.learning.pool import Pool
from pixkin.learning.predictor import Guesses, fill
from pixkin.parallel import one_blas_thread

_FIRST_SHARPNESS = 3.3  # of the softmax that turns the names' logits into the first guesses
_NAME_WEIGHT = 1.5  # of those logits, against the log likelihood of the discriminant analysis
_SHARPNESS = 6  # of later guesses, which are nearly all or nothing: soft ones let small classes drain away
_SMOOTHING = 0.35  # the neighbours' share in an image's logits
# In a class's mean, an image counts less by this factor for each logit by which it prefers another name. Otherwise a
# name that has no picture grows from a few stray ones, until it holds half of some other class.
_ANCHORING = 3.0
# The best everyday word, less this many logits, counts as such a name. Otherwise pictures that fit no name draw the
# means away from those that do.
_WORD_HANDICAP = 4
# A class that is larger than this many even shares gains so many logits for each factor of e beyond that. Otherwise
# the names that are near its own would share it out. Favouring every larger class would harm even folders.
_DOMINANT, _DOMINANCE = 2, 6
_OVERLAP_WEIGHT = 4  # times the share of links that join two classes; see `decided`
_PREVAILING_LEADS = 2, 12  # logits by which a name prevails whatever the groups say, in a tiny pool and a large one
_OVERLAP_FADING = 8  # the overlaps fall by so many factors of e if the names misread one label for each class
_ROUNDS, _CORRECTING_ROUNDS = 12, 5
_FEWEST_FACTORS, _LABELS_A_FACTOR = 40, 5  # more factors fit more closely, which is of use only with labels
_NEIGHBOUR_SHARE = 0.8  # of the scatter within classes is taken from the differences between neighbours
_RIDGE_SHARE = 0.25  # of the pool's usual ridge

_LABEL_WEIGHT = 5  # against 1 for a guess
_REACH_POWER, _REACH_RIDGE = 4.5, 0.27  # a correction reaches an image by their similarity to this power
_CORRECTION_GAIN = 11  # so a tenth of a correction is enough to change a first guess
_HALVING_MISTAKES = 1.6  # contradicted labels for each class, at which the names count half
# Where the names deny a label by more logits than the second number, its correction falls by a factor of e for each so
# many more, times the square of the number of like labels. So one slip does not overturn a class, but a few labels do.
_DOUBT_LOGITS, _SURE_LEAD = 2, 5

_BEST_OF_CLASS = 0.85  # the quantile that stands for a class's true members, which may be a minority in it
_LARGE_POOL = 200  # pictures; among fewer, neighbours are often of other kinds
_LARGE_CLASS = 20  # pictures; beyond this, a class's size says nothing of whether it is real


class _Rule(NamedTuple):
    """An image's score for each class is `leading factors @ axes + intercepts + name_weight * logits`."""

    axes: Floats
    intercepts: Floats
    name_weight: float

    def scores(self, factors: Floats, logits: Floats) -> Floats:
        """(images, classes). The highest wins."""
        scores: Floats = factors[:, : len(self.axes)] @ self.axes + self.intercepts + self.name_weight * logits
        return scores


class NameFit:
    """The images of a `pool`, sorted by the names of a `wording`, ready to be corrected by labels.

    Labels have an entry for each image of the pool: its class, or -1.
    """

    @one_blas_thread()  # as for `fit_classifier`
    def __init__(self, pool: Pool, wording: Wording) -> None:
        self._pool, self._wording, self._reading = pool, wording, wording.read(pool.values)
        own = np.column_stack([self._reading.logits, self._reading.best_word - _WORD_HANDICAP])
        fullness = min(1, len(own) / _LARGE_POOL)
        mixed = own + _SMOOTHING * fullness * (pool.transitions @ own - own)
        logits, best = mixed[:, :-1], mixed.max(axis=1, keepdims=True)
        start, none = softmax(_FIRST_SHARPNESS * logits), np.full(len(logits), -1)
        self._rule, self._guesses = _self_trained(pool, logits - best, start, _ANCHORING ** (logits - best), none, 1)
        self._logits = wording.levelled(logits) - best
        shares = self._guesses * _ANCHORING ** self._logits.max(axis=1, keepdims=True)
        links = shares.T @ (pool.transitions @ shares)
        inner = np.minimum.outer(*[links.sum(axis=0) + links.sum(axis=1)] * 2)
        least = 1 / np.interp(fullness, (0, 1), _PREVAILING_LEADS)
        self._overlaps = (_OVERLAP_WEIGHT * (links + links.T) / (inner + 1e-9)).clip(min=least)
        classes = decided(self._rule.scores(pool.scores, logits), self._reading.logits, self._overlaps)
        self._guesses = (classes[:, None] == np.arange(len(links))).astype(np.float32)

    @one_blas_thread()
    def classifier(self, labels: Ints) -> NameClassifier:
        """The classifier that the names and these labels give."""
        rule = _corrected(self._pool, self._logits, self._guesses, labels) if labels.max() >= 0 else self._rule
        misread = np.count_nonzero((labels >= 0) & (labels != self._logits.argmax(axis=1))) / len(self._overlaps)
        overlaps = self._overlaps * np.exp(-_OVERLAP_FADING * misread)
        return _classifier(self._pool, self._wording, self._reading, rule, overlaps, labels)

    def held_out(self, labels: Ints) -> Guesses:
        """A guess at each labelled image, made without its own label."""
        rows = np.flatnonzero(labels >= 0)
        found, by_class = Guesses.empty(len(rows)), np.argsort(labels[rows], kind="stable")
        for fold in range(min(FOLDS, len(rows))):
            held, rest = by_class[fold::FOLDS], labels.copy()
            rest[rows[held]] = -1
            fill(found, held, self.classifier(rest).judge(self._pool.values[rows[held]]))
        return found


def _corrected(pool: Pool, logits: Floats, guesses: Floats, labels: Ints) -> _Rule:
    """The rule that `labels` make of the `guesses` by names alone."""
    rows, classes = np.flatnonzero(labels >= 0), guesses.shape[1]
    errors = (labels[rows, None] == np.arange(classes)) - guesses[rows]
    is_wrong, guessed = errors.max(axis=1) > 0.5, guesses[rows].argmax(axis=1)
    _, pair, alike = np.unique(guessed * classes + labels[rows], return_inverse=True, return_counts=True)
    denial = (logits[rows, guessed] - logits[rows, labels[rows]] - _SURE_LEAD).clip(min=0)
    errors *= np.exp(-denial / (_DOUBT_LOGITS * alike[pair] ** 2))[:, None]
    # Kernel regression of the errors: a label that was guessed right holds back the corrections around it.
    reach = (pool.vectors @ pool.vectors[rows].T).clip(min=0) ** _REACH_POWER
    corrections = reach @ np.linalg.solve(reach[rows] + _REACH_RIDGE * np.eye(len(rows)), errors).astype(np.float32)
    corrections = _CORRECTION_GAIN * pool.smoothed(corrections)
    mistakes = np.count_nonzero(is_wrong) / classes
    trust, start = 1 / (1 + mistakes / _HALVING_MISTAKES), softmax(_SHARPNESS * (guesses + corrections))
    anchors = np.maximum(_ANCHORING ** (trust * logits), corrections.clip(max=1))
    anchors[rows] = 1
    return _self_trained(pool, logits, start, anchors, labels, trust)[0]


def _self_trained(
    pool: Pool, logits: Floats, guesses: Floats, anchors: Floats, labels: Ints, trust: float
) -> tuple[_Rule, Floats]:
    """`logits` are relative to each image's best. `anchors` weigh it in each class's mean. `trust` is in the names."""
    labelled, name_weight = labels >= 0, trust * _NAME_WEIGHT
    factors = pool.scores[:, : _FEWEST_FACTORS + np.count_nonzero(labelled) // _LABELS_A_FACTOR]
    count, weights = factors.shape[1], np.where(labelled, _LABEL_WEIGHT, 1).astype(np.float32)
    total = scatter_of(factors, weights)
    steady = _NEIGHBOUR_SHARE * pool.neighbour_scatter[:count, :count] + _RIDGE_SHARE * pool.ridge * np.eye(count)
    for _ in range(_CORRECTING_ROUNDS if labelled.any() else _ROUNDS):
        guesses[labelled] = labels[labelled, None] == np.arange(guesses.shape[1])
        shares = guesses * weights[:, None]
        means = _means(factors, shares)
        within = (total - (means.T * shares.sum(axis=0)) @ means) / weights.sum()
        means = _means(factors, shares * anchors)
        axes = np.linalg.solve((1 - _NEIGHBOUR_SHARE) * within + steady, means.T)
        sizes = anchors.max(axis=1) @ guesses
        dominance = _DOMINANCE * np.log((sizes / (sizes.mean() + 1e-9) / _DOMINANT).clip(min=1))
        intercepts = name_weight * dominance - (means * axes.T).sum(axis=1) / 2
        rule = _Rule(axes.astype(np.float32), intercepts.astype(np.float32), name_weight)
        guesses = softmax(_SHARPNESS * rule.scores(factors, logits))
    return rule, guesses


def _means(factors: Floats, shares: Floats) -> Floats:
    """Each class's weighted mean. One with no picture gets that of all, which is 0."""
    means: Floats = (shares.T @ factors).astype(float) / (shares.sum(axis=0)[:, None] + 1e-3)
    return means


def _classifier(
    pool: Pool, wording: Wording, reading: Reading, rule: _Rule, overlaps: Floats, labels: Ints
) -> NameClassifier:
    """The `rule`, with what the cues need to know of the pool and of each class."""
    count, labelled, factors = len(wording.names), labels >= 0, pool.basis.factors
    logits = wording.levelled(reading.logits)
    classes = decided(rule.scores(pool.scores, logits), logits, overlaps)
    classes[labelled] = labels[labelled]
    smooth = pool.smoothed(np.column_stack(reading))
    support, sizes = Reading.of_columns(smooth).support(classes), np.bincount(classes, minlength=count)
    members = [support[classes == each] if sizes[each] else support[:1] for each in range(count)]

    is_member = classes[:, None] == np.arange(count)
    as_named, among_own = reading.logits.argmax(axis=1) == classes, pool.smoothed(is_member)[is_member]
    taught = np.log1p(np.bincount(labels[labelled], minlength=count))
    by_class = [np.bincount(classes, each, count) / sizes.clip(min=1) for each in (as_named, among_own)]
    by_class += [np.log1p(sizes.clip(max=_LARGE_CLASS)), taught, wording.is_named]
    overall = (
        as_named.mean(),
        among_own.mean(),
        taught.mean(),
        rule.name_weight,
        1 / count,
        np.log(min(len(classes), _LARGE_POOL)),
    )
    return NameClassifier(
        wording=wording,
        learned=Projection(factors.centre, factors.matrix[:, : len(rule.axes)] @ rule.axes),
        intercepts=rule.intercepts,
        name_weight=rule.name_weight,
        overlaps=overlaps,
        search_projection=pool.basis.look,
        neighbourhood=Neighbourhood(pool.vectors, classes.astype(np.int32), smooth),
        usual=np.array([np.median(each, axis=0) for each in members]),
        best=np.array([np.quantile(each, _BEST_OF_CLASS, axis=0) for each in members]),
        context=np.column_stack([*by_class, np.tile(overall, (count, 1))]),
        labelled_vectors=pool.vectors[labelled],
        labelled_classes=labels[labelled],
        network=fitted_network(WEIGHTS),
    )
