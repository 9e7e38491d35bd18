"""The packages that wait to be downloaded."""

import itertools
import threading

from pixkin.errors import NotFoundError
from pixkin.results import Package

_KEPT = 8  # each is fetched a moment after it is made, and a table is held in memory


class Packages:
    """The latest few, by number."""

    def __init__(self) -> None:
        self._kept: dict[int, Package] = {}
        self._numbers, self._lock = itertools.count(1), threading.Lock()

    def add(self, package: Package) -> int:
        """Keep one, and return its number."""
        with self._lock:
            self._kept[number := next(self._numbers)] = package
            self._kept.pop(number - _KEPT, None)
        return number

    def get(self, number: int) -> Package:
        """Raises NotFoundError if it is not kept."""
        if (package := self._kept.get(number)) is None:
            raise NotFoundError("That download is no longer ready. Ask for it again.")
        return package
