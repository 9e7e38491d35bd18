import numpy as np
import pytest
from helpers import fill, picture
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

import pixkin
from pixkin.descriptors.filter_bank import GXX, PAPER_FILTERS, Filter, FilterBank, equal_bins
from pixkin.descriptors.sketch import Sketch


def oracle(pixels, filters):
    return np.concatenate(
        [
            np.bincount(np.digitize(response, each.edges), minlength=len(each.edges) + 1) / response.size
            for each in filters
            for response in (signal.convolve2d(pixels[..., band], each.kernel, "valid").ravel() for band in range(3))
        ]
    )


def test_the_papers_165_values_match_scipy():
    pixels = np.asarray(picture(1, (192, 128)).effect_spread(3))
    values = pixkin.describe(pixels, "spectral-165")[0]
    assert values.shape == (165,)
    np.testing.assert_allclose(values**2, oracle(pixels, PAPER_FILTERS), atol=1e-4)


@given(st.integers(1, 7), st.integers(1, 7), st.integers(20, 90), st.integers(20, 90))
def test_any_kernel_matches_scipy(tall, wide, rows, columns):
    rng = np.random.default_rng(rows)
    pixels = rng.integers(0, 256, (rows, columns, 3), np.uint8)
    filters = [Filter("own", rng.integers(-3, 4, (tall, wide)), equal_bins(-500, 500, 7))]
    values = pixkin.describe(pixels, FilterBank(filters, "own", roots=False, area=rows * columns))[0]
    np.testing.assert_allclose(values, oracle(pixels, filters), atol=1e-6)


@pytest.mark.parametrize(("kernel", "edges"), [([1, 2], [0]), ([[np.nan]], [0]), ([[1]], [2, 1]), ([[1]], [])])
def test_a_bad_filter_is_refused(kernel, edges):
    with pytest.raises(pixkin.PixkinError):
        Filter("bad", kernel, edges)


def test_a_collection_keeps_to_the_users_own_bank(tmp_path):
    paths = fill(tmp_path / "images", range(5))
    with pixkin.Collection(descriptor=FilterBank([GXX], "mine")) as collection:
        collection.index(tmp_path / "images")
    assert pixkin.Collection(descriptor=FilterBank([GXX], "mine")).search(paths[2].read_bytes())[0].path == paths[2]
    with pytest.raises(pixkin.PixkinError, match="your own descriptor mine"):
        pixkin.Collection()
    with pytest.raises(pixkin.PixkinError, match="other settings"):
        pixkin.Collection(descriptor=FilterBank([GXX.with_equal_bins()], "mine"))


def test_the_sketch_matches_pillows_means():
    image = picture(2, (128, 96))
    luma, blue, red = image.convert("YCbCr").split()
    expected = np.concatenate(
        [np.ravel(luma.reduce((8, 6))), np.ravel(blue.reduce((32, 24))), np.ravel(red.reduce((32, 24)))]
    )
    np.testing.assert_allclose(pixkin.describe(image, Sketch())[0] * 255, expected, atol=1.6)
