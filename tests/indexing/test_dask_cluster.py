"""Indexing on other executors, and on a real Dask scheduler with real workers on loopback."""

import json
import multiprocessing
import os
import shutil
import signal
import socket
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import pytest
from helpers import PIXKIN, counts, eventually, fill, picture, require_module
from tiled import SIDE, mosaic, regions, slide

import pixkin

# Loaded by each worker. Files and folders of certain names bring on faults there.
FAULTS = """
import os, time
from pixkin.indexing import reading
from pixkin.indexing import workers

def read_file(path, *rest):
    if b"crash" in os.path.basename(path):
        os._exit(1)
    if b"/broken/" in path:
        return read_file(path, *rest)
    time.sleep(0.02 * (b"/slow/" in path))
    return reading.read_file(path.replace(b"/local/", b"/nowhere/"), *rest)

def describe_run(task, descriptors, real=workers.describe_run):
    if b"/fatal/" in task.path and task.regions[0][:2] == (0, 128):
        os._exit(1)
    return real(task._replace(path=task.path.replace(b"/unshared/", b"/nowhere/")), descriptors)

workers.read_file, workers.describe_run = read_file, describe_run
"""


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """A scheduler's address, and a client of it."""
    distributed, folder = require_module("distributed"), tmp_path_factory.mktemp("dask")
    (folder / "faults.py").write_text(FAULTS)
    dask, quiet = (
        Path(sys.executable).with_name("dask"),
        ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"],
    )
    environment = os.environ | {"DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES": "1"}
    options = {"cwd": folder, "env": environment, "stderr": (folder / "log").open("a"), "start_new_session": True}
    started = [subprocess.Popen([dask, "scheduler", "--port", "0", "--scheduler-file", "s.json", *quiet], **options)]
    try:
        address = json.loads(eventually(lambda: (folder / "s.json").exists() and (folder / "s.json").read_text()))[
            "address"
        ]
        command = [dask, "worker", address, "--nthreads", "1", "--preload", "faults.py", *quiet]
        started += [subprocess.Popen(command, **options) for _ in range(2)]
        with distributed.Client(address, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
            yield address, client
    finally:
        for process in started:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()


def ranking(collection):
    return collection.search(picture(1), k=1000)


@pytest.mark.parametrize("kind", ["threads", "processes"])
def test_any_executor_gives_the_same_collection(indexed, samples, tmp_path, kind):
    pool = ThreadPoolExecutor(3) if kind == "threads" else ProcessPoolExecutor(2, multiprocessing.get_context("spawn"))
    with pool, pixkin.Collection(tmp_path / "other") as other:
        assert other.index(samples, executor=pool).added == 240
        assert ranking(other) == ranking(indexed)
        assert pool.submit(abs, -1).result() == 1


def test_the_cluster_gives_the_same_collection(cluster, indexed, samples, tmp_path, cli):
    assert cli("index", samples, "--scheduler", cluster[0], "-c", tmp_path / "other", "--json")["added"] == 240
    assert ranking(pixkin.Collection(tmp_path / "other")) == ranking(indexed)


def test_the_cluster_gives_the_same_tiles(cluster, collection, tmp_path):
    slide(tmp_path / "s" / "a.tif", mosaic(1, 16, 8, blank=[7]))
    assert collection.index(tmp_path / "s", tiles=SIDE, scheduler=cluster[0]).tiles == 127
    with pixkin.Collection(tmp_path / "other") as other:
        other.index(tmp_path / "s", tiles=SIDE)
        assert ranking(other) == ranking(collection)


def test_tiles_that_crash_a_worker_are_reported(cluster, collection, tmp_path):
    slide(tmp_path / "fatal" / "a.tif", mosaic(1, 16, 8))
    report = collection.index(tmp_path / "fatal", tiles=SIDE, scheduler=cluster[0])
    assert (report.tiles, len(report.failed), {each.region[1] for each in report.failed}) == (96, 32, {128, 192})


def test_a_worker_that_cannot_see_a_picture_blames_no_tile(cluster, collection, tmp_path):
    slide(tmp_path / "unshared" / "a.tif", mosaic(1))
    with pytest.raises(pixkin.PixkinError, match="A worker cannot see"):
        collection.index(tmp_path / "unshared", tiles=SIDE, scheduler=cluster[0])
    assert (collection.index().failed, len(regions(collection))) == ([], 12)


def test_a_killed_worker_loses_nothing(cluster, collection, samples, tmp_path):
    address, client = cluster
    shutil.copytree(samples, tmp_path / "slow")
    victim = next(iter(client.run(os.getpid).values()))

    def kill(stage, done, total):
        if (stage, done) == ("Describing", 30):
            os.kill(victim, signal.SIGKILL)

    assert counts(collection.index(tmp_path / "slow", scheduler=address, progress=kill)) == {"added": 240}
    assert victim not in client.run(os.getpid).values()


def test_a_killed_coordinator_resumes(cluster, collection, tmp_path):
    fill(tmp_path / "slow", range(400))
    with subprocess.Popen([*PIXKIN, "index", tmp_path / "slow", "--scheduler", cluster[0]]) as coordinator:
        eventually(lambda: len(collection))
        coordinator.kill()
    kept = len(collection)
    assert counts(collection.index(scheduler=cluster[0])) == {"unchanged": kept, "added": 400 - kept}
    assert collection.check().ok


def test_a_file_that_crashes_its_worker_is_reported(cluster, collection, tmp_path):
    paths = fill(tmp_path / "images", range(10, 40))
    bad = paths[15].rename(paths[15].with_name("25 crash.jpg"))
    report = collection.index(bad.parent, scheduler=cluster[0])
    assert (report.added, [(each.path, "crashed" in each.reason) for each in report.failed]) == (29, [(bad, True)])


def test_a_worker_that_cannot_see_the_folder_marks_nothing(cluster, collection, tmp_path):
    fill(tmp_path / "local", range(3))
    collection.index(tmp_path / "local")
    picture(9).save(tmp_path / "local" / "0.jpg")
    with pytest.raises(pixkin.PixkinError, match="A worker cannot see"):
        collection.index(scheduler=cluster[0])
    state = collection.info()
    assert (state.images, state.missing, state.failed) == (3, 0, [])


def test_a_worker_with_another_fingerprint_is_refused(cluster, collection, samples, monkeypatch):
    monkeypatch.setattr(pixkin.descriptors.get_descriptor("spectral"), "settings", "revised")
    with pytest.raises(pixkin.PixkinError, match="has the fingerprint"):
        collection.index(samples, scheduler=cluster[0])
    assert not len(collection)


def test_an_unreachable_scheduler_is_one_line(cli, collection, samples):
    require_module("distributed")
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        result = cli("index", samples, "--scheduler", f"tcp://127.0.0.1:{silent.getsockname()[1]}", status=1)
    assert result.stderr.startswith("Error: Cannot reach a Dask scheduler") and not collection.path.exists()


def test_an_error_in_a_worker_comes_back_as_a_message(cluster, collection, tmp_path):
    fill(tmp_path / "broken", [1])
    with pytest.raises(pixkin.PixkinError, match=r"A worker failed on .*RecursionError"):
        collection.index(tmp_path / "broken", scheduler=cluster[0])
