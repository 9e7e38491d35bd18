"""Bringing the catalog up to date with folders. Workers read; only this thread writes."""

import os
import time
from collections.abc import Sequence
from concurrent.futures import Executor
from contextlib import closing

from pixkin.descriptors.protocol import Descriptor
from pixkin.errors import CollectionError
from pixkin.indexing.edits import carry_labels
from pixkin.indexing.reading import Reading
from pixkin.indexing.scanning import Job, scan
from pixkin.indexing.workers import readings
from pixkin.paths import as_path, is_gone, is_within, is_within_any
from pixkin.progress import Progress
from pixkin.results import Failure, IndexReport
from pixkin.store.catalog import Catalog, identity
from pixkin.store.vectors import drop_other_tables

_COMMIT_SECONDS = 1.0


def index(
    catalog: Catalog, folders: Sequence[bytes], workers: int | None, executor: Executor | None, progress: Progress
) -> IndexReport:
    """Scan `folders`, or all known ones. The caller holds the writer's lock."""
    database, files = catalog.database, catalog.files
    new = [table for table in catalog.tables if not table.exists()]
    with database.transaction():
        files.add_roots(folders)
        for table in new:
            table.create()
        describing = [*(database.setting("describing") or []), *(table.fingerprint for table in new)]
        database.set_setting("describing", describing)
    undescribed = catalog.lacking()
    scope = [root for root in files.roots() if undescribed or not folders or is_within_any(root, folders)]
    found = scan(files, scope, undescribed, progress)
    with database.transaction():
        files.set_missing(found.gone, True)
        files.set_missing(found.returned, False)
        files.set_inodes(found.inodes)

    report = IndexReport(unchanged=found.unchanged)
    if found.jobs:
        _Recorder(catalog, scope, report, found.jobs).run(undescribed, workers, executor, progress)
    with database.transaction():
        carry_labels(catalog)
        if describing and not catalog.lacking():
            drop_other_tables(database, catalog.tables, namesakes_only=True)
            complete = {table.fingerprint for table in catalog.tables}
            database.set_setting("describing", [mark for mark in describing if mark not in complete])
        known = database.setting("unreadable") or {}
        unreadable = {path: why for path, why in known.items() if not is_within_any(os.fsencode(path), scope)}
        unreadable |= {os.fsdecode(path): why for path, why in found.unreadable.items()}
        database.set_setting("unreadable", unreadable)
    outermost = [top for top in scope if not any(top != other and is_within(top, other) for other in scope)]
    report.missing = sum(files.count(missing=True, under=top) for top in outermost)
    report.failed = [failure for failure in failures(catalog) if is_within_any(os.fsencode(failure.path), scope)]
    return report


def change_descriptor(
    catalog: Catalog, descriptor: Descriptor, workers: int | None, executor: Executor | None, progress: Progress
) -> IndexReport:
    """Describe every file anew, then go over at one stroke. Until then the old descriptor is kept up too."""
    both = Catalog(catalog.database, descriptor)
    wanted = list(both.tables)
    both.tables += [old for old in catalog.parts if all(old.descriptor.name != new.descriptor.name for new in wanted)]
    report = index(both, [], workers, executor, progress)
    if lacking := both.lacking(both.files.live_contents()):
        raise CollectionError(f"{len(lacking):,} pictures could not be read, so the descriptor stays. See: pixkin info")
    with catalog.database.transaction():
        catalog.database.set_setting("descriptor", identity(descriptor))
        drop_other_tables(catalog.database, wanted)
    catalog.use(descriptor)
    return report


def failures(catalog: Catalog) -> list[Failure]:
    """The files and folders that could not be read when they were last scanned."""
    folders = [(os.fsencode(path), why) for path, why in (catalog.database.setting("unreadable") or {}).items()]
    return [Failure(as_path(path), why) for path, why in sorted(folders + catalog.files.failures())]


class _Recorder:
    """Has files read, and stores the results in short transactions, so that readers are hardly held up."""

    def __init__(self, catalog: Catalog, scope: Sequence[bytes], report: IndexReport, jobs: list[Job]) -> None:
        self._catalog, self._scope, self._report, self._jobs = catalog, scope, report, jobs
        self._old = catalog.files.hashes({job.stamp[0] for job in jobs})
        self._ids = {digest: content for digest, content, _ in self._old}
        self._last_old = max(self._ids.values(), default=0)
        self._looked_for: set[int] = set()

    def run(
        self, undescribed: dict[int, list[int]], workers: int | None, executor: Executor | None, progress: Progress
    ) -> None:
        jobs, descriptors = self._jobs, [table.descriptor for table in self._catalog.tables]
        known: dict[int, dict[bytes, Sequence[int]]] = {}
        for digest, content, size in self._old:
            known.setdefault(size, {})[digest] = undescribed.get(content, ())
        batch: list[tuple[Job, Reading | None]] = []
        due = time.monotonic() + _COMMIT_SECONDS
        progress("Describing", 0, len(jobs))
        with closing(readings(jobs, descriptors, known, workers, executor)) as results:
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
                table.put(
                    [
                        (self._ids[digest], each.values[part])
                        for digest, each in described.items()
                        if part in each.values
                    ]
                )
            contents = [self._ids[reading.hash] if reading.hash else None for _, reading in read]
            self._count([(job, content) for (job, _), content in zip(read, contents, strict=True) if content])
            folders = {path: files.folder_id(path) for path in dict.fromkeys(job.folder for job, _ in read)}
            files.put(
                (folders[job.folder], job.name, job.stamp, content, reading.problem, reading.retry)
                for (job, reading), content in zip(read, contents, strict=True)
            )

    def _count(self, pictures: list[tuple[Job, int]]) -> None:
        files, report = self._catalog.files, self._report
        # A picture under a new name may have come from a folder that this run does not scan.
        arrivals = {content for job, content in pictures if not job.content and content <= self._last_old}
        others = files.with_contents(sorted(arrivals - self._looked_for))
        self._looked_for |= arrivals
        files.set_missing(
            [file.id for file in others if not is_within_any(file.folder, self._scope) and is_gone(file.path)], True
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
