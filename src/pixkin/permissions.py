"""Who may read the files that pixkin writes. Where a file system has no permissions, nothing here has any effect."""

import os
import stat
import sys
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple


class Permissions(NamedTuple):
    """A file's mode, with the owner and the group that it speaks of. -1 is whichever a new file gets."""

    mode: int
    owner: int = -1
    group: int = -1

    @classmethod
    def of(cls, path: Path) -> "Permissions":
        """Those of an existing file."""
        status = os.stat(path)
        return cls(stat.S_IMODE(status.st_mode), status.st_uid, status.st_gid)

    @classmethod
    def for_copy_of(cls, path: Path) -> "Permissions":
        """The mode and the group of an existing file. A copy belongs to whoever makes it."""
        return cls.of(path)._replace(owner=-1)

    def give_to(self, path: Path) -> None:
        """Set them, whatever the umask. If the group cannot be set, the file's own gets no more than everybody."""
        mode = self.mode
        if sys.platform != "win32" and (self.owner, self.group) != (-1, -1):
            try:
                os.chown(path, self.owner if os.geteuid() == 0 else -1, self.group)
            except OSError:
                mode &= ~0o070 | (mode & 0o007) << 3
        with suppress(OSError):
            os.chmod(path, mode)

    def make_folder(self, path: Path) -> None:
        """Make a folder, unless it is there, that can be entered by those who may read such a file."""
        with suppress(FileExistsError):
            path.mkdir(0o700)
            inherited = path.stat().st_mode & stat.S_ISGID
            self._replace(mode=self.mode | (self.mode & 0o444) >> 2 | inherited).give_to(path)


PRIVATE = Permissions(0o600)


def open_privately(path: str | os.PathLike[str], flags: int) -> int:
    """An `opener` for `open`, under which a new file is its owner's alone from the start."""
    return os.open(path, flags, PRIVATE.mode)


def is_own(status: os.stat_result) -> bool:
    """Whether a file belongs to the user who runs this program."""
    return sys.platform == "win32" or status.st_uid == os.geteuid()


def make_private(path: Path) -> None:
    """Take all rights from the group and from others. A link, or another user's file, is left as it is."""
    with suppress(OSError):
        status = os.lstat(path)
        if is_own(status) and not stat.S_ISLNK(status.st_mode):
            os.chmod(path, stat.S_IMODE(status.st_mode) & ~0o077)
