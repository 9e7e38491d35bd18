import gc
import io
import struct
import subprocess
import sys
import zlib

import imagecodecs
import numpy as np
import pytest
import tifffile
from helpers import encoded, picture, require_module, shared
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageOps

import pixkin
from pixkin.errors import ImageError
from pixkin.images import jpeg_xl
from pixkin.images.decode import decode
from pixkin.images.exif import reader

WHOLE = 10**9


def pixels(source, area=WHOLE):
    return decode(source, area).pixels.astype(int)


def distance(first, second):
    return np.abs(np.asarray(first, int) - np.asarray(second, int)).mean()


def tiff(samples, **options):
    options.setdefault("photometric", "rgb" if samples.ndim == 3 else "minisblack")
    tifffile.imwrite(buffer := io.BytesIO(), samples, **options)
    return buffer.getvalue()


def test_every_shared_format_is_indexed(collection):
    require_module("pillow_jxl")
    folder = shared("formats")
    report = collection.index(folder)
    assert not report.failed and report.added == sum(path.is_file() for path in folder.rglob("*"))


@pytest.mark.parametrize(
    ("name", "reference", "tolerance"),
    [
        *((f"orientation/Landscape_{n}.jpg", "orientation/Landscape_1.jpg", 3) for n in (0, *range(2, 9))),
        *((f"orientation/Portrait_{n}.jpg", "orientation/Portrait_1.jpg", 3) for n in range(2, 9)),
        ("avif/rot1mir0.avif", "avif/rot0mir0.avif", 12),
        ("avif/rot3mir1.avif", "avif/rot0mir0.avif", 12),
        ("webp/hopper_orientation_6.webp", "other/hopper.png", 8),
        ("tiff/tiff_16bit_RGB.tiff", "tiff/tiff_16bit_RGB_target.png", 1),
        ("tiff/tiff_tiled_planar_16bit_RGB.tiff", "tiff/tiff_16bit_RGB_target.png", 1),
        ("tiff/12bit.cropped.tif", "tiff/12in16bit.tif", 0.1),
        ("tiff/hopper.Lab.tif", "other/hopper.png", 3),
        ("tiff/tiff_strip_cmyk_jpeg.tif", "jpeg/pil_sample_cmyk.jpg", 3),
        ("other/hopper_16bit.pgm", "jpeg/hopper_gray.jpg", 5),
        ("other/hopper.pfm", "jpeg/hopper_gray.jpg", 5),
        ("jpeg/testimgari.jpg", "jpeg/testorig.jpg", 1),
        ("pngsuite/basi6a16.png", "pngsuite/basn6a16.png", 0.1),
    ],
)
def test_shared_files_look_like_their_twins(name, reference, tolerance):
    folder = shared("formats")
    assert distance(pixels(folder / name, 24_576), pixels(folder / reference, 24_576)) < tolerance


@pytest.mark.parametrize("name", ["rgb-to-gbr-test.jpg", "rgb-to-gbr-test.png"])
def test_profiles_are_applied(name):
    shown = pixels(shared("formats") / "icc" / name, 24_576)
    red, green, blue = shown[2, shown.shape[1] // 2]  # the word RED points here
    assert red > 200 > 80 > max(green, blue)


def test_a_broken_profile_is_passed_over():
    assert distance(pixels(encoded(picture(1), icc_profile=b"nonsense")), picture(1)) == 0


@pytest.mark.parametrize("turn", range(1, 9))
@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "WEBP", "TIFF16"])
def test_orientation_matches_pillow(kind, turn):
    stored = picture(3)
    stored.getexif()[274] = turn
    if kind == "TIFF16":
        data = tiff(np.asarray(stored).astype(np.uint16) * 257, extratags=[(274, "H", 1, turn)])
    else:
        data = encoded(stored, kind, exif=stored.getexif(), **({} if kind == "TIFF" else {"quality": 95}))
    upright, decoded = ImageOps.exif_transpose(stored), decode(data, WHOLE)
    assert (decoded.width, decoded.height) == upright.size
    assert distance(decoded.pixels, upright) < 4


def test_every_way_to_pass_an_image_agrees(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    image = picture(2, (400, 300))
    image.save(path := tmp_path / "really a png.JPG", "PNG")
    opened = Image.open(path)
    rows = pixkin.describe(
        [path, "~/really a png.JPG", path.read_bytes(), opened, np.asarray(image), np.asarray(image) / 255]
    )
    assert (rows == rows[0]).all()
    assert opened.size == (400, 300)


def test_jpeg_is_decoded_at_reduced_scale_and_matches_block_means():
    image = picture(4, (1600, 1200))
    decoded = decode(encoded(image, "JPEG", quality=95), 24_576)
    assert (decoded.pixels.shape, decoded.width) == ((150, 200, 3), 1600)
    assert distance(decoded.pixels, image.reduce(8)) < 1.5


@pytest.mark.parametrize(
    "save",
    [
        lambda v: tiff((v * 65535).astype(np.uint16)),
        lambda v: tiff((v * 4095).astype(">u2"), compression="lzw"),
        lambda v: tiff((30000 + v * 300).astype(np.uint16)),
        lambda v: tiff((v * 2000 - 1000).astype(np.int16)),
        lambda v: tiff((v * 1e-4).astype(np.float32), compression="zlib", predictor=True),
        lambda v: tiff(v * 3e5),
        lambda v: imagecodecs.png_encode((v * 4095).astype(np.uint16)),
        lambda v: b"P%d %d %d 65535\n" % (3 + v.ndim, *v.shape[1::-1]) + (v * 4095).astype(">u2").tobytes(),
        lambda v: (v * 1023).astype(np.uint16),
    ],
)
@pytest.mark.parametrize("mode", ["L", "RGB"])
def test_deep_samples_keep_their_contrast(save, mode):
    original = ImageOps.autocontrast(picture(5).convert(mode))
    assert distance(pixels(save(np.asarray(original) / 255)), original.convert("RGB")) < 4


@pytest.mark.parametrize("mark", [np.nan, np.inf, -9999, -3.4e38])
def test_no_data_marks_and_hot_pixels_do_not_flatten_a_picture(mark):
    original = ImageOps.autocontrast(picture(5).convert("L"))
    samples = np.asarray(original, np.float32) / 10 + 300
    samples[:4], samples[30, 30:33] = mark, (5e4, 6e4, 7e4)
    assert np.corrcoef(pixels(tiff(samples))[4:, :, 0].ravel(), np.asarray(original)[4:].ravel())[0, 1] > 0.99


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_many_bands_show_the_first_three(dtype):
    colour = np.asarray(picture(6))
    bands = np.dstack([colour, colour[..., ::-1]]).astype(dtype)
    assert distance(pixels(tiff(bands, photometric="minisblack", planarconfig="contig")), colour) < 1


@pytest.mark.parametrize("ink", ["black", "white"])
def test_drawings_on_transparency_stay_visible(ink):
    drawing = Image.new("RGBA", (64, 64), ink)
    drawing.putalpha(0)
    ImageDraw.Draw(drawing).ellipse((8, 8, 56, 56), fill=ink)
    shown = pixels(encoded(drawing))
    assert abs(shown[32, 32, 0] - shown[0, 0, 0]) > 150


def test_colour_under_transparent_pixels_is_never_seen():
    hidden = [picture(seed, (400, 400)).convert("RGBA") for seed in (1, 2)]
    for image in hidden:
        image.putalpha(0)
        ImageDraw.Draw(image).line((0, 0, 399, 350), "red", 7)
    assert distance(*(pixels(encoded(image), 5000) for image in hidden)) == 0


@pytest.mark.parametrize("kind", ["GIF", "TIFF", "PNG", "WEBP"])
def test_the_first_frame_counts(kind):
    frames = [Image.new("RGB", (20, 20), colour) for colour in ("red", "blue")]
    assert distance(pixels(encoded(frames[0], kind, save_all=True, append_images=frames[1:])), frames[0]) < 3


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "WEBP", "GIF", "BMP", "AVIF", "PPM", "JPEG2000"])
def test_truncated_files_are_refused(kind):
    data = encoded(picture(7, (320, 240)), kind)
    with pytest.raises(ImageError):
        decode(data[: len(data) // 2], WHOLE)


@given(st.sampled_from(["JPEG", "PNG", "TIFF", "GIF", "BMP", "WEBP"]), st.integers(0, 10**6))
def test_garbled_files_give_pixels_or_an_image_error(kind, seed):
    data, rng = bytearray(encoded(picture(1), kind)), np.random.default_rng(seed)
    for place in rng.integers(0, min(len(data), 700), 3):
        data[place] = rng.integers(256)
    try:
        assert decode(bytes(data), 1000).pixels.shape[2] == 3
    except ImageError as error:
        assert str(error)


@pytest.mark.parametrize("bad", [np.zeros((0, 4)), np.zeros((3, 40, 50)), np.zeros((4, 4), complex), 7, b"", b"text"])
def test_what_is_no_image_gets_a_clear_error(bad):
    with pytest.raises(pixkin.PixkinError):
        decode(bad, WHOLE)


def blank_png(width, height, rows):
    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    header = chunk(b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 0, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT" + zlib.compress(bytes((width + 1) * rows), 1)) + chunk(b"IEND")


def test_past_the_limit_is_refused_from_the_header():
    jpeg = bytearray(encoded(picture(1), "JPEG"))
    struct.pack_into(">HH", jpeg, jpeg.index(b"\xff\xc0") + 5, 60_000, 60_000)
    for data in (blank_png(60_000, 60_000, 1), bytes(jpeg), b"P5 60000 60000 255\n"):
        with pytest.raises(ImageError, match="60000 x 60000 is past the limit of 500 megapixels"):
            decode(data, 1000)


@pytest.mark.skipif(sys.platform != "linux", reason="reads peak memory from /proc")
def test_huge_pictures_are_decoded_one_at_a_time(tmp_path):
    (tmp_path / "huge.png").write_bytes(blank_png(16_320, 12_240, 12_240))  # 200 MB each, once decoded
    script = (
        "import sys, PIL.Image as I; from pixkin.images.decode import decode; from pixkin.parallel import ordered_map;"
        "from pixkin.tuning import tune_process; tune_process();"
        "guard = I.MAX_IMAGE_PIXELS; list(ordered_map(lambda p: decode(p, 9999), sys.argv[1:] * 4, 4));"
        "assert I.MAX_IMAGE_PIXELS == guard; print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    )
    assert int(subprocess.check_output([sys.executable, "-c", script, tmp_path / "huge.png"])) < 400_000


def test_jpeg_xl_sizes_come_from_the_header():
    plugin = require_module("pillow_jxl")
    for path in (shared("formats") / "jxl").iterdir():
        with open(path, "rb") as file:
            assert sorted(jpeg_xl.size_of(reader(file))) == sorted(plugin.JpegXLImagePlugin.JXLImageFile(path).size)


@given(*[st.integers(1, 90)] * 4)
def test_resizing_matches_pillow(width, height, columns, rows):
    source = np.random.default_rng(width).integers(60, 196, (height, width, 3), np.uint8)
    expected = np.asarray(Image.fromarray(source).resize((columns, rows), Image.Resampling.BICUBIC), int)
    assert np.abs(decode(source, WHOLE).resized(columns, rows) - expected).max() <= 1


@pytest.mark.parametrize("kind", ["TIFF", "PNG", "WEBP", "GIF", "JPEG"])
def test_a_files_bytes_are_freed_at_once(kind):
    data = encoded(picture(1), kind)
    gc.disable()
    try:
        holders = sys.getrefcount(data)
        decode(data, 1000)
        assert sys.getrefcount(data) == holders
    finally:
        gc.enable()
