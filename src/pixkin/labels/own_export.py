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

CSV_HEADER = "path,label\r\n"
_WHOLE_PATH = re.compile(r"/|[A-Za-z]:\\|\\\\")


class _Echo:
    """A stream that makes `writerow` return its line."""

    def write(self, line: str) -> str:
        return line


def is_own_export(text: str, rows: Iterable[Row]) -> bool:
    """Whether `text`, whose data are `rows`, is to the letter what `export labels` writes."""
    as_csv, writer = text.startswith(CSV_HEADER), csv.writer(_Echo())
    position, previous = len(CSV_HEADER) if as_csv else 0, b""
    for row in rows:
        if len(row.cells) != 2:
            return False
        path, label = row.cells
        line = writer.writerow(map(to_cell, row.cells)) if as_csv else json.dumps({"path": path, "label": label})
        if not (text.startswith(line, position) and _WHOLE_PATH.match(path) and label and label == label.strip()):
            return False
        position += len(line) + (0 if as_csv else 2 if text.startswith("\r\n", position + len(line)) else 1)
        order = (unescaped(path) if as_csv and path[0] == "/" else path).encode(errors="surrogateescape")
        if order < previous:
            return False
        previous = order
    return position == len(text)
