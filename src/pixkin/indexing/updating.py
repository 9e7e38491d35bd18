"""Bringing the catalog up to date with folders: scan them, record what changed, and let labels follow edits."""

import logging
import os
from collections.abc import Callable, Mapping, Sequence
from typing import Literal, NamedTuple

import numpy as np

from pixkin import checks
from pixkin.descriptors.level import levels_count
from pixkin.descriptors.protocol import Descriptor
from pixkin.errors import CollectionError, InputError
from pixkin.indexing.edits import follow_edits
from pixkin.indexing.exclusions import from_root
from pixkin.indexing.failures import failures, overdue
from pixkin.indexing.finding import outermost
from pixkin.indexing.recording import Recorder
from pixkin.indexing.scanning import Job, scan
from pixkin.indexing.tile_choices import tiled_otherwise
from pixkin.indexing.tile_recording import describe_tiles
from pixkin.indexing.workers import Workforce
from pixkin.paths import Stamp, as_path, is_within_any
from pixkin.progress import Progress
from pixkin.results import IndexReport
from pixkin.store.catalog import Catalog, identity_of
from pixkin.store.files import File, Files
from pixkin.store.lock import scanning
from pixkin.store.tiles import TileChoice
from pixkin.store.vectors import drop_other_tables

_MOST_BANDS = 65_535  # the most that a TIFF file can have


def check_folders(folders: Sequence[bytes], files: Files | None) -> None:
    """Refuse what is no folder, unless the collection has its `files` from when it was plugged in."""
    roots = files.roots() if files else []
    for folder in folders:
        if os.path.isfile(folder):
            raise InputError(f"{as_path(folder)} is a file. Give the folder that holds your images.")
        known = folder in roots or (files and is_within_any(folder, roots) and files.folders_under(folder))
        if not known and not os.path.isdir(folder):
            raise InputError(f"There is no folder {as_path(folder)}. Check the path.")


class Choices(NamedTuple):
    """How folders are to be indexed from now on. None leaves a choice as it was."""

    exclude: Sequence[str] | None = None
    bands: Sequence[int] | None = None
    tiles: TileChoice | Literal[False] | None = None


def checked_bands(bands: object) -> list[int]:
    """The argument `bands` of `index`, as it is stored."""
    listed = bands.tolist() if isinstance(bands, np.ndarray) else bands
    given = [listed] if checks.is_whole(listed) else listed
    if not isinstance(given, list | tuple) or len(given) not in (0, 1, 3):
        raise checks.refusal("bands", "three numbers such as 4,3,2 for red, green and blue, or one for grey", bands)
    return [checks.whole_number("A band", band, 1, _MOST_BANDS) for band in given]


def index(
    catalog: Catalog, folders: Sequence[bytes], workforce: Workforce, progress: Progress, choices: Choices | None = None
) -> IndexReport:
    """Scan `folders`, or all known ones. The caller holds the writer's lock."""
    exclude, bands, tiles = choices or Choices()
    database, files, settings = catalog.database, catalog.files, catalog.settings
    new = [table for table in catalog.tables if not table.exists()]
    patterns: dict[str, set[str]] = {text: set() for text in exclude or ()}
    with database.transaction():
        for folder in folders:
            files.add_root(folder)
        for root in (folders or files.roots()) if exclude is not None else ():
            files.set_exclusions(root, stored := [from_root(root, text) for text in patterns])
            for forms, form in zip(patterns.values(), stored, strict=True):
                forms.add(form)
        for root in (folders or files.roots()) if tiles is not None else ():
            files.set_tile_choice(root, tiles or None)
            files.retry_failures(under=root)
        if other_bands := bands is not None and list(bands) != settings.bands:
            _use_bands(catalog, list(bands or ()))
        for table in new:
            table.create()
        settings.incomplete += [table.fingerprint for table in new]
    everywhere = not folders or other_bands or catalog.undescribed()
    scope = [root for root in files.roots() if everywhere or is_within_any(root, folders)]
    with scanning(database):
        return rescan(catalog, scope, workforce, progress, patterns)


def _use_bands(catalog: Catalog, bands: list[int]) -> None:
    """Have every picture read again whose look the old choice or the new one may decide."""
    fewest = min(max(each) for each in (bands, catalog.settings.bands) if each)
    catalog.contents.outdate(least_bands=min(max(fewest, 2), 4))
    catalog.files.retry_failures()
    catalog.settings.bands = bands
    catalog.drop_thumbnails()


def rescan(
    catalog: Catalog,
    scope: Sequence[bytes],
    workforce: Workforce,
    progress: Progress,
    new_patterns: Mapping[str, set[str]] | None = None,
    ready: Callable[[Job], bool] | None = None,
) -> IndexReport:
    """Scan some known folders, or folders inside those. The caller holds the writer's lock.

    The user is told what each of the `new_patterns` left out. They go from the typed form to the stored ones.
    With `ready`, a new or changed file that fails that test is left for a later scan.
    """
    database, files, settings = catalog.database, catalog.files, catalog.settings
    if settings.followed_to is None:
        settings.followed_to = catalog.contents.last_id()
    if late := overdue(catalog):
        with database.transaction():
            files.retry(late)
    needs = _descriptors_needed(catalog)
    found = scan(files, scope, needs.keys() | catalog.contents.outdated(), progress)
    if ready:
        found.jobs = [job for job in found.jobs if job.id in found.repeats or ready(job)]
    for typed, forms in (new_patterns or {}).items():
        count = sum(found.fitted[form] for form in forms)
        fits = f"{count:,} {'file or folder' if count == 1 else 'files or folders'}" if count else "nothing"
        logging.getLogger("pixkin").info("The pattern %s leaves out %s.", typed, fits)
    with database.transaction():
        files.set_missing(found.gone, True)
        files.set_missing(found.returned, False)
        files.set_inodes(found.inodes)
        _drop_passed_over(catalog, found.passed_over)
        if found.gone or found.returned:
            settings.file_revision += 1

    report = IndexReport(
        unchanged=found.unchanged, placeholders=found.placeholders, unread=dict(found.unread.most_common())
    )
    report.excluded = sum(file.content is not None and not file.missing for file in found.passed_over)
    if found.jobs:
        Recorder(catalog, scope, report, found.jobs).run(needs, workforce, progress)
    retiled = _retile(catalog, scope, report, found.jobs, workforce, progress)
    stopped = describe_tiles(catalog, scope, report, workforce, progress)
    follow_edits(catalog, report, bool(found.jobs or found.gone or retiled or report.tiles), progress)
    report.labels_unused = len(catalog.tiles.unused_labels())
    with database.transaction():
        if found.jobs or found.gone or found.returned or retiled:
            settings.levels = levels_count(*catalog.contents.deep_and_all())
        if settings.incomplete and not catalog.undescribed():
            drop_other_tables(database, catalog.tables, namesakes_only=True)
            complete = {table.fingerprint for table in catalog.tables}
            settings.incomplete = [mark for mark in settings.incomplete if mark not in complete]
        elsewhere = {
            path: why for path, why in settings.unreadable.items() if not is_within_any(os.fsencode(path), scope)
        }
        settings.unreadable = elsewhere | {os.fsdecode(path): why for path, why in found.unreadable.items()}
    catalog.follow_levels()
    report.missing = sum(files.count(missing=True, under=top) for top in outermost(scope))
    report.failed = [each for each in failures(catalog, stopped) if is_within_any(os.fsencode(each.path), scope)]
    return report


def _retile(
    catalog: Catalog,
    scope: Sequence[bytes],
    report: IndexReport,
    scanned: Sequence[Job],
    workforce: Workforce,
    progress: Progress,
) -> bool:
    """Read again the pictures that are not tiled as their folders ask now. Returns whether there were any.

    This comes after the scan, since only a file's hash tells which other folders have a say in its tiling.
    """
    jobs = [
        Job(file.folder, file.name, Stamp(*file[:4]), file.id, file.content, choice)
        for file, choice in tiled_otherwise(catalog, scope)
        if file.is_unchanged()
    ]
    if jobs:
        Recorder(catalog, scope, IndexReport(), jobs).run(None, workforce, progress)
        read = {file.id for file in catalog.files.with_contents(job.content or 0 for job in jobs)}
        arrivals = {job.path for job in scanned if not job.content}
        earlier = [job.id in read for job in jobs if job.path not in arrivals]
        report.retiled = sum(earlier)
        report.unchanged -= min(earlier.count(False), report.unchanged)  # they are among the failures now
    return bool(jobs)


def _drop_passed_over(catalog: Catalog, files: Sequence[File]) -> None:
    """A file that is no longer looked at is not missing. Only one with a label stays, so that the label counts."""
    if files:
        items = catalog.items.of_contents(file.content for file in files if file.content)
        labelled = catalog.contents.of_items(catalog.annotations.labels_of(items))
        catalog.files.delete([file.id for file in files if file.content not in labelled])


def _descriptors_needed(catalog: Catalog) -> dict[int, list[int]]:
    """For each content that is not fully described, the positions of the catalog's tables that it is missing from."""
    undescribed = catalog.undescribed()
    wholes = catalog.items.whole(catalog.contents.of_items(undescribed)) if undescribed else {}
    return {content: undescribed[item] for content, item in wholes.items() if item in undescribed}


def change_descriptor(
    catalog: Catalog, descriptor: Descriptor, workforce: Workforce, progress: Progress
) -> IndexReport:
    """Describe every file anew, then switch in one transaction. Until then, the old descriptor is kept up too."""
    both = Catalog(catalog.database, descriptor)
    wanted = list(both.tables)
    both.tables += [old for old in catalog.parts if all(old.descriptor.name != new.descriptor.name for new in wanted)]
    report = index(both, [], workforce, progress)
    if left := both.undescribed(both.items.live()):
        raise CollectionError(
            f"{len(left):,} pictures could not be read, so the descriptor was not changed. See: pixkin info"
        )
    with catalog.database.transaction():
        catalog.settings.descriptor = identity_of(descriptor)
        drop_other_tables(catalog.database, wanted)
    catalog.use(descriptor)
    return report
