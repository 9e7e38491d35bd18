"""Changing labels and marks: all that were asked for, or none, as one entry of the history."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

from pixkin.bounds import MOST_CLASSES
from pixkin.errors import InputError, StaleError
from pixkin.indexing.locating import Named, is_current, locate
from pixkin.indexing.tile_lookup import TileLookup, blank_notes
from pixkin.labels import class_names
from pixkin.labels.assignments import Assignment, Request, from_folders, from_mapping, in_tiles
from pixkin.labels.seen import require_labels
from pixkin.paths import as_path, resolve, same_file
from pixkin.results import LabelReport, MarkReport
from pixkin.store.annotations import DIFFERENT, Subject
from pixkin.store.catalog import Catalog
from pixkin.store.change_log import Step
from pixkin.store.filters import Filter
from pixkin.text import counted, printable, short_path

_PROBLEMS_SHOWN = 10
_CLASSES_SHOWN = 20

Seen: TypeAlias = Mapping[int, str | None] | None


def no_such_class(catalog: Catalog, name: str) -> InputError:
    """The error for a label that no picture has."""
    classes = sorted({*catalog.annotations.class_names(), *catalog.settings.names})
    names = ", ".join(classes[:_CLASSES_SHOWN]) or "none yet"
    return InputError(f"No image has the label {name}. The labels are: {names}.")


def store(
    catalog: Catalog, request: Request, *, skip: bool, origin: Path | None = None, seen: Seen = None
) -> LabelReport:
    """With `skip`, problems and conflicts are reported and the rest is stored. Without, they stop everything.

    `origin` says, for the history, where the labels came from.
    """
    first: dict[int, Assignment] = {}
    request = in_tiles(catalog, request)
    problems, disputed, told = list(request.problems), set(), set()
    for each in request.assignments:
        earlier = first.setdefault(each.item, each)
        if earlier.label != each.label:
            disputed.add(each.item)
            if (pair := (earlier.source, each.source)) in told:  # two pictures may share thousands of tiles
                continue
            told.add(pair)
            relation = "the same file" if same_file(*pair) else "the same picture"
            problems.append(
                f"{earlier.source} and {each.source} are {relation}, but labelled {earlier.label} and {each.label}"
            )
    if problems and not skip:
        more = [f"and {len(problems) - _PROBLEMS_SHOWN:,} more"] if len(problems) > _PROBLEMS_SHOWN else []
        advice = "\nTo import the other rows, add --skip-bad-rows." if origin else ""
        raise InputError("\n  ".join(["No label was changed:", *problems[:_PROBLEMS_SHOWN], *more]) + advice)
    wanted = {item: each.label for item, each in first.items() if item not in disputed}
    return replace(set_labels(catalog, wanted, [*problems, *request.skipped], origin, seen), notes=list(request.notes))


def label_pictures(catalog: Catalog, labels: Iterable[tuple[Named, object]], seen: Seen) -> LabelReport:
    """Give each picture the label beside it. Any problem stops them all."""
    return store(catalog, from_mapping(catalog, labels), skip=False, seen=seen)


def label_folders(catalog: Catalog, top: Path) -> LabelReport:
    """Give each image below `top` the name of its class folder. Problems are reported, and the rest is stored."""
    return store(catalog, from_folders(catalog, resolve(top)), skip=True, origin=top)


def label_all(catalog: Catalog, wanted: Filter, label: str | None, seen: Seen = None) -> LabelReport:
    """Give one label to every picture that passes. Where that goes by names, they mean what the files hold now."""
    for record in catalog.items.records(catalog.items.by_files(wanted)) if wanted.under or wanted.name else ():
        if not is_current(record):
            locate(catalog, as_path(record.path))
    with catalog.database.transaction():
        notes = blank_notes(_blank_within(catalog, wanted)) if label is not None else []
        items = catalog.items.page(wanted, "id", reverse=False, offset=0, limit=None)
        return replace(set_labels(catalog, dict.fromkeys(items.tolist(), label), seen=seen), notes=notes)


def _blank_within(catalog: Catalog, wanted: Filter) -> int:
    """The blank tiles in the rectangle of one picture that a filter names. Raises InputError if it has no others."""
    if wanted.within is None or wanted.content is None:
        return 0
    wholes = catalog.items.records(Filter(content=wanted.content, state="any", kind="whole"), limit=1)
    if not wholes or not wholes[0].is_tiled:
        raise InputError("No tile has its centre in that region, since the picture was not indexed with --tiles.")
    lookup = TileLookup(catalog, wholes[0])
    try:
        lookup.centred_in(wanted.within)
    except InputError as error:
        raise InputError(f"No tile in that region can be labelled: {error}.") from None
    return lookup.blank_in(wanted.within)


def set_labels(
    catalog: Catalog,
    wanted: Mapping[int, str | None],
    skipped: Sequence[str] = (),
    origin: Path | None = None,
    seen: Seen = None,
) -> LabelReport:
    """Give each item its label, or clear it. With `seen`, each label that changes must be as it says."""
    with catalog.database.transaction():
        steps = catalog.log.steps_to({Subject(item): label for item, label in wanted.items()})
        if seen is not None:
            require_labels(steps, seen)
        given = Counter(step.after for step in steps if step.after is not None)
        cleared = len(steps) - given.total()
        replaced = sum(step.before is not None and step.after is not None for step in steps)
        change = None
        if steps:
            summary = _summary(given, replaced, cleared, _noun(catalog, steps))
            summary += f" from {printable(origin)}" if origin else ""
            change = catalog.log.record("label", summary, len(steps), [*steps, *_for_absent_versions(catalog, steps)])
            _check_class_count(catalog)
    labelled = sum(label is not None for label in wanted.values())
    return LabelReport(labelled, cleared, list(skipped), replaced, labelled - given.total(), change)


def _for_absent_versions(catalog: Catalog, steps: Sequence[Step]) -> list[Step]:
    """The same steps for the versions of these pictures that no file holds, lest one bring an old label back."""
    labels = {step.subject.item: step.after for step in steps}
    relatives = catalog.contents.relatives(catalog.contents.of_items(labels))
    items = catalog.items.whole([*relatives, *(other for each in relatives.values() for other in each)])
    held = catalog.items.with_files(items.values())
    return catalog.log.steps_to(
        {
            Subject(items[other]): labels[items[content]]
            for content, others in relatives.items()
            for other in others
            if items[content] in labels and items[other] not in held
        }
    )


def rename(catalog: Catalog, old: str, new: str, *, merge: bool = True) -> LabelReport:
    """Give every picture of one class another label, which may be in use already."""
    with catalog.database.transaction():
        waiting = catalog.annotations.labels_of(catalog.waiting())
        sizes = Counter(catalog.annotations.class_sizes()) + Counter(waiting.values())
        names = class_names.spelt_as_labels(catalog, catalog.settings.names)
        if old not in sizes and old not in names:
            raise no_such_class(catalog, old)
        if not merge and new != old and (new in sizes or new in names):
            raise StaleError(f"There is a class {new} already, so nothing was renamed. Merge them, or pick a new name.")
        renamed = class_names.rename(catalog, old, new)
        # The earlier versions of an edited picture are renamed too, but are not counted.
        steps = catalog.log.steps_to(dict.fromkeys(map(Subject, catalog.annotations.labelled(old).tolist()), new))
        if old == new:
            return LabelReport(sizes[old], 0, [], 0, sizes[old], None)
        verb = f"Merged {old} into {new}" if new in sizes or new in names else f"Renamed {old} to {new}"
        summary = f"{verb}, on {counted(sizes[old], _noun(catalog, steps))}" if sizes[old] else verb
        change = catalog.log.record("rename", summary, sizes[old], steps, details=renamed)
    return LabelReport(sizes[old], 0, [], sizes[old], 0, change)


def mark_different(catalog: Catalog, first: Named, others: Sequence[Named]) -> MarkReport:
    """Remember that `first` is no copy of any of the `others`."""
    (own, *more), rest = _items_of(catalog, [first]), _items_of(catalog, others)
    if more:
        raise InputError(f"{first} is a folder. Give one image first.")
    if set(rest) == {own}:
        raise InputError("Files that are the same to the byte cannot be marked as different.")
    rest = [item for item in rest if item != own]
    with catalog.database.transaction():
        steps = catalog.log.steps_to({Subject.pair(own, other): DIFFERENT for other in rest})
        if not steps:
            return MarkReport(0, None)
        records = catalog.items.one_each([own, *dict.fromkeys(rest)], Filter(state="known", kind="any"))
        name, *names = (printable(short_path(as_path(record.path))) for record in records)
        summary = f"Marked {name} as different from {names[0] if len(names) == 1 else counted(len(names), 'picture')}"
        return MarkReport(len(steps), catalog.log.record("different", summary, len(steps), steps))


def _items_of(catalog: Catalog, pictures: Sequence[Named]) -> list[int]:
    request = from_mapping(catalog, [(picture, None) for picture in pictures])
    if request.problems or not request.assignments:
        raise InputError(f"{[*request.problems, *request.skipped, 'Give two pictures'][0]}.")
    if catalog.tiles.places(items := [each.item for each in request.assignments]):
        raise InputError("Copies go by files, so a tile cannot be marked as different. Give its whole picture.")
    return items


def _noun(catalog: Catalog, steps: Sequence[Step]) -> str:
    tiles = len(catalog.tiles.places(step.subject.item for step in steps))
    return "picture" if not tiles else "tile" if tiles == len(steps) else "tile or picture"


def _summary(given: Mapping[str, int], replaced: int, cleared: int, noun: str) -> str:
    parts = []
    if given:
        names = f"as {next(iter(given))}" if len(given) == 1 else f"in {len(given):,} classes"
        replacing = f" (replacing {counted(replaced, 'label')})" if replaced else ""
        parts.append(f"labelled {counted(sum(given.values()), noun)} {names}{replacing}")
    if cleared:
        parts.append(f"cleared {counted(cleared, 'label')}")
    text = " and ".join(parts)
    return text[0].upper() + text[1:]


def _check_class_count(catalog: Catalog) -> None:
    if (classes := len(catalog.annotations.class_names())) > MOST_CLASSES:
        raise InputError(
            f"That would make {classes:,} classes, past the limit of {MOST_CLASSES:,}. No label was changed."
        )
