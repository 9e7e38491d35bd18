"""Each format's library, behind one function that reads the header first and the pixels on request."""

import re
from dataclasses import replace
from typing import IO, Any

import numpy as np
from PIL import Image

from pixkin.errors import ImageError
from pixkin.images import jpeg, jpeg_xl
from pixkin.images.depth import to_eight_bits
from pixkin.images.dicom import read_dicom
from pixkin.images.exif import reader
from pixkin.images.extras import require_extra
from pixkin.images.formats import HEAD_BYTES
from pixkin.images.jpeg_2000 import read_jpeg_2000
from pixkin.images.limits import check_size, room_for
from pixkin.images.pending import Bands, Pending
from pixkin.images.pillow_formats import from_image, open_with_pillow, read_with_pillow
from pixkin.images.psd import read_psd
from pixkin.images.raw import read_raw
from pixkin.images.slides import read_slide
from pixkin.images.tiff import read_tiff

# Width, height, and a scale that is negative if little-endian.
_COLOUR_PFM = re.compile(rb"PF\s+(\d+)\s+(\d+)\s+(\S+)\s")
_READERS = {"JPEG": jpeg.read_jpeg, "DICOM": read_dicom, "PSD": read_psd, "RAW": read_raw, "slide": read_slide}


def read_header(stream: IO[bytes], kind: str, bands: Bands = None) -> Pending:
    """Read the header of a file of this `kind`, as `sniff` names it."""
    if kind == "TIFF":
        return read_tiff(stream, bands)
    if kind == "JPEG2000":
        return read_jpeg_2000(stream, bands)
    if kind in _READERS:
        return _READERS[kind](stream)
    return {"JXL": _jxl, "PNG": _png, "PPM": _pnm}.get(kind, read_with_pillow)(stream, kind)


def _jxl(stream: IO[bytes], kind: str) -> Pending:
    require_extra("pillow_jxl", "JPEG XL")
    # The plugin decodes as it opens, so the size is read here first.
    width, height = jpeg_xl.size_of(reader(stream))
    check_size(width, height)
    with room_for(6 * width * height):
        if jpeg_xl.layout_of(reader(stream)) == (1, False):  # a grey still, which the plugin would cut to 8 bits
            import imagecodecs

            stream.seek(0)
            if (samples := imagecodecs.jpegxl_decode(stream.read())).dtype != np.uint8:
                return from_image(to_eight_bits(samples))
        image = open_with_pillow(stream, kind)
    pending = from_image(image)
    # libjxl turns the pixels upright, and the EXIF tag is only a copy; but a recompressed JPEG is not turned.
    return pending if getattr(image, "jpeg", False) else replace(pending, orientation=1)


def _png(stream: IO[bytes], kind: str) -> Pending:
    if reader(stream)(12, 4) == b"CgBI":
        raise ImageError("Apple's variant of PNG for iOS apps (CgBI) is not supported")
    stream.seek(24)
    deep = stream.read(1) == b"\x10"
    plain = read_with_pillow(stream, kind)
    if not deep:
        return plain

    def load(factor: int) -> tuple[Image.Image, int]:  # Pillow keeps only the upper 8 bits of colour
        import imagecodecs

        stream.seek(0)
        samples = np.atleast_3d(imagecodecs.png_decode(stream.read()))
        return to_eight_bits(samples, alpha=samples.shape[2] in (2, 4), rendered=bool(plain.profile)), 1

    return Pending(plain.width, plain.height, load, plain.orientation, plain.profile, weight=3)


def _colour_pfm(stream: IO[bytes], header: re.Match[bytes]) -> Pending:
    width, height, order = int(header[1]), int(header[2]), "<" if float(header[3]) < 0 else ">"

    def load(factor: int) -> tuple[Image.Image, int]:
        stream.seek(header.end())
        samples = np.frombuffer(stream.read(), f"{order}f4", height * width * 3)
        return to_eight_bits(samples.reshape(height, width, 3)[::-1]), 1  # the bottom row comes first

    return Pending(width, height, load, weight=4)


def _pnm(stream: IO[bytes], kind: str) -> Pending:
    if header := _COLOUR_PFM.match(reader(stream)(0, HEAD_BYTES)):
        return _colour_pfm(stream, header)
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
