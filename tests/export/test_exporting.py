import csv
import io
import json
import os

import numpy as np
import pytest
from helpers import counts, fill, picture
from PIL import Image

import pixkin
from pixkin.errors import InputError

LABELS = ["=1+1", "../x", "/etc", "'@a", 'say "hi", twice', "CON", "..", "héron 🐦", "a/b", "a:b"]
NAMES = ["-1.jpg", "=cmd.jpg", "a, b.jpg", "two\nlines.jpg", os.fsdecode(b"caf\xe9.jpg"), "x" * 240 + ".jpg"]


@pytest.fixture
def odd(collection, tmp_path):
    """Two folders with the same odd names, and odd labels on all but two."""
    paths = [tmp_path / "images" / folder / name for folder in "ab" for name in NAMES]
    for seed, path in enumerate(paths):
        path.parent.mkdir(parents=True, exist_ok=True)
        picture(seed).save(path, "JPEG")
    collection.index(tmp_path / "images")
    collection.label(dict(zip(paths, LABELS, strict=False)), learn=False)
    return paths


def rows_of(path):
    with open(path, encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_labels_stay_text_and_import_again(collection, odd, tmp_path):
    table = tmp_path / "labels.csv"
    assert collection.export("labels", table).count == 10
    assert not [row for row in rows_of(table) if row["label"][0] in "=+-@"]
    with pixkin.Collection(tmp_path / "other") as other:
        other.index(tmp_path / "images")
        other.label_csv(table, learn=False)
        assert other.labels() == collection.labels()
    collection.export("labels", lines := tmp_path / "labels.jsonl")
    expected = [{"path": str(path), "label": name} for path, name in collection.labels().items()]
    assert list(map(json.loads, lines.read_text().splitlines())) == expected


@pytest.mark.parametrize("copy", [False, True])
def test_classes_stay_inside_and_apart(collection, odd, tmp_path, copy):
    target = tmp_path / "images" / "sorted"
    before = set(tmp_path.iterdir())
    assert collection.export("classes", target, copy=copy, unknown=True).count == 12
    files = list(target.glob("*/*"))
    assert len(list(target.glob("*/"))) == len(LABELS) and not list(target.glob(".*/"))
    assert sorted(file.read_bytes() for file in files) == sorted(path.read_bytes() for path in odd)
    assert {file.is_symlink() for file in files} == {not copy}
    assert set(tmp_path.iterdir()) == before
    assert counts(collection.index()) == {"unchanged": 12}


def test_files_of_one_name_are_kept_apart(collection, tmp_path):
    paths = [fill(tmp_path / "images" / str(seed), [seed])[0] for seed in range(4)]
    paths = [
        path.rename(path.with_name(name))
        for path, name in zip(paths, ["a.jpg", "A.jpg", "a-2.jpg", "a.jpg"], strict=True)
    ]
    collection.index(tmp_path / "images")
    collection.label(dict.fromkeys(paths, "same"))
    paths[2].rename(tmp_path / "away.jpg")
    done = collection.export("classes", tmp_path / "out")
    assert sorted(os.listdir(tmp_path / "out" / "same")) == ["A-2.jpg", "a-3.jpg", "a.jpg"]
    assert [failure.path for failure in done.skipped] == [paths[2]]


def test_tables_and_vectors_say_what_the_library_says(cli, indexed, samples, tmp_path):
    indexed.label({path: path.parent.name for path in samples.glob("*/*-0[12].jpg")})
    for what in ("predictions", "tree", "factors", "duplicates"):
        cli("export", what, tmp_path / f"{what}.csv")
    assert [row["label"] for row in rows_of(tmp_path / "predictions.csv")] == [
        each.label for each in indexed.classify()
    ]
    codes = {row["path"]: row["code"] for row in rows_of(tmp_path / "tree.csv")}
    assert {path for path, code in codes.items() if code.startswith("b01")} == set(map(str, indexed.members("01")))
    places = {row["path"]: float(row["factor_2"]) for row in rows_of(tmp_path / "factors.csv")}
    assert places == pytest.approx(
        {str(image.path): image.coordinates[1] for image in indexed.factors().images}, abs=1e-5
    )
    assert len(rows_of(tmp_path / "duplicates.csv")) == sum(len(group.paths) for group in indexed.duplicates())
    assert cli("export", "vectors", tmp_path / "v.npy", "--json")["count"] == 240
    paths = [row["path"] for row in rows_of(tmp_path / "v.paths.csv")]
    np.testing.assert_array_equal(np.load(tmp_path / "v.npy"), pixkin.describe(paths))


def test_search_results_become_a_folder(cli, indexed, samples, tmp_path):
    listed = cli("search", samples / "cat" / "cat-01.jpg", "-k", 12, "--export", tmp_path / "found").stdout.splitlines()
    assert [str(link.resolve()) for link in sorted((tmp_path / "found" / "matches").iterdir())] == listed


@pytest.mark.parametrize(
    ("what", "name"), [("labels", "a.csv"), ("vectors", "a.npy"), ("vectors", "b.npy"), ("classes", "")]
)
def test_nothing_is_overwritten(collection, odd, tmp_path, what, name):
    (folder := tmp_path / "mine").mkdir()
    for own in ("a.csv", "a.npy", "b.paths.csv"):
        (folder / own).write_text("mine")
    with pytest.raises(pixkin.PixkinError, match="overwrites nothing"):
        collection.export(what, folder / name)
    assert [path.read_text() for path in folder.iterdir()] == ["mine"] * 3


def test_the_audit_of_some_kinds(cli, collection, tmp_path):
    (folder := tmp_path / "images").mkdir()
    Image.new("RGB", (64, 64), "grey").save(folder / "blank.png")
    collection.index(folder)
    for kind, count in (("blank", 1), ("leak", 0)):
        table = cli("export", "audit", "--kind", kind, "--kind", "odd", "-c", collection.path).stdout
        assert [row["kind"] for row in csv.DictReader(table.splitlines())] == [kind] * count
    with pytest.raises(InputError, match="only for"):
        collection.export("pictures", io.StringIO(), kinds="blank")
