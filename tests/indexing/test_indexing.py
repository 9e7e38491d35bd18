import json
import os
import shutil

import numpy as np
import pytest
from helpers import counts, encoded, fill, picture, process, without_privileges
from PIL import Image

import pixkin
from pixkin.descriptors import Block, get_descriptor
from pixkin.images.metadata import Metadata


@pytest.fixture
def folder(tmp_path, collection):
    """Six indexed images."""
    fill(tmp_path / "images", range(6))
    collection.index(tmp_path / "images")
    return tmp_path / "images"


def found(collection):
    return {match.path for match in collection.search(picture(99), k=1000)}


def test_nothing_is_written_before_the_first_index(collection, tmp_path):
    assert len(collection) == 0
    with pytest.raises(pixkin.PixkinError, match="pixkin index FOLDER"):
        collection.search(picture(1))
    with pytest.raises(pixkin.PixkinError, match="no folder"):
        collection.index(tmp_path / "typo")
    with pytest.raises(pixkin.PixkinError, match="empty"):
        collection.index("")
    assert not collection.path.exists()


def test_a_collection_is_never_made_among_other_files(tmp_path):
    fill(tmp_path / "images", [1])
    with pytest.raises(pixkin.PixkinError, match="holds other data"):
        pixkin.Collection(tmp_path / "images").index(tmp_path / "images")
    assert os.listdir(tmp_path / "images") == ["1.jpg"]


def test_only_new_and_changed_files_are_described(collection, folder, decodes):
    assert counts(collection.index()) == {"unchanged": 6}
    fill(folder, [6])
    picture(50).save(folder / "0.jpg")
    os.utime(folder / "1.jpg", (1, 1))
    (folder / "2.jpg").unlink()
    assert counts(collection.index()) == {"added": 1, "changed": 1, "missing": 1, "unchanged": 4}
    assert len(decodes) == 2
    assert collection.search(picture(50))[0].path == folder / "0.jpg"
    assert found(collection) == set(folder.iterdir())


def test_a_change_that_keeps_size_and_date_is_seen(collection, tmp_path):
    (path,) = fill(tmp_path / "images", [1], ".bmp")
    collection.index(path.parent)
    before = path.stat()
    picture(2).save(path)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert counts(collection.index()) == {"changed": 1}


def test_another_descriptor_is_a_clear_error(folder):
    with pytest.raises(pixkin.PixkinError, match="uses the descriptor spectral, not spectral-165"):
        pixkin.Collection(descriptor="spectral-165")


def test_a_revised_descriptor_describes_everything_again(collection, folder, decodes, monkeypatch):
    monkeypatch.setattr(get_descriptor("spectral"), "settings", "revised")
    with pixkin.Collection() as later:
        with pytest.raises(pixkin.PixkinError, match="another version"):
            later.search(picture(1))
        assert counts(later.index()) == {"unchanged": 6}
        assert len(decodes) == len(found(later)) == 6
        assert later.check().ok


@pytest.mark.parametrize("leave_empty", [False, True])
def test_an_unplugged_drive_comes_back_with_no_work(collection, folder, decodes, tmp_path, leave_empty):
    folder.rename(tmp_path / "away")
    if leave_empty:
        folder.mkdir()
    assert counts(collection.index(folder)) == {"missing": 6}
    assert (len(collection), found(collection)) == (0, set())
    (tmp_path / "away").replace(folder)
    assert counts(collection.index()) == {"unchanged": 6}
    assert (len(decodes), len(found(collection))) == (0, 6)


def test_moves_there_and_back_are_not_described(collection, folder, decodes):
    for source, target in (("0.jpg", "renamed.jpg"), ("renamed.jpg", "0.jpg")):
        (folder / source).rename(folder / target)
        assert counts(collection.index()) == {"moved": 1, "unchanged": 5}
        assert found(collection) == set(folder.iterdir())
    assert not decodes


def test_a_copied_collection_finds_its_images_elsewhere(collection, folder, decodes, tmp_path):
    shutil.copytree(collection.path, tmp_path / "copy")
    shutil.copytree(folder, tmp_path / "elsewhere")
    shutil.rmtree(folder)
    with pixkin.Collection(tmp_path / "copy") as copy:
        assert counts(copy.index(tmp_path / "elsewhere")) == {"moved": 6}
        assert found(copy) == set((tmp_path / "elsewhere").iterdir())
    assert not decodes


def test_a_move_out_of_a_folder_that_is_not_scanned(collection, folder, tmp_path):
    (other := tmp_path / "other").mkdir()
    (folder / "0.jpg").rename(other / "0.jpg")
    shutil.copy(folder / "1.jpg", other)
    assert counts(collection.index(other)) == {"moved": 1, "added": 1}
    assert found(collection) == {*folder.iterdir(), *other.iterdir()}


def test_each_file_counts_once_however_it_is_linked(collection, tmp_path):
    root = tmp_path / "root"
    inside, outside = fill(root / "real", range(3)), fill(tmp_path / "outside", [7, 8])
    fill(tmp_path / "beside", [9])
    links = {"a.jpg": inside[0], "dir": root / "real", "loop": root, "up": tmp_path, "self": root / "self"}
    for name, target in (links | {"dangling.jpg": tmp_path / "none", "out.jpg": outside[0]}).items():
        (root / name).symlink_to(target)
    os.link(inside[1], root / "real" / "hard.jpg")
    os.mkfifo(root / "pipe.jpg")
    assert counts(collection.index(root, root / "real", f"{root}/", root / "dir")) == {"added": 4}
    assert found(collection) == {*inside, root / "out.jpg"}
    assert counts(collection.index(tmp_path / "outside")) == {"added": 1}
    collection.index()
    assert found(collection) == {*inside, *outside}


def test_nested_folders_in_either_order(collection, tmp_path):
    paths = fill(tmp_path / "a", [1]) + fill(tmp_path / "a" / "b", [2]) + fill(tmp_path / "a b", [3])
    assert counts(collection.index(tmp_path / "a" / "b", tmp_path / "a b")) == {"added": 2}
    assert counts(collection.index(tmp_path / "a")) == {"added": 1, "unchanged": 1}
    assert counts(collection.index(tmp_path / "a" / "b")) == {"unchanged": 1}
    assert found(collection) == set(paths)


def test_other_files_make_no_noise_and_content_decides(collection, tmp_path):
    (folder := tmp_path / "mixed").mkdir()
    png = encoded(picture(1))
    others = {
        "a.xmp": b"<x/>",
        "b.mp4": b"\0\0\0\x18ftypmp42",
        "._c.jpg": b"\0\5\x16\7",
        "Thumbs.db": b"\xd0\xcf",
        "e": b"",
    }
    others |= {"clip.THM": encoded(picture(2), "JPEG"), "BM.txt": b"BMW cars and P1 forms"}
    images = {"png.jpg": png, "UPPER.JPG": encoded(picture(3), "JPEG"), "no suffix": png, "odd.dat": png}
    for name, data in (others | images).items():
        (folder / name).write_bytes(data)
    fill(folder / ".thumbnails", [4])
    assert counts(collection.index(folder)) == {"added": 4}
    assert found(collection) == {folder / name for name in images}


def test_failures_are_reported_shift_nothing_and_are_retried_once_changed(collection, tmp_path, decodes):
    paths = fill(folder := tmp_path / "images", range(10, 30))
    paths[3].write_bytes(b"")
    paths[7].write_bytes(paths[7].read_bytes()[:900])
    report = collection.index(folder)
    assert [failure.path for failure in report.failed] == [paths[3], paths[7]]
    assert "empty" in report.failed[0].reason and "truncated" in report.failed[1].reason
    for path in set(paths) - {paths[3], paths[7]}:
        assert collection.search(Image.open(path), k=1)[0].path == path
    decodes.clear()
    assert collection.index().failed == collection.info().failed == report.failed
    assert not decodes
    fill(folder, [13])
    assert counts(collection.index()) == {"added": 1, "unchanged": 18, "failed": 1}


def test_an_unreadable_subfolder_is_reported_and_keeps_its_files(collection, folder):
    fill(folder / "locked", [20, 21])
    collection.index()
    (folder / "locked").chmod(0)
    report = json.loads(process("index", "--json", prefix=without_privileges()).stdout)
    (folder / "locked").chmod(0o755)
    assert report["failed"] == [{"path": str(folder / "locked"), "reason": "permission denied"}]
    assert (report["missing"], len(collection), len(collection.info().failed)) == (0, 8, 1)
    assert not collection.index().failed


def test_a_collection_and_its_drawings_inside_the_folder_are_not_indexed(tmp_path, cli):
    paths = fill(folder := tmp_path / "images", range(3))
    cli("index", folder, "-c", folder / "c")
    fill(folder / "c", [9])
    cli("search", paths[0], "-c", folder / "c", "--out", folder / "sheet.png")
    assert counts(pixkin.Collection(folder / "c").index()) == {"unchanged": 3}


def test_forget_drops_only_what_was_asked(collection, folder, tmp_path, decodes):
    kept = fill(tmp_path / "images 2", [30, 31])
    collection.index(tmp_path / "images 2")
    (folder / "0.jpg").unlink()
    collection.index()
    assert collection.forget(missing=True).files == 1
    assert collection.forget(folder, dry_run=True).files == 5
    assert len(collection) == 7
    collection.forget(folder)
    assert counts(collection.index()) == {"unchanged": 2}
    assert found(collection) == set(kept)
    assert len(os.listdir(folder)) == 5
    assert collection.check().ok
    with pytest.raises(pixkin.PixkinError, match="holds nothing from"):
        collection.forget(folder)


def test_one_nan_from_a_users_descriptor_fails_only_that_file(tmp_path):
    class Mean:
        name, settings, area, dtype = "mean", "1", 64, np.float32
        blocks = (Block("mean", ("red", "green", "blue")),)

        def describe(self, picture):
            return picture.pixels.mean(axis=(0, 1)) if picture.pixels.any() else np.full(3, np.nan)

    fill(tmp_path / "p", range(3))
    Image.new("RGB", (64, 64)).save(black := tmp_path / "p" / "black.png")
    report = pixkin.Collection(descriptor=Mean()).index(tmp_path / "p")
    assert report.added == 3 and [each.path for each in report.failed] == [black] and "NaN" in report.failed[0].reason


def test_before_the_first_index_after_an_upgrade_a_copy_finds_its_file(collection, tmp_path, monkeypatch, caplog):
    (folder := tmp_path / "p").mkdir()
    for seed in range(6):
        picture(seed).save(folder / f"{seed}.png")
    with monkeypatch.context() as older:  # a decoder that showed these files otherwise, and read no metadata
        older.setattr("pixkin.images.pending.pixels_of", lambda image: 255 - np.array(image))
        older.setattr("pixkin.store.contents.DECODER_VERSION", 1)
        older.setattr("pixkin.indexing.reading.read_metadata", lambda *_: Metadata(frames=None))
        collection.index(folder, workers=1)
    (copy := tmp_path / "copy.png").write_bytes((folder / "3.png").read_bytes())
    for due in (True, False):
        caplog.clear()
        with caplog.at_level("INFO", "pixkin"):
            for query in (copy, copy.read_bytes()):
                best = collection.search(query, by="look")[0]
                assert best.path.name == "3.png" and best.similarity > 0.999
        assert ("Run: pixkin index" in caplog.text) == due
        collection.index()
