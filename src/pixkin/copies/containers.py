"""The blocks of a file that are not its picture, format by format. A block of an unknown kind is `data`."""

import re
import struct
import zlib
from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

from pixkin.images import jpeg_markers, jpeg_xl
from pixkin.images.exif import reader

Kind = Literal["exif", "xmp", "iptc", "resources", "comment", "text", "profile", "colours", "data", "layer"]

_LARGEST_BLOCK = 64 << 20  # bounds what a compressed one may unpack to
_FIRST_APP, _COMMENT = 0xE0, 0xFE  # markers of a JPEG
_JPEG_KINDS: dict[bytes, Kind] = {
    b"Exif\0\0": "exif",
    b"http://ns.adobe.com/xap/1.0/\0": "xmp",
    b"Photoshop 3.0\0": "resources",
}
# Resolution and a thumbnail, the profile, the colour model, the list of what follows the picture, and a quality.
_JPEG_PICTURE = re.compile(rb"JFIF\0|JFXX\0|ICC_PROFILE\0|Adobe\0|MPF\0|Ducky\0\x01\0\x04.{4}\0\0\Z", re.DOTALL)
_PNG_PICTURE = (
    b"IHDR PLTE IDAT IEND tRNS iCCP sRGB cHRM sBIT bKGD hIST pHYs tIME acTL fcTL fdAT iDOT orNT caNv vpAg".split()
)
_PNG_GAMMA = range(45_000, 46_000)  # what programs write for sRGB, in hundred-thousandths
_PNG_SRGB = b"\1\x0d"  # the primaries and the transfer function in a cICP chunk
# ImageMagick and exiv2 write these blocks as text, in hexadecimal.
_PNG_PROFILES: dict[str, Kind] = {"exif": "exif", "app1": "exif", "xmp": "xmp", "iptc": "iptc", "8bim": "resources"}
_WEBP_PICTURE = (b"VP8 ", b"VP8L", b"VP8X", b"ALPH", b"ANIM", b"ANMF", b"ICCP")
_WEBP_KINDS: dict[bytes, Kind] = {b"EXIF": "exif", b"XMP ": "xmp"}
_GIF_PICTURE = (b"NETSCAPE2.0", b"ANIMEXTS1.0", b"ImageMagick")  # the number of loops, and a gamma
_GIF_KINDS: dict[bytes, Kind] = {b"ICCRGBG1012": "profile", b"MGK8BIM0000": "resources", b"MGKIPTC0000": "iptc"}
_BOXES_OF_PICTURE = b"ftyp,free,skip,mdat,JXL ,jxll,jxli,jxlc,jxlp,jP  ,rreq,jp2h,jp2c".split(b",")
_UUID_KINDS: dict[bytes, Kind] = {b"JpgTiffExif->JP2": "exif", bytes.fromhex("be7acfcb97a942e89c71999491e3afac"): "xmp"}
_HEIF_ITEMS = (b"hvc1", b"av01", b"grid", b"iden", b"Exif")
_HEIF_ALPHA = (b"urn:mpeg:mpegB:cicp:systems:auxiliary:alpha\0", b"urn:mpeg:hevc:2015:auxid:1\0")


class Block(NamedTuple):
    """One block. Only `text` has a `key`.

    `colours` states a colour space in another way than by a `profile`. A `layer` is a further picture, such as a depth
    map.
    """

    kind: Kind
    data: bytes
    key: str = ""


def blocks_of(data: bytes, kind: str) -> Iterator[Block]:
    """The blocks of a file of this format, other than TIFF. A damaged one raises an exception.

    Left out is what Pillow gives: most formats' profiles, and the EXIF and XMP of HEIF and AVIF.
    """
    return _WALKS[kind](data) if kind in _WALKS else iter(())


def _trailer(data: bytes) -> Iterator[Block]:
    """What follows the end of the picture, such as a motion photo's video, unless it is padding."""
    if data.strip(b"\0\xff\r\n "):
        yield Block("data", data)


def _jpeg(data: bytes) -> Iterator[Block]:
    for marker, start, end in jpeg_markers.segments(reader(data), 2):
        body = data[start + 4 : end]
        if marker == jpeg_markers.END:
            yield from _trailer(data[start + 2 :])
        elif marker == _COMMENT:
            yield Block("comment", body)
        elif marker >= _FIRST_APP and any(body) and not _JPEG_PICTURE.match(body):
            prefix = next((each for each in _JPEG_KINDS if body.startswith(each)), b"")
            yield Block(_JPEG_KINDS.get(prefix, "data"), body[len(prefix) :])


def _png(data: bytes) -> Iterator[Block]:
    at, name = 8, b""
    while name != b"IEND" and at + 8 <= len(data):
        length, name = struct.unpack_from(">I4s", data, at)
        start, at = at + 8, at + length + 12
        if name in _PNG_PICTURE:
            continue
        body = data[start : start + length]
        if name in (b"tEXt", b"zTXt", b"iTXt"):
            yield _png_text(name, body)
        elif name == b"eXIf":
            yield Block("exif", body)
        elif name not in (b"gAMA", b"cICP"):
            yield Block("data", name + body)
        elif not (int.from_bytes(body) in _PNG_GAMMA if name == b"gAMA" else body.startswith(_PNG_SRGB)):
            yield Block("colours", name + body)
    yield from _trailer(data[at:])


def _png_text(name: bytes, body: bytes) -> Block:
    label, _, text = body.partition(b"\0")
    key, packed = label.decode("latin-1"), name == b"zTXt"
    if name == b"iTXt":  # two flags, a language and a translated key come first
        packed, text = text[0] == 1, text[2:].split(b"\0", 2)[2]
    elif packed:
        text = text[1:]
    if packed:
        text = (unpacker := zlib.decompressobj()).decompress(text, _LARGEST_BLOCK)
        if not unpacker.eof:
            return Block("data", body)
    if key == "XML:com.adobe.xmp":
        return Block("xmp", text)
    if key.startswith("Raw profile type ") and (kind := _PNG_PROFILES.get(key.split()[-1].lower())):
        block = bytes.fromhex(b"".join(text.split()[2:]).decode())  # after its name and its length
        return Block("resources" if block.startswith(b"8BIM") else kind, block)
    return Block("text", text if name == b"iTXt" else text.decode("latin-1").encode(), key)


def _webp(data: bytes) -> Iterator[Block]:
    at, end = 12, min(len(data), 8 + int.from_bytes(data[4:8], "little"))
    while at + 8 <= end:
        name, length = struct.unpack_from("<4sI", data, at)
        if name not in _WEBP_PICTURE:
            yield Block(_WEBP_KINDS.get(name, "data"), data[at + 8 : at + 8 + length])
        at += 8 + length + length % 2
    yield from _trailer(data[at:])


def _gif(data: bytes) -> Iterator[Block]:
    def palette(flags: int) -> int:
        return 3 << (flags % 8 + 1) if flags & 0x80 else 0

    at = 13 + palette(data[10])
    while (opening := data[at : at + 1]) in (b"!", b","):  # an extension, or a frame
        label, parts = data[at + 1], []
        start = at = at + (2 if opening == b"!" else 11 + palette(data[at + 9]))
        while length := data[at]:
            parts.append(data[at + 1 : (at := at + 1 + length)])
        at += 1
        if opening == b"," or label == 0xF9 or not parts or parts[0] in _GIF_PICTURE:  # 0xF9 is a frame's timing
            continue
        if parts[0] == b"XMP DataXMP":  # is not cut into parts, and has a ramp of bytes behind it
            yield Block("xmp", data[start + 12 : at].partition(b"\1\xff\xfe")[0])
        elif parts[0] in _GIF_KINDS:
            yield Block(_GIF_KINDS[parts[0]], b"".join(parts[1:]))
        else:
            yield Block("comment" if label == 0xFE else "data", b"".join(parts))
    yield from _trailer(data[at:].removeprefix(b";"))


def _children(data: bytes) -> Iterator[tuple[bytes, bytes]]:
    """The type and body of each box. The last may state no length."""
    for name, start, length in jpeg_xl.boxes(reader(data)):
        is_open = data[start - 8 : start - 4] == bytes(4) and data[start - 4 : start] == name
        yield name, data[start:] if is_open else data[start : start + length]


def _boxes(data: bytes) -> Iterator[Block]:
    """Of JPEG XL, JPEG 2000, HEIF and AVIF. The first two may also be a bare code stream."""
    import imagecodecs

    for name, body in () if data.startswith(b"\xff") else _children(data):
        if name == b"brob":
            name, body = body[:4], bytes(imagecodecs.brotli_decode(body[4:], out=_LARGEST_BLOCK))
        if name == b"Exif":
            yield Block("exif", jpeg_xl.exif_in(body))
        elif name == b"xml ":
            yield Block("xmp", body)
        elif name == b"uuid" and body[:16] in _UUID_KINDS:
            yield Block(_UUID_KINDS[body[:16]], body[16:])
        elif name == b"jbrd":  # all else of the JPEG that the file was made from
            yield from _jpeg(bytes(imagecodecs.jpegxl_decode_jpeg(data, numthreads=1)))
        elif name == b"meta":
            yield from (Block(kind, data) for kind in set(_heif_extras(body[4:])))
        elif name not in _BOXES_OF_PICTURE:
            yield Block("layer" if name == b"jhgm" else "data", name + body)


def _heif_extras(boxes: bytes) -> Iterator[Kind]:
    """The kinds of further items. They are not taken out of the file, so only its exact copy is known to hold them."""
    for name, body in _children(boxes):
        if name in (b"iprp", b"ipco"):  # the items' properties
            yield from _heif_extras(body)
        elif name == b"iinf":  # the list of items; the width of its count depends on its version
            yield from _heif_extras(body[8 if body[0] else 6 :])
        elif name == b"auxC" and not body[4:].startswith(_HEIF_ALPHA):
            yield "layer"
        elif name == b"udes":  # a user's description
            yield "data"
        elif name == b"infe" and b"application/rdf+xml" not in body:
            item = body[10:14] if body[0] > 2 else body[8:12]
            if item not in _HEIF_ITEMS:
                yield "layer" if item == b"tmap" else "data"


def _netpbm(data: bytes) -> Iterator[Block]:
    """The comments among the first numbers."""
    header = re.match(rb"P\w(?:(?:\s|#[^\r\n]*+)*+[-\d.]+){2,3}", data)
    yield from (Block("comment", text) for text in re.findall(rb"#([^\r\n]*)", header[0] if header else b""))


def _tga(data: bytes) -> Iterator[Block]:
    yield Block("comment", data[18 : 18 + data[0]])
    if data.endswith(b"TRUEVISION-XFILE.\0") and (at := int.from_bytes(data[-26:-22], "little")):
        yield Block("comment", data[at + 2 : at + 367])  # the author and four lines, in the extension area


def _bmp(data: bytes) -> Iterator[Block]:
    if int.from_bytes(data[14:18], "little") == 124 and data[70:74] == b"DEBM":  # an embedded profile
        at, length = struct.unpack_from("<II", data, 126)
        yield Block("profile", data[14 + at : 14 + at + length])


_WALKS: dict[str, Callable[[bytes], Iterator[Block]]] = {
    "JPEG": _jpeg,
    "PNG": _png,
    "WEBP": _webp,
    "GIF": _gif,
    "PPM": _netpbm,
    "TGA": _tga,
    "BMP": _bmp,
    **dict.fromkeys(("JXL", "JPEG2000", "HEIF", "AVIF"), _boxes),
}
