"""Which files of one folder go by the same name, and whether its pictures are masks."""

import os
import re
import stat
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from pixkin.errors import ImageError
from pixkin.file_flags import is_placeholder
from pixkin.images.decode import decode
from pixkin.images.formats import RAW_SUFFIXES, suffix_of
from pixkin.indexing.finding import named_as_image
from pixkin.paths import reachable

ANNOTATING = r"mask|label|annot|segment|truth|(?<![a-z])gt"  # in the name of a folder, or after a picture's stem
_MASK_WORD = re.compile(rf"(?<=.)[-_.]({ANNOTATING})[a-z]*$")
# WSL shows the colon of NAME.jpg:Zone.Identifier, which is Windows' note of a download, as U+F03A.
_ENDING = re.compile(r"(?<=.)\.[^.\s:\uf03a]*$")
# What programs add to a stem: a word, as in IMG_1_HEVC or IMG_1-edited, a version's number, or Apple's O in IMG_O1.
_VARIANT = re.compile(r"(?<=.)[-_]([^\W\d_]+|\d\d)$|(?<=^img_)o(?=\d)")
# Google Takeout puts the number of NAME(1).jpg last, as in NAME.jpg(1).json, and cuts a long name to 46 characters.
_NUMBERED = re.compile(r"(.+?)(\.\w+(?:\.s[\w-]*)?)(\(\d+\))\.json")
_CUT_AT = 46

_MASK_SUFFIXES = frozenset(b".bmp .gif .pbm .pgm .png .ppm .tif .tiff".split())
_SAMPLES, _LARGEST_SAMPLE = 3, 64_000_000  # pictures that speak for a folder, and the most bytes or pixels of one
_MOST_COLOURS, _FLAT_SHARE = 256, 0.8  # of a mask; that share of its pixels equals the next one


def _folded(name: bytes) -> str:
    return unicodedata.normalize("NFC", os.fsdecode(name)).casefold()


def stem_of(name: bytes) -> str:
    """A file's name without its ending, in one spelling. x_mask.png has the stem of x.jpg."""
    return _MASK_WORD.sub("", os.path.splitext(_folded(name))[0])


def _role(name: bytes) -> tuple[bool, bool]:
    """Whether a picture is a RAW file, and whether it is named as a mask."""
    return suffix_of(name) in RAW_SUFFIXES, bool(_MASK_WORD.search(os.path.splitext(_folded(name))[0]))


def _owners(name: str) -> Iterator[str]:
    """The names, or the stems, of the pictures that a file may belong to, the likeliest first."""
    if numbered := _NUMBERED.fullmatch(name):
        yield numbered[1] + numbered[3]
    yield name
    while ending := _ENDING.search(name):
        yield (name := name[: ending.start()])
    yield _VARIANT.sub("", name)


def plain_size(path: bytes) -> int | None:
    """None if it is no plain file on this disk. Reading one that is kept in the cloud would fetch it."""
    try:
        status = os.stat(reachable(path))
    except OSError:
        return None
    return status.st_size if stat.S_ISREG(status.st_mode) and not is_placeholder(status) else None


def _is_mask(path: bytes) -> bool:
    """Whether a picture is flat patches of a few colours."""
    if suffix_of(path) not in _MASK_SUFFIXES or not 0 < (plain_size(path) or 0) <= _LARGEST_SAMPLE:
        return False
    try:
        pixels = decode(os.fsdecode(path), _LARGEST_SAMPLE).pixels
    except ImageError:
        return False
    rows = pixels[:: 1 + len(pixels) // 256] @ (1 << 16, 1 << 8, 1)
    return bool((rows[:, 1:] == rows[:, :-1]).sum() > _FLAT_SHARE * rows.size and len({*rows.flat}) <= _MOST_COLOURS)


class Namesakes:
    """The names in one folder. Raises OSError if it cannot be listed."""

    def __init__(self, folder: bytes) -> None:
        self.folder = folder
        self.subfolders: set[bytes] = set()
        self.links: set[bytes] = set()
        self.pictures: list[bytes] = []
        self._others: list[bytes] = []
        with os.scandir(reachable(folder)) as entries:
            for entry in entries:
                if entry.is_symlink():
                    self.links.add(entry.name)
                if os.path.isdir(entry.path) if entry.is_symlink() else entry.is_dir():
                    self.subfolders.add(entry.name)
                else:
                    (self.pictures if named_as_image(entry.name) else self._others).append(entry.name)

    @cached_property
    def by_stem(self) -> dict[str, list[bytes]]:
        """The names of all files."""
        found = defaultdict(list)
        for name in self.pictures + self._others:
            found[stem_of(name)].append(name)
        return found

    @cached_property
    def holds_masks(self) -> bool:
        """Whether its first pictures look like masks."""
        return all(_is_mask(os.path.join(self.folder, name)) for name in sorted(self.pictures)[:_SAMPLES])

    @cached_property
    def _names(self) -> set[str]:
        return {key for name in map(_folded, self.pictures) for key in (name, name.rpartition(".")[0])}

    @cached_property
    def _by_owner(self) -> dict[str, list[bytes]]:
        found = defaultdict(list)
        for name in self._others:
            for owner in _owners(_folded(name)):
                found[owner].append(name)
                if owner in self._names:  # a.1.txt is a.1.jpg's, and so not a.jpg's
                    break
        return found

    def beside(self, picture: bytes) -> set[bytes]:
        """The names of a picture's sidecars, and of the pictures of its stem that have another role."""
        stem, ending = os.path.splitext(name := _folded(picture))
        keys = {name, stem, name[:_CUT_AT]}
        if (original := _VARIANT.sub("", stem) + ending) in self._by_owner and original not in self._names:
            keys.add(original)
        sidecars = {each for key in keys for each in self._by_owner.get(key, ())}
        pictures = filter(named_as_image, set(self.by_stem.get(stem_of(picture), ())) - {picture})
        return sidecars.union(each for each in pictures if _role(each) != _role(picture)) - {picture}
