"""One writer at a time, by a lock that the operating system frees when its holder dies."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from pixkin.errors import BusyError, CollectionError
from pixkin.store.database import Database

_REFIT_SECONDS = 300  # far longer than fitting a million pictures takes
_GLANCE_SECONDS = 0.06  # time for a second try, in case the first met another reader's glance


@contextmanager
def writer_lock(database: Database, wait: float = 3, job: str = "index") -> Iterator[None]:
    """Hold the lock of one `job`. Raises BusyError if it is not free within `wait` seconds."""
    import filelock

    path, permissions = database.folder / f"{job}.lock", database.permissions()
    lock = filelock.FileLock(path, mode=permissions.mode)
    with database.plain_errors():
        try:
            lock.acquire(timeout=wait)
        except filelock.Timeout:
            raise BusyError(
                f"Another pixkin is writing to {database.folder}. Try again when it has finished; searching works "
                "meanwhile."
            ) from None
    try:
        permissions.give_to(path)
        yield
    finally:
        lock.release()


@contextmanager
def changing(database: Database) -> Iterator[None]:
    """The writer's lock. It waits briefly for another writer, and long for a reader that is refitting."""
    with ExitStack() as held:
        with writer_lock(database, wait=_REFIT_SECONDS, job="refit"):
            held.enter_context(writer_lock(database))
        yield


@contextmanager
def scanning(database: Database) -> Iterator[None]:
    """Tells other programs that the collection is partial. The caller holds the writer's lock."""
    with writer_lock(database, job="scan"):
        yield


def is_being_scanned(database: Database) -> bool:
    """Whether any program is in `scanning`. Where the collection is read-only, that cannot be told."""
    try:
        with writer_lock(database, wait=_GLANCE_SECONDS, job="scan"):
            return False
    except CollectionError as error:
        return isinstance(error, BusyError)


@contextmanager
def refitting_if_idle(database: Database) -> Iterator[None]:
    """The writer's lock, for a reader that wants to store a snapshot. Raises BusyError at once if it is held."""
    with writer_lock(database, wait=0, job="refit"), writer_lock(database, wait=0):
        yield


def is_being_changed(database: Database) -> bool:
    """Whether the writer's lock is held at this moment."""
    try:
        with writer_lock(database, wait=0):
            return False
    except BusyError:
        return True
