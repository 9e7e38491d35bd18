"""k-means, for a few thousand points."""

import numpy as np

from pixkin.arrays import Floats, Ints
from pixkin.factors.metrics import class_distances


def k_means(points: Floats, count: int, rounds: int = 10) -> Ints:
    """Each point's cluster, numbered from 0 with none empty. The points must be in no particular order."""
    centres = points[:count]
    for _ in range(rounds):
        nearest = class_distances(points, centres, np.arange(len(centres))).argmin(axis=1)
        clusters: Ints = np.unique(nearest, return_inverse=True)[1]
        centres = np.zeros((clusters.max() + 1, points.shape[1]), points.dtype)
        np.add.at(centres, clusters, points)
        centres /= np.bincount(clusters)[:, None]
    return clusters
