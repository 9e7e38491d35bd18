"""Each format's library, behind one function that reads the header first and the pixels on request."""

import logging
from dataclasses import replace
from typing import IO, Any

import numpy as np
from PIL import Image

from pixkin.images import jpeg_xl
from pixkin.images.depth import to_eight_bits
from pixkin.images.exif import reader
from pixkin.images.extras import require_extra
from pixkin.images.limits import check_size, room_for
from pixkin.images.pending import Bands, Pending
from pixkin.images.pillow_formats import from_image, open_with_pillow, read_with_pillow
from pixkin.images.raw import read_raw
from pixkin.images.tiff import read_tiff

# These log remarks on odd files, which Python would print where the program has set up no logging.
for _library in ("imagecodecs", "tifffile", "PIL"):
    logging.getLogger(_library).addHandler(logging.NullHandler())


def read_header(stream: IO[bytes], kind: str, bands: Bands = None) -> Pending:
    """Read the header of a file of this `kind`, as `sniff` names it."""
    if kind == "TIFF":
        return read_tiff(stream, bands)
    if kind == "RAW":
        return read_raw(stream)
    return {"PNG": _png, "PPM": _pnm, "JXL": _jxl}.get(kind, read_with_pillow)(stream, kind)


def _jxl(stream: IO[bytes], kind: str) -> Pending:
    require_extra("pillow_jxl", "JPEG XL")
    # The plugin decodes as it opens, so the size is read here first.
    width, height = jpeg_xl.size_of(reader(stream))
    check_size(width, height)
    with room_for(6 * width * height):
        image = open_with_pillow(stream, kind)
    pending = from_image(image)
    # libjxl turns the pixels upright, and the EXIF tag is only a copy; but a recompressed JPEG is not turned.
    return pending if getattr(image, "jpeg", False) else replace(pending, orientation=1)


def _png(stream: IO[bytes], kind: str) -> Pending:
    stream.seek(24)
    deep = stream.read(1) == b"\x10"
    plain = read_with_pillow(stream, kind)
    if not deep:
        return plain

    def load(factor: int) -> tuple[Image.Image, int]:  # Pillow keeps only the upper 8 bits of colour
        import imagecodecs

        stream.seek(0)
        samples = np.atleast_3d(imagecodecs.png_decode(stream.read()))
        return to_eight_bits(samples, alpha=samples.shape[2] in (2, 4)), 1

    return Pending(plain.width, plain.height, load, plain.orientation, plain.profile, weight=3)


def _pnm(stream: IO[bytes], kind: str) -> Pending:
    image: Any = open_with_pillow(stream, kind)
    tile = image.tile[0]
    if tile.codec_name != "ppm" or tile.args[-1] < 256:
        return from_image(image)

    def load(factor: int) -> tuple[Image.Image, int]:  # Pillow cuts colour to 8 bits, one pixel at a time
        stream.seek(tile.offset)
        shape = (image.height, image.width, len(image.getbands()))
        samples = np.frombuffer(stream.read(), ">u2", np.prod(shape))
        return to_eight_bits(samples.reshape(shape)), 1

    return Pending(image.width, image.height, load, weight=3)
