"""Whatever a public method is given, it works or raises a PixkinError, and a refusal stores nothing."""

import doctest
import inspect
import math
import random
import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pytest
from helpers import fill, picture

import pixkin
from pixkin import collection as facade

BAD = [
    *(None, True, -1, 0, 2**70, 12.0, 0.5, math.nan, math.inf, np.float32(3), np.int8(3), 3j),
    *("", " ", "x", "\0", "\ud800", "9" * 5000, b"", b"x", object(), int, iter(()), slice(1)),
    *(
        [],
        [None],
        [[]],
        ["x", 1.5],
        (1, 2),
        (0, 0, "a", 1),
        (0, 0, math.nan, 9),
        {},
        {"x": 1},
        {1: []},
        {None: "x"},
        {1},
    ),
    *(np.zeros(0), np.zeros(3), np.zeros((2, 2)), np.array(["x"]), np.array(1), np.zeros((2, 2), object)),
]
METHODS = [name for name, each in vars(pixkin.Collection).items() if inspect.isfunction(each) and name[0] != "_"]


def good_arguments(folder):
    first, second = folder / "a" / "0.jpg", folder / "a" / "1.jpg"
    (table := folder.parent / "table.csv").write_text("0.jpg,x\n")
    return {
        "branch_of": {"ids": [1]},
        "change_descriptor": {"descriptor": "spectral"},
        "compare": {"first": first, "second": second},
        "dimensions": {"picture": first},
        "explain": {"first": first, "second": second},
        "explain_text": {"text": "a cat", "picture": first},
        "export": {"what": "labels", "target": "out.csv"},
        "forget": {"missing": True},
        "label": {"labels": {first: "x"}},
        "label_all": {"new_label": "x", "name": "0.jpg"},
        "label_csv": {"table": table},
        "label_folders": {"folder": folder},
        "labels_of": {"ids": [1]},
        "mark_different": {"first": first, "second": second},
        "members": {"code": "0"},
        "pack": {"what": "files"},
        "paths": {"pictures": first},
        "rename_label": {"old": "b", "new": "b"},
        "search": {"images": first},
        "segment": {"image": first, "tile": 32},
        "set_names": {"names": []},
        "thumbnail": {"picture": first},
    }


def stored(collection):
    """All but what can be rebuilt."""
    with closing(sqlite3.connect(collection.path / "catalog.sqlite")) as connection:
        tables = [connection.execute(f"SELECT * FROM {name}").fetchall() for name in ("files", "labels", "changes")]
        return tables, connection.execute("SELECT * FROM settings WHERE key IN ('learning', 'descriptor')").fetchall()


@pytest.fixture
def small(collection, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    paths = [*fill(tmp_path / "p" / "a", range(4)), *fill(tmp_path / "p" / "b", range(4, 8))]
    collection.index(tmp_path / "p")
    collection.label({path: path.parent.name for path in paths[1:-1]})
    return collection


@pytest.mark.parametrize("name", METHODS)
def test_a_bad_argument_raises_a_pixkin_error_and_stores_nothing(small, tmp_path, name):
    method, good, rng = getattr(small, name), good_arguments(tmp_path / "p").get(name, {}), random.Random(name)
    calls = []
    for parameter in inspect.signature(method).parameters.values():
        if parameter.kind is parameter.VAR_POSITIONAL:
            calls += [((value,), good) for value in BAD]
        elif parameter.kind is parameter.VAR_KEYWORD:
            keys = [*pixkin.Filters.__annotations__, "misspelt"]
            calls += [((), good | {key: value}) for key in keys for value in rng.sample(BAD, 12)]
        elif parameter.name != "scheduler":  # text there would be taken for an address
            calls += [((), good | {parameter.name: value}) for value in BAD]
    faults = []
    for arguments, keywords in calls:
        before = stored(small)
        try:
            method(*arguments, **keywords)
        except pixkin.PixkinError:
            if stored(small) != before:
                faults.append(f"{arguments} {keywords} stored something")
        except Exception as error:
            faults.append(f"{arguments} {keywords} raised {error!r}"[:400])
    assert not faults, "\n".join(faults)
    assert small.check().ok and small.search(picture(1)) and small.index().unchanged == 8


@pytest.mark.parametrize("parameter", ["path", "descriptor", "device", "background"])
def test_so_does_the_constructor(small, parameter):
    for value in BAD:
        try:
            assert len(pixkin.Collection(**{parameter: value})) in (0, 8)
        except pixkin.PixkinError as error:
            assert len(str(error)) > 10


def test_numpy_integers_are_integers(small):
    assert small.learn(factors=np.int64(12), seed=np.uint8(1)).settings.factors == 12
    assert len(small.search(np.int32(1), k=np.int16(3))) == len(small.pictures(limit=np.int64(3))) == 3
    assert small.undo(np.int64(1)).restored == 6


def test_the_examples_in_the_docstrings_run(samples, tmp_path, monkeypatch):
    shutil.copytree(samples, tmp_path / "Pictures")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    runner, names = doctest.DocTestRunner(), {}
    for owner in (facade.Collection, *(getattr(facade.Collection, name) for name in METHODS)):
        assert owner.__doc__
        test = doctest.DocTestParser().get_doctest(inspect.getdoc(owner), names, owner.__name__, None, 0)
        runner.run(test, clear_globs=False)
        names = test.globs
    assert runner.tries > 10 and not runner.failures
