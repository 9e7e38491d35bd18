"""A file system that ignores letter case and Unicode normal forms, simulated on one that does not."""

import os
import tomllib
import unicodedata

import pytest
from helpers import ROOT, counts, fill, not_on_windows
from packaging.requirements import Requirement

from pixkin import paths

COMPOSED, DECOMPOSED = (unicodedata.normalize(form, "Café") for form in ("NFC", "NFD"))


@pytest.fixture
def lenient(tmp_path, monkeypatch):
    """Below `tmp_path`, `os.stat` finds a file by any spelling, as on a Mac."""
    stat = os.stat

    def loose(name):
        return unicodedata.normalize("NFD", name).lower()

    def lookup(path, **options):
        if isinstance(path, int) or not os.fsdecode(path).startswith(f"{tmp_path}/"):
            return stat(path, **options)
        found = tmp_path
        for name in os.path.relpath(os.fsdecode(path), tmp_path).split("/"):
            found /= next((each for each in os.listdir(found) if loose(each) == loose(name)), name)
        return stat(found, **options)

    monkeypatch.setattr(os, "stat", lookup)


@not_on_windows
def test_a_folder_is_one_root_however_it_is_spelled(collection, tmp_path, lenient):
    fill(folder := tmp_path / "Pics" / DECOMPOSED, range(3))
    assert counts(collection.index(tmp_path / "pics" / COMPOSED.upper())) == {"added": 3}
    assert counts(collection.index(folder)) == {"unchanged": 3}
    assert collection.info().folders == [folder]
    assert paths.resolve(tmp_path / "PICS" / "Absent") == bytes(tmp_path / "Pics" / "Absent")


def test_where_case_counts_folders_stay_apart(tmp_path):
    (tmp_path / "pics").mkdir()
    if (tmp_path / "PICS").exists():
        pytest.skip("this file system ignores letter case")
    (tmp_path / "PICS").mkdir()
    for name in ("pics", "PICS", "Pics"):
        assert paths.resolve(tmp_path / name) == bytes(tmp_path / name)


def test_exported_names_differ_in_more_than_their_normal_form(collection, tmp_path):
    files = [fill(tmp_path / "in" / str(seed), [seed])[0] for seed in range(3)]
    names = (COMPOSED, DECOMPOSED, COMPOSED.upper())
    files = [file.rename(file.with_name(f"{name}.jpg")) for file, name in zip(files, names, strict=True)]
    other = fill(tmp_path / "in", [3, 4])
    collection.index(tmp_path / "in")
    collection.label(dict.fromkeys(files, "a") | dict.fromkeys(other, "b"))
    collection.export("classes", tmp_path / "out")
    assert len({unicodedata.normalize("NFD", name).lower() for name in os.listdir(tmp_path / "out" / "a")}) == 3


@pytest.mark.parametrize(
    ("system", "machine", "newest"), [("darwin", "x86_64", False), ("darwin", "arm64", True), ("linux", "x86_64", True)]
)
def test_only_intel_macs_are_held_to_an_older_numba(system, machine, newest):
    needs = map(Requirement, tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"])
    where = {"sys_platform": system, "platform_machine": machine}
    limits = [
        need.specifier for need in needs if need.name == "numba" and (not need.marker or need.marker.evaluate(where))
    ]
    assert all("0.62.1" in limit for limit in limits)
    assert all("0.63.0" in limit for limit in limits) == newest
