"""Recognising pixkin's own export of labels, whose labels are to be taken exactly as they stand.

The header alone proves nothing, since anyone may write `path,label`. A table counts as an export only if exporting its
rows would give the same text again: whole paths in ascending order, no empty label, and the same quotes, spaces and
line ends.
"""

import csv
import json
import re
from collections.abc import Iterable

from pixkin.labels.path_matching import unescaped
from pixkin.labels.table_rows import Row
from pixkin.text import to_cell

_COLUMNS = ("path", "label", "x", "y", "width", "height")  # the last four only where there are tiles
CSV_HEADERS = tuple(",".join(_COLUMNS[:count]) + "\r\n" for count in (2, 6))
_PLACE = re.compile(r"[0-9]{0,12}")
_WHOLE_PATH = re.compile(r"/|[A-Za-z]:\\|\\\\")


class _Echo:
    """A stream that makes `writerow` return its line."""

    def write(self, line: str) -> str:
        return line


def is_own_export(text: str, rows: Iterable[Row]) -> bool:
    """Whether `text`, whose data are `rows`, is to the letter what `export labels` writes."""
    header, writer = next(filter(text.startswith, CSV_HEADERS), ""), csv.writer(_Echo())
    as_csv, position, previous = bool(header), len(header), b""
    for row in rows:
        if len(row.cells) not in (2, 6) or not all(map(_PLACE.fullmatch, row.cells[2:])):
            return False
        path, label, *region = row.cells
        values = dict(zip(_COLUMNS, [path, label, *(int(cell) if cell else None for cell in region)], strict=False))
        line = writer.writerow(map(to_cell, row.cells)) if as_csv else json.dumps(values)
        if not (text.startswith(line, position) and _WHOLE_PATH.match(path) and label and label == label.strip()):
            return False
        position += len(line) + (0 if as_csv else 2 if text.startswith("\r\n", position + len(line)) else 1)
        order = (unescaped(path) if as_csv and path[0] == "/" else path).encode(errors="surrogateescape")
        if order < previous:
            return False
        previous = order
    return position == len(text)
