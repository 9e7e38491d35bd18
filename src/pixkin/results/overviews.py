"""The collection as a whole: the branches of its tree, the factor map and the layout."""

from dataclasses import dataclass
from pathlib import Path

from pixkin.results.parts import Box, ItemPath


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
