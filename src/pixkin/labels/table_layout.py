"""Working out, from a sample of a table, how its cells are separated and where its header is."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from pixkin.errors import InputError
from pixkin.labels.path_matching import Evidence, PathMatcher
from pixkin.labels.table_columns import Sample, is_label_heading, is_path_heading
from pixkin.labels.table_rows import SEPARATORS, Row, json_keys, json_rows, lines, separated_rows, spread_lines

# The sample is the first lines and some from all over the rest, since a collection may hold only part of a table.
_FIRST_LINES, _SPREAD_LINES = 1000, 3000
_MOST_TITLES = 50  # rows above the data; more than that are data whose images the collection lacks
_DECLARED = re.compile(r'"?sep=([^\w"\r\n])"?[,;\t]*[\r\n]', re.IGNORECASE)  # Excel's first line
_JSON = re.compile(r'\s*(?:(?:#|//|```).*\n\s*)*+(\{\s*"|\[\s*[{\[])')  # comments may come first


class Layout(NamedTuple):
    """`rows` reads all of the table. Those from `first_line` on are data, and `titles` are the lines above."""

    rows: Callable[[], Iterator[Row]]
    sample: Sample
    first_line: int
    titles: list[int]


def find_layout(path: Path, text: str, matcher: PathMatcher) -> Layout:
    """Raises InputError if no way of reading the text shows an image beside another cell."""
    head = "".join(islice(lines(text), _FIRST_LINES))
    some = head + spread_lines(text, len(head) - 1, _SPREAD_LINES)
    if opening := _JSON.match(text):
        if not (keys := json_keys(some)) or opening[1].startswith("["):
            raise InputError(f"{path} is JSON. Save it as CSV, or as JSON Lines with one object for each image.")
        rows = [row for row in json_rows(some, keys) if not row.fault][1:]
        return Layout(partial(json_rows, text, keys), Sample(keys, rows, False), 1, [])

    declared = _DECLARED.match(text)
    readings = {
        separator: list(separated_rows(some, separator, matcher.is_picture))[bool(declared) :]
        for separator in (declared[1] if declared else SEPARATORS)
    }
    separator = max(readings, key=lambda each: _fit(readings[each], each, matcher))
    rows = readings[separator]
    if (start := _first_data(rows, matcher)) is None:
        raise no_row(path, text, next((row for row in rows if row.fault), None))
    header, start = _header(rows, start, matcher)
    body = [row for row in rows[start:] if not row.fault]
    titles = [row.line for row in rows[:start] if row is not header or not _is_familiar(row, matcher)]
    sample = Sample(_aligned(header.cells, body, matcher) if header else [], body, separator == " ")
    first_line = rows[start].line if start < len(rows) else rows[-1].line + 1
    return Layout(partial(separated_rows, text, separator, matcher.is_picture), sample, first_line, titles)


def no_row(path: Path, text: str, faulty: Row | None = None) -> InputError:
    """The error for a table in which no picture with a label was found."""
    last = text[-1000:].strip().splitlines()[-1:] or [""]
    cause = f"On line {faulty.line}, {faulty.fault}." if faulty else f"Its last row is: {last[0][:120]}"
    return InputError(f"No row of {path} was found to have both an image of the collection and a label. {cause}")


def _fit(rows: Sequence[Row], separator: str, matcher: PathMatcher) -> tuple[bool, int]:
    """How well a separator sets the images' names apart. A first row that heads both columns settles it."""
    headed = bool(rows) and any(map(is_path_heading, rows[0].cells)) and any(map(is_label_heading, rows[0].cells))
    others = set(SEPARATORS) - {separator, " "}

    def weight(cell: str) -> int:
        evidence = matcher.evidence(cell)
        return int(evidence if others.isdisjoint(cell) else min(evidence, Evidence.NUMBER))

    return headed and separator != " ", sum(max(map(weight, row.cells)) for row in rows if len(row.cells) > 1)


def _first_data(rows: Sequence[Row], matcher: PathMatcher) -> int | None:
    """The first row with an image beside another cell. A mere number counts only if most rows have no more."""
    best = [
        max(map(matcher.evidence, row.cells))
        if len(row.cells) > 1 and not _is_familiar(row, matcher)
        else Evidence.NONE
        for row in rows
    ]
    named = sum(each > Evidence.NUMBER for each in best)
    least = Evidence.SUFFIX if named >= best.count(Evidence.NUMBER) else Evidence.NUMBER
    return next((index for index, each in enumerate(best) if each >= least), None)


def _is_familiar(row: Row, matcher: PathMatcher) -> bool:
    """Whether a row has a usual heading, and no image beside it for which that word could be the label."""
    others = [cell for cell in row.cells if not (is_path_heading(cell) or is_label_heading(cell))]
    return len(others) < len(row.cells) > 1 and not any(map(matcher.evidence, others))


def _header(rows: Sequence[Row], start: int, matcher: PathMatcher) -> tuple[Row | None, int]:
    """The header, if there is one above `rows[start]`, and where the data begin."""
    if _numbers_columns(rows[start].cells) and not rows[start].cell(0):
        return rows[start], start + 1
    above = range(min(start, _MOST_TITLES))
    familiar = [index for index in above if _is_familiar(rows[index], matcher) and len(rows[index].filled()) > 1]
    # Notes above the header may use such a word too, as in "Photo,Field team". The row with most of them wins.
    if familiar:
        at = max(familiar, key=lambda index: (_headings_in(rows[index]), index))
        return rows[at], at + 1
    seen = Counter(each for row in rows for each in enumerate(row.cells) if each[1])
    numbers = {column for column, cell in enumerate(rows[start].cells) if cell.strip().isdigit()}

    def is_data(row: Row) -> bool:
        """Whether a row whose image is unknown resembles the other rows."""
        if row.fault or matcher.mentioned_in(" ".join(row.cells), numbers=False):
            return True
        alike = (seen[each] > 1 or (each[0] in numbers and each[1].isdigit()) for each in enumerate(row.cells))
        repeated = any(each.cells == row.cells for each in rows[start:])  # as a header is, where files were joined
        return len(row.filled()) > 1 and any(alike) and not repeated and not _numbers_columns(row.cells)

    start = next((index for index in above if is_data(rows[index])), start if start < _MOST_TITLES else 0)
    wide = (row for row in reversed(rows[:start]) if len(row.filled()) > 1 or (len(row.cells) == 2 and not row.cell(0)))
    return next(wide, None), start


def _headings_in(row: Row) -> int:
    return any(map(is_path_heading, row.cells)) + any(map(is_label_heading, row.cells))


def _numbers_columns(cells: Sequence[str]) -> bool:
    """Whether this is the header that pandas writes for columns without names."""
    names = cells if cells[0] else cells[1:]
    return list(names) == list(map(str, range(len(names))))


def _aligned(header: list[str], body: Sequence[Row], matcher: PathMatcher) -> list[str]:
    """R leaves out the heading of its row names, which are numbers or the images' names. This puts a blank one in."""
    if not body or any(len(row.cells) != len(header) + 1 for row in body) or not any(row.cells[-1] for row in body):
        return header
    if is_path_heading(header[0]) and not any(matcher.evidence(row.cells[1]) > Evidence.NUMBER for row in body):
        shifted = [row.cell(0) for row in body[:3]] == ["1", "2", "3"][: len(body)]
    else:
        shifted = all(row.cell(0).isdigit() for row in body) or any(map(is_label_heading, header[:1]))
    return ["", *header] if shifted else header
