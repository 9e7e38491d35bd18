import contextlib

import numpy as np
import pytest
from helpers import encoded, picture, shared
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from pixkin.errors import ImageError
from pixkin.images import jpeg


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
