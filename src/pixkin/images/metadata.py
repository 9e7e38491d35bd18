"""What a file's headers say about its picture: frames, bands, time of capture and camera."""

import bisect
import io
import itertools
import re
import struct
from collections.abc import Callable, Iterator
from contextlib import nullcontext, suppress
from dataclasses import dataclass, replace
from datetime import datetime
from typing import IO, Any

import numpy as np

from pixkin.errors import is_disk_error
from pixkin.images.exif import Directory, Read, camera_of, reader, taken_of
from pixkin.images.formats import HEAD_BYTES, sniff
from pixkin.images.limits import check_size, room_for

_EXIF_PREFIX = b"Exif\0\0"
_LARGEST_EXIF = 4 << 20  # bounds what a compressed block may unpack to; a JPEG has room for only 64 kB
_DESCRIPTION, _SAMPLES_PER_PIXEL, _PICTURE_LIST = 0x010E, 0x0115, 0xB002  # tags
_MORE_PLANES = (330, 32997, 33629, 50706)  # tags: SubIFDs, ImageDepth, MetaMorph's list of planes, DNGVersion
_LONGEST_DESCRIPTION = 4096  # enough of it to tell who wrote it
_PREVIEW_OR_GAIN_MAP = (1, 5)  # classes of picture in a multi-picture JPEG
_PNG_BANDS = {0: 1, 2: 3, 3: 1, 4: 2, 6: 4}  # by colour type
_PNG_METADATA = re.compile(rb"....(acTL|eXIf|(tEX|zTX|iTX)t(Raw profile type )?exif)", re.DOTALL)  # frames or EXIF
_PHOTOSHOP_EXIF = 1058  # the number of its image resource
_RAW_HEADER_BYTES = 1 << 16  # CR3 and MRW files keep their tags ahead of any picture
_MOST_FRAMES = 1 << 16


@dataclass(frozen=True, slots=True)
class Metadata:
    """What a file's headers say about its picture.

    Attributes
    ----------
    frames : int
        Pages, frames of an animation, or the planes of each channel of a stack. Previews, masks, a slide's label and
        the smaller levels of a pyramid do not count.
    bands : int
        Samples a pixel as stored: 1 for grey or a palette, 4 for RGBA or CMYK. A camera's RAW file counts as 3.
        The channels of an OME or ImageJ file count as bands.
    taken : datetime or None
        The local time of capture, with no time zone. It is never the time at which the file was saved.
    camera : str or None
        Make and model.
    """

    frames: int = 1
    bands: int = 3
    taken: datetime | None = None
    camera: str | None = None


def read_metadata(contents: bytes | IO[bytes], suffix: bytes | None) -> Metadata:
    """Read a file's headers. Whatever is absent or damaged keeps its default. A stream is left at any position."""
    read = reader(contents)
    kind = sniff(read(0, HEAD_BYTES), suffix)
    try:
        if kind in (None, "slide"):
            return Metadata()
        if kind in _READERS:
            return _READERS[kind](read)
        if kind == "PNG" and not any(_PNG_METADATA.match(head) for _, head in _png_chunks(read)):
            return Metadata(bands=_PNG_BANDS[read(25, 1)[0]])  # spares most files a parsing by Pillow
        from pixkin.images import dicom, jpeg_2000
        from pixkin.images.pillow_formats import open_with_pillow

        if kind == "JPEG2000" and (bands := jpeg_2000.header_of(read).bands) > jpeg_2000.MOST_PILLOW_BANDS:
            return Metadata(bands=bands)
        # Closing frees the bytes, which a reader's cycles would keep alive.
        with io.BytesIO(contents) if isinstance(contents, bytes) else nullcontext(contents) as stream:
            if kind == "DICOM":
                return Metadata(*dicom.metadata_of(stream))
            return _tiff(stream, read) if kind == "TIFF" else _from_pillow(open_with_pillow(stream, kind), read)
    except Exception as error:  # parsers raise every kind of exception for damaged files
        if is_disk_error(error):
            raise
        return Metadata()


def _with_exif(frames: int, bands: int, exif: bytes) -> Metadata:
    if exif:
        with suppress(ValueError, struct.error):
            first = Directory(reader(exif.removeprefix(_EXIF_PREFIX)))
            return Metadata(frames, bands, taken_of(first), camera_of(first))
    return Metadata(frames, bands)


def _jpeg(read: Read, start: int = 0) -> Metadata:
    from pixkin.images import jpeg_markers

    frames, bands, exif, gain_map = 1, 3, b"", False
    for marker, at, end in jpeg_markers.segments(read, start + 2):
        if marker == jpeg_markers.SCAN:
            break
        if marker in jpeg_markers.FRAME_MARKERS:
            bands = int.from_bytes(read(at + 9, 1)) or bands
        elif marker == jpeg_markers.APP1 and read(at + 4, 6) == _EXIF_PREFIX:
            exif = exif or read(at + 10, end - at - 10)
        elif marker == jpeg_markers.APP1:
            gain_map |= b"hdrgm:Version" in read(at + 4, end - at - 4)  # Ultra HDR, whose second picture has no class
        elif marker == jpeg_markers.APP2 and read(at + 4, 4) == b"MPF\0":
            frames = _pictures_listed(read(at + 8, end - at - 8))
    return _with_exif(max(1, frames - gain_map), bands, exif)


def _pictures_listed(index: bytes) -> int:
    """The views in a multi-picture JPEG (CIPA DC-007), such as the two of a stereo camera."""
    with suppress(ValueError, struct.error):
        directory = Directory(reader(index))
        entries = struct.iter_unpack(directory.order + "I12x", directory.data(_PICTURE_LIST, len(index)))
        return sum(attributes >> 16 & 0xFF not in _PREVIEW_OR_GAIN_MAP for (attributes,) in entries)
    return 1


def _tiff(stream: IO[bytes], read: Read) -> Metadata:
    from pixkin.images.tiff_layout import is_camera_raw, layout_of, open_tiff

    first = Directory(read)
    found = Metadata(1, first.number(_SAMPLES_PER_PIXEL) or 1, taken_of(first), camera_of(first))
    alone = len(list(itertools.islice(first.chain(), 2))) == 1 and not any(tag in first for tag in _MORE_PLANES)
    description = first.data(_DESCRIPTION, _LONGEST_DESCRIPTION)
    if alone and not description.startswith(b"ImageJ") and b'"truncated"' not in description:
        return found  # spares most files a second parsing by tifffile
    try:
        file = open_tiff(stream)
        if is_camera_raw(file):
            return replace(found, bands=3)
        layout = layout_of(file)
    except Exception as error:  # the time and the camera still hold
        if is_disk_error(error):
            raise
        return found
    return replace(found, frames=layout.frames, bands=layout.levels[0].bands)


def _raw(read: Read) -> Metadata:
    head = read(0, _RAW_HEADER_BYTES)
    if head.startswith(b"FUJIFILM"):  # the tags are those of its preview
        return replace(_jpeg(read, int.from_bytes(head[84:88])), frames=1, bands=3)
    if head[4:8] == b"ftyp":  # CR3 has a box for each directory
        first, exif = (Directory(read, head.index(box) + 4) for box in (b"CMT1", b"CMT2"))
    else:
        first = exif = Directory(read, head.index(b"\0TTW") + 8 if head.startswith(b"\0MRM") else 0)
    return Metadata(taken=taken_of(exif), camera=camera_of(first))


def _jpeg_xl(read: Read) -> Metadata:
    from pixkin.images import jpeg_xl

    bands, animated = jpeg_xl.layout_of(read)
    exif = b""
    for kind, start, length in jpeg_xl.boxes(read) if read(4, 4) == b"JXL " else ():
        body = b""
        if kind == b"Exif":
            body = read(start, length or _LARGEST_EXIF)
        elif kind == b"brob" and read(start, 4) == b"Exif":
            import imagecodecs

            with suppress(imagecodecs.BrotliError):
                body = bytes(imagecodecs.brotli_decode(read(start + 4, length - 4), out=_LARGEST_EXIF))
        exif = exif or jpeg_xl.exif_in(body)
    return _with_exif(_jpeg_xl_frames(read) if animated else 1, bands, exif)


def _jpeg_xl_frames(read: Read) -> int:
    """No header of a JPEG XL animation holds its length, so this bisects for the first frame that does not decode."""
    import imagecodecs

    from pixkin.images import jpeg_xl

    width, height = jpeg_xl.size_of(read)
    check_size(width, height)
    data = read(0, 1 << 62)

    def absent(frame: int) -> bool:
        try:  # past the last frame, imagecodecs leaves its output as it was
            return np.array_equal(imagecodecs.jpegxl_decode(data, index=frame, out=noise.copy()), noise)
        except (IndexError, RuntimeError):
            return True

    with room_for(8 * width * height):
        first = imagecodecs.jpegxl_decode(data, index=0)
        noise = np.random.default_rng(0).integers(256, size=first.shape, dtype=np.uint8).astype(first.dtype)
        past = 2
        while past < _MOST_FRAMES and not absent(past):
            past *= 2
        return bisect.bisect_left(range(past), True, lo=past // 2, key=absent)


def _from_pillow(image: Any, read: Read) -> Metadata:
    from pixkin.images import jpeg_xl

    bands, exif = len(image.getbands()), image.info.get("exif") or b""
    if image.format == "PSD":  # Pillow calls its layers frames
        return _with_exif(1, bands, next((data for code, _, data in image.resources if code == _PHOTOSHOP_EXIF), b""))
    if image.format == "PNG":
        bands, exif = _PNG_BANDS[read(25, 1)[0]], exif or _png_exif(image, read)
    elif image.format == "JPEG2000" and read(4, 4) == b"jP  ":
        found = ((at, length) for _, at, length in jpeg_xl.boxes(read) if read(at, 16) == b"JpgTiffExif->JP2")
        exif = next((read(at + 16, length - 16) for at, length in found), b"")
    return _with_exif(max(1, getattr(image, "n_frames", 1)), bands, exif)


def _png_chunks(read: Read) -> Iterator[tuple[int, bytes]]:
    """Where each chunk starts, and its first bytes: its length, its type and enough of its data to hold a keyword."""
    at = 8
    while len(head := read(at, 32)) >= 8 and head[4:8] != b"IEND":
        yield at, head
        at += 12 + int.from_bytes(head[:4])


def _png_exif(image: Any, read: Read) -> bytes:
    """EXIF from where ImageMagick puts it: in a text chunk, or behind the pixels."""
    for at, head in _png_chunks(read):
        if head[4:8] == b"eXIf":
            return read(at + 8, int.from_bytes(head[:4]))
    with suppress(ValueError):
        return bytes.fromhex("".join(image.info.get("Raw profile type exif", "").split()[2:]))
    return b""


_READERS: dict[str, Callable[[Read], Metadata]] = {"JPEG": _jpeg, "RAW": _raw, "JXL": _jpeg_xl}
