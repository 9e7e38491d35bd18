"""Filling a folder with links to pictures, copies of them or tiles, so that it appears whole or not at all."""

import errno
import functools
import logging
import os
import re
import shutil
from collections.abc import Iterable, Sequence
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pixkin import checks
from pixkin.drafts import cannot_write, clear_leftovers, draft_in, state_of
from pixkin.errors import ImageError, InputError
from pixkin.export import renditions, replacing, tile_files
from pixkin.file_flags import is_placeholder
from pixkin.indexing.locating import with_records
from pixkin.indexing.reading import content_hash
from pixkin.indexing.tile_pixels import reading_order
from pixkin.paths import IGNORE_MARK, folded, is_within, reachable, resolve
from pixkin.permissions import Permissions, is_own, open_privately
from pixkin.progress import Progress
from pixkin.results import Exported, Failure, Item
from pixkin.store.catalog import Catalog
from pixkin.store.items import Record
from pixkin.text import counted, printable, spelled

_RESERVED = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)  # on Windows
_LONGEST_NAME = 200  # bytes; leaves room for a number and an ending under the usual limit of 255
_LONGEST_ENDING = 19


class Placement(NamedTuple):
    """The file `source` is to appear as `folder/name`. With `for_training`, it must be there in a common format.

    With a `tile`, only that appears, as a file of its own.
    """

    folder: str
    source: Path
    name: str
    for_training: bool = False
    tile: Record | None = None

    @classmethod
    def of(cls, folder: str, item: Item, record: Record | None, prefix: str = "", *, training: bool) -> "Placement":
        """The place of an item, which is a tile if its `record` is one."""
        tile = record if record and record.region else None
        return cls(folder, item.path, prefix + (tile_files.name_of(tile) if tile else item.path.name), training, tile)


def by_class(
    records: Iterable[Record], items: Iterable[Item], least_confidence: float, unknown: bool
) -> list[Placement]:
    """The labelled pictures, and the predictions that are sure enough. `unknown` takes in those like no class."""
    found = []
    for record, item in zip(records, items, strict=True):
        guess = item.prediction
        sure = guess.label if guess and (guess.known or unknown) and guess.confidence >= least_confidence else None
        if name := item.label or sure:
            found.append(Placement.of(name, item, record, training=True))
    return found


def by_rank(catalog: Catalog, items: object) -> list[Placement]:
    """These results in one folder, numbered in their order."""
    every = list(items) if np.iterable(items) else [items]
    if len(given := [item for item in every if isinstance(item, Item)]) < len(every):
        raise checks.refusal("what", "the name of an export, or the result of a search", items)
    found = []
    for rank, (item, record) in enumerate(zip(given, with_records(catalog, given), strict=True), 1):
        if item.region and not isinstance(record, Record):
            raise InputError(f"{spelled(item.path, item.region)} is no tile of this collection. Search again.")
        own = record if isinstance(record, Record) else None
        found.append(Placement.of("matches", item, own, f"{rank:04}-", training=False))
    return found


def write_folders(
    catalog: Catalog, images: Sequence[Placement], target: Path, copy: bool, replace: bool, progress: Progress
) -> Exported:
    """Fill `target` with links or copies. It must be new or empty, or with `replace` an earlier export."""
    folder = Path(os.fsdecode(resolve(target)))
    try:
        clear_leftovers(folder.parent)
        clear_leftovers(folder)
        in_place = folder.is_dir() and _must_stay(folder)
        # The mark is the last to go and the first to come, so that indexing never finds pictures without it.
        names = sorted(os.listdir(folder), key=IGNORE_MARK.__eq__) if in_place else [folder.name]
        home = folder if in_place else folder.parent
        earlier = {name: state for name in names if (state := state_of(home / name))}
        if os.path.lexists(target) and not (folder.is_dir() and not os.listdir(folder)):
            replacing.require_replaceable(target, _objection(catalog, images, target, folder), replace)
        home.mkdir(parents=True, exist_ok=True)
        with draft_in(home) as draft:
            built = draft.new if in_place else draft.new / folder.name
            built.mkdir(exist_ok=True)
            if earlier and not in_place:
                shutil.copystat(folder, built)  # for its access control lists
                Permissions.of(folder).give_to(built)
            skipped = _fill(catalog, built, images, copy, progress)
            draft.publish(sorted(os.listdir(draft.new), key=IGNORE_MARK.__ne__), earlier)
    except OSError as error:
        raise cannot_write(target, error) from error
    return Exported(target, len(images) - len(skipped), skipped)


def _objection(catalog: Catalog, images: Sequence[Placement], target: Path, folder: Path) -> str | None:
    if target.is_symlink() or not folder.is_dir():
        return "it is a link or a file, not a folder that pixkin exported"
    if any(is_within(resolve(parent), os.fsencode(folder)) for parent in {each.source.parent for each in images}):
        return "it holds pictures that are to be exported, which are indexed there"
    return replacing.folder_objection(catalog, folder)


def _must_stay(folder: Path) -> bool:
    """Whether an existing folder has to be filled, because a new one cannot or should not take its name."""
    if not (is_own(folder.stat()) and os.access(folder, os.W_OK) and os.access(folder.parent, os.W_OK)):
        return True
    if os.path.ismount(folder) or (os.path.exists(os.curdir) and os.path.samefile(folder, os.curdir)):
        return True
    absent = os.urandom(16).hex()
    try:  # `ismount` misses a bind mount, which containers use. A rename out of one fails before any name is looked up.
        os.rename(folder / absent, folder.parent / absent)
    except OSError as error:
        return error.errno == errno.EXDEV
    return False


class FreeNames:
    """Gives out relative paths that differ on any common file system, in a folder for each label."""

    def __init__(self) -> None:
        self._folders: dict[str, tuple[str, dict[str, int]]] = {}
        self._taken: dict[str, int] = {}

    def free(self, label: str, name: str) -> str:
        """A relative path in this label's folder, as near to `name` as it can be."""
        stem, suffix = os.path.splitext(name)
        return self.ending_in(label, _safe(stem), _safe(f"x{suffix}")[1 : 1 + _LONGEST_ENDING])

    def ending_in(self, label: str, stem: str, suffix: str) -> str:
        """The same for a stem and an ending that are safe already."""
        if label not in self._folders:
            self._folders[label] = (folder := _unused(_safe(label), "", self._taken)), {}
            self._add_folder(folder)
        folder, names = self._folders[label]
        return f"{folder}/{_unused(stem, suffix, names)}"

    def _add_folder(self, folder: str) -> None:
        """Called once for each folder, before its first name is given out."""


class _Names(FreeNames):
    """Also makes the folders, below `top`. `listing` is for the export's mark."""

    def __init__(self, top: Path) -> None:
        super().__init__()
        self.top, self.listing = top, dict[str, str]()

    def _add_folder(self, folder: str) -> None:
        (self.top / folder).mkdir()
        self.listing[folder] = replacing.FOLDER


def _fill(catalog: Catalog, top: Path, images: Sequence[Placement], copy: bool, progress: Progress) -> list[Failure]:
    """Place the pictures and list them in the folder's mark. Returns those that had to be left out."""
    names, files = _Names(top), [each for each in images if not each.tile]
    skipped = _place_files(names, files, copy, lambda stage, done, _: progress(stage, done, len(images)))
    tiles = sorted(((each.tile, each) for each in images if each.tile), key=lambda pair: reading_order(pair[0]))
    source_hash = functools.cache(lambda content: catalog.items.hash_of(content).hex())
    with closing(tile_files.encoded(catalog, [tile for tile, _ in tiles])) as results:
        for done, ((tile, place), data) in enumerate(zip(tiles, results, strict=True), len(files) + 1):
            if isinstance(data, ImageError):
                skipped.append(Failure(tile.item_path, str(data)))
            else:
                placed = names.free(place.folder, place.name)
                digest = tile_files.write(data, place.source, top / placed)
                names.listing[placed] = f"{replacing.TILE}{digest} {source_hash(tile.content)}"
            progress("Exporting", done, len(images))
    replacing.write_listing(top, names.listing)
    return skipped


def _place_files(names: _Names, images: Sequence[Placement], copy: bool, progress: Progress) -> list[Failure]:
    top, listing = names.top, names.listing
    skipped, log = [], logging.getLogger("pixkin")
    if images and not copy and not _takes_links(top):
        log.info("Links cannot be made in that folder, so the pictures are copied.")
        copy = True
    for done, (label, source, name, for_training, _) in enumerate(images, 1):
        is_read = copy or (for_training and renditions.ending_for(name))
        if is_read and os.path.exists(reachable(source)) and is_placeholder(os.stat(reachable(source))):
            skipped.append(Failure(source, "it is only in the cloud"))
            continue
        if not os.access(reachable(source), os.R_OK) or (copy and not os.path.isfile(reachable(source))):
            skipped.append(Failure(source, "it cannot be read now"))
            continue
        placed = names.free(label, name)
        listing[placed] = (_copy if copy else _link)(source, reachable(os.path.join(top, placed)))
        if for_training and (ending := renditions.ending_for(placed)):
            beside = names.ending_in(label, os.path.basename(placed), ending)
            try:
                renditions.write_rendition(source, path := Path(reachable(top / beside)))
                listing[beside] = f"{replacing.RENDITION}{replacing.hash_of(path)} {placed}"
            except ImageError as error:
                log.warning("%s torchvision's ImageFolder will pass over %s.", error, placed)
        progress("Exporting", done, len(images))
    if added := sum(entry.startswith(replacing.RENDITION) for entry in listing.values()):
        log.info(
            "Added a JPEG or PNG beside %s that torchvision's ImageFolder would pass over.", counted(added, "file")
        )
    return skipped


def _takes_links(folder: Path) -> bool:
    """False on FAT and some network drives, and on Windows for a user who lacks the privilege."""
    try:
        os.symlink(IGNORE_MARK, trial := folder / ".link")
        trial.unlink()
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise
        return False
    return True


def _link(source: Path, path: str) -> str:
    os.symlink(source, path)
    return replacing.LINK + os.fspath(source)


def _copy(source: Path, path: str) -> str:
    """The copy is private until it is whole, and then gets the source's times, mode and group."""
    source = Path(reachable(source))
    with open(source, "rb") as original, open(path, "x+b", opener=open_privately) as file:
        shutil.copyfileobj(original, file)
        digest = content_hash(file).hex()
        wanted, made = os.fstat(original.fileno()), os.fstat(file.fileno())
    shutil.copystat(source, path)
    if made.st_gid != wanted.st_gid:  # nobody else can enter the draft meanwhile
        Permissions.of(source)._replace(owner=-1).give_to(Path(path))
    return replacing.COPY + digest


def _safe(name: str) -> str:
    """One plain, visible name on any common file system."""
    name = re.sub(r'[\\/:*?"<>|]|^[. ]|[. ]$', "_", printable(name).encode()[:_LONGEST_NAME].decode(errors="ignore"))
    return f"_{name}" if _RESERVED.fullmatch(name) or not name else name


def _unused(stem: str, suffix: str, taken: dict[str, int]) -> str:
    """A name that is not `taken`, even on a file system that ignores letter case or Unicode normal forms."""
    name = stem + suffix
    key = first = folded(name)
    while key in taken:
        taken[first] += 1
        key = folded(name := f"{stem}-{taken[first]}{suffix}")
    taken[key] = 1
    return name
