"""Reading indexed tiles again, with each picture opened once for all of its tiles."""

import os
from collections.abc import Generator, Iterable
from itertools import groupby

from pixkin.errors import ImageError
from pixkin.images.picture import Picture
from pixkin.images.regions import Region
from pixkin.images.scene import open_scene
from pixkin.images.tiling import Tiling, is_blank_in, read_tiles
from pixkin.store.catalog import Catalog
from pixkin.store.items import Record

_ALL_PIXELS = 2**40  # an area that no tile is reduced to reach
_MOST_WINDOWS = 8  # along each side of a region, which bounds the time of a search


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


def windows(catalog: Catalog, whole: Record, region: Region, area: int) -> list[Picture]:
    """A region of a tiled picture as pieces of the size and scale of its tiles, spread evenly over it.

    A region that is smaller than a tile gives the piece around it. Blank pieces are left out, unless all are blank.
    Raises ImageError if one cannot be read.
    """
    grid = catalog.tiles.grids([whole.content])[whole.content]
    tiling = Tiling(grid.side, grid.scale)
    with open_scene(os.fsdecode(whole.path), catalog.settings.bands or None) as scene:
        x, y, width, height = scene.inside(region)
        across, down = min(tiling.span, scene.width), min(tiling.span, scene.height)
        lefts, tops = _starts(x, width, across, scene.width), _starts(y, height, down, scene.height)
        boxes, pieces = [(left, top, across, down) for top in tops for left in lefts], []
        for piece in read_tiles(scene, tiling, boxes, area):
            if isinstance(piece, ImageError):
                raise ImageError(f"Cannot read that region of {whole.item_path}: {piece}.")
            pieces.append(piece)
        return [piece for box, piece in zip(boxes, pieces, strict=True) if not is_blank_in(scene, box, piece)] or pieces


def _starts(start: float, length: float, span: int, limit: int) -> list[int]:
    count = min(max(round(length / span), 1), _MOST_WINDOWS)
    return [min(max(round(start + (at + 0.5) * length / count - span / 2), 0), limit - span) for at in range(count)]
