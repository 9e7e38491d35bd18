"""Which pictures a call is about, and the SQL that selects them."""

import fnmatch
import functools
import json
import os
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from pixkin.arrays import Ints
from pixkin.results import Box

IN_IDS = "IN (SELECT value FROM json_each(?))"
"""Tests membership of any number of integers, which are passed as one `id_list`."""

FOLDERS_UNDER = "SELECT id FROM folders WHERE path = ? OR (path >= ? AND path < ?)"
"""Selects a folder and all below it. It takes a `path_range`."""

_HAS_PRESENT_FILE = "EXISTS (SELECT 1 FROM files other WHERE other.content = files.content AND other.missing = 0)"
_STATES = {
    "present": "files.missing = 0",
    "missing": f"files.missing = 1 AND NOT {_HAS_PRESENT_FILE}",
    "known": f"(files.missing = 0 OR NOT {_HAS_PRESENT_FILE})",
    "any": "1",
}
_KINDS = {
    "searched": "items.searched = 1",
    "whole": "items.x IS NULL",
    "untiled": "items.searched = 1 AND items.x IS NULL",
    "any": "(items.searched = 1 OR items.x IS NULL)",
    "unused": "items.searched = 0",
}
_FILE_AT = "SELECT own.id FROM files own JOIN folders f ON f.id = own.folder WHERE f.path = ? AND own.name = ?"


@dataclass(frozen=True, eq=False)
class Filter:
    """A picture passes if it meets every condition that is set.

    `since` and `until` are the beginnings of ISO times, such as "2024-05", and both take in their whole period.
    `among` holds item ids. `state` asks for the files that are present, for the missing ones whose picture is
    nowhere else, for both, or for any file at all. `content` and `file` name one picture, and `within` is a rectangle
    in which a tile's centre must lie.

    A tiled picture has an item for all of it, which is not searched. So `kind` asks for the items that are "searched",
    for the "whole" ones, tiled or not, for the "untiled" ones, which are both, or for "any". The "unused" ones are
    not searched in the present tiling.
    """

    under: bytes | None = None
    name: bytes | None = None
    since: str | None = None
    until: str | None = None
    label: str | None = None
    labelled: bool | None = None
    among: Ints | None = None
    state: Literal["present", "missing", "known", "any"] = "present"
    content: int | None = None
    file: bytes | None = None
    within: Box | None = None
    kind: Literal["searched", "whole", "untiled", "any", "unused"] = "searched"

    def narrowed(self, items: Ints | list[int]) -> "Filter":
        """The same, among these items only."""
        ids = np.asarray(items, np.int64)
        return replace(self, among=ids if self.among is None else ids[np.isin(ids, self.among)])

    def by_path(self, items: Ints | list[int]) -> "Filter":
        """Those files of these items that pass by their own paths, whatever else was asked."""
        return Filter(self.under, self.name, file=self.file, kind="any").narrowed(items)

    @property
    def only_ids(self) -> bool:
        """Whether nothing but `among` is set, so that the catalog need not be asked."""
        return self.state == "present" and self.kind == "searched" and not self._conditions()

    def sql(self) -> tuple[str, list[object]]:
        """A condition on the tables `files` and `items`, and its parameters."""
        conditions = self._conditions()
        if self.among is not None:
            conditions[f"items.id {IN_IDS}"] = (id_list(self.among),)
        sql = " AND ".join([_KINDS[self.kind], _STATES[self.state], *conditions])
        return sql, [value for values in conditions.values() for value in values]

    def _conditions(self) -> dict[str, tuple[object, ...]]:
        found: dict[str, tuple[object, ...]] = {}
        if self.under is not None:
            found[f"files.folder IN ({FOLDERS_UNDER})"] = path_range(self.under)
        if self.name is not None:
            found["name_matches(?, files.name)"] = (self.name,)
        if self.content is not None:
            found["files.content = ?"] = (self.content,)
        if self.file is not None:
            found[f"files.id = ({_FILE_AT})"] = os.path.split(self.file)
        if self.within is not None:
            x, y, width, height = self.within
            found["2 * items.x + items.width BETWEEN ? AND ?"] = 2 * x, 2 * (x + width) - 1
            found["2 * items.y + items.height BETWEEN ? AND ?"] = 2 * y, 2 * (y + height) - 1
        if self.since is not None or self.until is not None:
            period = self.since or "", f"{self.until or ''}~"  # the tilde sorts after every digit and separator
            found["(SELECT taken FROM contents WHERE id = files.content) BETWEEN ? AND ?"] = period
        if self.label is not None:
            found["items.id IN (SELECT item FROM labels WHERE labels.name = ?)"] = (self.label,)
        if self.labelled is not None:
            found[f"items.id {'' if self.labelled else 'NOT '}IN (SELECT item FROM labels)"] = ()
        return found


EVERYTHING = Filter()
WHOLE = Filter(kind="whole")


def id_list(ids: Ints | Iterable[int]) -> str:
    """Any number of integers as one parameter, for `IN_IDS`."""
    return json.dumps(ids.tolist() if isinstance(ids, np.ndarray) else list(ids))


def path_range(folder: bytes) -> tuple[bytes, bytes, bytes]:
    """The parameters of `FOLDERS_UNDER`: the folder, and the bounds of the paths below it."""
    prefix = os.path.join(folder, b"")
    return folder, prefix, prefix[:-1] + bytes([prefix[-1] + 1])


def name_matches(pattern: bytes, name: bytes) -> bool:
    """Whether a file's name fits a shell pattern, in any letter case. A name such as a[1].jpg also fits itself."""
    return _compiled(pattern).match(_folded(name)) is not None


@functools.lru_cache(maxsize=16)
def _compiled(pattern: bytes) -> re.Pattern[str]:
    return re.compile(rf"{fnmatch.translate(_folded(pattern))}|{re.escape(_folded(pattern))}\Z")


def _folded(name: bytes) -> str:
    return unicodedata.normalize("NFC", os.fsdecode(name)).lower()
