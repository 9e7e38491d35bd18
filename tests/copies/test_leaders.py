"""Which picture of a related group is named its likeliest source."""

import os

import pytest
from PIL import Image, ImageDraw, ImageEnhance, ImageOps
from skimage import data


@pytest.fixture
def leader(collection, tmp_path):
    """Saves pictures by name, the oldest first, and returns the name that leads them."""
    (folder := tmp_path / "images").mkdir()

    def run(images):
        for age, (name, image) in enumerate(images.items()):
            image.save(folder / name, quality=90)
            os.utime(folder / name, (1e9 + 10 * age,) * 2)
        collection.index(folder)
        (group,) = collection.duplicates(related=True)
        return group.best.name

    return run


@pytest.mark.parametrize("ending", ["jpg", "png"])
@pytest.mark.parametrize("edit", [ImageEnhance.Contrast, ImageEnhance.Brightness])
def test_an_edit_that_clips_does_not_lead(leader, edit, ending):
    photo = Image.fromarray(data.coffee())
    assert leader({f"edit.{ending}": edit(photo).enhance(1.5), "original.jpg": photo}) == "original.jpg"


def test_nor_does_one_that_only_leaves_gaps(leader, cat):
    dull = ImageEnhance.Contrast(cat).enhance(0.5)
    assert leader({"edit.png": ImageEnhance.Contrast(dull).enhance(1.6), "original.png": dull}) == "original.png"


def test_the_source_of_a_faded_edit_is_not_taken_for_an_edit(leader):
    photo = ImageEnhance.Contrast(Image.fromarray(data.coffee())).enhance(1.5)
    assert leader({"original.jpg": photo, "faded.jpg": ImageEnhance.Contrast(photo).enhance(0.7)}) == "original.jpg"


def test_one_bar_is_enough_for_a_border(leader, cat):
    ImageDraw.Draw(night := cat.copy()).rectangle((0, 240, *cat.size), fill="black")
    assert leader({"screenshot.png": ImageOps.pad(night, (451, 800)), "original.png": night}) == "original.png"


def test_equal_pixels_have_the_leader_that_they_have_as_copies(leader, collection, cat, tmp_path):
    cat.save(tmp_path / "first.jpg", quality=90)
    with Image.open(tmp_path / "first.jpg") as decoded:
        assert leader({"a.png": decoded, "b.jpg": cat}) == collection.duplicates()[0].best.name == "b.jpg"


@pytest.mark.parametrize(("ending", "size"), [("jpg", (902, 600)), ("png", (902, 600)), ("jpg", (640, 640))])
def test_an_enlargement_does_not_lead(leader, cat, ending, size):
    assert (
        leader({f"large.{ending}": cat.resize(size, Image.Resampling.LANCZOS), "original.png": cat}) == "original.png"
    )


def test_nor_does_a_reduction(leader, cat):
    assert leader({"small.png": cat.reduce(2), "original.jpg": cat}) == "original.jpg"
