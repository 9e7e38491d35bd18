"""Labels on tiles, through everything that may happen to their files and their tiling."""

import random
import shutil

import pytest
from tiled import SIDE, grid, mosaic, slide, tile

import pixkin
from pixkin.errors import InputError

LABELS = {(0, 0, 64, 64): "fat", (64, 64, 64, 64): "fat", (192, 128, 64, 64): "muscle"}


def labels(collection):
    return {item.region: item.label for item in collection.pictures() if item.label}


@pytest.fixture
def folder(collection, tmp_path):
    slide(tmp_path / "slides" / "a.tif", mosaic(1, 4, 4))
    collection.index(tmp_path / "slides", tiles=SIDE)
    collection.label({tile(collection, region): name for region, name in LABELS.items()})
    return tmp_path / "slides"


def test_they_survive_a_move_with_a_new_name(collection, folder):
    (folder / "deeper").mkdir()
    (folder / "a.tif").rename(folder / "deeper" / "b.tif")
    report = collection.index()
    assert (report.moved, report.tiles, labels(collection)) == (1, 0, LABELS)


def test_they_survive_unplugging(collection, folder, tmp_path):
    folder.rename(tmp_path / "away")
    assert collection.index().labels_missing == 3 and collection.info().labels == {"fat": 2, "muscle": 1}
    (tmp_path / "away").rename(folder)
    assert (collection.index().tiles, labels(collection)) == (0, LABELS)


def test_forgetting_is_undone_with_the_tiling(collection, folder):
    assert collection.forget(folder).labels == 3
    assert (collection.info().labels, collection.info().tiled, collection.info().tiles) == ({}, [], 0)
    collection.undo()
    assert labels(collection) == LABELS and collection.info().tiled[0].side == SIDE and collection.check().ok
    assert len(collection.search(mosaic(5, 1, 1), k=99)) == 16


def test_they_survive_an_exclusion(collection, folder):
    collection.index(exclude="a.tif")
    assert collection.info().labels == {"fat": 2, "muscle": 1}
    collection.index(exclude=[])
    assert labels(collection) == LABELS


def test_they_survive_a_change_of_descriptor(collection, folder):
    assert collection.change_descriptor("spectral-165").tiles == 16
    assert labels(collection) == LABELS and collection.check().ok
    assert collection.search(mosaic(1, 4, 4)[:64, :64], k=1)[0].id == tile(collection, (0, 0, 64, 64))


@pytest.mark.parametrize("side", [0, 32, 128])
def test_another_tiling_puts_them_out_of_use_until_the_old_one_is_back(collection, folder, cli, side):
    assert "Not in use: 3 labels" in cli("index", "--tiles", side).stderr
    state = collection.info()
    assert (state.labels, state.unused_labels, labels(collection)) == ({}, {"fat": 2, "muscle": 1}, {})
    assert all(item.prediction is None for item in collection.pictures()) and collection.check().ok
    assert "fat: 2, from another tiling" in cli("info").stdout
    assert (collection.index(tiles=SIDE).labels_unused, labels(collection)) == (0, LABELS)
    assert sum(item.prediction is not None for item in collection.pictures()) >= 13


def test_the_label_of_a_whole_picture_is_not_learned_from_while_it_is_tiled(collection, folder, tmp_path):
    other = slide(tmp_path / "other" / "b.tif", mosaic(2))
    collection.index(other.parent)
    collection.label({other: "slide"})
    assert collection.index(other.parent, tiles=SIDE).labels_unused == 1
    assert {each.label for each in collection.classify()} == {"fat", "muscle"}
    assert collection.index(other.parent, tiles=0).labels_unused == 0
    assert labels(collection) == LABELS | {None: "slide"}


@pytest.mark.parametrize("name", ["a.tif", "a.tiff", "unrelated.tif"])
def test_they_follow_new_bytes_with_the_same_pixels(collection, folder, name):
    (folder / "a.tif").unlink()
    slide(folder / name, mosaic(1, 4, 4), compression=None, description="reviewed")
    report = collection.index()
    assert (report.followed, report.not_followed, report.missing, labels(collection)) == (1, [], 0, LABELS)
    assert collection.info().waiting == []
    assert collection.undo().restored == 3 and labels(collection) == {}


def test_those_that_are_out_of_use_follow_too(collection, folder):
    collection.index(tiles=128)
    slide(folder / "a.tif", mosaic(1, 4, 4), description="reviewed")
    assert collection.index().labels_unused == 3
    collection.index(tiles=SIDE)
    assert labels(collection) == LABELS


@pytest.mark.parametrize("command", [["index"], ["classify", "a.tif"], ["segment", "a.tif", "--no-files"]])
def test_only_that_of_a_changed_tile_waits_and_any_command_says_so(
    collection, folder, tmp_path, cli, caplog, monkeypatch, command
):
    monkeypatch.chdir(folder)
    shutil.copy(folder / "a.tif", tmp_path / "kept.tif")
    pixels = mosaic(1, 4, 4)
    pixels[140:160, 200:220] = 0
    slide(folder / "a.tif", pixels)
    assert "some of its pixels have changed, so 1 label on its tiles waits" in cli(*command).stderr + caplog.text
    assert labels(collection) == {region: name for region, name in LABELS.items() if name == "fat"}
    assert {each.region: each.label for each in collection.info().waiting} == {(192, 128, 64, 64): "muscle"}
    shutil.copy(tmp_path / "kept.tif", folder / "a.tif")
    collection.index()
    assert labels(collection) == LABELS and collection.info().waiting == []


def test_another_slide_with_the_same_glass_inherits_nothing(collection, folder):
    slide(folder / "a.tif", mosaic(1, 4, 4, blank=range(13)))
    collection.index(tiles=SIDE, keep_blank=True)
    collection.label({tile(collection, (64, 0, 64, 64)): "glass"})
    slide(folder / "a.tif", mosaic(2, 4, 4, blank=range(13)))
    assert "not recognised as the same picture" in collection.index().not_followed[0].reason
    assert labels(collection) == {}


@pytest.mark.parametrize("side", [0, 32, 128])
def test_an_export_has_those_of_another_tiling_and_reads_back(collection, folder, tmp_path, side):
    collection.index(tiles=side)
    assert collection.export("labels", tmp_path / "all.csv").count == 3
    report = collection.label_csv(tmp_path / "all.csv")
    assert (report.unchanged, report.change) == (3, None) and "another tiling" in report.notes[0]
    with pixkin.Collection(tmp_path / "fresh") as fresh:
        fresh.index(folder, tiles=128)
        with pytest.raises(InputError, match=r"(?s)another tiling.*another tiling.*another tiling"):
            fresh.label_csv(tmp_path / "all.csv")
        fresh.index(tiles=SIDE)
        fresh.label_csv(tmp_path / "all.csv")
        assert labels(fresh) == LABELS


@pytest.mark.parametrize("name", ["a.tif", "restored.tif"])
def test_going_back_to_the_old_bytes_brings_no_old_label_back(collection, folder, tmp_path, name):
    shutil.copy(folder / "a.tif", tmp_path / "kept.tif")
    slide(folder / "a.tif", mosaic(1, 4, 4), description="reviewed")
    collection.index()
    first, second = grid(2, 1)
    collection.label({tile(collection, first): None, tile(collection, second): "bone"})
    wanted = labels(collection)
    (folder / "a.tif").unlink()
    shutil.copy(tmp_path / "kept.tif", folder / name)
    collection.index()
    assert labels(collection) == wanted != LABELS and collection.info().waiting == []


def test_they_wait_while_the_file_lacks_the_scale_that_is_asked_for(collection, folder):
    report = collection.index(tiles=SIDE, microns=1)
    assert len(report.failed) == 1 and "3 labels on its tiles wait" in report.not_followed[0].reason
    assert "it has no level 1" in collection.index(tiles=SIDE, level=1).not_followed[0].reason
    collection.index(tiles=SIDE)
    assert labels(collection) == LABELS


@pytest.mark.parametrize("seed", range(4))
def test_any_history_ends_as_a_fresh_collection_would_and_loses_no_label(collection, folder, tmp_path, seed):
    rng, sides = random.Random(seed), {folder: SIDE, folder / "inner": 0, tmp_path / "other": 32}
    for each, side in sides.items():
        each.mkdir(exist_ok=True)
        collection.index(each, tiles=side)
    slide(tmp_path / "other" / "b.tif", mosaic(2, 2, 2))
    paths = [folder / "a.tif"]
    for step in range(8):
        act, place = rng.choice(["move", "copy", "delete", "retile", "forget", "unplug"]), rng.choice(list(sides))
        if act == "move":
            paths[0] = paths[0].rename(place / f"{step}.tif")
        elif act == "copy":
            paths.append(shutil.copy(paths[0], place / f"{step}.tif"))
        elif act == "delete" and len(paths) > 1:
            paths.pop().unlink()
            collection.index()
            collection.forget(missing=True)
        elif act == "retile":
            sides[place] = rng.choice([0, 32, SIDE, 128])
            collection.index(place, tiles=sides[place])
        elif act == "forget":
            collection.undo(collection.forget(place).change)
        elif act == "unplug":
            place.rename(tmp_path / "away")
            collection.index()
            (tmp_path / "away").rename(place)
        collection.index()
        state = collection.info()
        assert sum(state.labels.values()) + sum(state.unused_labels.values()) == 3, (step, act)
        assert labels(collection) == (LABELS if state.labels else {})
    with pixkin.Collection(tmp_path / "fresh") as fresh:
        for each, side in sides.items():
            fresh.index(each, tiles=side)
        fresh.index()
        found = [
            {(match.path, match.region): match.similarity for match in each.search(mosaic(7, 1, 1), k=999, by="look")}
            for each in (collection, fresh)
        ]
    assert found[0] == pytest.approx(found[1], abs=1e-5) and collection.check().ok
