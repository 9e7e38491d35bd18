"""Simulated teachings: folders drawn from the labelled sets, and the ways in which people label them."""

from dataclasses import dataclass

import numpy as np
from common import LABELLED, SCRATCH, described, files_of
from PIL import Image

from pixkin.descriptors import get_descriptor
from pixkin.descriptors.protocol import as_floats
from pixkin.factors.hyperparameters import Settings
from pixkin.factors.search_space import fit_basis
from pixkin.images.picture import Picture
from pixkin.learning.confidence import RIGHT, UNTAUGHT, WRONG
from pixkin.learning.coverage import choose
from pixkin.learning.fit import fit_classifier
from pixkin.learning.pool import Pool

MOST_A_CLASS = {"spectral": 400, "dinov2": 100}
LABELS_A_CLASS = (1, 2, 3, 5, 10, 10, 20, 40, 80)
KEPT = 150  # of the pictures of one teaching; more would say the same again
STRANGERS = 0.075  # the weight of pictures from outside a folder, against 1 for its own


@dataclass
class Teaching:
    """The network's inputs for some pictures, and what is true of each."""

    set: str
    kind: str
    features: np.ndarray
    outcomes: np.ndarray
    weight: float = 1.0

    @property
    def labels(self):
        """For each class."""
        return np.exp(self.features[0, -5])


def tiles():
    """A set of tight classes, as materials and slides make them: each is 40 crops of one picture of the other sets."""
    rng, spectral, values = np.random.default_rng(0), get_descriptor("spectral"), []
    files = [file for name in ("corel1000", "ucmerced", "neu") for file in rng.permutation(files_of(name))[:50]]
    for photo in (Image.open(file).convert("RGB") for file in files):
        for side in rng.uniform(0.3, 0.65, 40) * min(photo.size):
            left, top = rng.uniform(0, 1, 2) * (np.array(photo.size) - side)
            tile = photo.resize((128, 128), Image.Resampling.BILINEAR, (left, top, left + side, top + side))
            values.append(spectral.describe(Picture(np.array(tile), *tile.size)))
    return as_floats(np.array(values)), np.arange(len(values)) // 40


def descriptors(name, descriptor):
    path = SCRATCH / f"teachings-{name}-{descriptor}.npz"
    if not path.exists():
        data, _ = described(name, descriptor, MOST_A_CLASS[descriptor])
        SCRATCH.mkdir(exist_ok=True)
        np.savez(path, values=next(iter(data.values.values())), classes=data.classes)
    with np.load(path) as saved:
        return saved["values"], saved["classes"]


class Folder:
    """Some pictures with their true classes, which can be taught in part."""

    def __init__(self, values, classes, blocks):
        self.values, self.classes = values, classes
        self.pool = Pool(values, fit_basis(values, blocks))

    def draw(self, kinds, counts, rng):
        """So many rows of each kind at random, but never all of one."""
        members = [rng.permutation(np.flatnonzero(self.classes == kind)) for kind in kinds]
        counts = np.broadcast_to(counts, len(kinds))
        return np.concatenate(
            [rows[: max(1, int(min(n, 0.8 * len(rows))))] for rows, n in zip(members, counts, strict=True)]
        )

    def teach(self, labelled):
        """The classifier, the true class of each of its own, and the rows that have no label."""
        taught, numbers = np.unique(self.classes[labelled], return_inverse=True)
        labels = np.full(len(self.classes), -1)
        labels[labelled] = numbers
        return fit_classifier(self.pool, labels, Settings()).classifier, taught, np.flatnonzero(labels < 0)

    def suggested(self, rounds):
        """For each round of following `suggest`, what `teach` returns."""
        vectors, labelled = self.pool.vectors, np.zeros(0, int)
        rest, doubt = np.arange(len(vectors)), np.ones(len(vectors), np.float32)
        for count in rounds:
            labelled = np.append(labelled, rest[choose(vectors[rest], vectors[labelled], doubt, count)])
            classifier, _, rest = found = self.teach(labelled)
            doubt = 1.1 - classifier.judge(self.values[rest]).confidence
            yield found


def measured(classifier, taught, values, classes):
    """The network's inputs for these pictures, and their outcomes."""
    _, _, predicted, cues = classifier.examine(values)
    outcomes = np.select([taught[predicted] == classes, np.isin(classes, taught)], [RIGHT, WRONG], UNTAUGHT)
    return classifier.usual.features(cues, predicted).astype(np.float32), outcomes


def drawn_folder(values, classes, rng):
    """Some classes of a set: tiny or large, even or not, and now and then in bursts of near copies."""
    count = classes.max() + 1
    is_whole = rng.random() < 0.35
    kinds = rng.permutation(count)[: min(count, 12) if is_whole else rng.integers(2, min(count, 12) + 1)]
    size = 100 if is_whole else rng.choice([6, 12, 25, 50, 100, 400], p=[0.15, 0.15, 0.2, 0.2, 0.2, 0.1])
    shares = rng.uniform(0.15, 1, len(kinds)) if not is_whole and rng.random() < 0.6 else np.ones(len(kinds))
    sizes = np.maximum(4, size * shares).astype(int)
    members = [rng.permutation(np.flatnonzero(classes == kind))[:n] for kind, n in zip(kinds, sizes, strict=True)]
    rows = np.concatenate(members)
    if size > 25 or rng.random() > 0.25:
        return values[rows], classes[rows], kinds
    rows = np.repeat(rows, rng.integers(1, rng.integers(3, 15), len(rows)))
    mixed = rng.uniform(0.02, 0.2, (len(rows), 1)).astype(np.float32)
    return (1 - mixed) * values[rows] + mixed * values[rng.integers(len(values), size=len(rows))], classes[rows], kinds


def teachings(seed, name, sets, blocks):
    """One folder, taught in several ways. `sets` has the descriptors and classes of each labelled set."""
    rng, found = np.random.default_rng(seed), []
    values, classes = sets[name]
    own_values, own_classes, kinds = drawn_folder(values, classes, rng)
    folder = Folder(own_values, own_classes, blocks)
    other_set = sets[LABELLED[(seed + rng.integers(1, len(LABELLED))) % len(LABELLED)]][0]
    strangers = {"other class": values[~np.isin(classes, kinds)], "other set": other_set}

    def note(kind, classifier, taught, rest, folder=folder):
        rest = rng.permutation(rest)[:KEPT]
        found.append(Teaching(name, kind, *measured(classifier, taught, folder.values[rest], folder.classes[rest])))
        for stranger, theirs in strangers.items():
            if len(theirs):
                some = theirs[rng.integers(len(theirs), size=6)]
                found.append(Teaching(name, stranger, *measured(classifier, taught, some, np.full(6, -1)), STRANGERS))

    def some_labels(kinds):
        spread = rng.uniform(0.3, 1.7, len(kinds)) if rng.random() < 0.4 else 1
        return folder.draw(kinds, rng.choice(LABELS_A_CLASS) * spread, rng)

    ways = {"all": kinds, "all again": kinds, "all but one": kinds[1:], "some": kinds[: rng.integers(1, len(kinds))]}
    for kind, taught in (ways | ({"one": kinds[:1]} if rng.random() < 0.4 else {})).items():
        note(kind.removesuffix(" again"), *folder.teach(some_labels(taught)))
    if rng.random() < 0.7:  # the labelled pictures of every class, and a batch of one
        labelled = some_labels(kinds[1:] if rng.random() < 0.15 else kinds)
        rows = np.append(labelled, np.setdiff1d(np.flatnonzero(own_classes == kinds[0]), labelled))
        batch = Folder(own_values[rows], own_classes[rows], blocks)
        note("batch", *batch.teach(np.arange(len(labelled))), batch)
    if rng.random() < 0.5:
        rounds = np.array([10, 10, 20, 20, 40, 60])
        for each in folder.suggested(rounds[rounds.cumsum() < 0.6 * len(own_classes)]):
            note("suggested", *each)
    return found


def labelled_throughout(seed, name, sets, blocks):
    """A folder in which every picture has a label, and new pictures from outside, some of a class that it lacks."""
    rng = np.random.default_rng(seed)
    values, classes = sets[name]
    kinds = rng.permutation(classes.max() + 1)[: rng.integers(1, min(classes.max(), 12) + 1)]
    count = min(rng.choice(LABELS_A_CLASS[:-1]), np.bincount(classes).min() - 10)
    members = [rng.permutation(np.flatnonzero(classes == kind)) for kind in kinds]
    rows = np.concatenate([each[:count] for each in members])
    classifier, taught, _ = Folder(values[rows], classes[rows], blocks).teach(np.arange(len(rows)))
    new = rng.permutation(np.concatenate([each[count:] for each in members]))[:80]
    new = np.append(new, rng.permutation(np.flatnonzero(~np.isin(classes, kinds)))[: 8 if len(kinds) > 1 else 30])
    return Teaching(name, "new", *measured(classifier, taught, values[new], classes[new]))


def simulated(descriptor, seeds, names=LABELLED):
    """The teachings of a folder for each seed. The sets in `names` take turns."""
    sets = {name: descriptors(name, descriptor) for name in LABELLED} | ({"tiles": tiles()} if "tiles" in names else {})
    blocks, found = get_descriptor(descriptor).blocks, []
    for seed in seeds:
        name = names[seed % len(names)]
        found += [*teachings(seed, name, sets, blocks), labelled_throughout(seed, name, sets, blocks)]
    return found
