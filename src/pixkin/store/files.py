"""The catalog's record of folders and the files in them."""

import json
import os
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from pixkin.file_flags import is_placeholder
from pixkin.paths import Stamp, reachable, stamp_of
from pixkin.store.database import Database
from pixkin.store.filters import FOLDERS_UNDER, IN_IDS, id_list, path_range
from pixkin.store.tiles import TileChoice


def status_if_unchanged(path: bytes, size: int, mtime: int) -> os.stat_result | None:
    """A file's status, or None unless it is on the disk, with this size and time of writing."""
    try:
        status = os.stat(reachable(path))
    except OSError:
        return None
    return status if stamp_of(status)[:2] == (size, mtime) and not is_placeholder(status) else None


class File(NamedTuple):
    """A file as the last scan left it. `content` is None if it is no image, or could not be read."""

    size: int
    mtime: int
    ctime: int
    inode: int
    id: int
    folder: bytes
    name: bytes
    content: int | None
    missing: bool
    retry: bool

    @property
    def path(self) -> bytes:
        """The file's whole path."""
        return os.path.join(self.folder, self.name)

    def is_unchanged(self) -> bool:
        """Whether it is on the disk, with the size and the time of writing that it had."""
        return status_if_unchanged(self.path, self.size, self.mtime) is not None


class Entry(NamedTuple):
    """What to store of a file that has been read: its `content`, or its `problem`, or neither if it is no image."""

    folder: bytes
    name: bytes
    stamp: Stamp
    content: int | None
    problem: str | None = None
    retry: bool = False
    missing: bool = False


class Files:
    """The tables `roots`, `folders` and `files`."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def roots(self) -> list[bytes]:
        """The folders that the user named."""
        return [path for (path,) in self._database.rows("SELECT path FROM roots ORDER BY path")]

    def root_options(self) -> dict[bytes, str]:
        """For each root, how it is to be indexed, as JSON."""
        return dict(self._database.rows("SELECT path, options FROM roots ORDER BY path"))

    def add_root(self, root: bytes, options: str = "{}") -> None:
        """Remember a folder. One that is known keeps its options."""
        self._database.rows("INSERT OR IGNORE INTO roots VALUES (?, ?)", root, options)

    def exclusions(self) -> dict[bytes, list[str]]:
        """For each root, the patterns of what is left out of it."""
        return {root: json.loads(options).get("exclude", []) for root, options in self.root_options().items()}

    def set_exclusions(self, root: bytes, patterns: Sequence[str]) -> None:
        """Leave these out of a root from now on, in place of what was left out before."""
        self._set_option(root, "exclude", list(patterns))

    def tile_choices(self) -> dict[bytes, TileChoice | None]:
        """The roots for which the user has chosen tiles, or with None has chosen to have none."""
        options = {root: json.loads(text) for root, text in self.root_options().items()}
        return {root: each["tiles"] and TileChoice(*each["tiles"]) for root, each in options.items() if "tiles" in each}

    def set_tile_choice(self, root: bytes, choice: TileChoice | None) -> None:
        """Tile the large pictures of a root like this from now on, or with None keep them whole."""
        self._set_option(root, "tiles", choice)

    def _set_option(self, root: bytes, name: str, value: object) -> None:
        options = json.loads(self.root_options()[root]) | {name: value}
        self._database.rows("UPDATE roots SET options = ? WHERE path = ?", json.dumps(options), root)

    def retry_failures(self, under: bytes | None = None) -> None:
        """Have the next scan read the files that failed, though they have not changed: all, or those of a folder."""
        sql = "UPDATE files SET retry = 1 WHERE problem IS NOT NULL"
        if under is None:
            self._database.rows(sql)
        else:
            self._database.rows(f"{sql} AND folder IN ({FOLDERS_UNDER})", *path_range(under))

    def retry(self, paths: Iterable[bytes]) -> None:
        """The same for those of these files that failed."""
        sql = (
            "UPDATE files SET retry = 1 WHERE problem IS NOT NULL"
            " AND folder = (SELECT id FROM folders WHERE path = ?) AND name = ?"
        )
        self._database.many(sql, map(os.path.split, paths))

    def folders(self) -> dict[int, bytes]:
        """Every folder that holds a file, by id."""
        return dict(self._database.rows("SELECT id, path FROM folders"))

    def occupied_folders(self) -> set[int]:
        """The ids of the folders in which some file was there at the last scan."""
        sql = "SELECT id FROM folders WHERE EXISTS (SELECT 1 FROM files WHERE folder = folders.id AND NOT missing)"
        return set(self._database.ids(sql).tolist())

    def folders_under(self, top: bytes) -> dict[bytes, int]:
        """The ids of the folders that hold a file, at or below `top`."""
        sql = f"SELECT path, id FROM folders WHERE id IN ({FOLDERS_UNDER})"
        return dict(self._database.rows(sql, *path_range(top)))

    def count(self, *, missing: bool = False, under: bytes | None = None) -> int:
        """The number of image files that were, or were not, there at the last scan."""
        sql = f"SELECT count(*) FROM files WHERE content IS NOT NULL AND missing = {int(missing)}"
        if under is None:
            return int(self._database.value(sql))
        return int(self._database.value(f"{sql} AND folder IN ({FOLDERS_UNDER})", *path_range(under)))

    def failures(self) -> list[tuple[bytes, str]]:
        """The present files that could not be read, each with the reason."""
        rows = self._database.rows(
            "SELECT path, name, problem FROM files JOIN folders ON folders.id = folder"
            " WHERE problem IS NOT NULL AND NOT missing"
        )
        return sorted((os.path.join(folder, name), problem) for folder, name, problem in rows)

    def in_folder(self, folder: int) -> dict[bytes, File]:
        """The files of one folder, by name."""
        return {file.name: file for file in self._select("folder = ?", folder)}

    def under(self, top: bytes) -> list[File]:
        """Every file at or below `top`, missing ones too."""
        return self._select(f"folder IN ({FOLDERS_UNDER})", *path_range(top))

    def large_under(self, top: bytes, side: int) -> list[File]:
        """The files at or below `top`, missing ones too, whose pictures have a side of at least so many pixels."""
        longest = "(SELECT max(width, height) FROM contents WHERE contents.id = content)"
        return self._select(f"folder IN ({FOLDERS_UNDER}) AND {longest} >= ?", *path_range(top), side)

    def with_contents(self, contents: Iterable[int]) -> list[File]:
        """The files, present or missing, that hold any of these contents."""
        return self._select(f"content {IN_IDS}", id_list(contents))

    def with_inodes(self, inodes: Iterable[int]) -> list[File]:
        """The present files that had one of these inode numbers."""
        return self._select(f"inode {IN_IDS} AND NOT missing", id_list(inodes))

    def holders(self, contents: Iterable[int]) -> Counter[int]:
        """How many files, present or missing, hold each of `contents`."""
        sql = f"SELECT content FROM files WHERE content {IN_IDS}"
        return Counter(content for (content,) in self._database.rows(sql, id_list(contents)))

    def contents_only_in(self, files: Sequence[int]) -> list[int]:
        """The contents that no file holds, or held until its last edit, other than these."""
        rows = self._database.rows(
            f"WITH kept AS (SELECT content, previous FROM files WHERE id NOT {IN_IDS})"
            " SELECT id FROM contents EXCEPT SELECT content FROM kept EXCEPT SELECT previous FROM kept",
            id_list(files),
        )
        return [content for (content,) in rows]

    def set_missing(self, files: Sequence[int], missing: bool) -> None:
        """Note that these files have gone, or are back."""
        self._database.rows(f"UPDATE files SET missing = ? WHERE id {IN_IDS}", missing, id_list(files))

    def set_inodes(self, inodes: Iterable[tuple[int, int]]) -> None:
        """Store new inode numbers, each after its file's id."""
        self._database.many("UPDATE files SET inode = ?2 WHERE id = ?1", inodes)

    def put(self, entries: Sequence[Entry]) -> None:
        """Store these files. Where a file's content is replaced, the old one is kept as `previous`."""
        folders = {path: self._folder_id(path) for path in dict.fromkeys(entry.folder for entry in entries)}
        self._database.in_bulk(
            "INSERT INTO files (folder, name, size, mtime, ctime, inode, content, problem, retry, missing)"
            " VALUES ... ON CONFLICT (folder, name) DO UPDATE SET"
            " size = excluded.size, mtime = excluded.mtime, ctime = excluded.ctime, inode = excluded.inode,"
            " previous = nullif(coalesce(previous, content), excluded.content), content = excluded.content,"
            " problem = excluded.problem, retry = excluded.retry, missing = excluded.missing",
            [(folders[folder], name, *stamp, *rest) for folder, name, stamp, *rest in entries],
        )

    def take_missing(self, content: int) -> bool:
        """Drop one missing file of this content, since it has turned up under another name. False if it has none."""
        file = self._database.value("SELECT id FROM files WHERE content = ? AND missing = 1 LIMIT 1", content)
        if file is not None:
            self._database.rows("DELETE FROM files WHERE id = ?", file)
        return file is not None

    def delete(self, files: Sequence[int], roots: Iterable[bytes] = ()) -> None:
        """Drop these files and roots, and the folders that are left empty."""
        self._database.rows(f"DELETE FROM files WHERE id {IN_IDS}", id_list(files))
        self._database.rows("DELETE FROM folders WHERE NOT EXISTS (SELECT 1 FROM files WHERE folder = folders.id)")
        self._database.many("DELETE FROM roots WHERE path = ?", ((root,) for root in roots))

    def edited(self) -> list[tuple[File, int]]:
        """The files whose bytes have changed since labels last followed edits, each with its previous content."""
        previous = dict(self._database.rows("SELECT id, previous FROM files WHERE previous IS NOT NULL"))
        return [(file, previous[file.id]) for file in self._select(f"files.id {IN_IDS}", id_list(previous))]

    def settle_edits(self) -> None:
        """Note that labels have followed the `edited` files. One that cannot be read keeps its previous content."""
        self._database.rows("UPDATE files SET previous = NULL WHERE previous IS NOT NULL AND content IS NOT NULL")

    def newer_than(self, content: int) -> list[File]:
        """The present files whose contents were added after this one."""
        return self._select("content > ? AND missing = 0", content)

    def lost(self, contents: Iterable[int]) -> list[File]:
        """The files of those of these contents that no present file holds."""
        present = "SELECT 1 FROM files other WHERE other.content = files.content AND other.missing = 0"
        return self._select(f"content {IN_IDS} AND NOT EXISTS ({present})", id_list(contents))

    def _folder_id(self, path: bytes) -> int:
        if (known := self._database.value("SELECT id FROM folders WHERE path = ?", path)) is not None:
            return int(known)
        self._database.rows("INSERT INTO folders (path) VALUES (?)", path)
        return int(self._database.value("SELECT last_insert_rowid()"))

    def _select(self, condition: str, *values: object) -> list[File]:
        rows = self._database.rows(
            "SELECT size, mtime, ctime, inode, files.id, path, name, content, missing, retry"
            f" FROM files JOIN folders ON folders.id = folder WHERE {condition}",
            *values,
        )
        return list(map(File._make, rows))
