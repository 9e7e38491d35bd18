"""What a running server has: the collection, the threads that work on it, and the uploads."""

import os
import threading
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from pixkin.collection import Collection
from pixkin.errors import BusyError
from pixkin.progress import Progress
from pixkin.results import IndexReport, Info
from pixkin.text import printable
from pixkin.web.audit_replies import Runs
from pixkin.web.jobs import Activity, Job, SlowReads
from pixkin.web.packages import Packages
from pixkin.web.uploads import Uploads
from pixkin.web.word_model import WordModelJob

_PAUSE = 0.3  # seconds between two looks at whether there is something to learn
_PAUSE_AFTER_ERROR = 3
_PAUSE_AFTER_FAILED_SCAN = 60  # a full disk is not mended in a moment, and every try reads the new files again


@dataclass(frozen=True)
class Status:
    """`revision` rises whenever the collection changes. `learning` is true while predictions lag behind labels.

    `change` is the number of the latest entry of the history, or 0. `files` rises whenever files come, go or change.
    `started` is when this server did: another has none of its uploads.

    `words` is whether texts can be read. `adding` is the progress of adding that model, and `tries` counts its starts.
    `images` counts files. `tiled` is whether any is indexed in `tiles`, and `noun` is what the lists then count.
    `problems` counts those of /api/problems by kind, and `failed` the files among them.
    """

    name: str
    images: int
    failed: int
    revision: int
    indexing: Activity | None
    learning: bool
    error: str | None
    change: int
    files: int
    started: datetime
    words: bool
    adding: Activity | None
    tries: int
    tiled: bool
    tiles: int
    noun: str
    problems: dict[str, int]


class Service:
    """Serves an existing collection, which it opens once more in the background mode. Call `close` at the end."""

    def __init__(self, collection: Collection) -> None:
        self.collection = Collection(collection.path, collection.descriptor, background=True)
        self.uploads, self._started = Uploads(), datetime.now().astimezone()
        self.packages = Packages()
        self.audits = Runs()
        self._stopped = threading.Event()
        self._indexing = Job[IndexReport](self._stopped)
        self._learning = Job[None](self._stopped)
        self.words = WordModelJob(self.collection, self._stopped)
        self.reads = SlowReads(self._stopped)
        self.replies: dict[str, object] = {}  # of the latest writes, by their keys: see repeats.py
        self._state = self._read_state()
        self._watching = Job[None](self._stopped)
        self._learner = threading.Thread(target=self._keep_learning, daemon=True)
        self._learner.start()

    def close(self) -> None:
        """Stop the threads, without waiting long for one that is deep in a step."""
        self._stopped.set()
        for worker in (self._indexing, self._watching, self.words.job, self.reads, self._learner):
            worker.join(2)
        self.collection.close()

    def index(self, folders: Sequence[str | os.PathLike[str]] = (), workers: int | None = None) -> None:
        """Start indexing, unless that is going on."""
        if self.words.is_writing:
            raise BusyError("The folders cannot be scanned while the model for words is added. Wait, or pause that.")
        self._indexing.start(lambda progress: self.collection.index(folders, workers=workers, progress=progress))

    def watch(self, folders: Sequence[str | os.PathLike[str]] = (), workers: int | None = None) -> None:
        """Start indexing `folders`, and then whatever changes. Its scans show as indexing, as those of `index` do."""
        indexing, left = self._indexing, list(folders)

        def follow(progress: Progress) -> IndexReport:
            for _ in self.collection.watch(
                left, index_first=False, stop=self._stopped, workers=workers, progress=progress
            ):
                indexing.activity = indexing.error = None
                left.clear()
            return IndexReport()

        def keep_following(_: Progress) -> None:
            indexing.run(follow)
            while not self._stopped.wait(_PAUSE_AFTER_FAILED_SCAN):
                indexing.run(follow)

        if folders:
            indexing.activity = Activity("Starting")
        if folders or os.access(self.collection.path, os.W_OK):  # a read-only collection is served as it is
            self._watching.start(keep_following)

    def status(self) -> Status:
        """The collection's size, and what is going on in the background."""
        indexing = self._indexing.activity
        adding, is_own = self.words.job.activity, self.words.is_writing
        if not (indexing or is_own) and self.collection.is_being_indexed and not self.words.is_writing:
            indexing = self._indexing.activity or Activity("Another pixkin is indexing")
        if self.collection.revision != self._state[0].revision:
            self._state = self._read_state()
        (info, noun, problems), error = self._state, self._indexing.error or self._learning.error
        name = printable(", ".join(folder.name for folder in info.folders[:3]))
        learning = self.collection.needs_refresh and not self._learning.error
        files = self.collection.file_revision
        change = next((entry.id for entry in self.collection.history(limit=1)), 0)
        return Status(
            name,
            info.images,
            problems.get("file", 0),
            info.revision,
            indexing,
            learning,
            error and printable(error),
            change,
            files,
            self._started,
            self.collection.reads_text,
            adding,
            self.words.tries,
            noun != "picture",
            info.tiles,
            noun,
            problems,
        )

    def _read_state(self) -> tuple[Info, str, dict[str, int]]:
        info, noun = self.collection.info(), "picture"
        if self.collection.has_tiles:
            listed = self.collection.pictures(sort="id", limit=0, distinct=True).total
            noun = "tile" if info.tiles == listed else "tile or picture"
        return info, noun, dict(Counter(problem.kind for problem in self.collection.problems()))

    def _keep_learning(self) -> None:
        """Runs until `close`, whatever goes wrong. While indexing, it rests as long as it worked."""
        pause = 0.0
        while not self._stopped.wait(pause):
            began = time.monotonic()
            self._learning.run(self.collection.refresh)
            worked = time.monotonic() - began if self._indexing.activity else 0
            pause = max(worked, _PAUSE_AFTER_ERROR if self._learning.error else _PAUSE)
