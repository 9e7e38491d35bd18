"""The catalog's tables. docs/storage.md explains them; a change here needs a new version and a migration."""

FORMAT_VERSION = 1
APPLICATION_ID = int.from_bytes(b"pxkn")

_COUNT_LABEL_CHANGE = "UPDATE settings SET value = value + 1 WHERE key = 'labels';"

SCHEMA = f"""
PRAGMA page_size = 16384;
BEGIN;
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};

CREATE TABLE settings (key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
INSERT INTO settings VALUES ('revision', '0'), ('labels', '0');

CREATE TABLE roots (path BLOB PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE folders (id INTEGER PRIMARY KEY, path BLOB NOT NULL UNIQUE);

CREATE TABLE contents (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    hash BLOB NOT NULL UNIQUE,
    size INTEGER NOT NULL,
    width INTEGER NOT NULL,
    height INTEGER NOT NULL
);

CREATE TABLE files (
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
);
CREATE INDEX files_by_content ON files (content, missing);
CREATE INDEX failed_files ON files (folder) WHERE problem IS NOT NULL;
CREATE INDEX edited_files ON files (previous) WHERE previous IS NOT NULL;

CREATE TABLE descriptors (id INTEGER PRIMARY KEY, name TEXT NOT NULL, fingerprint TEXT NOT NULL UNIQUE);

CREATE TABLE labels (content INTEGER PRIMARY KEY REFERENCES contents, name TEXT NOT NULL);
CREATE INDEX labels_by_name ON labels (name);

CREATE TRIGGER label_added AFTER INSERT ON labels BEGIN {_COUNT_LABEL_CHANGE} END;
CREATE TRIGGER label_changed AFTER UPDATE ON labels BEGIN {_COUNT_LABEL_CHANGE} END;
CREATE TRIGGER label_removed AFTER DELETE ON labels BEGIN {_COUNT_LABEL_CHANGE} END;

CREATE TABLE different (
    first INTEGER NOT NULL REFERENCES contents ON DELETE CASCADE,
    second INTEGER NOT NULL REFERENCES contents ON DELETE CASCADE,
    PRIMARY KEY (first, second)
) WITHOUT ROWID;
CREATE INDEX different_by_second ON different (second);

CREATE TABLE changes (content INTEGER PRIMARY KEY);
CREATE TRIGGER file_added AFTER INSERT ON files BEGIN
    INSERT INTO changes SELECT new.content WHERE new.content IS NOT NULL ON CONFLICT DO NOTHING;
END;
CREATE TRIGGER file_removed AFTER DELETE ON files BEGIN
    INSERT INTO changes SELECT old.content WHERE old.content IS NOT NULL ON CONFLICT DO NOTHING;
END;
CREATE TRIGGER file_changed AFTER UPDATE OF content, missing ON files
WHEN old.content IS NOT new.content OR old.missing != new.missing BEGIN
    INSERT INTO changes SELECT old.content WHERE old.content IS NOT NULL ON CONFLICT DO NOTHING;
    INSERT INTO changes SELECT new.content WHERE new.content IS NOT NULL ON CONFLICT DO NOTHING;
END;
COMMIT;
"""
