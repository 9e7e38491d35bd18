"""Large pictures, indexed tile by tile."""

import os
import shutil
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context

import numpy as np
import pytest
import tifffile
from helpers import counts, fill, picture
from PIL import Image
from tiled import SIDE, grid, mosaic, regions, slide, tile

import pixkin
from pixkin.errors import InputError
from pixkin.images.scene import open_scene
from pixkin.search import refitting, space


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


def test_a_level_gives_larger_regions_and_a_file_without_it_is_reported(collection, tmp_path):
    slide(tmp_path / "s" / "pyramid.tif", mosaic(1, 4, 4), levels=2)
    slide(tmp_path / "s" / "flat.tif", mosaic(2, 4, 4))
    slide(tmp_path / "s" / "modest.tif", mosaic(3, 3, 3))
    report = collection.index(tmp_path / "s", tiles=SIDE, level=1)
    assert regions(collection, "pyramid.tif") == grid(2, 2, 2 * SIDE) and regions(collection, "modest.tif") == [None]
    assert [(each.path.name, "no level 1" in each.reason) for each in report.failed] == [("flat.tif", True)]
    before = collection.revision
    assert counts(collection.index()) == {"unchanged": 2, "failed": 1} and collection.revision == before
    assert counts(collection.index(tiles=SIDE)) == {"added": 1, "unchanged": 2}
    assert len(regions(collection)) == 16 + 16 + 9


@pytest.mark.parametrize("indexed_before", [False, True])
def test_microns_make_two_scanners_agree_and_a_file_without_a_scale_is_reported(collection, tmp_path, indexed_before):
    coarse = mosaic(1)
    slide(tmp_path / "s" / "coarse.tif", coarse, microns=0.5)
    slide(tmp_path / "s" / "fine.tif", coarse.repeat(2, 0).repeat(2, 1), microns=0.25)
    slide(tmp_path / "s" / "silent.tif", mosaic(2))
    fill(tmp_path / "s", [1])
    if indexed_before:
        collection.index(tmp_path / "s", tiles=SIDE)
    report = collection.index(tmp_path / "s", tiles=SIDE, microns=0.5)
    assert counts(report) == {"unchanged" if indexed_before else "added": 3, "failed": 1}
    assert report.failed[0].path.name == "silent.tif" and "does not state" in report.failed[0].reason
    assert (regions(collection, "silent.tif"), regions(collection, "1.jpg")) == ([], [None])
    assert regions(collection, "coarse.tif") == grid(4, 3)
    assert sorted(regions(collection, "fine.tif")) == sorted(grid(4, 3, 2 * SIDE))
    best = collection.search(tile(collection, (64, 64, 64, 64), "coarse.tif"), k=1, name="fine.tif")[0]
    assert best.id == tile(collection, (128, 128, 128, 128), "fine.tif")


def test_an_inner_folder_follows_its_own_choice_or_else_that_of_the_folder_around_it(collection, tmp_path):
    for seed, name in enumerate(["top.tif", "own/own.tif", "off/off.tif", "silent/silent.tif"]):
        slide(tmp_path / "s" / name, mosaic(seed, 4, 4))
    collection.index(tmp_path / "s" / "own", tiles=2 * SIDE)
    collection.index(tmp_path / "s" / "off", tiles=0)
    collection.index(tmp_path / "s" / "silent")
    collection.index(tmp_path / "s", tiles=SIDE)
    found = {name: len(regions(collection, f"{name}.tif")) for name in ("top", "own", "off", "silent")}
    assert found == {"top": 16, "own": 4, "off": 1, "silent": 16}


@pytest.mark.parametrize("order", [("plain", "slides"), ("slides", "plain")])
def test_exact_copies_share_their_tiles_while_one_is_in_a_tiled_folder(collection, folder, tmp_path, order):
    shutil.copytree(folder, tmp_path / "plain")
    for name in order:
        collection.index(tmp_path / name, tiles=SIDE if name == "slides" else None)
    assert len(regions(collection)) == 24 and collection.info().tiles == 12
    folder.rename(tmp_path / "unplugged")
    assert (collection.index().retiled, regions(collection)) == (0, grid(4, 3))
    collection.forget(folder)
    assert (collection.index().retiled, regions(collection)) == (1, [None])
    assert collection.check().ok


def test_a_damaged_tile_is_reported_with_its_place_and_the_rest_go_on(collection, folder, cli):
    with tifffile.TiffFile(folder / "a.tif") as file:
        offset = file.pages[0].dataoffsets[6]
    with open(folder / "a.tif", "r+b") as file:
        file.seek(offset)
        file.write(b"garbage" * 4)
    result = cli("index", folder, "--tiles", SIDE)
    assert "128,64,64,64" in result.stderr and "1 added. " in result.stdout and "1 cannot be read" in result.stdout
    assert len(regions(collection)) == 11
    for failed in collection.info().failed, collection.index().failed:
        assert [(each.path.name, each.region) for each in failed] == [("a.tif", (128, 64, 64, 64))]
    assert "the tile at 128,64,64,64 cannot be read" in cli("info").stdout
    assert [problem.kind for problem in collection.problems()] == ["tile"]


def test_a_damaged_block_is_one_line_however_many_tiles_it_spoils(folder, cli):
    with tifffile.TiffFile(folder / "a.tif") as file:
        offset = file.pages[0].dataoffsets[6]
    with open(folder / "a.tif", "r+b") as file:
        file.seek(offset)
        file.write(b"garbage" * 4)
    for words in [folder, "--tiles", 16], []:
        told = cli("index", *words).stderr
        assert told.count("Skipped") == 1 and "Nor can 15 other tiles" in told


def test_the_commands_set_show_and_clear_the_choice(cli, tmp_path):
    slide(tmp_path / "s" / "a.tif", mosaic(1, blank=[1]), microns=2)
    assert (
        "Described 11 tiles, and left out 1 as blank."
        in cli("index", tmp_path / "s", "--tiles=64", "--microns=2").stdout
    )
    assert "64 pixels, at 2 microns a pixel" in cli("info").stdout
    assert cli("index", "--tiles", "off", "--json")["retiled"] == 1
    assert cli("info", "--json")["tiles"] == 0
    cli("index", "--tiles", "many", status=2)


def test_a_plain_picture_is_opened_once_for_all_its_tiles(collection, tmp_path, monkeypatch):
    (tmp_path / "s").mkdir()
    Image.fromarray(mosaic(1, 12, 12)).save(tmp_path / "s" / "a.png")
    opened, real = [], open_scene
    monkeypatch.setattr(
        "pixkin.images.scene.open_scene", lambda *arguments: opened.append(real(*arguments)) or opened[-1]
    )
    assert collection.index(tmp_path / "s", tiles=SIDE, workers=3).tiles == 144
    assert len(opened) == 1
    with pytest.raises(InputError, match="closed"):
        opened[0].overview(16)


def test_many_pictures_each_get_their_own_tiles(collection, tmp_path):
    for seed in range(9):
        slide(tmp_path / "s" / f"{seed}.tif", mosaic(seed, 6, 6 + seed % 2))
    assert collection.index(tmp_path / "s", tiles=SIDE, workers=2).tiles == 5 * 36 + 4 * 42
    for seed in range(9):
        best = collection.search(mosaic(seed, 6, 6)[-SIDE:, :SIDE], k=1)[0]
        assert best.id == tile(collection, (0, 320, SIDE, SIDE), f"{seed}.tif")


def test_a_space_that_is_not_fitted_again_sees_tiles_come_and_go(collection, tmp_path, monkeypatch):
    slide(tmp_path / "s" / "a.tif", mosaic(1, 16, 16))
    slide(tmp_path / "t" / "b.tif", mosaic(2, 2, 2))
    collection.index(tmp_path / "s", tiles=SIDE)
    collection.index(tmp_path / "t")
    monkeypatch.setattr(refitting, "_ALWAYS_REFIT", 0)
    snapshots = sorted(collection.path.glob("space-*"))
    for side, count in (SIDE, 260), (0, 257):
        collection.index(tmp_path / "t", tiles=side)
        found = {match.id for match in collection.search(mosaic(3, 1, 1), k=999)}
        assert found == {item.id for item in collection.pictures()} and len(found) == count
    assert sorted(collection.path.glob("space-*")) == snapshots


def test_the_space_is_fitted_on_tiles_from_all_over_every_picture(collection, tmp_path, monkeypatch):
    monkeypatch.setattr(space, "SAMPLE", 100)
    for seed in range(3):
        slide(tmp_path / "s" / f"{seed}.tif", mosaic(seed, 12, 12))
    collection.index(tmp_path / "s", tiles=SIDE)
    places = collection._catalog.tiles.places(collection._open().space().sample.tolist()).values()
    assert len(places) == 100 and len({(content, x // 384, y // 384) for content, (x, y, *_) in places}) == 12


def test_a_region_that_stays_through_a_change_of_scale_gets_its_new_values(collection, tmp_path, monkeypatch):
    monkeypatch.setattr(refitting, "_ALWAYS_REFIT", 0)
    slide(tmp_path / "s" / "a.tif", mosaic(1, 12, 12), levels=2)
    collection.index(tmp_path / "s", tiles=2 * SIDE)
    ids = [item.id for item in collection.pictures()]
    collection.index(tiles=SIDE, level=1)
    assert [item.id for item in collection.pictures()] == ids
    with pixkin.Collection(tmp_path / "fresh") as fresh:
        fresh.index(tmp_path / "s", tiles=SIDE, level=1)
        scores = [[match.similarity for match in each.search(mosaic(2, 1, 1), k=9)] for each in (collection, fresh)]
    assert scores[0] == pytest.approx(scores[1])


def test_other_bands_describe_the_tiles_again(collection, tmp_path):
    pixels = np.dstack([mosaic(1), mosaic(2)])
    slide(tmp_path / "s" / "a.tif", pixels, photometric="minisblack", planarconfig="contig")
    collection.index(tmp_path / "s", tiles=SIDE, bands=[1, 2, 3])
    wanted = tile(collection, (64, 0, SIDE, SIDE))
    assert collection.index(bands=[4, 5, 6]).tiles == 12
    np.testing.assert_array_equal(collection._catalog.values([wanted]), pixkin.describe(mosaic(2)[:64, 64:128]))


def test_a_file_that_changes_while_it_is_read_gives_no_tile_to_the_old_bytes(collection, tmp_path):
    path = slide(tmp_path / "s" / "a.tif", mosaic(1, 12, 12), compression=None)

    def overwrite(stage, done, total):
        if stage == "Describing tiles" and done == 32:
            slide(path, mosaic(2, 12, 12), compression=None)

    report = collection.index(tmp_path / "s", tiles=SIDE, workers=1, progress=overwrite)
    assert report.tiles <= 32 and "of its 144 tiles have been read (it changed" in report.failed[0].reason
    assert (counts(report := collection.index()), report.tiles) == ({"changed": 1}, 144)


KILLED = """
import os, sys
import pixkin
from pixkin.indexing import recording

recording.COMMIT_SECONDS = 0

def progress(stage, done, total):
    if stage == "Describing tiles" and done >= 96:
        os.kill(os.getpid(), 9)

pixkin.Collection().index(sys.argv[1], tiles=64, workers=2, progress=progress)
"""


def test_a_killed_job_resumes_within_the_picture_and_is_not_called_complete(collection, tmp_path):
    slide(tmp_path / "s" / "a.tif", mosaic(1, 16, 16, blank=[3, 200]))
    assert subprocess.run([sys.executable, "-c", KILLED, tmp_path / "s"]).returncode != 0
    state = collection.info()
    assert state.tiles == 95 and "only 96 of its 256 tiles have been read" in state.failed[0].reason
    assert [problem.kind for problem in collection.problems()] == ["unfinished"]
    assert collection.check().ok
    steps = []
    report = collection.index(progress=lambda stage, *step: steps.append(step) if "tiles" in stage else None)
    assert (report.tiles, report.blank_tiles, report.failed, steps[-1]) == (159, 1, [], (160, 160))
    assert len(set(regions(collection))) == len(regions(collection)) == 254 and collection.info().blank_tiles == 2
