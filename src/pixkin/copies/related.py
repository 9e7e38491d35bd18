"""Groups of pictures that are one photograph, edited, or frames of one burst.

Candidates are each picture's leaders in the keypoint vote and its nearest neighbours by look and by sketch, so no step
looks at all pairs. A pair is related only if its pixels agree. A group grows from its likeliest source, and takes
only what agrees with that very picture, so it cannot drift through a chain of look-alikes.
"""

from collections import Counter, defaultdict, deque
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

import numpy as np

from pixkin.arrays import Floats, Ints
from pixkin.copies.keypoint_index import Answer, KeypointIndex, Voters, failures, files_by_item
from pixkin.copies.keypoints import fit_transform
from pixkin.copies.overlap import compare
from pixkin.copies.relations import Relation, burst_gap, relation_of
from pixkin.copies.sketches import Placement, Sketches
from pixkin.copies.views import UNAVAILABLE, View, one_opencv_thread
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

SOURCE, SAME_BYTES = "the likeliest source", "the same bytes"

# A picture's candidates. A larger group is still found whole, since it grows through its members' own candidates.
_BY_VOTE, _BY_LOOK, _BEAM = 6, 2, 6
_FEWEST_VOTES = 0.5  # about two closely matching keypoints
_FEWEST_KEYPOINTS = 4  # that must agree on a transform before two files are read
_LEAST_PART = 0.04  # of the larger picture; a smaller one within it is more likely a logo than a crop


class Relative(NamedTuple):
    """A file of a group, and how it differs from the group's first, in plain words."""

    record: Record
    relation: str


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


def related_links(
    index: KeypointIndex, space: Space, wanted: Filter = EVERYTHING, progress: Progress = silent
) -> Answer[Link]:
    """The related pairs of items that were found among those that pass `wanted`, including any that no group keeps."""
    judge = _Judge(index, index.catalog.items.by_files(wanted))
    return Answer(judge.links(space, progress), judge.unread)


def related_groups(
    index: KeypointIndex, space: Space, wanted: Filter = EVERYTHING, progress: Progress = silent
) -> Answer[list[Relative]]:
    """The groups among the files that pass `wanted`, each with its likeliest source first. No file is in two.

    Files with the same bytes are related too. Those that are not as they were indexed are left out, and reported.
    """
    wanted = index.catalog.items.by_files(wanted)
    judge = _Judge(index, wanted)
    links: dict[int, dict[int, Link]] = defaultdict(dict)
    for link in judge.links(space, progress):
        links[link.first][link.second], links[link.second][link.first] = link, link.reversed()
    progress("Forming groups", 0, None)
    with one_opencv_thread():
        groups = list(_grown(links, judge))
    grouped = {item for group in groups for item in group}
    groups += [{item: SOURCE} for item in index.catalog.items.repeated().tolist() if item not in grouped]
    files = files_by_item(index.catalog, [item for group in groups for item in group], wanted)
    found = []
    for group in groups:
        members: list[Relative] = []
        for item, words in group.items():
            for file in files.get(item, []):
                if file.status():
                    members.append(Relative(file, SAME_BYTES if members and words == SOURCE else words))
                else:
                    judge.unread += failures([file], ImageError(UNAVAILABLE))
        if len(members) > 1 and members[0].relation == SOURCE:
            found.append(members)
    return Answer(sorted(found, key=lambda members: members[0].record.path), judge.unread)


def _grown(links: dict[int, dict[int, Link]], judge: "_Judge") -> Iterator[dict[int, str]]:
    """Each group's items, with their words. The items that are least often the edit of a pair lead first."""
    edits = Counter(link.first for each in links.values() for link in each.values() if link.relation.source)
    free = set(links)
    for leader in sorted(links, key=lambda item: (edits[item], -len(links[item]), item)):
        if leader not in free:
            continue
        members: dict[int, Link] = {}
        waiting: deque[tuple[int, Floats]] = deque([(leader, np.eye(3))])
        seen = {leader}
        while waiting:
            start, to_start = waiting.popleft()
            for item, step in links[start].items():
                if item not in free or item in seen:
                    continue
                seen.add(item)
                if any(Subject.pair(item, other) in judge.marks for other in (leader, *members)):
                    continue
                if link := links[leader].get(item) or judge.link(leader, item, step.transform @ to_start):
                    members[item] = link
                    waiting.append((item, link.transform))
        members = _without_filled_forms(members, judge)
        free -= {leader, *members}
        if members:
            yield {leader: SOURCE} | {item: link.relation.words[1] for item, link in members.items()}


def _without_filled_forms(members: dict[int, Link], judge: "_Judge") -> dict[int, Link]:
    """A leader on which two members have written different things is a template, and what fills it in is no edit."""
    filled = [link for link in members.values() if link.relation.filled[1]]
    for link in filled[1:]:
        if not judge.link(filled[0].second, link.second, link.transform @ np.linalg.inv(filled[0].transform)):
            return {item: link for item, link in members.items() if not link.relation.filled[1]}
    return members


class _Judge:
    """Finds and verifies pairs. `unread` gathers the files that could not be read for that."""

    def __init__(self, index: KeypointIndex, wanted: Filter) -> None:
        self._index, self._catalog, self._wanted = index, index.catalog, wanted
        self._bands = self._catalog.settings.bands or None
        self.marks = self._catalog.annotations.marks()
        self.unread: list[Failure] = []

    def links(self, space: Space, progress: Progress) -> list[Link]:
        """Every candidate pair whose pixels agree."""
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
        found = []
        with one_blas_thread(), one_opencv_thread():
            pairs = self._candidates(items, voters, [space.vectors(rows), sketches.keys], progress)
            work = [(row, [other for _, other in own]) for row, own in groupby(pairs.tolist(), lambda pair: pair[0])]
            with closing(ordered_map(lambda each: self._verified(items, sketches, *each), work, None)) as results:
                for done, links in enumerate(results, 1):
                    found += links
                    progress("Comparing pictures", done, len(work))
        return found

    def _candidates(self, items: Ints, voters: Voters, spaces: list[Floats], progress: Progress) -> Ints:
        """Pairs of positions in the sorted `items`, each once and in order."""

        def voted(part: slice) -> list[tuple[int, int]]:
            return [
                (item, other)
                for item, keypoints in self._index.keypoints(items[part]).items()
                for other, votes in voters.leading(keypoints, None, _BY_VOTE, item).items()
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

    def _verified(self, items: Ints, sketches: Sketches, row: int, others: list[int]) -> list[Link]:
        """The links of one item. Where keypoints give no transform, the sketches may."""
        item = int(items[row])
        keypoints = self._index.keypoints(items[[row, *others]])
        guesses: dict[int, Floats | Placement] = {}
        for other in keypoints.keys() - {item} if item in keypoints else ():
            count, transform = fit_transform(keypoints[item], keypoints[other])
            if count >= _FEWEST_KEYPOINTS:
                guesses[other] = transform
        rest = [other for other in others if items[other] not in guesses]
        guesses |= {int(items[other]): placed for other, placed in sketches.placements(row, rest) if placed}
        own = self._opened(item) if guesses else None
        links = (self._link(own, other, guesses[other]) for other in sorted(guesses)) if own else ()
        return [link for link in links if link]

    def link(self, first: int, second: int, transform: Floats) -> Link | None:
        """The link between two items, if they agree under about this transform."""
        own = self._opened(first)
        return self._link(own, second, transform) if own else None

    def _opened(self, item: int) -> tuple[Record, View] | None:
        files = self._catalog.items.records(self._wanted.narrowed([item]))
        try:
            return View.of(files, self._bands)
        except ImageError as error:
            self.unread += failures(files, error)
            return None

    def _link(self, own: tuple[Record, View], item: int, guess: Floats | Placement) -> Link | None:
        if Subject.pair(own[0].item, item) in self.marks or not (other := self._opened(item)):
            return None
        records, views = (own[0], other[0]), (own[1], other[1])
        moving = bool(burst_gap(*records))
        if not moving and all((each.frames or 1) > 1 for each in records):  # they may share only a cover
            return None
        transform = _transform_of(guess, *views) if isinstance(guess, Placement) else guess
        try:
            overlap = compare(*views, transform, moving=moving)
        except ImageError as error:  # a file went away before it was read at a larger size
            self.unread += failures([file for file in records if not file.status()] or list(records), error)
            return None
        if overlap is None or min(overlap.covered) < _LEAST_PART:
            return None
        return Link(records[0].item, item, overlap.transform, relation_of(records, views, overlap))


def _transform_of(placement: Placement, first: View, second: View) -> Floats:
    """The transform from the first picture to the second that their sketches suggest."""
    whole, part = (second, first) if placement.swapped else (first, second)
    places = turned(np.dstack(np.meshgrid([0.0, 1.0], [0.0, 1.0])), placement.turn)  # of each corner, before the turn
    origin, across, down = places[0, 0], places[0, 1], places[1, 0]
    unturn = np.vstack([np.column_stack([across - origin, down - origin, origin]), [0, 0, 1]])
    x, y, left, top = placement.fit
    fit = np.array([[x, 0, left + (1 - x) / 2], [0, y, top + (1 - y) / 2], [0, 0, 1]])
    onto: Floats = np.diag([*whole.extent, 1]) @ fit @ np.linalg.inv(np.diag([*part.extent, 1]) @ unturn)
    return onto if placement.swapped else np.linalg.inv(onto)
