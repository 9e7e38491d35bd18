"""Reporting on a collection, checking it, and forgetting parts of it."""

import os
import shutil
from collections.abc import Sequence
from contextlib import suppress

from pixkin.cache import MODEL, Cache
from pixkin.errors import CollectionError, InputError
from pixkin.indexing.recording import failures
from pixkin.paths import as_path, is_within, is_within_any
from pixkin.progress import Progress
from pixkin.results import CheckReport, Forgotten, Info
from pixkin.search import refitting
from pixkin.store import snapshots
from pixkin.store.catalog import THUMBNAILS, Catalog
from pixkin.store.lock import changing
from pixkin.store.schema import FORMAT_VERSION


def info(catalog: Catalog) -> Info:
    size = 0
    for entry in os.scandir(catalog.database.folder):
        with suppress(FileNotFoundError):  # a writer's journal comes and goes
            size += entry.stat().st_size if entry.is_file() else 0
    with catalog.database.transaction(write=False):
        return Info(
            path=catalog.database.folder,
            format=FORMAT_VERSION,
            descriptor=catalog.descriptor.name,
            folders=[as_path(root) for root in catalog.files.roots()],
            images=catalog.files.count(),
            missing=catalog.files.count(missing=True),
            labels=catalog.labels.counts(),
            bytes=size,
            failed=failures(catalog),
        )


def check(cache: Cache, progress: Progress) -> CheckReport:
    catalog, database = cache.catalog, cache.catalog.database
    progress("Checking the catalog", 0, None)
    try:
        problems = [f"The catalog is damaged: {found}." for found in _catalog_damage(catalog)]
    except CollectionError as error:
        problems = [str(error)]
    repaired = []
    progress("Checking the snapshots", 0, None)
    for kind in () if problems else (refitting.KIND, MODEL):
        with database.transaction(write=False):
            manifest = database.setting(kind)
            if not manifest or snapshots.read(database, manifest, verify=True):
                continue
        try:
            with changing(database):
                database.set_setting(kind, None)
                refitting.refresh_space(catalog, progress)
            Cache(catalog).catch_up(progress)
            repaired.append(f"The {kind} snapshot was damaged, and has been rebuilt.")
        except CollectionError as error:
            problems.append(f"The {kind} snapshot is damaged and could not be rebuilt. {error}")
    return CheckReport(not problems, problems, repaired)


def _catalog_damage(catalog: Catalog) -> list[str]:
    found = catalog.database.damage()
    for table in (table for table in catalog.tables if table.exists()):
        lacking = 0 if table.fingerprint in (catalog.database.setting("describing") or ()) else len(table.lacking())
        if bad := lacking + table.damaged():
            found.append(f"{bad} {table.descriptor.name} descriptors are lacking or garbled")
    return found


def forget(catalog: Catalog, folders: Sequence[bytes], missing: bool, dry_run: bool) -> Forgotten:
    """The caller holds the writer's lock, unless it is a dry run."""
    database, files = catalog.database, catalog.files
    if not folders and not missing:
        raise InputError("Say what to forget: a folder, or the missing files.")
    with database.transaction(write=not dry_run):
        roots = files.roots()
        for folder in folders:
            if not files.folders_under(folder) and not any(is_within(root, folder) for root in roots):
                raise InputError(f"The collection holds nothing from {as_path(folder)}. See: pixkin info")
        ids, images, contents = files.doomed(folders or roots, missing)
        labels = len(catalog.labels.of(contents))
        if not dry_run:
            dropped = [] if missing else folders
            files.delete(ids, contents, [root for root in roots if is_within_any(root, dropped)])
            if contents:  # the snapshots must not keep rows whose descriptors are gone
                for kind in (refitting.KIND, MODEL):
                    database.set_setting(kind, None)
            unreadable = (database.setting("unreadable") or {}).items()
            kept = {path: why for path, why in unreadable if not is_within_any(os.fsencode(path), dropped)}
            database.set_setting("unreadable", kept)
    if not dry_run:
        snapshots.sweep(database, MODEL)
        shutil.rmtree(database.folder / THUMBNAILS, ignore_errors=True)
    return Forgotten(images, labels)
