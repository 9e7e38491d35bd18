"""The audit's methods, each by itself."""

import os

import numpy as np
import pytest
from sklearn.kernel_ridge import KernelRidge

from pixkin.audit import label_noise, outliers
from pixkin.descriptors import Block
from pixkin.factors.projection import unit
from pixkin.labels.split_folders import parts_of


def clusters(sizes, spread=0.7, seed=0):
    rng = np.random.default_rng(seed)
    classes = np.repeat(np.arange(len(sizes)), sizes)
    points = rng.standard_normal((len(sizes), 24))[classes] + spread * rng.standard_normal((len(classes), 24))
    return unit(points.astype(np.float32)), classes


def test_leave_one_out_equals_refitting_without_each_picture():
    points, classes = clusters([8, 9, 10])
    outputs = label_noise.leave_one_out(points, classes)
    # For unit rows, exp(d * (cosine - 1)) is the Gaussian kernel with gamma = d / 2.
    model = KernelRidge(alpha=label_noise._RIDGE, kernel="rbf", gamma=label_noise._KERNEL_DECAY / 2)
    for row in range(len(points)):
        model.fit(np.delete(points, row, 0), np.delete(np.eye(3)[classes], row, 0))
        assert np.allclose(outputs[row], model.predict(points[[row]])[0], atol=1e-4)


@pytest.mark.parametrize("sizes", [[150, 150], [400, 40, 10], [30] * 20])
@pytest.mark.parametrize("in_blocks", [False, True])
def test_wrong_labels_are_found_whole_or_in_blocks(monkeypatch, sizes, in_blocks):
    if in_blocks:
        for name in ("_MOST_AT_ONCE", "_BLOCK", "_CONTEXT"):
            monkeypatch.setattr(label_noise, name, 128)
    points, true = clusters(sizes)
    given = true.copy()
    given[5::40] = (true[5::40] + 1) % len(sizes)
    chance, suggested = label_noise.doubts(points, given)
    assert chance[given == true].max() < min(0.5, chance[given != true].min())
    assert np.mean(chance[given != true] > 0.5) >= (0.75 if in_blocks else 1)
    assert np.array_equal(suggested[given != true], true[given != true])


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("count", [2, 5])
def test_labels_that_pictures_cannot_tell_are_not_doubted(seed, count):
    points, _ = clusters([100] * 4, seed=seed)
    labels = np.random.default_rng(seed).integers(0, count, 400)
    assert (label_noise.doubts(points, labels).chance > 0.5).sum() <= 2


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("share", "shift"), [(0.4, 0), (0.2, 0), (0.4, 0.25)])
def test_right_labels_of_unequal_classes_that_overlap_are_not_doubted(seed, share, shift):
    points, _ = clusters([100] * 3, seed=seed)
    labels = (np.random.default_rng(seed).random(300) < share).astype(int)
    points[:, 0] += shift * labels * points[:, 0].std()
    assert label_noise.doubts(unit(points), labels).chance.max() < 0.5


def test_many_wrong_labels_among_many_classes_are_found():
    points, true = clusters([40] * 25, spread=0.9)
    rng = np.random.default_rng(0)
    given = np.where(wrong := rng.random(1000) < 0.2, (true + rng.integers(1, 25, 1000)) % 25, true)
    doubted = label_noise.doubts(points, given).chance > 0.5
    assert doubted[wrong].mean() > 0.9 and wrong[doubted].mean() > 0.8


def test_a_class_of_leftovers_and_a_class_of_one_are_not_doubted():
    points, classes = clusters([100] * 3)
    classes[::20], classes[7] = 3, 4
    assert label_noise.doubts(points, classes).chance.max() < 0.5


def test_a_kind_that_is_missing_from_the_sample_is_not_odd(monkeypatch):
    monkeypatch.setattr(outliers, "_SAMPLE", 100)
    points, _ = clusters([400, 30, 1], spread=0.2)
    scores = outliers.odd_scores(np.arange(431), points.__getitem__, [Block("all", ("",) * 24, signed=True)])
    assert np.flatnonzero(scores >= 0.5).tolist() == [430]


def ranks(*folders):
    paths = [os.fsencode(os.path.abspath(f"/data/{folder}")) for folder in folders]
    found = parts_of(paths)
    return [found[path].rank if path in found else None for path in paths]


@pytest.mark.parametrize(
    "folders",
    [
        ("train", "val", "test"),
        ("Train/cat", "Validation/cat", "TEST"),
        ("training", "dev", "testing"),
        ("images/train2017", "images/val2017", "images/test2017"),
        ("seg_train/seg_train/sea", "seg_test/seg_test/sea"),
        ("training_set", "valid", "testset"),
        ("TrainData", "Test Images", "hold-out"),
        ("cat/train", "cat/test1"),
        ("train", "val", "test_public"),
        ("train_aug", "val", "test"),
        ("train/test", "test/train", "holdout/train"),
    ],
)
def test_the_parts_of_a_split_in_their_order(folders):
    found = ranks(*folders)
    assert None not in found and found == sorted(set(found))


@pytest.mark.parametrize(
    "folders",
    [
        ("train", "car", "bus"),
        ("train station", "test tubes", "Val Gardena"),
        ("train1", "train2"),
        ("a/train", "b/test"),
        ("trainval", "train_val", "train"),
        ("contest", "strain", "interval"),
    ],
)
def test_folders_that_are_no_split(folders):
    assert set(ranks(*folders)) == {None}
