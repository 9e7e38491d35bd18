"""The cluster tree as people read it: each branch with its name, typical images, labels and description.

A branch's name and attributes depend on that branch and the collection alone, so they are the same wherever it is seen.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pixkin.arrays import Ints
from pixkin.bounds import MOST_BRANCHES
from pixkin.errors import InputError
from pixkin.explore import descriptions, traits
from pixkin.explore.branch_names import Namer
from pixkin.explore.thinning import spread
from pixkin.explore.titles import titles_of
from pixkin.labels.seen import digest_of
from pixkin.progress import Progress
from pixkin.results import Branch
from pixkin.search.space import Space
from pixkin.store.catalog import Catalog
from pixkin.tree.cluster_tree import Node

USUAL_CLUSTERS = 8  # as many as can be taken in at a glance

_DESCRIBED, _NAMED = 200, 100  # members that a branch is judged by: a share of 100 is right to within about 0.1
_HELD_SHARE = 0.75  # of the items that `holding` looks for: of six typical pictures, one may have strayed
_LABELS = 3  # shown for each branch
_SEARCHED = 2000  # members of a part among which its most central one is looked for


def branches(
    catalog: Catalog, space: Space, top: Node, cut: Sequence[Node], typical: int, progress: Progress
) -> list[Branch]:
    """The node `top`, then the nodes of a `cut` below it."""
    below = [node for node in cut if node != top]
    if len(below) > MOST_BRANCHES:
        raise InputError(f"That cut has {len(below):,} branches, past the limit of {MOST_BRANCHES}. Start lower down.")
    if not top.size:
        return []
    nodes = [top, *(node for node in below if node.size)]
    labels = catalog.annotations.labels_of(catalog.annotations.labelled())
    labelled, namer = np.array(list(labels), np.int64), Namer(catalog, Counter(labels.values()), progress)

    def sample(node: Node, count: int = _DESCRIBED) -> Ints:
        return space.items(spread(node.members, count))  # in the tree's order, that is a fair sample

    known, (everything, of_top, *of_below) = traits.measure(catalog, list(map(sample, [space.tree.root, *nodes])))
    described = descriptions.describe(known, everything, of_top, of_below)

    def branch(node: Node, words: descriptions.Description) -> Branch:
        items = space.items(node.members)
        counts = Counter(labels[item] for item in items[np.isin(items, labelled)].tolist())
        shown = catalog.items.one_each(space.items(_typical_rows(space, node, typical)))
        paths, name = [record.item_path for record in shown], namer.name(sample(node, _NAMED), len(items), counts)
        commonest = dict(counts.most_common(_LABELS))
        return Branch(node.code, len(items), node.variance, paths, commonest, *words, name, digest_of(items))

    first, *rest = map(branch, nodes, described)
    titles = [*titles_of([first]), *titles_of(rest, first.name)]
    return [replace(each, title=title) for each, title in zip((first, *rest), titles, strict=True)]


def holding(space: Space, items: Sequence[int]) -> str | None:
    """The code of the smallest node that holds most of those of these items that are in the space, if any is."""
    wanted = space.flags(np.array(items, np.int64))
    node = space.tree.root
    if not (total := wanted[node.members].sum()):
        return None
    while below := [child for child in node.children if wanted[child.members].sum() >= _HELD_SHARE * total]:
        node = below[0]
    return node.code


def _typical_rows(space: Space, node: Node, count: int) -> Ints:
    """The member nearest the centre of each of the node's `count` largest parts, the largest first.

    The node is cut into three times as many parts, so that a few stray pictures do not get a place. A part whose
    pictures have all gone since the tree was built is passed over.
    """
    parts = [part for part in space.tree.cut(clusters=3 * count, code=node.code) if part.size]
    found = []
    for part in sorted(parts, key=lambda part: -part.span)[:count]:
        found += space.tree.index.among(part.centre[None], 1, spread(part.members, _SEARCHED))[1][0].tolist()
    return np.array(found, np.int64)
