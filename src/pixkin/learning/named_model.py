"""Predictions from class names, corrected by whatever labels there are, for every row of a space."""

import functools
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from pixkin.arrays import Array, Floats, Ints
from pixkin.factors.projection import unit
from pixkin.learning.model import Ground, HeldOut, evenly_among_classes
from pixkin.learning.name_classifier import NameClassifier, Wording
from pixkin.learning.predictor import Footing, Guesses, Predictor, classified, held_out_accuracy
from pixkin.progress import Progress, silent
from pixkin.search.space import Space
from pixkin.store.snapshots import Snapshot

# A name's vector is the mean of those of these texts. On the benchmark sets that is 2 points better than the best one
# alone, and it needs no guess at what kind of pictures the collection holds.
_TEMPLATES = (
    "{}",
    "a photo of {}.",
    "this is a photo of {}",
    "a picture of a {}",
    "a close-up photo of {}",
    "a low resolution photo of {}",
    "a drawing of {}",
    "an aerial photo of {}",
    "a satellite image of {}",
    "a microscope image of {}",
)
# From this many labels for every name, the labels alone sort better than with the names, and tell better how sure
# they are. benchmarks/names.py shows both sides of that step.
ENOUGH_LABELS = 5
_MOST_FITTED = 2000  # labels that one fit looks at, since it solves an equation for each
# Names alone stand as firmly as this many labels a class: on a set that benchmarks/names.py leaves out of the fit,
# the range of `expected` then holds about four times in five.
_WORTH_OF_A_NAME = 0.1


def labels_worth(labels_a_class: float) -> float:
    """The labels a class with which the model stands as firmly as names with so many."""
    return _WORTH_OF_A_NAME * (1 + labels_a_class)


def sentences(texts: Iterable[str]) -> list[str]:
    """All that the model reads for classes with these texts."""
    return [template.format(text) for text in texts for template in _TEMPLATES]


def name_vectors(read: Callable[[Sequence[str]], Floats], texts: Sequence[str]) -> Floats:
    """A unit vector for each class's text. `read` gives those of whole sentences."""
    vectors = read(sentences(texts))
    return unit(vectors.reshape(len(texts), len(_TEMPLATES), -1).sum(axis=1))


@dataclass(frozen=True)
class FittedNames:
    """What the snapshot holds. `items` are the labelled ones. The last four are by row of the space's snapshot."""

    classifier: NameClassifier
    names: Array
    items: Ints
    held_out: HeldOut
    accuracy: float
    classes: Ints
    chance: Floats
    confidence: Floats
    known: Array


NAMES = Snapshot("names", FittedNames, version=1)


@dataclass(frozen=True)
class NamedModel(Predictor):
    """What the names and the labels say, on a space. Fresh rows are classified at first use."""

    fitted: FittedNames

    @classmethod
    def learn(
        cls,
        space: Space,
        ground: Ground,
        names: Sequence[str],
        wording: Wording,
        labels: Mapping[int, str],
        progress: Progress = silent,
    ) -> "NamedModel":
        """Fit to the classes `names`, which include every label. The other arguments are those of `Model.learn`."""
        from pixkin.learning.name_fit import NameFit
        from pixkin.learning.pool import Pool

        progress("Sorting by name", 0, None)
        number = {name: index for index, name in enumerate(names)}
        labelled = np.array(list(labels), np.int64)
        classes = np.array([number[name] for name in labels.values()], np.int32)
        chosen = evenly_among_classes(classes, _MOST_FITTED)
        # The pool keeps its order whatever is labelled, so that a label changes nothing that it does not contradict.
        items = ground.pool_items(space)
        items = np.append(items, np.setdiff1d(labelled[chosen], items))
        given = np.full(len(items), -1, np.int32)
        rows = np.flatnonzero(np.isin(items, labelled[chosen]))
        given[rows] = [number[labels[item]] for item in items[rows].tolist()]
        fit = NameFit(Pool(space.read(items), ground.basis), wording)
        classifier, held = fit.classifier(given), fit.held_out(given)
        accuracy = held_out_accuracy(held.classes == given[rows], len(names))
        held_out = HeldOut(items[rows], held.classes, held.confidence, held.known)
        found = _classified(classifier, space, space.fitted.items, progress)
        return cls(space, FittedNames(classifier, np.array(names), labelled, held_out, accuracy, *found))

    @functools.cached_property
    def names(self) -> list[str]:
        """The classes' names, by number."""
        names: list[str] = self.fitted.names.tolist()
        return names

    @property
    def footing(self) -> Footing:
        """Labels always have something to add to names. Which classes are confused is not known."""
        count, accuracy = len(self.names), self.fitted.accuracy
        labels = labels_worth(len(self.fitted.items) / count)
        return Footing(labels, 1, np.zeros((count, count), np.float32), None if math.isnan(accuracy) else accuracy)

    def without_own_labels(self, values: Floats, items: Ints) -> Guesses:
        """Classify some descriptors, each as if its item had no label."""
        classifier = self.fitted.classifier
        similarity = classifier.search_projection(values) @ classifier.labelled_vectors.T
        return self.fitted.held_out.in_place_of(classifier.judge(values), items, similarity)

    @property
    def _labelled(self) -> Ints:
        return self.fitted.items

    @property
    def _packed(self) -> Guesses:
        return Guesses(self.fitted.classes, self.fitted.chance, self.fitted.confidence, self.fitted.known)

    @functools.cached_property
    def _fresh(self) -> Guesses:
        return _classified(self.fitted.classifier, self.space, self.space.fresh, silent)


def _classified(classifier: NameClassifier, space: Space, items: Ints, progress: Progress) -> Guesses:
    return classified(classifier.judge, Guesses.empty(len(items)), space, items, progress)
