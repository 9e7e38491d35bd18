"""One writer at a time, by a lock that the operating system frees when its holder dies."""

from collections.abc import Iterator
from contextlib import contextmanager

from pixkin.errors import BusyError
from pixkin.store.database import Database


@contextmanager
def writer_lock(database: Database, wait: float = 3, job: str = "index") -> Iterator[None]:
    import filelock

    lock = filelock.FileLock(database.folder / f"{job}.lock")
    with database.plain_errors():
        try:
            lock.acquire(timeout=wait)
        except filelock.Timeout:
            raise BusyError(
                f"Another pixkin is writing to {database.folder}. Try again when it has finished; searching works "
                "meanwhile."
            ) from None
    try:
        yield
    finally:
        lock.release()
