"""Groups of copies, and the comparison of two pictures."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from pixkin.arrays import Pixels
from pixkin.results.parts import Box, Failure, ItemPath, WithSkipped
from pixkin.results.pictures import Item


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


class Groups(WithSkipped[Group]):
    """A list of groups. `skipped` has the files that may have copies but could not be compared."""

    @property
    def spare_bytes(self) -> int:
        """The space that deleting every spare file would win."""
        return sum(member.spare_bytes for group in self for member in group.members)


class SparePaths(WithSkipped[ItemPath]):
    """Paths that could all be deleted, which would win `spare_bytes`. `skipped` is as in `Groups`."""

    def __init__(self, entries: Iterable[ItemPath] = (), skipped: Iterable[Failure] = (), spare_bytes: int = 0) -> None:
        super().__init__(entries, skipped)
        self.spare_bytes = spare_bytes


@dataclass(frozen=True, slots=True, eq=False)
class DifferenceMeasures:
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
    """

    transform: list[list[float]]
    covered: tuple[float, float]
    scale: float
    largest: int
    differing: float
    spots: list[Box]


@dataclass(frozen=True, slots=True, eq=False)
class Difference(DifferenceMeasures):
    """Those measures, and a map of the differences.

    Attributes
    ----------
    levels : masked array of uint8
        A map of the first picture, with up to 2,048 pixels a side. Each has the largest difference among those that it
        stands for, and is masked outside the overlap.
    """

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
