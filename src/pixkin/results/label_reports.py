"""What a change of labels or marks did, and the history of those changes."""

from dataclasses import dataclass, field
from datetime import datetime


@dataclass(frozen=True, slots=True)
class LabelReport:
    """What a change of labels did, in pictures.

    `labelled` now have the label that was asked for. Of those, `replaced` had another and `unchanged` had it already.
    `cleared` lost theirs. `skipped` says why any were left out. `change` is the number to `undo`, or None if nothing
    changed. `notes` say what the user should check about how the labels were read.
    """

    labelled: int
    cleared: int
    skipped: list[str]
    replaced: int
    unchanged: int
    change: int | None
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class MarkReport:
    """How many pairs were newly marked as different, and the number to `undo` that by, or None if none was."""

    marked: int
    change: int | None


@dataclass(frozen=True, slots=True)
class Change:
    """One entry of the history. `kind` is "label", "rename", "names", "different", "forget" or "undo".

    `count` is of the labels or marks that it changed. `undoes` is the change that an undo took back.
    """

    id: int
    time: datetime
    kind: str
    summary: str
    count: int
    undoes: int | None
    undone: bool


@dataclass(frozen=True, slots=True)
class UndoReport:
    """What undoing the change `undid`, which had this `summary`, did.

    `restored` labels and marks are as they were before it; for `replaced` of them, that took another label off.
    `kept` were left alone, since a later change had set them. `waiting` more labels than before are not in use, since
    their pictures are in no known file. `change` is the number of the undo itself, or None if there was nothing to take
    back.
    """

    undid: int
    summary: str
    restored: int
    replaced: int
    kept: int
    waiting: int
    change: int | None
