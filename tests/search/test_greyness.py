"""Queries in colour for a grey collection, and the reverse."""

import numpy as np
import pytest
from helpers import encoded, picture, shared
from PIL import Image


def saved(folder, images):
    folder.mkdir()
    for number, image in enumerate(images):
        image.save(folder / f"{number}.jpg", quality=90)
    return folder


@pytest.fixture
def photos(samples):
    return [Image.open(path) for name in ("cat", "coffee", "rocket") for path in sorted((samples / name).iterdir())]


@pytest.mark.parametrize("by", ["auto", "look"])
def test_a_colour_query_finds_its_grey_version(collection, photos, tmp_path, by):
    collection.index(saved(tmp_path / "grey", [each.convert("L") for each in photos]))
    for number, photo in list(enumerate(photos))[::4]:
        (best,) = collection.search(photo, 1, by)
        assert best.path.stem == str(number) and best.similarity > 0.9
        assert collection.explain(photo, best).similarity == pytest.approx(best.similarity, abs=1e-5)


def test_a_stray_picture_of_the_other_kind_is_still_found(collection, photos, tmp_path):
    collection.index(folder := saved(tmp_path / "grey", [picture(1), *(each.convert("L") for each in photos)]))
    (best,) = collection.search((folder / "0.jpg").read_bytes(), 1)
    assert (best.path.stem, best.similarity) == ("0", 1)


def test_a_grey_query_finds_its_original_in_colour(collection):
    collection.index(folder := shared("corel1000"))
    found = []
    for path in sorted(folder.rglob("*.jpg"))[::10]:
        matches = collection.search(encoded(Image.open(path).convert("L"), "JPEG", quality=90))
        found.append([matches[0].path == path, np.mean([each.path.parent == path.parent for each in matches])])
    first, precision = np.mean(found, axis=0)
    assert first > 0.5 and precision > 0.7


def test_a_match_is_explained_by_the_nearest_example(indexed, samples):
    examples = [samples / "cat" / "cat-01.jpg", samples / "brick" / "brick-01.jpg"]
    matches = indexed.search(examples, 40)
    assert {match.path.parent.name for match in matches} == {"cat", "brick"}
    for match in matches[::3]:
        assert indexed.explain(examples, match).similarity == pytest.approx(match.similarity, abs=1e-5)
