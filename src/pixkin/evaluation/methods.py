"""The methods that an evaluation compares: pixkin as users run it, and the first paper's baselines.

A method sees the labels of the labelled images only.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from pixkin.arrays import Floats, Ints
from pixkin.descriptors import Descriptor
from pixkin.factors.hyperparameters import Settings
from pixkin.factors.metrics import by_class, class_distances, embed, squared_distances
from pixkin.learning.model import Ground, Model
from pixkin.search.ranking import Query, rank
from pixkin.search.space import Space


@dataclass(frozen=True)
class Outcome:
    """The class that each image is given, and a function from queries to whole rankings."""

    predicted: Ints
    rankings: Callable[[Ints], Ints]
    confidence: Floats | None = None


class Method(Protocol):
    """A way to rank and classify the images of a data set. Images are named by their row in it."""

    name: str

    def untaught(self, queries: Ints) -> dict[str, Ints]:
        """Whole rankings without labels, by the name of the ranking."""

    def taught(self, labelled: Ints, classes: Ints) -> Outcome:
        """Learn the `classes` of the `labelled` images, and classify every image."""


class Pixkin:
    """The code that a collection runs, on descriptors in memory. The images must be in no particular order."""

    def __init__(self, descriptor: Descriptor, values: Floats, settings: Settings) -> None:
        self.name, self._values, self._settings = descriptor.name, values, settings
        self.space = Space.build(np.arange(len(values)), values.__getitem__, descriptor.blocks)
        self._ground = Ground.of(self.space, descriptor.blocks)

    def rankings(self, queries: Ints, model: Model | None, by: str) -> Ints:
        """Every image in order of likeness to each query, of shape (n_queries, n_images)."""
        prepared, space = Query.of(self._values[queries], self.space, model), self.space
        return np.array(
            [space.items(rank(space, model, prepared[i : i + 1], len(space), by)[0]) for i in range(len(queries))]
        )

    def untaught(self, queries: Ints) -> dict[str, Ints]:
        """The two rankings that a search can use without labels."""
        return {by: self.rankings(queries, None, by) for by in ("look", "auto")}

    def learn(self, labelled: Ints, classes: Ints) -> Model:
        """Fit a model to these labels, as a collection would."""
        labels = {image: f"{number:09}" for image, number in zip(labelled.tolist(), classes.tolist(), strict=True)}
        return Model.learn(self.space, self._ground, labels, self._settings)

    def taught(self, labelled: Ints, classes: Ints) -> Outcome:
        """Learn, classify every image, and rank by class."""
        model, rows = self.learn(labelled, classes), self.space.rows(np.arange(len(self._values)))
        return Outcome(
            np.asarray(model.column("classes", rows), int),
            lambda queries: self.rankings(queries, model, "class"),
            model.column("confidence", rows),
        )


class Nearest:
    """Plain ranking by a fixed distance, and the class of the nearest labelled image."""

    def __init__(self, name: str, distances: Floats) -> None:
        self.name, self._distances = name, distances
        np.fill_diagonal(distances, -1)
        self._order = np.argsort(distances, axis=1, kind="stable").astype(np.int32)

    @classmethod
    def by_metric(cls, name: str, values: Floats, metric: str) -> "Nearest":
        """Rank by the distances between the rows of `values` under this metric."""
        points = embed(values, metric)
        return cls(name, squared_distances(points, points))

    def untaught(self, queries: Ints) -> dict[str, Ints]:
        """The ranking by distance."""
        return {"distance": self._order[queries]}

    def taught(self, labelled: Ints, classes: Ints) -> Outcome:
        """Give each image the class of the nearest labelled one. The ranking does not change."""
        return Outcome(classes[self._distances[:, labelled].argmin(axis=1)], self._order.__getitem__)


class PrintedOFA:
    """Optimal factor analysis as the paper prints it, from a PCA start, with retrieval class by class."""

    def __init__(self, name: str, values: Floats, metric: str, factors: int) -> None:
        self.name, self._values, self._metric, self._factors = name, values, metric, factors

    def untaught(self, queries: Ints) -> dict[str, Ints]:
        """Nothing, since this method needs labels."""
        return {}

    def taught(self, labelled: Ints, classes: Ints) -> Outcome:
        """Fit the factors. A ranking lists the classes by their distance, and within each the nearest images first."""
        from pixkin.factors.optimal_factor_analysis import OptimalFactorAnalysis

        fitted = OptimalFactorAnalysis(
            self._factors, self._metric, objective="printed", init="pca", center=False, max_iter=60
        )
        points = embed(fitted.fit(self._values[labelled], classes).transform(self._values), self._metric)
        order, starts = by_class(classes)
        to_classes = class_distances(points, points[labelled[order]], starts)
        predicted, places = to_classes.argmin(axis=1), to_classes.argsort(axis=1).argsort(axis=1)
        return Outcome(
            predicted,
            lambda queries: np.lexsort((squared_distances(points[queries], points), places[queries][:, predicted])),
        )
