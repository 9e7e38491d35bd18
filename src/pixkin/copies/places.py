"""What a file's folder says of it: its class, or its part of a split. Deleting the file would unsay that."""

import os
import unicodedata
from functools import cache
from pathlib import PurePath

from pixkin.explore.listing import folders
from pixkin.labels.split_folders import parts_of
from pixkin.store.catalog import Catalog


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).strip().casefold()


class Places:
    """The places of a collection's folders. A class folder is one that is named after a label."""

    def __init__(self, catalog: Catalog) -> None:
        self._classes = {_folded(name) for name in catalog.annotations.class_names()}
        self._parts = parts_of(os.fsencode(folder.path) for folder in folders(catalog))
        self.of = cache(self._of)

    def _of(self, folder: bytes) -> dict[str | bytes, str]:
        """A folder's places, each with its name for a user.

        A class is the same place wherever its folder is. Within a split, each folder is a place of its own, since it
        may be a class that has no label yet.
        """
        path = PurePath(os.fsdecode(folder))
        found: dict[str | bytes, str] = {_folded(name): name for name in path.parts if _folded(name) in self._classes}
        if part := self._parts.get(folder):
            found = {folder: str(path.relative_to(part.split)), **found}
        return found

    def is_class_folder(self, folder: bytes, label: str | None) -> bool:
        """Whether the folder, or one above it, is named after this label."""
        return label is not None and _folded(label) in self.of(folder)
