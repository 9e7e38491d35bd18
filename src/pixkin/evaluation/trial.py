"""Scoring one method with one number of labels, over all the splits."""

import numpy as np

from pixkin.arrays import Floats, Ints
from pixkin.evaluation.dataset import Dataset
from pixkin.evaluation.measures import CUTOFFS, QueryFigures, calibration_error
from pixkin.evaluation.methods import Outcome
from pixkin.evaluation.scores import Mistake, Retrieval, Score, Spread

_MISTAKES = 24  # shown in the report
_CONFIDENT = 0.9


class Trial:
    """Gathers one method's outcomes over the splits. With no `queries`, retrieval is not measured."""

    def __init__(self, data: Dataset, queries: Ints | None) -> None:
        self._data, self._queries = data, queries
        self._scored: list[Ints] = []
        self._predicted: list[Ints] = []
        self._confidence: list[Floats] = []
        self._figures: list[QueryFigures] = []

    def add(self, labelled: Ints, outcome: Outcome) -> None:
        """Record one split. Its `labelled` images are not scored."""
        scored = np.setdiff1d(np.arange(len(self._data.paths)), labelled)
        self._scored.append(scored)
        self._predicted.append(outcome.predicted[scored])
        if outcome.confidence is not None:
            self._confidence.append(outcome.confidence[scored])
        if self._queries is not None:
            self._figures.append(QueryFigures.of(outcome.rankings(self._queries), self._queries, self._data.classes))

    def score(self, method: str, count: int) -> Score:
        """The figures over the splits so far, for the `method` of this name with `count` labels per class."""
        classes = self._data.classes
        right = [classes[scored] == predicted for scored, predicted in zip(self._scored, self._predicted, strict=True)]
        confusion = np.zeros((len(self._data.names),) * 2, int)
        np.add.at(confusion, (classes[np.concatenate(self._scored)], np.concatenate(self._predicted)), 1)
        error = confident = None
        if self._confidence:
            confidence, hits = np.concatenate(self._confidence), np.concatenate(right)
            error = calibration_error(confidence, hits)
            confident = float(hits[confidence >= _CONFIDENT].mean()) if (confidence >= _CONFIDENT).any() else None
        labels, accuracy = len(classes) - len(self._scored[0]), Spread.of([each.mean() for each in right])
        return Score(method, count, labels, accuracy, confusion.tolist(), self._retrieval(), error, confident)

    def _retrieval(self) -> Retrieval | None:
        if self._queries is None:
            return None
        figures, classes = self._figures, self._data.classes[self._queries]
        unlabelled = [np.isin(self._queries, scored) for scored in self._scored]

        def of_unlabelled(values: list[Floats]) -> Spread:
            return Spread.of([each[mask].mean() for each, mask in zip(values, unlabelled, strict=True)])

        def by_class(values: list[Floats]) -> list[float]:
            count = len(self._data.names)
            means = np.bincount(classes, np.mean(values, axis=0), count) / np.bincount(classes, minlength=count).clip(1)
            return [float(mean) for mean in means]

        precision, rank = [each.weighted_precision for each in figures], [each.average_rank for each in figures]
        return Retrieval(
            Spread.of([each.mean() for each in precision]),
            Spread.of([each.mean() for each in rank]),
            of_unlabelled(precision),
            of_unlabelled(rank),
            {k: of_unlabelled([each.precision_at[k] for each in figures]) for k in CUTOFFS},
            of_unlabelled([each.average_precision for each in figures]),
            by_class(precision),
            by_class(rank),
            np.mean([each.curve_precision for each in figures], axis=0).round(4).tolist(),
            np.mean([each.curve_recall for each in figures], axis=0).round(4).tolist(),
        )

    def mistakes(self) -> list[Mistake]:
        """The images that were given a wrong class most often, and with the most confidence."""
        data = self._data
        scored, predicted = np.concatenate(self._scored), np.concatenate(self._predicted)
        confidence = np.concatenate(self._confidence)
        wrong = predicted != data.classes[scored]
        times = np.bincount(scored).clip(1)
        badness = np.bincount(scored, confidence * wrong) / times
        found = []
        for image in np.argsort(-badness, kind="stable")[: min(_MISTAKES, np.count_nonzero(badness))]:
            own = wrong & (scored == image)
            names = data.names[data.classes[image]], data.names[np.bincount(predicted[own]).argmax()]
            found.append(
                Mistake(data.paths[image], *names, float(confidence[own].mean()), float(own.sum() / times[image]))
            )
        return found
