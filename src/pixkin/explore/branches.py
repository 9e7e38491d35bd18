"""The cluster tree as people read it: each branch with its typical images, labels and attributes."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from pixkin.arrays import Floats, Ints
from pixkin.bounds import MOST_BRANCHES
from pixkin.descriptors import value_names
from pixkin.descriptors.protocol import strongest
from pixkin.errors import InputError
from pixkin.results import Branch
from pixkin.search.space import Space
from pixkin.store.catalog import Catalog
from pixkin.tree.cluster_tree import Node

USUAL_CLUSTERS = 8  # as many as can be taken in at a glance

_DESCRIBED = 200  # members that a branch's mean descriptor is taken from; four times as many for its parent's
_ATTRIBUTES, _LABELS = 3, 3  # shown for each branch
# An attribute sets a branch apart by its lead over the parent, in standard deviations. The first constant keeps a
# value that hardly varies from leading, and the second is the least lead that is worth a mention.
_LEAST_DEVIATION, _LEAST_LEAD = 0.02, 0.1
_SEARCHED = 2000  # members of a part among which its most central one is looked for


def branches(catalog: Catalog, space: Space, top: Node, cut: Sequence[Node], typical: int) -> list[Branch]:
    """The node `top`, compared with the whole collection, then the nodes of a `cut` below it, compared with `top`."""
    nodes = [node for node in cut if node != top]
    if len(nodes) > MOST_BRANCHES:
        raise InputError(f"That cut has {len(nodes):,} branches, past the limit of {MOST_BRANCHES}. Start lower down.")
    labels = catalog.annotations.labels_of(catalog.annotations.labelled())
    labelled = np.array(list(labels), np.int64)
    names = value_names(catalog.descriptor)

    def sample(rows: Ints, count: int) -> Floats:
        return space.read(space.items(_spread(rows, count)))

    def branch(node: Node, against: Floats) -> Branch:
        rows = node.members
        items = space.items(rows)
        commonest = Counter(labels[item] for item in items[np.isin(items, labelled)].tolist()).most_common(_LABELS)
        gap = sample(rows, _DESCRIBED).mean(axis=0) - against.mean(axis=0)
        lead = gap / (against.std(axis=0) + _LEAST_DEVIATION) - _LEAST_LEAD
        attributes = [names[index] for index in strongest(catalog.descriptor, lead, _ATTRIBUTES) if node.code]
        shown = catalog.items.one_each(space.items(_typical_rows(space, node, typical)))
        paths = [record.item_path for record in shown]
        return Branch(node.code, len(rows), node.variance, paths, dict(commonest), attributes)

    if not top.size:
        return []
    own = sample(top.members, 4 * _DESCRIBED)
    whole = sample(space.tree.root.members, 4 * _DESCRIBED) if top.code else own
    return [branch(top, whole), *(branch(node, own) for node in nodes if node.size)]


def _typical_rows(space: Space, node: Node, count: int) -> Ints:
    """The member nearest the centre of each of the node's `count` largest parts, the largest first.

    The node is cut into three times as many parts, so that a few stray pictures do not get a place.
    """
    found = []
    for part in sorted(space.tree.cut(clusters=3 * count, code=node.code), key=lambda part: -part.span)[:count]:
        found += space.tree.index.among(part.centre[None], 1, _spread(part.members, _SEARCHED))[1][0].tolist()
    return np.array(found, np.int64)


def _spread(rows: Ints, count: int) -> Ints:
    """At most `count` rows, evenly spaced. In the tree's order, that is a fair sample."""
    return rows[:: max(1, -(-len(rows) // count))]
