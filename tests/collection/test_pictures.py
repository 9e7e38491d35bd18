"""Listing, ids and the one set of filters."""

import copy
import csv
import datetime as dt
import io
import json
import pickle
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from helpers import fill, picture
from PIL import Image

import pixkin

TIMES = {
    "a/one.jpg": "2023:12:31 23:59:59",
    "a/Two.jpg": "2024:05:01 00:00:00",
    "a/deep/three.jpg": "2024:05:31 18:30:00",
    "ab/img[1].jpg": "2024:06:01 00:00:00",
    "ab/undated.jpg": None,
}


@pytest.fixture
def dated(collection, tmp_path):
    for seed, (name, time) in enumerate(TIMES.items()):
        (path := tmp_path / "p" / name).parent.mkdir(parents=True, exist_ok=True)
        exif = Image.Exif()
        if time:
            exif.get_ifd(0x8769)[0x9003] = time
        picture(seed, (96 - 8 * seed, 64)).save(path, exif=exif)
    collection.index(tmp_path / "p")
    return collection


@pytest.fixture
def taught(collection, samples):
    """The samples with a few labels, in a catalog where no item has the id of its content."""
    collection.prepare(samples)
    with closing(sqlite3.connect(collection.path / "catalog.sqlite")) as connection, connection:
        connection.execute("INSERT INTO sqlite_sequence VALUES ('items', 7)")
    collection.index(samples)
    collection.label({path: name for name in ("cat", "brick") for path in (samples / name).glob("*-0[1-5].jpg")})
    return collection


def names(items):
    return [item.path.name for item in items]


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        ({"since": "2024-05", "until": "2024-05"}, {"Two.jpg", "three.jpg"}),
        ({"until": 2023}, {"one.jpg"}),
        ({"since": "2024/5/31"}, {"three.jpg", "img[1].jpg"}),
        ({"since": "2024:05:31 18:31"}, {"img[1].jpg"}),
        ({"since": "20240531", "until": dt.date(2024, 5, 31)}, {"three.jpg"}),
        ({"since": dt.datetime(2024, 5, 1), "until": dt.datetime(2024, 5, 31, 18, 29)}, {"Two.jpg"}),
        ({"name": "t*.JPG"}, {"Two.jpg", "three.jpg"}),
        ({"name": "img[1].jpg"}, {"img[1].jpg"}),
        ({"name": "'; --"}, set()),
    ],
)
def test_filters_by_time_and_name(dated, filters, expected):
    assert set(names(dated.pictures(**filters))) == expected
    assert set(names(dated.search(picture(9), **filters))) == expected


@pytest.mark.parametrize("date", ["01/02/2024", "2024-13", "2024-02-30", "May", "", 24])
def test_an_ambiguous_or_impossible_date_is_refused(dated, date):
    with pytest.raises(pixkin.PixkinError, match="year first"):
        dated.pictures(since=date)


def test_sorting_and_pages(dated, tmp_path):
    by_time = ["one.jpg", "Two.jpg", "three.jpg", "img[1].jpg", "undated.jpg"]
    assert names(dated.pictures(sort="taken")) == by_time
    assert names(dated.pictures(sort="taken", reverse=True)) == [*by_time[3::-1], "undated.jpg"]
    assert names(dated.pictures(sort="name")) == sorted(by_time, key=str.lower)
    assert names(dated.pictures(sort="pixels", reverse=True)) == by_time
    assert names(dated.pictures(under=tmp_path / "p" / "a")) == ["Two.jpg", "three.jpg", "one.jpg"]
    item = dated.pictures(sort="taken", offset=2, limit=1)[0]
    assert (item.taken, item.width, item.height) == (dt.datetime(2024, 5, 31, 18, 30), 80, 64)
    assert (item.size, item.region, item.label, item.prediction) == (item.path.stat().st_size, None, None, None)


@pytest.mark.parametrize("sort", ["path", "name", "taken", "size", "pixels", "label", "id", "tree", "confidence"])
@pytest.mark.parametrize("distinct", [False, True])
def test_pages_add_up_to_the_whole(dated, tmp_path, sort, distinct):
    shutil.copy(tmp_path / "p/a/Two.jpg", tmp_path / "p/ab/again.jpg")
    dated.index()
    dated.label({tmp_path / "p/a/one.jpg": "x"})
    whole = dated.pictures(sort=sort, distinct=distinct)
    assert len(whole) == whole.total == 6 - distinct - (sort == "confidence")
    pages = [dated.pictures(sort=sort, distinct=distinct, offset=offset, limit=2) for offset in range(0, 10, 2)]
    assert [item for page in pages for item in page] == whole
    assert {page.total for page in pages} == {whole.total}


def test_every_verb_takes_the_same_filters(taught, samples, tmp_path):
    everything = taught.pictures()
    guessed = {item.path for item in everything if item.prediction and item.prediction.known}
    cats = {item.path for item in everything if item.path in guessed and item.prediction.label == "cat"}
    labelled = {item.path for item in everything if item.label == "cat"}
    cases = [
        ({"under": samples / "cat", "name": "*-1?.jpg"}, set((samples / "cat").glob("*-1?.jpg"))),
        ({"label": "cat"}, labelled),
        ({"label": "cat", "predicted": True}, labelled | cats),
        ({"label": "cat", "predicted": True, "unlabelled": True}, cats),
        ({"predicted": "cat", "name": "*1.jpg"}, {path for path in cats if path.stem.endswith("1")}),
        ({"known": False}, {item.path for item in everything if not item.label} - guessed),
        ({"branch": "01"}, set(taught.members("01"))),
        ({"ids": np.array([item.id for item in everything[:3]])}, {item.path for item in everything[:3]}),
    ]
    for filters, expected in cases:
        unlabelled = expected - taught.labels().keys()
        assert expected and {item.path for item in taught.pictures(**filters)} == expected
        assert {match.path for match in taught.search(picture(1), k=999, **filters)} == expected
        assert {each.path for each in taught.classify(**filters)} == unlabelled
        assert set(taught.suggest(999, **filters)) == (labelled if filters == {"label": "cat"} else unlabelled)
        assert len(taught.vectors(**filters)) == len(expected)
        for table in ("pictures", "tree"):
            taught.export(table, text := io.StringIO(), format="jsonl", **filters)
            assert {Path(json.loads(line)["path"]) for line in text.getvalue().splitlines()} == expected


def test_copies_are_looked_for_among_the_files_that_pass(collection, tmp_path):
    (first,) = fill(tmp_path / "p" / "a", [1])
    second = Path(shutil.copy(first, first.with_name("copy.jpg")))
    shutil.copytree(first.parent, tmp_path / "p" / "b")
    collection.index(tmp_path / "p")
    assert [len(group.paths) for group in collection.duplicates()] == [4]
    assert [set(group.paths) for group in collection.duplicates(under=first.parent)] == [{first, second}]
    assert collection.duplicates(under=first.parent, name="copy*") == []
    second.unlink()
    assert [len(group.paths) for group in collection.duplicates()] == [3]


def test_an_id_stands_for_a_path(taught, samples):
    first, second = taught.pictures(under=samples / "grass", limit=2)
    assert taught.search(first.id, unlike=np.int64(second.id)) == taught.search(first.path, unlike=second.path)
    assert taught.search(first, region=(9, 9, 99, 99)) == taught.search(first.path, region=(9, 9, 99, 99))
    assert taught.classify(first.id) == taught.classify(first.path) == [first.prediction]
    assert taught.explain(first.id, second.id) == taught.explain(first.path, second.path)
    np.testing.assert_array_equal(taught.vectors([first.id, second]), pixkin.describe([first.path, second.path]))
    taught.label({first.id: "grass", second: "grass"})
    assert taught.labels()[first.path] == taught.labels()[second.path] == "grass"
    with pytest.raises(pixkin.PixkinError, match="no picture 9999"):
        taught.search(9999)


def test_every_result_that_names_a_picture_has_its_id(taught, samples):
    ids = {item.path: item.id for item in taught.pictures()}
    found = taught.factors()
    paths = [
        *taught.suggest(),
        *taught.members("1"),
        *taught.labels(),
        *taught.tree()[1].typical,
        *found.axes[0].low.images,
        found.attributes[0].typical,
    ]
    assert [path.id for path in paths] == [ids[path] for path in paths]
    results = [*taught.search(picture(1)), *taught.classify(), *taught.classify(samples / "cat"), *found.images]
    assert [each.id for each in results] == [ids[each.path] for each in results]
    for again in (pickle.loads(pickle.dumps(paths[0])), copy.deepcopy(paths[0])):
        assert (again, again.id) == (paths[0], paths[0].id)


def test_a_file_that_changed_since_the_scan_is_read_again_as_a_query(collection, tmp_path):
    paths = fill(tmp_path / "p", range(5))
    collection.index(tmp_path / "p")
    shutil.copyfile(paths[3], paths[0])
    best = collection.search(paths[0])[0]
    assert (best.path, best.similarity) == (paths[3], 1)


def test_a_folder_stands_for_its_images(taught, samples, tmp_path):
    batch = fill(tmp_path / "batch" / "inner", range(3))
    (tmp_path / "batch" / "notes.txt").write_text("no image")
    (broken := tmp_path / "batch" / "broken.jpg").write_bytes(batch[0].read_bytes()[:300])
    found = taught.classify(tmp_path / "batch")
    assert found == taught.classify(batch) and [failure.path for failure in found.skipped] == [broken]
    assert taught.search(tmp_path / "batch") == taught.search(batch)
    assert taught.label({samples / "grass": "grass"}).labelled == 24
    with pytest.raises(pixkin.PixkinError, match=r"broken\.jpg"):
        taught.classify(broken)


def test_the_pictures_export_has_all_that_is_known(taught):
    taught.export("pictures", text := io.StringIO())
    rows = list(csv.DictReader(io.StringIO(text.getvalue())))
    for row, item in zip(rows, taught.pictures(), strict=True):
        assert (row["id"], row["path"], row["size"]) == (str(item.id), str(item.path), str(item.size))
        assert (row["label"], row["prediction"]) == (item.label or "", item.prediction.label if item.prediction else "")
    assert [row["path"] for row in rows if row["code"].startswith("b10")] == list(map(str, taught.members("10")))


def test_the_revision_rises_with_changes_and_only_then(taught, samples):
    before = taught.revision
    taught.search(picture(1))
    taught.label({samples / "cat" / "cat-01.jpg": "cat"})
    taught.index()
    assert taught.revision == before
    pixkin.Collection().label({samples / "cat" / "cat-09.jpg": "cat"}, learn=False)
    assert taught.revision > before


def test_a_result_from_another_collection_goes_by_its_path(taught, samples, tmp_path):
    with pixkin.Collection(tmp_path / "other") as other:
        other.index(samples / "rocket")
        item = other.pictures()[10]
    assert taught.pictures(ids=[item.id])[0].path != item.path
    assert taught.search(item) == taught.search(item.path)
    taught.label({item: "rocket"})
    assert taught.labels()[item.path] == "rocket"


def test_an_exact_copy_keeps_its_own_path_and_a_moved_item_its_id(collection, tmp_path):
    first, _ = fill(tmp_path / "p" / "a", range(2))
    (other := tmp_path / "p" / "b").mkdir()
    twin = Path(shutil.copy(first, other))
    collection.index(tmp_path / "p")
    collection.label({first.with_name("1.jpg"): "x"})
    (item,) = collection.pictures(under=other)
    for given in (item, item.id):
        assert [each.path for each in collection.classify(given, under=other)] == [twin]
    assert collection.search(item)[0].path == first
    twin.rename(other / "moved.jpg")
    collection.index()
    assert collection.label({item: "y"}).labelled == 1 and collection.labels()[first] == "y"


def test_a_folder_is_labelled_despite_a_damaged_file_and_while_it_is_unplugged(collection, tmp_path):
    paths = fill(folder := tmp_path / "p", range(3))
    (folder / "bad.jpg").write_bytes(paths[0].read_bytes()[:300])
    collection.index(folder)
    report = collection.label({folder: "x"})
    assert report.labelled == 3 and "bad.jpg could not be read" in report.skipped[0]
    folder.rename(tmp_path / "away")
    assert collection.label({folder: "y"}).replaced == 3 and collection.paths(folder) == paths


def test_one_learning_setting_can_go_back_to_its_default(taught):
    taught.learn(factors=10, seed=2)
    assert taught.learn().settings.factors == 10
    settings = taught.learn(factors=None).settings
    assert (settings.factors, settings.seed) == (None, 2)
