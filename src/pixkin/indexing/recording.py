"""Having files read, and storing what was found. Workers read; only the calling thread writes."""

import logging
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from typing import TypeVar

from pixkin.images.decode import DECODER_VERSION
from pixkin.indexing.arrivals import as_known_now
from pixkin.indexing.reading import Held, Reading
from pixkin.indexing.scanning import Job
from pixkin.indexing.workers import Workforce, readings
from pixkin.paths import is_gone, is_within_any
from pixkin.progress import Progress
from pixkin.results import IndexReport
from pixkin.store import snapshots
from pixkin.store.catalog import Catalog
from pixkin.store.files import Entry
from pixkin.text import counted

T = TypeVar("T")

COMMIT_SECONDS = 1.0  # the most work that a kill loses; a commit costs a few milliseconds


@contextmanager
def in_batches(store: Callable[[list[T]], None]) -> Iterator[Callable[[T], None]]:
    """A function that gathers results. They go to `store` every `COMMIT_SECONDS`, and when the block ends or fails."""
    batch: list[T] = []
    due = time.monotonic() + COMMIT_SECONDS

    def add(result: T) -> None:
        nonlocal batch, due
        batch.append(result)
        if time.monotonic() >= due:
            full, batch = batch, []  # first, so that a batch which fails is not stored again
            store(full)
            due = time.monotonic() + COMMIT_SECONDS

    try:
        yield add
    finally:
        store(batch)


class Recorder:
    """Stores the readings of `jobs` in short transactions, so that searches are hardly held up.

    `scope` holds the folders that were scanned. The files are counted in `report`.
    """

    def __init__(self, catalog: Catalog, scope: Sequence[bytes], report: IndexReport, jobs: list[Job]) -> None:
        self._catalog, self._scope, self._report, self._jobs = catalog, scope, report, jobs
        self._old = catalog.contents.with_sizes({job.stamp.size for job in jobs})
        self._ids = {content.hash: content.id for content in self._old}
        self._last_old = max(self._ids.values(), default=0)
        self._outdated = {content.hash for content in self._old if content.decoder < DECODER_VERSION}
        self._grids = catalog.tiles.grids(self._ids.values())
        self._looked_for: set[int] = set()
        self._highest_band, self._lacking_bands = max(catalog.settings.bands, default=0), 0

    def run(self, needs: Mapping[int, Sequence[int]] | None, workforce: Workforce, progress: Progress) -> None:
        """`needs` gives, for a known content, the positions of the catalog's tables that it is missing from.

        With None, every file is read as if it were new.
        """
        jobs, descriptors = self._jobs, [table.descriptor for table in self._catalog.tables]
        known: dict[int, dict[bytes, Held]] = {}
        for content in self._old:
            if needs is not None:
                tiles = self._grids[content.id].choice if content.id in self._grids else None
                known.setdefault(content.size, {})[content.hash] = Held(
                    content.decoder, needs.get(content.id, ()), tiles
                )
        progress("Describing", 0, len(jobs))
        bands = self._catalog.settings.bands or None
        results = readings(jobs, descriptors, known, workforce, self._catalog.database, bands)
        with closing(results), in_batches(self._store) as add:
            for done, result in enumerate(results, 1):
                add(result)
                progress("Describing", done, len(jobs))
        if self._lacking_bands:
            text = "There is no band %s in %s, whose own colours are used."
            logging.getLogger("pixkin").info(text, self._highest_band, counted(self._lacking_bands, "picture"))

    def _store(self, batch: list[tuple[Job, Reading | None]]) -> None:
        files = self._catalog.files
        read = [(job, reading) for job, reading in batch if reading]
        for job, each in read:
            if each.problem:
                each.problem = as_known_now(job.path, each.problem)
        with self._catalog.database.transaction():
            files.set_missing([job.id for job, reading in batch if job.id and not reading], True)
            self._store_contents({reading.hash: reading for _, reading in read if reading.hash and reading.facts})
            entries = [
                Entry(
                    job.folder,
                    job.name,
                    job.stamp,
                    self._ids[each.hash] if each.hash else None,
                    each.problem,
                    each.retry,
                )
                for job, each in read
            ]
            self._count([(job, entry.content) for (job, _), entry in zip(read, entries, strict=True) if entry.content])
            self._report.described_anew += sum(
                bool(each.values or each.grid) and each.hash in self._outdated and job.content == entry.content
                for (job, each), entry in zip(read, entries, strict=True)
            )
            files.put(entries)
            self._catalog.settings.file_revision += 1

    def _store_contents(self, found: dict[bytes, Reading]) -> None:
        catalog = self._catalog
        self._ids |= catalog.contents.put({digest: each.facts for digest, each in found.items() if each.facts})
        # Nobody expects a choice of bands to apply to grey or RGB pictures.
        counts = (each.facts.metadata.bands for each in found.values() if each.facts and (each.values or each.grid))
        self._lacking_bands += sum(3 < count < self._highest_band for count in counts)
        items = catalog.items.whole(self._ids[digest] for digest in found)
        for position, table in enumerate(catalog.tables):
            table.put(
                [
                    (items[self._ids[digest]], reading.values[position])
                    for digest, reading in found.items()
                    if position in reading.values
                ]
            )
        for digest, reading in found.items():
            content = self._ids[digest]
            if reading.grid:
                catalog.tiles.begin(content, reading.grid)
                self._grids[content] = reading.grid
            elif reading.values and (content in self._grids or reading.small_for):
                catalog.tiles.make_whole(content, reading.small_for)
                self._grids.pop(content, None)
        if any(reading.values and digest in self._outdated for digest, reading in found.items()):
            snapshots.drop_all(catalog.database)

    def _count(self, pictures: list[tuple[Job, int]]) -> None:
        files, report = self._catalog.files, self._report
        # A picture under a new name may have come from a folder that this run does not scan.
        arrivals = {content for job, content in pictures if job.content != content and content <= self._last_old}
        others = files.with_contents(sorted(arrivals - self._looked_for))
        self._looked_for |= arrivals
        unscanned = (file for file in others if not file.missing and not is_within_any(file.folder, self._scope))
        files.set_missing([file.id for file in unscanned if is_gone(file.path)], True)
        for job, content in pictures:
            was_missing = content in arrivals and job.content != content and files.take_missing(content)
            if job.content == content:
                report.unchanged += 1
            elif job.content:
                report.changed += 1
            elif was_missing:
                report.moved += 1
            else:
                report.added += 1
