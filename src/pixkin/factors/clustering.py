"""k-means, for a few thousand points."""

import numpy as np

from pixkin.arrays import Floats, Ints
from pixkin.factors.algebra import chunks


def nearest_centres(points: Floats, centres: Floats) -> Ints:
    """For each point, the row of the nearest centre."""
    found = np.empty(len(points), np.int32)
    halves = np.einsum("ij,ij->i", centres, centres) / 2
    for part in chunks(len(points)):
        scores = points[part] @ centres.T
        scores -= halves
        found[part] = scores.argmax(axis=1)
    return found


def k_means(points: Floats, count: int, rounds: int = 10) -> Floats:
    """At most `count` centres. They start at the first points, which must be in no particular order."""
    centres = points[:count]
    for _ in range(rounds):
        members = nearest_centres(points, centres) == np.arange(len(centres))[:, None]
        members = members[members.any(axis=1)].astype(points.dtype)
        centres = members @ points / members.sum(axis=1, keepdims=True)
    return centres
