"""Reading labels from a table, as programs write one and as people type one.

Every row ends up as an assignment, as a problem, or in a note that says why it was passed over.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, lru_cache
from pathlib import Path

from pixkin.bounds import MOST_CLASSES
from pixkin.errors import InputError
from pixkin.labels import spellings
from pixkin.labels.assignments import Assignment, Request
from pixkin.labels.class_names import clean_label
from pixkin.labels.own_export import CSV_HEADERS, is_own_export
from pixkin.labels.path_matching import PathMatcher
from pixkin.labels.table_columns import asked_column, column_of_images, column_of_labels, plain
from pixkin.labels.table_layout import Layout, find_layout, no_row
from pixkin.labels.table_regions import Regions
from pixkin.labels.table_rows import Row
from pixkin.labels.table_text import read_text
from pixkin.store.catalog import Catalog
from pixkin.text import counted

_MOST_PROBLEMS = 100_000  # that are listed, so that a table of nothing but bad rows does not fill the memory
_MOST_SPELLINGS = 10 * MOST_CLASSES  # past this, the column cannot come down to an allowed number of classes
_SHOWN = 8  # examples in a note
_LONGEST_SHOWN = 300  # characters of a cell in a message
_RULE = re.compile(r"[-=:\s]{3,}")  # the line under a header in a text editor
_GUESS = "it is not UTF-8, and was read as Western Windows"


@dataclass
class _Tally:
    """How many rows there were of some kind, and the first of them."""

    keep: int
    count: int = 0
    first: list[str] = field(default_factory=list)

    def add(self, text: str) -> None:
        self.count += 1
        if len(self.first) < self.keep:
            self.first.append(text)


def from_table(catalog: Catalog, path: Path, label_column: str | None, encoding: str | None) -> Request:
    """The labels in a CSV or JSON Lines file, what is wrong with the rows that gave none, and notes on the reading."""
    text, guessed = read_text(path, encoding)
    if text in CSV_HEADERS:
        return Request([], [], [f"{path} has no rows."])
    matcher = PathMatcher(catalog, path.parent)
    try:
        layout = find_layout(path, text, matcher)
        images = column_of_images(path, layout.sample, matcher, asked_column(layout.sample, label_column))
        if images is None:
            raise no_row(path, text)
        labels = column_of_labels(path, layout.sample, images, label_column)
        reading = _Reading(catalog, text, layout, matcher, images, labels)
        reading.read(path)
    except InputError as error:
        if guessed:
            raise InputError(f"{error}\nIf its letters look wrong, give --encoding: {_GUESS}.") from error
        raise
    assignments = reading.assignments()
    problems, notes = reading.problems.first, reading.notes()
    if reading.problems.count > len(problems):
        problems.insert(0, f"{reading.problems.count:,} rows are bad, of which the first {len(problems):,} follow")
    if guessed:
        names = _some([name for name in reading.labels if not name.isascii()])
        as_read = f"These labels were read: {names}. If they look wrong" if names else "If names look wrong"
        notes.insert(
            0,
            f"The encoding of {path} is a guess: {_GUESS}. {as_read}, undo this change and name the encoding, as in"
            " --encoding cp1251 or shift_jis.",
        )
        problems = [
            each if each.isascii() else f"{each} (if the letters are wrong, give --encoding)" for each in problems
        ]
    return Request(assignments, problems, notes)


class _Reading:
    """One pass over a table. It keeps each pair of picture and label once, however many rows there are."""

    def __init__(
        self, catalog: Catalog, text: str, layout: Layout, matcher: PathMatcher, images: int, labels: int
    ) -> None:
        self._text, self._layout, self._matcher = text, layout, matcher
        self._images, self._labels, self._classes = images, labels, dict.fromkeys(catalog.annotations.class_names())
        self._width, self._headings = layout.sample.width, [plain(cell) for cell in layout.sample.header if plain(cell)]
        self._is_own = cache(lambda: is_own_export(text, self._rows()))  # a second pass, so only where it matters
        self._regions = Regions(catalog, layout.sample, {images, labels}, self._is_own)
        self._label = lru_cache(_MOST_SPELLINGS)(self._meaning)
        self._sources: dict[tuple[int, str], str] = {}
        self._unlabelled, self._missing = _Tally(_SHOWN), dict[str, None]()
        self._kept, self._merged = dict[str, None](), dict[str, str]()
        self.labels: Counter[str] = Counter()
        self.problems = _Tally(_MOST_PROBLEMS)

    def read(self, path: Path) -> None:
        """Take in every row. Raises InputError if the table as a whole is no table of labels."""
        for row in self._rows():
            try:
                self._take(row)
            except InputError as error:
                name = (row.cell(self._images) or row.filled()[0] if row.filled() else "")[:_LONGEST_SHOWN]
                self.problems.add(f"line {row.line} ({name}): {error}")
            if len(self.labels) > _MOST_SPELLINGS:
                raise InputError(
                    f"{path} has over {_MOST_SPELLINGS:,} different labels, past the limit of {MOST_CLASSES:,} classes."
                    " Check the column, and name the right one with --label-column."
                )
        if not self._sources and not self.problems.count:
            raise InputError(f"{path} has no labels beside its images.")
        if not self._sources and self.problems.count == self._matcher.unknown:
            raise no_row(path, self._text)

    def assignments(self) -> list[Assignment]:
        """Each picture's label, or labels if its rows disagree, with one spelling for each class."""
        classes = spellings.one_spelling(self.labels, self._classes)
        self._merged = {label: name for label, name in classes.items() if label != name}
        if self._merged and self._is_own():
            self._kept |= dict.fromkeys(self._merged)
            self._merged = {}
        merged = self._merged
        return [Assignment(source, item, merged.get(label, label)) for (item, label), source in self._sources.items()]

    def notes(self) -> list[str]:
        """What was passed over or respelled."""
        notes = self._regions.notes()
        if titles := self._layout.titles:
            notes.append(f"Taken for a title or a header: {_lines(list(map(str, titles)), len(titles))}.")
        if count := self._unlabelled.count:
            marks = f" These count as no label: {_some(self._missing)}." if self._missing else ""
            notes.append(
                f"Passed over {counted(count, 'row')} with no label: {_lines(self._unlabelled.first, count)}.{marks}"
            )
        if guess := self._matcher.guess:
            notes.append(
                f"The table's folders are not the indexed ones, so {guess[0]} was taken for {guess[1]}, and so on."
                " If those are other pictures, undo this change."
            )
        if self._merged:
            notes.append(f"Read {_some([f'{label} as {name}' for label, name in self._merged.items()])}.")
        if self._kept:
            notes.append(
                f"The table is in the form of pixkin's export, so these are classes as written: {_some(self._kept)}."
            )
        return notes

    def _rows(self) -> Iterator[Row]:
        return (row for row in self._layout.rows() if row.line >= self._layout.first_line)

    def _take(self, row: Row) -> None:
        if row.fault:
            raise InputError(row.fault)
        name = row.cells[self._images] if self._images < len(row.cells) else ""
        if not (label := self._label(row.cell(self._labels))):
            if len(filled := row.filled()) == 1 and self._holds_two_cells(filled[0]):
                raise InputError("its cells are not separated as those of the other rows are")
            if not self._is_ornament(row):
                self._unlabelled.add(str(row.line))
            return
        try:
            if any(cell.strip() for cell in row.cells[self._width :]):
                raise InputError("it has more cells than the header; put quotes around text that holds the separator")
            if self._is_header(row, name):
                return
            path, region = self._matcher.split(name)
            items = self._regions.items(self._matcher.item(path), row, region)
        except InputError:
            if self._is_ornament(row):
                return
            raise
        self.labels[label] += 1
        for item in items:
            if (item, label) not in self._sources:
                self._sources[item, label] = f"line {row.line} ({name.strip()})"

    def _meaning(self, cell: str) -> str | None:
        """The label in a cell, or None if it has none."""
        if not cell:
            return None
        fault, missing = spellings.fault_of(cell), spellings.is_missing(cell)
        if (fault or missing) and cell not in self._classes:
            if self._is_own():
                self._kept[cell] = None
            elif fault:
                raise InputError(fault)
            else:
                self._missing[cell] = None
                return None
        return clean_label(cell)

    def _holds_two_cells(self, cell: str) -> bool:
        """Whether a row's only cell has an image's name and more."""
        return not cell.startswith("#") and not self._matcher.is_one_path(cell) and self._matcher.mentioned_in(cell)

    def _is_header(self, row: Row, name: str) -> bool:
        """Whether the header comes again, as it does where files were joined."""
        header = self._layout.sample.header
        if not header or name.strip('\ufeff" ').casefold() != header[self._images].strip().casefold():
            return False
        return [heading for cell in row.cells if (heading := plain(cell))] == self._headings

    def _is_ornament(self, row: Row) -> bool:
        return bool(_RULE.fullmatch("".join(row.cells)))


def _some(texts: Iterable[str]) -> str:
    texts = list(texts)
    return ", ".join(texts[:_SHOWN]) + (f" and {len(texts) - _SHOWN:,} more" if len(texts) > _SHOWN else "")


def _lines(first: Sequence[str], count: int) -> str:
    more = f" and {count - _SHOWN:,} more" if count > _SHOWN else ""
    return f"{'line' if count == 1 else 'lines'} {', '.join(first[:_SHOWN])}{more}"
