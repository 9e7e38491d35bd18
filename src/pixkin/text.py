"""Showing users' names and labels, whatever bytes they hold."""

import os
import re
from pathlib import Path

_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\ud800-\udfff]")


def printable(text: str | os.PathLike[str]) -> str:
    """One line that is safe for a terminal or a page: control characters and stray bytes become escapes."""
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1].replace("\\udc", "\\x"), os.fspath(text))


def short_path(path: str | os.PathLike[str]) -> str:
    """A file's name, with its folder's."""
    return os.path.join(*Path(path).parts[-2:])


def counted(count: int, noun: str) -> str:
    """A number with its noun, as in "1 class" and "1,200 classes"."""
    return f"{count:,} {noun}{'' if count == 1 else 'es' if noun.endswith('s') else 's'}"


_FORMULA = re.compile(r"'*[\s]*[=+\-@\t\r]")


def to_cell(text: str | os.PathLike[str]) -> str:
    """Text that a spreadsheet will not take for a formula, and that is valid UTF-8."""
    text = re.sub("[\ud800-\udfff]", lambda found: printable(found[0]), os.fspath(text))
    return f"'{text}" if _FORMULA.match(text) else text


def from_cell(cell: str) -> str:
    """Undo the guard of `to_cell`."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell
