"""Finding the file that a table's row means, though it may have been written elsewhere or on another system."""

import os
import re
import unicodedata
from collections import defaultdict
from pathlib import Path
from urllib.parse import unquote

from pixkin.errors import InputError
from pixkin.indexing.locating import locate
from pixkin.paths import is_within
from pixkin.store.catalog import Catalog
from pixkin.store.filters import Filter
from pixkin.store.items import Record
from pixkin.text import printable


def _parts(path: str) -> tuple[str, ...]:
    """A path's names, blind to the kind of slash, to letter case and to how accents are composed."""
    folded = unicodedata.normalize("NFC", printable(path)).casefold()
    return tuple(part.strip() for part in re.split(r"[\\/]+", folded) if part not in ("", ".", ".."))


class PathMatcher:
    """Relative paths count from the folder `beside`, which holds the table."""

    def __init__(self, catalog: Catalog, beside: Path) -> None:
        self._catalog, self._beside = catalog, beside
        self._roots = catalog.files.roots()
        self._by_name: dict[str, list[Record]] = defaultdict(list)
        for file in catalog.items.records(Filter(state="known")):
            name = _parts(os.fsdecode(file.name))[-1:] or ("",)
            for key in {name[0], os.path.splitext(name[0])[0]}:
                self._by_name[key].append(file)
        self._endings: dict[str, dict[tuple[str, ...], list[Record]]] = {}

    def knows_name(self, cell: str) -> bool:
        """Whether some picture has the file name that this cell ends in, with or without its extension."""
        parts = _parts(_unwrapped(cell))
        return bool(parts) and parts[-1] in self._by_name

    def item(self, cell: str) -> int:
        """The picture that a cell means. Raises InputError if no picture, or more than one, fits."""
        cell = _unwrapped(cell)
        if "\0" not in cell:
            for spelling in dict.fromkeys((cell, cell.replace("\\", "/"))):
                if item := locate(self._catalog, exact := self._beside / os.path.expanduser(spelling)):
                    return item
                if os.path.isfile(exact):
                    raise InputError("this file is not in the collection; index its folder")
        parts = _parts(cell)
        endings = self._endings_of(parts[-1]) if parts else {}
        for start in range(len(parts)):
            # Leading folders may differ, as on another machine, but only those above an indexed folder.
            files = [
                file for file in endings.get(parts[start:-1], ()) if not start or self._depth(file) < len(parts) - start
            ]
            files = [file for file in files if os.fsdecode(file.path).endswith(cell.replace("\\", "/"))] or files
            if len({file.item for file in files}) > 1:
                first, second = (os.fsdecode(file.path) for file in files[:2])
                raise InputError(f"it could be {first} or {second}; add its folder")
            if files:
                return files[0].item
        raise InputError("no image of the collection has this path")

    def _endings_of(self, name: str) -> dict[tuple[str, ...], list[Record]]:
        """The files of this name, under every ending of their folder's path."""
        if name not in self._endings:
            endings = self._endings[name] = defaultdict(list)
            for file in self._by_name.get(name, ()):
                folders = _parts(os.fsdecode(file.path))[:-1]
                for start in range(len(folders) + 1):
                    endings[folders[start:]].append(file)
        return self._endings[name]

    def _depth(self, file: Record) -> int:
        """How many folders lie between the file and the indexed folder that holds it."""
        root = max((root for root in self._roots if is_within(file.folder, root)), key=len, default=b"")
        return len(_parts(os.fsdecode(file.folder[len(root) :])))


def _unwrapped(cell: str) -> str:
    cell = cell.strip('"')  # as Windows copies a path
    return unquote(cell.removeprefix("file://")) if cell.startswith("file://") else cell
