"""The catalog's records and folders, as the results that callers get."""

import os
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from itertools import starmap
from typing import Any

from pixkin.learning import predictions
from pixkin.learning.predictor import Predictor
from pixkin.paths import as_path
from pixkin.results import Folder, Item, Match, Member
from pixkin.store.catalog import Catalog
from pixkin.store.items import Record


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


def folders(catalog: Catalog) -> list[Folder]:
    """Every folder that holds a present file, in the order of their paths."""
    found: dict[bytes, Folder] = {}
    for root in catalog.files.roots():
        for path, id in catalog.files.folders_under(root).items():
            found.setdefault(path, Folder(id, as_path(path), os.fsdecode(os.path.relpath(path, os.path.dirname(root)))))
    occupied = catalog.files.occupied_folders()
    return [found[path] for path in sorted(found) if found[path].id in occupied]
