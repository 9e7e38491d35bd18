"""From the arguments of `index`, `watch` and `change_descriptor` to their scans, each under the writer's lock."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager

from pixkin.cache import Cache
from pixkin.descriptors import Descriptor
from pixkin.descriptors.needs import load_models
from pixkin.indexing import updating
from pixkin.indexing.scanning import Job
from pixkin.indexing.workers import Workforce
from pixkin.progress import Progress
from pixkin.results import IndexReport
from pixkin.store.catalog import identity_of
from pixkin.store.database import Database
from pixkin.store.lock import changing
from pixkin.store.settings import stored_identity


def create(database: Database, descriptor: Descriptor, progress: Progress) -> None:
    """Make an empty collection, unless another program is first."""
    load_models(descriptor, progress)  # first, so that a missing model leaves no collection behind
    database.claim_folder()
    with changing(database):
        if not database.exists():
            database.create({"descriptor": stored_identity(identity_of(descriptor))})


def index(
    cache: Cache, folders: list[bytes], choices: updating.Choices, workforce: Workforce, progress: Progress
) -> IndexReport:
    """Add these folders, or with none rescan the known ones."""

    def scan() -> IndexReport:
        cache.catalog.follow()  # the descriptor may have been changed while this waited for the lock
        return updating.index(cache.catalog, folders, workforce, progress, choices)

    load_models(cache.catalog.chosen, progress, start=False)
    return cache.change_files(scan, progress)


def watch(
    cache: Cache,
    first: Callable[[], IndexReport] | None,
    hire: Callable[[], AbstractContextManager[Workforce]],
    stop: threading.Event,
    progress: Progress,
) -> Iterator[IndexReport]:
    """The report of `first`, then one for each later scan. No workers are kept between scans."""
    from pixkin.indexing import watching

    catalog = cache.catalog

    def record(scope: Sequence[bytes], ready: Callable[[Job], bool]) -> IndexReport:
        def rescan() -> IndexReport:
            catalog.follow()
            known = [root for root in catalog.files.roots() if root in scope]  # one may be forgotten by now
            load_models(catalog.chosen, progress, start=False)
            return updating.rescan(catalog, known, workforce, progress, ready=ready)

        with hire() as workforce:
            return cache.change_files(rescan, progress)

    return watching.watch(catalog, first, record, stop)


def change_descriptor(cache: Cache, wanted: Descriptor, workforce: Workforce, progress: Progress) -> IndexReport:
    """Describe every picture with what `wanted` adds, then switch to it."""
    load_models(wanted, progress)
    cache.catalog.follow()  # a download may have taken minutes
    return cache.change_files(lambda: updating.change_descriptor(cache.catalog, wanted, workforce, progress), progress)
