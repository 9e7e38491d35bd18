"""What an image's neighbours say of it: whether it lies where the labels reach.

The images that a fit looks at form a graph, each linked to its nearest few. A kind of image that nobody labelled is a
region of that graph which random walks from the labelled images hardly enter, even where single members happen to
resemble a labelled one. Any image, in the graph or not, takes the mean of its neighbours' values.
"""

import functools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pixkin.arrays import Floats, Ints
from pixkin.factors.algebra import neighbour_count
from pixkin.factors.projection import cosine
from pixkin.tree.buckets import Index

# Chosen by trial on the benchmark sets.
_MOST_NEIGHBOURS = 8
_LINK_POWER = 3  # a link weighs its similarity to this power, so that the nearest count most

_LEAST_SIMILARITY = 0.01  # so that no image is left without links
_SAME_IMAGE = 0.9995  # a neighbour this similar is the image itself, and no second opinion


class Surroundings(NamedTuple):
    """For each image, the weighted means over its neighbours.

    `reach` is the logarithm of how often the walks come there, against the mean, and `far_reach` the same for longer
    walks. `familiarity` is the similarity to the nearest labelled image, smoothed over the graph. `closeness` is the
    image's own similarity to its neighbours, and `their_closeness` that of those neighbours to theirs. `agreement` is
    the share that have the image's class.
    """

    reach: Floats
    far_reach: Floats
    familiarity: Floats
    their_closeness: Floats
    closeness: Floats
    agreement: Floats


class Links(NamedTuple):
    """Some images' neighbours, as `rows` of the graph, with the `similarity` to each and `weights` that add up to 1."""

    rows: Ints
    similarity: Floats
    weights: Floats


@dataclass(frozen=True)
class Neighbourhood:
    """The graph's images: their `vectors` in the search space, their labels or predicted `classes`, and their
    `values`, whose columns are the first four of `Surroundings`."""

    vectors: Floats
    classes: Ints
    values: Floats

    def links(self, vectors: Floats) -> Links:
        """The neighbours of some vectors of the search space."""
        count = neighbour_count(len(self.vectors), _MOST_NEIGHBOURS)
        distances, rows = self._index.search(vectors, count + 1)
        similarity = cosine(distances)
        weights = link_weights(similarity)
        if rows.shape[1] > 1:
            weights[np.arange(len(rows)), np.where(similarity[:, 0] > _SAME_IMAGE, 0, -1)] = 0
        return Links(rows, similarity, weights / weights.sum(axis=1, keepdims=True))

    def around(self, links: Links, classes: Ints) -> Surroundings:
        """The surroundings of images with these `links`, which are predicted to have these classes."""
        rows, similarity, weights = links
        reach, far_reach, familiarity, their_closeness = np.einsum("ik,ikv->vi", weights, self.values[rows])
        agreement = (weights * (self.classes[rows] == classes[:, None])).sum(axis=1)
        closeness = (weights * similarity).sum(axis=1)
        return Surroundings(reach, far_reach, familiarity, their_closeness, closeness, agreement)

    @functools.cached_property
    def _index(self) -> Index:
        return Index({"vectors": self.vectors})


def link_weights(similarity: Floats) -> Floats:
    """What links of these similarities weigh."""
    weights: Floats = similarity.clip(min=_LEAST_SIMILARITY) ** _LINK_POWER
    return weights
