"""Finding the file that a table's row means, though it may have been written elsewhere or on another system."""

import os
import re
import unicodedata
from collections import defaultdict
from enum import IntEnum
from functools import lru_cache
from pathlib import Path
from urllib.parse import unquote

from pixkin.errors import InputError
from pixkin.images.formats import IMAGE_SUFFIXES
from pixkin.indexing.forgetting import FORGET
from pixkin.indexing.locating import locate
from pixkin.paths import is_within, is_within_any
from pixkin.results import Box
from pixkin.store.catalog import Catalog
from pixkin.store.filters import Filter
from pixkin.store.items import Record
from pixkin.text import parse_spelled, printable

_SUFFIXES = frozenset(suffix.decode() for suffix in IMAGE_SUFFIXES)
_REMEMBERED = 2**16  # cells whose answer is kept, for tables that name an image many times
_SLASHES = re.compile(r"[\\/]+")
_BREAKS = re.compile(r"""[\s,;|:="']+""")
_NUMBER = re.compile(r"[\d.]+")
_FLOAT_ID = re.compile(r"(\d+)\.0")  # pandas turns a column of ids into floats as soon as one is missing
_URL = re.compile(r"(?:file|https?|s3|gs)://([^?]*)")
_LABEL_STUDIO = re.compile(r"(?:https?://[^/]+)?/data/(?:upload/\d+/[0-9a-f]{8}-|local-files/\?d=)(.+)")
_NO_PATH = re.compile("[\0\ud800-\udc7f\udd00-\udfff]")  # no file's name decodes to these
_UNKNOWN = "no image of the collection has this path"


class Evidence(IntEnum):
    """How surely a cell names a picture."""

    NONE = 0
    NUMBER = 1  # a picture's name without its extension, but a mere number
    SUFFIX = 2  # no picture's name, but it ends as an image's does
    NAME = 3


def looks_like_image(cell: str) -> bool:
    """Whether a cell ends in the extension of an image format."""
    return cell[cell.rfind(".") :].rstrip('" \t\r\n').lower() in _SUFFIXES


def unescaped(path: str) -> str:
    """A path with its stray bytes back, which an exported table spells out as `\\xe9`."""
    return re.sub(r"\\x([89a-f][0-9a-f])", lambda found: chr(0xDC00 + int(found[1], 16)), path)


def _parts(path: str) -> tuple[str, ...]:
    """A path's names, blind to the kind of slash, to letter case and to how accents are composed."""
    folded = unicodedata.normalize("NFC", printable(path)).casefold()
    return tuple(part.strip() for part in _SLASHES.split(folded) if part not in ("", ".", ".."))


def _name(path: str) -> str:
    """The last of a path's `_parts`."""
    return "".join(_parts(path[path.rfind("/") + 1 :])[-1:])


class PathMatcher:
    """Relative paths count from the folder `beside`, which holds the table. `unknown` counts the failed look-ups."""

    def __init__(self, catalog: Catalog, beside: Path) -> None:
        self._catalog, self._beside = catalog, os.fspath(beside)
        self._roots = catalog.files.roots()
        self._by_name: dict[str, list[Record]] = defaultdict(list)
        for file in catalog.items.records(Filter(state="known", kind="whole")):
            name = _name(os.fsdecode(file.name))
            for key in {name, os.path.splitext(name)[0]} - {""}:
                self._by_name[key].append(file)
        self._endings: dict[str, dict[tuple[str, ...], list[Record]]] = {}
        self._answer = lru_cache(_REMEMBERED)(self._item_or_reason)
        self.evidence = lru_cache(_REMEMBERED)(self._evidence)
        self.unknown = 0
        self.guess: tuple[str, str] | None = None  # a cell whose folders were ignored, and the file it was taken for
        forgotten = (root for details in catalog.log.all_details(FORGET) for root in details["roots"])
        self._own_folders = [*self._roots, *map(os.fsencode, forgotten)]

    def split(self, cell: str) -> tuple[str, Box | None]:
        """A cell's path, and its region if it spells a tile."""
        if "#" not in cell or _name(cell) in self._by_name:
            return cell, None
        path, region = parse_spelled(cell.strip())
        return (path, region) if region else (cell, None)

    def _evidence(self, cell: str) -> Evidence:
        name = _name(cell := _unwrapped(self.split(cell)[0]))
        if name in self._by_name:
            return Evidence.NUMBER if _NUMBER.fullmatch(name) else Evidence.NAME
        return Evidence.SUFFIX if looks_like_image(cell) else Evidence.NONE

    def is_picture(self, cell: str) -> bool:
        """Whether a cell has the name of a picture, or looks as if it had."""
        return bool(self.evidence(cell))

    def mentioned_in(self, text: str, *, numbers: bool = True) -> bool:
        """Whether some word of a text is an image's name."""
        return max(map(self.evidence, _BREAKS.split(text))) >= (Evidence.NUMBER if numbers else Evidence.SUFFIX)

    def is_one_path(self, cell: str) -> bool:
        """Whether a cell is a path and nothing else, be it of a picture that the collection lacks."""
        if looks_like_image(cell) and not re.search(r"[;,|\t]", cell) and not self.is_picture(cell.split()[0]):
            return True
        return isinstance(self._answer(cell), int) or not _BREAKS.search(cell)

    def stem(self, cell: str) -> str:
        """The name that a cell ends in, without an image's extension."""
        name = _name(_unwrapped(cell))
        return os.path.splitext(name)[0] if looks_like_image(name) else name

    def item(self, cell: str) -> int:
        """The picture that a cell means. Raises InputError if no picture, or more than one, fits."""
        if isinstance(answer := self._answer(cell), int):
            return answer
        self.unknown += answer == _UNKNOWN
        raise InputError(answer)

    def _item_or_reason(self, cell: str) -> int | str:
        if not (tidy := _unwrapped(cell)):
            return "it has a label but no image"
        if _NO_PATH.search(cell + tidy):
            return _UNKNOWN
        # As it stands first, since a file's name may really hold a backslash or end in a space.
        for spelling in dict.fromkeys((cell, tidy, tidy.replace("\\", "/"))):
            answer = self._exactly(spelling)
            if "\\x" in spelling and (escaped := self._exactly(unescaped(spelling))):
                if answer not in (None, escaped):
                    return "it could be a name with these very letters, or with the bytes that they spell; use .jsonl"
                return escaped
            if answer:
                return answer
        return self._by_ending(tidy) if _name(tidy) in self._by_name else _UNKNOWN

    def _exactly(self, spelling: str) -> int | str | None:
        path = os.path.join(self._beside, os.path.expanduser(spelling))
        if os.path.isfile(path):
            return locate(self._catalog, path) or "this file is not in the collection; index its folder"
        # It may be a missing file. These checks spare a query for each row of a table from another machine.
        if (name := _name(spelling)) in self._by_name and (
            os.path.isdir(os.path.dirname(path)) or _parts(os.path.abspath(path))[:-1] in self._endings_of(name)
        ):
            return locate(self._catalog, path)
        return None

    def _by_ending(self, cell: str) -> int | str:
        parts, ending = _parts(cell), cell.replace("\\", "/")
        endings = self._endings_of(_name(cell))
        # A whole path in a folder that this collection has indexed means that very file, and no other of its name.
        is_own = os.path.isabs(cell) and is_within_any(os.fsencode(os.path.normpath(cell)), self._own_folders)
        # Leading folders may differ, as on another machine, but only those above an indexed folder.
        for start in range(1 if "\n" in cell or is_own else len(parts)):
            files = [
                file for file in endings.get(parts[start:-1], ()) if not start or self._depth(file) < len(parts) - start
            ]
            files = [file for file in files if os.fsdecode(file.path).endswith(ending)] or files
            if other := next((file for file in files if file.item != files[0].item), None):
                return f"it could be {os.fsdecode(files[0].path)} or {os.fsdecode(other.path)}; give more of its path"
            if files:
                if start and self._depth(files[0]) == len(parts) - start - 1:  # not even the indexed folder's name fits
                    self.guess = self.guess or (cell, os.fsdecode(files[0].path))
                return locate(self._catalog, os.fsdecode(files[0].path)) or _UNKNOWN
        return _UNKNOWN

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
    """The path in a cell, without what programs put around one."""
    cell = cell.strip().strip('"\ufeff')  # Windows copies a path with quotes
    if found := _LABEL_STUDIO.fullmatch(cell) or _URL.match(cell) or _FLOAT_ID.fullmatch(cell):
        return unquote(found[1], errors="surrogateescape")
    return cell
