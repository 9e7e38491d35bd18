"""What stands for an image on the command line: a file, a folder, an id, or - for a list of them on stdin."""

import codecs
import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from pixkin.errors import InputError

if TYPE_CHECKING:
    from pixkin.collection import Collection

STDIN = "-"
_ID = re.compile(r"[1-9][0-9]{0,17}")  # as ids are printed, and small enough to be one
_DRAWN_OF_A_FOLDER = 12  # two rows of a contact sheet, so that the matches stay in view


def parse_images(*arguments: Sequence[str]) -> list[list[str | int]]:
    """The paths and ids that the words of each argument stand for. Folders are left for the library to expand."""
    if sum(words.count(STDIN) for words in arguments) > 1:
        raise click.UsageError("Give - only once: it stands for all the paths on stdin.")
    return [
        [_path_or_id(each) for word in words for each in (_read_stdin() if word == STDIN else [word])]
        for words in arguments
    ]


def _path_or_id(word: str) -> str | int:
    return int(word) if _ID.fullmatch(word) and not os.path.lexists(word) else word


def _read_stdin() -> list[str]:
    """Paths that end with null bytes, or else one a line. They are read as bytes, since a name need not be text."""
    data = sys.stdin.buffer.read().removeprefix(codecs.BOM_UTF8) if sys.stdin else b""
    if b"\0\0" in data or data.startswith(codecs.BOM_UTF16):
        raise InputError("With -, stdin must list paths, one a line. It holds an image, UTF-16 or other binary data.")
    paths = data.split(b"\0") if b"\0" in data else re.split(rb"\r?\n", data)
    if found := [os.fsdecode(path) for path in paths if path.strip()]:
        return found
    raise InputError("No path came on stdin, so nothing was done. With -, pipe in paths, one a line.")


def files_to_draw(collection: "Collection", images: Sequence[str | int]) -> list[Path]:
    """A file for each path and each id, and the first few of each folder."""
    return [path for image in images for path in collection.paths(image)[:_DRAWN_OF_A_FOLDER]]
