"""Tiles as image files of their own: lossless, and at the scale at which they were indexed."""

import io
import os
from collections.abc import Generator, Sequence
from contextlib import closing
from pathlib import Path

from PIL import Image

from pixkin.errors import ImageError
from pixkin.images.picture import Picture
from pixkin.indexing.reading import content_hash
from pixkin.indexing.tile_pixels import tile_pixels
from pixkin.parallel import ordered_map
from pixkin.paths import reachable
from pixkin.permissions import Permissions, open_privately
from pixkin.store.catalog import Catalog
from pixkin.store.items import Record

_LONGEST_SOURCE = 120  # bytes of the picture's name, so that the region is never cut off a long name


def name_of(tile: Record) -> str:
    """A name that says where the tile came from, such as slide.svs_x512_y0_w256_h256.png."""
    source = os.fsdecode(tile.name[:_LONGEST_SOURCE])
    return f"{source}_x{tile.x}_y{tile.y}_w{tile.region_width}_h{tile.region_height}.png"


def encoded(catalog: Catalog, tiles: Sequence[Record]) -> Generator[bytes | ImageError, None, None]:
    """Each tile as a PNG, or why it cannot be read. Only a few are in memory at a time."""

    def encode(picture: Picture | ImageError) -> bytes | ImageError:
        if isinstance(picture, ImageError):
            return picture
        Image.fromarray(picture.pixels).save(buffer := io.BytesIO(), "PNG")
        return buffer.getvalue()

    with closing(tile_pixels(catalog, tiles)) as pictures, closing(ordered_map(encode, pictures, None)) as results:
        yield from results


def write(data: bytes, source: Path, path: Path) -> str:
    """Write a tile for those who may read its `source`, and return its hash."""
    with open(reachable(path), "xb", opener=open_privately) as file:
        file.write(data)
    Permissions.for_copy_of(Path(reachable(source))).give_to(Path(reachable(path)))
    return content_hash(data).hex()
