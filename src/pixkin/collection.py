"""`Collection`, the whole interface of the library, the commands and the web page.

Each method checks its arguments, takes any lock, gets the fitted state from the cache, and hands the work to the
package that does it. What a plain search does not need is imported by the method that does, so that it starts at once.
"""

import inspect
import os
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from contextlib import nullcontext
from datetime import datetime
from functools import partial
from pathlib import Path
from types import EllipsisType
from typing import IO, TYPE_CHECKING, Any, Self, TypeAlias, Unpack, cast

import numpy as np

from pixkin import bounds, browsing, checks, searching
from pixkin.arrays import Floats
from pixkin.audit.findings import LISTED_FROM, Findings
from pixkin.cache import Cache
from pixkin.closing import Calls, counts_calls
from pixkin.descriptors import Descriptor, get_descriptor
from pixkin.descriptors.protocol import size_of
from pixkin.descriptors.sums import text_part
from pixkin.errors import InputError
from pixkin.explore import listing, paging, previews
from pixkin.factors.hyperparameters import Settings
from pixkin.images.decode import decode
from pixkin.images.inputs import as_images
from pixkin.images.kept_scenes import close_scenes
from pixkin.images.regions import Region
from pixkin.indexing import given_pictures
from pixkin.indexing.locating import Named, PathLike, PictureLike
from pixkin.labels import class_names
from pixkin.labels.class_names import Names
from pixkin.labels.seen import present_labels, require_members
from pixkin.learning import predictions
from pixkin.parallel import on_one_blas_thread, worker_count
from pixkin.paths import absolute, resolve
from pixkin.progress import Progress, silent
from pixkin.results import (
    Branch,
    Change,
    CheckReport,
    Classes,
    Comparison,
    Explanation,
    Exported,
    FactorMap,
    Folder,
    Forgotten,
    Groups,
    IndexReport,
    Info,
    Item,
    ItemPath,
    LabelReport,
    LearnReport,
    MarkReport,
    Matches,
    Package,
    Page,
    Plane,
    Point,
    Predictions,
    Problem,
    SparePaths,
    UndoReport,
    WordNeeds,
)
from pixkin.search import queries
from pixkin.selection import Filters, checked_ids, selected
from pixkin.store.catalog import Catalog
from pixkin.store.database import Database
from pixkin.store.filters import Filter
from pixkin.store.lock import is_being_scanned

if TYPE_CHECKING:
    from pixkin.labels import changes
    from pixkin.segmentation.maps import HeatMap, Segmentation

Pictures: TypeAlias = PictureLike | Iterable[PictureLike]


def default_path() -> Path:
    """PIXKIN_COLLECTION, or else a folder among the user's application data."""
    if named := os.environ.get("PIXKIN_COLLECTION"):
        return Path(named)
    import platformdirs

    return platformdirs.user_data_path("pixkin", appauthor=False) / "default.pixkin"


@counts_calls
@on_one_blas_thread
class Collection:
    """The images of some folders, ready to search, label and sort.

    Nothing is written until the first `index`. One object may be used from several threads, and sees what other
    programs do to the collection.

    Wherever a method takes a *picture*, that is a path, an id, or a result that has an id. A tile may also be spelled
    ``"slide.svs#x,y,w,h"``, and the path of a tiled picture stands for all its tiles, except in a search. Most methods
    also take bytes, a PIL image or an array, and a folder stands for the images in it.

    Three more arguments mean the same everywhere. `filters` are described in `pixkin.Filters`. `progress` is called as
    ``progress(stage, done, total)``. If `learn` is false, learning waits until something needs it.

    Every error that is raised on purpose is a `PixkinError`. A bad argument raises `InputError`, and then nothing has
    been stored. An id that names nothing raises `NotFoundError`.

    Parameters
    ----------
    path : path, optional
        The collection's own folder. By default PIXKIN_COLLECTION, or else one among the user's application data.
    descriptor : str or Descriptor, optional
        For a new collection; "spectral" by default. An existing one opens with its own, but must be given an object
        of the user's own again.
    device : {"cpu", "cuda"}
        Where a neural descriptor runs.
    background : bool
        For interactive programs. If true, only `refresh` learns, and other calls answer at once from the last model.

    Raises
    ------
    CollectionError
        If the collection is damaged, is of a newer format, or uses another descriptor.

    Examples
    --------
    >>> import pixkin
    >>> with pixkin.Collection("pictures.pixkin") as pictures:
    ...     report = pictures.index("~/Pictures")
    ...     best = pictures.search("~/Pictures/cat/cat-01.jpg", k=1)[0]
    >>> report.added, best.path.parent.name
    (240, 'cat')
    """

    def __init__(
        self,
        path: PathLike | None = None,
        descriptor: str | Descriptor | None = None,
        device: str = "cpu",
        *,
        background: bool = False,
    ) -> None:
        self.path = checks.path_of("path", default_path() if path is None else path)
        self._database, self._device = Database(self.path), checks.choice("device", device, ("cpu", "cuda"))
        self._asked = None if descriptor is None else get_descriptor(descriptor, device)
        self._background = checks.flag("background", background)
        self._opened: Cache | None = None
        self._calls = Calls()
        try:
            if self._database.exists():
                self._open()
        except BaseException:
            self._release()
            raise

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
        """Close and unmap the collection's files, for all threads. A later call opens them again.

        Calls that are in progress are not disturbed, and are not waited for: the files close as the last one ends.
        """
        self._calls.when_idle(self._release)

    @property
    def descriptor(self) -> Descriptor:
        """The descriptor that the collection uses, or will use."""
        if self._database.exists():
            return self._catalog.chosen
        return self._asked or get_descriptor("spectral", self._device)

    @property
    def revision(self) -> int:
        """A counter that rises with every change that could alter an answer, whichever program makes it."""
        return self._catalog.settings.revision

    @property
    def file_revision(self) -> int:
        """A counter that rises whenever files are recorded, dropped, or found to have gone or come back."""
        return self._catalog.settings.file_revision

    @property
    def is_being_indexed(self) -> bool:
        """Whether any program is in `index` now, so that answers may be partial."""
        return self._database.exists() and is_being_scanned(self._database)

    @property
    def has_tiles(self) -> bool:
        """Whether any of the pictures is indexed in tiles."""
        return self._database.exists() and self._catalog.items.has_tiles()

    @property
    def reads_text(self) -> bool:
        """Whether its descriptor reads text, so that it can be searched by words and sorted by class names."""
        return text_part(self.descriptor) is not None

    # Adding and dropping files

    def prepare(self, *folders: PathLike | Iterable[PathLike], progress: Progress = silent) -> None:
        """Check that `index` could take these folders, and create the collection, with its models, if it is new.

        Raises
        ------
        InputError
            If one is no folder.
        CollectionError
            If the collection's own folder holds other data or cannot be written.
        """
        from pixkin import ingesting
        from pixkin.indexing import updating

        wanted, progress = _folders(folders), checks.callback("progress", progress)
        updating.check_folders(wanted, self._catalog.files if self._database.exists() or not wanted else None)
        if not self._database.exists():
            ingesting.create(self._database, self.descriptor, progress)

    def index(
        self,
        *folders: PathLike | Iterable[PathLike],
        exclude: str | Iterable[str] | None = None,
        bands: int | Sequence[int] | None = None,
        tiles: int | None = None,
        level: int | None = None,
        microns: float | None = None,
        keep_blank: bool = False,
        workers: int | None = None,
        executor: Executor | None = None,
        scheduler: str | None = None,
        progress: Progress = silent,
    ) -> IndexReport:
        """Add folders, or with none rescan the known ones. Only new and changed files are described.

        Parameters
        ----------
        *folders : path or iterable of paths
        exclude : str or iterable of str, optional
            Patterns for the files and folders to leave out, such as ``"*.xcf"`` or ``"2019/rejects"``. They are
            remembered for these folders, in place of any earlier ones; an empty list clears them.
        bands : int or three ints, optional
            The bands or channels of TIFF and JPEG 2000 files to use as red, green and blue, or as grey, counted from 1.
            They are remembered for the whole collection; an empty list leaves the choice to each file again.
        tiles : int, optional
            Search the large pictures of these folders as square tiles with a side of so many pixels, from 16 to 4,096.
            A picture that is shorter than two tiles stays whole. It is remembered for these folders, together with
            `level` or `microns`; 0 turns tiles off.
        level : int, optional
            The level of a pyramid to take the tiles from. By default 0, which is the full size.
        microns : float, optional
            In place of a level, the width of a tile's pixels in microns. A large file that states no scale fails.
        keep_blank : bool
            Index the blank tiles too, so that glass or paper can be a class. It is remembered with `tiles`.
        workers : int, optional
            The number of threads that read files, by default one for each core; or how many the `executor` has.
        executor : concurrent.futures.Executor, optional
            Reads the files in place of pixkin's own threads.
        scheduler : str, optional
            The address of a Dask cluster that reads the files.

        Returns
        -------
        IndexReport
            The files, counted by what happened to them. One that cannot be read is listed there, and is no error.

        Raises
        ------
        BusyError
            If another program is indexing this collection.
        WorkerError
            If the executor or the cluster breaks down. What was finished is kept.
        """
        from pixkin import ingesting
        from pixkin.indexing import exclusions, tile_choices, updating
        from pixkin.indexing.workers import hired

        wanted, progress = _folders(folders), checks.callback("progress", progress)
        choices = updating.Choices(
            None if exclude is None else exclusions.checked_patterns(exclude),
            None if bands is None else updating.checked_bands(bands),
            tile_choices.checked_choice(tiles, level, microns, keep_blank),
        )
        with hired(workers, executor, scheduler) as workforce:
            self.prepare(map(os.fsdecode, wanted), progress=progress)
            return ingesting.index(self._open(), wanted, choices, workforce, progress)

    def watch(
        self,
        *folders: PathLike | Iterable[PathLike],
        index_first: bool = True,
        stop: threading.Event | None = None,
        progress: Progress = silent,
        **options: Any,
    ) -> Iterator[IndexReport]:
        """Index, then keep all the known folders indexed as files come, change and go, for as long as you iterate.

        A file is read once it has stayed the same for two seconds. While another program is indexing, this waits.

        Parameters
        ----------
        *folders, **options
            As for `index`. `workers`, `executor` and `scheduler` serve the later scans too.
        index_first : bool
            If false, and there are no `folders`, only what has changed since the last scan is read.
        stop : threading.Event, optional
            Set it, from any thread, to end the iteration. A scan that is under way is finished first.

        Yields
        ------
        IndexReport
            One for each scan, about the folders in which something changed.

        Examples
        --------
        >>> for report in pictures.watch("~/Pictures"):
        ...     break
        >>> report.unchanged
        240
        """
        from pixkin import ingesting
        from pixkin.indexing.workers import hired

        wanted = list(map(os.fsdecode, _folders(folders)))
        index_first = checks.flag("index_first", index_first) or bool(wanted)
        if not isinstance(stop, threading.Event | None):
            raise checks.refusal("stop", "a threading.Event", stop)
        progress = checks.callback("progress", progress)
        if unknown := options.keys() - inspect.signature(self.index).parameters.keys():
            raise InputError(f"watch takes the options of index, and {min(unknown)} is not among them.")
        first = partial(self.index, wanted, progress=progress, **options) if index_first else None
        hire = partial(hired, options.get("workers"), options.get("executor"), options.get("scheduler"))

        def scans(until: threading.Event) -> Iterator[IndexReport]:
            with self._calls:
                self.prepare(wanted, progress=progress)
                yield from ingesting.watch(self._open(), first, hire, until, progress)

        return scans(stop or threading.Event())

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
        """Switch to another descriptor, or to a sum that adds one. Labels stay, and searches go on meanwhile.

        `descriptor` and `device` are as for a new collection. The other arguments and the result are those of `index`.

        Raises
        ------
        CollectionError
            If some pictures cannot be read again. The old descriptor then stays in use.
        """
        from pixkin import ingesting
        from pixkin.indexing.workers import hired

        cache, wanted = self._ready(progress), get_descriptor(descriptor, device)
        with hired(workers, executor, scheduler) as workforce:
            report = ingesting.change_descriptor(cache, wanted, workforce, progress)
        self._asked = wanted
        return report

    def word_needs(self) -> WordNeeds | None:
        """Say what adding the model for words would take, without downloading anything.

        Returns
        -------
        WordNeeds or None
            None if the collection reads text already. Otherwise, give its `descriptor` to `change_descriptor`.

        Examples
        --------
        >>> needs = pictures.word_needs()
        >>> needs.descriptor.name, needs.left
        ('spectral+siglip', 240)
        """
        from pixkin.search.word_needs import word_needs

        return None if self.reads_text else word_needs(self._catalog, self._device)

    def forget(
        self,
        *folders: PathLike | Iterable[PathLike],
        missing: bool = False,
        history: bool = False,
        dry_run: bool = False,
        progress: Progress = silent,
    ) -> Forgotten:
        """Drop the records, labels, thumbnails and keypoints of some files. It can be undone, and touches no image.

        Parameters
        ----------
        *folders : path or iterable of paths
        missing : bool
            Drop only the files that the last scan did not find: in `folders`, or anywhere.
        history : bool
            Also erase the whole history, with all that it keeps of forgotten pictures. Nothing can be undone then.
        dry_run : bool
            Only count what would go.
        """
        from pixkin import amending

        cache, wanted = self._ready(progress), _folders(folders)
        missing, history = checks.flag("missing", missing), checks.flag("history", history)
        if not (wanted or missing or history):
            raise InputError("Say what to forget: a folder, the missing files, or the history.")
        return amending.forget(cache, wanted, missing, history, checks.flag("dry_run", dry_run), progress)

    # Looking and searching

    def pictures(
        self,
        *,
        sort: str = "path",
        reverse: bool = False,
        offset: int = 0,
        limit: int | None = None,
        distinct: bool = False,
        missing: bool = False,
        whole: bool = False,
        progress: Progress = silent,
        **filters: Unpack[Filters],
    ) -> Page[Item]:
        """List the pictures, with their times of capture, sizes, labels and predictions.

        Parameters
        ----------
        sort : {"path", "name", "taken", "size", "pixels", "label", "id", "tree", "confidence"}
            Pictures that have no such value come last. "tree" keeps similar pictures together. "confidence" lists only
            predictions, the least sure first.
        reverse : bool
        offset, limit : int
            Leave out so many, and return at most so many. By default all are returned.
        distinct : bool
            List one file of each set of exact copies, not all of them.
        missing : bool
            List the pictures whose files were not there at the last scan, instead of the others.
        whole : bool
            List a tiled picture once, with no region, in place of its tiles. It passes if one of them does.

        Returns
        -------
        Page of Item
            A list, whose `total` is the number of pictures that pass the filters.

        Examples
        --------
        >>> page = pictures.pictures(name="cat-*", sort="name", limit=2)
        >>> [item.path.name for item in page], page.total
        (['cat-01.jpg', 'cat-02.jpg'], 24)
        """
        cache = self._ready(progress)
        part = paging.Paging(
            checks.choice("sort", sort, paging.SORTS),
            checks.flag("reverse", reverse),
            *_paging(offset, limit),
            checks.flag("distinct", distinct),
        )
        missing, whole = checks.flag("missing", missing), checks.flag("whole", whole)
        return browsing.page(cache, part, filters, progress, missing=missing, whole=whole)

    def folders(self) -> list[Folder]:
        """Every folder that held an indexed file at the last scan, in the order of their paths."""
        return listing.folders(self._catalog)

    def paths(self, pictures: Pictures) -> list[Path]:
        """The files that some ids, paths and folders stand for. An image that is given as bytes or pixels has none.

        The path of a tile has its `region`.
        """
        named = (each.record.item_path if each.record else each.image for each in self._sources(pictures))
        return [
            path if isinstance(path, ItemPath) else absolute(path)
            for path in named
            if isinstance(path, str | os.PathLike)
        ]

    def thumbnail(self, picture: PictureLike, side: int = previews.KEPT_SIDE, *, region: Region | None = None) -> bytes:
        """A picture of any format as an upright JPEG, with no side longer than `side` pixels.

        A tile's id gives that tile. A `region`, which is (x, y, width, height) in pixels of the whole upright picture,
        gives that part instead. Of a tiled file only that part is read, so a viewer can pan and zoom with it.

        Raises
        ------
        InputError
            If the region is not inside the picture.
        NotFoundError
            If a file has gone or changed since it was indexed.
        """
        side, source = checks.whole_number("side", side, 1, bounds.LARGEST_THUMBNAIL), self._one(picture)
        if source.record:
            return previews.of_item(self._catalog, source.record.item, side, region)
        return previews.as_jpeg(self._catalog, queries.image_of(self._catalog, source), side, region)

    def dimensions(self, picture: PictureLike) -> tuple[int, int]:
        """The width and the height of a picture when it is upright, which is what a region is measured in.

        For a tile, they are those of the picture that it is a part of.
        """
        source = self._one(picture)
        found = source.record or decode(queries.image_of(self._catalog, source), 1)
        return found.width, found.height

    def vectors(
        self, images: Pictures | None = None, *, progress: Progress = silent, **filters: Unpack[Filters]
    ) -> Floats:
        """The descriptors of these pictures, or of those that `pictures` lists for the same filters, in that order.

        Returns
        -------
        ndarray of float32, shape (n_pictures, n_values)

        Examples
        --------
        >>> items = pictures.pictures(limit=3)
        >>> pictures.vectors(items).shape
        (3, 1662)
        """
        cache = self._ready(progress)
        wanted = selected(cache, filters, progress)
        if images is None:
            return cache.catalog.chosen_values([record.item for record in cache.catalog.items.records(wanted)])
        given = [source._replace(listed=False) for source in self._searched(images, wanted if filters else None)]
        return queries.described(cache.catalog, given)[1][:, : size_of(cache.catalog.chosen)]

    def search(
        self,
        images: Pictures = (),
        k: int = 20,
        by: str = "auto",
        unlike: Pictures = (),
        region: Region | None = None,
        *,
        text: str | None = None,
        distinct: bool = False,
        best_tile: bool = False,
        progress: Progress = silent,
        **filters: Unpack[Filters],
    ) -> Matches:
        """Find the files that are most like some examples, a text or both, without the examples' own files.

        Parameters
        ----------
        images : picture or iterable of pictures, optional
            The examples. They need not be in the collection. An id leaves all of its files out of the results, and
            a path only that one. A tile leaves only itself out. A tiled picture needs a `region`.
        k : int
            How many matches to return. The first ones are the same whatever it is.
        by : {"auto", "look", "class", "tree", "source"}
            "look" gives exactly the nearest pictures in the space that is fitted without labels. "auto" re-ranks those
            by their own neighbours, by the counter-examples and by what was taught, and is the most accurate. "class"
            goes through the taught classes, the nearest first (the first paper). "tree" descends the cluster tree
            greedily, and often misses (the second paper). "source" takes one example, such as a crop or a screenshot,
            and gives only the pictures that it was made from, each with the `region` that it shows. There may be none.
        unlike : picture or iterable of pictures
            Counter-examples.
        region : (x, y, width, height), optional
            Search for this part of the first example, in pixels of the whole upright picture, even for a tile.
        text : str, optional
            What the pictures show, in English, for a collection whose descriptor reads text, as "siglip" does. Each
            match's similarity is then its cosine with the text, which is small even where it is right. Something
            always comes first, even if no picture shows the thing. `by` may be "auto", or with text alone "look".
        distinct : bool
            Return one file of each set of exact copies.
        best_tile : bool
            Return only the best tile of each tiled picture, so that one slide does not fill the list.

        Returns
        -------
        list of Match
            The best first. It also has `skipped`, for the files that a search by source could not read.

        Raises
        ------
        ImageError
            If an example cannot be read.
        InputError
            If a text is empty or too long, or the descriptor reads none.

        Examples
        --------
        >>> first, second = pictures.search("~/Pictures/brick/brick-01.jpg", k=2)
        >>> [match.path.parent.name for match in pictures.search(first.id, k=2, unlike=second.id)]
        ['brick', 'brick']
        """
        cache = self._ready(progress)
        options = searching.Options(
            checks.whole_number("k", k, 1),
            checks.choice("by", by, searching.RANKINGS),
            checks.flag("distinct", distinct),
            checks.flag("best_tile", best_tile),
        )
        question = searching.Question(self._sources(images), self._sources(unlike), region, text)
        return searching.search(cache, question, options, filters, progress)

    def explain(
        self, first: Pictures, second: PictureLike, region: Region | None = None, *, progress: Progress = silent
    ) -> Explanation:
        """Say what two pictures share and where they differ, as this collection sees them.

        Parameters
        ----------
        first : picture or list of pictures
            Of a list, such as the examples of a search, the one that is most like `second` is taken.
        second : picture
        region : (x, y, width, height), optional
            Compare only this part of `first`, or of the first in the list.

        Returns
        -------
        Explanation
            Shares that add up to the pictures' similarity, as `search` gives it by anything but "source".
        """
        from pixkin.search import explanations

        examples = self._sources(first) if isinstance(first, list) else [self._one(cast(PictureLike, first))]
        match = self._one(second)
        return explanations.explain_match(
            self._catalog, self._ready(progress).required_space(progress), examples, match, region
        )

    def explain_text(self, text: str, picture: PictureLike, *, progress: Progress = silent) -> Explanation:
        """Say how well a picture fits a text, beside the collection's other pictures.

        Returns
        -------
        Explanation
            Its `similarity` is the one that `search` gives with this text. The model's values have no names, so it
            has one share, and lists no single values.

        Raises
        ------
        InputError
            If the text is empty or too long, or the descriptor reads none.
        """
        from pixkin.search import explanations, text_ranking

        cache, source = self._ready(progress), self._one(picture)
        text_ranking.check_question(cache.catalog, text)
        words = cache.words(cache.required_space(progress), progress)
        return explanations.explain_text(cache.catalog, words, text, source, progress)

    def duplicates(
        self,
        *,
        related: bool = False,
        exact: bool = False,
        keep_under: PathLike | Iterable[PathLike] | None = None,
        progress: Progress = silent,
        **filters: Unpack[Filters],
    ) -> Groups:
        """Find the groups of exact copies, then those of near ones, among the files that pass the filters.

        A near copy is converted, resized, recompressed, brightened, mirrored, turned or slightly cropped, and shows
        nothing that the best of its group lacks. A file that has changed since it was indexed is in no group.

        Parameters
        ----------
        related : bool
            Find instead the versions of one photograph, such as crops, screenshots and captioned or toned ones, and
            the frames of a burst. The likeliest source leads each group, and nothing in it is spare.
        exact : bool
            Find only files that are the same to the byte.
        keep_under : path or list of paths, optional
            Files in these folders are never spare. One of them leads its group, unless that would lose something.

        Returns
        -------
        list of Group
            It also has `spare_bytes`, and `skipped` for the files that could not be compared.

        Raises
        ------
        InputError
            If `keep_under` is not a folder, or if it or `exact` is given with `related`.
        """
        from pixkin.copies import keeping

        kept, cache = keeping.kept_folders(keep_under), self._ready(progress)
        if checks.flag("related", related):
            if checks.flag("exact", exact) or kept:
                raise InputError("Related pictures are not copies, and none is spare. Leave out exact and keep_under.")
            return cache.related(selected(cache, filters, progress), progress)
        found = cache.copies(selected(cache, filters, progress), progress, exact=checks.flag("exact", exact))
        return keeping.arrange(cache.catalog, found, kept)

    def compare(self, first: Named, second: Named) -> Comparison:
        """Lay the second picture on the first, and say where they differ.

        It may be cropped, resized, turned or mirrored. They are compared at the full size of the coarser one.

        Returns
        -------
        Comparison
            Its `difference` is None if they cannot be aligned.

        Raises
        ------
        InputError
            If one is a tile, or is not in the collection.
        NotFoundError
            If a file has gone or changed since it was indexed.

        Examples
        --------
        >>> found = pictures.compare("~/Pictures/cat/cat-01.jpg", "~/Pictures/brick/brick-01.jpg")
        >>> found.identical, found.difference
        (False, None)
        """
        from pixkin.copies.difference import compare_pictures

        return compare_pictures(self._catalog, self._one(first), self._one(second))

    def spare(
        self,
        *,
        exact: bool = False,
        keep_under: PathLike | Iterable[PathLike] | None = None,
        progress: Progress = silent,
        **filters: Unpack[Filters],
    ) -> SparePaths:
        """List the files that could all be deleted without losing a picture. Nothing is deleted.

        The arguments are those of `duplicates`, without `related`. Each file, and the one that is to stay in its
        place, is read now.

        Returns
        -------
        list of Path
            It also has `spare_bytes`, and `skipped` for the files that could not be compared.

        Examples
        --------
        >>> pictures.spare(exact=True)
        []
        """
        from pixkin.copies import keeping

        if "related" in filters:
            raise InputError("Related pictures are not copies, and none is spare. Leave out related.")
        kept, cache = keeping.kept_folders(keep_under), self._ready(progress)
        wanted = selected(cache, filters, progress)
        found = cache.copies(wanted, progress, exact=checks.flag("exact", exact), afresh=True)
        return keeping.spare_paths(keeping.arrange(cache.catalog, found, kept), progress)

    def audit(
        self,
        *,
        kinds: str | Iterable[str] | None = None,
        min_score: float = LISTED_FROM,
        report: PathLike | None = None,
        progress: Progress = silent,
        **filters: Unpack[Filters],
    ) -> Findings:
        """Find wrong labels, odd and spoilt pictures, and leaks between train and test folders. Nothing is changed.

        Each picture is judged against the whole collection. The filters choose whose findings are listed.

        Parameters
        ----------
        kinds : str or iterable of str, optional
            Some of "leak", "conflict", "mislabelled", "odd", "blurred", "dark", "bright" and "blank". By default all.
        min_score : float
            Lower it to list less likely findings too.
        report : path, optional
            Also write this .html file, with thumbnails. It replaces nothing but an earlier report.

        Returns
        -------
        list of Finding
            Kind by kind, the worst first. Its attribute `unchecked` says which kinds could not be looked for, and why.

        Examples
        --------
        >>> pictures.audit(kinds=["blank", "leak"]).unchecked
        {'leak': 'no folders such as train and test stand side by side'}
        """
        from pixkin.audit import checklist

        cache, least = self._ready(progress), checks.real_number("min_score", min_score, 0, 1)
        asked = cache, selected(cache, filters, progress), checklist.checked_kinds(kinds), least
        if report is None:
            return checklist.audit(*asked, progress)
        return checklist.audit_with_report(*asked, checks.path_of("report", report), progress)

    # Labels and their history

    def label(
        self,
        labels: Mapping[Named, str | None],
        *,
        seen: Mapping[int, str | None] | None = None,
        learn: bool = True,
        progress: Progress = silent,
    ) -> LabelReport:
        """Give pictures their labels. Either all are stored, as one change, or none.

        Parameters
        ----------
        labels : mapping
            From a picture of the collection, or a folder of them, to its label. None clears the label. A tiled picture
            stands for all its tiles, and the report's `notes` say how many.
        seen : mapping, optional
            The labels that the user saw, by id, as from `labels_of`. A picture that is left out was seen to have none,
            so ``{}`` never replaces a label.

        Raises
        ------
        InputError
            If a file is not in the collection, or one picture is given two labels.
        StaleError
            If a label that would change is not as `seen` says.

        Examples
        --------
        >>> report = pictures.label({"~/Pictures/cat/cat-01.jpg": "cat", "~/Pictures/brick/brick-01.jpg": "wall"})
        >>> report.labelled, report.replaced
        (2, 0)
        """
        from pixkin.labels import changes

        if not hasattr(labels, "items"):
            raise checks.refusal("labels", "a mapping from pictures to labels", labels)
        seen = _seen(seen)
        return self._relabel(lambda catalog: changes.label_pictures(catalog, labels.items(), seen), learn, progress)

    def label_all(
        self,
        new_label: str | None,
        *,
        seen: Mapping[int, str | None] | None = None,
        digest: str | None = None,
        learn: bool = True,
        progress: Progress = silent,
        **filters: Unpack[Filters],
    ) -> LabelReport:
        """Give one label, or with None no label, to every picture that passes the filters. See `label`.

        With the `digest` of a `Branch`, it raises StaleError unless the filter `branch` names those very pictures.

        Examples
        --------
        >>> pictures.label_all("lawn", under="~/Pictures/grass", unlabelled=True).labelled
        24
        """
        from pixkin.labels import changes

        label = None if new_label is None else class_names.clean_label(new_label)
        wanted = selected(self._ready(progress), filters, progress)
        if digest is not None:
            require_members(wanted, checks.text("digest", digest))
        return self._relabel(lambda catalog: changes.label_all(catalog, wanted, label, _seen(seen)), learn, progress)

    def label_folders(self, folder: PathLike, *, learn: bool = True, progress: Progress = silent) -> LabelReport:
        """Label every indexed image below `folder` with the name of its subfolder. See `label`.

        A picture that is in two class folders, or is not in the collection, is named in the report's `skipped`.
        """
        from pixkin.labels import changes

        path = checks.path_of("folder", folder)
        return self._relabel(lambda catalog: changes.label_folders(catalog, path), learn, progress)

    def label_csv(
        self,
        table: PathLike,
        *,
        label_column: str | int | None = None,
        encoding: str | None = None,
        skip_bad_rows: bool = False,
        learn: bool = True,
        progress: Progress = silent,
    ) -> LabelReport:
        """Read labels from a table of paths and labels, as spreadsheets and programs save one. See `label`.

        Parameters
        ----------
        table : path
        label_column : str or int, optional
            The heading of the labels' column, or its number from 1, where that is not plain to see.
        encoding : str, optional
            For a table that is not in UTF-8, UTF-16 or Western Windows.
        skip_bad_rows : bool
            Import the rest, and list the bad rows in the report's `skipped`.

        Raises
        ------
        InputError
            If a row fits no picture or several, or conflicts with another. It names the lines.
        """
        from pixkin.labels import changes
        from pixkin.labels.tables import from_table

        path, skip = checks.path_of("table", table), checks.flag("skip_bad_rows", skip_bad_rows)
        column = str(label_column) if checks.is_whole(label_column) else label_column
        column = None if column is None else checks.text("label_column", column)
        encoding = None if encoding is None else checks.text("encoding", encoding)
        return self._relabel(
            lambda catalog: changes.store(catalog, from_table(catalog, path, column, encoding), skip=skip, origin=path),
            learn,
            progress,
        )

    def rename_label(
        self, old: str, new: str, *, merge: bool = True, learn: bool = True, progress: Progress = silent
    ) -> LabelReport:
        """Rename a class. If the name `new` is taken, the two classes are merged. See `label`.

        Raises
        ------
        InputError
            If `old` is neither a label nor one of the class names.
        StaleError
            If `new` is taken, and `merge` is false.
        """
        from pixkin.labels import changes

        names = class_names.clean_label(old), class_names.clean_label(new)
        return self._relabel(
            lambda catalog: changes.rename(catalog, *names, merge=checks.flag("merge", merge)), learn, progress
        )

    def mark_different(self, first: Named, second: Named | Iterable[Named]) -> MarkReport:
        """Remember that a picture is no copy of another, or of several others, so that they are never grouped.

        Raises
        ------
        InputError
            If two of them are the same to the byte.
        """
        from pixkin.labels import changes

        return changes.mark_different(self._catalog, first, as_images(second))  # type: ignore[arg-type]

    def labels(self) -> dict[ItemPath, str]:
        """The labels that the user gave, by path, also those of files that are missing at present.

        The path of a tile has its `region`, and is a key of its own.
        """
        records = self._catalog.items.records(Filter(labelled=True, state="known")) if self._database.exists() else []
        return {record.item_path: record.label for record in records if record.label}

    def labels_of(self, ids: Iterable[int]) -> dict[int, str | None]:
        """The label, or None, of each of these pictures, and of the tiles of those that are tiled.

        An id that names no picture, or one whose file was not there at the last scan, is left out.
        """
        return present_labels(self._catalog, checked_ids(ids))

    def history(self, *, offset: int = 0, limit: int | None = None) -> Page[Change]:
        """List the changes of labels and marks, the newest first. `offset` and `limit` are as for `pictures`."""
        from pixkin.labels import undoing

        return undoing.history(self._catalog, *_paging(offset, limit))

    def undo(
        self,
        change: int | Change | None = None,
        *,
        time: datetime | None = None,
        learn: bool = True,
        progress: Progress = silent,
    ) -> UndoReport:
        """Take a change back, except where a later change has set the same picture's label.

        An undo is a change too, so it can be undone. Undoing a `forget` indexes its folders again.

        Parameters
        ----------
        change : int or Change, optional
            By default the latest, even if that is an undo.
        time : datetime, optional
            The change's time in the `history`. It tells a change from one with the same number in another collection.

        Raises
        ------
        NotFoundError
            If there is no such change, or it was not made at `time`.

        Examples
        --------
        >>> report = pictures.label({"~/Pictures/cat/cat-02.jpg": "dog"})
        >>> pictures.undo(report.change).restored
        1
        """
        from pixkin import amending

        cache, learn = self._ready(progress), checks.flag("learn", learn)
        number = change.id if isinstance(change, Change) else change
        number = None if number is None else checks.whole_number("change", number, 1)
        if not isinstance(time, datetime | None):
            raise checks.refusal("time", "the time of a change in the history", time)
        return amending.undo(cache, number, time, learn, progress)

    # Learning and predicting

    def learn(
        self,
        *,
        reset: bool = False,
        factors: int | EllipsisType | None = ...,
        metric: str | None = None,
        objective: str | None = None,
        start: str | None = None,
        iterations: int | None = None,
        unlabelled: bool | None = None,
        seed: int | None = None,
        progress: Progress = silent,
    ) -> LearnReport:
        """Learn from the labels. The settings that are given are remembered; the others stay as they were.

        Parameters
        ----------
        reset : bool
            Go back to the defaults first.
        factors : int, optional
            Dimensions of the learned space, from 3 to 256. With None, the default, they grow with the classes.
        metric : {"correlation", "euclidean"}, optional
        objective : {"neighbours", "bounded", "printed"}, optional
            What optimal factor analysis maximises.
        start : {"lda", "pca"}, optional
            Where its search starts.
        iterations : int, optional
            Steps of that search; 10 by default.
        unlabelled : bool, optional
            Whether unlabelled images help, which they do by default.
        seed : int, optional

        Raises
        ------
        InputError
            If nothing has been labelled.
        """
        cache = self._ready(progress)
        stored = cache.catalog.settings
        base = Settings() if checks.flag("reset", reset) else stored.learning
        chosen = Settings(
            base.factors if isinstance(factors, EllipsisType) else factors,
            base.metric if metric is None else metric,
            base.objective if objective is None else objective,
            base.start if start is None else start,
            base.iterations if iterations is None else iterations,
            base.unlabelled if unlabelled is None else unlabelled,
            base.seed if seed is None else seed,
        )
        cache.require_teaching(progress)
        stored.learning = chosen
        if self._background:
            cache.refresh(progress)
        return predictions.report(cache.catalog, cache.required_predictor(progress))

    def refresh(self, progress: Progress = silent) -> None:
        """Fit and learn whatever is out of date. With `background`, call this from a thread of your own."""
        self._ready(progress).refresh(progress)

    @property
    def needs_refresh(self) -> bool:
        """Whether the labels, the names or the settings have changed since this object last had a model for them."""
        return self._open().learner.is_behind

    def set_names(self, names: Names, *, seen: Mapping[str, str] | None = None) -> None:
        """Sort by class names from now on, in place of any earlier ones. This needs a descriptor such as "siglip".

        Labels correct the names' predictions as they come, and the label of another class adds that class. Once every
        name has 5 labels, only the labels count. The change enters the `history`.

        Parameters
        ----------
        names : list of str, or mapping from str to str
            Names in English, or for each name a description that the model reads in its place. In a list that is
            written ``"name=description"``. An empty list clears them.
        seen : mapping, optional
            The `names` that the user saw, as `classes` gives them.

        Raises
        ------
        InputError
            If a name is given twice, a text is too long, or the descriptor reads no text.
        StaleError
            If the names are not as `seen` says.
        """
        if not isinstance(seen, Mapping | None):
            raise checks.refusal("seen", "a mapping from names to their texts", seen)
        self._open().learner.set_names(class_names.checked(names), seen=seen)

    def classify(
        self,
        images: Pictures | None = None,
        *,
        names: Names | None = None,
        progress: Progress = silent,
        **filters: Unpack[Filters],
    ) -> Predictions:
        """Predict the class of some pictures. Predictions never become labels by themselves.

        Parameters
        ----------
        images : picture or iterable of pictures, optional
            They need not be in the collection. By default, every unlabelled file, in the order of their paths.
        names : list of str, or mapping from str to str, optional
            Sort by these class names, which needs no label. They are remembered, as by `set_names`; in a read-only
            collection, until it is closed.

        Returns
        -------
        list of Prediction
            Its attribute `skipped` lists the files in a given folder that could not be read.

        Raises
        ------
        InputError
            If there are neither labels nor names.

        Examples
        --------
        >>> (guess,) = pictures.classify("~/Pictures/brick/brick-20.jpg")
        >>> guess.label
        'wall'
        """
        cache = self._ready(progress)
        with nullcontext() if names is None else cache.learner.adopting(class_names.checked(names)):
            catalog, wanted = cache.catalog, selected(cache, filters, progress)
            if images is not None:
                given = self._searched(images, wanted if filters else None)
                return predictions.of_sources(catalog, cache.required_predictor(progress), given, progress)
            return predictions.of_unlabelled(catalog, cache.required_predictor(progress), wanted)

    def classes(self, *, progress: Progress = silent) -> Classes:
        """Count each class's labels and predictions, and the pictures that are like no class."""
        cache = self._ready(progress)
        return predictions.class_counts(cache.catalog, cache.learner.names, cache.any_predictor(progress))

    def suggest(
        self, count: int = 10, *, diverse: bool = False, progress: Progress = silent, **filters: Unpack[Filters]
    ) -> list[ItemPath]:
        """Choose the `count` unlabelled pictures whose labels would help most. It needs no label to start.

        Parameters
        ----------
        count : int
            At most 1,000, or any number for a diverse subset.
        diverse : bool
            Choose instead the pictures that stand best for all that pass the filters, labelled or not. A filter that
            lets through only labelled pictures implies it.

        Returns
        -------
        list of ItemPath
            Paths that also have an `id`, the best first.
        """
        from pixkin.learning import suggestions

        cache = self._ready(progress)
        wanted = selected(cache, filters, progress)
        diverse = checks.flag("diverse", diverse) or wanted.label is not None
        count = checks.whole_number("count", count, 1, None if diverse else bounds.MOST_SUGGESTIONS)
        if not (space := cache.space(progress)):
            return []
        if diverse:
            return suggestions.diverse_subset(cache.catalog, space, wanted, count, progress)
        return suggestions.suggest(cache.catalog, space, cache.predictor(space, progress), wanted, count)

    def segment(
        self,
        image: PictureLike,
        tile: int | None = None,
        step: int | None = None,
        *,
        level: int | None = None,
        microns: float | None = None,
        like: Pictures | None = None,
        neighbours: bool = True,
        keep_blank: bool | None = None,
        workers: int | None = None,
        progress: Progress = silent,
    ) -> "Segmentation | HeatMap":
        """Sort a large picture into the classes, tile by tile. Nothing is stored; see `pixkin.save_segmentation`.

        Parameters
        ----------
        image : picture
            It need not be in the collection. If it is, the tiles that were labelled keep their labels.
        tile : int, optional
            The tiles' side in pixels. By default that of the taught pictures or tiles, or of the examples.
        step : int, optional
            The distance between tiles, which overlap if it is less than their side.
        level : int, optional
            The level of a pyramid to cut, from 0 for the full size.
        microns : float, optional
            The size of a tile's pixels. With neither this nor `level`, the scale is the taught one.
        like : picture, list of pictures or (x, y, width, height), optional
            Give each tile's likeness to these examples in place of a class. A tuple is a region of `image` itself.
        neighbours : bool
            Whether the tiles around a tile help to tell its class.
        keep_blank : bool, optional
            Whether blank tiles are judged too. By default they are if the taught ones were indexed so, or if an example
            is blank.
        workers : int, optional
            The number of threads. By default, one for each core.

        Returns
        -------
        Segmentation or HeatMap
            A list with a `Prediction`, or for `like` a `TileLikeness`, for each tile that is neither blank nor
            unreadable. It also has the `areas` of the classes, in `unit`, and `skipped` for the unreadable tiles.

        Raises
        ------
        InputError
            If nothing has been taught, if `tile` is needed since the taught pictures have no common size, or if there
            would be more than a million tiles.
        ImageError
            If no tile can be read.

        Examples
        --------
        >>> found = pictures.segment("~/Pictures/brick/brick-20.jpg", tile=112)
        >>> [each.region for each in found][:2], found.unit
        ([(0, 0, 112, 112), (112, 0, 112, 112)], 'pixels')
        """
        from pixkin import segmenting
        from pixkin.segmentation.sorting import is_region
        from pixkin.segmentation.tile_size import Asked

        cache, asked = self._ready(progress), Asked.checked(tile, step, level, microns, keep_blank)
        examples = like if like is None or is_region(like) else self._sources(like)
        neighbours, workers = checks.flag("neighbours", neighbours), worker_count(workers)
        return segmenting.segment(cache, self._one(image), asked, examples, neighbours, workers, progress)

    # The tree and the map

    def tree(
        self,
        code: str = "",
        *,
        depth: int | None = None,
        size: int | None = None,
        clusters: int | None = None,
        typical: int = 8,
        progress: Progress = silent,
    ) -> list[Branch]:
        """Describe a node of the cluster tree, and the branches of a cut below it.

        Parameters
        ----------
        code : str
            The way from the root to the node, with 0 for left and 1 for right. Codes change when the tree is refitted.
        depth, size, clusters : int, optional
            Give at most one: cut so many steps down, into branches of at most so many pictures, or into so many
            branches. By default there are 8.
        typical : int
            How many typical pictures each branch gets.

        Returns
        -------
        list of Branch
            The node, then the branches. It is empty if the collection is.
        """
        cache, code = self._ready(progress), checks.text("code", code)
        typical = checks.whole_number("typical", typical, 1, bounds.MOST_BRANCHES)
        return browsing.tree(cache, code, typical, progress, depth=depth, size=size, clusters=clusters)

    def branch_of(self, ids: Iterable[int], *, progress: Progress = silent) -> str | None:
        """The code of the smallest branch that holds three in four of these pictures, or None if all have gone.

        Codes change when the tree is built anew. Given a branch's `typical` pictures, this finds it again.
        """
        from pixkin.explore import branches

        space = self._ready(progress).space(progress)
        return branches.holding(space, list(self.labels_of(ids))) if space else None

    def members(self, code: str) -> list[ItemPath]:
        """The files in a node of the cluster tree, in the order of their paths."""
        wanted = selected(self._open(), {"branch": checks.text("code", code)}, silent)
        return [record.item_path for record in self._catalog.items.records(wanted)]

    def factors(self, count: float = 4, *, progress: Progress = silent) -> FactorMap:
        """Place images and attributes on the same factors, by correspondence analysis.

        Parameters
        ----------
        count : int or float
            The number of factors, up to 48, or the share of the inertia that they are to hold.

        Returns
        -------
        FactorMap
            With every coordinate, contribution and squared cosine, for a fair sample of up to 4,096 images.

        Raises
        ------
        InputError
            If there are fewer than three different images.
        """
        from pixkin.explore import factor_map

        cache, count = self._ready(progress), factor_map.factor_count("count", count)
        return factor_map.factor_map(cache.catalog, cache.space(progress), count)

    def layout(self, *, progress: Progress = silent, **filters: Unpack[Filters]) -> Page[Point]:
        """Place the pictures on a map that keeps neighbours together.

        The layout is made when it is first needed, and stored. When a few pictures come or go, the others stay put.
        The filters choose which are returned, at their places in the layout of the whole collection.

        Returns
        -------
        list of Point
            Each picture once, by id. Its `total` counts all that pass: of a collection of over 100,000 pictures, only
            a fair sample is laid out.

        Examples
        --------
        >>> len(pictures.layout(under="~/Pictures/cat"))
        24
        """
        from pixkin.explore import layouts

        cache = self._ready(progress)
        wanted, space = selected(cache, filters, progress), cache.space(progress)
        return layouts.points(cache.catalog, space, cache.layout(space, progress), wanted) if space else Page()

    def plane(
        self, x: int = 1, y: int = 2, colour: str = "branch", *, layout: bool = False, progress: Progress = silent
    ) -> Plane:
        """Place up to 100,000 pictures on two factors or by the `layout`, as columns for an interactive map.

        Parameters
        ----------
        x, y : int
            The factors, from 1 to 8.
        colour : {"branch", "label", "predicted"}
            What the pictures are grouped by.
        layout : bool
            Take the places from the layout, and ignore `x` and `y`.

        Returns
        -------
        Plane
            It is empty while there are too few pictures for factors.
        """
        axes = checks.whole_number("x", x, 1, bounds.PLANE_AXES), checks.whole_number("y", y, 1, bounds.PLANE_AXES)
        return browsing.plane(self._ready(progress), axes, colour, checks.flag("layout", layout), progress)

    # Exports and upkeep

    def export(
        self,
        what: str | Iterable[Item],
        target: PathLike | IO[str],
        *,
        format: str = "csv",
        copy: bool = False,
        replace: bool = False,
        min_confidence: float = 0,
        unknown: bool = False,
        factors: float = 4,
        shares: Sequence[float] | None = None,
        seed: int | None = None,
        related: bool = False,
        clusters: int | None = None,
        kinds: str | Iterable[str] | None = None,
        progress: Progress = silent,
        **filters: Unpack[Filters],
    ) -> Exported:
        """Write a table, the vectors, or a folder of pictures, for other programs. It appears whole or not at all.

        Parameters
        ----------
        what : str or list of Item
            A table: "pictures", "labels", "predictions", "tree", "factors", "layout", "duplicates", "audit" or
            "split". Or "vectors". Or "classes", for a folder of each class. Or the result of `search` or `pictures`,
            for one folder. Or "model", for one file that `pixkin.load_model` applies without the collection.
        target : path or text stream
            For a table, a .csv or .jsonl file, or a stream. For vectors, a .npy file. For the model, a file of
            any name. Otherwise a new or empty folder. "split" takes a folder too, and fills it with the labelled
            pictures as ``train/CLASS/FILE`` and so on.
        format : {"csv", "jsonl"}
            For a stream.
        copy : bool
            For folders: copy the files instead of linking to them.
        replace : bool
            Replace an earlier export at `target`, if the user has added nothing to it and changed nothing in it.
        min_confidence : float
            For "classes": leave out the predictions that are less sure.
        unknown : bool
            For "classes": take in the pictures that are like no class.
        factors : int or float
            For "factors": as `count` in the method of that name.
        shares : sequence of float, optional
            For "split": of train, val and test, or of train and test. By default (0.8, 0.1, 0.1). Each class is
            divided so, and copies and related pictures stay together.
        seed : int, optional
            For "split"; 0 by default.
        related : bool
            For "duplicates": as in the method of that name.
        clusters : int, optional
            For "tree": cut it into so many branches, and add each picture's `branch` with its `name` and `title`.
        kinds : str or iterable of str, optional
            For "audit": as in the method of that name.

        Raises
        ------
        InputError
            If `target` is taken and may not be replaced, or cannot be written. It is then left as it was.

        Examples
        --------
        >>> pictures.export("pictures", "cats.csv", under="~/Pictures/cat").count
        24
        """
        from pixkin import exporting
        from pixkin.audit.checklist import checked_kinds
        from pixkin.explore import factor_map
        from pixkin.export import split, writing

        options = exporting.Options(
            checks.choice("format", format, writing.TABLE_FORMATS),
            checks.flag("copy", copy),
            checks.flag("replace", replace),
            checks.real_number("min_confidence", min_confidence, 0, 1),
            checks.flag("unknown", unknown),
            factor_map.factor_count("factors", factors),
            split.checked_plan(shares, seed, used=isinstance(what, str) and what == "split"),
            checks.flag("related", related),
            None if clusters is None else checks.whole_number("clusters", clusters, 1, bounds.MOST_BRANCHES),
            None if kinds is None else checked_kinds(kinds),
        )
        return exporting.export(self._ready(progress), what, target, options, filters, progress)

    def pack(
        self, what: str, *, items: Iterable[Item] | None = None, progress: Progress = silent, **filters: Unpack[Filters]
    ) -> Package:
        """Make an export as bytes, to send somewhere. Nothing is written, and a zip is made only as it is read.

        Parameters
        ----------
        what : {"paths", "pictures", "files", "labels", "predictions", "classes", "model"}
            "paths" is a text with one on each line, and "files" is a zip. They and the table "pictures" keep the order
            of the filter `ids`. The others are as for `export`: tables in CSV, and "classes" as a zip. In a zip a tile
            is a PNG, and "left out.txt" names any picture that has gone, has changed or cannot be read.
        items : iterable of Item, optional
            For the first three, in place of filters: these very files in this order, as `pictures` or `search` gave
            them. A table of matches also has their `similarity`.

        Examples
        --------
        >>> package = pictures.pack("files", under="~/Pictures/cat")
        >>> package.name, package.count, b"".join(package)[:2]
        ('pictures.zip', 24, b'PK')
        """
        from pixkin import packing

        return packing.pack(self._ready(progress), what, items, filters, progress)

    def info(self) -> Info:
        """The collection's folders, its numbers of files and labels, and every file that failed, with the reason."""
        from pixkin import upkeep

        return upkeep.info(self._catalog)

    def problems(self) -> list[Problem]:
        """The folders that were missing at the last scan, and what could not be read, by kind and with the reason."""
        from pixkin import upkeep

        return upkeep.problems(self._catalog)

    def check(self, progress: Progress = silent) -> CheckReport:
        """Read the whole collection through for damage, and rebuild what can be rebuilt."""
        from pixkin import upkeep

        report = upkeep.check((cache := self._ready(progress)).catalog, progress)
        cache.release_keypoints()
        cache.release_words()
        return report

    def _release(self) -> None:
        self._opened = None
        self._database.close()
        close_scenes()

    def _open(self) -> Cache:
        if (opened := self._opened) is not None:
            opened.catalog.follow()
            return opened
        self._opened = opened = Cache(Catalog.open(self._database, self._asked, self._device), self._background)
        return opened

    def _ready(self, progress: Progress) -> Cache:
        checks.callback("progress", progress)
        return self._open()

    @property
    def _catalog(self) -> Catalog:
        return self._open().catalog

    def _sources(self, pictures: Pictures) -> list[given_pictures.Source]:
        return given_pictures.sources(self._catalog, pictures)

    def _searched(self, pictures: Pictures, wanted: Filter | None) -> list[given_pictures.Source]:
        """A tiled picture gives its tiles. With a filter, only those count that are in the collection and pass it."""
        given = given_pictures.in_tiles(self._catalog, self._sources(pictures))
        return given if wanted is None else given_pictures.passing(self._catalog, given, wanted)

    def _one(self, picture: PictureLike) -> given_pictures.Source:
        source, *more = self._sources([picture])
        if more or source.listed:
            raise InputError(f"{picture!s} is {'a folder' if source.listed else 'several tiles'}. Give one image.")
        return source

    def _relabel(self, change: Callable[[Catalog], LabelReport], learn: bool, progress: Progress) -> LabelReport:
        from pixkin import amending

        return amending.relabel(self._ready(progress), change, checks.flag("learn", learn), progress)


def _folders(given: Iterable[PathLike | Iterable[PathLike]]) -> list[bytes]:
    paths = [path for each in given for path in (each if np.iterable(each) and not isinstance(each, str) else [each])]
    return [resolve(checks.path_of("A folder", path)) for path in paths]


def _seen(seen: "changes.Seen") -> "changes.Seen":
    if seen is not None and not isinstance(seen, Mapping):
        raise checks.refusal("seen", "a mapping from ids to labels", seen)
    return seen


def _paging(offset: int, limit: int | None) -> tuple[int, int | None]:
    return checks.whole_number("offset", offset, 0), None if limit is None else checks.whole_number("limit", limit, 0)
