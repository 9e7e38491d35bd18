import struct
import subprocess
import sys

import imagecodecs
import numpy as np
import pillow_heif
import pytest
from helpers import encoded, picture
from PIL import Image, ImageOps, PngImagePlugin

from pixkin.errors import ImageError
from pixkin.images.decode import decode
from pixkin.images.formats import unread_kind

PHOTO = ImageOps.autocontrast(picture(5))


def gap(source, expected, area=10**9):
    return np.abs(decode(source, area).pixels.astype(int) - np.asarray(expected)).mean()


@pytest.mark.parametrize(("scale", "dtype"), [(b"-1.0", "<f4"), (b"1", ">f4")])
def test_colour_pfm(scale, dtype):
    samples = (np.asarray(PHOTO)[::-1] / 255).astype(dtype)
    assert gap(b"PF\n%d %d\n%b\n" % (*PHOTO.size, scale) + samples.tobytes(), PHOTO) < 1


@pytest.mark.parametrize("container", ["jp2", "j2k"])
@pytest.mark.parametrize(("used", "declared"), [(12, 12), (12, 16), (16, 16)])
def test_deep_colour_in_jpeg_2000(container, used, declared):
    samples = np.rint(np.asarray(PHOTO) / 255 * (2**used - 1)).astype(np.uint16)
    assert gap(imagecodecs.jpeg2k_encode(samples, level=0, bitspersample=declared, codecformat=container), PHOTO) < 2


def psd(planes, colour_mode, packed, resources=b""):
    header = b"8BPS" + struct.pack(">H6xHIIHH", 1, *planes.shape, 8 * planes.itemsize, colour_mode)
    rows = [row.tobytes() for plane in planes for row in plane]
    if packed:
        rows = [imagecodecs.packbits_encode(row) for row in rows]
        rows.insert(0, np.array([len(row) for row in rows], ">u2").tobytes())
    return header + struct.pack(">II", 0, len(resources)) + resources + struct.pack(">IH", 0, packed) + b"".join(rows)


@pytest.mark.parametrize("packed", [False, True])
@pytest.mark.parametrize(("colour_mode", "channels"), [(1, 1), (3, 3), (4, 4), (9, 3)])
def test_deep_psd_and_saved_selections_look_as_pillow_shows_plain_psd(colour_mode, channels, packed):
    planes = np.moveaxis(np.dstack([PHOTO, PHOTO]), -1, 0)
    expected = decode(psd(planes[:channels], colour_mode, packed), 10**9).pixels
    assert gap(psd((planes[:channels] * np.uint16(257)).astype(">u2"), colour_mode, packed), expected) < 2
    assert gap(psd(planes, colour_mode, packed), expected) == 0


def test_truncated_deep_psd_is_damaged():
    with pytest.raises(ImageError, match="damaged"):
        decode(psd(np.asarray(PHOTO).transpose(2, 0, 1).astype(">u2"), 3, True)[:-500], 1000)


def test_heic_is_never_read_from_its_thumbnail(tmp_path):
    heif = pillow_heif.from_pillow(picture(3, (640, 480)))
    heif.save(tmp_path / "plain.heic")
    heif.info["thumbnails"] = [320]
    heif.save(tmp_path / "with.heic")
    assert pillow_heif.open_heif(tmp_path / "with.heic").info["thumbnails"] == [320]
    assert gap(tmp_path / "with.heic", decode(tmp_path / "plain.heic", 4000).pixels, 4000) == 0


@pytest.mark.parametrize("kind", ["GIF", "PNG", "WEBP", "AVIF"])
@pytest.mark.parametrize("blank", [(0, 0, 0, 255), (255, 255, 255, 255), (0, 0, 0, 0)])
def test_an_animation_that_fades_in_is_shown_by_a_frame_with_its_picture(kind, blank):
    first, photo = Image.new("RGBA", PHOTO.size, blank), PHOTO.convert("RGBA")
    frames = [Image.blend(first, photo, 0.1), photo, ImageOps.mirror(photo)]
    assert gap(encoded(first, kind, save_all=True, append_images=frames, duration=50), PHOTO) < 8


def test_a_first_frame_with_one_small_mark_is_not_blank():
    first = Image.new("RGB", PHOTO.size, "white")
    first.putpixel((1, 1), (0, 0, 0))
    assert gap(encoded(first, save_all=True, append_images=[PHOTO]), first) == 0


def sound_but_unsupported():
    bitmap = bytearray(encoded(PHOTO, "BMP")[:54] + encoded(PHOTO))
    bitmap[30] = 5  # the pixels are a PNG
    yield bytes(bitmap)
    (notes := PngImagePlugin.PngInfo()).add_text("notes", "x" * 2_000_000, zip=True)
    yield encoded(PHOTO, pnginfo=notes)
    yield encoded(PHOTO)[:8] + b"\0\0\0\4CgBI" + bytes(8) + encoded(PHOTO)[8:]
    yield psd(np.zeros((3, 4, 4), np.uint8), 3, False, b"8BIM" + struct.pack(">HHIIBx", 1057, 0, 5, 1, 0))


@pytest.mark.parametrize("data", [*sound_but_unsupported()], ids=["PNG in BMP", "long text", "CgBI", "only layers"])
def test_what_is_unsupported_is_not_called_damaged(data):
    with pytest.raises(ImageError, match="not supported") as raised:
        decode(data, 1000)
    assert "damaged" not in str(raised.value)


def test_unread_kinds_go_by_the_ending():
    names = (b"a.b/scan.v2.PDF", b"set.tar.gz", b"log.gz", b"film.mov/notes", b"photo.jpg")
    assert [unread_kind(name) for name in names] == ["PDF", "archive", None, None, None]


def test_importing_the_decoder_leaves_the_host_program_alone():
    script = (
        "import logging, os, PIL.Image as I;"
        "state = lambda: (I.core.get_block_size(), I.MAX_IMAGE_PIXELS, dict(os.environ),"
        " [list(logging.getLogger(name).handlers) for name in ('', 'PIL', 'tifffile')]);"
        "before = state(); import pixkin.collection, pixkin.images.decode; assert state() == before"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
