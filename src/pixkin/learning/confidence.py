"""From what can be measured of an image to the chance that its prediction is right.

An image is of an untaught kind, or of a taught class other than the predicted one, or rightly predicted. The user's
labels cannot calibrate the first, since they hold no example of what was not taught. Nor can they calibrate the rest
once they come from `suggest`, which picks typical images at first and hard ones later. So the three chances come from
a small network that was fitted once, on thousands of simulated teachings. `benchmarks/calibration.py` writes its
weights to confidence.json, and must be run again after any change to the cues.

What makes that carry over to other collections is that the *cues* are compared with their usual values in the user's
own: with those of all the images, and with those of the labelled images of the predicted class.
"""

import functools
import json
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pixkin.arrays import Flags, Floats, Ints
from pixkin.factors.metrics import softmax

WEIGHTS = Path(__file__).with_suffix(".json")
UNTAUGHT, WRONG, RIGHT = range(3)

# Chances, and the confidence that is given for each. People stop checking at 0.9, so that is kept for a chance of 0.95:
# with one class untaught, at least 97% of such predictions are then right on each benchmark set.
_CAUTION = (0, 0.8, 0.95, 1), (0, 0.8, 0.9, 1)
_MOST_WHEN_UNKNOWN = 0.5  # so that a threshold on the confidence alone leaves out what is unknown


class Cues(NamedTuple):
    """What is measured of each image. The last six are its `Surroundings`.

    `distance` is the logarithm of that to the nearest taught class in the learned space, and `lead` the log odds of
    that class against the other taught ones. `background` is the probability of the background classes. `deviation` is
    the logarithm of the descriptor's distance from its class's mean, which also holds what no other image shows.
    `similarity` is that to the nearest labelled image in the search space.
    """

    distance: Floats
    lead: Floats
    background: Floats
    deviation: Floats
    similarity: Floats
    reach: Floats
    far_reach: Floats
    familiarity: Floats
    their_closeness: Floats
    closeness: Floats
    agreement: Floats


@dataclass(frozen=True)
class Usual:
    """The median of each cue among the `labelled` images, those of each class, and `all`, and what has been taught.

    `labels` is the number for each class, and `share` that of the labelled images among all. `classes` counts those.
    `accuracy` is that of cross-validation, drawn towards a half while it rests on few. `unsettled` is the share of
    predictions that change when a fifth of the labels is left out.
    """

    labelled: Floats
    by_class: Floats
    all: Floats
    labels: float
    share: float
    classes: int
    accuracy: float
    unsettled: float

    def features(self, cues: Cues, classes: Ints) -> Floats:
        """The network's inputs, a row for each image with its predicted class."""
        own = np.column_stack(cues)
        taught = np.log(self.labels), np.log(self.share), 1 / self.classes, self.accuracy, np.sqrt(self.unsettled)
        context = np.append(self.labelled - self.all, taught)
        return np.column_stack(
            [own, own - self.all, own - self.by_class[classes], np.broadcast_to(context, (len(own), len(context)))]
        )


@dataclass(frozen=True)
class Network:
    """One hidden layer of rectified units. Inputs are held within `low` and `high`, the range that it was fitted on."""

    low: Floats
    high: Floats
    hidden: Floats
    hidden_bias: Floats
    output: Floats
    output_bias: Floats

    def chances(self, features: Floats) -> Floats:
        """For each row of features, the chances of `UNTAUGHT`, `WRONG` and `RIGHT`."""
        units = np.maximum(features.clip(self.low, self.high) @ self.hidden + self.hidden_bias, 0)
        return softmax(units @ self.output + self.output_bias)


@functools.cache
def fitted_network(weights: Path = WEIGHTS) -> Network:
    """A network that comes with pixkin."""
    return Network(**{name: np.array(values) for name, values in json.loads(weights.read_bytes()).items()})


def cautious(chance: Floats, known: Flags) -> Floats:
    """The confidence that users are given for these chances of being right."""
    confidence: Floats = np.interp(chance, *_CAUTION).clip(max=np.where(known, 1, _MOST_WHEN_UNKNOWN))
    return confidence.astype(np.float32)
