"""The header of a JPEG XL file (ISO/IEC 18181), which its Pillow plugin cannot give without decoding the pixels."""

from collections.abc import Iterator

from pixkin.images.exif import Read

_HEADER_BYTES = 4096
_ENUM = ((0, 0), (1, 0), (2, 4), (18, 6))
_RATIOS = ((0, 1), (1, 1), (6, 5), (4, 3), (3, 2), (16, 9), (5, 4), (2, 1))  # width to height; the first is "stated"
_ALPHA, _SPOT_COLOUR, _FILTER_ARRAY = 0, 2, 5  # kinds of extra channel that have fields of their own
_GREY = 1


def boxes(read: Read) -> Iterator[tuple[bytes, int, int]]:
    """The type, start and length of the body of each box. JPEG 2000 has the same container."""
    start = 0
    while len(box := read(start, 16)) >= 8:
        length, skip = (int.from_bytes(box[8:]), 16) if box[:4] == b"\0\0\0\1" else (int.from_bytes(box[:4]), 8)
        yield box[4:8], start + skip, max(0, length - skip)
        if length < skip:  # the last box may state no length
            return
        start += length


def exif_in(box: bytes) -> bytes:
    """The EXIF in the body of its box, which opens with the offset of the TIFF header. Some writers leave that out."""
    return box if box.startswith((b"II", b"MM", b"Exif")) else box[4 + int.from_bytes(box[:4]) :]


class _Bits:
    """The bits that follow the signature of the code stream, lowest first."""

    def __init__(self, read: Read) -> None:
        start: int | None = 0
        if read(0, 2) != b"\xff\x0a":
            start = next(
                (at + 4 * (kind == b"jxlp") for kind, at, _ in boxes(read) if kind in (b"jxlc", b"jxlp")), None
            )
        if start is None or read(start, 2) != b"\xff\x0a":
            raise ValueError("no code stream")
        self._bits = int.from_bytes(read(start + 2, _HEADER_BYTES), "little")

    def take(self, count: int) -> int:
        value = self._bits & ((1 << count) - 1)
        self._bits >>= count
        return value

    def number(self, *forms: tuple[int, int]) -> int:
        """The standard's U32: two bits choose one of four forms, each an offset and a count of bits to add to it."""
        offset, count = forms[self.take(2)]
        return offset + self.take(count)

    def size(self) -> tuple[int, int]:
        small = self.take(1)

        def side() -> int:
            return 8 * (self.take(5) + 1) if small else self.number((1, 9), (1, 13), (1, 18), (1, 30))

        height = side()
        across, down = _RATIOS[self.take(3)]
        return height * across // down if across else side(), height

    def skip_preview_size(self) -> None:
        forms = ((16, 0), (32, 0), (1, 5), (33, 9)) if self.take(1) else ((1, 6), (65, 8), (321, 10), (1345, 12))
        self.number(*forms)
        if not self.take(3):
            self.number(*forms)

    def skip_animation(self) -> None:
        self.number((100, 0), (1000, 0), (1, 10), (1, 30))  # ticks a second: numerator
        self.number((1, 0), (1001, 0), (1, 8), (1, 10))  # and denominator
        self.number((0, 0), (0, 3), (0, 16), (0, 32))  # loops
        self.take(1)  # time codes

    def skip_bit_depth(self) -> None:
        floating = self.take(1)
        self.number((0, 0), (0, 0), (0, 0), (1, 6))
        self.take(4 * floating)

    def skip_extra_channel(self) -> None:
        if self.take(1):  # all default
            return
        kind = self.number(*_ENUM)
        self.skip_bit_depth()
        self.number((0, 0), (3, 0), (4, 0), (1, 3))  # subsampling
        self.take(8 * self.number((0, 0), (0, 4), (16, 5), (48, 10)))  # name
        self.take({_ALPHA: 1, _SPOT_COLOUR: 64}.get(kind, 0))
        if kind == _FILTER_ARRAY:
            self.number((1, 0), (0, 2), (3, 4), (19, 8))


def size_of(read: Read) -> tuple[int, int]:
    """Width and height as stored."""
    return _Bits(read).size()


def layout_of(read: Read) -> tuple[int, bool]:
    """The number of bands, and whether the file is an animation."""
    bits = _Bits(read)
    bits.size()
    if bits.take(1):  # all default
        return 3, False
    animated = False
    if bits.take(1):  # extra fields
        bits.take(3)  # orientation
        if bits.take(1):
            bits.size()
        if bits.take(1):
            bits.skip_preview_size()
        if animated := bool(bits.take(1)):
            bits.skip_animation()
    bits.skip_bit_depth()
    bits.take(1)  # whether 16-bit buffers suffice
    extra = bits.number((0, 0), (1, 0), (2, 4), (1, 12))
    for _ in range(extra):
        bits.skip_extra_channel()
    bits.take(1)  # whether colours are coded as XYB
    if bits.take(1):  # the default colour encoding
        return 3 + extra, animated
    bits.take(1)  # whether a profile follows
    return (1 if bits.number(*_ENUM) == _GREY else 3) + extra, animated
