"""Stored keypoints: one row for each item that has been read for them. A row's data ends in its CRC-32."""

import zlib
from collections.abc import Iterable, Mapping

from pixkin.arrays import Ints
from pixkin.store.database import Database
from pixkin.store.filters import IN_IDS, id_list

_CRC_BYTES, _ROWS_AT_ONCE = 4, 1000


def _sealed(data: bytes) -> bytes:
    return data + zlib.crc32(data).to_bytes(_CRC_BYTES, "little")


def _is_sound(stored: object) -> bool:
    return isinstance(stored, bytes) and stored == _sealed(stored[:-_CRC_BYTES])


def drop_garbled(database: Database) -> int:
    """Delete the rows that fail their checksum, and count them."""
    sql, last, garbled = "SELECT item, data FROM keypoints WHERE item > ? ORDER BY item LIMIT ?", 0, []
    while rows := database.rows(sql, last, _ROWS_AT_ONCE):
        garbled += [item for item, stored in rows if not _is_sound(stored)]
        last = rows[-1][0]
    return _drop(database, garbled)


def drop_unheld(database: Database) -> int:
    """Delete the rows of the items that no file holds, not even a missing one, and count them."""
    unheld = database.ids(
        "SELECT item FROM keypoints JOIN items ON id = item"
        " WHERE NOT EXISTS (SELECT 1 FROM files WHERE files.content = items.content)"
    )
    return _drop(database, unheld.tolist())


def _drop(database: Database, items: list[int]) -> int:
    if items:
        with database.transaction():
            database.rows(f"DELETE FROM keypoints WHERE item {IN_IDS}", id_list(items))
    return len(items)


class KeypointTable:
    """The rows that were made by one `recipe`, which names all that they depend on. Any others count as absent."""

    def __init__(self, database: Database, recipe: str) -> None:
        self._database, self._recipe = database, zlib.crc32(recipe.encode())

    def items(self) -> Ints:
        """The items that have a row."""
        return self._database.ids("SELECT item FROM keypoints WHERE recipe = ?", self._recipe)

    def get(self, items: Ints | Iterable[int]) -> dict[int, bytes]:
        """The rows of those of these items that have a sound one."""
        sql = f"SELECT item, data FROM keypoints WHERE item {IN_IDS} AND +recipe = ?"
        rows = self._database.rows(sql, id_list(items), self._recipe)
        return {item: stored[:-_CRC_BYTES] for item, stored in rows if _is_sound(stored)}

    def put(self, rows: Mapping[int, bytes]) -> None:
        """Store rows, except for items that were forgotten meanwhile. The collection's revision stays as it is."""
        self._database.in_bulk(
            "INSERT OR REPLACE INTO keypoints SELECT * FROM (VALUES ...) WHERE column1 IN (SELECT id FROM items)",
            [(item, self._recipe, _sealed(data)) for item, data in rows.items()],
        )
