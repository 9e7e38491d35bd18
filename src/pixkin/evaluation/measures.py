"""Figures of merit. A `relevant` table has a row for each query, and tells for each rank whether it is a match."""

from dataclasses import dataclass

import numpy as np

from pixkin.arrays import Flags, Floats, Ints

CUTOFFS = (1, 10, 20)


def precisions(relevant: Flags) -> Floats:
    """The precision of the first 1, 2, ... results."""
    shares: Floats = relevant.cumsum(axis=1, dtype=np.float32) / np.arange(1, relevant.shape[1] + 1, dtype=np.float32)
    return shares


def average_precision(relevant: Flags) -> Floats:
    """For each query, the mean of the precisions at the ranks of its matches."""
    found: Floats = (precisions(relevant) * relevant).sum(axis=1) / relevant.sum(axis=1)
    return found


def weighted_precision(relevant: Flags) -> Floats:
    """Equation 8 of Zhu, Mio and Liu, with the size of the query's class in place of their 100."""
    sizes = relevant.sum(axis=1)
    found: Floats = precisions(relevant[:, : sizes.max()]).cumsum(axis=1)[np.arange(len(sizes)), sizes - 1] / sizes
    return found


def average_rank(relevant: Flags) -> Floats:
    """For each query, the mean rank of its matches, counted from 1."""
    found: Floats = relevant @ np.arange(1.0, relevant.shape[1] + 1) / relevant.sum(axis=1)
    return found


def calibration_error(confidence: Floats, right: Flags) -> float:
    """The expected gap between confidence and accuracy, over ten equal bins."""
    bins = np.minimum(confidence * 10, 9).astype(int)
    return float(np.abs(np.bincount(bins, confidence - right)).sum() / len(right))


@dataclass(frozen=True)
class QueryFigures:
    """The figures of each query, and the mean precision-recall curve of all of them.

    `precision_at` and `average_precision` leave the query out of its own results. The others keep it, as in the paper.
    """

    weighted_precision: Floats
    average_rank: Floats
    precision_at: dict[int, Floats]
    average_precision: Floats
    curve_precision: Floats
    curve_recall: Floats

    @classmethod
    def of(cls, rankings: Ints, queries: Ints, classes: Ints) -> "QueryFigures":
        """`rankings` holds a whole ordering of the images for each of the `queries`."""
        relevant = classes[rankings] == classes[queries, None]
        others = relevant[rankings != queries[:, None]].reshape(len(queries), -1)
        lengths = np.unique(np.linspace(0, 1, 120) ** 2 * (len(classes) - 1) // 1).astype(int)
        found = relevant.cumsum(axis=1, dtype=np.int32)[:, lengths]
        return cls(
            weighted_precision(relevant),
            average_rank(relevant),
            {k: others[:, :k].mean(axis=1) for k in CUTOFFS},
            average_precision(others),
            (found / (lengths + 1)).mean(axis=0),
            (found / found[:, -1:]).mean(axis=0),
        )
