"""Small tiled pictures, for the tests of indexing by tiles."""

import numpy as np
import tifffile
from helpers import picture

SIDE = 64


def mosaic(seed, columns=4, rows=3, blank=()):
    """Pixels in which every tile is a picture of its own, except the white ones whose numbers are `blank`."""
    tiles = [np.array(picture(1000 * seed + number, (SIDE, SIDE))) for number in range(columns * rows)]
    for number in blank:
        tiles[number][:] = 255
    return np.vstack([np.hstack(tiles[row * columns : (row + 1) * columns]) for row in range(rows)])


def slide(path, pixels, microns=None, levels=1, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    options = {"tile": (SIDE, SIDE), "compression": "zlib", "photometric": "rgb", "metadata": None} | options
    if microns:
        options["description"] = f"Aperio Image Library|MPP = {microns}"
    with tifffile.TiffWriter(path) as writer:
        writer.write(pixels, subifds=levels - 1, **options)
        for level in range(1, levels):
            writer.write(pixels[:: 2**level, :: 2**level], subfiletype=1, **options)
    return path


def regions(collection, name=None):
    return [item.region for item in collection.pictures(name=name, sort="id")]


def tile(collection, region, name=None):
    (found,) = {item.id for item in collection.pictures(name=name) if item.region == region}
    return found


def grid(columns, rows, side=SIDE):
    return [(x * side, y * side, side, side) for y in range(rows) for x in range(columns)]
