"""What microscopes, satellites and scanners save must show its subject."""

import io

import imagecodecs
import numpy as np
import pytest
import tifffile
from helpers import encoded, picture, require_module
from PIL import Image

from pixkin.images.decode import decode
from pixkin.images.metadata import read_metadata

PHOTO = np.asarray(picture(3, (256, 256)))
SCENE = PHOTO.mean(axis=2) / 255
ROWS, COLUMNS = np.indices(SCENE.shape)


def spots(count, radius, seed=0):
    centres = np.random.default_rng(seed).uniform(10, 246, (count, 2))
    return sum(np.exp(-((ROWS - y) ** 2 + (COLUMNS - x) ** 2) / (2 * radius**2)) for y, x in centres)


def camera(signal, seed=0):
    return (100 + signal + np.random.default_rng(seed).normal(0, 5, SCENE.shape)).astype(np.uint16)


def tiff(samples, **options):
    tifffile.imwrite(buffer := io.BytesIO(), samples, **options)
    return buffer.getvalue()


def shown(data, bands=None):
    return decode(data, 10**9, bands).pixels.astype(int)


@pytest.mark.parametrize(("count", "radius", "peak"), [(1, 3, 100), (1, 5, 1000), (12, 1.5, 500), (1, 16, 10)])
def test_a_small_bright_thing_does_not_black_out_a_scene(count, radius, peak):
    glare = peak * spots(count, radius)
    plain, lit = (shown(tiff(each.astype(np.float32)))[glare < 0.01] for each in (SCENE, SCENE + glare))
    assert lit.std() > 0.35 * plain.std()


def test_dust_does_not_change_how_cells_look():
    cells, dust = 300 * spots(30, 6), 30_000 * spots(1, 2, seed=2)
    assert np.abs(shown(tiff(camera(cells))) - shown(tiff(camera(cells + dust))))[dust < 1].mean() < 3


@pytest.mark.parametrize(("count", "radius"), [(4, 1), (1, 4), (5, 5)])
def test_sparse_objects_stay_bright_on_a_dark_ground(count, radius):
    objects = spots(count, radius)
    pixels = shown(tiff(camera(3000 * objects)))
    assert pixels[objects > 0.7].min() > 150 and pixels[objects < 0.001].mean() < 40


@pytest.mark.parametrize(("ground", "contrast", "projection"), [(200, -150, np.min), (20, 150, np.max)])
def test_a_stack_is_projected_towards_its_objects(ground, contrast, projection):
    planes = np.array([ground + contrast * spots(6, 8, seed).clip(0, 1) for seed in range(6)], np.uint8)
    data = tiff(planes, imagej=True, metadata={"axes": "ZYX"})
    np.testing.assert_array_equal(shown(data)[..., 0], projection(planes, axis=0))


def test_a_channel_of_noise_is_left_out_and_a_faint_one_is_not():
    channels = np.array([camera(2000 * spots(20, 6)), camera(0, seed=1), camera(30 * spots(3, 3, 2), seed=2)])
    red, green, blue = shown(tiff(channels, imagej=True, metadata={"axes": "CYX"})).max(axis=(0, 1))
    assert (red, green, blue) == (255, 0, 255)


def test_a_lone_channel_has_its_lookup_table():
    green = np.outer([0, 1, 0], np.arange(256)).astype(np.uint8)
    samples = camera(2000 * SCENE)
    np.testing.assert_array_equal(
        shown(tiff(samples, imagej=True, metadata={"LUTs": [green]})), shown(tiff(samples)) * [0, 1, 0]
    )


@pytest.mark.parametrize("kind", ["PNG", "TIFF"])
def test_a_mask_of_0_and_1_is_black_and_white(kind):
    mask = (spots(9, 8) > 0.5).astype(np.uint8)
    np.testing.assert_array_equal(shown(encoded(Image.fromarray(mask), kind))[..., 0], 255 * mask)


@pytest.mark.parametrize("bands", [[4, 3, 2], [6, 5, 4], [4]])
def test_real_alpha_is_no_band(bands):
    data = tiff(np.dstack([PHOTO, np.uint8(255) * (COLUMNS > 50)]), photometric="rgb", extrasamples=["unassalpha"])
    np.testing.assert_array_equal(shown(data, bands), shown(data))


def test_infrared_that_is_black_over_water_is_not_transparency():
    rng = np.random.default_rng(0)
    grain = rng.integers(0, 3, SCENE.shape)
    scene = (PHOTO // 2 + grain[..., None]).astype(np.uint8)
    infrared = np.where(COLUMNS < 128, rng.integers(0, 3, SCENE.shape), 150 + grain).astype(np.uint8)
    data = tiff(np.dstack([scene, infrared]), photometric="rgb", extrasamples=["unassalpha"])
    np.testing.assert_array_equal(shown(data), scene)


@pytest.mark.parametrize("count", [4, 5, 6, 13])
@pytest.mark.parametrize(("dtype", "gain"), [(np.uint8, 1), (np.uint16, 8)])
@pytest.mark.parametrize("bands", [None, [4, 3, 2]])
def test_bands_in_jpeg_2000_look_as_in_tiff(count, dtype, gain, bands):
    samples = np.dstack([PHOTO] + [PHOTO[::-1, :, 0]] * (count - 3)).astype(dtype) * dtype(gain)
    data = imagecodecs.jpeg2k_encode(samples, planar=False)
    twin = tiff(samples, photometric="minisblack", planarconfig="contig")
    np.testing.assert_array_equal(shown(data, bands), shown(twin, bands))
    assert read_metadata(data, b".jp2").bands == count


def test_declared_opacity_in_jpeg_2000_is_transparency():
    image = Image.fromarray(np.dstack([PHOTO, PHOTO[::-1, :, 0]]))
    np.testing.assert_array_equal(shown(encoded(image, "JPEG2000")), shown(encoded(image, "PNG")))


def test_deep_grey_in_jpeg_xl_looks_as_in_tiff():
    require_module("pillow_jxl")
    samples = (29_500 + 300 * SCENE).astype(np.uint16)
    found, twin = (decode(data, 10**9) for data in (imagecodecs.jpegxl_encode(samples, lossless=True), tiff(samples)))
    assert np.array_equal(found.pixels, twin.pixels) and found.level == twin.level


def test_tifffiles_remarks_reach_only_its_other_callers(caplog):
    data = tiff(SCENE.astype(np.float32), extratags=[(42113, "s", 0, "none", True)])
    shown(data)
    assert not caplog.records
    tifffile.imread(io.BytesIO(data))
    assert "GDAL_NODATA" in caplog.text
