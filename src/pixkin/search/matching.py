"""From queries to ranked files."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from pixkin.arrays import Flags, Floats
from pixkin.cache import Cache
from pixkin.descriptors import describe
from pixkin.descriptors.protocol import Descriptor, as_floats, checked_values
from pixkin.errors import InputError, check_choice
from pixkin.images.decode import ImageLike, Region, decode_region
from pixkin.learning.model import Model
from pixkin.learning.predictions import required_model
from pixkin.paths import as_path, is_within, same_file, stamp_of
from pixkin.progress import Progress
from pixkin.search.ranking import RANKINGS, Query, rank
from pixkin.search.space import Space
from pixkin.store.files import File

MOST_EXAMPLES = 2000


@dataclass(frozen=True)
class Search:
    """What to rank by and among. With `predicted`, an image's predicted class counts for `label` too."""

    k: int = 20
    by: str = "auto"
    under: bytes | None = None
    label: str | None = None
    predicted: bool = False
    distinct: bool = False  # one file of each content

    def __post_init__(self) -> None:
        if self.k < 1:
            raise InputError(f"k must be 1 or more, not {self.k}.")
        check_choice("by", self.by, RANKINGS)


def own_files(images: Sequence[ImageLike]) -> Callable[[File], bool]:
    """Recognises the files that these images were read from, under any of their names."""
    known: dict[int | bytes, list[str]] = {}
    for path in (os.path.expanduser(image) for image in images if isinstance(image, str | os.PathLike)):
        for key in (stamp_of(os.stat(path))[3], os.fsencode(os.path.basename(path))):
            known.setdefault(key, []).append(path)
    return lambda file: any(
        same_file(path, file.path) for key in (file.inode, file.name) for path in known.get(key, ())
    )


def described(descriptor: Descriptor, images: Sequence[ImageLike], region: Region | None = None) -> Floats:
    """A `region` is of the first image."""
    if region is None or not images:
        return describe(images, descriptor, workers=1 if len(images) < 8 else None)
    part = as_floats(checked_values(descriptor, decode_region(images[0], descriptor.area, region)))
    return np.vstack([part, described(descriptor, images[1:])])


def search(
    cache: Cache, like: Floats, unlike: Floats, is_own: Callable[[File], bool], wanted: Search, progress: Progress
) -> list[tuple[File, float]]:
    """The best files for these descriptors, with their similarities. Exact copies go by path."""
    if not len(like):
        raise InputError("Give at least one image to search for.")
    if len(like) + len(unlike) > MOST_EXAMPLES:
        raise InputError(f"A search takes at most {MOST_EXAMPLES:,} examples, not {len(like) + len(unlike):,}.")
    space, model = cache.space(progress), None
    if not space:
        return []
    if wanted.by == "class" or (wanted.label and wanted.predicted):
        model = required_model(cache, progress)
    elif wanted.by == "auto":
        model = cache.model(space, progress)
    space = model.space if model else space
    query, count = Query.of(np.vstack([like, unlike]), space, model), wanted.k + len(like) + len(unlike)
    allowed = _allowed(cache, space, model, wanted)
    rows, similarities = rank(space, model, query[: len(like)], count, wanted.by, query[len(like) :], allowed)
    contents = space.contents(rows)
    places = dict(zip(contents.tolist(), range(len(rows)), strict=True))
    shown = similarities.astype(float).clip(-1, 1).round(6).tolist()
    files = cache.catalog.files.with_contents(contents)
    files = [file for file in files if (not wanted.under or is_within(file.folder, wanted.under)) and not is_own(file)]
    files.sort(key=lambda file: (places[file.content], file.folder, file.name))
    if wanted.distinct:
        files = [next(copies) for _, copies in groupby(files, lambda file: file.content)]
    return [(file, shown[places[file.content]]) for file in files[: wanted.k]]


def _allowed(cache: Cache, space: Space, model: Model | None, wanted: Search) -> Flags | None:
    catalog, allowed = cache.catalog, None
    if wanted.under:
        if not catalog.files.folders_under(wanted.under):
            raise InputError(f"The collection holds nothing from {as_path(wanted.under)}. See: pixkin info")
        allowed = space.flags(catalog.files.contents_under(wanted.under))
    if wanted.label is not None:
        labelled = catalog.labels.contents_with(wanted.label)
        if not len(labelled):
            names = ", ".join(catalog.labels.names()[:20]) or "none yet"
            raise InputError(f"No image has the label {wanted.label}. The labels are: {names}.")
        flags = space.flags(labelled)
        if model and wanted.predicted and wanted.label in model.names:
            flags |= model.predicted_as(wanted.label)
        allowed = flags if allowed is None else allowed & flags
    return allowed
