"""What a collection's methods return. The command line's --json prints these fields."""

from dataclasses import dataclass, field
from pathlib import Path

from pixkin.factors.hyperparameters import Settings


@dataclass(frozen=True, slots=True)
class Failure:
    """A file or folder that could not be read."""

    path: Path
    reason: str


@dataclass(slots=True)
class IndexReport:
    """The image files of the scanned folders, counted by what happened to them."""

    added: int = 0
    changed: int = 0
    moved: int = 0
    missing: int = 0
    unchanged: int = 0
    failed: list[Failure] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class Match:
    """`similarity` is 1 for the same picture. `label` is the one that the user gave, if any."""

    path: Path
    similarity: float
    label: str | None


@dataclass(frozen=True, slots=True)
class Info:
    path: Path
    format: int
    descriptor: str
    folders: list[Path]
    images: int
    missing: int
    labels: dict[str, int]
    bytes: int
    failed: list[Failure]


@dataclass(frozen=True, slots=True)
class CheckReport:
    """`problems` remain; `repaired` were mended."""

    ok: bool
    problems: list[str]
    repaired: list[str]


@dataclass(frozen=True, slots=True)
class Forgotten:
    """How many image files, and how many labels, `forget` drops."""

    files: int
    labels: int


@dataclass(frozen=True, slots=True)
class Prediction:
    """`label` is always the best taught class. `known` is false if the image resembles none of them.

    `path` is None for an image that was given as bytes or pixels.
    """

    path: Path | None
    label: str
    confidence: float
    known: bool


@dataclass(frozen=True, slots=True)
class LabelReport:
    """How many pictures were labelled and cleared, and why any were skipped."""

    labelled: int
    cleared: int
    skipped: list[str]


@dataclass(frozen=True, slots=True)
class LearnReport:
    """`classes` counts the labels. `accuracy` is cross-validated on them, and None where they are too few."""

    classes: dict[str, int]
    accuracy: float | None
    settings: Settings
    advice: list[str]


@dataclass(frozen=True, slots=True)
class Group:
    """Copies of one picture, `exact` to the byte or near. `best` is the first path: the most pixels, then bytes."""

    paths: list[Path]
    exact: bool
    best: Path


@dataclass(frozen=True, slots=True)
class Exported:
    """`count` is of rows or of files."""

    path: Path
    count: int
    skipped: list[Failure]
