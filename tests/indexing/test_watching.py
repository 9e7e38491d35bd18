"""`Collection.watch`, with the real events of this system unless a test says otherwise."""

import os
import shutil
import signal
import subprocess
import sys
import threading
import time

import pytest
import watchfiles
from helpers import PIXKIN, eventually, fill, heed_ctrl_c, picture, require

import pixkin
from pixkin.errors import InputError
from pixkin.indexing import arrivals, folder_events, watching
from pixkin.store.lock import changing

SETTLED = 0.3


class Watching:
    """Watches on a thread. `looks` and `reports` grow with each look and each scan."""

    def __init__(self, collection, looks, *folders, **options):
        self.collection, self.looks, self.reports, self.stop = collection, looks, [], threading.Event()
        scans = collection.watch(*folders, stop=self.stop, **options)
        self.thread = threading.Thread(target=lambda: [self.reports.append(report) for report in scans])
        self.thread.start()

    def names(self):
        return {item.path.name for item in self.collection.pictures()}

    def rest(self):
        """Wait until it has neither looked nor scanned for a while. In a loop, that never comes."""

        def is_still():
            before = len(self.looks), len(self.reports), self.collection.revision
            time.sleep(1.5)
            return before == (len(self.looks), len(self.reports), self.collection.revision)

        eventually(lambda: self.looks)
        eventually(is_still, 30)


@pytest.fixture
def photos(tmp_path):
    fill(tmp_path / "photos", range(3))
    return tmp_path / "photos"


@pytest.fixture
def watch(monkeypatch, collection, photos):
    """No look comes by the clock, unless a test shortens an interval."""
    running, looks, scan = [], [], watching.scan
    for name, seconds in {"_QUIET": 0.1, "_SETTLED": SETTLED, "_INTERVAL": 1e6}.items():
        monkeypatch.setattr(watching, name, seconds)
    monkeypatch.setattr(folder_events, "_WAIT_MS", 100)
    monkeypatch.setattr(folder_events, "_STEP_MS", 50)
    monkeypatch.setattr(watching, "scan", lambda *arguments: looks.append(1) or scan(*arguments))

    def watch(collection=collection, rest=True, **options):
        running.append(watcher := Watching(collection, looks, photos, **options))
        if rest:
            watcher.rest()
        return watcher

    yield watch
    for watcher in running:
        assert watcher.thread.is_alive()
        watcher.stop.set()
        watcher.thread.join()


def test_files_come_change_move_and_go(watch, photos, collection):
    watcher = watch()
    collection.label({photos / "1.jpg": "kept"})
    fill(photos / "new" / "deep", [3])
    eventually(lambda: "3.jpg" in watcher.names())
    watcher.rest()
    fill(photos / "new" / "deep", [4])
    picture(50).save(photos / "0.jpg")
    (photos / "1.jpg").rename(photos / "new" / "one.jpg")
    (photos / "2.jpg").unlink()
    eventually(lambda: watcher.names() == {"0.jpg", "one.jpg", "3.jpg", "4.jpg"})
    watcher.rest()
    assert sum(report.changed for report in watcher.reports) == 1
    assert [item.path.name for item in collection.pictures(label="kept")] == ["one.jpg"]


def test_a_stalled_download_is_incomplete_until_it_has_stayed_so(watch, photos, collection, monkeypatch):
    watcher = watch()
    monkeypatch.setattr(watching, "_INTERVAL", 0.2)
    monkeypatch.setattr(watching, "_IDLE_SHARE", 1)
    (photos / "part.jpg").write_bytes((photos / "0.jpg").read_bytes()[:1000])
    eventually(lambda: watcher.reports[-1].failed)
    assert collection.problems()[0].reason.startswith("it may be an incomplete file")
    monkeypatch.setattr(arrivals, "PATIENCE", 0)
    eventually(lambda: watcher.reports[-1].failed[0].reason.startswith("the JPEG data are damaged or truncated"))
    scans, looks = len(watcher.reports), len(watcher.looks)
    eventually(lambda: len(watcher.looks) > looks + 2)
    assert len(watcher.reports) == scans


def test_a_folder_that_is_made_again_is_still_watched(watch, photos):
    fill(photos / "sub", [3])
    watcher = watch()
    shutil.rmtree(photos / "sub")
    (photos / "sub").mkdir()
    watcher.rest()
    fill(photos / "sub", [4])
    eventually(lambda: watcher.names() == {"0.jpg", "1.jpg", "2.jpg", "4.jpg"})


def test_own_excluded_and_other_files_cause_no_scan(watch, photos, tmp_path):
    with pixkin.Collection(photos / "collection") as inside:
        watcher = watch(inside, exclude=["skip*"])
        inside.label({photos / "0.jpg": "a", photos / "1.jpg": "b"})
        looks = len(watcher.looks)
        inside.thumbnail(photos / "0.jpg")
        picture(7).save(photos / "skip.jpg")
        fill(photos / "skipped", [8])
        fill(photos / ".hidden", [9])
        (photos / "log.txt").write_text("a line")
        watcher.rest()
        assert len(watcher.looks) == looks
        revision = inside.revision
        inside.export("classes", photos / "sorted")
        watcher.rest()
        assert (len(watcher.reports), inside.revision, len(inside)) == (1, revision, 3)


def test_idle_looks_leave_the_counter_alone(watch, photos, collection, monkeypatch):
    (photos / "broken.jpg").write_bytes(b"\xff\xd8\xff nothing")
    collection.index(photos)
    collection._catalog.files.retry_failures()  # as a file that may not be read is, at every scan
    monkeypatch.setattr(watching, "_INTERVAL", 0)
    monkeypatch.setattr(watching, "_IDLE_SHARE", 1)
    revision, stop = collection.revision, threading.Event()
    looks, scan = [], watching.scan

    def counted(*arguments):
        looks.append(1)
        if len(looks) == 5:
            stop.set()
        return scan(*arguments)

    monkeypatch.setattr(watching, "scan", counted)
    reports = list(collection.watch(index_first=False, stop=stop))
    assert (len(looks), reports, collection.revision) == (5, [], revision)


def test_a_burst_is_a_few_scans(watch, photos, tmp_path):
    fill(tmp_path / "card", range(10, 1010))
    watcher = watch()
    shutil.copytree(tmp_path / "card", photos, dirs_exist_ok=True)
    eventually(lambda: sum(report.added for report in watcher.reports) == 1003)
    assert len(watcher.reports) <= 5


def test_a_file_that_is_still_being_written_is_not_called_damaged(watch, photos, tmp_path, monkeypatch):
    monkeypatch.setattr(watching, "_LONGEST_WAIT", 0.2)
    monkeypatch.setattr(watching, "_SETTLED", 1)
    watcher, data = watch(), fill(tmp_path / "card", [3])[0].read_bytes()
    fill(photos, [4])
    with open(photos / "slow.jpg", "wb", buffering=0) as file:
        rest = iter(data)
        eventually(lambda: file.write(bytes([next(rest)])) and "4.jpg" in watcher.names())
        file.write(bytes(rest))
    eventually(lambda: "slow.jpg" in watcher.names())
    assert not any(report.failed for report in watcher.reports)


def test_a_folder_is_unplugged_and_comes_back(watch, photos, tmp_path, decodes):
    watcher = watch()
    photos.rename(tmp_path / "away")
    eventually(lambda: not watcher.names())
    watcher.rest()
    (tmp_path / "away").rename(photos)
    eventually(lambda: len(watcher.names()) == 3)
    watcher.rest()
    fill(photos, [3])
    eventually(lambda: "3.jpg" in watcher.names())
    assert len(decodes) == 4


def test_folders_that_another_program_adds_and_forgets(watch, photos, tmp_path):
    watcher = watch()
    fill(tmp_path / "more", [3])
    with pixkin.Collection() as other:
        other.index(tmp_path / "more")
        other.forget(photos)
    watcher.rest()
    fill(photos, [4])
    fill(tmp_path / "more", [5])
    eventually(lambda: watcher.names() == {"3.jpg", "5.jpg"})


def test_it_waits_for_another_writer(watch, photos, collection, caplog):
    caplog.set_level("INFO", "pixkin")
    collection.prepare(photos)
    with changing(collection._database):
        watcher = watch(rest=False)
        eventually(lambda: "Waiting for another pixkin" in caplog.text)
    watcher.rest()
    with changing(collection._database):
        fill(photos, [3])
        eventually(lambda: caplog.text.count("Waiting for another pixkin") == 2)
    eventually(lambda: len(watcher.names()) == 4)


def refused(*paths, **options):
    raise OSError("OS file watch limit reached")
    yield


def mute(*paths, stop_event, **options):
    while not stop_event.wait(0.05):
        yield set()


@pytest.mark.parametrize(("events", "interval"), [(refused, "_INTERVAL_WITHOUT_EVENTS"), (mute, "_INTERVAL")])
def test_without_events_it_looks_at_intervals(watch, photos, monkeypatch, caplog, events, interval):
    monkeypatch.setattr(watchfiles, "watch", events)
    monkeypatch.setattr(watching, interval, 0.2)
    watcher = watch(rest=False)
    eventually(lambda: len(watcher.looks) > 3)
    fill(photos / "new", [3])
    eventually(lambda: "3.jpg" in watcher.names())
    assert caplog.text.count("watch limit reached") == (events is refused)


@pytest.mark.parametrize("odd", [b"\xff/3.jpg", b"\xff.jpg"])
def test_names_that_are_not_text(watch, photos, monkeypatch, odd):
    require(sys.platform == "linux", "other systems refuse such names")
    monkeypatch.setattr(watching, "_INTERVAL_WITHOUT_EVENTS", 3)
    watcher, path = watch(), photos / os.fsdecode(odd)
    path.parent.mkdir(exist_ok=True)
    picture(3).save(path)
    eventually(lambda: len(watcher.names()) == 4)
    watcher.rest()
    fill(photos, [5])
    eventually(lambda: "5.jpg" in watcher.names())


def test_the_command_reports_changes_and_stops_at_ctrl_c(photos):
    require(os.name == "posix", "needs SIGINT")
    (photos / "broken.jpg").write_bytes(b"\xff\xd8\xff nothing")
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([*PIXKIN, "index", "--watch", photos], preexec_fn=heed_ctrl_c, **pipes) as command:
        try:
            assert command.stdout.readline().startswith("3 added")
            fill(photos, [3])
            assert command.stdout.readline().startswith("1 added")
            command.send_signal(signal.SIGINT)
            said = command.communicate(timeout=60)[1]
        finally:
            command.kill()
    assert command.returncode == 130 and "Traceback" not in said and said.count("broken.jpg") == 1


@pytest.mark.parametrize("bad", [{"stop": True}, {"worker": 2}, {"progress": 1}, {"index_first": "no"}])
def test_a_bad_argument_is_refused_before_the_iteration(collection, photos, bad):
    with pytest.raises(InputError):
        collection.watch(photos, **bad)
