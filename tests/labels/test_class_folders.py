import os

import pytest
from helpers import fill

import pixkin
from pixkin.descriptors import get_descriptor
from pixkin.evaluation.dataset import read_dataset
from pixkin.labels.class_folders import class_files
from pixkin.progress import silent


def classes(top, folders):
    """Puts one image in each folder, and returns the class of each, or - for none."""
    paths = [fill(top / folder, [seed])[0] for seed, folder in enumerate(folders.split())]
    found = dict(class_files(os.fsencode(top)))
    return " ".join(found.get(os.fsencode(path), "-") for path in paths)


@pytest.mark.parametrize(
    ("folders", "meant"),
    [
        ("train/a train/b val/a test/b", "a b a b"),
        ("Training/a Training/b Validation/A Testing/b/deep", "A b A b"),
        ("train/a train/b validate/a tests/b heldout/a", "a b a b a"),
        ("train/a train/A test/a", "a A a"),
        ("train/a train/b", "a b"),
        ("train/a train/b test", "a b -"),
        ("train/a train/b test/test valid/images test1/unknown", "a b - - -"),
        ("train/a/images train/b/images val/images", "a b -"),
        ("seg_train/seg_train/a seg_train/seg_train/b seg_test/seg_test/a seg_pred/seg_pred", "a b a -"),
        ("asl_train/a asl_train/b asl_test/a", "a b a"),
        ("training_set/a training_set/b test_set/a single_prediction", "a b a -"),
        ("train/car train/train test/car test/train", "car train car train"),
        ("car train bus", "car train bus"),
        ("car/old car/new train/old train/new", "car car train train"),
        ("control test train", "control test train"),
        ("toy_train/a toy_train/b toy_car/a", "toy_train toy_train toy_car"),
        ("a/train a/test b/train", "a a b"),
        ("train", "train"),
    ],
)
def test_folders_are_read_as_they_are_meant(tmp_path, folders, meant):
    assert classes(tmp_path, folders) == meant


@pytest.mark.parametrize(
    ("folders", "message"),
    [
        ("train test", "no class folders"),
        ("train/images val/images", "no class folders"),
        ("train/a train/b test/a car/a", "but car does not"),
        ("train/a train/b test samples", "but samples does not"),
    ],
)
def test_an_unclear_layout_is_refused(tmp_path, folders, message):
    with pytest.raises(pixkin.PixkinError, match=message):
        classes(tmp_path, folders)


def test_labelling_and_evaluation_pool_the_splits(collection, tmp_path):
    for number, folder in enumerate(["train/a", "train/b", "test/a", "test/b"]):
        fill(tmp_path / "set" / folder, [2 * number, 2 * number + 1])
    collection.index(tmp_path / "set")
    assert collection.label_folders(tmp_path / "set", learn=False).labelled == 8
    assert all(path.parent.name == name for path, name in collection.labels().items())
    data = read_dataset(os.fsencode(tmp_path / "set"), [get_descriptor("spectral")], 3, 0, 1, silent)
    assert sorted(data.names[each] for each in data.classes) == list("aaabbb")
