import csv
import shutil
import subprocess
import sys

import numpy as np
import pytest
from helpers import fill, shared
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from sklearn.manifold import trustworthiness
from sklearn.neighbors import KNeighborsClassifier

import pixkin
from pixkin.explore import embedding, layouts
from pixkin.search import refitting


def places(points):
    return {point.id: (point.x, point.y) for point in points}


def accuracy(points):
    """Of the vote of each picture's 10 nearest others on the map, about its folder."""
    folders = [point.path.parent.name for point in points]
    return np.mean(KNeighborsClassifier(10).fit(list(places(points).values()), folders).predict(None) == folders)


def snapshots(collection):
    return sorted(collection.path.glob("layout-*.snapshot"))


def test_eurosat_keeps_its_classes_apart(collection):
    collection.index(shared("eurosat"))
    assert accuracy(collection.layout()) >= 0.85


def test_a_curled_sheet_is_unrolled():
    along, across = np.random.default_rng(0).uniform((5, 0), (14, 20), (1500, 2)).T
    roll = np.column_stack([along * np.cos(along), across, along * np.sin(along)]).astype(np.float32)
    assert trustworthiness(roll, embedding.embed(roll)) > 0.99 > trustworthiness(roll, roll[:, :2])


@given(st.integers(1, 60), st.integers(1, 5), st.integers(1, 60), st.integers(0, 99), st.booleans())
def test_any_vectors_get_places_of_their_own(count, width, kinds, seed, settle):
    rng = np.random.default_rng(seed)
    vectors = rng.normal(size=(kinds, width)).astype(np.float32)[rng.integers(kinds, size=count)]
    first = embedding.embed(vectors)
    assert np.array_equal(first, embedding.embed(vectors))
    new = np.arange(count) > count // 2
    later = embedding.extend(vectors, first, new, settle=settle)
    assert settle or np.array_equal(later[~new], first[~new])
    for found in (first, later):
        assert found.shape == (count, 2) and np.abs(found).max() < 50
    assert len(np.unique(first, axis=0)) > 0.8 * count


def test_many_equal_vectors_spread_out_and_stay_together():
    vectors = np.repeat(np.eye(2, 8, dtype=np.float32), [2000, 300], axis=0)
    found, kinds = embedding.embed(vectors), vectors.argmax(axis=1)
    assert found[:2000].std(axis=0).min() > 1
    assert np.mean(KNeighborsClassifier(10).fit(found, kinds).predict(None) == kinds) > 0.99


@pytest.mark.parametrize("count", [0, 1, 2, 5])
def test_a_few_pictures(collection, tmp_path, cli, count):
    (tmp_path / "images").mkdir()
    fill(tmp_path / "images", range(count))
    collection.index(tmp_path / "images")
    assert len(set(places(collection.layout()).values())) == collection.plane(layout=True).total == count
    cli("layout", "--out", tmp_path / "map.png")
    assert (tmp_path / "map.png").exists() == bool(count)


def test_it_is_made_when_needed_and_then_read(indexed, monkeypatch):
    assert not snapshots(indexed)
    points = indexed.layout()
    assert len(points) == points.total == 240 and accuracy(points) > 0.97 and len(snapshots(indexed)) == 1
    monkeypatch.delattr(embedding, "_descend")
    with pixkin.Collection() as again:
        assert again.layout() == points


def test_the_order_of_indexing_does_not_matter(indexed, samples, tmp_path):
    with pixkin.Collection(tmp_path / "other") as other:
        for folder in sorted(samples.iterdir(), reverse=True):
            other.index(folder)
        first, second = ({each.path: (each.x, each.y) for each in one.layout()} for one in (indexed, other))
    assert first == second


def test_filters_choose_points_and_leave_their_places(indexed, samples):
    indexed.label({samples / "cat" / "cat-01.jpg": "pet"}, learn=False)
    whole, cats = indexed.layout(), indexed.layout(under=samples / "cat")
    assert cats == [point for point in whole if point.path.parent.name == "cat"] and cats.total == 24
    assert [(point.path.name, point.label) for point in indexed.layout(label="pet")] == [("cat-01.jpg", "pet")]
    assert indexed.layout(name="nothing*") == []


@pytest.mark.parametrize("refits", [True, False])
def test_the_others_stay_put_when_a_few_come(collection, samples, tmp_path, monkeypatch, refits):
    monkeypatch.setattr(refitting, "_ALWAYS_REFIT", 2000 * refits)
    shutil.copytree(samples, folder := tmp_path / "images", ignore=shutil.ignore_patterns("*-01.jpg"))
    collection.index(folder)
    before, space = places(collection.layout()), set(collection.path.glob("space-*"))
    collection.close()
    shutil.copytree(samples, folder, dirs_exist_ok=True)
    with pixkin.Collection() as later:
        later.index()
        after = later.layout()
    assert (set(collection.path.glob("space-*")) != space) == refits
    assert len(after) == 240 and before.items() < places(after).items() and accuracy(after) > 0.97


def test_the_others_make_room_for_many(collection, samples):
    *folders, ninth, tenth = sorted(samples.iterdir())
    collection.index(folders)
    before = places(collection.layout())
    collection.index(ninth, tenth)
    after = collection.layout()
    old, new = np.array(list(before.values())), np.array([places(after)[id] for id in before])
    assert 0 < np.median(np.linalg.norm(new - old, axis=1)) < 0.15 * np.ptp(old, axis=0).max()
    assert accuracy(after) > 0.97


def test_another_descriptor_gets_another_layout(indexed):
    before = places(indexed.layout())
    indexed.change_descriptor("geometric")
    assert not before.items() & places(indexed.layout()).items()


def test_a_large_collection_gives_a_fair_sample(collection, samples, monkeypatch):
    monkeypatch.setattr(layouts, "MOST_MAPPED", 100)
    monkeypatch.setattr(refitting, "is_outgrown", lambda space: False)
    *folders, late = sorted(samples.iterdir())
    collection.index(folders)
    collection.index(late)
    points = collection.layout()
    assert (len(points), points.total, len({point.path.parent for point in points})) == (100, 240, 10)
    assert (len(part := collection.layout(under=late)), part.total) == (10, 24)


def test_check_rebuilds_it_and_forget_clears_it(collection, samples):
    collection.index(folders := sorted(samples.iterdir()))
    before = collection.layout()
    (file,) = snapshots(collection)
    file.write_bytes(bytes(file.stat().st_size))
    assert collection.check().repaired == ["The layout snapshot was damaged, and has been rebuilt."]
    collection.forget(folders[0])
    assert not snapshots(collection)
    assert collection.layout() == [point for point in before if point.path.parent != folders[0]]
    collection.forget(folders[1:])
    assert not snapshots(collection) and collection.layout() == []


def test_the_command_and_the_table(indexed, samples, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    indexed.label(
        {path: f"$class {number}" for number, path in enumerate(sorted(samples.glob("*/*-0[1-4].jpg")))}, learn=False
    )
    listed = cli("layout", "--under", samples / "cat", "--json")
    assert len(listed) == 24 and not list(tmp_path.glob("*.png"))
    cli("layout")
    assert np.asarray(Image.open("pixkin-layout.png")).std() > 20
    cli("export", "layout", "cats.csv", "--under", samples / "cat")
    with open("cats.csv", encoding="utf-8-sig") as file:
        rows = {(row["path"], float(row["layout_x"]), float(row["layout_y"])) for row in csv.DictReader(file)}
    assert rows == {(each["path"], each["x"], each["y"]) for each in listed}
    with pytest.raises(pixkin.PixkinError, match="holds a layout"):
        indexed.label_csv("cats.csv")


def test_the_plane_has_every_class_with_a_picture_of_it(indexed, samples):
    given = {path: path.stem for path in samples.glob("*/*-0[12].jpg")}
    indexed.label(given, learn=False)
    plane, points = indexed.plane(colour="label", layout=True), indexed.layout()
    assert dict(zip(plane.ids, zip(plane.x, plane.y, strict=True), strict=True)) == places(points)
    assert plane.legend == sorted(given.values()) == [path.stem for path in indexed.paths(plane.typical)]
    assert [plane.legend[group] if group >= 0 else None for group in plane.groups] == [each.label for each in points]


def test_the_words_on_a_plane_are_true(indexed):
    plane = indexed.plane(layout=True)
    folders = {(point.x, point.y): point.path.parent.name for point in indexed.layout()}
    said = {folders[mark.x, mark.y]: mark.name for mark in plane.landmarks}
    assert "darker" in said["galaxies"] and "red" in said["retina"] and "greyer" in said["brick"]
    plane, light = (
        indexed.plane(),
        {item.id: np.mean(Image.open(item.path).convert("L")) for item in indexed.pictures()},
    )
    for words, values in zip(
        plane.ends, np.array([plane.x, plane.x, plane.y, plane.y]) * [[1], [-1], [1], [-1]], strict=True
    ):
        end = np.median([light[plane.ids[at]] for at in np.argsort(values)[:24]]) - np.median(list(light.values()))
        assert words and ("darker" not in words or end < -10) and ("lighter" not in words or end > 10)


def test_numba_is_not_loaded_for_it():
    script = "import sys, pixkin.collection; sys.exit('numba' in sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)
