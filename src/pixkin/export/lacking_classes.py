"""Naming the classes that a part of a split lacks, and why."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from pixkin.arrays import Ints
from pixkin.text import counted, printable

_MOST_NAMED = 20  # classes in one note
_GROUPED = (
    "since copies, related or overlapping pictures and the tiles of one picture stay together",
    "Add pictures of other scenes.",
)
_SMALL = "since there are too few for these shares", "Label more."


def lacking_classes(
    labels: Sequence[str], classes: Ints, groups: Ints, parts: Ints, places: Ints, names: Mapping[int, str]
) -> Iterator[str]:
    """A note for each cause and each set of parts. `names` has the parts that were asked for, by number.

    `classes`, `groups` and `parts` have a number for each file. `labels` names the classes, with "" for none, and
    `places` is (classes, parts). A place stays empty only if a group took more than its share elsewhere.
    """
    counts, is_bound = np.zeros_like(places), np.bincount(groups)[groups] > 1
    np.add.at(counts, (classes, parts), 1)
    sizes, bound = counts.sum(axis=1), np.bincount(classes[is_bound], minlength=len(labels))
    among = np.bincount(np.unique([classes[is_bound], groups[is_bound]], axis=1)[0], minlength=len(labels))
    is_one_group = (among == 1) & (bound == sizes) & (sizes > 1)  # more of the same would not help
    found: dict[tuple[tuple[str, str], str], list[str]] = defaultdict(list)
    for at, label in enumerate(labels):
        lacking = defaultdict(list)
        for part, name in names.items():
            if label and not counts[at, part]:
                lacking[_GROUPED if places[at, part] or is_one_group[at] else _SMALL].append(name)
        for cause, where in lacking.items():
            size = counted(int(sizes[at]), "picture")
            facts = f"{bound[at]:,} of {size} in {counted(int(among[at]), 'group')}" if cause is _GROUPED else size
            found[cause, " or ".join(where)].append(f"{printable(label)} ({facts})")
    for ((why, advice), part_names), own in found.items():
        more = f" and {len(own) - _MOST_NAMED:,} more" if len(own) > _MOST_NAMED else ""
        listed = ", ".join(own[:_MOST_NAMED]) + more
        yield f"No picture of {counted(len(own), 'class')} is in {part_names}, {why}: {listed}. {advice}"
