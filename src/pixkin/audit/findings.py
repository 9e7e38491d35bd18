"""What an audit returns."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from pixkin.paths import as_path
from pixkin.results import Box, Failure, ItemPath
from pixkin.store.items import Record
from pixkin.text import counted

FAULTS = ("blurred", "dark", "bright", "blank")
KINDS = ("leak", "conflict", "mislabelled", "odd", *FAULTS)  # in the order of the list
LISTED_FROM = 0.5  # the score from which a finding is listed by default


@dataclass(frozen=True, slots=True)
class Finding:
    """Something that is likely wrong with one file, or one tile.

    Attributes
    ----------
    id : int
    path : Path
    kind : {"leak", "conflict", "mislabelled", "odd", "blurred", "dark", "bright", "blank"}
    score : float
        From 0 to 1, and the higher the worse. For "mislabelled" it is the estimated chance that the label is wrong.
        For the other kinds it only orders the findings.
    reason : str
        What was seen, in plain words.
    label : str or None
        The label that the picture has.
    suggested : str or None
        For "mislabelled", the likely right label. For "conflict", the label of the other copy.
    other : ItemPath or None
        For "leak" and "conflict", the other picture: a path that also has an `id`.
    region : (x, y, width, height) or None
    """

    id: int
    path: Path
    kind: str
    score: float
    reason: str
    label: str | None = None
    suggested: str | None = None
    other: ItemPath | None = None
    region: Box | None = None

    @classmethod
    def of(
        cls, file: Record, kind: str, score: float, why: str, suggested: str | None = None, other: Record | None = None
    ) -> "Finding":
        """A finding about a file of the catalog."""
        path, beside = as_path(file.path), other.item_path if other else None
        return cls(file.item, path, kind, float(score), why, file.label, suggested, beside, file.region)


class Findings(list[Finding]):
    """The findings of an audit, kind by kind, and within a kind the worst first.

    Attributes
    ----------
    pictures : int
        How many files were audited.
    tiles : int
        How many tiles those hold.
    unchecked : dict
        For each kind that was asked for and could not be looked for, the reason.
    skipped : list of Failure
        The files that could not be read, whether by `index` or for a closer look.
    outside_split : list of Path
        The folders that stand beside the parts of a split, but whose names say no part. No leak is sought in them.
    """

    def __init__(
        self,
        found: Iterable[Finding] = (),
        pictures: int = 0,
        unchecked: Mapping[str, str] | None = None,
        skipped: Iterable[Failure] = (),
        outside_split: Iterable[Path] = (),
        tiles: int = 0,
    ) -> None:
        super().__init__(sorted(found, key=lambda each: (KINDS.index(each.kind), -each.score, each.path)))
        self.pictures, self.unchecked, self.outside_split = pictures, dict(unchecked or {}), list(outside_split)
        self.skipped = sorted({each.path: each for each in skipped}.values(), key=lambda each: each.path)
        self.tiles = tiles

    @property
    def audited(self) -> str:
        """Such as "3 pictures, with 1,200 tiles"."""
        return counted(self.pictures, "picture") + (f", with {counted(self.tiles, 'tile')}" if self.tiles else "")
