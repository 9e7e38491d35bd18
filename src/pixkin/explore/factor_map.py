"""The factor map: a collection's images and attributes in one space, as in the second paper."""

from itertools import compress

import numpy as np

from pixkin import checks
from pixkin.arrays import Floats, Ints
from pixkin.bounds import MOST_AXES
from pixkin.descriptors import value_names
from pixkin.descriptors.protocol import named_values, strongest
from pixkin.errors import InputError
from pixkin.explore.thinning import rounded
from pixkin.factors.search_space import Analysis, analyse
from pixkin.paths import as_path
from pixkin.progress import Progress
from pixkin.results import Attribute, Axis, End, FactorMap, Placed
from pixkin.search.space import Space, read_in_parts
from pixkin.store.catalog import Catalog
from pixkin.store.filters import EVERYTHING

_NAMED, _PICTURED = 5, 6  # attributes and images at each end of an axis
_DIGITS = 6  # in the tables, where a contribution is shared among thousands


def factor_count(name: str, count: object) -> float:
    """A whole number of factors, or a share of the inertia."""
    value = checks.real_number(name, count, 0, MOST_AXES)
    if not value or (value > 1 and value % 1):
        raise checks.refusal(name, f"1 to {MOST_AXES} factors, or a share of the inertia under 1", count)
    return value


def fitted_analysis(catalog: Catalog, space: Space | None, count: float) -> tuple[Analysis, Ints, Floats]:
    """The analysis with a `factor_count` of axes, the items that it was fitted to, and their descriptors."""
    items = space.sample if space else np.zeros(0, np.int64)
    if len(items) < 3:
        raise InputError("A factor map needs three or more different images. Add some with: pixkin index FOLDER")
    values = catalog.values(items)
    analysis = analyse(values, catalog.descriptor.blocks, MOST_AXES)
    if len(analysis.eigenvalues) < 2:
        raise InputError("The images are too much alike for a factor map.")
    kept = analysis.solution.enough_for(count) if count < 1 else int(count)
    return analysis.first(max(2, kept)), items, values


def coordinates(space: Space, analysis: Analysis, items: Ints, progress: Progress) -> Floats:
    """The places of any items, as supplementary rows."""
    placed = np.empty((len(items), len(analysis.eigenvalues)), np.float32)
    for positions, values in read_in_parts(space.read, items, "Placing images", progress):
        placed[positions] = analysis.place(values)
    return placed


def axes_of(catalog: Catalog, analysis: Analysis, items: Ints, places: Floats) -> list[Axis]:
    """Each factor with what lies at its ends, among these items at these places."""
    solution, names = analysis.solution, value_names(catalog.descriptor)
    columns, contributions = solution.columns, solution.column_contributions

    def end(axis: int, sign: int) -> End:
        strength = contributions[:, axis] * (sign * columns[:, axis] > 0)
        leading = [names[index] for index in strongest(catalog.descriptor, strength, _NAMED)]
        inwards, count = -sign * places[:, axis], min(_PICTURED, len(items) // 2)
        outermost = np.flatnonzero(inwards <= np.partition(inwards, count)[count])
        outermost = outermost[np.argsort(inwards[outermost], kind="stable")[:count]]
        return End(leading, [record.item_path for record in catalog.items.one_each(items[outermost])])

    return [
        Axis(axis + 1, float(inertia), float(inertia / solution.total_inertia), end(axis, -1), end(axis, 1))
        for axis, inertia in enumerate(solution.eigenvalues)
    ]


def factor_map(catalog: Catalog, space: Space | None, count: float) -> FactorMap:
    """Every table of the analysis, for the items that it was fitted to."""
    analysis, items, values = fitted_analysis(catalog, space, count)
    records = catalog.items.one_each(items)
    still_there = np.isin(items, [record.item for record in records])  # a writer may have taken some meanwhile
    solution, table, names = analysis.solution, analysis.table(values[still_there]), value_names(catalog.descriptor)
    paths, rows = [record.item_path for record in records], solution.rows(table)
    named, twins = named_values(catalog.descriptor), solution.redundant_columns()
    attributes = map(
        Attribute,
        names,
        solution.masses.tolist(),
        rounded(solution.columns, _DIGITS),
        rounded(solution.column_contributions, _DIGITS),
        rounded(solution.column_squared_cosines, _DIGITS),
        (names[twins[index]] if index in twins else None for index in range(len(names))),
        (paths[index] for index in (rows @ solution.standard.T).argmax(axis=0)),
    )
    images = map(
        Placed,
        (record.item for record in records),
        (as_path(record.path) for record in records),
        (record.label for record in records),
        rounded(rows, _DIGITS),
        rounded(solution.row_contributions(table), _DIGITS),
        rounded(solution.row_squared_cosines(table), _DIGITS),
        (names[index] if named[index] else None for index in solution.nearest_columns(rows, 1)[:, 0]),
        (record.region for record in records),
    )
    axes = axes_of(catalog, analysis, items[still_there], rows)
    return FactorMap(
        axes, list(compress(attributes, named)), list(images), catalog.items.count(EVERYTHING, distinct=False)
    )
