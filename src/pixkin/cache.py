"""Keeping a collection's fitted state between calls, and in step with other processes.

A reader that finds a snapshot lacking or out of date makes a new one. If it cannot store that, since the
collection is read-only or a writer is at work, it keeps it in memory.
"""

import threading
from contextlib import suppress
from dataclasses import asdict
from typing import Any

from pixkin.descriptors.protocol import size_of
from pixkin.errors import CollectionError
from pixkin.factors.hyperparameters import Settings
from pixkin.factors.search_space import Basis
from pixkin.learning.model import Model, basis_for
from pixkin.progress import Progress, silent
from pixkin.search import refitting
from pixkin.search.space import Space
from pixkin.store import snapshots
from pixkin.store.catalog import Catalog
from pixkin.store.lock import refitting_if_idle, writer_lock

MODEL = "model"


class Cache:
    def __init__(self, catalog: Catalog) -> None:
        self.catalog = catalog
        self._space_lock, self._model_lock = threading.Lock(), threading.Lock()
        self._revision: int | None = None
        self._space: Space | None = None
        self._model: tuple[Any, Model | None] = (None, None)
        self._basis: tuple[Any, Basis] | None = None

    def space(self, progress: Progress = silent) -> Space | None:
        """None until the collection has had an image."""
        with self._space_lock:
            revision = self.catalog.database.setting("revision")
            if revision != self._revision:
                space, self._revision = self._usable_space(progress), revision
                if not (space and self._space and space.same_rows(self._space)):
                    self._space = space
            return self._space

    def _usable_space(self, progress: Progress) -> Space | None:
        catalog = self.catalog
        catalog.follow()
        space = refitting.stored_space(catalog)
        if space is not None and not refitting.is_outgrown(space):
            return space
        if not catalog.files.count():
            return None
        if not all(table.exists() for table in catalog.parts):
            raise CollectionError(f"{catalog.database.folder} was described by another version. Run: pixkin index")
        with suppress(CollectionError), refitting_if_idle(catalog.database):
            return refitting.refresh_space(catalog, progress)
        # A space that has not yet doubled will do until then.
        if self._space and len(self._space.arrays["centre"]) != size_of(catalog.descriptor):
            self._space = None
        last = self._space.with_changes(*catalog.files.changes()) if self._space and self._space.name is None else space
        if last and len(last.fresh) + len(last.removed) < last.packed:
            return last
        return refitting.fitted_space(catalog, progress)

    def settings(self) -> Settings:
        return Settings(**self.catalog.database.setting("learning") or {})

    def model(self, space: Space, progress: Progress = silent) -> Model | None:
        """None while there is no label."""
        with self._model_lock:
            made = [refitting.LAYOUT, space.name, self.catalog.database.setting("labels"), asdict(self.settings())]
            kept_for, model = self._model
            if kept_for != made or (model and not model.space.shares_snapshot(space)):
                model = self._usable_model(space, made, progress)
            elif model and model.space is not space:
                model = Model(space, model.arrays)
            self._model = made, model
            return model

    def _usable_model(self, space: Space, made: list[Any], progress: Progress) -> Model | None:
        catalog, database = self.catalog, self.catalog.database
        if stored := snapshots.current(database, MODEL, made):
            return Model(space, stored[1])
        labels = catalog.labels.by_content()
        for content in catalog.lacking(list(labels)):  # it was unplugged when the descriptor changed
            del labels[content]
        if not labels:
            return None
        if not self._basis or space.name is None or self._basis[0] != (space.name, len(space.removed)):
            progress("Learning", 0, None)
            self._basis = (space.name, len(space.removed)), basis_for(space, catalog.descriptor.blocks, list(labels))
        model = Model.learn(space, self._basis[1], labels, Settings(**made[-1]), progress)
        if space.name:
            with suppress(CollectionError), writer_lock(database, wait=0, job=MODEL):
                database.set_setting(MODEL, snapshots.write(database, MODEL, model.arrays, made))
                snapshots.sweep(database, MODEL)
        return model

    def catch_up(self, progress: Progress) -> None:
        """Learn now if that is due, so that the next search need not."""
        if self.catalog.labels.any() and (space := self.space(progress)):
            self.model(space, progress)
