"""The catalog's record of folders, files and their contents."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from pixkin.arrays import Ints
from pixkin.paths import Stamp, stamp_of
from pixkin.store.database import Database, id_list, int_column

_UNDER = "folder IN (SELECT id FROM folders WHERE path = ?1 OR (path >= ?2 AND path < ?3))"
_FILE = (
    "SELECT files.id, path, files.name, content, inode, size, mtime, labels.name"
    " FROM files JOIN folders ON folders.id = folder LEFT JOIN labels USING (content)"
)


class File(NamedTuple):
    """An image file as the catalog knows it."""

    id: int
    folder: bytes
    name: bytes
    content: int
    inode: int
    size: int
    mtime: int
    label: str | None

    @property
    def path(self) -> bytes:
        return os.path.join(self.folder, self.name)

    def status(self) -> os.stat_result | None:
        """None unless the file is still as it was indexed."""
        try:
            status = os.stat(self.path)
        except OSError:
            return None
        return status if stamp_of(status)[:2] == (self.size, self.mtime) else None


def _range(folder: bytes) -> tuple[bytes, bytes, bytes]:
    prefix = os.path.join(folder, b"")
    return folder, prefix, prefix[:-1] + bytes([prefix[-1] + 1])


class Files:
    def __init__(self, database: Database) -> None:
        self._database = database

    def roots(self) -> list[bytes]:
        return [path for (path,) in self._database.rows("SELECT path FROM roots ORDER BY path")]

    def add_roots(self, roots: Iterable[bytes]) -> None:
        self._database.many("INSERT OR IGNORE INTO roots VALUES (?)", ((root,) for root in roots))

    def count(self, *, missing: bool = False, under: bytes | None = None) -> int:
        """The number of image files that were, or were not, there at the last scan."""
        sql = f"SELECT count(*) FROM files WHERE content IS NOT NULL AND missing = {int(missing)}"
        return int(self._database.value(f"{sql} AND {_UNDER}", *_range(under)) if under else self._database.value(sql))

    def failures(self) -> list[tuple[bytes, str]]:
        rows = self._database.rows(
            "SELECT path, name, problem FROM files JOIN folders ON folders.id = folder"
            " WHERE problem IS NOT NULL AND NOT missing"
        )
        return sorted((os.path.join(folder, name), problem) for folder, name, problem in rows)

    def _select(self, condition: str, *values: Any) -> list[File]:
        return list(map(File._make, self._database.rows(f"{_FILE} WHERE {condition}", *values)))

    def with_contents(self, contents: Ints | Sequence[int]) -> list[File]:
        """The present files that hold any of these contents."""
        return self._select("content IN (SELECT value FROM json_each(?)) AND missing = 0", id_list(contents))

    def one_each(self, contents: Ints) -> list[File]:
        """The first present file of each content, in the order given."""
        files = {
            file.content: file for file in sorted(self.with_contents(contents), key=lambda f: f.path, reverse=True)
        }
        return [files[content] for content in contents.tolist() if content in files]

    def present(self) -> list[File]:
        return self._select("content IS NOT NULL AND missing = 0")

    def findable(self, *, labelled: bool = False) -> list[File]:
        """The present image files, and the missing ones whose content is nowhere else."""
        return self._select(
            f"{'labels.name' if labelled else 'content'} IS NOT NULL AND (missing = 0 OR NOT EXISTS"
            " (SELECT 1 FROM files other WHERE other.content = files.content AND other.missing = 0))"
        )

    def content_at(self, folder: bytes, name: bytes) -> int | None:
        content: int | None = self._database.value(
            "SELECT content FROM files JOIN folders ON folders.id = folder WHERE path = ? AND name = ?", folder, name
        )
        return content

    def content_with(self, digest: bytes) -> int | None:
        content: int | None = self._database.value(
            "SELECT content FROM contents JOIN files ON content = contents.id WHERE hash = ? LIMIT 1", digest
        )
        return content

    def with_inodes(self, inodes: Iterable[int]) -> list[File]:
        return self._select("inode IN (SELECT value FROM json_each(?)) AND NOT missing", id_list(inodes))

    def holders(self, contents: Iterable[int]) -> Counter[int]:
        """How many files, present or missing, hold each of `contents`."""
        sql = "SELECT content FROM files WHERE content IN (SELECT value FROM json_each(?))"
        return Counter(content for (content,) in self._database.rows(sql, id_list(contents)))

    def live_contents(self) -> Ints:
        """The contents of present files, in the order of their hashes, which no accident of history affects."""
        return int_column(
            self._database.rows(
                "SELECT id FROM contents WHERE EXISTS"
                " (SELECT 1 FROM files WHERE content = contents.id AND missing = 0) ORDER BY hash"
            )
        )

    def contents_under(self, top: bytes) -> Ints:
        sql = f"SELECT content FROM files WHERE {_UNDER} AND content IS NOT NULL AND NOT missing"
        return int_column(self._database.rows(sql, *_range(top)))

    def repeated_contents(self) -> Ints:
        """The contents that more than one present file holds."""
        sql = "SELECT content FROM files WHERE missing = 0 AND content IS NOT NULL GROUP BY content HAVING count(*) > 1"
        return int_column(self._database.rows(sql))

    def dimensions(self, contents: Ints | Sequence[int]) -> dict[int, tuple[int, int]]:
        """The upright width and height of these contents."""
        sql = "SELECT id, width, height FROM contents WHERE id IN (SELECT value FROM json_each(?))"
        return {content: (width, height) for content, width, height in self._database.rows(sql, id_list(contents))}

    def changes(self) -> tuple[Ints, Ints]:
        """The contents whose files came or went since the snapshot: those present now, and those not."""
        rows = self._database.rows(
            "SELECT content, EXISTS (SELECT 1 FROM files WHERE files.content = changes.content AND missing = 0)"
            " FROM changes ORDER BY content"
        )
        table = np.array(rows, np.int64).reshape(-1, 2)
        return table[table[:, 1] == 1, 0], table[table[:, 1] == 0, 0]

    def keep_changes(self, contents: Ints | Sequence[int]) -> None:
        self._database.rows(
            "DELETE FROM changes WHERE content NOT IN (SELECT value FROM json_each(?))", id_list(contents)
        )

    def hashes(self, sizes: Iterable[int]) -> list[tuple[bytes, int, int]]:
        """The hash, id and size of the contents that have one of these sizes in bytes."""
        sql = "SELECT hash, id, size FROM contents WHERE size IN (SELECT value FROM json_each(?))"
        return self._database.rows(sql, id_list(sizes))

    def page(self, offset: int, limit: int, label: str | None, under: bytes | None) -> tuple[int, Ints]:
        """How many present contents pass the filters, and some of them."""
        sql = (
            "FROM files WHERE content IS NOT NULL AND missing = 0"
            f"{f' AND {_UNDER}' if under else ''}"
            f"{' AND content IN (SELECT content FROM labels WHERE name = ?)' if label is not None else ''}"
        )
        values = (*(_range(under) if under else ()), *(() if label is None else (label,)))
        rows = self._database.rows(
            f"SELECT DISTINCT content {sql} ORDER BY content LIMIT ? OFFSET ?", *values, limit, offset
        )
        return self._database.value(f"SELECT count(DISTINCT content) {sql}", *values), int_column(rows)

    def folders(self) -> dict[int, bytes]:
        return dict(self._database.rows("SELECT id, path FROM folders"))

    def folders_under(self, top: bytes) -> dict[bytes, int]:
        return dict(
            self._database.rows("SELECT path, id FROM folders WHERE path = ? OR (path >= ? AND path < ?)", *_range(top))
        )

    def records(self, folder: int) -> dict[bytes, tuple[Any, ...]]:
        """By name: size, mtime, ctime, inode, id, content, missing, retry."""
        rows = self._database.rows(
            "SELECT size, mtime, ctime, inode, id, content, missing, retry, name FROM files WHERE folder = ?",
            folder,
        )
        return {row[-1]: row for row in rows}

    def set_missing(self, ids: Sequence[int], missing: bool) -> None:
        self._database.rows(
            "UPDATE files SET missing = ? WHERE id IN (SELECT value FROM json_each(?))", missing, id_list(ids)
        )

    def set_inodes(self, inodes: Iterable[tuple[int, int]]) -> None:
        self._database.many("UPDATE files SET inode = ?2 WHERE id = ?1", inodes)

    def folder_id(self, path: bytes) -> int:
        self._database.rows("INSERT OR IGNORE INTO folders (path) VALUES (?)", path)
        return int(self._database.value("SELECT id FROM folders WHERE path = ?", path))

    def add_contents(self, contents: dict[bytes, tuple[int, int, int]]) -> dict[bytes, int]:
        """Store hashes with their size in bytes, width and height, and return their ids."""
        found = self._database.insert(
            "INSERT INTO contents (hash, size, width, height) VALUES ..."
            " ON CONFLICT (hash) DO UPDATE SET size = excluded.size RETURNING hash, id",
            [(digest, *sizes) for digest, sizes in contents.items()],
        )
        return dict(found)

    def put(self, rows: Iterable[tuple[int, bytes, Stamp, int | None, str | None, bool]]) -> None:
        """Store (folder, name, stamp, content, problem, retry). A content that is replaced becomes `previous`."""
        self._database.insert(
            "INSERT INTO files (folder, name, size, mtime, ctime, inode, content, problem, retry)"
            " VALUES ... ON CONFLICT (folder, name) DO UPDATE SET"
            " size = excluded.size, mtime = excluded.mtime, ctime = excluded.ctime, inode = excluded.inode,"
            " previous = nullif(coalesce(previous, content), excluded.content), content = excluded.content,"
            " problem = excluded.problem, retry = excluded.retry, missing = 0",
            [(folder, name, *stamp, *rest) for folder, name, stamp, *rest in rows],
        )

    def take_missing(self, content: int) -> bool:
        """Drop one missing file of this content, since it has turned up under another name."""
        return bool(
            self._database.rows(
                "DELETE FROM files WHERE id = (SELECT id FROM files WHERE content = ? AND missing = 1 LIMIT 1)"
                " RETURNING id",
                content,
            )
        )

    def doomed(self, folders: Sequence[bytes], missing_only: bool) -> tuple[list[int], int, list[int]]:
        """What `forget` would take: file ids, how many of them are images, and the contents left with no file."""
        condition = "missing" if missing_only else "1"
        sql = f"SELECT id, content, previous FROM files WHERE {condition}"
        rows = {row for top in folders for row in self._database.rows(f"{sql} AND {_UNDER}", *_range(top))}
        ids = [row[0] for row in rows]
        orphans = self._database.rows(
            "WITH kept AS (SELECT content, previous FROM files WHERE id NOT IN (SELECT value FROM json_each(?)))"
            " SELECT id FROM contents EXCEPT SELECT content FROM kept EXCEPT SELECT previous FROM kept",
            id_list(ids),
        )
        return ids, sum(row[1] is not None for row in rows), [content for (content,) in orphans]

    def delete(self, ids: Sequence[int], contents: Sequence[int], roots: Iterable[bytes]) -> None:
        self._database.rows("DELETE FROM files WHERE id IN (SELECT value FROM json_each(?))", id_list(ids))
        self._database.rows("DELETE FROM labels WHERE content IN (SELECT value FROM json_each(?))", id_list(contents))
        self._database.rows("DELETE FROM contents WHERE id IN (SELECT value FROM json_each(?))", id_list(contents))
        self._database.rows("DELETE FROM folders WHERE id NOT IN (SELECT folder FROM files)")
        self._database.many("DELETE FROM roots WHERE path = ?", ((root,) for root in roots))

    def edits(self) -> list[tuple[int, int]]:
        """The content and the previous content of each file whose bytes have changed."""
        return self._database.rows(
            "SELECT content, previous FROM files WHERE previous IS NOT NULL AND content IS NOT NULL"
        )

    def settle_edits(self) -> None:
        self._database.rows("UPDATE files SET previous = NULL WHERE previous IS NOT NULL AND content IS NOT NULL")
