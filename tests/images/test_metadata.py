import io
import struct
import zlib
from datetime import datetime

import imagecodecs
import numpy as np
import pillow_heif
import pytest
import tifffile
from helpers import encoded, picture, require_module, shared
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, PngImagePlugin
from PIL.ExifTags import IFD, Base

from pixkin.images import decode
from pixkin.images.formats import suffix_of
from pixkin.images.metadata import Metadata, read_metadata

pillow_heif.register_heif_opener()

SHOT = Metadata(taken=datetime(2024, 5, 6, 7, 8, 9, 250000), camera="Acme One")
TIME = {"DateTimeOriginal": "2024:05:06 07:08:09", "SubsecTimeOriginal": "25"}


def exif(make="Acme", model="One", order=">", **tags):
    data = Image.Exif()
    data.endian = order
    data.update({Base.Make: make, Base.Model: model, Base.DateTime: "2025:01:01 00:00:00"})
    data[IFD.Exif] = {Base[name]: value for name, value in (tags or TIME).items()}
    return data.tobytes()


def metadata(data, suffix=None):
    found = read_metadata(data, suffix)
    assert read_metadata(io.BytesIO(data), suffix) == found
    return found


def test_real_files_agree_with_pillow():
    paths = [*shared("camera").iterdir(), *shared("formats").glob("*/*")]
    dated = 0
    for path in paths:
        found = metadata(path.read_bytes(), suffix_of(bytes(path)))
        if path.suffix == ".jxl" or path.name.startswith(("testorig12", "rgb32f")):  # Pillow cannot tell
            continue
        with Image.open(path) as image:
            tags = image.getexif()
            times = tags.get_ifd(IFD.Exif)
            written = times.get(Base.DateTimeOriginal) or times.get(Base.DateTimeDigitized)
            assert (found.taken and f"{found.taken:%Y:%m:%d %H:%M:%S}") == written, path
            assert (found.camera or "").endswith(tags.get(Base.Model, "").strip("\0 ")), path
            # Pillow counts this camera's preview as a frame, and opens 16-bit grey with alpha as RGBA.
            assert found.frames == (1 if "LX7" in path.name else getattr(image, "n_frames", 1)), path
            assert found.bands == (2 if path.name.endswith("4a16.png") else len(image.getbands())), path
        dated += written is not None
    assert dated >= 15


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "WEBP", "AVIF", "HEIF"])
def test_each_format_gives_time_and_camera(kind, order):
    assert metadata(encoded(picture(1), kind, exif=exif(order=order))) == SHOT
    assert metadata(encoded(picture(1), kind)) == Metadata()


def test_png_exif_is_found_where_imagemagick_puts_it():
    plain, chunk = encoded(picture(1)), b"eXIf" + exif()[6:]
    behind = struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
    assert metadata(plain[:-12] + behind + plain[-12:]) == SHOT
    text = PngImagePlugin.PngInfo()
    text.add_text("Raw profile type exif", f"\nexif\n{len(exif()):8}\n{exif().hex()}\n", zip=True)
    assert metadata(encoded(picture(1), pnginfo=text)) == SHOT


def test_jpeg_2000_exif_is_found():
    box = b"uuidJpgTiffExif->JP2" + exif()[6:]
    assert metadata(encoded(picture(1), "JPEG2000") + struct.pack(">I", len(box) + 4) + box) == SHOT


@pytest.mark.parametrize("compress", [False, True])
def test_jpeg_xl_exif_is_found(compress):
    require_module("pillow_jxl")
    data = encoded(picture(1), "JXL", exif=exif(), compress_metadata=compress)
    assert (b"brob" in data) == compress
    assert metadata(data) == SHOT


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
@pytest.mark.parametrize(("frames", "bands"), [(1, 1), (1, 2), (1, 3), (1, 4), (2, 3), (4, 4), (7, 3)])
def test_jpeg_xl_frames_and_bands(frames, bands, dtype):
    data = imagecodecs.jpegxl_encode(np.ones((frames, 24, 17, bands), dtype).squeeze())
    assert metadata(bytes(data)) == Metadata(frames, bands)


def test_raw_containers():
    tags = exif(order="<")[6:]
    times = Image.Exif()
    times.update({Base[name]: value for name, value in TIME.items()})
    first = Image.Exif()
    first.update({Base.Make: "Acme", Base.Model: "One"})
    files = {
        b".nef": tags,
        b".orf": b"IIRO" + tags[4:],
        b".rw2": b"IIU\0" + tags[4:],
        b".mrw": b"\0MRM\0\0\0\0\0TTW\0\0\0\0" + tags,
        b".raf": b"FUJIFILM".ljust(84) + (88).to_bytes(4) + encoded(picture(1), "JPEG", exif=exif()),
        b".cr3": b"\0\0\0\x18ftypcrx ....CMT1" + first.tobytes()[6:] + b"....CMT2" + times.tobytes()[6:],
    }
    assert {suffix: metadata(data, suffix) for suffix, data in files.items()} == dict.fromkeys(files, SHOT)


@pytest.mark.parametrize("kind", ["GIF", "TIFF", "PNG", "WEBP", "AVIF", "HEIF", "MPO"])
def test_frames_are_counted(kind):
    assert metadata(encoded(picture(1), kind, save_all=True, append_images=[picture(2), picture(3)])).frames == 3


@pytest.mark.parametrize("big", [False, True])
@pytest.mark.parametrize("order", "<>")
def test_tiff_levels_are_not_pages(big, order):
    with tifffile.TiffWriter(buffer := io.BytesIO(), bigtiff=big, byteorder=order) as writer:
        for reduced in (0, 1, 0, 1):
            writer.write(np.zeros((8, 9, 13), np.uint16), photometric=1, planarconfig=1, subfiletype=reduced)
    assert metadata(buffer.getvalue()) == Metadata(2, 13)


@pytest.mark.parametrize(("mode", "bands"), [("L", 1), ("RGB", 3), ("CMYK", 4)])
def test_jpeg_bands(mode, bands):
    assert metadata(encoded(picture(1).convert(mode), "JPEG", progressive=True)).bands == bands


@pytest.mark.parametrize(
    "written", ["", "0000:00:00 00:00:00", "    :  :     :  :  ", "2024:13:01 00:00:00", "2024:05:06", "noon"]
)
def test_an_unusable_time_is_never_replaced_by_that_of_saving(written):
    assert metadata(encoded(picture(1), "JPEG", exif=exif(DateTimeOriginal=written))).taken is None
    tags = exif(DateTimeOriginal=written, SubsecTimeOriginal="5", DateTimeDigitized="2020:02:03 04:05:06")
    assert metadata(encoded(picture(1), "JPEG", exif=tags)).taken == datetime(2020, 2, 3, 4, 5, 6)


@pytest.mark.parametrize(
    ("make", "model", "camera"),
    [
        ("Canon", "Canon EOS 5D", "Canon EOS 5D"),
        ("NIKON CORPORATION", "NIKON D90", "NIKON D90"),
        ("EASTMAN KODAK COMPANY", "KODAK Z1", "KODAK Z1"),
        ("SONY   ", "A7\0junk", "SONY A7"),
        ("", "A7", "A7"),
        ("SONY", "", "SONY"),
        ("  ", "", None),
    ],
)
def test_the_make_is_not_repeated(make, model, camera):
    assert metadata(encoded(picture(1), "JPEG", exif=exif(make, model))).camera == camera


@pytest.mark.filterwarnings("ignore")
@given(
    st.sampled_from([encoded(picture(1, (8, 8)), kind, exif=exif()) for kind in ("JPEG", "PNG", "TIFF", "WEBP")]),
    st.dictionaries(st.integers(0, 300), st.integers(0, 255), max_size=6),
    st.integers(0, 900),
)
def test_damage_never_raises(data, damage, length):
    found = metadata(bytes(damage.get(at, byte) for at, byte in enumerate(data[:length])))
    assert found.frames >= 1 and found.bands >= 1


def test_pixels_change_by_format_and_version(monkeypatch):
    png, jpeg = encoded(picture(1)), encoded(picture(1), "JPEG")
    monkeypatch.setattr(decode, "PIXELS_CHANGED_AT", {"PNG": 3})
    asked = [(2, png), (2, io.BytesIO(png)), (3, png), (1, jpeg), (1, b"text")]
    changed = [decode.pixels_changed_since(version, contents, None) for version, contents in asked]
    assert changed == [True, True, False, False, False]
