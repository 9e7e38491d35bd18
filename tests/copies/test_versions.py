"""Sources and related pictures, through the collection and the commands."""

import csv
import io
import json
import os
import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pytest
from helpers import ROOT, process, scene, versions, without_privileges
from PIL import Image

import pixkin

BOX, REGION = (140, 60, 290, 190), (140, 60, 150, 130)  # outside the indexed crop, for the most part


@pytest.fixture
def folder(collection, tmp_path):
    collection.index(made := versions(tmp_path / "images"))
    return made


@pytest.fixture
def query(tmp_path):
    scene(1).crop(BOX).save(path := tmp_path / "query.jpg", quality=90)
    return path


def names(results):
    return sorted(each.path.stem for each in results)


def in_catalog(collection, sql):
    with closing(sqlite3.connect(collection.path / "catalog.sqlite")) as connection, connection:
        return connection.execute(sql).fetchall()


def test_a_source_has_its_region_and_label_and_a_stranger_has_none(collection, folder, query):
    collection.label({folder / "other.png": "shapes"})
    (match,) = collection.search(query, by="source")
    assert (match.path, match.label, match.width) == (folder / "other.png", "shapes", 300)
    assert match.region == pytest.approx(REGION, abs=2)
    assert collection.search(scene(7), by="source") == []


def test_copies_counts_filters_and_regions(collection, folder):
    def found(**options):
        return names(collection.search(scene(0), by="source", region=REGION, **options))

    assert found() == ["grey", "photo", "photo-again"]
    assert len(found(distinct=True)) == len(found(k=2)) == 2
    assert found(name="photo-*") == ["photo-again"]
    assert found(ids=[collection.pictures(name="grey*")[0].id]) == ["grey"]


def test_an_example_is_not_its_own_source(collection, folder):
    (crop,), (photo,) = collection.pictures(name="crop*"), collection.pictures(name="photo.png")
    for example in (crop, crop.id, crop.path):
        assert names(collection.search(example, by="source")) == ["grey", "photo", "photo-again"]
    assert len(collection.search(crop.id, k=1, by="source")) == 1
    assert "photo-again" in names(collection.search(photo.path, by="source"))
    assert not {"photo", "photo-again"} & set(names(collection.search(photo.id, by="source")))


def test_what_has_no_meaning_is_refused(collection, folder, query, cli):
    for call, words in [
        (lambda: collection.search([query, query], by="source"), "one picture, not 2"),
        (lambda: collection.search([], by="source"), "one picture, not 0"),
        (lambda: collection.search(folder, by="source"), "one picture, not 5"),
        (lambda: collection.search(query, by="source", unlike=query), "no counter-example"),
        (lambda: collection.search(query, by="source", region=(900, 0, 9, 9)), "region"),
        (lambda: collection.duplicates(related=True, exact=True), "not copies"),
        (lambda: collection.duplicates(related=True, keep_under=folder), "not copies"),
        (lambda: collection.spare(related=True), "not copies"),
        (lambda: collection.export("labels", io.StringIO(), related=True), "only for the export of duplicates"),
    ]:
        with pytest.raises(pixkin.PixkinError, match=words):
            call()
    for words in (["--exact"], ["--spare"], ["--keep-under", folder]):
        assert "none is spare" in cli("duplicates", "--related", *words, status=2).stderr


def test_a_related_group_says_how_and_calls_nothing_spare(collection, folder):
    groups = collection.duplicates(related=True)
    (group,) = groups
    assert (group.related, group.exact, groups.spare_bytes, groups.skipped) == (True, False, 0, [])
    assert group.paths == [member.path for member in group.members] and group.best.stem.startswith("photo")
    said = [member.differences for member in group.members]
    assert said[:2] == [[], ["the same bytes"]] and sorted(said[2:]) == [["grey"], ["shows 25% of it"]]
    assert not any(member.spare for member in group.members)
    assert [names(each.members) for each in collection.duplicates(related=True, name="[cg]*")] == [["crop", "grey"]]


def test_kept_groups_follow_the_disk_the_labels_and_the_marks(collection, folder, tmp_path):
    def members():
        (group,) = groups = collection.duplicates(related=True)
        return {member.path.stem: member.label for member in group.members}, names(groups.skipped)

    before, stages = members(), []
    collection.duplicates(related=True, progress=lambda stage, *_: stages.append(stage))
    assert stages == []
    (folder / "crop.png").rename(tmp_path / "away")
    assert members() == (dict.fromkeys(["photo", "photo-again", "grey"]), ["crop"])
    (tmp_path / "away").rename(folder / "crop.png")
    assert members() == before
    collection.label({folder / "grey.png": "dull"})
    assert members()[0]["grey"] == "dull"
    collection.mark_different(folder / "crop.png", [folder / "photo.png", folder / "grey.png"])
    assert "crop" not in members()[0]


def test_an_empty_collection_has_neither(collection, tmp_path, query):
    (tmp_path / "empty").mkdir()
    collection.index(tmp_path / "empty")
    assert collection.search(query, by="source") == collection.duplicates(related=True) == []


def test_the_search_command(cli, folder, query, tmp_path):
    (match,) = cli("search", query, "--by", "source", "--json")
    assert match["region"] == pytest.approx(REGION, abs=2)
    result = cli("search", query, "--by", "source", "--out", tmp_path / "sheet.png")
    assert result.stdout == f"{folder / 'other.png'}\n" and ",".join(map(str, match["region"])) in result.stderr
    assert (np.asarray(Image.open(tmp_path / "sheet.png")) == (255, 212, 0)).all(axis=2).sum() > 400  # the outline
    (folder / "other.png").unlink()
    result = cli("search", query, "--by", "source")
    assert not result.stdout and "No source was found" in result.stderr and "other.png: it is" in result.stderr


def test_the_duplicates_and_export_commands(cli, folder, tmp_path):
    result = cli("duplicates", "--related", "--out", tmp_path / "sheet.png")
    assert result.stdout.startswith("4 related pictures\n  likely source ") and "shows 25% of it" in result.stdout
    assert not {"spare", "best", "exact", "copies"} & set(result.stdout.split())
    assert Image.open(tmp_path / "sheet.png").height < 400
    assert [(group["related"], len(group["paths"])) for group in cli("duplicates", "--related", "--json")] == [
        (True, 4)
    ]
    rows = list(csv.DictReader(io.StringIO(cli("export", "duplicates", "--related").stdout)))
    assert [(row["related"].lower(), row["spare"].lower()) for row in rows] == [("true", "false")] * 4
    (folder / "grey.png").unlink()
    for words in (["duplicates"], ["export", "duplicates"], ["export", "duplicates", tmp_path / "a.csv"]):
        assert "grey.png: it is" in cli(*words, "--related").stderr


@pytest.mark.parametrize("damage", ["snapshot", "rows"])
def test_check_drops_damaged_keypoints(collection, folder, query, damage):
    collection.search(query, by="source")
    assert collection.check().repaired == []
    if damage == "rows":
        in_catalog(collection, "UPDATE keypoints SET data = zeroblob(length(data))")
    else:
        next(collection.path.glob("keypoints-*.snapshot")).rename(collection.path / "keypoints-stray.snapshot")
    report = collection.check()
    assert report.ok and len(report.repaired) == 1 and "keypoints" in report.repaired[0]
    assert not list(collection.path.glob("keypoints-*.snapshot")) and collection.check().repaired == []
    assert names(collection.search(query, by="source")) == ["other"]


@pytest.mark.parametrize("labelled", [False, True])
def test_forgetting_leaves_no_keypoints(collection, folder, query, tmp_path, labelled):
    (more := tmp_path / "more").mkdir()
    scene(5).save(more / "private.png")
    collection.index(more)
    if labelled:  # the history then keeps its item
        collection.label({more / "private.png": "mine"})
    assert names(collection.search(scene(5), by="source")) == ["private"]
    (snapshot,) = collection.path.glob("keypoints-*.snapshot")
    collection.forget(missing=True)
    assert snapshot.exists()
    collection.forget(more)
    assert not snapshot.exists() and in_catalog(collection, "SELECT count(*) FROM keypoints") == [(4,)]
    assert collection.search(scene(5), by="source") == [] and names(collection.search(query, by="source")) == ["other"]
    collection.undo()
    assert names(collection.search(scene(5), by="source")) == ["private"]


@pytest.mark.parametrize("format", [1, 2])
def test_a_read_only_collection_serves_both(collection, folder, query, tmp_path, format):
    path, options = collection.path, {"prefix": without_privileges()}
    collection.close()
    if format == 1:
        shutil.unpack_archive(ROOT / "tests" / "fixtures" / "format-1.zip", tmp_path / "released")
        path = tmp_path / "released" / "collection"
    before = {each: each.read_bytes() for each in path.iterdir() if each.is_file()}
    for each in [*before, path]:
        each.chmod(0o555)
    calls = ["search", query, "--by", "source"], ["duplicates", "--related"], ["check"]
    results = [process(*words, "--json", "-c", path, **options) for words in calls]
    path.chmod(0o755)
    assert [each.returncode for each in results] == [0, 0, 0], [each.stderr for each in results]
    if format == 2:
        assert [len(json.loads(each.stdout)) for each in results[:2]] == [1, 1]
    assert {each: each.read_bytes() for each in path.iterdir() if each.is_file()} == before


@pytest.mark.parametrize("ending", ["png", "gif"])
def test_a_bulkier_format_is_not_taken_for_the_source(collection, tmp_path, cat, ending):
    (folder := tmp_path / "images").mkdir()
    cat.save(folder / "original.jpg", quality=85)
    os.utime(folder / "original.jpg", (1e9, 1e9))
    with Image.open(folder / "original.jpg") as image:
        image.save(folder / f"converted.{ending}")
    collection.index(folder)
    assert [group.best.name for group in collection.duplicates(related=True)] == ["original.jpg"]
