"""What was learned from labels, as plain arrays that apply to any image.

An image takes the class of its nearest prototype in the learned space, where a prototype is an image that the fit
was given a class for. A softmax of the distances to the classes gives their probabilities.

That rule names a class for anything. So the image's distances in three spaces, and its place in the neighbour graph,
are measured too, and confidence.py turns them into the chance that the class is right. The three spaces are:

- the learned space, which keeps only what tells the classes apart;
- the search space, which keeps what the whole collection varies in;
- the descriptor itself, which also holds what no image of the collection shows.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pixkin.arrays import Flags, Floats, Ints
from pixkin.factors.metrics import class_distances, embed, softmax, squared_distances
from pixkin.factors.projection import Projection
from pixkin.learning.confidence import RIGHT, UNTAUGHT, Cues, Network, Usual, cautious
from pixkin.learning.neighbourhood import Links, Neighbourhood

_MOST_LEAD = 8.0  # log odds; with one class there is no rival
_FLOOR = 1e-3  # added to distances before their logarithm, since a labelled image is at 0


class Verdicts(NamedTuple):
    """The classification of some images.

    Attributes
    ----------
    points : ndarray of shape (images, factors)
        Positions in the learned space.
    classes : ndarray of shape (images,)
        The nearest of the user's classes, even for an image that is not known.
    chance : ndarray of shape (images,)
        The chance that this class is right, given that the image may be of none of them.
    confidence : ndarray of shape (images,)
        The same, a little lower between 0.8 and 1, and at most a half for an image that is not known.
    known : ndarray of shape (images,)
        Whether the image seems to be of any of the user's classes.
    """

    points: Floats
    classes: Ints
    chance: Floats
    confidence: Floats
    known: Flags


@dataclass(frozen=True)
class Classifier:
    """The nearest-neighbour rule in the learned space, with the chance that it is right.

    Attributes
    ----------
    learned : Projection
        The linear map from descriptors to the learned space.
    intercept : ndarray of shape (factors,)
        Added after that map.
    metric : {"correlation", "euclidean"}
    prototypes : ndarray of shape (prototypes, factors)
        Sorted by class.
    starts : ndarray of shape (classes,)
        Each class's first row in `prototypes`.
    taught : int
        The number of the user's classes, which come first. Any others are background classes: clusters of
        unlabelled images that resemble none of the user's.
    sharpness : float
        The inverse temperature of the softmax.
    search_projection : Projection
        The map from descriptors to the search space.
    labelled_vectors : ndarray of shape (labelled images, dimensions)
        The labelled images in the search space.
    means : ndarray of shape (taught, values)
        The mean descriptor of each of the user's classes.
    weights : ndarray of shape (values,)
        The weight of each value in the squared distance between descriptors.
    neighbourhood : Neighbourhood
        The graph of the images that the fit looked at.
    usual : Usual
        What the cues are compared with.
    network : Network
        From the cues to the chances.
    least_known : float
        The chance of being of a taught class from which an image is known.
    """

    learned: Projection
    intercept: Floats
    metric: str
    prototypes: Floats
    starts: Ints
    taught: int
    sharpness: float
    search_projection: Projection
    labelled_vectors: Floats
    means: Floats
    weights: Floats
    neighbourhood: Neighbourhood
    usual: Usual
    network: Network
    least_known: float

    def place(self, values: Floats) -> Floats:
        """The positions in the learned space, (images, factors), of some descriptors."""
        return embed(self.learned.linear(values) + self.intercept, self.metric)

    def distances(self, points: Floats) -> Floats:
        """(points, classes): the squared distance to each class's nearest prototype, background classes included."""
        return class_distances(points, self.prototypes, self.starts)

    def judge(self, values: Floats) -> Verdicts:
        """Classify some descriptors, (images, values)."""
        points, _, classes, cues = self.examine(values)
        return self.verdicts(points, classes, cues)

    def weigh(self, values: Floats) -> tuple[Verdicts, Floats]:
        """Classify some descriptors, and also give the probability of each of the user's classes, (images, taught)."""
        points, distances, classes, cues = self.examine(values)
        return self.verdicts(points, classes, cues), softmax(-self.sharpness * distances)[:, : self.taught]

    def examine(self, values: Floats) -> tuple[Floats, Floats, Ints, Cues]:
        """For some descriptors: their points, their distances, the nearest of the user's classes, and their cues."""
        points, vectors = self.place(values), self.search_projection(values)
        distances = self.distances(points)
        cues = self.cues(values, vectors, distances, self.neighbourhood.links(vectors))
        return points, distances, distances[:, : self.taught].argmin(axis=1), cues

    def chances(self, classes: Ints, cues: Cues) -> Floats:
        """(images, 3): the chances of `UNTAUGHT`, `WRONG` and `RIGHT`."""
        return self.network.chances(self.usual.features(cues, classes))

    def verdicts(self, points: Floats, classes: Ints, cues: Cues) -> Verdicts:
        """The verdicts on images at these `points`, with these nearest `classes` and these `cues`."""
        chances = self.chances(classes, cues).astype(np.float32)
        known = 1 - chances[:, UNTAUGHT] >= self.least_known
        chance = chances[:, RIGHT]
        return Verdicts(points, classes.astype(np.int32), chance, cautious(chance, known), known)

    def cues(self, values: Floats, vectors: Floats, distances: Floats, links: Links) -> Cues:
        """What the confidence rests on, for some descriptors with their search `vectors`, `distances` and `links`."""
        own = distances[:, : self.taught]
        classes = own.argmin(axis=1)
        best = softmax(-self.sharpness * own).max(axis=1).astype(float)
        differences = values - self.means[classes]
        return Cues(
            np.log(own.min(axis=1) + _FLOOR),
            np.log(best / np.maximum(1 - best, np.exp(-_MOST_LEAD))),
            softmax(-self.sharpness * distances)[:, self.taught :].sum(axis=1),
            np.log(np.square(differences, out=differences) @ self.weights + _FLOOR),
            1 - squared_distances(vectors, self.labelled_vectors).min(axis=1) / 2,
            *self.neighbourhood.around(links, classes),
        )
