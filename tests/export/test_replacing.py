"""`replace` takes an untouched export of pixkin's, and nothing else."""

import os
import shutil

import pytest
from helpers import fill

from pixkin.errors import InputError


@pytest.fixture
def paths(collection, tmp_path):
    found = fill(tmp_path / "images", range(4))
    collection.index(tmp_path / "images")
    collection.label(dict(zip(found, "aabb", strict=True)))
    return found


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def assert_refused(collection, what, target, named):
    before = contents(target.parent)
    with pytest.raises(InputError, match="not replaced") as refusal:
        collection.export(what, target, replace=True)
    assert named in str(refusal.value)
    with pytest.raises(InputError, match="overwrites nothing") as refusal:
        collection.export(what, target)
    assert "--replace" not in str(refusal.value)
    assert contents(target.parent) == before


@pytest.mark.parametrize(
    ("what", "name", "options"),
    [("labels", "a.csv", []), ("vectors", "a.npy", []), ("classes", "a", []), ("classes", "a", ["--copy"])],
)
def test_an_earlier_export_is_replaced(cli, collection, paths, tmp_path, what, name, options):
    def tree(folder):
        return {path.relative_to(folder): data for path, data in contents(folder).items()}

    originals = contents(tmp_path / "images")
    cli("export", what, target := tmp_path / "out" / name, *options, "--replace")
    target.chmod(0o750)
    collection.label({paths[2]: "c", paths[3]: "c"})
    assert "--replace" in cli("export", what, target, *options, status=1).output
    cli("export", what, target, *options, "--replace")
    cli("export", what, tmp_path / "fresh" / name, *options)
    assert tree(tmp_path / "out") == tree(tmp_path / "fresh") and target.stat().st_mode & 0o777 == 0o750
    assert contents(tmp_path / "images") == originals


def test_matches_are_replaced(cli, paths, tmp_path):
    cli("search", paths[0], "-k", 3, "--export", tmp_path / "found")
    (tmp_path / "found" / "matches" / ".DS_Store").write_bytes(b"Finder was here")
    cli("search", paths[0], "-k", 1, "--export", tmp_path / "found", "--replace")
    assert len(os.listdir(tmp_path / "found" / "matches")) == 1


def change_unseen(path):
    """Change a byte, and keep the size and the time."""
    status, data = path.stat(), path.read_bytes()
    path.write_bytes(data[:-3] + bytes([data[-3] ^ 1]) + data[-2:])
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


@pytest.mark.parametrize(
    ("what", "name", "edited"),
    [("labels", "a.csv", "a.csv"), ("vectors", "a.npy", "a.paths.csv"), ("classes", "a", "a/b/2.jpg")],
)
def test_an_edited_file_stays(collection, paths, tmp_path, what, name, edited):
    collection.export(what, tmp_path / "out" / name, copy=True)
    change_unseen(tmp_path / "out" / edited)
    assert_refused(collection, what, tmp_path / "out" / name, edited)


@pytest.mark.parametrize("copy", [False, True])
@pytest.mark.parametrize(
    ("work", "named"),
    [
        (lambda top: (top / "a" / "notes.txt").write_text("mine"), "notes.txt"),
        (lambda top: (top / "new class").mkdir(), "new class"),
        (lambda top: (top / "a" / "0.jpg").rename(top / "b" / "0.jpg"), "b/0.jpg"),
        (lambda top: (top / "a" / "0.jpg").replace(top / "a" / "1.jpg"), "a/1.jpg"),
        (lambda top: (top / "a" / "link").symlink_to(top.parents[1] / "images"), "a/link"),
        (lambda top: (shutil.rmtree(top / "a"), (top / "a").symlink_to(top.parents[1] / "images")), "sorted/a"),
        (lambda top: (top / ".pixkin-ignore").write_text(""), ".pixkin-ignore"),
    ],
)
def test_the_users_work_in_a_folder_stays(collection, paths, tmp_path, copy, work, named):
    collection.export("classes", target := tmp_path / "out" / "sorted", copy=copy)
    work(target)
    assert_refused(collection, "classes", target, named)


def test_what_pixkin_did_not_export_stays(collection, paths, tmp_path):
    collection.export("labels", (out := tmp_path / "out") / "ours.csv")
    collection.export("classes", out / "ours")
    shutil.copy(out / "ours.csv", out / "backup.csv")
    (out / "link.csv").symlink_to(out / "ours.csv")
    (out / "link").symlink_to(out / "ours")
    fill(out / "photos", [9])
    assert_refused(collection, "labels", out / "backup.csv", "no record")
    assert_refused(collection, "labels", out / "link.csv", "link")
    assert_refused(collection, "classes", out / "link", "link")
    assert_refused(collection, "classes", out / "photos", "9.jpg")


def test_an_export_that_has_been_indexed_stays(collection, paths, tmp_path):
    collection.export("classes", target := tmp_path / "out" / "sorted", copy=True)
    collection.index(target)
    assert_refused(collection, "classes", target, "indexed")


def test_the_last_copy_of_a_picture_stays(collection, paths, tmp_path):
    collection.export("classes", target := tmp_path / "out" / "sorted", copy=True)
    paths[0].rename(moved := paths[0].with_name("moved.jpg"))
    collection.index()
    collection.export("classes", target, copy=True, replace=True)
    moved.unlink()
    assert_refused(collection, "classes", target, "moved.jpg may be the last copy")


@pytest.mark.parametrize(("what", "name", "edited"), [("vectors", "a.npy", "a.paths.csv"), ("classes", "a", "a/b/x")])
def test_an_edit_during_the_export_stays(collection, paths, tmp_path, what, name, edited):
    def edit(stage, done, total):
        if stage == "Exporting":
            (out / edited).write_bytes(b"mine")

    collection.export(what, (out := tmp_path / "out") / name)
    before = contents(out)
    with pytest.raises(InputError, match="changed meanwhile"):
        collection.export(what, out / name, replace=True, progress=edit)
    assert contents(out) == before | {out / edited: b"mine"}


def test_names_that_some_file_systems_take_for_one_are_kept_apart(collection, tmp_path):
    names = ["caf\u00e9.jpg", "cafe\u0301.jpg", "CAF\u00c9.jpg", "\u0131.jpg", "i.jpg"]
    files = [fill(tmp_path / "images" / str(seed), [seed])[0] for seed in range(5)]
    files = [path.rename(path.with_name(name)) for path, name in zip(files, names, strict=True)]
    collection.index(tmp_path / "images")
    collection.label(dict.fromkeys(files, "one"))
    collection.export("classes", tmp_path / "out")
    expected = {"caf\u00e9.jpg", "cafe\u0301-2.jpg", "CAF\u00c9-3.jpg", "\u0131.jpg", "i-2.jpg"}
    assert set(os.listdir(tmp_path / "out" / "one")) == expected
