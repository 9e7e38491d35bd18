"""The factor map: a collection's images and attributes in one space."""

from dataclasses import dataclass
from itertools import compress
from pathlib import Path

import numpy as np

from pixkin.arrays import Floats, Ints
from pixkin.descriptors import value_names
from pixkin.descriptors.protocol import named_values, strongest
from pixkin.errors import InputError
from pixkin.factors.search_space import Analysis, analyse
from pixkin.paths import as_path
from pixkin.progress import Progress
from pixkin.search.space import Space, read_in_parts
from pixkin.store.catalog import Catalog

MOST_AXES = 48
_NAMED, _PICTURED = 5, 6


@dataclass(frozen=True)
class End:
    """What lies at one end of an axis: the attributes that contribute most, and the outermost images."""

    attributes: list[str]
    images: list[Path]


@dataclass(frozen=True)
class Axis:
    """`share` is of the total inertia."""

    number: int
    inertia: float
    share: float
    low: End
    high: End


@dataclass(frozen=True)
class Attribute:
    """The lists go by axis. `twin` names an attribute so like this one that this could be dropped."""

    name: str
    mass: float
    coordinates: list[float]
    contributions: list[float]
    squared_cosines: list[float]
    twin: str | None
    typical: Path


@dataclass(frozen=True)
class Placed:
    """An image on the map, with the attribute nearest it."""

    path: Path
    label: str | None
    coordinates: list[float]
    contributions: list[float]
    squared_cosines: list[float]
    attribute: str | None


@dataclass(frozen=True)
class FactorMap:
    """`images` are those that the analysis was fitted on: all of them, or a fair sample of `total`."""

    axes: list[Axis]
    attributes: list[Attribute]
    images: list[Placed]
    total: int


def fitted_analysis(catalog: Catalog, space: Space | None, count: int | float) -> tuple[Analysis, Ints, Floats]:
    """The analysis with `count` axes, or that share of the inertia; its contents; and their descriptors."""
    if not 0 < count <= MOST_AXES or (count > 1 and count % 1):
        raise InputError(f"Ask for 1 to {MOST_AXES} factors, or a share of the inertia under 1, not {count}.")
    contents = space.sample if space else np.zeros(0, np.int64)
    if len(contents) < 3:
        raise InputError("A factor map needs three or more different images. Add some with: pixkin index FOLDER")
    values = catalog.values(contents)
    analysis = analyse(values, catalog.descriptor.blocks, MOST_AXES)
    if len(analysis.eigenvalues) < 2:
        raise InputError("The images are too much alike for a factor map.")
    kept = analysis.solution.enough_for(count) if count < 1 else int(count)
    return analysis.first(max(2, kept)), contents, values


def coordinates(space: Space, analysis: Analysis, contents: Ints, progress: Progress) -> Floats:
    """The places of any contents, as supplementary rows."""
    placed = np.empty((len(contents), len(analysis.eigenvalues)), np.float32)
    for positions, values in read_in_parts(space.read, contents, "Placing images", progress):
        placed[positions] = analysis.place(values)
    return placed


def factor_map(catalog: Catalog, space: Space | None, count: int | float) -> FactorMap:
    analysis, contents, values = fitted_analysis(catalog, space, count)
    files = catalog.files.one_each(contents)
    values = values[np.isin(contents, [file.content for file in files])]  # a writer may have taken some meanwhile
    solution, table, names = analysis.solution, analysis.table(values), value_names(catalog.descriptor)
    paths, rows, columns = [as_path(file.path) for file in files], solution.rows(table), solution.columns
    named = named_values(catalog.descriptor)
    contributions, twins = solution.column_contributions, solution.redundant_columns()

    def end(axis: int, sign: int) -> End:
        strength = contributions[:, axis] * (sign * columns[:, axis] > 0)
        leading = [names[index] for index in strongest(catalog.descriptor, strength, _NAMED)]
        outermost = np.argsort(-sign * rows[:, axis], kind="stable")[: min(_PICTURED, len(rows) // 2)]
        return End(leading, [paths[index] for index in outermost])

    def listed(table: Floats) -> list[list[float]]:
        rounded: list[list[float]] = table.astype(float).round(6).tolist()
        return rounded

    axes = [
        Axis(axis + 1, float(inertia), float(inertia / solution.total_inertia), end(axis, -1), end(axis, 1))
        for axis, inertia in enumerate(solution.eigenvalues)
    ]
    attributes = map(
        Attribute,
        names,
        solution.masses.tolist(),
        listed(columns),
        listed(contributions),
        listed(solution.column_squared_cosines),
        (names[twins[index]] if index in twins else None for index in range(len(names))),
        (paths[index] for index in (rows @ solution.standard.T).argmax(axis=0)),
    )
    images = map(
        Placed,
        paths,
        (file.label for file in files),
        listed(rows),
        listed(solution.row_contributions(table)),
        listed(solution.row_squared_cosines(table)),
        (names[index] if named[index] else None for index in solution.nearest_columns(rows, 1)[:, 0]),
    )
    return FactorMap(axes, list(compress(attributes, named)), list(images), catalog.files.count())
