"""The fast paths for ordinary JPEG files. Whatever they decline goes to Pillow."""

import io
import struct
from dataclasses import dataclass, field, replace
from typing import IO

import numpy as np
import simplejpeg
from PIL import Image

from pixkin.arrays import Ints, Pixels
from pixkin.errors import ImageError
from pixkin.images.limits import check_size, room_for
from pixkin.images.pending import Pending, finish
from pixkin.images.picture import Picture, pixels_of, reduction
from pixkin.images.pillow_formats import read_with_pillow

_BASELINE, _EXTENDED = 0xC0, 0xC1
FRAME_MARKERS = frozenset(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_HUFFMAN, _SCAN, _QUANTISATION, _RESTART, APP1, APP2, _ADOBE = 0xC4, 0xDA, 0xDB, 0xDD, 0xE1, 0xE2, 0xEE


@dataclass(slots=True)
class Header:
    """The segments before the first scan, by marker."""

    segments: dict[int, list[bytes]] = field(default_factory=dict)
    scan_start: int = 0
    process: int = 0
    width: int = 0
    height: int = 0

    @property
    def has_metadata(self) -> bool:
        """Whether the file may hold an orientation or a colour profile."""
        return APP1 in self.segments or APP2 in self.segments


def decode_jpeg(contents: bytes | IO[bytes], area: int) -> Picture:
    """Decode a JPEG file by the fastest path that takes it."""
    if not isinstance(contents, bytes):
        return finish(read_with_pillow(contents, "JPEG"), area)
    header = read_segments(contents)
    if header is None:
        return finish(read_with_pillow(io.BytesIO(contents), "JPEG"), area)
    width, height = header.width, header.height
    check_size(width, height)
    pending = read_with_pillow(io.BytesIO(contents), "JPEG") if header.has_metadata else None
    factor = reduction(width, height, area)
    with room_for(width * height):
        fast = decode_reduced(contents, header, factor)
    if fast is None:
        return finish(pending or read_with_pillow(io.BytesIO(contents), "JPEG"), area)
    pixels, done = fast
    if done == factor and (pending is None or (pending.orientation == 1 and not pending.profile)):
        return Picture(pixels, width, height)
    image = Image.fromarray(pixels)
    if header.segments[header.process][0][5] == 1:
        image = image.getchannel(0)  # so that a grey profile fits
    loaded = Pending(width, height, lambda _: (image, done), weight=0)
    return finish(
        replace(loaded, orientation=pending.orientation, profile=pending.profile) if pending else loaded, area
    )


def read_segments(data: bytes) -> Header | None:
    """The file's header, or None if it is unusual in any way that the fast paths do not handle."""
    header = Header()
    at = 2
    while at + 4 <= len(data) and data[at] == 0xFF:
        marker, end = data[at + 1], at + 2 + (data[at + 2] << 8 | data[at + 3])
        body = data[at + 4 : end]
        header.segments.setdefault(marker, []).append(body)
        if marker in FRAME_MARKERS and len(body) >= 6:
            bits, header.height, header.width, bands = struct.unpack_from(">BHHB", body)
            if bits != 8:
                raise ImageError(f"JPEG with {bits}-bit samples is not supported; convert it to PNG or TIFF")
            header.process = marker if bands in (1, 3) else 0
        elif marker == _SCAN:
            header.scan_start = end
            return header if header.process else None
        at = end
    return None


def decode_reduced(data: bytes, header: Header, factor: int) -> tuple[Pixels, int] | None:
    """RGB pixels reduced by `factor`, or by 8 if that is less, and the factor used."""
    if factor >= 16 and (means := block_means(data, header)) is not None:
        return means, 8
    factor = min(factor, 8)
    try:
        rows, columns = -(-header.height // factor), -(-header.width // factor)
        return simplejpeg.decode_jpeg(data, min_height=rows, min_width=columns), factor
    except ValueError:  # raised for harmless oddities too
        return None


def block_means(data: bytes, header: Header) -> Pixels | None:
    """The picture at one eighth of its size, from the DC coefficient of each block alone.

    libjpeg spends nearly all of such a decode on AC coefficients that it then throws away. Stepping over them,
    several at a time, is much faster. Returns None for anything but a sound, sequential YCbCr or grey file.
    """
    from pixkin.images.jpeg_kernels import read_block_means

    if header.process not in (_BASELINE, _EXTENDED):
        return None
    frame, scan = header.segments[header.process][0], header.segments[_SCAN][0]
    bands = frame[5]
    names = frame[6::3]
    if len(frame) != 6 + 3 * bands or len(scan) != 4 + 2 * bands or scan[1:-3:2] != names or names == b"RGB":
        return None
    if any(body[:5] == b"Adobe" and body[11:12] != b"\1" for body in header.segments.get(_ADOBE, ())):
        return None
    sampling = [divmod(byte, 16) for byte in frame[7::3]] if bands == 3 else [(1, 1)]
    across, down = sampling[0]
    if not (0 < across <= 2 and 0 < down <= 2) or any(pair != (1, 1) for pair in sampling[1:]):
        return None
    try:
        steps = _dc_steps(header)
        codes = _huffman_codes(header)
        # For each block of a coding unit: band, DC table, AC table, quantisation step, row, column.
        blocks = [
            (band, 2 * band, 2 * band + 1, steps[frame[8 + 3 * band]], row, column)
            for band, (columns, rows) in enumerate(sampling)
            for row in range(rows)
            for column in range(columns)
        ]
        tables = np.array([codes[key] for pair in scan[2:-3:2] for key in (pair >> 4, 16 | pair & 15)])
    except (KeyError, IndexError, ValueError):
        return None
    planes = np.full(
        (-(-header.height // (8 * down)) * down, -(-header.width // (8 * across)) * across, 3), 128, np.uint8
    )
    interval = int.from_bytes(header.segments.get(_RESTART, [b""])[-1])
    stream = np.frombuffer(data, np.uint8)[header.scan_start :]
    if not read_block_means(stream, tables, np.array(blocks), interval, down, across, planes):
        return None
    image = Image.frombuffer("YCbCr", planes.shape[1::-1], planes, "raw", "YCbCr", 0, 1)
    return pixels_of(image.convert("RGB").crop((0, 0, -(-header.width // 8), -(-header.height // 8))))


def _dc_steps(header: Header) -> dict[int, int]:
    steps = {}
    for body in header.segments[_QUANTISATION]:
        while body:
            width = 1 + (body[0] >> 4)
            steps[body[0] & 15] = int.from_bytes(body[1 : 1 + width])
            body = body[1 + 64 * width :]
    return steps


def _huffman_codes(header: Header) -> dict[int, Ints]:
    """For each table and each 16 bits that may come next: code length << 8 | symbol, or 0 for no code."""
    codes: dict[int, Ints] = {}
    for body in header.segments[_HUFFMAN]:
        while body:
            lengths = np.repeat(np.arange(1, 17), list(body[1:17]))
            symbols = np.frombuffer(body, np.uint8, len(lengths), 17)
            entries = np.repeat((lengths << 8 | symbols).astype(np.uint16), 1 << (16 - lengths))
            codes[body[0]] = np.pad(entries, (0, 65536 - len(entries)))
            body = body[17 + len(lengths) :]
    return codes
