"""Fitting and learning on a thread of their own, so that no request waits for them."""

import logging
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

from pixkin.cache import Cache
from pixkin.errors import PixkinError
from pixkin.learning.model import Model
from pixkin.progress import Progress, silent
from pixkin.search.space import Space
from pixkin.store.catalog import Catalog

_PAUSE = 0.3


@dataclass(frozen=True)
class Activity:
    stage: str
    done: int = 0
    total: int | None = None


class _Stopped(Exception):
    pass


class Job:
    """One piece of work at a time, on a thread. `activity` is None when it is idle."""

    def __init__(self, stopped: threading.Event) -> None:
        self._stopped, self._lock = stopped, threading.Lock()
        self._thread: threading.Thread | None = None
        self.activity: Activity | None = None
        self.error: str | None = None

    def start(self, work: Callable[[Progress], object]) -> None:
        """Does nothing while the last piece is still running."""
        with self._lock:
            if self.activity is None:
                self.activity, self.error = Activity("Starting"), None
                self._thread = threading.Thread(target=self._run, args=(work,), daemon=True)
                self._thread.start()

    def join(self, seconds: float) -> None:
        if self._thread:
            self._thread.join(seconds)

    def _run(self, work: Callable[[Progress], object]) -> None:
        try:
            work(self._report)
        except _Stopped:
            pass
        except Exception as error:
            self.error = str(error) or type(error).__name__
            logging.getLogger("pixkin").error("%s", self.error, exc_info=not isinstance(error, PixkinError))
        finally:
            self.activity = None

    def _report(self, stage: str, done: int, total: int | None) -> None:
        if self._stopped.is_set():
            raise _Stopped
        self.activity = Activity(stage, done, total)


class KeptCache(Cache):
    """Answers at once with the last model, and while a folder is being indexed with the last space too."""

    def __init__(self, catalog: Catalog, indexing: Job, stopped: threading.Event) -> None:
        super().__init__(catalog)
        self._indexing, self._stopped = indexing, stopped
        self._ready_space: Space | None = None
        self._ready_model: Model | None = None
        self._learned: object = None
        self.job = Job(stopped)

    def _taught(self) -> object:
        return [self.catalog.database.setting(key) for key in ("labels", "learning")]

    @property
    def learning(self) -> bool:
        """Whether the model are behind the labels."""
        return self._taught() != self._learned and self.catalog.labels.any()

    def space(self, progress: Progress = silent) -> Space | None:
        return self._ready_space if self._indexing.activity and self._ready_space else super().space(progress)

    def model(self, space: Space, progress: Progress = silent) -> Model | None:
        ready = self._ready_model
        if ready is None or ready.space is space:
            return ready
        if ready.space.shares_snapshot(space):
            self._ready_model = ready = Model(space, ready.arrays)
            return ready
        return None

    def keep(self, progress: Progress) -> None:
        """Runs until the gallery closes. It rests as long as it worked, to leave the cores to indexing."""
        pause = 0.0
        while not self._stopped.wait(pause):
            began, taught = time.monotonic(), self._taught()
            try:
                space = super().space(progress)
                self._ready_space = space.warmed() if space else None
                self._ready_model, self._learned = super().model(space, progress) if space else None, taught
                self.job.error = None
            except PixkinError as error:  # another program may be halfway through a change
                self.job.error = str(error)
            pause = max(_PAUSE, time.monotonic() - began if self._indexing.activity else 0)
