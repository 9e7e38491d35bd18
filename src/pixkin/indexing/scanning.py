"""Comparing folders with the catalog, to find what must be read."""

import os
from collections import Counter
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from pixkin.errors import reason_for
from pixkin.images.formats import unread_kind
from pixkin.indexing.exclusions import Exclusions
from pixkin.indexing.finding import named_as_image, walk
from pixkin.indexing.tile_choices import choice_for
from pixkin.paths import Stamp, is_gone, is_within_any, same_file
from pixkin.progress import Progress
from pixkin.store.files import File, Files
from pixkin.store.tiles import TileChoice


class Job(NamedTuple):
    """A file to read, with its id and content if the catalog has it, and the `tiles` that are asked for."""

    folder: bytes
    name: bytes
    stamp: Stamp
    id: int | None = None
    content: int | None = None
    tiles: TileChoice | None = None

    @property
    def path(self) -> bytes:
        """The file's whole path."""
        return os.path.join(self.folder, self.name)


@dataclass
class Scan:
    """How the disk differs from the catalog. `gone`, `returned` and `inodes` hold the ids of files.

    `passed_over` are known files that are still there, but are hidden or excluded now. `placeholders` counts the images
    that are only in the cloud, and `unread` the files of each kind that holds pictures but is not read.
    `fitted` counts the files and folders that each of the user's patterns left out. `folders` are all that were
    entered, and `repeats` the ids of the files among the jobs that have not changed since they were last read.
    """

    jobs: list[Job] = field(default_factory=list)
    unchanged: int = 0
    gone: list[int] = field(default_factory=list)
    returned: list[int] = field(default_factory=list)
    inodes: list[tuple[int, int]] = field(default_factory=list)
    unreadable: dict[bytes, str] = field(default_factory=dict)
    passed_over: list[File] = field(default_factory=list)
    placeholders: int = 0
    unread: Counter[str] = field(default_factory=Counter)
    fitted: Counter[str] = field(default_factory=Counter)
    folders: set[bytes] = field(default_factory=set)
    repeats: set[int] = field(default_factory=set)


def scan(files: Files, scope: Sequence[bytes], wanted: Container[int | None], progress: Progress) -> Scan:
    """Walk the folders in `scope`. A file is to be read if it is new or changed, or its content is `wanted`."""
    exclusions, choices = Exclusions(files.exclusions()), files.tile_choices()
    result = Scan(fitted=exclusions.fitted)
    unvisited = {path: number for top in scope for path, number in files.folders_under(top).items()}
    unseen: dict[bytes, dict[bytes, File]] = {}
    found, passed_over = 0, set[bytes]()
    for listing in walk(scope, exclusions):
        if listing.folder in unvisited:
            unseen[listing.folder] = files.in_folder(unvisited.pop(listing.folder))
        known, tiles = unseen.get(listing.folder, {}), choice_for(listing.folder, choices)
        for name, stamp in listing.files.items():
            file = known.pop(name, None)
            if not (file and file.content) and (kind := unread_kind(name)):
                result.unread[kind] += 1
            if file is None:
                result.jobs.append(Job(listing.folder, name, stamp, tiles=tiles))
                continue
            size, mtime, ctime, inode = stamp
            same = (file.size, file.mtime, file.ctime) == (size, mtime, ctime)
            if not same or file.retry or file.content in wanted:
                if same and not file.missing:
                    result.repeats.add(file.id)
                result.jobs.append(Job(listing.folder, name, stamp, file.id, file.content, tiles))
                continue
            result.unchanged += file.content is not None
            if file.missing:
                result.returned.append(file.id)
            if file.inode != inode:  # some drives number their files anew at every mount
                result.inodes.append((file.id, inode))
        for name in listing.placeholders:  # one that was indexed before it left for the cloud stays as it is
            file = known.pop(name, None)
            result.unchanged += bool(file and file.content and not file.missing)
            result.placeholders += named_as_image(name) and (file is None or file.missing)
        passed_over.update(listing.passed_over)
        result.unreadable |= {path: reason_for(error) for path, error in listing.unreadable.items()}
        if listing.folder not in passed_over and listing.folder not in listing.unreadable:
            result.folders.add(listing.folder)
        found += len(listing.files)
        progress("Looking for files", found, None)

    # A known folder that is not there at all counts as unplugged, whichever folders were asked for.
    for root in files.roots():
        if not is_within_any(root, scope) and is_gone(root):
            unvisited |= files.folders_under(root)
    unseen |= {path: files.in_folder(number) for path, number in unvisited.items()}
    for folder, known in unseen.items():
        if known and not is_within_any(folder, result.unreadable):
            absent = [file for file in known.values() if file.path not in result.unreadable]
            all_passed_over = not passed_over.isdisjoint(_with_parents(folder))
            result.passed_over += [file for file in absent if all_passed_over or file.path in passed_over]
            result.gone += [file.id for file in absent if not file.missing]
    result.jobs = _without_aliases(files, scope, result.jobs)
    return result


def _with_parents(folder: bytes) -> Iterator[bytes]:
    yield folder
    while (parent := os.path.dirname(folder)) != folder:
        yield (folder := parent)


def _without_aliases(files: Files, scope: Sequence[bytes], jobs: list[Job]) -> list[Job]:
    """Drop new names of files that a folder outside this scan already holds."""
    if not jobs or all(is_within_any(root, scope) for root in files.roots()):
        return jobs
    elsewhere = {
        file.inode: file.path
        for file in files.with_inodes(job.stamp.inode for job in jobs if job.id is None)
        if not is_within_any(file.folder, scope)
    }
    return [
        job for job in jobs if job.stamp.inode not in elsewhere or not same_file(elsewhere[job.stamp.inode], job.path)
    ]
