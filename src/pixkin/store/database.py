"""Connections, transactions and settings of the catalog, with SQLite's errors told in plain words."""

import json
import os
import sqlite3
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from pixkin.arrays import Ints
from pixkin.errors import BusyError, CollectionError
from pixkin.paths import IGNORE_MARK
from pixkin.store.schema import APPLICATION_ID, FORMAT_VERSION, SCHEMA

CATALOG = "catalog.sqlite"
_BUSY_SECONDS = 60
_ROWS_A_STATEMENT = 128


class _Connection(sqlite3.Connection):
    """Closes when the last thread lets go of it. Closing it under a thread that is using it would crash Python."""

    def __del__(self) -> None:
        self.close()


class Database:
    """One collection's catalog. Each thread gets a connection of its own."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._local = threading.local()

    def exists(self) -> bool:
        return os.path.isfile(self.folder / CATALOG)

    def claim_folder(self) -> None:
        """Make the collection's folder, but never among the user's own files."""
        with self.plain_errors():
            ours = not self.folder.exists() or (self.folder / IGNORE_MARK).exists() or self.exists()
            if not ours and (self.folder.is_file() or any(name[0] != "." for name in os.listdir(self.folder))):
                raise CollectionError(f"{self.folder} holds other data. Give the collection a folder of its own.")
            self.folder.mkdir(parents=True, exist_ok=True)
            if not (self.folder / IGNORE_MARK).exists():
                (self.folder / IGNORE_MARK).touch()

    def create(self, settings: dict[str, Any]) -> None:
        """Write a new catalog, which appears whole or not at all. The caller holds the writer's lock."""
        draft = self.folder / f"{CATALOG}.new"
        with self.plain_errors():
            for leftover in self.folder.glob(f"{CATALOG}[.-]*"):
                leftover.unlink()
            with closing(sqlite3.connect(draft)) as connection, connection:
                connection.executescript(SCHEMA)
                connection.executemany(
                    "INSERT INTO settings VALUES (?, ?)",
                    [(key, json.dumps(v)) for key, v in settings.items()],
                )
            draft.replace(self.folder / CATALOG)

    def close(self) -> None:
        self._local = threading.local()

    @contextmanager
    def plain_errors(self) -> Iterator[None]:
        """Turn a failure to read or write the collection's own files into a message."""
        try:
            yield
        except (sqlite3.DatabaseError, OSError) as error:
            raise self._explain(error) from error

    def _explain(self, error: Exception) -> CollectionError:
        code = getattr(error, "sqlite_errorcode", 0) & 255
        if code == sqlite3.SQLITE_BUSY:
            return BusyError(f"The collection {self.folder} is held by another program. Try again later.")
        if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            return CollectionError(
                f"The catalog of {self.folder} is damaged ({error}). Restore it from a backup, or index into a "
                "new collection."
            )
        reason = getattr(error, "strerror", None) or error
        return CollectionError(
            f"Cannot use the collection {self.folder}: {reason}. Check that it is writable and its disk has room."
        )

    def _connection(self) -> sqlite3.Connection:
        connection: _Connection | None = getattr(self._local, "connection", None)
        if connection is None:
            if not self.exists():
                raise CollectionError(f"There is no collection at {self.folder}. Make one with: pixkin index FOLDER")
            connection = sqlite3.connect(
                self.folder / CATALOG,
                _BUSY_SECONDS,
                isolation_level=None,
                check_same_thread=False,
                factory=_Connection,
            )
            if connection.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
                raise CollectionError(f"The catalog of {self.folder} is damaged, or is not pixkin's.")
            version = connection.execute("PRAGMA user_version").fetchone()[0]
            if version > FORMAT_VERSION:
                raise CollectionError(
                    f"The collection {self.folder} has format {version}, which is newer than this pixkin's format "
                    f"{FORMAT_VERSION}. Upgrade pixkin."
                )
            connection.execute("PRAGMA cache_size = -32000")
            connection.execute("PRAGMA foreign_keys = ON")
            self._local.connection = connection
        return connection

    def rows(self, sql: str, *values: Any) -> list[Any]:
        try:
            return self._connection().execute(sql, values).fetchall()
        except sqlite3.DatabaseError as error:
            raise self._explain(error) from error

    def value(self, sql: str, *values: Any) -> Any:
        """The first column of the first row, or None."""
        found = self.rows(sql, *values)
        return found[0][0] if found else None

    def many(self, sql: str, values: Iterable[Sequence[Any]]) -> None:
        with self.plain_errors():
            self._connection().executemany(sql, values)

    def insert(self, sql: str, rows: Sequence[Sequence[Any]]) -> list[Any]:
        """Run a statement with many rows in place of its `...`.

        Python lets go of the GIL for every statement, and beside busy workers each one then waits to get it back.
        """
        returned = []
        for start in range(0, len(rows), _ROWS_A_STATEMENT):
            part = rows[start : start + _ROWS_A_STATEMENT]
            marks = f"({','.join('?' * len(part[0]))})"
            returned += self.rows(sql.replace("...", ",".join([marks] * len(part))), *chain.from_iterable(part))
        return returned

    @contextmanager
    def transaction(self, *, write: bool = True) -> Iterator[None]:
        """All or nothing, and one consistent state for reading. Inside another, it is part of that one."""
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

    def setting(self, key: str) -> Any:
        """A stored value, or None. `revision` rises with every transaction that changes anything."""
        return json.loads(self.value("SELECT value FROM settings WHERE key = ?", key) or "null")

    def set_setting(self, key: str, value: Any) -> None:
        with self.transaction():
            if self.setting(key) != value:
                self.rows("INSERT OR REPLACE INTO settings VALUES (?, ?)", key, json.dumps(value))

    def damage(self) -> list[str]:
        """What SQLite's own checks find."""
        found = [text for (text,) in self.rows("PRAGMA integrity_check(5)") if text != "ok"]
        broken = {(table, parent) for table, _, parent, _ in self.rows("PRAGMA foreign_key_check")}
        return found + [f"some {table} refer to {parent} that are gone" for table, parent in sorted(broken)]


def id_list(ids: Any) -> str:
    """Any number of integers as one parameter, for `json_each(?)`."""
    return json.dumps(ids.tolist() if hasattr(ids, "tolist") else list(ids))


def int_column(rows: list[Any]) -> Ints:
    return np.fromiter(chain.from_iterable(rows), np.int64, len(rows))
