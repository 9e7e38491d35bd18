"""Photoshop files, by the merged picture that follows their layers."""

import os
import struct
from typing import IO

import numpy as np
from PIL import Image

from pixkin.arrays import Array
from pixkin.errors import ImageError
from pixkin.images.depth import to_eight_bits
from pixkin.images.pending import Pending
from pixkin.images.pillow_formats import read_with_pillow

_MODES = {1: "L", 3: "RGB", 4: "CMYK", 7: "L", 8: "L", 9: "LAB"}  # 7 is multichannel and 8 is duotone
_SAMPLE_TYPES = {8: "u1", 16: ">u2", 32: ">f4"}
_ICC_PROFILE, _VERSION_INFO = 1039, 1057  # image resources
_UNCOMPRESSED, _PACKBITS = 0, 1


def read_psd(stream: IO[bytes]) -> Pending:
    """Read a PSD file's header."""
    stream.seek(12)
    channels, height, width, depth, colour_mode = struct.unpack(">HIIHH", stream.read(14))
    _skip_section(stream)  # the palette
    resources = _resources(stream)
    if resources.get(_VERSION_INFO, b"")[4:5] == b"\0":  # its merged picture is only a blank
        raise ImageError('PSD files that hold only layers are not supported: save it with "Maximize Compatibility"')
    _skip_section(stream)  # the layers
    compression = int.from_bytes(stream.read(2))
    if compression in (2, 3):
        raise ImageError("PSD files whose merged picture has ZIP compression are not supported")
    mode, start = _MODES.get(colour_mode), stream.tell()
    # Pillow reads no deep samples, and loses its place in a compressed file that has channels beyond RGBA.
    if mode is None or (depth == 8 and (channels == len(mode) or (mode, channels) == ("RGB", 4))):
        return read_with_pillow(stream, "PSD")

    def load(factor: int) -> tuple[Image.Image, int]:
        stream.seek(start)
        data = _planes(stream, compression, channels, len(mode), height, width * depth // 8)
        planes = np.frombuffer(data, _SAMPLE_TYPES[depth]).reshape(len(mode), height, width)
        return _shown(planes, mode), 1  # Photoshop has already put what is transparent on white

    return Pending(width, height, load, profile=resources.get(_ICC_PROFILE), weight=3)


def _skip_section(stream: IO[bytes]) -> None:
    stream.seek(int.from_bytes(stream.read(4)), os.SEEK_CUR)


def _resources(stream: IO[bytes]) -> dict[int, bytes]:
    end = int.from_bytes(stream.read(4)) + stream.tell()
    found = {}
    while stream.tell() < end:
        number, name_length = struct.unpack(">4xHB", stream.read(7))
        stream.seek(name_length | 1, os.SEEK_CUR)  # names and data are padded to an even length
        length = int.from_bytes(stream.read(4))
        following = stream.tell() + length + length % 2
        if number in (_ICC_PROFILE, _VERSION_INFO):
            found[number] = stream.read(length)
        stream.seek(following)
    stream.seek(end)
    return found


def _planes(stream: IO[bytes], compression: int, channels: int, wanted: int, rows: int, row_bytes: int) -> bytes:
    """The samples of the first `wanted` channels, one channel after another."""
    import imagecodecs

    if compression == _UNCOMPRESSED:
        return stream.read(wanted * rows * row_bytes)
    if compression != _PACKBITS:
        raise ValueError(f"there is no compression {compression}")
    lengths = np.frombuffer(stream.read(2 * channels * rows), ">u2")
    packed = stream.read(int(lengths[: wanted * rows].sum()))
    return bytes(imagecodecs.packbits_decode(packed, out=wanted * rows * row_bytes))


def _shown(planes: Array, mode: str) -> Image.Image:
    if mode in ("L", "RGB"):
        return to_eight_bits(np.moveaxis(planes, 0, -1), rendered=planes.dtype.kind == "u")
    planes = (planes >> 8 * (planes.itemsize - 1)).astype(np.uint8)
    if mode == "CMYK":
        planes = 255 - planes  # Photoshop stores no ink as the highest value
    return Image.merge(mode, [Image.fromarray(plane) for plane in planes])
