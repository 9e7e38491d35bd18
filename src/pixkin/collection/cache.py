"""Keeping a collection's searchable state between calls, and in step with other processes."""

import threading
from contextlib import suppress

from pixkin.collection import space
from pixkin.collection.space import Space, Stored
from pixkin.errors import CollectionError
from pixkin.progress import Progress, silent
from pixkin.store.catalog import Catalog
from pixkin.store.lock import writer_lock


class SpaceCache:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._lock = threading.Lock()
        self._revision: int | None = None
        self._space: Space | None = None

    def current(self, progress: Progress = silent) -> Space | None:
        """None while the collection has no image."""
        with self._lock:
            revision = self._catalog.database.setting("revision")
            if revision != self._revision:
                stored = self._usable(progress)
                self._space, self._revision = stored.opened(self._catalog) if stored else None, revision
            return self._space

    def _usable(self, progress: Progress) -> Stored | None:
        catalog = self._catalog
        stored = space.read_stored(catalog)
        if stored and not stored.is_outgrown():
            return stored
        if not catalog.files.count():
            return None
        if not catalog.vectors.exists():
            raise CollectionError(f"{catalog.database.folder} was described by another version. Run: pixkin index")
        with suppress(CollectionError), writer_lock(catalog.database, wait=0):
            space.refresh(catalog, progress)
            return space.read_stored(catalog)
        # The collection is read-only, or a writer is at work and will leave a snapshot when it ends.
        return space.build(catalog, progress)
