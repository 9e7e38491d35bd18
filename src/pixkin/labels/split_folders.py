"""Telling from the names of folders which part of a split a file is in.

A name alone is not enough: train may be a class, and Val Gardena is a place. A folder is a part only if a folder of
another part stands beside it, and the rest of their names is the same. Once two such folders show that there is a
split, any other beside them that names a part belongs to it, as test_public does beside train and val.
"""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path, PurePath
from typing import NamedTuple

# In the order of use. A leak is laid to the later part, which is the one that it spoils.
PARTS = ("train(?:ing)?", "val(?:id(?:ation|ate)?)?", "dev(?:el(?:opment)?)?", "eval(?:uation)?", "test(?:ing|s)?",
         "h[oe]ldout")  # fmt: skip
FILLER = "(?:sets?|data|dataset|images?|imgs?|split|dir|folder|files)"
_WORDS = [re.compile(f"{part}{FILLER}?") for part in PARTS]


class Part(NamedTuple):
    """`split` is the folder that holds all the parts, and `name` is this part's own folder's."""

    split: PurePath
    rank: int
    name: str


def parts_of(folders: Iterable[bytes]) -> dict[bytes, Part]:
    """The part of each of these folders that is in one. Where splits are nested, the outermost counts."""
    paths = {folder: PurePath(os.fsdecode(folder)) for folder in folders}
    siblings: dict[tuple[PurePath, tuple[str, ...]], dict[PurePath, int]] = defaultdict(dict)
    for path in {above for own in paths.values() for above in (own, *own.parents)}:
        if reading := _read(path.name):
            siblings[path.parent, reading[1]][path] = reading[0]
    splits = {parent for (parent, _), each in siblings.items() if len(set(each.values())) > 1}
    ranks = {path: rank for (parent, _), each in siblings.items() if parent in splits for path, rank in each.items()}
    found = {}
    for folder, path in paths.items():
        if top := next((above for above in (*reversed(path.parents), path) if above in ranks), None):
            found[folder] = Part(top.parent, ranks[top], top.name)
    return found


def beside_parts(folders: Iterable[bytes], parts: Mapping[bytes, Part]) -> list[Path]:
    """The folders that stand beside the parts of a split and hold some of these `folders`, but are no part."""
    splits = {part.split for part in parts.values()}
    outside = (Path(os.fsdecode(folder)) for folder in folders if folder not in parts)
    return sorted({above for path in outside for above in (path, *path.parents[:-1]) if above.parent in splits})


def _read(name: str) -> tuple[int, tuple[str, ...]] | None:
    """The rank of the one part that a name mentions, and its other words."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()
    words = re.findall(r"[^\W\d_]+", re.sub(r"(h[oe]ld)[-_ ]out", r"\1out", spaced))
    named = [(rank, word) for word in words for rank, pattern in enumerate(_WORDS) if pattern.fullmatch(word)]
    if len(named) != 1:  # train_val holds two parts on purpose
        return None
    return named[0][0], tuple(word for word in words if word != named[0][1] and not re.fullmatch(FILLER, word))
