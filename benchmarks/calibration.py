"""Fit the network behind `confidence`, and measure it on sets that it was not fitted on.

With `--write`, the network that is fitted on all the sets replaces pixkin's own.
"""

import json
import sys
import warnings

import awkward_teachings
import numpy as np
from common import LABELLED, table
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier
from teachings import simulated

from pixkin.learning.confidence import RIGHT, WEIGHTS, Network
from pixkin.learning.outlook import range_of

NETWORKS, UNITS = 2, 40  # the logits of several small networks are averaged, which is steadier than one large one
TRAINING = {"alpha": 0.1, "batch_size": 2048, "learning_rate_init": 0.005, "max_iter": 30}
# The ways of teaching that the manual advises count most.
EMPHASIS = {"suggested": 4, "all but one": 3, "one_common_class": 2, "rare": 3, "batch": 0.5}


def fitted(teachings):
    features = np.concatenate([each.features for each in teachings]).astype(float)
    outcomes = np.concatenate([each.outcomes for each in teachings])
    # A tiny folder counts for less than a large one, though not in proportion.
    sizes = np.array([len(each.outcomes) for each in teachings])
    weights = np.repeat([each.weight * EMPHASIS.get(each.kind, 1) for each in teachings] / np.sqrt(sizes), sizes)
    low, high = np.quantile(features, (0.001, 0.999), axis=0)
    features = features.clip(low, high)
    mean, scale = features.mean(axis=0), features.std(axis=0)
    networks = [MLPClassifier((UNITS,), random_state=seed, **TRAINING) for seed in range(NETWORKS)]
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        for network in networks:
            network.fit((features - mean) / scale, outcomes, sample_weight=weights / weights.mean())
    return averaged(networks, low, high, mean, scale)


def averaged(networks, low, high, mean, scale):
    """One network for unscaled features, whose logits are the mean of those of these scikit-learn ones."""
    hidden = np.hstack([each.coefs_[0] for each in networks]) / scale[:, None]
    hidden_bias = np.concatenate([each.intercepts_[0] for each in networks]) - mean @ hidden
    output = np.vstack([each.coefs_[1] for each in networks]) / len(networks)
    return Network(low, high, hidden, hidden_bias, output, np.mean([each.intercepts_[1] for each in networks], axis=0))


def write(network, path=WEIGHTS):
    lines = [f'"{name}": {json.dumps(values.round(5).tolist())}' for name, values in vars(network).items()]
    path.write_text("{\n" + ",\n".join(lines).replace("], [", "],\n [") + "\n}\n")


def row(name, network, teachings):
    own = [each for each in teachings if each.weight == 1]
    chances = [network.chances(each.features)[:, RIGHT] for each in own]
    errors = [abs(chance.mean() - np.mean(each.outcomes == RIGHT)) for chance, each in zip(chances, own, strict=True)]
    chance, right = np.concatenate(chances), np.concatenate([each.outcomes for each in own]) == RIGHT
    bands = [right[(low <= chance) & (chance < low + 0.1)].mean() for low in (0.1, 0.5, 0.7, 0.9)]
    held = []
    for chances_of_one, each in zip(chances, own, strict=True):
        low, high = range_of(chances_of_one.mean(), each.labels, len(chances_of_one))
        held.append(low <= np.mean(each.outcomes == RIGHT) <= high)
    return name, *(f"{band:.2f}" for band in bands), f"{100 * np.median(errors):.1f}", f"{np.mean(held):.0%}"


def main():
    teachings = simulated("spectral", range(400)) + simulated("dinov2", range(1000, 1160))
    teachings += simulated("spectral", range(2000, 2140), ("tiles",))
    teachings += awkward_teachings.simulated("spectral", range(3000, 3280))
    teachings += awkward_teachings.simulated("dinov2", range(4000, 4084))
    rows = []
    for name in (*LABELLED, "tiles"):
        network = fitted([each for each in teachings if each.set != name])
        rows.append(row(name, network, [each for each in teachings if each.set == name]))
    bands = ("right at 0.1 to 0.2", "0.5 to 0.6", "0.7 to 0.8", "0.9 to 1")
    table(("set left out", *bands, "median error of `expected`, points", "within its range"), rows)
    if "--write" in sys.argv:
        write(fitted(teachings))


if __name__ == "__main__":
    main()
