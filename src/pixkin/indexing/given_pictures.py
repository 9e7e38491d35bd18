"""The pictures that a caller gives to be searched for or classified, whether or not the collection has them."""

import logging
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from pixkin import checks
from pixkin.errors import InputError
from pixkin.images.formats import HEAD_BYTES, made_by_pixkin, sniff, suffix_of
from pixkin.images.inputs import ImageLike, as_images, check_image
from pixkin.indexing.exclusions import Exclusions
from pixkin.indexing.finding import named_as_image, walk
from pixkin.indexing.locating import (
    Part,
    PathLike,
    PictureLike,
    by_bytes,
    is_current,
    record_at,
    tiles_of,
    whole_at,
    with_records,
)
from pixkin.paths import as_path, is_gone, reachable, resolve
from pixkin.store.catalog import Catalog
from pixkin.store.filters import Filter
from pixkin.store.items import Record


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


def in_tiles(catalog: Catalog, given: Iterable[Source]) -> list[Source]:
    """These pictures, with its tiles in place of each tiled one."""
    found = []
    for source in given:
        if source.record and source.record.is_tiled:
            found += [Source(None, tile, source.listed, source.by_id) for tile in catalog.items.tiles(source.record)]
        else:
            found.append(source)
    return found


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
    return by_bytes(catalog, Path(image)) if isinstance(image, str | os.PathLike) else None


def passing(catalog: Catalog, given: Sequence[Source], wanted: Filter) -> list[Source]:
    """Those of these pictures that are in the collection and pass. An id passes if any of its files does."""
    records = catalog.items.records(wanted.narrowed([source.record.item for source in given if source.record]))
    first, passed = {record.item: record for record in reversed(records)}, set(records)
    found = (
        each._replace(record=first.get(each.record.item)) if each.record and each.by_id else each for each in given
    )
    return [source for source in found if source.record in passed]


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
