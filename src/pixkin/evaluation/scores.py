"""The figures of an evaluation. The command line's --json prints these fields."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pixkin.checks import choice, whole_number
from pixkin.errors import InputError
from pixkin.results import Failure


@dataclass(frozen=True)
class Spread:
    """One figure, measured on each split.

    Attributes
    ----------
    mean, sd : float
        The mean and the standard deviation over the splits.
    splits : list of float
        The value in each split.
    """

    mean: float
    sd: float
    splits: list[float]

    @classmethod
    def of(cls, values: Sequence[float]) -> "Spread":
        """Summarise one value from each split."""
        return cls(float(np.mean(values)), float(np.std(values)), [float(value) for value in values])


@dataclass(frozen=True)
class Ranking:
    """Retrieval without labels, in which each query is left out of its own results.

    Attributes
    ----------
    method : str
        A descriptor's name, or a baseline's.
    by : str
        The ranking: "look" or "auto" as in `Collection.search`, or "distance" for a baseline.
    precision_at : dict of int to float
        For k of 1, 10 and 20, the share of the first k results that are of the query's class.
    map : float
        Mean average precision.
    """

    method: str
    by: str
    precision_at: dict[int, float]
    map: float


@dataclass(frozen=True)
class Retrieval:
    """Retrieval after learning from labels.

    Attributes
    ----------
    weighted_precision, average_rank : Spread
        Equations 8 to 11 of Zhu, Mio and Liu, over all queries. As there, a query counts among its own results.
        The best weighted precision is 1. A lower average rank is better.
    unlabelled_weighted_precision, unlabelled_average_rank : Spread
        The same, over unlabelled queries only.
    precision_at : dict of int to Spread
        Precision among the first 1, 10 and 20 results of unlabelled queries, each left out of its own results.
    map : Spread
        Mean average precision, measured in the same way.
    class_weighted_precision, class_average_rank : list of float
        The first two figures for each class, in the order of the evaluation's `classes`.
    curve_precision, curve_recall : list of float
        The points of the mean precision-recall curve.
    """

    weighted_precision: Spread
    average_rank: Spread
    unlabelled_weighted_precision: Spread
    unlabelled_average_rank: Spread
    precision_at: dict[int, Spread]
    map: Spread
    class_weighted_precision: list[float]
    class_average_rank: list[float]
    curve_precision: list[float]
    curve_recall: list[float]


@dataclass(frozen=True)
class Score:
    """The figures of one method with one number of labels.

    Attributes
    ----------
    method : str
        A descriptor's name, or a baseline's.
    labels_per_class, labels : int
        The number of labelled images in each class, and in all. A small class always keeps one image unlabelled.
    accuracy : Spread
        The share of unlabelled images that were given the right class.
    confusion : list of list of int
        Counts of shape (n_classes, n_classes), summed over the splits. Rows are true classes, columns predicted ones.
    retrieval : Retrieval or None
        For a baseline, this is measured only at the main number of labels.
    calibration_error : float or None
        The expected gap between confidence and accuracy. None for a baseline, which gives no confidence.
    confident_accuracy : float or None
        The accuracy of predictions with a confidence of 0.9 or more, if there were any.
    """

    method: str
    labels_per_class: int
    labels: int
    accuracy: Spread
    confusion: list[list[int]]
    retrieval: Retrieval | None
    calibration_error: float | None
    confident_accuracy: float | None


@dataclass(frozen=True)
class Mistake:
    """An image to which the first method gave a wrong class.

    Attributes
    ----------
    path : Path
        The image's file.
    label, predicted : str
        Its true class, and the wrong class that it was given most often.
    confidence : float
        The mean confidence of the wrong predictions.
    share : float
        The share of the splits that got it wrong, among those in which it was unlabelled.
    """

    path: Path
    label: str
    predicted: str
    confidence: float
    share: float


@dataclass(frozen=True)
class Measurements:
    """The figures that tables, plots and the report present. `Evaluation` adds the report, and lists the fields."""

    folder: Path
    images: int
    classes: dict[str, int]
    splits: int
    main_labels_per_class: int
    rankings: list[Ranking]
    scores: list[Score]
    mistakes: list[Mistake]
    failed: list[Failure]

    @property
    def methods(self) -> list[str]:
        """The names of the methods that were scored: the descriptors, and then the baselines."""
        return list(dict.fromkeys(score.method for score in self.scores))

    def score(self, method: str | None = None, labels_per_class: int | None = None) -> Score:
        """Pick one of `scores`.

        Parameters
        ----------
        method : str, optional
            A descriptor's name, or a baseline's. By default, the first descriptor.
        labels_per_class : int, optional
            One of the numbers that were tried. By default, `main_labels_per_class`.

        Returns
        -------
        Score

        Raises
        ------
        InputError
            If that method or that number was not tried.
        """
        method = self.methods[0] if method is None else choice("method", method, self.methods)
        count = self.main_labels_per_class if labels_per_class is None else labels_per_class
        tried = {score.labels_per_class: score for score in self.scores if score.method == method}
        if whole_number("labels_per_class", count, 1) not in tried:
            raise InputError(f"labels_per_class must be one of those tried, {', '.join(map(str, tried))}, not {count}.")
        return tried[count]
