"""Labels of missing files are learned from, and whoever learns or classifies is told so."""

import shutil

import pytest
from helpers import fill

from pixkin.errors import InputError


def test_they_are_counted_until_they_are_forgotten(collection, cli, tmp_path):
    fill(folder := tmp_path / "p", range(8))
    shutil.copy(folder / "2.jpg", folder / "copy.jpg")
    collection.index(folder)
    collection.label({folder / f"{number}.jpg": "ab"[number % 2] for number in range(6)})
    assert "missing" not in cli("learn").stderr + cli("classify").stderr
    for number in (0, 1, 2, 7):  # a copy still holds the third, and the last has no label
        (folder / f"{number}.jpg").unlink()
    collection.index()
    assert [each.labels_missing for each in (collection.learn(), collection.classes(), collection.info())] == [2] * 3
    for command in ("learn", "classify"):
        assert "2 labels of missing files" in (told := cli(command).stderr) and "forget --missing" in told
    collection.forget(missing=True)
    assert (collection.learn().labels_missing, collection.learn().classes) == (0, {"a": 2, "b": 2})


def test_a_refused_learn_stores_no_settings(collection, tmp_path):
    fill(folder := tmp_path / "p", range(4))
    collection.index(folder)
    with pytest.raises(InputError, match="Nothing has been taught"):
        collection.learn(seed=7)
    collection.label({folder / "0.jpg": "a"})
    folder.rename(tmp_path / "away")
    collection.index()
    with pytest.raises(InputError, match="no image at present"):
        collection.learn(seed=8)
    (tmp_path / "away").rename(folder)
    collection.index()
    assert collection.learn().settings.seed == 0
