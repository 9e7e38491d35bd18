"""Stored keypoints: one row for each item that has been read for them."""

import zlib
from collections.abc import Iterable, Mapping

from pixkin.arrays import Ints
from pixkin.store.database import Database
from pixkin.store.filters import IN_IDS, id_list


class KeypointTable:
    """The rows that were made by one `recipe`, which names all that they depend on. Any others count as absent."""

    def __init__(self, database: Database, recipe: str) -> None:
        self._database, self._recipe = database, zlib.crc32(recipe.encode())

    def items(self) -> Ints:
        """The items that have a row."""
        return self._database.ids("SELECT item FROM keypoints WHERE recipe = ?", self._recipe)

    def wanted(self) -> Ints:
        """The items that should have one, since they are searched and a present file holds them."""
        return self._database.ids(
            "SELECT id FROM items WHERE searched = 1"
            " AND EXISTS (SELECT 1 FROM files WHERE files.content = items.content AND missing = 0)"
        )

    def get(self, items: Ints | Iterable[int]) -> dict[int, bytes]:
        """The rows of those of these items that have one."""
        sql = f"SELECT item, data FROM keypoints WHERE item {IN_IDS} AND +recipe = ?"
        return dict(self._database.rows(sql, id_list(items), self._recipe))

    def put(self, rows: Mapping[int, bytes]) -> None:
        """Store rows, except for items that were forgotten meanwhile. The collection's revision stays as it is."""
        self._database.in_bulk(
            "INSERT OR REPLACE INTO keypoints SELECT * FROM (VALUES ...) WHERE column1 IN (SELECT id FROM items)",
            [(item, self._recipe, data) for item, data in rows.items()],
        )
