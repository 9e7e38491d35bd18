"""All that a file holds, and not only the 8-bit picture that stands for it: every frame and band, at full depth."""

import hashlib
import io
import os
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO, Any

import numpy as np
from PIL import ImageSequence
from PIL.JpegImagePlugin import get_sampling

from pixkin.arrays import Array
from pixkin.errors import ImageError, reason_for
from pixkin.images.formats import HEAD_BYTES, sniff, suffix_of
from pixkin.images.jpeg_markers import read_segments
from pixkin.images.limits import check_size, room_for
from pixkin.images.pillow_formats import open_with_pillow, orientation_of
from pixkin.images.tiff import all_samples
from pixkin.images.tiff_layout import is_camera_raw, layout_of, open_tiff
from pixkin.images.tiff_samples import MIN_IS_BLACK, MIN_IS_WHITE, ORIENTATION, PALETTE, RGB, YCBCR
from pixkin.paths import reachable

# These hold more than samples: a sensor's data, a patient's record, layers, icons of other sizes, or other files.
_MORE_THAN_SAMPLES = ("RAW", "DICOM", "PSD", "ICO", "slide")
_LOSSLESS = ("BMP", "PNG", "PPM", "QOI", "TGA", "TIFF")
_GEO_TAGS = (33550, 33922, 34264, 34735)  # of GeoTIFF: pixel scale, tie points, transformation and keys
_SHOWN_MODELS = (MIN_IS_WHITE, MIN_IS_BLACK, RGB, PALETTE, YCBCR)  # of TIFF


@dataclass(frozen=True, slots=True)
class Holdings:
    """How a file stores its picture.

    Attributes
    ----------
    kind : str
        The format, as `sniff` names it.
    beyond : str or None
        What the file holds that its decoded picture lacks, as words for a user. None if the picture is all of it.
    lossless : bool
        Whether the format is one that keeps samples as they are.
    palette : bool
        Whether it has room for only 256 colours.
    encoding : dict or None
        For a JPEG, the `qtables` and `subsampling` with which Pillow would save it again.
    """

    kind: str
    beyond: str | None = None
    lossless: bool = False
    palette: bool = False
    encoding: dict[str, Any] | None = None

    @property
    def steps(self) -> Array | None:
        """The steps to which a JPEG's luma was quantised, (8, 8)."""
        return np.reshape(self.encoding["qtables"][0], (8, 8)) if self.encoding else None


def holdings_of(path: bytes, frames: int) -> Holdings:
    """Read how the file at `path`, which has so many `frames`, stores its picture. Raises ImageError."""
    try:
        with open(reachable(path), "rb") as stream:
            head = stream.read(HEAD_BYTES)
            kind = sniff(head, suffix_of(path)) or "RAW"
            if kind in _MORE_THAN_SAMPLES:
                return Holdings(kind, f"the {kind} data")
            if frames > 1:
                return Holdings(kind, "further frames", kind in _LOSSLESS)
            return _of_tiff(stream) if kind == "TIFF" else _of_others(stream, kind, head)
    except Exception as error:  # parsers raise every kind of exception for damaged files
        raise ImageError(reason_for(error) if isinstance(error, OSError) else str(error)) from error


def _of_tiff(stream: IO[bytes]) -> Holdings:
    file = open_tiff(stream)
    if is_camera_raw(file):
        return Holdings("RAW", "the RAW data")
    stacks = layout_of(file).images
    key, beyond = stacks[0].key, None
    if len(stacks) > 1 or stacks[0].grid.size > 1:
        beyond = "further frames"
    elif key.photometric not in _SHOWN_MODELS:
        beyond = "the colour model"
    elif key.samplesperpixel > (3 if key.photometric in (RGB, YCBCR) else 1):
        beyond = "further bands"
    elif key.dtype not in (np.uint8, bool):
        beyond = "the depth"
    elif any(tag in key.tags for tag in _GEO_TAGS):
        beyond = "the place on the map"
    return Holdings("TIFF", beyond, lossless=True, palette=key.photometric == PALETTE)


def _of_others(stream: IO[bytes], kind: str, head: bytes) -> Holdings:
    if (kind == "JPEG" and read_segments(stream).bits != 8) or head.startswith(b"PF"):
        return Holdings(kind, "the depth")
    image: Any = open_with_pillow(stream, kind)
    beyond = None
    if _is_deep(stream, image, head):
        beyond = "the depth"
    elif image.mode == "CMYK":
        beyond = "the colour model"
    elif image.has_transparency_data:
        check_size(*image.size)
        with room_for(image.width * image.height):
            beyond = "the transparency" if image.convert("RGBA").getextrema()[3][0] < 255 else None
    encoding = None
    if tables := list(getattr(image, "quantization", {}).values()):
        encoding = {"qtables": tables, "subsampling": get_sampling(image)}
    return Holdings(kind, beyond, kind in _LOSSLESS, image.mode in ("P", "1"), encoding)


def _is_deep(stream: IO[bytes], image: Any, head: bytes) -> bool:
    """Whether there are more than 8 bits a sample. Pillow's mode tells that only for grey pictures."""
    if image.mode[0] in "IF" or image.info.get("bit_depth", 8) > 8:
        return True
    if image.format == "PNG":
        return head[24] == 16
    if image.format == "PPM":
        arguments = image.tile[0].args
        return isinstance(arguments, tuple) and isinstance(arguments[-1], int) and arguments[-1] > 255
    if image.format in ("AVIF", "JPEG2000", "JXL"):
        check_size(*image.size)
        with room_for(2 * image.width * image.height):
            return _by_imagecodecs(stream).dtype != np.uint8
    return False


def _by_imagecodecs(stream: IO[bytes]) -> Array:
    import imagecodecs

    stream.seek(0)
    data = stream.read()
    name = {"AVIF": "avif", "JPEG2000": "jpeg2k", "JXL": "jpegxl", "PNG": "png"}[sniff(data[:HEAD_BYTES], None) or ""]
    return np.asarray(getattr(imagecodecs, f"{name}_decode")(data))


def digest_of_samples(path: bytes, holdings: Holdings) -> bytes | None:
    """A hash of every sample in the file, or None if they cannot all be read or are not all that it holds.

    The type and width of the samples, their orientation, a map's place and an animation's timing count too.
    """
    digest = hashlib.sha256()
    try:
        with open(reachable(path), "rb") as stream:
            for part in _parts(stream, holdings):
                if isinstance(part, str):
                    digest.update(os.fsencode(part))
                else:
                    samples = np.atleast_3d(part)
                    digest.update(f"{samples.dtype.name} {samples.shape[1:]}".encode())
                    digest.update(np.ascontiguousarray(samples, samples.dtype.newbyteorder("=")).data)
    except Exception:  # without a digest, a file equals no other
        return None
    return digest.digest()


def _parts(stream: IO[bytes], holdings: Holdings) -> Iterator[Array | str]:
    kind = holdings.kind
    if kind == "TIFF":
        tags = open_tiff(stream).pages.first.tags
        yield from (repr(tags.valueof(tag)) for tag in _GEO_TAGS if tag in tags)
        yield f"turned {int(tags.valueof(ORIENTATION, 1))}"
        yield from all_samples(stream)
        return
    if kind in _MORE_THAN_SAMPLES:
        raise ImageError("it holds more than samples")
    head = stream.read(HEAD_BYTES)
    image = open_with_pillow(stream, kind)
    check_size(*image.size)
    yield f"turned {orientation_of(image)}"
    deep = _is_deep(stream, image, head)
    if deep and holdings.beyond != "the depth":
        raise ImageError("frames of more than 8 bits cannot be listed")
    with room_for(2 * image.width * image.height):
        if deep:
            yield _by_imagecodecs(stream)
            return
        stream.seek(0)
        for frame in ImageSequence.Iterator(open_with_pillow(io.BytesIO(stream.read()), kind)):
            yield np.asarray(frame if frame.mode == "CMYK" else frame.convert("RGBA"))
            yield f"for {float(frame.info.get('duration') or 0)}"
