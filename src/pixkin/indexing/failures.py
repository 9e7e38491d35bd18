"""What the catalog records as unreadable, in the form that reports give it."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path

from pixkin.indexing.arrivals import as_known_later, is_provisional, is_recent
from pixkin.paths import as_path, reachable
from pixkin.results import Failure, TileFailure
from pixkin.store.catalog import Catalog
from pixkin.store.files import File
from pixkin.store.tiles import Grid
from pixkin.text import with_commas


def failures(catalog: Catalog, stopped: Mapping[int, str] | None = None) -> list[Failure]:
    """The files, folders and tiles that could not be read when they were last scanned, and the half-read pictures.

    `stopped` says, by content, why some of those were not finished.
    """
    return [replace(each, reason=as_known_later(each.reason, mtime)) for each, mtime in _stored(catalog, stopped or {})]


def overdue(catalog: Catalog) -> list[bytes]:
    """The files that were taken to be still arriving, and have not been written to for minutes now."""
    paths = {os.fsencode(each.path) for each, _ in _stored(catalog, {}) if is_provisional(each.reason)}
    return [path for path in paths if os.path.exists(reachable(path)) and not is_recent(path)]


def _stored(catalog: Catalog, stopped: Mapping[int, str]) -> Iterator[tuple[Failure, int]]:
    """The failures as they were recorded. With one that is provisional comes its file's time of writing."""

    @cache
    def files_in(folder: bytes) -> dict[bytes, File]:
        return catalog.files.in_folder(catalog.files.folders_under(folder).get(folder, 0))

    folders = [(os.fsencode(path), why) for path, why in catalog.settings.unreadable.items()]
    for path, why in sorted(folders + catalog.files.failures()):
        file = files_in(os.path.dirname(path)).get(os.path.basename(path)) if is_provisional(why) else None
        yield Failure(as_path(path), why), file.mtime if file else 0
    grids = {content: grid for content, grid in catalog.tiles.grids().items() if grid.failed or not grid.is_complete}
    for file in sorted(catalog.files.with_contents(grids), key=lambda file: file.path):
        if file.content and not file.missing:
            for each in _tile_failures(as_path(file.path), grids[file.content], stopped.get(file.content)):
                yield each, file.mtime


def _tile_failures(path: Path, grid: Grid, why: str | None) -> Iterator[Failure]:
    if not grid.is_complete:
        cause = f" ({why})" if why else ""
        yield Failure(path, f"only {grid.done:,} of its {grid.total:,} tiles have been read{cause}. Index again")
    for region, reason in grid.failed:
        yield TileFailure(path, f"the tile at {with_commas(region)} cannot be read: {reason}", region)
