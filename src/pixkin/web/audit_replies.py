"""An audit, as the API gives it, and the audits that a server keeps so that they can be read in pages."""

import os
import secrets
from collections import Counter, deque
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self, TypeAlias, get_args

from pixkin import Finding
from pixkin.collection import Collection
from pixkin.errors import NotFoundError
from pixkin.progress import Progress
from pixkin.results import Box, Item
from pixkin.selection import Filters
from pixkin.text import printable, short_path, short_paths
from pixkin.web.file_keys import files_of, key_of

Kind: TypeAlias = Literal["leak", "conflict", "mislabelled", "odd", "blurred", "dark", "bright", "blank"]
State: TypeAlias = Literal["stands", "relabelled", "gone"]
Labels: TypeAlias = Mapping[int, str | None]
Files: TypeAlias = Mapping[int, Sequence[Item]]

_KEPT = 8  # audits: one for each of a few tabs


@dataclass(frozen=True)
class Named:
    """A picture's id, and as they are now, its file's key, that file's name with its folder's, and its label.

    The names of a pair start no later than the folders in which their paths differ, such as train and test.
    """

    id: int
    file: str
    name: str
    label_now: str | None


@dataclass(frozen=True)
class Flagged(Named):
    """A finding. `other` is the other picture of a leak or a conflict, and `label` is the one that was judged.

    Its `state` is "relabelled" once a label of its pictures has changed or the suggested class is no more, and
    "gone" once a picture of it has no file. A leak, or a conflict of exact copies, rests on where its files are, so
    it has also gone once one of them has left its folder. Only findings with a suggestion rest on labels.
    """

    kind: str
    score: float
    reason: str
    label: str | None
    suggested: str | None
    other: Named | None
    region: Box | None
    state: State

    @classmethod
    def of(cls, found: Finding, then: Labels, now: Labels, present: Files, classes: Container[str]) -> Self:
        """Without its paths. `then` and `now` have the labels of the pictures that are there, in these `classes`."""
        judged = [(found.id, found.path), *([(found.other.id, found.other)] if found.other else [])]
        by_folder = found.kind == "leak" or len({id for id, _ in judged}) < len(judged)
        taken, files = {os.fspath(path) for _, path in judged}, []
        state: State = "stands"
        for id, path in judged:
            if not (file := _file_now(path, present[id], taken, by_folder=by_folder)):
                state = "gone"
            taken.add(os.fspath(file or path))
            files.append((id, file or path))
        changed = found.suggested not in classes or any(now.get(id) != then.get(id) for id, _ in files)
        if state == "stands" and found.suggested and changed:
            state = "relabelled"
        names = map(printable, short_paths(*(path for _, path in files)))
        own, *others = (
            Named(id, key_of(path), name, now.get(id)) for (id, path), name in zip(files, names, strict=True)
        )
        facts = found.kind, found.score, printable(found.reason), found.label, found.suggested
        return cls(own.id, own.file, own.name, own.label_now, *facts, next(iter(others), None), found.region, state)


def _file_now(path: Path, files: Sequence[Item], taken: Container[str], *, by_folder: bool) -> Path | None:
    """Among a picture's `files`, that which was judged, or else one that has come in its place."""
    if any(os.fspath(file.path) == os.fspath(path) for file in files):
        return path
    others = (file.path for file in files if os.fspath(file.path) not in taken)
    return next((other for other in others if not by_folder or other.parent == path.parent), None)


@dataclass(frozen=True)
class Audit:
    """Some of `total` findings of the audit `run`. It is `old` if files, labels or marks have changed since.

    `counts` has the number found of each kind that was looked for, and `unchecked` says why others were not.
    `audited` says what was judged, and `skipped` counts the files that could not be read. `outside_split` names the
    folders beside a split in which no leak was sought.
    """

    run: str
    old: bool
    total: int
    findings: list[Flagged]
    counts: dict[str, int]
    unchecked: dict[str, str]
    audited: str
    skipped: int
    outside_split: list[str]


def _version(pictures: Collection) -> tuple[int, list[int]]:
    """Unlike the revision, this stays when something is only worked out and stored, as by the audit itself."""
    return pictures.file_revision, [change.id for change in pictures.history(limit=1)]


class Run:
    """One audit. Its list never changes, so a page of it stays the same page while its findings are mended."""

    def __init__(self, pictures: Collection, kind: Kind | None, filters: Filters, progress: Progress) -> None:
        self.id, self.kind, self.filters = secrets.token_hex(8), kind, filters
        self._pictures, self._began = pictures, _version(pictures)
        self._found = found = pictures.audit(kinds=kind, progress=progress, **filters)
        self._labels = pictures.labels_of({each.other.id for each in found if each.other})
        self._labels |= {each.id: each.label for each in found}

    def page(self, kind: Kind | None, offset: int, limit: int) -> Audit:
        """Some findings of one kind, or of all, as they stand now."""
        found = self._found
        listed = [each for each in found if kind in (None, each.kind)]
        shown = listed[offset : offset + limit]
        ids = {each.id for each in shown} | {each.other.id for each in shown if each.other}
        now, present = self._pictures.labels_of(ids), files_of(self._pictures, ids)
        suggested = {each.suggested for each in shown if each.suggested}
        classes = {name for name in suggested if self._pictures.pictures(label=name, sort="id", limit=1)}
        tally, kinds = Counter(each.kind for each in found), [self.kind] if self.kind else get_args(Kind)
        return Audit(
            self.id,
            _version(self._pictures) != self._began,
            len(listed),
            [Flagged.of(each, self._labels, now, present, classes) for each in shown],
            {each: tally[each] for each in kinds if each not in found.unchecked},
            found.unchecked,
            found.audited,
            len(found.skipped),
            [printable(short_path(folder)) for folder in found.outside_split],
        )


class Runs:
    """A server's latest audits."""

    def __init__(self) -> None:
        self._kept: deque[Run] = deque(maxlen=_KEPT)

    def add(self, run: Run) -> Run:
        """Keep it, in place of the oldest."""
        self._kept.append(run)
        return run

    def get(self, id: str) -> Run:
        """Raises NotFoundError if it is no longer kept."""
        for run in self._kept.copy():
            if run.id == id:
                return run
        raise NotFoundError("That audit is no longer kept. Leave out run to make a new one.")
