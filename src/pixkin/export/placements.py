"""Which pictures an export of folders or a zip holds, and under which names."""

import os
import re
from collections.abc import Generator, Iterable, Sequence
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pixkin import checks
from pixkin.errors import ImageError, InputError
from pixkin.explore.listing import as_items
from pixkin.export import tile_files
from pixkin.export.notes import Notes
from pixkin.indexing.locating import with_records
from pixkin.indexing.tile_pixels import reading_order
from pixkin.paths import folded
from pixkin.results import Failure, Item
from pixkin.store.catalog import Catalog
from pixkin.store.items import Record
from pixkin.text import counted, printable, spelled

_RESERVED = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)  # on Windows
_LONGEST_NAME = 200  # bytes; leaves room for a number and an ending under the usual limit of 255
_LONGEST_ENDING = 19


class Placement(NamedTuple):
    """The file `source` is to appear as `folder/name`. With `for_training`, it must be there in a common format.

    With a `tile`, only that appears, as a file of its own. With the `part` of a split, the folder is inside that.
    """

    folder: str
    source: Path
    name: str
    for_training: bool = False
    tile: Record | None = None
    part: str = ""

    @classmethod
    def of(cls, folder: str, item: Item, record: Record | None, prefix: str = "", *, training: bool) -> "Placement":
        """The place of an item, which is a tile if its `record` is one."""
        tile = record if record and record.region else None
        return cls(folder, item.path, prefix + (tile_files.name_of(tile) if tile else item.path.name), training, tile)


def by_class(
    records: Iterable[Record], items: Iterable[Item], least_confidence: float, unknown: bool
) -> list[Placement]:
    """The labelled pictures, and the predictions that are sure enough. `unknown` takes in those like no class."""
    found = []
    for record, item in zip(records, items, strict=True):
        guess = item.prediction
        sure = guess.label if guess and (guess.known or unknown) and guess.confidence >= least_confidence else None
        if name := item.label or sure:
            found.append(Placement.of(name, item, record, training=True))
    return found


def by_part(
    placed: Sequence[tuple[Record, str]], uncompared: Iterable[Failure], notes: Notes
) -> tuple[list[Placement], list[Failure]]:
    """The labelled pictures of a split, and those of them that are left out since they may leak.

    A prediction never stands in for a label here, or a test would be scored against guesses.
    """
    labelled = [(record, record.label, part) for record, part in placed if record.label]
    if len(labelled) < len(placed):
        notes.inform(f"Left out {counted(len(placed) - len(labelled), 'picture')} with no label.")
    reasons = {os.fsencode(each.path): each.reason for each in uncompared}
    found, skipped = [], []
    for (record, label, part), item in zip(labelled, as_items([each[0] for each in labelled], None), strict=True):
        if reason := reasons.get(record.path):
            skipped.append(Failure(record.item_path, f"it could not be compared with the others: {reason}"))
        else:
            found.append(Placement.of(label, item, record, training=True)._replace(part=part))
    return found, skipped


def by_rank(catalog: Catalog, items: object) -> list[Placement]:
    """These results in one folder, numbered in their order."""
    every = list(items) if np.iterable(items) else [items]
    if len(given := [item for item in every if isinstance(item, Item)]) < len(every):
        raise checks.refusal("what", "the name of an export, or the result of a search", items)
    found = []
    for rank, (item, record) in enumerate(zip(given, with_records(catalog, given), strict=True), 1):
        if item.region and not isinstance(record, Record):
            raise InputError(f"{spelled(item.path, item.region)} is no tile of this collection. Search again.")
        own = record if isinstance(record, Record) else None
        found.append(Placement.of("matches", item, own, f"{rank:04}-", training=False))
    return found


def encoded_tiles(
    catalog: Catalog, placements: Iterable[Placement]
) -> Generator[tuple[Placement, Record, bytes | ImageError]]:
    """Each placement that is of a tile, with that and its PNG or why it cannot be read, in the order of reading."""
    tiles = sorted(((each, each.tile) for each in placements if each.tile), key=lambda pair: reading_order(pair[1]))
    with closing(tile_files.encoded(catalog, [tile for _, tile in tiles])) as results:
        for (place, tile), data in zip(tiles, results, strict=True):
            yield place, tile, data


class FreeNames:
    """Gives out relative paths that differ on any common file system, in a folder for each label."""

    def __init__(self) -> None:
        self._labels: dict[str, str] = {}  # a label's folder has the same name in every part
        self._taken: dict[str, int] = {}
        self._folders: dict[str, dict[str, int]] = {}

    def free(self, place: Placement) -> str:
        """A relative path in the placement's folder, as near to its name as it can be."""
        stem, suffix = os.path.splitext(place.name)
        return self.ending_in(place, _safe(stem), _safe(f"x{suffix}")[1 : 1 + _LONGEST_ENDING])

    def ending_in(self, place: Placement, stem: str, suffix: str) -> str:
        """The same for a stem and an ending that are safe already."""
        folder = self.folder(place.folder, place.part)
        return f"{folder}/{_unused(stem, suffix, self._folders[folder])}"

    def folder(self, label: str, part: str) -> str:
        """The relative path of a label's folder, in this part of a split if there is one."""
        if label not in self._labels:
            self._labels[label] = _unused(_safe(label), "", self._taken)
        path = f"{part}/{self._labels[label]}" if part else self._labels[label]
        for folder in (part, path):
            if folder and folder not in self._folders:
                self._folders[folder] = {}
                self._add_folder(folder)
        return path

    def _add_folder(self, folder: str) -> None:
        """Called once for each folder, before its first name is given out."""


def _safe(name: str) -> str:
    """One plain, visible name on any common file system."""
    name = re.sub(r'[\\/:*?"<>|]|^[. ]|[. ]$', "_", printable(name).encode()[:_LONGEST_NAME].decode(errors="ignore"))
    return f"_{name}" if _RESERVED.fullmatch(name) or not name else name


def _unused(stem: str, suffix: str, taken: dict[str, int]) -> str:
    """A name that is not `taken`, even on a file system that ignores letter case or Unicode normal forms."""
    name = stem + suffix
    key = first = folded(name)
    while key in taken:
        taken[first] += 1
        key = folded(name := f"{stem}-{taken[first]}{suffix}")
    taken[key] = 1
    return name
