"""Deep samples: brighter never looks darker, and a level can be learned."""

import io

import numpy as np
import pytest
import tifffile
from helpers import picture
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageCms

import pixkin
from pixkin.images.decode import decode


def texture(seed):
    return np.asarray(picture(seed).convert("L")) / 255


def decoded(samples, **options):
    tifffile.imwrite(buffer := io.BytesIO(), samples, **options)
    return decode(buffer.getvalue(), 10**9)


@given(st.integers(0, 9), st.floats(100, 20_000), st.floats(0, 10_000), st.floats(1, 2), st.floats(0, 5000))
def test_a_brighter_picture_never_looks_darker_and_has_a_higher_level(seed, span, floor, gain, offset):
    samples = floor + span * texture(seed)
    for dtype in (np.uint16, np.float32):
        dim, bright = decoded(samples.astype(dtype)), decoded((samples * gain + offset).astype(dtype))
        assert bright.pixels.mean() > dim.pixels.mean() - 255 / span - 0.5  # rounding
        assert bright.level >= dim.level == pytest.approx(samples.astype(dtype).mean(), rel=1e-4)


def test_a_picture_with_a_profile_is_shown_as_it_is():
    dark = np.asarray(picture(3)) // 3
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    shown = decoded(dark.astype(np.uint16) * 257, photometric="rgb", iccprofile=profile)
    assert np.abs(shown.pixels.astype(int) - dark).max() <= 1 and shown.level is None


def test_arrays_of_ordinary_pictures_are_not_stretched():
    dark = np.asarray(picture(3)) // 3
    for given_as in (dark / 255, dark.astype(np.int64)):
        np.testing.assert_array_equal(decode(given_as, 10**9).pixels, dark)


@pytest.mark.parametrize(
    "frame",
    [
        lambda values, hot: (29_800 + 6000 * hot + 1000 * values).astype(np.uint16),
        lambda values, hot: (29_800 + 1000 * hot + 500 * values).astype(np.uint16),
        lambda values, hot: (25 + 60 * hot + 10 * values).astype(np.float32),
        lambda values, hot: ((1000 + 1000 * hot) * (0.4 + 0.6 * values)).astype(np.uint16),
    ],
    ids=["25 and 85 degrees", "25 and 35 degrees", "floats", "twice the exposure"],
)
def test_a_class_that_differs_only_by_its_level_is_learned(collection, tmp_path, frame):
    (folder := tmp_path / "p").mkdir()
    names = ("normal", "hot")
    for seed in range(60):
        tifffile.imwrite(folder / f"{names[seed % 2]}-{seed}.tif", frame(texture(seed), seed % 2))
    collection.index(folder)
    collection.label({folder / f"{names[seed % 2]}-{seed}.tif": names[seed % 2] for seed in range(20)})
    assert np.mean([each.path.name.startswith(each.label) for each in collection.classify()]) >= 0.95
    tifffile.imwrite(new := tmp_path / "new.tif", frame(texture(99), 1))
    assert pixkin.Collection(descriptor="spectral").classify(new)[0].label == "hot"
    assert collection.vectors().shape == (60, 1662) == (60, collection.vectors(new).shape[1])


def test_among_ordinary_photos_a_deep_original_equals_its_export(collection, tmp_path):
    (folder := tmp_path / "p").mkdir()
    for seed in range(5):
        picture(seed).save(folder / f"{seed}.png")
    tifffile.imwrite(folder / "deep.tif", np.asarray(picture(0)).astype(np.uint16) * 257, photometric="rgb")
    collection.index(folder)
    best = collection.search(folder / "deep.tif", by="look")[0]
    assert best.path.name == "0.png" and best.similarity > 0.99


@pytest.mark.parametrize("photos", [20, 60])
def test_levels_count_beside_any_number_of_photos(collection, tmp_path, photos):
    (folder := tmp_path / "p").mkdir()
    for seed in range(photos):
        picture(100 + seed).save(folder / f"photo-{seed}.jpg")
    frames = {folder / f"{seed}.tif": (25, 85)[seed % 2] for seed in range(20)}
    for seed, (path, degrees) in enumerate(frames.items()):
        tifffile.imwrite(path, (degrees + 3 * texture(seed)).astype(np.float32))
    collection.index(folder)
    collection.label({path: str(frames[path]) for path in list(frames)[:6]})
    assert [each.label == str(frames[each.path]) for each in collection.classify(name="*.tif")] == [True] * 14


@pytest.mark.parametrize("temperatures", [(25, 85), (25, 40, 85)])
def test_the_same_scenes_are_told_apart_by_their_level(collection, tmp_path, temperatures):
    (folder := tmp_path / "p").mkdir()
    for degrees in temperatures:
        for seed in range(20):
            tifffile.imwrite(folder / f"{degrees}-{seed}.tif", (degrees + 3 * texture(seed)).astype(np.float32))
    collection.index(folder)
    collection.label({folder / f"{each}-{seed}.tif": str(each) for each in temperatures for seed in range(3)})
    assert np.mean([each.path.name.startswith(each.label) for each in collection.classify()]) >= 0.95


def test_having_a_level_does_not_set_a_picture_apart_from_its_export(collection, tmp_path):
    (folder := tmp_path / "p").mkdir()
    for seed in range(20):
        deep = (2000 + 300 * texture(seed)).astype(np.uint16)
        tifffile.imwrite(folder / f"{seed}.tif", deep)
        Image.fromarray(decoded(deep).pixels).save(folder / f"{seed}.png")
    collection.index(folder)
    for seed in range(20):
        best = collection.search(folder / f"{seed}.tif", by="look")[0]
        assert best.path.name == f"{seed}.png" and best.similarity > 0.9
