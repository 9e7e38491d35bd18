"""A huge file as a stream that tells a failure to read it from damage in what was read."""

import io
import os
from contextlib import suppress
from typing import IO, Any

from pixkin.errors import ReadError


class WatchedFile(io.RawIOBase):
    """A file that remembers a failed read, which a decoder may swallow or raise again as an error of its own.

    The error number does not tell: Windows gives EINVAL for a lost network share, and so does a seek to the bad
    offset in a damaged header. So the system is asked only for bytes inside the file, and any failure is its own.
    """

    def __init__(self, file: IO[bytes], size: int) -> None:
        self._file, self._size, self._position = file, size, 0
        self.failure: ReadError | None = None

    @property
    def name(self) -> object:
        return getattr(self._file, "name", None)

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def fileno(self) -> int:
        return self._file.fileno()  # without it, Pillow would hand libtiff a copy of the whole file

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        position = offset + (0, self._position, self._size)[whence]
        if position < 0:
            raise ValueError("an offset lies before the start of the file")
        self._position = position
        return position

    def readinto(self, buffer: Any) -> int:
        if self._position >= self._size:
            return 0
        try:
            self._file.seek(self._position)
            count: int = self._file.readinto(buffer)  # type: ignore[attr-defined]
        except OSError as error:
            self.failure = ReadError(error.errno, error.strerror or str(error))
            raise self.failure from error
        self._position += count
        return count

    def readall(self) -> bytes:
        parts = []  # the inherited method reads a few kilobytes at a time
        while part := self.read(max(0, min(self._size - self._position, 1 << 24))):
            parts.append(part)
        return b"".join(parts)

    def probe(self) -> None:
        """Try one more read, to learn of a failure that a library met through the file descriptor."""
        position = self._position
        with suppress(ReadError):
            self.seek(0)
            self.read(1)
        self._position = position


def name_of_file(stream: IO[bytes]) -> str | None:
    """The path by which a stream's file was opened, if it has one."""
    name = getattr(stream, "name", None)
    return os.fsdecode(name) if isinstance(name, str | bytes | os.PathLike) else None


def check_reads(contents: object, *, probe: bool = False) -> None:
    """Raise ReadError if `contents` is a stream of a `WatchedFile` in which a read has failed."""
    file = getattr(contents, "raw", None)
    if isinstance(file, WatchedFile):
        if probe:
            file.probe()
        if file.failure:
            raise file.failure
