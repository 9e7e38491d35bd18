"""Threads across images: results in order, with a bounded look-ahead."""

import functools
import inspect
import os
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import CancelledError, Executor, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from itertools import islice
from typing import Any, TypeVar

from pixkin.checks import whole_number

T = TypeVar("T")
R = TypeVar("R")
C = TypeVar("C", bound=type)

# The seconds that a batch should take, and its most items: enough to hide the cost of submitting it, and few enough
# to share the work evenly.
_LOCAL_TASK, _REMOTE_TASK = (0.02, 64), (0.2, 512)


def worker_count(workers: int | None) -> int:
    """The number of threads to use; None means one for each core that this process may run on."""
    if workers is None:
        return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return whole_number("workers", workers, 1)


def _run_batch(function: Callable[[T], R], batch: list[T]) -> tuple[list[R], float]:
    start = time.perf_counter()
    results = [function(item) for item in batch]
    return results, (time.perf_counter() - start) / len(batch)


def _killed_its_worker(future: Future[Any]) -> bool:
    return type(future.exception()).__name__ == "KilledWorker"  # by name, to avoid importing Dask


def ordered_map(
    function: Callable[[T], R],
    items: Iterable[T],
    workers: int | None,
    executor: Executor | None = None,
    if_fatal: Callable[[T], R] | None = None,
) -> Generator[R]:
    """Yield `function(item)` in the order of `items`. Closing the generator stops the work promptly.

    The work runs on `workers` threads, or on an `executor` that has about that many. An item that kills its
    worker there gets its result from `if_fatal`.
    """
    threads = worker_count(workers)
    if threads == 1 and executor is None:
        yield from map(function, items)
        return
    stopped = threading.Event()

    def unless_stopped(item: T) -> R:
        if stopped.is_set():
            raise CancelledError
        return function(item)

    pool = executor or ThreadPoolExecutor(threads, thread_name_prefix="pixkin")
    work, (task_seconds, largest) = (function, _REMOTE_TASK) if executor else (unless_stopped, _LOCAL_TASK)
    remaining, size = iter(items), 1
    pending: deque[tuple[list[T], Future[tuple[list[R], float]]]] = deque()
    try:
        while True:
            while len(pending) < 4 * threads and (batch := list(islice(remaining, size))):
                pending.append((batch, pool.submit(_run_batch, work, batch)))
            if not pending:
                return
            batch, future = pending.popleft()
            if if_fatal and _killed_its_worker(future):
                # Run each item of the batch alone, to find which one killed the worker.
                wait([other for _, other in pending])
                for item in batch:
                    alone = pool.submit(_run_batch, work, [item])
                    yield if_fatal(item) if _killed_its_worker(alone) else alone.result()[0][0]
                continue
            results, seconds = future.result()
            size = max(1, min(2 * size, largest, int(task_seconds / max(seconds, 1e-6))))
            yield from results
    finally:
        stopped.set()
        for _, future in pending:
            future.cancel()
        if executor is None:
            pool.shutdown(wait=False)


# Each of these modules brings a BLAS of its own, and the last two are imported late.
_BLAS_MODULES = ("numpy", "scipy.linalg._fblas", "cv2")

_blas_lock = threading.RLock()  # a signal handler may close a collection
_blas_users = 0
_blas_limits: dict[Any, Any] = {}


@functools.cache
def _blas_libraries(modules: tuple[str, ...]) -> Any:
    """Those that are loaded along with these modules. Looking for them takes milliseconds."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


@contextmanager
def _in_control() -> Iterator[None]:
    """Let this thread change OpenBLAS's limit. threadpoolctl would silently ignore all threads but the first to try."""
    from threadpoolctl import OpenBLASController

    OpenBLASController.clear_controlling_thread(force=True)
    try:
        yield
    finally:
        OpenBLASController.clear_controlling_thread()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Limit BLAS to one thread for the time being. It reaches only what is loaded, so import SciPy before entering.

    BLAS threads spin while they wait for each other, which on a busy machine multiplies the time of any work. Large
    products are spread over `ordered_map` instead, whose threads sleep.
    """
    global _blas_users
    libraries = _blas_libraries(tuple(name for name in _BLAS_MODULES if name in sys.modules))
    try:
        with _blas_lock:  # the limit is global, so the first caller sets it and the last one lifts it
            _blas_users += 1
            if libraries not in _blas_limits:
                with _in_control():
                    _blas_limits[libraries] = libraries.limit(limits=1)
        yield
    finally:
        with _blas_lock:
            _blas_users -= 1
            while _blas_limits and not _blas_users:
                with _in_control():
                    _blas_limits.popitem()[1].restore_original_limits()


def on_one_blas_thread(cls: C) -> C:
    """Make every public method of a class run within `one_blas_thread`."""
    for name, member in list(vars(cls).items()):
        if inspect.isfunction(member) and not name.startswith("_"):
            setattr(cls, name, one_blas_thread()(member))
    return cls
