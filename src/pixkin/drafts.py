"""Writing files and folders so that they appear whole or not at all.

Output is built in a *draft*: a hidden folder beside its final place, which indexing passes over and only its owner
can enter. It holds

    lock    held for as long as the writer lives, so that a killed run can be told from a slow one
    new/    the output, under its final names
    old/    what the output replaces, once that has been moved aside
    plan    the entries that are being moved, where that takes more than one rename

A draft that ends before its last rename is rolled back: by its writer, or after a kill by the next one in that folder.
"""

import errno
import hashlib
import json
import os
import re
import shutil
import stat
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from pixkin.errors import InputError, reason_for
from pixkin.paths import reachable
from pixkin.permissions import PRIVATE, Permissions, is_own

_PREFIX = ".pixkin-draft-"
_NAME = re.compile(re.escape(_PREFIX) + "[0-9a-f]{16}")
_MAY_BE_OPEN = (5, 32)  # Windows' errors "access is denied" and "sharing violation"


class _TakenError(FileExistsError):
    """Another program has written to a final name while the draft was being built."""

    def __init__(self, path: Path, what: str) -> None:
        super().__init__(errno.EEXIST, f"{path.name} {what} meanwhile, and has been left as it is")


class Draft:
    """Write into `new`, then `publish`. Get one from `draft_in`."""

    def __init__(self, path: Path) -> None:
        self._path, self._folder = path, path.parent
        self.new, self._old, self._plan, self._lock = path / "new", path / "old", path / "plan", path / "lock"

    def publish(self, names: Sequence[str], replacing: Mapping[str, str]) -> None:
        """Give these entries of `new` their final names, in this order.

        `replacing` has the entries that are to make way, in order, each with its `state_of` when it was judged fit to
        go. Raises FileExistsError if one has changed since, or if anything else has taken one of the names.
        """
        if len(names) == 1 and not replacing:
            _move(self.new / names[0], self._folder / names[0])
        elif len(names) == 1 and list(replacing) == list(names) and (self.new / names[0]).is_file():
            _require_state(final := self._folder / names[0], replacing[names[0]], final)
            os.replace(self.new / names[0], final)
        else:
            plan = {"new": {name: state_of(self.new / name) for name in names}, "old": replacing}
            self._plan.write_text(json.dumps(plan))
            self._old.mkdir()
            for name, state in replacing.items():
                with suppress(FileNotFoundError):
                    os.rename(self._folder / name, self._old / name)
                    _require_state(self._old / name, state, self._folder / name)
            for name in names:
                _move(self.new / name, self._folder / name)

    def _is_published(self, name: str) -> bool:
        try:  # a file has both names for a moment
            return os.path.samestat(os.lstat(self.new / name), os.lstat(self._folder / name))
        except FileNotFoundError:
            return not os.path.lexists(self.new / name)

    def _roll_back(self) -> None:
        """Undo a `publish` that did not finish. Whatever has been changed since stays."""
        plan = json.loads(self._plan.read_text())
        if all(map(self._is_published, plan["new"])):
            return
        for name, state in reversed(plan["new"].items()):
            if self._is_published(name) and state_of(self._folder / name) == state:
                (self.new / name).unlink(missing_ok=True)
                os.rename(self._folder / name, self.new / name)
        for name, state in reversed(plan["old"].items()):
            if os.path.lexists(self._old / name):
                try:
                    _move(self._old / name, self._folder / name)
                except FileExistsError:
                    _require_state(self._old / name, state, self._folder / name)

    def _discard(self, lock: IO[bytes]) -> None:
        """Roll back and delete. After an error the draft stays, for the next writer to try again."""
        with suppress(OSError):
            if self._old.exists() and self._plan.exists():  # `old` is made once the plan is written out
                self._roll_back()
            self._plan.unlink(missing_ok=True)
            for part in (self.new, self._old):
                with suppress(FileNotFoundError):
                    _delete_tree(part)
            if sys.platform == "win32":
                lock.close()
            self._lock.unlink()
            self._path.rmdir()


@contextmanager
def draft_in(folder: Path) -> Iterator[Draft]:
    """A new draft for entries of this folder. It is gone when the block ends, published or not."""
    while True:  # until it is locked, a draft looks abandoned, and another writer may clear it away
        draft = Draft(folder / f"{_PREFIX}{os.urandom(8).hex()}")
        PRIVATE.make_folder(draft._path)
        try:
            lock = draft._lock.open("xb")
        except OSError as error:
            with suppress(OSError):
                draft._path.rmdir()
            if isinstance(error, FileNotFoundError):
                continue
            raise
        with lock:
            with suppress(OSError):  # where there are no locks, no other writer gets this one either
                _take(lock, wait=True)
            if draft._lock.exists():
                try:
                    draft.new.mkdir()
                    yield draft
                finally:
                    draft._discard(lock)
                return


def clear_leftovers(folder: Path) -> None:
    """Roll back and delete the drafts that this user's killed runs left in a folder."""
    try:
        names = [name for name in os.listdir(folder) if name.startswith(_PREFIX) and _NAME.fullmatch(name)]
    except OSError:
        return
    for draft in (Draft(folder / name) for name in names):
        with suppress(OSError):
            status = os.lstat(draft._path)
            if not (stat.S_ISDIR(status.st_mode) and is_own(status)):
                continue
            if not draft._lock.exists():
                draft._path.rmdir()
                continue
            if sys.platform == "win32":  # there, a file that is open cannot be deleted
                draft._lock.unlink()
            with draft._lock.open("ab") as lock:
                _take(lock, wait=False)
                draft._discard(lock)


def write_whole(
    path: Path, data: bytes, permissions: Permissions | None = None, *, replacing: Mapping[str, str] | None = None
) -> None:
    """Write one file, in place of any that is there, or only of what `replacing` allows as in `Draft.publish`.

    Without `permissions` it gets those of the umask.
    """
    clear_leftovers(path.parent)
    with draft_in(path.parent) as draft:
        with open(written := draft.new / path.name, "xb") as file:
            file.write(data)
            flush_to_disk(file)
        if permissions:
            permissions.give_to(written)
        if replacing is None:
            os.replace(written, path)
        else:
            draft.publish([path.name], replacing)


def cannot_write(target: Path, error: OSError) -> InputError:
    """What to tell the user when output that they asked for could not be written."""
    reason = error.strerror if isinstance(error, _TakenError) else reason_for(error)
    if getattr(error, "winerror", None) in _MAY_BE_OPEN:
        reason = f"{str(reason).rstrip('.')}. If another program has it open, close it there"
    return InputError(f"Cannot write {target}: {reason}.")


def flush_to_disk(file: IO[bytes] | IO[str]) -> None:
    """Return once all that was written is on the disk."""
    file.flush()
    os.fsync(file.fileno())


def entries_below(folder: str | Path, prefix: str = "") -> Iterator[tuple[str, os.DirEntry[str]]]:
    """Everything below a folder, in a fixed order, each with its relative path. Links are not followed."""
    with os.scandir(reachable(folder)) as found:
        entries = sorted(found, key=lambda entry: entry.name)
    for entry in entries:
        yield prefix + entry.name, entry
        if entry.is_dir(follow_symlinks=False):
            yield from entries_below(entry.path, f"{prefix}{entry.name}/")


def state_of(path: Path) -> str:
    """A token that changes when a file, or anything in a folder, is written, but not when `path` is renamed.

    It is empty if nothing is there.
    """
    try:
        top = os.lstat(path)
    except FileNotFoundError:
        return ""
    if not stat.S_ISDIR(top.st_mode):
        return f"{top.st_size} {top.st_mtime_ns}"
    digest = hashlib.sha256()
    for name, entry in entries_below(path):
        status = entry.stat(follow_symlinks=False)
        digest.update(os.fsencode(f"{name}\0{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}\0"))
    return digest.hexdigest()


def _delete_tree(folder: Path) -> None:
    if sys.platform == "win32":  # there, the copy of a read-only picture cannot be deleted as it is
        for _, entry in entries_below(folder):
            if entry.is_file(follow_symlinks=False) and not os.access(entry.path, os.W_OK):
                os.chmod(entry.path, stat.S_IWRITE)
    shutil.rmtree(folder)


def _require_state(path: Path, state: str, known_as: Path) -> None:
    if state_of(path) not in (state, ""):
        raise _TakenError(known_as, "was changed")


def _move(source: Path, target: Path) -> None:
    """Rename, but never over something else."""
    try:
        os.link(source, target)  # unlike a rename, this fails if the name is taken
    except OSError:  # which it also does for a folder, or on a file system such as FAT
        if os.path.lexists(target):
            raise _TakenError(target, "appeared") from None
        os.rename(source, target)
    else:
        source.unlink()


def _take(lock: IO[bytes], *, wait: bool) -> None:
    # filelock would do, but importing it takes longer than a small export.
    if sys.platform != "win32":
        import fcntl

        fcntl.flock(lock, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
