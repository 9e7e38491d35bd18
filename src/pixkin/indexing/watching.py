"""Keeping a collection up to date with its folders, for as long as a program runs.

The system's events only say when to look. A look is a scan that writes nothing, so an event about a file that does not
matter changes nothing, and a lost event is made up for by the next look. Looks also come at intervals, since network
drives send no events. What a look finds is recorded a moment later, except for the files that have changed again
by then, which are still being written. One that only stalls is read, and `arrivals` says what is made of its failure.
"""

import logging
import math
import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from typing import TypeAlias

from pixkin.errors import BusyError
from pixkin.images.formats import HEAD_BYTES, sniff, suffix_of
from pixkin.indexing.exclusions import Exclusions
from pixkin.indexing.failures import overdue
from pixkin.indexing.finding import named_as_image, outermost
from pixkin.indexing.folder_events import FolderEvents
from pixkin.indexing.scanning import Job, Scan, scan
from pixkin.paths import IGNORE_MARK, is_within, is_within_any, reachable
from pixkin.progress import silent
from pixkin.results import IndexReport
from pixkin.store.catalog import Catalog
from pixkin.store.lock import is_being_changed

# All in seconds.
_QUIET = 0.5  # a look waits for such a pause in the events, so that a burst of files is one scan
_LONGEST_WAIT = 10  # but no longer than this, or a steady stream of files would never be indexed
_SETTLED = 2  # a file must stay the same for so long. FAT keeps times in steps of 2 seconds
_INTERVAL, _INTERVAL_WITHOUT_EVENTS = 30, 5
# A large or slow folder is looked at less often: these are the most of the time that is spent on looking.
_IDLE_SHARE, _SHARE_WITHOUT_EVENTS, _BUSY_SHARE = 0.005, 0.03, 0.25

Rescan: TypeAlias = Callable[[Sequence[bytes], Callable[[Job], bool]], IndexReport]
"""Scans some known folders, and reads only the files that pass the test."""


@dataclass
class _Top:
    """A known folder that lies in no other. `roots` has it and the known folders in it, with their options."""

    roots: dict[bytes, str]
    device_and_inode: tuple[int, int] | None
    folders: set[bytes] = field(default_factory=set)
    is_new: bool = True
    due: float = 0
    latest: float = math.inf  # how far events may put off the look
    rested: float = 0

    def look_after(self, seconds: float) -> None:
        now = time.monotonic()
        self.latest = min(self.latest, now + _LONGEST_WAIT)
        self.due = max(self.rested, min(now + seconds, self.latest))


def watch(
    catalog: Catalog, first: Callable[[], IndexReport] | None, record: Rescan, stop: threading.Event
) -> Iterator[IndexReport]:
    """Yield the report of `first`, then that of each `record` that a change calls for, until `stop` is set."""
    if first and (report := _when_free(first, catalog, stop)):
        yield report
    with closing(FolderEvents(stop)) as events:
        yield from _Watcher(catalog, record, events, stop).run()


def _when_free(index: Callable[[], IndexReport], catalog: Catalog, stop: threading.Event) -> IndexReport | None:
    while not stop.is_set():
        try:
            return index()
        except BusyError:
            logging.getLogger("pixkin").info("Waiting for another pixkin that is writing to the collection.")
            while not stop.wait(_QUIET) and is_being_changed(catalog.database):
                pass
    return None


class _Watcher:
    def __init__(self, catalog: Catalog, record: Rescan, events: FolderEvents, stop: threading.Event) -> None:
        self._catalog, self._record, self._events, self._stop = catalog, record, events, stop
        self._tops: dict[bytes, _Top] = {}

    def run(self) -> Iterator[IndexReport]:
        while not self._stop.is_set():
            self._follow_roots()
            due = [top for top in self._tops.values() if top.due <= time.monotonic()]
            if due and (report := self._catch_up(due)):
                yield report
            self._hear(self._events.wait())

    def _follow_roots(self) -> None:
        """Start afresh on a folder that is new, has other options, or was unplugged, plugged in or replaced."""
        roots, before = self._catalog.files.root_options(), self._tops
        self._tops = {}
        for path in outermost(roots):
            top = _Top({root: roots[root] for root in roots if is_within(root, path)}, _device_and_inode(path))
            old = before.get(path)
            same = old and (old.roots, old.device_and_inode) == (top.roots, top.device_and_inode)
            self._tops[path] = old if old and same else top

    def _hear(self, paths: set[bytes] | None) -> None:
        exclusions = Exclusions(self._catalog.files.exclusions() if paths else None)
        for top in self._tops.values():
            if paths is None or any(_may_matter(path, top.folders, exclusions) for path in paths):
                top.look_after(_QUIET)

    def _catch_up(self, due: list[_Top]) -> IndexReport | None:
        fresh = any(top.is_new for top in due)
        looks = [(top, self._look(top)) for top in due]
        folders = set[bytes]().union(*(top.folders for top in self._tops.values()))
        if self._events.follow(list(self._tops), folders, anew=fresh):
            for top in self._tops.values():  # for what happened while nothing was listening
                top.look_after(_SETTLED)
        changed = [top for top, found in looks if self._differs(top, found)]
        if not changed or self._stop.wait(_SETTLED):
            return None
        seen = {(job.path, job.stamp[:3]) for _, found in looks for job in found.jobs}

        def is_settled(job: Job) -> bool:
            if not (settled := (job.path, job.stamp[:3]) in seen):
                for top in changed:
                    top.look_after(_SETTLED)
            return settled

        scope = [root for top in changed for root in top.roots]
        return _when_free(lambda: self._record(scope, is_settled), self._catalog, self._stop)

    def _look(self, top: _Top) -> Scan:
        began = time.monotonic()
        found = scan(self._catalog.files, list(top.roots), (), silent)
        now = time.monotonic()
        interval, share = (
            (_INTERVAL_WITHOUT_EVENTS, _SHARE_WITHOUT_EVENTS) if self._events.failed else (_INTERVAL, _IDLE_SHARE)
        )
        top.folders, top.is_new, top.latest = found.folders, False, math.inf
        top.rested, top.due = began + (now - began) / _BUSY_SHARE, now + max(interval, (now - began) / share)
        return found

    def _differs(self, top: _Top, found: Scan) -> bool:
        """A file that failed and has not changed is no reason to scan, and nor is one that is no picture.

        The exception is one that was taken to be arriving, and has stayed as it is for too long to be that.
        """
        unreadable = map(os.fsencode, self._catalog.settings.unreadable)
        return (
            bool(found.gone or found.returned)
            or found.unreadable.keys() != {path for path in unreadable if is_within_any(path, top.roots)}
            or any(job.id not in found.repeats and _may_be_picture(job) for job in found.jobs)
            or any(is_within_any(path, top.roots) for path in overdue(self._catalog))
        )


def _device_and_inode(folder: bytes) -> tuple[int, int] | None:
    try:
        status = os.stat(reachable(folder))
    except OSError:
        return None
    return status.st_dev, status.st_ino


def _may_matter(path: bytes, folders: set[bytes], exclusions: Exclusions) -> bool:
    """Whether an event is worth a look. A picture with the ending of another format waits for the next interval."""
    folder, name = os.path.split(path)
    if path in folders or folder not in folders:
        return path in folders
    rules = exclusions.in_folder(folder)
    if os.path.isdir(reachable(path)):
        return rules.wants_folder(name)
    return name == os.fsencode(IGNORE_MARK) or (rules.wants_file(name) and (named_as_image(name) or b"." not in name))


def _may_be_picture(job: Job) -> bool:
    if job.content or named_as_image(job.name):
        return True
    try:
        with open(reachable(job.path), "rb") as file:
            return bool(sniff(file.read(HEAD_BYTES), suffix_of(job.name)))
    except OSError:
        return False
