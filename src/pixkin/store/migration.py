"""Opening a catalog of format 1.

Each table of format 2 is defined once, as a query on format 1. A migration stores the results of those queries. A
catalog that cannot be written gets them as temporary views, which hide the old tables from one connection.
"""

import sqlite3

from pixkin.store.schema import FORMAT_VERSION, INDEXES, LOOK, TABLES, TRIGGERS

# In format 1, one id stood for a content and for its item. Its snapshots are left behind, and fitted again.
_FROM_FORMAT_1 = {
    "settings": "SELECT key, value FROM main.settings WHERE key NOT IN ('space', 'lessons')",
    "roots": "SELECT path, '{}' AS options FROM main.roots",
    "folders": "SELECT id, path FROM main.folders",
    "contents": (
        "SELECT id, hash, size, width, height, 1 AS decoder,"
        " NULL AS frames, NULL AS bands, NULL AS taken, NULL AS camera, NULL AS level,"
        " NULL AS details, NULL AS origin"
        " FROM main.contents"
    ),
    "items": (
        "SELECT id, id AS content, 1 AS searched, NULL AS x, NULL AS y, NULL AS width, NULL AS height"
        " FROM main.contents"
    ),
    "labels": "SELECT content AS item, name FROM main.labels",
    "different": "SELECT first, second FROM main.different",
    "spaces": f"SELECT '{LOOK}' AS name",
}
_UNCHANGED = ("files", "descriptors")
_EMPTY = [name for name in TABLES if name not in (*_FROM_FORMAT_1, *_UNCHANGED)]


def format_of(connection: sqlite3.Connection) -> int:
    """The version of the catalog's format."""
    return int(connection.execute("PRAGMA user_version").fetchone()[0])


def migrate(connection: sqlite3.Connection) -> None:
    """Rewrite the catalog as format 2, in one transaction. Foreign keys must be off."""
    connection.execute("BEGIN IMMEDIATE")
    with connection:
        if format_of(connection) == 1:  # another program may have done it while this one waited
            for statement in _migration(connection):
                connection.execute(statement)


def view_as_current(connection: sqlite3.Connection) -> None:
    """Make a catalog of format 1 read as format 2 on this connection, without writing to it."""
    vectors = {name: f"SELECT content AS item, crc, data FROM main.{name}" for name in _vector_tables(connection)}
    for name, query in (_FROM_FORMAT_1 | vectors).items():
        connection.execute(f"CREATE TEMP VIEW {name} AS {query}")
    for name in _EMPTY:
        connection.execute(f"CREATE TEMP TABLE {name} {TABLES[name]}")
    connection.execute("PRAGMA query_only = ON")


def _vector_tables(connection: sqlite3.Connection) -> list[str]:
    marks = [mark for (mark,) in connection.execute("SELECT fingerprint FROM descriptors")]
    return [f"vectors_{mark}" for mark in marks if mark.isalnum()]


def _migration(connection: sqlite3.Connection) -> list[str]:
    attached = connection.execute(
        "SELECT type, name FROM sqlite_master WHERE type IN ('trigger', 'index') AND sql IS NOT NULL"
    ).fetchall()
    used_ids = dict(connection.execute("SELECT name, seq FROM sqlite_sequence"))
    last_content = int(used_ids.get("contents", 0))
    copied = _FROM_FORMAT_1 | {"files": "SELECT * FROM main.files"}
    return [
        *(f'DROP {kind} "{name}"' for kind, name in attached),
        *(f"CREATE TEMP TABLE new_{name} AS {query}" for name, query in copied.items()),
        # The vectors are nearly all of the catalog, and are not copied. Renaming the table that they refer to
        # makes them refer to items.
        "ALTER TABLE contents RENAME TO items",
        *(f"ALTER TABLE {name} RENAME COLUMN content TO item" for name in _vector_tables(connection)),
        *(f"DROP TABLE IF EXISTS main.{name}" for name in (*copied, *_EMPTY)),
        *(f"CREATE TABLE {name} {TABLES[name]}" for name in (*copied, *_EMPTY)),
        *(f"INSERT INTO {name} SELECT * FROM new_{name}" for name in copied),
        *(f"DROP TABLE new_{name}" for name in copied),
        # The ids of forgotten pictures are not used again either.
        "DELETE FROM sqlite_sequence WHERE name IN ('contents', 'items')",
        f"INSERT INTO sqlite_sequence VALUES ('contents', {last_content}), ('items', {last_content})",
        "UPDATE files SET retry = 1 WHERE content IS NULL",  # more formats are read now
        *INDEXES,
        *TRIGGERS,
        f"PRAGMA user_version = {FORMAT_VERSION}",
    ]
