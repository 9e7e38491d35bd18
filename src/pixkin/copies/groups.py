"""Finding exact and near copies.

Candidates are each image's nearest neighbours in two spaces, so no step looks at all pairs. Sketches rule most of
them out. A group then grows from its best picture, and takes only what `proof` shows to be a copy of that very picture.
"""

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import pairwise

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from pixkin.arrays import Floats, Ints
from pixkin.copies.keeping import Copy, Found
from pixkin.copies.pixels import Version
from pixkin.copies.proof import Verdict, compare
from pixkin.copies.sketches import Placement, Sketches
from pixkin.errors import ImageError
from pixkin.factors.algebra import chunks
from pixkin.factors.metrics import by_class
from pixkin.parallel import one_blas_thread, ordered_map
from pixkin.progress import Progress
from pixkin.search.space import Space
from pixkin.store.annotations import Subject
from pixkin.store.catalog import Catalog
from pixkin.store.filters import Filter
from pixkin.store.items import Record
from pixkin.tree.buckets import Index, index_of

# Candidates for each picture, and the buckets searched for them. A larger group is still found whole, since it grows
# through its members' own candidates.
_NEIGHBOURS, _BEAM = 8, 6
_KEPT_AREA = 25_000_000  # pixels of previews, which bounds the memory of one thread
_LEAST_AREA = 20_000  # a smaller preview counts as this, for the miniature and all else that is kept with it


def find_copies(catalog: Catalog, space: Space, wanted: Filter, progress: Progress, *, exact: bool = False) -> Found:
    """The copies among the files that pass `wanted`. With `exact`, no image is read.

    Tiles that are alike say nothing of their files, so a tiled picture has only exact copies.
    """
    wanted = catalog.items.by_files(wanted)
    rows = np.flatnonzero(space.flags(catalog.items.passing(wanted)))
    repeated = catalog.items.repeated()
    if exact or not len(rows):
        return Found.of(catalog.items.records(wanted.narrowed(repeated)))
    items = space.items(rows)
    progress("Reading sketches", 0, None)
    sketches = Sketches(np.concatenate([catalog.sketches.get(items[part]) for part in chunks(len(items), 8192)]))
    with one_blas_thread():
        links = _links(sketches, [space.vectors(rows), sketches.keys], progress)
        twins = sketches.twins()
        linked = np.union1d(np.flatnonzero(np.diff(links.indptr)), np.concatenate([rows[:0], *twins]))
        found = Found.of(catalog.items.records(wanted.narrowed(np.union1d(items[linked], repeated))))
        rows_and_items = zip(linked.tolist(), items[linked].tolist(), strict=True)
        files = {row: found.files[item][0] for row, item in rows_and_items if item in found.files}
        links += _equal_links(twins, files, len(rows), progress)
        grower, done = _Grower(sketches, links, files, catalog.annotations.marks()), 0
        order, starts = by_class(connected_components(links, directed=False)[1][linked])
        # Parts of like size go together, since results come in order and a large one would keep the others waiting.
        parts = sorted(np.split(linked[order], starts[1:]), key=len, reverse=True)
        with closing(ordered_map(grower.groups, parts, None)) as results:
            for count, groups in results:
                found.near.extend(groups)
                progress("Comparing pictures", done := done + count, len(linked))
    found.unreadable.update(grower.unreadable)
    return found


def _equal_links(twins: list[Ints], files: dict[int, Record], count: int, progress: Progress) -> sparse.csr_array:
    """Links between equal pictures, which a search for neighbours would lose among many with the same sketch."""

    def digest(row: int) -> bytes | None:
        try:
            return Version(files[row]).digest
        except ImageError:
            return None

    rows = [row for same in twins if len(same) > 2 for row in same.tolist() if row in files]
    equal = defaultdict(list)
    with closing(ordered_map(digest, rows, None)) as digests:
        for done, (row, own) in enumerate(zip(rows, digests, strict=True)):
            equal[own or row, files[row].taken].append(row)
            progress("Reading look-alikes", done, len(rows))
    chains = [*equal.values(), *(same.tolist() for same in twins if len(same) == 2)]
    first, second = np.array([pair for chain in chains for pair in pairwise(chain)], np.int64).reshape(-1, 2).T
    return _symmetric(first, second, count)


def _links(sketches: Sketches, spaces: Sequence[Floats], progress: Progress) -> sparse.csr_array:
    """A symmetric graph of the pairs that might be copies."""
    count = len(sketches.keys)
    progress("Finding candidates", 0, None)
    nearest = np.hstack([Index(index_of(vectors)).search(vectors, _NEIGHBOURS + 1, _BEAM)[1] for vectors in spaces])
    candidates = _symmetric(np.repeat(np.arange(count), nearest.shape[1]), nearest.ravel(), count)
    pairs = np.column_stack(candidates.nonzero())
    kept, parts = [], list(chunks(len(pairs), 4096))
    with closing(ordered_map(lambda part: sketches.plausible(pairs[part]), parts, None)) as results:
        for part, plausible in zip(parts, results, strict=True):
            kept.append(plausible)
            progress("Comparing sketches", part.stop, len(pairs))
    first, second = np.concatenate([pairs[:0], *kept]).T
    return _symmetric(first, second, count)


def _symmetric(first: Ints, second: Ints, count: int) -> sparse.csr_array:
    ends = tuple(end[first != second].astype(np.int32) for end in (first, second))
    graph = sparse.csr_array((np.ones(len(ends[0]), bool), ends), shape=(count, count))
    return graph + graph.T


class _Versions:
    """The versions that were last used, since one may be tried by several leaders."""

    def __init__(self, files: dict[int, Record]) -> None:
        self._files = files
        self._kept: dict[int, Version] = {}
        self._area = 0

    def __getitem__(self, row: int) -> Version:
        self._kept[row] = version = self.pop(row) or Version(self._files[row])
        self._area += max(version.preview_area, _LEAST_AREA)
        while self._area > _KEPT_AREA:
            self.pop(next(iter(self._kept)))
        return version

    def pop(self, row: int) -> Version | None:
        """Stop keeping a row's version."""
        if version := self._kept.pop(row, None):
            self._area -= max(version.preview_area, _LEAST_AREA)
        return version


class _Grower:
    """Grows groups along the `links` between rows. `files` has a file for each row."""

    def __init__(
        self, sketches: Sketches, links: sparse.csr_array, files: dict[int, Record], marks: set[Subject]
    ) -> None:
        self._sketches, self._links, self._files = sketches, links, files
        self.unreadable: dict[Record, str] = {}
        self._different: dict[int, set[int]] = defaultdict(set)
        for first, second in marks:
            self._different[first].add(second)
            self._different[second].add(first)

    def groups(self, rows: Ints) -> tuple[int, list[list[Copy]]]:
        """The number of rows in one connected part of the graph, and its groups."""

        def promise(row: int) -> tuple[object, ...]:
            file = self._files[row]
            return file.camera is None, -file.width * file.height, file.mtime // 10**9, -file.size, file.path

        free = dict.fromkeys(sorted((row for row in rows.tolist() if row in self._files), key=promise))
        versions, groups = _Versions(self._files), []
        for start in list(free):
            while start in free:
                leader, members = self._group_from(start, free, versions)
                for row in (leader, *members):
                    del free[row]
                    versions.pop(row)
                if members:
                    copies = (Copy(self._files[row].item, *members[row][1:]) for row in sorted(members, key=promise))
                    groups.append([Copy(self._files[leader].item), *copies])
        return len(rows), groups

    def _group_from(self, leader: int, free: dict[int, None], versions: _Versions) -> tuple[int, dict[int, Verdict]]:
        """A leader and its copies. Whenever a better picture turns up, the group begins again from that one."""
        led = {leader: None}
        while True:
            barred, members, better = set(self._different.get(self._files[leader].item, ())), {}, None
            own, waiting = versions[leader], deque([leader, *led])
            for row, placement in self._candidates(leader, waiting, free):
                if self._files[row].item in barred or not (verdict := self._verdict(own, versions[row], placement)):
                    continue
                if verdict.best is own.file:
                    members[row] = verdict
                    barred |= self._different.get(self._files[row].item, set())
                    waiting.append(row)
                elif row not in led:
                    better = row
                    break
            own.release()
            if better is None:
                return leader, members
            leader, led[better] = better, None

    def _candidates(
        self, leader: int, waiting: deque[int], free: dict[int, None]
    ) -> Iterator[tuple[int, Placement | None]]:
        """The free rows that are `waiting` or are linked to one that is, each with its placement on the leader."""
        seen = {leader}
        while waiting:
            start = waiting.popleft()
            linked = self._links.indices[self._links.indptr[start] : self._links.indptr[start + 1]].tolist()
            rows = [row for row in (start, *linked) if row in free and row not in seen]
            seen.update(rows)
            if rows:
                placed = self._sketches.placed(np.array([(leader, row) for row in rows]))
                yield from ((row, placement) for (_, row), placement in placed)

    def _verdict(self, leader: Version, other: Version, placement: Placement | None) -> Verdict | None:
        try:
            return compare(leader, other, placement)
        except ImageError:
            for version in (leader, other):
                try:
                    _ = version.holdings, version.full
                except ImageError as error:
                    self.unreadable[version.file] = str(error)
            return None
        finally:
            other.release()
