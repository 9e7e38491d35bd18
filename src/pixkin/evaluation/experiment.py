"""`evaluate`: seeded splits of a folder of class folders, scored for each method."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from pixkin.arrays import Floats, Ints
from pixkin.descriptors import Descriptor, get_descriptor
from pixkin.errors import InputError
from pixkin.evaluation.dataset import Dataset, read_dataset
from pixkin.evaluation.measures import CUTOFFS, QueryFigures, calibration_error
from pixkin.evaluation.methods import Method, Nearest, Outcome, Pixkin, PrintedOFA
from pixkin.evaluation.scores import Evaluation, Mistake, Ranking, Retrieval, Score, Spread
from pixkin.factors.hyperparameters import Settings
from pixkin.paths import as_path, resolve
from pixkin.progress import Progress, silent

_USUAL_LABELS = (5, 10, 20, 40, 60)
_PAPERS_LABELS, _PAPERS_FACTORS = 40, 12
_MOST_RANKS = 5_000_000  # queries times images; past it, a sample of the images query
_MOST_FOR_BASELINES = 5000  # they keep every pair's distance
_MISTAKES = 24


def evaluate(
    folder: str | os.PathLike[str],
    descriptors: str | Descriptor | Sequence[str | Descriptor] = "spectral",
    *,
    labels: Sequence[int] | None = None,
    splits: int = 10,
    per_class: int = 100,
    baselines: bool = True,
    seed: int = 0,
    workers: int | None = None,
    progress: Progress = silent,
    **settings: Any,
) -> Evaluation:
    """Measure how well the images in the subfolders of `folder` are classified and retrieved.

    At most `per_class` images of each class take part. `labels` lists the numbers of labels a class to try, each
    on `splits` random draws. `settings` are those of `Collection.learn`.
    """
    learning = Settings(**settings)
    if splits < 1 or per_class < 2 or seed < 0 or min(labels or [1]) < 1:
        raise InputError("splits and labels must be 1 or more, per_class 2 or more, and seed 0 or more.")
    listed = [descriptors] if isinstance(descriptors, str | Descriptor) else descriptors
    compared = list({each.name: each for each in map(get_descriptor, listed or ["spectral"])}.values())
    needed = {each.name: each for each in (*(_baseline_descriptors() if baselines else ()), *compared)}
    data = read_dataset(resolve(folder), list(needed.values()), per_class, seed, workers, progress)
    sizes = np.bincount(data.classes)
    if labels and max(labels) >= sizes.max():
        raise InputError(
            f"{max(labels)} labels a class leave nothing to score: the largest class has {sizes.max()} images."
        )
    counts = sorted(set(labels or [count for count in _USUAL_LABELS if count <= 0.6 * np.median(sizes)] or [1]))
    main = min(counts, key=lambda count: abs(count - _PAPERS_LABELS))

    progress("Preparing the methods", 0, None)
    methods: list[Method] = [Pixkin(each, data.values[each.name], learning) for each in compared]
    methods += _baselines(data) if baselines and len(data.paths) <= _MOST_FOR_BASELINES else []
    queries = np.arange(min(len(data.paths), _MOST_RANKS // len(data.paths)))
    rankings = []
    for method in methods:
        for by, ranked in method.untaught(queries).items():
            figures = QueryFigures.of(ranked, queries, data.classes)
            at = {k: float(found.mean()) for k, found in figures.precision_at.items()}
            rankings.append(Ranking(method.name, by, at, float(figures.average_precision.mean())))

    scores, mistakes, done = [], [], 0
    for method in methods:
        for count in counts:
            trial = _Trial(data, queries if isinstance(method, Pixkin) or count == main else None)
            for split in range(splits):
                labelled = data.draw(count, np.random.default_rng([seed, split]))
                trial.add(labelled, method.taught(labelled, data.classes[labelled]))
                progress("Scoring", done := done + 1, len(methods) * len(counts) * splits)
            scores.append(trial.score(method.name, count))
            if method is methods[0] and count == main:
                mistakes = trial.mistakes()
    classes = dict(zip(data.names, sizes.tolist(), strict=True))
    return Evaluation(
        as_path(resolve(folder)), len(data.paths), classes, splits, main, rankings, scores, mistakes, data.failed
    )


def _baseline_descriptors() -> list[Descriptor]:
    from pixkin.evaluation.earth_mover import ColourSignature

    return [get_descriptor("spectral-165"), ColourSignature()]


def _baselines(data: Dataset) -> list[Method]:
    from pixkin.evaluation.earth_mover import ColourSignature, earth_mover_distances

    shares = np.square(data.values["spectral-165"])  # the paper takes no square roots
    return [
        PrintedOFA("correlation OFA, as printed", shares, "correlation", _PAPERS_FACTORS),
        PrintedOFA("Euclidean OFA, as printed", shares, "euclidean", _PAPERS_FACTORS),
        Nearest.by_metric("raw correlation", shares, "correlation"),
        Nearest.by_metric("raw Euclidean", shares, "euclidean"),
        Nearest("colour histogram, EMD", earth_mover_distances(data.values[ColourSignature.name])),
    ]


class _Trial:
    """Gathers one method's outcomes over the splits. With no `queries`, retrieval is not measured."""

    def __init__(self, data: Dataset, queries: Ints | None) -> None:
        self._data, self._queries = data, queries
        self._scored: list[Ints] = []
        self._predicted: list[Ints] = []
        self._confidence: list[Floats] = []
        self._figures: list[QueryFigures] = []

    def add(self, labelled: Ints, outcome: Outcome) -> None:
        scored = np.setdiff1d(np.arange(len(self._data.paths)), labelled)
        self._scored.append(scored)
        self._predicted.append(outcome.predicted[scored])
        if outcome.confidence is not None:
            self._confidence.append(outcome.confidence[scored])
        if self._queries is not None:
            self._figures.append(QueryFigures.of(outcome.rankings(self._queries), self._queries, self._data.classes))

    def score(self, method: str, count: int) -> Score:
        classes = self._data.classes
        right = [classes[scored] == predicted for scored, predicted in zip(self._scored, self._predicted, strict=True)]
        confusion = np.zeros((len(self._data.names),) * 2, int)
        np.add.at(confusion, (classes[np.concatenate(self._scored)], np.concatenate(self._predicted)), 1)
        error = confident = None
        if self._confidence:
            confidence, hits = np.concatenate(self._confidence), np.concatenate(right)
            error = calibration_error(confidence, hits)
            confident = float(hits[confidence >= 0.9].mean()) if (confidence >= 0.9).any() else None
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
        """The images that were most often, and most surely, given a wrong class."""
        data = self._data
        scored, predicted, confidence = map(np.concatenate, (self._scored, self._predicted, self._confidence))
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
