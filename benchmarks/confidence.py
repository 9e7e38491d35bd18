"""Whether predictions know their limits: an untaught class, one class, a batch of one class, and `expected`."""

import numpy as np
from common import LABELLED, described, table
from teachings import Folder

from pixkin.descriptors import get_descriptor
from pixkin.learning.outlook import range_of

ROUNDS = (10, 10, 10, 10, 20, 20, 20, 50, 50)


def untaught(folder, rng):
    """Ten labels in every class but one, for each class in turn."""
    kinds, found = np.unique(folder.classes), []
    for left_out in kinds:
        classifier, taught, rest = folder.teach(folder.draw(kinds[kinds != left_out], 10, rng))
        verdicts, truth = classifier.judge(folder.values[rest]), folder.classes[rest]
        found.append((truth != left_out, verdicts.known, verdicts.confidence >= 0.9, taught[verdicts.classes] == truth))
    is_taught, known, sure, right = np.concatenate(found, axis=1)
    shares = ~known[~is_taught], known[is_taught], right[sure], sure[is_taught]
    return [f"{each.mean():.3f}" for each in shares]


def one_class(folder, rng):
    """Twenty labels in one class: the mean confidence in its other members, and in the rest."""
    found = []
    for kind in np.unique(folder.classes):
        classifier, _, rest = folder.teach(folder.draw([kind], 20, rng))
        confidence, is_member = classifier.judge(folder.values[rest]).confidence, folder.classes[rest] == kind
        found.append((confidence[is_member].mean(), confidence[~is_member].mean()))
    return [f"{each:.2f}" for each in np.mean(found, axis=0)]


def following_suggest(folder):
    """From 40 suggested labels on: the mean and the worst error of `expected`, and how often its range holds."""
    errors, held = [], []
    for classifier, taught, rest in list(folder.suggested(ROUNDS))[3:]:
        verdicts = classifier.judge(folder.values[rest])
        expected, true = verdicts.chance.mean(), np.mean(taught[verdicts.classes] == folder.classes[rest])
        low, high = range_of(expected, classifier.usual.labels, len(rest))
        errors.append(100 * abs(expected - true))
        held.append(low <= true <= high)
    return f"{np.mean(errors):.1f}", f"{max(errors):.1f}", f"{sum(held)} of {len(held)}"


def main():
    rng, folders = np.random.default_rng(0), {}
    for name in LABELLED:
        data, _ = described(name)
        folders[name] = Folder(data.values["spectral"], data.classes, get_descriptor("spectral").blocks)
    header = ("untaught called unknown", "taught known", "right at 0.9 or more", "taught that sure")
    table(("one class left out", *header), [(name, *untaught(each, rng)) for name, each in folders.items()])
    header = ("confidence in its members", "in the others")
    table(("one class taught", *header), [(name, *one_class(each, rng)) for name, each in folders.items()])
    header = ("mean error of `expected`, points", "worst", "within the range")
    table(("40 to 200 suggested labels", *header), [(name, *following_suggest(each)) for name, each in folders.items()])


if __name__ == "__main__":
    main()
