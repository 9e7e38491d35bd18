"""`Collection`: checks arguments, takes locks, and hands each call to the file that does the job."""

import os
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Executor
from contextlib import AbstractContextManager, nullcontext
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, Self, TypeAlias, TypeVar

from pixkin import upkeep
from pixkin.cache import Cache
from pixkin.descriptors import Descriptor, describe, get_descriptor
from pixkin.descriptors.sums import parts_of
from pixkin.errors import CollectionError, InputError, check_choice
from pixkin.explore import branches as browsing
from pixkin.explore import factor_map as mapping
from pixkin.factors.hyperparameters import Settings
from pixkin.images.decode import ImageLike, Region, as_images
from pixkin.indexing import recording
from pixkin.indexing.dask_cluster import dask_executor
from pixkin.labels import changes as labelling
from pixkin.learning import predictions as learning
from pixkin.parallel import worker_count
from pixkin.paths import absolute, as_path, is_within, resolve
from pixkin.progress import Progress, silent
from pixkin.results import (
    CheckReport,
    Exported,
    Forgotten,
    Group,
    IndexReport,
    Info,
    LabelReport,
    LearnReport,
    Match,
    Prediction,
)
from pixkin.search import explanations, matching, refitting
from pixkin.store.catalog import Catalog, identity
from pixkin.store.database import Database
from pixkin.store.lock import changing

T = TypeVar("T")
PathLike: TypeAlias = str | os.PathLike[str]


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


def _workforce(
    workers: int | None, executor: Executor | None, scheduler: str | None
) -> AbstractContextManager[tuple[int, Executor | None]]:
    if scheduler is None:
        return nullcontext((worker_count(workers), executor))
    if executor is not None:
        raise InputError("Give an executor or a scheduler, not both.")
    return dask_executor(scheduler)


def _load_models(descriptor: Descriptor) -> None:
    for part in parts_of(descriptor):
        if load := getattr(part, "load", None):
            load()


class Collection:
    """The images of some folders, ready to search. Nothing is written until the first `index`.

    `descriptor` is a built-in name or a Descriptor object. An existing collection opens with its own. One object
    may be used from several threads.
    """

    def __init__(
        self, path: PathLike | None = None, descriptor: str | Descriptor | None = None, device: str = "cpu"
    ) -> None:
        self.path = absolute(default_path() if path is None else path)
        self._database, self._device = Database(self.path), device
        self._asked = None if descriptor is None else get_descriptor(descriptor, device)
        self._opened: Cache | None = None
        if self._database.exists():
            self._open()

    def _open(self) -> Cache:
        opened = self._opened
        if opened is not None:
            opened.catalog.follow()
            return opened
        (name, mark), asked = self._database.setting("descriptor"), self._asked
        if asked is None and mark is not None:
            raise CollectionError(f"{self.path} uses your own descriptor {name}. Open it in Python, and pass that.")
        asked = asked or get_descriptor(name, self._device)
        if identity(asked) != [name, mark]:
            wanted = asked.name if asked.name != name else "one with other settings"
            raise CollectionError(
                f"{self.path} uses the descriptor {name}, not {wanted}. "
                "To go over, use: pixkin index --change-descriptor NAME"
            )
        self._opened = opened = Cache(Catalog(self._database, asked))
        return opened

    @property
    def catalog(self) -> Catalog:
        """The store beneath, for pixkin's own upper layers."""
        return self._open().catalog

    @property
    def descriptor(self) -> Descriptor:
        return (
            self.catalog.descriptor
            if self._database.exists()
            else self._asked or get_descriptor("spectral", self._device)
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def __len__(self) -> int:
        """The number of image files that searches can find."""
        return self.catalog.files.count() if self._database.exists() else 0

    def __repr__(self) -> str:
        return f"Collection({str(self.path)!r})"

    def close(self) -> None:
        self._database.close()
        self._opened = None

    def prepare(self, *folders: PathLike | Iterable[PathLike]) -> None:
        """Check that `index` could take these folders, and create the collection if it is new."""
        wanted = _folders(folders)
        known = self.catalog.files.roots() if self._database.exists() or not wanted else []
        for folder in wanted:
            if os.path.isfile(folder):
                raise InputError(f"{as_path(folder)} is a file. Give the folder that holds your images.")
            if not os.path.isdir(folder) and not any(
                folder == root or (is_within(folder, root) and self.catalog.files.folders_under(folder))
                for root in known
            ):
                raise InputError(f"There is no folder {as_path(folder)}. Check the path.")
        if not self._database.exists():
            _load_models(self.descriptor)  # so that a lacking model leaves no collection behind
            self._database.claim_folder()
            with changing(self._database):
                if not self._database.exists():
                    self._database.create({"descriptor": identity(self.descriptor)})

    def index(
        self,
        *folders: PathLike | Iterable[PathLike],
        workers: int | None = None,
        executor: Executor | None = None,
        scheduler: str | None = None,
        progress: Progress = silent,
    ) -> IndexReport:
        """Add these folders, or with none rescan the known ones. Only new and changed files are described.

        Files are read by `workers` threads, by an `executor` that has about that many, or on the Dask cluster at
        the address `scheduler`.
        """
        wanted = _folders(folders)
        with _workforce(workers, executor, scheduler) as workforce:
            self.prepare(map(os.fsdecode, wanted))
            return self._write(lambda: recording.index(self.catalog, wanted, *workforce, progress), progress)

    def change_descriptor(
        self,
        descriptor: str | Descriptor,
        *,
        device: str = "cpu",
        workers: int | None = None,
        executor: Executor | None = None,
        scheduler: str | None = None,
        progress: Progress = silent,
    ) -> IndexReport:
        """Go over to another descriptor, or to a sum that adds one. Labels stay, and searches go on meanwhile."""
        catalog, wanted = self.catalog, get_descriptor(descriptor, device)
        _load_models(wanted)
        with _workforce(workers, executor, scheduler) as workforce:
            report = self._write(lambda: recording.change_descriptor(catalog, wanted, *workforce, progress), progress)
        self._asked = wanted
        return report

    def _write(self, change: Callable[[], T], progress: Progress) -> T:
        with changing(self._database):
            result = change()
            refitting.refresh_space(self.catalog, progress)
        self._open().catch_up(progress)
        return result

    def search(
        self,
        images: ImageLike | Iterable[ImageLike],
        k: int = 20,
        by: str = "auto",
        unlike: ImageLike | Iterable[ImageLike] = (),
        region: Region | None = None,
        *,
        under: PathLike | None = None,
        label: str | None = None,
        predicted: bool = False,
        progress: Progress = silent,
    ) -> list[Match]:
        """The `k` files most like `images` and least like `unlike`, best first, without those files themselves.

        `region` is a part of the first image. `under` and `label` limit the results to a folder and to a label,
        which with `predicted` may be a predicted one.
        """
        folder, name = None if under is None else _folders((under,))[0], label and labelling.clean_label(label)
        wanted, descriptor = matching.Search(k, by, folder, name, predicted), self.catalog.descriptor
        like, against = as_images(images), as_images(unlike)
        values = matching.described(descriptor, like, region), matching.described(descriptor, against)
        found = matching.search(self._open(), *values, matching.own_files(like + against), wanted, progress)
        return [Match(as_path(file.path), similarity, file.label) for file, similarity in found]

    def label(
        self, labels: Mapping[Any, str | None], *, learn: bool = True, progress: Progress = silent
    ) -> LabelReport:
        """Give each path its label, or clear it with None. Either all are stored or none.

        Without `learn`, learning waits until something needs it.
        """
        return self._store(labelling.from_mapping(self.catalog, labels), False, learn, progress)

    def label_folders(self, folder: PathLike, *, learn: bool = True, progress: Progress = silent) -> LabelReport:
        """Label every indexed image below `folder` with the name of its subfolder."""
        return self._store(labelling.from_folders(self.catalog, *_folders((folder,))), True, learn, progress)

    def label_csv(
        self,
        table: PathLike,
        *,
        label_column: str | None = None,
        encoding: str | None = None,
        skip_bad_rows: bool = False,
        learn: bool = True,
        progress: Progress = silent,
    ) -> LabelReport:
        """Read labels from a table of paths and labels. A bad row stops the whole import, unless skipped."""
        from pixkin.labels.tables import from_table

        found = from_table(self.catalog, Path(table).expanduser().absolute(), label_column, encoding)
        return self._store(found, skip_bad_rows, learn, progress)

    def _store(
        self, found: tuple[list[labelling.Entry], list[str]], skip: bool, learn: bool, progress: Progress
    ) -> LabelReport:
        report = labelling.store(self.catalog, *found, skip=skip)
        if learn:
            self._open().catch_up(progress)
        return report

    def labels(self) -> dict[Path, str]:
        """The labels that the user gave, also those of files that are missing at present."""
        files = self.catalog.files.findable(labelled=True) if self._database.exists() else []
        return dict(sorted((as_path(file.path), file.label) for file in files if file.label))

    def learn(self, *, reset: bool = False, progress: Progress = silent, **settings: Any) -> LearnReport:
        """Learn from the labels. `settings` are fields of `Settings`, and are remembered until a `reset`."""
        cache = self._open()
        for name in settings:
            check_choice("A setting", name, tuple(asdict(Settings())))
        self._database.set_setting("learning", asdict(replace(Settings() if reset else cache.settings(), **settings)))
        return learning.report(cache, progress)

    def classify(
        self, images: ImageLike | Iterable[ImageLike] | None = None, *, progress: Progress = silent
    ) -> list[Prediction]:
        """A prediction for each of these images, or for every unlabelled file in the order of their paths."""
        if images is None:
            return learning.classify_unlabelled(self._open(), progress)
        return learning.classify_images(self._open(), as_images(images), progress)

    def suggest(self, count: int = 10, *, progress: Progress = silent) -> list[Path]:
        """The unlabelled files whose labels would help most, best first."""
        return [as_path(file.path) for file in learning.suggest(self._open(), count, progress)]

    def tree(
        self,
        code: str = "",
        *,
        depth: int | None = None,
        size: int | None = None,
        clusters: int | None = None,
        typical: int = 8,
        progress: Progress = silent,
    ) -> list[browsing.Branch]:
        """The node `code` of the cluster tree, then the branches of a cut below it: by default 8 clusters."""
        space = self._open().space(progress)
        found = browsing.branches(self.catalog, space, code, typical, depth, size, clusters) if space else []
        return [branch for branch, _ in found]

    def members(self, code: str) -> list[Path]:
        """The files in a node of the cluster tree."""
        space = self._open().space()
        files = self.catalog.files.with_contents(space.contents(space.tree.node(code).members)) if space else []
        return sorted(as_path(file.path) for file in files)

    def factors(self, count: int | float = 4, *, progress: Progress = silent) -> mapping.FactorMap:
        """Images and attributes on `count` factors, or on as many as hold that share of the inertia."""
        return mapping.factor_map(self.catalog, self._open().space(progress), count)

    def explain(self, first: ImageLike, second: ImageLike, *, progress: Progress = silent) -> explanations.Explanation:
        """What two images share and where they differ, as this collection sees them."""
        space, descriptor = self._open().space(progress), self.descriptor
        if space is None:
            raise InputError("The collection has no image to compare against. Add some with: pixkin index FOLDER")
        return explanations.explain(
            descriptor, space.projection, space.arrays["mean"], describe([first, second], descriptor)
        )

    def duplicates(self, *, progress: Progress = silent) -> list[Group]:
        """Groups of exact copies, then groups of near ones."""
        from pixkin.copies.groups import copy_files, group_of

        space = self._open().space(progress)
        return list(map(group_of, copy_files(self.catalog, space, progress))) if space else []

    def mark_different(self, first: PathLike, second: PathLike) -> None:
        """Remember that these two are not copies of each other."""
        labelling.mark_different(self.catalog, first, second)

    def export(
        self,
        what: str | Iterable[Match],
        target: PathLike,
        *,
        copy: bool = False,
        min_confidence: float = 0,
        unknown: bool = False,
        factors: int | float = 4,
        progress: Progress = silent,
    ) -> Exported:
        """Write a table to a .csv or .jsonl file, "vectors" to a .npy file, or "classes" or matches to a folder.

        The tables are "labels", "predictions", "tree", "factors" and "duplicates".
        """
        from pixkin.export import writing

        cache, path = self._open(), absolute(target)
        if not isinstance(what, str):
            ranked = [("matches", match.path, f"{rank:04}-{match.path.name}") for rank, match in enumerate(what, 1)]
            return writing.write_folders(ranked, path, copy, progress)
        check_choice("what", what, (*writing.TABLES, "vectors", "classes"))
        if what == "classes":
            return writing.write_folders(
                writing.sorted_images(cache, min_confidence, unknown, progress), path, copy, progress
            )
        writing.check_free(path, [".npy"] if what == "vectors" else [".csv", ".jsonl"])
        if what == "vectors":
            return writing.write_vectors(cache, path, progress)
        if what == "duplicates":
            return writing.write_table(writing.groups_table(self.duplicates(progress=progress)), path)
        return writing.write_table(writing.table_of(cache, what, factors, progress), path)

    def info(self) -> Info:
        return upkeep.info(self.catalog)

    def check(self, progress: Progress = silent) -> CheckReport:
        """Read the whole collection through for damage, and rebuild what can be rebuilt."""
        return upkeep.check(self._open(), progress)

    def forget(
        self,
        *folders: PathLike | Iterable[PathLike],
        missing: bool = False,
        dry_run: bool = False,
        progress: Progress = silent,
    ) -> Forgotten:
        """Drop the records and labels of these folders, or only of the `missing` files. No image is touched."""
        catalog = self.catalog
        if dry_run:
            return upkeep.forget(catalog, _folders(folders), missing, dry_run=True)
        return self._write(lambda: upkeep.forget(catalog, _folders(folders), missing, dry_run=False), progress)
