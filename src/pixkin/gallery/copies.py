"""Groups of copies, found in the background and shown in pages."""

import io
import os
from collections.abc import Sequence
from dataclasses import dataclass

from pixkin.copies.groups import copy_files, group_of
from pixkin.errors import InputError, NotReadyError
from pixkin.export import writing
from pixkin.gallery.keeper import Activity, Job, KeptCache
from pixkin.gallery.pictures import require
from pixkin.progress import Progress
from pixkin.search.space import Space
from pixkin.store.files import File
from pixkin.text import printable

_SHOWN = 12


@dataclass(frozen=True)
class Copy:
    id: int
    path: str
    width: int
    height: int
    bytes: int


@dataclass(frozen=True)
class CopyGroup:
    """`files` holds the first few of `count`, the best first."""

    exact: bool
    count: int
    files: list[Copy]


@dataclass(frozen=True)
class CopyPage:
    """While `working` is set, the groups are those of the last search, if there was one."""

    total: int
    groups: list[CopyGroup]
    working: Activity | None


class Copies:
    def __init__(self, cache: KeptCache, job: Job, indexing: Job) -> None:
        self._cache, self._catalog, self._job, self._indexing = cache, cache.catalog, job, indexing
        self._groups: list[list[File]] = []
        self._found_for: tuple[Space, object] | None = None

    def _state(self) -> object:
        return self._catalog.files.count(), self._catalog.labels.different()

    def _refresh(self) -> None:
        space, last = self._cache.space(), self._found_for
        if not space:
            self._groups = []
        elif last is None or not (self._indexing.activity or (last[0].same_rows(space) and last[1] == self._state())):

            def search(progress: Progress) -> None:
                self._found_for = space, self._state()
                self._groups = copy_files(self._catalog, space, progress)

            self._job.start(search)
            self._job.join(0.5)
        if self._job.error:
            self._found_for, error, self._job.error = None, self._job.error, None
            raise NotReadyError(error)

    def page(self, offset: int, limit: int) -> CopyPage:
        self._refresh()
        working, groups = self._job.activity, self._groups
        part = groups[offset : offset + limit]
        sizes = self._catalog.files.dimensions([file.content for files in part for file in files[:_SHOWN]])

        def shown(files: list[File]) -> CopyGroup:
            copies = [
                Copy(file.content, printable(os.fsdecode(file.path)), *sizes.get(file.content, (0, 0)), file.size)
                for file in files[:_SHOWN]
            ]
            return CopyGroup(files[0].content == files[1].content, len(files), copies)

        return CopyPage(len(groups), list(map(shown, part)), working)

    def mark_different(self, content: int, others: Sequence[int]) -> None:
        require(self._catalog, [content, *others])
        if content in others:
            raise InputError("Files that are the same to the byte cannot be marked as different.")
        self._catalog.labels.mark_different((content, other) for other in others)
        # Shown at once; the next page starts a full search.
        parted = [
            [file for file in files if file.content != content]
            if any(file.content in others for file in files)
            else files
            for files in self._groups
        ]
        self._groups = [files for files in parted if len(files) > 1]

    def as_csv(self) -> bytes:
        self._refresh()
        if self._job.activity:
            raise NotReadyError("The search for copies is still running. Try again in a moment.")
        writing.write_csv(writing.groups_table(list(map(group_of, self._groups))), text := io.StringIO())
        return text.getvalue().encode("utf-8-sig")
