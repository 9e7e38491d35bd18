"""Bad calls to the estimators, the tree and the settings raise a PixkinError and change nothing."""

import json
import pickle
from dataclasses import asdict

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.exceptions import NotFittedError

from pixkin import ClusterTree, CorrespondenceAnalysis, OptimalFactorAnalysis, PixkinError
from pixkin.factors.hyperparameters import Settings

X, Y = np.random.default_rng(0).gamma(2, 5, (12, 4)), np.arange(12) % 3


def spoiled(value):
    table = X.astype(type(value))
    table[1, 1] = value
    return table


def wrong(*values):
    """Values that no argument takes, and these."""
    return [object(), b"1", {"a": 1}, 1j, np.nan, [[1], [1, 2]], "nonsense", *values]


NO_COUNT = wrong(-1, 2.0, 2.5, "2", True, np.True_, [2], np.array([2, 3]), np.inf, 10**30)
NO_POSITIVE = [0, *NO_COUNT]
NO_NUMBER = wrong(-0.5, "0.5", True, [0.5], np.array([0.5, 0.5]), -np.inf)
NO_CHOICE = wrong(None, "", 1, ["lda"], np.array(["a", "b"]))
NO_FLAG = wrong(None, "no", 2, 0.5, [True], np.array([True, False]))
NO_TABLE = wrong(None, 3, X[0], X[None], X[:, :0], np.full((12, 4), "a"), [[None] * 4] * 12, sparse.csr_array(X))
NO_TABLE += [spoiled(np.nan), spoiled(np.inf), spoiled(1j), [[10**400] * 4] * 12]
NOT_ITS_TABLE = [*NO_TABLE, X[:, :3]]
NO_CLASSES = wrong(None, 3, Y[:5], Y + 0.5, X, [None] * 12, [1, "a", None] * 4)
NO_FLAGS = wrong(True, [True], np.arange(12), ["no"] * 12, [0.5] * 12, np.ones((12, 1), bool))
NO_CODE = wrong(None, 0, "2", "0 1", "0" * 12, ["0"])


def refit(name, *data):
    """A call that fits with one parameter changed, and then puts that parameter back."""

    def call(estimator, value):
        usual = getattr(estimator, name)
        try:
            estimator.set_params(**{name: value}).fit(*data)
        finally:
            setattr(estimator, name, usual)

    return call


TREE = {
    "constructor": (lambda _, v: ClusterTree(v), wrong(X, None)),
    "build": (lambda _, v: ClusterTree.build(v), [*NO_TABLE, X[:0], X * 1e20]),
    "threshold": (lambda _, v: ClusterTree.build(X, v), NO_NUMBER),
    "add": (ClusterTree.add, NOT_ITS_TABLE),
    "remove": (ClusterTree.remove, wrong(None, -1, [0, 12], [1.5], [True], ["1"], 10**30)),
    "search": (ClusterTree.search, NOT_ITS_TABLE),
    "search k": (lambda tree, v: tree.search(X, v), [None, *NO_POSITIVE]),
    "search beam": (lambda tree, v: tree.search(X, 2, v), NO_POSITIVE),
    "search workers": (lambda tree, v: tree.search(X, workers=v), NO_POSITIVE),
    "search allowed": (lambda tree, v: tree.search(X, allowed=v), NO_FLAGS),
    "descend": (ClusterTree.descend, NOT_ITS_TABLE),
    "descend k": (lambda tree, v: tree.descend(X, v), [None, *NO_POSITIVE]),
    "descend allowed": (lambda tree, v: tree.descend(X, allowed=v), NO_FLAGS),
    "node": (ClusterTree.node, NO_CODE),
    "cut code": (lambda tree, v: tree.cut(depth=1, code=v), NO_CODE),
    "cut depth": (lambda tree, v: tree.cut(depth=v), [None, *NO_COUNT]),
    "cut size": (lambda tree, v: tree.cut(size=v), NO_POSITIVE),
    "cut clusters": (lambda tree, v: tree.cut(clusters=v), NO_POSITIVE),
}
OFA_PARAMETERS = {
    "n_components": [*NO_POSITIVE, 10**9],
    "metric": NO_CHOICE,
    "objective": NO_CHOICE,
    "n_neighbors": [None, *NO_POSITIVE],
    "init": [*NOT_ITS_TABLE[:-1], np.zeros((2, 3)), X],
    "max_iter": [None, *NO_COUNT],
    "cooling": [None, 0, 1.5, *NO_NUMBER],
    "center": NO_FLAG,
    "batch_size": [None, 2, *NO_COUNT],
    "random_state": [2**32, *NO_COUNT],
} | dict.fromkeys(["shrinkage", "step_size", "temperature", "anchor"], (np.inf, *NO_NUMBER))
# Refits are on other columns and classes, so that a half-done one shows.
OFA = {name: (refit(name, X[:, :3], Y + 1), values) for name, values in OFA_PARAMETERS.items()} | {
    "fit X": (lambda model, v: model.fit(v, Y), [*NO_TABLE, X[:5], X * 1e200]),
    "fit y": (lambda model, v: model.fit(X[:, :3], v), NO_CLASSES),
    "fit_transform": (lambda model, v: model.fit_transform(X[:, :3], v), NO_CLASSES),
    "transform": (OptimalFactorAnalysis.transform, NOT_ITS_TABLE),
    "predict": (OptimalFactorAnalysis.predict, NOT_ITS_TABLE),
    "score y": (lambda model, v: model.score(X, v), NO_CLASSES),
    "score weights": (lambda model, v: model.score(X, Y, v), wrong([1], ["a"] * 12)),
}
CA = {
    name: (getattr(CorrespondenceAnalysis, name), [*NOT_ITS_TABLE, -X])
    for name in ("transform", "row_contributions", "row_squared_cosines", "nearest_columns")
} | {
    "n_components": (refit("n_components", X[:, :3]), [0.0, *NO_POSITIVE]),
    "chunk_size": (refit("chunk_size", X[:, :3]), [None, *NO_POSITIVE]),
    "fit": (CorrespondenceAnalysis.fit, [*NO_TABLE, -X[:, :3], 0 * X[:, :3], X[:1], np.full((12, 3), 1e308)]),
    "transform_columns": (lambda model, v: model.transform_columns(X, v), [*NO_TABLE, -X, X[:5]]),
    "nearest_columns count": (lambda model, v: model.nearest_columns(X, v), [None, *NO_POSITIVE]),
    "typical_rows column": (lambda model, v: model.typical_rows(X, v), wrong(None, 4, -5, 1.0, True, [1])),
    "typical_rows count": (lambda model, v: model.typical_rows(X, 0, v), [None, *NO_POSITIVE]),
    "redundant_columns": (CorrespondenceAnalysis.redundant_columns, [None, *NO_NUMBER]),
}
SUBJECTS = {
    "tree": (lambda: ClusterTree.build(X), TREE),
    "ofa": (lambda: OptimalFactorAnalysis(max_iter=2).fit(X, Y), OFA),
    "ca": (lambda: CorrespondenceAnalysis(2).fit(X), CA),
}


@pytest.mark.parametrize(("subject", "name"), [(each, name) for each, (_, calls) in SUBJECTS.items() for name in calls])
def test_a_bad_argument_is_refused_and_changes_nothing(subject, name):
    make, calls = SUBJECTS[subject]
    target, (call, values) = make(), calls[name]
    before = pickle.dumps(vars(target))
    for value in values:
        with pytest.raises(PixkinError):
            call(target, value)
        assert pickle.dumps(vars(target)) == before, value


ANYTHING = st.recursive(
    st.none() | st.booleans() | st.integers(-3, 20) | st.floats() | st.text("01a", max_size=3),
    lambda inner: st.lists(inner, max_size=4),
    max_leaves=8,
)


@pytest.mark.parametrize("subject", SUBJECTS)
@given(values=st.lists(ANYTHING, min_size=4, max_size=4))
def test_any_argument_either_works_or_is_refused_and_changes_nothing(subject, values):
    make, calls = SUBJECTS[subject]
    saved = pickle.dumps(make())
    for (call, _), value in zip(calls.values(), values * len(calls), strict=False):
        target = pickle.loads(saved)
        before = pickle.dumps(vars(target))
        try:
            call(target, value)
        except PixkinError:
            assert pickle.dumps(vars(target)) == before


@pytest.mark.parametrize("estimator", [OptimalFactorAnalysis(init="x"), CorrespondenceAnalysis(chunk_size=0)])
def test_a_failed_first_fit_leaves_an_estimator_unfitted(estimator):
    with pytest.raises(PixkinError):
        estimator.fit(X, Y)
    with pytest.raises(PixkinError) as caught:
        estimator.transform(X)
    assert isinstance(caught.value, NotFittedError)


@pytest.mark.parametrize("whole", [np.int8, np.uint8, np.int64, np.uint64])
def test_numpy_integers_are_integers(whole):
    def results(n):
        tree = ClusterTree.build(X)
        tree.remove(n(1))
        analysis = CorrespondenceAnalysis(n(2), n(5)).fit(X)
        model = OptimalFactorAnalysis(n(3), n_neighbors=n(2), max_iter=n(2), batch_size=n(9), random_state=n(1))
        return [
            tree.search(X, n(3), n(1), workers=n(1)),
            tree.descend(X, n(3)),
            [[node.code for node in tree.cut(**{limit: n(2)})] for limit in ("depth", "size", "clusters")],
            analysis.nearest_columns(X, n(2)),
            analysis.typical_rows(X, n(1), n(2)),
            model.fit_transform(X, Y),
        ]

    np.testing.assert_equal(results(whole), results(int))


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("factors", [2, 257, 12.0, *NO_COUNT]),
        ("unlabelled", NO_FLAG),
        *((name, [None, *NO_COUNT]) for name in ("iterations", "seed")),
        *((name, NO_CHOICE) for name in ("metric", "objective", "start")),
    ],
)
def test_a_bad_setting_is_refused_by_name(name, values):
    for value in values:
        with pytest.raises(PixkinError, match=name):
            Settings(**{name: value})


def test_settings_hold_plain_values():
    given = Settings(np.int64(12), np.str_("euclidean"), iterations=np.uint8(3), unlabelled=np.False_, seed=np.int32(1))
    assert json.dumps(asdict(given)) == json.dumps(asdict(Settings(12, "euclidean", "neighbours", "lda", 3, False, 1)))
