"""What a file's metadata says, in EXIF, XMP, IPTC and plain text, less the `stamps` that programs leave.

Programs write the same words to several of these, so the usual ones are brought to one form. Damaged metadata raises
an exception.
"""

import io
import math
import re
import struct
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple
from xml.etree import ElementTree

from PIL import ExifTags, ImageCms
from PIL.ExifTags import Base

from pixkin.copies import stamps
from pixkin.images.exif import Directory, Value

EMBEDDED, PROFILE, COMMENT = "embedded data", "a colour profile", "a comment"
_KEYWORD, _TITLE, _CAPTION, _RATING = "a keyword", "a title", "a caption", "a rating"
_CREATOR, _COPYRIGHT, _DATE = "a creator's name", "a copyright notice", "a date"
_CAMERA, _PLACE, _OTHER = "camera data", "a GPS position", "other metadata"
_TIME_ZONE, _OFFSET = "a time zone", re.compile(r"(Z|[+-]\d\d:?\d\d)$")

_TAG_WORDS: dict[int, str] = {
    Base.ImageDescription: _CAPTION,
    Base.Artist: _CREATOR,
    Base.Copyright: _COPYRIGHT,
    Base.UserComment: COMMENT,
    Base.Rating: _RATING,
    Base.DateTimeOriginal: _DATE,
    Base.DateTimeDigitized: _DATE,
    Base.OffsetTimeOriginal: _DATE,
    Base.OffsetTimeDigitized: _DATE,
}
_WINDOWS_WORDS: dict[int, str] = {
    Base.XPKeywords: _KEYWORD,
    Base.XPTitle: _TITLE,
    Base.XPComment: COMMENT,
    Base.XPSubject: _CAPTION,
    Base.XPAuthor: _CREATOR,
}
# Only the camera states these, and their bytes change when a program writes them again. So any value is the same.
_REWRITTEN = (Base.MakerNote, Base.ShutterSpeedValue, Base.ApertureValue, Base.MaxApertureValue, Base.BrightnessValue)
_XMP_TAG, _IPTC_TAG, _RESOURCES_TAG, _PROFILE_TAG, _LAYERS_TAG = 700, 33723, 34377, 34675, 37724
_IPTC_RESOURCE = 1028
_IPTC_WORDS = {(2, 25): _KEYWORD, (2, 5): _TITLE, (2, 120): _CAPTION, (2, 80): _CREATOR, (2, 116): _COPYRIGHT}
_IPTC_DATES = {(2, 55): (2, 60), (2, 62): (2, 63)}  # each with its time of day
_TEXT_WORDS = {
    "title": _TITLE,
    "description": _CAPTION,
    "author": _CREATOR,
    "copyright": _COPYRIGHT,
    "comment": COMMENT,
}

_RDF, _DUBLIN_CORE = "{http://www.w3.org/1999/02/22-rdf-syntax-ns#}", "{http://purl.org/dc/elements/1.1/}"
_XMP_BASIC, _XMP_EXIF = "{http://ns.adobe.com/xap/1.0/}", "{http://ns.adobe.com/exif/1.0/}"
_XMP_OF_TAGS = (_XMP_EXIF, "{http://ns.adobe.com/tiff/1.0/}", "{http://cipa.jp/exif/1.0/}")
# XMP has EXIF's names for its tags, but for one. It spells out the flash's fields, which begin at these bits.
_TAG_NUMBERS = {name: tag for tag, name in sorted(ExifTags.TAGS.items())}
_TAG_NUMBERS["PhotographicSensitivity"] = Base.ISOSpeedRatings
_FLASH_BITS = {"Fired": 0, "Return": 1, "Mode": 3, "Function": 5, "RedEyeMode": 6}
# Within a property, these say nothing: RDF's own syntax, a text's language, and the size that face tags refer to.
_XMP_SYNTAX = (_RDF, "{http://www.w3.org/XML/1998/namespace}", "{http://ns.adobe.com/xap/1.0/sType/Dimensions#}")
_XMP_WORDS = {
    f"{_DUBLIN_CORE}subject": _KEYWORD,
    f"{_DUBLIN_CORE}title": _TITLE,
    f"{_DUBLIN_CORE}description": _CAPTION,
    f"{_DUBLIN_CORE}creator": _CREATOR,
    f"{_DUBLIN_CORE}rights": _COPYRIGHT,
    f"{_XMP_BASIC}Rating": _RATING,
    f"{_XMP_BASIC}Label": "a colour label",
    f"{_XMP_BASIC}CreateDate": _DATE,
    "{http://ns.adobe.com/photoshop/1.0/}DateCreated": _DATE,
    f"{_XMP_EXIF}DateTimeOriginal": _DATE,
    f"{_XMP_EXIF}UserComment": COMMENT,
}
# Names for a user, by a part of the namespace or the property.
_XMP_KINDS = {"Region": "a face tag or region", "camera-raw": "develop settings", "darktable": "develop settings"}


class Fact(NamedTuple):
    """Something that deleting a file would lose: its `name` for a user, and a `value` to look for in another.

    Where the name says little, `tag` is what a metadata viewer calls it.
    """

    name: str
    value: bytes
    tag: str = ""


def words(name: str, text: str | bytes) -> Iterator[Fact]:
    """The fact that a text states, unless it is empty or a program's stamp."""
    text = (text if isinstance(text, str) else text.decode(errors="backslashreplace")).strip(" \t\r\n\0")
    if name == _DATE:  # to the second, however it is written; a camera whose clock is not set writes zeros
        if offset := _OFFSET.search(text):
            yield Fact(_TIME_ZONE, offset[0].replace("Z", "+0000").replace(":", "").encode())
        text = re.sub(r"[-:/ T]", "", _OFFSET.sub("", text))[:14].lstrip("0")
    if text and not stamps.COMMENTS.fullmatch(text) and (name, text) != (_RATING, "0"):  # which cameras write for none
        yield Fact(name, text.encode(errors="backslashreplace"))


def of_text(key: str, text: str) -> Iterator[Fact]:
    """Of a PNG's text, such as a generator's prompt."""
    if key.lower() in _TEXT_WORDS:
        yield from words(_TEXT_WORDS[key.lower()], text)
    elif text.strip() and not stamps.TEXT_KEYS.fullmatch(key):
        yield from words("embedded text", f"{key}={text}")


def of_profile(profile: bytes) -> Iterator[Fact]:
    """Of an ICC profile. A file without one is shown as sRGB anyway."""
    if "sRGB" not in ImageCms.getProfileDescription(ImageCms.ImageCmsProfile(io.BytesIO(profile))):
        yield Fact(PROFILE, profile)


def directories(first: Directory) -> list[Directory]:
    """A picture's own directory of tags, and its EXIF one."""
    return [each for each in (first, first.child(ExifTags.IFD.Exif)) if each]


def tag_names(first: Directory) -> set[str]:
    """The names of a picture's tags, GPS included."""
    place = first.child(ExifTags.IFD.GPSInfo)
    names = {ExifTags.TAGS.get(tag, "") for directory in directories(first) for tag in directory.tags()}
    return names | {ExifTags.GPSTAGS.get(tag, "") for tag in (place.tags() if place else ())}


def of_tags(first: Directory) -> Iterator[Fact]:
    """Of EXIF, or of a page of a TIFF."""
    for directory in directories(first):
        for tag, value in directory.values(lambda tag: tag not in stamps.TAGS):
            if tag in _REWRITTEN:
                yield Fact(_CAMERA, b"%d" % tag)
            else:
                yield from _of_tag(first, directory, tag, value)
    if place := first.child(ExifTags.IFD.GPSInfo):
        for tag, value in place.values(lambda tag: tag != ExifTags.GPS.GPSVersionID):
            if tag in (ExifTags.GPS.GPSLatitude, ExifTags.GPS.GPSLongitude):  # degrees, minutes and seconds
                value = b"%.5f" % sum(part / 60**at for at, part in enumerate(value))  # to about a metre
            yield from _of_value(_PLACE, tag, value, digits=4)


def _of_tag(first: Directory, directory: Directory, tag: int, value: Value) -> Iterator[Fact]:
    if tag == _IPTC_TAG and not isinstance(value, bytes):  # Photoshop calls its bytes 32-bit numbers
        value = struct.pack(f"{directory.order}{len(value)}I", *value)
    data = value if isinstance(value, bytes) else " ".join(map(str, value)).encode()
    if tag in _WINDOWS_WORDS:
        name, text = _WINDOWS_WORDS[tag], data.decode("utf-16-le", "backslashreplace")
        for part in text.split(";") if name in (_KEYWORD, _CREATOR) else [text]:
            yield from words(name, part)
    elif tag == Base.UserComment and data.startswith(b"UNICODE\0"):
        yield from words(
            COMMENT, data[8:].decode("utf-16-le" if first.order == "<" else "utf-16-be", "backslashreplace")
        )
    elif tag in _TAG_WORDS:
        yield from words(_TAG_WORDS[tag], data.removeprefix(b"ASCII\0\0\0"))
    elif tag == _XMP_TAG:
        yield from of_xmp(data, tag_names(first))
    elif read := {_IPTC_TAG: of_iptc, _RESOURCES_TAG: of_resources, _PROFILE_TAG: of_profile}.get(tag):
        yield from read(data)
    elif tag == _LAYERS_TAG:
        yield Fact("layers", data)
    elif directory is not first or tag in (Base.Make, Base.Model):
        yield from _of_value(_CAMERA, tag, value, digits=2)
    elif not stamps.is_default(tag, value):
        for fact in _of_value(_OTHER, tag, value):
            yield fact._replace(tag=ExifTags.TAGS.get(tag, f"tag 0x{tag:04x}"))


def _of_value(name: str, tag: int, value: Value, digits: int = 17) -> Iterator[Fact]:
    """Programs round a camera's fractions when they write them again, so only some `digits` of those count."""
    if not isinstance(value, bytes):
        known = (each for each in value if not math.isnan(each))
        value = " ".join(f"{each:.{digits if each % 1 else 17}g}" for each in known).encode()
    if value := value.rstrip(b" \0"):
        yield Fact(name, b"%d=%b" % (tag, value))


def of_xmp(xmp: bytes, tags: Iterable[str] = ()) -> Iterator[Fact]:
    """Of an XMP packet. Editors repeat the file's EXIF `tags` there, which says nothing new."""
    packet, repeated = xmp[xmp.find(b"<") : xmp.rfind(b">") + 1], stamps.TAG_NAMES.union(tags)  # without the padding
    if not packet:
        return
    if not (roots := list(ElementTree.fromstring(packet).iter(f"{_RDF}RDF"))):
        yield Fact(EMBEDDED, packet)
    properties = [each for root in roots for description in root for each in _properties(description)]
    saved = {leaves[0][1] for key, leaves in properties if key == f"{_XMP_BASIC}ModifyDate"}
    for key, leaves in properties:
        tag = key.rpartition("}")[2]
        if key in _XMP_WORDS:
            for _, text in leaves:
                if key != f"{_XMP_BASIC}CreateDate" or text not in saved:
                    yield from words(_XMP_WORDS[key], text)
        elif stamps.XMP.fullmatch(key) or (key.startswith(_XMP_OF_TAGS) and tag in repeated):
            continue
        elif key.startswith(_XMP_OF_TAGS) and tag in _TAG_NUMBERS:
            yield from _of_mirror(_TAG_NUMBERS[tag], leaves)
        else:
            name = next((name for part, name in _XMP_KINDS.items() if part in key), _OTHER)
            yield Fact(name, repr((key, leaves)).encode(), tag if name == _OTHER else "")


def _of_mirror(tag: int, leaves: list[tuple[str, str]]) -> Iterator[Fact]:
    """Of an EXIF tag that is written in XMP, in the form that it has in EXIF."""
    texts = [{"True": "1", "False": "0"}.get(text, text) for _, text in leaves]
    value: Value = " ".join(texts).encode()
    with suppress(ValueError, KeyError, ArithmeticError):  # it is text then
        if tag == Base.Flash:
            bits = (_FLASH_BITS[key.rpartition("}")[2]] for key, _ in leaves)
            value = (sum(int(text) << bit for text, bit in zip(texts, bits, strict=True)),)
        else:
            value = tuple(int(top) / int(bottom or 1) for top, _, bottom in (text.partition("/") for text in texts))
    if tag in _REWRITTEN:
        yield Fact(_CAMERA, b"%d" % tag)
    elif tag in _TAG_WORDS:
        yield from words(_TAG_WORDS[tag], " ".join(texts))
    else:
        yield from _of_value(_CAMERA, tag, value, digits=2)


def _properties(description: ElementTree.Element) -> Iterator[tuple[str, list[tuple[str, str]]]]:
    """Each property that is not empty, with the named texts in it. It may be an attribute or an element."""
    for key, text in description.attrib.items():
        if text.strip() and not key.startswith(_XMP_SYNTAX) and key != "about":
            yield key, [(key, text.strip())]
    for element in description:
        if leaves := _leaves(element, element.tag):
            yield element.tag, leaves


def _leaves(element: ElementTree.Element, path: str) -> list[tuple[str, str]]:
    """The texts in an element. Programs write fields in any order, so those are sorted. A list's items are not."""
    own = [(path, element.text or ""), (path, element.get(f"{_RDF}resource", ""))]
    fields = [[(path + key, text)] for key, text in element.attrib.items() if not key.startswith(_XMP_SYNTAX)]
    for child in element:
        if child.tag.startswith(_RDF):
            own += _leaves(child, path)
        elif not child.tag.startswith(_XMP_SYNTAX):
            fields.append(_leaves(child, path + child.tag))
    return [(key, text.strip()) for part in (own, *sorted(fields)) for key, text in part if text.strip()]


def of_iptc(data: bytes) -> Iterator[Fact]:
    """Of IPTC's datasets. Each has a mark, two numbers and a length."""
    at, datasets = 0, []
    while data[at : at + 1] == b"\x1c":
        record, number, length = struct.unpack_from(">xBBH", data, at)
        datasets.append(((record, number), data[at + 5 : (at := at + 5 + length)]))
    if data[at:].strip(b"\0"):
        yield Fact(EMBEDDED, data[at:])
    if stamps.FACEBOOK.fullmatch(dict(datasets).get(stamps.FACEBOOK_IPTC[0], b"")):
        datasets = [(key, value) for key, value in datasets if key not in stamps.FACEBOOK_IPTC]
    for key, value in datasets:
        if key in _IPTC_DATES:
            yield from words(_DATE, value + dict(datasets).get(_IPTC_DATES[key], b""))
        elif key in _IPTC_WORDS:
            yield from words(_IPTC_WORDS[key], value)
        elif key not in stamps.IPTC and key not in _IPTC_DATES.values() and value.strip(b" \0"):
            yield Fact(_OTHER, bytes(key) + value, f"IPTC {key[0]}:{key[1]}")


def of_resources(data: bytes) -> Iterator[Fact]:
    """Of Photoshop's image resources, such as clipping paths. Each has a number, and a name and data of even length."""
    at = 0
    while data.startswith(b"8BIM", at):
        number, name_length = struct.unpack_from(">4xHB", data, at)
        at += 6 + (name_length + 2) // 2 * 2
        (length,) = struct.unpack_from(">I", data, at)
        body, at = data[at + 4 : at + 4 + length], at + 4 + length + length % 2
        if number == _IPTC_RESOURCE:
            yield from of_iptc(body)
        elif number not in stamps.RESOURCES and any(body):
            yield Fact(EMBEDDED, b"%d=%b" % (number, body))
    if data[at:].strip(b"\0"):
        yield Fact(EMBEDDED, data[at:])
