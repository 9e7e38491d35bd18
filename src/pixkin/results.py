"""What a collection's methods return. The command line's --json prints these fields.

A picture goes by the `id` of its item. An id outlives moves, is shared by exact copies and is never used again, and
any method that takes a path takes an id too. A `region` is (x, y, width, height) in pixels of the upright picture at
full size, or None for all of it.
"""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

from pixkin.arrays import Pixels
from pixkin.factors.hyperparameters import Settings
from pixkin.text import spelled

if TYPE_CHECKING:
    from pixkin.descriptors.protocol import Descriptor

    _SystemPath = Path
else:
    _SystemPath = type(Path())  # Path itself can be subclassed only from Python 3.12 on

T = TypeVar("T")
Box: TypeAlias = tuple[int, int, int, int]

DIGITS = 4  # of a confidence, and of a tile's similarity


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


class _WithSkipped(list[T]):
    """A list that also names the files which had to be left out of it."""

    def __init__(self, entries: Iterable[T] = (), skipped: Iterable[Failure] = ()) -> None:
        super().__init__(entries)
        self.skipped = list(skipped)


# Pictures


@dataclass(frozen=True, slots=True)
class Prediction:
    """`label` is always the best class. `known` is false if the image resembles none of them.

    `path` is None for an image that was given as bytes or pixels, and `id` for one that is not in the collection.
    """

    path: Path | None
    label: str
    confidence: float
    known: bool
    id: int | None = field(default=None, compare=False)
    region: Box | None = None


class Predictions(_WithSkipped[Prediction]):
    """A list of predictions. `skipped` has the files in a given folder that could not be read."""


@dataclass(frozen=True, slots=True)
class Item:
    """A picture of the collection, in one of its files.

    `width` and `height` are those of the whole upright picture, and `size` is the file's, in bytes. `taken` is the
    camera's local time of capture, if the file states it. `label` is the one that the user gave, and only a picture
    without one has a `prediction`. A `missing` file was not there at the last scan.
    """

    id: int = field(compare=False)  # it depends on the order in which files were indexed
    path: Path
    region: Box | None
    width: int
    height: int
    size: int
    taken: datetime | None
    camera: str | None
    frames: int | None
    bands: int | None
    missing: bool
    label: str | None
    prediction: Prediction | None


@dataclass(frozen=True, slots=True)
class Match(Item):
    """An item that a search found. `similarity` is to the nearest example, and 1 for the same picture.

    In a search with text it is the cosine with the text instead, which is small even for a right match.

    In a search by source, `region` is the part of this picture that the example shows.
    """

    similarity: float


class Matches(_WithSkipped[Match]):
    """A list of matches. `skipped` has the indexed files that a search by source needed, but could not read."""


@dataclass(frozen=True, slots=True)
class Folder:
    """A folder that holds indexed files. `name` is its path from the indexed folder down. `under` takes the `id`."""

    id: int
    path: Path
    name: str


# Indexing and upkeep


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
    `names` are the class names to sort by, each with the text that the model reads.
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


# Labels and their history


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
    """One entry of the history. `kind` is "label", "rename", "different", "forget" or "undo".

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


# Learning


@dataclass(frozen=True, slots=True)
class LearnReport:
    """What was learned from the labels, and what to expect of it.

    Attributes
    ----------
    classes : dict of str to int
        The number of labels in each class.
    accuracy : float or None
        Cross-validated on the labels; None where they are too few. Labels are seldom a fair sample, so see `expected`.
    settings : Settings
    advice : list of str
    expected : float or None
        The share of the unlabelled pictures whose prediction is expected to be right, untaught kinds included.
        It is None if every picture has a label, and so are `expected_range` and `more_labels_help`.
    expected_range : (float, float) or None
        Holds the true share about five times in six.
    confused : list of (str, str)
        The pairs of classes that are taken for each other, worst first.
    more_labels_help : bool or None
    """

    classes: dict[str, int]
    accuracy: float | None
    settings: Settings
    advice: list[str]
    expected: float | None
    expected_range: tuple[float, float] | None
    confused: list[tuple[str, str]]
    more_labels_help: bool | None


@dataclass(frozen=True, slots=True)
class ClassCount:
    """How many pictures have this label, and how many others are predicted to have it."""

    name: str
    labelled: int
    predicted: int


@dataclass(frozen=True, slots=True)
class Classes:
    """`unknown` counts the pictures that are like no class. `names` are the class names that were given, each with
    the text that the model reads. The rest is as in `LearnReport`."""

    classes: list[ClassCount]
    unknown: int
    accuracy: float | None
    expected: float | None
    expected_range: tuple[float, float] | None
    confused: list[tuple[str, str]]
    more_labels_help: bool | None
    names: dict[str, str]


# Copies


@dataclass(frozen=True, slots=True)
class Member(Item):
    """A file in a group of copies, without its prediction.

    `differences` say in words how it differs from the best. If it is `spare`, the best holds all of its picture, and
    deleting it would win `spare_bytes`: its size, or nothing for a link. `modified` is when it was last written.
    """

    modified: datetime
    differences: list[str]
    spare: bool
    spare_bytes: int


@dataclass(frozen=True, slots=True)
class Group:
    """Copies of one picture, `exact` to the byte or near. `best` is the first path, which holds all of the others.

    `members` has an entry for each of the `paths`. A `related` group holds versions of one photograph instead: it is
    never exact, `best` is only their likeliest source, and none of them is spare.
    """

    paths: list[ItemPath]
    exact: bool
    best: ItemPath
    members: list[Member]
    related: bool = False

    @property
    def title(self) -> str:
        """Such as "3 near copies"."""
        kind = "related pictures" if self.related else "exact copies" if self.exact else "near copies"
        return f"{len(self.paths)} {kind}"

    @property
    def roles(self) -> list[str]:
        """A word or two for each member: "best", "spare" or "keep"; or else "likely source" or "related"."""
        if self.related:
            return ["likely source", *["related"] * (len(self.members) - 1)]
        return ["best", *("spare" if member.spare else "keep" for member in self.members[1:])]


class Groups(_WithSkipped[Group]):
    """A list of groups. `skipped` has the files that may have copies but could not be compared."""

    @property
    def spare_bytes(self) -> int:
        """The space that deleting every spare file would win."""
        return sum(member.spare_bytes for group in self for member in group.members)


class SparePaths(_WithSkipped[ItemPath]):
    """Paths that could all be deleted, which would win `spare_bytes`. `skipped` is as in `Groups`."""

    def __init__(self, entries: Iterable[ItemPath] = (), skipped: Iterable[Failure] = (), spare_bytes: int = 0) -> None:
        super().__init__(entries, skipped)
        self.spare_bytes = spare_bytes


@dataclass(frozen=True, slots=True, eq=False)
class Difference:
    """How two pictures differ where they overlap, in levels from 0 to 255, by the colour that differs most.

    Attributes
    ----------
    transform : 3 x 3 nested list
        Takes (x, y, 1) in the first picture's pixels, measured from its top left corner, to the second's.
    covered : (float, float)
        The share of each picture that the overlap takes.
    scale : float
        The share of the finer picture's size at which they were compared. Below 1, its finest detail was not.
    largest : int
        The largest difference.
    differing : float
        The share of the overlap that differs clearly, which is by 32 levels or more.
    spots : list of (x, y, width, height)
        Boxes in the first picture around the 20 largest places that do.
    levels : masked array of uint8
        A map of the first picture, with up to 2,048 pixels a side. Each has the largest difference among those that it
        stands for, and is masked outside the overlap.
    """

    transform: list[list[float]]
    covered: tuple[float, float]
    scale: float
    largest: int
    differing: float
    spots: list[Box]
    levels: Pixels


@dataclass(frozen=True, slots=True)
class Comparison:
    """Two pictures are `identical` if all their samples are the same. Nothing else here says that they do not differ.

    `difference` is None if they cannot be aligned. It is of the pictures as they are shown, and `unseen` names what
    else the files hold, such as the transparency.
    """

    identical: bool
    unseen: list[str]
    difference: Difference | None


# The tree and the maps


@dataclass(frozen=True, slots=True)
class Branch:
    """A node of the cluster tree. `size` counts different pictures, and `labels` its commonest labels.

    `name` says what most of its pictures show, or is None if that is not sure. `attributes` say how at least three in
    four of them differ from the collection's median picture. Both are the same wherever the branch is seen.
    `distinctions` add how it differs from the other branches of the same cut. `digest` stands for exactly these
    pictures, whereas `code` may name others once files have come or gone. `title` is the fewest of those words that
    tell it from the other branches of the cut.
    """

    code: str
    size: int
    variance: float
    typical: list[ItemPath]
    labels: dict[str, int]
    attributes: list[str]
    distinctions: list[str]
    name: str | None
    digest: str
    title: str = ""


@dataclass(frozen=True, slots=True)
class End:
    """What lies at one end of an axis: the attributes that contribute most, and the outermost images."""

    attributes: list[str]
    images: list[ItemPath]


@dataclass(frozen=True, slots=True)
class Axis:
    """One factor, counted from 1. `share` is of the total inertia."""

    number: int
    inertia: float
    share: float
    low: End
    high: End


@dataclass(frozen=True, slots=True)
class Attribute:
    """One value of the descriptor on the factor map. The lists go by axis.

    `twin` names an attribute so like this one that this could be dropped.
    """

    name: str
    mass: float
    coordinates: list[float]
    contributions: list[float]
    squared_cosines: list[float]
    twin: str | None
    typical: ItemPath


@dataclass(frozen=True, slots=True)
class Placed:
    """An image on the factor map, with the attribute nearest it. The lists go by axis."""

    id: int
    path: Path
    label: str | None
    coordinates: list[float]
    contributions: list[float]
    squared_cosines: list[float]
    attribute: str | None
    region: Box | None = None


@dataclass(frozen=True, slots=True)
class FactorMap:
    """`images` are those that the analysis was fitted on: all of them, or a fair sample of `total`."""

    axes: list[Axis]
    attributes: list[Attribute]
    images: list[Placed]
    total: int


@dataclass(frozen=True, slots=True)
class Landmark:
    """The place on a plane of an attribute, or of the pictures that some words describe."""

    name: str
    x: float
    y: float


@dataclass(frozen=True, slots=True)
class Point:
    """A picture's place in the layout. Only nearness has a meaning: the axes and their units have none."""

    id: int
    path: Path
    x: float
    y: float
    label: str | None
    region: Box | None = None


@dataclass(frozen=True, slots=True)
class Plane:
    """Pictures on two factors or in the layout, as columns: all of them, or a fair sample of `total`.

    `groups` has each picture's position in `legend`, or -1, and `typical` the id of a typical picture of each group.
    Where the groups are branches, `legend` has their titles and `codes` their codes. `axes` describes every factor that
    can be chosen. `landmarks` say in plain words how parts of the plane differ from the median picture, and `ends` say
    so of its left, right, bottom and top. The layout has no `axes`, `attributes` or `ends`.
    """

    total: int
    ids: list[int]
    x: list[float]
    y: list[float]
    groups: list[int]
    legend: list[str]
    codes: list[str]
    typical: list[int]
    axes: list[Axis]
    attributes: list[Landmark]
    landmarks: list[Landmark]
    ends: list[str]


# Explanations and exports


@dataclass(frozen=True, slots=True)
class Share:
    """How much something adds to the similarity of two images. It is negative if it sets them apart."""

    name: str
    share: float


@dataclass(frozen=True, slots=True)
class Explanation:
    """The shares of `themes` add up to `similarity`, which is that of a `Match`, and so do those of `blocks`.

    The three lists of single values are: what both images have much of, and what only the one or the other has.
    """

    similarity: float
    summary: str
    themes: list[Share]
    blocks: list[Share]
    shared: list[Share]
    only_first: list[Share]
    only_second: list[Share]


@dataclass(frozen=True, slots=True)
class Exported:
    """`count` is of rows, of files or of a model's classes. `path` is None for a stream."""

    path: Path | None
    count: int
    skipped: list[Failure]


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
