"""The pictures that pass a filter, sorted and in pages."""

from dataclasses import dataclass

import numpy as np

from pixkin.arrays import Ints
from pixkin.explore.listing import as_items
from pixkin.learning import predictions
from pixkin.learning.predictor import Predictor
from pixkin.results import Item, Page
from pixkin.search.space import Space
from pixkin.store.catalog import Catalog
from pixkin.store.filters import Filter
from pixkin.store.items import ORDERS, Record

SORTS = (*ORDERS, "tree", "confidence")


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
