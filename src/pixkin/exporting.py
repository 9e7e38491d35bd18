"""From the arguments of an export to the table, file or folder that it writes."""

import io
import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from pixkin import checks
from pixkin.audit import checklist, kinship, page
from pixkin.audit.findings import KINDS, LISTED_FROM
from pixkin.cache import Cache
from pixkin.copies import keeping
from pixkin.errors import InputError
from pixkin.explore import listing
from pixkin.export import folders, placements, rows, split, writing
from pixkin.export.notes import Notes
from pixkin.indexing.locating import PathLike
from pixkin.learning.model import Model
from pixkin.learning.named_model import ENOUGH_LABELS
from pixkin.progress import Progress
from pixkin.results import Exported, Failure, Item
from pixkin.selection import Filters, selected
from pixkin.store.filters import Filter
from pixkin.store.items import Record

_TABLES = ("pictures", "labels", "predictions", "tree", "factors", "layout", "duplicates", "audit", "split")
# With any of these endings a file is meant, so one that pixkin cannot write is refused, not taken for a folder.
_TABLE_ENDINGS = (*writing.TABLE_FORMATS, "tsv", "txt", "json", "xls", "xlsx", "ods", "parquet", "zip")


@dataclass(frozen=True)
class Options:
    """The options of `Collection.export`, each checked by itself. `plan` has those of a split."""

    format: str
    copy: bool
    replace: bool
    min_confidence: float
    unknown: bool
    factors: float
    plan: split.Plan
    related: bool
    clusters: int | None
    kinds: tuple[str, ...] | None


def export(
    cache: Cache,
    what: str | Iterable[Item],
    target: PathLike | IO[str],
    options: Options,
    filters: Filters,
    progress: Progress,
) -> Exported:
    """Write one export. An option that would have no effect on it is refused."""
    catalog, wanted, replace = cache.catalog, selected(cache, filters, progress), options.replace
    kind = checks.choice("what", what, (*_TABLES, "vectors", "model", "classes")) if isinstance(what, str) else None
    if (options.min_confidence or options.unknown) and kind != "classes":
        raise InputError("min_confidence and unknown are only for the export of classes.")
    if options.related and kind != "duplicates":
        raise InputError("related is only for the export of duplicates.")
    if options.clusters and kind != "tree":
        raise InputError("clusters is only for the export of the tree.")
    if options.kinds and kind != "audit":
        raise InputError("kinds is only for the export of the audit.")
    if kind in _TABLES:
        if not isinstance(target, str | os.PathLike) and hasattr(target, "write"):
            if isinstance(target, io.RawIOBase | io.BufferedIOBase):
                raise checks.refusal("target", "a path or a stream of text", target)
            table = _table(cache, kind, wanted, options, progress)
            count = writing.write_rows(table, target, options.format)
            return Exported(None, count, list(table.skipped), list(table.notes))
        path = checks.path_of("target", target)
        if kind == "split" and path.suffix.lower()[1:] not in _TABLE_ENDINGS:
            return _split_folders(cache, wanted, path, options, progress)
        return writing.write_table(catalog, lambda: _table(cache, kind, wanted, options, progress), path, replace)
    path = checks.path_of("target", target)
    if not isinstance(what, str):
        if filters:
            raise InputError("Filters do not apply to a list of results. Give them to the search instead.")
        if path.suffix.lower()[1:] in writing.TABLE_FORMATS:
            raise InputError('A list of results goes to a folder. For a table, export "pictures" with ids=[...].')
        placed = placements.by_rank(catalog, what)
    elif kind == "model":
        return writing.write_model(catalog, model_to_save(cache, filters, progress), path, replace)
    elif kind == "vectors":
        return writing.write_vectors(catalog, wanted, path, replace, progress)
    else:
        items = listing.as_items(records := catalog.items.records(wanted), cache.required_predictor(progress))
        placed = placements.by_class(records, items, options.min_confidence, options.unknown)
    return folders.write_folders(catalog, placed, path, options.copy, replace, progress)


def model_to_save(cache: Cache, filters: Filters, progress: Progress) -> Model:
    """The model for a model file, or the reason why there is none."""
    if filters:
        raise InputError("Filters do not apply to a model, which is learned from all the labels.")
    if cache.learner.names_in_use():
        raise InputError(
            "A model file holds only what labels taught, and this collection is still sorted by class names. "
            f"Give each name {ENOUGH_LABELS} labels, or drop the names with: pixkin classify --no-names"
        )
    return cache.required_model(progress)


def _divided(
    cache: Cache, wanted: Filter, plan: split.Plan, progress: Progress
) -> tuple[list[tuple[Record, str]], list[Failure], Notes]:
    """Each file with its part of the split, the files that could not be compared, and notes."""
    kin, notes = kinship.find_kin(cache, wanted, progress, related=True), Notes()
    return split.divided(cache.catalog, wanted, kin.pairs(), kin.overlapping, plan, notes), kin.skipped, notes


def _split_folders(cache: Cache, wanted: Filter, target: Path, options: Options, progress: Progress) -> Exported:
    catalog = cache.catalog
    if not any(record.label for record in catalog.items.records(wanted)):
        raise InputError(
            "A split in folders holds only labelled pictures, and none of these has a label. "
            "Label them with: pixkin label --folders FOLDER. Or, for a table, end the target with .csv."
        )
    folders.check_target(catalog, target, options.replace)
    parts, uncompared, notes = _divided(cache, wanted, options.plan, progress)
    placed, left_out = placements.by_part(parts, uncompared, notes)
    done = folders.write_folders(catalog, placed, target, options.copy, options.replace, progress)
    return Exported(done.path, done.count, left_out + done.skipped, [*notes, *done.notes])


def _table(cache: Cache, what: str, wanted: Filter, options: Options, progress: Progress) -> rows.Table:
    match what:
        case "pictures":
            space = cache.space(progress)
            return rows.pictures(
                cache.catalog, space, cache.predictor(space, progress), cache.catalog.items.records(wanted)
            )
        case "labels":
            return rows.labels(cache.catalog, wanted)
        case "predictions":
            return rows.predictions(cache.catalog, cache.required_predictor(progress), wanted)
        case "tree" if options.clusters:
            return rows.named_tree(cache.catalog, cache.required_space(progress), wanted, options.clusters, progress)
        case "duplicates" if options.related:
            return rows.duplicates(cache.related(wanted, progress))
        case "duplicates":
            return rows.duplicates(keeping.arrange(cache.catalog, cache.copies(wanted, progress), set()))
        case "audit":
            found = checklist.audit(cache, wanted, options.kinds or KINDS, LISTED_FROM, progress)
            return page.as_table(cache.catalog, found)
        case "split":
            placed, uncompared, notes = _divided(cache, wanted, options.plan, progress)
            return split.split_table(cache.catalog, placed)._replace(skipped=uncompared, notes=notes)
        case "layout":
            space = cache.required_space(progress)
            return rows.layout(cache.catalog, cache.layout(space, progress), wanted)
        case "tree":
            return rows.tree(cache.catalog, cache.required_space(progress), wanted)
        case _:
            return rows.factors(cache.catalog, cache.required_space(progress), wanted, options.factors, progress)
