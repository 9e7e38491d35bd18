"""Pictures as JPEG, for people to look at."""

import io
import os
from contextlib import suppress
from pathlib import Path

from pixkin.errors import ImageError, NotFoundError
from pixkin.images.inputs import ImageLike
from pixkin.images.regions import Region
from pixkin.indexing.locating import readable_file
from pixkin.permissions import open_privately
from pixkin.store.catalog import THUMBNAILS, Catalog

KEPT_SIDE = 320  # the size of the page's grid on a dense screen
_FILES_A_FOLDER = 1000


def as_jpeg(catalog: Catalog, image: ImageLike, side: int, region: Region | None = None) -> bytes:
    """The upright picture, or a region of it, with no side longer than `side`."""
    from pixkin.images.thumbnails import thumbnail

    shown = thumbnail(image, side, enlarge=False, bands=catalog.settings.bands or None, region=region)
    shown.save(buffer := io.BytesIO(), "JPEG", quality=85)
    return buffer.getvalue()


def of_item(catalog: Catalog, item: int, side: int, region: Region | None = None) -> bytes:
    """The same for a picture or a tile of the collection. A `region` is of the whole picture, in place of the tile's.

    An item's own thumbnail of `KEPT_SIDE` is stored, where the collection is writable.
    """
    keep = side == KEPT_SIDE and region is None
    kept = catalog.database.folder / THUMBNAILS / str(item // _FILES_A_FOLDER) / f"{item}.jpg"
    if keep:
        with suppress(OSError):
            return kept.read_bytes()
    try:
        file = readable_file(catalog, item)
        data = as_jpeg(catalog, os.fsdecode(file.path), side, file.region if region is None else region)
    except ImageError as error:
        raise NotFoundError(str(error)) from error
    if keep:
        with suppress(OSError):
            _store(catalog, item, kept, data)
    return data


def _store(catalog: Catalog, item: int, path: Path, data: bytes) -> None:
    permissions = catalog.database.permissions()
    if not path.parent.is_dir():
        permissions.make_folder(path.parent.parent)
        permissions.make_folder(path.parent)
    # A plain rename, since a locked and synced draft costs about as much as drawing a small picture.
    with open(draft := path.with_suffix(f".{os.urandom(4).hex()}"), "xb", opener=open_privately) as file:
        file.write(data)
    permissions.give_to(draft)
    draft.replace(path)
    # The picture may have been forgotten while it was being drawn. If that is committed only after this check,
    # `drop_thumbnails` is still to come.
    if not catalog.items.with_files({item}):
        path.unlink()
