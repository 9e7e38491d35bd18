"""Keeping a collection's predictors in step with its labels, its class names and its space.

The *model* is what the labels taught. While some class name is still short of labels, predictions come from the
*named model* instead; searches and audits go by the model in either case.
"""

import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import compress
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from pixkin.descriptors.sums import text_part
from pixkin.errors import CollectionError, ImageError, InputError, ModelError, NotFoundError, StaleError
from pixkin.explore.text_vectors import text_vectors
from pixkin.factors.hyperparameters import Settings
from pixkin.factors.search_space import SAMPLE
from pixkin.labels import class_names
from pixkin.learning.model import MODEL, Ground, Model
from pixkin.learning.name_classifier import Wording
from pixkin.learning.named_model import ENOUGH_LABELS, NAMES, NamedModel, name_vectors, sentences
from pixkin.learning.predictor import Predictor
from pixkin.progress import Progress
from pixkin.search.space import Space
from pixkin.search.word_space import require_text, text_offset
from pixkin.store.catalog import Catalog
from pixkin.store.lock import writer_lock
from pixkin.store.snapshots import Snapshot

P = TypeVar("P", bound=Predictor)


class _Teaching(NamedTuple):
    """What a predictor depends on, besides its space."""

    label_revision: int
    settings: Settings | Mapping[str, str]


class _Kept(Generic[P]):
    """One kind of predictor: in memory, or else from its snapshot, or else learned now and stored."""

    def __init__(self, catalog: Catalog, snapshot: Snapshot[Any], kind: Callable[[Space, Any], P]) -> None:
        self._catalog, self._snapshot, self._kind = catalog, snapshot, kind
        self._lock = threading.Lock()
        self._last: P | None = None
        self.learned_from: _Teaching | None = None

    def last_on(self, space: Space) -> P | None:
        """The last one, however old its labels, if it fits this space."""
        last = self._last
        if last is None or last.space is space:
            return last
        return replace(last, space=space) if last.space.shares_snapshot(space) else None

    def current(self, space: Space | None, teaching: _Teaching, learn: Callable[[Space], P | None]) -> P | None:
        """The one for this teaching. With no space there is none."""
        with self._lock:
            kept = self.last_on(space) if space and teaching == self.learned_from else None
            self._last = kept or (self._stored_or_learned(space, f"{space.name} {teaching}", learn) if space else None)
            self.learned_from = teaching
            return self._last

    def _stored_or_learned(self, space: Space, made_from: str, learn: Callable[[Space], Any]) -> P | None:
        database, snapshot = self._catalog.database, self._snapshot
        if stored := snapshot.load(database, made_from):
            return self._kind(space, stored[1])
        if (learned := learn(space)) is None:
            return None
        if space.name:
            with suppress(CollectionError), writer_lock(database, wait=0, job=snapshot.name):
                snapshot.switch_to(database, snapshot.write(database, learned.fitted, made_from))
                snapshot.sweep(database)
        predictor: P = learned
        return predictor


class Learner:
    """Both predictors of one `Cache`. In the `background` mode only `refresh` learns, and the rest get the last one."""

    def __init__(self, catalog: Catalog, background: bool) -> None:
        self._catalog, self._background = catalog, background
        self._model, self._named = _Kept(catalog, MODEL, Model), _Kept(catalog, NAMES, NamedModel)
        self._ground: tuple[object, Ground] | None = None
        self._unstored_names: dict[str, str] | None = None
        self.failure: ModelError | None = None  # why the names could not be read

    @property
    def names(self) -> dict[str, str]:
        """The class names that the user gave, each with its text, spelt as the labels are."""
        given = self._catalog.settings.names if self._unstored_names is None else self._unstored_names
        return class_names.spelt_as_labels(self._catalog, given)

    def set_names(self, given: dict[str, str], *, seen: Mapping[str, str] | None = None) -> None:
        """Store the names, if the model can read each of their texts. A model that is absent is downloaded."""
        self._check_readable(given)
        self._store_names(given, seen)

    @contextmanager
    def adopting(self, given: dict[str, str]) -> Iterator[None]:
        """Sort by these names, and store them afterwards, unless the block refuses an argument.

        The names must come first, since a filter may name one of them. In a collection that cannot be written, they
        last while it is open.
        """
        self._check_readable(given)
        earlier, self._unstored_names, refused = self._unstored_names, given, False
        try:
            yield
        except (InputError, ImageError, NotFoundError):
            self._unstored_names, refused = earlier, True
            raise
        finally:
            if not refused:
                with suppress(CollectionError):
                    self._store_names(given)

    def _check_readable(self, given: Mapping[str, str]) -> None:
        if given:
            new = sorted(set(given.values()) - set(self.names.values())) or [min(given.values())]
            # Alone a text may have no words, and in a sentence it may have too many.
            require_text(self._catalog).describe_text([*new, *(max(sentences([text]), key=len) for text in new)])

    def _store_names(self, given: dict[str, str], seen: Mapping[str, str] | None = None) -> None:
        with self._catalog.database.transaction():
            if seen is not None and dict(seen) != self.names:
                raise StaleError("The class names have been changed meanwhile, so yours were not saved.")
            class_names.store(self._catalog, given)
        self._unstored_names = None

    def names_in_use(self) -> dict[str, str]:
        """The names if predictions come from them, and otherwise none."""
        if not (names := self.names) or text_part(self._catalog.chosen) is None:
            return {}
        sizes = self._catalog.annotations.class_sizes()
        return names if any(sizes.get(name, 0) < ENOUGH_LABELS for name in names) else {}

    def model(self, space: Space, progress: Progress) -> Model | None:
        """None while there is no label, or in the background mode none is ready."""
        return self._model.last_on(space) if self._background else self._current_model(space, progress)

    def predictor(self, space: Space, progress: Progress) -> Predictor | None:
        """The source of predictions. None while there is no label or name, or in the background mode none is ready."""
        if not (names := self.names_in_use()):
            return self.model(space, progress)
        if not self._background:
            return self._current_named(space, names, progress)
        learned_from = self._named.learned_from
        return self._named.last_on(space) if learned_from and learned_from.settings == names else None

    @property
    def is_behind(self) -> bool:
        """Whether labels, names or settings have changed since the predictors in memory were learned."""
        settings, names = self._catalog.settings, self.names_in_use()
        if names and self._named.learned_from != (settings.label_revision, names):
            return True
        is_learned = self._model.learned_from == (settings.label_revision, settings.learning)
        return not is_learned and self._catalog.annotations.any_label()

    def refresh(self, space: Space | None, progress: Progress) -> None:
        """Bring both up to date, in either mode."""
        if names := self.names_in_use():
            self._current_named(space, names, progress)
        self._current_model(space, progress)

    def _current_model(self, space: Space | None, progress: Progress) -> Model | None:
        revision, settings = self._catalog.settings.label_revision, self._catalog.settings.learning

        def learn(space: Space) -> Model | None:
            if not (labels := self._labels()):
                return None
            return Model.learn(space, self._ground_of(space, labels, progress), labels, settings, progress)

        return self._model.current(space, _Teaching(revision, settings), learn)

    def _current_named(self, space: Space | None, names: dict[str, str], progress: Progress) -> NamedModel | None:
        from pixkin.explore.vocabulary import vocabulary

        def learn(space: Space) -> NamedModel | None:
            labels, reader = self._labels(), text_part(self._catalog.chosen)
            classes = sorted({*names, *labels.values()})
            texts = [names.get(name) or class_names.as_words(name) for name in classes]
            try:
                vectors = name_vectors(lambda sentences: text_vectors(reader, sentences, progress), texts)
                everyday = text_vectors(reader, [word.text for word in vocabulary()], progress)
            except ModelError as error:  # lists and labels must go on working, on a machine that lacks the model
                self.failure = error
                return None
            self.failure = None
            wording = Wording(vectors, np.isin(classes, list(names)), everyday, text_offset(self._catalog.chosen))
            return NamedModel.learn(space, self._ground_of(space, labels, progress), classes, wording, labels, progress)

        return self._named.current(space, _Teaching(self._catalog.settings.label_revision, names), learn)

    def _labels(self) -> dict[int, str]:
        labels = self._catalog.annotations.labels()
        for item in self._catalog.undescribed(list(labels)):  # it was unplugged when the descriptor changed
            del labels[item]
        return labels

    def _ground_of(self, space: Space, labels: Mapping[int, str], progress: Progress) -> Ground:
        absent, kept = self._absent(space, list(labels)), self._ground
        made_of = space.name, len(space.removed), absent
        if not kept or space.name is None or kept[0] != made_of:
            progress("Learning", 0, None)
            kept = self._ground = made_of, Ground.of(space, self._catalog.descriptor.blocks, absent)
        return kept[1]

    def _absent(self, space: Space, labelled: list[int]) -> list[int]:
        """The labelled items that have no file at present, then a sample of those that were unplugged with them."""
        rows = space.rows(np.array(labelled, np.int64))
        gone = list(compress(labelled, (rows < 0) | ~space.live[rows]))
        absent = list(dict.fromkeys(gone + self._catalog.items.unplugged(SAMPLE).tolist())) if gone else []
        undescribed = self._catalog.undescribed(absent)
        return [item for item in absent if item not in undescribed]
