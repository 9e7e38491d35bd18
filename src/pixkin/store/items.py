"""Items, as callers see them: each with a file that holds it, its content's facts and its label."""

import os
from collections.abc import Collection, Iterable
from dataclasses import replace
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pixkin.arrays import Ints
from pixkin.paths import path_in
from pixkin.results import Box, ItemPath
from pixkin.store.database import Database
from pixkin.store.files import status_if_unchanged
from pixkin.store.filters import EVERYTHING, IN_IDS, Filter, id_list

_HOLDS = "items.content = files.content"
_HELD = f"files JOIN items ON {_HOLDS}"
_JOINED = (
    f"{_HELD} LEFT JOIN folders ON folders.id = files.folder LEFT JOIN contents ON contents.id = files.content"
    " LEFT JOIN labels ON labels.item = items.id AND items.searched = 1"
)
_COLUMNS = (
    "items.id, files.content, folders.path, files.name, files.size, files.mtime, files.ctime, files.inode,"
    " files.missing, labels.name, contents.width, contents.height, contents.taken, contents.camera, contents.frames,"
    " contents.bands, items.x, items.y, items.width, items.height, items.searched"
)
_PATH = f"folders.path || '{os.sep}' || files.name"
_PRESENT = "EXISTS (SELECT 1 FROM files WHERE files.content = contents.id AND missing = 0)"
_UNPLUGGED = "contents.id IN (SELECT content FROM files GROUP BY content HAVING min(missing) > 0)"

ORDERS = {
    "path": _PATH,
    "name": "CAST(files.name AS TEXT) COLLATE NOCASE",
    "taken": "contents.taken",
    "size": "files.size",
    "pixels": "contents.width * contents.height",
    "label": "labels.name",
    "id": "items.id",
}


class Record(NamedTuple):
    """An item in one file. Exact copies give one record each, with the same `item`."""

    item: int
    content: int
    folder: bytes
    name: bytes
    size: int
    mtime: int
    ctime: int
    inode: int
    missing: bool
    label: str | None
    width: int
    height: int
    taken: str | None
    camera: str | None
    frames: int | None
    bands: int | None
    x: int | None
    y: int
    region_width: int
    region_height: int
    searched: bool = True

    @property
    def is_tiled(self) -> bool:
        """Whether this is all of a picture that is searched tile by tile."""
        return self.x is None and not self.searched

    @property
    def path(self) -> bytes:
        """The file's whole path."""
        return os.path.join(self.folder, self.name)

    @property
    def region(self) -> tuple[int, int, int, int] | None:
        """The item's part of the picture, or None for all of it."""
        return None if self.x is None else (self.x, self.y, self.region_width, self.region_height)

    @property
    def item_path(self) -> ItemPath:
        """The file's path, as results give it."""
        return ItemPath.of(self.path, self.item, self.region)

    @property
    def result_path(self) -> Path:
        """The same for a tile. A whole picture has a plain path, which is quicker to make."""
        return path_in(self.folder, self.name) if self.x is None else self.item_path

    def status(self) -> os.stat_result | None:
        """The file's status, or None unless it is on the disk, with the size and time of writing that it had."""
        return status_if_unchanged(self.path, self.size, self.mtime)


class Items:
    """Queries on the items. They are written by way of their contents."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def records(
        self,
        wanted: Filter = EVERYTHING,
        order: str = "path",
        *,
        reverse: bool = False,
        offset: int = 0,
        limit: int | None = None,
    ) -> list[Record]:
        """A record for each file of each item that passes. `order` is a key of `ORDERS`; ties go by path.

        The tiles of a picture come row by row.
        """
        condition, values = wanted.sql()
        ties = "items.y, items.x, items.id" if order == "path" else f"{_PATH}, items.y, items.x, items.id"
        return self._select(
            f"{condition} ORDER BY {_sorted_by(ORDERS[order], reverse)}, {ties} LIMIT ? OFFSET ?",
            *values,
            -1 if limit is None else limit,
            offset,
        )

    def one_each(self, items: Ints | list[int], wanted: Filter = EVERYTHING) -> list[Record]:
        """The first record of each of these items that passes, in the order given."""
        first = {record.item: record for record in reversed(self.records(wanted.narrowed(items)))}
        return [first[item] for item in np.asarray(items).tolist() if item in first]

    def passing(self, wanted: Filter) -> Ints | None:
        """The items that pass, in no order and perhaps repeated, or None if the filter is empty."""
        if wanted.only_ids:
            return wanted.among
        condition, values = wanted.sql()
        return self._database.ids(f"SELECT items.id FROM {_HELD} WHERE {condition}", *values)

    def page(self, wanted: Filter, order: str, *, reverse: bool, offset: int, limit: int | None) -> Ints:
        """Some of the items that pass, each once."""
        condition, values = wanted.sql()
        if order == "id":  # the items are walked in their own order, and no further than the page
            sql = f"SELECT id FROM items WHERE EXISTS (SELECT 1 FROM files WHERE {_HOLDS} AND {condition}) ORDER BY id"
            sql += " DESC" if reverse else ""
        else:
            key = _sorted_by(f"min({ORDERS[order]})", reverse)
            sql = f"SELECT items.id FROM {_JOINED} WHERE {condition} GROUP BY items.id ORDER BY {key}, items.id"
        return self._database.ids(f"{sql} LIMIT ? OFFSET ?", *values, -1 if limit is None else limit, offset)

    def count(self, wanted: Filter, *, distinct: bool) -> int:
        """How many records pass, or how many `distinct` items."""
        condition, values = wanted.sql()
        if distinct and wanted.only_ids and wanted.among is None and not self.has_tiles():  # no join is needed
            return int(self._database.value("SELECT count(DISTINCT content) FROM files WHERE missing = 0"))
        counted = "DISTINCT items.id" if distinct else "*"
        return int(self._database.value(f"SELECT count({counted}) FROM {_HELD} WHERE {condition}", *values))

    def has_tiles(self) -> bool:
        """Whether some file's picture is tiled."""
        # Every content has its whole item. Counting both is far quicker than reading them, and mostly settles it.
        if self._database.value("SELECT (SELECT count(*) FROM items) = (SELECT count(*) FROM contents)"):
            return False
        return bool(self._database.rows(f"SELECT 1 FROM {_HELD} WHERE searched = 0 AND items.x IS NULL LIMIT 1"))

    def by_files(self, wanted: Filter) -> Filter:
        """The same for whole pictures: a tiled one passes if one of its tiles does."""
        if not self.has_tiles():
            return wanted
        if wanted.among is None and wanted.label is None and wanted.labelled is None and wanted.within is None:
            return replace(wanted, kind="whole")
        condition, values = wanted.sql()
        sql = (
            f"SELECT id FROM items WHERE x IS NULL AND content IN (SELECT files.content FROM {_HELD} WHERE {condition})"
        )
        return replace(wanted.by_path(self._database.ids(sql, *values)), state=wanted.state, kind="whole")

    def tiles(self, whole: Record) -> list[Record]:
        """The tiles of this file, row by row."""
        condition, values = Filter(content=whole.content, file=whole.path, state="any").sql()
        return self._select(f"{condition} AND items.x IS NOT NULL ORDER BY items.y, items.x", *values)

    def tiles_at(self, content: int, regions: Collection[Box]) -> dict[Box, int]:
        """The tiles of a content that have these very regions."""
        sql = f"SELECT x, y, width, height, id FROM items WHERE content = ? AND searched AND x {IN_IDS} AND y {IN_IDS}"
        rows = self._database.rows(sql, content, *(id_list({region[axis] for region in regions}) for axis in (0, 1)))
        found = {(x, y, width, height): item for x, y, width, height, item in rows}
        return {region: found[region] for region in regions if region in found}

    def tiled(self, items: Ints | Iterable[int]) -> set[int]:
        """Those of these items that are all of a tiled picture."""
        sql = f"SELECT id FROM items WHERE id {IN_IDS} AND +searched = 0 AND x IS NULL"
        return set(self._database.ids(sql, id_list(items)).tolist())

    def at(self, folder: bytes, name: bytes) -> Record | None:
        """The whole picture that the catalog has under this name, though its file may be missing or changed."""
        found = self._select("folders.path = ? AND files.name = ? AND items.x IS NULL LIMIT 1", folder, name)
        return found[0] if found else None

    def with_hash(self, digest: bytes) -> int | None:
        """The whole picture with these bytes, if some file in the catalog holds it."""
        sql = f"SELECT items.id FROM {_JOINED} WHERE hash = ? AND items.x IS NULL LIMIT 1"
        item: int | None = self._database.value(sql, digest)
        return item

    def hash_of(self, content: int) -> bytes:
        """The hash of a content's bytes."""
        return bytes(self._database.value("SELECT hash FROM contents WHERE id = ?", content))

    def with_files(self, items: Iterable[int]) -> set[int]:
        """Those of these items that some file in the catalog holds, present or missing."""
        sql = f"SELECT id FROM items WHERE id {IN_IDS} AND EXISTS (SELECT 1 FROM files WHERE content = items.content)"
        return {item for (item,) in self._database.rows(sql, id_list(items))}

    def without_files(self, items: Ints | Iterable[int]) -> list[int]:
        """Those of these items whose picture no file holds in any version. Of several versions, the newest stands."""
        sql = (
            f"SELECT max(items.id) FROM items JOIN contents own ON own.id = items.content WHERE items.id {IN_IDS}"
            " AND NOT EXISTS (SELECT 1 FROM files WHERE files.content = own.id) AND NOT EXISTS"
            " (SELECT 1 FROM contents JOIN files ON files.content = contents.id WHERE contents.origin = own.origin)"
            " GROUP BY coalesce(own.origin, -items.id)"
        )
        return [item for (item,) in self._database.rows(sql, id_list(items))]

    def whole(self, contents: Iterable[int]) -> dict[int, int]:
        """For each of these contents, the item that is all of it."""
        sql = f"SELECT content, id FROM items WHERE content {IN_IDS} AND x IS NULL"
        return dict(self._database.rows(sql, id_list(contents)))

    def of_contents(self, contents: Iterable[int]) -> list[int]:
        """Every item of these contents."""
        return [id for (id,) in self._database.rows(f"SELECT id FROM items WHERE content {IN_IDS}", id_list(contents))]

    def live(self) -> Ints:
        """The items of present files, in an order that no accident of history affects. Any first few are a sample."""
        return self._shuffled(_PRESENT)

    def unplugged(self, most: int) -> Ints:
        """Some of the items whose files are all missing, in the order of `live`."""
        return self._shuffled(_UNPLUGGED)[:most]

    def _shuffled(self, condition: str) -> Ints:
        """The searched items of some contents, by their hashes. A tile's is mixed with its place."""
        rest = f"FROM contents CROSS JOIN items ON items.content = contents.id WHERE searched = 1 AND {condition}"
        if not self.has_tiles():
            return self._database.ids(f"SELECT items.id {rest} ORDER BY hash")
        rows = self._database.rows(f"SELECT items.id, hash, x, y {rest}")
        rows.sort(key=lambda row: row[1] if row[2] is None else sha256(b"%b %d %d" % tuple(row[1:])).digest())
        return np.array([row[0] for row in rows], np.int64)

    def whole_and_present(self) -> Ints:
        """The whole pictures, tiled or not, that a present file holds."""
        return self._database.ids(
            f"SELECT items.id FROM items JOIN contents ON contents.id = items.content WHERE x IS NULL AND {_PRESENT}"
        )

    def repeated(self) -> Ints:
        """The whole pictures that more than one present file holds."""
        return self._database.ids(
            "SELECT id FROM items WHERE x IS NULL AND content IN"
            " (SELECT content FROM files WHERE missing = 0 GROUP BY content HAVING count(*) > 1)"
        )

    def pending(self, space: str) -> tuple[Ints, Ints]:
        """The items whose files came or went since a space's snapshot: those present now, and those not."""
        rows = self._database.rows(
            "SELECT items.id, searched AND EXISTS (SELECT 1 FROM files WHERE content = items.content AND missing = 0)"
            " FROM pending CROSS JOIN items ON items.content = pending.content WHERE space = ? ORDER BY items.id",
            space,
        )
        table = np.array(rows, np.int64).reshape(-1, 2)
        return table[table[:, 1] == 1, 0], table[table[:, 1] == 0, 0]

    def keep_pending(self, space: str, items: Ints | list[int]) -> None:
        """Note that only these items differ from the space's snapshot."""
        self._database.rows(
            f"DELETE FROM pending WHERE space = ? AND content NOT IN (SELECT content FROM items WHERE id {IN_IDS})",
            space,
            id_list(items),
        )

    def _select(self, condition: str, *values: object) -> list[Record]:
        rows = self._database.rows(f"SELECT {_COLUMNS} FROM {_JOINED} WHERE {condition}", *values)
        return list(map(Record._make, rows))


def _sorted_by(key: str, reverse: bool) -> str:
    return f"{key} {'DESC' if reverse else 'ASC'} NULLS LAST"
