"""Slow work on threads of its own, so that no request waits for it."""

import logging
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

from pixkin.errors import PixkinError
from pixkin.progress import Progress

T = TypeVar("T")


@dataclass(frozen=True)
class Activity:
    """How far a job has got."""

    stage: str
    done: int = 0
    total: int | None = None


class _Stopped(Exception):
    """Ends a job at its next report of progress."""


class Job(Generic[T]):
    """One piece of work at a time. `activity` is None while it is idle; `result` or `error` is then the last one's."""

    def __init__(self, stopped: threading.Event) -> None:
        self._stopped, self._lock = stopped, threading.Lock()
        self._thread: threading.Thread | None = None
        self.activity: Activity | None = None
        self.result: T | None = None
        self.error: str | None = None

    def start(self, work: Callable[[Progress], T]) -> None:
        """Run `work` on a new thread, unless the last piece is still running."""
        with self._lock:
            if self.activity is None:
                self.activity, self.result, self.error = Activity("Starting"), None, None
                self._thread = threading.Thread(target=self.run, args=(work,), daemon=True)
                self._thread.start()

    def run(self, work: Callable[[Progress], T]) -> None:
        """Run `work` on this thread. An error is logged once, and kept."""
        try:
            self.result, self.error = work(self._report), None
        except _Stopped:
            pass
        except Exception as error:
            expected = isinstance(error, PixkinError)
            message = str(error) if expected else f"An unexpected error, {type(error).__name__}: {error}"
            if message != self.error:
                logging.getLogger("pixkin").error("%s", message, exc_info=not expected)
            self.error = message
        finally:
            self.activity = None

    def join(self, seconds: float) -> None:
        """Wait this long at most for the work to end."""
        if self._thread:
            self._thread.join(seconds)

    def _report(self, stage: str, done: int, total: int | None) -> None:
        if self._stopped.is_set():
            raise _Stopped
        self.activity = Activity(stage, done, total)
