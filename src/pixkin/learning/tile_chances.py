"""A classifier's whole opinion of a tile, so that it can be weighed against those of the tile's neighbours."""

import numpy as np

from pixkin.arrays import Floats, Ints
from pixkin.factors.metrics import softmax
from pixkin.learning.classifier import Classifier
from pixkin.learning.confidence import RIGHT, UNTAUGHT, WRONG, cautious
from pixkin.learning.name_classifier import LEAST_KNOWN, LEAST_RIGHT, NameClassifier
from pixkin.segmentation.sorting import Judge

_JUST_UNDER = 0.99  # no rival gets more than this share of the predicted class's chance, so that class stays the best
_LEAST = 1e-9  # chance of the predicted class, for the same reason


def taught_judge(classifier: Classifier, names: list[str]) -> Judge:
    """For what labels taught. The chance of being wrong goes to the other classes by their distances."""

    def chances(values: Floats) -> Floats:
        _, distances, classes, cues = classifier.examine(values)
        logits = -classifier.sharpness * distances[:, : classifier.taught]
        return _by_class(classifier.chances(classes, cues), classes, logits)

    return Judge(names, chances, classifier.least_known, cautious)


def named_judge(classifier: NameClassifier, names: list[str]) -> Judge:
    """For class names. Their scores say little, so the chance of being wrong goes to the other classes evenly."""

    def chances(values: Floats) -> Floats:
        classes, cues = classifier.cues(values)
        return _by_class(classifier.network.chances(cues), classes, np.zeros((len(values), len(names))))

    return Judge(names, chances, LEAST_KNOWN, cautious, LEAST_RIGHT)


def _by_class(chances: Floats, classes: Ints, logits: Floats) -> Floats:
    """From the chances of `UNTAUGHT`, `WRONG` and `RIGHT` to those of each class, and last of none."""
    is_own, right = classes[:, None] == np.arange(logits.shape[1]), chances[:, [RIGHT]].clip(min=_LEAST)
    rivals = chances[:, [WRONG]] * softmax(np.where(is_own, np.finfo(np.float32).min, logits))
    return np.column_stack([np.where(is_own, right, rivals.clip(max=_JUST_UNDER * right)), chances[:, UNTAUGHT]])
