"""A few scenes that stay open between reads, since opening a slide costs as much as reading many of its tiles.

A scene is known by its file's size, times and inode, so a file that changes is opened anew. Windows cannot move or
delete an open file, so scenes are closed after a short rest, and whenever a collection is.
"""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from pixkin.images.inputs import ImageLike, expanded, naming
from pixkin.images.pending import Bands
from pixkin.paths import reachable

if TYPE_CHECKING:
    from pixkin.images.scene import Scene

_MOST_SCENES = 8
_MOST_BYTES = 200 << 20  # of decoded pixels, in all the scenes but the latest
_REST = 10.0  # seconds


@dataclass(slots=True)
class _Kept:
    opening: threading.Lock = field(default_factory=threading.Lock)
    scene: "Scene | None" = None
    users: int = 0
    used: float = 0.0

    @property
    def size(self) -> int:
        return self.scene.kept_bytes if self.scene else 0


class _Shelf:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._kept: dict[object, _Kept] = {}  # the latest comes last
        self._timer: threading.Timer | None = None

    def take(self, key: object) -> _Kept:
        with self._lock:
            kept = self._kept[key] = self._kept.pop(key, _Kept())
            kept.users += 1
            return kept

    def give_back(self, key: object, kept: _Kept, *, sound: bool) -> None:
        with self._lock:
            kept.users, kept.used = kept.users - 1, time.monotonic()
            if self._kept.get(key) is not kept:
                _close_if_unused(kept)
            elif not sound:
                _close_if_unused(self._kept.pop(key))
            self._wake_later()
        self.trim()

    def trim(self, most: int = _MOST_SCENES) -> None:
        """Close the oldest scenes that nobody is using, until the others are within the limits."""
        with self._lock:
            for key in [key for key, kept in self._kept.items() if not kept.users]:
                if len(self._kept) > most or sum(k.size for k in [*self._kept.values()][:-1]) > _MOST_BYTES:
                    _close_if_unused(self._kept.pop(key))

    def drop(self, rested: float) -> None:
        with self._lock:
            for key, kept in list(self._kept.items()):
                if not rested or (not kept.users and time.monotonic() - kept.used >= rested):
                    _close_if_unused(self._kept.pop(key))
            if self._timer:
                self._timer.cancel()
            self._timer = None
            self._wake_later()

    def _wake_later(self) -> None:
        if self._kept and self._timer is None:
            self._timer = threading.Timer(_REST / 2, self.drop, [_REST])
            self._timer.daemon = True
            self._timer.start()


def _close_if_unused(kept: _Kept) -> None:
    if kept.scene and not kept.users:
        kept.scene.close()


_shelves = {os.getpid(): _Shelf()}  # a forked process must not share the positions of its parent's files


def _shelf() -> _Shelf:
    return _shelves.setdefault(os.getpid(), _Shelf())


@contextmanager
def borrowed(image: ImageLike, bands: Bands = None, *, alone: bool = False) -> "Iterator[Scene]":
    """The scene of any picture, for a few reads, whose errors name the file. That of a path is kept open.

    With `alone`, opening it closes those that nobody is using, which suits a job that will not come back to them.
    """
    from pixkin.images.scene import open_scene

    if not isinstance(image, str | os.PathLike):
        with open_scene(image, bands) as scene:
            yield scene
        return
    with naming(image):
        status = os.stat(reachable(path := expanded(image)))
    key = path, tuple(bands or ()), status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
    shelf, sound = _shelf(), False
    kept = shelf.take(key)
    try:
        with kept.opening:
            if kept.scene is None:
                shelf.trim(1 if alone else _MOST_SCENES)
                kept.scene = open_scene(image, bands)
        with naming(image):
            yield kept.scene
        sound = True  # after a failure of the disk, the file must be opened again
    finally:
        shelf.give_back(key, kept, sound=sound)


def close_scenes() -> None:
    """Close the scenes that are kept. One that is being read closes when that ends."""
    _shelf().drop(0)
