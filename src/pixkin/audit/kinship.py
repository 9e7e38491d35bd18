"""Findings about pairs: copies with different labels, and kin on both sides of a split."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import pairwise
from typing import NamedTuple

from pixkin.audit.findings import Finding
from pixkin.audit.linked_names import path_passes
from pixkin.cache import Cache
from pixkin.labels.split_folders import Part
from pixkin.paths import as_path
from pixkin.progress import Progress
from pixkin.results import Failure
from pixkin.store.catalog import Catalog
from pixkin.store.filters import Filter
from pixkin.store.items import Record

_SAME_BYTES, _COPY, _RELATED, _OVERLAPPING = 1.0, 0.9, 0.7, 0.6  # scores, which put the closer kinship first
_WORDS = {
    _SAME_BYTES: "the same file as",
    _COPY: "a copy of",
    _RELATED: "related to",
    _OVERLAPPING: "shares a large part with",
}


class Kin(NamedTuple):
    """Groups of items that are near copies, pairs of related ones, and the files that could not be compared.

    `overlapping` pairs are not related but share a large part, and those that share most come first.
    """

    copies: list[list[int]]
    related: list[tuple[int, int]]
    overlapping: list[tuple[int, int]]
    skipped: list[Failure]

    def pairs(self) -> list[tuple[int, int]]:
        """Enough pairs to connect all copies and related pictures."""
        return [*(pair for group in self.copies for pair in pairwise(group)), *self.related]


def find_kin(cache: Cache, wanted: Filter, progress: Progress, *, related: bool) -> Kin:
    """The copies among the files that pass `wanted`, and if asked, the related and the overlapping pictures."""
    found = cache.copies(wanted, progress)
    skipped = [Failure(file.item_path, reason) for file, reason in found.unreadable.items()]
    skipped += [Failure(file.item_path, "it is not there as it was indexed") for file in found.absent]
    skipped += never_read(cache.catalog, wanted)
    copies = [[copy.item for copy in group] for group in found.near]
    if not related or not (space := cache.space(progress)):
        return Kin(copies, [], [], skipped)
    from pixkin.copies.pairs import kin_pairs

    pairs = kin_pairs(cache.keypoints(), space, wanted, progress)
    named = {each.path for each in skipped}
    skipped += [each for each in pairs.unread if each.path not in named]
    overlapping = sorted((pair for pair in pairs if pair.shared), key=lambda pair: -(pair.shared or 0))
    return Kin(copies, [pair[:2] for pair in pairs if not pair.shared], [pair[:2] for pair in overlapping], skipped)


def never_read(catalog: Catalog, wanted: Filter) -> list[Failure]:
    """The files that `index` could not read. They have no label or date, so only their folders and names count."""
    return [Failure(as_path(path), reason) for path, reason in catalog.files.failures() if path_passes(path, wanted)]


def leaks(files: Mapping[int, list[Record]], parts: Mapping[bytes, Part], kin: Kin) -> Iterator[Finding]:
    """One finding for each file that has kin in an earlier part of its split. It names the closest of them."""
    families: list[tuple[float, Iterable[int]]] = [(_SAME_BYTES, [item]) for item in files if len(files[item]) > 1]
    families += [*((_COPY, group) for group in kin.copies), *((_RELATED, pair) for pair in kin.related)]
    families += [(_OVERLAPPING, pair) for pair in kin.overlapping]
    reported: set[Record] = set()
    for score, items in families:
        splits = defaultdict(list)
        for file in (file for item in items for file in files.get(item, ()) if file.folder in parts):
            splits[parts[file.folder].split].append(file)
        for members in splits.values():
            first = min(members, key=lambda file: (parts[file.folder].rank, file.path))
            earliest = parts[first.folder]
            for file in members:
                if (own := parts[file.folder]).rank > earliest.rank and file not in reported:
                    reported.add(file)
                    reason = f"in {own.name}, and {_WORDS[score]} one in {earliest.name}"
                    yield Finding.of(file, "leak", score, reason, other=first)


def conflicts(files: Mapping[int, list[Record]], kin: Kin, doubt: Mapping[int, float]) -> Iterator[Finding]:
    """One finding for each file whose class differs from that of its most trusted copy. `doubt` is by item."""
    names = {name.casefold(): name for own in files.values() if (name := own[0].label)}
    grouped = {item for group in kin.copies for item in group}
    alone = [[item] for item in files if len(files[item]) > 1 and item not in grouped]
    for group in (*kin.copies, *alone):
        stated = {item: _classes_of(files[item], names) for item in group if item in files}
        members = [member for own in stated.values() for member in own]
        if len({name for _, name in members}) < 2:
            continue
        trusted, right = min(members, key=lambda each: (each[0].label != each[1], doubt.get(each[0].item, 0)))
        for file, name in members:
            if name != right:
                score = _SAME_BYTES if file.item == trusted.item else _COPY
                reason = f"{name}, but {_WORDS[score]} one in {right}"
                yield Finding.of(file, "conflict", score, reason, right, trusted)


def _classes_of(files: list[Record], names: Mapping[str, str]) -> list[tuple[Record, str]]:
    """The class that is stated for each of an item's files, where one is.

    Exact copies share one label, or get none from their folders if those disagree. So where they lie in the folders
    of different classes, it is the folders that state their classes.
    """
    named = [(file, name) for file in files if (name := _class_folder(file, names))]
    if len({name for _, name in named}) > 1:
        return named
    return [(file, file.label) for file in files if file.label]


def _class_folder(file: Record, names: Mapping[str, str]) -> str | None:
    folders = reversed(os.fsdecode(file.folder).casefold().split(os.sep))
    return next((names[folder] for folder in folders if folder in names), None)
