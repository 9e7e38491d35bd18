"""Pairs of pictures that are one photograph, or that share a large part.

Candidates are each picture's leaders in the keypoint vote and its nearest neighbours by look and by sketch, so no step
looks at all pairs. The stored keypoints and miniatures settle most of them. A pair is related only if the pixels of
its files agree.
"""

import functools
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import replace
from typing import NamedTuple, TypeAlias, TypeVar

import numpy as np

from pixkin.arrays import Floats, Ints
from pixkin.copies.keypoint_index import Answer, KeypointIndex, Voters, failures, files_by_item
from pixkin.copies.keypoints import Keypoints, fit_transform
from pixkin.copies.miniatures import Glance, glance
from pixkin.copies.overlap import Overlap, compare, share_a_template
from pixkin.copies.relations import Relation, burst_gap, relation_of
from pixkin.copies.sketches import Placement, Sketches
from pixkin.copies.views import View, one_opencv_thread
from pixkin.descriptors.sketch import turned
from pixkin.errors import ImageError
from pixkin.factors.algebra import chunks
from pixkin.parallel import one_blas_thread, ordered_map
from pixkin.progress import Progress, silent
from pixkin.results import Failure
from pixkin.search.space import Space
from pixkin.store.annotations import Subject
from pixkin.store.filters import EVERYTHING, Filter
from pixkin.store.items import Record
from pixkin.tree.buckets import Index, index_of

T = TypeVar("T")
_Opener: TypeAlias = Callable[[int], tuple[Record, View] | None]

# A picture's candidates. A larger group is still found whole, since it grows through its members' own candidates.
_BY_VOTE, _BY_LOOK, _BEAM = 6, 2, 6
_VOTING = 192  # keypoints, the best of each part of a picture; both pictures of a pair vote, so half are enough
_FEWEST_VOTES = 0.5  # about two closely matching keypoints
_FEWEST_KEYPOINTS = 4  # that must agree on a transform
_FEWEST_SHARED = 10  # for a shared part, which no file confirms; with fewer, two runways of ucmerced can pass
_LEAST_PART = 0.04  # of the larger picture; a smaller one within it is more likely a logo than a crop
_PAIRS_AT_ONCE = 128  # whose keypoints are read together


class Link(NamedTuple):
    """Two related items, the transform from the first to the second, and how they differ."""

    first: int
    second: int
    transform: Floats
    relation: Relation

    def reversed(self) -> "Link":
        """The same, from the second item."""
        old = self.relation
        relation = Relation(old.words[::-1], 1 - old.source, old.filled[::-1])
        return Link(self.second, self.first, np.linalg.inv(self.transform), relation)


class Pair(NamedTuple):
    """Two items that are related, or else have this share of one of them in common."""

    first: int
    second: int
    shared: float | None = None


def kin_pairs(
    index: KeypointIndex, space: Space, wanted: Filter = EVERYTHING, progress: Progress = silent
) -> Answer[Pair]:
    """The pairs that were found among the items that pass `wanted`, including any that no group keeps."""
    judge = Judge(index, index.catalog.items.by_files(wanted))
    return Answer(judge.pairs(space, progress), judge.unread)


class _Candidate(NamedTuple):
    """Two items, and how the first may lie on the second. Only a transform from keypoints comes with a `glance`."""

    first: int
    second: int
    guess: Floats | Placement
    glance: Glance | None = None
    keypoints: int = 0
    is_burst: bool = False


class Judge:
    """Finds and verifies pairs. `unread` gathers the files that could not be read for that."""

    def __init__(self, index: KeypointIndex, wanted: Filter) -> None:
        self._index, self._catalog, self._wanted = index, index.catalog, wanted
        self._bands = self._catalog.settings.bands or None
        self.marks = self._catalog.annotations.marks()
        self.unread: list[Failure] = []

    def links(self, space: Space, progress: Progress) -> list[Link]:
        """Every candidate pair whose pixels agree."""
        return self._judged(space, progress, self._link)

    def pairs(self, space: Space, progress: Progress) -> list[Pair]:
        """The same, with no words for how they differ, and also the pairs that only share a large part."""
        return self._judged(space, progress, self._pair)

    def link(self, first: int, second: int, transform: Floats) -> Link | None:
        """The link between two items, if they agree under about this transform."""
        files = files_by_item(self._catalog, [first, second], self._wanted)
        if not self._may_pair(first, second, files):
            return None
        return self._link(_Candidate(first, second, transform), self._opener(files))

    def _judged(self, space: Space, progress: Progress, judge: Callable[[_Candidate, _Opener], T | None]) -> list[T]:
        # A tiled picture has no sketch and no row of its own, so it is no candidate.
        untiled = replace(self._wanted, kind="untiled") if self._wanted.kind == "whole" else self._wanted
        voters, unread = self._index.voters(untiled, progress)
        self.unread += unread
        rows = np.flatnonzero(space.flags(self._catalog.items.passing(untiled)))
        rows = rows[np.argsort(space.items(rows))]
        items = space.items(rows)
        if len(items) < 2:
            return []
        sketches = Sketches(np.concatenate([self._catalog.sketches.get(items[part]) for part in chunks(len(items))]))

        def judged(part: slice) -> list[T]:
            files = files_by_item(self._catalog, items[np.unique(pairs[part])], self._wanted)
            opened = self._opener(files)
            return [
                found for each in self._placed(items, pairs[part], sketches, files) if (found := judge(each, opened))
            ]

        found: list[T] = []
        with one_blas_thread(), one_opencv_thread():
            pairs = self._candidates(items, voters, [space.vectors(rows), sketches.keys], progress)
            parts = list(chunks(len(pairs), min(_PAIRS_AT_ONCE, 1 + len(pairs) // 32)))
            with closing(ordered_map(judged, parts, None)) as results:
                for part, own in zip(parts, results, strict=True):
                    found += own
                    progress("Comparing pictures", part.stop, len(pairs))
        return found

    def _candidates(self, items: Ints, voters: Voters, spaces: list[Floats], progress: Progress) -> Ints:
        """Pairs of positions in the sorted `items`, each once and in order."""

        def voted(part: slice) -> list[tuple[int, int]]:
            return [
                (item, other)
                for item, keypoints in self._index.keypoints(items[part]).items()
                for other, votes in voters.leading(
                    Keypoints(*(each[:_VOTING] for each in keypoints)), None, _BY_VOTE, item
                ).items()
                if votes >= _FEWEST_VOTES
            ]

        progress("Finding candidates", 0, len(items))
        nearest = np.hstack([Index(index_of(each)).search(each, _BY_LOOK + 1, _BEAM)[1] for each in spaces])
        pairs = [np.column_stack([np.repeat(items, nearest.shape[1]), items[nearest.ravel()]])]
        parts = list(chunks(len(items), 32))
        with closing(ordered_map(voted, parts, None)) as results:
            for part, found in zip(parts, results, strict=True):
                pairs.append(np.array(found, np.int64).reshape(-1, 2))
                progress("Finding candidates", part.stop, len(items))
        every = np.sort(np.concatenate(pairs), axis=1)
        every = every[(every[:, 0] != every[:, 1]) & np.isin(every, items).all(axis=1)]
        return np.unique(np.searchsorted(items, every), axis=0)

    def _may_pair(self, first: int, second: int, files: dict[int, list[Record]]) -> bool:
        if first not in files or second not in files or Subject.pair(first, second) in self.marks:
            return False
        own, other = files[first][0], files[second][0]
        return min(own.frames or 1, other.frames or 1) == 1 or bool(burst_gap(own, other))  # or just a shared cover

    def _placed(
        self, items: Ints, pairs: Ints, sketches: Sketches, files: dict[int, list[Record]]
    ) -> Iterator[_Candidate]:
        """Those of these pairs of rows that have a transform. Where keypoints give none, the sketches may."""
        features, unplaced = self._index.features(list(files)), []
        for rows, (first, second) in zip(pairs.tolist(), items[pairs].tolist(), strict=True):
            if not self._may_pair(first, second, files):
                continue
            if (own := features.get(first)) and (other := features.get(second)):
                count, transform = fit_transform(own.keypoints, other.keypoints)
                if count >= _FEWEST_KEYPOINTS:
                    is_burst = bool(burst_gap(files[first][0], files[second][0]))
                    seen = glance(own.miniature, other.miniature, transform)
                    yield _Candidate(first, second, transform, seen, count, is_burst)
                    continue
            unplaced.append(rows)
        for (row, other_row), placement in sketches.placed(np.array(unplaced, np.int64).reshape(-1, 2)):
            if placement:
                yield _Candidate(int(items[row]), int(items[other_row]), placement)

    def _opener(self, files: dict[int, list[Record]]) -> _Opener:
        @functools.lru_cache(2)  # pairs come in the order of their first items
        def opened(item: int) -> tuple[Record, View] | None:
            try:
                return View.of(files[item], self._bands)
            except ImageError as error:
                self.unread += failures(files[item], error)
                return None

        return opened

    def _read(
        self, each: _Candidate, opened: _Opener, test: Callable[[tuple[Record, Record], View, View, Floats], T]
    ) -> T | None:
        """What a test of the two files gives, or None if one cannot be read."""
        if not (own := opened(each.first)) or not (other := opened(each.second)):
            return None
        records, views = (own[0], other[0]), (own[1], other[1])
        try:
            return test(records, *views, _transform_of(each.guess, *views))
        except ImageError as error:  # a file went away before it was read at a larger size
            self.unread += failures([file for file in records if not file.status()] or list(records), error)
            return None

    def _link(self, each: _Candidate, opened: _Opener) -> Link | None:
        def link(records: tuple[Record, Record], first: View, second: View, transform: Floats) -> Link | None:
            if not (overlap := _overlap(records, first, second, transform)):
                return None
            return Link(each.first, each.second, overlap.transform, relation_of(records, (first, second), overlap))

        return self._read(each, opened, link) if _may_be_related(each) else None

    def _pair(self, each: _Candidate, opened: _Opener) -> Pair | None:
        overlap = self._read(each, opened, _overlap) if _may_be_related(each) else None
        if overlap:
            return Pair(each.first, each.second)
        if not each.glance or each.keypoints < _FEWEST_SHARED or not (shared := each.glance.shared()):
            return None
        if each.glance.may_be_one_form and not self._read(each, opened, lambda _, *laid: not share_a_template(*laid)):
            return None
        return Pair(each.first, each.second, shared)


def _may_be_related(each: _Candidate) -> bool:
    return each.glance is None or each.glance.may_be_one_photo(moving=each.is_burst)


def _overlap(records: tuple[Record, Record], first: View, second: View, transform: Floats) -> Overlap | None:
    overlap = compare(first, second, transform, moving=bool(burst_gap(*records)))
    return overlap if overlap and min(overlap.covered) >= _LEAST_PART else None


def _transform_of(placement: Floats | Placement, first: View, second: View) -> Floats:
    """The transform from the first picture to the second that their keypoints or their sketches suggest."""
    if not isinstance(placement, Placement):
        return placement
    whole, part = (second, first) if placement.swapped else (first, second)
    places = turned(np.dstack(np.meshgrid([0.0, 1.0], [0.0, 1.0])), placement.turn)  # of each corner, before the turn
    origin, across, down = places[0, 0], places[0, 1], places[1, 0]
    unturn = np.vstack([np.column_stack([across - origin, down - origin, origin]), [0, 0, 1]])
    x, y, left, top = placement.fit
    fit = np.array([[x, 0, left + (1 - x) / 2], [0, y, top + (1 - y) / 2], [0, 0, 1]])
    onto: Floats = np.diag([*whole.extent, 1]) @ fit @ np.linalg.inv(np.diag([*part.extent, 1]) @ unturn)
    return onto if placement.swapped else np.linalg.inv(onto)
