"""The system's events about some folders, through watchfiles."""

import logging
import os
import sys
import threading
from collections.abc import Collection, Generator
from typing import Any

_WAIT_MS = 500  # how long `wait` takes when nothing happens
_LONGEST_CAUSE = 200
_STEP_MS = 250  # watchfiles wakes so often, to look for events and for the signal to stop
# watchfiles falls back on polling by itself where the kernel has no inotify. pixkin's own looks do that job.
_NEVER_MS = 86_400_000
# Linux watches each folder singly, so it is given only those that a scan enters. Other systems watch a tree at once.
_RECURSIVE = sys.platform != "linux"


class FolderEvents:
    """`failed` is true while the folders cannot be watched: there are too many, or a name is not valid text."""

    def __init__(self, stop: threading.Event) -> None:
        self._stop = stop
        self._folders: set[bytes] = set()
        self._batches: Generator[set[tuple[Any, str]], None, None] | None = None
        self._stale = self._warned = self.failed = False

    def follow(self, tops: Collection[bytes], folders: set[bytes], anew: bool) -> bool:
        """Listen to these `folders`, which lie in the `tops`. Returns whether events may have been lost meanwhile."""
        import watchfiles

        if folders == self._folders and not (anew or self._stale):
            return False
        self.close()
        self._folders, self._stale = folders, False
        names = [os.fsdecode(path) for path in (folders.intersection(tops) if _RECURSIVE else folders)]
        if not names:
            return False
        batches = watchfiles.watch(
            *names,
            watch_filter=None,
            debounce=_WAIT_MS,
            step=_STEP_MS,
            rust_timeout=_WAIT_MS,
            yield_on_timeout=True,
            stop_event=self._stop,
            recursive=_RECURSIVE,
            force_polling=False,
            poll_delay_ms=_NEVER_MS,
            ignore_permission_denied=False,  # or it would also keep quiet about the limit on watches
        )
        try:
            next(batches, None)  # the watching begins only here
        except FileNotFoundError:  # a folder has just gone, and the next look will not list it
            self._stale = True
        except (OSError, RuntimeError, UnicodeError) as error:
            self._give_up(error)
        else:
            self._batches, self.failed = batches, False
        return True

    def wait(self) -> set[bytes] | None:
        """The paths of what changes within a moment, or None if something changed that cannot be named."""
        if self._batches is None:
            self._stop.wait(_WAIT_MS / 1000)
            return set()
        try:
            paths = {os.fsencode(path) for _, path in next(self._batches, ())}
        except (OSError, RuntimeError) as error:
            self._give_up(error)
            return None
        # A folder that was deleted and made again has the same name, but is no longer watched.
        self._stale |= not (_RECURSIVE or paths.isdisjoint(self._folders))
        return paths

    def close(self) -> None:
        """Stop listening."""
        if self._batches is not None:
            self._batches.close()
        self._batches = None

    def _give_up(self, error: Exception) -> None:
        """Until the folders change. To try again at once could loop: opening a badly named file is an event too."""
        if not self._warned:
            message = "Changes cannot be followed as they happen, so pixkin looks for them at intervals. The cause: %s"
            logging.getLogger("pixkin").warning(message, str(error)[:_LONGEST_CAUSE])
        self.close()
        self.failed = self._warned = True
