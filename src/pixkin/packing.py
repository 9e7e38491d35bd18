"""Exports as bytes to send somewhere, such as to a browser, where exporting.py writes them to the disk."""

import functools
import io
from collections.abc import Iterator
from dataclasses import replace

from pixkin import checks, exporting
from pixkin.cache import Cache
from pixkin.errors import InputError
from pixkin.explore import listing
from pixkin.export import archives, placements, rows, writing
from pixkin.learning import saved_model
from pixkin.progress import Progress
from pixkin.results import Package
from pixkin.selection import Filters, selected
from pixkin.store.filters import Filter
from pixkin.store.items import Record
from pixkin.text import printable, spelled

_KINDS = ("paths", "pictures", "files", "labels", "predictions", "classes", "model")
_LISTS = _KINDS[:3]


def pack(cache: Cache, what: str, distinct: bool, filters: Filters, progress: Progress) -> Package:
    """One package. Whatever could be refused is refused here, before any of it is read."""
    catalog, what = cache.catalog, checks.choice("what", what, _KINDS)
    if distinct and what not in _LISTS:
        raise InputError('distinct is only for "paths", "pictures" and "files".')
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
    records = _listed(cache, wanted, filters, distinct)
    if what == "paths":
        lines = "".join(printable(spelled(record.item_path)) + "\n" for record in records)
        return _whole("paths.txt", len(records), lines.encode())
    if what == "pictures":
        space = cache.space(progress)
        return _table(what, rows.pictures(catalog, space, cache.predictor(space, progress), records))
    if what == "classes":
        items = listing.as_items(records, cache.required_predictor(progress))
        name, placed = "classes.zip", placements.by_class(records, items, 0, unknown=False)
    else:
        pairs = zip(listing.as_items(records, None), records, strict=True)
        name, placed = "pictures.zip", [placements.Placement.of("pictures", *pair, training=False) for pair in pairs]
    placed, skipped = archives.as_indexed(catalog, records, placed)
    return Package(name, len(placed), skipped, functools.partial(archives.zipped, catalog, placed, skipped))


def _listed(cache: Cache, wanted: Filter, filters: Filters, distinct: bool) -> list[Record]:
    """In the order of the filter `ids`, or else of their paths. A tiled picture's tiles come last."""
    records = cache.catalog.items.records(wanted)
    if distinct:
        first: dict[int, Record] = {}
        records = [record for record in records if first.setdefault(record.item, record) is record]
    if (ids := filters.get("ids")) is not None:
        places = {id: place for place, id in enumerate(dict.fromkeys(ids))}
        records.sort(key=lambda record: places.get(record.item, len(places)))
    return records


def _table(what: str, table: rows.Table) -> Package:
    count = writing.write_rows(table, text := io.StringIO(), "csv")
    data = text.getvalue().encode("utf-8-sig")  # Excel needs the mark
    return replace(_whole(f"{what}.csv", count, data), skipped=list(table.skipped))


def _whole(name: str, count: int, data: bytes) -> Package:
    return Package(name, count, [], lambda: iter([data]))
