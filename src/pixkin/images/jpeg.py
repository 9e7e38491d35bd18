"""Decoding JPEG: by our own kernel or simplejpeg where they take the file, else by Pillow or imagecodecs."""

import io
import zlib
from dataclasses import replace
from typing import IO

import numpy as np
import simplejpeg
from PIL import Image

from pixkin.arrays import Array, Ints, Pixels
from pixkin.errors import is_disk_error
from pixkin.images.depth import to_eight_bits
from pixkin.images.exif import reader
from pixkin.images.jpeg_markers import (
    ADOBE,
    APP1,
    APP2,
    ARITHMETIC,
    BASELINE,
    EXTENDED,
    HUFFMAN,
    LOSSLESS,
    QUANTISATION,
    RESTART,
    SCAN,
    Header,
    has_end_marker,
    last_scan,
    next_restart_marker,
    read_segments,
)
from pixkin.images.limits import check_size, room_for
from pixkin.images.pending import Pending, finish
from pixkin.images.picture import Picture, pixels_of, reduction
from pixkin.images.pillow_formats import from_image, open_with_pillow

_END_MARKER = b"\xff\xd9"
_NOISE = bytes(151 * i % 255 for i in range(1, 255))  # any varied bytes, but for 0xFF, which would begin a marker
_MOST_BYTES_A_SAMPLE = 8  # a code and its value have 32 bits at most, and each byte may be stuffed


def decode_jpeg(contents: bytes | IO[bytes], area: int) -> Picture:
    """Decode a JPEG file by the fastest path that takes it. It may lack its end marker, but none of its picture."""
    header = read_segments(contents)
    try:
        return _decode(contents, header, area)
    except OSError as error:
        if is_disk_error(error) or not header.process:
            raise
        failure = str(error)  # not the error, whose traceback holds the pixels
    with room_for(2 * header.width * header.height):
        mended = _with_end_marker(_picture_bytes(contents, header), header)
    if mended is None:
        raise OSError(failure)
    return _decode(mended, header, area)


def read_jpeg(stream: IO[bytes]) -> Pending:
    """Read the header of a JPEG file of any precision and coding process."""
    return _pending(stream, read_segments(stream))


def _decode(contents: bytes | IO[bytes], header: Header, area: int) -> Picture:
    if not isinstance(contents, bytes) or not header.scalable or header.has_gaps or header.bands == 4:
        return finish(_pending(contents, header), area)
    width, height = header.width, header.height
    check_size(width, height)
    pending = _pending(contents, header) if header.has_metadata else None
    factor = reduction(width, height, area)
    with room_for(width * height):
        fast = decode_reduced(contents, header, factor)
    if fast is None:
        return finish(pending or _pending(contents, header), area)
    pixels, done = fast
    if done == factor and (pending is None or (pending.orientation == 1 and not pending.profile)):
        return Picture(pixels, width, height)
    image = Image.fromarray(pixels)
    if header.bands == 1:
        image = image.getchannel(0)  # so that a grey profile fits
    loaded = Pending(width, height, lambda _: (image, done), weight=0)
    return finish(
        replace(loaded, orientation=pending.orientation, profile=pending.profile) if pending else loaded, area
    )


def _pending(contents: bytes | IO[bytes], header: Header) -> Pending:
    if _needs_imagecodecs(header):
        return _read_with_imagecodecs(contents, header)
    image = open_with_pillow(io.BytesIO(contents) if isinstance(contents, bytes) else contents, "JPEG")
    if header.process in ARITHMETIC:  # libjpeg's arithmetic decoder cannot wait for the next block of the file
        size = len(contents) if isinstance(contents, bytes) else contents.seek(0, io.SEEK_END)
        image.decodermaxblock = min(size, _longest(header))  # type: ignore[attr-defined]
    return from_image(image, own=header.scalable)


def _needs_imagecodecs(header: Header) -> bool:
    """Pillow takes only 8 bits, and calls a lossless file broken where libjpeg says what it does not support."""
    return bool(header.process) and (header.bits != 8 or (header.process == LOSSLESS and header.bands != 4))


def _read_with_imagecodecs(contents: bytes | IO[bytes], header: Header) -> Pending:
    def load(factor: int) -> tuple[Image.Image, int]:
        data = _picture_bytes(contents, header)
        if not has_end_marker(data):  # imagecodecs would make up the rest, and say nothing
            raise OSError("the file ends early")
        samples = _samples(data, header)
        return to_eight_bits(samples / np.float32(2**header.bits - 1) if header.bits < 8 else samples), 1

    # Pillow reads the orientation and the profile, from a header that claims 8 bits.
    segments = [(marker, body) for marker in (APP1, APP2) for body in header.segments.get(marker, ())]
    segments += [(BASELINE, b"\x08" + header.frame[1:]), (SCAN, header.segments[SCAN][0])]
    stand_in = b"".join(bytes([0xFF, marker]) + (len(body) + 2).to_bytes(2) + body for marker, body in segments)
    return replace(from_image(open_with_pillow(io.BytesIO(b"\xff\xd8" + stand_in), "JPEG")), load=load, weight=3)


def _samples(data: bytes, header: Header) -> Array:
    """All the samples, at full size."""
    if not _needs_imagecodecs(header):
        return np.asarray(_pending(data, header).load(1)[0])
    import imagecodecs

    try:
        return np.asarray(imagecodecs.jpeg8_decode(data))
    except imagecodecs.Jpeg8Error as error:  # as Pillow would raise it
        raise OSError(str(error)) from error


def _longest(header: Header) -> int:
    """A bound on the bytes that the picture takes. A long video may follow them."""
    return header.scan_start + (header.width + 32) * (header.height + 32) * header.bands * _MOST_BYTES_A_SAMPLE


def _picture_bytes(contents: bytes | IO[bytes], header: Header) -> bytes:
    return reader(contents)(0, _longest(header))


def _with_end_marker(data: bytes, header: Header) -> bytes | None:
    """The file with an end marker after its last scan, or None if part of the picture is missing too.

    A decoder that runs out of data makes up the rest. So the picture is whole only if it stays the same when noise
    is put after the data, both in the last restart interval and as a further one.
    """
    scan = last_scan(data, header)
    if scan is None:
        return None
    whole = data[: scan[1]].rstrip(b"\xff")
    noise = _NOISE + next_restart_marker(data, *scan) + _NOISE
    plain, noisy = (zlib.crc32(_samples(whole + extra + _END_MARKER, header).data) for extra in (b"", noise))
    return whole + _END_MARKER if plain == noisy else None


def decode_reduced(data: bytes, header: Header, factor: int) -> tuple[Pixels, int] | None:
    """RGB pixels of a scalable file, reduced by `factor` or by 8 if that is less, and the factor used."""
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

    if header.process not in (BASELINE, EXTENDED) or header.bits != 8:
        return None
    frame, scan = header.frame, header.segments[SCAN][0]
    bands, names = header.bands, frame[6::3]
    if bands == 4 or len(scan) != 4 + 2 * bands or scan[1:-3:2] != names or names == b"RGB":
        return None
    if any(body[:5] == b"Adobe" and body[11:12] != b"\1" for body in header.segments.get(ADOBE, ())):
        return None
    sampling = [divmod(byte, 16) for byte in frame[7::3]] if bands == 3 else [(1, 1)]
    across, down = sampling[0]
    if not (0 < across <= 2 and 0 < down <= 2) or any(pair != (1, 1) for pair in sampling[1:]):
        return None
    try:
        simplejpeg.decode_jpeg_header(data, strict=False)  # raises for a header that libjpeg refuses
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
    interval = int.from_bytes(header.segments.get(RESTART, [b""])[-1])
    stream = np.frombuffer(data, np.uint8)[header.scan_start :]
    if not read_block_means(stream, tables, np.array(blocks), interval, down, across, planes):
        return None
    image = Image.frombuffer("YCbCr", planes.shape[1::-1], planes, "raw", "YCbCr", 0, 1)
    return pixels_of(image.convert("RGB").crop((0, 0, -(-header.width // 8), -(-header.height // 8))))


def _dc_steps(header: Header) -> dict[int, int]:
    steps = {}
    for body in header.segments[QUANTISATION]:
        while body:
            width = 2 if body[0] >> 4 else 1
            steps[body[0] & 15] = int.from_bytes(body[1 : 1 + width])
            body = body[1 + 64 * width :]
    return steps


def _huffman_codes(header: Header) -> dict[int, Ints]:
    """For each table and each 16 bits that may come next: code length << 8 | symbol, or 0 for no code."""
    codes: dict[int, Ints] = {}
    for body in header.segments[HUFFMAN]:
        while body:
            lengths = np.repeat(np.arange(1, 17), list(body[1:17]))
            symbols = np.frombuffer(body, np.uint8, len(lengths), 17)
            entries = np.repeat((lengths << 8 | symbols).astype(np.uint16), 1 << (16 - lengths))
            codes[body[0]] = np.pad(entries, (0, 65536 - len(entries)))
            # libjpeg refuses to use a table with a code of all ones, or with a DC difference of over 15 bits.
            if len(entries) == 65536 or (body[0] < 16 and symbols.max(initial=0) > 15):
                del codes[body[0]]
            body = body[17 + len(lengths) :]
    return codes
