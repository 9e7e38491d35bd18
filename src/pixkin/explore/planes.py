"""Many pictures on two factors, coloured by branch or by class, for an interactive map."""

from dataclasses import dataclass

import numpy as np

from pixkin.arrays import Floats, Ints
from pixkin.bounds import PLANE_AXES
from pixkin.descriptors import value_names
from pixkin.descriptors.protocol import strongest
from pixkin.errors import InputError
from pixkin.explore import factor_map
from pixkin.explore.branches import USUAL_CLUSTERS
from pixkin.factors.search_space import Analysis
from pixkin.learning.predictor import Predictor
from pixkin.progress import Progress
from pixkin.results import Landmark, Plane
from pixkin.search.space import Space
from pixkin.store.catalog import Catalog

COLOURINGS = ("branch", "label", "predicted")

_MOST_POINTS = 100_000  # a browser moves this many smoothly
_LANDMARKS, _COLOURS = 14, 10  # attributes that fit on a screen; colours that can be told apart


@dataclass(frozen=True)
class Places:
    """The coordinates of some rows of a space, on all the factors that a plane can show."""

    analysis: Analysis
    rows: Ints
    coordinates: Floats


def empty() -> Plane:
    """The plane of a collection that is too small for a map."""
    return Plane(0, [], [], [], [], [], [], [])


def places_in(catalog: Catalog, space: Space, progress: Progress) -> Places | None:
    """None while the pictures are too few, or too much alike, for a map."""
    try:
        analysis = factor_map.fitted_analysis(catalog, space, PLANE_AXES)[0]
    except InputError:
        return None
    rows = np.flatnonzero(space.live)[:_MOST_POINTS]  # rows are in the order of hashes, so this is a fair sample
    return Places(analysis, rows, factor_map.coordinates(space, analysis, space.items(rows), progress))


def plane(
    catalog: Catalog, space: Space, places: Places, factors: tuple[int, int], colours: tuple[Ints, list[str]]
) -> Plane:
    """The pictures on two `factors`, counted from 1. `colours` holds every row's group, and the groups' names."""
    shown = [min(factor, places.coordinates.shape[1]) - 1 for factor in factors]
    items, solution, names = space.items(places.rows), places.analysis.solution, value_names(catalog.descriptor)
    leading = strongest(catalog.descriptor, solution.column_contributions[:, shown].sum(axis=1), _LANDMARKS)
    columns = solution.columns
    landmarks = [Landmark(names[index], *columns[index, shown].tolist()) for index in leading]
    across, up = places.coordinates[:, shown].T.astype(float).round(4).tolist()
    axes = factor_map.axes_of(catalog, places.analysis, items, places.coordinates)
    groups, legend = colours
    return Plane(len(space), items.tolist(), across, up, groups[places.rows].tolist(), legend, axes, landmarks)


def by_branch(space: Space) -> tuple[Ints, list[str]]:
    """Every row's main branch, and the branches' codes."""
    groups, nodes = np.full(len(space.live), -1), space.tree.cut(clusters=USUAL_CLUSTERS)
    for number, node in enumerate(nodes):
        groups[node.members] = number
    return groups, [node.code for node in nodes]


def by_class(catalog: Catalog, space: Space, model: Predictor | None) -> tuple[Ints, list[str]]:
    """Every row's class among the largest ones, or -1, and their names. With a `model`, predictions count too."""
    sizes, groups = catalog.annotations.class_sizes(), np.full(len(space.live), -1)
    legend = sorted(sorted(sizes, key=lambda name: -sizes[name])[:_COLOURS])
    if model:
        for number, name in enumerate(legend):
            groups[model.predicted_as(name)] = number
    for number, name in enumerate(legend):
        groups[space.flags(catalog.annotations.labelled(name))] = number
    return groups, legend
