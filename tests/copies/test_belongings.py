"""A file is not spare if a companion, a label or its place in a data set would go with it."""

import os

import numpy as np
import pytest
import tifffile
from helpers import picture, require_module
from PIL import Image


@pytest.fixture
def spare(collection, tmp_path, cat):
    """Writes files, the oldest first, and returns the spare ones. A name with "small" is a reduced copy.

    Of the further `files`, a text is written and a picture is saved.
    """
    top = tmp_path / "images"

    def run(*images, files=None, labels=None):
        for age, name in enumerate(images):
            (top / name).parent.mkdir(parents=True, exist_ok=True)
            (picture(age) if "other" in name else cat.reduce(1 + ("small" in name))).save(top / name)
            os.utime(top / name, (1e9 + 10 * age,) * 2)
        for name, text in (files or {}).items():
            (top / name).parent.mkdir(parents=True, exist_ok=True)
            (top / name).write_text(text) if isinstance(text, str) else text.save(top / name)
        collection.index(top)
        if labels:
            collection.duplicates()
            collection.label({top / name: label for name, label in labels.items()}, learn=False)
        listed = collection.spare()
        assert {each.path for group in collection.duplicates() for each in group.members if each.spare} == set(listed)
        return sorted(path.relative_to(top).as_posix() for path in listed)

    return run


def last_words(collection):
    return collection.duplicates()[-1].members[-1].differences[-1]


@pytest.mark.parametrize(
    "companion",
    [
        "small.xmp",
        "small.jpg.xmp",
        "SMALL.AAE",
        "Small.MOV",
        "small.jgw",
        "small.txt",
        "small.JPG.supplemental-metadata.json",
    ],
)
def test_a_near_copy_with_a_companion_is_kept(spare, collection, companion):
    assert spare("best.png", "small.jpg", files={companion: "own", "best.pp3": "its"}) == []
    assert last_words(collection) == f"has the companion file {companion}"
    assert spare(files={"best.pp3": "own"}) == ["small.jpg"]


def test_of_exact_copies_the_one_with_a_companion_stays(spare, collection, tmp_path):
    assert spare("a/x.png", "b/x.png", "c/x.png", files={"c/x.xmp": "1"}) == ["a/x.png", "b/x.png"]
    assert collection.duplicates(related=True)[0].paths == collection.duplicates()[0].paths
    assert [path.parent.name for path in collection.spare(keep_under=tmp_path / "images" / "a")] == ["b"]
    assert spare(files={"a/x.xmp": "2", "b/x.xmp": "1"}) == ["c/x.png"]


@pytest.mark.parametrize(
    ("image", "companion"),
    [
        ("a.1.png", "a.1.txt"),
        ("b(1).png", "b.png(1).json"),
        ("b(1).png", "b.png.supplemental-metadata(1).json"),
        (f"{'b' * 50}.png", f"{'b' * 46}.json"),
        ("PXL_1.MP.png", "PXL_1.MP"),
        ("b.png", "b_01.png.xmp"),
        ("IMG_1234.PNG", "IMG_O1234.AAE"),
        ("IMG_1.PNG", "IMG_1_HEVC.MOV"),
        ("b-edited.png", "b.png.json"),
        ("set/IMAGES/b.png", "set/ANNOTATIONS/b.xml"),
        ("set/image_2/b.png", "set/label_2/b.txt"),
        ("set/frames/b.png", "set/boxes/b.json"),
        ("set/images/day/b.png", "set/labels/day/b.txt"),
        ("set/JPEGImages/b.png", "set/Annotations/b.xml"),
    ],
)
def test_whose_a_companion_is(spare, image, companion):
    assert spare("a.png", image, files={companion: "1", "notes.txt": "2"}) == ["a.png"]


@pytest.mark.parametrize(
    ("name", "text", "belongs"),
    [
        ("2020.07.14 holiday.mp4", "1", False),
        ("2020.png:Zone.Identifier", "1", False),
        ("2020_1234.mov", "1", False),
        ("2020.mov", "", False),
        ("2020.txt", "", True),
    ],
)
def test_what_only_looks_like_a_companion(spare, name, text, belongs):
    assert spare("a.png", "2020.png", files={name: text}) == ["a.png" if belongs else "2020.png"]


def test_a_companion_is_said_to_differ_from_the_bests(spare, collection):
    assert spare("a/x.png", "b/x.png", files={"a/x.xmp": "1", "b/x.xmp": "2"}) == []
    assert last_words(collection) == "its companion file x.xmp differs from the best's"


def mask(at):
    (image := Image.new("L", (200, 150))).paste(255, (at, at, 2 * at, 2 * at))
    return image


LAYOUTS = [
    ("images/{}.jpg", "masks/{}.png"),
    ("images/{}.png", "masks/{}.jpg"),
    ("left/train/{}.png", "right/train/{}.png"),
    ("JPEGImages/{}.jpg", "SegmentationClass/{}_mask.png"),
    ("{}.jpg", "{}_mask.png"),
]


@pytest.mark.parametrize(("photo", "drawn"), LAYOUTS)
def test_equal_masks_of_different_photos_stay(spare, photo, drawn):
    photos = {photo.format(number): picture(number) for number in range(5)}
    assert spare(files=photos | {drawn.format(at): mask(size) for at, size in enumerate([0, 0, 0, 30, 30])}) == []


@pytest.mark.parametrize(("photo", "drawn"), LAYOUTS)
def test_a_photo_goes_only_with_its_mask(spare, photo, drawn):
    masks = {drawn.format(2): mask(30), drawn.format(3): mask(50), drawn.format(4): mask(30)}
    photos = map(photo.format, (1, 2, 3, 4))
    assert spare(*photos, files=masks) == sorted([photo.format(1), photo.format(4), drawn.format(4)])


def test_masks_outside_the_indexed_folder_count(spare, tmp_path):
    (tmp_path / "masks").mkdir()
    mask(30).save(tmp_path / "masks" / "b.png")
    assert spare("a.png", "b.png") == ["a.png"]


def test_an_annotation_that_two_folders_could_own_keeps_both(spare):
    assert spare("originals/a.png", "images/a.png", files={"labels/a.txt": "1"}) == []


def test_backups_and_other_cameras_can_be_cleared(spare):
    others = {
        "nikon/IMG_1.png": picture(1),
        "nikon/IMG_1.xmp": "1",
        "canon/IMG_2.png": picture(2),
        "clips/IMG_1.MOV": "1",
    }
    copies = ["2020/IMG_1.png", "2020/IMG_2.png", "export/IMG_1.bmp"]
    assert spare("2019/IMG_1.png", *copies, files=others) == copies


def test_a_raw_file_and_its_jpeg_stay_in_one_folder(spare, tmp_path):
    tags = [(50706, "B", 4, (1, 4, 0, 0)), (33421, "H", 2, (2, 2)), (33422, "B", 4, (0, 1, 1, 2)), (50708, "s", 0, "A")]
    for age, folder in enumerate("yx"):
        (path := tmp_path / "images" / folder / "I.dng").parent.mkdir(parents=True)
        samples = np.asarray(picture(1).convert("L"), np.uint16) * 200
        tifffile.imwrite(path, samples, photometric=32803, metadata=None, extratags=tags)
        os.utime(path, (1e9 + 10 * age,) * 2)
    require_module("rawpy")
    assert spare("x/I.jpg", "y/I.jpg") == ["x/I.dng", "x/I.jpg"]
    assert spare(files={"x/I.jpg.xmp": "1"}) == ["y/I.dng", "y/I.jpg"]
    assert spare(files={"y/I.dng.xmp": "2"}) == []


def test_the_target_of_a_link_stays(spare, tmp_path):
    (album := tmp_path / "images" / "album").mkdir(parents=True)
    for name in ("b.png", "small.jpg"):
        (album / f"link to {name}").symlink_to(f"../{name}")
    assert spare("a.png", "b.png", "small.jpg") == ["a.png"]


def test_a_folder_is_listed_once(spare, collection, monkeypatch):
    assert len(spare(*(f"{number}.png" for number in range(5)))) == 4
    listed, scandir = [], os.scandir
    monkeypatch.setattr(os, "scandir", lambda path: listed.append(path) or scandir(path))
    collection.spare()
    assert len(listed) == len(set(listed)) > 0


def test_nothing_is_spare_in_a_folder_that_cannot_be_listed(spare, collection, monkeypatch):
    def refuse(path):
        raise PermissionError(path)

    assert spare("a.png", "b.png") == ["b.png"]
    monkeypatch.setattr("pixkin.copies.companions.Namesakes", refuse)
    assert collection.spare() == [] and last_words(collection) == "may have a companion file"


def test_a_label_that_the_best_lacks_or_contradicts_is_kept(spare, collection):
    assert spare("best.png", "small.jpg", labels={"small.jpg": "cat"}) == []
    assert last_words(collection) == "is labelled cat while the best is not"
    assert spare(labels={"best.png": "lynx"}) == []
    assert last_words(collection) == "is labelled cat while the best is labelled lynx"
    assert spare(labels={"best.png": "cat"}) == ["small.jpg"]


def test_each_class_folder_keeps_its_copy(spare, collection):
    files = "loose/a.png", "Tiger/a.png", "cat/a.png", "Tiger/b.png", "Tiger/other.png"
    assert spare(*files, labels={"cat/a.png": "cat", "Tiger/other.png": "tiger"}) == ["Tiger/b.png", "loose/a.png"]
    group = collection.duplicates()[0]
    assert group.best.parent.name == "cat" and group.members[1].differences[-1] == "is in Tiger while the best is not"


def test_each_folder_of_a_split_keeps_its_copy(spare):
    files = "loose.png", "train/cat/a.png", "train/cat/b.png", "train/lynx/a.png", "test/a.png", "val/small.jpg"
    assert spare(*files) == ["loose.png", "train/cat/b.png"]


def test_a_folder_called_train_is_no_split(spare):
    assert spare("bus/a.png", "train/a.png") == ["train/a.png"]
