"""Showing users' names and labels, whatever bytes they hold."""

import os
import re
from collections.abc import Iterable, Sequence
from itertools import takewhile
from pathlib import Path

_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\ud800-\udfff]")
_SPELLED = re.compile("(.+)#" + ", ?".join(["([0-9]{1,12})"] * 4), re.DOTALL)
# From so many microns on, a unit is used, which is so many microns long.
_LENGTHS = (
    (1e9, "kilometres", 1e9),
    (1e5, "metres", 1e6),
    (1e3, "millimetres", 1e3),
    (0.01, "microns", 1.0),
    (0, "nanometres", 1e-3),
)


def printable(text: str | os.PathLike[str]) -> str:
    """One line that is safe for a terminal or a page: control characters and stray bytes become escapes."""
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1].replace("\\udc", "\\x"), os.fspath(text))


def with_commas(numbers: Iterable[int]) -> str:
    """A region or some bands, as an option takes them."""
    return ",".join(map(str, numbers))


def spelled(path: str | os.PathLike[str], region: Sequence[int] | None = None) -> str:
    """A path, or with a region a tile as it is typed: slide.svs#x,y,w,h. A tile's own path brings its region."""
    region = region or getattr(path, "region", None)
    return os.fspath(path) + (f"#{with_commas(region)}" if region else "")


def parse_spelled(text: str) -> tuple[str, tuple[int, int, int, int] | None]:
    """Undo `spelled`."""
    if not (found := _SPELLED.fullmatch(text)):
        return text, None
    x, y, width, height = map(int, found.groups()[1:])
    return found[1], (x, y, width, height)


def short_path(path: str | os.PathLike[str], region: Sequence[int] | None = None) -> str:
    """A file's name, with its folder's, and a tile's region."""
    return short_paths(spelled(path, region))[0]


def short_paths(*paths: str | os.PathLike[str]) -> list[str]:
    """The same for files that are shown together, but from where their paths differ, as at test/ and train/."""
    parts = [Path(spelled(path)).parts for path in paths]
    shared = sum(1 for _ in takewhile(lambda names: len(set(names)) == 1, zip(*parts, strict=False)))
    return [os.path.join(*own[max(0, min(shared, len(own) - 2)) :]) for own in parts]


def counted(count: int, noun: str) -> str:
    """A number with its noun, as in "1 class" and "1,200 classes", or with several, as in "2 tiles or pictures"."""
    words = (word + ("" if count == 1 else "es" if word.endswith("s") else "s") for word in noun.split(" or "))
    return f"{count:,} {' or '.join(words)}"


_FORMULA = re.compile(r"'*[\s]*[=+\-@\t\r]")


def to_cell(text: str | os.PathLike[str]) -> str:
    """Text that a spreadsheet will not take for a formula, and that is valid UTF-8."""
    text = re.sub("[\ud800-\udfff]", lambda found: printable(found[0]), os.fspath(text))
    return f"'{text}" if _FORMULA.match(text) else text


def from_cell(cell: str) -> str:
    """Undo the guard of `to_cell`."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def length(microns: float) -> str:
    """A pixel's size in a fitting unit, such as "0.25 microns" or "30 metres"."""
    unit, per_unit = next((name, size) for least, name, size in _LENGTHS if microns >= least)
    size = microns / per_unit
    return f"{size:.4g} {unit.removesuffix('s') if size == 1 else unit}"
