"""Writing tables and vectors to files. Each appears whole or not at all."""

import csv
import json
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import IO

import numpy as np

from pixkin.descriptors.protocol import size_of
from pixkin.drafts import cannot_write, clear_leftovers, draft_in, flush_to_disk, state_of
from pixkin.errors import InputError
from pixkin.export.replacing import Receipts, hash_of, require_all_replaceable
from pixkin.export.rows import Table, with_regions
from pixkin.factors.algebra import chunks
from pixkin.learning import saved_model
from pixkin.learning.model import Model
from pixkin.paths import as_path
from pixkin.permissions import Permissions, open_privately
from pixkin.progress import Progress
from pixkin.results import Exported
from pixkin.store.catalog import Catalog
from pixkin.store.filters import Filter
from pixkin.text import to_cell

TABLE_FORMATS = ("csv", "jsonl")


def _format_of(target: Path, formats: Sequence[str]) -> str:
    if (format := target.suffix.lower()[1:]) not in formats:
        raise InputError(f"Give {target.name} one of the endings {', '.join(f'.{each}' for each in formats)}.")
    return format


@contextmanager
def _exporting(catalog: Catalog, targets: Sequence[Path], replace: bool) -> Iterator[Path]:
    """A folder in which to write files with the names of these neighbours, which then take their places.

    The first target is the main one: whenever it is there, so are the others that were written with it.
    """
    folder, receipts = targets[0].parent, {target: Receipts(catalog.database, target) for target in targets}
    try:
        clear_leftovers(folder)
        earlier = {target.name: state for target in targets if (state := state_of(target))}
        objections = {target: receipts[target].objection() for target in targets if target.name in earlier}
        require_all_replaceable(objections, replace)
        kept = {name: Permissions.of(folder / name) for name in earlier}
        folder.mkdir(parents=True, exist_ok=True)
        with draft_in(folder) as draft:
            yield draft.new
            digests = {target: hash_of(draft.new / target.name) for target in targets}
            for target, digest in digests.items():
                receipts[target].add(digest)
            for name, permissions in kept.items():
                permissions.give_to(draft.new / name)
            draft.publish([target.name for target in reversed(targets)], earlier)
    except OSError as error:
        raise cannot_write(targets[0], error) from error
    for target, digest in digests.items():
        receipts[target].keep_only(digest)


def write_rows(table: Table, stream: IO[str], format: str) -> int:
    """Write a table in one of `TABLE_FORMATS`, and return the number of rows."""
    count, writer = 0, csv.writer(stream)
    if format == "csv":
        writer.writerow(table.header)
    for row in table.rows:
        count += 1
        if format == "csv":
            writer.writerow([to_cell(cell) if isinstance(cell, str | Path) else cell for cell in row])
        else:
            stream.write(json.dumps(dict(zip(table.header, row, strict=True)), default=_as_text) + "\n")
    return count


def _as_text(cell: Path | datetime) -> str:
    return cell.isoformat() if isinstance(cell, datetime) else os.fspath(cell)


def save_table(table: Table, path: Path, format: str) -> int:
    """Write a table to a new file in a draft, and return the number of rows."""
    encoding = "utf-8-sig" if format == "csv" else "utf-8"  # Excel needs the mark
    with open(path, "x", encoding=encoding, newline="") as file:
        count = write_rows(table, file, format)
        flush_to_disk(file)
    return count


def write_table(catalog: Catalog, make: Callable[[], Table], target: Path, replace: bool) -> Exported:
    """Write a table in the format that the target's ending names. It is made once the target is known to be free."""
    format = _format_of(target, TABLE_FORMATS)
    with _exporting(catalog, [target], replace) as folder:
        count = save_table(table := make(), folder / target.name, format)
    return Exported(target, count, list(table.skipped), list(table.notes))


@contextmanager
def writing_page(catalog: Catalog, target: Path) -> Iterator[IO[str]]:
    """A stream for a web page, which replaces only an earlier one. It shows pictures, so a new one is private."""
    _format_of(target, ["html", "htm"])
    with (
        _exporting(catalog, [target], replace=True) as folder,
        open(folder / target.name, "x", encoding="utf-8", opener=open_privately) as file,
    ):
        yield file
        flush_to_disk(file)


def write_vectors(catalog: Catalog, wanted: Filter, target: Path, replace: bool, progress: Progress) -> Exported:
    """The descriptors as float32, with each row's path in a table beside them."""
    _format_of(target, ["npy"])
    beside = target.with_suffix(".paths.csv")
    with _exporting(catalog, [target, beside], replace) as folder:
        records = catalog.items.records(wanted)
        header = {"descr": "<f4", "fortran_order": False, "shape": (len(records), size_of(catalog.chosen))}
        with open(folder / target.name, "xb") as file:
            np.lib.format.write_array_header_1_0(file, header)
            for part in chunks(len(records)):
                file.write(catalog.chosen_values([each.item for each in records[part]]).astype("<f4").data)
                progress("Exporting", part.stop, len(records))
            flush_to_disk(file)
        paths = with_regions(catalog, ("path",), ((each.region, (as_path(each.path),)) for each in records))
        save_table(paths, folder / beside.name, "csv")
    return Exported(target, len(records), [])


def write_model(catalog: Catalog, model: Model, target: Path, replace: bool) -> Exported:
    """The model, as one file that needs no collection."""
    with _exporting(catalog, [target], replace) as folder, open(folder / target.name, "xb") as file:
        saved_model.save(file, catalog, model)
        flush_to_disk(file)
    return Exported(target, len(model.names), [])
