"""Choosing a table's column of images and its column of labels, on the evidence or not at all."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from pixkin.errors import InputError
from pixkin.labels.path_matching import Evidence, PathMatcher, looks_like_image
from pixkin.labels.table_rows import Row

_PATH_HEADING = re.compile(r"(image|img|file|photo|picture)(path|file|filename|name|id|url|no|number)?|path|fname")
_LABEL_HEADINGS = ("label", "labels", "labelname", "class", "classname", "category", "tag", "choice")
_ROW_HEADING = re.compile(r"|unnamed\d+|index|idx|row|rowid|rownames|x|no|nr")  # as pandas, R and people number rows
_REMARK_HEADING = re.compile(r"(note|remark|comment)s?")
# The headings of a region's four columns. The export of pictures has the whole picture's width and height too.
_REGION_HEADINGS = (
    ("tilex", "x", "left"),
    ("tiley", "y", "top"),
    ("tilewidth", "width", "w"),
    ("tileheight", "height", "h"),
)
_CHANCE = 3  # a column that names this many times fewer images than another names them by chance
_ROWS_FOR_COUNTING = 20  # only the sample's first rows follow one another in the table

# pixkin's exports that could pass for labels: what they hold, their headings, and the form of their last column.
_OTHER_EXPORTS = (
    ("predictions", "path,label,confidence,known", ".*"),
    ("branches of the tree", "path,code,branch,name,title", ".*"),
    ("places in the tree", "path,code", r"b\d*"),
    ("factors", r"path(,factor\d+)+", ".*"),
    ("a layout", "path,layoutx,layouty", ".*"),
    ("groups of duplicates", "group,path,exact,best", ".*"),
    ("a split", "path,split", "train|val|validation|test"),
)


class Sample(NamedTuple):
    """A table's header, which may be empty, and some of its data. `spaced` says that spaces separate the cells."""

    header: list[str]
    rows: list[Row]
    spaced: bool

    @property
    def width(self) -> int:
        """The number of columns."""
        return len(self.header) or max((len(row.cells) for row in self.rows), default=0)

    def heading(self, column: int) -> str:
        """A column's heading, in the form in which headings are compared."""
        return plain(self.header[column]) if self.header else ""

    def cells(self, column: int) -> list[str]:
        """The cells of a column that are not blank."""
        return [cell for row in self.rows if (cell := row.cell(column))]

    def names(self, columns: Iterable[int]) -> list[str]:
        """Columns as the user can name them."""
        return [(self.header and self.header[column].strip()) or str(column + 1) for column in columns]

    def region_columns(self) -> list[int]:
        """The columns of x, y, width and height, or none unless all four are there."""
        headed = {re.sub("(px|pixels)$", "", self.heading(column)): column for column in range(len(self.header))}
        found = [next((headed[name] for name in names if name in headed), None) for names in _REGION_HEADINGS]
        return [] if None in found else [column for column in found if column is not None]

    def counts_up(self, column: int) -> bool:
        """Whether a column begins 0, 1, 2 or 1, 2, 3."""
        cells = self.cells(column)[:_ROWS_FOR_COUNTING]
        return any(cells == [str(first + step) for step in range(len(cells))] for first in (0, 1))

    def numbers_rows(self, column: int) -> bool:
        """Whether a column holds whole numbers under no heading, or under one that says that they count rows."""
        numbers = all(cell.isdigit() or plain(cell) == self.heading(column) for cell in self.cells(column))
        return bool(self.header) and numbers and bool(_ROW_HEADING.fullmatch(self.heading(column)))


def plain(heading: str) -> str:
    """A heading without letter case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", heading.casefold())


def is_path_heading(cell: str) -> bool:
    """Whether this is a usual heading for the images."""
    return bool(_PATH_HEADING.fullmatch(plain(cell)))


def is_label_heading(cell: str) -> bool:
    """Whether this is a usual heading for the labels."""
    return plain(cell) in _LABEL_HEADINGS


def asked_column(sample: Sample, asked: str | None) -> int | None:
    """The one column with this heading, or else with this number."""
    if not asked:
        return None
    columns = range(sample.width)
    exact = [column for column, heading in enumerate(sample.header) if heading.strip() == asked.strip()]
    headed = exact or [column for column in columns if sample.heading(column) == plain(asked) != ""]
    found = headed or [column for column in columns if asked.strip() == str(column + 1)]
    return found[0] if len(found) == 1 else None


def column_of_images(path: Path, sample: Sample, matcher: PathMatcher, labels: int | None) -> int | None:
    """The column of the images, or None. Raises InputError if several could be.

    Where files are called 0.jpg, 1.jpg and so on, any column of numbers seems to name them. So names count before
    numbers, and between columns of numbers it takes a heading to decide.
    """
    found = {
        column: evidence
        for column in range(sample.width)
        if any(evidence := [matcher.evidence(cell) for cell in set(sample.cells(column))])
        or is_path_heading(sample.heading(column))
    }
    columns = _preferring(list(found), [each for each in found if each not in (labels, *sample.region_columns())])
    columns = _preferring(columns, [each for each in columns if not is_label_heading(sample.heading(each))])
    columns = _preferring(columns, [each for each in columns if not sample.numbers_rows(each)])
    if not columns:
        return None
    files = [each for each in columns if 2 * sum(map(looks_like_image, sample.cells(each))) > len(sample.cells(each))]
    columns = _preferring(columns, [each for each in files if Evidence.NAME in found[each]])
    columns = _preferring(columns, [each for each in columns if is_path_heading(sample.heading(each))])
    # A label, a size or a note may be some file's name by chance, but then few different cells of its column are.
    known = {column: len(found[column]) - found[column].count(Evidence.NONE) for column in columns}
    varied = [column for column in columns if _CHANCE * known[column] >= max(known.values()) or column in files]
    if sample.width == 2 or not any(map(sample.counts_up, varied)):
        columns = varied
    if len(columns) > 1 and _name_the_same(sample, columns, matcher):
        return max(columns, key=lambda column: sum(map(len, sample.cells(column))))  # the one with the folders
    if len(columns) > 1:
        raise InputError(
            f"Which column of {path} names the images? It could be {' or '.join(sample.names(columns))}."
            " Give only that one the heading path, or delete the others."
        )
    if sample.numbers_rows(columns[0]) and (sample.counts_up(columns[0]) or sample.width > 2):
        raise InputError(
            f"Column {sample.names(columns)[0]} of {path} seems to number the rows, and no other names images of the"
            " collection. If these numbers are the images' names, give their column the heading path."
        )
    return columns[0]


def _preferring(columns: list[int], preferred: list[int]) -> list[int]:
    return preferred or columns


def _name_the_same(sample: Sample, columns: Sequence[int], matcher: PathMatcher) -> bool:
    rows = (row for row in sample.rows if any(matcher.evidence(row.cell(column)) for column in columns))
    return all(len({matcher.stem(row.cell(column)) for column in columns}) == 1 for row in rows)


def column_of_labels(path: Path, sample: Sample, images: int, asked: str | None) -> int:
    """The column of the labels. Raises InputError, with the choices, unless one is asked for or plain to see."""
    others = [column for column in range(sample.width) if column not in (images, *sample.region_columns())]
    filled = [column for column in others if sample.cells(column)]
    choices = f"--label-column from: {', '.join(sample.names(filled or others))}"
    if asked:
        if (column := asked_column(sample, asked)) == images:
            raise InputError(f"Column {asked} of {path} holds the images, not their labels. Choose with {choices}")
        if column is None:
            raise InputError(f"{path} has no single column called {asked}. Choose with {choices}")
        return column
    _refuse_other_exports(path, sample, choices)
    familiar = [column for column in others if is_label_heading(sample.heading(column))]
    found = _preferring(familiar, [column for column in familiar if sample.heading(column) == "label"])
    if not found:
        found = [column for column in filled if not (sample.numbers_rows(column) and _all_differ(sample, column))]
        ids = [column for column in found if sample.heading(column) in ("", "id") and sample.counts_up(column)]
        found = _preferring(found, [column for column in found if column not in ids or not sample.header])
        found = _preferring(found, [each for each in found if not _REMARK_HEADING.fullmatch(sample.heading(each))])
    if len(found) == 1:
        return found[0]
    if not found:
        raise InputError(f"{path} has no labels beside its images." + (f" Or choose with {choices}" if filled else ""))
    hint = "If a name or a label has spaces, put quotes around it. Otherwise choose" if sample.spaced else "Choose"
    raise InputError(f"Which column of {path} holds the labels? {hint} with {choices}")


def _all_differ(sample: Sample, column: int) -> bool:
    cells = sample.cells(column)[:_ROWS_FOR_COUNTING]
    return len(set(cells)) == len(cells)


def _refuse_other_exports(path: Path, sample: Sample, choices: str) -> None:
    places = sample.region_columns()
    columns = [column for column in range(len(sample.header)) if not (sample.numbers_rows(column) or column in places)]
    headings = ",".join(map(sample.heading, columns))
    guesses = {"confidence", "known"} <= set(headings.split(",")) and "prediction" not in headings.split(",")
    for what, pattern, form in _OTHER_EXPORTS:
        same = re.fullmatch(pattern, headings) and all(re.fullmatch(form, cell) for cell in sample.cells(columns[-1]))
        if same or (guesses and what == "predictions"):
            raise InputError(
                f"{path} holds {what} as pixkin exports them, not labels. To take a column as labels all the same,"
                f" choose it with {choices}"
            )
