"""A short way for the commonest PNG and TIFF files: one picture of 8-bit samples, with nothing that alters its look.

On a small file, the general readers spend more time on its headers than on its pixels. Whatever is not known to be
plain and sound is left to them, so they alone decide what is damaged. The pixels are the same either way.
"""

import struct
import zlib
from collections.abc import Callable
from typing import NamedTuple

import imagecodecs
import numpy as np
from PIL import Image

from pixkin.arrays import Pixels
from pixkin.images.choices import Choices
from pixkin.images.colour import to_srgb
from pixkin.images.exif import Directory, reader
from pixkin.images.limits import room_for
from pixkin.images.pending import reduce_image
from pixkin.images.picture import Picture, pixels_of, reduction

_MOST_PIXELS = 16_000_000  # this way holds a picture up to three times over

_PNG_START = b"\x89PNG\r\n\x1a\n\0\0\0\x0dIHDR"
_PNG_BANDS = {0: 1, 2: 3, 4: 2, 6: 4}  # by colour type; a palette is not plain
# The chunks that may come before the pixels, as length and type, and the notes that programs commonly leave.
_IDLE_CHUNKS = (b"\0\0\0\x09pHYs", b"\0\0\0\x04gAMA", b"\0\0\0\x20cHRM", b"\0\0\0\x01sRGB", b"\0\0\0\x07tIME")
_IDLE_NOTES = (b"tEXtSoftware\0", b"tEXtdate:")

_WIDTH, _HEIGHT, _BITS, _COMPRESSION, _PHOTOMETRIC = 256, 257, 258, 259, 262
_OFFSETS, _SAMPLES, _STRIP_ROWS, _COUNTS = 273, 277, 278, 279
_CODECS = (1, 5)  # none and LZW. Not Deflate: libtiff gives wrong pixels for a strip that is too long, and no error.
_COLOUR_MODELS = ((1, 1), (2, 3))  # the photometric value and the samples of grey and of RGB
# The only values of NewSubfileType, FillOrder, Orientation, PlanarConfiguration and SampleFormat that are plain.
_USUAL = {254: 0, 266: 1, 274: 1, 284: 1, 339: 1}
# Those tags, and DocumentName, the resolution with its unit, Software, DateTime and Predictor.
_TAGS = {_WIDTH, _HEIGHT, _BITS, _COMPRESSION, _PHOTOMETRIC, _OFFSETS, _SAMPLES, _STRIP_ROWS, _COUNTS, *_USUAL}
_TAGS |= {269, 282, 283, 296, 305, 306, 317}


class _Plain(NamedTuple):
    width: int
    height: int
    bands: int
    load: Callable[[], Pixels | None]


def decode_plain(data: bytes, kind: str, area: int) -> Picture | None:
    """The picture of a PNG or TIFF file, or None unless the file is plain and sound."""
    try:
        plain = _png(data) if kind == "PNG" else _tiff(data)
    except (ValueError, struct.error):
        return None
    if plain is None or not 0 < plain.width * plain.height <= _MOST_PIXELS:
        return None
    width, height, bands, load = plain
    factor = reduction(width, height, area)
    with room_for(3 * width * height):
        try:
            samples = load()
        except (RuntimeError, ValueError, IndexError, ImportError):  # how imagecodecs refuses, or lacks a codec
            return None
        if samples is None or samples.dtype != np.uint8 or samples.size != width * height * bands:
            return None
        samples = samples.reshape((height, width, bands) if bands > 1 else (height, width))
        if bands != 3 or factor > 1:
            samples = pixels_of(to_srgb(reduce_image(Image.fromarray(samples), factor, Choices()), None))
    return Picture(samples, width, height)


def _png(data: bytes) -> _Plain | None:
    width, height, bits, colour, *methods = struct.unpack_from(">II5B", data, len(_PNG_START))
    if not data.startswith(_PNG_START) or bits != 8 or colour not in _PNG_BANDS or any(methods):
        return None
    view, at, bands = memoryview(data), 8, _PNG_BANDS[colour]
    packed: list[memoryview] = []
    while data[at : at + 8] != b"\0\0\0\0IEND":
        length, name = struct.unpack_from(">I4s", data, at)
        end = at + 8 + length
        if name == b"IDAT":
            packed.append(view[at + 8 : end])
        elif packed or not (at == 8 or data.startswith(_IDLE_CHUNKS, at) or data.startswith(_IDLE_NOTES, at + 4)):
            return None
        if struct.unpack_from(">I", data, end)[0] != zlib.crc32(view[at + 4 : end]):
            return None
        at = end + 4

    def load() -> Pixels | None:
        from pixkin.images.png_kernels import unfilter

        lines, out = np.empty((height, 1 + width * bands), np.uint8), np.empty((height, width * bands), np.uint8)
        filled = len(imagecodecs.deflate_decode(b"".join(packed), out=lines.ravel().data))
        return out if filled == lines.size and unfilter(lines, bands, out) else None

    return _Plain(width, height, bands, load)


def _tiff(data: bytes) -> _Plain | None:
    first = Directory(reader(data))
    if not first.is_last() or not _TAGS.issuperset(first.tags()):
        return None
    if any(set(first.numbers(tag)) != {usual} for tag, usual in _USUAL.items() if tag in first):
        return None
    (width,), (height,), (codec,), (model,) = map(first.numbers, (_WIDTH, _HEIGHT, _COMPRESSION, _PHOTOMETRIC))
    (bands,) = first.numbers(_SAMPLES) if _SAMPLES in first else (1,)
    if (model, bands) not in _COLOUR_MODELS or codec not in _CODECS or first.numbers(_BITS) != (8,) * bands:
        return None
    (rows,) = first.numbers(_STRIP_ROWS) if _STRIP_ROWS in first else (height,)
    strips = list(zip(first.numbers(_OFFSETS), first.numbers(_COUNTS), strict=True))
    if not rows or len(strips) != -(-height // rows):
        return None
    if not all(0 < start < start + size <= len(data) for start, size in strips):
        return None
    return _Plain(width, height, bands, lambda: np.asarray(imagecodecs.tiff_decode(data)))
