import os

import pytest
from helpers import fill
from tiled import mosaic, slide

from pixkin.indexing import tile_reading


def fields(cli):
    """The headings that `pixkin info` prints, each with its first line."""
    return {line[:12].strip(): line[12:] for line in cli("info").stdout.splitlines()}


def test_a_folder_that_cannot_be_opened_is_not_counted_as_a_failed_file(cli, tmp_path, monkeypatch):
    folder, real = tmp_path / "pictures", os.scandir
    fill(folder, range(3))
    (folder / "locked").mkdir()
    (folder / "broken.jpg").write_bytes(b"no picture")

    def scandir(path):
        if os.fsdecode(path).endswith("locked"):
            raise PermissionError(13, "Permission denied")
        return real(path)

    with monkeypatch.context() as patch:
        patch.setattr(os, "scandir", scandir)
        told = cli("index", folder).stdout
    assert "3 added, 1 failed. " in told and "1 folder could not be opened." in told
    shown = fields(cli)
    assert "broken.jpg" in shown["Failed"] and "locked" in shown["Unopened"] and "Unfinished" not in shown


@pytest.mark.parametrize("error", [MemoryError, OSError(5, "Input/output error")])
def test_a_half_read_picture_is_not_counted_as_a_failed_file(cli, tmp_path, monkeypatch, error):
    slide(tmp_path / "slides" / "a.tif", mosaic(1, 3, 4))

    def read_tiles(*arguments):
        raise error

    monkeypatch.setattr(tile_reading, "read_tiles", read_tiles)
    told = cli("index", tmp_path / "slides", "--tiles", 64).stdout
    assert "1 added. " in told and "failed" not in told and "1 tiled picture is not fully read." in told
    shown = fields(cli)
    assert shown["Failed"] == "none" and "only 0 of its 12 tiles" in shown["Unfinished"]
