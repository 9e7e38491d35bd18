"""The files that belong to a picture by their name: sidecars, a Live Photo's video, a world file, annotations.

Any file that is no image counts, whatever its ending, if it is called `NAME.*` beside `NAME.jpg`.
"""

import hashlib
import os
import re
import stat
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator

from pixkin.file_flags import is_placeholder
from pixkin.indexing.finding import named_as_image
from pixkin.paths import reachable

# Data sets in the layouts of YOLO and of Pascal VOC keep their annotations in a parallel folder.
_PARALLEL = {b"images": b"labels", b"jpegimages": b"annotations"}
# Google Takeout puts the number of NAME(1).jpg last, as in NAME.jpg(1).json, and cuts a long name to 46 characters.
_NUMBERED = re.compile(r"(.+?)(\.\w+(?:\.s[\w-]*)?)(\(\d+\))\.json")
_CUT_AT = 46


def _folded(name: bytes) -> str:
    return unicodedata.normalize("NFC", os.fsdecode(name)).casefold()


def _owners(name: str) -> Iterator[str]:
    """The names, or the stems, of the pictures that a file may belong to, the longest first."""
    if numbered := _NUMBERED.fullmatch(name):
        yield numbered[1] + numbered[3]
    while name := name.rpartition(".")[0]:
        yield name


class _Listing:
    """One folder's `subfolders` by their folded names, and its `companions` by their owner's name or stem."""

    def __init__(self, folder: bytes) -> None:
        self.subfolders: dict[str, bytes] = {}
        self.companions: dict[str, list[bytes]] = defaultdict(list)
        images: list[bytes] = []
        others: list[bytes] = []
        with os.scandir(reachable(folder)) as entries:
            for entry in entries:
                if entry.is_dir():
                    self.subfolders[_folded(entry.name)] = entry.name
                else:
                    (images if named_as_image(entry.name) else others).append(entry.name)
        names = {key for name in map(_folded, images if others else ()) for key in (name, name.rpartition(".")[0])}
        for name in others:
            for owner in _owners(_folded(name)):
                self.companions[owner].append(os.path.join(folder, name))
                if owner in names:  # a.1.txt is a.1.jpg's, and so not a.jpg's
                    break


class Companions:
    """Finds them, and lists each folder once."""

    def __init__(self) -> None:
        self._listings: dict[bytes, _Listing] = {}
        self._folders: dict[bytes, list[bytes]] = {}

    def of(self, path: bytes) -> list[bytes] | None:
        """The companions of a picture's file, or None if a folder cannot be listed."""
        folder, name = os.path.dirname(path), _folded(os.path.basename(path))
        try:
            if folder not in self._folders:
                self._folders[folder] = [folder, *self._parallel(folder)]
            listings = [self._listing(each) for each in self._folders[folder]]
        except OSError:
            return None
        keys = {name, name.rpartition(".")[0], name[:_CUT_AT]}
        return sorted({each for own in listings for key in keys for each in own.companions.get(key, ())} - {path})

    def _listing(self, folder: bytes) -> _Listing:
        if folder not in self._listings:
            self._listings[folder] = _Listing(folder)
        return self._listings[folder]

    def _parallel(self, folder: bytes) -> Iterator[bytes]:
        """Such as data/labels/train for data/images/train."""
        above, name = os.path.split(folder)
        below: list[bytes] = []
        while name and name.lower() not in _PARALLEL:
            below.insert(0, name)
            above, name = os.path.split(above)
        twin = name and self._listing(above).subfolders.get(_folded(_PARALLEL[name.lower()]))
        if twin and os.path.isdir(reachable(path := os.path.join(above, twin, *below))):
            yield path


class Contents:
    """A set of files, in which one is also found by its bytes. They are read only once two have the same size."""

    def __init__(self) -> None:
        self._paths: set[bytes] = set()
        self._unread: dict[int | None, list[bytes]] = defaultdict(list)
        self._digests: dict[int | None, set[bytes]] = defaultdict(set)

    def update(self, paths: Iterable[bytes]) -> None:
        """Add these files."""
        for path in set(paths) - self._paths:
            self._paths.add(path)
            self._unread[_size(path)].append(path)

    def __contains__(self, path: bytes) -> bool:
        if path in self._paths:
            return True
        if (size := _size(path)) is None:
            return False
        self._digests[size].update(map(_digest, self._unread.pop(size, ())))
        return bool(self._digests[size]) and _digest(path) in self._digests[size]


def _size(path: bytes) -> int | None:
    """None if it is no plain file on this disk. Reading one that is kept in the cloud would fetch it."""
    try:
        status = os.stat(reachable(path))
    except OSError:
        return None
    return status.st_size if stat.S_ISREG(status.st_mode) and not is_placeholder(status) else None


def _digest(path: bytes) -> bytes:
    """A file that cannot be read equals no other."""
    try:
        with open(reachable(path), "rb") as stream:
            return hashlib.file_digest(stream, "sha256").digest()
    except OSError:
        return path
