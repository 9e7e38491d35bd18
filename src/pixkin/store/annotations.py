"""What the user has said of items: their labels, and which pairs are not copies.

A label *counts* while its item is searched, and some file in the catalog, present or missing, holds its picture. Only
those are listed, counted and learned from. Any other waits, in case its picture or its tiling turns up again.
"""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from pixkin.arrays import Ints
from pixkin.store.database import Database
from pixkin.store.filters import IN_IDS, id_list

DIFFERENT = "different"  # the value of a pair's mark

_COUNTS = "EXISTS (SELECT 1 FROM items JOIN files ON files.content = items.content WHERE items.id = item AND searched)"
_IS_PRESENT = "EXISTS (SELECT 1 FROM items JOIN files USING (content) WHERE items.id = item AND missing = 0)"


class Subject(NamedTuple):
    """What a value is said of: one item, for a label, or a pair, for a mark."""

    item: int
    other: int = 0

    @classmethod
    def pair(cls, first: int, second: int) -> "Subject":
        """The subject of a mark, whichever way round it is named."""
        return cls(min(first, second), max(first, second))


class Annotations:
    """The tables `labels` and `different`. Change them through `ChangeLog`, so that the change can be undone."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def labels(self) -> dict[int, str]:
        """The labels that count, by item, in the order of the contents' hashes."""
        sql = (
            "SELECT item, name FROM labels CROSS JOIN items ON items.id = item"
            " CROSS JOIN contents ON contents.id = content"
            " WHERE searched AND EXISTS (SELECT 1 FROM files WHERE files.content = items.content) ORDER BY hash, y, x"
        )
        return dict(self._database.rows(sql))

    def any_label(self) -> bool:
        """Whether any label counts."""
        return bool(self._database.rows(f"SELECT 1 FROM labels WHERE {_COUNTS} LIMIT 1"))

    def class_sizes(self) -> dict[str, int]:
        """How many labels count in each class, by name."""
        sql = f"SELECT name, count(*) FROM labels WHERE {_COUNTS} GROUP BY name ORDER BY name"
        return dict(self._database.rows(sql))

    def count_missing(self) -> int:
        """How many of the labels that count are of pictures whose files are all missing."""
        return int(self._database.value(f"SELECT count(*) FROM labels WHERE {_COUNTS} AND NOT {_IS_PRESENT}"))

    def class_names(self) -> list[str]:
        """The classes in which a label counts, in order."""
        sql = (
            "SELECT name FROM (SELECT DISTINCT name FROM labels) classes"
            f" WHERE EXISTS (SELECT 1 FROM labels WHERE labels.name = classes.name AND {_COUNTS}) ORDER BY name"
        )
        return [name for (name,) in self._database.rows(sql)]

    def labels_of(self, items: Ints | Iterable[int]) -> dict[int, str]:
        """The labels of those of these items that have one, whether they count or wait."""
        return dict(self._database.rows(f"SELECT item, name FROM labels WHERE item {IN_IDS}", id_list(items)))

    def labelled(self, name: str | None = None) -> Ints:
        """The items with this label, or with any, whether it counts or waits."""
        if name is None:
            return self._database.ids("SELECT item FROM labels")
        return self._database.ids("SELECT item FROM labels WHERE name = ?", name)

    def labelled_wholes(self) -> Ints:
        """The whole pictures with a label, whether it counts or waits."""
        return self._database.ids("SELECT item FROM labels CROSS JOIN items ON id = item WHERE x IS NULL")

    def marks(self) -> set[Subject]:
        """The pairs that the user has said are not copies."""
        return set(map(Subject._make, self._database.rows("SELECT first, second FROM different")))

    def values(self, subjects: Iterable[Subject]) -> dict[Subject, str | None]:
        """What is said of each subject now: a label, `DIFFERENT`, or None."""
        subjects = list(subjects)
        labels = self.labels_of(item for item, other in subjects if not other)
        marks = dict.fromkeys(self.marks(), DIFFERENT) if any(other for _, other in subjects) else {}
        return {each: marks.get(each) if each.other else labels.get(each.item) for each in subjects}

    def write(self, values: Mapping[Subject, str | None]) -> None:
        """Store these values, without recording a change."""
        labels = {item: value for (item, other), value in values.items() if not other}
        marks = {subject: value for subject, value in values.items() if subject.other}
        cleared = id_list(item for item, name in labels.items() if name is None)
        self._database.rows(f"DELETE FROM labels WHERE item {IN_IDS}", cleared)
        self._database.in_bulk(
            "INSERT INTO labels VALUES ... ON CONFLICT (item) DO UPDATE SET name = excluded.name"
            " WHERE name != excluded.name",
            [(item, name) for item, name in labels.items() if name is not None],
        )
        self._database.many(
            "DELETE FROM different WHERE first = ? AND second = ?", (pair for pair, mark in marks.items() if not mark)
        )
        self._database.in_bulk("INSERT OR IGNORE INTO different VALUES ...", [pair for pair in marks if marks[pair]])
