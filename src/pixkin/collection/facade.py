"""`Collection`: checks arguments, takes locks, and hands each call to the file that does the job."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Self, TypeAlias

from pixkin.collection import indexing, ranking, space, upkeep
from pixkin.collection.cache import SpaceCache
from pixkin.collection.results import CheckReport, Forgotten, IndexReport, Info, Match, as_path
from pixkin.descriptors import BUILT_IN, Descriptor, get_descriptor
from pixkin.descriptors.protocol import fingerprint
from pixkin.errors import CollectionError, InputError
from pixkin.images.decode import ImageLike, as_images
from pixkin.images.finder import is_within, resolve
from pixkin.parallel import worker_count
from pixkin.progress import Progress, silent
from pixkin.store.catalog import Catalog
from pixkin.store.database import Database
from pixkin.store.lock import writer_lock

PathLike: TypeAlias = str | os.PathLike[str]

RANKINGS = ("auto", "look")


def default_path() -> Path:
    """PIXKIN_COLLECTION, or else a folder among the user's application data."""
    if named := os.environ.get("PIXKIN_COLLECTION"):
        return Path(named)
    import platformdirs

    return platformdirs.user_data_path("pixkin", appauthor=False) / "default.pixkin"


def _folders(given: tuple[PathLike | Iterable[PathLike], ...]) -> list[bytes]:
    paths = [path for each in given for path in ([each] if isinstance(each, str | os.PathLike) else each)]
    if "" in paths:  # an unset shell variable must not mean the working directory
        raise InputError("A folder's name is empty.")
    return [resolve(path) for path in paths]


class Collection:
    """The images of some folders, ready to search. Nothing is written until the first `index`.

    `descriptor` is a built-in name or a Descriptor object. An existing collection opens with its own. One object
    may be used from several threads.
    """

    def __init__(self, path: PathLike | None = None, descriptor: str | Descriptor | None = None) -> None:
        self.path = Path(os.path.abspath(os.path.expanduser(default_path() if path is None else path)))
        self._database = Database(self.path)
        self._asked = None if descriptor is None else get_descriptor(descriptor)
        self._opened: tuple[Catalog, SpaceCache] | None = None
        if self._database.exists():
            self._open()

    def _open(self) -> tuple[Catalog, SpaceCache]:
        if self._opened is None:
            name, mark = self._database.setting("descriptor")
            asked = self._asked
            if asked is None and mark is not None:
                raise CollectionError(f"{self.path} uses your own descriptor {name}. Open it in Python, and pass that.")
            if asked is not None and _identity(asked) != [name, mark]:
                wanted = asked.name if asked.name != name else "one with other settings"
                raise CollectionError(f"{self.path} uses the descriptor {name}, not {wanted}. Make another collection.")
            catalog = Catalog(self._database, asked or get_descriptor(name))
            self._opened = catalog, SpaceCache(catalog)
        return self._opened

    @property
    def _catalog(self) -> Catalog:
        return self._open()[0]

    @property
    def descriptor(self) -> Descriptor:
        return self._catalog.descriptor if self._database.exists() else self._asked or get_descriptor("spectral")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def __len__(self) -> int:
        """The number of image files that searches can find."""
        return self._catalog.files.count() if self._database.exists() else 0

    def __repr__(self) -> str:
        return f"Collection({str(self.path)!r})"

    def close(self) -> None:
        self._database.close()
        self._opened = None

    def index(
        self, *folders: PathLike | Iterable[PathLike], workers: int | None = None, progress: Progress = silent
    ) -> IndexReport:
        """Add these folders, or with none rescan the known ones. Only new and changed files are described."""
        wanted, threads = _folders(folders), worker_count(workers)
        known = self._catalog.files.roots() if self._database.exists() or not wanted else []
        for folder in wanted:
            if os.path.isfile(folder):
                raise InputError(f"{as_path(folder)} is a file. Give the folder that holds your images.")
            if not os.path.isdir(folder) and not any(
                folder == root or (is_within(folder, root) and self._catalog.files.folders_under(folder))
                for root in known
            ):
                raise InputError(f"There is no folder {as_path(folder)}. Check the path.")
        self._database.claim_folder()
        with writer_lock(self._database):
            if not self._database.exists():
                self._database.create({"descriptor": _identity(self.descriptor)})
            report = indexing.index(self._catalog, wanted, threads, progress)
            space.refresh(self._catalog, progress)
        return report

    def search(self, images: ImageLike | Iterable[ImageLike], k: int = 20, by: str = "auto") -> list[Match]:
        """The `k` files most like the image or images, best first. A query's own file is left out."""
        if k < 1:
            raise InputError(f"k must be 1 or more, not {k}.")
        if by not in RANKINGS:
            raise InputError(f"by must be one of {', '.join(RANKINGS)}, not {by!r}.")
        catalog, cache = self._open()
        return ranking.search(catalog, cache.current(), as_images(images), k)

    def info(self) -> Info:
        return upkeep.info(self._catalog)

    def check(self, progress: Progress = silent) -> CheckReport:
        """Read the whole collection through for damage, and rebuild what can be rebuilt."""
        return upkeep.check(self._catalog, progress)

    def forget(
        self,
        *folders: PathLike | Iterable[PathLike],
        missing: bool = False,
        dry_run: bool = False,
        progress: Progress = silent,
    ) -> Forgotten:
        """Drop the records and labels of these folders, or only of the `missing` files. No image is touched."""
        catalog = self._catalog
        if dry_run:
            return upkeep.forget(catalog, _folders(folders), missing, dry_run=True)
        with writer_lock(self._database):
            forgotten = upkeep.forget(catalog, _folders(folders), missing, dry_run=False)
            space.refresh(catalog, progress)
        return forgotten


def _identity(descriptor: Descriptor) -> list[str | None]:
    """Its name and, for one of the user's own, its fingerprint. A built-in one may be revised by a release."""
    mark = fingerprint(descriptor)
    built_in = descriptor.name in BUILT_IN and mark == fingerprint(get_descriptor(descriptor.name))
    return [descriptor.name, None if built_in else mark]
