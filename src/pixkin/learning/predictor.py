"""What every source of predictions offers, whether it was taught by labels or starts from class names."""

import functools
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import numpy as np

from pixkin.arrays import Array, Flags, Floats, Ints
from pixkin.parallel import ordered_map, worker_count
from pixkin.progress import Progress
from pixkin.search.space import Space, read_in_parts
from pixkin.tree.buckets import pick

_FEWEST_TO_MEASURE = 10  # labels, under which no accuracy is estimated
_WORTH_THREADS = 2048  # items, which is two parts
_MOST_JUDGES = 3  # one thread reads for them all, and each has several parts waiting in memory

Columns = TypeVar("Columns", bound=Iterable[Array])


class Guesses(NamedTuple):
    """A prediction for each of some images. The fields are those of `Verdicts`."""

    classes: Ints
    chance: Floats
    confidence: Floats
    known: Flags

    @classmethod
    def empty(cls, count: int) -> "Guesses":
        """Room for so many, to `fill`."""
        return cls._make(np.empty(count, kind) for kind in (np.int32, np.float32, np.float32, bool))


def fill(columns: Iterable[Array], positions: Ints, parts: Iterable[Array]) -> None:
    """Write each of `parts` into its column, at these positions."""
    for whole, part in zip(columns, parts, strict=True):
        whole[positions] = part


def classified(
    judge: Callable[[Floats], Columns], room: Columns, space: Space, items: Ints, progress: Progress
) -> Columns:
    """`room`, filled with what `judge` makes of these items' descriptors, which are read a part at a time."""
    parts = read_in_parts(space.read, items, "Classifying", progress)
    workers = min(worker_count(None), _MOST_JUDGES) if len(items) >= _WORTH_THREADS else 1
    with closing(ordered_map(lambda part: (part[0], judge(part[1])), parts, workers)) as judged:
        for positions, columns in judged:
            fill(room, positions, columns)
    return room


def held_out_accuracy(right: Flags, classes: int) -> float:
    """The share of the held-out labels that were guessed `right`, or NaN if they or the classes are too few."""
    return float(right.mean()) if classes > 1 and len(right) >= _FEWEST_TO_MEASURE else math.nan


class Footing(NamedTuple):
    """How firmly a predictor stands.

    `labels` is the number that it has for each class. `unsettled` is the share of its predictions that more labels
    might change. `confusion[a, b]` estimates how many images of class `a` are taken for class `b`. `accuracy` is
    cross-validated on the labels, or None if they are too few. `surprise` is the share by which the labels show its
    chances to be too low.
    """

    labels: float
    unsettled: float
    confusion: Floats
    accuracy: float | None
    surprise: float = 0.0


@dataclass(frozen=True)
class Predictor(ABC):
    """A prediction for every row of a space, which may have gained or lost rows since the fit."""

    space: Space

    @property
    @abstractmethod
    def names(self) -> list[str]:
        """The classes' names, by number."""

    @property
    @abstractmethod
    def footing(self) -> Footing:
        """What the outlook is worked out from."""

    @abstractmethod
    def without_own_labels(self, values: Floats, items: Ints) -> Guesses:
        """Classify some descriptors, each as if its item had no label. `items` has -1 for an image from outside."""

    @property
    @abstractmethod
    def _labelled(self) -> Ints:
        """The items whose labels were learned from."""

    @property
    @abstractmethod
    def _packed(self) -> Guesses:
        """For the rows of the space's snapshot."""

    @property
    @abstractmethod
    def _fresh(self) -> Guesses:
        """For the rows that came since."""

    @functools.cached_property
    def predicted(self) -> Flags:
        """For every row, whether it is live and its class is a prediction, not a label that was taught."""
        return self.space.live & ~self.space.flags(self._labelled)

    @functools.cached_property
    def classes(self) -> Ints:
        """Every row's class."""
        return np.append(self._packed.classes, self._fresh.classes) if len(self.space.fresh) else self._packed.classes

    @functools.cached_property
    def known(self) -> Flags:
        """For every row, whether it is like some class."""
        return np.append(self._packed.known, self._fresh.known)

    def predicted_as(self, name: str) -> Flags:
        """For every row, whether it is a known prediction of this class."""
        flags: Flags = self.classes == (self.names.index(name) if name in self.names else -1)
        return flags & self.known & self.predicted

    def column(self, name: str, rows: Ints) -> Array:
        """The `classes`, `chance`, `confidence` or `known` of these rows."""
        return pick(getattr(self._packed, name), getattr(self._fresh, name), rows)
