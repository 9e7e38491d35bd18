"""An export is whole or absent, whatever stops it."""

import itertools
import os
import shutil
import signal
import subprocess
import sys

import pytest
from helpers import counts, fill, picture, process, require, without_privileges

from pixkin import drafts
from pixkin.drawing.saving import save_png
from pixkin.errors import InputError

EXPORTS = [("labels", "out.csv"), ("vectors", "out.npy"), ("classes", "out")]


@pytest.fixture
def taught(collection, tmp_path):
    paths = fill(tmp_path / "images", range(4))
    collection.index(tmp_path / "images")
    collection.label(dict(zip(paths, "aabb", strict=True)))
    return collection


@pytest.fixture
def home(tmp_path):
    (folder := tmp_path / "home").mkdir()
    return folder


def visible(folder):
    """The bytes of each file, leaving out drafts."""
    found = {str(path.relative_to(folder)): path for path in folder.rglob("*") if path.is_file()}
    return {name: path.read_bytes() for name, path in found.items() if ".pixkin-draft" not in name}


@pytest.mark.parametrize(("what", "name"), EXPORTS[1:])
def test_ctrl_c_leaves_nothing(taught, home, what, name):
    def interrupt(stage, done, total):
        if stage == "Exporting":
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        taught.export(what, home / name, progress=interrupt)
    assert os.listdir(home) == []
    assert taught.export(what, home / name).count == 4


@pytest.mark.parametrize(("what", "name"), EXPORTS)
def test_a_full_disk_leaves_nothing(taught, home, what, name):
    require(shutil.which("prlimit"), "needs prlimit")
    copy = ["--copy"] if what == "classes" else []
    result = process("export", what, home / name, *copy, prefix=["prlimit", "--fsize=100"])
    assert result.returncode == 1 and b"Cannot write" in result.stderr
    assert os.listdir(home) == []


# Each run is a fork that is killed just before its nth change of a name. The parent has no threads to lose.
KILLER = """
import os, signal, sys, pixkin
pixkin.Collection().classify()  # for its imports
what, target = sys.argv[1:]
for line in sys.stdin:
    if not (child := os.fork()):
        steps = iter(range(int(line)))
        def count(event, arguments):
            if event in ("os.rename", "os.link", "os.remove", "os.rmdir", "os.mkdir") and next(steps, None) is None:
                os.kill(os.getpid(), signal.SIGKILL)
        sys.addaudithook(count)
        pixkin.Collection().export(what, target, copy=True, replace=True)
        os._exit(0)
    print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
"""


@pytest.mark.parametrize("earlier", [False, True])
@pytest.mark.parametrize(("what", "name"), [*EXPORTS, ("classes", ".")])
def test_a_kill_at_any_step_leaves_it_whole_or_absent(taught, home, tmp_path, monkeypatch, what, name, earlier):
    require(hasattr(os, "fork"), "needs fork")
    monkeypatch.chdir(home)
    taught.export(what, tmp_path / "reference" / name, copy=True)
    new, old = visible(tmp_path / "reference"), {}
    command = [sys.executable, "-c", KILLER, what, name]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as killer:
        for step in itertools.count():
            if earlier:
                taught.export(what, name, copy=True, replace=True, name="[012].jpg")
                old = visible(home)
            print(step, file=killer.stdin, flush=True)
            status, left = int(killer.stdout.readline()), visible(home)
            assert status in (0, -signal.SIGKILL)
            if name != "." and (home / name).exists():  # "." cannot be renamed, and is mended by the next export
                assert left in (old, new)
            drafts.clear_leftovers(home)
            assert visible(home) in (old, new) and not list(home.glob(".pixkin-draft*"))
            taught.export(what, name, copy=True, replace=earlier or visible(home) == new)
            assert visible(home) == new
            for path in home.iterdir():
                shutil.rmtree(path) if path.is_dir() else path.unlink()
            if not status:
                break
    assert step > 5


def test_a_live_draft_is_left_alone_and_is_not_indexed(taught, tmp_path):
    images, seen = tmp_path / "images", []

    def meanwhile(stage, done, total):
        if stage == "Exporting" and done == 2:
            taught.export("labels", images / "labels.csv")
            seen.append(counts(taught.index()))

    assert taught.export("classes", images / "out", copy=True, progress=meanwhile).count == 4
    assert seen == [{"unchanged": 4}] and len(list(images.glob("out/*/*"))) == 4


@pytest.mark.parametrize("links", [True, False])
@pytest.mark.parametrize(
    ("what", "name", "mine"),
    [
        ("vectors", "v.npy", "v.npy"),
        ("vectors", "v.npy", "v.paths.csv"),
        ("classes", "c", "c/x"),
        ("classes", ".", "b"),
    ],
)
def test_a_file_that_appears_meanwhile_stays(taught, home, monkeypatch, what, name, mine, links):
    def appear(stage, done, total):
        if stage == "Exporting":
            (home / mine).parent.mkdir(exist_ok=True)
            (home / mine).write_bytes(b"mine")

    def refuse(*paths):
        raise PermissionError

    monkeypatch.chdir(home)
    if not links:
        monkeypatch.setattr(os, "link", refuse)
    with pytest.raises(InputError, match="meanwhile"):
        taught.export(what, name, progress=appear)
    assert visible(home) == {mine: b"mine"}


@pytest.mark.parametrize("kind", ["plain", "current", "link"])
def test_an_empty_folder_is_filled_and_keeps_its_mode(taught, home, tmp_path, monkeypatch, kind):
    home.chmod(0o710)
    (tmp_path / "link").symlink_to(home)
    monkeypatch.chdir(home if kind == "current" else tmp_path)
    taught.export("classes", target := {"plain": home, "current": ".", "link": "link"}[kind])
    assert sorted(os.listdir(target)) == sorted(os.listdir(home)) == [".pixkin-ignore", "a", "b"]
    assert home.stat().st_mode & 0o777 == 0o710


def test_an_empty_folder_in_a_read_only_one_is_filled(taught, home):
    (home / "out").mkdir()
    home.chmod(0o555)
    assert process("export", "classes", home / "out", prefix=without_privileges()).returncode == 0
    assert len(list(home.glob("out/*/*"))) == 4


def test_a_drawing_that_cannot_be_finished_leaves_the_earlier_one(home, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    before = save_png(picture(1), home / "a.png").read_bytes()
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(InputError, match="no space"):
        save_png(picture(2), home / "a.png")
    assert os.listdir(home) == ["a.png"] and (home / "a.png").read_bytes() == before
