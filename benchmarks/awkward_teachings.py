"""Simulated teachings of folders that are no fair mix of distinct classes, where confidence is most easily misled."""

import numpy as np
from common import LABELLED
from teachings import KEPT, Folder, Teaching, descriptors, measured

from pixkin.descriptors import get_descriptor

ROUNDS = (10, 10, 10, 20, 40)
RARE = 0.3  # the weight of the few rare pictures of a folder, which matter more than their number


def members(classes, kind, count, rng):
    return rng.permutation(np.flatnonzero(classes == kind))[:count]


def one_common_class(values, classes, kinds, rng):
    """Mostly good parts, and a few of each of several faults, or none."""
    rare = [members(classes, kind, rng.integers(1, 7), rng) for kind in kinds[1 : rng.integers(1, 7)]]
    rows = np.concatenate([members(classes, kinds[0], rng.integers(60, 280), rng), *rare])
    return values[rows], classes[rows]


def crossing_classes(values, classes, kinds, rng):
    """Classes that cut across what is alike: in some or all of the clusters, a coin decides."""
    kinds, count = kinds[: rng.integers(1, 5)], rng.choice([2, 2, 3])
    rows = np.concatenate([members(classes, kind, rng.integers(40, 100), rng) for kind in kinds])
    own = np.unique(classes[rows], return_inverse=True)[1]
    by_coin = rng.random(len(rows)) < rng.choice([0.3, 0.6, 1, 1], len(kinds))[own]
    return values[rows], np.where(by_coin, rng.integers(count, size=len(rows)), own % count)


def broad_classes(values, classes, kinds, rng):
    """Each class is several kinds of picture."""
    kinds = kinds[: rng.integers(4, 9)]
    rows = np.concatenate([members(classes, kind, rng.integers(20, 60), rng) for kind in kinds])
    return values[rows], np.unique(classes[rows], return_inverse=True)[1] % rng.integers(2, 4)


def near_copies(values, classes, kinds, rng):
    """Every picture several times, hardly changed."""
    rows = np.concatenate([members(classes, kind, rng.integers(6, 14), rng) for kind in kinds[: rng.integers(3, 11)]])
    rows = np.repeat(rows, rng.integers(2, 9))
    mixed = rng.uniform(0, rng.choice([0.02, 0.05, 0.1]), (len(rows), 1)).astype(np.float32)
    return (1 - mixed) * values[rows] + mixed * values[rng.integers(len(values), size=len(rows))], classes[rows]


FOLDERS = (
    one_common_class,
    crossing_classes,
    near_copies,
    one_common_class,
    crossing_classes,
    broad_classes,
    near_copies,
)


def teachings(seed, sets, blocks):
    rng, name, make = np.random.default_rng(seed), LABELLED[seed % len(LABELLED)], FOLDERS[seed % len(FOLDERS)]
    values, classes = sets[name]
    kinds = rng.permutation(classes.max() + 1)
    folder = Folder(*make(values, classes, kinds, rng), blocks)
    present, sizes = np.unique(folder.classes, return_counts=True)
    present = present[np.argsort(-sizes)]
    ways = list(folder.suggested(ROUNDS[: rng.integers(2, len(ROUNDS) + (len(folder.classes) > 160))]))
    for taught in (present, present[: rng.integers(1, len(present) + 1)], present[: rng.integers(1, 3)]):
        ways.append(folder.teach(folder.draw(taught, rng.choice([3, 5, 10, 20, 40]), rng)))
    for classifier, taught, rest in ways:
        some = rng.permutation(rest)[:KEPT]
        if len(some):
            yield Teaching(
                name, make.__name__, *measured(classifier, taught, folder.values[some], folder.classes[some])
            )
        if make is one_common_class:
            rare = rest[folder.classes[rest] != present[0]]
            new = rng.permutation(np.flatnonzero(np.isin(classes, kinds[1:])))[:6]
            theirs = np.vstack([folder.values[rare], values[new]]), np.append(folder.classes[rare], classes[new])
            yield Teaching(name, "rare", *measured(classifier, taught, *theirs), RARE)


def simulated(descriptor, seeds):
    sets = {name: descriptors(name, descriptor) for name in LABELLED}
    blocks = get_descriptor(descriptor).blocks
    return [each for seed in seeds for each in teachings(seed, sets, blocks)]
