"""The files that belong with a picture: sidecars, a Live Photo's video, annotations, a mask, the RAW file of a JPEG.

They have its stem, and lie beside it or in a parallel folder, which is one whose path differs in one name. A parallel
folder of the same kind of pictures is a backup or another camera's, and nothing in it belongs with this one's.
"""

import hashlib
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache

from pixkin.copies.namesakes import ANNOTATING, Namesakes, plain_size, stem_of
from pixkin.images.formats import unread_kind
from pixkin.paths import is_within_any, reachable

_LEVELS = 4  # of folders above a file, in which the name that differs may be
# Names of folders that begin or end with such a word, as label_2 and JPEGImages do.
_ANNOTATING, _OF_DATA_SET = (
    re.compile(f"^({words})|({words})[a-z]*[-_ 0-9]*$".encode(), re.IGNORECASE)
    for words in (ANNOTATING, f"ima?g|{ANNOTATING}")
)

_Kind = tuple[bool, bool] | None


def _kind(name: bytes, folder: Namesakes) -> _Kind:
    """Whether a folder is named as annotations are, and whether it holds masks. None if it has no pictures."""
    return (bool(_ANNOTATING.search(name)), folder.holds_masks) if folder.pictures else None


class Companions:
    """Finds them, and lists each folder once. `roots` are the indexed folders."""

    def __init__(self, roots: Sequence[bytes]) -> None:
        self._roots, self._listing, self._parallel = roots, cache(Namesakes), cache(self._parallel_by_stem)
        self.of, self._of_other_kinds = cache(self._of), cache(self._find_other_kinds)

    def _of(self, path: bytes) -> list[bytes] | None:
        """The companions of a picture's file, or None if a folder cannot be listed."""
        folder, name = os.path.split(path)
        try:
            own = self._listing(folder)
            found = [*(os.path.join(folder, each) for each in own.beside(name)), *self._elsewhere(own, stem_of(name))]
        except OSError:
            return None
        # An empty file holds nothing, but an empty annotation says that a picture shows no object.
        return sorted(each for each in found if plain_size(each) != 0 or each.lower().endswith(b".txt"))

    def _elsewhere(self, own: Namesakes, stem: str) -> Iterator[bytes]:
        """Such as data/labels/train/x.txt for data/images/train/x.jpg."""
        above, below = own.folder, tuple[bytes, ...]()
        for _ in range(_LEVELS):
            above, name = os.path.split(above)
            # Outside the indexed folders, only those beside a data set's are listed.
            is_sought = is_within_any(above, self._roots) or _OF_DATA_SET.search(name)
            if is_sought and len(self._parallel(above, below).get(stem, ())) > 1:
                yield from self._of_other_kinds(above, below, stem, _kind(name, own))
            below = (name, *below)

    def _find_other_kinds(self, above: bytes, below: tuple[bytes, ...], stem: str, kind: _Kind) -> list[bytes]:
        """The files of a stem in the parallel folders that are not of this kind. A video there is another camera's."""
        folders = (other for name, other in self._parallel(above, below)[stem] if _kind(name, other) != kind)
        paths = (os.path.join(other.folder, name) for other in folders for name in other.by_stem[stem])
        return [path for path in paths if unread_kind(path) != "video"]

    def _parallel_by_stem(self, above: bytes, below: tuple[bytes, ...]) -> dict[str, list[tuple[bytes, Namesakes]]]:
        """The folders above/NAME/below that have a file of each stem, with their NAME."""
        found = defaultdict(list)
        for name in self._listing(above).subfolders:
            try:
                if below and below[0] not in self._listing(os.path.join(above, name)).subfolders:
                    continue
                other = self._listing(os.path.join(above, name, *below))
            except OSError as error:
                if isinstance(error, PermissionError) and _ANNOTATING.search(name):
                    raise
                continue
            for stem in other.by_stem:
                found[stem].append((name, other))
        return found

    def links(self) -> Iterator[bytes]:
        """The symbolic links in the indexed folders. The catalog lacks them, since it has one name for each file."""
        waiting = list(self._roots)
        while waiting:
            with suppress(OSError):
                own = self._listing(waiting.pop())
                yield from (os.path.join(own.folder, name) for name in own.links)
                waiting += (os.path.join(own.folder, name) for name in own.subfolders - own.links if name[:1] != b".")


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
            self._unread[plain_size(path)].append(path)

    def __contains__(self, path: bytes) -> bool:
        if path in self._paths:
            return True
        if (size := plain_size(path)) is None:
            return False
        self._digests[size].update(map(_digest, self._unread.pop(size, ())))
        return bool(self._digests[size]) and _digest(path) in self._digests[size]


def _digest(path: bytes) -> bytes:
    """A file that cannot be read equals no other."""
    try:
        with open(reachable(path), "rb") as stream:
            return hashlib.file_digest(stream, "sha256").digest()
    except OSError:
        return path
