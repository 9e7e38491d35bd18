import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import subspace_angles
from scipy.spatial.distance import cdist
from sklearn import datasets
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from pixkin import OptimalFactorAnalysis, PixkinError
from pixkin.factors.annealing import Annealing
from pixkin.factors.metrics import METRICS
from pixkin.factors.objectives import OBJECTIVES, Objective


def problem(seed=0):
    rng = np.random.default_rng(seed)
    classes = np.repeat([0, 1, 2], [4, 7, 10])
    return rng.normal(size=(4, 6)), rng.normal(size=(21, 6)) + rng.normal(size=(3, 6))[classes], classes


@parametrize_with_checks([OptimalFactorAnalysis(max_iter=3), OptimalFactorAnalysis(2, "euclidean", max_iter=3)])
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("neighbours", [1, 3])
@pytest.mark.parametrize("metric", METRICS)
def test_the_printed_objective_is_equations_4_and_5(metric, neighbours):
    matrix, samples, classes = problem()
    distances = cdist(samples @ matrix.T, samples @ matrix.T, metric)
    squares = (np.arccos((1 - distances).clip(-1, 1)) if metric == "correlation" else distances) ** 2
    ratios = np.array(
        [
            np.sort(row[classes != own])[:neighbours].mean() / np.sort(row[classes == own])[1 : neighbours + 1].mean()
            for row, own in zip(squares, classes, strict=True)
        ]
    )
    expected = np.mean([ratios[classes == own].mean() for own in range(3)])
    assert Objective("printed", metric, neighbours, 1e-12)(matrix, samples, classes)[0] == pytest.approx(expected)


@given(st.sampled_from(OBJECTIVES), st.sampled_from(METRICS), st.sampled_from([1, 5]), st.integers(0, 99))
def test_gradients_match_finite_differences(name, metric, neighbours, seed):
    matrix, samples, classes = problem(seed)
    classes[0] = 3  # a class of one
    objective = Objective(name, metric, neighbours)
    steps = 1e-6 * np.eye(matrix.size).reshape(-1, *matrix.shape)
    slopes = [objective(matrix + e, samples, classes)[0] - objective(matrix - e, samples, classes)[0] for e in steps]
    gradient = objective(matrix, samples, classes)[1].ravel()
    np.testing.assert_allclose(gradient, np.array(slopes) / 2e-6, atol=1e-6 + 1e-4 * np.abs(gradient).max())


def test_a_step_follows_the_great_circle():
    matrix, samples, classes = problem()
    matrix /= np.linalg.norm(matrix)
    objective = Objective("bounded")
    move = 1e-3 * objective(matrix, samples, classes)[1]
    arc = np.linalg.norm(move)
    found, _ = Annealing(1, 1e-3, 0).search(objective, matrix, samples, classes, np.random.default_rng(0))
    np.testing.assert_allclose(found, matrix * np.cos(arc) + move / arc * np.sin(arc))


def test_only_a_warm_search_goes_downhill():
    matrix, samples, classes = problem()
    options = {"init": matrix, "objective": "bounded", "max_iter": 40, "step_size": 0.01}
    cold, warm = (OptimalFactorAnalysis(temperature=t, **options).fit(samples, classes) for t in (0, 0.1))
    assert len(cold.objective_history_) == 41
    assert np.diff(cold.objective_history_).min() >= 0 > np.diff(warm.objective_history_).min()
    assert cold.objective_history_[-1] > cold.objective_history_[0]
    assert np.linalg.norm(warm.components_) == pytest.approx(1)


def test_seeds_repeat():
    _, samples, classes = problem()
    first, again, other = (
        OptimalFactorAnalysis(random_state=seed).fit_transform(samples, classes) for seed in (1, 1, 2)
    )
    assert (first == again).all() and (first != other).any()


def test_the_discriminant_start_spans_scikit_learns_axes():
    samples, classes = datasets.load_iris(return_X_y=True)
    start = OptimalFactorAnalysis(2, "euclidean", max_iter=0, shrinkage=1e-9).fit(samples, classes).components_
    assert subspace_angles(start.T, LinearDiscriminantAnalysis().fit(samples, classes).scalings_).max() < 1e-3


@pytest.mark.parametrize("load", [datasets.load_iris, datasets.load_wine, datasets.load_digits])
def test_it_works_on_other_vectors_in_a_pipeline(load):
    model = make_pipeline(OptimalFactorAnalysis(max_iter=5), KNeighborsClassifier(1, metric="correlation"))
    assert cross_val_score(model, *load(return_X_y=True), cv=3).mean() > 0.92


def test_the_search_mends_a_poor_start():
    rng = np.random.default_rng(0)
    classes = np.arange(300) % 3
    samples = np.hstack([rng.normal(size=(300, 6)) * 3, np.eye(3)[classes] * 3 + rng.normal(size=(300, 3)) / 3])
    before, after = (
        OptimalFactorAnalysis(4, init="pca", max_iter=steps).fit(samples[:150], classes[:150]) for steps in (0, 100)
    )
    assert before.score(samples[150:], classes[150:]) < 0.6 < 0.95 < after.score(samples[150:], classes[150:])


@pytest.mark.parametrize("objective", OBJECTIVES)
@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("classes", [[0] * 6, range(6), [0, 0, 0, 1, 1, 2]])
@pytest.mark.parametrize("samples", [np.ones((6, 4)), np.repeat(np.eye(4)[:3] - 0.25, 2, axis=0)])
def test_degenerate_data_stay_finite(objective, metric, classes, samples):
    fitted = OptimalFactorAnalysis(3, metric, objective=objective, max_iter=3).fit(samples, list(classes))
    assert np.isfinite(fitted.transform(samples)).all() and np.isfinite(fitted.objective_history_).all()
    assert set(fitted.predict(samples)) <= set(classes)


def test_memory_is_linear_in_the_samples():
    samples = np.random.default_rng(0).normal(size=(30_000, 8))
    tracemalloc.start()
    OptimalFactorAnalysis(max_iter=2).fit(samples, samples[:, 0] > 0).predict(samples[:5000])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100e6  # all pairs would take 7,200e6


@pytest.mark.parametrize("options", [{"metric": "x"}, {"n_components": 0}, {"init": np.ones((2, 3))}, {"cooling": 2}])
def test_bad_parameters_are_named(options):
    with pytest.raises(PixkinError, match=next(iter(options))):
        OptimalFactorAnalysis(**options).fit(*problem()[1:])
