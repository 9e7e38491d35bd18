"""From a table's text to its rows, one at a time. A line that cannot be read is a row with a fault."""

import csv
import json
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from pixkin.labels.path_matching import looks_like_image
from pixkin.text import from_cell

SEPARATORS = "\t;|, "  # where two fit equally, the one that is rarer in ordinary text is meant
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_COMMENTS = ("#", "//", "```")
_OPEN_QUOTE = 'a quote (") is not closed, or text follows the closing one; write a quote within a cell as ""'


class Row(NamedTuple):
    """The cells of the row that starts on `line`. With a `fault`, the one cell is that line as it stands."""

    line: int
    cells: list[str]
    fault: str | None = None

    def cell(self, column: int) -> str:
        """A cell without the spaces around it, or "" past the row's end."""
        return self.cells[column].strip() if column < len(self.cells) else ""

    def filled(self) -> list[str]:
        """The cells that are not blank."""
        return [text for cell in self.cells if (text := cell.strip())]


def lines(text: str, start: int = 0) -> Iterator[str]:
    """The lines from a position on, with their ends. Unlike `io.StringIO`, this makes no copy of the whole."""
    return map(re.Match.group, _LINE.finditer(text, start))


def spread_lines(text: str, start: int, count: int) -> str:
    """About `count` whole lines, evenly spread from the line after `start` to the end."""
    found: dict[int, str] = {}
    position, step = start, max(1, (len(text) - start) // count)
    while len(pair := list(islice(_LINE.finditer(text, position), 2))) == 2:
        found[pair[1].start()] = pair[1][0]
        position = max(position + step, pair[1].start())
    return "".join(found.values())


def separated_rows(text: str, separator: str, is_picture: Callable[[str], bool]) -> Iterator[Row]:
    """The rows that are not blank. After a fault, reading goes on from the next line, so that no row is lost."""
    taken: list[str] = []  # the lines of the row that is being read
    position, line = 0, 1

    def remembered(start: int) -> Iterator[str]:
        for each in lines(text, start):
            taken.append(each)
            yield each

    while position < len(text):
        taken.clear()
        fault = _OPEN_QUOTE
        try:
            for cells in csv.reader(remembered(position), delimiter=separator, skipinitialspace=True, strict=True):
                if len(taken) > 1 and _swallows_rows(cells, separator, is_picture):
                    break
                if "".join(cells).strip():
                    cells = _with_whole_path(cells) if separator == " " else cells
                    yield Row(line, list(map(from_cell, cells)) if "'" in "".join(taken) else cells)
                position, line = position + sum(map(len, taken)), line + len(taken)
                taken.clear()
            else:
                return
        except csv.Error:
            if len(taken[0]) > csv.field_size_limit():
                fault = f"a cell has more than {csv.field_size_limit():,} characters"
        yield Row(line, [taken[0].strip()], fault)
        position, line = position + len(taken[0]), line + 1


def _swallows_rows(cells: Sequence[str], separator: str, is_picture: Callable[[str], bool]) -> bool:
    """Whether a cell of several lines holds rows: two stray quotes, such as ditto marks, make a valid cell."""
    later = (line.split(separator) for cell in cells for line in islice(lines(cell), 1, None))
    return any(len(pieces) > 1 and any(map(is_picture, pieces)) for pieces in later)


def _with_whole_path(words: list[str]) -> list[str]:
    """In a list of `path label`, put a path with spaces together again. A leading row number stays apart."""
    words = words if words[-1] else words[:-1]
    if len(words) > 2 and looks_like_image(words[-2]) and not (words[0].isdigit() or looks_like_image(words[0])):
        return [" ".join(words[:-1]), words[-1]]
    return words


def json_keys(text: str) -> list[str]:
    """The keys of the objects on these lines, in the order in which they first appear."""
    return list(dict.fromkeys(key for line in lines(text) for key in _object(line) or ()))


def json_rows(text: str, keys: Sequence[str]) -> Iterator[Row]:
    """JSON Lines as a table, with `keys` as its header on line 0."""
    yield Row(0, list(keys))
    for number, line in enumerate(lines(text), 1):
        if (found := _object(line)) is not None:
            yield Row(number, [_as_cell(found.get(key)) for key in keys])
        elif line.strip() and not line.startswith(_COMMENTS):
            yield Row(number, [line.strip()], "it is not one whole JSON object")


def _object(line: str) -> dict[str, object] | None:
    try:
        found = json.loads(line.lstrip("\ufeff"))
    except (ValueError, RecursionError):
        return None
    return found if isinstance(found, dict) else None


def _as_cell(value: object) -> str:
    value = value[0] if isinstance(value, list) and len(value) == 1 else value
    return "" if value is None else value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
