"""Blank tiles are left out with a word, or kept so that snow can be a class."""

import pytest
from tiled import SIDE, grid, mosaic, slide

import pixkin


@pytest.fixture
def snowy(collection, tmp_path):
    path = slide(tmp_path / "s" / "a.tif", mosaic(1, blank=[0, 1, 4]))
    collection.index(path.parent, tiles=SIDE)
    return path


def test_labelling_counts_them_and_names_the_way_to_keep_them(snowy, cli):
    for words in [snowy, "--region", "0,0,128,128"], [f"{snowy}#0,0,128,128"], [snowy]:
        told = cli("label", "snow", *words).stderr
        assert "Left out 3 blank tiles" in told and "--keep-blank" in told
    for words in [snowy, "--region", "0,0,128,64"], [f"{snowy}#0,0,128,64"]:
        told = cli("label", "snow", *words, status=1).output
        assert "2 blank tiles" in told and "--keep-blank" in told


def test_kept_ones_are_a_class_for_the_collection_and_its_model(collection, snowy, cli, tmp_path):
    cli("index", "--tiles", SIDE, "--keep-blank")
    collection.index()
    assert (collection.info().tiles, collection.info().blank_tiles) == (12, 0)
    collection.label({f"{snowy}#0,0,128,64": "snow", f"{snowy}#0,128,256,64": "land"})
    collection.export("model", tmp_path / "model")
    other = slide(tmp_path / "b.tif", mosaic(2, blank=[11]))
    for sorter in collection, pixkin.load_model(tmp_path / "model"):
        found = sorter.segment(other, neighbours=False)
        assert (found.blank_area, found[-1].label) == (0, "snow")
        assert sorter.segment(other, keep_blank=False).blank_area == SIDE**2
    assert collection.segment(snowy, keep_blank=False).blank_area == SIDE**2  # the labelled ones stay


def test_a_blank_example_finds_them(collection, snowy):
    for like in (0, 0, SIDE, SIDE), mosaic(1, 1, 1, blank=[0]):
        found = collection.segment(snowy, like=like)
        assert [each.region for each in found if each.similarity == 1] == [grid(4, 3)[at] for at in (0, 1, 4)]
