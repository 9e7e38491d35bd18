import contextlib
import io
import json
import os
import subprocess
import sys
from pathlib import Path

import imagecodecs
import numpy as np
import pytest
from helpers import encoded, picture, shared
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from pixkin.errors import ImageError
from pixkin.images import jpeg
from pixkin.images.decode import decode
from pixkin.images.inputs import decode_file


def block_means(data):
    return jpeg.block_means(data, jpeg.read_segments(data))


def libjpeg_eighth(data):
    return jpeg.decode_reduced(data, jpeg.read_segments(data), 8)[0].astype(int)


def noisy(seed, size, noise):
    grain = np.random.default_rng(seed).normal(0, noise, (*size[::-1], 3))
    return Image.fromarray((np.asarray(picture(seed, size)) + grain).clip(0, 255).astype(np.uint8))


@settings(max_examples=120)
@given(
    st.tuples(st.integers(9, 150), st.integers(9, 150)),
    st.sampled_from([0, 8, 90]),
    st.sampled_from(["L", "RGB"]),
    st.sampled_from([5, 75, 100]),
    st.booleans(),
    st.sampled_from([0, 1, 5]),
)
def test_block_means_equal_libjpegs(size, noise, mode, quality, optimize, restart):
    image = noisy(size[0], size, noise).convert(mode)
    data = encoded(image, "JPEG", quality=quality, subsampling=0, optimize=optimize, restart_marker_blocks=restart)
    assert np.abs(block_means(data) - libjpeg_eighth(data)).max() <= 2  # the two round colours differently


@pytest.mark.parametrize("subsampling", [1, 2])
def test_subsampled_colour_is_close(subsampling):
    data = encoded(noisy(0, (1203, 901), 10), "JPEG", subsampling=subsampling)
    assert np.abs(block_means(data) - libjpeg_eighth(data)).mean() < 2


def test_camera_files_take_the_fast_path():
    for path in shared("camera").iterdir():
        assert np.abs(block_means(path.read_bytes()) - libjpeg_eighth(path.read_bytes())).mean() < 2


def test_unusual_and_unsound_files_are_declined():
    image = noisy(1, (200, 200), 10)
    whole = encoded(image, "JPEG")
    cut = whole[: len(whole) // 2]
    for data in (
        encoded(image, "JPEG", progressive=True),
        encoded(image, "JPEG", keep_rgb=True),
        cut,
        cut + b"\xff\xd9",
    ):
        assert block_means(data) is None


@settings(max_examples=300)
@given(st.integers(0, 10**6))
def test_garbled_tables_and_data_never_crash(seed):
    data, rng = bytearray(encoded(noisy(1, (64, 48), 30), "JPEG")), np.random.default_rng(seed)
    for place in rng.integers(data.index(b"\xff\xc4") + 4, len(data), 4):
        data[place] = rng.integers(256)
    with contextlib.suppress(ImageError):
        header = jpeg.read_segments(bytes(data))
        means = header and jpeg.block_means(bytes(data), header)
        assert means is None or means.shape == (6, 8, 3)


def test_mutated_files_agree_with_pillow_or_are_declined(tmp_path):
    checked = os.environ | {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(tmp_path)}
    command = [sys.executable, Path(__file__).with_name("fuzz_jpeg.py"), "3000"]
    result = json.loads(subprocess.run(command, env=checked, stdout=subprocess.PIPE, check=True).stdout)
    assert result["differed"] == []
    assert result["decoded"] > 500


def test_fill_bytes_and_a_last_restart_marker_keep_the_fast_path():
    data = encoded(noisy(1, (32, 16), 10), "JPEG", restart_marker_blocks=1)
    for odd in (data[:-2] + b"\xff\xd1\xff\xd9", data[:-2] + b"\xff\xff\xd9"):
        assert np.array_equal(block_means(odd), block_means(data))


@pytest.fixture(params=[bytes, io.BytesIO], ids=["bytes", "stream"])
def read(request):
    """Decodes as a small file is decoded, or as one of over 32 MB."""
    return lambda data, area=1000: decode_file(request.param(data), b".jpg", area)


def with_frame(data, marker=0xC0, **changes):
    """A baseline file whose frame header says something else."""
    at, data = data.index(b"\xff\xc0"), bytearray(data)
    data[at + 1] = marker
    for name, value in changes.items():
        start, size = {"height": (5, 2), "width": (7, 2), "colour_sampling": (14, 1)}[name]
        data[at + start : at + start + size] = value.to_bytes(size)
    return bytes(data)


@pytest.mark.parametrize("area", [10**6, 20_000, 100])
@pytest.mark.parametrize("mode", ["L", "RGB"])
@pytest.mark.parametrize("gap", [b"", b"\0\0\xff"])
def test_a_lossless_file_gives_the_pixels_of_a_png(read, mode, area, gap):
    image = noisy(2, (400, 300), 10).convert(mode)
    data = imagecodecs.jpeg8_encode(np.asarray(image), lossless=True).replace(b"\xff\xc3", gap + b"\xff\xc3", 1)
    assert np.array_equal(read(data, area).pixels, decode(encoded(image), area).pixels)


@pytest.mark.parametrize(("bits", "lossless"), [(6, True), (12, False), (12, True), (16, True)])
@pytest.mark.parametrize("mode", ["L", "RGB"])
def test_other_precisions_are_read_upright(read, bits, lossless, mode):
    plain = np.asarray(picture(3, (200, 120)).convert(mode))
    samples = np.rint(plain / 255 * (2**bits - 1)).astype(np.uint8 if bits < 8 else np.uint16)
    data = imagecodecs.jpeg8_encode(samples, 95, lossless=lossless, bitspersample=bits, subsampling="444")
    exif = Image.Exif()
    exif[0x0112] = 6
    turned = data[:2] + b"\xff\xe1" + (len(exif.tobytes()) + 2).to_bytes(2) + exif.tobytes() + data[2:]
    found = read(turned, 10**6)
    assert (found.width, found.height) == (120, 200)
    assert np.corrcoef(found.pixels[..., 0].ravel(), np.rot90(np.atleast_3d(plain)[..., 0], -1).ravel())[0, 1] > 0.99


def test_arithmetic_coding_is_read_past_pillows_first_block(read):
    data = (shared("formats") / "jpeg" / "testimgari.jpg").read_bytes()
    comment = b"\xff\xfe" + (63_002).to_bytes(2) + bytes(63_000)
    found = read(data[:2] + comment + data[2:], 10**6).pixels
    assert np.abs(found.astype(int) - imagecodecs.jpeg8_decode(data)).max() <= 2


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        *(({"marker": marker}, "hierarchical") for marker in (0xC5, 0xC6, 0xC7, 0xCD, 0xCE, 0xCF, 0xDE)),
        ({"marker": 0xCB}, "arithmetic"),
        ({"marker": 0xF7}, "JPEG-LS"),
        ({"height": 0}, "no height"),
        ({"width": 65_501}, "65,500"),
        ({"colour_sampling": 0x31}, "fraction"),
    ],
)
def test_what_is_not_supported_is_named(read, changes, words):
    with pytest.raises(ImageError, match=f"{words}.* not supported"):
        read(with_frame(encoded(picture(1), "JPEG"), **changes))


def test_lossless_ycbcr_is_not_called_damaged(read):
    data = imagecodecs.jpeg8_encode(np.asarray(picture(1)), lossless=True)
    adobe = data.index(b"Adobe")
    with pytest.raises(ImageError, match="this kind of JPEG is not supported"):
        read(data[: adobe + 11] + b"\1" + data[adobe + 12 :])


@pytest.fixture(params=["baseline", "restarts", "progressive", "progressive restarts", "cmyk", "lossless", "12-bit"])
def whole(request):
    kind, image = request.param, noisy(4, (40, 24), 10)
    if kind == "lossless":
        return imagecodecs.jpeg8_encode(np.asarray(image.convert("L")), lossless=True)
    if kind == "12-bit":
        return imagecodecs.jpeg8_encode(np.asarray(image, np.uint16) * 16, 30, bitspersample=12)
    options = {"progressive": "progressive" in kind, "restart_marker_blocks": int("restarts" in kind)}
    return encoded(image.convert("CMYK" if kind == "cmyk" else "RGB"), "JPEG", **options)


@pytest.mark.parametrize(
    "tail", [b"", b"\xff", b"\0\0\1\nImage_UTC_Data" + np.random.default_rng(0).bytes(30_000)], ids=len
)
def test_the_end_marker_may_be_missing(read, whole, tail):
    assert np.array_equal(read(whole[:-2] + tail).pixels, read(whole).pixels)


def test_a_file_that_is_cut_anywhere_else_is_refused(read, whole):
    # The last few bytes may hold nothing that shows in the pixels.
    for length in range(3, len(whole) - 6):
        with pytest.raises(ImageError, match="truncated"):
            read(whole[:length])
