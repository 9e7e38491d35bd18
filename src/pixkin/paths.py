"""Paths as collections keep them: absolute, and as bytes, since a name need not be valid text."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

IGNORE_MARK = ".pixkin-ignore"  # a folder that holds a file of this name is passed over


class Stamp(NamedTuple):
    """A file's size, and its times of last write and of last status change, tell whether it has changed."""

    size: int
    mtime: int
    ctime: int
    inode: int


def as_path(path: bytes) -> Path:
    """A stored path, as callers get it."""
    return Path(os.fsdecode(path))


def resolve(path: str | os.PathLike[str]) -> bytes:
    """The one spelling of a folder that collections use."""
    return os.fsencode(os.path.realpath(os.path.expanduser(path)))


def is_within(path: bytes, folder: bytes) -> bool:
    """Whether `path` is `folder` or lies below it."""
    return path == folder or path.startswith(os.path.join(folder, b""))


def is_within_any(path: bytes, folders: Iterable[bytes]) -> bool:
    """Whether `path` is within one of `folders`."""
    return any(is_within(path, folder) for folder in folders)


def absolute(path: str | os.PathLike[str]) -> Path:
    """A path as the user gave it, made absolute. Unlike `resolve`, this leaves links as they are."""
    return Path(os.path.abspath(os.path.expanduser(path)))


def stamp_of(status: os.stat_result) -> Stamp:
    """What the catalog keeps of a file's status."""
    # Kept within SQLite's integers, which odd dates and some file systems' inodes exceed.
    return Stamp(status.st_size, status.st_mtime_ns % 2**63, status.st_ctime_ns % 2**63, status.st_ino % 2**63)


def is_gone(path: bytes) -> bool:
    """True only if the path is surely not there, which an error of permission does not show."""
    try:
        os.stat(path)
    except OSError as error:
        return isinstance(error, FileNotFoundError | NotADirectoryError)
    return False


def same_file(first: bytes | str, second: bytes | str) -> bool:
    """Whether two paths name one file, which exists."""
    try:
        return os.path.samefile(first, second)
    except OSError:
        return False
