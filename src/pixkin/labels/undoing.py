"""Reading the history, and taking a change back."""

from datetime import UTC, datetime
from typing import NamedTuple

from pixkin.errors import NotFoundError
from pixkin.indexing import forgetting
from pixkin.indexing.forgetting import FORGET, Dropped
from pixkin.labels import class_names
from pixkin.results import Change, Page, UndoReport
from pixkin.store.annotations import Subject
from pixkin.store.catalog import Catalog
from pixkin.store.change_log import Logged


class Target(NamedTuple):
    """A change to undo. If it is an undo itself, `origin` is the act at the end of that chain.

    `reapplies` says whether undoing it does that act again. `dropped` is set if that act was a `forget`.
    """

    change: Logged
    origin: Logged
    reapplies: bool
    dropped: Dropped | None


def history(catalog: Catalog, offset: int, limit: int | None) -> Page[Change]:
    """Changes, the newest first, with their times in the local zone."""
    with catalog.database.transaction(write=False):
        undone, total, entries = catalog.log.undone(), catalog.log.count(), catalog.log.latest(limit, offset)
    changes = (
        Change(id, datetime.fromtimestamp(time, UTC).astimezone(), kind, summary, count, undoes, id in undone)
        for id, time, kind, summary, count, undoes in entries
    )
    return Page(changes, total)


def target(catalog: Catalog, number: int | None, time: datetime | None = None) -> Target:
    """The change with this number, or the latest. It must have been made at `time`, if that is given."""
    change = next(iter(catalog.log.latest(1)), None) if number is None else catalog.log.get(number)
    if change is None:
        raise NotFoundError(
            "There is nothing to undo." if number is None else f"There is no change {number}. See: pixkin history"
        )
    if time is not None and time != datetime.fromtimestamp(change.time, UTC):
        raise NotFoundError(f"Change {number} of this collection is not the one that you saw, so nothing was undone.")
    origin, reapplies = change, False
    while origin.undoes and (earlier := catalog.log.get(origin.undoes)):
        origin, reapplies = earlier, not reapplies
    return Target(change, origin, reapplies, catalog.log.details(origin.id) if origin.kind == FORGET else None)


def undo(catalog: Catalog, wanted: Target) -> UndoReport:
    """Take back what is left of a change. For a `forget`, the caller holds the writer's lock, and rescans."""
    change, origin, reapplies, dropped = wanted
    with catalog.database.transaction():
        waited = set(catalog.waiting())
        steps, kept = catalog.log.steps_back(change.id)
        if dropped and change.id in catalog.log.undone():
            dropped = None
        if dropped and not reapplies:
            forgetting.remember(catalog, dropped)
        counts = _counted(catalog, [*(step.subject for step in steps), *kept])
        restored = [step for step in steps if step.subject in counts]
        replaced = sum(step.before is not None and step.after is not None for step in restored)
        number = None
        renamed = catalog.log.details(origin.id) if origin.kind in ("rename", "names") else None
        if class_names.put_back(catalog, renamed, again=reapplies) or steps or dropped:
            summary = f"{'Redid' if reapplies else 'Undid'} change {origin.id}: {origin.summary}"
            number = catalog.log.record("undo", summary, len(restored), steps, undoes=change.id)
        if dropped and reapplies:
            forgetting.forget_again(catalog, dropped)
        waiting = set(catalog.waiting()) - waited
    # Labels that were given after a `forget` was undone are left alone by doing it again, but their files go.
    later = len(counts.intersection(kept) | ({*map(Subject, waiting)} if dropped and reapplies else set()))
    return UndoReport(change.id, change.summary, len(restored), replaced, later, len(waiting), number)


def _counted(catalog: Catalog, subjects: list[Subject]) -> set[Subject]:
    """The subjects that a report counts: a change also covers each earlier version of an edited picture."""
    items = {item for subject in subjects for item in subject}
    current = {0, *catalog.items.with_files(items), *catalog.items.without_files(items)}
    return {subject for subject in subjects if current.issuperset(subject)}
