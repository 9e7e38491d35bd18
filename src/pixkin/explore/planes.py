"""Many pictures on two factors, coloured by branch or by class, for an interactive map."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from pixkin.arrays import Floats, Ints
from pixkin.bounds import PLANE_AXES
from pixkin.descriptors import value_names
from pixkin.descriptors.protocol import strongest
from pixkin.errors import InputError
from pixkin.explore import factor_map
from pixkin.explore.branches import USUAL_CLUSTERS, branches
from pixkin.factors.search_space import Analysis
from pixkin.learning.predictor import Predictor
from pixkin.progress import Progress
from pixkin.results import Branch, Landmark, Plane
from pixkin.search.space import Space
from pixkin.store.catalog import Catalog
from pixkin.text import counted

COLOURINGS = ("branch", "label", "predicted")

_MOST_POINTS = 100_000  # a browser moves this many smoothly
_LANDMARKS, _COLOURS = 14, 10  # attributes that fit on a screen; colours that can be told apart


@dataclass(frozen=True)
class Places:
    """The coordinates of some rows of a space, on all the factors that a plane can show."""

    analysis: Analysis
    rows: Ints
    coordinates: Floats


@dataclass(frozen=True)
class Colouring:
    """Every row's position in `legend`, or -1. Branches also have their codes, and the item of a typical picture."""

    groups: Ints
    legend: list[str]
    codes: list[str] = field(default_factory=list)
    typical: list[int] = field(default_factory=list)


def empty() -> Plane:
    """The plane of a collection that is too small for a map."""
    return Plane(0, [], [], [], [], [], [], [], [], [])


def places_in(catalog: Catalog, space: Space, progress: Progress) -> Places | None:
    """None while the pictures are too few, or too much alike, for a map."""
    try:
        analysis = factor_map.fitted_analysis(catalog, space, PLANE_AXES)[0]
    except InputError:
        return None
    rows = np.flatnonzero(space.live)[:_MOST_POINTS]  # rows are in the order of hashes, so this is a fair sample
    return Places(analysis, rows, factor_map.coordinates(space, analysis, space.items(rows), progress))


def plane(catalog: Catalog, space: Space, places: Places, factors: tuple[int, int], colours: Colouring) -> Plane:
    """The pictures on two `factors`, counted from 1."""
    shown = [min(factor, places.coordinates.shape[1]) - 1 for factor in factors]
    items, solution, names = space.items(places.rows), places.analysis.solution, value_names(catalog.descriptor)
    leading = strongest(catalog.descriptor, solution.column_contributions[:, shown].sum(axis=1), _LANDMARKS)
    columns = solution.columns
    landmarks = [Landmark(names[index], *columns[index, shown].tolist()) for index in leading]
    across, up = places.coordinates[:, shown].T.astype(float).round(4).tolist()
    axes = factor_map.axes_of(catalog, places.analysis, items, places.coordinates)
    groups = colours.groups[places.rows].tolist(), colours.legend, colours.codes, colours.typical
    return Plane(len(space), items.tolist(), across, up, *groups, axes, landmarks)


def by_branch(catalog: Catalog, space: Space, progress: Progress) -> Colouring:
    """The main branches, as `branches` describes them."""
    tree, groups = space.tree, np.full(len(space.live), -1)
    found = branches(catalog, space, tree.root, tree.cut(clusters=USUAL_CLUSTERS), 1, progress)
    main, common = (found[1:], found[0].name) if found[1:] else (found, None)
    for number, branch in enumerate(main):
        groups[tree.node(branch.code).members] = number
    codes, typical = [each.code for each in main], [each.typical[0].id for each in main]
    return Colouring(groups, legend_of(main, common), codes, typical)


def legend_of(main: Sequence[Branch], common: str | None = None) -> list[str]:
    """A different short line for each branch: its name or first attribute, and more where that does not tell it.

    `common` is the name of all the pictures together, which tells none of them.
    """

    def all_words(branch: Branch) -> list[str]:
        name = [branch.name] if branch.name and branch.name != common else []
        return [*name, *branch.attributes, *branch.distinctions] or [counted(branch.size, "picture")]

    words = list(map(all_words, main))

    def shortest(own: list[str]) -> str:
        enough = (count for count in range(1, len(own)) if sum(other[:count] == own[:count] for other in words) == 1)
        return ", ".join(own[: next(enough, None)])

    lines = list(map(shortest, words))
    uses = Counter(lines)
    return [line if uses[line] == 1 else f"{line} ({lines[: at + 1].count(line)})" for at, line in enumerate(lines)]


def by_class(catalog: Catalog, space: Space, model: Predictor | None) -> Colouring:
    """The largest classes. With a `model`, predictions count too."""
    sizes, groups = catalog.annotations.class_sizes(), np.full(len(space.live), -1)
    if model:
        predicted = np.bincount(model.classes[model.predicted & model.known], minlength=len(model.names))
        sizes = Counter(sizes) + Counter(dict(zip(model.names, predicted.tolist(), strict=True)))
    legend = sorted(sorted(sizes, key=lambda name: -sizes[name])[:_COLOURS])
    if model:
        for number, name in enumerate(legend):
            groups[model.predicted_as(name)] = number
    for number, name in enumerate(legend):
        groups[space.flags(catalog.annotations.labelled(name))] = number
    return Colouring(groups, legend)
