import doctest
import inspect

import numpy as np
import pytest
from helpers import fill
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import pixkin
from pixkin.descriptors.filter_bank import GXX, FilterBank
from pixkin.errors import InputError
from pixkin.evaluation import experiment

NEVER = [2.5, 12.0, -1, float("nan"), "x", b"x", object(), [None], [2.0], [-1], np.zeros(2), 10**400]
ARGUMENTS = list(inspect.signature(pixkin.evaluate).parameters)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    top = tmp_path_factory.mktemp("home") / "Pictures"
    fill(top / "a", range(6))
    fill(top / "b", range(6, 12))
    return top


@pytest.fixture(scope="module")
def result(folder):
    return pixkin.evaluate(folder, labels=[1, 2], splits=2, baselines=False)


@pytest.mark.parametrize("name", ARGUMENTS)
def test_each_bad_argument_is_refused_before_any_work(folder, decodes, name):
    for value in NEVER:
        with pytest.raises(InputError):
            pixkin.evaluate(**{"folder": folder, "baselines": False, name: value})
    assert not decodes


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.dictionaries(st.sampled_from(ARGUMENTS), st.sampled_from(NEVER), min_size=2))
def test_any_bad_arguments_are_refused_before_any_work(folder, decodes, bad):
    with pytest.raises(InputError):
        pixkin.evaluate(**{"folder": folder, "baselines": False} | bad)
    assert not decodes


def test_numpy_integers_give_the_same_result(folder, result):
    numbers = {"labels": np.arange(1, 3), "splits": np.int8(2), "seed": np.uint8(0), "workers": np.int64(2)}
    found = pixkin.evaluate(folder, baselines=np.False_, **numbers)
    assert repr(found) == repr(result)
    assert found.score("spectral", np.int64(1)) == result.scores[0]


def test_a_users_bank_never_stands_in_for_the_papers(folder):
    with pytest.raises(InputError, match="Two different descriptors are named spectral-165"):
        pixkin.evaluate(folder, FilterBank([GXX]))


@pytest.mark.parametrize("asked", [("geometric",), (["spectral"],), (None, 3), (None, 1.0), (None, [1])], ids=str)
def test_a_score_that_was_not_measured_is_refused(result, asked):
    with pytest.raises(InputError, match="must be"):
        result.score(*asked)


def test_a_bad_report_path_is_refused_and_nothing_is_written(result, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine").write_text("mine")
    for path in (None, 3, "", "a\0b", b"report.html", tmp_path, "absent/r.html", "mine", "mine/r.html", "x" * 300):
        with pytest.raises(InputError):
            result.write_report(path)
    assert {path.name: path.read_text() for path in tmp_path.iterdir() if path.is_file()} == {"mine": "mine"}


def test_the_docstrings_example_runs(folder, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(folder.parent))
    monkeypatch.chdir(tmp_path)
    assert doctest.testmod(experiment) == (0, 3)
