"""Reading a few tags from TIFF directories, the structure that EXIF, TIFF and most RAW files share.

Pillow's reader parses every entry of a directory, maker notes included, and warns about damaged ones. This one
fetches only the values that are asked for.
"""

import math
import re
import struct
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import datetime
from typing import IO, TypeAlias

Read: TypeAlias = Callable[[int, int], bytes]
"""Gives the bytes at an offset, up to a count."""
Value: TypeAlias = bytes | tuple[float, ...]

_MAKE, _MODEL, _EXIF_DIRECTORY = 0x010F, 0x0110, 0x8769
# DateTimeOriginal, then DateTimeDigitized, each with its fraction of a second. The plain DateTime tag is left out,
# since editors set it whenever they save.
_TIMES = ((0x9003, 0x9291), (0x9004, 0x9292))
_TIME = re.compile(r"(\d{4})[-:/](\d\d)[-:/](\d\d)[ T](\d\d):(\d\d):(\d\d)(?!\d)", re.ASCII)
_BYTE_TYPES = (1, 2, 7)  # BYTE, ASCII and UNDEFINED
_INTEGER_CODES = {3: "H", 4: "I", 13: "I", 16: "Q", 18: "Q"}  # SHORT, LONG, IFD, LONG8 and IFD8, for `struct`
# Every type that holds numbers. A fraction, type 5 or 10, is two of them.
_NUMBER_CODES = _INTEGER_CODES | {5: "I", 6: "b", 8: "h", 9: "i", 10: "i", 11: "f", 12: "d", 17: "q"}
_FRACTIONS = (5, 10)
_MOST_ENTRIES = 4096  # a directory that claims more is damaged
_LONGEST_TEXT = 256


def reader(contents: bytes | IO[bytes]) -> Read:
    """Random access to bytes or to a stream."""
    if isinstance(contents, bytes):
        return lambda start, count: contents[start : start + count]
    size = contents.seek(0, 2)

    def read(start: int, count: int) -> bytes:
        contents.seek(min(start, size))
        return contents.read(max(0, min(count, size - start)))

    return read


class Directory:
    """One image file directory of the TIFF structure that begins at `base`: the first, or the one at `offset`.

    Raises ValueError or struct.error if there is none.
    """

    def __init__(self, read: Read, base: int = 0, offset: int | None = None) -> None:
        head = read(base, 16)
        if head[:2] not in (b"II", b"MM"):
            raise ValueError("no TIFF header")
        self._read, self._base = read, base
        self.order = "<" if head[:2] == b"II" else ">"
        big = head[2:4] in (b"+\0", b"\0+")  # BigTIFF. Any other number will do: RAW formats have their own.
        self._pointer = struct.Struct(self.order + ("Q" if big else "I"))
        count = struct.Struct(self.order + ("Q" if big else "H"))
        entry = struct.Struct(self.order + ("HHQ8s" if big else "HHI4s"))
        self._offset: int = self._pointer.unpack_from(head, self._pointer.size)[0] if offset is None else offset
        start = base + self._offset + count.size
        length = entry.size * min(count.unpack(read(start - count.size, count.size))[0], _MOST_ENTRIES)
        table = read(start, length)
        self._end = start + length
        self._rows = list(entry.iter_unpack(table[: len(table) - len(table) % entry.size]))
        self._entries = {row[0]: row for row in self._rows}

    def __contains__(self, tag: int) -> bool:
        return tag in self._entries

    def tags(self) -> Iterator[int]:
        """The tags that it has."""
        return iter(self._entries)

    def numbers(self, tag: int) -> tuple[int, ...]:
        """The values of a tag that holds integers. Raises ValueError or struct.error if there are none to be read."""
        _, kind, count, field = self._entries.get(tag, (tag, 0, 0, b""))
        if kind not in _INTEGER_CODES or not count:
            raise ValueError(f"no integers in tag {tag}")
        values = struct.Struct(f"{self.order}{count}{_INTEGER_CODES[kind]}")
        if values.size > len(field):
            field = self._read(self._base + self._pointer.unpack(field)[0], values.size)
        return values.unpack_from(field)

    def number(self, tag: int) -> int | None:
        """The value of a tag that holds one integer."""
        _, kind, _, field = self._entries.get(tag, (tag, 0, 0, b""))
        return struct.unpack_from(self.order + _INTEGER_CODES[kind], field)[0] if kind in _INTEGER_CODES else None

    def data(self, tag: int, most: int) -> bytes:
        """Up to `most` bytes of a tag that holds bytes or text. Empty if it is absent or cut short."""
        _, kind, count, field = self._entries.get(tag, (tag, 0, 0, b""))
        if kind not in _BYTE_TYPES:
            return b""
        if count <= len(field):
            return bytes(field[:count])
        data = self._read(self._base + self._pointer.unpack(field)[0], min(count, most))
        return data if len(data) == min(count, most) else b""

    def values(self, wanted: Callable[[int], bool]) -> Iterator[tuple[int, Value]]:
        """Each `wanted` tag, with all that it holds. A tag may come twice, as tifffile's descriptions do.

        A fraction over 0 is NaN. Raises ValueError if a value is cut short.
        """
        return ((row[0], self._value(*row)) for row in self._rows if wanted(row[0]))

    def _value(self, tag: int, kind: int, count: int, field: bytes) -> Value:
        code, count = _NUMBER_CODES.get(kind, "B"), count * (2 if kind in _FRACTIONS else 1)
        size = count * struct.calcsize(self.order + code)
        data = field[:size] if size <= len(field) else self._read(self._base + self._pointer.unpack(field)[0], size)
        if len(data) < size:
            raise ValueError(f"tag {tag} is cut short")
        if kind not in _NUMBER_CODES:
            return bytes(data)
        values = struct.unpack(f"{self.order}{count}{code}", data)
        if kind in _FRACTIONS:
            return tuple(above / (below or math.nan) for above, below in zip(values[::2], values[1::2], strict=True))
        return values

    def text(self, tag: int) -> str:
        """The text of a tag without its padding. Empty if it is absent or not printable."""
        text = " ".join(self.data(tag, _LONGEST_TEXT).partition(b"\0")[0].decode(errors="replace").split())
        return text if text.isprintable() else ""

    def child(self, tag: int) -> "Directory | None":
        """The directory that a tag points to, if it is sound."""
        with suppress(ValueError, struct.error):
            if offset := self.number(tag):
                return Directory(self._read, self._base, offset)
        return None

    def is_last(self) -> bool:
        """Whether it says that no directory follows."""
        return self._read(self._end, self._pointer.size) == bytes(self._pointer.size)

    def chain(self) -> Iterator["Directory"]:
        """This directory and those that follow it, as far as the links are sound."""
        directory, seen = self, {0}
        with suppress(ValueError, struct.error):
            while directory._offset not in seen and directory._entries:
                yield directory
                if directory.is_last():
                    return
                seen.add(directory._offset)
                (offset,) = self._pointer.unpack(self._read(directory._end, self._pointer.size))
                directory = Directory(self._read, self._base, offset)


def taken_of(first: Directory) -> datetime | None:
    """The local time of capture. RAW files may keep it in the first directory instead of the EXIF one."""
    directories = [each for each in (first.child(_EXIF_DIRECTORY), first) if each]
    for time_tag, fraction_tag in _TIMES:
        for directory in directories:
            if found := _TIME.match(directory.text(time_tag)):
                year, month, day, hour, minute, second = map(int, found.groups())
                digits = directory.text(fraction_tag)
                microsecond = int(digits[:6].ljust(6, "0")) if digits.isascii() and digits.isdigit() else 0
                with suppress(ValueError):  # a camera whose clock is not set writes zeros
                    return datetime(year, month, day, hour, minute, second, microsecond)
    return None


def camera_of(first: Directory) -> str | None:
    """Make and model. "NIKON CORPORATION" and "NIKON D90" give "NIKON D90"."""
    make, model = first.text(_MAKE), first.text(_MODEL)
    if make and model and (model.lower().startswith(make.lower()) or model.lower().split()[0] in make.lower().split()):
        return model
    return f"{make} {model}".strip() or None
