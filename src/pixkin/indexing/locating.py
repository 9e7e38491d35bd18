"""From what a caller names, be it an id, a path, a folder or pixels, to the collection's items."""

import logging
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple, TypeAlias, cast

from pixkin import checks
from pixkin.errors import InputError, NotFoundError
from pixkin.images.decode import ImageLike, as_images, check_image
from pixkin.images.formats import HEAD_BYTES, made_by_pixkin, sniff, suffix_of
from pixkin.indexing.finding import named_as_image, walk
from pixkin.indexing.reading import content_hash
from pixkin.indexing.updating import rescan
from pixkin.indexing.workers import Workforce
from pixkin.paths import as_path, is_gone, resolve, stamp_of
from pixkin.progress import silent
from pixkin.results import Item, Prediction
from pixkin.store.catalog import Catalog
from pixkin.store.filters import Filter
from pixkin.store.items import Record
from pixkin.store.lock import changing
from pixkin.text import counted

PathLike: TypeAlias = str | os.PathLike[str]
Named: TypeAlias = PathLike | int | Item | Prediction
"""A picture of the collection: its path, its id, or a result that has one."""
PictureLike: TypeAlias = Named | ImageLike
"""A picture of the collection, or any other image."""


class Source(NamedTuple):
    """One picture that a caller gave: an `image` to decode, a `record` of the collection's, or both.

    Both are set for an indexed file that has not changed since. A `listed` file was found in a given folder.
    """

    image: ImageLike | None
    record: Record | None = None
    listed: bool = False


def id_of(picture: object) -> int | None:
    """The id that this is or has, or None for a path or an image."""
    if isinstance(picture, Item | Prediction):
        picture = picture.id
    return checks.whole_number("A picture's id", picture, 1) if checks.is_whole(picture) else None


def records_of(catalog: Catalog, items: Sequence[int]) -> list[Record]:
    """A record of each item, of a present file if it has one. Raises NotFoundError for an id that names nothing."""
    records = catalog.items.one_each(list(items), Filter(state="known")) if items else []
    require_ids(items, {record.item for record in records})
    return records


def require_ids(items: Iterable[int], known: set[int]) -> None:
    """Raise NotFoundError unless all of `items` are `known`."""
    for item in items:
        if item not in known:
            raise NotFoundError(f"There is no picture {item} in the collection.")


def record_at(catalog: Catalog, path: PathLike) -> Record | None:
    """What the catalog has under this name, whatever has become of the file since."""
    folder, name = os.path.split(os.fsencode(checks.path_of("A picture", path)))
    return catalog.items.at(folder, name) or catalog.items.at(resolve(os.fsdecode(folder)), name)


def is_current(record: Record) -> bool:
    """Whether the catalog still speaks for this name: the file is as it was indexed, or nothing is there."""
    try:
        stamp = stamp_of(os.stat(record.path))
    except OSError:
        return is_gone(record.path)
    return (stamp.size, stamp.mtime, stamp.ctime) == (record.size, record.mtime, record.ctime)


def locate(catalog: Catalog, path: PathLike) -> int | None:
    """The item that this file holds now, or held when it went missing. A link or a copy is found by its bytes.

    If an indexed file has changed since the last scan, its folder is scanned first.
    """
    record = record_at(catalog, path)
    if record and is_current(record):
        return record.item
    item = _by_bytes(catalog, checks.path_of("A picture", path))
    if record is None or item == record.item:
        return item
    with changing(catalog.database):
        report = rescan(catalog, [record.folder], Workforce(), silent)
    log = logging.getLogger("pixkin")
    log.info("%s has changed since it was indexed, so its folder was scanned again.", as_path(record.path))
    if report.not_followed:
        log.info("%s could not follow, and will wait. See: pixkin info", counted(len(report.not_followed), "label"))
    record = record_at(catalog, path)
    return record.item if record else None


def _by_bytes(catalog: Catalog, path: Path) -> int | None:
    if not os.path.isfile(path):
        return None
    try:
        with open(path, "rb") as file:
            return catalog.items.with_hash(content_hash(file))
    except OSError:
        return None


def images_in(folder: PathLike) -> list[bytes]:
    """The image files at or below a folder, as indexing would find them. Raises InputError if there is none."""
    found = [os.path.join(listing.folder, name) for listing in walk([resolve(folder)]) for name in listing.files]
    if images := sorted(filter(_is_image, found)):
        return images
    raise InputError(f"There is no image in the folder {folder}.")


def sources(catalog: Catalog, pictures: PictureLike | Iterable[PictureLike]) -> list[Source]:
    """One picture or many, with each folder replaced by the images in it."""
    given: list[PictureLike] = list(as_images(pictures))
    ids = list(map(id_of, given))
    by_id = iter(records_of(catalog, [id for id in ids if id]))
    found = []
    for picture, id in zip(given, ids, strict=True):
        image = picture.path if isinstance(picture, Prediction) else picture
        if id:
            found.append(Source(None, next(by_id)))
        elif not isinstance(image, str | os.PathLike):
            check_image(image)
            found.append(Source(cast(ImageLike, image)))
        elif os.path.isdir(path := checks.path_of("A picture", image)):
            found += [_file(catalog, as_path(each), listed=True) for each in images_in(path)]
        else:
            found.append(_file(catalog, os.path.expanduser(image), listed=False))
    return found


def readable_file(catalog: Catalog, item: int) -> Record:
    """A file that still holds this picture."""
    records = catalog.items.records(Filter(state="known").narrowed([item]))
    require_ids([item], {record.item for record in records})
    for record in records:
        if record.status():
            return record
    raise NotFoundError("This picture's file has been moved or changed since it was indexed. Rescan the folders.")


def _file(catalog: Catalog, path: PathLike, *, listed: bool) -> Source:
    record = record_at(catalog, path)
    return Source(path, record if record and is_current(record) else None, listed)


def _is_image(path: bytes) -> bool:
    if named_as_image(path) and suffix_of(path) != b".png":
        return True
    try:
        with open(path, "rb") as file:
            head = file.read(HEAD_BYTES)
    except OSError:
        return named_as_image(path)
    return not made_by_pixkin(head) and (named_as_image(path) or sniff(head, suffix_of(path)) is not None)
