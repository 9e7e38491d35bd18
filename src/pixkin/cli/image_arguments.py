"""What stands for an image on the command line: a file, a tile, a folder, an id, or - for a list of them on stdin."""

import codecs
import glob
import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from pixkin.errors import InputError
from pixkin.text import parse_spelled

if TYPE_CHECKING:
    from pixkin.collection import Collection

STDIN = "-"
_ID = re.compile(r"[1-9][0-9]{0,17}")  # as ids are printed, and small enough to be one
_PATH_LIKE = re.compile(r"[/\\]|\.\w|^~|^$")
_DRAWN_OF_A_FOLDER = 12  # two rows of a contact sheet, so that the matches stay in view


def parse_images(*arguments: Sequence[str]) -> list[list[str | int]]:
    """The paths and ids that the words of each argument stand for. Folders are left for the library to expand."""
    if sum(words.count(STDIN) for words in arguments) > 1:
        raise click.UsageError("Give - only once: it stands for all the paths on stdin.")
    return [
        [path_or_id(each) for word in words for each in (_read_stdin() if word == STDIN else [word])]
        for words in arguments
    ]


def with_patterns_expanded(command: click.Command, words: Sequence[str]) -> list[str]:
    """A command's words with each pattern replaced by its files, which Windows' shells leave to the program.

    The values of options stay as they are, since `--name *.jpg` means the pattern itself. So does a label.
    """
    options = [each for each in command.params if isinstance(each, click.Option) and not (each.is_flag or each.count)]
    values_taken = {name: option.nargs for option in options for name in option.opts}
    expanded, values_due, label_due = [], 0, command.name == "label" and "--clear" not in words
    for word in words:
        if values_due or word.startswith("-"):
            values_due = values_due - 1 if values_due else values_taken.get(word, 0)
            expanded.append(word)
        else:
            expanded += [word] if label_due else _matches(word)
            label_due = False
    return expanded


def _matches(word: str) -> list[str]:
    """Brackets are first taken as they stand, as in img[1].jpg, and only then as a set of letters."""
    if not glob.has_magic(word):
        return [word]
    pattern = os.path.expanduser(word)
    literal = glob.glob(pattern.replace("[", "[[]"), recursive=True)
    return sorted(literal or glob.glob(pattern, recursive=True)) or [word]


def path_or_id(word: str) -> str | int:
    """A number is an id, unless a file has that name."""
    return int(word) if _ID.fullmatch(word) and not os.path.lexists(word) else word


def is_plain_text(word: str) -> bool:
    """Whether a word names no image, and has neither the slash nor the ending of a mistyped path."""
    if word == STDIN or _ID.fullmatch(word) or os.path.lexists(parse_spelled(word)[0]) or os.path.lexists(word):
        return False
    return not _PATH_LIKE.search(word)


def _read_stdin() -> list[str]:
    """Paths that end with null bytes, or else one a line. They are read as bytes, since a name need not be text."""
    data = sys.stdin.buffer.read().removeprefix(codecs.BOM_UTF8) if sys.stdin else b""
    if b"\0\0" in data or data.startswith(codecs.BOM_UTF16):
        raise InputError("With -, stdin must list paths, one a line. It holds an image, UTF-16 or other binary data.")
    paths = data.split(b"\0") if b"\0" in data else re.split(rb"\r?\n", data)
    try:
        found = [os.fsdecode(path) for path in paths if path.strip()]
    except UnicodeDecodeError:  # only on Windows, where every name is text
        raise InputError("The paths on stdin are not in UTF-8. In cmd.exe, first run: chcp 65001") from None
    if found:
        return found
    raise InputError("No path came on stdin, so nothing was done. With -, pipe in paths, one a line.")


def files_to_draw(collection: "Collection", images: Sequence[str | int]) -> list[Path]:
    """A file for each path and each id, and the first few of each folder."""
    return [path for image in images for path in collection.paths(image)[:_DRAWN_OF_A_FOLDER]]
