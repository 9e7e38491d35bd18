"""Decisions that depend on a whole picture's samples, kept so that all its parts are shown alike."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

T = TypeVar("T")


class Choices:
    """Such decisions by name: the stretch of deep samples, whether a band is opacity, and the like.

    `settle` is called before any of them is looked at. It may fill `made` from a sample of the whole picture.
    """

    def __init__(
        self, made: dict[str, Any] | None = None, settle: Callable[[], object] = lambda: None, part: str = ""
    ) -> None:
        self._made, self._settle, self._part = {} if made is None else made, settle, part

    def get(self, name: str, decide: Callable[[], T]) -> T:
        """The decision of this name. If there is none yet, `decide` makes it."""
        self._settle()
        if (key := f"{self._part}/{name}") not in self._made:
            self._made.setdefault(key, decide())
        return cast(T, self._made[key])

    def of(self, part: object) -> "Choices":
        """The decisions about one part, such as a channel."""
        return Choices(self._made, self._settle, f"{self._part}/{part}")
