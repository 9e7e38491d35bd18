"""Writing tables and vectors to files. Nothing that exists is ever overwritten."""

import csv
import json
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import IO, Any

import numpy as np

from pixkin.descriptors.protocol import size_of
from pixkin.errors import InputError, reason_for
from pixkin.export.rows import Table
from pixkin.factors.algebra import chunks
from pixkin.paths import as_path
from pixkin.progress import Progress
from pixkin.results import Exported
from pixkin.store.catalog import Catalog
from pixkin.store.filters import Filter
from pixkin.text import to_cell

TABLE_FORMATS = ("csv", "jsonl")


def check_free(target: Path, formats: Sequence[str]) -> None:
    """Refuse a target that exists, or whose ending is none of these."""
    if target.suffix.lower()[1:] not in formats:
        raise InputError(f"Give {target.name} one of the endings {', '.join(f'.{each}' for each in formats)}.")
    if os.path.lexists(target):
        raise InputError(f"{target} exists, and pixkin overwrites nothing. Choose another name.")


@contextmanager
def _new_file(target: Path, encoding: str | None) -> Iterator[IO[Any]]:
    """A text file in this encoding, or with None a binary one."""
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with open(target, "x", encoding=encoding, newline="") if encoding else open(target, "xb") as file:
            try:
                yield file
                file.flush()
            except BaseException:
                target.unlink()
                raise
    except OSError as error:
        raise InputError(f"Cannot write {target}: {reason_for(error)}.") from error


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


def write_table(table: Table, target: Path) -> Exported:
    """Write a table in the format that the target's ending names."""
    format = target.suffix.lower()[1:]
    with _new_file(target, "utf-8-sig" if format == "csv" else "utf-8") as file:  # Excel needs the mark
        return Exported(target, write_rows(table, file, format), [])


def write_vectors(catalog: Catalog, wanted: Filter, target: Path, progress: Progress) -> Exported:
    """The descriptors as float32, with each row's path in a table beside them."""
    check_free(target, ["npy"])
    check_free(beside := target.with_suffix(".paths.csv"), ["csv"])
    records = catalog.items.records(wanted)
    header = {"descr": "<f4", "fortran_order": False, "shape": (len(records), size_of(catalog.descriptor))}
    with _new_file(target, None) as file:
        np.lib.format.write_array_header_1_0(file, header)
        for part in chunks(len(records)):
            file.write(catalog.values([each.item for each in records[part]]).astype("<f4").data)
            progress("Exporting", part.stop, len(records))
        write_table(Table(("path",), ((as_path(each.path),) for each in records)), beside)
    return Exported(target, len(records), [])
