"""Reading files in child processes, where a decoder that crashes takes nothing else with it.

A child decodes, and hands each picture back to be described. So a network is loaded only once, and a user's own
descriptor need not be importable. Children are plain interpreters: `multiprocessing` would run the user's script again.
"""

import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import IO, Any, cast

import numpy as np

from pixkin.arrays import Array
from pixkin.descriptors.protocol import Block, Descriptor
from pixkin.errors import ImageError, PixkinError, WorkerError
from pixkin.images.picture import Picture
from pixkin.indexing import reading
from pixkin.indexing.reading import Reading
from pixkin.indexing.tile_reading import TileReading, TileTask, describe_run
from pixkin.paths import as_path

CRASHED = Reading(problem="it crashed the decoder")
KILLED = Reading(problem="the system ended the process that read it, probably for lack of memory", retry=True)

_MOST_CHILDREN = 4  # each has its own allowance of memory for pixels, which threads share
_FROM_OUTSIDE = (-signal.SIGTERM, -9)  # exit statuses. 9 is SIGKILL, which has no name on Windows.
_START = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import serve; serve()"
_PIPE_BROKE = (OSError, EOFError, pickle.UnpicklingError)


class _DiedError(Exception):
    """The child is gone."""


class Children:
    """Child processes that are started as they are needed, for any number of threads."""

    def __init__(self, descriptors: Sequence[Descriptor]) -> None:
        self._descriptors = descriptors
        self._idle: list[_Child] = []
        self._all: set[_Child] = set()
        self._closed = False
        self._room, self._lock = threading.Semaphore(_MOST_CHILDREN), threading.Lock()

    def __call__(self, task: tuple[Any, ...]) -> Reading | TileReading | None:
        """What `read_file` gives for its arguments, or `describe_run` for some tiles, or else CRASHED or KILLED."""
        statuses = []
        with self._room:
            for fresh in (False, True):  # a child that has read other files may have been harmed by one of those
                child = self._take(fresh)
                try:
                    result = child.read(task, self._descriptors)
                except _DiedError:
                    statuses.append(child.process.wait())
                    child.close()
                    self._all.discard(child)
                else:
                    self._idle.append(child)
                    return result
        return KILLED if statuses[-1] in _FROM_OUTSIDE else CRASHED

    def _take(self, fresh: bool) -> "_Child":
        with self._lock:
            if self._closed:
                raise WorkerError("Indexing has stopped.")
            if self._idle and not fresh:
                return self._idle.pop()
            self._all.add(child := _Child())
        child.introduce(self._descriptors)
        return child

    def close(self) -> None:
        """End them all."""
        with self._lock:
            self._closed = True
        for child in list(self._all):
            child.close()


class _Child:
    def __init__(self) -> None:
        command = [sys.executable, "-c", _START, *map(str, sys.path)]
        try:
            self.process = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
            )
        except OSError as error:
            raise _cannot_start() from error
        self._to, self._from = cast(IO[bytes], self.process.stdin), cast(IO[bytes], self.process.stdout)

    def introduce(self, descriptors: Sequence[Descriptor]) -> None:
        """Wait until it is ready, so that no file is blamed for a child that cannot start."""
        try:
            self._ask([(each.name, each.area, list(each.blocks), np.dtype(each.dtype).type) for each in descriptors])
        except _DiedError:
            raise _cannot_start() from None

    def read(self, task: tuple[Any, ...], descriptors: Sequence[Descriptor]) -> Reading | TileReading | None:
        reply = self._ask(task)
        while isinstance(reply, tuple):
            position, picture = reply
            try:
                values: Array | ImageError = descriptors[position].describe(picture)
            except ImageError as error:
                values = ImageError(str(error))
            reply = self._ask(values)
        if isinstance(reply, PixkinError):
            raise reply
        return cast(Reading | TileReading | None, reply)

    def _ask(self, message: object) -> object:
        try:
            return _exchange(message, self._to, self._from)
        except _PIPE_BROKE:
            raise _DiedError from None

    def close(self) -> None:
        self.process.kill()
        self.process.wait()
        for pipe in (self._to, self._from):
            with suppress(OSError):
                pipe.close()


def _cannot_start() -> WorkerError:
    return WorkerError(
        f"The last run did not finish, and {sys.executable} could not be started to check its files. Index again."
    )


def _exchange(message: object, to: IO[bytes], source: IO[bytes]) -> Any:
    to.write(pickle.dumps(message, pickle.HIGHEST_PROTOCOL))
    to.flush()
    return pickle.load(source)


@dataclass
class _StandIn:
    """In a child, a descriptor of the parent's."""

    name: str
    area: int
    blocks: Sequence[Block]
    dtype: type[np.generic]
    position: int
    parent: IO[bytes]
    settings: str = ""

    def describe(self, picture: Picture) -> Array:
        values = _exchange((self.position, picture), self.parent, sys.stdin.buffer)
        if isinstance(values, ImageError):
            raise values
        return cast(Array, values)


def serve() -> None:
    """A child's whole life. It ends when its parent does."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the parent too, which decides
    with open(os.dup(1), "wb") as parent, suppress(*_PIPE_BROKE):
        os.dup2(2, 1)  # what a library prints must not get into the replies
        descriptors = [
            _StandIn(name, area, blocks, dtype, position, parent)
            for position, (name, area, blocks, dtype) in enumerate(pickle.load(sys.stdin.buffer))
        ]
        reply: Reading | TileReading | PixkinError | None = None
        while True:
            path, *arguments = task = _exchange(reply, parent, sys.stdin.buffer)
            try:
                if isinstance(task, TileTask):
                    reply = describe_run(task, descriptors)
                else:
                    reply = reading.read_file(path, descriptors, *arguments)
            except PixkinError as error:
                reply = error
            except Exception as error:
                reply = WorkerError(f"A child process failed on {as_path(path)}: {error!r}")
