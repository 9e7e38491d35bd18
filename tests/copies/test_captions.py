"""A copy that holds a user's keywords, caption or rating is not spare, unless the best holds them too."""

import struct

import pytest
from helpers import picture
from PIL import ExifTags, Image, PngImagePlugin
from skimage import data

from pixkin.copies.cargo import extras_of


def xmp(inner="", attributes=""):
    return (
        '<?xpacket begin="\ufeff"?><x:xmpmeta xmlns:x="adobe:ns:meta/">'
        '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"><rdf:Description '
        f'xmlns:dc="http://purl.org/dc/elements/1.1/" xmlns:xmp="http://ns.adobe.com/xap/1.0/" {attributes}>'
        f'{inner}</rdf:Description></rdf:RDF></x:xmpmeta>  <?xpacket end="w"?>\0'
    ).encode()


def keywords(*words):
    return xmp(f"<dc:subject><rdf:Bag>{''.join(f'<rdf:li>{word}</rdf:li>' for word in words)}</rdf:Bag></dc:subject>")


def windows(text):
    exif = Image.Exif()
    exif[ExifTags.Base.XPKeywords] = f"{text}\0".encode("utf-16-le")
    return {"exif": exif}


def iptc(word):
    record = b"\x1c\x02\x19" + struct.pack(">H", len(word)) + word
    body = b"Photoshop 3.0\08BIM\x04\x04\0\0" + struct.pack(">I", len(record)) + record
    return {"extra": b"\xff\xed" + struct.pack(">H", len(body) + 2) + body}


@pytest.mark.parametrize(
    ("on_best", "on_copy", "lost"),
    [
        ({}, {"xmp": keywords("Zoë")}, "a keyword"),
        ({}, windows("Zoë"), "a keyword"),
        ({}, iptc(b"beach"), "a keyword"),
        ({"xmp": keywords("sea")}, {"xmp": keywords("sea", "Zoë")}, "a keyword"),
        ({}, {"xmp": xmp(attributes='xmp:Rating="5"')}, "a rating"),
        ({}, {"xmp": xmp("<dc:description><rdf:Alt><rdf:li>Home</rdf:li></rdf:Alt></dc:description>")}, "a caption"),
        ({}, {"xmp": xmp(attributes='xmp:Rating="0" xmp:CreatorTool="an editor"')}, None),
        ({"xmp": keywords("sea", "Zoë", "sun")}, windows("Zoë;sea"), None),
    ],
)
def test_only_words_that_would_be_lost_keep_a_copy(collection, tmp_path, on_best, on_copy, lost):
    (folder := tmp_path / "photos").mkdir()
    image = Image.fromarray(data.chelsea())
    image.save(folder / "best.jpg", quality=95, **on_best)
    Image.open(folder / "best.jpg").reduce(2).save(folder / "small.jpg", quality=80, **on_copy)
    collection.index(folder)
    ((best, small),) = (group.members for group in collection.duplicates())
    assert best.path.name == "best.jpg" and small.spare == (lost is None)
    assert lost is None or f"has {lost} that the best lacks" in small.differences


@pytest.mark.parametrize("kind", ["PNG", "WEBP", "TIFF"])
def test_keywords_are_the_same_in_every_format(tmp_path, kind):
    packet, chunks = keywords("Zoë"), PngImagePlugin.PngInfo()
    chunks.add_itxt("XML:com.adobe.xmp", packet.decode())
    picture(1).save(tmp_path / "a", "JPEG", xmp=packet)
    picture(1).save(tmp_path / "b", kind, xmp=packet, pnginfo=chunks, tiffinfo={700: packet})
    cargo = extras_of(bytes(tmp_path / "b"), kind).cargo
    assert cargo == extras_of(bytes(tmp_path / "a"), "JPEG").cargo and [name for name, _ in cargo] == ["a keyword"]
