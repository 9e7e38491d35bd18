"""Pictures that were sent to search with. They stay in memory, and never join the collection."""

import os
import threading
from dataclasses import dataclass

from pixkin.errors import NotFoundError

_MOST, _MOST_BYTES = 16, 300_000_000  # enough for a few tabs, and for two of the largest that are accepted


@dataclass(frozen=True)
class Upload:
    """An upload's id, and the size of its upright picture."""

    id: str
    width: int
    height: int


class Uploads:
    """The last few uploads."""

    def __init__(self) -> None:
        self._kept: dict[str, tuple[bytes, Upload]] = {}
        self._lock = threading.Lock()

    def add(self, data: bytes, width: int, height: int) -> Upload:
        """Keep a picture, and drop the oldest ones if there are too many."""
        made = Upload(os.urandom(8).hex(), width, height)
        with self._lock:
            self._kept[made.id] = data, made
            while len(self._kept) > _MOST or sum(len(each) for each, _ in self._kept.values()) > _MOST_BYTES:
                del self._kept[next(iter(self._kept))]
        return made

    def get(self, id: str) -> tuple[bytes, Upload]:
        """An upload's bytes and size."""
        if found := self._kept.get(id):
            return found
        raise NotFoundError("That uploaded picture is no longer here. Drop it in again.")
