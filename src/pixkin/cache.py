"""A collection's fitted state: kept between calls, and in step with what other programs store.

A reader that finds a snapshot absent or out of date fits a new one. If it cannot store that, since the collection is
read-only or a writer is at work, it keeps it in memory.
"""

import threading
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Generic, TypeVar

from pixkin.descriptors.protocol import size_of
from pixkin.descriptors.sums import text_part
from pixkin.errors import CollectionError, InputError, ModelError, NotReadyError
from pixkin.learner import Learner
from pixkin.learning.model import Model
from pixkin.learning.predictor import Predictor
from pixkin.progress import Progress, silent
from pixkin.results import Groups
from pixkin.search import refitting
from pixkin.search.space import Space
from pixkin.search.word_space import WordSpace, word_space
from pixkin.store.catalog import Catalog
from pixkin.store.filters import EVERYTHING, Filter
from pixkin.store.lock import changing, refitting_if_idle

if TYPE_CHECKING:
    from pixkin.copies.keeping import Found
    from pixkin.copies.keypoint_index import Answer, KeypointIndex
    from pixkin.copies.related import Relative
    from pixkin.explore.layouts import Layout
    from pixkin.explore.planes import Places

T = TypeVar("T")
P = TypeVar("P", bound=Predictor)


class _Derived(Generic[T]):
    """Something slow that is worked out from a space. It is kept while the space's rows and a key stay the same."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._kept: tuple[Space, object, T] | None = None

    def get(
        self, space: Space, make: Callable[[], T], key: object = None, is_valid: Callable[[T], bool] = lambda _: True
    ) -> T:
        """The kept value, or else a new one from `make`."""
        with self._lock:
            kept = self._kept
            if kept is None or not (kept[0].same_rows(space) and kept[1] == key and is_valid(kept[2])):
                kept = self._kept = space, key, make()
            return kept[2]


class Cache:
    """The space, the model and what follows from them, for one `Collection`. It may be used from several threads.

    Ordinarily a call fits whatever it needs. In the `background` mode only `refresh` learns, and other calls get the
    last model at once; while the collection is being written to, they get the last space too.
    """

    def __init__(self, catalog: Catalog, background: bool = False) -> None:
        self.catalog, self.background = catalog, background
        self.learner = Learner(catalog, background)
        self._places: _Derived[Places | None] = _Derived()
        self._copies: _Derived[Found] = _Derived()
        self._layout: tuple[Space, str, Layout] | None = None
        self._layout_lock = threading.Lock()
        self._related: _Derived[Answer[list[Relative]]] = _Derived()
        self._words: WordSpace | None = None
        self._words_lock = threading.Lock()
        self._keypoints: KeypointIndex | None = None
        self._space_lock, self._keypoints_lock = threading.Lock(), threading.Lock()
        self._revision: int | None = None
        self._space: Space | None = None
        self._writers: list[None] = []  # one for each thread in `change_files`; unlike a counter, it needs no lock

    def change_files(self, change: Callable[[], T], progress: Progress) -> T:
        """Add or drop files under the writer's lock, then bring the space and the model up to date."""
        self._writers.append(None)
        try:
            with changing(self.catalog.database):
                result = change()
                refitting.refresh_space(self.catalog, progress)
        finally:
            self._writers.pop()
        self.catch_up(progress)
        return result

    def space(self, progress: Progress = silent) -> Space | None:
        """None until the collection has had an image."""
        last = self._space
        return last if self.background and self._writers and last else self._current_space(progress)

    def required_space(self, progress: Progress) -> Space:
        """The space, or an error that says why there is none."""
        if space := self.space(progress):
            return space
        raise InputError("The collection has no image at present. Add some with: pixkin index FOLDER")

    def model(self, space: Space | None, progress: Progress = silent) -> Model | None:
        """The model on this space. None while there is no label, or in the background mode none is ready."""
        return self.learner.model(space, progress) if space else None

    def predictor(self, space: Space | None, progress: Progress = silent) -> Predictor | None:
        """The source of predictions on this space: the model, or the class names while those lack labels."""
        return self.learner.predictor(space, progress) if space else None

    def required_model(self, progress: Progress) -> Model:
        """The model, or an error that says why there is none."""
        self._require_labels()
        return self._required(self.model, progress)

    def require_teaching(self, progress: Progress) -> None:
        """Raise InputError unless there are labels or class names to learn from, and pictures."""
        if not self.learner.names_in_use():
            self._require_labels()
        self._present_space(progress)

    def _require_labels(self) -> None:
        if not self.catalog.annotations.any_label():
            advice = "Label a few images first: pixkin label NAME IMAGE..."
            if text_part(self.catalog.chosen) is not None and not self.learner.names:
                advice += " Or sort by class names: pixkin classify --names A,B,C"
            raise InputError(f"Nothing has been taught yet. {advice}")

    def required_predictor(self, progress: Progress) -> Predictor:
        """The source of predictions, or an error that says why there is none."""
        return (
            self._required(self.predictor, progress) if self.learner.names_in_use() else self.required_model(progress)
        )

    def any_predictor(self, progress: Progress) -> Predictor | None:
        """The source of predictions if there are labels or names. Otherwise not even the space is loaded."""
        if self.learner.names_in_use():
            return self.predictor(self.space(progress), progress)
        return self.taught_model(progress)

    def taught_model(self, progress: Progress) -> Model | None:
        """The model if anything has been taught. Otherwise not even the space is loaded."""
        return self.model(self.space(progress), progress) if self.catalog.annotations.any_label() else None

    def words(self, space: Space, progress: Progress = silent) -> WordSpace:
        """The space for text, with the rows of `space`. Raises InputError if the descriptor reads no text."""
        with self._words_lock:
            if self._words is None or not self._words.space.same_rows(space):
                self._words = word_space(self.catalog, space, self._words, progress)
            return self._words

    def release_words(self) -> None:
        """Let go of the space for text, since its snapshot may have been dropped."""
        with self._words_lock:
            self._words = None

    def places(self, space: Space, progress: Progress) -> "Places | None":
        """The coordinates that planes are drawn from."""
        from pixkin.explore.planes import places_in

        return self._places.get(space, lambda: places_in(self.catalog, space, progress))

    def layout(self, space: Space, progress: Progress) -> "Layout":
        """The layout of a space that has a live row. The last one is its start, unless the descriptor has changed."""
        from pixkin.explore.layouts import layout_in

        with self._layout_lock:
            kept, fingerprint = self._layout, self.catalog.fingerprint
            if kept is None or not kept[0].same_rows(space):
                last = kept[2] if kept and kept[1] == fingerprint else None
                kept = self._layout = space, fingerprint, layout_in(self.catalog, space, last, progress)
            return kept[2]

    def copies(self, wanted: Filter, progress: Progress, *, exact: bool = False, afresh: bool = False) -> "Found":
        """The copies. Those of the whole collection are kept, while each of their files is as it was."""
        from pixkin.copies.groups import find_copies

        catalog, space = self.catalog, self.space(progress)
        if not space:
            from pixkin.copies.keeping import Found

            return Found.of([])
        if wanted is not EVERYTHING or exact:
            return find_copies(catalog, space, wanted, progress, exact=exact)
        return self._copies.get(
            space,
            lambda: find_copies(catalog, space, wanted, progress),
            key=(catalog.settings.file_revision, catalog.annotations.marks()),
            is_valid=lambda found: not afresh and found.is_current(),
        )

    def keypoints(self) -> "KeypointIndex":
        """The index of keypoints, which follows the files by itself."""
        from pixkin.copies.keypoint_index import KeypointIndex

        with self._keypoints_lock:
            self._keypoints = self._keypoints or KeypointIndex(self.catalog)
            return self._keypoints

    def release_keypoints(self) -> None:
        """Let go of what is held of the keypoints, since stored ones may be dropped."""
        with self._keypoints_lock:
            self._keypoints = None

    def related(self, wanted: Filter, progress: Progress) -> Groups:
        """The groups of related pictures. They are kept as the copies are."""
        from pixkin.copies import versions
        from pixkin.copies.related import related_groups

        catalog, space = self.catalog, self.space(progress)
        if not space:
            return Groups()
        if wanted is not EVERYTHING:
            return versions.as_groups(catalog, related_groups(self.keypoints(), space, wanted, progress))
        found = self._related.get(
            space,
            lambda: related_groups(self.keypoints(), space, wanted, progress),
            key=(catalog.settings.file_revision, catalog.annotations.marks()),
            is_valid=lambda found: versions.is_current(catalog, found),
        )
        return versions.as_groups(catalog, found)

    def catch_up(self, progress: Progress) -> None:
        """Learn now if that is due, so that the next search need not. In the background mode, `refresh` does."""
        if not self.background:
            self.any_predictor(progress)
            self.taught_model(progress)

    def refresh(self, progress: Progress) -> None:
        """Bring the space and the predictors up to date, in either mode."""
        if space := self._current_space(progress):
            space.warm_up()
        self.learner.refresh(space or None, progress)

    def _present_space(self, progress: Progress) -> Space:
        if not (space := self.space(progress)):
            raise InputError("The collection has no image at present. Plug its drive in, and run: pixkin index")
        return space

    def _required(self, get: Callable[[Space, Progress], P | None], progress: Progress) -> P:
        if found := get(self._present_space(progress), progress):
            return found
        if (failure := self.learner.failure) and get == self.predictor:
            raise ModelError(f"The class names cannot be read. {failure} Give them again: pixkin classify --names ...")
        if self.background:
            raise NotReadyError("pixkin is still learning. Try again in a moment.")
        raise InputError("No labelled picture has been described yet. Plug their drive in, and run: pixkin index")

    def _current_space(self, progress: Progress) -> Space | None:
        with self._space_lock:
            revision = self.catalog.settings.revision
            if revision != self._revision:
                space, self._revision = self._usable_space(progress), revision
                if not (space and self._space and space.same_rows(self._space)):
                    self._space = space
            return self._space

    def _usable_space(self, progress: Progress) -> Space | None:
        catalog = self.catalog
        catalog.follow()
        stored = refitting.stored_space(catalog)
        if stored is not None and not refitting.is_outgrown(stored):
            return stored
        if not catalog.files.count():
            return None
        if not all(table.exists() for table in catalog.parts):
            raise CollectionError(f"{catalog.database.folder} was described by another version. Run: pixkin index")
        with suppress(CollectionError), refitting_if_idle(catalog.database):
            return refitting.refresh_space(catalog, progress)
        # No snapshot can be stored now. Fitting in memory at every change would be slow during a long indexing, so
        # the last space is used until as many items have come or gone as it was fitted with.
        last, own = stored, self._space
        if own and own.name is None and len(own.fitted.mean) == size_of(catalog.descriptor):
            last = own.with_changes(*catalog.items.pending(refitting.SPACE.name))
        if last and len(last.fresh) + len(last.removed) < last.packed:
            return last
        return refitting.fitted_space(catalog, progress)
