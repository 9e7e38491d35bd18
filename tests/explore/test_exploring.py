import shutil

import numpy as np
import pytest
from helpers import fill, picture
from PIL import Image

import pixkin
from pixkin.search import refitting


def test_shares_add_up_to_the_similarity(indexed, samples):
    query = samples / "cat" / "cat-01.jpg"
    for match in indexed.search(query, k=239, by="look")[::60]:
        found = indexed.explain(query, match.path)
        assert found.similarity == pytest.approx(match.similarity, abs=1e-5)
        for shares in (found.themes, found.blocks):
            assert sum(each.share for each in shares) == pytest.approx(match.similarity, abs=1e-5)


def test_an_explanation_names_the_colours_that_differ(indexed, samples):
    grey = np.asarray(Image.open(samples / "brick" / "brick-01.jpg"))
    found = indexed.explain((grey * (1, 0.2, 0.2)).astype(np.uint8), (grey * (0.2, 0.2, 1)).astype(np.uint8))
    assert "red" in found.only_first[0].name and "blue" in found.only_second[0].name
    assert "texture" in found.themes[0].name or "directions" in found.themes[0].name


def test_branches_part_the_collection_and_show_what_they_hold(indexed, samples):
    indexed.label(dict.fromkeys(sorted((samples / "brick").iterdir())[:3], "wall"), learn=False)
    root, *branches = indexed.tree(clusters=10)
    assert (root.code, root.size, sum(branch.size for branch in branches)) == ("", 240, 240)
    (wall,) = (branch for branch in branches if branch.labels)
    assert wall.labels == {"wall": 3} and "greyer" in wall.attributes
    assert set(wall.typical) < set(indexed.members(wall.code)) == set((samples / "brick").iterdir())
    assert [branch.code for branch in indexed.tree(wall.code, depth=1)] == [wall.code + end for end in ("", "0", "1")]


def test_a_new_image_joins_a_branch_and_every_search_without_a_rebuild(indexed, samples, tmp_path, monkeypatch):
    monkeypatch.setattr(refitting, "_ALWAYS_REFIT", 0)
    (tmp_path / "late").mkdir()
    Image.open(twin := samples / "rocket" / "rocket-05.jpg").save(late := tmp_path / "late" / "new.png")
    indexed.index(late.parent)
    assert [twin in found for branch in indexed.tree()[1:] if late in (found := indexed.members(branch.code))] == [True]
    for by in ("look", "auto", "tree"):
        assert indexed.search(twin, k=5, by=by)[0].path == late


def test_the_map_is_a_correspondence_analysis(indexed):
    found = indexed.factors(3)
    assert (len(found.axes), len(found.images), found.total) == (3, 240, 240)
    for points in (found.images, found.attributes):
        np.testing.assert_allclose(np.sum([point.contributions for point in points], axis=0), 1, atol=2e-3)
    masses, places = np.array([a.mass for a in found.attributes]), np.array([a.coordinates for a in found.attributes])
    np.testing.assert_allclose(masses @ places**2, [axis.inertia for axis in found.axes], rtol=1e-3)
    by_path = {image.path: image.coordinates[0] for image in found.images}
    assert by_path[found.axes[0].high.images[0]] == max(by_path.values())
    shares = [axis.share for axis in indexed.factors(0.8).axes]
    assert sum(shares[:-1]) < 0.8 <= sum(shares)


@pytest.mark.parametrize("descriptor", ["spectral", "geometric"])
def test_the_commands_draw(cli, samples, tmp_path, monkeypatch, descriptor):
    monkeypatch.chdir(tmp_path)
    cli("index", samples, "--descriptor", descriptor)
    pair = samples / "cat" / "cat-01.jpg", samples / "grass" / "grass-01.jpg"
    assert "against all" in cli("tree", "--out", "tree.png").stdout
    assert len(cli("tree", "0", "--members").stdout.splitlines()) == cli("tree", "0", "--json")[0]["size"]
    assert "inertia" in cli("factors", "--plane", "2,5").stdout
    assert "in all" in cli("explain", *pair, "--out", "why.png").stdout
    assert cli("explain", pair[0], pair[0], "--json")["similarity"] == pytest.approx(1)
    for name in ("tree.png", "pixkin-factors.png", "why.png"):
        assert np.asarray(Image.open(name)).std() > 30
    cli("tree", "--depth", 1, "--size", 3, status=2)
    assert "no node" in cli("tree", "0" * 300, status=1).stderr


def test_too_few_images_are_explained(collection, tmp_path):
    fill(tmp_path / "images", [1])
    collection.index(tmp_path / "images")
    assert [branch.size for branch in collection.tree()] == [1]
    assert collection.explain(picture(1), picture(2)).similarity < 1
    with pytest.raises(pixkin.PixkinError, match="three or more"):
        collection.factors()


def test_a_branch_keeps_a_typical_picture_when_its_largest_part_has_gone(collection, samples, tmp_path, monkeypatch):
    monkeypatch.setattr(refitting, "_ALWAYS_REFIT", 0)
    collection.index(shutil.copytree(samples, tmp_path / "own"))
    smallest = min(collection.tree()[1:], key=lambda branch: branch.size)
    largest_part = max(collection.tree(smallest.code, clusters=3)[1:], key=lambda part: part.size)
    for path in collection.members(largest_part.code):
        path.unlink()
    collection.index()
    assert collection.tree(smallest.code)[0].size == smallest.size - largest_part.size  # the tree was not rebuilt
    plane = collection.plane()
    assert len(plane.typical) == len(plane.legend) and set(plane.typical) <= {each.id for each in collection.pictures()}
