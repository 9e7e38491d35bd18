"""Stored descriptors: one table for each fingerprint, one row for each item."""

import functools
import zlib
from collections.abc import Iterable, Sequence

import numpy as np

from pixkin.arrays import Array, Ints
from pixkin.descriptors.protocol import Descriptor, fingerprint, size_of
from pixkin.errors import CollectionError, InputError
from pixkin.store.database import Database
from pixkin.store.filters import IN_IDS, id_list
from pixkin.store.schema import VECTORS


class VectorTable:
    """The values of one descriptor, little-endian, each row with a checksum."""

    def __init__(self, database: Database, descriptor: Descriptor) -> None:
        self._database = database
        self.descriptor = descriptor
        self._dtype = np.dtype(descriptor.dtype).newbyteorder("<")

    @functools.cached_property
    def fingerprint(self) -> str:
        """Worked out at first use, so that labels can be read on a machine that lacks a model's weights."""
        return fingerprint(self.descriptor)

    @property
    def _table(self) -> str:
        return f"vectors_{self.fingerprint}"

    def exists(self) -> bool:
        """Whether the catalog has this table."""
        return bool(self._database.rows("SELECT 1 FROM descriptors WHERE fingerprint = ?", self.fingerprint))

    def create(self) -> None:
        """Add the table to the catalog, empty."""
        self._database.rows(f"CREATE TABLE IF NOT EXISTS {self._table} {VECTORS}")
        self._database.rows(
            "INSERT OR IGNORE INTO descriptors (name, fingerprint) VALUES (?, ?)",
            self.descriptor.name,
            self.fingerprint,
        )

    def put(self, rows: Sequence[tuple[int, Array]]) -> None:
        """Store each item's values, in place of any that it has."""
        size = size_of(self.descriptor)
        if wrong := [values.shape for _, values in rows if values.shape != (size,)]:
            raise InputError(f"The descriptor {self.descriptor.name} names {size} values but gave {wrong[0]}.")
        blobs = ((item, values.astype(self._dtype, copy=False).tobytes()) for item, values in rows)
        self._database.in_bulk(
            f"INSERT OR REPLACE INTO {self._table} VALUES ...", [(item, zlib.crc32(data), data) for item, data in blobs]
        )

    def get(self, items: Ints | list[int]) -> Array:
        """One row for each of `items`, in the descriptor's own type."""
        rows = self._database.rows(
            f"SELECT data FROM json_each(?) CROSS JOIN {self._table} ON item = value", id_list(items)
        )
        values = np.frombuffer(bytearray().join([data for (data,) in rows]), self._dtype)
        shape = len(items), size_of(self.descriptor)
        if values.size != shape[0] * shape[1]:
            raise CollectionError(
                f"Some pictures in {self._database.folder} have not been described yet. Run: pixkin index"
            )
        return values.reshape(shape)

    def undescribed(self, among: Ints | Iterable[int] | None = None) -> set[int]:
        """The items that have no row here: of those given, or else of all that should have one."""
        sql = f"SELECT id FROM items WHERE NOT EXISTS (SELECT 1 FROM {self._table} WHERE item = items.id)"
        if among is None:
            rows = self._database.rows(f"{sql} AND searched")
        else:
            rows = self._database.rows(f"{sql} AND id {IN_IDS}", id_list(among))
        return {item for (item,) in rows}

    def drop_unsearched(self) -> None:
        """Delete the rows of the items that a change of tiling has taken out of use."""
        self._database.rows(f"DELETE FROM {self._table} WHERE item IN (SELECT id FROM items WHERE NOT searched)")

    def damaged(self) -> int:
        """How many rows fail their checksum. SQLite itself would not notice a changed byte in a blob."""
        count = last = 0
        while rows := self._database.rows(f"SELECT * FROM {self._table} WHERE item > ? LIMIT 4096", last):
            count += sum(not isinstance(data, bytes) or zlib.crc32(data) != crc for _, crc, data in rows)
            last = rows[-1][0]
        return count


def drop_other_tables(database: Database, keep: list[VectorTable], *, namesakes_only: bool = False) -> None:
    """Drop all tables but these, or with `namesakes_only` just those of their descriptors' earlier versions."""
    kept = {table.fingerprint: table.descriptor.name for table in keep}
    for name, mark in database.rows("SELECT name, fingerprint FROM descriptors"):
        if mark not in kept and mark.isalnum() and (name in kept.values() or not namesakes_only):
            database.rows(f"DROP TABLE vectors_{mark}")
            database.rows("DELETE FROM descriptors WHERE fingerprint = ?", mark)
