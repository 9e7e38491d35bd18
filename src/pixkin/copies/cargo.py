"""What a file carries besides its picture: the exposure's settings, keywords, a profile, layers, a document."""

import hashlib
import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import IO

import numpy as np
from PIL import ExifTags, Image

from pixkin.copies import facts
from pixkin.copies.containers import Block, blocks_of
from pixkin.copies.facts import Fact
from pixkin.images import jpeg_markers, jpeg_xl
from pixkin.images.exif import Directory, reader
from pixkin.images.pillow_formats import open_with_pillow
from pixkin.paths import reachable
from pixkin.text import printable

_SETTINGS: tuple[int, ...] = (
    ExifTags.Base.ExposureTime,
    ExifTags.Base.FNumber,
    ExifTags.Base.ISOSpeedRatings,
    ExifTags.Base.ExposureBiasValue,
)
_SAME_SETTING = 0.1  # programs round these, and a camera's smallest step, a third of a stop, is more
_MOST_CLASSES = 64  # a palette picture with more colours is taken for a photo, whose indices mean nothing
_LONGEST_TAG = 40  # letters of a name that are shown, since a file may make up its own
_OPAQUE = {"colours": facts.PROFILE, "layer": "a depth map or gain map", "data": facts.EMBEDDED}  # by kind of block


@dataclass(slots=True)
class Extras:
    """`settings` are by EXIF tag. `cargo` has the name for a user, and a hash, of each thing that deleting would lose.

    `tags` has the tag's name for some of those hashes. A progressive JPEG `is_cut` if it ends before its last scan.
    `scans` is the picture's part of such a JPEG.
    """

    settings: dict[int, float] = field(default_factory=dict)
    cargo: set[tuple[str, bytes]] = field(default_factory=set)
    tags: dict[bytes, str] = field(default_factory=dict)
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

    def add(self, found: Iterable[Fact]) -> None:
        """Note some cargo."""
        for name, value, tag in found:
            self.cargo.add((name, digest := hashlib.sha256(value).digest()))
            if tag:
                self.tags[digest] = printable(tag[:_LONGEST_TAG])

    def beyond(self, other: "Extras") -> set[str]:
        """In words, the cargo that the other lacks, with the first two tags of each kind."""
        lost, found = self.cargo - other.cargo, set()
        for name in {name for name, _ in lost}:
            tags = sorted({self.tags[digest] for own, digest in lost if own == name and digest in self.tags})
            more = f" and {len(tags) - 2:,} more" if len(tags) > 2 else ""
            found.add(f"{name} ({', '.join(tags[:2])}{more})" if tags else name)
        return found

    @contextmanager
    def reading(self, data: bytes) -> Iterator[None]:
        """What cannot be read counts as cargo, which only a file with the same `data` has too."""
        try:
            yield
        except Exception:  # parsers raise every kind of exception for damaged files
            self.add([Fact("unreadable metadata", data)])


def extras_of(path: bytes, kind: str) -> Extras:
    """Read them from a file of this format."""
    extras = Extras()
    with extras.reading(path), open(reachable(path), "rb") as stream:
        if kind == "TIFF":
            for page in Directory(reader(stream)).chain():
                _add_tags(extras, page)
        else:
            _add_blocks(extras, stream, kind)
    return extras


def indices_of(path: bytes, kind: str) -> bytes | None:
    """A hash of the indices of a palette picture with few colours. In a mask, they are the classes."""
    try:
        with open(reachable(path), "rb") as stream:
            image = Image.open(stream, formats=["TIFF"]) if kind == "TIFF" else open_with_pillow(stream, kind)
            if image.mode != "P" or not image.getcolors(_MOST_CLASSES):
                return None
            return hashlib.sha256(np.asarray(image).tobytes()).digest()
    except Exception:  # parsers raise every kind of exception for damaged files
        return path


def _add_tags(extras: Extras, first: Directory) -> None:
    for directory in facts.directories(first):
        for tag, values in directory.values(lambda tag: tag in _SETTINGS):
            if values and math.isfinite(values[0]):
                extras.settings.setdefault(tag, values[0])
    extras.add(facts.of_tags(first))


def _add_blocks(extras: Extras, stream: IO[bytes], kind: str) -> None:
    data = stream.read()
    if kind == "JPEG":
        _note_scans(extras, data)
    image = open_with_pillow(stream, kind)
    blocks, info = list(blocks_of(data, kind)), image.info
    if kind in ("HEIF", "AVIF"):
        blocks += [Block("exif", info.get("exif") or b""), Block("xmp", info.get("xmp") or b"")]
    elif kind == "JPEG2000":
        blocks.append(Block("comment", info.get("comment", b"")))
    elif kind == "JXL" and jpeg_xl.layout_of(reader(data))[0] > len(image.getbands()):
        blocks.append(Block("layer", data))
    blocks.append(Block("profile", info.get("icc_profile") or b""))
    tags: set[str] = set()
    for block in sorted((each for each in blocks if each.data), key=lambda each: each.kind != "exif"):
        with extras.reading(block.data):
            if block.kind == "exif":
                first = Directory(reader(block.data.removeprefix(b"Exif\0\0")))
                tags |= facts.tag_names(first)
                _add_tags(extras, first)
            else:
                extras.add(_facts_of(block, tags))


def _facts_of(block: Block, tags: set[str]) -> Iterable[Fact]:
    """`tags` are the names of those in the file's EXIF."""
    match block.kind:
        case "xmp":
            return facts.of_xmp(block.data, tags)
        case "iptc":
            return facts.of_iptc(block.data)
        case "resources":
            return facts.of_resources(block.data)
        case "profile":
            return facts.of_profile(block.data)
        case "comment":
            return facts.words(facts.COMMENT, block.data)
        case "text" if tags and block.key.startswith("exif:"):  # ImageMagick repeats each tag as text
            return ()
        case "text":
            return facts.of_text(block.key, block.data.decode(errors="backslashreplace"))
    return [Fact(_OPAQUE[block.kind], block.data)]


def _note_scans(extras: Extras, data: bytes) -> None:
    header = jpeg_markers.read_segments(data)
    if header.process == jpeg_markers.PROGRESSIVE:
        ends = (at for marker, at, _ in jpeg_markers.segments(reader(data), 2) if marker == jpeg_markers.END)
        extras.is_cut = jpeg_markers.last_scan(data, header) is None
        extras.scans = data[header.scan_start : next(ends, len(data))]
