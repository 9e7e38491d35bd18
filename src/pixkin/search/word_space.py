"""The space in which pictures are compared with text.

Texts lie apart from pictures, so the search space, which is fitted on pictures alone, cannot place one. This space
keeps each picture's unit vector as the model gave it. Its rows are those of one `Space`, so both share their filters
and their record of the items that came and went. Its snapshot is made when text is first asked for, and lasts as long
as that space's.
"""

import functools
import shlex
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

import numpy as np

from pixkin.arrays import Array, Flags, Floats, Ints
from pixkin.descriptors.naming import has_own_name
from pixkin.descriptors.needs import requirements
from pixkin.descriptors.protocol import Descriptor, as_floats, size_of
from pixkin.descriptors.sums import parts_of, text_part
from pixkin.errors import CollectionError, InputError, install_hint
from pixkin.factors.algebra import chunks
from pixkin.factors.projection import unit
from pixkin.paths import WINDOWS
from pixkin.progress import Progress, silent
from pixkin.search.shortlist import Shortlister
from pixkin.search.space import Reader, Space, read_in_parts
from pixkin.store.catalog import Catalog
from pixkin.store.lock import refitting_if_idle
from pixkin.store.snapshots import Snapshot
from pixkin.tree.buckets import pick

_ONE = 32767  # stands for 1 in a stored vector. Unlike float16, int16 is quick to convert, and it is finer here.
# Up to so many rows are all compared in full. That takes a few milliseconds, and spares a command the start of Numba.
_COMPARED_IN_FULL = 20_000
_SHORTLIST = 2048  # rows of a larger collection that are compared in full
_SAMPLE = 16_384  # rows that give the principal axes: about twenty for each of 768 values
_PART = 128  # so many rows stay in the processor's cache between their conversion and their product


@dataclass(frozen=True)
class FittedWords:
    """What the snapshot holds.

    `vectors` has a row for each row of the space's snapshot, as int16. The `unread` rows had no file at the time, and
    are zero. `mean`, the principal `axes` (as rows) and their `variances` are of the others' unit vectors. The
    `shortlister` is empty in a small collection.
    """

    vectors: Array
    unread: Ints
    mean: Floats
    axes: Floats
    variances: Floats
    shortlister: Shortlister


WORDS = Snapshot("words", FittedWords, version=2)


@dataclass(frozen=True)
class WordSpace:
    """The vectors of the rows of `space`, from the `descriptor` that reads text.

    `first_value` is where that one's values start among those of the collection's whole descriptor.
    """

    space: Space
    fitted: FittedWords
    descriptor: Any
    read: Reader
    first_value: int

    def describe_text(self, texts: Sequence[str], progress: Progress = silent) -> Floats:
        """A unit vector for each text. Raises InputError for one that is too long or cannot be read."""
        if load := getattr(self.descriptor, "load_text", None):
            load(progress)  # the first time ever, that builds a network
        vectors = np.asarray(self.descriptor.describe_text(list(texts)), np.float32)
        if vectors.shape != (len(texts), len(self.fitted.mean)) or not np.isfinite(vectors).all():
            raise InputError(
                f"The descriptor {self.descriptor.name} must give {len(self.fitted.mean)} finite values for each text."
            )
        return unit(vectors)

    def product(self, values: Floats, query: Floats) -> float:
        """What `products` would give for any picture, from its values of the collection's whole descriptor."""
        own = _stored_form(values[None, self.first_value : self.first_value + len(self.fitted.mean)])
        return float(self._products(own, own[:0], np.zeros(1, np.int64), query)[0])

    def vectors(self, rows: Ints) -> Floats:
        """Each row's unit vector."""
        return _unit_form(pick(self.fitted.vectors, self._fresh, rows))

    def cosines(self, text_vectors: Floats) -> Floats:
        """The cosine of every row with each unit vector, of shape (rows, texts).

        Only the `live` rows of the space mean anything.
        """
        texts = np.asarray(text_vectors, np.float32).T / _ONE
        tables = self.fitted.vectors, self._fresh
        return np.concatenate(
            [each[part].astype(np.float32) @ texts for each in tables for part in chunks(len(each), _PART)]
        )

    def candidates(self, query: Floats, allowed: Flags, covered: float) -> Ints:
        """The allowed rows, or if they are many, those that probably have the greatest products with `query`.

        `covered` is as for `Shortlister.shortlist`.
        """
        fitted, packed = self.fitted, self.space.packed
        if not len(fitted.shortlister) or np.count_nonzero(allowed) <= _COMPARED_IN_FULL:
            return np.flatnonzero(allowed)
        rows = fitted.shortlister.shortlist(
            fitted.axes @ query, fitted.variances, _SHORTLIST, allowed[:packed], covered
        )
        return np.append(rows, packed + np.flatnonzero(allowed[packed:]))

    def products(self, rows: Ints, query: Floats) -> Floats:
        """Each row's product with one vector. Not even its last digit depends on the other rows."""
        return self._products(self.fitted.vectors, self._fresh, rows, query)

    def _products(self, packed: Array, fresh: Array, rows: Ints, query: Floats) -> Floats:
        scaled = (query / _ONE).astype(np.float32)
        if len(self.fitted.shortlister):
            from pixkin.search.kernels import row_products

            return row_products(packed, fresh, rows, scaled)
        found = np.empty(len(rows), np.float32)
        for part in chunks(len(rows), _PART):
            found[part] = np.vecdot(pick(packed, fresh, rows[part]).astype(np.float32), scaled)
        return found

    @functools.cached_property
    def _fresh(self) -> Array:
        return _stored_form(self.read(self.space.fresh))


def require_text(catalog: Catalog) -> Any:
    """The part of the descriptor that reads text, or an InputError that says how to add one."""
    chosen = catalog.chosen
    if (part := text_part(chosen)) is not None:
        return part
    if has_own_name(chosen):
        words = ["index", "--change-descriptor", f"{chosen.name}+siglip", "-c", str(catalog.database.folder)]
        how = f"run: pixkin {subprocess.list2cmdline(words) if WINDOWS else shlex.join(words)}"
    else:
        how = 'call change_descriptor with a pixkin.descriptors.sums.Sum of yours and get_descriptor("siglip").'
    needs = requirements("siglip")
    download = f", a download of {needs.download_bytes / 1e6:,.0f} MB," if needs.download_bytes else ""
    first = "To add it," if needs.installed else f"It needs {install_hint('neural')}. Then"
    raise InputError(
        f"This collection's descriptor, {chosen.name}, reads no text. The model siglip{download} does, and adding it "
        f"keeps your labels. {first} {how}"
    )


def text_offset(descriptor: Descriptor) -> int:
    """Where the values of the part that reads text start, among those of the whole descriptor."""
    reader = text_part(descriptor)
    return sum(map(size_of, takewhile(lambda part: part is not reader, parts_of(descriptor))))


def word_space(catalog: Catalog, space: Space, last: WordSpace | None, progress: Progress = silent) -> WordSpace:
    """The word space with the rows of `space`: from the `last` one, from its snapshot, or else made now."""
    descriptor, database = require_text(catalog), catalog.database
    table = next(each for each in catalog.parts if each.descriptor is descriptor)
    first_value = text_offset(catalog.chosen)

    def read(items: Ints) -> Floats:
        return as_floats(table.get(items))

    def serves(fitted: FittedWords) -> bool:
        return not space.live[fitted.unread].any()

    if last and last.space.shares_snapshot(space) and serves(last.fitted):
        return WordSpace(space, last.fitted, descriptor, read, first_value)
    if space.name and (stored := WORDS.load(database, space.name)) and serves(stored[1]):
        return WordSpace(space, stored[1], descriptor, read, first_value)
    fitted = None
    # The lock is held from the first read, so that nothing of a picture is stored after it was forgotten.
    if space.name:
        with suppress(CollectionError), refitting_if_idle(database):
            fitted = fit_words(space, read, size_of(descriptor), progress)
            WORDS.switch_to(database, WORDS.write(database, fitted, space.name))
            WORDS.sweep(database)
    return WordSpace(
        space, fitted or fit_words(space, read, size_of(descriptor), progress), descriptor, read, first_value
    )


def fit_words(space: Space, read: Reader, size: int, progress: Progress) -> FittedWords:
    """Read the `size` values of each live row of the space's snapshot, and index them."""
    rows = np.flatnonzero(space.live[: space.packed])
    vectors = np.zeros((space.packed, size), np.int16)
    for positions, values in read_in_parts(read, space.items(rows), "Preparing for words", progress):
        vectors[rows[positions]] = _stored_form(values)
    mean, axes, variances = _principal_axes(_unit_form(vectors[rows[:_SAMPLE]]))  # the first rows are a fair sample
    shortlister = Shortlister.none()
    if len(rows) > _COMPARED_IN_FULL:
        whitening = axes.T / np.sqrt(variances)
        shortlister = Shortlister.build(
            lambda part: (_unit_form(vectors[part]) - mean) @ whitening, vectors.shape, progress
        )
    return FittedWords(vectors, space.removed, mean, axes, variances, shortlister)


def _principal_axes(sample: Floats) -> tuple[Floats, Floats, Floats]:
    """The mean, the axes as rows, and the variance along each, which is never 0."""
    count = max(1, len(sample))
    mean = sample.sum(axis=0) / np.float32(count)
    centred = sample - mean
    variances, axes = np.linalg.eigh((centred.T @ centred).astype(float) / count)
    return mean, np.ascontiguousarray(axes.T, np.float32), variances.clip(min=_ONE**-2).astype(np.float32)


def _unit_form(stored: Array) -> Floats:
    vectors: Floats = np.multiply(stored, 1 / _ONE, dtype=np.float32)
    return vectors


def _stored_form(values: Floats) -> Array:
    stored: Array = np.rint(unit(values) * _ONE).astype(np.int16)
    return stored
