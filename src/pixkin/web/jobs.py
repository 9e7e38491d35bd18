"""Slow work on threads of its own, so that no request waits for it."""

import logging
import threading
import time
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar, cast

from pixkin.errors import NotReadyError, PixkinError
from pixkin.progress import Progress

T = TypeVar("T")

_PATIENCE = 0.5  # seconds that a request waits for a job, before it says how far that has got
_KEPT = 90  # seconds that a result waits for its client: a hidden tab's timers may run only once a minute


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


class Working(Exception):
    """A slow read is not done yet. The client is told how far it has got, and asks again."""

    def __init__(self, activity: Activity) -> None:
        self.activity = activity


class SlowReads:
    """Slow reads as jobs, which clients ask after until they are done.

    Each *lane* runs one job at a time, so that requests cannot pile up: the others start only if they are still asked
    for when their turn comes. A *ticket* names one read. Its result goes to that ticket alone, and once, so it is
    never older than the question.
    """

    def __init__(self, stopped: threading.Event) -> None:
        self._stopped, self._lock = stopped, threading.Lock()
        self._lanes: dict[str, Job[Any]] = {}
        self._tickets: dict[Hashable, tuple[Job[Any], float]] = {}

    def ask(self, lane: str, ticket: Hashable, work: Callable[[Progress], T]) -> T:
        """The result of `work`, or its error. Raises Working if that takes more than a moment."""
        job, own = self._job(lane, ticket, work)
        if not own:
            job.join(_PATIENCE)
            job, own = self._job(lane, ticket, work)
        if not own:
            raise Working(job.activity or Activity("Starting"))
        job.join(_PATIENCE)
        if activity := job.activity:
            raise Working(activity)
        with self._lock:
            self._tickets.pop(ticket, None)
        if job.result is None:
            raise NotReadyError(job.error or "The server is stopping.")
        value, error = job.result
        if error:
            raise error
        return cast(T, value)

    def join(self, seconds: float) -> None:
        """Wait this long at most for each job to end."""
        for job in list(self._lanes.values()):
            job.join(seconds)

    def _job(self, lane: str, ticket: Hashable, work: Callable[[Progress], T]) -> tuple[Job[Any], bool]:
        """The ticket's job, which is started if the lane is free, or else the one ahead of it; and which it is."""

        def outcome(progress: Progress) -> tuple[T | None, PixkinError | None]:
            try:
                return work(progress), None
            except PixkinError as error:  # a refusal is the client's business, and is not logged
                return None, error

        with self._lock:
            now = time.monotonic()
            self._tickets = {
                key: (job, asked) for key, (job, asked) in self._tickets.items() if job.activity or now - asked < _KEPT
            }
            if ticket in self._tickets:
                job = self._tickets[ticket][0]
            elif (ahead := self._lanes.get(lane)) and ahead.activity:
                return ahead, False
            else:
                job = self._lanes[lane] = Job[Any](self._stopped)
                job.start(outcome)
            self._tickets[ticket] = job, now
            return job, True
