"""The library's results as the API sends them: pictures by id, and paths as text that is safe to show."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from pixkin import results
from pixkin.results import Item, LabelReport, Landmark, Match
from pixkin.text import printable
from pixkin.web.file_keys import key_of
from pixkin.web.jobs import Activity

_PATHS_SHOWN, _COPIES_SHOWN, _ENDS_SHOWN = 20, 12, 3

BINARY = {"schema": {"type": "string", "format": "binary"}}  # how OpenAPI describes a body of bytes


@dataclass(frozen=True)
class Card:
    """A picture in a list. `score` is a similarity or a confidence, where the list has one.

    `region` is x, y, width and height: a tile's place, or the part of a source that the example shows.
    Exact copies share an `id`, and `file` tells which of them this is.
    """

    id: int
    file: str
    name: str
    label: str | None
    score: float | None = None
    taken: datetime | None = None
    region: results.Box | None = None


@dataclass(frozen=True)
class Cards:
    """Some of `total` pictures. `skipped` counts the files that a search by source could not compare."""

    total: int
    items: list[Card]
    skipped: int = 0

    @classmethod
    def of(cls, items: Iterable[Item], total: int, *, confidences: bool = False, skipped: int = 0) -> "Cards":
        """A match's score is its similarity. With `confidences`, a prediction's is its confidence."""

        def score(item: Item) -> float | None:
            if isinstance(item, Match):
                return item.similarity
            return item.prediction.confidence if confidences and item.prediction else None

        cards = [
            Card(i.id, key_of(i.path), printable(i.path.name), i.label, score(i), i.taken, i.region) for i in items
        ]
        return cls(total, cards, skipped)


@dataclass(frozen=True)
class Detail:
    """One picture with its first few files. `predicted` is null, beside a `confidence`, if it is like no class.

    A tile has a `region`, and `whole` is the id of the picture that it is a part of, whose `width` and `height` these
    are. That picture has a number of `tiles`, and no label of its own.
    """

    id: int
    paths: list[str]
    width: int
    height: int
    bytes: int
    taken: datetime | None
    camera: str | None
    label: str | None
    predicted: str | None
    confidence: float | None
    region: tuple[int, ...] | None
    whole: int
    tiles: int

    @classmethod
    def of(cls, files: Sequence[Item], whole: int, tiles: int, first: str | None) -> "Detail":
        """`files` are those of one picture. That with the key `first` leads."""
        files = sorted(files, key=lambda file: key_of(file.path) != first)
        item, paths = files[0], [printable(file.path) for file in files[:_PATHS_SHOWN]]
        guess = item.prediction
        predicted, confidence = (guess.label if guess.known else None, guess.confidence) if guess else (None, None)
        facts = item.width, item.height, item.size, item.taken, item.camera, item.label
        return cls(item.id, paths, *facts, predicted, confidence, item.region, whole, tiles)


@dataclass(frozen=True)
class Tiles:
    """The tiles of one picture as columns, for an overlay. `predicted` is null for one that is like no class."""

    ids: list[int]
    regions: list[tuple[int, ...]]
    labels: list[str | None]
    predicted: list[str | None]
    confidences: list[float | None]

    @classmethod
    def of(cls, items: Iterable[Item]) -> "Tiles":
        """Those of these items that are tiles."""
        found = cls([], [], [], [], [])
        for item in items:
            if item.region:
                guess = item.prediction
                found.ids.append(item.id)
                found.regions.append(item.region)
                found.labels.append(item.label)
                found.predicted.append(guess.label if guess and guess.known else None)
                found.confidences.append(guess.confidence if guess else None)
        return found


@dataclass(frozen=True)
class FolderName:
    """A folder to filter by."""

    id: int
    name: str


@dataclass(frozen=True)
class Relabelled:
    """`count` pictures changed, of which `replaced` had another label. `undo` is the change's number, if any did.

    `notes` are for the user, such as that a new class is nearly the same as an old one.
    """

    count: int
    replaced: int
    undo: int | None
    notes: list[str]

    @classmethod
    def of(cls, report: LabelReport) -> "Relabelled":
        """Pictures that had the label already are not counted."""
        count = report.labelled - report.unchanged + report.cleared
        return cls(count, report.replaced, report.change, list(map(printable, report.notes)))


@dataclass(frozen=True)
class Standing:
    """How some pictures stand now: the ids of those with each label, and of those that have `gone`."""

    labels: dict[str, list[int]]
    gone: list[int]

    @classmethod
    def of(cls, ids: Iterable[int], labels: Mapping[int, str | None]) -> "Standing":
        """`labels` are those of the pictures that are there."""
        found = cls({}, [id for id in ids if id not in labels])
        for id, label in labels.items():
            if label is not None:
                found.labels.setdefault(label, []).append(id)
        return found


@dataclass(frozen=True)
class BranchIds:
    """A node of the tree, with its `typical` pictures by id.

    `attributes` compare it with the whole collection, and `distinctions` with the other branches of the reply. `name`
    is null unless it is sure. `digest` stands for exactly its pictures.
    """

    code: str
    size: int
    typical: list[int]
    labels: dict[str, int]
    attributes: list[str]
    distinctions: list[str]
    name: str | None
    digest: str
    title: str

    @classmethod
    def of(cls, branch: results.Branch) -> "BranchIds":
        """The same branch."""
        ids = [path.id for path in branch.typical]
        return cls(
            branch.code,
            branch.size,
            ids,
            branch.labels,
            branch.attributes,
            branch.distinctions,
            branch.name,
            branch.digest,
            branch.title,
        )


@dataclass(frozen=True)
class AxisIds:
    """A factor, with the leading attribute and the ids of the outermost pictures at each end."""

    share: float
    low_name: str | None
    high_name: str | None
    low: list[int]
    high: list[int]

    @classmethod
    def of(cls, axis: results.Axis) -> "AxisIds":
        """The same axis."""
        low_name, high_name = (next(iter(end.attributes), None) for end in (axis.low, axis.high))
        low, high = ([path.id for path in end.images[:_ENDS_SHOWN]] for end in (axis.low, axis.high))
        return cls(axis.share, low_name, high_name, low, high)


@dataclass(frozen=True)
class PlaneIds:
    """All the pictures on a plane, or a sample of `total`. `groups` index `legend`, and are -1 for none.

    `typical` has the id of a picture of each group, and `codes` their codes if they are branches. `landmarks` and the
    `ends` (left, right, bottom, top) are plain words that compare the pictures there with the median one.
    """

    total: int
    ids: list[int]
    x: list[float]
    y: list[float]
    groups: list[int]
    legend: list[str]
    codes: list[str]
    typical: list[int]
    axes: list[AxisIds]
    attributes: list[Landmark]
    landmarks: list[Landmark]
    ends: list[str]

    @classmethod
    def of(cls, plane: results.Plane) -> "PlaneIds":
        """The same plane."""
        axes = list(map(AxisIds.of, plane.axes))
        groups = plane.groups, plane.legend, plane.codes, plane.typical
        words = plane.attributes, plane.landmarks, plane.ends
        return cls(plane.total, plane.ids, plane.x, plane.y, *groups, axes, *words)


@dataclass(frozen=True)
class Copy:
    """One file of a group. `differences` say how it differs from the best, and a `spare` one could be deleted."""

    id: int
    file: str
    path: str
    width: int
    height: int
    bytes: int
    taken: datetime | None
    modified: datetime
    differences: list[str]
    spare: bool

    @classmethod
    def of(cls, member: results.Member) -> "Copy":
        """The same file."""
        facts = member.size, member.taken, member.modified, member.differences, member.spare
        return cls(member.id, key_of(member.path), printable(member.path), member.width, member.height, *facts)


@dataclass(frozen=True)
class Copies:
    """The first few of a group's `count` files, the best first, or in a `related` group the likeliest source."""

    exact: bool
    count: int
    files: list[Copy]
    related: bool = False

    @classmethod
    def of(cls, group: results.Group) -> "Copies":
        """The same group."""
        return cls(group.exact, len(group.members), list(map(Copy.of, group.members[:_COPIES_SHOWN])), group.related)


@dataclass(frozen=True)
class CopiesPage:
    """Some of `total` groups. While `working` is set, they are being looked for, and there are none to show.

    `spare_bytes` is the space to be won in all the groups. `skipped` counts the files that could not be compared.
    """

    total: int
    groups: list[Copies]
    working: Activity | None
    spare_bytes: int = 0
    skipped: int = 0
