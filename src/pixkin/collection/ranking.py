"""From a query to ranked files."""

import os
from collections.abc import Sequence

from pixkin.collection.results import Match, as_path
from pixkin.collection.scanning import same_file
from pixkin.collection.space import Space
from pixkin.descriptors import describe
from pixkin.errors import InputError
from pixkin.factors.projection import unit
from pixkin.images.decode import ImageLike
from pixkin.images.finder import stamp_of
from pixkin.store.catalog import Catalog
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


def search(catalog: Catalog, space: Space | None, images: Sequence[ImageLike], k: int) -> list[Match]:
    if not images:
        raise InputError("Give at least one image to search for.")
    values = describe(images, catalog.descriptor, workers=1)
    if not space:
        return []
    own = OwnFiles(images)
    contents, similarities = space.nearest(unit(space.projection(values).mean(axis=0)), k + len(own))
    score = dict(zip(contents.tolist(), similarities.astype(float).clip(-1, 1).round(6).tolist(), strict=True))
    files = [file for file in catalog.files.with_contents(contents) if file not in own]
    files.sort(key=lambda file: (-score[file.content], file.path))
    return [Match(as_path(file.path), score[file.content], file.label) for file in files[:k]]
