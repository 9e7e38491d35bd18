"""The images that a fit may look at: their factors, and the graph of their nearest neighbours."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from pixkin.arrays import Array, Flags, Floats, Ints
from pixkin.factors.algebra import chunks, nearest_others, neighbour_count
from pixkin.factors.metrics import by_class, class_distances, embed
from pixkin.factors.search_space import Basis
from pixkin.factors.starts import scatter_of
from pixkin.learning.neighbourhood import Neighbourhood, link_weights

# These were chosen by trial on the four benchmark sets of docs/benchmarks.md.
_MOST_NEIGHBOURS = 10  # of one image
_COPY_SIMILARITY = 0.995  # above this, two labelled images count as one
_NOISE_MULTIPLE = 3  # the ridge is this many times the variance of the weakest factor, which is mostly noise
_LEAST_RIDGE, _MOST_RIDGE = 3e-5, 3e-4  # its limits, as shares of the total variance
_RESTARTS = np.array([0.15, 0.03], np.float32)  # the chance at each step that a short walk ends, and a long one
_WALK_STEPS = 60
_LEAST_REACH = 1e-3  # of the mean, below which all is equally out of reach
_SMOOTHING_STEPS = 4


class Prototypes(NamedTuple):
    """The `points` of a map's prototypes, sorted by class, and the row at which each class `starts`.

    `distances` is (images, classes): the squared distance from every image to each class's nearest prototype.
    """

    points: Floats
    starts: Ints
    distances: Floats


class Pool:
    """The images that a fit may look at, with everything about them that does not depend on their labels.

    Parameters
    ----------
    values : ndarray of shape (images, values)
        Their descriptors.
    basis : Basis
        The collection's leading factors, which are the features of the fit, and its search space.

    Attributes
    ----------
    scores : ndarray of shape (images, features)
        The images on the leading factors.
    rows : ndarray of shape (images, features + 1)
        The same, followed by a constant.
    covariance, neighbour_scatter : ndarray of shape (features, features)
        Of the scores, and half that of their differences between near neighbours.
    ridge : float
        What is added to the diagonal of the covariance within classes.
    vectors : ndarray of shape (images, dimensions)
        The images in the search space.
    search_axes : ndarray of shape (features, dimensions)
        The axes of the search space in terms of the features, up to a common scale.
    transitions : sparse array of shape (images, images)
        The probabilities of a random walk's step from each image to its neighbours.
    """

    def __init__(self, values: Floats, basis: Basis) -> None:
        self.values, self.basis = values, basis
        scores = basis.factors.linear(values)
        self.covariance = scatter_of(scores) / len(scores)
        self.rows = np.pad(scores, ((0, 0), (0, 1)))
        self.rows[:, -1] = np.sqrt(np.trace(self.covariance))
        self.scores = self.rows[:, :-1]

        variances = self.covariance.diagonal() + 1e-9  # never 0
        self.ridge = np.clip(_NOISE_MULTIPLE * variances.min(initial=1), _LEAST_RIDGE, _MOST_RIDGE)
        self.vectors = basis.look(values)
        # The factors are uncorrelated, so a regression on them needs only their variances.
        centred = basis.look.linear(values - values.mean(axis=0) + basis.look.centre)
        self.search_axes = scores.T @ centred / variances[:, None]

        count = min(len(values) - 1, neighbour_count(len(values), _MOST_NEIGHBOURS))
        neighbours = nearest_others(self.vectors, count) if count else np.zeros((1, 1), int)
        scatter = sum(scatter_of(scores - scores[column]) for column in neighbours.T)
        self.neighbour_scatter: Floats = np.asarray(scatter) / (2 * neighbours.size)

        similarity = np.einsum("id,ikd->ik", self.vectors, self.vectors[neighbours])
        row_starts = np.arange(0, neighbours.size + 1, neighbours.shape[1])
        links = sparse.csr_array((link_weights(similarity).ravel(), neighbours.ravel(), row_starts), (len(values),) * 2)
        links = links + links.T
        self._closeness, self._degrees = similarity.mean(axis=1), links.sum(axis=1)
        self.transitions = sparse.diags_array(1 / self._degrees) @ links

    def prototypes(self, matrix: Floats, classes: Ints, metric: str) -> Prototypes:
        """The images that have a class, under the map `matrix`. `classes` has -1 for the others."""
        points, used = embed(self.rows @ matrix.T, metric), classes >= 0
        order, starts = by_class(classes[used])
        prototypes = points[used][order]
        return Prototypes(prototypes, starts, class_distances(points, prototypes, starts))

    def familiarity(self, labelled: Flags) -> Floats:
        """Each image's similarity to the most similar labelled image. A labelled one skips itself and its copies."""
        found, known = np.empty(len(self.vectors), np.float32), self.vectors[labelled].T
        for part in chunks(len(found), 512):
            similarity = self.vectors[part] @ known
            similarity[labelled[part, None] & (similarity > _COPY_SIMILARITY)] = -1
            found[part] = similarity.max(axis=1)
        return found

    def smoothed(self, values: Array) -> Floats:
        """Each image's values, mixed with those of the images around it."""
        smooth: Floats = values.astype(np.float32)
        for _ in range(_SMOOTHING_STEPS):
            smooth = (smooth + self.transitions @ smooth) / 2
        return smooth

    def neighbourhood(self, labelled: Flags, classes: Ints) -> Neighbourhood:
        """How far the `labelled` images reach through the graph. `classes` has each image's label or prediction."""
        # Every class sends out as many walks, since the number of its labels says little about its size.
        sources = np.where(labelled, 1 / np.bincount(classes, labelled).clip(min=1)[classes], 0)
        sources = (sources / sources.mean() * self._degrees.mean() / self._degrees)[:, None].astype(np.float32)
        reach = sources * np.ones_like(_RESTARTS)
        for _ in range(_WALK_STEPS):
            reach = (1 - _RESTARTS) * (self.transitions @ reach) + _RESTARTS * sources
        smooth = self.smoothed(self.familiarity(labelled).clip(min=0))
        values = np.column_stack([np.log(reach + _LEAST_REACH), smooth, self._closeness])
        return Neighbourhood(self.vectors, classes.astype(np.int32), values.astype(np.float32))
