"""What a scan passes over, and what it says of that."""

import contextlib
import os
import stat

import numpy as np
import pytest
import tifffile
from helpers import counts, fill, picture

import pixkin


def names(collection, top):
    return {item.path.relative_to(top).as_posix() for item in collection.pictures()}


def put(top, *paths):
    for seed, path in enumerate(paths):
        (top / path).parent.mkdir(parents=True, exist_ok=True)
        picture(seed).save(top / path, "JPEG")


@pytest.fixture
def system(monkeypatch):
    """A dict from a file's name to the fields that Windows or macOS would add to its status."""
    fields, real_stat, real_scandir = {}, os.stat, os.scandir

    class Status:
        def __init__(self, status, path, **own):
            vars(self).update({name: getattr(status, name) for name in dir(status) if name.startswith("st_")})
            vars(self).update(fields.get(os.path.basename(os.fsdecode(path)), {}) | own)

    class Entry:
        def __init__(self, entry):
            self._entry = entry

        def __getattr__(self, name):
            return getattr(self._entry, name)

        def stat(self):
            return Status(self._entry.stat(), self._entry.name, st_ino=0, st_dev=0)

    def scandir(path):
        return (
            contextlib.nullcontext(list(map(Entry, real_scandir(path)))) if type(path) is bytes else real_scandir(path)
        )

    def marked_stat(path, **options):
        status = real_stat(path, **options)
        return (
            Status(status, path)
            if not isinstance(path, int) and os.path.basename(os.fsdecode(path)) in fields
            else status
        )

    monkeypatch.setattr(os, "scandir", scandir)
    monkeypatch.setattr(os, "stat", marked_stat)
    return fields


def test_previews_and_bins_are_passed_over(collection, tmp_path):
    wanted = {
        "a.jpg",
        "Photos Library.photoslibrary/originals/0/b.jpeg",
        "Old.aplibrary/Masters/c.jpg",
        "resources/d.jpg",
    }
    previews = (
        "Photos Library.photoslibrary/resources/derivatives/b.jpeg",
        "Lightroom/Catalog Previews.lrdata/1/b_192",
    )
    put(top := tmp_path / "p", *wanted, *previews, "$Recycle.Bin/S-1/e.jpg", "$RECYCLE.BIN/f.jpg", ".trashed-1-g.jpg")
    collection.index(top)
    assert names(collection, top) == wanted


@pytest.mark.parametrize(
    ("pattern", "gone"),
    [
        ("*_THUMB.jpg", {"a/x_thumb.jpg"}),
        ("raw", {"raw/y.jpg", "a/raw/z.jpg"}),
        ("raw/", {"raw/y.jpg", "a/raw/z.jpg"}),
        ("**/raw", {"raw/y.jpg", "a/raw/z.jpg"}),
        ("./raw", {"raw/y.jpg"}),
        ("a/raw", {"a/raw/z.jpg"}),
        ("a/raw/*", {"a/raw/z.jpg"}),
        ("{top}/raw", {"raw/y.jpg"}),
        ("p/raw", {"raw/y.jpg"}),
        ("./p/raw/", {"raw/y.jpg"}),
        ("p/a/*_thumb.jpg", {"a/x_thumb.jpg"}),
    ],
)
def test_exclusions_are_remembered_and_can_be_cleared(collection, cli, tmp_path, monkeypatch, pattern, gone):
    monkeypatch.chdir(tmp_path)
    everything = {"a/x.jpg", "a/x_thumb.jpg", "raw/y.jpg", "a/raw/z.jpg"}
    put(top := tmp_path / "p", *sorted(everything))
    put(other := tmp_path / "other", "raw/y.jpg")
    collection.index(top, other)
    report = cli("index", top, "--exclude", pattern.format(top=top), "--json")
    assert (report["excluded"], report["missing"]) == (len(gone), 0)
    assert counts(collection.index()) == {"unchanged": 5 - len(gone)}
    assert {item.path for item in collection.pictures(under=top)} == {top / name for name in everything - gone}
    assert len(collection.paths(top)) == 4 - len(gone)
    assert cli("index", top, "--exclude", "", "--json")["added"] == len(gone)


def test_a_new_pattern_is_said_to_fit_or_not(collection, tmp_path, caplog):
    put(top := tmp_path / "p", "a.jpg", "rejects/b.jpg")
    with caplog.at_level("INFO", "pixkin"):
        collection.index(top, exclude=["rejects/", "rejetcs"])
        collection.index()
    told = [each for each in caplog.messages if "pattern" in each]
    assert told == ["The pattern rejects/ leaves out 1 file or folder.", "The pattern rejetcs leaves out nothing."]


def test_an_excluded_picture_keeps_its_label(collection, tmp_path):
    first, _ = fill(tmp_path / "p", range(2))
    collection.index(tmp_path / "p")
    collection.label({first: "kept"})
    collection.index(exclude=first.name)
    assert len(collection) == 1 and collection.labels() == {first: "kept"}


@pytest.mark.parametrize("hidden", [{"st_file_attributes": stat.FILE_ATTRIBUTE_HIDDEN}, {"st_flags": stat.UF_HIDDEN}])
def test_what_the_system_hides_is_passed_over_unless_it_is_named(collection, tmp_path, system, hidden):
    put(top := tmp_path / "p", "a.jpg", "Folder.jpg", "AppData/b.jpg")
    system.update(dict.fromkeys(("p", "Folder.jpg", "AppData"), hidden))
    collection.index(top)
    assert names(collection, top) == {"a.jpg"}


def test_two_names_of_one_file_count_once_where_a_listing_has_no_inodes(collection, tmp_path, system):
    (path,) = fill(tmp_path / "p", [1])
    os.link(path, path.with_name("again.jpg"))
    assert collection.index(path.parent).added == 1


@pytest.mark.parametrize("cloud", [{"st_file_attributes": 0x40_0000}, {"st_flags": 0x4000_0000}])
def test_a_cloud_placeholder_is_never_opened(collection, cli, tmp_path, system, cloud, monkeypatch):
    put(top := tmp_path / "p", "here.jpg", "evicted.jpg")
    picture(1).save(top / "resaved.jpg", quality=60)
    collection.index(top)
    put(top, "cloud.jpg")
    (top / ".old.jpg.icloud").write_bytes(b"bplist")
    system.update(dict.fromkeys(("evicted.jpg", "cloud.jpg"), cloud))
    opened, real = [], open
    monkeypatch.setattr("builtins.open", lambda path, *a, **k: opened.append(path) or real(path, *a, **k))
    assert "Left 2 images in the cloud" in cli("index").stderr
    assert names(collection, top) == {"here.jpg", "evicted.jpg", "resaved.jpg"} and collection.duplicates() == []
    collection.label({top / "evicted.jpg": "x"})
    assert len(collection.classify(top)) == 2
    with pytest.raises(pixkin.PixkinError, match="cloud"):
        collection.thumbnail(top / "evicted.jpg")
    assert [failure.path.name for failure in collection.export("classes", tmp_path / "out", copy=True).skipped] == [
        "evicted.jpg"
    ]
    assert not [path for path in opened if not isinstance(path, int) and os.fsdecode(path).endswith(tuple(system))]


def test_kinds_that_are_not_read_are_counted_in_one_line(collection, cli, tmp_path):
    fill(top := tmp_path / "p", [1])
    for name in ("a.pdf", "b.PDF", "c.mp4", "notes.txt"):
        (top / name).write_bytes(b"something")
    for _ in range(2):
        assert "Not read: 2 PDF, 1 video." in cli("index", top).stderr


def test_chosen_bands_are_remembered_and_serve_queries_and_thumbnails(collection, cli, tmp_path, caplog):
    (top := tmp_path / "p").mkdir()
    for seed in range(3):
        picture(seed).save(top / f"view-{seed}.png")
        bands = np.dstack([np.asarray(picture(10 + seed))[..., :1], np.asarray(picture(seed))[..., ::-1]])
        tifffile.imwrite(top / f"scene-{seed}.tif", bands, photometric="minisblack", planarconfig="contig")

    def likeness(query):
        return collection.search(query, name="view-0.png", by="look")[0].similarity

    collection.index(top)
    before = collection.thumbnail(scene := top / "scene-0.tif")
    assert likeness(scene) < 0.99
    assert "Described 3 unchanged files anew" in cli("index", "--bands", "4,3,2").stdout
    assert collection.index().described_anew == 0
    assert likeness(scene) == likeness(scene.read_bytes()) == 1
    assert before != collection.thumbnail(scene) == collection.thumbnail(top / "view-0.png")
    with caplog.at_level("INFO", "pixkin"):
        assert not collection.index(bands=[5, 4, 3]).failed
    assert len(collection) == 6 and "no band 5 in 3 pictures" in caplog.text
    assert not cli("index", "--bands", "auto", "--json")["failed"] and likeness(scene) < 0.99
