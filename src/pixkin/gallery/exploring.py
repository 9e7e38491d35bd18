"""The tree and the map, by id."""

import threading
from dataclasses import dataclass

import numpy as np

from pixkin.arrays import Floats, Ints
from pixkin.descriptors import value_names
from pixkin.descriptors.protocol import strongest
from pixkin.errors import InputError, NotFoundError
from pixkin.explore import branches as browsing
from pixkin.explore import factor_map as mapping
from pixkin.factors.search_space import Analysis
from pixkin.gallery.keeper import KeptCache
from pixkin.gallery.pictures import Page, items
from pixkin.progress import silent
from pixkin.search.space import Space

AXES = 8
MOST_POINTS = 100_000
_MARKS, _GROUPS, _ENDS = 14, 10, 3


@dataclass(frozen=True)
class Twig:
    """A node of the tree. `typical` holds ids."""

    code: str
    size: int
    typical: list[int]
    labels: dict[str, int]
    attributes: list[str]


@dataclass(frozen=True)
class MapAxis:
    """`low` and `high` hold the ids of the pictures at the two ends."""

    share: float
    low_name: str | None
    high_name: str | None
    low: list[int]
    high: list[int]


@dataclass(frozen=True)
class Mark:
    name: str
    x: float
    y: float


@dataclass(frozen=True)
class Plane:
    """All the pictures, or a sample of `total`. `groups` index `legend`, and are -1 for none."""

    total: int
    ids: list[int]
    x: list[float]
    y: list[float]
    groups: list[int]
    legend: list[str]
    axes: list[MapAxis]
    attributes: list[Mark]


class Exploring:
    def __init__(self, cache: KeptCache) -> None:
        self._cache, self._catalog = cache, cache.catalog
        self._lock = threading.Lock()
        self._placed: tuple[Space, Analysis, Ints, Floats] | None = None

    def tree(self, code: str) -> list[Twig]:
        """The node, then its 8 main branches."""
        space = self._cache.space()
        found = browsing.branches(self._catalog, space, code, 6, None, None, None) if space else []
        return [Twig(each.code, each.size, ids.tolist(), each.labels, each.attributes) for each, ids in found]

    def members(self, code: str) -> Ints:
        space = self._cache.space()
        if not space:
            raise NotFoundError("The collection has no picture yet.")
        return space.contents(space.tree.node(code).members)

    def member_page(self, code: str, offset: int, limit: int) -> Page:
        contents = self.members(code)
        return Page(len(contents), items(self._catalog, contents[offset : offset + limit]))

    def _places(self, space: Space) -> tuple[Analysis, Ints, Floats]:
        with self._lock:
            if self._placed is None or not self._placed[0].same_rows(space):
                analysis = mapping.fitted_analysis(self._catalog, space, AXES)[0]
                rows = np.flatnonzero(space.live)[:MOST_POINTS]  # rows are in the order of hashes: a fair sample
                self._placed = space, analysis, rows, mapping.coordinates(space, analysis, space.contents(rows), silent)
            return self._placed[1:]

    def plane(self, x: int, y: int, colour: str) -> Plane:
        """The pictures on two axes, counted from 1. The plane is empty while there are too few for a map."""
        space, empty = self._cache.space(), Plane(0, [], [], [], [], [], [], [])
        if not space:
            return empty
        try:
            analysis, rows, places = self._places(space)
        except InputError:
            return empty
        shown = [min(axis, places.shape[1]) - 1 for axis in (x, y)]
        contents, descriptor, solution = space.contents(rows), self._catalog.descriptor, analysis.solution
        names, columns, contributions = value_names(descriptor), solution.columns, solution.column_contributions

        def end(axis: int, sign: int) -> tuple[str | None, list[int]]:
            leading = strongest(descriptor, contributions[:, axis] * (sign * columns[:, axis] > 0), 1)
            return names[leading[0]] if leading else None, contents[
                np.argsort(-sign * places[:, axis])[:_ENDS]
            ].tolist()

        axes = []
        for axis, inertia in enumerate(solution.eigenvalues):
            (low_name, low), (high_name, high) = end(axis, -1), end(axis, 1)
            axes.append(MapAxis(float(inertia / solution.total_inertia), low_name, high_name, low, high))
        marks = strongest(descriptor, contributions[:, shown].sum(axis=1), _MARKS)
        groups, legend = self._branches(space) if colour == "branch" else self._labels(space, colour == "predicted")
        across, up = places[:, shown].T.astype(float).round(4).tolist()
        attributes = [Mark(names[index], *columns[index, shown].tolist()) for index in marks]
        return Plane(len(space), contents.tolist(), across, up, groups[rows].tolist(), legend, axes, attributes)

    def _branches(self, space: Space) -> tuple[Ints, list[str]]:
        groups, nodes = np.full(len(space.live), -1), space.tree.cut(clusters=8)
        for number, node in enumerate(nodes):
            groups[node.members] = number
        return groups, [node.code for node in nodes]

    def _labels(self, space: Space, predicted: bool) -> tuple[Ints, list[str]]:
        counts, groups = self._catalog.labels.counts(), np.full(len(space.live), -1)
        legend = sorted(sorted(counts, key=lambda name: -counts[name])[:_GROUPS])
        model = self._cache.model(space) if predicted else None
        for number, name in enumerate(legend):
            if model and name in model.names:
                groups[model.predicted_as(name)] = number
        for number, name in enumerate(legend):
            groups[space.flags(self._catalog.labels.contents_with(name))] = number
        return groups, legend
