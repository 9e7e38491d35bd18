"""Walking folders, so that every file is met once however it is linked."""

import os
import stat
from collections import deque
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field

from pixkin.file_flags import is_hidden, is_placeholder
from pixkin.images.formats import IMAGE_SUFFIXES, suffix_of
from pixkin.indexing.exclusions import Exclusions
from pixkin.indexing.slide_parts import slide_parts
from pixkin.paths import IGNORE_MARK, Stamp, is_within, reachable, stamp_of

_IGNORE_MARK = os.fsencode(IGNORE_MARK)
_ICLOUD_STUB = b".icloud"  # before macOS 14, a file in the cloud was stood for by a small one named .NAME.icloud


@dataclass(slots=True)
class Listing:
    """The `files` of one folder by name, and what else was found there.

    `placeholders` names the files whose data are in the cloud. `passed_over` has the paths of the files and folders
    that are hidden or excluded, and `unreadable` those that could not be looked at, with the reason.
    """

    folder: bytes
    files: dict[bytes, Stamp] = field(default_factory=dict)
    placeholders: list[bytes] = field(default_factory=list)
    passed_over: list[bytes] = field(default_factory=list)
    unreadable: dict[bytes, OSError] = field(default_factory=dict)


def named_as_image(name: bytes) -> bool:
    """Whether a file's name has the ending of an image format."""
    return suffix_of(name) in IMAGE_SUFFIXES


def outermost(folders: Collection[bytes]) -> list[bytes]:
    """Those of these folders that lie in no other."""
    return [top for top in folders if not any(top != other and is_within(top, other) for other in folders)]


def walk(
    roots: Iterable[bytes], exclusions: Exclusions | None = None, *, every_name: bool = False
) -> Iterator[Listing]:
    """List the roots and all below them in a fixed order. A folder may come again, with its linked files.

    Symbolic links are followed last, so that a file is known by its real name wherever that is in reach.
    With `every_name`, a file is listed again under each link that leads to it or to its folder.
    """
    walker = _Walker(sorted(roots), exclusions or Exclusions(), every_name)
    for root in walker.roots:
        yield from walker.descend(root)
    while walker.links:
        yield from walker.follow(walker.links.popleft())


class _Walker:
    def __init__(self, roots: list[bytes], exclusions: Exclusions, every_name: bool) -> None:
        self.roots, self._exclusions, self._every_name = roots, exclusions, every_name
        self._followed: set[tuple[bytes, bytes]] = set()
        self.links: deque[bytes] = deque()
        self._seen: set[tuple[int, int]] = set()

    def descend(self, top: bytes) -> Iterator[Listing]:
        stack = [top]
        if self._every_name:
            self._seen.clear()
        while stack:
            folder = stack.pop()
            try:
                status = os.stat(reachable(folder))
                with os.scandir(reachable(folder)) as found:
                    entries = {entry.name: entry for entry in found}
            except (FileNotFoundError, NotADirectoryError):
                continue
            except OSError as error:
                yield Listing(folder, unreadable={folder: error})
                continue
            if (_IGNORE_MARK in entries or is_hidden(status)) and folder not in self.roots:
                yield Listing(folder, passed_over=[folder])
            elif self._is_new(status):
                listing, below = self._list(folder, entries)
                yield listing
                stack += reversed(below)

    def follow(self, link: bytes) -> Iterator[Listing]:
        folder, name = os.path.split(link)
        listing, rules = Listing(folder), self._exclusions.in_folder(folder)
        try:
            status = os.stat(reachable(link))
        except PermissionError as error:
            yield Listing(folder, unreadable={link: error})
            return
        except OSError:  # dangling or looping
            return
        if not (rules.wants_folder(name) if stat.S_ISDIR(status.st_mode) else rules.wants_file(name)):
            listing.passed_over.append(link)
        elif stat.S_ISREG(status.st_mode):
            self._add(listing, name, link, status)
        elif stat.S_ISDIR(status.st_mode) and self._leads_on(folder, name):
            yield from self.descend(link)
        yield listing

    def _leads_on(self, folder: bytes, name: bytes) -> bool:
        """Whether to follow a link to a folder. Each is followed once, since two folders may link to each other."""
        if (real := os.path.realpath(folder), name) in self._followed:
            return False
        self._followed.add((real, name))
        # A link to a folder above itself is a loop, and would also bring in everything beside the root.
        return not is_within(real, os.path.realpath(os.path.join(folder, name)))

    def _list(self, folder: bytes, entries: dict[bytes, os.DirEntry[bytes]]) -> tuple[Listing, list[bytes]]:
        """A folder's listing, and its subfolders."""
        listing, below, rules = Listing(folder), list[bytes](), self._exclusions.in_folder(folder)
        prefix, parts = os.path.join(folder, b""), slide_parts(folder, entries)
        for name in sorted(entries):
            entry, path = entries[name], prefix + name
            try:
                if name in parts:
                    listing.passed_over.append(path)
                elif entry.is_symlink():
                    self.links.append(path)
                elif entry.is_dir():
                    (below if rules.wants_folder(name) else listing.passed_over).append(path)
                elif not rules.wants_file(name):
                    listing.passed_over.append(path)
                elif entry.is_file():
                    status = entry.stat()
                    # On Windows a listing has no inode numbers, without which two names of one file look like copies.
                    self._add(
                        listing,
                        name,
                        path,
                        status if status.st_ino or is_placeholder(status) else os.stat(reachable(path)),
                    )
            except FileNotFoundError:
                continue
            except OSError as error:
                listing.unreadable[path] = error
        return listing, below

    def _add(self, listing: Listing, name: bytes, path: bytes, status: os.stat_result) -> None:
        if name.endswith(_ICLOUD_STUB):
            listing.placeholders.append(name[1 : -len(_ICLOUD_STUB)])
        elif is_hidden(status):
            listing.passed_over.append(path)
        elif is_placeholder(status):
            listing.placeholders.append(name)
        elif self._every_name or self._is_new(status):
            listing.files[name] = stamp_of(status, path)

    def _is_new(self, status: os.stat_result) -> bool:
        identity = status.st_dev, status.st_ino
        if identity in self._seen and status.st_ino:
            return False
        self._seen.add(identity)
        return True
