"""What the catalog records as unreadable, in the form that reports give it."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from pixkin.indexing.arrivals import is_provisional, is_recent
from pixkin.paths import as_path, reachable
from pixkin.results import Failure, TileFailure
from pixkin.store.catalog import Catalog
from pixkin.store.tiles import Grid
from pixkin.text import with_commas


def failures(catalog: Catalog, stopped: Mapping[int, str] | None = None) -> list[Failure]:
    """The files, folders and tiles that could not be read when they were last scanned, and the half-read pictures.

    `stopped` says, by content, why some of those were not finished.
    """
    folders = [(os.fsencode(path), why) for path, why in catalog.settings.unreadable.items()]
    found = [Failure(as_path(path), why) for path, why in sorted(folders + catalog.files.failures())]
    grids = {content: grid for content, grid in catalog.tiles.grids().items() if grid.failed or not grid.is_complete}
    for file in sorted(catalog.files.with_contents(grids), key=lambda file: file.path):
        if file.content and not file.missing:
            found += _tile_failures(as_path(file.path), grids[file.content], (stopped or {}).get(file.content))
    return found


def overdue(catalog: Catalog) -> list[bytes]:
    """The files that were taken to be still arriving, and have not been written to for minutes now."""
    paths = {os.fsencode(each.path) for each in failures(catalog) if is_provisional(each.reason)}
    return [path for path in paths if os.path.exists(reachable(path)) and not is_recent(path)]


def _tile_failures(path: Path, grid: Grid, why: str | None) -> Iterator[Failure]:
    if not grid.is_complete:
        cause = f" ({why})" if why else ""
        yield Failure(path, f"only {grid.done:,} of its {grid.total:,} tiles have been read{cause}. Index again")
    for region, reason in grid.failed:
        yield TileFailure(path, f"the tile at {with_commas(region)} cannot be read: {reason}", region)
