"""The history: every change of labels and marks, with what it replaced.

A change is made of *steps*, one for each label or mark. Each value has a *source*: the change that first gave it, or
0 if none did. An undo puts back the earlier value together with its source. So a step can be undone exactly while
the source that it left is still the present one, and a later change is left alone even if it gave the same name.
"""

import json
import time
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from pixkin.store.annotations import Annotations, Subject
from pixkin.store.database import Database
from pixkin.store.filters import IN_IDS, id_list


class Step(NamedTuple):
    """One label or mark, before and after. A `source_after` of None stands for the change that is being made."""

    subject: Subject
    before: str | None
    after: str | None
    source_before: int
    source_after: int | None = None


class Logged(NamedTuple):
    """A row of the table `changes`. `time` is in seconds since 1970."""

    id: int
    time: float
    kind: str
    summary: str
    size: int
    undoes: int | None


_LOGGED = "SELECT id, time, kind, summary, count, undoes FROM changes"


class ChangeLog:
    """The tables `changes` and `steps`. Call the methods that belong to one change inside one transaction."""

    def __init__(self, database: Database, annotations: Annotations) -> None:
        self._database, self._annotations = database, annotations

    def steps_to(self, wanted: Mapping[Subject, str | None]) -> list[Step]:
        """The steps that would lead to these values. A value that is there already needs none."""
        present, sources = self._annotations.values(wanted), self._sources(wanted)
        return [
            Step(subject, present[subject], value, sources.get(subject, 0))
            for subject, value in wanted.items()
            if value != present[subject]
        ]

    def steps_back(self, change: int) -> tuple[list[Step], list[Subject]]:
        """The steps that would undo a change, and the subjects that later changes have set, which stay."""
        rows = self._database.rows(
            "SELECT item, other, after, before, source_after, source_before FROM steps WHERE change = ?", change
        )
        steps = [Step(Subject(item, other), *values) for item, other, *values in rows]
        sources = self._sources(step.subject for step in steps)
        return (
            [step for step in steps if sources[step.subject] == step.source_before],
            [step.subject for step in steps if sources[step.subject] not in (step.source_before, step.source_after)],
        )

    def record(
        self,
        kind: str,
        summary: str,
        count: int,
        steps: Sequence[Step],
        *,
        undoes: int | None = None,
        details: object = None,
    ) -> int:
        """Take these steps as one change, and return its number. `details` are stored as JSON."""
        self._database.rows(
            "INSERT INTO changes (time, kind, summary, count, undoes, details) VALUES (?, ?, ?, ?, ?, ?)",
            *(time.time(), kind, summary, count, undoes, None if details is None else json.dumps(details)),
        )
        change = int(self._database.value("SELECT last_insert_rowid()"))
        self._database.in_bulk(
            "INSERT INTO steps VALUES ...",
            [
                (*subject, change, before, after, source_before, change if source_after is None else source_after)
                for subject, before, after, source_before, source_after in steps
            ],
        )
        self._annotations.write({step.subject: step.after for step in steps})
        return change

    def latest(self, limit: int | None = None, offset: int = 0) -> list[Logged]:
        """Changes, the newest first."""
        rows = self._database.rows(
            f"{_LOGGED} ORDER BY id DESC LIMIT ? OFFSET ?", -1 if limit is None else limit, offset
        )
        return list(map(Logged._make, rows))

    def count(self) -> int:
        """How many changes there are."""
        return int(self._database.value("SELECT count(*) FROM changes"))

    def get(self, change: int) -> Logged | None:
        """The change with this number, if there is one."""
        return next(map(Logged._make, self._database.rows(f"{_LOGGED} WHERE id = ?", change)), None)

    def details(self, change: int) -> Any:
        """What was stored with a change besides its steps, or None."""
        return json.loads(self._database.value("SELECT details FROM changes WHERE id = ?", change) or "null")

    def all_details(self, kind: str) -> list[Any]:
        """The `details` of every change of one kind."""
        return [json.loads(text) for (text,) in self._database.rows("SELECT details FROM changes WHERE kind = ?", kind)]

    def undone(self) -> set[int]:
        """The changes that have been undone, by an undo that has not been undone itself."""
        found: set[int] = set()
        for change, undoes in self._database.rows("SELECT id, undoes FROM changes WHERE undoes ORDER BY id DESC"):
            if change not in found:
                found.add(undoes)
        return found

    def mentioned(self) -> set[int]:
        """The items that the user has ever said something of: those with a label, a mark or a step."""
        sql = (
            "SELECT item FROM steps UNION SELECT other FROM steps WHERE other UNION SELECT item FROM labels"
            " UNION SELECT first FROM different UNION SELECT second FROM different"
        )
        return {item for (item,) in self._database.rows(sql)}

    def pass_on(self, successions: Iterable[tuple[int, int]]) -> None:
        """Give the second item of each pair the label and the marks of the first, whose picture it shows.

        It gets their steps too, so that undoing an earlier change covers it. This is no change of the user's, and is
        not recorded. Where a later change has set the second item's own label or mark, that stays.
        """
        partners: dict[int, set[int]] = defaultdict(set)
        marked = self._database.rows("SELECT item, other FROM steps WHERE other UNION SELECT * FROM different")
        for first, second in marked:
            partners[first].add(second)
            partners[second].add(first)
        for old, new in successions:
            heirs = {Subject(old): Subject(new)}
            for partner in partners[old] - {new}:
                heirs[Subject.pair(old, partner)] = Subject.pair(new, partner)
                partners[partner].add(new)
                partners[new].add(partner)
            values = self._annotations.values(heirs)
            for subject, heir in heirs.items():
                if self._last_change(subject) >= self._last_change(heir):
                    self._annotations.write({heir: values[subject]})
                    self._database.rows(
                        "INSERT OR REPLACE INTO steps SELECT ?, ?, change, before, after, source_before, source_after"
                        " FROM steps WHERE item = ? AND other = ?",
                        *(*heir, *subject),
                    )

    def last_change_of(self, items: Iterable[int]) -> int:
        """The latest change that set the label of any of these items, or 0."""
        sql = f"SELECT max(change) FROM steps WHERE item {IN_IDS} AND other = 0"
        return int(self._database.value(sql, id_list(items)) or 0)

    def _last_change(self, subject: Subject) -> int:
        return int(self._database.value("SELECT max(change) FROM steps WHERE item = ? AND other = ?", *subject) or 0)

    def erase(self) -> None:
        """Delete the whole history. Its numbers are not used again."""
        for table in ("steps", "changes"):
            self._database.rows(f"DELETE FROM {table}")

    def _sources(self, subjects: Iterable[Subject]) -> dict[Subject, int]:
        """The source of the present value, for each subject that a change has ever set."""
        rows = self._database.rows(
            f"SELECT item, other, source_after, max(change) FROM steps WHERE item {IN_IDS} GROUP BY item, other",
            id_list(subject.item for subject in subjects),
        )
        return {Subject(item, other): source for item, other, source, _ in rows}
