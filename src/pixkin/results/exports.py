"""What an export returns, as a file or as bytes."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from pixkin.results.parts import Failure


@dataclass(frozen=True, slots=True)
class Exported:
    """`count` is of rows, of files or of a model's classes. `path` is None for a stream.

    `notes` say what to know before relying on it, such as the classes that a part of a split lacks.
    """

    path: Path | None
    count: int
    skipped: list[Failure]
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class Package:
    """An export as bytes. Iterating gives them piece by piece, from the start each time.

    `name` suits its file, and `count` is as in `Exported`. `skipped` has what is known to be left out.
    """

    name: str
    count: int
    skipped: list[Failure]
    _pieces: Callable[[], Iterator[bytes]] = field(repr=False)

    def __iter__(self) -> Iterator[bytes]:
        return self._pieces()
