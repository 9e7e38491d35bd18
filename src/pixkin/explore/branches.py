"""The cluster tree as people read it: each branch with its typical images, labels and marks."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pixkin.arrays import Floats, Ints
from pixkin.descriptors import value_names
from pixkin.descriptors.protocol import strongest
from pixkin.errors import InputError
from pixkin.paths import as_path
from pixkin.search.space import Space
from pixkin.store.catalog import Catalog
from pixkin.tree.cluster_tree import Node

MOST_BRANCHES = 256
_DESCRIBED, _MARKS, _LABELS = 200, 3, 3


@dataclass(frozen=True)
class Branch:
    """`size` counts different pictures. `attributes` are those that set it apart from the node being looked at."""

    code: str
    size: int
    variance: float
    typical: list[Path]
    labels: dict[str, int]
    attributes: list[str]


def branches(
    catalog: Catalog, space: Space, code: str, typical: int, depth: int | None, size: int | None, clusters: int | None
) -> list[tuple[Branch, Ints]]:
    """The node `code`, then the nodes of a cut below it, each with its typical contents. The default is 8 clusters."""
    if depth is None and size is None and clusters is None:
        clusters = 8
    top = space.tree.node(code)
    nodes = [node for node in space.tree.cut(depth=depth, size=size, clusters=clusters, code=code) if node != top]
    if len(nodes) > MOST_BRANCHES:
        raise InputError(f"That cut has {len(nodes):,} branches, past the limit of {MOST_BRANCHES}. Start lower down.")
    labels = catalog.labels.by_content()
    names = value_names(catalog.descriptor)

    def sample(rows: Ints, count: int) -> Floats:
        return space.read(space.contents(_spread(rows, count)))

    def branch(node: Node, against: Floats) -> tuple[Branch, Ints]:
        rows = node.members
        contents = space.contents(rows)
        labelled = Counter(labels[content] for content in contents[np.isin(contents, list(labels))].tolist())
        lead = (sample(rows, _DESCRIBED).mean(axis=0) - against.mean(axis=0)) / (against.std(axis=0) + 0.02)
        marks = [names[index] for index in strongest(catalog.descriptor, lead - 0.1, _MARKS) if node.code]
        shown = space.contents(typical_rows(space, node, typical))
        files = catalog.files.one_each(shown)
        paths, commonest = [as_path(file.path) for file in files], dict(labelled.most_common(_LABELS))
        return Branch(node.code, len(rows), node.variance, paths, commonest, marks), shown

    if not top.size:
        return []
    own = sample(top.members, 4 * _DESCRIBED)
    whole = sample(space.tree.root.members, 4 * _DESCRIBED) if top.code else own
    return [branch(top, whole), *(branch(node, own) for node in nodes if node.size)]


def typical_rows(space: Space, node: Node, count: int) -> Ints:
    """The member nearest the centre of each of the node's `count` largest parts, the largest first."""
    found = []
    for part in sorted(space.tree.cut(clusters=3 * count, code=node.code), key=lambda part: -part.span)[:count]:
        found += space.tree.index.among(part.centre[None], 1, _spread(part.members, 2000))[1][0].tolist()
    return np.array(found, np.int64)


def _spread(rows: Ints, count: int) -> Ints:
    """At most `count` rows, evenly spaced: in the tree's order, a fair sample."""
    return rows[:: max(1, -(-len(rows) // count))]
