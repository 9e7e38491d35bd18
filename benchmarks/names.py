"""Sorting by class names: accuracy beside the plain model, the way from no label to many, and the confidence.

Give the names of some parts to run only those: accuracy, labels, confidence. With `--write`, the network that is fitted
on all the sets replaces pixkin's own.
"""

import sys
import warnings
from collections import defaultdict
from typing import NamedTuple

import numpy as np
from calibration import averaged, write
from common import LABELLED, table
from name_tasks import SPARE, WIDTH, folder, labelled, read, some_labels, some_names, wording
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from pixkin.factors.hyperparameters import Settings
from pixkin.learning.confidence import RIGHT, UNTAUGHT, WRONG, cautious
from pixkin.learning.fit import fit_classifier
from pixkin.learning.name_classifier import WEIGHTS, is_known
from pixkin.learning.name_fit import NameFit
from pixkin.learning.named_model import labels_worth
from pixkin.learning.outlook import range_of

NAMEABLE = LABELLED[:3]  # the names of steel defects mean nothing to the model
KINDS = ("even", "half", "skewed", "few", "tiny", "mixed", "rare", "varied", "varied")
SEEDS = 10


def sorted_by(own, names, rows=(), truth=None):
    """The classifier from these names, and the labels of these rows."""
    given = (own.truth if truth is None else truth)[list(rows)].tolist()
    classes, labels = sorted({*names, *given}), np.full(len(own.truth), -1)
    labels[list(rows)] = [classes.index(each) for each in given]
    return NameFit(own.pool, wording(classes, sorted(set(given) - set(names)))).classifier(labels), np.array(classes)


def guesses(own, names, rows=()):
    classifier, classes = sorted_by(own, names, rows)
    return classes[classifier.cues(own.pool.values)[0]]


def plain(own, names):
    """The better of the bare name and "a photo of NAME."."""
    scores = (
        own.pool.values[:, -WIDTH:] @ read([text.format(name) for name in names]).T for text in ("{}", "a photo of {}.")
    )
    return max(np.mean(np.array(names)[each.argmax(axis=1)] == own.truth) for each in scores)


def accuracy():
    cases = {"classes of like size": ("even", 0), "and three names that fit nothing": ("even", 3)}
    cases |= {
        "one class is half": ("half", 0),
        "sizes fall as 1/n": ("skewed", 0),
        "only 1 to 4 classes occur": ("few", 0),
    }
    rows = []
    for title, (kind, spare) in cases.items():
        cells = []
        for name in NAMEABLE:
            found = []
            for rng in map(np.random.default_rng, range(1 if (kind, spare) == ("even", 0) else SEEDS)):
                own, names = folder(name, kind, rng), np.unique(labelled(name)[1]).tolist()
                names += rng.permutation(SPARE.split(", "))[:spare].tolist()
                found.append((np.mean(guesses(own, names) == own.truth), plain(own, names)))
            cells.append("{:.3f} ({:.3f})".format(*np.mean(found, axis=0)))
        rows.append((title, *cells))
    table(("accuracy by name (plain)", *NAMEABLE), rows)


def labels():
    steps = {"none": 0, "3 in all": -3, "1 a class": 1, "2": 2, "4": 4, "5, labels alone": 5, "10, labels alone": 10}
    rows = []
    for name in LABELLED:
        own, found = folder(name, "even", np.random.default_rng(0)), defaultdict(list)
        names = np.unique(own.truth)
        for seed in range(SEEDS):
            order = np.random.default_rng(seed).permutation(len(own.truth))
            by_class = [order[own.truth[order] == each] for each in names]
            scored = np.setdiff1d(order[3:], [each[:10] for each in by_class])
            for title, count in steps.items():
                given = order[:-count] if count < 0 else np.concatenate([each[:count] for each in by_class])
                if "alone" in title:
                    taught = np.where(np.isin(np.arange(len(order)), given), np.searchsorted(names, own.truth), -1)
                    guessed = names[
                        fit_classifier(own.pool, taught, Settings()).classifier.judge(own.pool.values).classes
                    ]
                else:
                    guessed = guesses(own, names.tolist(), given)
                found[title].append(np.mean((guessed == own.truth)[scored]))
        rows.append((name, *(f"{np.mean(each):.3f}" for each in found.values())))
    table(("labels", *steps), rows)


class Sorting(NamedTuple):
    set: str
    labels: float
    cues: np.ndarray
    outcomes: np.ndarray


def simulated(name, seed):
    """Several sortings of one folder, half of them with labels."""
    rng = np.random.default_rng([seed, LABELLED.index(name)])
    own = folder(name, KINDS[seed % len(KINDS)], rng)
    for _ in range(6):
        (names, truth), rows, given = some_names(own, rng), [], None
        for _ in range(2):
            classifier, classes = sorted_by(own, names, rows, given)
            numbers, cues = classifier.cues(own.pool.values)
            outcomes = np.where(classes[numbers] == truth, RIGHT, np.where(np.isin(truth, classes), WRONG, UNTAUGHT))
            scored = rng.permutation(np.setdiff1d(np.arange(len(truth)), rows))[:150]
            yield Sorting(name, len(rows) / len(classes), cues[scored], outcomes[scored])
            rows, given = some_labels(truth, classes[numbers], rng), truth.astype(object)
            if len(rows) and rng.random() < 0.2:  # a slip of the hand
                given[rows[0]] = rng.choice(names)


def network_for(sortings):
    """As in calibration.py, but smaller and held back more, since it sees so few kinds of picture."""
    cues, outcomes = np.vstack([each.cues for each in sortings]), np.concatenate([each.outcomes for each in sortings])
    sizes = np.array([len(each.outcomes) for each in sortings])
    weights = np.repeat(sizes**-0.5, sizes)  # a tiny folder counts for less than a large one, but not in proportion
    low, high = np.quantile(cues, (0.001, 0.999), axis=0)
    cues = cues.clip(low, high)
    mean, scale = cues.mean(axis=0), cues.std(axis=0)
    fits = [
        MLPClassifier((12,), alpha=3, batch_size=2048, learning_rate_init=0.01, max_iter=15, random_state=seed)
        for seed in range(4)
    ]
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        for each in fits:
            each.fit((cues - mean) / scale, outcomes, sample_weight=weights / weights.mean())
    return averaged(fits, low, high, mean, scale)


def calibration_row(title, network, sortings):
    chances = [network.chances(each.cues) for each in sortings]
    held = []
    for own, each in zip(chances, sortings, strict=True):
        low, high = range_of(own[:, RIGHT].mean(), labels_worth(each.labels), len(own))
        held.append(low <= np.mean(each.outcomes == RIGHT) <= high)
    chances, outcomes = np.vstack(chances), np.concatenate([each.outcomes for each in sortings])
    known = is_known(chances)
    confidence, right = cautious(chances[:, RIGHT], known), outcomes == RIGHT
    bands = [(low <= confidence) & (confidence < high) for low, high in ((0.5, 0.7), (0.7, 0.9), (0.9, 2))]
    cells = [f"{right[band].mean():.2f} ({band.mean():.0%})" if band.any() else "" for band in bands]
    shares = np.mean(~known[outcomes == UNTAUGHT]), np.mean(known[right]), np.mean(held)
    return title, *cells, *(f"{share:.2f}" for share in shares)


def confidence():
    sortings = [each for name in LABELLED for seed in range(45) for each in simulated(name, seed)]
    whole, rows = network_for(sortings), []
    for name in LABELLED:
        own = [each for each in sortings if each.set == name]
        rows.append(calibration_row(name, whole, own))
        rows.append(
            calibration_row("left out of the fit", network_for([each for each in sortings if each.set != name]), own)
        )
    bands = ("right at 0.5 to 0.7 (share)", "0.7 to 0.9", "0.9 to 1")
    table(("set", *bands, "fits no name: unknown", "right: known", "`expected` in range"), rows)
    if "--write" in sys.argv:
        write(whole, WEIGHTS)


if __name__ == "__main__":
    parts = (accuracy, labels, confidence)
    for part in [each for each in parts if each.__name__ in sys.argv] or parts:
        part()
