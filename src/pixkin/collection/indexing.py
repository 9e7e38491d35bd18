"""Bringing the catalog up to date with folders. Workers read; only this thread writes."""

import os
import time
from collections.abc import Sequence
from contextlib import closing

from pixkin.collection.edits import carry_labels
from pixkin.collection.reading import Reading, read_file
from pixkin.collection.results import Failure, IndexReport, as_path
from pixkin.collection.scanning import Job, is_gone, scan
from pixkin.images.finder import is_within
from pixkin.parallel import ordered_map
from pixkin.progress import Progress
from pixkin.store.catalog import Catalog
from pixkin.store.vectors import drop_other_tables

_COMMIT_SECONDS = 1.0


def index(catalog: Catalog, folders: Sequence[bytes], workers: int | None, progress: Progress) -> IndexReport:
    """Scan `folders`, or all known ones. The caller holds the writer's lock."""
    database, files = catalog.database, catalog.files
    with database.transaction():
        files.add_roots(folders)
        if not all(table.exists() for table in catalog.tables):
            for table in catalog.tables:
                table.create()
            database.set_setting("describing", True)
    scope = [root for root in files.roots() if not folders or any(is_within(root, top) for top in folders)]
    undescribed: set[int] = set()
    if database.setting("describing"):  # a new or revised descriptor: stored contents may lack it
        undescribed = undescribed.union(*(table.lacking() for table in catalog.tables))
        scope = files.roots() if undescribed else scope
    found = scan(files, scope, undescribed, progress)
    with database.transaction():
        files.set_missing(found.gone, True)
        files.set_missing(found.returned, False)
        files.set_inodes(found.inodes)

    report = IndexReport(unchanged=found.unchanged)
    if found.jobs:
        _Recorder(catalog, scope, report, undescribed).run(found.jobs, workers, progress)
    with database.transaction():
        carry_labels(catalog)
        if database.setting("describing") and not any(table.lacking() for table in catalog.tables):
            drop_other_tables(database, catalog.tables)
            database.set_setting("describing", False)
        known = database.setting("unreadable") or {}
        unreadable = {path: why for path, why in known.items() if not _in(os.fsencode(path), scope)}
        unreadable |= {os.fsdecode(path): why for path, why in found.unreadable.items()}
        database.set_setting("unreadable", unreadable)
    outermost = [top for top in scope if not any(top != other and is_within(top, other) for other in scope)]
    report.missing = sum(files.count(missing=True, under=top) for top in outermost)
    report.failed = [failure for failure in failures(catalog) if _in(os.fsencode(failure.path), scope)]
    return report


def failures(catalog: Catalog) -> list[Failure]:
    """The files and folders that could not be read when they were last scanned."""
    folders = [(os.fsencode(path), why) for path, why in (catalog.database.setting("unreadable") or {}).items()]
    return [Failure(as_path(path), why) for path, why in sorted(folders + catalog.files.failures())]


def _in(path: bytes, scope: Sequence[bytes]) -> bool:
    return any(is_within(path, top) for top in scope)


class _Recorder:
    """Has files read, and stores the results in short transactions, so that readers are hardly held up."""

    def __init__(self, catalog: Catalog, scope: Sequence[bytes], report: IndexReport, undescribed: set[int]) -> None:
        self._catalog, self._scope, self._report = catalog, scope, report
        self._undescribed = undescribed
        self._looked_for: set[int] = set()

    def run(self, jobs: list[Job], workers: int | None, progress: Progress) -> None:
        self._ids = self._catalog.files.hashes({job.stamp[0] for job in jobs})
        self._last_old = max(self._ids.values(), default=0)
        self._described = {digest for digest, content in self._ids.items() if content not in self._undescribed}
        descriptors = [table.descriptor for table in self._catalog.tables]

        def read(job: Job) -> tuple[Job, Reading | None]:
            return job, read_file(os.path.join(job.folder, job.name), descriptors, self._described)

        batch: list[tuple[Job, Reading | None]] = []
        due = time.monotonic() + _COMMIT_SECONDS
        progress("Describing", 0, len(jobs))
        with closing(ordered_map(read, jobs, workers)) as results:
            try:
                for done, result in enumerate(results, 1):
                    batch.append(result)
                    if time.monotonic() >= due:
                        full, batch = batch, []
                        self._store(full)
                        due = time.monotonic() + _COMMIT_SECONDS
                    progress("Describing", done, len(jobs))
            finally:
                self._store(batch)

    def _store(self, batch: list[tuple[Job, Reading | None]]) -> None:
        files = self._catalog.files
        read = [(job, reading) for job, reading in batch if reading]
        described = {reading.hash: reading for _, reading in read if reading.hash and reading.values}
        with self._catalog.database.transaction():
            files.set_missing([job.id for job, reading in batch if job.id and not reading], True)
            self._ids |= files.add_contents(
                {digest: reading.size for digest, reading in described.items() if digest not in self._ids}
            )
            for part, table in enumerate(self._catalog.tables):
                table.put([(self._ids[digest], reading.values[part]) for digest, reading in described.items()])
            contents = [self._ids[reading.hash] if reading.hash else None for _, reading in read]
            self._count([(job, content) for (job, _), content in zip(read, contents, strict=True) if content])
            folders = {path: files.folder_id(path) for path in dict.fromkeys(job.folder for job, _ in read)}
            files.put(
                (folders[job.folder], job.name, job.stamp, content, reading.problem, reading.retry)
                for (job, reading), content in zip(read, contents, strict=True)
            )
        self._described.update(described)

    def _count(self, pictures: list[tuple[Job, int]]) -> None:
        files, report = self._catalog.files, self._report
        # A picture under a new name may have come from a folder that this run does not scan.
        arrivals = {content for job, content in pictures if not job.content and content <= self._last_old}
        others = files.with_contents(sorted(arrivals - self._looked_for))
        self._looked_for |= arrivals
        files.set_missing(
            [file.id for file in others if not _in(file.folder, self._scope) and is_gone(file.path)], True
        )
        for job, content in pictures:
            if job.content == content:
                report.unchanged += 1
            elif job.content:
                report.changed += 1
            elif content in arrivals and job.id is None and files.take_missing(content):
                report.moved += 1
            else:
                report.added += 1
