"""What was learned from labels, as plain arrays that apply to any image.

An image takes the class of its nearest prototype in the learned space, where a prototype is an image that the fit
was given a class for. A softmax of the distances to the classes gives their probabilities.

The nearest-neighbour rule names a class for anything, so an image is also tested for being an outlier. It is one
if it is far from the labelled images in any of three spaces:

- the learned space, which keeps only what tells the classes apart;
- the search space, which keeps what the whole collection varies in;
- the descriptor itself, which also holds what no image of the collection shows.

An image is `known` if it is no outlier and the user's classes are at least as probable as the background ones.
The limits of the three tests are fitted in fit.py.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pixkin.arrays import Flags, Floats, Ints
from pixkin.factors.metrics import class_distances, embed, softmax, squared_distances
from pixkin.factors.projection import Projection

_OUTLIER_DISCOUNT = 0.5  # scales an outlier's probabilities, so that none of them is above even odds
_LEAST_KNOWN_PROBABILITY = 0.5  # of the user's classes together: even odds against the background classes


class Verdicts(NamedTuple):
    """The classification of some images.

    Attributes
    ----------
    points : ndarray of shape (images, factors)
        Positions in the learned space.
    classes : ndarray of shape (images,)
        The nearest of the user's classes, even for an image that is not known.
    confidence : ndarray of shape (images,)
        The probability of that class.
    known : ndarray of shape (images,)
        Whether the image seems to be of any of the user's classes.
    """

    points: Floats
    classes: Ints
    confidence: Floats
    known: Flags


@dataclass(frozen=True)
class Classifier:
    """The nearest-neighbour rule in the learned space, with a test for outliers.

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
    distance_limit : float
        The squared distance from the nearest of the user's classes past which an image is an outlier.
    search_projection : Projection
        The map from descriptors to the search space.
    labelled_vectors : ndarray of shape (labelled images, dimensions)
        The labelled images in the search space.
    least_similarity : float
        An image that is less similar than this to all of them is an outlier.
    means : ndarray of shape (taught, values)
        The mean descriptor of each of the user's classes.
    weights : ndarray of shape (values,)
        The weight of each value in the squared distance between descriptors.
    deviation_limit : float
        That distance from its class's mean past which an image is an outlier.
    """

    learned: Projection
    intercept: Floats
    metric: str
    prototypes: Floats
    starts: Ints
    taught: int
    sharpness: float
    distance_limit: float
    search_projection: Projection
    labelled_vectors: Floats
    least_similarity: float
    means: Floats
    weights: Floats
    deviation_limit: float

    def place(self, values: Floats) -> Floats:
        """The positions in the learned space, (images, factors), of some descriptors."""
        return embed(self.learned.linear(values) + self.intercept, self.metric)

    def distances(self, points: Floats) -> Floats:
        """(points, classes): the squared distance to each class's nearest prototype, background classes included."""
        return class_distances(points, self.prototypes, self.starts)

    def deviations(self, values: Floats, classes: Ints) -> Floats:
        """Each descriptor's weighted squared distance from the mean of the class given for it."""
        differences = values - self.means[classes]
        deviations: Floats = np.square(differences, out=differences) @ self.weights
        return deviations

    def judge(self, values: Floats) -> Verdicts:
        """Classify some descriptors, (images, values)."""
        return self.weigh(values)[0]

    def weigh(self, values: Floats) -> tuple[Verdicts, Floats]:
        """Classify some descriptors, and also give the probability of each of the user's classes, (images, taught)."""
        points, rows = self.place(values), np.arange(len(values))
        distances = self.distances(points)
        classes = distances[:, : self.taught].argmin(axis=1)
        probabilities = softmax(-self.sharpness * distances)[:, : self.taught]
        outliers = self._outliers(values, classes, distances[rows, classes])
        probabilities[outliers] *= _OUTLIER_DISCOUNT
        known = ~outliers & (probabilities.sum(axis=1) >= _LEAST_KNOWN_PROBABILITY)
        return Verdicts(points, classes.astype(np.int32), probabilities[rows, classes], known), probabilities

    def _outliers(self, values: Floats, classes: Ints, distances: Floats) -> Flags:
        """Which images fail any of the three tests, given their nearest classes and their distances from those."""
        similarity = 1 - squared_distances(self.search_projection(values), self.labelled_vectors).min(axis=1) / 2
        outliers: Flags = (
            (distances > self.distance_limit)
            | (similarity < self.least_similarity)
            | (self.deviations(values, classes) > self.deviation_limit)
        )
        return outliers
