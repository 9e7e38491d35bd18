"""Windows' ways, simulated on any system."""

import errno
import logging
import os
import pkgutil
import sys
import time
from pathlib import Path

import pytest
from helpers import counts, fill, picture, process

from pixkin import paths
from pixkin.cli import commands
from pixkin.cli.image_arguments import with_patterns_expanded
from pixkin.errors import InputError


def refusing(number, text):
    def refuse(*arguments, **options):
        error = PermissionError(errno.EACCES, text)
        error.winerror = number
        raise error

    return refuse


def test_a_file_overwritten_with_its_size_and_time_gets_another_stamp(tmp_path, monkeypatch):
    (path := tmp_path / "a").write_bytes(b"1")
    status = path.stat()  # on Windows, all that Python shows stays as it is here
    if sys.platform != "win32":
        monkeypatch.setattr(paths, "WINDOWS", True)
        monkeypatch.setattr(paths, "_change_time", lambda path: os.stat(path).st_ctime_ns)
    before = paths.stamp_of(status, path)
    assert paths.stamp_of(status, path) == before
    time.sleep(0.05)  # past the tick of the file system's clock
    path.write_bytes(b"2")
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert paths.stamp_of(status, path) != before


@pytest.mark.parametrize(
    ("start", "extended"),
    [("C:\\", "\\\\?\\C:\\"), ("C:/x/../", "\\\\?\\C:\\"), ("\\\\nas\\photos\\", "\\\\?\\UNC\\nas\\photos\\")],
)
def test_a_long_path_gets_the_extended_form(monkeypatch, start, extended):
    monkeypatch.setattr(paths, "WINDOWS", True)
    for rest in ("folder\\" * 40 + "a.jpg", "🐦" * 125):  # Windows counts each of these birds twice
        assert paths.reachable(start + rest) == paths.reachable(extended + rest) == extended + rest
        assert paths.reachable(os.fsencode(start + rest)) == os.fsencode(extended + rest)
    assert paths.reachable(start + "a.jpg") == start + "a.jpg"


def test_a_snapshot_that_is_still_mapped_is_deleted_later(collection, tmp_path, monkeypatch):
    def snapshots():
        return set(collection.path.glob("*.snapshot"))

    collection.index(fill(tmp_path / "a", range(20))[0].parent)
    mapped, unlink = snapshots(), Path.unlink
    with monkeypatch.context() as patch:
        refuse = refusing(32, "The file is in use")
        patch.setattr(Path, "unlink", lambda path, **options: (refuse if path in mapped else unlink)(path, **options))
        assert counts(collection.index(fill(tmp_path / "b", range(20, 60))[0].parent)) == {"added": 40}
        assert mapped and snapshots() > mapped
        assert collection.search(picture(30), k=1)[0].path.name == "30.jpg"
    collection.index(fill(tmp_path / "c", range(60, 160))[0].parent)
    assert not snapshots() & mapped


def test_a_table_that_is_open_elsewhere_stays_and_the_cause_is_named(indexed, tmp_path, monkeypatch):
    indexed.export("pictures", target := tmp_path / "out" / "all.csv")
    before = target.read_bytes()
    monkeypatch.setattr(os, "replace", refusing(5, "Access is denied"))
    with pytest.raises(InputError, match="If another program has it open, close it"):
        indexed.export("labels", target, replace=True)
    assert os.listdir(target.parent) == ["all.csv"] and target.read_bytes() == before


def test_all_that_is_piped_is_utf_8(tmp_path):
    fill(folder := tmp_path / "é鳥", range(3))
    (folder / "ü.jpg").touch()
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    assert "é鳥" in process("index", folder, env=environment).stderr.decode()
    for command in ("info", "list"):
        assert "é鳥" in process(command, env=environment).stdout.decode()


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("search img[1].jpg", "search img[1].jpg"),
        ("search img[12].jpg", "search img1.jpg img2.jpg"),
        ("search img?.jpg -k 3 none*.jpg", "search img1.jpg img2.jpg -k 3 none*.jpg"),
        ("search [a]/*.jpg", f"search [a]{os.sep}1.jpg"),
        ("search $HOME %PATH%", "search $HOME %PATH%"),
        ("list --name *.jpg", "list --name *.jpg"),
        ("label -c x ? img?.jpg", "label -c x ? img1.jpg img2.jpg"),
        ("label --clear img?.jpg", "label --clear img1.jpg img2.jpg"),
    ],
)
def test_patterns_are_expanded_only_where_files_are_meant(tmp_path, monkeypatch, typed, meant):
    monkeypatch.chdir(tmp_path)
    for name in ("img1.jpg", "img2.jpg", "img[1].jpg", "[a]/1.jpg", "a/1.jpg"):
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).touch()
    name, *words = typed.split()
    assert [name, *with_patterns_expanded(commands.commands[name], words)] == meant.split()


def test_a_command_takes_a_pattern(cli, indexed, samples, monkeypatch):
    monkeypatch.setattr(paths, "WINDOWS", True)
    cli("label", "cat", samples / "cat" / "cat-0?.jpg")
    assert indexed.info().labels == {"cat": len(list(samples.glob("cat/cat-0?.jpg")))}


def test_without_the_right_to_link_an_export_copies(indexed, samples, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(os, "symlink", refusing(1314, "A required privilege is not held by the client"))
    matches = indexed.search(samples / "cat" / "cat-01.jpg", k=3)
    with caplog.at_level(logging.INFO, "pixkin"):
        for _ in range(2):
            indexed.export(matches, tmp_path / "out", replace=True)
    files = sorted((tmp_path / "out" / "matches").iterdir())
    assert [file.read_bytes() for file in files] == [match.path.read_bytes() for match in matches]
    assert not any(file.is_symlink() for file in files) and "are copied" in caplog.text


@pytest.fixture
def short_paths_only(monkeypatch):
    """A path of 260 characters or more is not found, unless it has the extended form."""

    def limited(function):
        def call(path, *arguments, **options):
            name = "" if isinstance(path, int) else os.fsdecode(path)
            if name.startswith("\\\\?\\"):
                plain = name if sys.platform == "win32" else name[4:].replace("\\", "/")
                path = os.fsencode(plain) if isinstance(path, bytes) else plain
            elif len(name) >= 260:
                raise FileNotFoundError(errno.ENOENT, "The system cannot find the path specified")
            return function(path, *arguments, **options)

        return call

    def switch_on():
        monkeypatch.setattr(paths, "WINDOWS", True)
        for name in ("os.stat", "os.scandir", "os.access", "builtins.open"):
            monkeypatch.setattr(name, limited(pkgutil.resolve_name(name)))
        if hasattr(os, "listxattr"):  # on Linux, copying calls this too
            monkeypatch.setattr(os, "listxattr", limited(os.listxattr))

    return switch_on


def test_pictures_with_long_paths_are_read_and_their_paths_stay_plain(collection, tmp_path, short_paths_only):
    files = fill(tmp_path / "top" / ("a" * 120) / ("b" * 120) / "c", range(4))
    short_paths_only()
    assert counts(collection.index(tmp_path / "top")) == {"added": 4}
    assert counts(collection.index()) == {"unchanged": 4}
    assert [item.path for item in collection.pictures()] == files
    matches = collection.search(files[0])
    assert {match.path for match in matches} == set(files[1:])
    assert collection.export(matches, tmp_path / "out", copy=True).count == 3


def test_a_picture_overwritten_with_its_size_and_time_is_read_again(collection, tmp_path):
    """This is a test of Windows only when it runs there, or under Wine."""
    (path,) = fill(tmp_path / "top", [0], ".bmp")
    status = path.stat()
    collection.index(path.parent)
    picture(1).save(path)
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert counts(collection.index()) == {"changed": 1}
