"""SIFT against OpenCV's, and the miniatures against known overlaps."""

import cv2
import numpy as np
import pytest
from helpers import scene
from PIL import Image
from scipy.ndimage import gaussian_filter

from pixkin.copies.keypoint_index import Features
from pixkin.copies.miniatures import Miniature, glance
from pixkin.copies.sift import ScaleSpace
from pixkin.copies.sift_kernels import blur
from pixkin.copies.views import View


@pytest.mark.parametrize("sigma", [1.23, 1.95, 3.09])
@pytest.mark.parametrize("shape", [(12, 12), (13, 70), (50, 31)])
def test_the_blur_is_scipys(sigma, shape):
    plane = np.random.default_rng(0).uniform(0, 255, shape).astype(np.float32)
    blur(plane, sigma, out := np.empty_like(plane))
    assert out == pytest.approx(gaussian_filter(plane, sigma, mode="mirror"), abs=0.7)


@pytest.mark.parametrize("seed", range(3))
def test_keypoints_are_opencvs(seed):
    plane = np.asarray(scene(seed).convert("L"))
    places, descriptors = ScaleSpace(plane).described(np.arange(200), 400)
    found, theirs = cv2.SIFT.create(0, 3, 0.008).detectAndCompute(plane, None)
    likeness = descriptors @ np.sqrt(theirs / theirs.sum(axis=1, keepdims=True)).T
    table = np.array([(each.pt[0] - 0.25, each.pt[1] - 0.25, each.size, np.radians(each.angle)) for each in found])
    assert len(places) >= 200 and np.median(likeness.max(axis=1)) > 0.98
    assert np.quantile(abs(places - table[likeness.argmax(axis=1)]), 0.8, axis=0).max() < 0.15


@pytest.mark.parametrize("size", [(1, 1), (2, 900), (900, 3), (6, 6), (7, 40), (17, 17)])
def test_the_features_of_any_shape_are_stored_whole(size):
    noise = np.random.default_rng(0).integers(0, 256, (*size, 3), np.uint8)
    made = Features.of(View(Image.fromarray(noise), None, None))
    read = Features.from_bytes(made.to_bytes())
    assert np.array_equal(read.keypoints.codes, made.keypoints.codes)
    assert np.array_equal(read.miniature.pixels, made.miniature.pixels)
    seen = glance(read.miniature, read.miniature, np.eye(3))
    assert seen.same == seen.detailed and not seen.replaced


@pytest.mark.parametrize("seed", range(6))
def test_a_glance_finds_the_overlap_of_two_crops(seed):
    photo, (left, top) = scene(seed, (600, 400)), np.random.default_rng(seed).integers(0, 120, 2).tolist()
    first, second = (
        Miniature.of(View(photo.crop(box), None, None))
        for box in [(0, 0, 300, 200), (left, top, left + 400, top + 250)]
    )
    transform = np.array([[0.75, 0, -left / 400], [0, 0.75, -top / 400], [0, 0, 1]])
    seen, area = glance(first, second, transform), (300 - left) * (200 - top)
    assert seen.covered == pytest.approx((area / 60_000, area / 100_000), abs=0.03)
    assert seen.agreeing > 0.95 * seen.detailed and not seen.replaced
    transform[0, 2] += 0.1
    assert glance(first, second, transform).shared() is None
