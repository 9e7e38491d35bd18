"""Accuracy, confidence and `expected` on sets that played no part in choosing a default or fitting a network.

Never tune anything on them: they would then say as little as the others.

Two of the sets are in Debian's packages dataset-fashion-mnist and tuxpaint-stamps-default. Install those, or unpack
both into one folder with `dpkg -x` and give that folder as the argument.
"""

import gzip
import shutil
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
from common import SCRATCH, table
from name_tasks import WIDTH, read
from PIL import Image
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import pairwise_distances
from sklearn.neighbors import KNeighborsClassifier

import pixkin
from pixkin.evaluation.measures import QueryFigures

SHARE = Path(sys.argv[1] if sys.argv[1:] else "/") / "usr" / "share"
PER_CLASS = {"spectral": 100, "spectral+siglip": 60}
LABELS, SPLITS, SURE = (5, 40), 10, 0.9
GARMENTS = ("t-shirt", "trousers", "pullover", "dress", "coat", "sandal", "shirt", "sneaker", "bag", "ankle boot")
DIGITS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
# Folders of Tux Paint that hold more than ten things of one kind. Its letters, symbols and seasons are left out.
STAMPS = {
    "animals/birds": "bird",
    "animals/fish": "fish",
    "animals/mammals": "mammal",
    "food/fruit": "fruit",
    "food/vegetables": "vegetable",
    "hobbies/music": "musical instrument",
    "household/tools": "tool",
    "plants/flowers": "flower",
    "symbols/money": "money",
    "town/roadsigns": "road sign",
}


def fashion():
    images, classes = (
        np.frombuffer(gzip.decompress((SHARE / "datasets/fashion-mnist" / name).read_bytes()), np.uint8, offset=header)
        for name, header in (("t10k-images-idx3-ubyte.gz", 16), ("t10k-labels-idx1-ubyte.gz", 8))
    )
    for image, number in zip(images.reshape(-1, 28, 28), classes, strict=True):
        yield GARMENTS[number], Image.fromarray(image)


def digits():
    data = load_digits()
    for image, number in zip(data.images, data.target, strict=True):
        yield DIGITS[number], Image.fromarray(np.uint8(np.round(image * 255 / 16)))


def stamps():
    for folder, name in STAMPS.items():
        for path in sorted((SHARE / "tuxpaint/stamps" / folder).rglob("*.png")):
            if "cartoon" not in path.parts and not path.stem.endswith("_mirror"):
                image = Image.open(path).convert("RGBA")
                yield name, Image.alpha_composite(Image.new("RGBA", image.size, "white"), image).convert("RGB")


def drawn(source, count):
    """A folder of class folders, with at most `count` pictures in each, drawn at random."""
    folder = SCRATCH / "unseen" / f"{source.__name__}-{count}"
    shutil.rmtree(folder, ignore_errors=True)
    pictures, sizes = list(source()), defaultdict(int)
    for number in np.random.default_rng(0).permutation(len(pictures)):
        name, image = pictures[number]
        sizes[name] += 1
        if sizes[name] <= count:
            (folder / name).mkdir(parents=True, exist_ok=True)
            image.save(folder / name / f"{number}.png")
    return folder


class Trial:
    """One set in a collection, and the `plain` values that its rivals get: the model's vectors, or else the pixels."""

    def __init__(self, pictures):
        self.pictures, self.items = pictures, pictures.pictures(distinct=True)
        self.ids = np.array([item.id for item in self.items])
        self.truth = np.array([item.path.parent.name for item in self.items])
        self.names, self.sizes = np.unique(self.truth, return_counts=True)
        if pictures.reads_text:
            self.plain = pictures.vectors(self.items)[:, -WIDTH:]
        else:
            images = (Image.open(item.path) for item in self.items)
            self.plain = (
                np.array([np.ravel(i if i.width == i.height <= 32 else i.resize((32, 32))) for i in images]) / 255
            )

    def mean_average_precision(self, rankings):
        everyone = np.arange(len(self.ids))
        return QueryFigures.of(np.array(rankings), everyone, self.truth).average_precision.mean()

    def searching(self):
        """The rival is the better of Euclidean distance, and the cosine once the mean is taken off."""
        row = {id: number for number, id in enumerate(self.ids.tolist())}
        found = ([id, *(match.id for match in self.pictures.search(id, len(row), distinct=True))] for id in row)
        ours = self.mean_average_precision([[row[id] for id in each] for each in found])
        centred = self.plain - self.plain.mean(axis=0)
        distances = (pairwise_distances(centred, metric=metric) for metric in ("euclidean", "cosine"))
        return f"{ours:.3f} ({max(self.mean_average_precision(each.argsort(axis=1)) for each in distances):.3f})"

    def outcome(self):
        """Which predictions are right, which are sure, the error of `expected`, and whether its range holds."""
        report, guesses = self.pictures.learn(), self.pictures.classify()
        right = np.array([each.label == each.path.parent.name for each in guesses])
        low, high = report.expected_range
        sure = np.array([each.confidence >= SURE for each in guesses])
        return right, sure, report.expected - right.mean(), low <= right.mean() <= high

    def teaching(self, count):
        """The rival is the best of the nearest neighbour and two logistic regressions."""
        rivals = [KNeighborsClassifier(1), *(LogisticRegression(C=each, max_iter=1000) for each in (1, 100))]
        outcomes, scores = [], []
        for rng in map(np.random.default_rng, range(SPLITS)):
            rows = np.concatenate([rng.permutation(np.flatnonzero(self.truth == name))[:count] for name in self.names])
            self.pictures.label(dict(zip(self.ids[rows].tolist(), self.truth[rows].tolist(), strict=True)))
            outcomes.append(self.outcome())
            self.pictures.label_all(None)
            rest = np.delete(self.plain, rows, axis=0), np.delete(self.truth, rows)
            scores.append([rival.fit(self.plain[rows], self.truth[rows]).score(*rest) for rival in rivals])
        return cells(outcomes, np.mean(scores, axis=0).max())

    def naming(self):
        """The rival is the plain model, with the better of the bare name and "a photo of NAME."."""
        self.pictures.set_names(self.names.tolist())
        outcome = self.outcome()
        self.pictures.set_names([])
        texts = (read([text.format(name) for name in self.names]) for text in ("{}", "a photo of {}."))
        scores = [np.mean(self.names[(self.plain @ each.T).argmax(axis=1)] == self.truth) for each in texts]
        return cells([outcome], max(scores))


def cells(outcomes, rival):
    right, sure, errors, held = map(np.array, zip(*outcomes, strict=True))
    return (
        f"{100 * right.mean():.1f} ({100 * rival:.1f})",
        f"{100 * right[sure].mean():.1f} ({sure.mean():.0%})" if sure.any() else "none that sure",
        f"{100 * np.abs(errors).mean():.1f} ({100 * errors.mean():+.1f})",
        f"{held.sum()} of {len(held)}",
    )


def main():
    searches, sortings = defaultdict(list), []
    for source in (fashion, digits, stamps):
        for descriptor, count in PER_CLASS.items():
            folder, name = drawn(source, count), source.__name__
            with pixkin.Collection(folder.with_suffix(".pixkin"), descriptor) as pictures:
                pictures.index(folder)
                pictures.label_all(None)  # the collection is kept between runs, since SigLIP is slow
                trial = Trial(pictures)
                searches[name].append(trial.searching())
                for labels in LABELS:
                    if labels < trial.sizes.min():
                        sortings.append((name, f"`{descriptor}`", f"{labels} a class", *trial.teaching(labels)))
                if pictures.reads_text:
                    sortings.append((name, f"`{descriptor}`", "names alone", *trial.naming()))
    table(("mAP (rival)", *(f"`{each}`" for each in PER_CLASS)), [(name, *own) for name, own in searches.items()])
    headings = ("accuracy (rival)", "right at 0.9 or more (share)", "error of `expected` (signed)", "within its range")
    table(("data", "descriptor", "labels", *headings), sortings)


if __name__ == "__main__":
    main()
