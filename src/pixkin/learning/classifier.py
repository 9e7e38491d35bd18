"""What was learned from labels, as plain arrays that apply to any image."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from pixkin.arrays import Flags, Floats, Ints
from pixkin.factors.metrics import class_distances, embed, softmax, squared_distances
from pixkin.factors.projection import Projection


class Verdicts(NamedTuple):
    """For each image: its place in the learned space, its best taught class, and how sure that is."""

    points: Floats
    classes: Ints
    confidence: Floats
    known: Flags


@dataclass(frozen=True)
class Classifier:
    """The nearest-neighbour rule in the learned space.

    `prototypes` are sorted by class, from `starts`. The first `taught` classes are the user's; any others are
    clusters of unlabelled images that are like none of them. `sharpness` turns distances into probabilities.

    An image is unknown if the taught classes are unlikely, or if it is strange in any of three ways: it is past
    `farthest` from its nearest prototype; none of the labelled images' `looks` reaches `least_similarity`; or
    its descriptor is past `reach` from its class's mean, measured with `weights`.
    """

    learned: Projection
    intercept: Floats
    metric: str
    prototypes: Floats
    starts: Ints
    taught: int
    sharpness: float
    farthest: float
    look: Projection
    looks: Floats
    least_similarity: float
    means: Floats
    weights: Floats
    reach: float

    def place(self, values: Floats) -> Floats:
        return embed(self.learned.linear(values) + self.intercept, self.metric)

    def distances(self, points: Floats) -> Floats:
        return class_distances(points, self.prototypes, self.starts)

    def judge(self, values: Floats) -> Verdicts:
        return self.weigh(values)[0]

    def weigh(self, values: Floats) -> tuple[Verdicts, Floats]:
        """The verdicts on some descriptors, and the probability of each taught class."""
        points, rows = self.place(values), np.arange(len(values))
        distances = self.distances(points)
        classes = distances[:, : self.taught].argmin(axis=1)
        probabilities = softmax(-self.sharpness * distances)[:, : self.taught]
        similarity = 1 - squared_distances(self.look(values), self.looks).min(axis=1) / 2
        strange = (distances[rows, classes] > self.farthest) | (similarity < self.least_similarity)
        strange |= remoteness(values, self.means[classes], self.weights) > self.reach
        probabilities[strange] /= 2
        known = ~strange & (probabilities.sum(axis=1) >= 0.5)
        return Verdicts(points, classes.astype(np.int32), probabilities[rows, classes], known), probabilities

    def to_arrays(self) -> dict[str, np.ndarray[Any, Any]]:
        fields = vars(self).copy()
        for name in ("learned", "look"):
            fields |= {f"{name}_{part}": array for part, array in vars(fields.pop(name)).items()}
        return {name: np.asarray(value) for name, value in fields.items()}

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray[Any, Any]]) -> "Classifier":
        fields: dict[str, Any] = {
            name: Projection(arrays[f"{name}_centre"], arrays[f"{name}_matrix"]) for name in ("learned", "look")
        }
        for name in cls.__dataclass_fields__.keys() - fields.keys():
            fields[name] = arrays[name] if arrays[name].ndim else arrays[name].item()
        return cls(**fields)


def remoteness(values: Floats, means: Floats, weights: Floats) -> Floats:
    differences = values - means
    distances: Floats = np.square(differences, out=differences) @ weights
    return distances
