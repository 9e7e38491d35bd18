"""The loops that stand in for slower library calls give what those calls give."""

import cv2
import numpy as np
import pytest
from PIL import Image

from pixkin.copies.lanczos import resized
from pixkin.copies.pixel_kernels import block_peaks, tally_levels, toned_planes, widest_span
from pixkin.copies.quantiles import quantile

SHAPES = [(1, 1), (7, 9), (16, 8), (45, 131)]


def noise(shape, seed=0):
    return np.random.default_rng(seed).integers((0, 40, 90), (200, 256, 120), (*shape, 3), np.uint8)


@pytest.mark.parametrize("shape", SHAPES)
def test_a_quantile_is_numpys(shape):
    values = np.random.default_rng(0).normal(size=shape).astype(np.float32)
    for share in (0, 0.25, 0.5, 0.85, 1):
        assert quantile(values, share) == pytest.approx(np.quantile(values, share), abs=1e-6)


@pytest.mark.parametrize("shape", SHAPES)
def test_the_span_is_that_of_the_widest_band(shape):
    for band in range(3):
        pixels = np.roll(noise(shape), band, axis=2)
        assert widest_span(pixels) == np.ptp(pixels, axis=(0, 1)).max()


@pytest.mark.parametrize("shape", SHAPES)
def test_blocks_that_are_cut_by_an_edge_have_peaks_too(shape):
    plane = np.random.default_rng(0).normal(size=shape).astype(np.float32)
    expected = [[abs(plane[y : y + 8, x : x + 8]).max() for x in range(0, shape[1], 8)] for y in range(0, shape[0], 8)]
    assert block_peaks(plane, 8).tolist() == expected


@pytest.mark.parametrize("shape", SHAPES)
def test_levels_are_tallied_without_those_that_end_outside_the_limits(shape):
    before, after = (noise(shape, seed)[::2, ::2].ravel().astype(int) for seed in (0, 1))
    kept = (after > 20) & (after < 220)
    expected = [np.bincount(before, weights, 256) for weights in (None, kept, kept * (after - before))]
    assert np.array_equal(tally_levels(noise(shape, 0), noise(shape, 1), 2, 20, 220), expected)


@pytest.mark.parametrize("shape", SHAPES)
def test_toned_planes_are_opencvs(shape):
    first, second, curve = noise(shape, 0), noise(shape, 1), np.sqrt(np.arange(256, dtype=np.float32)) * 16
    own, other = (cv2.cvtColor(each, cv2.COLOR_RGB2YCrCb) for each in (curve[first], second.astype(np.float32)))
    expected = [own[..., 0], other[..., 0], (other - own)[..., 1], (other - own)[..., 2]]
    assert np.allclose(toned_planes(first, curve, second), expected, atol=1e-3)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("size", [(1, 1), (9, 7), (60, 20), (200, 90), (150, 5)])
@pytest.mark.parametrize("part", [(0, 0, 1, 1), (0.11, 0.23, 0.9, 0.77)])
def test_resizing_gives_pillows_levels(shape, size, part):
    pixels = np.random.default_rng(0).integers(0, 256, (*shape, 3), np.uint8)
    (rows, columns), box = shape, tuple(np.multiply(part, shape[::-1] * 2).tolist())
    across, down = (box[0], 0, box[2]), (box[1], box[3])
    image, way = Image.fromarray(pixels), Image.Resampling.LANCZOS
    # Which pass comes first depends on Pillow's version.
    orders = (
        image.resize((size[0], rows), way, (*across, rows)).resize(size, way, (0, down[0], size[0], down[1])),
        image.resize((columns, size[1]), way, (0, down[0], columns, down[1])).resize(size, way, (*across, size[1])),
    )
    assert any(np.array_equal(resized(pixels, *size, box), each) for each in orders)
