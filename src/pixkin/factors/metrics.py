"""The two metrics of optimal factor analysis, both reduced to Euclidean distance."""

import numpy as np

from pixkin.arrays import Floats, Ints
from pixkin.factors.algebra import chunks
from pixkin.factors.projection import unit

METRICS = ("correlation", "euclidean")
_DISTANCES_AT_ONCE = 2**21  # bounds the memory of `class_distances`


def embed(vectors: Floats, metric: str) -> Floats:
    """Points whose Euclidean distances rank as `metric` does.

    For correlation they are centred and of unit length. A constant vector, which has no correlation, lands on
    the origin, equally far from all others.
    """
    if metric == "euclidean":
        return vectors
    centred = vectors - vectors.mean(axis=-1, keepdims=True)
    return unit(np.where(np.ptp(vectors, axis=-1, keepdims=True) > 0, centred, 0))


def squared_distances(first: Floats, second: Floats) -> Floats:
    """The squared Euclidean distance from each row of `first` to each row of `second`."""
    distances: Floats = first @ (-2 * second.T)
    distances += np.einsum("ij,ij->i", first, first)[:, None]
    distances += np.einsum("ij,ij->i", second, second)
    return np.maximum(distances, 0, out=distances)


def class_distances(points: Floats, prototypes: Floats, starts: Ints, neighbours: int = 1) -> Floats:
    """(points, classes): the mean squared distance to each class's nearest `neighbours`.

    The prototypes are sorted by class, and `starts` holds each class's first row.
    """
    found = np.empty((len(points), len(starts)), points.dtype)
    for part in chunks(len(points), max(1, _DISTANCES_AT_ONCE // len(prototypes))):
        distances = squared_distances(points[part], prototypes)
        if neighbours == 1:
            found[part] = np.minimum.reduceat(distances, starts, axis=1)
            continue
        for number, own in enumerate(np.split(distances, starts[1:], axis=1)):
            found[part, number] = np.sort(own, axis=1)[:, :neighbours].mean(axis=1)
    return found


def by_class(classes: Ints) -> tuple[Ints, Ints]:
    """The order that sorts rows by class, and where each class starts in it."""
    order = np.argsort(classes, kind="stable")
    return order, np.unique(classes[order], return_index=True)[1]


def softmax(logits: Floats) -> Floats:
    """Each row as probabilities that add up to 1."""
    shares: Floats = np.exp(logits - logits.max(axis=1, keepdims=True))
    shares /= shares.sum(axis=1, keepdims=True)
    return shares
