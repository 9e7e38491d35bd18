"""A collection is its owner's alone, forgets its thumbnails, and lets go of its files."""

import gc
import os
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest
from helpers import ROOT, fill, picture, require

import pixkin
from pixkin.drawing.saving import save_png
from pixkin.explore import previews
from pixkin.search import refitting


@pytest.fixture(autouse=True)
def _lax_umask():
    require(hasattr(os, "geteuid"), "needs POSIX permissions")
    before = os.umask(0)
    yield
    os.umask(before)


def mode(path):
    return path.stat().st_mode & 0o777


def modes(folder):
    return {mode(path) for path in [folder, *folder.rglob("*")]}


def share(folder, bits):
    for path in [folder, *folder.rglob("*")]:
        path.chmod(bits | (bits & 0o444) >> 2 if path.is_dir() else bits)


def use(collection, tmp_path, seeds=range(4)):
    """Make every kind of file that a collection holds."""
    paths = fill(tmp_path / "images", seeds)
    collection.index(tmp_path / "images")
    collection.label(dict(zip(paths, "aabb", strict=True)))
    collection.thumbnail(paths[0])
    collection.export("labels", tmp_path / "labels.csv", replace=True)
    return paths


@pytest.mark.parametrize("made_before", [False, True])
def test_a_new_collection_is_private(collection, tmp_path, made_before):
    if made_before:
        collection.path.mkdir()
    use(collection, tmp_path)
    with collection._database.transaction():
        collection._database.rows("DELETE FROM labels")
        assert (collection.path / "catalog.sqlite-journal").exists()
        assert modes(collection.path) == {0o600, 0o700}


def test_later_files_follow_a_catalog_that_was_shared(collection, tmp_path):
    collection.index(fill(tmp_path / "images", [9])[0].parent)
    collection.close()
    share(collection.path, 0o640)
    os.umask(0o077)
    use(collection, tmp_path)
    assert modes(collection.path) == {0o640, 0o750}


@pytest.fixture
def released(tmp_path):
    shutil.unpack_archive(ROOT / "tests" / "fixtures" / "format-1.zip", tmp_path / "released")
    fill((folder := tmp_path / "released" / "collection") / "thumbnails" / "0", [1])
    share(folder, 0o644)
    return folder


def test_a_collection_of_format_1_is_made_private_once(released, tmp_path):
    (outside := tmp_path / "outside").touch()
    (released / "thumbnails" / "link").symlink_to(outside)
    pixkin.Collection(released).close()
    (released / "thumbnails" / "link").unlink()
    assert modes(released) == {0o600, 0o700} and mode(outside) == 0o666
    share(released, 0o644)
    with pixkin.Collection(released) as pictures:
        pictures.classify()
    assert modes(released) == {0o644, 0o755}


def test_another_users_collection_keeps_its_permissions(released, monkeypatch):
    monkeypatch.setattr(os, "geteuid", lambda: released.stat().st_uid + 1)
    with pixkin.Collection(released) as pictures:
        assert pictures.classify()
    assert modes(released) == {0o644, 0o755}


def test_copies_are_never_more_readable_than_their_sources(collection, tmp_path, monkeypatch):
    def copy(source, target):
        during.append(mode(Path(target.name)))
        return real(source, target)

    paths, during, real = use(collection, tmp_path), [], shutil.copyfileobj
    for path, bits in zip(paths, wanted := [0o600, 0o640, 0o444, 0o400], strict=True):
        path.chmod(bits)
    monkeypatch.setattr(shutil, "copyfileobj", copy)
    collection.export("classes", tmp_path / "out", copy=True)
    assert [mode(path) for path in sorted(tmp_path.glob("out/*/*"))] == wanted and during == [0o600] * 4


def test_a_copy_that_cannot_keep_its_group_gives_that_group_no_rights(collection, tmp_path, monkeypatch):
    def refuse(*arguments):
        raise PermissionError

    source = use(collection, tmp_path)[0]
    groups = ({0, 1} if os.geteuid() == 0 else set(os.getgroups())) - {source.stat().st_gid}
    require(groups, "needs a second group")
    os.chown(source, -1, group := min(groups))
    source.chmod(0o640)
    collection.export("classes", tmp_path / "kept", copy=True)
    assert (tmp_path / "kept" / "a" / "0.jpg").stat().st_gid == group
    monkeypatch.setattr(os, "chown", refuse)
    collection.export("classes", tmp_path / "out", copy=True)
    assert mode(tmp_path / "out" / "a" / "0.jpg") == 0o600


def test_a_drawing_is_private_until_it_is_shared(tmp_path):
    drawing = save_png(picture(1), tmp_path / "a.png")
    assert mode(drawing) == 0o600
    drawing.chmod(0o644)
    assert mode(save_png(picture(2), drawing)) == 0o644


def thumbnails(collection):
    return list(collection.path.rglob("*.jpg"))


def test_forgetting_and_forgetting_again_remove_thumbnails(collection, tmp_path):
    paths = use(collection, tmp_path)
    assert thumbnails(collection)
    collection.forget(tmp_path / "images")
    assert not thumbnails(collection)
    collection.undo()
    assert collection.thumbnail(paths[0]) and thumbnails(collection)
    collection.undo()
    assert not thumbnails(collection)


def test_a_thumbnail_that_was_being_drawn_is_not_kept(collection, tmp_path, monkeypatch):
    def slowly(*arguments):
        with pixkin.Collection() as other:
            other.forget(tmp_path / "images")
        return real(*arguments)

    paths, real = use(collection, tmp_path), previews.as_jpeg
    monkeypatch.setattr(previews, "as_jpeg", slowly)
    collection.thumbnail(paths[1])
    assert not thumbnails(collection)


def test_a_thumbnail_that_is_stored_just_before_the_commit_is_not_kept(collection, tmp_path, monkeypatch):
    def then_served(*arguments, **options):
        real(*arguments, **options)
        monkeypatch.setattr(shutil, "rmtree", real)
        assert pool.submit(collection.thumbnail, paths[1]).result()

    paths, real = use(collection, tmp_path), shutil.rmtree
    monkeypatch.setattr(shutil, "rmtree", then_served)
    with ThreadPoolExecutor(1) as pool:
        collection.forget(tmp_path / "images")
    assert not thumbnails(collection)


@pytest.fixture
def held():
    """Lists the files of the collection that this process has open or mapped. The garbage collector is off."""

    def files():
        found = Path("/proc/self/maps").read_text().splitlines()
        for descriptor in Path("/proc/self/fd").iterdir():
            with suppress(OSError):
                found.append(os.readlink(descriptor))
        return [each for each in found if os.environ["PIXKIN_COLLECTION"] in each]

    require(os.path.exists("/proc/self/maps"), "needs /proc")
    gc.disable()
    yield files
    gc.enable()


def test_close_lets_go_of_everything_while_results_are_held(indexed, samples, tmp_path, held):
    def error():
        with pytest.raises(pixkin.PixkinError) as refusal:
            indexed.tree("2")
        return refusal

    query = samples / "cat" / "cat-01.jpg"
    indexed.label({path: path.parent.name for path in samples.glob("*/*-0[12].jpg")})
    calls = {
        "search": lambda: [indexed.search(query, by=by) for by in ("look", "class", "tree")],
        "list": lambda: (indexed.pictures(sort="tree"), indexed.pictures(sort="confidence"), indexed.vectors()),
        "learn": lambda: (indexed.learn(seed=1), indexed.classify(), indexed.classify(query), indexed.suggest()),
        "tree": lambda: (indexed.tree(), indexed.members("0"), indexed.explain(query, query), indexed.classes()),
        "map": lambda: (indexed.factors(), indexed.plane(colour="predicted")),
        "copies": indexed.duplicates,
        "sources": lambda: (indexed.search(query, by="source"), indexed.duplicates(related=True, name="cat-0*")),
        "upkeep": lambda: (indexed.check(), indexed.index(), indexed.export("pictures", tmp_path / "a.csv")),
        "error": error,
    }
    results = []
    with ThreadPoolExecutor(1) as pool:
        for name, call in calls.items():
            indexed.close()
            results += [pool.submit(len, indexed).result(), call()]
            assert any(".snapshot" in each for each in held()), name
            indexed.close()
            assert held() == [], name


def test_close_lets_go_in_the_background_mode_with_fresh_items(indexed, samples, tmp_path, held, monkeypatch):
    monkeypatch.setattr(refitting, "_ALWAYS_REFIT", 0)
    indexed.label({path: path.parent.name for path in samples.glob("*/*-0[12].jpg")})
    indexed.close()
    with pixkin.Collection(background=True) as pictures:
        pictures.refresh()
        pictures.index((fresh := fill(tmp_path / "more", range(3)))[0].parent)
        results = [pictures.search(fresh, by=by, label="cat", predicted=True) for by in ("look", "class", "tree")]
        results += [pictures.tree(), pictures.plane(), pictures.duplicates(), pictures.suggest(), pictures.classify()]
        assert any(".snapshot" in each for each in held())
    assert held() == []


def test_a_collection_that_is_refused_is_not_left_open(indexed, held):
    indexed.close()
    with pytest.raises(pixkin.PixkinError) as refusal:
        pixkin.Collection(descriptor="geometric")
    assert held() == [] and "uses the descriptor" in str(refusal.value)


def test_close_during_a_call_takes_effect_when_that_ends(collection, tmp_path, held):
    fill(tmp_path / "images", range(4))
    assert collection.index(tmp_path / "images", progress=lambda *_: collection.close()).added == 4
    assert held() == []


def test_close_never_disturbs_other_threads(indexed, samples, held):
    def search():
        return {tuple(match.id for match in indexed.search(samples / "cat" / "cat-01.jpg")) for _ in range(30)}

    expected, pause = search(), threading.Event()
    with ThreadPoolExecutor(3) as pool:
        searches = [pool.submit(search) for _ in range(3)]
        while not all(each.done() for each in searches):
            indexed.close()
            pause.wait(0.001)
        indexed.close()
        assert [each.result() for each in searches] == [expected] * 3 and held() == []
