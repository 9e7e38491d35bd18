"""What results of every kind are made of: paths that know their picture, failures, and lists that say more."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

from pixkin.text import spelled

if TYPE_CHECKING:
    _SystemPath = Path
else:
    _SystemPath = type(Path())  # Path itself can be subclassed only from Python 3.12 on

T = TypeVar("T")
Box: TypeAlias = tuple[int, int, int, int]


class ItemPath(_SystemPath):
    """A `pathlib.Path` that also has the `id` and the `region` of the picture that it names.

    That of a tile stands for the tile wherever a picture is taken, and equals only that of the same tile. The `id`
    is 0 for a tile that is in no collection. ``Path(path)`` is the plain file.
    """

    id: int
    region: Box | None = None  # a path that is made from this one, such as its parent, has none

    @classmethod
    def of(cls, path: bytes, id: int, region: Box | None) -> "ItemPath":
        """The path of an item's file, from the catalog."""
        made = cls(os.fsdecode(path))
        made.id, made.region = id, region
        return made

    def __eq__(self, other: object) -> bool:
        return super().__eq__(other) is True and self.region == getattr(other, "region", None)

    def __hash__(self) -> int:
        return super().__hash__() if self.region is None else hash((super().__hash__(), self.region))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({spelled(self.as_posix(), self.region)!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (os.fspath(self),), vars(self)


@dataclass(frozen=True, slots=True)
class Failure:
    """A file or folder that could not be read, or that something else could not be done with."""

    path: Path
    reason: str


@dataclass(frozen=True, slots=True)
class TileFailure(Failure):
    """One tile that could not be read, in a file whose other tiles may be sound."""

    region: Box


class Page(list[T]):
    """A list that may be only a part of the answer. `total` is the length of the whole."""

    def __init__(self, entries: Iterable[T] = (), total: int = 0) -> None:
        super().__init__(entries)
        self.total = total


class WithSkipped(list[T]):
    """A list that also names the files which had to be left out of it."""

    def __init__(self, entries: Iterable[T] = (), skipped: Iterable[Failure] = ()) -> None:
        super().__init__(entries)
        self.skipped = list(skipped)
