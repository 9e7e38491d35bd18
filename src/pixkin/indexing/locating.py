"""From what a caller names, be it an id, a path, a folder or pixels, to the collection's items."""

import logging
import os
from collections import defaultdict
from collections.abc import Container, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple, TypeAlias, TypeVar, cast

from pixkin import checks
from pixkin.errors import InputError, NotFoundError
from pixkin.file_flags import is_placeholder
from pixkin.images.formats import HEAD_BYTES, made_by_pixkin, sniff, suffix_of
from pixkin.images.inputs import ImageLike, as_images, check_image
from pixkin.indexing.exclusions import Exclusions
from pixkin.indexing.finding import named_as_image, walk
from pixkin.indexing.tile_lookup import TileLookup
from pixkin.paths import as_path, is_gone, reachable, resolve, stamp_of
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


class Source(NamedTuple):
    """One picture that a caller gave: an `image` to decode, a `record` of the collection's, or both.

    Both are set for an indexed file that has not changed since. A `listed` file was found in a given folder. A picture
    that was given `by_id` stands for all of its files. `twin` is the item with the same bytes, where the catalog's
    descriptors come from an older decoder and so would not agree with a fresh one.
    """

    image: ImageLike | None
    record: Record | None = None
    listed: bool = False
    by_id: bool = False
    twin: int | None = None

    @property
    def item(self) -> int | None:
        """The item whose stored descriptor serves for this picture, if there is one."""
        return self.record.item if self.record else self.twin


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


def in_tiles(catalog: Catalog, given: Iterable[Source]) -> list[Source]:
    """These pictures, with its tiles in place of each tiled one."""
    found = []
    for source in given:
        if source.record and source.record.is_tiled:
            found += [Source(None, tile, source.listed, source.by_id) for tile in catalog.items.tiles(source.record)]
        else:
            found.append(source)
    return found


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

    item = _by_bytes(catalog, checks.path_of("A picture", path))
    if record is None or item == record.item:
        return item
    with changing(catalog.database):
        report = rescan(catalog, [record.folder], Workforce(), silent)
    for each in report.not_followed:  # no later scan will tell of these
        logging.getLogger("pixkin").warning("%s has changed: %s. See: pixkin info", each.path, each.reason)
    record = record_at(catalog, path)
    return record.item if record else None


def _by_bytes(catalog: Catalog, path: Path) -> int | None:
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


def images_in(catalog: Catalog, path: Path) -> list[Path] | None:
    """The image files at or below a folder, as indexing would find them, or None if this is no folder.

    For an indexed folder whose drive is unplugged, they are those that it had. Raises InputError if it has none.
    """
    if not os.path.isdir(path):
        if not is_gone(bytes(path)) or not catalog.files.folders_under(folder := resolve(path)):
            return None
        images = [record.path for record in catalog.items.records(Filter(folder, state="known", kind="whole"))]
    else:
        listings = walk([resolve(path)], Exclusions(catalog.files.exclusions()))
        found = (os.path.join(listing.folder, name) for listing in listings for name in listing.files)
        images = sorted(filter(is_image_file, found))
    if not images:
        raise InputError(f"There is no image in the folder {path}.")
    return list(map(as_path, images))


def sources(catalog: Catalog, pictures: PictureLike | Iterable[PictureLike]) -> list[Source]:
    """One picture or many, with each folder replaced by the images in it. A tiled picture stays whole."""
    given, found = as_images(pictures), []
    resolved = with_records(catalog, given)
    tiles = tiles_of(catalog, (each for each in resolved if isinstance(each, Part)))
    for asked, picture in zip(given, resolved, strict=True):
        if isinstance(picture, Part):
            found += [Source(None, tile) for tile in tiles[picture]]
        elif isinstance(picture, Record):
            found.append(Source(None, picture, by_id=checks.is_whole(asked)))
        elif not isinstance(picture, str | os.PathLike):
            check_image(picture)
            found.append(Source(picture))
        elif inside := images_in(catalog, checks.path_of("A picture", picture)):
            found += [_file(catalog, each, listed=True) for each in inside]
        else:
            found.append(_file(catalog, os.path.expanduser(picture), listed=False))
    if all(each.record for each in found) or not catalog.contents.lack_metadata():
        return found
    logging.getLogger("pixkin").info(
        "An older pixkin indexed this collection, so pictures other than JPEG may match badly. Run: pixkin index"
    )
    return [each if each.record else each._replace(twin=_twin(catalog, each.image)) for each in found]


def _twin(catalog: Catalog, image: ImageLike | None) -> int | None:
    if isinstance(image, bytes):
        from pixkin.indexing.reading import content_hash

        return catalog.items.with_hash(content_hash(image))
    return _by_bytes(catalog, Path(image)) if isinstance(image, str | os.PathLike) else None


def passing(catalog: Catalog, given: Sequence[Source], wanted: Filter) -> list[Source]:
    """Those of these pictures that are in the collection and pass. An id passes if any of its files does."""
    records = catalog.items.records(wanted.narrowed([source.record.item for source in given if source.record]))
    first, passed = {record.item: record for record in reversed(records)}, set(records)
    found = (
        each._replace(record=first.get(each.record.item)) if each.record and each.by_id else each for each in given
    )
    return [source for source in found if source.record in passed]


def readable_file(catalog: Catalog, item: int) -> Record:
    """A file that still holds this picture."""
    records = catalog.items.records(Filter(state="known", kind="any").narrowed([item]))
    require_ids([item], {record.item for record in records})
    for record in records:
        if record.status():
            return record
    raise NotFoundError("This picture's file has been moved or changed since it was indexed, or is only in the cloud.")


def _file(catalog: Catalog, path: PathLike, *, listed: bool) -> Source:
    record = record_at(catalog, path)
    if record and not is_current(record):
        record = whole_at(catalog, path) if record.is_tiled else None  # lest a touched slide be taken as one picture
    return Source(path, record, listed)


def is_image_file(path: bytes) -> bool:
    """Whether a file that was found in a folder counts as one of its images."""
    if named_as_image(path) and suffix_of(path) != b".png":
        return True
    try:
        with open(reachable(path), "rb") as file:
            head = file.read(HEAD_BYTES)
    except OSError:
        return named_as_image(path)
    return not made_by_pixkin(head) and (named_as_image(path) or sniff(head, suffix_of(path)) is not None)
