"""The one decoder, for indexing and for queries: anything that users pass, to upright sRGB pixels."""

import io
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import IO, Any, TypeAlias

import numpy as np
from PIL import Image

from pixkin.arrays import Array
from pixkin.checks import LARGEST_INTEGER, real_number, refusal
from pixkin.errors import ImageError, InputError, NotAnImageError, PixkinError, is_disk_error, reason_for
from pixkin.images import jpeg
from pixkin.images.depth import to_eight_bits
from pixkin.images.exif import reader
from pixkin.images.formats import HEAD_BYTES, sniff, suffix_of
from pixkin.images.limits import WHOLE_FILE_BYTES
from pixkin.images.pending import Bands, finish
from pixkin.images.picture import Picture, reduction
from pixkin.images.pillow_formats import from_image
from pixkin.images.readers import read_header
from pixkin.images.streams import WatchedFile, check_reads
from pixkin.paths import reachable

# The catalog records which version read each file. Raise it when a file's pixels or metadata come out differently.
# Version 1 is that of collections of format 1, and read no metadata.
DECODER_VERSION = 2

# For each format, as `sniff` names it, the version at which its pixels last changed.
PIXELS_CHANGED_AT: dict[str, int] = dict.fromkeys(
    ("AVIF", "DICOM", "BMP", "GIF", "HEIF", "JPEG2000", "JXL", "PNG", "PPM", "PSD", "RAW", "TGA", "TIFF", "WEBP"), 2
)

ImageLike: TypeAlias = str | os.PathLike[str] | bytes | Image.Image | Array

Region: TypeAlias = Sequence[float]
"""Left, top, width and height, in pixels of the upright picture."""

_SINGLE = (str, os.PathLike, bytes, bytearray, memoryview, Image.Image)  # besides arrays

# How the libraries say that a file, which may well be sound, is beyond them.
_UNSUPPORTED = re.compile(
    r"unsupported|not (yet )?(supported|implemented)|no decoding plugin|MAX_TEXT|exceeds limit", re.I
)


def decode(image: ImageLike, area: int, bands: Bands = None) -> Picture:
    """Decode a path, bytes, a Pillow image or an array, keeping at least `area` pixels if it has them."""
    check_image(image)
    if isinstance(image, str | os.PathLike):
        with opened(image) as (file, suffix):
            return decode_file(contents_of(file), suffix, area, bands)
    if isinstance(image, bytes | bytearray | memoryview):
        return decode_file(bytes(image), None, area, bands)
    if isinstance(image, np.ndarray):
        image = _from_array(image)
    with as_image_error("image"):
        return finish(from_image(image), area)


def decode_region(image: ImageLike, area: int, region: Region, bands: Bands = None) -> Picture:
    """A part of a picture, with at least `area` pixels if it has them."""
    left, top, width, height = checked_region(region)
    whole = decode(image, area, bands)
    if not (0 <= left <= whole.width - width and 0 <= top <= whole.height - height):
        raise InputError(
            f"The region {left},{top},{width},{height} is not inside the picture, which is {whole.width} wide and "
            f"{whole.height} high when upright."
        )
    factor = reduction(int(width), int(height), area)
    if factor < reduction(whole.width, whole.height, area):
        whole = decode(image, (whole.width // factor) * (whole.height // factor), bands)
    scale = whole.pixels.shape[1] / whole.width
    rows, columns = (
        slice(int(start * scale), max(round((start + length) * scale), int(start * scale) + 1))
        for start, length in ((top, height), (left, width))
    )
    return Picture(np.ascontiguousarray(whole.pixels[rows, columns]), int(width), int(height))


def checked_region(region: object) -> tuple[float, float, float, float]:
    """A region as four plain numbers. Raises InputError unless they are finite and cover a pixel or more."""
    values = region.tolist() if isinstance(region, np.ndarray) else region
    if isinstance(values, Sequence) and not isinstance(values, bytes | bytearray):
        with suppress(ValueError):  # a wrong count, or the InputError of one of the numbers
            checked = (real_number("region", each, -LARGEST_INTEGER, LARGEST_INTEGER) for each in values)
            left, top, width, height = (int(each) if each.is_integer() else each for each in checked)
            if width >= 1 and height >= 1:
                return left, top, width, height
    raise refusal("A region", "four finite numbers X,Y,W,H, with a width and height of 1 or more", region)


def check_image(image: object) -> None:
    """Raise InputError for what cannot be an image by its type or its shape. Nothing is read."""
    if isinstance(image, np.ndarray):
        if image.ndim not in (2, 3) or not image.size or (image.ndim == 3 and image.shape[2] > 4):
            raise InputError(f"An image array is (rows, columns) or (rows, columns, 1 to 4), not {image.shape}.")
    elif not isinstance(image, _SINGLE):
        raise InputError(f"An image is a path, bytes, a PIL image or an array, not {type(image).__name__}.")


def as_images(images: Any) -> list[ImageLike]:
    """A list of one image or of many. An array is one image unless it has four dimensions."""
    single = isinstance(images, _SINGLE) or (isinstance(images, np.ndarray) and images.ndim in (2, 3))
    return [images] if single or not np.iterable(images) else list(images)


def contents_of(file: IO[bytes]) -> bytes | IO[bytes]:
    """The bytes of a file of ordinary size; a huge one stays a stream."""
    size = os.fstat(file.fileno()).st_size
    return file.read() if size <= WHOLE_FILE_BYTES else io.BufferedReader(WatchedFile(file, size))


def decode_file(contents: bytes | IO[bytes], suffix: bytes | None, area: int, bands: Bands = None) -> Picture:
    """Decode a file's contents. `suffix` is its ending in lower case, or None for bytes with no name."""
    kind = kind_of(contents, suffix)
    with as_image_error(kind, contents):
        if kind == "JPEG":
            return jpeg.decode_jpeg(contents, area)
        if not isinstance(contents, bytes):
            return finish(read_header(contents, kind, bands), area)
        with io.BytesIO(contents) as stream:  # closing frees the bytes, which a reader's cycles would keep alive
            return finish(read_header(stream, kind, bands), area)


def check_header(stream: IO[bytes], suffix: bytes) -> None:
    """Raise now what the header alone would make `decode_file` raise."""
    kind = kind_of(stream, suffix)
    with as_image_error(kind, stream):
        read_header(stream, kind).check()


def pixels_changed_since(version: int, contents: bytes | IO[bytes], suffix: bytes | None) -> bool:
    """Whether this file may decode to other pixels now than it did with that version of the decoder."""
    kind = sniff(reader(contents)(0, HEAD_BYTES), suffix)
    return kind is not None and PIXELS_CHANGED_AT.get(kind, version) > version


@contextmanager
def opened(image: str | os.PathLike[str]) -> Iterator[tuple[IO[bytes], bytes]]:
    """The open file and its ending. Whatever goes wrong with it becomes an ImageError that names it."""
    path = _expanded(image)
    try:
        with open(reachable(path), "rb", buffering=0) as file:
            yield file, suffix_of(os.fsencode(path))
    except OSError as error:
        raise ImageError(f"Cannot read {path}: {reason_for(error)}. Check the path.") from error
    except ImageError as error:
        raise type(error)(f"Cannot read {path}: {error}.") from error


def _expanded(path: str | os.PathLike[str]) -> str:
    with suppress(UnicodeEncodeError):
        if b"\0" not in os.fsencode(path):
            return os.fsdecode(os.path.expanduser(path))
    raise ImageError(f"Cannot read {os.fspath(path)!r}: no file can have that name. Check the path.")


def kind_of(contents: bytes | IO[bytes], suffix: bytes | None) -> str:
    head = reader(contents)(0, HEAD_BYTES)
    if kind := sniff(head, suffix):
        return kind
    raise NotAnImageError("it is not an image in a format that pixkin reads" if head else "the file is empty")


@contextmanager
def as_image_error(kind: str, contents: object = None) -> Iterator[None]:
    """Turn what a decoder raises into ImageError, unless the fault was the system's."""
    try:
        yield
    except Exception as error:  # decoders raise every kind of exception for damaged files
        check_reads(contents, probe=True)
        if isinstance(error, PixkinError | MemoryError) or is_disk_error(error):
            raise
        if isinstance(error, NotImplementedError) or _UNSUPPORTED.search(str(error)):
            raise ImageError(f"this kind of {kind} is not supported ({error})") from error
        raise ImageError(f"the {kind} data are damaged or truncated ({error})") from error
    check_reads(contents)


def _from_array(samples: Array) -> Image.Image:
    if samples.dtype == np.uint8 and samples.shape[2:] != (1,):
        return Image.fromarray(samples)
    # Programs pass ordinary pictures as floats from 0 to 1, or as plain integers from 0 to 255.
    kind, top = samples.dtype.kind, 1 if samples.dtype.kind == "f" else 255
    ordinary = kind in "fi" and bool(samples.min() >= 0 and samples.max() <= top)
    if ordinary and kind == "i":
        samples = samples.astype(np.uint8)
    return to_eight_bits(samples, alpha=samples.shape[2:] in ((2,), (4,)), rendered=ordinary)
