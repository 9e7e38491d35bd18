"""The tables that a collection exports: a header, and a row for each file."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from pixkin.explore import factor_map
from pixkin.explore.branches import branches
from pixkin.explore.layouts import Layout
from pixkin.explore.listing import as_items
from pixkin.learning.predictions import of_unlabelled
from pixkin.learning.predictor import Predictor
from pixkin.paths import as_path
from pixkin.progress import Progress
from pixkin.results import Box, Failure, Groups
from pixkin.search.space import Space
from pixkin.store.catalog import Catalog
from pixkin.store.filters import Filter
from pixkin.store.items import Record

_FACTS = ("id", "path", "width", "height", "size", "taken", "camera", "frames", "bands", "label")
_REGION = ("x", "y", "width", "height")


class Table(NamedTuple):
    """A cell is text, a path, a time, a number, a flag or None. `skipped` files could not be read for the table.

    `notes` are as in `Exported`.
    """

    header: Sequence[str]
    rows: Iterable[Sequence[object]]
    skipped: Sequence[Failure] = ()
    notes: Sequence[str] = ()


def with_regions(
    catalog: Catalog,
    header: Sequence[str],
    rows: Iterable[tuple[Box | None, Sequence[object]]],
    *,
    always: bool = False,
) -> Table:
    """A table from rows that each come with a region. It has columns for that `always`, or if there are tiles."""
    if not (always or catalog.items.has_tiles()):
        return Table(header, (cells for _, cells in rows))
    more = [f"tile_{name}" if name in header else name for name in _REGION]
    return Table((*header, *more), ((*cells, *(region or [None] * len(more))) for region, cells in rows))


def pictures(catalog: Catalog, space: Space | None, model: Predictor | None, records: Sequence[Record]) -> Table:
    """Everything that is known of each picture."""
    codes = _codes(space) if space else {}

    def rows() -> Iterable[tuple[Box | None, Sequence[object]]]:
        for item in as_items(records, model):
            guess = item.prediction
            predicted = (guess.label, guess.confidence, guess.known) if guess else (None, None, None)
            yield item.region, (*(getattr(item, name) for name in _FACTS), *predicted, codes.get(item.id))

    return with_regions(catalog, (*_FACTS, "prediction", "confidence", "known", "code"), rows())


def labels(catalog: Catalog, wanted: Filter) -> Table:
    """The labels that the user gave, those of missing files and of other tilings too."""
    wanted = replace(wanted, state="known", labelled=wanted.labelled is not False)
    records, skipped = catalog.items.records(wanted), []
    unused = catalog.tiles.unused_labels()
    former = catalog.items.records(replace(wanted, kind="unused").narrowed(list(unused))) if unused else []
    for each in former:
        if each.region:
            records.append(each._replace(label=unused[each.item]))
        else:  # its row would be read as the label of every tile
            reason = f"its label as a whole, {unused[each.item]}, has no row while it is tiled"
            skipped.append(Failure(as_path(each.path), reason))
    if former:
        records.sort(key=lambda each: each.path)
    rows = ((each.region, (as_path(each.path), each.label)) for each in records if each.label)
    return with_regions(catalog, ("path", "label"), rows, always=bool(former))._replace(skipped=skipped)


def predictions(catalog: Catalog, model: Predictor, wanted: Filter) -> Table:
    """The prediction for each unlabelled picture."""
    found = of_unlabelled(catalog, model, wanted)
    rows = ((each.region, (each.path, each.label, each.confidence, each.known)) for each in found)
    return with_regions(catalog, ("path", "label", "confidence", "known"), rows)


def tree(catalog: Catalog, space: Space, wanted: Filter) -> Table:
    """Each picture's place in the cluster tree."""
    codes = _codes(space)
    records = catalog.items.records(wanted)
    rows = ((each.region, (as_path(each.path), codes[each.item])) for each in records if each.item in codes)
    return with_regions(catalog, ("path", "code"), rows)


def named_tree(catalog: Catalog, space: Space, wanted: Filter, clusters: int, progress: Progress) -> Table:
    """The table of `tree`, with the branch that holds each picture in a cut into `clusters`, and what it is called."""
    cut, codes = space.tree.cut(clusters=clusters), _codes(space)
    described = branches(catalog, space, space.tree.root, cut, 1, progress)
    cells = {each.code: (f"b{each.code}", each.name or None, each.title or None) for each in described}
    held = {item: node.code for node in cut for item in space.items(node.members).tolist()}
    records = (each for each in catalog.items.records(wanted) if each.item in held)
    rows = ((each.region, (as_path(each.path), codes[each.item], *cells[held[each.item]])) for each in records)
    return with_regions(catalog, ("path", "code", "branch", "name", "title"), rows)


def factors(catalog: Catalog, space: Space, wanted: Filter, count: float, progress: Progress) -> Table:
    """Each picture's coordinates on the first factors."""
    records, rows = space.placed(catalog.items.records(wanted))
    analysis = factor_map.fitted_analysis(catalog, space, count)[0]
    places = factor_map.coordinates(space, analysis, space.items(rows), progress).astype(float).round(6)
    header = ("path", *(f"factor_{number + 1}" for number in range(places.shape[1])))
    placed = zip(records, places, strict=True)
    return with_regions(catalog, header, ((each.region, (as_path(each.path), *at.tolist())) for each, at in placed))


def layout(catalog: Catalog, found: Layout, wanted: Filter) -> Table:
    """Each picture's place in the layout. The columns are not called x and y, which in every table are a tile's."""
    places = found.by_item()
    records = (each for each in catalog.items.records(wanted) if each.item in places)
    rows = ((each.region, (as_path(each.path), *places[each.item])) for each in records)
    return with_regions(catalog, ("path", "layout_x", "layout_y"), rows)


def duplicates(groups: Groups) -> Table:
    """These groups, numbered from 1. Each has its best file first, or its likeliest source."""
    facts = ("spare", "width", "height", "size", "taken", "modified")
    rows = (
        (
            *(number, member.path, group.exact, member is group.members[0]),
            *(getattr(member, name) for name in facts),
            ", ".join(member.differences),
            group.related,
        )
        for number, group in enumerate(groups, 1)
        for member in group.members
    )
    return Table(("group", "path", "exact", "best", *facts, "differences", "related"), rows, groups.skipped)


def _codes(space: Space) -> dict[int, str]:
    """By item. The letter in front keeps a spreadsheet from turning the digits into a number."""
    items = [*space.fitted.items.tolist(), *space.fresh.tolist()]
    return {item: f"b{code}" for item, code in zip(items, space.tree.codes(), strict=True)}
