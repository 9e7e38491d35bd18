"""Running the checks of an audit, and making one list of what they find.

Every picture is judged against the whole collection. Filters only say which findings are wanted. Leaks and
conflicts go by files, since tiles that are alike say nothing of them.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np

from pixkin import checks
from pixkin.arrays import Ints
from pixkin.audit import kinship, outliers
from pixkin.audit.findings import KINDS, LISTED_FROM, Finding, Findings
from pixkin.audit.linked_names import linked_names, passing_names
from pixkin.audit.quality import Inspection
from pixkin.cache import Cache
from pixkin.factors.search_space import SAMPLE
from pixkin.labels.split_folders import beside_parts, parts_of
from pixkin.learning.model import Ground
from pixkin.paths import as_path
from pixkin.progress import Progress
from pixkin.search.space import read_in_parts
from pixkin.store.filters import EVERYTHING, WHOLE, Filter
from pixkin.store.items import Record

_RUINED_FROM = 0.65  # the score of a fault whose measure is under about 60% of its limit
_NO_CLASSES = "the pictures do not have labels of two classes"
_NO_SPLIT = "no folders such as train and test stand side by side"


def checked_kinds(kinds: str | Iterable[str] | None) -> tuple[str, ...]:
    """The kinds that a caller asked for, in the order of the list."""
    if kinds is None:
        return KINDS
    given = [kinds] if isinstance(kinds, str) or not np.iterable(kinds) else list(kinds)
    if not (chosen := {checks.choice("A kind", kind, KINDS) for kind in given}):
        raise checks.refusal("kinds", "at least one kind, or None for all", kinds)
    return tuple(kind for kind in KINDS if kind in chosen)


def audit(cache: Cache, wanted: Filter, kinds: tuple[str, ...], least: float, progress: Progress) -> Findings:
    """The findings of these `kinds` that score at least `least`, about the files that pass `wanted`."""
    catalog = cache.catalog
    with catalog.database.transaction(write=False):
        every = catalog.items.records()
        passing = every if wanted is EVERYTHING else catalog.items.records(wanted)
        items = catalog.items.live()
        tiles = [file for file in every if file.region]
        wholes = catalog.items.records(WHOLE) if tiles else every
        passing_wholes = catalog.items.records(catalog.items.by_files(wanted)) if tiles else passing
    # A picture's own faults are listed once for each file. Findings about pairs go by every name that a file has.
    links = linked_names(catalog, wholes, progress) if {"leak", "conflict"} & set(kinds) else []
    files, names = _by_item(every), _by_item(wholes + links)
    passing_links = passing_names(catalog, links, catalog.items.by_files(wanted))
    folders = {file.folder for file in wholes + links}
    parts = parts_of(folders)
    unchecked = {} if parts else {"leak": _NO_SPLIT}
    if len({file.label for file in every} - {None}) < 2:
        unchecked |= {"conflict": _NO_CLASSES, "mislabelled": _NO_CLASSES}
    if len(items) < outliers.FEWEST:
        unchecked["odd"] = f"that takes at least {outliers.FEWEST} pictures"
    due = {kind for kind in kinds if kind not in unchecked and (passing or passing_links)}
    found, skipped = list[Finding](), []

    if due - {"leak"}:
        is_tile = np.isin(items, [tile.item for tile in tiles])
        for own in filter(len, (items[~is_tile], items[is_tile])):  # each kind has its own sharpness
            inspection = Inspection(catalog, own, files, progress)
            found += inspection.findings(passing, min(least, LISTED_FROM))
            skipped += inspection.skipped
    # A fault explains why a picture is odd, and a bad one leaves too little of it to doubt its label by.
    faulty = {each.id for each in found if each.score >= LISTED_FROM}
    ruined = {each.id for each in found if each.score >= _RUINED_FROM}
    if "odd" in due:
        found += _odd(cache, items[~np.isin(items, list(faulty))], files, least, progress)
    if due & {"leak", "conflict", "mislabelled"}:
        kin = kinship.find_kin(cache, EVERYTHING, progress, related="leak" in due)
        skipped += kin.skipped
        found += kinship.leaks(names, parts, kin)
        if due & {"conflict", "mislabelled"}:
            found += _about_labels(cache, files, names, ruined, kin, least, progress)

    named = passing_wholes + passing_links
    paths = None if wanted is EVERYTHING else {as_path(file.path) for file in named}
    passing_tiles = [file.item for file in passing if file.region]
    listed = set(passing_tiles)

    def is_wanted(each: Finding) -> bool:
        in_file = paths is None or not paths.isdisjoint((each.path, each.other))
        return each.kind in due and each.score >= least and in_file and (not each.region or each.id in listed)

    return Findings(
        filter(is_wanted, found),
        len(passing_wholes) + len({file.item for file in passing_links} - {file.item for file in passing_wholes}),
        {kind: unchecked[kind] for kind in kinds if kind in unchecked},
        [each for each in skipped if paths is None or each.path in paths] + kinship.never_read(catalog, wanted),
        beside_parts(folders, parts) if "leak" in due else [],
        len(passing_tiles),
    )


def audit_with_report(
    cache: Cache, wanted: Filter, kinds: tuple[str, ...], least: float, target: Path, progress: Progress
) -> Findings:
    """The same, also written as a web page. A target that cannot be used is refused before the work begins."""
    from pixkin.audit.page import as_page
    from pixkin.export.writing import writing_page

    with writing_page(cache.catalog, target) as page:
        found = audit(cache, wanted, kinds, least, progress)
        page.write(as_page(cache.catalog, found, kinds, progress))
    return found


def _by_item(files: Iterable[Record]) -> dict[int, list[Record]]:
    found = defaultdict(list)
    for file in files:
        found[file.item].append(file)
    return found


def _odd(
    cache: Cache, items: Ints, files: Mapping[int, list[Record]], least: float, progress: Progress
) -> list[Finding]:
    if 2 * len(items) < outliers.FEWEST:  # nearly all are faulty
        return []
    scores = outliers.odd_scores(items, cache.catalog.values, cache.catalog.descriptor.blocks, progress)
    return [
        Finding.of(file, "odd", scores[row], "far from even the pictures that are most like it")
        for row in np.flatnonzero(scores >= least)
        for file in files[int(items[row])]
    ]


def _about_labels(
    cache: Cache,
    files: Mapping[int, list[Record]],
    names: Mapping[int, list[Record]],
    ruined: set[int],
    kin: kinship.Kin,
    least: float,
    progress: Progress,
) -> list[Finding]:
    """Conflicts and wrong labels."""
    labels = {item: label for item, own in files.items() if (label := own[0].label) and item not in ruined}
    doubts = _doubts(cache, labels, progress)
    found = list(kinship.conflicts(names, kin, {item: chance for item, (chance, _) in doubts.items()}))
    # Copies with different labels cast doubt on each other. The one that is doubted less is left in peace.
    trusted = {each.other.id for each in found if each.other}
    return found + [
        Finding.of(file, "mislabelled", chance, f"labelled {file.label}, but looks like {other}", other)
        for item, (chance, other) in doubts.items()
        if chance >= least and item not in trusted
        for file in files[item]
    ]


def _doubts(cache: Cache, labels: Mapping[int, str], progress: Progress) -> dict[int, tuple[float, str]]:
    """By item, the chance that its label is wrong and the likeliest other one."""
    from pixkin.audit import label_noise

    if not (space := cache.space(progress)):
        return {}
    in_order = space.items(space.tree.root.members)
    items = in_order[np.isin(in_order, list(labels))]
    names = sorted({labels[item] for item in items.tolist()})
    if len(names) < 2:
        return {}
    progress("Checking labels", 0, None)
    factors = Ground.of(space, cache.catalog.descriptor.blocks).basis.factors
    variances = factors.linear(space.read(space.sample if len(space.sample) > 1 else items[:SAMPLE])).var(axis=0)
    features = np.empty((len(items), len(variances)), np.float16)  # halves the memory of a large collection
    for positions, values in read_in_parts(space.read, items, "Placing images", progress):
        features[positions] = label_noise.kernel_features(factors.linear(values), variances)
    numbers = {name: number for number, name in enumerate(names)}
    chances, others = label_noise.doubts(features, np.array([numbers[labels[item]] for item in items]), progress)
    return {
        item: (chance, names[other])
        for item, chance, other in zip(items.tolist(), chances.tolist(), others.tolist(), strict=True)
    }
