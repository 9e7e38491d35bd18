"""The catalog's tables. docs/storage.md explains them; a change here needs a new version and a migration.

Three things are kept apart. A *content* is a file's bytes. An *item* is what is searched and labelled: a content,
or a region of one. A *change* is one act of the user's.
"""

FORMAT_VERSION = 2
APPLICATION_ID = int.from_bytes(b"pxkn")
PAGE_SIZE = 16384  # several descriptors fit on one page, and little room is left over

TABLES = {
    "settings": "(key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID",
    "roots": "(path BLOB PRIMARY KEY, options TEXT NOT NULL DEFAULT '{}') WITHOUT ROWID",
    "folders": "(id INTEGER PRIMARY KEY AUTOINCREMENT, path BLOB NOT NULL UNIQUE)",
    "contents": """(
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        hash BLOB NOT NULL UNIQUE,
        size INTEGER NOT NULL,
        width INTEGER NOT NULL,
        height INTEGER NOT NULL,
        decoder INTEGER NOT NULL,
        frames INTEGER,
        bands INTEGER,
        taken TEXT,
        camera TEXT,
        level REAL,
        details TEXT,
        origin INTEGER
    )""",
    "items": """(
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        content INTEGER NOT NULL REFERENCES contents ON DELETE CASCADE,
        searched INTEGER NOT NULL DEFAULT 1,
        x INTEGER,
        y INTEGER,
        width INTEGER,
        height INTEGER
    )""",
    "files": """(
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        folder INTEGER NOT NULL REFERENCES folders,
        name BLOB NOT NULL,
        size INTEGER NOT NULL,
        mtime INTEGER NOT NULL,
        ctime INTEGER NOT NULL,
        inode INTEGER NOT NULL,
        content INTEGER REFERENCES contents,
        previous INTEGER REFERENCES contents,
        missing INTEGER NOT NULL DEFAULT 0,
        problem TEXT,
        retry INTEGER NOT NULL DEFAULT 0,
        UNIQUE (folder, name)
    )""",
    "descriptors": "(id INTEGER PRIMARY KEY, name TEXT NOT NULL, fingerprint TEXT NOT NULL UNIQUE)",
    "labels": "(item INTEGER PRIMARY KEY REFERENCES items, name TEXT NOT NULL)",
    "different": """(
        first INTEGER NOT NULL REFERENCES items,
        second INTEGER NOT NULL REFERENCES items,
        PRIMARY KEY (first, second)
    ) WITHOUT ROWID""",
    "changes": """(
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        time REAL NOT NULL,
        kind TEXT NOT NULL,
        summary TEXT NOT NULL,
        count INTEGER NOT NULL,
        undoes INTEGER REFERENCES changes,
        details TEXT
    )""",
    # A step is of the label of `item` if `other` is 0, and otherwise of the mark on that pair.
    "steps": """(
        item INTEGER NOT NULL REFERENCES items,
        other INTEGER NOT NULL,
        change INTEGER NOT NULL REFERENCES changes,
        before TEXT,
        after TEXT,
        source_before INTEGER NOT NULL,
        source_after INTEGER NOT NULL,
        PRIMARY KEY (item, other, change)
    ) WITHOUT ROWID""",
    "keypoints": """(
        item INTEGER PRIMARY KEY REFERENCES items ON DELETE CASCADE,
        recipe INTEGER NOT NULL,
        data BLOB NOT NULL
    )""",
    "snapshots": "(name TEXT PRIMARY KEY, manifest TEXT NOT NULL) WITHOUT ROWID",
    "spaces": "(name TEXT PRIMARY KEY) WITHOUT ROWID",
    "pending": "(space TEXT NOT NULL, content INTEGER NOT NULL, PRIMARY KEY (space, content)) WITHOUT ROWID",
}

VECTORS = "(item INTEGER PRIMARY KEY REFERENCES items ON DELETE CASCADE, crc INTEGER NOT NULL, data BLOB NOT NULL)"

INDEXES = (
    "CREATE INDEX items_by_content ON items (content, searched)",
    "CREATE INDEX contents_by_decoder ON contents (decoder)",
    "CREATE INDEX contents_by_origin ON contents (origin) WHERE origin IS NOT NULL",
    "CREATE INDEX files_by_content ON files (content, missing)",
    "CREATE INDEX failed_files ON files (folder) WHERE problem IS NOT NULL",
    "CREATE INDEX edited_files ON files (previous) WHERE previous IS NOT NULL",
    "CREATE INDEX keypoints_by_recipe ON keypoints (recipe)",
    "CREATE INDEX labels_by_name ON labels (name)",
    "CREATE INDEX different_by_second ON different (second)",
    "CREATE INDEX steps_by_change ON steps (change)",
)

_LABELS_CHANGED = "UPDATE settings SET value = value + 1 WHERE key = 'labels'"


def _pending(row: str) -> str:
    """Tell every space that the content of the file `row` may have come or gone."""
    return (
        f"INSERT INTO pending SELECT name, {row}.content FROM spaces WHERE {row}.content IS NOT NULL"
        " ON CONFLICT DO NOTHING;"
    )


def _relabelled(row: str) -> str:
    """A label counts while a file holds its picture, so a change of that file is a change of the labels."""
    return f"{_LABELS_CHANGED} AND EXISTS (SELECT 1 FROM items JOIN labels ON item = id WHERE content = {row}.content);"


TRIGGERS = tuple(
    f"CREATE TRIGGER {event} BEGIN {body} END"
    for event, body in {
        "content_added AFTER INSERT ON contents": "INSERT INTO items (content) VALUES (new.id);",
        "label_added AFTER INSERT ON labels": f"{_LABELS_CHANGED};",
        "label_changed AFTER UPDATE ON labels": f"{_LABELS_CHANGED};",
        "label_removed AFTER DELETE ON labels": f"{_LABELS_CHANGED};",
        "file_added AFTER INSERT ON files": _pending("new") + _relabelled("new"),
        "file_removed AFTER DELETE ON files": _pending("old") + _relabelled("old"),
        "file_came_or_went AFTER UPDATE OF missing ON files WHEN old.missing != new.missing": _pending("new"),
        "file_changed AFTER UPDATE OF content ON files WHEN old.content IS NOT new.content": (
            _pending("old") + _pending("new") + _relabelled("old") + _relabelled("new")
        ),
    }.items()
)

LOOK = "space"  # the name of the space that every collection has, in `spaces` and in `snapshots`

NEW_CATALOG = (
    f"PRAGMA application_id = {APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT_VERSION}",
    *(f"CREATE TABLE {name} {columns}" for name, columns in TABLES.items()),
    *INDEXES,
    *TRIGGERS,
    "INSERT INTO settings VALUES ('revision', '0'), ('labels', '0')",
    f"INSERT INTO spaces VALUES ('{LOOK}')",
)
