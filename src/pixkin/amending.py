"""The changes that enter the history, each with what has to follow it: notes, learning, a rescan or a clearing up.

What only `forget` and `undo` need is imported late, so that a change of labels starts at once.
"""

from collections.abc import Callable
from datetime import datetime

from pixkin.cache import Cache
from pixkin.labels import class_names
from pixkin.progress import Progress
from pixkin.results import Forgotten, LabelReport, UndoReport
from pixkin.store.catalog import Catalog
from pixkin.text import counted


def relabel(cache: Cache, change: Callable[[Catalog], LabelReport], learn: bool, progress: Progress) -> LabelReport:
    """Make a change of labels. Its report gains notes on new classes that look like old ones, and on changed files."""
    catalog = cache.catalog
    files_before, classes_before = catalog.settings.file_revision, _classes(cache)
    report = change(catalog)
    classes = _classes(cache)
    report.notes.extend(class_names.lookalikes([name for name in classes_before if name in classes], classes))
    if catalog.settings.file_revision != files_before and (waiting := len(catalog.waiting())):
        report.notes.append(
            f"Files have changed since the last scan, and {counted(waiting, 'label')} will wait. See: pixkin info"
        )
    if learn:
        cache.catch_up(progress)
    return report


def _classes(cache: Cache) -> list[str]:
    return [*cache.catalog.annotations.class_names(), *cache.learner.names]


def forget(
    cache: Cache, folders: list[bytes], missing: bool, history: bool, dry_run: bool, progress: Progress
) -> Forgotten:
    """See `Collection.forget`."""
    from pixkin import upkeep
    from pixkin.indexing import forgetting

    if dry_run:
        return forgetting.forget(cache.catalog, folders, missing, history, dry_run=True)

    def drop() -> Forgotten:
        forgotten = forgetting.forget(cache.catalog, folders, missing, history, dry_run=False)
        upkeep.drop_traces(cache)
        return forgotten

    return cache.change_files(drop, progress)


def undo(cache: Cache, number: int | None, time: datetime | None, learn: bool, progress: Progress) -> UndoReport:
    """Take back the change with this number, or the latest. That of a `forget` also brings its files back."""
    from pixkin import upkeep
    from pixkin.indexing import forgetting, updating
    from pixkin.indexing.workers import Workforce
    from pixkin.labels import undoing

    catalog = cache.catalog
    wanted = undoing.target(catalog, number, time)
    if (dropped := wanted.dropped) is None:
        report = undoing.undo(catalog, wanted)
        if learn:
            cache.catch_up(progress)
        return report

    def undo_and_rescan() -> UndoReport:
        report = undoing.undo(catalog, wanted)
        if wanted.reapplies:
            upkeep.drop_traces(cache)
        elif report.change and (roots := forgetting.roots_to_rescan(catalog, dropped)):
            updating.index(catalog, roots, Workforce(), progress)
        return report

    return cache.change_files(undo_and_rescan, progress)
