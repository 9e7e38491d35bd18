"""Splitting pictures into train, val and test: seeded, stratified by label, and with kin kept together."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from pixkin import checks
from pixkin.arrays import Floats, Ints
from pixkin.errors import InputError
from pixkin.export.lacking_classes import lacking_classes
from pixkin.export.notes import Notes
from pixkin.export.rows import Table, with_regions
from pixkin.paths import as_path
from pixkin.store.catalog import Catalog
from pixkin.store.filters import Filter
from pixkin.store.items import Record
from pixkin.text import counted

Pairs: TypeAlias = Iterable[tuple[int, int]]

_USUAL_SHARES = (0.8, 0.1, 0.1)
_NAMES = ("train", "val", "test")
_SHORT_CHAIN = 10  # files; a chain of no more is never cut, however few pictures there are


class Plan(NamedTuple):
    """The shares of train, val and test, which add up to 1, and the seed."""

    shares: Floats
    seed: int


def checked_plan(shares: Sequence[float] | None, seed: int | None, *, used: bool) -> Plan:
    """From two or three fractions or percentages. They are refused if no split is to be made."""
    if not used and (shares is not None or seed is not None):
        raise InputError("shares and seed are only for the export of a split.")
    given = _USUAL_SHARES if shares is None else shares
    if isinstance(given, str) or not np.iterable(given) or len(given := list(given)) not in (2, 3):
        raise checks.refusal("shares", "two numbers for train and test, or three for train, val and test", shares)
    numbers = np.array([checks.real_number("A share", share, 0, 100) for share in given])
    if not np.isclose(numbers.sum(), [1, 100], rtol=0.011).any():  # 0.33 three times will do
        raise InputError(f"The shares add up to {numbers.sum():g}. Make that 1, or 100.")
    fractions = (numbers if len(numbers) == 3 else np.insert(numbers, 1, 0)) / numbers.sum()
    return Plan(fractions, 0 if seed is None else checks.whole_number("seed", seed, 0))


def split_table(catalog: Catalog, placed: Iterable[tuple[Record, str]]) -> Table:
    """A row for each file, with its part."""
    rows = ((file.region, (as_path(file.path), part, file.label)) for file, part in placed)
    return with_regions(catalog, ("path", "split", "label"), rows)


def divided(
    catalog: Catalog, wanted: Filter, kin: Pairs, overlapping: Pairs, plan: Plan, notes: Notes
) -> list[tuple[Record, str]]:
    """The part of each file that passes. A pair of items that are `kin` gets one part, as do a picture's tiles.

    So does an `overlapping` pair, unless it is in a chain that no part has room for. The first of them are kept best.
    Whatever falls short of the plan is added to `notes`.
    """
    with catalog.database.transaction(write=False):
        files, live = catalog.items.records(wanted), catalog.items.live().tolist()
    # Contents are numbered in the order of their hashes, so the split does not depend on the order of indexing.
    content_of = {file.item: file.content for file in files}
    contents = dict.fromkeys(content_of[item] for item in live if item in content_of)
    numbers = {content: number for number, content in enumerate(contents)}

    def numbered(pairs: Pairs) -> Ints:
        passing = (pair for pair in pairs if all(item in content_of for item in pair))
        return np.array([[numbers[content_of[item]] for item in pair] for pair in passing], np.int64).reshape(-1, 2)

    rows = np.array([numbers[file.content] for file in files], np.int64)
    families = _components(len(numbers), numbered(kin))
    links = families[numbered(overlapping)]
    chains = chains_that_fit(np.bincount(families[rows]), links, plan.shares)
    groups = chains[families[rows]]
    classes = {label: number for number, label in enumerate(sorted({file.label or "" for file in files}))}
    class_of = np.array([classes[file.label or ""] for file in files], np.int64)
    parts = assign(groups, class_of, *plan)
    part_of = np.zeros(len(chains), np.int64)
    part_of[families[rows]] = parts
    parted = links[part_of[links[:, 0]] != part_of[links[:, 1]]]
    _warn(int(np.isin(families[rows], parted).sum()), groups, parts, plan.shares, notes)
    asked = {part: name for part, name in enumerate(_NAMES) if plan.shares[part]}
    places = _places(np.bincount(class_of), plan.shares)
    for note in lacking_classes(list(classes), class_of, groups, parts, places, asked):
        notes.warn(note)
    return [(file, _NAMES[part]) for file, part in zip(files, parts, strict=True)]


def _components(count: int, links: Ints) -> Ints:
    from scipy import sparse
    from scipy.sparse.csgraph import connected_components

    graph = sparse.coo_array((np.ones(len(links)), tuple(links.T)), shape=(count, count))
    return np.asarray(connected_components(graph, directed=False)[1], np.int64)


def chains_that_fit(sizes: Ints, links: Ints, shares: Floats) -> Ints:
    """A chain, numbered from 0, for each family of so many files. Linked families share one where there is room.

    Chains are placed from the largest down. One that no part has room for is cut into pieces that any part could take,
    which are joined by the earliest links.
    """
    chains = _components(len(sizes), links)
    totals, room = np.bincount(chains, sizes), shares[shares > 0] * sizes.sum()
    slack, is_cut = max(room.min() / 2, _SHORT_CHAIN), np.zeros(len(totals), bool)
    for chain in np.argsort(-totals, kind="stable")[: np.count_nonzero(totals > slack)]:
        is_cut[chain] = totals[chain] > room.max() + slack
        room[room.argmax()] -= 0 if is_cut[chain] else totals[chain]
    if not is_cut.any():
        return chains
    from scipy.cluster.hierarchy import DisjointSet

    loose = is_cut[chains[links[:, 0]]]
    pieces, weights, kept = DisjointSet(np.unique(links[loose]).tolist()), sizes.tolist(), ~loose
    for at, (first, second) in zip(np.flatnonzero(loose), links[loose].tolist(), strict=True):
        if not pieces.connected(first, second) and (size := weights[pieces[first]] + weights[pieces[second]]) <= slack:
            kept[at] = pieces.merge(first, second)
            weights[pieces[first]] = size
    return _components(len(sizes), links[kept])


def _warn(parted: int, groups: Ints, parts: Ints, shares: Floats, notes: Notes) -> None:
    """Say so if overlapping pictures had to be parted, or if keeping a group together has starved a part."""
    counts = np.bincount(parts, minlength=len(shares))
    if parted:
        notes.warn(
            "Overlapping pictures form a chain that is too long for any part, so it was cut. "
            f"At least {counted(parted, 'picture')} share a large part with one in another part of the split. "
            "To avoid that, split by scene before cutting it into tiles."
        )
    for name, count, due in zip(_NAMES, counts.tolist(), shares * len(parts), strict=True):
        if count + 1 < due / 2:
            most = np.bincount(groups).max()
            notes.warn(
                f"Only {count:,} of the {len(parts):,} pictures are in {name}, since up to {most:,} belong together."
            )


def assign(groups: Ints, classes: Ints, shares: Floats, seed: int) -> Ints:
    """A part for each file, the same throughout its group. Groups and classes are numbered from 0.

    Each class has so many places in each part. The largest groups go first, each to a part that is drawn from those
    that still have room for it, with a chance in proportion to that room.
    """
    rng = np.random.default_rng(seed)
    room = _places(np.bincount(classes), shares).tolist()
    members: dict[int, Counter[int]] = defaultdict(Counter)
    for group, number in zip(groups.tolist(), classes.tolist(), strict=True):
        members[group][number] += 1
    sizes = np.bincount(groups)
    order, draws = np.lexsort((rng.random(len(sizes)), -sizes)), rng.random(len(sizes))
    allowed, parts = np.flatnonzero(shares).tolist(), np.zeros(len(sizes), np.int64)
    for group, draw in zip(order.tolist(), draws.tolist(), strict=True):
        own = members[group]
        free = {part: sum(room[number][part] for number in own) for part in allowed}
        fitting = [part for part in allowed if all(room[number][part] >= own[number] for number in own)]
        chosen, left = max(allowed, key=free.__getitem__), draw * sum(free[part] for part in fitting)
        for part in fitting:
            if (left := left - free[part]) < 0:
                chosen = part
                break
        parts[group] = chosen
        for number, count in own.items():
            room[number][chosen] -= count
    return parts[groups]


def _places(sizes: Ints, shares: Floats) -> Ints:
    """(classes, parts): each class's share of each part, rounded so that the totals stay right too.

    Every class has a place in train, if there is such a part.
    """
    places, owed = np.zeros((len(sizes), len(shares)), np.int64), np.where(shares > 0, 0.0, -np.inf)
    for own, size in zip(places, sizes, strict=True):
        own[:] = np.floor(size * shares + 1e-9)
        own[0] = max(own[0], min(size, shares[0] > 0))
        owed += size * shares - own
        rounded_up = np.argsort(-owed, kind="stable")[: size - own.sum()]
        own[rounded_up] += 1
        owed[rounded_up] -= 1
    return places
