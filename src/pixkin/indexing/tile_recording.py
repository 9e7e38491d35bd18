"""Having the tiles of large pictures read, and storing them as they come, so that a killed run resumes within one."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from itertools import groupby, tee
from typing import NamedTuple

from pixkin.arrays import Array
from pixkin.factors.algebra import chunks
from pixkin.images import tiling
from pixkin.indexing.arrivals import is_provisional, is_recent
from pixkin.indexing.recording import in_batches
from pixkin.indexing.tile_reading import CHANGED, TileReading, TileTask
from pixkin.indexing.workers import Workforce, tile_readings
from pixkin.parallel import worker_count
from pixkin.paths import is_within_any
from pixkin.progress import Progress
from pixkin.results import Box, IndexReport
from pixkin.store import snapshots
from pixkin.store.catalog import Catalog
from pixkin.store.files import File
from pixkin.store.tiles import Grid

_STAGE = "Describing tiles"
_LOST = "the file is damaged or truncated"
_RUN = 32  # tiles in one task: enough to hide its cost, and few enough to share a small picture between threads
_MODEST = 1024  # tiles: at a side of 256, a photo of 64 megapixels


@dataclass
class _Picture:
    """A tiled content with work to do. `lacking` are finished tiles that the tables in `needs` have no values for."""

    content: int
    file: File
    size: tuple[int, int]
    grid: Grid
    lacking: list[Box]
    needs: list[int]
    problem: str | None = None
    ids: dict[Box, int] | None = None  # of its tiles, while they are needed


class _Run(NamedTuple):
    """Some tiles of one picture. They are the next ones of its grid if they `advance` it."""

    picture: _Picture
    task: TileTask
    advance: bool


def describe_tiles(
    catalog: Catalog, scope: Sequence[bytes], report: IndexReport, workforce: Workforce, progress: Progress
) -> dict[int, str]:
    """Finish every tiled picture in `scope`, and count its tiles in `report`.

    Returns, by content, what stopped any from being finished. The next scan goes on with those.
    """
    grids = catalog.tiles.grids()
    _settle_failures(catalog, grids)
    pictures = _unfinished(catalog, grids, scope)
    if not pictures:
        return {}
    total = sum(each.grid.total - each.grid.done + len(each.lacking) for each in pictures)
    many = len(pictures) >= 4 * worker_count(workforce.workers)
    runs, ahead = tee(run for picture in pictures for run in _runs(catalog, picture, many))
    descriptors = [table.descriptor for table in catalog.tables]
    done = 0
    progress(_STAGE, 0, total)
    results = tile_readings((run.task for run in ahead), descriptors, workforce, catalog.database)
    with closing(results), in_batches(partial(_store, catalog, report)) as add:
        for reading, run in zip(results, runs, strict=True):
            add((run, reading))
            done += len(run.task.regions)
            progress(_STAGE, done, total)
    return {each.content: each.problem for each in pictures if each.problem}


def _settle_failures(catalog: Catalog, grids: dict[int, Grid]) -> None:
    """Tiles that were taken to be still arriving are lost, once their file has stayed the same for long enough."""
    awaited = [content for content, grid in grids.items() if any(is_provisional(why) for _, why in grid.failed)]
    for file in catalog.files.with_contents(awaited) if awaited else ():
        if file.content and file.is_unchanged() and not is_recent(file.path):
            failed = ((box, _LOST if is_provisional(why) else why) for box, why in grids[file.content].failed)
            grids[file.content] = grids[file.content]._replace(failed=tuple(failed))
            with catalog.database.transaction():
                catalog.tiles.set_grid(file.content, grids[file.content])


def _unfinished(catalog: Catalog, grids: dict[int, Grid], scope: Sequence[bytes]) -> list[_Picture]:
    undescribed = catalog.undescribed() if grids else {}
    lacking: dict[int, list[Box]] = defaultdict(list)
    needs: dict[int, set[int]] = defaultdict(set)
    for item, (content, region) in catalog.tiles.places(undescribed).items():
        lacking[content].append(region)
        needs[content].update(undescribed[item])
    wanted = [content for content, grid in grids.items() if content in lacking or not grid.is_complete]
    files = {
        file.content or 0: file
        for file in sorted(catalog.files.with_contents(wanted), key=lambda file: file.path)
        if not file.missing and is_within_any(file.folder, scope) and file.is_unchanged()
    }
    versions = catalog.contents.versions(files)
    return [
        _Picture(id, file, (versions[id].width, versions[id].height), grids[id], lacking[id], sorted(needs[id]))
        for id, file in files.items()
    ]


def _runs(catalog: Catalog, picture: _Picture, one_of_many: bool) -> Iterator[_Run]:
    """Among many pictures, a modest one goes to one worker, since others would only wait for it to be decoded."""
    length = _MODEST if one_of_many and picture.grid.total <= _MODEST else _RUN
    file, grid, bands = picture.file, picture.grid, catalog.settings.bands or None
    for regions, needs, advance in (
        (picture.lacking, picture.needs, False),
        (
            tiling.regions(picture.size, tiling.Tiling(grid.side, grid.scale))[grid.done :],
            list(range(len(catalog.tables))),
            True,
        ),
    ):
        for part in chunks(len(regions), length):
            if picture.problem:
                return
            task = TileTask(
                file.path,
                file.size,
                file.mtime,
                grid.side,
                grid.scale,
                regions[part],
                needs,
                bands,
                grid.choice.keep_blank,
            )
            yield _Run(picture, task, advance)


def _store(catalog: Catalog, report: IndexReport, batch: list[tuple[_Run, TileReading]]) -> None:
    with catalog.database.transaction():
        for _, group in groupby(batch, lambda each: each[0].picture.content):
            readings = list(group)
            _store_tiles(catalog, readings[0][0].picture, readings, report)
        catalog.settings.file_revision += 1


def _store_tiles(
    catalog: Catalog, picture: _Picture, readings: list[tuple[_Run, TileReading]], report: IndexReport
) -> None:
    if not picture.file.is_unchanged():
        picture.problem = picture.problem or CHANGED
    tiles, grid = catalog.tiles, picture.grid
    described: dict[Box, dict[int, Array]] = {}
    left_out: list[Box] = []
    ids = picture.ids = tiles.of(picture.content) if picture.ids is None else picture.ids
    for run, reading in readings:
        picture.problem = picture.problem or reading.problem
        if picture.problem:
            break
        if run.advance and not ids.keys().isdisjoint(reading.values):
            snapshots.drop_all(catalog.database)  # a space may hold these regions at another scale, or in other bands
        described |= reading.values
        left_out += [*reading.blank, *reading.failed]
        grid = grid._replace(
            done=grid.done + run.advance * len(run.task.regions),
            blank=grid.blank + len(reading.blank),
            failed=(*grid.failed, *reading.failed.items()),
        )
    ids |= tiles.add(picture.content, [region for region in described if region not in ids])
    for position, table in enumerate(catalog.tables):
        table.put([(ids[region], values[position]) for region, values in described.items() if position in values])
    tiles.set_searched([ids[region] for region in described], True)
    tiles.set_searched([ids[region] for region in left_out if region in ids], False)
    tiles.set_grid(picture.content, grid)
    report.tiles += len(described)
    report.blank_tiles += grid.blank - picture.grid.blank
    picture.grid = grid
    if grid.is_complete:
        picture.ids = None
