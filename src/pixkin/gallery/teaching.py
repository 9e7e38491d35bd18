"""Labelling by id with undo, and each class's predictions for review."""

import threading
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np

from pixkin.arrays import Ints
from pixkin.errors import NotFoundError
from pixkin.gallery.keeper import KeptCache
from pixkin.gallery.pictures import Page, items, require
from pixkin.labels import changes as labelling
from pixkin.learning.model import Model

_UNDO_STEPS = 50


@dataclass(frozen=True)
class Change:
    """`undo` names this change."""

    count: int
    undo: int


@dataclass(frozen=True)
class Taught:
    name: str
    labelled: int
    predicted: int


@dataclass(frozen=True)
class Classes:
    """`unknown` counts the pictures that are like no class. `accuracy` is cross-validated on the labels."""

    classes: list[Taught]
    unknown: int
    accuracy: float | None


class Teaching:
    def __init__(self, cache: KeptCache) -> None:
        self._cache, self._catalog = cache, cache.catalog
        self._lock, self._numbers = threading.Lock(), count(1)
        self._history: dict[int, tuple[str | None, dict[int, str | None]]] = {}

    def label(self, contents: Sequence[int], name: str | None, *, overwrite: bool = True) -> Change:
        """The labels are on disk when this returns. None clears them."""
        name = None if name is None else labelling.clean_label(name)
        with self._lock, self._catalog.database.transaction():
            had = self._catalog.labels.of(require(self._catalog, contents))
            before = {content: had.get(content) for content in contents if overwrite or content not in had}
            self._store(dict.fromkeys(before, name))
            self._history[number := next(self._numbers)] = name, before
            self._history.pop(number - _UNDO_STEPS, None)
        return Change(len(before), number)

    def undo(self, number: int) -> int:
        """Take a change back, except where the label has been changed again since."""
        with self._lock, self._catalog.database.transaction():
            if number not in self._history:
                raise NotFoundError("That change can no longer be undone.")
            name, before = self._history.pop(number)
            now, holders = self._catalog.labels.of(list(before)), self._catalog.files.holders(before)
            restored = {
                content: old for content, old in before.items() if now.get(content) == name and holders[content]
            }
            self._store(restored)
        return len(restored)

    def _store(self, labels: dict[int, str | None]) -> None:
        entries = (labelling.Entry(f"picture {content}", content, name) for content, name in labels.items())
        labelling.store(self._catalog, entries, [], skip=False)

    def model(self) -> Model | None:
        space = self._cache.space()
        return self._cache.model(space) if space else None

    def _unlabelled(self, model: Model) -> Ints:
        """Rows. The model may be a moment behind the labels, so those of either time are left out."""
        labelled = np.append(self._catalog.labels.contents_with(None), model.arrays["labelled"])
        return np.flatnonzero(model.space.live & ~model.space.flags(labelled))

    def classes(self) -> Classes:
        predicted, unknown, accuracy = Counter[str](), 0, None
        if model := self.model():
            rows = self._unlabelled(model)
            known = rows[model.column("known", rows)]
            counts = np.bincount(model.column("classes", known)).tolist()
            predicted.update(dict(zip(model.names, counts, strict=False)))
            unknown, accuracy = len(rows) - len(known), model.accuracy
        taught = [Taught(name, labelled, predicted[name]) for name, labelled in self._catalog.labels.counts().items()]
        return Classes(taught, unknown, accuracy)

    def predictions(self, name: str | None, offset: int, limit: int) -> Page:
        """A class's predictions, least sure first. With no name, the pictures that are like no class."""
        model = self.model()
        if not model or (name is not None and name not in model.names):
            return Page(0, [])
        rows = self._unlabelled(model)
        known = model.column("known", rows)
        rows = rows[~known if name is None else known & (model.column("classes", rows) == model.names.index(name))]
        confidence = model.column("confidence", rows)
        part = np.argsort(confidence, kind="stable")[offset : offset + limit]
        return Page(len(rows), items(self._catalog, model.space.contents(rows[part]), confidence[part].tolist()))
