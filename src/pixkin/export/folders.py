"""Filling a new folder with links to pictures, or copies of them."""

import os
import re
import shutil
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pixkin import checks
from pixkin.errors import InputError, reason_for
from pixkin.paths import IGNORE_MARK
from pixkin.progress import Progress
from pixkin.results import Exported, Failure, Item
from pixkin.text import printable

_RESERVED = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)  # on Windows
_LONGEST_NAME = 200  # bytes; leaves room for a number and an ending under the usual limit of 255
_LONGEST_ENDING = 19


class Placement(NamedTuple):
    """The file `source` is to appear as `folder/name`."""

    folder: str
    source: Path
    name: str


def by_class(items: Iterable[Item], least_confidence: float, unknown: bool) -> list[Placement]:
    """The labelled pictures, and the predictions that are sure enough. `unknown` takes in those like no class."""
    found = []
    for item in items:
        guess = item.prediction
        sure = guess.label if guess and (guess.known or unknown) and guess.confidence >= least_confidence else None
        if name := item.label or sure:
            found.append(Placement(name, item.path, item.path.name))
    return found


def by_rank(items: object) -> list[Placement]:
    """These results in one folder, numbered in their order."""
    found = []
    for rank, item in enumerate(items if np.iterable(items) else [items], 1):
        if not isinstance(item, Item):
            raise checks.refusal("what", "the name of an export, or the result of a search", items)
        found.append(Placement("matches", item.path, f"{rank:04}-{item.path.name}"))
    return found


def write_folders(images: Sequence[Placement], target: Path, copy: bool, progress: Progress) -> Exported:
    """Fill `target`, which must be new or empty, with links or copies."""
    if os.path.lexists(target) and not (target.is_dir() and not any(target.iterdir())):
        raise InputError(f"{target} exists and is not an empty folder, and pixkin overwrites nothing. Choose another.")
    folders: dict[str, tuple[Path, dict[str, int]]] = {}
    taken: dict[str, int] = {}
    skipped = []
    try:
        target.mkdir(parents=True, exist_ok=True)
        (target / IGNORE_MARK).touch()
        for done, (label, source, name) in enumerate(images, 1):
            if not os.access(source, os.R_OK):
                skipped.append(Failure(source, "it cannot be read now"))
                continue
            if label not in folders:
                folders[label] = target / _unused(_safe(label), "", taken), {}
                folders[label][0].mkdir()
            folder, names = folders[label]
            stem, suffix = os.path.splitext(name)
            placed = folder / _unused(_safe(stem), _safe(f"x{suffix}")[1 : 1 + _LONGEST_ENDING], names)
            if copy:
                shutil.copy2(source, placed)
            else:
                placed.symlink_to(source)
            progress("Exporting", done, len(images))
    except OSError as error:
        hint = "" if copy else " Where links are not allowed, ask for copies."
        raise InputError(f"Cannot finish writing {target}: {reason_for(error)}.{hint}") from error
    return Exported(target, len(images) - len(skipped), skipped)


def _safe(name: str) -> str:
    """One plain, visible name on any common file system."""
    name = re.sub(r'[\\/:*?"<>|]|^[. ]|[. ]$', "_", printable(name).encode()[:_LONGEST_NAME].decode(errors="ignore"))
    return f"_{name}" if _RESERVED.fullmatch(name) or not name else name


def _unused(stem: str, suffix: str, taken: dict[str, int]) -> str:
    """A name that is not `taken`, even on a file system that ignores letter case."""
    name = stem + suffix
    while name.casefold() in taken:
        taken[(stem + suffix).casefold()] += 1
        name = f"{stem}-{taken[(stem + suffix).casefold()]}{suffix}"
    taken[name.casefold()] = 1
    return name
