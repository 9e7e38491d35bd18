"""Which files could go."""

import os
import shutil

import pytest
from PIL import Image

import pixkin


@pytest.fixture
def folder(collection, tmp_path, cat):
    """A picture twice, a smaller version of it twice, and the same pixels in another format."""
    for name in ("a", "b", "c"):
        (tmp_path / "images" / name).mkdir(parents=True)
    folder = tmp_path / "images"
    for age, name in enumerate(["c/same.bmp", "b/small.jpg", "a/small.jpg", "b/cat.png", "a/cat.png"]):
        (cat.reduce(2) if "small" in name else cat).save(folder / name)
        os.utime(folder / name, (1e9 - 10 * age, 1e9 - 10 * age))
    collection.index(folder)
    return folder


def left(folder, paths):
    return sorted(path.relative_to(folder).as_posix() for path in set(folder.glob("*/*")) - set(paths))


def test_only_the_best_is_left(collection, folder):
    spare = collection.spare()
    assert left(folder, spare) == ["a/cat.png"] and len(spare) == 4
    assert spare.spare_bytes == collection.duplicates().spare_bytes == sum(path.stat().st_size for path in spare)
    assert left(folder, collection.spare(exact=True)) == ["a/cat.png", "a/small.jpg", "c/same.bmp"]


def test_a_kept_folder_leads_unless_that_would_lose_something(collection, folder, tmp_path):
    assert left(folder, collection.spare(keep_under=folder / "b")) == ["b/cat.png", "b/small.jpg"]
    (tmp_path / "link").symlink_to(folder / "c")
    assert left(folder, collection.spare(keep_under=tmp_path / "link")) == ["c/same.bmp"]
    assert collection.spare(keep_under=[tmp_path]) == []
    (folder / "b" / "cat.png").unlink()
    assert left(folder, collection.spare(keep_under=folder / "b")) == ["a/cat.png", "b/small.jpg"]
    with pytest.raises(pixkin.PixkinError, match="no folder"):
        collection.spare(keep_under=folder / "mistyped")


def test_hard_links_win_nothing(collection, folder, tmp_path):
    os.link(folder / "c" / "same.bmp", tmp_path / "elsewhere.bmp")
    spare = collection.spare()
    assert len(spare) == 4
    assert spare.spare_bytes == sum(path.stat().st_size for path in spare if path.suffix != ".bmp")


def test_a_link_never_stands_in_for_its_target(collection, folder, tmp_path):
    (folder / "a" / "cat.png").unlink()
    (folder / "a" / "cat.png").symlink_to(folder / "b" / "cat.png")
    assert folder / "b" / "cat.png" not in collection.spare()
    (album := tmp_path / "album").mkdir()
    (album / "link.jpg").symlink_to(folder / "b" / "small.jpg")
    assert left(folder, collection.spare(keep_under=album)) == ["a/cat.png", "b/cat.png", "b/small.jpg"]


def test_bytes_that_changed_unseen_are_not_trusted(collection, folder):
    collection.duplicates()
    path = folder / "b" / "cat.png"
    before = path.stat()
    path.write_bytes(bytes(before.st_size))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    spare = collection.spare()
    assert {"a/cat.png", "b/cat.png"} <= set(left(folder, spare))
    assert [each.path for each in spare.skipped] == [path]


def test_a_copy_with_the_only_camera_data_is_not_spare(collection, tmp_path, cat):
    (folder := tmp_path / "images").mkdir()
    exif = Image.Exif()
    exif[272] = "Test camera"
    cat.save(folder / "large.png")
    cat.reduce(2).save(folder / "small.jpg", exif=exif)
    collection.index(folder)
    assert [group.best.name for group in collection.duplicates()] == ["large.png"]
    assert collection.spare() == []


def test_an_unplugged_drive_is_named_and_then_forgotten(collection, folder, tmp_path, cli):
    shutil.move(folder, tmp_path / "away")
    groups = collection.duplicates()
    assert groups == [] and len(groups.skipped) == 5
    assert "5 files could not be compared" in cli("duplicates").stderr
    shutil.move(tmp_path / "away", folder)
    assert len(collection.duplicates()) == 3


def test_the_command(folder, cli, tmp_path):
    listed = cli("duplicates", "--spare", "-0", "--exact", "--keep-under", folder / "b").stdout
    assert listed == f"{folder / 'a' / 'cat.png'}\0{folder / 'a' / 'small.jpg'}\0"
    shown = cli("duplicates", "--out", tmp_path / "sheet.png", "--page", 1)
    assert "226 x 150" in shown.stdout and "saved 2001-09-09, reduced to 50%, saved as JPEG" in shown.stdout
    assert "Deleting 4 spare files would win" in shown.stderr
