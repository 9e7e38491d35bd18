"""A copy that holds anything besides its picture is not spare, unless the best holds it too or it is a mere stamp."""

import struct

import numpy as np
import pillow_heif
import pytest
import tifffile
from helpers import picture, require_module, shared
from PIL import ExifTags, Image, PngImagePlugin
from skimage import data

from pixkin.copies.cargo import extras_of
from pixkin.copies.containers import blocks_of
from pixkin.images.formats import sniff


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


def iptc(*datasets):
    record = b"".join(struct.pack(">BBBH", 28, 2, number, len(value)) + value for number, value in datasets)
    body = b"Photoshop 3.0\08BIM\x04\x04\0\0" + struct.pack(">I", len(record)) + record
    return {"extra": b"\xff\xed" + struct.pack(">H", len(body) + 2) + body}


@pytest.mark.parametrize(
    ("on_best", "on_copy", "lost"),
    [
        ({}, {"xmp": keywords("Zoë")}, "a keyword"),
        ({}, windows("Zoë"), "a keyword"),
        ({}, iptc((25, b"beach")), "a keyword"),
        ({"xmp": keywords("sea")}, {"xmp": keywords("sea", "Zoë")}, "a keyword"),
        ({}, {"xmp": xmp(attributes='xmp:Rating="5"')}, "a rating"),
        ({}, {"xmp": xmp("<dc:description><rdf:Alt><rdf:li>Home</rdf:li></rdf:Alt></dc:description>")}, "a caption"),
        ({}, {"xmp": xmp(attributes='xmp:Rating="0" xmp:CreatorTool="an editor"')}, None),
        ({}, {"xmp": xmp(attributes='xmlns:o="urn:o" o:C="1" o:B="2" o:A="3"')}, "other metadata (A, B and 1 more)"),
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


def cargo_of(path):
    return extras_of(bytes(path), sniff(path.read_bytes()[:136], path.suffix.encode())).cargo


def names_in(path):
    return {name for name, _ in cargo_of(path)}


def exif(first=None, second=None, place=None):
    tags = Image.Exif()
    tags.update(first or {})
    for pointer, own in ((34665, second), (34853, place)):
        if own:
            tags[pointer] = own
    return {"exif": tags.tobytes()}


def text(key, value, **options):
    (chunks := PngImagePlugin.PngInfo()).add_text(key, value, **options)
    return {"pnginfo": chunks}


def face(name, width=400):
    return xmp(
        '<r:Regions xmlns:r="http://www.metadataworkinggroup.com/schemas/regions/" rdf:parseType="Resource">'
        f'<r:AppliedToDimensions xmlns:d="http://ns.adobe.com/xap/1.0/sType/Dimensions#" d:w="{width}"/>'
        f'<r:RegionList><rdf:Bag><rdf:li><rdf:Description r:Name="{name}"/></rdf:li></rdf:Bag></r:RegionList>'
        "</r:Regions>"
    )


def saved(path, **options):
    if path.suffix == ".heic":
        pillow_heif.from_pillow(picture(1)).save(path, **options)
    else:
        if path.suffix == ".jxl":
            require_module("pillow_jxl")
        picture(1).save(path, **options)
    return path


DEVELOPED = 'xmlns:crs="http://ns.adobe.com/camera-raw-settings/1.0/" crs:Exposure2012="+0.5"'
STAMPED = (
    'xmlns:mm="http://ns.adobe.com/xap/1.0/mm/" mm:DocumentID="xmp.did:1" xmp:CreatorTool="An editor" '
    'xmp:CreateDate="2020-01-01" xmp:ModifyDate="2020-01-01" xmlns:t="http://ns.adobe.com/tiff/1.0/" t:Orientation="1"'
)


@pytest.mark.parametrize(
    ("ending", "options", "name"),
    [
        ("jpg", {"xmp": face("Zoë")}, "a face tag or region"),
        ("jpg", {"xmp": xmp(attributes='xmp:Label="Red"')}, "a colour label"),
        ("jpg", {"xmp": xmp(attributes=DEVELOPED)}, "develop settings"),
        ("jpg", {"xmp": xmp(attributes='xmlns:own="urn:own" own:Plot="7"')}, "other metadata"),
        ("jpg", {"xmp": b"<broken>"}, "unreadable metadata"),
        ("jpg", exif({315: "Zoe"}), "a creator's name"),
        ("jpg", exif({270: "The old house"}), "a caption"),
        ("jpg", exif({65000: "plot 7"}), "other metadata"),
        ("jpg", exif(second={37510: b"ASCII\0\0\0For Zoe"}), "a comment"),
        ("jpg", {"comment": "Created with GIMP, for Zoe"}, "a comment"),
        ("jpg", {"extra": b"\xff\xeb\0\6c2pa"}, "embedded data"),
        ("png", text("parameters", "a cat"), "embedded text"),
        ("png", text("prompt", "кошка", zip=True), "embedded text"),
        ("png", text("Comment", "Zoë", zip=True), "a comment"),
        ("gif", {"comment": "For Zoe"}, "a comment"),
        ("jp2", {"comment": "For Zoe"}, "a comment"),
        ("tga", {"id_section": b"For Zoe"}, "a comment"),
        ("tif", {"description": "The old house"}, "a caption"),
        *[(ending, {"xmp": face("Zoë")}, "a face tag or region") for ending in ("webp", "avif", "heic", "jxl")],
        *[
            (each, exif({33432: "Zoe"}), "a copyright notice")
            for each in ["jpg", "png", "tif", "webp", "avif", "heic", "jxl"]
        ],
        ("jpg", {"xmp": xmp(attributes=STAMPED)}, None),
        ("jpg", {"comment": "CREATOR: gd-jpeg v1.0 (using IJG JPEG v80), quality = 90\n"}, None),
        ("jpg", exif({274: 6, 282: 300, 305: "An editor", 306: "2020:01:01 12:00:00"}, {37510: bytes(30)}), None),
        ("png", text("date:modify", "2020-01-01") | {"dpi": (300, 300)}, None),
        *[
            (ending, {}, None)
            for ending in ["jpg", "png", "tif", "webp", "avif", "heic", "jxl", "gif", "jp2", "bmp", "tga", "ppm"]
        ],
    ],
)
def test_all_but_stamps_is_cargo(tmp_path, ending, options, name):
    assert names_in(saved(tmp_path / f"a.{ending}", **options)) == {name} - {None}


@pytest.mark.parametrize(
    ("first", "second", "same"),
    [
        ({"xmp": face("Zoë")}, {"xmp": face("Zoë", width=200)}, True),
        ({"xmp": face("Zoë")}, {"xmp": face("Ann")}, False),
        (exif({33432: "Zoe"}), {"xmp": xmp("<dc:rights><rdf:Alt><rdf:li>Zoe</rdf:li></rdf:Alt></dc:rights>")}, True),
        (exif(second={37386: 4.28}), exif(second={37386: 4.3}), True),
        (exif(place={2: (48.0, 1.0, 30.0)}), exif(place={2: (48.0, 1.5, 0.0)}), True),
        (exif(place={2: (48.0, 1.0, 30.0)}), exif(place={2: (48.0, 1.0, 40.0)}), False),
    ],
)
def test_cargo_goes_by_what_it_says(tmp_path, first, second, same):
    own, other = cargo_of(saved(tmp_path / "a.jpg", **first)), cargo_of(saved(tmp_path / "b.webp", **second))
    assert own and (own == other) == same


@pytest.mark.parametrize("ending", ["jpg", "png", "gif", "webp", "avif", "heic"])
def test_what_follows_the_picture_is_cargo(tmp_path, ending):
    path = saved(tmp_path / f"a.{ending}")
    path.write_bytes(path.read_bytes() + b"\0\0\0\x0dmpvdvideo")
    assert names_in(path) == {"embedded data"}


@pytest.mark.parametrize("ending", ["heic", "avif"])
def test_a_further_layer_is_cargo_unless_it_is_the_transparency(tmp_path, ending):
    (image := picture(1)).putalpha(128)
    (pillow_heif.from_pillow(image) if ending == "heic" else image).save(path := tmp_path / f"a.{ending}")
    assert names_in(path) == set()
    path.write_bytes(path.read_bytes().replace(b"auxiliary:alpha", b"auxiliary:depth").replace(b"auxid:1", b"auxid:2"))
    assert [block.kind for block in blocks_of(path.read_bytes(), "HEIF")] == ["layer"] and names_in(path)


def test_a_jpeg_xl_has_the_cargo_of_the_jpeg_in_it(tmp_path):
    import imagecodecs

    require_module("pillow_jxl")
    source = saved(tmp_path / "a.jpg", comment="For Zoe", **exif({33432: "Zoe"}))
    (tmp_path / "a.jxl").write_bytes(imagecodecs.jpegxl_encode_jpeg(source.read_bytes()))
    assert cargo_of(tmp_path / "a.jxl") == cargo_of(source) and len(cargo_of(source)) == 2


def test_comments_in_a_netpbm_header_and_on_a_later_page(tmp_path):
    (tmp_path / "a.pgm").write_bytes(b"P5\n# plot 7\n2 1\n255\n#a")
    assert cargo_of(tmp_path / "a.pgm") == cargo_of(saved(tmp_path / "a.jpg", comment="plot 7"))
    for description in (None, "Signed"):
        tifffile.imwrite(tmp_path / "a.tif", np.zeros((8, 8), np.uint8), description=description, append=True)
        assert names_in(tmp_path / "a.tif") == ({"a caption"} if description else set())


@pytest.mark.parametrize("ending", ["jpg", "png", "webp", "avif"])
def test_a_cameras_tags_that_were_carried_over_are_nothing_new(tmp_path, ending):
    for source in sorted(shared("camera").glob("*.jpg")):
        with Image.open(source) as image:
            own = cargo_of(saved(tmp_path / f"a.{ending}", exif=image.info["exif"]))
        assert own and own <= cargo_of(source)


def mirror(inner="", attributes=""):
    return {"xmp": xmp(inner, f'xmlns:e="http://ns.adobe.com/exif/1.0/" {attributes}')}


NOON = {36867: "2020:01:02 12:00:00"}
IN_JAPAN = mirror(attributes='e:DateTimeOriginal="2020-01-02T12:00:00+09:00"')
FLASH = mirror('<e:Flash e:Fired="True" e:Return="0" e:Mode="3" e:Function="False" e:RedEyeMode="False"/>')


@pytest.mark.parametrize(
    ("on_best", "on_copy", "lost"),
    [
        (exif(second=NOON), IN_JAPAN, "a time zone"),
        (exif(second=NOON | {36881: "-09:00"}), IN_JAPAN, "a time zone"),
        (exif(second=NOON | {36881: "+09:00"}), IN_JAPAN, None),
        (IN_JAPAN, iptc((55, b"20200102"), (60, b"120000+0900")), None),
        (IN_JAPAN, exif(second=NOON), None),
        (exif(second={37385: 0x19}), FLASH, None),
        (exif(second={37385: 0x18}), FLASH, "camera data"),
        (exif(second={33437: 2.8, 41986: 1}), mirror(attributes='e:FNumber="28/10" e:ExposureMode="1"'), None),
        (exif(second={33437: 4.0}), mirror(attributes='e:FNumber="28/10"'), "camera data"),
        ({}, iptc((40, b"FBMD01000a9a0d0000"), (103, b"abcDEF123")), None),
        ({}, iptc((40, b"Embargoed"), (103, b"Job 7")), "other metadata (IPTC 2:103, IPTC 2:40)"),
        ({}, exif({285: "plot 7"}), "other metadata (PageName)"),
        ({}, {"xmp": xmp(attributes=f'xmlns:o="urn:o" o:{"a" * 99}="1"')}, f"other metadata ({'a' * 40})"),
    ],
)
def test_what_a_copy_has_beyond_the_best(tmp_path, on_best, on_copy, lost):
    best = extras_of(bytes(saved(tmp_path / "best.jpg", **on_best)), "JPEG")
    assert extras_of(bytes(saved(tmp_path / "copy.jpg", **on_copy)), "JPEG").beyond(best) == {lost} - {None}
