"""Folders to sort by class names, drawn from the labelled sets: even and uneven, with names to spare or too few."""

import functools
from typing import NamedTuple

import numpy as np
from common import DATA, LABELLED, SCRATCH

from pixkin.descriptors import describe, get_descriptor
from pixkin.explore.text_vectors import text_vectors
from pixkin.explore.vocabulary import vocabulary
from pixkin.factors.search_space import fit_basis
from pixkin.labels.class_names import as_words
from pixkin.learning.name_classifier import Wording
from pixkin.learning.named_model import name_vectors
from pixkin.learning.pool import Pool
from pixkin.progress import silent

DESCRIPTOR, WIDTH = "spectral+siglip", 768
PER_CLASS = {"corel1000": 100, "eurosat": 100, "ucmerced": 50, "neu": 50}
SPELLED = (
    "baseball diamond, dense residential, golf course, medium residential, mobile home park, parking lot, "
    "sparse residential, storage tanks, tennis court"
)
WORDS = {each.replace(" ", ""): each for each in SPELLED.split(", ")} | {"SeaLake": "sea or lake"}
SPARE = "cat, car, piano, giraffe, pizza, sailing boat, glacier, volcano, stadium, bicycle, butterfly, cemetery"
# Broader names, and other words for a class, as people also give them.
OTHER_NAMES = {
    "animals": ("dinosaurs", "elephants", "horses"),
    "landscapes": ("beach", "mountains"),
    "vehicles": ("buses",),
    "plants": ("flowers",),
    "architecture": ("buildings",),
    "farmland": ("annual crop", "permanent crop", "pasture", "agricultural"),
    "water": ("river", "sea or lake"),
    "houses": ("residential", "dense residential", "medium residential", "sparse residential", "mobile home park"),
    "roads": ("highway", "freeway", "overpass", "intersection"),
    "sports grounds": ("baseball diamond", "golf course", "tennis court"),
    "trees": ("forest",),
    "boats": ("harbor",),
}


class Folder(NamedTuple):
    """The `pool` of some pictures, and the name of each one's class."""

    set: str
    pool: Pool
    truth: np.ndarray


def class_in_words(folder_name):
    return WORDS.get(folder_name, as_words(folder_name).lower())


@functools.cache
def labelled(name):
    """The descriptors of the first pictures of each class, and their classes as ordinary words."""
    path = SCRATCH / f"named-{name}.npz"
    folders = sorted((DATA / name).iterdir())
    if not path.exists():
        SCRATCH.mkdir(exist_ok=True)
        np.savez(
            path, describe([file for each in folders for file in sorted(each.iterdir())[: PER_CLASS[name]]], DESCRIPTOR)
        )
    words = [class_in_words(each.name) for each in folders]
    return np.load(path)["arr_0"], np.repeat(words, PER_CLASS[name])


def read(texts):
    return text_vectors(get_descriptor("siglip"), texts, silent)


def wording(names, unnamed=()):
    everyday = read([word.text for word in vocabulary()])
    first_value = labelled("neu")[0].shape[1] - WIDTH
    return Wording(name_vectors(read, list(names)), ~np.isin(names, unnamed), everyday, first_value)


def folder(name, kind, rng):
    """Some pictures of a set. `kind` says how many of each class; "mixed" and "varied" add some of another set."""
    values, truth = labelled(name)
    classes, most = rng.permutation(np.unique(truth)), PER_CLASS[name]
    rank = np.arange(len(classes))
    sizes = {
        "even": np.full(len(rank), most),
        "half": np.where(rank, most // (len(rank) - 1), most),
        "skewed": most // (rank + 1),
        "few": np.where(rank <= rng.integers(4), most, 0),
        "tiny": rng.integers(1, 5, len(rank)),
        "rare": np.where(rank % 2, most // 2, rng.integers(1, 3, len(rank))),
        "varied": np.where(rank < rng.integers(3), 8, rank < rng.integers(4, 22)),
        "mixed": np.full(len(rank), most // 3),
    }[kind]
    rows = np.concatenate(
        [rng.permutation(np.flatnonzero(truth == each))[:n] for each, n in zip(classes, sizes, strict=True)]
    )
    values, truth = values[np.sort(rows)], truth[np.sort(rows)]
    if kind in ("mixed", "varied"):  # with pictures of another trade, which no name is for
        others, their_classes = labelled(
            rng.choice([each for each in LABELLED if (each == "corel1000") != (name == "corel1000")])
        )
        rows = rng.permutation(np.flatnonzero(~np.isin(their_classes, ("beach", "buildings"))))[: len(truth) // 3]
        values, truth = np.vstack([values, others[rows]]), np.append(truth, ["other"] * len(rows))
    return Folder(name, Pool(values, fit_basis(values, get_descriptor(DESCRIPTOR).blocks)), truth)


def some_names(own, rng):
    """Names that a user might give for a folder, and each picture's true class under them."""
    truth, names = own.truth.astype(object), labelled(own.set)[1].astype(object)
    if rng.random() < 0.3:
        for other, classes in OTHER_NAMES.items():
            if rng.random() < 0.6:
                truth[np.isin(truth, classes)], names[np.isin(names, classes)] = other, other
    names = rng.permutation(np.unique(names)).tolist()
    kept = rng.choice(
        [len(names), len(names) - 1, rng.integers(1, len(names) + 1), rng.integers(3)], p=(0.35, 0.2, 0.3, 0.15)
    )
    spare = rng.permutation(SPARE.split(", "))[: max(rng.choice([0, 0, 1, 3]), not kept)].tolist()
    if kept and rng.random() < 0.15:  # two names for one kind, which only a coin tells apart
        spare.append(f"{rng.choice(['old', 'large', 'northern'])} {names[0]}")
        truth[(truth == names[0]) & (rng.random(len(truth)) < 0.5)] = spare[-1]
    return names[:kept] + spare, truth.astype(str)


def some_labels(truth, guesses, rng):
    """Rows that a user might label: at random, in one class, where the `guesses` are wrong, or some of each class."""
    rows, way = rng.permutation(np.flatnonzero(truth != "other")), rng.integers(4)
    if way == 3:
        count = rng.choice([1, 2, 4, 15])
        rows = np.concatenate(
            [rows[truth[rows] == each][:count] for each in np.unique(truth[rows])[int(count == 15) :]] or [rows[:1]]
        )
    else:
        rows = rows[(True, truth[rows] == truth[rows[0]], truth[rows] != guesses[rows])[way] & (rows >= 0)][
            : rng.choice([2, 5, 15])
        ]
    return rows[: len(truth) // 2]
