"""Reading indexed tiles again, with each picture opened once for all of its tiles."""

import os
from collections.abc import Generator, Iterable
from itertools import groupby

from pixkin.errors import ImageError
from pixkin.images.picture import Picture
from pixkin.images.scene import open_scene
from pixkin.images.tiling import Tiling, read_tiles
from pixkin.store.catalog import Catalog
from pixkin.store.items import Record

_ALL_PIXELS = 2**40  # an area that no tile is reduced to reach


def reading_order(tile: Record) -> tuple[bytes, int, int | None]:
    """The key by which tiles are read fastest: file by file, and row by row."""
    return tile.path, tile.y, tile.x


def tile_pixels(
    catalog: Catalog, tiles: Iterable[Record], area: int = _ALL_PIXELS
) -> Generator[Picture | ImageError, None, None]:
    """Each tile at the scale at which it was indexed, or why it cannot be read. Give them in `reading_order`."""
    for _, group in groupby(tiles, lambda tile: tile.path):
        own, done = list(group), 0
        try:
            grid = catalog.tiles.grids([own[0].content]).get(own[0].content)
            if grid is None or not own[0].status():
                raise ImageError("it is unplugged, only in the cloud, or has changed since it was indexed")
            with open_scene(os.fsdecode(own[0].path), catalog.settings.bands or None) as scene:
                regions = (tile.region for tile in own if tile.region)
                for picture in read_tiles(scene, Tiling(grid.side, grid.scale), regions, area):
                    done += 1
                    yield picture
        except (ImageError, OSError) as error:
            yield from [ImageError(str(error.__cause__ or error))] * (len(own) - done)
