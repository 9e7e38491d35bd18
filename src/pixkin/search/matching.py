"""From the descriptors of a query to ranked files."""

import logging
import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import groupby
from typing import NamedTuple, TypeAlias

import numpy as np

from pixkin.arrays import Flags, Floats, Ints
from pixkin.bounds import MOST_EXAMPLES
from pixkin.errors import InputError
from pixkin.images.regions import Region
from pixkin.indexing.given_pictures import Source
from pixkin.paths import same_file, stamp_of
from pixkin.search.queries import described
from pixkin.search.ranking import ClassModel, Query, rank
from pixkin.search.space import Space
from pixkin.store.catalog import Catalog
from pixkin.store.filters import Filter
from pixkin.store.items import Record

Ranking: TypeAlias = Callable[[int, Flags | None], tuple[Ints, Floats]]
"""Gives the best so many of the allowed rows, best first, with their similarities. None allows all."""

_ROUND = 256  # matches that are ranked at a time in a search for each picture's best, whatever `k` is


class Examples(NamedTuple):
    """The descriptors of the examples and of the counter-examples, and the pictures that they came from."""

    like: Floats
    unlike: Floats
    sources: Sequence[Source]


def examples_of(
    catalog: Catalog,
    like: Sequence[Source],
    unlike: Sequence[Source],
    region: Region | None,
    space: Space | None,
    *,
    with_text: bool = False,
) -> Examples:
    """Describe a query. A `region` is of the first example. A file in a given folder that is unreadable is left out."""
    if (count := len(like) + len(unlike)) > MOST_EXAMPLES:
        raise InputError(f"A search takes at most {MOST_EXAMPLES:,} examples, not {count:,}.")
    if with_text and region is not None and not like:
        raise InputError("A region is a part of the first example. Give an example, or leave the region out.")
    _, values, failed = described(catalog, like, region, space)
    if not len(values) and (like or not with_text):
        raise InputError(
            f"Cannot read {failed[0].path}: {failed[0].reason}." if failed else "Give at least one image to search for."
        )
    _, counter_values, more = described(catalog, unlike, space=space)
    for failure in failed + more:
        logging.getLogger("pixkin").info("Left %s out of the search: %s", failure.path, failure.reason)
    return Examples(values, counter_values, [*like, *unlike])


def by_examples(space: Space, model: ClassModel | None, examples: Examples, by: str) -> Ranking:
    """The ranking for at least one example. `by` is one of `RANKINGS`."""
    like = len(examples.like)
    query = Query.of(np.vstack([examples.like, examples.unlike]), space, model)
    return lambda count, allowed: rank(space, model, query[:like], count, by, query[like:], allowed)


def matches(
    catalog: Catalog,
    space: Space,
    ranking: Ranking,
    sources: Sequence[Source],
    wanted: Filter,
    *,
    k: int,
    distinct: bool,
    best_tile: bool = False,
) -> list[tuple[Record, float]]:
    """The `k` best files with their similarities, without those of the `sources`. Exact copies go by path.

    With `best_tile`, only the first tile of each picture counts.
    """
    passing, is_own = catalog.items.passing(wanted), own_files(sources)

    def best(count: int, allowed: Flags | None) -> tuple[Ints, list[tuple[Record, float]]]:
        rows, similarities = ranking(min(count, len(space)) + len(sources), allowed)
        items = space.items(rows)
        ranks = {item: place for place, item in enumerate(items.tolist())}
        shown = similarities.astype(float).clip(-1, 1).round(6).tolist()
        # An item passed if any of its files did. Of its files, only those that pass by their own path are shown.
        found = catalog.items.records(wanted.by_path(items))
        records = sorted((record for record in found if not is_own(record)), key=lambda record: ranks[record.item])
        if distinct:
            records = [next(copies) for _, copies in groupby(records, lambda record: record.item)]
        return rows, [(record, shown[ranks[record.item]]) for record in records]

    if not (best_tile and catalog.items.has_tiles()):
        return best(k, None if passing is None else space.flags(passing))[1][:k]
    # One slide may hold all the best matches. So each round leaves out the pictures that have had their turn.
    allowed, firsts = space.flags(passing).copy(), dict[bytes, tuple[Record, float]]()
    while len(firsts) < k and allowed.any():
        rows, found = best(_ROUND, allowed)
        if not len(rows):
            break
        for record, similarity in found:
            firsts.setdefault(record.path, (record, similarity))
        allowed[rows] = False
        allowed &= ~space.flags(np.array(catalog.items.of_contents({each.content for each, _ in found}), np.int64))
    return list(firsts.values())[:k]


def own_files(sources: Sequence[Source]) -> Callable[[Record], bool]:
    """Recognises a file that was given by path, under any of its names, and every file of a picture given by id.

    Of a tiled picture's file, it recognises only the tiles that were given.
    """
    ids = {source.record.item for source in sources if source.record and source.by_id}
    named = {source.record.path for source in sources if source.record}
    tiles = {(source.record.path, source.record.item) for source in sources if source.record}
    by_key: dict[int | bytes, list[str]] = {}
    for path in (os.fspath(source.image) for source in sources if isinstance(source.image, str | os.PathLike)):
        with suppress(OSError):
            for key in (stamp_of(os.stat(path)).inode, os.fsencode(os.path.basename(path))):
                by_key.setdefault(key, []).append(path)

    def is_own(record: Record) -> bool:
        if record.region:
            return record.item in ids or (record.path, record.item) in tiles
        aliases = (path for key in (record.inode, record.name) for path in by_key.get(key, ()))
        return record.item in ids or record.path in named or any(same_file(path, record.path) for path in aliases)

    return is_own
