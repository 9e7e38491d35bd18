"""Plain words for the parts of a map, by the same rule as for branches: against the collection's median picture."""

from typing import NamedTuple

import numpy as np

from pixkin.arrays import Floats, Ints
from pixkin.explore import descriptions, traits
from pixkin.explore.thinning import rounded, spread
from pixkin.results import Landmark
from pixkin.store.catalog import Catalog
from pixkin.tree.cluster_tree import ClusterTree

_JUDGED = 1500  # pictures, which is over 100 for the average part
_PARTS = 12  # whose words fit on a screen
_END_SHARE = 0.1  # of the pictures make up the end of an axis
_WORDS = 2  # for each part or end


class Words(NamedTuple):
    """`ends` are for the left, right, bottom and top, and are empty where nothing is clear."""

    landmarks: list[Landmark]
    ends: list[str]


def words_for(catalog: Catalog, items: Ints, places: Floats) -> Words:
    """Describe the parts and the ends of a map that has these items, at these places."""
    items, places = spread(items, _JUDGED), spread(places, _JUDGED)
    known, (everything,) = traits.measure(catalog, [items])
    parts = ClusterTree.build(places).cut(clusters=_PARTS)
    count = max(1, round(_END_SHARE * len(items)))
    ends = [np.argsort(sign * places[:, axis], kind="stable")[:count] for axis in (0, 1) for sign in (1, -1)]

    def said(members: Ints) -> str:
        return ", ".join(descriptions.attributes(known, everything[members], everything)[:_WORDS])

    def middle(members: Ints) -> list[float]:
        own = places[members].astype(float)
        nearest: list[float] = rounded(own[np.square(own - own.mean(axis=0)).sum(axis=1).argmin()])
        return nearest

    landmarks = [Landmark(words, *middle(part.members)) for part in parts if (words := said(part.members))]
    return Words(landmarks, list(map(said, ends)))
