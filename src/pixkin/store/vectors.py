"""Stored descriptors: one table for each fingerprint, one row for each content."""

import functools
import zlib
from typing import Any

import numpy as np

from pixkin.arrays import Ints
from pixkin.descriptors.protocol import Descriptor, fingerprint, size_of
from pixkin.errors import CollectionError, InputError
from pixkin.store.database import Database, id_list


class VectorTable:
    def __init__(self, database: Database, descriptor: Descriptor) -> None:
        self._database = database
        self.descriptor = descriptor
        self._dtype = np.dtype(descriptor.dtype).newbyteorder("<")

    @functools.cached_property
    def fingerprint(self) -> str:
        """Not before it is needed: labels can be read where a model's weights are not to be had."""
        return fingerprint(self.descriptor)

    @property
    def _table(self) -> str:
        return f"vectors_{self.fingerprint}"

    def exists(self) -> bool:
        return bool(self._database.rows("SELECT 1 FROM descriptors WHERE fingerprint = ?", self.fingerprint))

    def create(self) -> None:
        self._database.rows(
            f"CREATE TABLE IF NOT EXISTS {self._table} "
            "(content INTEGER PRIMARY KEY REFERENCES contents ON DELETE CASCADE,"
            " crc INTEGER NOT NULL, data BLOB NOT NULL)"
        )
        self._database.rows(
            "INSERT OR IGNORE INTO descriptors (name, fingerprint) VALUES (?, ?)",
            self.descriptor.name,
            self.fingerprint,
        )

    def put(self, rows: list[tuple[int, np.ndarray[Any, Any]]]) -> None:
        size = size_of(self.descriptor)
        if wrong := [values.shape for _, values in rows if values.shape != (size,)]:
            raise InputError(f"The descriptor {self.descriptor.name} names {size} values but gave {wrong[0]}.")
        blobs = ((content, values.astype(self._dtype, copy=False).tobytes()) for content, values in rows)
        self._database.insert(
            f"INSERT OR IGNORE INTO {self._table} VALUES ...",
            [(content, zlib.crc32(data), data) for content, data in blobs],
        )

    def get(self, contents: Ints) -> np.ndarray[Any, Any]:
        """One row for each of `contents`, in the descriptor's own type."""
        rows = self._database.rows(
            f"SELECT data FROM json_each(?) CROSS JOIN {self._table} ON content = value", id_list(contents)
        )
        values = np.frombuffer(bytearray().join([data for (data,) in rows]), self._dtype)
        shape = len(contents), size_of(self.descriptor)
        if values.size != shape[0] * shape[1]:
            raise CollectionError(f"Some descriptors in {self._database.folder} are lacking. Run: pixkin index")
        return values.reshape(shape)

    def lacking(self, among: Ints | list[int] | None = None) -> set[int]:
        """The contents, of all or of those given, that have no row here."""
        sql = f"SELECT id FROM contents WHERE NOT EXISTS (SELECT 1 FROM {self._table} WHERE content = id)"
        if among is None:
            rows = self._database.rows(sql)
        else:
            rows = self._database.rows(f"{sql} AND id IN (SELECT value FROM json_each(?))", id_list(among))
        return {content for (content,) in rows}

    def damaged(self) -> int:
        """How many rows fail their checksum. SQLite itself would not notice a changed byte in a blob."""
        count = last = 0
        while rows := self._database.rows(f"SELECT * FROM {self._table} WHERE content > ? LIMIT 4096", last):
            count += sum(not isinstance(data, bytes) or zlib.crc32(data) != crc for _, crc, data in rows)
            last = rows[-1][0]
        return count


def drop_other_tables(database: Database, keep: list[VectorTable], *, namesakes_only: bool = False) -> None:
    kept = {table.fingerprint: table.descriptor.name for table in keep}
    for name, mark in database.rows("SELECT name, fingerprint FROM descriptors"):
        if mark not in kept and mark.isalnum() and (name in kept.values() or not namesakes_only):
            database.rows(f"DROP TABLE vectors_{mark}")
            database.rows("DELETE FROM descriptors WHERE fingerprint = ?", mark)
