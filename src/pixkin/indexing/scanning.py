"""Comparing folders with the catalog, to find what must be read."""

import os
from collections.abc import Container, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pixkin.errors import reason_for
from pixkin.indexing.finding import walk
from pixkin.paths import Stamp, is_gone, is_within_any, same_file
from pixkin.progress import Progress
from pixkin.store.files import Files


class Job(NamedTuple):
    """A file to read, with its id and content if the catalog has it."""

    folder: bytes
    name: bytes
    stamp: Stamp
    id: int | None = None
    content: int | None = None

    @property
    def path(self) -> bytes:
        return os.path.join(self.folder, self.name)


@dataclass
class Scan:
    jobs: list[Job] = field(default_factory=list)
    unchanged: int = 0
    gone: list[int] = field(default_factory=list)
    returned: list[int] = field(default_factory=list)
    inodes: list[tuple[int, int]] = field(default_factory=list)
    unreadable: dict[bytes, str] = field(default_factory=dict)


def scan(files: Files, scope: Sequence[bytes], undescribed: Container[int], progress: Progress) -> Scan:
    """Walk the folders in `scope`. Changes nothing."""
    result = Scan()
    unvisited = {path: number for top in scope for path, number in files.folders_under(top).items()}
    unmatched: dict[bytes, dict[bytes, tuple[Any, ...]]] = {}
    found = 0
    for listing in walk(scope):
        if listing.folder in unvisited:
            unmatched[listing.folder] = files.records(unvisited.pop(listing.folder))
        records = unmatched.get(listing.folder, {})
        for name, stamp in listing.files.items():
            record = records.pop(name, None)
            if record is None:
                result.jobs.append(Job(listing.folder, name, stamp))
                continue
            _, _, _, inode, number, content, missing, retry, _ = record
            if record[:3] != stamp[:3] or retry or content in undescribed:
                result.jobs.append(Job(listing.folder, name, stamp, number, content))
                continue
            result.unchanged += content is not None
            if missing:
                result.returned.append(number)
            if inode != stamp[3]:  # some drives number their files anew at every mount
                result.inodes.append((number, stamp[3]))
        result.unreadable |= {path: reason_for(error) for path, error in listing.unreadable.items()}
        found += len(listing.files)
        progress("Looking for files", found, None)

    # A known folder that is not there at all counts as unplugged, whichever folders were asked for.
    for root in files.roots():
        if not is_within_any(root, scope) and is_gone(root):
            unvisited |= files.folders_under(root)
    unmatched |= {path: files.records(number) for path, number in unvisited.items()}
    for folder, records in unmatched.items():
        if records and not is_within_any(folder, result.unreadable):
            result.gone += [
                record[4]
                for name, record in records.items()
                if not record[6] and os.path.join(folder, name) not in result.unreadable
            ]
    result.jobs = _without_aliases(files, scope, result.jobs)
    return result


def _without_aliases(files: Files, scope: Sequence[bytes], jobs: list[Job]) -> list[Job]:
    """Drop new names of files that a folder outside this scan already holds."""
    if not jobs or all(is_within_any(root, scope) for root in files.roots()):
        return jobs
    elsewhere = {
        file.inode: file.path
        for file in files.with_inodes(job.stamp[3] for job in jobs if job.id is None)
        if not is_within_any(file.folder, scope)
    }
    return [job for job in jobs if job.stamp[3] not in elsewhere or not same_file(elsewhere[job.stamp[3]], job.path)]
