"""What users pass as a picture, and the way from each kind of it to the readers."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any, TypeAlias

import numpy as np
from PIL import Image

from pixkin.arrays import Array
from pixkin.errors import ImageError, InputError, NotAnImageError, reason_for
from pixkin.images.damage import as_image_error
from pixkin.images.exif import reader
from pixkin.images.formats import HEAD_BYTES, SLIDE_SUFFIXES, sniff, suffix_of
from pixkin.images.limits import WHOLE_FILE_BYTES
from pixkin.images.pending import Bands, Pending, finish
from pixkin.images.picture import Picture
from pixkin.images.streams import WatchedFile, name_of_file
from pixkin.paths import reachable
from pixkin.text import parse_spelled

ImageLike: TypeAlias = str | os.PathLike[str] | bytes | Image.Image | Array

_SINGLE = (str, os.PathLike, bytes, bytearray, memoryview, Image.Image)  # besides arrays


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


def tile_of(image: object) -> tuple[str, tuple[int, int, int, int]] | None:
    """The file and the region that a tile's path, or its spelling, stands for. A file of that very name comes first."""
    if not isinstance(image, str | os.PathLike):
        return None
    if region := getattr(image, "region", None):
        return os.fsdecode(image), region
    path, region = parse_spelled(name) if "#" in (name := os.fsdecode(image)) else (name, None)
    return (path, region) if region and not os.path.lexists(expanded(image)) else None


def contents_of(file: IO[bytes]) -> bytes | IO[bytes]:
    """The bytes of a file of ordinary size. A huge one stays a stream, as does a slide, which is opened by its name."""
    size = os.fstat(file.fileno()).st_size
    if size > WHOLE_FILE_BYTES or suffix_of(os.fsencode(name_of_file(file) or "")) in SLIDE_SUFFIXES:
        return stream_of(file)
    data = file.read(size + 1)  # one system call, where reading to the end takes four, and each lets go of the GIL
    return data if len(data) == size else data + file.read()


def stream_of(file: IO[bytes]) -> IO[bytes]:
    """An open file as the readers take it."""
    return io.BufferedReader(WatchedFile(file, os.fstat(file.fileno()).st_size))


def decode_file(contents: bytes | IO[bytes], suffix: bytes | None, area: int, bands: Bands = None) -> Picture:
    """Decode a file's contents. `suffix` is its ending in lower case, or None for bytes with no name."""
    kind = kind_of(contents, suffix)
    if kind == "JPEG":
        from pixkin.images import jpeg

        with as_image_error(kind, contents):
            return jpeg.decode_jpeg(contents, area)
    from pixkin.images.plain_files import decode_plain
    from pixkin.images.readers import read_header

    with as_image_error(kind, contents):
        if not isinstance(contents, bytes):
            return finish(read_header(contents, kind, bands), area)
        may_be_plain = kind == "PNG" or (kind == "TIFF" and not bands)
        if may_be_plain and (picture := decode_plain(contents, kind, area)):
            return picture
        with io.BytesIO(contents) as stream:  # closing frees the bytes, which a reader's cycles would keep alive
            return finish(read_header(stream, kind, bands), area)


def check_header(stream: IO[bytes], suffix: bytes) -> None:
    """Raise now what the header alone would make `decode_file` raise."""
    from pixkin.images.readers import read_header

    kind = kind_of(stream, suffix)
    with as_image_error(kind, stream):
        read_header(stream, kind).check()


@contextmanager
def naming(image: ImageLike) -> Iterator[None]:
    """If the image is a path, whatever goes wrong with its file becomes an ImageError that names it."""
    if not isinstance(image, str | os.PathLike):
        yield
        return
    path = expanded(image)
    try:
        yield
    except OSError as error:
        raise ImageError(f"Cannot read {path}: {reason_for(error)}. Check the path.") from error
    except ImageError as error:
        raise type(error)(f"Cannot read {path}: {error}.") from error


def open_file(path: str | os.PathLike[str]) -> IO[bytes]:
    """The file at a path as users type it."""
    return open(reachable(expanded(path)), "rb", buffering=0)


def expanded(path: str | os.PathLike[str]) -> str:
    """The path with the home folder written out. Raises ImageError if no file can have it."""
    with suppress(UnicodeEncodeError):
        if b"\0" not in os.fsencode(path):
            return os.fsdecode(os.path.expanduser(path))
    raise ImageError(f"Cannot read {os.fspath(path)!r}: no file can have that name. Check the path.")


def kind_of(contents: bytes | IO[bytes], suffix: bytes | None) -> str:
    """The format, as `sniff` names it. Raises NotAnImageError."""
    head = reader(contents)(0, HEAD_BYTES)
    if kind := sniff(head, suffix):
        return kind
    raise NotAnImageError("it is not an image in a format that pixkin reads" if head else "the file is empty")


def pending_of(image: Image.Image | Array) -> Pending:
    """Pixels that a program passes."""
    from pixkin.images.pillow_formats import from_image

    with as_image_error("image"):
        return from_image(image if isinstance(image, Image.Image) else _from_array(image))


def _from_array(samples: Array) -> Image.Image:
    from pixkin.images.depth import to_eight_bits

    if samples.dtype == np.uint8 and samples.shape[2:] != (1,):
        return Image.fromarray(samples)
    # Programs pass ordinary pictures as floats from 0 to 1, or as plain integers from 0 to 255.
    kind, top = samples.dtype.kind, 1 if samples.dtype.kind == "f" else 255
    ordinary = kind in "fi" and bool(samples.min() >= 0 and samples.max() <= top)
    if ordinary and kind == "i":
        samples = samples.astype(np.uint8)
    return to_eight_bits(samples, alpha=samples.shape[2:] in ((2,), (4,)), rendered=ordinary)
