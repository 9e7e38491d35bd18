"""The parts of one collection's catalog, together, for one descriptor."""

import numpy as np

from pixkin.arrays import Floats, Ints
from pixkin.descriptors.naming import get_descriptor, has_own_name
from pixkin.descriptors.protocol import Descriptor, as_floats, fingerprint
from pixkin.descriptors.sketch import Sketch
from pixkin.descriptors.sums import parts_of
from pixkin.errors import CollectionError
from pixkin.store.database import Database
from pixkin.store.files import Files
from pixkin.store.labels import Labels
from pixkin.store.vectors import VectorTable

THUMBNAILS = "thumbnails"  # a folder of the collection


def identity(descriptor: Descriptor) -> list[str | None]:
    """Its name and, for an object of the user's own, its fingerprint. One that has a name may be revised."""
    return [descriptor.name, None if has_own_name(descriptor) else fingerprint(descriptor)]


class Catalog:
    def __init__(self, database: Database, descriptor: Descriptor) -> None:
        self.database = database
        self.files = Files(database)
        self.labels = Labels(database)
        self.sketches = VectorTable(database, Sketch())
        self.use(descriptor)

    def use(self, descriptor: Descriptor) -> None:
        self.descriptor = descriptor
        self.parts = [VectorTable(self.database, part) for part in parts_of(descriptor)]
        self.tables = [*self.parts, self.sketches]

    def follow(self) -> None:
        """Go over to the collection's descriptor, if another program has changed that."""
        name, mark = self.database.setting("descriptor")
        if name != self.descriptor.name:
            if mark is not None:
                raise CollectionError(
                    f"{self.database.folder} now uses the descriptor {name}. Open it again with that."
                )
            self.use(get_descriptor(name))

    @property
    def fingerprint(self) -> str:
        return "+".join(table.fingerprint for table in self.parts)

    def values(self, contents: Ints) -> Floats:
        """The descriptors of these contents."""
        parts = [as_floats(table.get(contents)) for table in self.parts]
        return np.hstack(parts) if len(parts) > 1 else parts[0]

    def lacking(self, among: Ints | list[int] | None = None) -> dict[int, list[int]]:
        """For a content that is not fully described, the numbers of the `tables` that lack it.

        Only a table that was added to a filled collection can lack any, and the setting `describing` lists those.
        """
        found: dict[int, list[int]] = {}
        describing = self.database.setting("describing") or []
        for number, table in enumerate(self.tables):
            for content in table.lacking(among) if describing and table.fingerprint in describing else ():
                found.setdefault(content, []).append(number)
        return found
