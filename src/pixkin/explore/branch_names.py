"""Names for branches. A name claims that most of the branch shows that thing, so in doubt there is none.

The user's labels come first. Otherwise, where the descriptor reads text, each picture of a sample votes for the word
that it is nearest to, but only if that is near enough, and clearly nearer than any other. A thing that has no word is
far from all of them, or about as near to several, so it casts no vote. If no word has most of the votes, the words'
kinds are tried in the same way: a branch of horses and elephants is "animals".
"""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from pixkin.arrays import Floats, Ints
from pixkin.descriptors.protocol import as_floats
from pixkin.descriptors.sums import text_part
from pixkin.errors import ModelError
from pixkin.explore.text_vectors import text_vectors
from pixkin.explore.vocabulary import Word, vocabulary
from pixkin.factors.projection import unit
from pixkin.progress import Progress
from pixkin.store.catalog import Catalog

_MOST = 0.7  # of a branch's pictures must bear a name out
_FEWEST = 5  # pictures that the model names: it misreads a single one too often
# Cosines, on SigLIP's scale, where a picture and its right word have about 0.06 to 0.13. With a lead of 0.015,
# benchmarks/branches.py finds runways named "roads". A kind is a weaker claim, so it needs less.
_NEAR, _LEAD = 0.065, 0.02
_KIND_NEAR, _KIND_LEAD = 0.06, 0.01
_TIE = 0.01  # a class may be so much further than a word of the vocabulary, and still tie with it
_MOST_CLASSES = 500  # the largest ones: these take about as long to read as the vocabulary


class Namer:
    """Names the branches of one collection, whose `classes` have so many labels each.

    `words` stand in for the vocabulary.
    """

    def __init__(
        self, catalog: Catalog, classes: Counter[str], progress: Progress, words: Sequence[Word] | None = None
    ) -> None:
        reader, self._classes = text_part(catalog.chosen), classes
        self._table = next((table for table in catalog.parts if table.descriptor is reader), None)
        self._vectors: Floats | None = None
        if reader is None:
            return
        known = words or vocabulary()
        self._words = _with_classes(known, [name for name, _ in classes.most_common(_MOST_CLASSES)])
        self._names, self._kinds = [word.name for word in self._words], [word.kind for word in known]
        with suppress(ModelError):  # the tree is of use without names
            self._vectors = text_vectors(reader, [word.text for word in self._words], progress)

    def name(self, sample: Ints, size: int, labels: Counter[str]) -> str | None:
        """The name of a branch of `size` pictures with these `labels`, of which `sample` is a fair sample of items."""
        leading = next((name for name, count in labels.items() if count / labels.total() >= _MOST), None)
        if leading and labels[leading] / size >= _MOST:
            return leading
        if self._table is None or self._vectors is None or size < _FEWEST:
            return None
        cosines = unit(as_floats(self._table.get(sample))) @ self._vectors.T
        if leading and leading in self._names and self._wins_as_class(cosines, leading):
            return leading
        name = _favourite(cosines, self._names)
        if name and self._is_allowed(name, labels) and self._wins_as_word(cosines, name):
            return name
        cosines = cosines[:, : len(self._kinds)]
        kind = _favourite(cosines, self._kinds)
        return kind if kind and self._is_allowed(kind, labels) and self._wins_as_kind(cosines, kind) else None

    def _is_allowed(self, name: str, labels: Counter[str]) -> bool:
        """A class is no name for a branch in which most labels are of other classes."""
        return name not in self._classes or 2 * labels[name] >= labels.total()

    def _wins_as_class(self, cosines: Floats, label: str) -> bool:
        """With the branch's labels behind it, a class need only tie with the vocabulary, which may have a synonym."""
        leads = [_LEAD if name in self._classes else -_TIE for name in self._names]
        return _wins(cosines, self._names, label, _NEAR, leads)

    def _wins_as_word(self, cosines: Floats, name: str) -> bool:
        """Some words of its own kind may be true of the same picture, so it need only be nearer than those."""
        kinds = {word.kind for word in self._words if word.name == name and word.kind}
        leads = [0 if word.kind in kinds and word.overlaps else _LEAD for word in self._words]
        return _wins(cosines, self._names, name, _NEAR, leads)

    def _wins_as_kind(self, cosines: Floats, kind: str) -> bool:
        """A word may stand under two kinds, as mountains are landscapes and are seen from above. It rivals neither."""
        words = self._words[: len(self._kinds)]
        shared = {word.name for word in words if word.kind == kind and word.name}
        leads = [-1 if word.name in shared else _KIND_LEAD for word in words]
        return _wins(cosines, self._kinds, kind, _KIND_NEAR, leads)


def _with_classes(words: Sequence[Word], classes: Sequence[str]) -> list[Word]:
    """The vocabulary, spelt as the user does where a class has the same word, and then a word for each class."""
    plain = {name: " ".join(name.replace("_", " ").casefold().split()) for name in classes}
    spelt = {text: name for name, text in plain.items()}

    def respelt(word: Word) -> Word:
        forms = (form.casefold() for form in (word.name, word.singular) if form)
        return next((word._replace(name=spelt[form]) for form in forms if form in spelt), word)

    return [*map(respelt, words), *(Word(f"a photo of {text}.", name) for name, text in plain.items())]


def _favourite(cosines: Floats, names: Sequence[str | None]) -> str | None:
    """The name that most pictures are nearest to. `cosines` are (pictures, words), and words may share a name."""
    nearest: list[int] = cosines.argmax(axis=1).tolist()
    return Counter(names[word] for word in nearest).most_common(1)[0][0]


def _wins(cosines: Floats, names: Sequence[str | None], name: str, near: float, leads: list[float]) -> bool:
    """Whether most pictures are `near` a word with this name, and nearer than to each other word by its lead."""
    is_own = np.array([each == name for each in names])
    needed = np.where(is_own, near, cosines + np.array(leads, np.float32)).max(axis=1)
    return bool(np.mean(cosines[:, is_own].max(axis=1) >= needed) >= _MOST)
