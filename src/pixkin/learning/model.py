"""What was learned from the labels, applied to every row of a space."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from pixkin.arrays import Flags, Floats, Ints
from pixkin.descriptors.protocol import Block
from pixkin.factors.hyperparameters import Settings
from pixkin.factors.search_space import SAMPLE, Basis, fit_basis
from pixkin.learning.classifier import Classifier, Verdicts
from pixkin.progress import Progress, silent
from pixkin.search.space import Space, read_in_parts
from pixkin.store.snapshots import Arrays
from pixkin.tree.buckets import Index, index_of, pick

_MOST_EXAMPLES = 8000  # labelled images that one fit looks at, shared among the classes


@dataclass(frozen=True)
class Model:
    """A labelled row has its own label as its class, with confidence 1."""

    space: Space
    arrays: Arrays

    @classmethod
    def learn(
        cls, space: Space, basis: Basis, labels: Mapping[int, str], settings: Settings, progress: Progress = silent
    ) -> "Model":
        """`labels` are by content, at least one, in no particular order."""
        from pixkin.learning.fit import Pool, fit_classifier

        names = sorted(set(labels.values()))
        number = {name: index for index, name in enumerate(names)}
        labelled, classes = np.array(list(labels)), np.array([number[name] for name in labels.values()], np.int32)
        examples = _examples(classes)
        others = np.append(space.sample, space.fresh[: SAMPLE // 10])
        others = others[~np.isin(others, labelled)]
        progress("Learning", 0, None)
        pool = Pool(space.read(np.append(labelled[examples], others)), basis)
        fitted = fit_classifier(pool, np.append(classes[examples], np.full(len(others), -1)), settings, progress)
        arrays = {f"classifier_{name}": array for name, array in fitted.classifier.to_arrays().items()}
        arrays |= {"names": np.array(names), "accuracy": np.array(fitted.accuracy, float)}
        arrays |= {"labelled": np.sort(labelled), "labels": classes[np.argsort(labelled)]}
        verdicts = cls(space, arrays).judged(space.arrays["contents"], progress)._asdict()
        return cls(space, arrays | index_of(verdicts.pop("points")) | verdicts)

    @functools.cached_property
    def classifier(self) -> Classifier:
        prefix = "classifier_"
        return Classifier.from_arrays(
            {key.removeprefix(prefix): v for key, v in self.arrays.items() if key.startswith(prefix)}
        )

    @functools.cached_property
    def names(self) -> list[str]:
        names: list[str] = self.arrays["names"].tolist()
        return names

    @property
    def accuracy(self) -> float | None:
        return None if np.isnan(self.arrays["accuracy"]) else float(self.arrays["accuracy"])

    def predicted_as(self, name: str) -> Flags:
        """For every row, whether it is known and of this class."""
        flags: Flags = (self.classes == self.names.index(name)) & np.append(self.arrays["known"], self._fresh.known)
        return flags

    @functools.cached_property
    def _fresh(self) -> Verdicts:
        return self.judged(self.space.fresh, silent)

    def judged(self, contents: Ints, progress: Progress) -> Verdicts:
        count, width = len(contents), self.classifier.prototypes.shape[1]
        found = Verdicts(
            np.empty((count, width), np.float32),
            np.empty(count, np.int32),
            np.empty(count, np.float32),
            np.empty(count, bool),
        )
        for positions, values in read_in_parts(self.space.read, contents, "Classifying", progress):
            for whole, part in zip(found, self.classifier.judge(values), strict=True):
                whole[positions] = part
        given = np.isin(contents, self.arrays["labelled"])
        found.classes[given] = self.arrays["labels"][np.searchsorted(self.arrays["labelled"], contents[given])]
        found.confidence[given], found.known[given] = 1, True
        return found

    def column(self, name: str, rows: Ints) -> Floats:
        """The `classes`, `confidence` or `known` of these rows."""
        return pick(self.arrays[name], getattr(self._fresh, name), rows)

    @functools.cached_property
    def _index(self) -> Index:
        return Index(self.arrays).changed(self._fresh.points, self.space.removed)

    @functools.cached_property
    def classes(self) -> Ints:
        """Every row's class."""
        return (
            np.append(self.arrays["classes"], self._fresh.classes) if len(self.space.fresh) else self.arrays["classes"]
        )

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


def basis_for(space: Space, blocks: Sequence[Block], labelled: Sequence[int]) -> Basis:
    """The space's own basis, fitted again since it is too large to be worth storing."""
    sample = space.sample
    if 2 * len(sample) < min(SAMPLE, space.packed):
        sample = np.union1d(sample, labelled[:SAMPLE])
    return fit_basis(space.read(sample), blocks)


def _examples(classes: Ints) -> Ints:
    """Positions of the labels to fit on: all of a small class, and the first of a large one."""
    sizes = np.bincount(classes)
    order = np.argsort(classes, kind="stable")
    turn = np.empty(len(classes), np.int64)
    turn[order] = np.arange(len(classes)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    return np.sort(np.argsort(turn, kind="stable")[: max(_MOST_EXAMPLES, 2 * len(sizes))])
