"""Telling image formats by their first bytes."""

import os
import re
from typing import IO

HEAD_BYTES = 64

_SIGNATURES = {
    "JPEG": rb"\xff\xd8\xff",
    "PNG": rb"\x89PNG\r\n\x1a\n",
    "RAW": rb"II\*\0....CR|IIR[OS]|MMOR|IIU\0|FUJIFILM|\0MRM|....ftypcrx |II\x1a\0\0\0HEAPCCDR",
    "TIFF": rb"II[*+]\0|MM\0[*+]",
    "WEBP": rb"RIFF....WEBP",
    "GIF": rb"GIF8[79]a",
    "AVIF": rb"....ftyp(?:avi[fs]|m[is]f1(?:....){1,8}avi[fs])",
    "HEIF": rb"....ftyp(?:hei[cxms]|hev[cxms]|m[is]f1)",
    "BMP": rb"BM.{12}[\x0c\x10\x28\x34\x38\x40\x6c\x7c]\0\0\0",
    "JPEG2000": rb"\0\0\0\x0cjP  \r\n|\xff\x4f\xff\x51",
    "JXL": rb"\0\0\0\x0cJXL \r\n",
    "PPM": rb"P[1-6fF]\s+(?:#|\d+\s+\d)",
    "QOI": rb"qoif",
    "PSD": rb"8BPS\0\x01",
}
_PATTERN = re.compile(b"|".join(b"(?P<%b>%b)" % (n.encode(), s) for n, s in _SIGNATURES.items()), re.DOTALL)

# Signatures so short that other files begin with them by chance. They count only in a file named as an image.
_WEAK_SIGNATURES = {b"\xff\x0a": "JXL", b"\0\0\1\0": "ICO"}

RAW_SUFFIXES = frozenset(
    b".3fr .arw .cr2 .cr3 .crw .dcr .dng .erf .iiq .kdc .mef .mos .mrw .nef .nrw .orf .pef .raf .rw2 .rwl "
    b".sr2 .srf .srw".split()
)
IMAGE_SUFFIXES = RAW_SUFFIXES | frozenset(
    b".apng .avif .avifs .bmp .gif .heic .heif .hif .ico .j2k .jfif .jp2 .jpe .jpeg .jpg .jpx .jxl .mpo .pbm "
    b".pfm .pgm .png .pnm .ppm .psd .qoi .tga .tif .tiff .webp".split()
)


def suffix_of(name: bytes) -> bytes:
    return os.path.splitext(name)[1].lower()


def sniff(head: bytes, suffix: bytes | None) -> str | None:
    """The format of a file that starts with `head`, or None. `suffix` is None for bytes with no name."""
    if found := _PATTERN.match(head):
        # Most RAW files are TIFF outside, with a small preview as their first page.
        return "RAW" if found.lastgroup == "TIFF" and suffix in RAW_SUFFIXES else found.lastgroup
    if suffix == b".tga":  # has no signature
        return "TGA"
    if suffix is None or suffix in IMAGE_SUFFIXES:
        return next((name for start, name in _WEAK_SIGNATURES.items() if head.startswith(start)), None)
    return None


def made_by_pixkin(head: bytes) -> bool:
    """Whether this is one of pixkin's own contact sheets or plots, which are never indexed."""
    return head.startswith(b"\x89PNG") and b"tEXtSoftware\0pixkin" in head[:HEAD_BYTES]


def jpeg_xl_size(stream: IO[bytes]) -> tuple[int, int]:
    """Width and height from the size header, which follows the signature of the code stream."""
    start = 0
    while True:
        stream.seek(start)
        box = stream.read(40)
        if box.startswith(b"\xff\x0a"):
            break
        length, skip = (int.from_bytes(box[8:16]), 16) if box[:4] == b"\0\0\0\1" else (int.from_bytes(box[:4]), 8)
        step = {b"jxlc": skip, b"jxlp": skip + 4}.get(box[4:8], length)
        if step < 8:
            raise ValueError("no code stream")
        start += step
    bits = int.from_bytes(box[2:], "little")

    def take(count: int) -> int:
        nonlocal bits
        bits, value = divmod(bits, 1 << count)
        return value

    small = take(1)

    def side() -> int:
        return 8 * (take(5) + 1) if small else take((9, 13, 18, 30)[take(2)]) + 1

    height, ratio = side(), take(3)
    across, down = ((0, 1), (1, 1), (6, 5), (4, 3), (3, 2), (16, 9), (5, 4), (2, 1))[ratio]
    return height * across // down if ratio else side(), height
