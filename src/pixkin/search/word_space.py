"""The space in which pictures are compared with text.

Texts lie apart from pictures, so the search space, which is fitted on pictures alone, cannot place one. This space
keeps each picture's unit vector as the model gave it. Its rows are those of one `Space`, so both share their filters
and their record of the items that came and went. Its snapshot is made when text is first asked for, and lasts as long
as that space's.
"""

import functools
import importlib.util
import shlex
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from pixkin.arrays import Array, Floats, Ints
from pixkin.descriptors.naming import has_own_name
from pixkin.descriptors.protocol import as_floats, size_of
from pixkin.descriptors.sums import parts_of
from pixkin.errors import CollectionError, InputError, install_hint
from pixkin.factors.algebra import chunks
from pixkin.factors.projection import unit
from pixkin.paths import WINDOWS
from pixkin.progress import Progress, silent
from pixkin.search.space import Reader, Space, read_in_parts
from pixkin.store.catalog import Catalog
from pixkin.store.lock import refitting_if_idle
from pixkin.store.snapshots import Snapshot
from pixkin.tree.buckets import pick

_ONE = 32767  # stands for 1 in a stored vector. Unlike float16, int16 is quick to convert, and it is finer here.
_NEURAL_EXTRA = ("huggingface_hub", "onnx", "onnxruntime", "safetensors", "tokenizers")


@dataclass(frozen=True)
class FittedWords:
    """What the snapshot holds.

    `vectors` has a row for each row of the space's snapshot, as int16. The `unread` rows had no file at the time, and
    are zero. `mean` is the mean unit vector of the others.
    """

    vectors: Array
    unread: Ints
    mean: Floats


WORDS = Snapshot("words", FittedWords, version=1)


@dataclass(frozen=True)
class WordSpace:
    """The vectors of the rows of `space`, from the `descriptor` that reads text."""

    space: Space
    fitted: FittedWords
    descriptor: Any
    read: Reader

    def describe_text(self, texts: Sequence[str]) -> Floats:
        """A unit vector for each text. Raises InputError for one that is too long or cannot be read."""
        vectors = np.asarray(self.descriptor.describe_text(list(texts)), np.float32)
        if vectors.shape != (len(texts), len(self.fitted.mean)) or not np.isfinite(vectors).all():
            raise InputError(
                f"The descriptor {self.descriptor.name} must give {len(self.fitted.mean)} finite values for each text."
            )
        return unit(vectors)

    def vectors(self, rows: Ints) -> Floats:
        """Each row's unit vector."""
        return np.multiply(pick(self.fitted.vectors, self._fresh, rows), 1 / _ONE, dtype=np.float32)

    def cosines(self, text_vectors: Floats) -> Floats:
        """The cosine of every row with each unit vector, of shape (rows, texts).

        Only the `live` rows of the space mean anything.
        """
        texts = np.asarray(text_vectors, np.float32).T / _ONE
        tables = self.fitted.vectors, self._fresh
        # Parts of this size stay in the processor's cache between their conversion and their product.
        return np.concatenate(
            [each[part].astype(np.float32) @ texts for each in tables for part in chunks(len(each), 256)]
        )

    @functools.cached_property
    def _fresh(self) -> Array:
        return _stored_form(self.read(self.space.fresh))


def require_text(catalog: Catalog) -> Any:
    """The part of the descriptor that reads text, or an InputError that says how to add one."""
    chosen = catalog.chosen
    for part in parts_of(chosen):
        if hasattr(part, "describe_text"):
            return part
    if has_own_name(chosen):
        words = ["index", "--change-descriptor", f"{chosen.name}+siglip", "-c", str(catalog.database.folder)]
        how = f"run: pixkin {subprocess.list2cmdline(words) if WINDOWS else shlex.join(words)}"
    else:
        how = 'call: change_descriptor(Sum([yours, get_descriptor("siglip")]))'
    missing = any(importlib.util.find_spec(module) is None for module in _NEURAL_EXTRA)
    first = f" That needs {install_hint('neural')}. Then" if missing else " To add it,"
    raise InputError(
        f"This collection cannot be asked in words, as its descriptor {chosen.name} reads no text. "
        f"The model siglip does, and your labels stay.{first} {how}"
    )


def word_space(catalog: Catalog, space: Space, last: WordSpace | None, progress: Progress = silent) -> WordSpace:
    """The word space with the rows of `space`: from the `last` one, from its snapshot, or else made now."""
    descriptor, database = require_text(catalog), catalog.database
    (table,) = (each for each in catalog.parts if each.descriptor is descriptor)

    def read(items: Ints) -> Floats:
        return as_floats(table.get(items))

    def serves(fitted: FittedWords) -> bool:
        return not space.live[fitted.unread].any()

    if last and last.space.shares_snapshot(space) and serves(last.fitted):
        return WordSpace(space, last.fitted, descriptor, read)
    if space.name and (stored := WORDS.load(database, space.name)) and serves(stored[1]):
        return WordSpace(space, stored[1], descriptor, read)
    fitted = None
    # The lock is held from the first read, so that nothing of a picture is stored after it was forgotten.
    if space.name:
        with suppress(CollectionError), refitting_if_idle(database):
            fitted = _fit(space, read, size_of(descriptor), progress)
            WORDS.switch_to(database, WORDS.write(database, fitted, space.name))
            WORDS.sweep(database)
    return WordSpace(space, fitted or _fit(space, read, size_of(descriptor), progress), descriptor, read)


def _fit(space: Space, read: Reader, size: int, progress: Progress) -> FittedWords:
    rows = np.flatnonzero(space.live[: space.packed])
    vectors, total = np.zeros((space.packed, size), np.int16), np.zeros(size)
    for positions, values in read_in_parts(read, space.items(rows), "Preparing for words", progress):
        vectors[rows[positions]] = stored = _stored_form(values)
        total += stored.sum(axis=0)
    return FittedWords(vectors, space.removed, (total / _ONE / max(1, len(rows))).astype(np.float32))


def _stored_form(values: Floats) -> Array:
    stored: Array = np.rint(unit(values) * _ONE).astype(np.int16)
    return stored
