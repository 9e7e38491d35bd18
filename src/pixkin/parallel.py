"""Threads across images: results in order, with a bounded look-ahead."""

import os
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from itertools import islice
from typing import Any, TypeVar

from pixkin.errors import InputError

T = TypeVar("T")
R = TypeVar("R")

_TASK_SECONDS = 0.02  # long enough to hide the cost of a task, short enough to share work evenly
_LARGEST_TASK = 64


def worker_count(workers: int | None) -> int:
    """The number of threads to use; None means one for each core that this process may run on."""
    if workers is None:
        return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if workers < 1:
        raise InputError(f"workers must be 1 or more, not {workers}.")
    return workers


def ordered_map(function: Callable[[T], R], items: Iterable[T], workers: int | None) -> Generator[R]:
    """Yield `function(item)` in the order of `items`. Closing the generator stops the work promptly."""
    threads = worker_count(workers)
    if threads == 1:
        yield from map(function, items)
        return
    stopped = threading.Event()

    def run(batch: list[T]) -> tuple[list[R], float]:
        start = time.perf_counter()
        results = [function(item) for item in batch if not stopped.is_set()]
        return results, (time.perf_counter() - start) / len(batch)

    remaining = iter(items)
    pending: deque[Future[tuple[list[R], float]]] = deque()
    size = 1
    pool = ThreadPoolExecutor(threads, thread_name_prefix="pixkin")
    try:
        while True:
            while len(pending) < 4 * threads and (batch := list(islice(remaining, size))):
                pending.append(pool.submit(run, batch))
            if not pending:
                return
            results, seconds = pending.popleft().result()
            size = max(1, min(2 * size, _LARGEST_TASK, int(_TASK_SECONDS / max(seconds, 1e-6))))
            yield from results
    finally:
        stopped.set()
        pool.shutdown(wait=False, cancel_futures=True)


_blas_lock = threading.Lock()
_blas_users: list[Any] = []


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """For work that brings its own threads, which those of the linear algebra library would only fight with."""
    from threadpoolctl import threadpool_limits

    with _blas_lock:  # the limit is global, so the first caller sets it and the last one lifts it
        _blas_users.append(_blas_users[0] if _blas_users else threadpool_limits(1, "blas"))
    try:
        yield
    finally:
        with _blas_lock:
            limits = _blas_users.pop()
            if not _blas_users:
                limits.restore_original_limits()
