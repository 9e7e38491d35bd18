"""The structure of a JPEG file (ITU-T T.81, annex B): its header, its coding process, and where its scans end."""

import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import IO

from pixkin.errors import ImageError
from pixkin.images.exif import Read, reader

BASELINE, EXTENDED, PROGRESSIVE, LOSSLESS = 0xC0, 0xC1, 0xC2, 0xC3
HUFFMAN, END, SCAN, QUANTISATION, RESTART, APP1, APP2, ADOBE = 0xC4, 0xD9, 0xDA, 0xDB, 0xDD, 0xE1, 0xE2, 0xEE
ARITHMETIC = (0xC9, 0xCA)  # sequential and progressive
FRAME_MARKERS = frozenset(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}

_UNSUPPORTED = {
    **dict.fromkeys((0xC5, 0xC6, 0xC7, 0xCD, 0xCE, 0xCF, 0xDE), "hierarchical JPEG"),
    0xCB: "lossless JPEG with arithmetic coding",
    0xF7: "JPEG-LS",
}
_LONGEST_SIDE = 65_500  # libjpeg's JPEG_MAX_DIMENSION
_NO_SEGMENT = bytes([0x00, 0x01, *range(0xD0, 0xD9), 0xFF])  # after 0xFF: stuffing, markers that stand alone, and fill
_MARKER = re.compile(rb"\xff[^%b]" % _NO_SEGMENT)  # one that begins a segment, or the end marker
_RESTART_MARKER = re.compile(rb"\xff[\xd0-\xd7]")
_SEARCHED_BYTES = 1 << 16  # at a time, for the next marker


@dataclass(slots=True)
class Header:
    """The segments up to the first scan, by marker. `process` is the frame's marker, or 0 if there is no picture."""

    segments: dict[int, list[bytes]] = field(default_factory=dict)
    scan_start: int = 0
    has_gaps: bool = False  # there are other bytes between the segments
    process: int = 0
    bits: int = 8
    width: int = 0
    height: int = 0
    bands: int = 0

    @property
    def frame(self) -> bytes:
        """The body of the frame's segment."""
        return self.segments[self.process][0]

    @property
    def has_metadata(self) -> bool:
        """Whether the file may hold an orientation or a colour profile."""
        return APP1 in self.segments or APP2 in self.segments

    @property
    def scalable(self) -> bool:
        """Whether it may be decoded at reduced scale. A lossless file comes at full size, and overruns the buffer."""
        return self.bits == 8 and self.process in (BASELINE, EXTENDED, PROGRESSIVE, *ARITHMETIC)


def _unsupported(what: str) -> ImageError:
    """The refusal of a sound file."""
    return ImageError(f"{what} is not supported; convert it to PNG or TIFF")


def read_segments(contents: bytes | IO[bytes]) -> Header:
    """The file's header. Raises ImageError for a kind of JPEG that libjpeg does not decode."""
    header, read, at, frames = Header(), reader(contents), 2, []
    for marker, start, end in segments(read, at):
        if marker in _UNSUPPORTED:
            raise _unsupported(_UNSUPPORTED[marker])
        header.segments.setdefault(marker, []).append(body := read(start + 4, end - start - 4))
        if start != at:
            header.has_gaps = True
        at = end
        if marker in FRAME_MARKERS:
            frames.append((marker, body))
        elif marker == SCAN:
            header.scan_start = end
            break
    if header.scan_start and len(frames) == 1 and len(frames[0][1]) >= 9:
        header.process, frame = frames[0]
        header.bits, header.height, header.width, header.bands = struct.unpack_from(">BHHB", frame)
        if len(frame) == 6 + 3 * header.bands:
            _check_supported(header)
        else:
            header.process = 0
    return header


def _check_supported(header: Header) -> None:
    if header.bits not in (range(2, 17) if header.process == LOSSLESS else (8, 12)):
        raise _unsupported(f"JPEG with {header.bits}-bit samples in this coding")
    if header.bands not in (1, 3, 4):
        raise _unsupported(f"JPEG with {header.bands} bands")
    if header.bands == 4 and header.bits != 8:
        raise _unsupported(f"JPEG with four bands of {header.bits}-bit samples")
    if header.height == 0:
        raise _unsupported("JPEG that gives no height before its pixels")
    if max(header.width, header.height) > _LONGEST_SIDE:
        raise _unsupported(f"JPEG with a side of over {_LONGEST_SIDE:,} pixels")
    sampling = header.frame[7::3].hex()  # a digit across and a digit down for each band
    if "3" in sampling and any("3" in way and {"2", "4"} & set(way) for way in (sampling[::2], sampling[1::2])):
        raise _unsupported("JPEG whose bands are subsampled by a fraction")


def segments(read: Read, at: int) -> Iterator[tuple[int, int, int]]:
    """Each segment's marker, start and end, up to the end marker. As in libjpeg, other bytes are passed over."""
    while len(head := read(at, 4)) >= 2:
        if head[0] != 0xFF or head[1] in _NO_SEGMENT:
            found = _MARKER.search(read(at, _SEARCHED_BYTES + 1))
            at += found.start() if found else _SEARCHED_BYTES
        elif head[1] == END:
            yield END, at, at + 4
            return
        else:
            start, at = at, at + 2 + max(2, int.from_bytes(head[2:]))
            yield head[1], start, at


def last_scan(data: bytes, header: Header) -> tuple[int, int] | None:
    """The start and end of the coded data of the scan that completes the picture, or None if there is none.

    They end at the next marker, or with the file. Whether they are whole, only decoding can tell.
    """
    lacking = {(band, coefficient) for band in header.frame[6::3] for coefficient in range(64)}
    for marker, start, end in segments(reader(data), 2):
        scan = data[start + 4 : end]
        if marker != SCAN or len(scan) < 6 or end > len(data):
            continue
        first, last, bits_left = scan[-3], scan[-2], scan[-1] & 15
        if header.process not in (PROGRESSIVE, ARITHMETIC[1]):
            first, last, bits_left = 0, 63, 0
        if not bits_left:
            lacking -= {(band, coefficient) for band in scan[1:-3:2] for coefficient in range(first, last + 1)}
        if not lacking:
            found = _MARKER.search(data, end)
            return end, found.start() if found else len(data)
    return None


def has_end_marker(data: bytes) -> bool:
    """Whether the segments lead to an end marker."""
    return any(marker == END for marker, _, _ in segments(reader(data), 2))


def next_restart_marker(data: bytes, start: int, end: int) -> bytes:
    """The restart marker that would follow this part of a scan. They count from 0 to 7, over and over."""
    return bytes([0xFF, 0xD0 + len(_RESTART_MARKER.findall(data, start, end)) % 8])
