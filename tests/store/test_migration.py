"""A collection that the released pixkin stored opens whole. fixtures/make_format_1.py shows what it holds."""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing

import pytest
from helpers import ROOT, counts, fill, process, without_privileges

import pixkin
from pixkin.store import migration


@pytest.fixture
def released(tmp_path):
    """The fixture unpacked. Its catalog names a folder that is not on this machine, like an unplugged drive."""
    shutil.unpack_archive(ROOT / "tests" / "fixtures" / "format-1.zip", home := tmp_path / "released")
    return home


def facts(home):
    return json.loads((home / "facts.json").read_text())


def sql(home, statement, *values):
    with closing(sqlite3.connect(home / "collection" / "catalog.sqlite")) as connection, connection:
        return connection.execute(statement, values).fetchall()


def plug_in(home):
    for table in ("roots", "folders"):
        moved = "CAST(replace(CAST(path AS TEXT), '/pixkin-fixture', ?) AS BLOB)"
        sql(home, f"UPDATE {table} SET path = {moved}", str(home))


def assert_whole(home):
    with pixkin.Collection(home / "collection") as pictures:
        known = facts(home)
        assert {item.path.name: item.id for item in pictures.pictures()} == known["ids"]
        assert {path.name: label for path, label in pictures.labels().items()} == known["labels"]
        found = pictures.search(known["ids"]["warm-4.jpg"], k=5, by="look")
        assert [match.path.name for match in found] == known["matches"]
        assert [item.path.name for item in pictures.pictures(missing=True)] == ["cool-3.jpg"]
        assert [failure.path.name for failure in pictures.info().failed] == ["broken.jpg"]
        assert pictures.info().format == 2 and pictures.check().ok


def test_it_opens_whole_with_its_drive_unplugged(released):
    assert_whole(released)
    with pixkin.Collection(released / "collection") as pictures:
        settings = pictures.learn().settings
        assert (settings.factors, settings.seed) == (8, 3)
        assert all(each.label == each.path.parent.name for each in pictures.classify())
        by_path = pictures.search("/pixkin-fixture/pictures/warm/warm-4.jpg", k=5, by="look")
        assert [match.path.name for match in by_path] == facts(released)["matches"]
    assert not list((released / "collection").glob("lessons*"))


def test_the_migrated_schema_is_that_of_a_new_collection(released, collection, tmp_path):
    def schema(path):
        with closing(sqlite3.connect(path / "catalog.sqlite")) as connection:
            rows = connection.execute("SELECT name, sql FROM sqlite_master").fetchall()
        return {name: text and "".join(text.replace('"', "").split()) for name, text in rows}

    collection.index(fill(tmp_path / "new", [1])[0].parent)
    pixkin.Collection(released / "collection").close()
    assert schema(released / "collection") == schema(collection.path)


def test_a_rescan_reads_only_metadata_and_keeps_marks_and_ids(released, decodes):
    plug_in(released)
    with pixkin.Collection(released / "collection") as pictures:
        with pytest.raises(pixkin.PixkinError, match="pixkin index"):
            pictures.pictures(since="2024")
        assert counts(pictures.index()) == {"unchanged": 22, "missing": 1, "failed": 1}
        assert len(decodes) == 1  # the broken file, whose times changed when it was unpacked
        assert [item.path.name for item in pictures.pictures(since="2024-10")] == ["cool-9.jpg", "warm-9.jpg"]
        near = [sorted(path.name for path in group.paths) for group in pictures.duplicates() if not group.exact]
        assert near == [["cool-6.jpg", "resaved-6.jpg"]]
        (new,) = fill(released / "pictures" / "late", [1])
        pictures.index()
        assert pictures.pictures(under=new.parent)[0].id > 23  # the id of the picture that was forgotten
        new.unlink()
        pictures.index()
        pictures.forget(new.parent)
    assert_whole(released)


def test_a_setting_that_was_stored_as_a_float_is_read_as_meant(released):
    sql(released, "UPDATE settings SET value = replace(value, '\"factors\": 8', '\"factors\": 12.0')")
    assert pixkin.Collection(released / "collection").learn().settings.factors == 12


KILLED_AT = """
import os, sys, pixkin
from pixkin.store import migration
statements = migration._migration
def until_killed(connection):
    connection.execute("PRAGMA cache_size = 1")  # so that changed pages reach the file before the commit
    steps = statements(connection)
    yield from steps[: int(float(sys.argv[2]) * len(steps))]
    os._exit(9)
migration._migration = until_killed
pixkin.Collection(sys.argv[1])
"""


@pytest.mark.parametrize("share", [0.3, 0.5, 0.7, 1])
def test_a_kill_during_migration_loses_nothing(released, share):
    assert subprocess.run([sys.executable, "-c", KILLED_AT, released / "collection", str(share)]).returncode == 9
    assert sql(released, "PRAGMA user_version") == [(1,)]
    assert_whole(released)


def test_programs_that_open_it_together_migrate_it_once(released, monkeypatch):
    calls, real = [], migration._migration
    monkeypatch.setattr(migration, "_migration", lambda connection: calls.append(1) or real(connection))
    threads = [threading.Thread(target=pixkin.Collection, args=(released / "collection",)) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert len(calls) == 1
    assert_whole(released)


@pytest.mark.parametrize("locked", ["everything", "only the folder"])
def test_a_read_only_one_is_searched_as_it_is(released, locked):
    folder, options = released / "collection", {"prefix": without_privileges()}
    before = (folder / "catalog.sqlite").read_bytes()
    for path in [*(folder.iterdir() if locked == "everything" else ()), folder]:
        os.chmod(path, 0o555)
    query = released / "pictures" / "warm" / "warm-4.jpg"
    found = process("search", query, "-k", "6", "--by", "look", "--json", "-c", folder, **options)
    assert [os.path.basename(each["path"]) for each in json.loads(found.stdout)][1:] == facts(released)["matches"]
    assert len(json.loads(process("classify", "--json", "-c", folder, **options).stdout)) == 14
    assert json.loads(process("info", "--json", "-c", folder, **options).stdout)["format"] == 1
    assert process("check", "-c", folder, **options).returncode == 0
    refused = process("label", "new", query, "-c", folder, **options)
    assert refused.returncode == 1 and b"writable" in refused.stderr
    assert (folder / "catalog.sqlite").read_bytes() == before
    os.chmod(folder, 0o755)
