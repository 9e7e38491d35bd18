"""Tiles: the items that are regions of a large picture, and how far each picture has been cut into them.

A tile goes by its content and its region. Its row outlives a change of tiling, as an item that is not `searched`, so
that its id and its label come back if the tiling does.
"""

import json
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from pixkin.results import Box
from pixkin.store.database import Database
from pixkin.store.filters import IN_IDS, id_list

_HAS_FILE = "EXISTS (SELECT 1 FROM files WHERE files.content = items.content)"
_TILED_AND_PRESENT = (
    "contents WHERE json_type(details, '$.grid') IS NOT NULL"
    " AND EXISTS (SELECT 1 FROM files WHERE content = contents.id AND missing = 0)"
)


class TileChoice(NamedTuple):
    """What the user asked of a folder: tiles of `side` pixels, at a `level`, at `microns` a pixel, or at full size.

    Blank tiles are left out, unless `keep_blank` is set.
    """

    side: int
    level: int | None = None
    microns: float | None = None
    keep_blank: bool = False


class Grid(NamedTuple):
    """How one content is tiled. A pixel of a tile is `scale` pixels of the picture wide.

    Of its `total` regions, the first `done` have been read. Those that were `blank` or `failed` are not searched.
    `microns` is the width of a pixel of the full picture, if its file states that.
    """

    choice: TileChoice
    scale: float
    total: int
    done: int = 0
    blank: int = 0
    failed: tuple[tuple[Box, str], ...] = ()
    microns: float | None = None

    @property
    def side(self) -> int:
        """The side of a tile, in its own pixels."""
        return self.choice.side

    @property
    def is_complete(self) -> bool:
        """Whether every region has been read."""
        return self.done >= self.total


def _grid(text: str) -> Grid:
    stored: dict[str, Any] = json.loads(text)
    stored["failed"] = tuple((tuple(region), reason) for region, reason in stored["failed"])
    return Grid(TileChoice(*stored.pop("choice")), **stored)


class Tiles:
    """The tiles in `items`, and what `contents.details` holds of their grids. Write inside a transaction."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def grids(self, contents: Iterable[int] | None = None) -> dict[int, Grid]:
        """The grid of each tiled content: of those given, or of all."""
        return {content: _grid(text) for content, text in self._details("$.grid", contents)}

    def too_small(self) -> dict[int, TileChoice]:
        """The contents that stay whole only for the scale that was asked for, each with that choice."""
        return {content: TileChoice(*json.loads(text)) for content, text in self._details("$.small_for", None)}

    def count(self) -> int:
        """How many tiles of present files are searched."""
        sql = f"SELECT count(*) FROM items WHERE content IN (SELECT id FROM {_TILED_AND_PRESENT}) AND searched"
        return int(self._database.value(sql))

    def count_blank(self) -> int:
        """How many tiles of present files were left out as blank."""
        return int(
            self._database.value(f"SELECT total(json_extract(details, '$.grid.blank')) FROM {_TILED_AND_PRESENT}")
        )

    def of(self, content: int, *, searched: bool = False) -> dict[Box, int]:
        """By region, the ids of all the tiles that a content ever had, or only of those that are `searched`."""
        sql = "SELECT x, y, width, height, id FROM items WHERE content = ? AND x IS NOT NULL AND searched >= ?"
        return {(x, y, width, height): id for x, y, width, height, id in self._database.rows(sql, content, searched)}

    def places(self, items: Iterable[int]) -> dict[int, tuple[int, Box]]:
        """The content and the region of each of these items that is a tile."""
        sql = f"SELECT id, content, x, y, width, height FROM items WHERE id {IN_IDS} AND x IS NOT NULL"
        rows = self._database.rows(sql, id_list(items))
        return {id: (content, (x, y, width, height)) for id, content, x, y, width, height in rows}

    def add(self, content: int, regions: Sequence[Box]) -> dict[Box, int]:
        """Make items, not searched yet, for regions that have none. Returns their ids."""
        last = self._database.value("SELECT max(id) FROM items")
        self._database.in_bulk(
            "INSERT INTO items (content, searched, x, y, width, height) VALUES ...",
            [(content, 0, *region) for region in regions],
        )
        added = self._database.ids("SELECT id FROM items WHERE id > ? ORDER BY id", last)
        return dict(zip(regions, added.tolist(), strict=True))

    def begin(self, content: int, grid: Grid) -> None:
        """Have a content tiled from its first region on.

        If the grid is the one that it had, its tiles go on being searched until they are described again.
        """
        old = self.grids([content]).get(content)
        if old is None or (old.side, old.scale) != (grid.side, grid.scale):
            self._search_where(False, "content = ?", content)
        self._note(content, "$.small_for", None)
        self.set_grid(content, grid)

    def set_grid(self, content: int, grid: Grid) -> None:
        """Note how far a content has been read."""
        self._note(content, "$.grid", grid._asdict())

    def make_whole(self, content: int, small_for: TileChoice | None) -> None:
        """Search a content as one picture, which must have been described. It may be too small for some choice."""
        self._search_where(False, "content = ? AND x IS NOT NULL", content)
        self._search_where(True, "content = ? AND x IS NULL", content)
        self._note(content, "$.grid", None)
        self._note(content, "$.small_for", small_for)

    def set_searched(self, items: Iterable[int], searched: bool) -> None:
        """Bring items into use, or take them out of it. One in use must have been described."""
        self._search_where(searched, f"id {IN_IDS}", id_list(items))

    def unused_labels(self) -> dict[int, str]:
        """By item, the labels of tiles and whole pictures that a known file holds, but that are not searched now."""
        sql = f"SELECT item, name FROM labels CROSS JOIN items ON id = item WHERE NOT searched AND {_HAS_FILE}"
        return dict(self._database.rows(sql))

    def waiting(self) -> list[int]:
        """The labelled tiles that no file holds, unless a held or newer version of the picture has taken them over."""
        sql = (
            "SELECT item FROM labels CROSS JOIN items ON items.id = item CROSS JOIN contents own ON own.id = content"
            f" WHERE x IS NOT NULL AND NOT {_HAS_FILE} AND NOT EXISTS (SELECT 1 FROM contents other"
            " CROSS JOIN items heir ON heir.content = other.id WHERE other.origin = own.origin"
            " AND (heir.x, heir.y, heir.width, heir.height) = (items.x, items.y, items.width, items.height)"
            " AND EXISTS (SELECT 1 FROM steps WHERE steps.item = heir.id UNION ALL"
            " SELECT 1 FROM labels given WHERE given.item = heir.id)"
            " AND (other.id > own.id OR EXISTS (SELECT 1 FROM files WHERE files.content = other.id)))"
        )
        return [item for (item,) in self._database.rows(sql)]

    def _search_where(self, searched: bool, condition: str, *values: object) -> None:
        """The triggers watch only files, so this tells the spaces and the model itself."""
        rows, changing = self._database.rows, f"{condition} AND searched != {int(searched)}"
        rows(
            f"INSERT OR IGNORE INTO pending SELECT DISTINCT name, content FROM spaces, items WHERE {changing}", *values
        )
        rows(
            "UPDATE settings SET value = value + 1 WHERE key = 'labels'"
            f" AND EXISTS (SELECT 1 FROM items JOIN labels ON item = id WHERE {changing})",
            *values,
        )
        rows(f"UPDATE items SET searched = {int(searched)} WHERE {changing}", *values)

    def _details(self, key: str, contents: Iterable[int] | None) -> list[tuple[int, str]]:
        sql = "SELECT id, json_extract(details, ?1) FROM contents WHERE json_type(details, ?1) IS NOT NULL"
        if contents is None:
            return self._database.rows(sql, key)
        return self._database.rows(f"{sql} AND id {IN_IDS}", key, id_list(contents))

    def _note(self, content: int, key: str, value: object) -> None:
        if value is None:
            self._database.rows("UPDATE contents SET details = json_remove(details, ?) WHERE id = ?", key, content)
        else:
            sql = "UPDATE contents SET details = json_set(coalesce(details, '{}'), ?, json(?)) WHERE id = ?"
            self._database.rows(sql, key, json.dumps(value), content)
