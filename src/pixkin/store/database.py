"""Connections to the catalog and its transactions, with SQLite's errors told in plain words."""

import functools
import json
import os
import sqlite3
import threading
import weakref
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from pixkin.arrays import Ints
from pixkin.errors import BusyError, CollectionError
from pixkin.paths import IGNORE_MARK
from pixkin.permissions import PRIVATE, Permissions, is_own, make_private
from pixkin.store import migration
from pixkin.store.filters import name_matches
from pixkin.store.schema import APPLICATION_ID, FORMAT_VERSION, NEW_CATALOG, PAGE_SIZE

CATALOG = "catalog.sqlite"
# What a collection of format 1 may hold, besides its catalog.
_FORMAT_1_FILES = (f"{CATALOG}-*", IGNORE_MARK, "*.lock", "*.snapshot", "thumbnails", "thumbnails/*", "thumbnails/*/*")
_BUSY_SECONDS = 60  # longer than any one transaction of pixkin's, a migration included
_OLDEST_SQLITE = (3, 30)  # which brought NULLS LAST, the newest of the features in use
_ROWS_A_STATEMENT = 128
_CACHE_KILOBYTES = 32_000  # holds the indexes of a few hundred thousand files
_UNWRITABLE = (sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_FULL)


class _Connection(sqlite3.Connection):
    """Hold `in_use` while a statement runs: closing a connection under a thread that is using it crashes Python."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        self.in_use = threading.RLock()
        super().__init__(*arguments, **options)

    def __del__(self) -> None:
        with suppress(sqlite3.ProgrammingError):  # it never opened
            self.close()


class Database:
    """One collection's catalog. Each thread gets a connection of its own."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._local = threading.local()
        self._connections: weakref.WeakSet[_Connection] = weakref.WeakSet()
        self._connections_lock = threading.RLock()

    def permissions(self) -> Permissions:
        """What a new file of the collection gets: those of the catalog, which is private until its owner shares it."""
        try:
            found = Permissions.of(self.folder / CATALOG)
        except OSError:
            return PRIVATE
        return found._replace(mode=found.mode & 0o666 | PRIVATE.mode)

    def exists(self) -> bool:
        """Whether the collection has been created."""
        return os.path.isfile(self.folder / CATALOG)

    def claim_folder(self) -> None:
        """Make the collection's folder, for its owner alone, but never among the user's own files."""
        _require_sqlite()
        with self.plain_errors():
            ours = not self.folder.exists() or (self.folder / IGNORE_MARK).exists() or self.exists()
            if not ours and (self.folder.is_file() or any(name[0] != "." for name in os.listdir(self.folder))):
                raise CollectionError(f"{self.folder} holds other data. Give the collection a folder of its own.")
            self.folder.parent.mkdir(parents=True, exist_ok=True)
            PRIVATE.make_folder(self.folder)
            if all(name == IGNORE_MARK for name in os.listdir(self.folder)):
                make_private(self.folder.resolve())
            if not (mark := self.folder / IGNORE_MARK).exists():
                mark.touch(PRIVATE.mode)

    def create(self, settings: Mapping[str, object]) -> None:
        """Write a new catalog, which appears whole or not at all. The caller holds the writer's lock."""
        draft = self.folder / f"{CATALOG}.new"
        with self.plain_errors():
            for leftover in self.folder.glob(f"{CATALOG}[.-]*"):
                leftover.unlink()
            draft.touch(PRIVATE.mode)  # SQLite gives a journal the permissions of its database
            PRIVATE.give_to(draft)
            with closing(sqlite3.connect(draft)) as connection, connection:
                for statement in (f"PRAGMA page_size = {PAGE_SIZE}", "BEGIN", *NEW_CATALOG):
                    connection.execute(statement)
                connection.executemany(
                    "INSERT INTO settings VALUES (?, ?)", [(key, json.dumps(value)) for key, value in settings.items()]
                )
            draft.replace(self.folder / CATALOG)

    def close(self) -> None:
        """Close the connections of all threads, none of which may be in a transaction. The next call opens one."""
        with self._connections_lock:
            self._local = threading.local()
            connections, self._connections = list(self._connections), weakref.WeakSet()
        for connection in connections:
            with connection.in_use:
                connection.close()

    @contextmanager
    def plain_errors(self) -> Iterator[None]:
        """Turn a failure to read or write the collection's own files into a message."""
        try:
            yield
        except (sqlite3.DatabaseError, OSError) as error:
            raise self._explain(error) from error

    def _explain(self, error: Exception) -> CollectionError:
        if _code_of(error) == sqlite3.SQLITE_BUSY:
            return BusyError(f"The collection {self.folder} is held by another program. Try again later.")
        if _code_of(error) in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            return CollectionError(
                f"The catalog of {self.folder} is damaged ({error}). Restore it from a backup, or index into a "
                "new collection."
            )
        reason = getattr(error, "strerror", None) or error
        return CollectionError(
            f"Cannot use the collection {self.folder}: {reason}. Check that it is writable and its disk has room."
        )

    def _connection(self) -> _Connection:
        connection: _Connection | None = getattr(self._local, "connection", None)
        if connection is None:
            connection = self._connect()
            with self._connections_lock:
                self._local.connection = connection
                self._connections.add(connection)
        return connection

    def _connect(self) -> _Connection:
        if not self.exists():
            raise CollectionError(f"There is no collection at {self.folder}. Make one with: pixkin index FOLDER")
        _require_sqlite()
        connection = sqlite3.connect(
            self.folder / CATALOG, _BUSY_SECONDS, isolation_level=None, check_same_thread=False, factory=_Connection
        )
        try:
            self._set_up(connection)
        except BaseException:
            connection.close()
            raise
        return connection

    def _set_up(self, connection: sqlite3.Connection) -> None:
        if connection.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
            raise CollectionError(f"The catalog of {self.folder} is damaged, or is not pixkin's.")
        connection.execute(f"PRAGMA cache_size = -{_CACHE_KILOBYTES}")
        version = migration.format_of(connection)
        if version > FORMAT_VERSION:
            raise CollectionError(
                f"The collection {self.folder} has format {version}, which is newer than this pixkin's format "
                f"{FORMAT_VERSION}. Upgrade pixkin."
            )
        if version < FORMAT_VERSION:
            self._upgrade(connection)
        connection.execute("PRAGMA foreign_keys = ON")
        connection.create_function("name_matches", 2, name_matches, deterministic=True)

    def _upgrade(self, connection: sqlite3.Connection) -> None:
        self._make_private()  # first, so that a kill cannot leave it migrated and still open to all
        try:
            migration.migrate(connection)
        except sqlite3.OperationalError as error:
            if _code_of(error) not in _UNWRITABLE:
                raise
            migration.view_as_current(connection)
            return
        for leftover in self.folder.glob("lessons[-.]*"):  # format 1's name for the model
            with suppress(OSError):
                leftover.unlink()

    def _make_private(self) -> None:
        """Format 1 left permissions to the umask. A collection that is read-only or another user's stays as it is."""
        folder, catalog = self.folder.resolve(), self.folder / CATALOG
        with suppress(OSError):
            if is_own(catalog.stat()) and os.access(catalog, os.W_OK) and os.access(folder, os.W_OK):
                for path in chain([folder, catalog.resolve()], *map(folder.glob, _FORMAT_1_FILES)):
                    make_private(path)

    def format(self) -> int:
        """The version of the format on disk."""
        return int(self.value("PRAGMA user_version"))

    def rows(self, sql: str, *values: object) -> list[Any]:
        """Run one statement, and return all of its rows."""
        try:
            with (connection := self._connection()).in_use:
                return connection.execute(sql, values).fetchall()
        except sqlite3.DatabaseError as error:
            raise self._explain(error) from error

    def value(self, sql: str, *values: object) -> Any:
        """The first column of the first row, or None."""
        found = self.rows(sql, *values)
        return found[0][0] if found else None

    def ids(self, sql: str, *values: object) -> Ints:
        """The one column of integers that a statement selects."""
        found = self.rows(sql, *values)
        return np.fromiter(chain.from_iterable(found), np.int64, len(found))

    def many(self, sql: str, values: Iterable[Sequence[object]]) -> None:
        """Run one statement for each row of `values`."""
        with self.plain_errors(), (connection := self._connection()).in_use:
            connection.executemany(sql, values)

    def in_bulk(self, sql: str, rows: Sequence[Sequence[object]]) -> list[Any]:
        """Run a statement with many rows in place of its `...`, and return what it selects.

        This is faster than `many` beside busy threads: Python lets go of the GIL for every statement, and must then
        wait to get it back.
        """
        if not rows:
            return []
        with self.plain_errors(), (connection := self._connection()).in_use:
            most_values = connection.getlimit(sqlite3.SQLITE_LIMIT_VARIABLE_NUMBER)  # 999 before SQLite 3.32
        selected, step = [], min(_ROWS_A_STATEMENT, most_values // len(rows[0]))
        for start in range(0, len(rows), step):
            part = rows[start : start + step]
            marks = f"({','.join('?' * len(part[0]))})"
            selected += self.rows(sql.replace("...", ",".join([marks] * len(part))), *chain.from_iterable(part))
        return selected

    @contextmanager
    def transaction(self, *, write: bool = True) -> Iterator[None]:
        """All or nothing, and one consistent state for reading. Inside another, it is part of that one.

        One that changes anything raises the collection's revision.
        """
        with self.plain_errors():
            connection = self._connection()
        if connection.in_transaction:
            yield
            return
        changes = connection.total_changes
        try:
            self.rows("BEGIN IMMEDIATE" if write else "BEGIN")
            yield
            if connection.total_changes != changes:
                self.rows("UPDATE settings SET value = value + 1 WHERE key = 'revision'")
            self.rows("COMMIT")
        finally:
            if connection.in_transaction:
                self.rows("ROLLBACK")

    def damage(self) -> list[str]:
        """What SQLite's own checks find."""
        found = [text for (text,) in self.rows("PRAGMA integrity_check(5)") if text != "ok"]
        # Without "main.", SQLite 3.30 trips over the views through which a read-only format 1 is seen.
        broken = {(table, parent) for table, _, parent, _ in self.rows("PRAGMA main.foreign_key_check")}
        return found + [f"some {table} refer to {parent} that are gone" for table, parent in sorted(broken)]


def _require_sqlite() -> None:
    """Refuse a library that would fail later, with an error that reads like a fault of the collection."""
    if sqlite3.sqlite_version_info < _OLDEST_SQLITE or not _has_json():
        raise CollectionError(
            f"pixkin needs SQLite {'.'.join(map(str, _OLDEST_SQLITE))} or newer with its JSON functions, and this "
            f"Python has {sqlite3.sqlite_version}{'' if _has_json() else ' without them'}. Install pixkin in a "
            "Python that brings a newer one, such as conda-forge's."
        )


@functools.cache
def _has_json() -> bool:
    """Before SQLite 3.38, the JSON functions were there only if its builder asked for them."""
    with closing(sqlite3.connect(":memory:")) as connection, suppress(sqlite3.OperationalError):
        connection.execute("SELECT value FROM json_each('[]')")
        return True
    return False


def _code_of(error: Exception) -> int:
    return int(getattr(error, "sqlite_errorcode", 0)) & 255
