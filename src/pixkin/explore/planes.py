"""Many pictures on two factors or in the layout, coloured by branch or by class, for an interactive map."""

from dataclasses import dataclass, field

import numpy as np

from pixkin.arrays import Floats, Ints
from pixkin.bounds import PLANE_AXES
from pixkin.descriptors import value_names
from pixkin.descriptors.protocol import strongest
from pixkin.errors import InputError
from pixkin.explore import factor_map
from pixkin.explore.branches import USUAL_CLUSTERS, branches
from pixkin.explore.landmarks import Words, words_for
from pixkin.explore.layouts import Layout, mapped_rows
from pixkin.explore.thinning import rounded
from pixkin.factors.search_space import Analysis
from pixkin.learning.predictor import Predictor
from pixkin.progress import Progress
from pixkin.results import Axis, Landmark, Plane
from pixkin.search.space import Space
from pixkin.store.catalog import Catalog

COLOURINGS = ("branch", "label", "predicted")

_ATTRIBUTES = 14  # as many as fit on a screen
_SEARCHED = 200  # members of a class among which its typical picture is looked for


@dataclass(frozen=True)
class Places:
    """The coordinates of some rows of a space, on all the factors that a plane can show."""

    analysis: Analysis
    rows: Ints
    coordinates: Floats


@dataclass(frozen=True)
class Colouring:
    """Every row's position in `legend`, or -1, and each group's `typical` item. Branches also have their codes."""

    groups: Ints
    legend: list[str]
    typical: list[int]
    codes: list[str] = field(default_factory=list)


def empty() -> Plane:
    """The plane of a collection that is too small for a map."""
    return Plane(0, [], [], [], [], [], [], [], [], [], [], [])


def places_in(catalog: Catalog, space: Space, progress: Progress) -> Places | None:
    """None while the pictures are too few, or too much alike, for a map."""
    try:
        analysis = factor_map.fitted_analysis(catalog, space, PLANE_AXES)[0]
    except InputError:
        return None
    rows = mapped_rows(space)
    return Places(analysis, rows, factor_map.coordinates(space, analysis, space.items(rows), progress))


def plane(catalog: Catalog, space: Space, places: Places, factors: tuple[int, int], colours: Colouring) -> Plane:
    """The pictures on two `factors`, counted from 1."""
    shown = [min(factor, places.coordinates.shape[1]) - 1 for factor in factors]
    items, solution, names = space.items(places.rows), places.analysis.solution, value_names(catalog.descriptor)
    leading = strongest(catalog.descriptor, solution.column_contributions[:, shown].sum(axis=1), _ATTRIBUTES)
    columns = solution.columns
    attributes = [Landmark(names[index], *columns[index, shown].tolist()) for index in leading]
    axes = factor_map.axes_of(catalog, places.analysis, items, places.coordinates)
    at = places.coordinates[:, shown]
    return _plane(space, places.rows, at, colours, axes, attributes, words_for(catalog, items, at))


def of_layout(catalog: Catalog, space: Space, layout: Layout, colours: Colouring) -> Plane:
    """The pictures with their neighbours kept together."""
    words = words_for(catalog, layout.items, layout.places)
    return _plane(space, space.rows(layout.items), layout.places, colours, [], [], words._replace(ends=[]))


def _plane(
    space: Space,
    rows: Ints,
    places: Floats,
    colours: Colouring,
    axes: list[Axis],
    attributes: list[Landmark],
    words: Words,
) -> Plane:
    across, up = rounded(places.T)
    groups = colours.groups[rows].tolist(), colours.legend, colours.codes, colours.typical
    return Plane(len(space), space.items(rows).tolist(), across, up, *groups, axes, attributes, *words)


def by_branch(catalog: Catalog, space: Space, progress: Progress) -> Colouring:
    """The main branches, as `branches` describes them."""
    tree, groups = space.tree, np.full(len(space.live), -1)
    found = branches(catalog, space, tree.root, tree.cut(clusters=USUAL_CLUSTERS), 1, progress)
    main = found[1:] or found
    for number, branch in enumerate(main):
        groups[tree.node(branch.code).members] = number
    titles, typical = [each.title for each in main], [each.typical[0].id for each in main]
    return Colouring(groups, titles, typical, [each.code for each in main])


def by_class(catalog: Catalog, space: Space, model: Predictor | None) -> Colouring:
    """Every class that has a picture, in the order of their names. With a `model`, predictions count too."""
    labels = catalog.annotations.labels_of(catalog.annotations.labelled())
    names = sorted({*labels.values(), *(model.names if model else ())})
    numbers, groups = {name: number for number, name in enumerate(names)}, np.full(len(space.live), -1)
    if model:
        sure = model.predicted & model.known
        groups[sure] = np.array([numbers[name] for name in model.names])[model.classes[sure]]
    rows = space.rows(np.array(list(labels), np.int64))
    groups[rows[rows >= 0]] = np.array([numbers[name] for name in labels.values()], int)[rows >= 0]
    grouped = np.flatnonzero(space.live & (groups >= 0))
    grouped = grouped[np.argsort(groups[grouped], kind="stable")]
    used, starts, renumbered = np.unique(groups[grouped], return_index=True, return_inverse=True)
    groups[grouped] = renumbered
    typical = [_most_central(space, members[:_SEARCHED]) for members in np.split(grouped, starts)[1:]]
    return Colouring(groups, [names[number] for number in used], typical)


def _most_central(space: Space, rows: Ints) -> int:
    """The item of the row that is nearest the mean of them all."""
    vectors = space.vectors(rows)
    return int(space.items(rows)[(vectors @ vectors.mean(axis=0)).argmax()])
