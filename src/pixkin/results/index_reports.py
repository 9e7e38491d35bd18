"""What indexing, `info`, `check` and `forget` report."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from pixkin.results.parts import Box, Failure

if TYPE_CHECKING:
    from pixkin.descriptors.protocol import Descriptor


@dataclass(slots=True)
class IndexReport:
    """The image files of the scanned folders, counted by what happened to them.

    `followed` counts the labelled pictures that were edited and kept their labels. `not_followed` names the files
    that no longer show their labelled picture, as far as can be told; each label waits for its picture to turn up.
    After a scan that found changes, `labels_missing` counts the labelled pictures whose files are all missing.

    `excluded` counts the indexed images that are passed over from now on, and `placeholders` those that were left
    because they are only in the cloud. `unread` counts, by kind, the files that may hold pictures but are not read.
    `described_anew` counts those of the unchanged files that new bands or a newer decoder had described again.

    `tiles` counts the tiles that this run described, and `blank_tiles` those that it left out as blank. `retiled`
    counts the files whose tiling has changed. `labels_unused` counts the labels of the whole collection that are not
    learned from, because their tiles or whole pictures are not searched in the present tiling.
    """

    added: int = 0
    changed: int = 0
    moved: int = 0
    missing: int = 0
    unchanged: int = 0
    failed: list[Failure] = field(default_factory=list)
    followed: int = 0
    not_followed: list[Failure] = field(default_factory=list)
    labels_missing: int = 0
    excluded: int = 0
    placeholders: int = 0
    unread: dict[str, int] = field(default_factory=dict)
    described_anew: int = 0
    tiles: int = 0
    blank_tiles: int = 0
    retiled: int = 0
    labels_unused: int = 0


@dataclass(frozen=True, slots=True)
class TiledFolder:
    """How a folder's large pictures are tiled. `side` is in pixels, and is 0 where tiles were turned off."""

    path: Path
    side: int
    level: int | None = None
    microns: float | None = None
    keep_blank: bool = False


@dataclass(frozen=True, slots=True)
class WaitingLabel:
    """A label whose picture is in no known file. `was` is where the picture last was, if that is known."""

    label: str
    was: Path | None
    region: Box | None = None


@dataclass(frozen=True, slots=True)
class Info:
    """The state of a collection. `images` and `missing` count files, and `labels` counts pictures by class.

    `waiting` has the labels whose file now holds something else. They are not used until their picture turns up.
    `excluded` has the patterns that are left out of each folder, and `bands` are those that the user chose.

    `tiled` has the folders for which tiles were chosen. `tiles` counts the tiles that are searched, and `blank_tiles`
    those that were left out. `unused_labels` counts, by class, the labels that the present tiling has no place for.
    `names` are the class names to sort by, each with the text that the model reads. `labels_missing` of the `labels`
    are of missing files.
    """

    path: Path
    format: int
    descriptor: str
    folders: list[Path]
    images: int
    missing: int
    labels: dict[str, int]
    bytes: int
    failed: list[Failure]
    waiting: list[WaitingLabel]
    excluded: dict[str, list[str]]
    bands: list[int]
    revision: int
    tiled: list[TiledFolder]
    tiles: int
    blank_tiles: int
    unused_labels: dict[str, int]
    names: dict[str, str]
    labels_missing: int


@dataclass(frozen=True, slots=True)
class WordNeeds:
    """What it takes to add the model for words. `descriptor` is the collection's own with that model.

    `installed` and `download_bytes` are as in `pixkin.requirements`. `described` pictures are done from a change that
    was interrupted. The `left` ones take roughly `seconds` on all cores, if those are as fast as the benchmarks'.
    """

    descriptor: "Descriptor"
    installed: bool
    download_bytes: int
    described: int
    left: int
    seconds: float


@dataclass(frozen=True, slots=True)
class Problem:
    """Something that the last scan could not find or read.

    `kind` is "missing" for an indexed folder whose pictures have all gone; "folder", "file" or "tile" for one that
    cannot be read; and "unfinished" for a picture of which only some tiles have been read so far.
    """

    kind: str
    path: Path
    reason: str


@dataclass(frozen=True, slots=True)
class CheckReport:
    """`problems` remain; `repaired` were mended."""

    ok: bool
    problems: list[str]
    repaired: list[str]


@dataclass(frozen=True, slots=True)
class Forgotten:
    """How many image files, labels and marks `forget` drops. `change` is its number in the history, if any."""

    files: int
    labels: int
    marks: int = 0
    change: int | None = None
