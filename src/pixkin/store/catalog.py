"""The parts of one collection's catalog, together."""

from pixkin.arrays import Floats, Ints
from pixkin.descriptors.protocol import Descriptor, as_floats
from pixkin.descriptors.sketch import Sketch
from pixkin.store.database import Database
from pixkin.store.files import Files
from pixkin.store.labels import Labels
from pixkin.store.vectors import VectorTable

THUMBNAILS = "thumbnails"  # a folder of the collection


class Catalog:
    def __init__(self, database: Database, descriptor: Descriptor) -> None:
        self.database = database
        self.descriptor = descriptor
        self.files = Files(database)
        self.labels = Labels(database)
        self.vectors = VectorTable(database, descriptor)
        self.sketches = VectorTable(database, Sketch())
        self.tables = [self.vectors, self.sketches]

    def values(self, contents: Ints) -> Floats:
        """The descriptors of these contents."""
        return as_floats(self.vectors.get(contents))
