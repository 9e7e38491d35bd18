"""The labels that the user gave, each of which belongs to a content."""

from collections.abc import Iterable, Mapping

from pixkin.store.database import Database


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

    def put(self, labels: Mapping[int, str]) -> None:
        self._database.insert(
            "INSERT INTO labels VALUES ... ON CONFLICT (content) DO UPDATE SET name = excluded.name"
            " WHERE name != excluded.name",
            list(labels.items()),
        )

    def clear(self, contents: Iterable[int]) -> None:
        self._database.many("DELETE FROM labels WHERE content = ?", ((content,) for content in contents))
