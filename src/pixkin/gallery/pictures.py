"""Pictures by id. An id stands for a content, so it outlives moves and is shared by exact copies."""

import io
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from pixkin.arrays import Ints
from pixkin.errors import ImageError, NotFoundError
from pixkin.images.decode import ImageLike
from pixkin.images.thumbnails import thumbnail
from pixkin.store.catalog import THUMBNAILS, Catalog
from pixkin.store.files import File
from pixkin.text import printable

SMALL, LARGE = 320, 1600


@dataclass(frozen=True)
class Item:
    """`score` is a similarity or a confidence, where the list has one."""

    id: int
    name: str
    label: str | None
    score: float | None = None


@dataclass(frozen=True)
class Page:
    total: int
    items: list[Item]


@dataclass(frozen=True)
class Detail:
    id: int
    paths: list[str]
    width: int
    height: int
    bytes: int
    label: str | None
    predicted: str | None = None
    confidence: float | None = None


def item_of(file: File, score: float | None = None) -> Item:
    return Item(file.content, printable(os.fsdecode(file.name)), file.label, score)


def items(catalog: Catalog, contents: Ints, scores: Sequence[float] | None = None) -> list[Item]:
    score = dict(zip(contents.tolist(), scores, strict=True)) if scores is not None else {}
    return [item_of(file, score.get(file.content)) for file in catalog.files.one_each(contents)]


def files_of(catalog: Catalog, content: int) -> list[File]:
    if found := sorted(catalog.files.with_contents([content]), key=lambda file: file.path):
        return found
    raise NotFoundError(f"There is no picture {content} in the collection now.")


def require(catalog: Catalog, contents: Sequence[int]) -> Ints:
    """The ids, if each is a picture's."""
    holders = catalog.files.holders(contents)
    if unknown := [content for content in contents if not holders[content]]:
        raise NotFoundError(f"There is no picture {unknown[0]} in the collection.")
    return np.array(contents, np.int64)


def detail(catalog: Catalog, content: int) -> Detail:
    files = files_of(catalog, content)
    paths = [printable(os.fsdecode(file.path)) for file in files[:20]]
    return Detail(content, paths, *catalog.files.dimensions([content])[content], files[0].size, files[0].label)


def source_of(catalog: Catalog, content: int) -> str:
    """A file that still holds this picture."""
    for file in files_of(catalog, content):
        if file.status():
            return os.fsdecode(file.path)
    raise NotFoundError("This picture's file has been moved or changed since it was indexed. Rescan the folders.")


def as_jpeg(image: ImageLike, side: int) -> bytes:
    thumbnail(image, side, enlarge=False).save(buffer := io.BytesIO(), "JPEG", quality=85)
    return buffer.getvalue()


def preview(catalog: Catalog, content: int, side: int) -> bytes:
    """A JPEG of the picture. Small ones are kept in the collection, where that can be written."""
    kept = catalog.database.folder / THUMBNAILS / str(content // 1000) / f"{content}.jpg"
    if side == SMALL:
        with suppress(OSError):
            return kept.read_bytes()
    try:
        data = as_jpeg(source_of(catalog, content), side)
    except ImageError as error:
        raise NotFoundError(str(error)) from error
    if side == SMALL:
        with suppress(OSError):
            kept.parent.mkdir(parents=True, exist_ok=True)
            (draft := kept.with_suffix(f".{os.urandom(4).hex()}")).write_bytes(data)
            draft.replace(kept)
    return data
