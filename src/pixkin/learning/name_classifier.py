"""A rule that was fitted from class names, with the chance that each of its answers is right.

The rule gives a class to anything, and self-training makes it sure of its own mistakes. So its scores say little, and
the chances come from other *cues*: how well the name itself fits the image, its neighbours and its whole class, and
whether some other word fits better. As in confidence.py, a small network turns them into three chances: that the
image fits no name, that it has another class, and that it is right. `benchmarks/names.py` writes the weights, and must
be run again after any change to the cues or the rule. They are for the scale of SigLIP's cosines.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pixkin.arrays import Flags, Floats, Ints
from pixkin.factors.projection import Projection, unit
from pixkin.learning.confidence import RIGHT, UNTAUGHT, Network, cautious
from pixkin.learning.neighbourhood import Neighbourhood
from pixkin.learning.predictor import Guesses

WEIGHTS = Path(__file__).with_suffix(".json")
_LOGIT_SCALE = 117.3  # SigLIP's own factor from a cosine to a logit
_MOST_LEAD = 12  # logits; a single name has no rival
# An image is known if it more likely fits a name than not, and its own class is no long shot: `export classes` files
# it under that class.
LEAST_KNOWN, LEAST_RIGHT = 0.5, 0.25
_WORD_SHARPNESS = 0.5  # of the softmax over the vocabulary, so that the best few words count


@dataclass(frozen=True)
class Wording:
    """The texts that images are compared with, as unit vectors.

    `names` has one for each class, and `is_named` is false for a class that only labels gave. `vocabulary` has
    everyday words. The image's own vector starts at `first_value` of its descriptor.
    """

    names: Floats
    is_named: Flags
    vocabulary: Floats
    first_value: int

    def read(self, values: Floats) -> "Reading":
        """How well the texts fit some descriptors."""
        vectors = _LOGIT_SCALE * unit(values[:, self.first_value : self.first_value + self.names.shape[1]])
        words = vectors @ self.vocabulary.T
        best = words.max(axis=1)
        shares = np.exp(_WORD_SHARPNESS * (words - best[:, None]))
        centre = self.vocabulary.mean(axis=0)
        kinship = unit(self.vocabulary - centre) @ unit(self.names - centre).T
        return Reading(vectors @ self.names.T, shares @ kinship / shares.sum(axis=1)[:, None], best, words.mean(axis=1))

    def levelled(self, logits: Floats) -> Floats:
        """The logits, with those of a class that only labels gave raised to the best name's: it may be a mere code."""
        best = logits[:, self.is_named].max(axis=1, keepdims=True)
        raised: Floats = np.where(self.is_named, logits, np.maximum(logits, best))
        return raised


class Reading(NamedTuple):
    """For each image: the `logits` of the names, the `kinship` of each name with the words that fit the image best,
    and the logits of the best word and of the mean word."""

    logits: Floats
    kinship: Floats
    best_word: Floats
    mean_word: Floats

    @classmethod
    def of_columns(cls, columns: Floats) -> "Reading":
        """The reverse of `np.column_stack(reading)`."""
        logits, kinship = np.hsplit(columns[:, :-2], 2)
        return cls(logits, kinship, columns[:, -2], columns[:, -1])

    def support(self, classes: Ints) -> Floats:
        """(images, 6): what speaks for these classes. The columns are the name's logit; its lead over the other names,
        over the best word and over the mean word; its kinship; and the lead of that."""
        logit, kinship = (each[np.arange(len(classes)), classes] for each in (self.logits, self.kinship))
        leads = (
            _lead(self.logits, classes).clip(-_MOST_LEAD, _MOST_LEAD),
            logit - self.best_word,
            logit - self.mean_word,
        )
        return np.column_stack([logit, *leads, kinship, _lead(self.kinship, classes).clip(max=1)])


@dataclass(frozen=True)
class NameClassifier:
    """Applies to the descriptor of any image.

    `learned` and `intercepts` are the rule, on descriptors, and `overlaps` are for `decided`. The `neighbourhood` has
    the images of the fit, with their `Reading`s smoothed over the graph as its values. `usual` has the median support
    in each class, and `best` that of its best members. `context` has more cues for each class. `labelled_vectors` are
    in the search space.
    """

    wording: Wording
    learned: Projection
    intercepts: Floats
    name_weight: float
    overlaps: Floats
    search_projection: Projection
    neighbourhood: Neighbourhood
    usual: Floats
    best: Floats
    context: Floats
    labelled_vectors: Floats
    labelled_classes: Ints
    network: Network

    def judge(self, values: Floats) -> Guesses:
        """Classify some descriptors, (images, values)."""
        classes, cues = self.cues(values)
        chances = self.network.chances(cues).astype(np.float32)
        known = is_known(chances)
        return Guesses(classes, chances[:, RIGHT], cautious(chances[:, RIGHT], known), known)

    def cues(self, values: Floats) -> tuple[Ints, Floats]:
        """The class of each descriptor, and the network's inputs for it."""
        reading, vectors = self.wording.read(values), self.search_projection(values)
        logits = self.wording.levelled(reading.logits)
        scores = self.learned.linear(values) + self.intercepts + self.name_weight * logits
        classes = decided(scores, logits, self.overlaps)

        rows, similarity, weights = self.neighbourhood.links(vectors)
        around = sum(
            weight[:, None] * self.neighbourhood.values[row] for row, weight in zip(rows.T, weights.T, strict=True)
        )
        support = Reading.of_columns(np.asarray(around)).support(classes)
        agreement = (weights * (self.neighbourhood.classes[rows] == classes[:, None])).sum(axis=1)

        to_labels, is_own = vectors @ self.labelled_vectors.T, classes[:, None] == self.labelled_classes
        nearest = [to_labels.max(axis=1, initial=0, where=each) for each in (is_own, ~is_own)]
        own = (
            np.arcsinh(_lead(scores, classes).clip(-100, 100)),
            agreement,
            (weights * similarity).sum(axis=1),
            *nearest,
        )
        # The logit itself is left out, since its level differs more between kinds of picture than right from wrong.
        leads = (each[:, 1:] for each in (reading.support(classes), support, self.usual[classes]))
        return classes, np.column_stack([*own, *leads, support - self.best[classes], self.context[classes]])


def decided(scores: Floats, logits: Floats, overlaps: Floats) -> Ints:
    """Each image's class: that of its best score, unless a name whose class overlaps that one clearly fits better.

    Red and yellow buses form one group, so the groups cannot tell them apart, and the names must. A name prevails if
    its lead in `logits`, times the `overlaps` of the two classes, is above 1.
    """
    by_score = scores.argmax(axis=1)
    claims = (logits - logits[np.arange(len(logits)), by_score, None]) * overlaps[by_score]
    rivals = np.where(claims > 1, logits, -np.inf).argmax(axis=1)
    classes: Ints = np.where(claims.max(axis=1) > 1, rivals, by_score).astype(np.int32)
    return classes


def is_known(chances: Floats) -> Flags:
    """For each row of the network's chances, whether the image is said to fit a name."""
    known: Flags = (1 - chances[:, UNTAUGHT] >= LEAST_KNOWN) & (chances[:, RIGHT] >= LEAST_RIGHT)
    return known


def _lead(scores: Floats, classes: Ints) -> Floats:
    """How far each row's score for its class is above its best other one: infinitely, if there is no other."""
    is_own = classes[:, None] == np.arange(scores.shape[1])
    lead: Floats = scores[is_own] - scores.max(axis=1, initial=-np.inf, where=~is_own)
    return lead
