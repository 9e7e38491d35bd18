"""Reading labels from a CSV file, as spreadsheets save one and as people type one."""

import csv
import io
import os
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import TypeAlias

import charset_normalizer

from pixkin.errors import InputError
from pixkin.indexing.finding import named_as_image
from pixkin.labels.changes import Assignment, Request, clean_label
from pixkin.labels.path_matching import PathMatcher
from pixkin.store.catalog import Catalog
from pixkin.text import from_cell

_PATH_HEADINGS = ("path", "filepath", "imagepath", "file", "filename", "image", "imagename", "img", "picture", "photo")
_LABEL_HEADINGS = ("label", "labels", "labelname", "class", "classname", "category", "tag")
_LARGEST_BYTES = 500_000_000
_SAMPLED_ROWS = 300

Row: TypeAlias = tuple[int, list[str]]


def from_table(catalog: Catalog, path: Path, label_column: str | None, encoding: str | None) -> Request:
    """The entries, and what is wrong with the rows that gave none. A row with an empty label is passed over."""
    matcher = PathMatcher(catalog, path.parent)
    text = _text(path, encoding)
    readings = [_rows(text, delimiter) for delimiter in ",;\t|"]
    rows = max(readings, key=lambda rows: _matches(rows, matcher).total())
    matches = _matches(rows, matcher)
    if not matches:
        example = f" Its last row is: {text.strip().splitlines()[-1][:120]}" if text.strip() else ""
        raise InputError(f"No row of {path} has both an image of the collection and a label.{example}")
    column = matches.most_common(1)[0][0]
    header, rows = _split_header(rows, column, matcher)
    headings = [_plain(cell) for cell in header]
    named = [index for index, heading in enumerate(headings) if heading in _PATH_HEADINGS and index in matches]
    column = max(named, key=matches.__getitem__, default=column)
    label_at = _label_column(path, header, rows, column, label_column)

    entries, problems = [], []
    for line, cells in rows:
        name, label = _cell(cells, column), _cell(cells, label_at)
        if not label or [_plain(cell) for cell in cells] == headings:
            continue
        try:
            if header and any(cells[len(header) :]):
                raise InputError("it has more cells than the header; put quotes around text that holds the separator")
            entries.append(Assignment(f"line {line} ({name})", matcher.item(name), clean_label(label)))
        except InputError as error:
            problems.append(f"line {line} ({name}): {error}")
    return Request(_one_spelling(entries, catalog.annotations.class_names()), problems)


def _text(path: Path, encoding: str | None) -> str:
    try:
        if path.stat().st_size > _LARGEST_BYTES:
            raise InputError(f"{path} is past the limit of {_LARGEST_BYTES // 10**6} MB for a table of labels.")
        data = path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    if data.startswith((b"PK\3\4", b"\xd0\xcf\x11\xe0")):
        raise InputError(f"{path} is a workbook. Save it as CSV first.")
    encodings = [encoding] if encoding else ["utf_8", "utf_16", "cp1252"]
    text = charset_normalizer.from_bytes(data, cp_isolation=encodings, threshold=10).best()
    if text is None:
        raise InputError(f"{path} is not text in {' or '.join(encodings)}. Save it as CSV UTF-8, or give --encoding.")
    return str(text).lstrip("\ufeff")


def _rows(text: str, delimiter: str) -> list[Row]:
    """The rows that have at least two cells, each with its line number."""
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True)
    try:
        rows = [(reader.line_num, [from_cell(cell.strip()) for cell in cells]) for cells in reader if len(cells) > 1]
    except csv.Error:
        return []
    return [(line, cells) for line, cells in rows if any(cells)]


def _matches(rows: Sequence[Row], matcher: PathMatcher) -> Counter[int]:
    """For each column, how many of a sample of its cells have the name of an image."""
    sample = rows[:: max(1, len(rows) // _SAMPLED_ROWS)]
    return Counter(index for _, cells in sample for index, cell in enumerate(cells) if matcher.knows_name(cell))


def _split_header(rows: list[Row], column: int, matcher: PathMatcher) -> tuple[list[str], list[Row]]:
    """The header, if any, and the rows below it. Titles and notes above it are dropped."""
    first = next(index for index, (_, cells) in enumerate(rows) if matcher.knows_name(_cell(cells, column)))
    for index in range(first):
        if any(_plain(cell) in _LABEL_HEADINGS for cell in rows[index][1]) and sum(map(bool, rows[index][1])) > 1:
            return rows[index][1], rows[index + 1 :]
    # With unfamiliar headings, the data start at the first cell that looks like an image's name.
    start = next((index for index in range(first) if named_as_image(os.fsencode(_cell(rows[index][1], column)))), first)
    headers = [cells for _, cells in rows[:start] if sum(map(bool, cells)) > 1]
    return headers[-1] if headers else [], rows[start:]


def _label_column(path: Path, header: list[str], rows: list[Row], path_column: int, asked: str | None) -> int:
    headings = [_plain(cell) for cell in header]
    filled = {index for _, cells in rows for index, cell in enumerate(cells) if cell} - {path_column}
    if asked:
        choices = [index for index, heading in enumerate(headings) if heading == _plain(asked)]
        choices = choices or [index for index in filled if asked == str(index + 1)]
    else:
        familiar = [index for index, heading in enumerate(headings) if heading in _LABEL_HEADINGS]
        choices = [index for index in familiar if headings[index] == "label"] or familiar or sorted(filled)
    if len(choices) == 1:
        return choices[0]
    if not filled:
        raise InputError(f"{path} has no labels beside its images.")
    columns = ", ".join(_cell(header, index) or str(index + 1) for index in sorted(filled))
    raise InputError(f"Which column of {path} holds the labels? Choose with --label-column from: {columns}")


def _one_spelling(entries: list[Assignment], existing: Sequence[str]) -> list[Assignment]:
    """Gull and gull are one class, unless the collection has both already or they are single letters."""
    spellings = Counter(entry.label for entry in entries if entry.label)
    usual = {name.casefold(): name for name, _ in reversed(spellings.most_common())}
    usual |= {name.casefold(): name for name in existing}
    spelled = {name: name if len(name) == 1 or name in existing else usual[name.casefold()] for name in spellings}
    return [Assignment(entry.source, entry.item, entry.label and spelled[entry.label]) for entry in entries]


def _cell(cells: Sequence[str], index: int) -> str:
    return cells[index] if index < len(cells) else ""


def _plain(heading: str) -> str:
    return re.sub(r"[\W_]+", "", heading.casefold())
