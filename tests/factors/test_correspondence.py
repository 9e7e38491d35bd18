import numpy as np
import pytest
from helpers import require_module
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import pdist
from scipy.stats import chi2_contingency
from sklearn.utils.estimator_checks import parametrize_with_checks

from pixkin import CorrespondenceAnalysis, PixkinError


def table(rows=40, columns=9, seed=0):
    return np.random.default_rng(seed).gamma(2, 5, (rows, columns))


@parametrize_with_checks([CorrespondenceAnalysis(n_components=2)])
def test_estimator_checks(estimator, check):
    check(estimator)


@given(st.integers(3, 40), st.integers(3, 40), st.integers(1, 50))
def test_distances_are_chi_squared(rows, columns, chunk_size):
    counts = table(rows, columns, chunk_size)
    fitted = CorrespondenceAnalysis(None, chunk_size).fit(counts)
    profiles = counts / counts.sum(axis=1, keepdims=True)
    expected = pdist(profiles / np.sqrt(counts.sum(axis=0) / counts.sum()))
    np.testing.assert_allclose(pdist(fitted.transform(counts)), expected, atol=1e-7)
    assert fitted.total_inertia_ == pytest.approx(chi2_contingency(counts).statistic / counts.sum())
    assert fitted.n_components_ == min(rows, columns) - 1


def test_agrees_with_prince():
    prince, pandas = require_module("prince"), require_module("pandas")
    counts, extra = table(), table(5, seed=1)
    ours, theirs = (
        CorrespondenceAnalysis(4).fit(counts),
        prince.CA(4, engine="scipy").fit(pandas.DataFrame(counts)),
    )
    np.testing.assert_allclose(ours.eigenvalues_, theirs.eigenvalues_)
    signs = np.sign((ours.column_coordinates_ * theirs.column_coordinates(pandas.DataFrame(counts)).values).sum(axis=0))
    np.testing.assert_allclose(ours.transform(extra) * signs, theirs.row_coordinates(pandas.DataFrame(extra)))


def test_empty_rows_and_columns_change_nothing():
    counts = table()
    padded = np.pad(counts, ((0, 1), (0, 2)))
    placed = CorrespondenceAnalysis(3).fit_transform(padded)
    np.testing.assert_allclose(
        placed, np.pad(CorrespondenceAnalysis(3).fit_transform(counts), ((0, 1), (0, 0))), atol=1e-12
    )


def test_a_share_of_inertia_takes_the_fewest_factors_that_reach_it():
    shares = CorrespondenceAnalysis(0.8).fit(table()).explained_inertia_
    assert shares[:-1].sum() < 0.8 <= shares.sum()


def test_identical_rows_have_no_factors():
    assert CorrespondenceAnalysis(2).fit_transform(np.tile([1, 2, 3], (5, 1))).shape == (5, 0)


@pytest.mark.parametrize(("counts", "message"), [([[1, -2], [3, 4]], "Negative"), ([[0, 0], [0, 0]], "positive")])
def test_bad_tables_are_refused(counts, message):
    with pytest.raises(PixkinError, match=message):
        CorrespondenceAnalysis().fit(counts)


def test_the_aids_to_reading_agree_with_prince():
    prince, frame = require_module("prince"), require_module("pandas").DataFrame(counts := table())
    ours, theirs = CorrespondenceAnalysis(4).fit(counts), prince.CA(4, engine="scipy").fit(frame)
    np.testing.assert_allclose(ours.row_contributions(counts), theirs.row_contributions_)
    np.testing.assert_allclose(ours.column_contributions_, theirs.column_contributions_)
    np.testing.assert_allclose(ours.row_squared_cosines(counts), theirs.row_cosine_similarities(frame))
    np.testing.assert_allclose(ours.column_squared_cosines_, theirs.column_cosine_similarities(frame))
    np.testing.assert_allclose(100 * ours.explained_inertia_, theirs.percentage_of_variance_)


def test_a_fitted_column_is_its_own_supplement():
    fitted = CorrespondenceAnalysis(3).fit(counts := table())
    np.testing.assert_allclose(fitted.transform_columns(counts, 7 * counts[:, 2:4]), fitted.column_coordinates_[2:4])


def test_images_and_attributes_point_to_each_other():
    counts = table()
    counts[:3, 5] *= 60
    counts[:, 8] = counts[:, 1] / 3
    fitted = CorrespondenceAnalysis(None).fit(counts)
    assert set(fitted.typical_rows(counts, 5, 3)) == {0, 1, 2}
    assert fitted.nearest_columns(counts[:3].sum(axis=0, keepdims=True))[0, 0] == 5
    assert fitted.redundant_columns() == {8: 1}


@pytest.mark.parametrize(("large", "tolerance"), [(10**9, 1e-9), (0, 1e-3)])
def test_a_few_factors_of_a_wide_table_equal_the_first_of_all(monkeypatch, large, tolerance):
    counts = table(700, 6) @ table(6, 600, seed=1) + table(700, 600)
    every = CorrespondenceAnalysis(None).fit_transform(counts)
    monkeypatch.setattr("pixkin.factors.correspondence_analysis._LARGE", large)
    np.testing.assert_allclose(
        CorrespondenceAnalysis(5).fit_transform(counts), every[:, :5], atol=tolerance * every.std()
    )
