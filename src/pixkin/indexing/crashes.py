"""Going on after a run that died, perhaps because a file crashed a native decoder.

A run notes which files its threads are reading, and removes the note when it ends. A note that is left over proves
nothing, since a kill or a power cut leaves one too. So its files are only suspects: each is read alone in a child
process, and blamed only if that dies twice. After such a crash, or after two dead runs in a row, all the files are
read in child processes, so that one more run is enough however many of them are bad.
"""

import mmap
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from typing import TypeVar

import numpy as np

from pixkin.permissions import open_privately
from pixkin.store.database import Database

T = TypeVar("T")
R = TypeVar("R")

# A note holds 32-bit words: the unfinished runs in a row, then a checksum of a path in each of the others. Tiles have
# their own, or reading the files first would clear it.
FILES_NOTE, TILES_NOTE = "reading.note", "tiles.note"


class Note:
    """The files in flight. It is a mapped file, so that writing to it costs no system call and outlives a crash."""

    def __init__(self, words: memoryview, threads: int, dead_runs: int, suspects: set[int]) -> None:
        self.dead_runs = dead_runs
        self.still_suspected: list[bytes] = []  # for the next run, even if this one ends well
        self._words, self._suspects = words, suspects
        self._free = list(range(1, 1 + threads))

    @property
    def has_suspects(self) -> bool:
        """Whether an earlier run left any file in the note."""
        return bool(self._suspects)

    def suspects(self, path: bytes) -> bool:
        """Whether an earlier run left this file in the note. A false match costs only time."""
        return zlib.crc32(path) in self._suspects

    def during(self, path: bytes, read: Callable[[T], R], task: T) -> R:
        """Call `read(task)` with `path` in the note. It stays there until another file takes its place."""
        place = self._free.pop()
        try:
            self._words[place] = zlib.crc32(path)
            return read(task)
        finally:
            self._free.append(place)


@contextmanager
def noting(database: Database, threads: int, name: str) -> Iterator[Note]:
    """The note of a run on so many threads. The caller holds the writer's lock."""
    path, left = database.folder / name, b""
    with ExitStack() as stack:
        with database.plain_errors():
            with suppress(FileNotFoundError, PermissionError):
                left = path.read_bytes()
            dead_runs, *suspects = np.frombuffer(left, np.uint32, len(left) // 4).tolist() or [0]
            path.unlink(missing_ok=True)
            stack.callback(path.unlink, missing_ok=True)
            with open(path, "x+b", opener=open_privately) as file:
                # Written out, not left as a hole: on a full disk, a write to a mapped hole is itself a crash.
                file.write(np.array([min(dead_runs, 9) + 1] + [0] * threads, np.uint32).tobytes())
                file.flush()
                mapped = stack.enter_context(closing(mmap.mmap(file.fileno(), 0)))
            database.permissions().give_to(path)
        note = Note(stack.enter_context(memoryview(mapped).cast("I")), threads, dead_runs, set(suspects))
        yield note
    if note.still_suspected:
        with database.plain_errors(), open(path, "xb", opener=open_privately) as kept:
            kept.write(np.array([0, *map(zlib.crc32, note.still_suspected)], np.uint32).tobytes())
        database.permissions().give_to(path)
