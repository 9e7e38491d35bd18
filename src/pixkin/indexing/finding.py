"""Walking folders, so that every file is met once however it is linked."""

import os
import stat
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from pixkin.images.formats import IMAGE_SUFFIXES, suffix_of
from pixkin.paths import IGNORE_MARK, Stamp, is_within, stamp_of

_IGNORE_MARK = os.fsencode(IGNORE_MARK)
_SYSTEM_FOLDERS = frozenset(
    {
        b"@eaDir",
        b"#recycle",
        b"#snapshot",
        b"$RECYCLE.BIN",
        b"System Volume Information",
        b"__MACOSX",
        b"lost+found",
    }
)
_SIDECARS = (b".thm", b".THM")  # a camera's JPEG thumbnail of a video


@dataclass(slots=True)
class Listing:
    """The files of one folder by name, and what could not be read there, with the reason."""

    folder: bytes
    files: dict[bytes, Stamp] = field(default_factory=dict)
    unreadable: dict[bytes, OSError] = field(default_factory=dict)


def named_as_image(name: bytes) -> bool:
    """Whether a file's name has the ending of an image format."""
    return suffix_of(name) in IMAGE_SUFFIXES


def walk(roots: Iterable[bytes]) -> Iterator[Listing]:
    """List the roots and all below them in a fixed order. A folder may come again, with its linked files.

    Symbolic links are followed last, so that a file is known by its real name wherever that is in reach.
    """
    roots = sorted(roots)
    seen: set[tuple[int, int]] = set()
    links: deque[bytes] = deque()

    def is_new(status: os.stat_result) -> bool:
        identity = status.st_dev, status.st_ino
        if identity in seen and status.st_ino:
            return False
        seen.add(identity)
        return True

    def descend(top: bytes) -> Iterator[Listing]:
        stack = [top]
        while stack:
            listing = Listing(stack.pop())
            try:
                status = os.stat(listing.folder)
                with os.scandir(listing.folder) as found:
                    entries = {entry.name: entry for entry in found}
            except (FileNotFoundError, NotADirectoryError):
                continue
            except OSError as error:
                yield Listing(listing.folder, unreadable={listing.folder: error})
                continue
            if (_IGNORE_MARK in entries and listing.folder not in roots) or not is_new(status):
                continue
            below = []
            for name in sorted(entries):
                entry = entries[name]
                try:
                    if entry.is_symlink():
                        links.append(entry.path)
                    elif entry.is_dir():
                        below += [entry.path] if is_wanted_folder(name) else []
                    elif entry.is_file() and _wanted_file(name) and is_new(status := entry.stat()):
                        listing.files[name] = stamp_of(status)
                except FileNotFoundError:
                    continue
                except OSError as error:
                    listing.unreadable[entry.path] = error
            yield listing
            stack += reversed(below)

    for root in roots:
        yield from descend(root)
    while links:
        link = links.popleft()
        folder, name = os.path.split(link)
        try:
            status = os.stat(link)
        except PermissionError as error:
            yield Listing(folder, unreadable={link: error})
            continue
        except OSError:  # dangling or looping
            continue
        if stat.S_ISDIR(status.st_mode):
            # A link to a folder above itself is a loop, and would also bring in everything beside the root.
            if is_wanted_folder(name) and not is_within(os.path.realpath(folder), os.path.realpath(link)):
                yield from descend(link)
        elif stat.S_ISREG(status.st_mode) and _wanted_file(name) and is_new(status):
            yield Listing(folder, {name: stamp_of(status)})


def is_wanted_folder(name: bytes) -> bool:
    """False for the hidden folders and those of the system, which a scan passes over."""
    return not name.startswith(b".") and name not in _SYSTEM_FOLDERS


def _wanted_file(name: bytes) -> bool:
    return not name.startswith(b"._") and not name.endswith(_SIDECARS)
