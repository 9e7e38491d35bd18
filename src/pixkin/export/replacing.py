"""Telling an earlier export, still as pixkin wrote it, from anything that holds the user's work.

A folder lists its own contents in its ignore mark. A table or a file of vectors has no room for that, so the
collection keeps a *receipt*: an empty file that is named after hashes of the export's path and of its bytes.
"""

import functools
import hashlib
import json
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from pixkin.drafts import entries_below
from pixkin.errors import InputError
from pixkin.indexing.reading import content_hash
from pixkin.paths import IGNORE_MARK, is_within, reachable, resolve
from pixkin.store.catalog import Catalog
from pixkin.store.database import Database
from pixkin.store.filters import WHOLE

LINK, COPY, FOLDER = "link ", "copy ", "folder"  # how an entry of a listing starts; its target or its hash follows
RENDITION = "rendition "  # its hash follows, and then the entry that it shows
TILE = "tile "  # its hash follows, and then that of the picture that it was cut from

_RECEIPTS = "exports"  # a folder of the collection
_LISTING = "pixkin export"
_VIEWERS_CACHES = (".DS_Store", "Thumbs.db")  # Finder and Explorer leave these wherever one looks


def require_replaceable(target: Path, objection: str | None, replace: bool) -> None:
    """Refuse a target that is taken, unless it is to be replaced and there is no `objection` to that."""
    if not replace:
        hint = "" if objection else ", or replace this earlier export with --replace (in Python, replace=True)"
        raise InputError(f"{target} exists, and pixkin overwrites nothing. Choose another name{hint}.")
    if objection:
        raise InputError(f"{target} was not replaced: {objection}. Move that away, or choose another name.")


def require_all_replaceable(objections: Mapping[Path, str | None], replace: bool) -> None:
    """The same for several targets. One with an objection is named first, since `replace` would not help there."""
    for target in sorted(objections, key=lambda target: objections[target] is None):
        require_replaceable(target, objections[target], replace)


def hash_of(path: str | Path) -> str:
    """The hash of a file's bytes, as the catalog has it."""
    with open(reachable(path), "rb") as file:
        return content_hash(file).hex()


class Receipts:
    """What a collection has exported to one path. One that cannot be written keeps none."""

    def __init__(self, database: Database, target: Path) -> None:
        self._database, self._target, self._folder = database, target, database.folder / _RECEIPTS
        self._key = hashlib.sha256(os.path.join(resolve(target.parent), os.fsencode(target.name))).hexdigest()[:32]

    def add(self, digest: str) -> None:
        """Note that a file with this hash is about to be put there."""
        with suppress(OSError):
            permissions = self._database.permissions()
            permissions.make_folder(self._folder)
            (receipt := self._folder / f"{self._key}-{digest}").touch(0o600)
            permissions.give_to(receipt)

    def keep_only(self, digest: str) -> None:
        """Drop the receipts of the files that were there before."""
        with suppress(OSError):
            for other in self._digests() - {digest}:
                (self._folder / f"{self._key}-{other}").unlink()

    def objection(self) -> str | None:
        """Why the file that is there may not be replaced, if it may not."""
        if self._target.is_symlink() or not self._target.is_file():
            return "it is a link or a folder, not a file that pixkin exported"
        if not (digests := self._digests()):
            return "this collection has no record of having exported it"
        return None if hash_of(self._target) in digests else "it has been changed since it was exported"

    def _digests(self) -> set[str]:
        return {receipt.name.partition("-")[2] for receipt in self._folder.glob(f"{self._key}-*")}


def write_listing(folder: Path, entries: Mapping[str, str]) -> None:
    """Mark a folder as an export that holds these entries, by their relative paths."""
    (folder / IGNORE_MARK).write_text(json.dumps({_LISTING: entries}))


def folder_objection(catalog: Catalog, folder: Path) -> str | None:
    """Why a folder that is not empty may not be replaced, if it may not. `folder` has no links in it."""
    if catalog.files.folders_under(os.fsencode(folder)):
        return "it holds files that are indexed in this collection"
    listing = _read_listing(folder)
    has_source = functools.cache(lambda digest: _has_original(catalog, digest, folder))
    for name, entry in entries_below(folder):
        if name == IGNORE_MARK and listing is not None:
            continue
        if (written := (listing or {}).get(name)) is None:
            if listing is None and name == IGNORE_MARK:
                return f"its {IGNORE_MARK} does not list what was exported, so nothing in it is known to be pixkin's"
            if listing is None or entry.name not in _VIEWERS_CACHES or not entry.is_file(follow_symlinks=False):
                return f"pixkin did not put {entry.path} there"
        elif written.startswith(RENDITION):
            digest, _, shown = written.removeprefix(RENDITION).partition(" ")
            if _described(entry) != COPY + digest:
                return f"{entry.path} has been changed since it was exported"
            if (folder / shown).is_symlink() and not (folder / shown).exists():
                return f"{entry.path} may be the last copy of its picture, as the original is gone"
        elif written.startswith(TILE):
            digest, _, source = written.removeprefix(TILE).partition(" ")
            if _described(entry) != COPY + digest:
                return f"{entry.path} has been changed since it was exported"
            if not has_source(source):
                return f"{entry.path} may be the last copy of its tile, as the collection no longer has the picture"
        elif written != _described(entry):
            return f"{entry.path} has been changed since it was exported"
        elif written.startswith(COPY) and not _has_original(catalog, written.removeprefix(COPY), folder):
            return f"{entry.path} may be the last copy of its picture, as the collection no longer has the original"
    return None


def _read_listing(folder: Path) -> dict[str, str] | None:
    mark = folder / IGNORE_MARK
    with suppress(ValueError, KeyError, TypeError):
        if mark.is_file() and not mark.is_symlink():
            return dict(json.loads(mark.read_bytes())[_LISTING])
    return None


def _described(entry: os.DirEntry[str]) -> str | None:
    if entry.is_symlink():
        return LINK + os.readlink(entry.path).removeprefix("\\\\?\\")  # Windows adds that
    if entry.is_dir():
        return FOLDER
    return COPY + hash_of(entry.path) if entry.is_file() else None


def _has_original(catalog: Catalog, digest: str, outside: Path) -> bool:
    item = catalog.items.with_hash(bytes.fromhex(digest))
    return item is not None and any(
        record.status() and not is_within(os.path.realpath(record.path), os.fsencode(outside))
        for record in catalog.items.records(WHOLE.narrowed([item]))
    )
