"""Adding the model that reads text to a collection that is being served."""

import os
import threading
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

import pixkin
from pixkin.collection import Collection
from pixkin.errors import BusyError, InputError, StaleError, install_hint
from pixkin.progress import Progress
from pixkin.results import WordNeeds
from pixkin.text import printable
from pixkin.web.jobs import Activity, Job

_WAITING = "Waiting for a scan of the folders to end"
_PAUSE = 0.3  # seconds between two looks at whether it has


@dataclass(frozen=True)
class WordModel:
    """Whether the collection is `ready` for words, and if not, what it takes to add the model.

    `described` pictures are done from an earlier try, and `left` take about `seconds`, besides the download. An
    `obstacle` says why it cannot be added now, and `error` why the last try failed.
    """

    ready: bool
    download_bytes: int = 0
    described: int = 0
    left: int = 0
    seconds: float = 0
    obstacle: str | None = None
    working: Activity | None = None
    error: str | None = None


class _Paused(Exception):
    """Ends the job at its next report of progress. What it has downloaded and described stays."""


class WordModelJob:
    """Downloads the model and describes every picture with it, while the old descriptor goes on answering."""

    def __init__(self, collection: Collection, stopped: threading.Event) -> None:
        self._collection, self._stopped = collection, stopped
        self._paused = threading.Event()
        self.job = Job[None](stopped)
        self.tries = 0
        self.is_writing = False
        """Whether it is this job that holds the collection, so that no scan can run."""

    def state(self) -> WordModel:
        """How things stand. This uses no network."""
        working = self.job.activity  # read first, so that a job that ends meanwhile is not taken for a stopped one
        if (needs := self._collection.word_needs()) is None:
            return WordModel(True, working=working)
        facts = needs.download_bytes, needs.described, needs.left, needs.seconds
        return WordModel(False, *facts, self._obstacle(needs), working, self.job.error and printable(self.job.error))

    def start(self, download_bytes: int | None = None) -> None:
        """Start or resume, unless that is going on or done. `download_bytes` is the most that the user agreed to."""
        if (needs := self._collection.word_needs()) is None:
            return
        if obstacle := self._obstacle(needs):
            raise InputError(obstacle)
        if download_bytes is not None and needs.download_bytes > download_bytes:
            raise StaleError(f"The download is now {needs.download_bytes / 1e6:,.0f} MB, so nothing was started.")
        self._paused.clear()
        self.job.start(lambda progress: self._add(needs, progress))
        self.tries += 1

    def pause(self) -> None:
        """Stop at the next picture, or the next part of the download."""
        self._paused.set()

    def _obstacle(self, needs: WordNeeds) -> str | None:
        if not os.access(self._collection.path, os.W_OK):
            return "This collection is read-only, so the model cannot be added. Serve a copy that you can write to."
        return None if needs.installed else f"The model needs {install_hint('neural')}"

    def _add(self, needs: WordNeeds, progress: Progress) -> None:
        def report(stage: str, done: int, total: int | None) -> None:
            if self._paused.is_set():
                raise _Paused
            progress(stage, done, total)

        with suppress(_Paused):
            # Trying it on a blank picture downloads it, and scans can go on during that.
            pixkin.describe(np.zeros((64, 64, 3), np.uint8), needs.descriptor, progress=report)
            while not self._changed(needs, report):
                report(_WAITING, 0, None)
                self._stopped.wait(_PAUSE)

    def _changed(self, needs: WordNeeds, progress: Progress) -> bool:
        """False if another writer is in the way."""
        if self._collection.is_being_indexed:
            return False

        def report(stage: str, done: int, total: int | None) -> None:
            self.is_writing = True  # the model is loaded, so every report comes from under the lock
            progress(stage, done, total)

        try:
            progress("Starting", 0, None)
            self._collection.change_descriptor(needs.descriptor, progress=report)
        except BusyError:
            return False
        finally:
            self.is_writing = False
        return True
