"""Laying one picture on another. The edits are made here, so where they differ is known."""

import numpy as np
import pytest
from helpers import picture, scene
from PIL import Image, ImageDraw, ImageEnhance

from pixkin.errors import InputError

PHOTO = scene(0, (600, 400))


@pytest.fixture
def compare(collection, tmp_path):
    def compared(second, first=PHOTO, suffix="png"):
        (tmp_path / "in").mkdir()
        first.save(one := tmp_path / "in" / "first.png")
        second.save(other := tmp_path / "in" / f"second.{suffix}")
        collection.index(tmp_path / "in")
        return collection.compare(one, other)

    return compared


def holds(box, x, y):
    return box[0] <= x < box[0] + box[2] and box[1] <= y < box[1] + box[3]


def test_the_same_pixels_in_another_format_are_identical(compare):
    found = compare(PHOTO, suffix="bmp")
    assert found.identical and found.difference.largest == 0


@pytest.mark.parametrize("size", [(600, 400), (4200, 700)])
def test_one_level_in_one_pixel_is_found(compare, size):
    pixels = np.array(first := scene(0, size))
    pixels[123, 457, 1] ^= 1
    found = compare(Image.fromarray(pixels), first)
    levels, step = found.difference.levels, -(-size[0] // 2048)
    assert not found.identical and found.difference.largest == 1 and found.difference.scale == 1
    assert np.argwhere(levels).tolist() == [[123 // step, 457 // step]]


@pytest.mark.parametrize("turn", [None, *Image.Transpose])
def test_a_turned_crop_differs_only_where_it_was_painted(compare, turn):
    edited = PHOTO.copy()
    ImageDraw.Draw(edited).rectangle((200, 150, 229, 169), "#ff00ff")
    crop = edited.crop((100, 60, 500, 360))
    found = compare(crop if turn is None else crop.transpose(turn)).difference
    expected = np.abs(np.subtract(edited, PHOTO, dtype=int)).max(axis=2)
    assert found.covered == (0.5, 1) and found.levels.count() == 400 * 300
    assert np.array_equal(found.levels.filled(0), expected)
    assert len(found.spots) == 1 and holds(found.spots[0], 200, 150) and holds(found.spots[0], 229, 169)


def test_a_small_dark_jpeg_is_aligned_to_a_fraction_of_a_pixel(compare):
    small = ImageEnhance.Brightness(PHOTO.crop((90, 30, 540, 330)).resize((300, 200))).enhance(0.8)
    found = compare(small, suffix="jpg").difference
    placed = np.array([[90, 30, 1], [540, 330, 1]]) @ np.transpose(found.transform)
    assert np.allclose(placed[:, :2], [[0, 0], [300, 200]], atol=0.3) and found.scale == pytest.approx(2 / 3, abs=0.01)


@pytest.mark.parametrize("first", [picture(3, (300, 200)), Image.new("RGB", (300, 200), "teal")])
def test_pictures_without_detail_are_laid_frame_on_frame(compare, first):
    found = compare(first.resize((150, 100)), first)
    assert not found.identical and found.difference.differing == 0 and min(found.difference.covered) > 0.98


def test_transparency_alone_makes_pictures_differ(compare):
    clear = PHOTO.convert("RGBA")
    clear.putpixel((5, 5), (*PHOTO.getpixel((5, 5)), 254))
    found = compare(clear)
    assert not found.identical and found.unseen


@pytest.mark.parametrize("other", [scene(1, (600, 400)), picture(2), Image.new("RGB", (1, 1))])
def test_unrelated_pictures_are_not_aligned(compare, other):
    found = compare(other)
    assert not found.identical and found.difference is None


def test_a_picture_from_elsewhere_is_refused(indexed):
    with pytest.raises(InputError, match="of the collection"):
        indexed.compare(1, PHOTO)
