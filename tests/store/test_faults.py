"""Kills, full disks, damage and other processes. PIXKIN_KILLS=100 runs the long form of the first test."""

import os
import random
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing

import pytest
from helpers import PIXKIN, ROOT, fill, heed_ctrl_c, picture, process, require, without_privileges

import pixkin
from pixkin.errors import BusyError
from pixkin.store.lock import refitting_if_idle, writer_lock

# Indexes with frequent commits, so that a kill is likely to land in one. It is killed some time after a given step.
INDEXER = """
import itertools, os, signal, sys, threading, pixkin
from pixkin.indexing import recording
recording.COMMIT_SECONDS = 0.002
steps, last, delay = itertools.count(), int(sys.argv[2]), float(sys.argv[3])

def progress(*_):
    if next(steps) == last:
        threading.Timer(delay, os.kill, (os.getpid(), signal.SIGKILL)).start()

collection = pixkin.Collection()
progress()
collection.index(sys.argv[1], progress=progress)
"""


def ranking(collection):
    return collection.search(picture(1), k=1000)


def test_a_killed_indexer_leaves_a_sound_collection(indexed, samples):
    expected = ranking(indexed)
    indexed.close()
    moments, partial = random.Random(0), 0
    for kill in range(int(os.environ.get("PIXKIN_KILLS", "8"))):
        shutil.rmtree(indexed.path, ignore_errors=True)
        # While the collection is made, while it is filled, and while its snapshot is built and stored.
        step, seconds = [(0, 0.08), (moments.randrange(250), 0.005), (moments.randrange(250), 0.005), (252, 0.2)][
            kill % 4
        ]
        child = subprocess.run([sys.executable, "-c", INDEXER, samples, str(step), str(moments.random() * seconds)])
        assert child.returncode == -signal.SIGKILL
        with pixkin.Collection() as survivor:
            kept = len(survivor)
            if (survivor.path / "catalog.sqlite").exists():
                assert survivor.check().ok
            partial += 0 < kept < 240
            assert survivor.index(samples).added == 240 - kept
            assert ranking(survivor) == expected
            assert len(list(survivor.path.glob("space-*"))) == 1
    assert partial


@pytest.mark.parametrize("room", [600_000, 750_000, 950_000])
def test_a_full_disk_is_a_clear_error_and_loses_nothing(indexed, samples, tmp_path, room):
    import resource

    target = tmp_path / "full"
    limit = lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))  # noqa: E731
    result = process("index", samples, "-c", target, preexec_fn=limit)
    assert result.returncode == 1
    assert b"disk has room" in result.stderr and b"Traceback" not in result.stderr
    with pixkin.Collection(target) as survivor:
        assert survivor.check().ok
        survivor.index(samples)
        assert ranking(survivor) == ranking(indexed)


def test_ctrl_c_stops_and_keeps_the_work(collection, tmp_path):
    picture(1, (1500, 1500)).save(tmp_path / "slow.png", compress_level=1)
    (folder := tmp_path / "many").mkdir()
    for number in range(200):
        (folder / f"{number}.png").write_bytes((tmp_path / "slow.png").read_bytes() + bytes(number))
    child = subprocess.Popen(
        [*PIXKIN, "index", folder, "--workers", "2"],
        stderr=subprocess.PIPE,
        preexec_fn=heed_ctrl_c,
    )
    while not len(collection):
        assert child.poll() is None
        time.sleep(0.02)
    child.send_signal(signal.SIGINT)
    assert b"Stopped" in child.communicate(timeout=60)[1]
    assert child.returncode == 130
    assert 0 < len(collection) < 200
    assert collection.check().ok


def test_searches_go_on_during_indexing_and_a_second_writer_is_told(collection, samples, monkeypatch):
    monkeypatch.setattr("pixkin.indexing.recording.COMMIT_SECONDS", 0)
    seen = {}

    def meanwhile(stage, done, total):
        if stage == "Describing" and done in (5, 100):
            with pixkin.Collection() as reader:
                seen[done] = len(ranking(reader))
                with (
                    pytest.raises(BusyError, match="Another pixkin is writing"),
                    writer_lock(reader._database, wait=0),
                ):
                    pass

    collection.index(samples, progress=meanwhile)
    assert seen == {5: 5, 100: 100}


@pytest.mark.parametrize("harm", ["flip", "cut", "delete"])
@pytest.mark.parametrize("first", ["check", "search"])
def test_a_damaged_snapshot_is_rebuilt(indexed, harm, first):
    expected = ranking(indexed)
    indexed.close()
    (path,) = indexed.path.glob("space-*")
    data = path.read_bytes()
    path.unlink()
    if harm != "delete":
        path.write_bytes(data[:5000] if harm == "cut" else data[:5000] + b"harm" + data[5004:])
    if first == "check":
        report = indexed.check()
        assert report.ok and report.repaired
    assert ranking(indexed) == expected
    assert not indexed.check().repaired


@pytest.mark.parametrize(("place", "length"), [(0, 100), (0.5, 40_000), (0.8, 1)])
def test_check_finds_a_damaged_catalog(indexed, cli, place, length):
    indexed.close()
    data = bytearray((path := indexed.path / "catalog.sqlite").read_bytes())
    start = int(place * len(data)) // 16384 * 16384 + (9000 if length == 1 else 0)
    data[start : start + length] = b"\xa5" * length
    path.write_bytes(data)
    assert "damaged" in cli("check", status=1).output


def test_a_newer_format_is_refused_by_name(indexed):
    with closing(sqlite3.connect(indexed.path / "catalog.sqlite")) as connection:
        connection.execute("PRAGMA user_version = 99")
    with pytest.raises(pixkin.PixkinError, match="format 99, which is newer"):
        pixkin.Collection()


@pytest.mark.parametrize("snapshot", [True, False])
def test_a_read_only_collection_can_be_searched(indexed, samples, snapshot):
    query = samples / "cat" / "cat-01.jpg"
    expected = [str(match.path) for match in indexed.search(query)]
    for path in [] if snapshot else indexed.path.glob("space-*"):
        path.unlink()
    for path in [*indexed.path.iterdir(), indexed.path]:
        path.chmod(0o555)
    assert process("search", query, prefix=without_privileges()).stdout.decode().splitlines() == expected
    refused = process("index", prefix=without_privileges())
    indexed.path.chmod(0o755)
    assert refused.returncode == 1 and b"writable" in refused.stderr


def test_a_read_only_package_runs_with_nowhere_to_cache(tmp_path):
    require(sys.platform == "linux", "moves the cache with XDG variables")
    fill(tmp_path / "images", [1, 2])
    frozen = tmp_path / "frozen"
    shutil.copytree(ROOT / "src", frozen, ignore=shutil.ignore_patterns("__pycache__"))
    folders = [frozen, tmp_path / "images", *(path for path in frozen.rglob("*") if path.is_dir())]
    for path in folders:
        path.chmod(0o555)
    environment = os.environ | {"PYTHONPATH": str(frozen), "XDG_CACHE_HOME": str(frozen / "cache")}
    result = process(
        "index",
        tmp_path / "images",
        "--descriptor",
        "spectral-165",
        prefix=without_privileges(),
        env=environment,
    )
    for path in folders:
        path.chmod(0o755)
    assert result.stdout.startswith(b"2 added")
    assert result.stderr.count(b"Compiling") == 1


def test_a_writer_waits_for_a_reader_that_is_refitting(indexed):
    with ThreadPoolExecutor(1) as pool, refitting_if_idle(indexed._database):
        writing = pool.submit(indexed.index)
        assert not wait([writing], timeout=3.5).done
    assert writing.result().unchanged == 240
