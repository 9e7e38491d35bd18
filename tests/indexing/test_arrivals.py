"""A file that breaks off is called damaged only once it has stayed so."""

import io
import os
import time
from pathlib import Path

import pytest
from helpers import picture
from tiled import SIDE, mosaic, slide

from pixkin.indexing import arrivals

GOLDEN = sorted((Path(__file__).parents[1] / "images" / "golden").iterdir())


def reasons(collection):
    return [each.reason for each in collection.problems()]


def is_hedged(reason):
    claim = reason.partition("; if it stays so, ")[0]
    return "may be an incomplete file" in claim and "damaged" not in claim


def test_no_start_of_any_format_is_called_damaged_while_it_is_new(collection, tmp_path, monkeypatch):
    (folder := tmp_path / "downloads").mkdir()
    for path in GOLDEN:
        data = path.read_bytes()
        for length in (0, 1, 9, 30, 100, len(data) // 3, len(data) * 3 // 4):
            (folder / f"{length}-{path.name}").write_bytes(data[:length])
    failed = collection.index(folder).failed
    assert len(failed) > 5 * len(GOLDEN)
    told = [each for each in failed if "pip install" not in each.reason]
    assert [each for each in told if not is_hedged(each.reason)] == []

    monkeypatch.setattr(arrivals, "PATIENCE", 0)
    later = [each for each in reasons(collection) if "pip install" not in each]
    assert all(each.endswith("completed since it was read") and "being written" not in each for each in later)
    assert [each.path for each in collection.index().failed] == [each.path for each in failed]
    assert not any("incomplete file" in each or "completed since" in each for each in reasons(collection))
    assert any("damaged or truncated" in each for each in reasons(collection))


def test_an_old_file_is_called_truncated_at_once_and_a_new_one_is_read_when_whole(collection, tmp_path, cli):
    picture(1).save(whole := io.BytesIO(), "JPEG")
    (folder := tmp_path / "downloads").mkdir()
    for name in ("new.jpg", "old.jpg"):
        (folder / name).write_bytes(whole.getvalue()[:1000])
    os.utime(folder / "old.jpg", (time.time() - 600,) * 2)
    collection.index(folder)
    new, old = (line for line in cli("info").stdout.splitlines() if ".jpg" in line)
    assert is_hedged(new) and "damaged or truncated" in old and not is_hedged(old)
    (folder / "new.jpg").write_bytes(whole.getvalue())
    assert collection.index().added == 1


@pytest.mark.parametrize("name", ["a.tif", "a.png"])
def test_the_same_holds_for_tiles(collection, tmp_path, monkeypatch, name):
    path = slide(tmp_path / "s" / name, mosaic(1))
    if name == "a.png":
        picture(1, (4 * SIDE, 3 * SIDE)).save(path)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    collection.index(path.parent, tiles=SIDE)
    assert (before := reasons(collection)) and all(map(is_hedged, before))
    monkeypatch.setattr(arrivals, "PATIENCE", 0)
    assert not any("being written" in each for each in reasons(collection))
    collection.index()
    assert ["damaged" in each and not is_hedged(each) for each in reasons(collection)] == [True] * len(before)
