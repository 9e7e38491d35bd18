"""The audit from end to end, on the demo's pictures with faults planted among them."""

import csv
import os
import shutil

import numpy as np
import pytest
from bs4 import BeautifulSoup
from helpers import fill, not_on_windows, scene
from PIL import Image, ImageFilter, ImageOps

import pixkin
from pixkin.errors import InputError

FAULTS = ["blurred", "dark", "bright", "blank"]
SOFT = {"cat-01.jpg", "cat-07.jpg", "cat-15.jpg"}
SPOIL = {
    "blurred": lambda image: image.filter(ImageFilter.GaussianBlur(5)),
    "dark": lambda image: image.point(lambda level: level // 10),
    "bright": lambda image: image.point(lambda level: 230 + level // 10),
    "blank": lambda image: Image.new("RGB", image.size, "teal"),
}


@pytest.fixture
def folder(samples, tmp_path):
    """The demo's pictures, less three of the cat that are mostly out of focus."""
    return shutil.copytree(samples, tmp_path / "pictures", ignore=shutil.ignore_patterns(*SOFT))


def spoil(path, kind, target=None):
    with Image.open(path) as image:
        SPOIL[kind](image.convert("RGB")).save(target or path, quality=90)
    return target or path


def named(findings):
    return {(each.path, each.kind) for each in findings}


def test_a_clean_collection_has_next_to_nothing(indexed, samples):
    indexed.label_folders(samples, learn=False)
    found = indexed.audit()
    assert len([each for each in found if each.path.name not in SOFT]) <= 2 and found.pictures == 240
    assert list(found.unchecked) == ["leak"]


@pytest.mark.parametrize("descriptor", ["spectral", "spectral-165"])
def test_spoilt_pictures_are_found_without_labels(folder, tmp_path, descriptor):
    planted = {(spoil(folder / "cat" / f"cat-0{n}.jpg", kind), kind) for n, kind in enumerate(FAULTS, 2)}
    with pixkin.Collection(tmp_path / "c", descriptor) as pictures:
        pictures.index(folder)
        assert named(pictures.audit(kinds=FAULTS)) == planted
        assert not {each.path for each in pictures.audit(kinds="odd")} & {path for path, _ in planted}
        assert [each.kind for each in pictures.audit(name="cat-03.jpg")] == ["dark"]
        assert not pictures.audit(kinds=FAULTS, under=folder / "brick")


@pytest.mark.parametrize("kind", ["blurred", "dark", "bright"])
def test_what_the_whole_collection_is_like_is_no_fault(collection, folder, kind):
    for path in (folder / "gravel").iterdir():
        spoil(path, kind)
    collection.index(folder / "gravel")
    assert not collection.audit(kinds=FAULTS)


def test_a_large_folder_of_night_shots_is_no_fault(collection, folder):
    (folder / "night").mkdir()
    for path in sorted(folder.glob("*/*.jpg"))[::4]:
        spoil(path, "dark", folder / "night" / path.name)
    stray = spoil(folder / "cat" / "cat-02.jpg", "dark")
    collection.index(folder)
    assert named(collection.audit(kinds="dark")) == {(stray, "dark")}


def test_a_picture_that_is_far_darker_than_its_dark_folder_is_dark(collection, folder):
    (folder / "dusk").mkdir()
    for number, path in enumerate(sorted(folder.glob("*/*.jpg"))[::4]):
        grey = ImageOps.autocontrast(Image.open(path).convert("L"))
        grey.point([level // (5 if number else 25) for level in range(256)]).save(folder / "dusk" / f"{number}.png")
    collection.index(folder)
    assert named(collection.audit(kinds="dark")) == {(folder / "dusk" / "0.png", "dark")}


def test_a_pale_picture_that_is_flatter_than_its_exposure_explains_is_blank(collection, folder):
    Image.linear_gradient("L").point(lambda level: 225 + level // 86).save(path := folder / "cat" / "pale.png")
    collection.index(folder)
    assert named(collection.audit(kinds=FAULTS)) == {(path, "blank")}


def test_a_deep_colour_is_not_dark(collection, folder):
    red = Image.open(path := folder / "gravel" / "gravel-01.jpg").convert("L")
    Image.merge("RGB", [red, *[Image.new("L", red.size)] * 2]).save(path)
    collection.index(folder)
    assert not collection.audit(kinds="dark")


def test_a_suspect_that_has_gone_is_skipped_and_not_accused(collection, folder):
    path = spoil(folder / "cat" / "cat-04.jpg", "dark")
    collection.index(folder)
    path.unlink()
    found = collection.audit(kinds=FAULTS)
    assert not found and [each.path for each in found.skipped] == [path]


def test_a_stranger_is_the_oddest(collection, folder):
    shutil.copy(folder / "cat" / "cat-04.jpg", stranger := folder / "brick" / "stranger.jpg")
    collection.index(folder / "brick", folder / "grass")
    assert collection.audit(kinds="odd")[0].path == stranger


def test_wrong_labels_come_with_the_right_ones(indexed, samples):
    indexed.label_folders(samples, learn=False)
    wrong = {samples / "cat" / "cat-03.jpg": "brick", samples / "grass" / "grass-07.jpg": "cat"}
    indexed.label(wrong, learn=False)
    found = indexed.audit(kinds="mislabelled")
    assert {each.path: (each.label, each.suggested) for each in found} == {
        path: (label, path.parent.name) for path, label in wrong.items()
    }
    everything = indexed.audit(kinds="mislabelled", min_score=0)
    assert everything[:2] == found and len(everything) > 200
    assert [each.score for each in everything] == sorted((each.score for each in everything), reverse=True)


def test_copies_with_different_labels(collection, folder):
    original, twin = folder / "cat" / "cat-04.jpg", folder / "grass" / "grass-01.jpg"
    Image.open(original).save(copy := folder / "brick" / "copy.jpg", quality=60)
    shutil.copy(twin, folder / "cat" / "twin.jpg")
    collection.index(folder)
    collection.label_folders(folder, learn=False)
    exact, near = collection.audit(kinds="conflict")
    assert {exact.path, exact.other} == {twin, folder / "cat" / "twin.jpg"}
    assert (near.path, near.other, near.label, near.suggested) == (copy, original, "brick", "cat")
    assert original not in {each.path for each in collection.audit()}


def test_leaks_of_exact_copies_near_ones_and_crops(collection, samples, tmp_path):
    train, valid = tmp_path / "set" / "Training" / "a", tmp_path / "set" / "valid" / "a"
    fill(train, range(5))
    fill(valid, range(5, 8))
    shutil.copy(train / "0.jpg", valid / "same.jpg")
    shutil.copy(train / "1.jpg", train / "within.jpg")
    for name in ("cat", "brick"):
        shutil.copy(samples / name / f"{name}-01.jpg", train / f"{name}.jpg")
    Image.open(train / "brick.jpg").save(valid / "near.jpg", quality=60)
    whole = Image.open(train / "cat.jpg")
    whole.crop((0, 0, whole.width * 3 // 4, whole.height * 3 // 4)).save(valid / "crop.jpg", quality=95)
    collection.index(tmp_path / "set")
    expected = [("same.jpg", "0.jpg"), ("near.jpg", "brick.jpg"), ("crop.jpg", "cat.jpg")]
    for filters in ({}, {"under": valid}, {"under": train}):
        found = collection.audit(kinds="leak", **filters)
        assert [(each.path, each.other) for each in found] == [(valid / a, train / b) for a, b in expected]


def test_leaks_of_cutout_cutmix_and_overlapping_tiles(collection, tmp_path):
    blanked, mixed, patched, wide = scene(0), scene(1), scene(2), scene(3, (600, 400))
    blanked.paste("black", (60, 40, 230, 160))
    mixed.paste(scene(8).crop((0, 0, 150, 200)))
    (stranger := scene(9)).paste(patched.crop((0, 0, 110, 90)))
    sets = {
        "train": [scene(0), scene(1), wide.crop((0, 0, 200, 200)), patched],
        "test": [blanked, mixed, wide.crop((100, 0, 300, 200)), stranger, wide.crop((100, 100, 300, 300))],
    }
    for part, images in sets.items():
        (tmp_path / "set" / part).mkdir(parents=True)
        for number, image in enumerate(images):
            image.save(tmp_path / "set" / part / f"{number}.jpg", quality=90)
    collection.index(tmp_path / "set")
    found = collection.audit(kinds="leak")
    assert pairs(found, tmp_path / "set") == [(f"test/{n}.jpg", f"train/{n}.jpg") for n in range(3)]
    assert found[0].reason == "in test, and shares a large part with one in train"
    assert not collection.duplicates(related=True)


def pairs(findings, top):
    return [(each.path.relative_to(top).as_posix(), each.other.relative_to(top).as_posix()) for each in findings]


@not_on_windows
@pytest.mark.parametrize("link", [os.link, os.symlink])
@pytest.mark.parametrize("home", ["set/train", "set/test", "set/pool", "elsewhere"])
def test_leaks_that_are_links(collection, tmp_path, link, home):
    top, home = tmp_path / "set", tmp_path / home
    fill(home, range(3))
    for folder in {top / "train", top / "test"} - {home}:
        folder.mkdir(parents=True)
        for number in range(3):
            link(home / f"{number}.jpg", folder / f"{number}.jpg")
    fill(top / "train", [3])
    fill(top / "test", [4])
    collection.index(top)
    expected = [(f"test/{number}.jpg", f"train/{number}.jpg") for number in range(3)]
    for filters in ({}, {"under": top / "test"}, {"under": top / "train"}):
        assert pairs(collection.audit(kinds="leak", **filters), top) == expected
    assert pairs(collection.audit(kinds="leak", name="1.jpg"), top) == expected[1:2]


@not_on_windows
def test_a_linked_folder_leaks_and_a_loop_or_an_excluded_link_does_not(collection, tmp_path):
    top = tmp_path / "set"
    fill(top / "train", [0])
    fill(top / "val", [1])
    (top / "test").symlink_to("val")
    (top / "train" / "up").symlink_to("..")
    (top / "val" / "old.jpg").symlink_to("../train/0.jpg")
    for own, other in ("ab", "ba"):
        (top / own).mkdir()
        (top / own / "other").symlink_to(f"../{other}")
    collection.index(top, exclude="old.jpg")
    assert pairs(collection.audit(kinds="leak"), top) == [("test/1.jpg", "val/1.jpg")]


def test_a_file_that_is_linked_into_two_classes_is_a_conflict(collection, tmp_path):
    top = tmp_path / "set"
    fill(top / "a", range(3))
    fill(top / "b", range(3, 6))
    os.link(top / "a" / "0.jpg", top / "b" / "0.jpg")
    collection.index(top)
    collection.label_folders(top, learn=False)
    assert pairs(collection.audit(kinds="conflict"), top) == [("b/0.jpg", "a/0.jpg")]


def test_each_folder_beside_a_split_is_compared_or_named(cli, tmp_path):
    top = tmp_path / "set"
    for name, seeds in {"train": [0], "val": [1], "train_aug": [2], "test_public": [0, 2], "extra/a": [1]}.items():
        fill(top / name, seeds)
    cli("index", top)
    result = cli("audit", "--kind", "leak", "--paths", "--report", tmp_path / "a.html")
    assert result.stdout.splitlines() == [str(top / "test_public" / name) for name in ("0.jpg", "2.jpg")]
    assert f"Not checked for leak: {top / 'extra'}," in result.stderr
    assert str(top / "extra") in (tmp_path / "a.html").read_text("utf-8")


def test_the_report_shows_the_folders_in_which_a_pair_differs(collection, tmp_path):
    for part in "train", "test":
        fill(tmp_path / "set" / part / "bus" / "red", [0])
    collection.index(tmp_path / "set")
    collection.audit(kinds="leak", report=tmp_path / "a.html")
    page = BeautifulSoup((tmp_path / "a.html").read_text("utf-8"), "html.parser")
    shown = [each.text for each in page.select("figcaption")]
    assert shown == [os.path.join(part, "bus", "red", "0.jpg") for part in ("test", "train")]


def test_files_that_index_could_not_read_are_named(collection, tmp_path):
    fill(tmp_path / "set" / "a", range(2))
    fill(tmp_path / "set" / "b", [2])
    (cut := tmp_path / "set" / "a" / "0.jpg").write_bytes(cut.read_bytes()[:300])
    collection.index(tmp_path / "set")
    for filters in ({}, {"under": cut.parent}, {"name": "0.*"}):
        found = collection.audit(kinds="blank", report=tmp_path / "a.html", **filters)
        assert [each.path for each in found.skipped] == [cut]
        assert str(cut) in (tmp_path / "a.html").read_text("utf-8")
    assert not collection.audit(under=tmp_path / "set" / "b").skipped


@pytest.mark.parametrize("count", [0, 1, 2, 31])
def test_tiny_and_uniform_collections(collection, tmp_path, count):
    (images := tmp_path / "images").mkdir()
    for number in range(count):
        Image.new("RGB", (3 + number, 1 + number), "black").save(images / f"{number}.png")
    collection.index(images)
    collection.label({path: "ab"[int(path.stem) % 2] for path in images.iterdir()}, learn=False)
    assert [each.kind for each in collection.audit() if each.kind != "conflict"] == ["blank"] * count


@pytest.mark.parametrize(
    "arguments", [{"kinds": "blurry"}, {"kinds": []}, {"kinds": 3}, {"min_score": np.nan}, {"report": "a.png"}]
)
def test_bad_arguments(indexed, arguments):
    with pytest.raises(InputError):
        indexed.audit(**arguments)


@not_on_windows
def test_the_report_holds_its_pictures_and_keeps_names_as_text(collection, folder, tmp_path):
    name = '"><script>alert(1)<x y=\udcff.jpg'
    spoil(folder / "cat" / "cat-04.jpg", "dark", folder / "cat" / name)
    collection.index(folder)
    collection.label_folders(folder, learn=False)
    collection.rename_label("brick", "<i>wall</i>", learn=False)
    collection.label({folder / "cat" / "cat-02.jpg": "<i>wall</i>"}, learn=False)
    found = collection.audit(kinds=["dark", "mislabelled"], report=tmp_path / "audit.html")
    page = BeautifulSoup((tmp_path / "audit.html").read_text("utf-8"), "html.parser")
    assert not page.select("script, i, x, link") and "<script>" in page.text and "<i>wall</i>" in page.text
    assert [each["src"][:27] for each in page.select("img")] == ["data:image/jpeg;base64,/9j/"] * len(found)
    assert len(found) == 2 and os.stat(tmp_path / "audit.html").st_mode & 0o077 == 0


def test_a_report_replaces_only_an_earlier_one(indexed, tmp_path):
    for _ in range(2):
        indexed.audit(kinds="blank", report=tmp_path / "audit.html")
    (own := tmp_path / "own.html").write_text("mine")
    with pytest.raises(InputError, match="not replaced"):
        indexed.audit(report=own)
    assert own.read_text() == "mine"


def test_the_commands(cli, folder, tmp_path):
    path = spoil(folder / "cat" / "cat-04.jpg", "blank")
    cli("index", folder)
    result = cli("audit", "--kind", "blank", "--kind", "mislabelled", "--report", tmp_path / "a.html")
    assert result.stdout.splitlines()[1].split("\t")[:3] == ["blank", "1.00", str(path)]
    assert "1 finding in 237 pictures: 1 blank." in result.stderr and "Not checked for mislabelled" in result.stderr
    assert [each["path"] for each in cli("audit", "--kind", "blank", "--json")] == [str(path)]
    assert cli("audit", "--kind", "blank", "-0").stdout == f"{path}\0"
    rows = csv.DictReader(cli("export", "audit").stdout.splitlines())
    assert ("blank", str(path)) in [(row["kind"], row["path"]) for row in rows]
