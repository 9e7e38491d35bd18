"""The other names of indexed files.

A scan keeps one name for a file, however many hard or symbolic links lead to it. But splits and class folders are
often made of links, and there each name says something of its own, so the audit looks them up on the disk.
"""

import os
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from pixkin.indexing.exclusions import Exclusions
from pixkin.indexing.finding import walk
from pixkin.paths import is_within, same_file
from pixkin.progress import Progress
from pixkin.store.catalog import Catalog
from pixkin.store.filters import Filter, name_matches
from pixkin.store.items import Record


def linked_names(catalog: Catalog, files: Iterable[Record], progress: Progress) -> list[Record]:
    """A record for each further name that one of these `files` has in the indexed folders."""
    by_stamp: dict[tuple[int, int, int], list[bytes]] = defaultdict(list)
    for listing in walk(catalog.files.roots(), Exclusions(catalog.files.exclusions()), every_name=True):
        for name, stamp in listing.files.items():
            by_stamp[stamp.size, stamp.mtime, stamp.inode].append(os.path.join(listing.folder, name))
        progress("Looking for links", len(by_stamp), None)
    names = {path: paths for (*_, inode), paths in by_stamp.items() if inode and len(paths) > 1 for path in paths}
    if not names:
        return []
    linked = [file for file in files if file.path in names]
    taken, found = {(file.path, file.item) for file in linked}, []
    for file in filter(Record.status, linked):
        for path in names[file.path]:
            if (path, file.item) not in taken and same_file(path, file.path):  # two drives may use one inode number
                taken.add((path, file.item))
                found.append(file._replace(folder=os.path.dirname(path), name=os.path.basename(path)))
    return found


def passing_names(catalog: Catalog, names: list[Record], wanted: Filter) -> list[Record]:
    """Those of these further names that pass `wanted`."""
    items = catalog.items.passing(replace(wanted, under=None, name=None, file=None)) if names else None
    passing = None if items is None else set(items.tolist())
    return [each for each in names if path_passes(each.path, wanted) and (passing is None or each.item in passing)]


def path_passes(path: bytes, wanted: Filter) -> bool:
    """Whether a path meets the conditions on folder and name, for a file that the catalog cannot be asked about."""
    folder, name = os.path.split(path)
    is_under = wanted.under is None or is_within(folder, wanted.under)
    return is_under and wanted.file in (None, path) and (wanted.name is None or name_matches(wanted.name, name))
