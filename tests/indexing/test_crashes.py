"""A decoder that takes the process with it, and deaths that are no file's fault."""

import json
import os
import stat
import subprocess
import sys

import imagecodecs
import numpy as np
import pytest
from helpers import fill, picture, process, require
from tiled import SIDE, mosaic, slide

import pixkin

# Every interpreter that a test starts loads this, children too. The names of files bring on the faults.
FAULTS = """
import faulthandler, os, pathlib, time
from pixkin.indexing import reading, tile_reading

suffix_of, once = reading.suffix_of, pathlib.Path(__file__).with_name("once")

def faulty(path):
    name = os.path.basename(path)
    if b"crash" in name and os.path.getsize(path) < 10_000:
        time.sleep(0.1)  # so that another thread has an innocent file in flight
        faulthandler._sigsegv()
    if b"hungry" in name or (b"unlucky" in name and not once.exists()):
        once.touch()
        os.kill(os.getpid(), 9)
    if b"parent" in name and os.environ.get("PARENT") == str(os.getpid()):
        faulthandler._sigsegv()
    print("a library's remark", flush=True)
    return suffix_of(path)

def faulty_tiles(scene, tiling, regions, area, real=tile_reading.read_tiles):
    if (0, 128, 64, 64) in regions:
        faulthandler._sigsegv()
    return real(scene, tiling, regions, area)

reading.suffix_of, tile_reading.read_tiles = faulty, faulty_tiles
"""

# It has no main guard, and a descriptor that no other process could import.
SCRIPT = """
import json, os, sys
import numpy as np
import pixkin
from pixkin.descriptors.protocol import Block

class Mean:
    name, settings, area, dtype = "mean", "1", 1024, np.float32
    blocks = [Block("mean", ["red", "green", "blue"])]

    def describe(self, picture):
        return picture.pixels.mean(axis=(0, 1))

os.environ["PARENT"] = str(os.getpid())
with pixkin.Collection("c.pixkin", descriptor=Mean() if sys.argv[2] == "own" else None) as pictures:
    report = pictures.index("pictures", workers=int(sys.argv[1]))
    print(json.dumps([pictures.info().images, {each.path.name: each.reason for each in report.failed}]))
"""


@pytest.fixture
def index(tmp_path):
    """Runs the script. Gives the count of pictures and the failures, or None if it died."""
    (tmp_path / "faults").mkdir()
    (tmp_path / "faults" / "sitecustomize.py").write_text(FAULTS)
    (tmp_path / "script.py").write_text(SCRIPT)
    fill(tmp_path / "pictures", range(30))
    search_path = os.pathsep.join([str(tmp_path / "faults"), *sys.path])

    def run(workers=2, descriptor="default"):
        command = [sys.executable, "script.py", str(workers), descriptor]
        done = subprocess.run(command, cwd=tmp_path, env=os.environ | {"PYTHONPATH": search_path}, capture_output=True)
        assert b"Traceback" not in done.stderr, done.stderr.decode()
        return None if done.returncode else tuple(json.loads(done.stdout.splitlines()[-1]))

    return run


def add(tmp_path, *names):
    for seed, name in enumerate(names, 100):
        picture(seed).save(tmp_path / "pictures" / name)


@pytest.mark.parametrize(("workers", "descriptor"), [(1, "own"), (3, "default")])
def test_one_more_run_names_every_file_that_crashes(index, tmp_path, workers, descriptor):
    names = ["0 crash.jpg", "2 crash.jpg", "9 crash.jpg", "crash.jpg"]
    add(tmp_path, *names)
    assert index(workers, descriptor) is None
    expected = (30, dict.fromkeys(names, "it crashed the decoder"))
    assert index(workers, descriptor) == expected
    assert index(workers, descriptor) == expected

    picture(200, (900, 900)).save(tmp_path / "pictures" / names.pop())
    assert index(workers, descriptor) == (31, dict.fromkeys(names, "it crashed the decoder"))


def test_one_more_run_names_the_tiles_that_crash(index, tmp_path):
    with pixkin.Collection(tmp_path / "c.pixkin") as pictures:
        pictures.index(tmp_path / "pictures", tiles=SIDE)
        slide(tmp_path / "pictures" / "a.tif", mosaic(1, 16, 8))
        assert index() is None
        add(tmp_path, "new.jpg")
        assert index()[0] == 32
        state = pictures.info()
    assert (state.tiles, len(state.failed), {each.region[1] for each in state.failed}) == (96, 32, {128, 192})


def test_children_give_the_same_collection(index, tmp_path, collection):
    add(tmp_path, "0 crash.jpg")
    assert index() is None
    assert index()[0] == 30
    (tmp_path / "pictures" / "0 crash.jpg").unlink()
    collection.index(tmp_path / "pictures")
    with pixkin.Collection(tmp_path / "c.pixkin") as recovered:
        assert recovered.search(picture(1), k=30) == collection.search(picture(1), k=30)


def test_a_kill_blames_no_file(index, tmp_path):
    add(tmp_path, "1 unlucky.jpg")
    assert index() is None
    note = tmp_path / "c.pixkin" / "reading.note"
    assert sys.platform == "win32" or stat.S_IMODE(note.stat().st_mode) == 0o600
    (tmp_path / "faults" / "once").unlink()  # the first child is killed too
    assert index() == (31, {})
    assert not note.exists()


def test_a_crash_that_no_child_repeats_does_not_go_on_for_ever(index, tmp_path):
    add(tmp_path, "0 parent.jpg", "3 parent.jpg", "6 parent.jpg", "9 parent.jpg")
    assert [index(1), index(1), index(1)] == [None, None, (34, {})]


def test_a_file_that_exhausts_memory_is_tried_again_in_a_child(index, tmp_path):
    require(sys.platform != "win32", "needs POSIX signals")
    add(tmp_path, "hungry.jpg")
    assert index() is None
    for _ in range(2):
        count, failed = index()
        assert (count, list(failed)) == (30, ["hungry.jpg"])
        assert "memory" in failed["hungry.jpg"]


@pytest.mark.parametrize("left", [b"", b"\1", b"\xff" * 41])
def test_a_garbled_note_does_no_harm(collection, tmp_path, left):
    fill(tmp_path / "pictures", range(3))
    collection.index(tmp_path / "pictures")
    (collection.info().path / "reading.note").write_bytes(left)
    fill(tmp_path / "pictures", range(3, 6))
    report = collection.index(tmp_path / "pictures")
    assert (report.added, report.failed) == (3, [])


def test_a_lossless_jpeg_is_indexed(tmp_path):
    fill(tmp_path / "pictures", range(3))
    data = imagecodecs.jpeg8_encode(np.asarray(picture(5, (1600, 1200))), lossless=True)
    (tmp_path / "pictures" / "lossless.jpg").write_bytes(data)
    assert process("index", tmp_path / "pictures", "--collection", tmp_path / "c.pixkin").returncode == 0
    with pixkin.Collection(tmp_path / "c.pixkin") as pictures:
        assert pictures.search(data)[0].path.name == "lossless.jpg"
