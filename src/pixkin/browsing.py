"""From the arguments of `pictures`, `tree` and `plane` to what they show: which space, model and layout each needs.

What only the tree and the map need is imported late, so that a list starts at once.
"""

from dataclasses import replace

from pixkin import checks
from pixkin.cache import Cache
from pixkin.explore import paging
from pixkin.progress import Progress
from pixkin.results import Branch, Item, Page, Plane
from pixkin.selection import Filters, require_times, selected
from pixkin.store.items import ORDERS


def page(
    cache: Cache, part: paging.Paging, filters: Filters, progress: Progress, *, missing: bool, whole: bool
) -> Page[Item]:
    """This part of the pictures that pass the filters. See `Collection.pictures`."""
    wanted = selected(cache, filters, progress, strict=False)
    if missing:
        wanted = replace(wanted, state="missing")
        checks.choice("With missing, sort", part.sort, tuple(ORDERS))
    if whole:
        wanted = cache.catalog.items.by_files(wanted)
        checks.choice("With whole, sort", part.sort, tuple(ORDERS))
    if part.sort == "taken":
        require_times(cache.catalog)
    space = cache.space(progress) if part.sort == "tree" else None
    return paging.page(cache.catalog, space, cache.any_predictor(progress), wanted, part)


def tree(
    cache: Cache,
    code: str,
    typical: int,
    progress: Progress,
    *,
    depth: int | None,
    size: int | None,
    clusters: int | None,
) -> list[Branch]:
    """A node, then the branches of a cut below it. See `Collection.tree`."""
    from pixkin.explore import branches

    if not (space := cache.space(progress)):
        return []
    if depth is None and size is None and clusters is None:
        clusters = branches.USUAL_CLUSTERS
    cut = space.tree.cut(depth=depth, size=size, clusters=clusters, code=code)
    return branches.branches(cache.catalog, space, space.tree.node(code), cut, typical, progress)


def plane(cache: Cache, axes: tuple[int, int], colour: str, layout: bool, progress: Progress) -> Plane:
    """The pictures on these two factors, or else by the `layout`. See `Collection.plane`."""
    from pixkin.explore import planes

    catalog, colour = cache.catalog, checks.choice("colour", colour, planes.COLOURINGS)
    space = cache.space(progress)
    places = cache.places(space, progress) if space and not layout else None
    if not space or not (places or layout):
        return planes.empty()
    if colour == "branch":
        groups = planes.by_branch(catalog, space, progress)
    else:
        groups = planes.by_class(catalog, space, cache.predictor(space, progress) if colour == "predicted" else None)
    if places:
        return planes.plane(catalog, space, places, axes, groups)
    return planes.of_layout(catalog, space, cache.layout(space, progress), groups)
