"""A worker's job on a large picture: deciding on its grid, and describing a run of its tiles. It touches no catalog."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

from pixkin.arrays import Array
from pixkin.descriptors.protocol import Descriptor, checked_values, decoded_area
from pixkin.errors import ImageError, MissingExtraError, reason_for
from pixkin.images.damage import TRUNCATED
from pixkin.images.kept_scenes import borrowed
from pixkin.images.pending import Bands
from pixkin.images.scene import Scene, open_scene
from pixkin.images.tiling import Tiling, is_blank_in, read_tiles, tiling_for
from pixkin.indexing.arrivals import as_known_now
from pixkin.indexing.tile_choices import least_length
from pixkin.paths import reachable
from pixkin.results import Box
from pixkin.store.tiles import Grid, TileChoice

CHANGED = "it changed while it was read"
MOST_TILES = 2_000_000  # in one picture. Their descriptors take 5 GB, so more is likely a slip in the side.


class TileTask(NamedTuple):
    """Some regions of a file, which has this size and time of writing. `needs` are the positions of descriptors."""

    path: bytes
    size: int
    mtime: int
    side: int
    scale: float
    regions: Sequence[Box]
    needs: Sequence[int]
    bands: Bands
    keep_blank: bool


@dataclass(slots=True)
class TileReading:
    """What became of each region of a task, or else the `problem` that stops the whole picture for now."""

    values: dict[Box, dict[int, Array]] = field(default_factory=dict)
    blank: list[Box] = field(default_factory=list)
    failed: dict[Box, str] = field(default_factory=dict)
    problem: str | None = None
    unreachable: bool = False  # the problem was in getting at the file


def scene_of(path: bytes, bands: Bands) -> Scene:
    """Open a file. Unlike those of `open_scene`, its errors do not name the file, and an OSError stays one."""
    with _unnamed():
        return open_scene(os.fsdecode(path), bands)


@contextmanager
def _unnamed() -> Iterator[None]:
    try:
        yield
    except ImageError as error:
        raise error.__cause__ if isinstance(error.__cause__, OSError | ImageError) else error from None


def grid_for(scene: Scene, choice: TileChoice) -> Grid | None:
    """How a picture is tiled, or None if it is small. Raises ImageError if it does not have the scale asked for."""
    length, level = max(scene.width, scene.height), choice.level or 0
    # Each level is at most half as large as the one before, so a small picture need not have the level.
    if length < least_length(choice.side << level if level >= len(scene.levels) else choice.side):
        return None
    tiling = tiling_for(scene, choice.side, level=choice.level, microns=choice.microns)
    if length < least_length(tiling.span):
        return None
    total = len(tiling.starts(scene.width)) * len(tiling.starts(scene.height))
    if total > MOST_TILES:
        raise ImageError(
            f"{total:,} tiles are past the limit of {MOST_TILES:,}, so choose larger ones or another scale"
        )
    return Grid(choice, tiling.scale, total, microns=scene.microns)


def describe_run(task: TileTask, descriptors: Sequence[Descriptor]) -> TileReading:
    """Read and describe the regions of a task. One that cannot be read does not stop the others."""
    reading, tiling = TileReading(), Tiling(task.side, task.scale)
    try:
        if os.stat(reachable(task.path)).st_size != task.size:
            return TileReading(problem=CHANGED, unreachable=True)
        with _unnamed(), borrowed(os.fsdecode(task.path), task.bands, alone=True) as scene:
            tiles = read_tiles(scene, tiling, task.regions, decoded_area(descriptors))
            for region, tile in zip(task.regions, tiles, strict=True):
                if isinstance(tile, MissingExtraError):
                    raise tile
                if isinstance(tile, ImageError):
                    # Bad data in one stored tile of a whole file are damage, however new the file is.
                    breaks_off = not scene.streamed or str(tile).endswith(TRUNCATED)
                    reading.failed[region] = as_known_now(task.path, str(tile)) if breaks_off else str(tile)
                elif not task.keep_blank and is_blank_in(scene, region, tile):
                    reading.blank.append(region)
                else:
                    try:
                        reading.values[region] = {each: checked_values(descriptors[each], tile) for each in task.needs}
                    except ImageError as error:
                        reading.failed[region] = str(error)
    except OSError as error:
        return TileReading(problem=reason_for(error), unreachable=True)
    except MemoryError:
        return TileReading(problem="there is not enough memory to decode it")
    except ImageError as error:
        return TileReading(problem=as_known_now(task.path, str(error)))
    return reading
