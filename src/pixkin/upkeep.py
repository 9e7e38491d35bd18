"""Reporting on a collection, checking it for damage, and clearing away what forgotten pictures leave."""

import os
from collections import Counter
from contextlib import suppress

from pixkin.cache import Cache
from pixkin.errors import BusyError, CollectionError
from pixkin.explore.layouts import LAYOUT
from pixkin.indexing.failures import failures
from pixkin.indexing.finding import named_as_image
from pixkin.learning.model import MODEL
from pixkin.learning.named_model import NAMES
from pixkin.paths import as_path
from pixkin.progress import Progress
from pixkin.results import CheckReport, Info, Problem, TiledFolder, TileFailure, WaitingLabel
from pixkin.search.refitting import SPACE, refresh_space
from pixkin.search.word_space import WORDS
from pixkin.store.catalog import Catalog
from pixkin.store.keypoint_table import drop_garbled, drop_unheld
from pixkin.store.lock import changing, writer_lock
from pixkin.text import counted

_PROBLEMS = ("missing", "folder", "file", "unfinished", "tile")
_FILING_SECONDS = 60  # that `forget` and `check` wait for another program to finish writing the keypoints' snapshot


def info(catalog: Catalog) -> Info:
    """The collection's state at one moment."""
    size = 0
    for entry in os.scandir(catalog.database.folder):
        with suppress(FileNotFoundError):  # a writer's journal comes and goes
            size += entry.stat().st_size if entry.is_file() else 0
    with catalog.database.transaction(write=False):
        return Info(
            path=catalog.database.folder,
            format=catalog.database.format(),
            descriptor=catalog.descriptor.name,
            folders=[as_path(root) for root in catalog.files.roots()],
            images=catalog.files.count(),
            missing=catalog.files.count(missing=True),
            labels=catalog.annotations.class_sizes(),
            bytes=size,
            failed=failures(catalog),
            waiting=_waiting(catalog),
            excluded={os.fsdecode(root): own for root, own in catalog.files.exclusions().items() if own},
            bands=catalog.settings.bands,
            revision=catalog.settings.revision,
            tiled=[TiledFolder(as_path(root), *(each or (0,))) for root, each in catalog.files.tile_choices().items()],
            labels_missing=catalog.annotations.count_missing(),
            names=catalog.settings.names,
            tiles=catalog.tiles.count(),
            blank_tiles=catalog.tiles.count_blank(),
            unused_labels=dict(sorted(Counter(catalog.tiles.unused_labels().values()).items())),
        )


def problems(catalog: Catalog) -> list[Problem]:
    """The folders that have gone and the failures, kind by kind. No disk is looked at: a lost one may never answer."""
    files = catalog.files
    with catalog.database.transaction(write=False):
        gone = {root: files.count(missing=True, under=root) for root in files.roots() if not files.count(under=root)}
        found = [
            Problem("missing", as_path(root), f"it held {counted(count, 'picture')}, and now has none or is not there")
            for root, count in gone.items()
            if count
        ]
        unopened = map(os.fsencode, catalog.settings.unreadable)
        kinds = {as_path(path): "file" if named_as_image(path) else "folder" for path in unopened}
        kinds |= {as_path(path): "file" for path, _ in files.failures()}
        for each in failures(catalog):
            kind = "tile" if isinstance(each, TileFailure) else kinds.get(each.path, "unfinished")
            found.append(Problem(kind, each.path, each.reason))
    return sorted(found, key=lambda problem: _PROBLEMS.index(problem.kind))


def _waiting(catalog: Catalog) -> list[WaitingLabel]:
    labels = catalog.annotations.labels_of(catalog.waiting())
    paths = catalog.contents.last_paths(labels)
    regions = {item: region for item, (_, region) in catalog.tiles.places(labels).items()}
    return [
        WaitingLabel(label, as_path(paths[item]) if item in paths else None, regions.get(item))
        for item, label in labels.items()
    ]


def check(catalog: Catalog, progress: Progress) -> CheckReport:
    """Read the catalog and the snapshots through. If the catalog is sound, rebuild any damaged snapshot."""
    database = catalog.database
    progress("Checking the catalog", 0, None)
    try:
        remaining = [f"The catalog is damaged: {found}." for found in _catalog_damage(catalog)]
    except CollectionError as error:
        remaining = [str(error)]
    repaired = []
    progress("Checking the snapshots", 0, None)
    for snapshot in () if remaining else (SPACE, MODEL, NAMES, WORDS, LAYOUT):
        if not snapshot.is_damaged(database):
            continue
        try:
            with changing(database):
                snapshot.switch_to(database, None)
                refresh_space(catalog, progress)
            (cache := Cache(catalog)).catch_up(progress)
            if snapshot is WORDS and (space := cache.space(progress)):
                cache.words(space, progress)
            if snapshot is LAYOUT and (space := cache.space(progress)):
                cache.layout(space, progress)
            repaired.append(f"The {snapshot.name} snapshot was damaged, and has been rebuilt.")
        except CollectionError as error:
            remaining.append(f"The {snapshot.name} snapshot is damaged and could not be rebuilt. {error}")
    if not remaining:
        progress("Checking the keypoints", 0, None)
        try:
            repaired += _mend_keypoints(catalog)
        except CollectionError as error:
            remaining.append(f"The keypoints are damaged and could not be dropped. {error}")
    return CheckReport(not remaining, remaining, repaired)


def drop_traces(cache: Cache) -> None:
    """Delete the thumbnails, keypoints and places of forgotten pictures, once that change has been committed."""
    catalog = cache.catalog
    catalog.drop_thumbnails()
    cache.release_keypoints()
    cache.release_words()
    LAYOUT.switch_to(catalog.database, None)
    LAYOUT.sweep(catalog.database)
    for snapshot in (MODEL, NAMES):
        with suppress(BusyError), writer_lock(catalog.database, 0, snapshot.name):
            snapshot.sweep(catalog.database)
    with suppress(BusyError):
        _sweep_keypoints(catalog, discard=bool(drop_unheld(catalog.database)))


def _mend_keypoints(catalog: Catalog) -> list[str]:
    """What is damaged is only dropped, since making it again is slow and may never be needed."""
    from pixkin.copies.keypoint_index import KEYPOINTS

    repaired = []
    if KEYPOINTS.is_damaged(catalog.database):
        repaired.append("The keypoints snapshot was damaged, and has been dropped. It is rebuilt when it is needed.")
    if count := drop_garbled(catalog.database):
        repaired.append(f"The keypoints of {counted(count, 'picture')} were garbled, and are found again when needed.")
    if repaired:
        _sweep_keypoints(catalog, discard=True)
    return repaired


def _sweep_keypoints(catalog: Catalog, *, discard: bool) -> None:
    """Delete the snapshots of keypoints that are out of use, and with `discard` the one in use too."""
    from pixkin.copies.keypoint_index import KEYPOINTS

    if discard:
        KEYPOINTS.switch_to(catalog.database, None)
    with writer_lock(catalog.database, _FILING_SECONDS, KEYPOINTS.name):
        KEYPOINTS.sweep(catalog.database)


def _catalog_damage(catalog: Catalog) -> list[str]:
    found = catalog.database.damage()
    for table in (table for table in catalog.tables if table.exists()):
        absent = 0 if table.fingerprint in catalog.settings.incomplete else len(table.undescribed())
        if bad := absent + table.damaged():
            found.append(f"the {table.descriptor.name} values of {bad:,} pictures are gone or garbled")
    return found
