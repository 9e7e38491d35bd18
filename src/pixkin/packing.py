"""Exports as bytes to send somewhere, such as to a browser, where exporting.py writes them to the disk."""

import functools
import io
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from pixkin import checks, exporting
from pixkin.cache import Cache
from pixkin.errors import InputError, StaleError
from pixkin.explore import listing
from pixkin.export import archives, placements, rows, writing
from pixkin.learning import saved_model
from pixkin.progress import Progress
from pixkin.results import Item, Match, Package
from pixkin.selection import Filters, selected
from pixkin.store.filters import Filter
from pixkin.store.items import Record
from pixkin.text import printable, spelled

_KINDS = ("paths", "pictures", "files", "labels", "predictions", "classes", "model")
_LISTS = _KINDS[:3]


def pack(cache: Cache, what: str, items: Iterable[Item] | None, filters: Filters, progress: Progress) -> Package:
    """One package. Whatever could be refused is refused here, before any of it is read."""
    catalog, what = cache.catalog, checks.choice("what", what, _KINDS)
    if items is not None:
        items = list(items) if np.iterable(items) else None
        if items is None or not all(isinstance(item, Item) for item in items):
            raise InputError("items must be a list that pictures or search gave. For ids, use the filter ids.")
        if filters or what not in _LISTS:
            raise InputError('items is only for "paths", "pictures" and "files", and takes no filter.')
    if what == "model":
        model = exporting.model_to_save(cache, filters, progress)
        saved_model.save(file := io.BytesIO(), catalog, model)
        return _whole("pixkin.model", len(model.names), file.getvalue())
    if isinstance(ids := filters.get("ids"), Iterator):
        filters = {**filters, "ids": list(ids)}  # they are gone through twice
    wanted = selected(cache, filters, progress)
    if what == "labels":
        return _table(what, rows.labels(catalog, wanted))
    if what == "predictions":
        return _table(what, rows.predictions(catalog, cache.required_predictor(progress), wanted))
    records = _listed(cache, wanted, filters) if items is None else _records_of(cache, items)
    if what == "paths":
        lines = "".join(printable(spelled(record.item_path)) + "\n" for record in records)
        return _whole("paths.txt", len(records), lines.encode())
    if what == "pictures":
        space = cache.space(progress)
        table = rows.pictures(catalog, space, cache.predictor(space, progress), records)
        return _table(what, _with_similarities(table, items or []))
    if what == "classes":
        judged = listing.as_items(records, cache.required_predictor(progress))
        name, placed = "classes.zip", placements.by_class(records, judged, 0, unknown=False)
    else:
        pairs = zip(listing.as_items(records, None), records, strict=True)
        name, placed = "pictures.zip", [placements.Placement.of("pictures", *pair, training=False) for pair in pairs]
    placed, skipped = archives.as_indexed(catalog, records, placed)
    return Package(name, len(placed), skipped, functools.partial(archives.zipped, catalog, placed, skipped))


def _listed(cache: Cache, wanted: Filter, filters: Filters) -> list[Record]:
    """In the order of the filter `ids`, or else of their paths. A tiled picture's tiles come last."""
    records = cache.catalog.items.records(wanted)
    if (ids := filters.get("ids")) is not None:
        places = {id: place for place, id in enumerate(dict.fromkeys(ids))}
        records.sort(key=lambda record: places.get(record.item, len(places)))
    return records


def _records_of(cache: Cache, items: Sequence[Item]) -> list[Record]:
    """Those of these very files. Another copy of a picture never stands in for one that has gone."""
    wanted = Filter().narrowed([item.id for item in items])
    records = (each for kind in (wanted, replace(wanted, kind="whole")) for each in cache.catalog.items.records(kind))
    found = {(record.item, record.path): record for record in records}
    for item in items:
        if (item.id, os.fsencode(item.path)) not in found:
            raise StaleError(f"{item.path} has moved, changed or gone since it was listed. List the pictures again.")
    return [found[item.id, os.fsencode(item.path)] for item in items]


def _with_similarities(table: rows.Table, items: Sequence[Item]) -> rows.Table:
    scores = [item.similarity if isinstance(item, Match) else None for item in items]
    if all(score is None for score in scores):
        return table
    return rows.Table(
        (*table.header, "similarity"), ((*row, score) for row, score in zip(table.rows, scores, strict=True))
    )


def _table(what: str, table: rows.Table) -> Package:
    count = writing.write_rows(table, text := io.StringIO(), "csv")
    data = text.getvalue().encode("utf-8-sig")  # Excel needs the mark
    return replace(_whole(f"{what}.csv", count, data), skipped=list(table.skipped))


def _whole(name: str, count: int, data: bytes) -> Package:
    return Package(name, count, [], lambda: iter([data]))
