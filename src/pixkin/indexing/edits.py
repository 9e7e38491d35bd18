"""Letting labels and marks follow pictures whose bytes have changed.

A label belongs to a content, so it follows a move by itself and never goes by a name. Names only suggest where to
look for an edit: in a file whose bytes have changed, and, for a picture whose files have gone, in a new file of the
same name or time of capture, or in any file with the same pixels. `same_picture` then decides. The old content
always keeps its label, in case it turns up.
"""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

from pixkin.factors.algebra import chunks
from pixkin.indexing.same_picture import Edit, confirmed, same_pixels, times_differ, unchanged_tiles
from pixkin.paths import as_path, is_gone, is_within
from pixkin.progress import Progress
from pixkin.results import Failure, IndexReport
from pixkin.store.catalog import Catalog
from pixkin.store.contents import Version
from pixkin.store.files import File
from pixkin.text import counted

_MOST_NAMESAKES = 4  # new files that are tried for one lost picture; a name that more have says nothing


def follow_edits(catalog: Catalog, report: IndexReport, files_changed: bool, progress: Progress) -> None:
    """Pass labels and marks on to edited pictures, and note in `report` which labels did and did not follow.

    The caller holds the writer's lock. If this is interrupted, the next scan does it again.
    """
    edited, last_old, last = catalog.files.edited(), catalog.settings.followed_to or 0, catalog.contents.last_id()
    if not (files_changed or last > last_old or any(file.content for file, _ in edited)):
        return
    annotated = catalog.contents.of_items(catalog.log.mentioned())
    edited = [(file, previous) for file, previous in edited if previous in annotated]
    in_place = _edited_in_place(catalog, edited, last_old, progress)
    with catalog.database.transaction():
        _pass_on(catalog, in_place)
        _drop_moved(catalog, catalog.files.lost(edit.old.id for edit in in_place), in_place)
    lost = catalog.files.lost(annotated)
    moved = _moved_and_edited(catalog, lost, last_old, progress)
    with catalog.database.transaction():
        _pass_on(catalog, moved)
        catalog.log.pass_on(list(_tile_heirs(catalog, _restored(catalog, annotated))))
        renamed = min(report.added, _drop_moved(catalog, lost, moved))
        catalog.contents.note_last_paths({previous: file.path for file, previous in edited})
        catalog.files.settle_edits()
        catalog.settings.followed_to = last
        report.added, report.moved = report.added - renamed, report.moved + renamed
        report.followed = len(catalog.contents.of_items(_labels(catalog, (edit.new.id for edit in in_place + moved))))
        report.labels_missing = len(_labels(catalog, (file.content or 0 for file in catalog.files.lost(annotated))))
        report.not_followed = _left_behind(catalog, edited)


def _labels(catalog: Catalog, contents: Iterable[int]) -> dict[int, str]:
    """By item, the labels of these contents and of their tiles."""
    return catalog.annotations.labels_of(catalog.items.of_contents(contents))


def _pass_on(catalog: Catalog, edits: Sequence[Edit]) -> None:
    if edits:
        catalog.log.pass_on([*((edit.old.item, edit.new.item) for edit in edits), *_tile_heirs(catalog, edits)])
    for old, new, _ in edits:
        catalog.contents.link(old.id, new.id)


def _tile_heirs(catalog: Catalog, edits: Sequence[Edit]) -> Iterator[tuple[int, int]]:
    """Each tile that the user has said something of, in any tiling, with the same tile in the new content."""
    mentioned = catalog.log.mentioned() if edits else set()
    for old, new, _ in edits:
        olds = {region: item for region, item in catalog.tiles.of(old.id).items() if item in mentioned}
        if olds and not same_pixels(catalog, old, new):
            olds = {region: olds[region] for region in sorted(unchanged_tiles(catalog, old, new) & olds.keys())}
        if olds:
            news = catalog.tiles.of(new.id)
            news |= catalog.tiles.add(new.id, [region for region in olds if region not in news])
            yield from ((item, news[region]) for region, item in olds.items())


def _edited_in_place(
    catalog: Catalog, edited: Sequence[tuple[File, int]], last_old: int, progress: Progress
) -> list[Edit]:
    """A content that the collection already had is a picture of its own, which only took over the name.

    That is so when files are renumbered. The exception is an earlier version of the same picture.
    """
    pairs = {(previous, file.content): file.path for file, previous in edited if file.content}
    versions = catalog.contents.versions(content for pair in pairs for content in pair)
    edits = [Edit(versions[old], versions[new], path) for (old, new), path in pairs.items()]
    reverted = [edit for edit in edits if edit.old.origin is not None and edit.old.origin == edit.new.origin]
    return reverted + _unclaimed(
        catalog, confirmed(catalog, [edit for edit in edits if edit.new.id > last_old], progress)
    )


def _moved_and_edited(catalog: Catalog, lost: Sequence[File], last_old: int, progress: Progress) -> list[Edit]:
    """Look for the pictures whose files are missing, and for those whose names other pictures have taken."""
    sought = {file.content or 0 for file in lost} | catalog.contents.of_items(catalog.waiting())
    relatives = catalog.contents.relatives(sought)
    others = catalog.files.with_contents(other for each in relatives.values() for other in each)
    present = {file.content for file in others if not file.missing}
    olds = catalog.contents.versions(old for old in sought if present.isdisjoint(relatives.get(old, ())))
    if not olds:
        return []
    arrivals = catalog.files.newer_than(last_old)
    news = catalog.contents.versions(file.content or 0 for file in arrivals)
    by_clue: dict[bytes | str | None, dict[Version, bytes]] = defaultdict(dict)
    for file in arrivals:
        new = news[file.content or 0]
        by_clue[_stem(file)][new] = by_clue[new.taken][new] = file.path
    clues: list[tuple[Version, bytes | str]] = [(old, old.taken) for old in olds.values() if old.taken]
    clues += [(olds[file.content], _stem(file)) for file in lost if file.content in olds]
    guesses = {
        (old, new): path
        for old, clue in clues
        if len(by_clue[clue]) <= _MOST_NAMESAKES
        for new, path in by_clue[clue].items()
    }
    found = confirmed(catalog, [Edit(*pair, path) for pair, path in guesses.items()], progress)
    left, tiled = set(olds.values()) - {edit.old for edit in found}, catalog.tiles.grids(olds)
    found += _twins(catalog, {old for old in left if old.id not in tiled})
    return _unclaimed(catalog, found + _tiled_twins(catalog, [old for old in left if old.id in tiled]))


def _restored(catalog: Catalog, annotated: set[int]) -> list[Edit]:
    """Tiled pictures that are back in an earlier version, each with an absent one that was labelled since."""
    relatives = catalog.contents.relatives(annotated.intersection(catalog.tiles.grids()))
    versions = catalog.contents.versions({*relatives, *(other for each in relatives.values() for other in each)})
    present = {file.content for file in catalog.files.with_contents(versions) if not file.missing}
    last = {content: catalog.log.last_change_of(catalog.tiles.of(content).values()) for content in versions}
    return [
        Edit(versions[absent], versions[other], b"")
        for absent, others in relatives.items()
        for other in others
        if absent not in present and other in present and last[absent] > last[other]
    ]


def _stem(file: File) -> bytes:
    return os.path.splitext(file.name)[0].lower()


def _twins(catalog: Catalog, lost: set[Version]) -> list[Edit]:
    """For each lost picture, the present one with the same pixels, if there is just one.

    With no name to go by, a file of several frames is left out: its values may be those of a shared cover.
    """
    undescribed = catalog.sketches.undescribed([old.item for old in lost])
    olds = [old for old in lost if old.item not in undescribed]
    if not olds:
        return []
    keys = [sketch.tobytes() for sketch in catalog.sketches.get([old.item for old in olds])]
    alike: dict[bytes, list[int]] = {key: [] for key in keys}
    live = sorted(set(catalog.items.live().tolist()).difference(catalog.undescribed()))
    for part in chunks(len(live), 8192):
        for item, sketch in zip(live[part], catalog.sketches.get(live[part]), strict=True):
            alike.get(sketch.tobytes(), []).append(item)
    found = []
    for old, key in zip(olds, keys, strict=True):
        if len(alike[key]) == 1:
            (new,) = catalog.contents.versions(catalog.contents.of_items(alike[key])).values()
            if new.frames == 1 and not times_differ(old, new) and same_pixels(catalog, old, new):
                found.append(Edit(old, new, b""))
    return found


def _tiled_twins(catalog: Catalog, lost: Sequence[Version]) -> list[Edit]:
    """The same for tiled pictures."""
    files = catalog.files.with_contents(catalog.tiles.grids()) if lost else []
    present = catalog.contents.versions(file.content or 0 for file in files if not file.missing).values()
    found = []
    for old in lost:
        twins = [new for new in present if not times_differ(old, new) and same_pixels(catalog, old, new)]
        if len(twins) == 1 and twins[0].frames == 1:
            found.append(Edit(old, twins[0], b""))
    return found


def _unclaimed(catalog: Catalog, edits: Sequence[Edit]) -> list[Edit]:
    """Leave out a content that has a label of its own, and one that would inherit two different labels."""
    labels = catalog.annotations.labels_of(version.item for edit in edits for version in edit[:2])
    offered: dict[Version, set[str | None]] = defaultdict(set)
    for old, new, _ in edits:
        offered[new] |= {labels.get(old.item), labels.get(new.item, labels.get(old.item))}
    return [edit for edit in edits if len(offered[edit.new]) == 1]


def _drop_moved(catalog: Catalog, lost: Sequence[File], moved: Sequence[Edit]) -> int:
    """Drop the missing files whose pictures have turned up, unless their drive is only unplugged. Returns how many."""
    found = {edit.old.id for edit in moved}
    unplugged = [root for root in catalog.files.roots() if found and is_gone(root)]
    files = [
        file for file in lost if file.content in found and not any(is_within(file.folder, top) for top in unplugged)
    ]
    if files:
        catalog.files.delete([file.id for file in files])
    return len(files)


def _left_behind(catalog: Catalog, edited: Sequence[tuple[File, int]]) -> list[Failure]:
    """The changed files whose labelled picture is now nowhere in the collection."""
    if not edited:
        return []
    waiting = catalog.annotations.labels_of(catalog.waiting())
    items = catalog.items.whole(previous for _, previous in edited)
    on_tiles = Counter(content for content, _ in catalog.tiles.places(waiting).values())
    problems, relatives = dict(catalog.files.failures()), catalog.contents.relatives(items)
    found = []
    for file, previous in sorted(edited, key=lambda each: each[0].path):
        label, count = waiting.get(items[previous]), on_tiles[previous]
        parts = [f"the label {label}"] * bool(label) + [f"{counted(count, 'label')} on its tiles"] * bool(count)
        if parts:
            if not file.content:
                what, end = problems.get(file.path, "it cannot be read now"), "until it can be indexed"
            elif file.content in relatives.get(previous, ()):
                what, end = "some of its pixels have changed", "for the earlier one"
            else:
                what, end = "it was not recognised as the same picture", "for the earlier one"
            verb = "waits" if bool(label) + count == 1 else "wait"
            found.append(Failure(as_path(file.path), f"{what}, so {' and '.join(parts)} {verb} {end}"))
    return found
