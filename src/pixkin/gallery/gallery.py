"""`Gallery`: the parts of this package for one collection, and finding pictures."""

import os
import threading
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from pixkin.arrays import Floats
from pixkin.collection import Collection
from pixkin.errors import InputError, NotFoundError
from pixkin.gallery import pictures
from pixkin.gallery.copies import Copies
from pixkin.gallery.exploring import Exploring
from pixkin.gallery.keeper import Activity, Job, KeptCache
from pixkin.gallery.pictures import Detail, Page
from pixkin.gallery.teaching import Teaching
from pixkin.images.decode import Region, decode
from pixkin.learning import predictions as learning
from pixkin.progress import silent
from pixkin.search import matching
from pixkin.search.explanations import Explanation, explain
from pixkin.text import printable

_UPLOADS, _UPLOAD_BYTES = 16, 300_000_000
_MOST_FOLDERS = 500


@dataclass(frozen=True)
class Status:
    """`revision` changes whenever the collection does."""

    name: str
    images: int
    failed: int
    revision: int
    indexing: Activity | None
    learning: bool
    error: str | None


@dataclass(frozen=True)
class Folder:
    id: int
    name: str


@dataclass(frozen=True)
class Upload:
    id: str
    width: int
    height: int


@dataclass(frozen=True)
class Examples:
    """A query. An `upload` comes before the `like` ids, and the `region` is of whichever is first."""

    like: Sequence[int] = ()
    unlike: Sequence[int] = ()
    upload: str | None = None
    region: Region | None = None


class Gallery:
    """The collection must exist. Call `close` at the end."""

    def __init__(self, collection: Collection) -> None:
        self._collection, self.catalog = collection, collection.catalog
        self._stopped = threading.Event()
        self.indexing = Job(self._stopped)
        self._cache = KeptCache(self.catalog, self.indexing, self._stopped)
        self.teaching, self.exploring = Teaching(self._cache), Exploring(self._cache)
        self.copies = Copies(self._cache, Job(self._stopped), self.indexing)
        self._uploads: dict[str, tuple[bytes, Upload]] = {}
        self._lock = threading.Lock()
        self._counts = (-1, 0, 0)
        self._cache.job.start(self._cache.keep)

    def close(self) -> None:
        self._stopped.set()
        for job in (self.indexing, self._cache.job):
            job.join(2)

    def index(self, folders: Sequence[str | os.PathLike[str]] = (), workers: int | None = None) -> None:
        """Start indexing, unless that is going on."""
        self.indexing.start(lambda progress: self._collection.index(folders, workers=workers, progress=progress))

    def status(self) -> Status:
        indexing, files = self.indexing.activity, self.catalog.files
        if (revision := self.catalog.database.setting("revision")) != self._counts[0]:
            self._counts = revision, files.count(), len(files.failures())
        revision, images, failed = self._counts
        error = self.indexing.error or self._cache.job.error
        name = printable(", ".join(os.fsdecode(os.path.basename(root)) for root in files.roots()[:3]))
        return Status(name, images, failed, revision, indexing, self._cache.learning, error and printable(error))

    def folders(self) -> list[Folder]:
        """The folders nearest the indexed ones."""
        known, names = self.catalog.files.folders(), dict[bytes, bytes]()
        for root in self.catalog.files.roots():
            for path in self.catalog.files.folders_under(root):
                names.setdefault(path, os.path.relpath(path, os.path.dirname(root)))
        nearest = sorted(names, key=lambda path: names[path].count(os.sep.encode()))[:_MOST_FOLDERS]
        ids = {path: number for number, path in known.items()}
        return [Folder(ids[path], printable(os.fsdecode(names[path]))) for path in sorted(nearest) if path in ids]

    def _folder(self, number: int | None) -> bytes | None:
        path = None if number is None else self.catalog.files.folders().get(number)
        if number is not None and path is None:
            raise NotFoundError(f"There is no folder {number} in the collection.")
        return path

    def page(self, offset: int, limit: int, label: str | None, folder: int | None) -> Page:
        total, contents = self.catalog.files.page(offset, limit, label, self._folder(folder))
        return Page(total, pictures.items(self.catalog, contents))

    def detail(self, content: int) -> Detail:
        found, model = pictures.detail(self.catalog, content), self.teaching.model()
        if model and not found.label:
            for _, each in learning.predictions(model, pictures.files_of(self.catalog, content)[:1]):
                return replace(found, predicted=each.label if each.known else None, confidence=each.confidence)
        return found

    def upload(self, data: bytes) -> Upload:
        """Keep a picture in memory for searching. Only the last few stay."""
        picture = decode(data, 1)
        made = Upload(os.urandom(8).hex(), picture.width, picture.height)
        with self._lock:
            self._uploads[made.id] = data, made
            while len(self._uploads) > _UPLOADS or sum(len(each) for each, _ in self._uploads.values()) > _UPLOAD_BYTES:
                del self._uploads[next(iter(self._uploads))]
        return made

    def uploaded(self, name: str) -> tuple[bytes, Upload]:
        if found := self._uploads.get(name):
            return found
        raise NotFoundError("That uploaded picture is no longer here. Drop it in again.")

    def _values(self, examples: Examples) -> tuple[Floats, Floats]:
        catalog, like = self.catalog, list(examples.like)
        first: list[bytes | str] = [self.uploaded(examples.upload)[0]] if examples.upload is not None else []
        if examples.region and like and not first:
            first = [pictures.source_of(catalog, like.pop(0))]
        stored, unlike = (catalog.values(pictures.require(catalog, ids)) for ids in (like, examples.unlike))
        return np.vstack([matching.described(catalog.descriptor, first, examples.region), stored]), unlike

    def search(self, examples: Examples, wanted: matching.Search, folder: int | None = None) -> Page:
        own, wanted = {*examples.like, *examples.unlike}, replace(wanted, under=self._folder(folder), distinct=True)
        found = matching.search(self._cache, *self._values(examples), lambda file: file.content in own, wanted, silent)
        return Page(len(found), [pictures.item_of(file, similarity) for file, similarity in found])

    def explain(self, examples: Examples, content: int) -> Explanation:
        """Why this picture is like the first example, or is not."""
        like, space = self._values(examples)[0], self._cache.space()
        if not len(like) or space is None:
            raise InputError("Give a picture to compare with.")
        pair = np.vstack([like[0], self.catalog.values(pictures.require(self.catalog, [content]))])
        return explain(self.catalog.descriptor, space.projection, space.arrays["mean"], pair)

    def suggest(self, count: int) -> Page:
        found = [pictures.item_of(file) for file in learning.suggest(self._cache, count, silent)]
        return Page(len(found), found)
