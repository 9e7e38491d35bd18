"""Threads across images: results in order, with a bounded look-ahead."""

import os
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


_blas_lock = threading.Lock()
_blas_users: list[Any] = []


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Limit BLAS to one thread, around work that already keeps every core busy with threads of its own."""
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
