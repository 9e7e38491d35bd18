"""An audit, as the API gives it."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, Self, TypeAlias

from pixkin import Finding
from pixkin.results import Box
from pixkin.text import printable, short_path

Kind: TypeAlias = Literal["leak", "conflict", "mislabelled", "odd", "blurred", "dark", "bright", "blank"]


@dataclass(frozen=True)
class Named:
    """A picture's id, and its file's name with its folder's."""

    id: int
    name: str


@dataclass(frozen=True)
class Flagged(Named):
    """A finding. `other` is the other picture of a leak or a conflict."""

    kind: str
    score: float
    reason: str
    label: str | None
    suggested: str | None
    other: Named | None
    region: Box | None

    @classmethod
    def of(cls, found: Finding) -> Self:
        """Without its paths."""
        other = Named(found.other.id, printable(short_path(found.other))) if found.other else None
        name, reason = printable(short_path(found.path)), printable(found.reason)
        return cls(found.id, name, found.kind, found.score, reason, found.label, found.suggested, other, found.region)


@dataclass(frozen=True)
class Audit:
    """`unchecked` says why some kinds were not looked for. `skipped` counts the files that could not be read."""

    findings: list[Flagged]
    unchecked: dict[str, str]
    skipped: int

    @classmethod
    def of(cls, findings: Iterable[Finding], unchecked: dict[str, str], skipped: int) -> Self:
        """The reply for these findings."""
        return cls(list(map(Flagged.of, findings)), unchecked, skipped)
