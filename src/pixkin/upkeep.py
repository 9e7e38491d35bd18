"""Reporting on a collection, and checking it for damage."""

import os
from contextlib import suppress

from pixkin.cache import Cache
from pixkin.errors import CollectionError
from pixkin.indexing.updating import failures
from pixkin.learning.model import MODEL
from pixkin.paths import as_path
from pixkin.progress import Progress
from pixkin.results import CheckReport, Info, WaitingLabel
from pixkin.search.refitting import SPACE, refresh_space
from pixkin.store.catalog import Catalog
from pixkin.store.lock import changing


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
        )


def _waiting(catalog: Catalog) -> list[WaitingLabel]:
    labels = catalog.annotations.labels_of(catalog.waiting())
    paths = catalog.contents.last_paths(labels)
    return [WaitingLabel(label, as_path(paths[item]) if item in paths else None) for item, label in labels.items()]


def check(catalog: Catalog, progress: Progress) -> CheckReport:
    """Read the catalog and the snapshots through. If the catalog is sound, rebuild any damaged snapshot."""
    database = catalog.database
    progress("Checking the catalog", 0, None)
    try:
        problems = [f"The catalog is damaged: {found}." for found in _catalog_damage(catalog)]
    except CollectionError as error:
        problems = [str(error)]
    repaired = []
    progress("Checking the snapshots", 0, None)
    for snapshot in () if problems else (SPACE, MODEL):
        if not snapshot.is_damaged(database):
            continue
        try:
            with changing(database):
                snapshot.switch_to(database, None)
                refresh_space(catalog, progress)
            Cache(catalog).catch_up(progress)
            repaired.append(f"The {snapshot.name} snapshot was damaged, and has been rebuilt.")
        except CollectionError as error:
            problems.append(f"The {snapshot.name} snapshot is damaged and could not be rebuilt. {error}")
    return CheckReport(not problems, problems, repaired)


def _catalog_damage(catalog: Catalog) -> list[str]:
    found = catalog.database.damage()
    for table in (table for table in catalog.tables if table.exists()):
        absent = 0 if table.fingerprint in catalog.settings.incomplete else len(table.undescribed())
        if bad := absent + table.damaged():
            found.append(f"the {table.descriptor.name} values of {bad:,} pictures are gone or garbled")
    return found
