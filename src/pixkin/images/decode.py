"""The one decoder, for indexing and for queries: anything that users pass, to upright sRGB pixels."""

import os
from typing import IO

from pixkin.images.damage import as_image_error
from pixkin.images.exif import reader
from pixkin.images.formats import HEAD_BYTES, sniff, suffix_of
from pixkin.images.inputs import (
    ImageLike,
    check_image,
    contents_of,
    decode_file,
    naming,
    open_file,
    pending_of,
    tile_of,
)
from pixkin.images.kept_scenes import borrowed
from pixkin.images.pending import Bands, finish
from pixkin.images.picture import Picture
from pixkin.images.regions import Region, checked_region

# The catalog records which version read each file. Raise it when a file's pixels or metadata come out differently.
# Version 1 is that of collections of format 1, and read no metadata.
DECODER_VERSION = 3

# For each format, as `sniff` names it, the version at which its pixels last changed.
PIXELS_CHANGED_AT: dict[str, int] = dict.fromkeys(
    ("AVIF", "DICOM", "BMP", "GIF", "HEIF", "JPEG2000", "JXL", "PNG", "PPM", "PSD", "RAW", "TGA", "WEBP"), 2
) | {"TIFF": 3}


def decode(image: ImageLike, area: int, bands: Bands = None) -> Picture:
    """Decode a path, bytes, a Pillow image or an array, keeping at least `area` pixels if it has them.

    A tile's path gives that tile.
    """
    check_image(image)
    if tile := tile_of(image):
        return decode_region(tile[0], area, tile[1], bands)
    if isinstance(image, str | os.PathLike):
        with naming(image), open_file(image) as file:
            return decode_file(contents_of(file), suffix_of(os.fsencode(image)), area, bands)
    if isinstance(image, bytes | bytearray | memoryview):
        return decode_file(bytes(image), None, area, bands)
    with as_image_error("image"):
        return finish(pending_of(image), area)


def decode_region(image: ImageLike, area: int, region: Region, bands: Bands = None) -> Picture:
    """A part of a picture, with at least `area` pixels if it has them. Of a tiled file, only that part is read."""
    region = checked_region(region)
    with borrowed(image, bands) as scene:
        return scene.read_area(region, area)


def pixels_changed_since(version: int, contents: bytes | IO[bytes], suffix: bytes | None) -> bool:
    """Whether this file may decode to other pixels now than it did with that version of the decoder."""
    kind = sniff(reader(contents)(0, HEAD_BYTES), suffix)
    return kind is not None and PIXELS_CHANGED_AT.get(kind, version) > version
