"""What to expect of the model on the pictures that have no label."""

from typing import NamedTuple

import numpy as np

from pixkin.arrays import Flags
from pixkin.learning.predictor import Predictor

# The range is the expected share, give or take the first number times the root of share * (1 - share), plus the
# second. Both shrink with the fourth root of the labels in a class. benchmarks/calibration.py checks them.
_SPREAD, _LEAST_SPREAD = 0.3, 0.05
_NORMAL_95 = 1.645  # for the chance errors of a small folder
_LEAST_CONFUSED = 0.05  # of the pictures of two classes, taken for the other one
_MOST_PAIRS = 5
_SETTLED = 0.02  # a share of predictions or of errors under which more labels have little left to change


class Outlook(NamedTuple):
    """The share that is `expected` to be right, with its range, the `confused` pairs of classes, worst first, and
    whether more labels are likely to raise the share. All but `confused` are None if no picture lacks a label."""

    expected: float | None
    expected_range: tuple[float, float] | None
    confused: list[tuple[str, str]]
    more_labels_help: bool | None


def outlook(model: Predictor, unlabelled: Flags) -> Outlook:
    """The outlook for the rows that are flagged."""
    rows, footing = np.flatnonzero(unlabelled), model.footing
    if not len(rows):
        return Outlook(None, None, _confused(model), None)
    expected = float(model.column("chance", rows).mean())
    untaught = 1 - float(model.known[rows].mean())
    low, high = range_of(expected, footing.labels, len(rows), footing.surprise * (1 - untaught))
    helps = 1 - expected > _SETTLED and max(footing.unsettled, untaught) > _SETTLED
    return Outlook(round(expected, 4), (round(low, 4), round(high, 4)), _confused(model), helps)


def range_of(expected: float, labels_a_class: float, pictures: int, surprise: float = 0.0) -> tuple[float, float]:
    """The range that holds the true share of so many pictures about five times in six, on the benchmark sets.

    On other kinds of picture the chances can be too high or too low, however many labels there are. The labels show
    that as a `surprise`. They may be no fair sample, so it stretches the range to that side, and moves nothing.
    """
    spread = np.sqrt(expected * (1 - expected))
    margin = np.hypot((_SPREAD * spread + _LEAST_SPREAD) / labels_a_class**0.25, _NORMAL_95 * spread / pictures**0.5)
    return max(0.0, float(expected - margin + min(surprise, 0))), min(1.0, float(expected + margin + max(surprise, 0)))


def _confused(model: Predictor) -> list[tuple[str, str]]:
    confusion = model.footing.confusion
    sizes, mixed = confusion.sum(axis=1), np.triu(confusion + confusion.T, 1)
    shares = np.where(mixed >= 1, mixed / (sizes + sizes[:, None]).clip(min=1), 0)  # under one picture is no confusion
    first, second = np.nonzero(shares >= _LEAST_CONFUSED)
    worst = np.argsort(-shares[first, second], kind="stable")[:_MOST_PAIRS]
    return [(model.names[first[pair]], model.names[second[pair]]) for pair in worst]
