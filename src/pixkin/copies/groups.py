"""Groups of exact and of near copies.

Candidates are each image's nearest neighbours in two spaces, so no step looks at all pairs. Sketches rule most of
them out. A group then grows from its best picture, and takes only what is a copy of that very picture.
"""

import os
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from contextlib import closing

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from pixkin.arrays import Floats, Ints
from pixkin.copies.pixels import Miniature, are_copies
from pixkin.copies.sketches import Sketches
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
_KEPT_MINIATURES = 256  # bounds the memory of one thread


def copy_groups(catalog: Catalog, space: Space, wanted: Filter, progress: Progress) -> list[list[Record]]:
    """The files of each group among those that pass `wanted`, the best first.

    Exact groups come first. A near group has one file of each item.
    """
    rows = np.flatnonzero(space.flags(catalog.items.passing(wanted)))
    if not len(rows):
        return []
    items = space.items(rows)
    progress("Reading sketches", 0, None)
    sketches = Sketches(np.concatenate([catalog.sketches.get(items[part]) for part in chunks(len(items), 8192)]))
    with one_blas_thread():
        links = _links(sketches, [space.vectors(rows), sketches.keys], progress)
    linked = np.flatnonzero(np.diff(links.indptr))
    files = _sound_files(catalog.items.records(wanted.narrowed(np.union1d(items[linked], catalog.items.repeated()))))
    exact = [found for found in files.values() if len(found) > 1]
    best = {
        row: files[item][0] for row, item in zip(linked.tolist(), items[linked].tolist(), strict=True) if item in files
    }
    grower = _Grower(sketches, links, best, catalog.annotations.marks())
    order, starts = by_class(connected_components(links, directed=False)[1][linked])
    near, done = [], 0
    with closing(ordered_map(grower.groups, np.split(linked[order], starts[1:]), None)) as results:
        for count, groups in results:
            near += groups
            progress("Comparing pictures", done := done + count, len(linked))
    return [files for kind in (exact, near) for files in sorted(kind, key=lambda files: files[0].path)]


def _links(sketches: Sketches, spaces: Sequence[Floats], progress: Progress) -> sparse.csr_array:
    """A symmetric graph of the pairs that might be copies."""
    count = len(sketches.keys)
    progress("Finding candidates", 0, None)
    nearest = np.hstack([Index(index_of(vectors)).search(vectors, _NEIGHBOURS + 1, _BEAM)[1] for vectors in spaces])
    candidates = _symmetric(np.repeat(np.arange(count), nearest.shape[1]), nearest.ravel(), count)
    pairs = np.column_stack(candidates.nonzero())
    kept = []
    for done, part in enumerate(
        ordered_map(lambda part: sketches.plausible(pairs[part]), chunks(len(pairs), 1024), None)
    ):
        kept.append(part)
        progress("Comparing sketches", done * 1024, len(pairs))
    first, second = np.concatenate([pairs[:0], *kept]).T
    return _symmetric(first, second, count)


def _symmetric(first: Ints, second: Ints, count: int) -> sparse.csr_array:
    ends = tuple(end[first != second].astype(np.int32) for end in (first, second))
    graph = sparse.csr_array((np.ones(len(ends[0]), bool), ends), shape=(count, count))
    return graph + graph.T


def _sound_files(records: Sequence[Record]) -> dict[int, list[Record]]:
    """By item, the files that are as they were indexed, each under one name, the likeliest original first.

    Someone may delete on the strength of a group, so nothing stale may be in one.
    """
    found: dict[int, list[tuple[tuple[bool, int, int, bytes], Record, tuple[int, int | bytes]]]] = defaultdict(list)
    for file in records:
        if status := file.status():
            rank = os.path.islink(path := file.path), file.mtime // 10**9, len(path), path
            found[file.item].append((rank, file, (status.st_dev, status.st_ino or file.path)))
    sound = {}
    for item, entries in found.items():
        names: dict[tuple[int, int | bytes], Record] = {}
        for _, file, identity in sorted(entries):
            names.setdefault(identity, file)
        sound[item] = list(names.values())
    return sound


class _Grower:
    """Grows groups along the `links` between rows. `files` has each row's best file."""

    def __init__(
        self, sketches: Sketches, links: sparse.csr_array, files: dict[int, Record], marks: set[Subject]
    ) -> None:
        self._sketches, self._links, self._files = sketches, links, files
        self._different: dict[int, set[int]] = defaultdict(set)
        for first, second in marks:
            self._different[first].add(second)
            self._different[second].add(first)

    def groups(self, rows: Ints) -> tuple[int, list[list[Record]]]:
        """The number of rows in one connected part of the graph, and its groups."""

        def quality(row: int) -> tuple[int, int, bytes]:
            file = self._files[row]
            return -file.width * file.height, -file.size, file.path

        free = dict.fromkeys(sorted((row for row in rows.tolist() if row in self._files), key=quality))
        miniatures: dict[int, Miniature | None] = {}
        groups = []
        for leader in list(free):
            if leader in free:
                del free[leader]
                if members := sorted(self._copies_of(leader, free, miniatures), key=quality):
                    groups.append([self._files[row] for row in (leader, *members)])
                miniatures.pop(leader, None)
        return len(rows), groups

    def _copies_of(self, leader: int, free: dict[int, None], miniatures: dict[int, Miniature | None]) -> Iterator[int]:
        """Take the leader's copies out of `free`. A copy's own candidates are tried too."""
        barred = set(self._different.get(self._files[leader].item, ()))
        waiting, seen = deque([leader]), {leader}
        while waiting:
            start = waiting.popleft()
            linked = self._links.indices[self._links.indptr[start] : self._links.indptr[start + 1]].tolist()
            rows = [row for row in linked if row in free and row not in seen]
            seen.update(rows)
            for row, placement in self._sketches.placements(leader, rows):
                item = self._files[row].item
                if item in barred:
                    continue
                own, other = self._miniature(leader, miniatures), self._miniature(row, miniatures)
                if own and other and are_copies(own, other, placement):
                    del free[row], miniatures[row]
                    barred |= self._different.get(item, set())
                    waiting.append(row)
                    yield row

    def _miniature(self, row: int, miniatures: dict[int, Miniature | None]) -> Miniature | None:
        """Decoded pictures are kept for a while, most recently used last, since one may be tried by several leaders."""
        if row in miniatures:
            miniature = miniatures.pop(row)
        else:
            try:
                miniature = Miniature(os.fsdecode(self._files[row].path))
            except ImageError:
                miniature = None
        miniatures[row] = miniature
        if len(miniatures) > _KEPT_MINIATURES:
            del miniatures[next(iter(miniatures))]
        return miniature
