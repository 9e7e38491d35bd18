"""Sources and groups of related pictures, as callers get them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

from pixkin.copies.keeping import ordered_files
from pixkin.copies.keypoint_index import Answer, KeypointIndex, files_by_item
from pixkin.copies.related import Relative
from pixkin.copies.sources import find_sources
from pixkin.errors import InputError
from pixkin.explore.listing import as_matches, as_members
from pixkin.images.regions import Region
from pixkin.indexing.given_pictures import Source
from pixkin.learning.predictor import Predictor
from pixkin.progress import Progress
from pixkin.results import Group, Groups, Matches
from pixkin.search.matching import own_files
from pixkin.search.queries import image_of, region_of
from pixkin.store.catalog import Catalog
from pixkin.store.filters import WHOLE, Filter


def only_example(like: Sequence[Source], unlike: Sequence[Source]) -> Source:
    """The one picture whose source is wanted. Raises InputError for any other query."""
    if unlike:
        raise InputError("A search by source takes no counter-example. Leave out unlike.")
    if len(like) != 1:
        raise InputError(f"A search by source takes one picture, not {len(like):,}. Search for each in turn.")
    return like[0]


def source_matches(
    index: KeypointIndex,
    model: Predictor | None,
    example: Source,
    region: Region | None,
    wanted: Filter,
    progress: Progress,
    *,
    k: int,
    distinct: bool,
) -> Matches:
    """Up to `k` files that the example was made from, without its own, each with the region that it shows."""
    catalog, is_own = index.catalog, own_files([example])
    wanted, region = catalog.items.by_files(wanted), region_of(example, region)
    origins = find_sources(index, image_of(catalog, example), region, wanted, k + 1, progress)  # one may be its own
    files = files_by_item(catalog, [origin.record.item for origin in origins], wanted)
    found = []
    for origin in origins:
        others = [file for file in files.get(origin.record.item, []) if file.status() and not is_own(file)]
        found += [(file, origin) for file in others[: 1 if distinct else None]]
    del found[k:]
    matches = as_matches([(file, round(origin.score, 6)) for file, origin in found], model)
    placed = (replace(match, region=origin.region) for match, (_, origin) in zip(matches, found, strict=True))
    return Matches(placed, origins.unread)


def as_groups(catalog: Catalog, found: Answer[list[Relative]]) -> Groups:
    """The related groups. No file in them is spare."""
    ordered = _as_copies_are(catalog, found)
    entries = [
        (record, words.split(", ") if place else [], False, 0)
        for group in ordered
        for place, (record, words) in enumerate(group)
    ]
    members, groups = iter(as_members(catalog, entries)), Groups(skipped=found.unread)
    for group in ordered:
        paths = [member.record.item_path for member in group]
        groups.append(Group(paths, False, paths[0], list(islice(members, len(paths))), related=True))
    return groups


def _as_copies_are(catalog: Catalog, groups: Sequence[list[Relative]]) -> list[list[Relative]]:
    """The groups, with the files that have the same bytes in the order that they have as exact copies."""
    same = defaultdict(list)
    for record, _ in (member for group in groups for member in group):
        same[record.item].append(record)
    repeated = {item: records for item, records in same.items() if len(records) > 1}
    for item, files in ordered_files(catalog, repeated, set()).items():
        ranks = {file.record.path: rank for rank, file in enumerate(files)}
        same[item].sort(key=lambda record: ranks.get(record.path, len(ranks)))  # a link comes after its target
    turns = {item: iter(records) for item, records in same.items()}
    ordered = [[Relative(next(turns[record.item]), words) for record, words in group] for group in groups]
    return sorted(ordered, key=lambda group: group[0].record.path)


def is_current(catalog: Catalog, found: Answer[list[Relative]]) -> bool:
    """Whether every grouped file is as it was, and every unread one is still away."""
    unread = {failure.path for failure in found.unread}
    files = catalog.items.records(WHOLE) if unread else []
    is_back = any(file.item_path in unread and file.status() for file in files)
    return not is_back and all(member.record.status() for group in found for member in group)
