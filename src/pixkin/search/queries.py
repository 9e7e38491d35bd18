"""The descriptors of the pictures that a caller gives: from the catalog where it has them, else from their pixels."""

import os
from collections.abc import Sequence
from typing import cast

import numpy as np

from pixkin.arrays import Floats
from pixkin.descriptors.protocol import Descriptor, as_floats, checked_values, decoded_area, size_of
from pixkin.errors import ImageError, InputError
from pixkin.images.decode import decode, decode_region
from pixkin.images.inputs import ImageLike
from pixkin.images.picture import Picture
from pixkin.images.regions import Region, checked_region
from pixkin.indexing.given_pictures import Source
from pixkin.indexing.locating import readable_file
from pixkin.parallel import ordered_map
from pixkin.paths import absolute
from pixkin.results import Failure
from pixkin.search.greyness import Palette
from pixkin.search.space import Space
from pixkin.store.catalog import Catalog
from pixkin.text import spelled

_WORTH_THREADS = 8  # fewer small images are described sooner than threads are started


def described(
    catalog: Catalog, given: Sequence[Source], region: Region | None = None, space: Space | None = None
) -> tuple[list[Source], Floats, list[Failure]]:
    """The pictures that could be read, their descriptors, and the others. A `region` is of the first.

    Only a file that was found in a folder may fail. One that the caller named raises ImageError.

    With a `space`, a picture from outside is described as one to search that space with: see `greyness`.
    """
    _refuse_tiled(given[region is not None :])
    descriptor, bands = catalog.descriptor, catalog.settings.bands or None
    values = np.empty((len(given), size_of(descriptor)), np.float32)
    stored = {row: each.item for row, each in enumerate(given) if each.item and (row or region is None)}
    undescribed = catalog.undescribed(list(stored.values())) if stored else {}
    stored = {row: item for row, item in stored.items() if item not in undescribed}
    if stored:
        values[list(stored)] = catalog.values(list(stored.values()))

    rest = [row for row in range(len(given)) if row not in stored]
    palette = Palette.of(catalog, space) if space and rest else None

    def fill(row: int) -> Failure | None:
        image, part = image_of(catalog, given[row]), region_of(given[row], None if row else region)
        try:
            if part is not None and (record := given[row].record) and record.is_tiled:
                from pixkin.indexing.tile_pixels import windows

                # As one picture, it would be seen at another scale than the tiles that it is compared with.
                pieces = windows(catalog, readable_file(catalog, record.item), part, decoded_area([descriptor]))
                values[row] = np.mean([values_of(descriptor, piece, image) for piece in pieces], axis=0)
                return None
            if part is None:
                picture = decode(image, decoded_area([descriptor]), bands)
            else:
                picture = decode_region(image, descriptor.area, part, bands)
            values[row] = values_of(descriptor, picture, image)
            if palette and not given[row].record:
                values[row] = palette.comparable(picture, values[row])
        except ImageError as error:
            if not given[row].listed or not isinstance(image, str | os.PathLike):
                raise
            return Failure(absolute(image), str(error.__cause__ or error))
        return None

    outcomes = ordered_map(fill, rest, 1 if len(rest) < _WORTH_THREADS else None)
    failed = {row: failure for row, failure in zip(rest, outcomes, strict=True) if failure}
    kept = [row for row in range(len(given)) if row not in failed]
    return [given[row] for row in kept], values[kept], list(failed.values())


def _refuse_tiled(given: Sequence[Source]) -> None:
    """Shrunk to the size of a tile, a slide would be like tiles only by chance."""
    for record in (source.record for source in given if source.record and source.record.is_tiled):
        raise InputError(
            f"{record.item_path} is indexed in tiles, and as a whole it is like none of them. Give a tile, by its id or"
            f" as {record.item_path.name}#X,Y,W,H (pixkin list shows them), or search for a part with --region."
        )


def region_of(source: Source, region: Region | None) -> Region | None:
    """The part of its file's picture that is meant. A `region` is measured in that picture, even if this is a tile."""
    if not source.record or not (tile := source.record.region):
        return region
    if region is None:
        return tile
    x, y, width, height = checked_region(region)
    if not (0 <= x - tile[0] <= tile[2] - width and 0 <= y - tile[1] <= tile[3] - height):
        raise InputError(
            f"The region {x},{y},{width},{height} is not inside the tile {spelled(source.record.item_path)}. A region"
            " is measured from the corner of the whole picture."
        )
    return region


def values_of(descriptor: Descriptor, picture: Picture, image: ImageLike) -> Floats:
    """The descriptor of a picture that was decoded from `image`, which an ImageError names."""
    try:
        return as_floats(checked_values(descriptor, picture))
    except ImageError as error:
        name = os.fspath(image) if isinstance(image, str | os.PathLike) else "the image"
        raise ImageError(f"Cannot describe {name}: {error}.") from error


def image_of(catalog: Catalog, source: Source) -> ImageLike:
    """Something that the decoder can read this picture from."""
    if source.record and source.image is None:
        return os.fsdecode(readable_file(catalog, source.record.item).path)
    return cast(ImageLike, source.image)
