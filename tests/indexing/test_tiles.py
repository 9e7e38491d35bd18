"""Large pictures, indexed tile by tile."""

import os
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context

import numpy as np
import pytest
import tifffile
from helpers import counts, fill, picture

import pixkin
from pixkin.errors import InputError

SIDE = 64


def mosaic(seed, columns=4, rows=3, blank=()):
    """Pixels in which every tile is a picture of its own, except the white ones whose numbers are `blank`."""
    tiles = [np.array(picture(1000 * seed + number, (SIDE, SIDE))) for number in range(columns * rows)]
    for number in blank:
        tiles[number][:] = 255
    return np.vstack([np.hstack(tiles[row * columns : (row + 1) * columns]) for row in range(rows)])


def slide(path, pixels, microns=None, levels=1, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    options = {"tile": (SIDE, SIDE), "compression": "zlib", "photometric": "rgb", "metadata": None} | options
    if microns:
        options |= {"resolution": (1e4 / microns,) * 2, "resolutionunit": "CENTIMETER"}
    with tifffile.TiffWriter(path) as writer:
        writer.write(pixels, subifds=levels - 1, **options)
        for level in range(1, levels):
            writer.write(pixels[:: 2**level, :: 2**level], subfiletype=1, **options)
    return path


def regions(collection, name=None):
    return [item.region for item in collection.pictures(name=name, sort="id")]


def tile(collection, region, name=None):
    (found,) = {item.id for item in collection.pictures(name=name) if item.region == region}
    return found


def grid(columns, rows, side=SIDE):
    return [(x * side, y * side, side, side) for y in range(rows) for x in range(columns)]


@pytest.fixture
def folder(tmp_path):
    slide(tmp_path / "slides" / "a.tif", mosaic(1))
    return tmp_path / "slides"


def test_each_tile_is_an_item_with_the_values_that_it_has_as_a_file(collection, folder):
    report = collection.index(folder, tiles=SIDE)
    assert (counts(report), report.tiles, regions(collection)) == ({"added": 1}, 12, grid(4, 3))
    cut = [mosaic(1)[y : y + SIDE, x : x + SIDE] for x, y, *_ in grid(4, 3)]
    stored = collection._catalog.chosen_values([item.id for item in collection.pictures(sort="id")])
    np.testing.assert_array_equal(stored, pixkin.describe(cut))
    assert collection.search(cut[6], k=1)[0].id == tile(collection, (128, 64, SIDE, SIDE))
    assert os.listdir(folder) == ["a.tif"] and collection.check().ok


def test_the_choice_is_remembered_and_can_be_turned_off(collection, folder):
    collection.index(folder, tiles=SIDE)
    before = collection.revision
    assert (counts(again := collection.index()), again.tiles, collection.revision) == ({"unchanged": 1}, 0, before)
    slide(folder / "deeper" / "b.tif", mosaic(2))
    assert collection.index().tiles == 12
    state = collection.info()
    assert (state.tiled, state.tiles, state.images) == ([pixkin.results.TiledFolder(folder, SIDE)], 24, 2)
    assert collection.index(folder, tiles=0).retiled == 2
    assert regions(collection) == [None, None] and collection.info().tiles == 0 and collection.check().ok
    assert len(collection.search(mosaic(1), k=9)) == 2


def test_pictures_shorter_than_two_tiles_stay_whole(collection, folder):
    for name, size in {"same": (64, 64), "larger": (127, 127), "two": (128, 64)}.items():
        picture(len(name), size).save(folder / f"{name}.png")
    collection.index(folder, tiles=SIDE)
    found = {name: regions(collection, f"{name}.png") for name in ("same", "larger", "two")}
    assert found == {"same": [None], "larger": [None], "two": grid(2, 1)}


def test_blank_tiles_are_left_out_and_counted(collection, tmp_path):
    slide(tmp_path / "s" / "a.tif", mosaic(1, blank=[0, 5]))
    slide(tmp_path / "s" / "glass.tif", mosaic(1, blank=range(12)))
    report = collection.index(tmp_path / "s", tiles=SIDE)
    assert (report.tiles, report.blank_tiles, collection.info().blank_tiles) == (10, 14, 14)
    assert regions(collection) == [each for number, each in enumerate(grid(4, 3)) if number not in (0, 5)]


@pytest.mark.parametrize("kind", ["threads", "processes"])
def test_an_executor_gives_the_same_tiles(collection, tmp_path, kind):
    slide(tmp_path / "s" / "a.tif", mosaic(1, 12, 9))
    fill(tmp_path / "s", range(2))
    with ThreadPoolExecutor(2) if kind == "threads" else ProcessPoolExecutor(2, get_context("spawn")) as pool:
        collection.index(tmp_path / "s", tiles=SIDE, executor=pool, workers=2)
    with pixkin.Collection(tmp_path / "plain") as plain:
        plain.index(tmp_path / "s", tiles=SIDE, workers=1)
        assert regions(collection) == regions(plain) == [None, None, *grid(12, 9)]
        ids = [item.id for item in plain.pictures()]
        np.testing.assert_array_equal(collection._catalog.values(ids), plain._catalog.values(ids))


@pytest.mark.parametrize(
    "options",
    [
        {"tiles": 8},
        {"tiles": True},
        {"tiles": 64.5},
        {"tiles": "64"},
        {"level": 1},
        {"tiles": 0, "microns": 1},
        {"tiles": 64, "level": -1},
        {"tiles": 64, "microns": 0},
        {"tiles": 64, "microns": float("nan")},
        {"tiles": 64, "level": 0, "microns": 1},
    ],
)
def test_bad_choices_are_refused_before_anything_is_stored(collection, folder, options):
    with pytest.raises(InputError):
        collection.index(folder, **options)
    assert not collection.path.exists()
