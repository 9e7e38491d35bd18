"""What a file carries besides its picture: the exposure's settings, keywords, a profile, layers, a document."""

import hashlib
import io
import math
import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import IO, Any

import numpy as np
from PIL import ExifTags, Image, ImageCms, IptcImagePlugin

from pixkin.copies.captions import captions
from pixkin.images.pillow_formats import open_with_pillow
from pixkin.images.tiff_layout import open_tiff
from pixkin.paths import reachable

_ISO_SPEED = ExifTags.Base.ISOSpeedRatings  # the one setting that is no fraction
_SETTINGS: tuple[int, ...] = (
    ExifTags.Base.ExposureTime,
    ExifTags.Base.FNumber,
    _ISO_SPEED,
    ExifTags.Base.ExposureBiasValue,
)
_SAME_SETTING = 0.1  # programs round these, and a camera's smallest step, a third of a stop, is more
_LAYERS, _PROFILE, _GPS, _XMP = 37724, 34675, 34853, 700  # TIFF tags
_PICTURE_TAGS = (273, 279, 320, 324, 325, 347, _PROFILE)  # where the samples lie, a palette, and JPEG tables
_PICTURE_CHUNKS = (b"IDAT", b"fdAT", b"PLTE", b"tRNS", b"iCCP")
_XMP_CHUNK = b"XML:com.adobe.xmp"
_PICTURE_SEGMENTS = (b"JFIF\0", b"Exif\0", b"ICC_PROFILE\0")
# Bytes. Editors stamp what they export with some kilobytes of XMP and a thumbnail, which is no loss. A PNG's other
# chunks are usually a few words, and the source of a small diagram need not be much more.
_MUCH, _MUCH_IN_A_CHUNK = 32_000, 256
_MOST_CLASSES = 64  # a palette picture with more colours is taken for a photo, whose indices mean nothing
_MARKER = re.compile(rb"\xff[\xc0-\xcf\xd9-\xfe]")  # of a JPEG, other than its start and its restarts
_PROGRESSIVE, _END, _SCAN = 0xC2, 0xD9, 0xDA


@dataclass(slots=True)
class Extras:
    """`settings` are by EXIF tag. `cargo` has the name for a user, and a hash, of each thing that deleting would lose.

    A progressive JPEG `is_cut` if it ends before its last scan. `scans` is the picture's part of such a JPEG.
    """

    settings: dict[int, float] = field(default_factory=dict)
    cargo: set[tuple[str, bytes]] = field(default_factory=set)
    is_cut: bool = False
    scans: bytes = b""

    def is_another_exposure(self, other: "Extras") -> bool:
        """Whether a setting that both state differs, as in a bracket."""
        return not all(
            math.isclose(self.settings[tag], other.settings[tag], rel_tol=_SAME_SETTING)
            for tag in self.settings.keys() & other.settings.keys()
        )

    def is_cut_from(self, other: "Extras") -> bool:
        """Whether this file breaks off, as a download does, where the other goes on."""
        is_start = 0 < len(self.scans) < len(other.scans) and other.scans.startswith(self.scans)
        return is_start or self.is_cut > other.is_cut

    def add(self, name: str, data: bytes) -> None:
        """Note a piece of cargo."""
        self.cargo.add((name, hashlib.sha256(data).digest()))


def extras_of(path: bytes, kind: str) -> Extras:
    """Read them from a file of this format. What cannot be read counts as cargo that no other file has."""
    extras = Extras()
    try:
        with open(reachable(path), "rb") as stream:
            (_of_tiff if kind == "TIFF" else _of_others)(stream, kind, extras)
    except Exception:  # parsers raise every kind of exception for damaged files
        extras.add("unreadable metadata", path)
    return extras


def indices_of(path: bytes, kind: str) -> bytes | None:
    """A hash of the indices of a palette picture with few colours. In a mask, they are the classes."""
    try:
        with open(reachable(path), "rb") as stream:
            image = Image.open(stream, formats=["TIFF"]) if kind == "TIFF" else open_with_pillow(stream, kind)
            if image.mode != "P" or not image.getcolors(_MOST_CLASSES):
                return None
            return hashlib.sha256(np.asarray(image).tobytes()).digest()
    except Exception:  # as above
        return path


def _of_tiff(stream: IO[bytes], kind: str, extras: Extras) -> None:
    tags = open_tiff(stream).pages.first.tags
    for tag in tags:
        if tag.code == _LAYERS or (tag.valuebytecount >= _MUCH and tag.code not in _PICTURE_TAGS):
            stream.seek(tag.valueoffset)
            extras.add("layers" if tag.code == _LAYERS else "embedded data", stream.read(tag.valuebytecount))
    named = tags.valueof(ExifTags.IFD.Exif) or {}
    settings = {tag: named.get(ExifTags.TAGS[tag]) for tag in _SETTINGS}
    ratios = {
        tag: v[0] / (v[1] or math.nan) for tag, v in settings.items() if isinstance(v, tuple) and tag != _ISO_SPEED
    }
    _note(extras, settings | ratios, tags.valueof(_PROFILE), "GPSLatitude" in (tags.valueof(_GPS) or {}))
    xmp = tags.valueof(_XMP)
    for name, text in captions(xmp.encode() if isinstance(xmp, str) else xmp, None, {}):
        extras.add(name, text.encode())


def _of_others(stream: IO[bytes], kind: str, extras: Extras) -> None:
    image: Any = open_with_pillow(stream, kind)
    if kind in ("JPEG", "PNG"):
        stream.seek(0)
        data = stream.read()
        for block in _jpeg_blocks(data, extras) if kind == "JPEG" else _png_blocks(data, image.info):
            extras.add("embedded data", block)
    exif = Image.Image.getexif(image)  # a PNG's own method decodes the picture, to reach the chunks after it
    placed = ExifTags.GPS.GPSLatitude in exif.get_ifd(_GPS)
    _note(extras, exif.get_ifd(ExifTags.IFD.Exif), image.info.get("icc_profile"), placed)
    for name, text in captions(image.info.get("xmp"), IptcImagePlugin.getiptcinfo(image), exif):
        extras.add(name, text.encode())


def _note(extras: Extras, exif: dict[int, Any], profile: bytes | None, placed: bool) -> None:
    for tag in _SETTINGS:
        if hasattr(value := exif.get(tag), "__float__") and math.isfinite(value):  # type: ignore[arg-type]
            extras.settings[tag] = float(exif[tag])
    if placed:
        extras.add("a GPS position", b"")
    # A file without a profile is shown as sRGB anyway.
    if profile and "sRGB" not in ImageCms.getProfileDescription(ImageCms.ImageCmsProfile(io.BytesIO(profile))):
        extras.add("a colour profile", profile)


def _png_blocks(data: bytes, info: dict[str, Any]) -> Iterator[bytes]:
    """The large chunks that are not the picture, and what follows the last one. EXIF and XMP go into `info`."""
    place, name = 8, b""
    while name != b"IEND" and place + 8 <= len(data):
        length, name = struct.unpack_from(">I4s", data, place)
        body = b"" if name in _PICTURE_CHUNKS else data[place + 8 : place + 8 + length]
        if name == b"eXIf":
            info["exif"] = body
        elif body.startswith(_XMP_CHUNK) and len(body) < _MUCH:
            info.setdefault("xmp", body)  # Pillow has read it already, unless it comes after the picture
        elif len(body) >= _MUCH_IN_A_CHUNK:
            yield body
        place += length + 12
    if len(data) - place >= _MUCH_IN_A_CHUNK:
        yield data[place:]


def _jpeg_blocks(data: bytes, extras: Extras) -> Iterator[bytes]:
    """The application segments and what follows the picture, such as a motion photo's video, if they are much."""
    place, start, end, blocks = 0, 0, len(data), []
    unfinished = 0  # coefficients whose last bit no scan has brought yet
    progressive = False
    while found := _MARKER.search(data, place):
        marker, place = data[found.start() + 1], found.end()
        if marker == _END:
            end = found.start()
            blocks.append(data[place:].strip(b"\0"))
            break
        length = int.from_bytes(data[place : place + 2])
        body, place = data[place + 2 : place + length], place + length
        if marker == _PROGRESSIVE:
            progressive, unfinished = True, 64 * body[5]
        elif marker == _SCAN:
            start = start or place
            first, last, bits = body[-3:]
            unfinished -= body[0] * (last - first + 1) * (bits % 16 == 0)
        elif marker >= 0xE0 and not body.startswith(_PICTURE_SEGMENTS):
            blocks.append(body)
    if progressive:
        extras.is_cut, extras.scans = unfinished > 0, data[start:end]
    if sum(map(len, blocks)) >= _MUCH:
        yield b"".join(blocks)
