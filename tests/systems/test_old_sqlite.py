"""RHEL 9 has SQLite 3.34, and Ubuntu 20.04 has 3.31."""

import ast
import re
import sqlite3

import pytest
from helpers import ROOT, counts

import pixkin
from pixkin.errors import CollectionError
from pixkin.store import database

NEWER_THAN_3_30 = re.compile(
    r"\b(RETURNING|DROP COLUMN|MATERIALIZED|STRICT|GENERATED ALWAYS|(RIGHT|FULL)( OUTER)? JOIN|DISTINCT FROM)\b|->>"
    r"|\bsqlite_schema\b|(?i:\b(iif|unixepoch|concat|string_agg|octet_length|unhex|jsonb\w*)\()"
)


def test_no_statement_needs_a_newer_release():
    texts = [
        node.value
        for path in (ROOT / "src" / "pixkin" / "store").glob("*.py")
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.Constant) and isinstance(node.value, str)
    ]
    assert any("INSERT INTO" in text for text in texts)
    assert [text for text in texts if NEWER_THAN_3_30.search(text)] == []


def test_a_statement_keeps_to_the_old_limit_on_values(collection, samples, monkeypatch):
    set_up = database.Database._set_up

    def limited(self, connection):
        connection.setlimit(sqlite3.SQLITE_LIMIT_VARIABLE_NUMBER, 999)
        set_up(self, connection)

    monkeypatch.setattr(database.Database, "_set_up", limited)
    assert counts(collection.index(samples)) == {"added": 240}
    rows = [tuple(range(start, start + 20)) for start in range(200)]
    assert database.Database(collection.path).in_bulk("VALUES ...", rows) == rows


@pytest.mark.parametrize(
    ("version", "has_json", "said"), [((3, 26, 0), True, "3.26.0"), ((3, 34, 1), False, "without")]
)
def test_a_library_that_is_too_old_is_named(indexed, samples, tmp_path, monkeypatch, version, has_json, said):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", version)
    monkeypatch.setattr(sqlite3, "sqlite_version", ".".join(map(str, version)))
    monkeypatch.setattr(database, "_has_json", lambda: has_json)
    for path in (indexed.path, tmp_path / "new"):
        with pytest.raises(CollectionError, match=rf"needs SQLite 3\.30 or newer.*{said}"):
            pixkin.Collection(path).index(samples)
    assert not (tmp_path / "new").exists()
