import csv
import io
import json
import os
import shutil

import pytest
from helpers import fill, picture, process
from PIL import ExifTags, Image


def rows(result):
    header, *lines = (line.split("\t") for line in result.stdout.splitlines())
    return [dict(zip(header, line, strict=True)) for line in lines]


def names(result):
    return [os.path.basename(line) for line in result.stdout.splitlines()]


@pytest.fixture
def trip(cli, tmp_path):
    """0.jpg and 1.jpg state their times of capture, 2.jpg does not, and 3.jpg is a copy of 2.jpg."""
    paths = fill(tmp_path / "trip", range(3))
    for seed, taken in enumerate(["2024:05:31 18:00:07", "2021:01:02 03:04:05"]):
        exif = Image.Exif()
        exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = taken
        picture(seed).save(paths[seed], exif=exif)
    paths.append(shutil.copy(paths[2], tmp_path / "trip" / "3.jpg"))
    cli("index", tmp_path / "trip")
    return paths


def test_the_table_has_the_facts_of_each_file(cli, trip):
    first, _, third, copy = rows(cli("list"))
    listed = cli("list", "--json")
    assert first == {
        "id": str(listed[0]["id"]),
        "taken": "2024-05-31 18:00:07",
        "width": "96",
        "height": "64",
        "bytes": str(trip[0].stat().st_size),
        "label": "",
        "prediction": "",
        "confidence": "",
        "path": str(trip[0]),
    }
    assert third["taken"] == "" and third["id"] == copy["id"]
    assert [item["taken"] for item in listed] == ["2024-05-31T18:00:07", "2021-01-02T03:04:05", None, None]


def test_sorting_and_paging(cli, trip):
    assert names(cli("list", "--paths", "--sort", "taken"))[:2] == ["1.jpg", "0.jpg"]
    page = cli("list", "--paths", "--reverse", "--offset", 1, "--limit", 2)
    assert names(page) == ["2.jpg", "1.jpg"]
    assert page.stderr == "2 to 3 of 4 pictures. For the next, use --offset 3.\n"
    assert "4 pictures in all" in cli("list", "--offset", 9).stderr
    assert cli("list", "-0").stdout_bytes == b"".join(os.fsencode(path) + b"\0" for path in trip)
    assert len(rows(cli("list", "--distinct"))) == 3
    assert "No file is missing" in cli("list", "--missing").stderr
    trip[0].unlink()
    cli("index")
    assert names(cli("list", "--missing", "--paths")) == ["0.jpg"]


def test_an_empty_list_says_why(cli, trip):
    assert names(cli("list", "--paths", "--since", "2021-02", "--until", 2024)) == ["0.jpg"]
    late = cli("list", "--since", 2025)
    assert late.stdout == "" and "no time of capture: 2 of 4" in late.stderr
    assert "taught some classes" in cli("list", "--predicted").stderr
    cli("label", "gull", trip[0])
    assert "No picture has the label gul. The labels are: gull." in cli("list", "--label", "gul").stderr
    assert "has the label" not in cli("list", "--label", "gull", "--name", "1.jpg").stderr
    assert "'*jpg*'" in cli("list", "--name", "jpg").stderr
    assert "year first" in cli("list", "--since", "31/05/2024", status=1).stderr


def test_a_picture_like_no_class_is_not_shown_as_of_one(cli, indexed, samples):
    indexed.label({path: path.parent.name for name in ("cat", "brick") for path in (samples / name).glob("*-0?.jpg")})
    items = indexed.pictures()
    assert {item.prediction and item.prediction.known for item in items} == {None, True, False}
    for row, item in zip(rows(cli("list")), items, strict=True):
        shown = row["label"], row["prediction"], row["confidence"]
        if item.label:
            assert shown == (item.path.parent.name, "", "")
        elif item.prediction.known:
            assert shown == ("", item.prediction.label, f"{item.prediction.confidence:.2f}")
        else:
            assert shown == ("", "(like no class)", "")


def test_every_command_obeys_the_filters(cli, indexed, samples):
    indexed.label({path: path.parent.name for path in samples.glob("*/*-01.jpg")})
    filters = ("--under", samples / "cat", "--name", "*-0[1-4].JPG", "--unlabelled")
    wanted = {str(samples / "cat" / f"cat-0{number}.jpg") for number in (2, 3, 4)}
    for command in (["list"], ["search", samples / "brick" / "brick-01.jpg"], ["classify"], ["classify", samples]):
        assert {each["path"] for each in cli(*command, *filters, "--json")} == wanted
    assert set(cli("suggest", *filters, "--json")) == wanted
    assert {row["path"] for row in csv.DictReader(io.StringIO(cli("export", "tree", *filters).stdout))} == wanted
    assert cli("list", "--branch", "01", "--paths").stdout == cli("tree", "01", "--members").stdout
    assert names(cli("list", "--label", "cat", "--paths")) == ["cat-01.jpg"]
    assert len(names(cli("list", "--label", "cat", "--predicted", "--paths"))) > 1
    for command in ("classify", "suggest"):
        assert "passes the filters" in cli(command, "--name", "none").stderr


def test_duplicates_obey_the_filters(cli, trip):
    assert [group["paths"] for group in cli("duplicates", "--json")] == [list(map(str, trip[2:]))]
    assert cli("duplicates", "--name", "[012].jpg", "--json") == []


def test_a_table_on_stdout_is_utf_8_in_any_locale(cli, trip):
    cli("label", "≥5 mm, 鳥", trip[0])
    result = process("export", "labels", "-", env=os.environ | {"LC_ALL": "C", "PYTHONIOENCODING": "ascii"})
    assert result.stdout == f'path,label\r\n{trip[0]},"≥5 mm, 鳥"\r\n'.encode()
    assert result.stderr == b"Wrote 1 row.\n"
    first, *others = map(json.loads, cli("export", "pictures", "--format", "jsonl").stdout.splitlines())
    assert (first["label"], first["taken"], len(others)) == ("≥5 mm, 鳥", "2024-05-31T18:00:07", 3)


@pytest.mark.parametrize(
    ("arguments", "fix"),
    [
        (["vectors"], ".npy"),
        (["classes", "-"], "a new folder"),
        (["labels", "--json"], "--format jsonl"),
        (["labels", "out.csv", "--format", "jsonl"], "End TARGET with .jsonl"),
    ],
)
def test_a_target_that_does_not_fit_is_refused(arguments, fix):
    result = process("export", *arguments)
    assert (result.returncode, result.stdout) == (2, b"") and fix in result.stderr.decode()
