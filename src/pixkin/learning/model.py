"""The model: a classifier that was learned from the labels, with its prediction for every row of a space."""

import functools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pixkin.arrays import Array, Flags, Floats, Ints
from pixkin.descriptors.protocol import Block
from pixkin.factors.hyperparameters import Settings
from pixkin.factors.search_space import SAMPLE, Basis, fit_basis, suited_to_labels
from pixkin.learning.classifier import Classifier, Verdicts
from pixkin.learning.predictor import Footing, Guesses, Predictor, classified
from pixkin.progress import Progress, silent
from pixkin.search.space import Space
from pixkin.store.snapshots import Arrays, Snapshot
from pixkin.tree.buckets import Index, index_of

# The labelled images that one fit looks at, shared among the classes. It bounds the time and memory of a fit.
_MOST_FITTED = 8000
_SAME_PICTURE = 1 - 1e-5  # a similarity that differs from 1 only by rounding

# Unlabelled images that vary less than this share of what the labelled ones do are a batch of about one class: on the
# benchmark sets such batches vary 0.15 to 0.7 times as much, and mixed ones about as much. Their factors mislead a fit
# until it has this many labels in each class.
_NARROW, _ENOUGH_FOR_A_BATCH = 0.7, 8


@dataclass(frozen=True)
class HeldOut:
    """What each of these `items` was taken for by a fit without its label, in the order of `labelled_vectors`."""

    items: Ints
    classes: Ints
    confidence: Floats
    known: Flags

    def in_place_of(self, found: Guesses, items: Ints, similarity: Floats) -> Guesses:
        """`found`, changed to these guesses wherever the image is a labelled one.

        `items` has -1 for an image from outside, which is recognised by its `similarity` to each labelled one.
        """
        is_own = np.where(items[:, None] < 0, similarity > _SAME_PICTURE, items[:, None] == self.items)
        given, own = np.nonzero(is_own)
        for name in ("classes", "confidence", "known"):
            getattr(found, name)[given] = getattr(self, name)[own]
        return found


@dataclass(frozen=True)
class Taught:
    """The classifier, the classes' `names`, and the `items` that it was taught with, sorted, with their `classes`.

    `accuracy` is cross-validated on those, or NaN if they are too few. `held_out` has the verdicts on those that the
    fit looked at, and `confusion` and `surprise` are those of the `Fit`.
    """

    classifier: Classifier
    names: Array
    items: Ints
    classes: Ints
    accuracy: float
    held_out: HeldOut
    confusion: Floats
    surprise: float

    def predict(self, space: Space, items: Ints, progress: Progress) -> Verdicts:
        """Classify some items. One that was taught gets its own label, with confidence 1."""
        points = np.empty((len(items), self.classifier.prototypes.shape[1]), np.float32)
        found = classified(self.classifier.judge, Verdicts(points, *Guesses.empty(len(items))), space, items, progress)
        given = np.isin(items, self.items)
        found.classes[given] = self.classes[np.searchsorted(self.items, items[given])]
        found.chance[given], found.confidence[given], found.known[given] = 1, 1, True
        return found


@dataclass(frozen=True)
class FittedModel:
    """What a model's snapshot holds. The rest is by row of the space's snapshot; `index` has the learned points."""

    taught: Taught
    classes: Ints
    chance: Floats
    confidence: Floats
    known: Flags
    index: Arrays


MODEL = Snapshot("model", FittedModel, version=3)


class Ground(NamedTuple):
    """What every fit on a space starts from: a sample of `items`, with their `basis`, and the descriptor's `blocks`."""

    items: Ints
    basis: Basis
    blocks: Sequence[Block]

    @classmethod
    def of(cls, space: Space, blocks: Sequence[Block], absent: Sequence[int] = ()) -> "Ground":
        """The space's own sample, and its basis, fitted again since it is too large to be worth storing.

        `absent` items, whose files are out of reach, make up as much as half of the sample. The images that are left
        may be of one class, and their factors would not tell the classes apart.
        """
        away = np.array(absent[: max(SAMPLE // 2, SAMPLE - len(space.sample))], np.int64)
        items = np.append(space.sample[: SAMPLE - len(away)], away)
        items = items if len(items) else space.fresh[:SAMPLE]
        return cls(items, fit_basis(space.read(items), blocks), blocks)

    def pool_items(self, space: Space) -> Ints:
        """The sample, and a fair share of the items that came since, which are up to a tenth of a space."""
        return np.append(self.items, np.setdiff1d(space.fresh, self.items)[: SAMPLE // 10])


@dataclass(frozen=True)
class Model(Predictor):
    """What the labels taught, on a space. Fresh rows are classified at first use."""

    fitted: FittedModel

    @classmethod
    def learn(
        cls, space: Space, ground: Ground, labels: Mapping[int, str], settings: Settings, progress: Progress = silent
    ) -> "Model":
        """Fit to at least one label. `labels` go by item, in an order that says nothing of the pictures.

        The fit also looks at the unlabelled items of `ground`.
        """
        from pixkin.learning.fit import fit_classifier
        from pixkin.learning.pool import Pool

        names = sorted(set(labels.values()))
        number = {name: index for index, name in enumerate(names)}
        labelled, classes = np.array(list(labels)), np.array([number[name] for name in labels.values()], np.int32)
        chosen, others = evenly_among_classes(classes, _MOST_FITTED), ground.pool_items(space)
        others = others[~np.isin(others, labelled)]
        progress("Learning", 0, None)
        values, basis = space.read(np.append(labelled[chosen], others)), ground.basis
        if len(names) > 1 and len(chosen) < _ENOUGH_FOR_A_BATCH * len(names) and _is_batch(basis, values, len(chosen)):
            values = values[: len(chosen)]
            basis = fit_basis(values, ground.blocks)
        given = np.append(classes[chosen], np.full(len(values) - len(chosen), -1))
        fit = fit_classifier(Pool(values, suited_to_labels(basis, values, given)), given, settings, progress)
        order = np.argsort(labelled)
        held_out = HeldOut(labelled[chosen], fit.held_out.classes, fit.held_out.confidence, fit.held_out.known)
        taught = Taught(
            fit.classifier,
            np.array(names),
            labelled[order],
            classes[order],
            fit.accuracy,
            held_out,
            fit.confusion,
            fit.surprise,
        )
        found = taught.predict(space, space.fitted.items, progress)
        columns = found.classes, found.chance, found.confidence, found.known
        return cls(space, FittedModel(taught, *columns, index_of(found.points)))

    @property
    def classifier(self) -> Classifier:
        """Applies to the descriptor of any image."""
        return self.fitted.taught.classifier

    @functools.cached_property
    def names(self) -> list[str]:
        """The classes' names, by number."""
        names: list[str] = self.fitted.taught.names.tolist()
        return names

    @property
    def footing(self) -> Footing:
        """What cross-validation says."""
        taught, usual = self.fitted.taught, self.classifier.usual
        accuracy = None if math.isnan(taught.accuracy) else taught.accuracy
        return Footing(usual.labels, usual.unsettled, taught.confusion, accuracy, taught.surprise)

    def without_own_labels(self, values: Floats, items: Ints) -> Guesses:
        """Classify some descriptors, each as if its item had no label."""
        classifier = self.classifier
        similarity = classifier.search_projection(values) @ classifier.labelled_vectors.T
        return self.fitted.taught.held_out.in_place_of(Guesses(*classifier.judge(values)[1:]), items, similarity)

    def nearest_by_class(self, point: Floats, count: int, allowed: Flags | None = None) -> tuple[Ints, Floats]:
        """Section VI of the first paper: the nearest class first, and in each the nearest rows.

        Returns rows and their distances in the learned space.
        """
        rows, distances = [], []
        for number in np.argsort(self.classifier.distances(point[None])[0, : len(self.names)], kind="stable").tolist():
            members = self.classes == number
            found = self._index.search(point[None], count, allowed=members if allowed is None else members & allowed)
            distances.append(found[0][0])
            rows.append(found[1][0])
            if not (count := count - len(rows[-1])):
                break
        return np.concatenate(rows), np.concatenate(distances)

    @property
    def _labelled(self) -> Ints:
        return self.fitted.taught.items

    @property
    def _packed(self) -> Guesses:
        return Guesses(self.fitted.classes, self.fitted.chance, self.fitted.confidence, self.fitted.known)

    @property
    def _fresh(self) -> Guesses:
        return Guesses(*self._fresh_verdicts[1:])

    @functools.cached_property
    def _fresh_verdicts(self) -> Verdicts:
        return self.fitted.taught.predict(self.space, self.space.fresh, silent)

    @functools.cached_property
    def _index(self) -> Index:
        return Index(self.fitted.index).changed(self._fresh_verdicts.points, self.space.removed)


def _is_batch(basis: Basis, values: Floats, labelled: int) -> bool:
    """Whether the images after the first `labelled` outnumber those, and vary much less."""
    own, others = np.split(basis.factors.linear(values), [labelled])
    return bool(len(others) > labelled and others.var(axis=0).sum() < _NARROW * own.var(axis=0).sum())


def evenly_among_classes(classes: Ints, most: int) -> Ints:
    """Positions of the labels to fit on: the classes take turns, so a small one gives all that it has."""
    sizes = np.bincount(classes)
    order = np.argsort(classes, kind="stable")
    turn = np.empty(len(classes), np.int64)
    turn[order] = np.arange(len(classes)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    return np.sort(np.argsort(turn, kind="stable")[: max(most, 2 * len(sizes))])
