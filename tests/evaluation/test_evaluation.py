import os
import shutil

import numpy as np
import pytest
from helpers import fill
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import wasserstein_distance_nd
from skimage.color import rgb2lab
from sklearn.metrics import average_precision_score

import pixkin
from pixkin.descriptors import get_descriptor
from pixkin.evaluation import measures
from pixkin.evaluation.dataset import read_dataset
from pixkin.evaluation.earth_mover import earth_mover_distances, lab_of
from pixkin.evaluation.methods import Pixkin
from pixkin.factors.hyperparameters import Settings
from pixkin.progress import silent


def test_the_papers_figures_by_hand():
    relevant = np.array([[1, 0, 1, 0, 1], [1, 1, 0, 0, 0]], bool)
    np.testing.assert_allclose(measures.weighted_precision(relevant), [(1 + 1 / 2 + 2 / 3) / 3, 1], 1e-6)
    np.testing.assert_allclose(measures.average_rank(relevant), [3, 1.5])
    assert measures.calibration_error(np.array([0.95, 0.95, 0.2]), np.array([True, False, False])) == pytest.approx(
        1.1 / 3
    )


@given(st.lists(st.booleans(), min_size=2, max_size=40).filter(any))
def test_average_precision_matches_scikit_learn(relevant):
    expected = average_precision_score(relevant, -np.arange(len(relevant)))
    assert measures.average_precision(np.array([relevant]))[0] == pytest.approx(expected, 1e-5)


@given(st.integers(0, 10**6))
def test_the_earth_movers_distance_matches_scipy(seed):
    rng = np.random.default_rng(seed)
    table = rng.integers(0, 6, (2, 8, 4)).astype(float)
    table[:, 0, 0] += 1
    table[..., 0] /= table[..., 0].sum(axis=1, keepdims=True)
    expected = wasserstein_distance_nd(table[0, :, 1:], table[1, :, 1:], table[0, :, 0], table[1, :, 0])
    assert earth_mover_distances(table.reshape(2, -1))[0, 1] == pytest.approx(expected, 1e-5)


def test_it_runs_what_users_run(indexed, samples):
    descriptor = get_descriptor("spectral")
    data = read_dataset(os.fsencode(samples), [descriptor], 100, 0, None, silent)
    method, labelled = Pixkin(descriptor, data.values["spectral"], Settings()), data.draw(2, np.random.default_rng(0))
    outcome = method.taught(labelled, data.classes[labelled])
    indexed.label({data.paths[image]: data.names[data.classes[image]] for image in labelled})
    expected = {path: data.names[number] for path, number in zip(data.paths, outcome.predicted, strict=True)}
    assert indexed.labels() | {each.path: each.label for each in indexed.classify()} == expected
    ranked = {data.paths[image] for image in outcome.rankings(np.array([5]))[0, :40]}
    assert {match.path for match in indexed.search(data.paths[5].read_bytes(), k=40, by="class")} == ranked


def test_classes_that_mean_nothing_score_at_chance(samples, tmp_path):
    for path, name in zip(
        sorted(samples.rglob("*.jpg")), np.random.default_rng(0).choice(list("abcd"), 240), strict=True
    ):
        (tmp_path / name).mkdir(exist_ok=True)
        shutil.copy(path, tmp_path / name)
    result = pixkin.evaluate(tmp_path, labels=[20], splits=3, baselines=False)
    assert result.score().accuracy.mean < 0.35
    assert result.rankings[0].precision_at[1] < 0.4


def test_the_command_compares_and_reports(cli, samples, tmp_path, decodes):
    top = tmp_path / "set"
    for name, source in (("<b>$x$", "cat"), ("brick", "brick"), ("mixed", "cat")):
        shutil.copytree(samples / source, top / name)
    fill(top / "lonely", [1])
    options = ["--descriptor", "spectral", "--descriptor", "spectral-165", "--labels", "2,4", "--splits", 2]
    result = cli("evaluate", top, *options, "--out", tmp_path / "report.html", "--json")
    assert len(decodes) == 73
    assert (len(result["scores"]), result["images"], len(result["failed"])) == (14, 72, 1)
    assert np.sum(result["scores"][1]["confusion"], axis=1).tolist() == [40] * 3
    page = (tmp_path / "report.html").read_text()
    assert page.count("data:image/png") == 6 and "data:image/jpeg" in page
    assert "<b>$x$" not in page and "&lt;b&gt;$x$" in page and "://" not in page
    (tmp_path / "mine.html").write_text("mine")
    assert "not one of pixkin's" in cli("evaluate", top, "--out", tmp_path / "mine.html", status=1).stderr


def test_a_folder_without_classes_is_explained(samples):
    with pytest.raises(pixkin.PixkinError, match="two or more subfolders"):
        pixkin.evaluate(samples / "cat")


def test_lab_matches_scikit_image():
    greys = np.repeat(np.arange(256, dtype=np.uint8)[:, None], 3, axis=1)
    colours = np.vstack([greys, np.random.default_rng(0).integers(0, 256, (1000, 3), np.uint8)])
    np.testing.assert_allclose(lab_of(colours), rgb2lab(colours), atol=1e-9)
