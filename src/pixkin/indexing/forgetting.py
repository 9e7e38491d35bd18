"""Dropping files from the catalog, as a change that can be undone.

The history keeps what an undo needs: the labels and marks, and the paths and descriptors of the pictures that had
them. Everything else is deleted, and is found again by a scan.
"""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, TypedDict

from pixkin.errors import InputError
from pixkin.paths import Stamp, as_path, is_within, is_within_any
from pixkin.results import Forgotten
from pixkin.store import snapshots
from pixkin.store.annotations import Subject
from pixkin.store.catalog import Catalog
from pixkin.store.files import Entry, File
from pixkin.text import counted, printable

FORGET = "forget"


class Dropped(TypedDict):
    """What the history stores of a `forget`: its arguments, the roots with their options, and the labelled files."""

    folders: list[str]
    missing: bool
    roots: dict[str, str]
    files: list[tuple[str, int, int]]  # path, size and content


class _Losses(NamedTuple):
    files: list[File]
    roots: dict[bytes, str]
    items: list[int]  # that no other file holds


def forget(catalog: Catalog, folders: Sequence[bytes], missing: bool, history: bool, *, dry_run: bool) -> Forgotten:
    """Drop the files in `folders`, or only the `missing` ones, and then perhaps the `history`.

    Except for a dry run, the caller holds the writer's lock.
    """
    with catalog.database.transaction(write=not dry_run):
        result = _forget_files(catalog, folders, missing, dry_run) if folders or missing else Forgotten(0, 0)
        if history and not dry_run:
            catalog.log.erase()
            _delete_unused_contents(catalog)
            return replace(result, change=None)
        return result


def _forget_files(catalog: Catalog, folders: Sequence[bytes], missing: bool, dry_run: bool) -> Forgotten:
    roots = catalog.files.roots()
    for folder in folders:
        if not catalog.files.folders_under(folder) and not any(is_within(root, folder) for root in roots):
            raise InputError(f"The collection holds nothing from {as_path(folder)}. See: pixkin info")
    losses = _losses(catalog, folders, missing)
    waiting = catalog.waiting()
    were_here = (item for item, path in catalog.contents.last_paths(waiting).items() if is_within_any(path, folders))
    lost = {*losses.items, *(were_here if folders else waiting)}
    pairs = [pair for pair in catalog.annotations.marks() if not lost.isdisjoint(pair)]
    held = catalog.items.with_files(item for pair in pairs for item in pair)
    marks = sum(held.issuperset(pair) for pair in pairs)
    labelled = catalog.annotations.labels_of(lost)
    images = sum(file.content is not None for file in losses.files)
    if dry_run or not (losses.files or losses.roots or labelled):
        return Forgotten(images, len(labelled), marks)
    lost.update(_earlier_versions(catalog, lost, losses.files))
    subjects = [
        *map(Subject, catalog.annotations.labels_of(lost)),
        *(pair for pair in catalog.annotations.marks() if lost.intersection(pair)),
    ]
    kept = catalog.contents.of_items(item for subject in subjects for item in subject if item in lost)
    details = Dropped(
        folders=list(map(os.fsdecode, folders)),
        missing=missing,
        roots={os.fsdecode(root): options for root, options in losses.roots.items()},
        files=[(os.fsdecode(f.path), f.size, f.content) for f in losses.files if f.content and f.content in kept],
    )
    where = f" in {printable(', '.join(details['folders']))}" if folders else ""
    summary = f"Forgot {counted(images, 'missing file' if missing else 'file')}{where}, with "
    steps = catalog.log.steps_to(dict.fromkeys(subjects))
    change = catalog.log.record(
        FORGET, summary + counted(len(labelled), "label"), len(labelled), steps, details=details
    )
    _drop(catalog, losses, () if missing else folders)
    return Forgotten(images, len(labelled), marks, change)


def forget_again(catalog: Catalog, dropped: Dropped) -> None:
    """Drop the files of a `forget` that was undone. The caller takes its labels off; any newer ones wait."""
    folders = list(map(os.fsencode, dropped["folders"]))
    _drop(catalog, _losses(catalog, folders, dropped["missing"]), () if dropped["missing"] else folders)


def remember(catalog: Catalog, dropped: Dropped) -> None:
    """Put back the roots and the labelled files of a `forget`. The files are missing until they are scanned."""
    for root, options in dropped["roots"].items():
        catalog.files.add_root(os.fsencode(root), options)
    held = catalog.files.holders(content for _, _, content in dropped["files"])
    entries = [
        Entry(*os.path.split(os.fsencode(path)), Stamp(size, 0, 0, 0), content, missing=True)
        for path, size, content in dropped["files"]
        if not held[content]
    ]
    catalog.files.put([entry for entry in entries if not catalog.items.at(entry.folder, entry.name)])


def roots_to_rescan(catalog: Catalog, dropped: Dropped) -> list[bytes]:
    """The indexed folders that hold what a `forget` dropped, once it is remembered."""
    folders = [] if dropped["missing"] else list(map(os.fsencode, dropped["folders"]))
    return [
        root for root in catalog.files.roots() if any(is_within(root, top) or is_within(top, root) for top in folders)
    ]


def _losses(catalog: Catalog, folders: Sequence[bytes], missing: bool) -> _Losses:
    options = catalog.files.root_options()
    under = {file.id: file for top in folders or options for file in catalog.files.under(top)}
    files = [file for file in under.values() if file.missing or not missing]
    unheld = set(catalog.files.contents_only_in([file.id for file in files])) - set(catalog.files.contents_only_in([]))
    roots = {root: each for root, each in options.items() if not missing and is_within_any(root, folders)}
    return _Losses(files, roots, catalog.items.of_contents(unheld))


def _earlier_versions(catalog: Catalog, items: set[int], dropped: Sequence[File]) -> list[int]:
    """The items of the other versions of these pictures, where no file will hold any version."""
    relatives = catalog.contents.relatives(catalog.contents.of_items(items)).values()
    files = set(catalog.files.with_contents(other for each in relatives for other in each)) - set(dropped)
    held = {file.content for file in files}
    return catalog.items.of_contents(other for each in relatives if held.isdisjoint(each) for other in each)


def _drop(catalog: Catalog, losses: _Losses, folders: Sequence[bytes]) -> None:
    catalog.files.delete([file.id for file in losses.files], losses.roots)
    catalog.settings.file_revision += 1
    unreadable = catalog.settings.unreadable.items()
    catalog.settings.unreadable = {
        path: why for path, why in unreadable if not is_within_any(os.fsencode(path), folders)
    }
    _delete_unused_contents(catalog)
    catalog.drop_thumbnails()


def _delete_unused_contents(catalog: Catalog) -> None:
    needed = catalog.contents.of_items(catalog.log.mentioned())
    if unused := set(catalog.files.contents_only_in([])) - needed:
        catalog.contents.delete(unused)
        snapshots.drop_all(catalog.database)
