"""JPEG 2000. Pillow reads grey and 8-bit colour; imagecodecs reads deeper colour and scenes of many bands."""

import struct
from contextlib import suppress
from dataclasses import replace
from typing import IO, NamedTuple

import numpy as np
from PIL import Image

from pixkin.images.alpha_bands import is_mask, is_measured_band
from pixkin.images.depth import to_eight_bits
from pixkin.images.exif import Read, reader
from pixkin.images.jpeg_xl import boxes
from pixkin.images.pending import Bands, Pending, chosen_bands
from pixkin.images.pillow_formats import from_image, open_with_pillow

MOST_PILLOW_BANDS = 4


class Header(NamedTuple):
    """What the SIZ segment says. The bands are `alike` if all have the same `bits` and none is subsampled."""

    width: int
    height: int
    bands: int
    bits: int
    alike: bool


def header_of(read: Read) -> Header:
    """Read the start of the code stream, which may lie in a box."""
    start = next((at for name, at, _ in boxes(read) if name == b"jp2c"), 0) if read(4, 4) == b"jP  " else 0
    signature, right, bottom, left, top, count = struct.unpack(">4s4x4I16xH", read(start, 42))
    if signature != b"\xff\x4f\xff\x51":
        raise ValueError("no code stream")
    components = read(start + 42, 3 * count)  # the depth, and two steps, of each
    alike = components == bytes([components[0], 1, 1]) * count
    return Header(right - left, bottom - top, count, (components[0] & 0x7F) + 1, alike)


def _defines_channels(read: Read) -> bool:
    """Whether the file says what each band is, which is the only way to declare one as opacity."""
    headers = (read(at, length) for name, at, length in boxes(read) if name == b"jp2h")
    return any(name == b"cdef" for name, _, _ in boxes(reader(next(headers, b""))))


def read_jpeg_2000(stream: IO[bytes], bands: Bands) -> Pending:
    """Read a JPEG 2000 file's header. `bands` choose among those of a scene."""
    read = reader(stream)
    header, bare = header_of(read), read(4, 4) != b"jP  "
    plain, extra, declared = None, header.bands in (2, 4), not bare and _defines_channels(read)
    if header.bands <= MOST_PILLOW_BANDS:
        image = open_with_pillow(stream, "JPEG2000")
        plain = replace(from_image(image), weight=4)
        if not header.alike or image.mode not in ("LA", "RGB", "RGBA"):
            return plain
        if image.size != (header.width, header.height):
            raise ValueError("the headers disagree about the size")
    elif not header.alike:
        raise NotImplementedError("many bands that differ in size or depth")
    chosen, profile = chosen_bands(bands, header.bands), plain.profile if plain else None

    def load(factor: int) -> tuple[Image.Image, int]:
        import imagecodecs

        if plain and header.bits <= 8 and not chosen and (declared or not extra):
            with suppress(OSError):  # Pillow fails on some sound JPX files
                return plain.load(factor)
        stream.seek(0)
        samples = imagecodecs.jpeg2k_decode(stream.read(), planar=False)
        # Some writers leave a mask undeclared, and a bare code stream has no way to declare opacity.
        alpha = extra and (declared or is_mask(samples[..., -1]) or (bare and not is_measured_band(samples)))
        if chosen and not (alpha and header.bands - 1 in chosen):
            return to_eight_bits(np.dstack([samples[..., each] for each in chosen])), 1
        if header.bands != 3 and not alpha:
            return to_eight_bits(samples), 1
        samples <<= 8 * samples.itemsize - header.bits  # as Pillow does with grey
        return to_eight_bits(samples, alpha=alpha, rendered=header.bits < 16 or bool(profile)), 1

    weight = max(4 if header.bits <= 8 else 6, 2 * header.bands)  # OpenJPEG holds four bytes for each sample
    return Pending(header.width, header.height, load, plain.orientation if plain else 1, profile, weight)
