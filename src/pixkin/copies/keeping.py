"""Which file of a group to keep, and which could go, by what is on the disk now."""

import filecmp
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

import numpy as np

from pixkin.checks import path_of
from pixkin.copies.companions import Companions, Contents
from pixkin.copies.places import Places
from pixkin.errors import InputError
from pixkin.explore.listing import as_members
from pixkin.images.formats import suffix_of
from pixkin.indexing.finding import named_as_image
from pixkin.indexing.locating import PathLike
from pixkin.paths import as_path, reachable
from pixkin.progress import Progress
from pixkin.results import Failure, Group, Groups, SparePaths
from pixkin.store.catalog import Catalog
from pixkin.store.items import Record
from pixkin.text import printable

Identity = tuple[int, int | bytes]  # of a file or folder, under whatever name
_Entry = tuple[Record, list[str], bool, int]  # a member, its differences, whether it is spare, and the bytes to be won

_NOT_AS_INDEXED = "it is unplugged, gone, kept only in the cloud, or changed since the last scan"


class Copy(NamedTuple):
    """An item of a near group, and how it differs from the group's first. With `doubts`, it is not spare."""

    item: int
    differences: tuple[str, ...] = ()
    same_pixels: bool = False
    doubts: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Found:
    """What a search for copies found.

    `files` has, by item, the candidates that were as they were indexed, and `absent` has the others. Each of the
    `near` groups has its best item first.
    """

    files: dict[int, list[Record]]
    absent: list[Record]
    near: list[list[Copy]] = field(default_factory=list)
    unreadable: dict[Record, str] = field(default_factory=dict)

    @classmethod
    def of(cls, candidates: Iterable[Record]) -> "Found":
        """Sort these files by whether they are as they were indexed. Nothing stale may be in a group."""
        found = cls({}, [])
        for file in candidates:
            (found.files.setdefault(file.item, []) if file.status() else found.absent).append(file)
        return found

    def is_current(self) -> bool:
        """Whether a new search would meet the same files."""
        present = all(file.status() for files in self.files.values() for file in files)
        return present and not self.unreadable and not any(file.status() for file in self.absent)


def _identity(path: bytes, status: os.stat_result) -> Identity:
    return status.st_dev, status.st_ino or os.path.realpath(path)  # some network drives number no files


def kept_folders(folders: PathLike | Iterable[PathLike] | None) -> set[Identity]:
    """The folders of a `keep_under`, and whatever a link in them leads to.

    A mistyped folder would protect nothing, so it raises InputError.
    """
    kept: set[Identity] = set()
    given = folders if np.iterable(folders) and not isinstance(folders, str | bytes) else [folders]
    for folder in () if folders is None else given:
        if not os.path.isdir(path := os.fsencode(path_of("keep_under", folder))):
            raise InputError(f"There is no folder {os.fsdecode(path)} to keep. Check the path.")
        links = (
            link
            for parent, folders_below, names in os.walk(path)
            for name in folders_below + names
            if os.path.islink(link := os.path.join(parent, name)) and os.path.exists(link)
        )
        kept.update(_identity(each, os.stat(each)) for each in (path, *links))
    return kept


class _File(NamedTuple):
    """A file on the disk, under one of its names. It is `kept` if any of them is in a kept folder."""

    record: Record
    kept: bool
    is_link: bool
    has_link: bool  # a symbolic link in the indexed folders leads to it
    spare_bytes: int
    companions: list[bytes] | None  # None if they could not be looked for
    places: Mapping[str | bytes, str]
    is_astray: bool  # it is not in a folder that is named after its label
    standing: tuple[object, ...]  # the same for pictures that belong together, so that they stay or go together


class _Disk:
    """Tells files from their names. Folders go by identity too, so that a link or another spelling changes nothing."""

    def __init__(self, catalog: Catalog, kept: set[Identity]) -> None:
        self._kept, self._companions, self._places = kept, Companions(catalog.files.roots()), Places(catalog)
        self._targets = {os.path.realpath(link) for link in self._companions.links()}
        self._folders: dict[bytes, bool] = {}

    def _is_kept(self, folder: bytes) -> bool:
        if folder not in self._folders:
            try:
                own = _identity(folder, os.stat(reachable(folder))) in self._kept
            except OSError:
                own = True  # when in doubt, nothing is spare
            parents = {os.path.dirname(folder), os.path.dirname(os.path.realpath(folder))} - {folder}
            self._folders[folder] = own
            self._folders[folder] = own or any(map(self._is_kept, parents))
        return self._folders[folder]

    def _standing(self, record: Record) -> tuple[object, ...]:
        """The more files belong together, the better, and then the older and the shorter the first picture's path."""
        pictures = [record.path, *filter(named_as_image, self._companions.of(record.path) or ())]
        files = {each for picture in pictures for each in (picture, *(self._companions.of(picture) or ()))}
        first, mtime = min(pictures), record.mtime
        if first != record.path:
            with suppress(OSError):
                mtime = os.stat(reachable(first)).st_mtime_ns
        return -len(files), mtime // 10**9, len(first), first

    def files(self, records: Sequence[Record]) -> list[_File]:
        """The distinct files that these records of one item name, the one to keep first."""
        names = defaultdict(list)
        for record in records:
            if status := record.status():
                path, is_link = record.path, os.path.islink(reachable(record.path))
                identity, places = _identity(path, status), (path, os.path.realpath(path)) if is_link else (path,)
                kept = bool(self._kept) and (
                    identity in self._kept or any(self._is_kept(os.path.dirname(place)) for place in places)
                )
                size = 0 if is_link or status.st_nlink > 1 else record.size
                is_astray = not self._places.is_class_folder(record.folder, record.label)
                around = self._companions.of(path), self._places.of(record.folder), is_astray, self._standing(record)
                has_link = bool(self._targets) and not is_link and os.path.realpath(path) in self._targets
                names[identity].append(_File(record, kept, is_link, has_link, size, *around))
        files = []
        for same in names.values():
            first = min(same, key=_preference)
            has_link = not first.is_link and any(name.is_link or name.has_link for name in same)
            files.append(first._replace(kept=any(name.kept for name in same), has_link=has_link))
        return sorted(files, key=_preference)


def _preference(file: _File) -> tuple[object, ...]:
    """Of equal files, the first by this order stays."""
    count, *age = file.standing
    return (
        file.is_link,
        not file.kept,
        not file.has_link,
        count,
        file.is_astray,
        not file.places,
        *age,
        file.record.path,
    )


def ordered_files(
    catalog: Catalog, records: Mapping[int, Sequence[Record]], kept: set[Identity]
) -> dict[int, list[_File]]:
    """For each item, the distinct files that its records name, the one to keep first."""
    if not records:
        return {}
    disk, labels = _Disk(catalog, kept), catalog.annotations.labels_of(records)  # the records may be older than they
    return {item: disk.files([each._replace(label=labels.get(item)) for each in own]) for item, own in records.items()}


def _has_more_tags(file: Record, other: Record) -> bool:
    return bool((file.taken and not other.taken) or (file.camera and file.camera != other.camera))


def _named(companion: bytes, file: _File) -> str:
    """Its path from the folder that holds both."""
    return printable(os.fsdecode(os.path.relpath(companion, os.path.commonpath([companion, file.record.folder]))))


class _Stayers:
    """The companions and the places of those files of a group that stay."""

    def __init__(self, best: _File) -> None:
        self._companions = Contents()
        self._places: set[str | bytes] = set()
        self._borrowed: set[bytes] = set()  # companions in a parallel folder
        self._endings = {suffix_of(each) for each in best.companions or ()}
        self.add(best)

    def add(self, file: _File) -> None:
        self._companions.update(file.companions or ())
        self._borrowed.update(each for each in file.companions or () if os.path.dirname(each) != file.record.folder)
        self._places.update(file.places)

    def lack(self, file: _File) -> Iterator[str]:
        """In words, what would be lost with this file."""
        if file.companions is None:
            yield "may have a companion file"
        elif own := next((each for each in file.companions if each not in self._companions), None):
            if suffix_of(own) in self._endings and not named_as_image(own):
                yield f"its companion file {_named(own, file)} differs from the best's"
            else:
                yield f"has the companion file {_named(own, file)}"
        elif shared := self._borrowed.intersection(file.companions):  # nothing shows whose of the two it is
            yield f"has the companion file {_named(min(shared), file)}"
        if name := next((name for place, name in file.places.items() if place not in self._places), None):
            yield f"is in {printable(name)} while the best is not"


def _reasons_to_keep(file: _File, best: Record) -> Iterator[str]:
    if _has_more_tags(file.record, best):
        yield "has camera data that the best lacks"
    if (label := file.record.label) not in (None, best.label):
        yield f"is labelled {label} while the best is {'not' if best.label is None else f'labelled {best.label}'}"
    if file.has_link:
        yield "a link leads to it"


def _entries(members: Sequence[tuple[_File, Sequence[str], Sequence[str]]]) -> list[_Entry]:
    """From each file of a group, the best first, with its differences and the doubts about it."""
    best, stayers = members[0][0], _Stayers(members[0][0])
    entries: list[_Entry] = [(best.record, [], False, 0)]
    for file, differences, doubts in members[1:]:
        reasons = dict.fromkeys([*doubts, *_reasons_to_keep(file, best.record), *stayers.lack(file)])
        is_bare = _has_more_tags(best.record, file.record) and not _has_more_tags(file.record, best.record)
        words, spare = [*differences, *["without the camera's data"] * is_bare, *reasons], not (file.kept or reasons)
        entries.append((file.record, words, spare, file.spare_bytes * spare))
        if not spare:
            stayers.add(file)
    return entries


def _near_group(members: list[tuple[_File, Copy]]) -> list[_Entry]:
    """A kept file takes the lead only from one that has the same pixels and no more tags."""
    best = leader = members[0][0]
    if not best.kept:
        equals = (file for file, copy in members if copy.same_pixels and file.kept and not file.is_link)
        leader = next((file for file in equals if not _has_more_tags(best.record, file.record)), best)
    entries = []
    for file, copy in sorted(members, key=lambda member: member[0] is not leader):
        words = ("same pixels",) if file is best else copy.differences
        if leader is not best:  # the formats were named against the former best
            words = tuple(word for word in words if not word.startswith("saved as")) or ("slightly different pixels",)
        entries.append((file, words, copy.doubts))
    return _entries(entries)


def _keep_together(groups: list[list[_Entry]], files: Iterable[_File]) -> None:
    """Keep each spare file that belongs with a picture that stays, such as a mask whose photo has no copy."""
    spare = {record.path for group in groups for record, _, is_spare, _ in group if is_spare}
    bound = [(file, each) for file in files for each in file.companions or () if named_as_image(each)]
    reasons: dict[bytes, str] = {}
    while held := {
        file.record.path: _named(each, file) for file, each in bound if file.record.path in spare and each not in spare
    }:
        spare -= held.keys()
        reasons |= held
    for group in groups:
        for at, (record, words, is_spare, _) in enumerate(group):
            if is_spare and record.path in reasons:
                group[at] = record, [*words, f"belongs with {reasons[record.path]}"], False, 0


def arrange(catalog: Catalog, found: Found, kept: set[Identity]) -> Groups:
    """The exact groups, then the near ones.

    A near group has the first file of each of its items. So its best is never spare in an exact group either.
    """
    grouped = {copy.item for group in found.near for copy in group}
    records = {item: own for item, own in found.files.items() if len(own) > 1 or item in grouped}
    files = ordered_files(catalog, records, kept)
    exact = [_entries([(file, ["same bytes"], ()) for file in same]) for same in files.values() if same]
    near = [
        _near_group([(files[copy.item][0], copy) for copy in group if files[copy.item]])
        for group in found.near
        if files[group[0].item]
    ]
    groups = [
        group
        for kind in (exact, near)
        for group in sorted((group for group in kind if len(group) > 1), key=lambda group: group[0][0].path)
    ]
    _keep_together(groups, (file for same in files.values() for file in same))
    members = iter(as_members(catalog, [entry for group in groups for entry in group]))
    reasons = dict.fromkeys(found.absent, _NOT_AS_INDEXED) | found.unreadable
    result = Groups(skipped=(Failure(as_path(file.path), reason) for file, reason in reasons.items()))
    for group in groups:
        paths = [record.item_path for record, *_ in group]
        result.append(Group(paths, paths[0].id == paths[1].id, paths[0], list(islice(members, len(paths)))))
    return result


def spare_paths(groups: Groups, progress: Progress) -> SparePaths:
    """The spare files of groups that were just found. Exact copies are compared byte by byte first.

    A file's size and time, by which a scan knows it, can stay the same while its bytes change.
    """
    spare = SparePaths(skipped=groups.skipped)
    doubtful = set()  # items whose files differ, so that the one which was compared may not be the one in a group
    filecmp.clear_cache()
    for done, group in enumerate(groups):
        progress("Checking files", done, len(groups))
        for path, member in zip(group.paths[1:], group.members[1:], strict=True):
            if group.exact and not _same_bytes(group.best, path):
                doubtful.add(path.id)
                spare.skipped.append(Failure(path, f"it could not be shown to equal {group.best}"))
            elif member.spare and (group.exact or not doubtful & {path.id, group.best.id}):
                spare.append(path)
                spare.spare_bytes += member.spare_bytes
    return spare


def _same_bytes(first: PathLike, second: PathLike) -> bool:
    try:
        return filecmp.cmp(reachable(os.fsencode(first)), reachable(os.fsencode(second)), shallow=False)
    except OSError:
        return False
