"""The parts of one collection's catalog, together, for one descriptor."""

import functools
import json
import shutil
from contextlib import suppress
from itertools import chain

import numpy as np

from pixkin.arrays import Floats, Ints
from pixkin.descriptors.level import WithLevel, level_values
from pixkin.descriptors.naming import from_older_name, get_descriptor, has_own_name, with_middle_square
from pixkin.descriptors.protocol import Descriptor, as_floats, fingerprint, fingerprint_from, portable_name
from pixkin.descriptors.sketch import Sketch
from pixkin.descriptors.sums import parts_of
from pixkin.errors import CollectionError, InputError
from pixkin.store.annotations import Annotations
from pixkin.store.change_log import ChangeLog
from pixkin.store.contents import Contents
from pixkin.store.database import Database
from pixkin.store.files import Files
from pixkin.store.items import Items
from pixkin.store.settings import Identity, StoredSettings
from pixkin.store.tiles import Tiles
from pixkin.store.vectors import VectorTable

THUMBNAILS = "thumbnails"  # a folder of the collection


def identity_of(descriptor: Descriptor) -> Identity:
    """How a collection remembers this descriptor."""
    return Identity(descriptor.name, None if has_own_name(descriptor) else fingerprint(descriptor))


def _differs_only_in_path(name: str, descriptor: Descriptor) -> bool:
    """Whether a stored name has this descriptor's options. No model's file is read."""
    with suppress(InputError):
        return portable_name(get_descriptor(name)) == portable_name(descriptor)
    return False


class _NetworkTable(VectorTable):
    """Format 1 named a network's table after its older name, path and first file. Such a table keeps its name."""

    @functools.cached_property
    def fingerprint(self) -> str:
        """The name of the table that holds this network's values."""
        descriptor, own = self.descriptor, fingerprint(self.descriptor)
        stored = dict(self._database.rows("SELECT fingerprint, name FROM descriptors"))
        first_file = descriptor.settings.partition(" ")[0]
        for mark, name in () if own in stored else stored.items():
            fits = mark == fingerprint_from(name, descriptor.area, first_file)
            if fits and _differs_only_in_path(from_older_name(name), descriptor) and self._stands_for(mark, own):
                return str(mark)
        return own

    def _stands_for(self, mark: str, own: str) -> bool:
        """The weights that a table is first opened with count as its own, so that new ones are noticed."""
        key, value = f"model of {mark}", json.dumps(own)
        if known := self._database.value("SELECT value FROM settings WHERE key = ?", key):
            return bool(known == value)
        with suppress(CollectionError):  # it is read-only
            self._database.rows("INSERT OR IGNORE INTO settings VALUES (?, ?)", key, value)
        return True


class Catalog:
    """`parts` are the vector tables of the descriptor, which may be a sum. `tables` has the sketches too.

    `chosen` is the user's descriptor. `descriptor` is what spaces and models are fitted on: the same, or in a
    collection of mostly deep pictures, that with their levels.
    """

    def __init__(self, database: Database, descriptor: Descriptor) -> None:
        self.database = database
        self.settings = StoredSettings(database)
        self.files = Files(database)
        self.contents = Contents(database)
        self.items = Items(database)
        self.tiles = Tiles(database)
        self.annotations = Annotations(database)
        self.log = ChangeLog(database, self.annotations)
        self.sketches = VectorTable(database, Sketch())
        self._moved_from: str | None = None
        self.use(descriptor)

    @classmethod
    def open(cls, database: Database, asked: Descriptor | None, device: str) -> "Catalog":
        """The catalog with its own descriptor. Raises CollectionError if another was `asked` for."""
        stored = StoredSettings(database).descriptor
        if asked is None and stored.fingerprint is not None:
            raise CollectionError(
                f"{database.folder} uses your own descriptor {stored.name}. Open it in Python, and pass that."
            )
        descriptor = asked or get_descriptor(stored.name, device)
        if asked and _differs_only_in_path(stored.name, cropped := with_middle_square(asked)):
            descriptor = cropped if cropped.name != asked.name else asked  # a name without a crop takes the stored one
        catalog = cls(database, descriptor)
        if identity_of(descriptor) != stored and not catalog._follow_moved_model(stored):
            other = descriptor.name if descriptor.name != stored.name else "one with other settings"
            raise CollectionError(
                f"{database.folder} uses the descriptor {stored.name}, not {other}. "
                "To change it, run: pixkin index --change-descriptor NAME"
            )
        return catalog

    def _follow_moved_model(self, stored: Identity) -> bool:
        """If the descriptor is the stored one with its files in another place, remember that place and say so."""
        if stored.fingerprint is not None or not has_own_name(self.chosen):
            return False
        if not _differs_only_in_path(stored.name, self.chosen) or not all(table.exists() for table in self.parts):
            return False
        if any(table.fingerprint in self.settings.incomplete for table in self.parts):
            return False  # another model, to which a change is under way
        try:
            with self.database.transaction():
                self.settings.descriptor = identity_of(self.chosen)
        except CollectionError:  # it is read-only
            self._moved_from = stored.name
        return True

    def use(self, descriptor: Descriptor) -> None:
        """Read and write the tables of this descriptor from now on."""
        self.chosen = self.descriptor = descriptor
        self.follow_levels()
        self.parts = [
            (_NetworkTable if hasattr(part, "portable_name") else VectorTable)(self.database, part)
            for part in parts_of(descriptor)
        ]
        self.tables = [*self.parts, self.sketches]

    def follow(self) -> None:
        """Switch to the collection's descriptor, if another program has changed that."""
        stored = self.settings.descriptor
        self.follow_levels()
        if stored.name not in (self.chosen.name, self._moved_from):
            if stored.fingerprint is not None:
                raise CollectionError(
                    f"{self.database.folder} now uses the descriptor {stored.name}. Open it again with that."
                )
            self.use(get_descriptor(stored.name))

    def follow_levels(self) -> None:
        """Add the levels to the descriptor, or leave them out, as the collection's setting says."""
        if (wanted := self.settings.levels) != isinstance(self.descriptor, WithLevel):
            self.descriptor = WithLevel(self.chosen) if wanted else self.chosen

    @property
    def fingerprint(self) -> str:
        """Changes whenever `values` would mean something else."""
        plain = "+".join(table.fingerprint for table in self.parts)
        return plain if self.descriptor is self.chosen else f"{plain} with levels"

    def values(self, items: Ints | list[int]) -> Floats:
        """The values of `descriptor` for these items, one row each."""
        plain = self.chosen_values(items)
        return (
            plain if self.descriptor is self.chosen else np.hstack([plain, level_values(self.contents.levels(items))])
        )

    def chosen_values(self, items: Ints | list[int]) -> Floats:
        """The values of `chosen` for these items, one row each."""
        parts = [as_floats(table.get(items)) for table in self.parts]
        return np.hstack(parts) if len(parts) > 1 else parts[0]

    def drop_thumbnails(self) -> None:
        """Delete the stored thumbnails. Each is drawn again when it is asked for."""
        shutil.rmtree(self.database.folder / THUMBNAILS, ignore_errors=True)

    def waiting(self) -> list[int]:
        """The items whose labels wait for their pictures to turn up."""
        absent = self.items.without_files(self.annotations.labelled_wholes())
        # The newest version of a picture decides, and its label may have been cleared.
        versions = chain.from_iterable(self.contents.relatives(self.contents.of_items(absent)).values())
        newest = self.items.without_files([*absent, *self.items.whole(versions).values()])
        return [*self.annotations.labels_of(newest), *self.tiles.waiting()]

    def undescribed(self, among: Ints | list[int] | None = None) -> dict[int, list[int]]:
        """For each item that is not fully described, the positions in `tables` of those that have no row for it.

        That happens only to a table that was added to a filled collection, until every file has been read again.
        """
        found: dict[int, list[int]] = {}
        incomplete = self.settings.incomplete
        for number, table in enumerate(self.tables):
            for item in table.undescribed(among) if incomplete and table.fingerprint in incomplete else ():
                found.setdefault(item, []).append(number)
        return found
