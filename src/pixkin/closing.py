"""Closing an object that several threads share, without taking anything from under a call."""

import functools
import inspect
import threading
import traceback
from collections.abc import Callable
from typing import Any, TypeVar

from pixkin.errors import PixkinError

C = TypeVar("C", bound=type)


class Calls:
    """Counts the calls in progress on one object, and puts off its closing until there are none."""

    def __init__(self) -> None:
        self._lock = threading.RLock()  # a signal handler may close
        self._running = 0
        self._put_off: Callable[[], None] | None = None

    def __enter__(self) -> None:
        with self._lock:
            self._running += 1

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._running -= 1
            if self._put_off:
                self.when_idle(self._put_off)

    def when_idle(self, close: Callable[[], None]) -> None:
        """Run `close` now, or else as the last call in progress ends. No call starts while it runs."""
        with self._lock:
            self._put_off = close if self._running else None
            if not self._running:
                close()


def counts_calls(cls: C) -> C:
    """Make every public method and property of a class, and its `len`, run within its attribute `_calls`."""
    for name, member in list(vars(cls).items()):
        if name.startswith("_") and name != "__len__":
            continue
        if inspect.isfunction(member):
            setattr(cls, name, _counted(member))
        elif isinstance(member, property) and member.fget:
            setattr(cls, name, member.getter(_counted(member.fget)))
    return cls


def _counted(method: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(method)
    def call(self: Any, *arguments: Any, **options: Any) -> Any:
        with self._calls:
            try:
                return method(self, *arguments, **options)
            except PixkinError as error:
                # The variables in its traceback would keep files mapped for as long as the caller holds the error.
                traceback.clear_frames(error.__traceback__)
                raise

    return call
