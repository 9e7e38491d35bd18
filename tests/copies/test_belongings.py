"""A file is not spare if a companion, a label or its place in a data set would go with it."""

import os

import pytest
from helpers import picture


@pytest.fixture
def spare(collection, tmp_path, cat):
    """Writes files, the oldest first, and returns the spare ones. A name with "small" is a reduced copy."""
    top = tmp_path / "images"

    def run(*images, files=None, labels=None):
        for age, name in enumerate(images):
            (top / name).parent.mkdir(parents=True, exist_ok=True)
            (picture(age) if "other" in name else cat.reduce(1 + ("small" in name))).save(top / name)
            os.utime(top / name, (1e9 + 10 * age,) * 2)
        for name, text in (files or {}).items():
            (top / name).parent.mkdir(parents=True, exist_ok=True)
            (top / name).write_text(text)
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
    assert spare("best.png", "small.jpg", files={companion: "own", "best.xmp": "its"}) == []
    assert last_words(collection) == f"has the companion file {companion}"
    assert spare(files={"best.xmp": "own"}) == ["small.jpg"]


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
        ("set/images/day/b.png", "set/labels/day/b.txt"),
        ("set/JPEGImages/b.png", "set/Annotations/b.xml"),
    ],
)
def test_whose_a_companion_is(spare, image, companion):
    assert spare("a.png", image, files={companion: "1", "notes.txt": "2"}) == ["a.png"]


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
    monkeypatch.setattr("pixkin.copies.companions._Listing", refuse)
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
