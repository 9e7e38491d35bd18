"""A progress bar with rate and time left on a terminal, and an occasional line elsewhere."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

from pixkin.cli.output import say
from pixkin.progress import Progress

_LOG_SECONDS = 10


class _Display:
    def __init__(self) -> None:
        self._terminal = sys.stderr.isatty()
        self._stage, self._first = "", 0
        self._began = time.monotonic()
        self._due = 0.0 if self._terminal else self._began + _LOG_SECONDS
        self._bar: Any = None

    def __call__(self, stage: str, done: int, total: int | None) -> None:
        now = time.monotonic()
        fresh = stage != self._stage
        if fresh:
            self._stage = stage
        if fresh or done <= 1:  # the first step may include compiling, which says nothing of the rate
            self._began, self._first = now, done
        if now < self._due and not (fresh and self._terminal):
            return
        self._due = now + (0.1 if self._terminal else _LOG_SECONDS)
        detail = f"{done:,}" if done else ""
        if total and done > self._first and now > self._began:
            rate = (done - self._first) / (now - self._began)
            detail += f" of {total:,}, {rate:,.0f} a second, {timedelta(seconds=round((total - done) / rate))} left"
        if not self._terminal:
            say(f"{stage} {detail}")
            return
        if self._bar is None:
            from rich.console import Console
            from rich.progress import BarColumn
            from rich.progress import Progress as Bar

            columns = ("{task.description}", BarColumn(24), "{task.fields[detail]}")
            self._bar = Bar(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
            self._bar.start()
        if fresh:
            for task in self._bar.task_ids:
                self._bar.remove_task(task)
            self._bar.add_task(stage, total=total, detail="")
        self._bar.update(self._bar.task_ids[0], completed=done, total=total, detail=detail)

    def close(self) -> None:
        if self._bar:
            self._bar.stop()


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """A callback for the library's `progress`, which draws on stderr until the block ends."""
    display = _Display()
    try:
        yield display
    finally:
        display.close()
