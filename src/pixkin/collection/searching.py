"""From query images to ranked files."""

import os
from collections.abc import Sequence

import numpy as np

from pixkin.collection.cache import Cache
from pixkin.collection.learning import required_lessons
from pixkin.collection.ranking import Query, rank
from pixkin.collection.results import Match, as_path
from pixkin.collection.scanning import same_file
from pixkin.descriptors import describe
from pixkin.errors import InputError
from pixkin.images.decode import ImageLike
from pixkin.images.finder import stamp_of
from pixkin.progress import Progress
from pixkin.store.files import File


class OwnFiles:
    """Recognises the files that a query was read from, under any of their names."""

    def __init__(self, images: Sequence[ImageLike]) -> None:
        paths = [os.path.expanduser(image) for image in images if isinstance(image, str | os.PathLike)]
        self._paths = [(path, os.fsencode(os.path.basename(path)), stamp_of(os.stat(path))[3]) for path in paths]

    def __len__(self) -> int:
        return len(self._paths)

    def __contains__(self, file: File) -> bool:
        return any(
            (file.inode == inode or file.name == name) and same_file(path, file.path)
            for path, name, inode in self._paths
        )


def search(cache: Cache, images: Sequence[ImageLike], k: int, by: str, progress: Progress) -> list[Match]:
    if not images:
        raise InputError("Give at least one image to search for.")
    values = describe(images, cache.catalog.descriptor, workers=1)
    space = cache.space(progress)
    if not space:
        return []
    lessons = (
        required_lessons(cache, progress) if by == "class" else cache.lessons(space, progress) if by == "auto" else None
    )
    space = lessons.space if lessons else space
    own = OwnFiles(images)
    rows, similarities = rank(space, lessons, Query.of(values, space, lessons), k + len(own), by)
    contents, similarities = space.contents(rows), similarities.astype(float).clip(-1, 1).round(6)
    places = np.cumsum(np.diff(similarities, prepend=2) != 0)  # the same for a tie
    found = dict(zip(contents.tolist(), zip(places.tolist(), similarities.tolist(), strict=True), strict=True))
    files = [file for file in cache.catalog.files.with_contents(contents) if file not in own]
    files.sort(key=lambda file: (found[file.content][0], file.path))
    return [Match(as_path(file.path), found[file.content][1], file.label) for file in files[:k]]
