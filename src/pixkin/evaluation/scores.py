"""What `evaluate` returns. The command line's --json prints these fields."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pixkin.results import Failure


@dataclass(frozen=True)
class Spread:
    """A figure's mean and standard deviation over the splits, and its value in each."""

    mean: float
    sd: float
    splits: list[float]

    @classmethod
    def of(cls, values: Sequence[float]) -> "Spread":
        return cls(float(np.mean(values)), float(np.std(values)), [float(value) for value in values])


@dataclass(frozen=True)
class Ranking:
    """Without labels: every image queries all the others. `precision_at` is by k."""

    method: str
    by: str
    precision_at: dict[int, float]
    map: float


@dataclass(frozen=True)
class Retrieval:
    """Equations 8 to 11 of the first paper, in which a query is its own first match.

    The `unlabelled_` figures, `precision_at` and `map` are of unlabelled queries only; the last two leave the
    query out of its results. `class_` lists follow the evaluation's classes.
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
    """One method with one number of labels. `confusion` counts true classes by row, summed over the splits."""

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
    """An image that the first method got wrong in a `share` of the splits that scored it."""

    path: Path
    label: str
    predicted: str
    confidence: float
    share: float


@dataclass(frozen=True)
class Evaluation:
    """`main_labels_per_class` is the number at which methods' retrieval is compared and mistakes are collected."""

    folder: Path
    images: int
    classes: dict[str, int]
    splits: int
    main_labels_per_class: int
    rankings: list[Ranking]
    scores: list[Score]
    mistakes: list[Mistake]
    failed: list[Failure]

    def score(self, method: str | None = None, labels_per_class: int | None = None) -> Score:
        """One of `scores`: by default, the first method's at the main number of labels."""
        wanted = (method or self.scores[0].method, labels_per_class or self.main_labels_per_class)
        return {(score.method, score.labels_per_class): score for score in self.scores}[wanted]

    def write_report(self, path: str | Path) -> Path:
        """Write one self-contained HTML page."""
        from pixkin.evaluation.report import write_report

        return write_report(self, path)
