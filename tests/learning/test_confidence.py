import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from helpers import shared
from hypothesis import given
from hypothesis import strategies as st
from sklearn.neural_network import MLPClassifier

from pixkin.descriptors.neural import unnamed_block
from pixkin.factors.search_space import fit_basis
from pixkin.learning import calibration
from pixkin.learning import pool as pools
from pixkin.learning.confidence import Network
from pixkin.learning.outlook import range_of


def label_first(collection, folders, count):
    chosen = [path for folder in folders for path in sorted(folder.iterdir())[:count]]
    collection.label({path: path.parent.name for path in chosen})
    return chosen


def share_right(predictions):
    return np.mean([each.label == each.path.parent.name for each in predictions])


@pytest.fixture
def corel(collection):
    collection.index(folder := shared("corel1000"))
    return sorted(folder.iterdir())


def test_the_network_agrees_with_scikit_learn():
    rng = np.random.default_rng(0)
    features = rng.normal(size=(60, 4))
    oracle = MLPClassifier((5,), solver="lbfgs", tol=0.1, random_state=0).fit(features, features[:, :3].argmax(axis=1))
    layers = (each for pair in zip(oracle.coefs_, oracle.intercepts_, strict=True) for each in pair)
    network = Network(features.min(axis=0), features.max(axis=0), *layers)
    np.testing.assert_allclose(network.chances(features), oracle.predict_proba(features), atol=1e-9)
    np.testing.assert_array_equal(network.chances(features + 100), network.chances(features + 200))


def test_reach_solves_the_walks_linear_system():
    values = np.random.default_rng(0).random((80, 20), np.float32)
    pool = pools.Pool(values, fit_basis(values, unnamed_block("x", 20)))
    labelled, step, restart = np.arange(80) == 3, pool.transitions.toarray(), pools._RESTARTS[0]
    exact = np.linalg.solve(np.eye(80) - (1 - restart) * step, labelled)
    found = np.exp(pool.neighbourhood(labelled, np.zeros(80, int)).values[:, 0]) - pools._LEAST_REACH
    np.testing.assert_allclose(found / found.sum(), exact / exact.sum(), rtol=0.01)


@given(st.floats(0, 1), st.floats(1, 1000), st.integers(1, 10**6))
def test_the_range_holds_the_expected_share_and_narrows(expected, labels, pictures):
    low, high = range_of(expected, labels, pictures)
    later_low, later_high = range_of(expected, 2 * labels, 2 * pictures)
    assert 0 <= low <= later_low <= expected <= later_high <= high <= 1


def test_the_range_reaches_the_truth_where_the_chances_are_too_high(collection, corel, monkeypatch):
    network = calibration.fitted_network()
    boastful = replace(network, output_bias=network.output_bias + 20 * (np.arange(3) == calibration.RIGHT))
    monkeypatch.setattr(calibration, "fitted_network", lambda: boastful)
    rng = np.random.default_rng(0)
    collection.label({path: kind.name for kind in corel for path in rng.permutation(sorted(kind.iterdir()))[:40]})
    report = collection.learn()
    right = np.mean([each.label == each.path.parent.name for each in collection.classify()])
    assert right < range_of(report.expected, 40, 600)[0]  # the usual range would miss it
    assert report.expected_range[0] <= right < report.expected


def test_one_untaught_class_among_nine_is_unknown_and_is_suggested(collection, corel):
    label_first(collection, [folder for folder in corel if folder.name != "buses"], 10)
    predictions = collection.classify()
    buses = [each for each in predictions if each.path.parent.name == "buses"]
    assert sum(each.known for each in buses) <= 10 and max(each.confidence for each in buses) < 0.8
    assert np.mean([each.known for each in predictions if each not in buses]) > 0.85
    assert "buses" in {path.parent.name for path in collection.suggest(3)}


def test_with_one_class_confidence_falls_with_strangeness(indexed, samples):
    label_first(indexed, [samples / "gravel"], 10)
    predictions = indexed.classify()
    assert np.mean([each.confidence for each in predictions if each.path.parent.name == "gravel"]) > 0.6
    assert np.mean([each.confidence for each in predictions if each.path.parent.name != "gravel"]) < 0.15


def test_the_expected_accuracy_follows_the_true_one(collection, corel):
    for count in (20, 20, 40, 40):
        collection.label({path: path.parent.name for path in collection.suggest(count)})
        report, right = collection.learn(), share_right(collection.classify())
        assert report.expected_range[0] <= right <= report.expected_range[1]
        assert len(collection.labels()) < 40 or abs(report.expected - right) < 0.05
    assert report.expected == collection.classes().expected


def test_classes_that_cannot_be_told_apart_are_named(indexed, samples):
    label_first(indexed, [samples / "retina", samples / "galaxies", samples / "tissue"], 10)
    indexed.label({path: "ab"[number % 2] for number, path in enumerate(sorted((samples / "brick").iterdir())[:16])})
    report = indexed.learn()
    assert report.confused == [("a", "b")] and report.more_labels_help


def test_nothing_is_expected_of_a_collection_that_is_all_labelled(indexed, samples):
    indexed.label_folders(samples)
    report = indexed.learn()
    assert (report.expected, report.expected_range, report.more_labels_help) == (None, None, None)
    assert report.accuracy > 0.95


@pytest.mark.parametrize("mistake", ["cat", "a class of its own"])
def test_a_labelled_image_is_classified_as_if_it_had_no_label(indexed, samples, mistake):
    label_first(indexed, sorted(samples.iterdir()), 8)
    indexed.label({(planted := samples / "brick" / "brick-20.jpg"): mistake})
    for image in (planted, planted.read_bytes()):
        assert indexed.classify(image)[0].label == "brick"


def test_the_only_label_confirms_nothing(indexed, samples):
    (only,) = label_first(indexed, [samples / "cat"], 1)
    (found,) = indexed.classify(only)
    assert (found.known, found.confidence) == (False, 0)


@pytest.mark.parametrize("count", [3, 20])
def test_a_batch_of_one_class_does_not_need_the_labelled_folder(collection, tmp_path, count):
    folders = sorted(shared("neu").iterdir())
    for folder in folders:
        (tmp_path / "taught" / folder.name).mkdir(parents=True)
        for path in sorted(folder.iterdir())[:: 150 // count][:count]:
            shutil.copy(path, tmp_path / "taught" / folder.name)
    batch = tmp_path / "batch" / folders[2].name
    batch.mkdir(parents=True)
    for path in sorted(folders[2].iterdir())[150:]:
        shutil.copy(path, batch)
    collection.index([tmp_path / "taught", batch])
    collection.label_folders(tmp_path / "taught")
    before = collection.classify()
    (tmp_path / "taught").rename(tmp_path / "away")
    collection.index()
    after = collection.classify()
    assert min(share_right(before), share_right(after)) > 0.9
    assert np.mean([each.known for each in after]) > np.mean([each.known for each in before]) - 0.05


def copied(paths, folder):
    folder.mkdir(parents=True)
    return [Path(shutil.copy(path, folder)) for path in paths]


def test_a_rare_class_does_not_take_in_whatever_is_unusual(collection, tmp_path):
    sizes = {"dinosaurs": 100, "buses": 2, "horses": 2, "flowers": 2}
    paths = {
        name: copied(sorted((shared("corel1000") / name).iterdir())[:size], tmp_path / "all" / name)
        for name, size in sizes.items()
    }
    collection.index(tmp_path / "all")
    collection.label(dict.fromkeys(paths["dinosaurs"][:15], "dinosaurs") | {paths["buses"][0]: "buses"})
    confidence = [each.confidence for each in collection.classify(paths["horses"] + paths["flowers"])]
    assert max(confidence) < 0.9 and np.mean(confidence) < 0.7


def test_labels_that_a_coin_decided_promise_nothing(collection):
    collection.index([shared("corel1000") / name for name in ("buses", "horses")])
    for _ in range(3):
        collection.label({path: ("even", "odd")[int(path.stem) % 2] for path in collection.suggest(10)})
    assert collection.learn().expected < 0.7
    assert max(each.confidence for each in collection.classify()) < 0.9
