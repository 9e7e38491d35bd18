"""Filling a folder with links to pictures, copies of them or tiles, so that it appears whole or not at all."""

import errno
import functools
import os
import shutil
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from pixkin.drafts import cannot_write, clear_leftovers, draft_in, state_of
from pixkin.errors import ImageError
from pixkin.export import renditions, replacing, tile_files
from pixkin.export.notes import Notes
from pixkin.export.placements import FreeNames, Placement, encoded_tiles
from pixkin.file_flags import is_placeholder
from pixkin.indexing.reading import content_hash
from pixkin.paths import IGNORE_MARK, is_within, reachable, resolve
from pixkin.permissions import Permissions, is_own, open_privately
from pixkin.progress import Progress
from pixkin.results import Exported, Failure
from pixkin.store.catalog import Catalog
from pixkin.text import counted


def write_folders(
    catalog: Catalog, images: Sequence[Placement], target: Path, copy: bool, replace: bool, progress: Progress
) -> Exported:
    """Fill `target` with links or copies. It must be new or empty, or with `replace` an earlier export."""
    folder, notes = Path(os.fsdecode(resolve(target))), Notes()
    try:
        clear_leftovers(folder.parent)
        clear_leftovers(folder)
        in_place = folder.is_dir() and _must_stay(folder)
        # The mark is the last to go and the first to come, so that indexing never finds pictures without it.
        names = sorted(os.listdir(folder), key=IGNORE_MARK.__eq__) if in_place else [folder.name]
        home = folder if in_place else folder.parent
        earlier = {name: state for name in names if (state := state_of(home / name))}
        _require_free(catalog, images, target, folder, replace)
        home.mkdir(parents=True, exist_ok=True)
        with draft_in(home) as draft:
            built = draft.new if in_place else draft.new / folder.name
            built.mkdir(exist_ok=True)
            if earlier and not in_place:
                shutil.copystat(folder, built)  # for its access control lists
                Permissions.of(folder).give_to(built)
            skipped = _fill(catalog, built, images, copy, notes, progress)
            draft.publish(sorted(os.listdir(draft.new), key=IGNORE_MARK.__ne__), earlier)
    except OSError as error:
        raise cannot_write(target, error) from error
    return Exported(target, len(images) - len(skipped), skipped, list(notes))


def check_target(catalog: Catalog, target: Path, replace: bool) -> None:
    """Refuse a target that is taken now, before the slow work of finding what goes in it."""
    folder = Path(os.fsdecode(resolve(target)))
    try:
        clear_leftovers(folder)
        _require_free(catalog, (), target, folder, replace)
    except OSError as error:
        raise cannot_write(target, error) from error


def _require_free(catalog: Catalog, images: Sequence[Placement], target: Path, folder: Path, replace: bool) -> None:
    if os.path.lexists(target) and not (folder.is_dir() and not os.listdir(folder)):
        replacing.require_replaceable(target, _objection(catalog, images, target, folder), replace)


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


class _Names(FreeNames):
    """Also makes the folders, below `top`. `listing` is for the export's mark."""

    def __init__(self, top: Path) -> None:
        super().__init__()
        self.top, self.listing = top, dict[str, str]()

    def _add_folder(self, folder: str) -> None:
        (self.top / folder).mkdir()
        self.listing[folder] = replacing.FOLDER


def _fill(
    catalog: Catalog, top: Path, images: Sequence[Placement], copy: bool, notes: Notes, progress: Progress
) -> list[Failure]:
    """Place the pictures and list them in the folder's mark. Returns those that had to be left out."""
    names, files = _Names(top), [each for each in images if not each.tile]
    skipped = _place_files(names, files, copy, notes, lambda stage, done, _: progress(stage, done, len(images)))
    source_hash = functools.cache(lambda content: catalog.items.hash_of(content).hex())
    with closing(encoded_tiles(catalog, images)) as tiles:
        for done, (place, tile, data) in enumerate(tiles, len(files) + 1):
            if isinstance(data, ImageError):
                skipped.append(Failure(tile.item_path, str(data)))
            else:
                placed = names.free(place)
                digest = tile_files.write(data, place.source, top / placed)
                names.listing[placed] = f"{replacing.TILE}{digest} {source_hash(tile.content)}"
            progress("Exporting", done, len(images))
    _add_lacking_classes(names, images, notes)
    replacing.write_listing(top, names.listing)
    return skipped


def _add_lacking_classes(names: _Names, images: Sequence[Placement], notes: Notes) -> None:
    """Give every part of a split a folder for every class. Loaders number the classes by each part's own folders."""
    parts, labels = sorted({each.part for each in images} - {""}), sorted({each.folder for each in images})
    filled = {os.path.dirname(path) for path in names.listing}
    if empty := [path for part in parts for label in labels if (path := names.folder(label, part)) not in filled]:
        notes.warn(
            f"No picture came to {counted(len(empty), 'folder')}, such as {empty[0]}. "
            "Give torchvision's ImageFolder allow_empty=True."
        )


def _place_files(
    names: _Names, images: Sequence[Placement], copy: bool, notes: Notes, progress: Progress
) -> list[Failure]:
    top, listing = names.top, names.listing
    skipped = []
    if images and not copy and not _takes_links(top):
        notes.inform("Links cannot be made in that folder, so the pictures are copied.")
        copy = True
    for done, place in enumerate(images, 1):
        source, for_training = place.source, place.for_training
        is_read = copy or (for_training and renditions.ending_for(place.name))
        if is_read and os.path.exists(reachable(source)) and is_placeholder(os.stat(reachable(source))):
            skipped.append(Failure(source, "it is only in the cloud"))
            continue
        if not os.access(reachable(source), os.R_OK) or (copy and not os.path.isfile(reachable(source))):
            skipped.append(Failure(source, "it cannot be read now"))
            continue
        placed = names.free(place)
        listing[placed] = (_copy if copy else _link)(source, reachable(os.path.join(top, placed)))
        if for_training and (ending := renditions.ending_for(placed)):
            beside = names.ending_in(place, os.path.basename(placed), ending)
            try:
                renditions.write_rendition(source, path := Path(reachable(top / beside)))
                listing[beside] = f"{replacing.RENDITION}{replacing.hash_of(path)} {placed}"
            except ImageError as error:
                notes.warn(f"{error} torchvision's ImageFolder will pass over {placed}.")
        progress("Exporting", done, len(images))
    if added := sum(entry.startswith(replacing.RENDITION) for entry in listing.values()):
        notes.inform(
            f"Added a JPEG or PNG beside {counted(added, 'file')} that torchvision's ImageFolder would pass over."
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
        Permissions.for_copy_of(source).give_to(Path(path))
    return replacing.COPY + digest
