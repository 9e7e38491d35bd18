"""Blank tiles are left out with a word, or kept so that they can be a class. On the ground only no-data is blank."""

import imagecodecs
import numpy as np
import pytest
import tifffile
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


UTM = [
    (34735, "H", 12, (1, 1, 0, 2, 1024, 0, 1, 1, 3072, 0, 1, 32633)),
    (33550, "d", 3, (10, 10, 0)),
    (33922, "d", 6, (0, 0, 0, 500_000, 5_000_000, 0)),
]
TILE_AREA = (SIDE * 10 / 1000) ** 2  # square kilometres


def winter(seed=1):
    """The first row has grainy snow twice, a cloud that is pure white, and black no-data."""
    pixels = mosaic(seed, blank=[2])
    pixels[:SIDE, : 2 * SIDE] = np.random.default_rng(seed).integers(232, 238, (SIDE, 2 * SIDE, 1))
    pixels[:SIDE, 3 * SIDE :] = 0
    return pixels


def blank_tiles(collection, path):
    collection.index(path.parent, tiles=SIDE)
    indexed = {item.region for item in collection.pictures()}
    return [number for number, region in enumerate(grid(4, 3)) if region not in indexed]


def test_snow_and_cloud_on_a_map_are_indexed_and_measured(collection, tmp_path):
    path = slide(tmp_path / "s" / "a.tif", winter(), extratags=UTM)
    assert blank_tiles(collection, path) == [3]
    collection.label({f"{path}#0,0,192,64": "snow", f"{path}#0,64,256,128": "land"})
    collection.export("model", tmp_path / "model")
    other, model = slide(tmp_path / "b.tif", winter(2), extratags=UTM), pixkin.load_model(tmp_path / "model")
    for found in collection.segment(path), collection.segment(other), model.segment(other):
        assert [each.label for each in found[:3]] == ["snow"] * 3
        assert found.blank_area == pytest.approx(TILE_AREA, rel=0.01)
    assert collection.segment(path).areas["snow"] == pytest.approx(3 * TILE_AREA, rel=0.01)
    assert len(collection.segment(other, like=(0, 0, SIDE, SIDE))) == 11


def test_a_region_of_snow_and_land_is_searched_for_with_its_snow(collection, tmp_path):
    blank_tiles(collection, path := slide(tmp_path / "s" / "a.tif", winter(), extratags=UTM))
    (land,) = collection.search(path, region=(0, SIDE, SIDE, SIDE), k=1)
    (both,) = collection.search(path, region=(0, 0, SIDE, 2 * SIDE), k=1)
    assert land.similarity > 0.999 > both.similarity


@pytest.mark.parametrize("tile", [(SIDE, SIDE), (48, 48), None])
@pytest.mark.parametrize("mark", ["value", "alpha", "mask"])
def test_white_is_blank_on_a_map_only_where_the_file_marks_it(collection, tmp_path, mark, tile):
    pixels, opaque = winter(), np.ones((3 * SIDE, 4 * SIDE), bool)
    pixels[-SIDE:, :SIDE], opaque[-SIDE:, :SIDE] = 255, False
    options = {"extratags": UTM + [(42113, "s", 0, "255")] * (mark == "value"), "tile": tile}
    if mark == "alpha":
        pixels, options["extrasamples"] = np.dstack([pixels, np.uint8(255) * opaque]), ["unassalpha"]
    path = slide(tmp_path / "s" / "a.tif", pixels, **options)
    if mark == "mask":
        tifffile.imwrite(path, opaque, append="force", subfiletype=4, photometric="mask", tile=tile, metadata=None)
    assert blank_tiles(collection, path) == ([2, 3, 8] if mark == "value" else [3, 8])


@pytest.mark.parametrize(("label", "blank"), [(b"gml.data", [3]), (b"any.else", [0, 1, 2, 3])])
def test_a_jpeg_2000_scene_is_known_by_its_gml(collection, tmp_path, label, blank):
    data, box = imagecodecs.jpeg2k_encode(winter(), codecformat="jp2"), b"\0\0\0\x18asoc\0\0\0\x10lbl " + label
    (path := tmp_path / "s" / "a.jp2").parent.mkdir()
    path.write_bytes(data[: (at := data.index(b"jp2c") - 4)] + box + data[at:])
    assert blank_tiles(collection, path) == blank
