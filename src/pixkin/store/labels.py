"""What the user has said of contents: their labels, and which are not copies."""

from collections.abc import Iterable, Mapping

from pixkin.arrays import Ints
from pixkin.store.database import Database, id_list, int_column


class Labels:
    def __init__(self, database: Database) -> None:
        self._database = database

    def by_content(self) -> dict[int, str]:
        """Every label, also those of missing files, in the order of the contents' hashes."""
        return dict(self._database.rows("SELECT content, name FROM labels JOIN contents ON id = content ORDER BY hash"))

    def any(self) -> bool:
        return bool(self._database.rows("SELECT 1 FROM labels LIMIT 1"))

    def names(self) -> list[str]:
        return [name for (name,) in self._database.rows("SELECT DISTINCT name FROM labels ORDER BY name")]

    def counts(self) -> dict[str, int]:
        return dict(self._database.rows("SELECT name, count(*) FROM labels GROUP BY name ORDER BY name"))

    def of(self, contents: Ints | list[int]) -> dict[int, str]:
        sql = "SELECT content, name FROM labels WHERE content IN (SELECT value FROM json_each(?))"
        return dict(self._database.rows(sql, id_list(contents)))

    def contents_with(self, name: str | None) -> Ints:
        """The contents with this label, or with any."""
        if name is None:
            return int_column(self._database.rows("SELECT content FROM labels"))
        return int_column(self._database.rows("SELECT content FROM labels WHERE name = ?", name))

    def mark_different(self, pairs: Iterable[tuple[int, int]]) -> None:
        with self._database.transaction():
            self._database.many("INSERT OR IGNORE INTO different VALUES (?, ?)", map(sorted, pairs))

    def different(self) -> dict[int, set[int]]:
        """For a content, those that the user has said are no copies of it."""
        found: dict[int, set[int]] = {}
        for first, second in self._database.rows("SELECT * FROM different UNION SELECT second, first FROM different"):
            found.setdefault(first, set()).add(second)
        return found

    def put(self, labels: Mapping[int, str]) -> None:
        self._database.insert(
            "INSERT INTO labels VALUES ... ON CONFLICT (content) DO UPDATE SET name = excluded.name"
            " WHERE name != excluded.name",
            list(labels.items()),
        )

    def clear(self, contents: Iterable[int]) -> None:
        self._database.many("DELETE FROM labels WHERE content = ?", ((content,) for content in contents))
