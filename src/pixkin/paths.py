"""Paths as collections keep them: absolute, and as bytes, since a name need not be valid text."""

import functools
import ntpath
import os
import sys
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

IGNORE_MARK = ".pixkin-ignore"  # a folder that holds a file of this name is passed over
WINDOWS = sys.platform == "win32"

_LONGEST_PLAIN_PATH = 247  # on Windows: 260, less the final null and the 12 that a folder must leave for a short name
_TICKS_BEFORE_1970 = 116_444_736_000_000_000  # Windows counts in steps of 100 ns from the year 1601


class Stamp(NamedTuple):
    """A file's size, and its times of last write and of last status change, tell whether it has changed."""

    size: int
    mtime: int
    ctime: int
    inode: int


def as_path(path: bytes) -> Path:
    """A stored path, as callers get it."""
    return Path(os.fsdecode(path))


def path_in(folder: bytes, name: bytes) -> Path:
    """The same for a file in a folder. Parsing the folder's path again would take much of a long listing's time."""
    return _folder_path(folder) / os.fsdecode(name)


_folder_path = functools.lru_cache(64)(as_path)


def resolve(path: str | os.PathLike[str]) -> bytes:
    """The one spelling of a folder that collections use: with no links, and each name as the disk has it."""
    real = os.path.realpath(os.path.expanduser(path))
    return os.fsencode(real if WINDOWS else _as_on_disk(real))  # only Windows' `realpath` mends the letter case


def _as_on_disk(path: str) -> str:
    folder, name = os.path.split(path)
    if not name:
        return path
    folder = _as_on_disk(folder)
    typed = os.path.join(folder, name)
    # Listing a folder is slow, so first see whether its file system takes any other spelling of this name.
    others = {name.swapcase(), unicodedata.normalize("NFC", name), unicodedata.normalize("NFD", name)} - {name}
    if any(same_file(typed, os.path.join(folder, other)) for other in others):
        with suppress(OSError):
            spellings = _spellings(folder, os.stat(folder).st_mtime_ns).get(folded(name), [name])
            return typed if name in spellings else os.path.join(folder, spellings[0])
    return typed


@functools.lru_cache(maxsize=32)
def _spellings(folder: str, mtime: int) -> dict[str, list[str]]:
    """A folder's names by their `folded` form. `mtime` only keeps the cache from answering for a changed folder."""
    found: dict[str, list[str]] = {}
    for name in os.listdir(folder):
        found.setdefault(folded(name), []).append(name)
    return found


def folded(name: str) -> str:
    """The same text for all names that some file system takes for one."""
    # macOS compares names folded and decomposed. Windows compares capitals, in which a dotless i is an i.
    return unicodedata.normalize("NFD", unicodedata.normalize("NFD", name).upper().casefold())


def reachable(path: str | bytes | os.PathLike[str]) -> Any:
    """The path to hand to the system, which is never stored or shown. Bytes stay bytes.

    Windows says that a file of 260 characters or more does not exist, unless its path has the extended form.
    """
    if not WINDOWS:
        return path
    whole = ntpath.abspath(os.fsdecode(path))
    if len(whole.encode("utf-16-le", "surrogatepass")) <= 2 * _LONGEST_PLAIN_PATH or whole.startswith("\\\\?\\"):
        return path
    extended = "\\\\?\\UNC" + whole[1:] if whole.startswith("\\\\") else "\\\\?\\" + whole
    return os.fsencode(extended) if isinstance(path, bytes) else extended


def is_within(path: bytes, folder: bytes) -> bool:
    """Whether `path` is `folder` or lies below it."""
    return path == folder or path.startswith(os.path.join(folder, b""))


def is_within_any(path: bytes, folders: Iterable[bytes]) -> bool:
    """Whether `path` is within one of `folders`."""
    return any(is_within(path, folder) for folder in folders)


def absolute(path: str | os.PathLike[str]) -> Path:
    """A path as the user gave it, made absolute. Unlike `resolve`, this leaves links as they are."""
    return Path(os.path.abspath(os.path.expanduser(path)))


def stamp_of(status: os.stat_result, path: str | bytes | os.PathLike[str] | None = None) -> Stamp:
    """What the catalog keeps of a file's status.

    Give the file's `path` wherever `ctime` matters. On Windows, `status` has the time of creation in its place, which
    stays when a file is overwritten.
    """
    ctime = (WINDOWS and path is not None and _change_time(path)) or status.st_ctime_ns
    # Kept within SQLite's integers, which odd dates and some file systems' inodes exceed.
    return Stamp(status.st_size, status.st_mtime_ns % 2**63, ctime % 2**63, status.st_ino % 2**63)


def _change_time(path: str | bytes | os.PathLike[str]) -> int | None:
    """The time of last change that Windows keeps and Python does not show. None where there is none, as on FAT."""
    if sys.platform == "win32":
        import _winapi
        import ctypes

        # No right to the data is asked for, so other programs are not locked out, nor is a cloud file fetched.
        read_attributes, share_all = 0x80, 7
        with suppress(OSError):
            name = os.fsdecode(reachable(path))
            handle = _kernel32().CreateFileW(name, read_attributes, share_all, None, _winapi.OPEN_EXISTING, 0, None)
            if handle != -1:
                basic = (ctypes.c_int64 * 5)()  # FILE_BASIC_INFO: created, read, written, changed, attributes
                _kernel32().GetFileInformationByHandleEx(ctypes.c_ssize_t(handle), 0, basic, ctypes.sizeof(basic))
                _winapi.CloseHandle(handle)
                return (basic[3] - _TICKS_BEFORE_1970) * 100 if basic[3] else None
    return None


@functools.cache
def _kernel32() -> Any:
    import ctypes

    library = ctypes.WinDLL("kernel32")  # type: ignore[attr-defined,unused-ignore]
    library.CreateFileW.restype = ctypes.c_ssize_t
    return library


def is_gone(path: bytes) -> bool:
    """True only if the path is surely not there, which an error of permission does not show."""
    try:
        os.stat(reachable(path))
    except OSError as error:
        return isinstance(error, FileNotFoundError | NotADirectoryError)
    return False


def same_file(first: bytes | str, second: bytes | str) -> bool:
    """Whether two paths name one file, which exists."""
    try:
        return os.path.samefile(reachable(first), reachable(second))
    except OSError:
        return False
