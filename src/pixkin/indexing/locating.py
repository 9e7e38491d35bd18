"""From what a caller names, be it an id, a result, a path or a part of one, to the collection's items."""

import logging
import os
from collections import defaultdict
from collections.abc import Container, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple, TypeAlias, TypeVar, cast

from pixkin import checks
from pixkin.errors import InputError, NotFoundError
from pixkin.file_flags import is_placeholder
from pixkin.images.inputs import ImageLike
from pixkin.indexing.tile_lookup import TileLookup
from pixkin.paths import is_gone, reachable, resolve, stamp_of
from pixkin.progress import silent
from pixkin.results import Box, Item, ItemPath, Match, Prediction
from pixkin.store.catalog import Catalog
from pixkin.store.filters import Filter
from pixkin.store.items import Record
from pixkin.store.lock import changing
from pixkin.text import parse_spelled, spelled

T = TypeVar("T")
PathLike: TypeAlias = str | os.PathLike[str]
Named: TypeAlias = PathLike | int | Item | Prediction
"""A picture of the collection: its path, its id, or a result that has one."""
PictureLike: TypeAlias = Named | ImageLike
"""A picture of the collection, or any other image."""


class Part(NamedTuple):
    """A rectangle of a tiled picture. It stands for the tile with that region, or else those whose centres it holds.

    It `is_tile` if it came from a result, and was not typed.
    """

    path: Path
    region: Box
    is_tile: bool = False


def require_ids(items: Iterable[int], known: Container[int]) -> None:
    """Raise NotFoundError unless all of `items` are `known`."""
    for item in items:
        if item not in known:
            raise NotFoundError(f"There is no picture {item} in the collection.")


def with_records(catalog: Catalog, pictures: Sequence[T]) -> list[Record | T | Path | Part]:
    """These pictures, with a record in place of each id and of each result of this collection's.

    A result from another collection has an id that means nothing here, so its path stands for it. Any other picture
    that has a region becomes a `Part`.
    """
    bare = [checks.whole_number("A picture's id", each, 1) for each in pictures if checks.is_whole(each)]
    ids = bare + [each.id for each in pictures if isinstance(each, Item | Prediction) and each.id]
    files: dict[int, list[Record]] = defaultdict(list)
    for record in catalog.items.records(Filter(state="known", kind="any").narrowed(ids)) if ids else ():
        files[record.item].append(record)
    require_ids(bare, files)

    def resolved(picture: T) -> Record | T | Path | Part:
        if not isinstance(picture, Item | Prediction):
            return files[cast(int, picture)][0] if checks.is_whole(picture) else _as_part(catalog, picture) or picture
        records, path = files.get(picture.id or 0, []), checks.path_of("A picture", picture.path)
        # The region of a source is only the part of it that an example showed.
        region = picture.region
        regions = (region, None) if isinstance(picture, Match) else (region,)
        records = [each for each in records if each.region in regions]
        own = [each for each in records if each.path == os.fsencode(path)]
        if not own and isinstance(picture, Item):  # it may have been moved since
            facts = picture.size, picture.width, picture.height
            own = [each for each in records if (each.size, each.width, each.height) == facts and is_gone(bytes(path))]
        return own[0] if own else Part(path, region, not isinstance(picture, Match)) if region else path

    return list(map(resolved, pictures))


def _as_part(catalog: Catalog, picture: object) -> Part | None:
    """A tile's path, or its spelling, unless a file has that very name."""
    if isinstance(picture, ItemPath) and picture.region:
        return Part(Path(picture), picture.region, True)
    if not isinstance(picture, str | Path):
        return None
    path, region = parse_spelled(os.fspath(picture))
    if region is None or os.path.lexists(os.path.expanduser(picture)) or record_at(catalog, picture):
        return None
    return Part(checks.path_of("A picture", path), region)


def tiles_of(catalog: Catalog, parts: Iterable[Part]) -> dict[Part, list[Record]]:
    """The tiles that each part stands for. Raises InputError if one stands for none."""
    by_file: dict[Path, set[Part]] = defaultdict(set)
    for part in parts:
        by_file[part.path].add(part)
    found: dict[Part, list[Record]] = {}
    for path, own in by_file.items():
        if not (whole := whole_at(catalog, path)) or not whole.is_tiled:
            cause = "is not indexed in tiles" if whole else "is not an image of the collection"
            raise InputError(
                f"{spelled(path, min(own).region)} names no tile, since {path.name} {cause}. Index it with --tiles,"
                " or to search for a part of any picture, use --region."
            )
        exact = catalog.items.tiles_at(whole.content, regions := {part.region for part in own})
        if len(exact) == len(regions):  # which is usual, and needs no list of all the tiles
            records = catalog.items.records(Filter(file=whole.path, state="any").narrowed(list(exact.values())))
            by_region = {record.region: record for record in records}
            found |= {part: [by_region[part.region]] for part in own}
            continue
        lookup = TileLookup(catalog, whole)
        for part in sorted(own):
            try:
                found[part] = lookup.find(part.region, is_tile=part.is_tile)
            except InputError as error:
                raise InputError(f"No tile of the collection is {spelled(path, part.region)}: {error}.") from None
    return found


def whole_at(catalog: Catalog, path: PathLike) -> Record | None:
    """All of the picture that `locate` finds, under this name if the catalog has that."""
    if (item := locate(catalog, path)) is None:
        return None
    if (record := record_at(catalog, path)) and record.item == item:
        return record
    return next(iter(catalog.items.one_each([item], Filter(state="known", kind="whole"))), None)


def record_at(catalog: Catalog, path: PathLike) -> Record | None:
    """What the catalog has under this name, whatever has become of the file since."""
    folder, name = os.path.split(os.fsencode(checks.path_of("A picture", path)))
    return catalog.items.at(folder, name) or catalog.items.at(resolve(os.fsdecode(folder)), name)


def is_current(record: Record) -> bool:
    """Whether the catalog still speaks for this name: the file is as it was indexed, or is not on the disk."""
    try:
        stamp = stamp_of(status := os.stat(reachable(record.path)), record.path)
    except OSError:
        return is_gone(record.path)
    if is_placeholder(status):
        return True
    return (stamp.size, stamp.mtime, stamp.ctime) == (record.size, record.mtime, record.ctime)


def locate(catalog: Catalog, path: PathLike) -> int | None:
    """The item that this file holds now, or held when it went missing. A link or a copy is found by its bytes.

    If an indexed file has changed since the last scan, its folder is scanned first.
    """
    record = record_at(catalog, path)
    if record and is_current(record):
        return record.item
    from pixkin.indexing.updating import rescan
    from pixkin.indexing.workers import Workforce

    item = by_bytes(catalog, checks.path_of("A picture", path))
    if record is None or item == record.item:
        return item
    with changing(catalog.database):
        report = rescan(catalog, [record.folder], Workforce(), silent)
    for each in report.not_followed:  # no later scan will tell of these
        logging.getLogger("pixkin").warning("%s has changed: %s. See: pixkin info", each.path, each.reason)
    record = record_at(catalog, path)
    return record.item if record else None


def by_bytes(catalog: Catalog, path: Path) -> int | None:
    """The item with the same bytes as this file, if it can be read and there is one."""
    from pixkin.indexing.reading import content_hash

    if not os.path.isfile(reachable(path)):
        return None
    try:
        if is_placeholder(os.stat(reachable(path))):
            return None
        with open(reachable(path), "rb") as file:
            return catalog.items.with_hash(content_hash(file))
    except OSError:
        return None


def readable_file(catalog: Catalog, item: int) -> Record:
    """A file that still holds this picture."""
    records = catalog.items.records(Filter(state="known", kind="any").narrowed([item]))
    require_ids([item], {record.item for record in records})
    for record in records:
        if record.status():
            return record
    raise NotFoundError("This picture's file has been moved or changed since it was indexed, or is only in the cloud.")
