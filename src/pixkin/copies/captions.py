"""The keywords, titles, captions and ratings that people give their photos, in XMP, IPTC and EXIF.

Programs write the same words to several of these, so each is brought to one form: its name for a user, and its text.
"""

from collections.abc import Iterator, Mapping
from typing import Any
from xml.etree import ElementTree

from PIL import ExifTags

Caption = tuple[str, str]

_KEYWORD, _TITLE, _CAPTION, _RATING = "a keyword", "a title", "a caption", "a rating"
_DUBLIN_CORE, _XMP_BASIC = "{http://purl.org/dc/elements/1.1/}", "{http://ns.adobe.com/xap/1.0/}"
_XMP = {
    f"{_DUBLIN_CORE}subject": _KEYWORD,
    f"{_DUBLIN_CORE}title": _TITLE,
    f"{_DUBLIN_CORE}description": _CAPTION,
    f"{_XMP_BASIC}Rating": _RATING,
}
_IPTC = {(2, 25): _KEYWORD, (2, 5): _TITLE, (2, 120): _CAPTION}
_WINDOWS = {ExifTags.Base.XPKeywords: _KEYWORD, ExifTags.Base.XPTitle: _TITLE, ExifTags.Base.XPComment: _CAPTION}


def captions(xmp: bytes | None, iptc: Mapping[tuple[int, int], Any] | None, exif: Mapping[int, Any]) -> set[Caption]:
    """What a file's metadata says of the picture. Damaged XMP raises an exception."""
    found = [*_of_xmp(xmp or b""), *_of_iptc(iptc or {}), *_of_exif(exif)]
    # Cameras write a rating of 0, which means none.
    return {(name, words) for name, text in found if (words := text.strip(" \t\r\n\0"))} - {(_RATING, "0")}


def _of_xmp(xmp: bytes) -> Iterator[Caption]:
    """A property is an attribute, or an element that holds its text or a list of texts."""
    packet = xmp[xmp.find(b"<") : xmp.rfind(b">") + 1]  # without the padding
    for element in ElementTree.fromstring(packet).iter() if packet else ():
        yield from ((_XMP[key], text) for key, text in element.attrib.items() if key in _XMP)
        if element.tag in _XMP:
            yield from ((_XMP[element.tag], text) for text in element.itertext())


def _of_iptc(iptc: Mapping[tuple[int, int], Any]) -> Iterator[Caption]:
    for key, name in _IPTC.items():
        values = iptc.get(key) or []
        for value in values if isinstance(values, list) else [values]:
            yield name, (value or b"").decode(errors="backslashreplace")


def _of_exif(exif: Mapping[int, Any]) -> Iterator[Caption]:
    """The tags that Windows' Explorer writes."""
    yield _RATING, str(exif.get(ExifTags.Base.Rating, ""))
    for tag, name in _WINDOWS.items():
        text = bytes(exif.get(tag, b"")).decode("utf-16-le", "backslashreplace")
        yield from ((name, part) for part in (text.split(";") if name == _KEYWORD else [text]))
