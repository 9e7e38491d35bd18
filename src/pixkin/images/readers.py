"""Each format's library, behind one function that reads the header first and the pixels on request."""

import errno
import importlib
import importlib.util
import logging
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import IO, Any

import numpy as np
from PIL import ExifTags, Image

from pixkin.errors import ImageError, MissingExtraError, install_hint
from pixkin.images import jpeg_xl
from pixkin.images.depth import to_eight_bits
from pixkin.images.exif import reader
from pixkin.images.limits import check_size, room_for

# These log remarks on odd files, which Python would print where the program has set up no logging.
for _library in ("imagecodecs", "tifffile", "PIL"):
    logging.getLogger(_library).addHandler(logging.NullHandler())

_PILLOW_CLASSES = {
    "AVIF": "PIL.AvifImagePlugin:AvifImageFile",
    "BMP": "PIL.BmpImagePlugin:BmpImageFile",
    "GIF": "PIL.GifImagePlugin:GifImageFile",
    "HEIF": "pillow_heif:HeifImageFile",
    "ICO": "PIL.IcoImagePlugin:IcoImageFile",
    "JPEG": "PIL.JpegImagePlugin:JpegImageFile",
    "JPEG2000": "PIL.Jpeg2KImagePlugin:Jpeg2KImageFile",
    "JXL": "pillow_jxl.JpegXLImagePlugin:JXLImageFile",
    "PNG": "PIL.PngImagePlugin:PngImageFile",
    "PPM": "PIL.PpmImagePlugin:PpmImageFile",
    "PSD": "PIL.PsdImagePlugin:PsdImageFile",
    "QOI": "PIL.QoiImagePlugin:QoiImageFile",
    "TGA": "PIL.TgaImagePlugin:TgaImageFile",
    "TIFF": "PIL.TiffImagePlugin:TiffImageFile",
    "WEBP": "PIL.WebPImagePlugin:WebPImageFile",
}
_BUFFERED = ("AVIF", "HEIF", "JPEG2000", "WEBP")  # their libraries hold several copies of the picture
_EXTRAS = {"JXL": ("JPEG XL", "pillow_jxl"), "RAW": ("camera RAW", "rawpy")}


@dataclass(frozen=True, slots=True)
class Pending:
    """An image whose header has been read.

    `load(factor)` gives an 8-bit image and the factor by which it is already reduced, at most the one asked
    for. The image still needs the `profile` and the EXIF `orientation`. `weight` is its cost in memory for
    each pixel, against plain RGB.
    """

    width: int
    height: int
    load: Callable[[int], tuple[Image.Image, int]]
    orientation: int = 1
    profile: bytes | None = None
    weight: int = 1


def read_header(stream: IO[bytes], kind: str) -> Pending:
    """Read the header of a file of this `kind`, as `sniff` names it."""
    if kind in _EXTRAS and importlib.util.find_spec(_EXTRAS[kind][1]) is None:
        raise MissingExtraError(f"{_EXTRAS[kind][0]} needs {install_hint('formats')}")
    return {"RAW": _raw, "TIFF": _tiff, "PNG": _png, "PPM": _pnm, "JXL": _jxl}.get(kind, _pillow)(stream, kind)


def is_disk_error(error: Exception) -> bool:
    """Whether the system failed to read a file. EINVAL is the file's own fault: it comes from seeking a bad offset."""
    return isinstance(error, OSError) and error.errno not in (None, 0, errno.EINVAL)


def from_image(image: Image.Image, *, own: bool = False) -> Pending:
    """Wrap a Pillow image. Only one that is our `own` may be told to decode at reduced scale."""
    width, height = image.size

    def load(factor: int) -> tuple[Image.Image, int]:
        drafted = own and image.draft(None, (max(1, width // factor), max(1, height // factor)))
        image.load()
        if image.mode[0] in "IF":
            return to_eight_bits(np.asarray(image)), 1
        return image, round(width / drafted[1][2]) if drafted else 1

    # Pillow turns a TIFF upright by itself.
    orientation = 1 if image.format == "TIFF" else orientation_of(image)
    return Pending(width, height, load, orientation, image.info.get("icc_profile"), 1 + (image.mode[0] in "IF"))


def orientation_of(image: Image.Image) -> int:
    """The EXIF orientation from 1 to 8, or 1 if it is absent or damaged."""
    try:
        # The base method, since PNG's own would decode the pixels to look for a tag behind them.
        turn = Image.Image.getexif(image).get(ExifTags.Base.Orientation)
    except Exception:  # damaged metadata does not stop a viewer
        return 1
    return turn if isinstance(turn, int) and turn in range(1, 9) else 1


def open_with_pillow(stream: IO[bytes], kind: str) -> Image.Image:
    """Open with one plugin. `Image.open` would apply its own pixel limit and try formats that run other programs."""
    module, name = _PILLOW_CLASSES[kind].split(":")
    stream.seek(0)
    image: Image.Image = getattr(importlib.import_module(module), name)(stream)
    return image


def _pillow(stream: IO[bytes], kind: str) -> Pending:
    pending = from_image(open_with_pillow(stream, kind), own=True)
    return replace(pending, weight=4) if kind in _BUFFERED else pending


def _jxl(stream: IO[bytes], kind: str) -> Pending:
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
    plain = _pillow(stream, kind)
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


def _tiff(stream: IO[bytes], kind: str) -> Pending:
    import tifffile

    stream.seek(0)
    pages = tifffile.TiffFile(stream, name="image.tif").pages
    page = pages.first
    if page.is_dng or page.photometric == tifffile.PHOTOMETRIC.CFA or (page.is_reduced and page.subifds):
        return read_header(stream, "RAW")
    if any(start + count > page.parent.filehandle.size for start, count in zip(
        page.dataoffsets, page.databytecounts, strict=False
    )):  # fmt: skip
        raise ImageError("the file is truncated")
    alpha = page.extrasamples[:1] in ((1,), (2,))
    colours = 3 if page.photometric == tifffile.PHOTOMETRIC.RGB else 1
    unusual = page.bitspersample != 8 or page.sampleformat != 1 or page.samplesperpixel > colours + alpha
    if page.photometric > tifffile.PHOTOMETRIC.RGB or page.bitspersample in (1, 2, 4) or not unusual:
        return _pillow(stream, kind)

    def load(factor: int) -> tuple[Image.Image, int]:
        samples = page.asarray(squeeze=False, maxworkers=1)[:, 0]  # planes, rows, columns, interleaved bands
        samples = samples[0] if len(samples) == 1 else np.moveaxis(samples[..., 0], 0, -1)
        image = to_eight_bits(samples[..., : colours + 1] if alpha else samples, alpha=alpha)
        if page.photometric == tifffile.PHOTOMETRIC.MINISWHITE and image.mode == "L":
            image = image.point(lambda level: 255 - level)
        return image, 1

    weight = 1 + page.samplesperpixel * page.dtype.itemsize // 4
    return Pending(page.imagewidth, page.imagelength, load, page.tags.valueof(274, 1), page.iccprofile, weight)


def _raw(stream: IO[bytes], kind: str) -> Pending:
    import rawpy

    stream.seek(0)
    raw = rawpy.RawPy()
    raw.open_buffer(stream)
    width, height = raw.sizes.width, raw.sizes.height
    if raw.sizes.flip in (5, 6):
        width, height = height, width

    def load(factor: int) -> tuple[Image.Image, int]:
        with raw:
            pixels = raw.postprocess(half_size=factor > 1, use_camera_wb=True)
        return Image.fromarray(pixels), max(1, round(width / pixels.shape[1]))

    return Pending(width, height, load, weight=3)
