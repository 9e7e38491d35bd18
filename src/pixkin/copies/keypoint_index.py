"""A collection's keypoints: found at first use, stored, and kept in step with its files.

They are of whole pictures, never of tiles. Each picture's keypoints are stored as soon as they are found, so an
interrupted run loses little. A snapshot holds their inverted file. Pictures that came since get a small one in memory,
until there are enough for a new snapshot.
"""

import threading
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import numpy as np

from pixkin.arrays import Floats, Ints
from pixkin.copies import keypoints as finder
from pixkin.copies.keypoints import Keypoints
from pixkin.copies.miniatures import Miniature
from pixkin.copies.postings import Postings
from pixkin.copies.views import View, one_opencv_thread
from pixkin.errors import CollectionError, ImageError
from pixkin.factors.algebra import chunks
from pixkin.images.decode import DECODER_VERSION
from pixkin.parallel import one_blas_thread, ordered_map
from pixkin.progress import Progress, silent
from pixkin.results import Failure
from pixkin.store.catalog import Catalog
from pixkin.store.filters import EVERYTHING, WHOLE, Filter
from pixkin.store.items import Record
from pixkin.store.keypoint_table import KeypointTable
from pixkin.store.lock import writer_lock
from pixkin.store.snapshots import Snapshot

T = TypeVar("T")

_BATCH = 128  # pictures whose keypoints are stored together
_MOST_CHANGES = 2000  # pictures that may come or go before a new snapshot, or a tenth of them if that is fewer


class Answer(list[T]):
    """What was found. `unread` lists the files that might have added to it, but could not be read."""

    def __init__(self, found: Iterable[T] = (), unread: Iterable[Failure] = ()) -> None:
        super().__init__(found)
        self.unread = sorted(set(unread), key=lambda failure: failure.path)


class Features(NamedTuple):
    """What is stored of one picture."""

    keypoints: Keypoints
    miniature: Miniature

    @classmethod
    def of(cls, view: View) -> "Features":
        """Those of a picture."""
        return cls(finder.find_keypoints(view, finder.STORED)[0], Miniature.of(view))

    def to_bytes(self) -> bytes:
        """As they are stored."""
        return self.miniature.to_bytes() + self.keypoints.to_bytes()

    @classmethod
    def from_bytes(cls, data: bytes) -> "Features":
        """The reverse of `to_bytes`."""
        miniature, end = Miniature.from_bytes(data)
        return cls(Keypoints.from_bytes(data[end:]), miniature)


@dataclass(frozen=True)
class _Filed:
    """`complete_at` is the revision of the files at which no picture was lacking, or -1."""

    postings: Postings
    complete_at: int


KEYPOINTS = Snapshot("keypoints", _Filed, 2)


def files_by_item(catalog: Catalog, items: Ints | list[int], wanted: Filter) -> dict[int, list[Record]]:
    """The files that pass, for each of these items that has any."""
    files = defaultdict(list)
    for record in catalog.items.records(wanted.narrowed(items)):
        files[record.item].append(record)
    return dict(files)


def failures(files: list[Record], error: ImageError) -> list[Failure]:
    """One for each of an item's files."""
    return [Failure(file.item_path, str(error.__cause__ or error)) for file in files]


class Voters:
    """The inverted files of one moment, narrowed to the pictures that pass a filter."""

    def __init__(self, parts: list[Postings], items: Ints | None) -> None:
        self._parts = [(part, np.ones(len(part.items), bool) if items is None else part.flags(items)) for part in parts]

    def leading(self, keypoints: Keypoints, margins: Floats | None, count: int, own: int = 0) -> dict[int, float]:
        """The items with the most votes, best first, with those votes."""
        votes = [part.votes(keypoints, margins, allowed, own) for part, allowed in self._parts]
        items, weights = map(np.concatenate, zip(*votes, strict=True))
        found: dict[int, float] = {}
        for at in np.argsort(-weights, kind="stable"):
            if len(found) == count:
                break
            found.setdefault(int(items[at]), float(weights[at]))
        return found


class KeypointIndex:
    """The keypoints of one collection. Making one costs nothing, and it may be used from several threads."""

    def __init__(self, catalog: Catalog) -> None:
        self.catalog = catalog
        self._lock = threading.Lock()
        self._recipe, self._revision = "", -1
        self._table = KeypointTable(catalog.database, self._recipe)
        self._unstored: dict[int, bytes] = {}
        self._filed: _Filed | None = None
        self._parts: list[Postings] = []
        self._lacking: Ints = np.zeros(0, np.int64)
        self._live: Ints | None = None  # None if that is every item in the parts

    def keypoints(self, items: Ints | list[int]) -> dict[int, Keypoints]:
        """The keypoints of those of these items that have been read."""
        return {item: features.keypoints for item, features in self.features(items).items()}

    def features(self, items: Ints | list[int]) -> dict[int, Features]:
        """The same, each with its miniature."""
        rows = self._table.get(items)
        rows |= {item: self._unstored[item] for item in map(int, items) if item in self._unstored}
        return {item: Features.from_bytes(data) for item, data in rows.items()}

    def voters(self, wanted: Filter = EVERYTHING, progress: Progress = silent) -> tuple[Voters, list[Failure]]:
        """Catch up with the pictures that pass `wanted`. Also returns those of them that cannot be read yet."""
        with self._lock:
            settings = self.catalog.settings
            recipe, revision = f"{finder.VERSION} {DECODER_VERSION} {settings.bands}", settings.file_revision
            if recipe != self._recipe:
                self._table, self._unstored = KeypointTable(self.catalog.database, recipe), {}
                self._recipe, self._revision, self._filed = recipe, -1, None
            if revision != self._revision:
                self._follow(revision, progress)
            passing = self.catalog.items.passing(wanted)
            due = self._lacking if passing is None else np.intersect1d(self._lacking, passing)
            unread, added = self._read(due, progress)
            if added:
                self._follow(revision, progress)
            return Voters(self._parts, self._live if passing is None else passing), unread

    def _follow(self, revision: int, progress: Progress) -> None:
        """Make the parts cover every picture that has keypoints, and note those that have none."""
        if stored := KEYPOINTS.load(self.catalog.database, self._recipe):
            self._filed = stored[1]
        filed = self._filed
        if filed and filed.complete_at == revision:
            self._parts, self._live, self._lacking = [filed.postings], None, self._lacking[:0]
        else:
            live = self.catalog.items.whole_and_present()
            known = np.isin(live, np.append(self._table.items(), np.fromiter(self._unstored, np.int64)))
            ready = np.sort(live[known])
            changes = len(np.setxor1d(ready, filed.postings.items, assume_unique=True)) if filed else 0
            if filed is None or changes > min(_MOST_CHANGES, len(ready) // 10):
                made = _Filed(self._postings(ready, progress), revision if known.all() else -1)
                filed = self._filed = self._stored(made)
            fresh = np.setdiff1d(ready, filed.postings.items, assume_unique=True)
            self._parts = [filed.postings, self._postings(fresh, silent)]
            self._live, self._lacking = ready, live[~known]
        self._revision = revision

    def _postings(self, items: Ints, progress: Progress) -> Postings:
        done = 0

        def read() -> Iterator[tuple[int, Keypoints]]:
            nonlocal done
            for part in chunks(len(items), 512):
                for item, keypoints in self.keypoints(items[part]).items():
                    yield int(np.searchsorted(items, item)), keypoints
                done += part.stop - part.start
                progress("Filing keypoints", done // 2, len(items))

        return Postings.build(items, read)

    def _stored(self, filed: _Filed) -> _Filed:
        """The same, mapped from a new snapshot, so that the system can take its memory back.

        A collection that is read-only, or that another program is filing, keeps it in memory.
        """
        database = self.catalog.database
        if len(filed.postings.items) and not self._unstored:
            with suppress(CollectionError), writer_lock(database, wait=0, job=KEYPOINTS.name):
                KEYPOINTS.switch_to(database, KEYPOINTS.write(database, filed, self._recipe))
                KEYPOINTS.sweep(database)
                if stored := KEYPOINTS.load(database, self._recipe):
                    return stored[1]
        return filed

    def _read(self, items: Ints, progress: Progress) -> tuple[list[Failure], int]:
        """Find and keep these items' keypoints. Returns the files that failed, and how many items did not."""
        if not len(items):
            return [], 0
        bands = self.catalog.settings.bands or None
        work = (
            files for part in chunks(len(items)) for files in files_by_item(self.catalog, items[part], WHOLE).values()
        )

        def find(files: list[Record]) -> tuple[int, bytes | list[Failure]]:
            try:
                return files[0].item, Features.of(View.of(files, bands)[1]).to_bytes()
            except ImageError as error:
                return files[0].item, failures(files, error)

        unread: list[Failure] = []
        batch: dict[int, bytes] = {}
        added = 0
        try:
            with one_opencv_thread(), one_blas_thread(), closing(ordered_map(find, work, None)) as results:
                for done, (item, found) in enumerate(results, 1):
                    if isinstance(found, bytes):
                        batch[item], added, self._revision = found, added + 1, -1
                    else:
                        unread += found
                    if len(batch) == _BATCH:
                        self._keep(batch)
                    progress("Finding keypoints", done, len(items))
        finally:
            self._keep(batch)
        return unread, added

    def _keep(self, batch: dict[int, bytes]) -> None:
        try:
            self._table.put(batch)
        except CollectionError:  # it is read-only, or its disk is full
            self._unstored |= batch
        batch.clear()
