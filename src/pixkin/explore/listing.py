"""The collection's pictures and folders, sorted and in pages."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import starmap
from typing import Any

import numpy as np

from pixkin.arrays import Ints
from pixkin.learning import predictions
from pixkin.learning.predictor import Predictor
from pixkin.paths import as_path
from pixkin.results import Folder, Item, Match, Member, Page
from pixkin.search.space import Space
from pixkin.store.catalog import Catalog
from pixkin.store.filters import Filter
from pixkin.store.items import ORDERS, Record

SORTS = (*ORDERS, "tree", "confidence")


def as_items(records: Sequence[Record], model: Predictor | None) -> list[Item]:
    """These records as callers get them."""
    return [Item(*fields) for fields in _fields(records, model)]


def as_matches(found: Sequence[tuple[Record, float]], model: Predictor | None) -> list[Match]:
    """These records, each with its similarity, as callers get them."""
    fields = _fields([record for record, _ in found], model)
    return list(starmap(Match, ((*own, similarity) for own, (_, similarity) in zip(fields, found, strict=True))))


def as_members(catalog: Catalog, files: Sequence[tuple[Record, list[str], bool, int]]) -> list[Member]:
    """These records, each with its differences, whether it is spare and its spare bytes, with today's labels."""
    labels = catalog.annotations.labels_of(file[0].item for file in files)
    records = [record._replace(label=labels.get(record.item)) for record, *_ in files]
    epoch = datetime.fromtimestamp(0, UTC)
    rest = ((epoch + timedelta(seconds=record.mtime // 10**9), *facts) for record, *facts in files)
    return list(starmap(Member, ((*own, *more) for own, more in zip(_fields(records, None), rest, strict=True))))


def _fields(records: Sequence[Record], model: Predictor | None) -> Iterator[tuple[Any, ...]]:
    """The fields of an `Item`, for each record."""
    for each, prediction in zip(records, predictions.of_records(model, records), strict=True):
        path = prediction.path if prediction else each.result_path
        taken = datetime.fromisoformat(each.taken) if each.taken else None
        file = each.size, taken, each.camera, each.frames, each.bands, bool(each.missing)
        yield each.item, path, each.region, each.width, each.height, *file, each.label, prediction


@dataclass(frozen=True)
class Paging:
    """Which part of a list is wanted. With `distinct`, the list has one file of each picture."""

    sort: str
    reverse: bool
    offset: int
    limit: int | None
    distinct: bool


def page(catalog: Catalog, space: Space | None, model: Predictor | None, wanted: Filter, paging: Paging) -> Page[Item]:
    """Some of the files that pass `wanted`. Sorting by "tree" needs the `space`, and by "confidence" the `model`."""
    with catalog.database.transaction(write=False):
        if paging.sort in ORDERS:
            records, total = _sorted_by_catalog(catalog, wanted, paging)
        else:
            ordered = (
                _by_tree(catalog, space, wanted) if paging.sort == "tree" else _by_confidence(catalog, model, wanted)
            )
            records, total = _in_order(catalog, wanted, ordered[::-1] if paging.reverse else ordered, paging)
    return Page(as_items(records, model), total)


def _sorted_by_catalog(catalog: Catalog, wanted: Filter, paging: Paging) -> tuple[list[Record], int]:
    items, offset, limit = catalog.items, paging.offset, paging.limit
    if paging.distinct:
        records = items.one_each(
            items.page(wanted, paging.sort, reverse=paging.reverse, offset=offset, limit=limit), wanted
        )
    else:
        records = items.records(wanted, paging.sort, reverse=paging.reverse, offset=offset, limit=limit)
    is_last = len(records) != limit and (records or not offset)
    return records, offset + len(records) if is_last else items.count(wanted, distinct=paging.distinct)


def _in_order(catalog: Catalog, wanted: Filter, ordered: Ints, paging: Paging) -> tuple[list[Record], int]:
    """A page of the files of these items, each of which has at least one, and how many there are."""
    start = paging.offset
    end = None if paging.limit is None else start + paging.limit
    if paging.distinct:
        return catalog.items.one_each(ordered[start:end], wanted), len(ordered)
    places = {item: place for place, item in enumerate(ordered[:end].tolist())}
    records = sorted(catalog.items.records(wanted.narrowed(ordered[:end])), key=lambda record: places[record.item])
    return records[start:end], catalog.items.count(wanted.narrowed(ordered), distinct=False)


def _by_tree(catalog: Catalog, space: Space | None, wanted: Filter) -> Ints:
    """The items that pass, from the tree's left to its right."""
    if not space:
        return np.zeros(0, np.int64)
    rows = space.tree.root.members
    return space.items(rows[space.flags(catalog.items.passing(wanted))[rows]])


def _by_confidence(catalog: Catalog, model: Predictor | None, wanted: Filter) -> Ints:
    """The items that pass and have a prediction, the least sure first."""
    if model is None:
        return np.zeros(0, np.int64)
    rows = np.flatnonzero(
        model.space.flags(catalog.items.passing(wanted)) & predictions.unlabelled_rows(catalog, model)
    )
    return model.space.items(rows[np.argsort(model.column("confidence", rows), kind="stable")])


def folders(catalog: Catalog) -> list[Folder]:
    """Every folder that holds a present file, in the order of their paths."""
    found: dict[bytes, Folder] = {}
    for root in catalog.files.roots():
        for path, id in catalog.files.folders_under(root).items():
            found.setdefault(path, Folder(id, as_path(path), os.fsdecode(os.path.relpath(path, os.path.dirname(root)))))
    occupied = catalog.files.occupied_folders()
    return [found[path] for path in sorted(found) if found[path].id in occupied]
