"""Having files read by threads, or by an executor whose workers may be other processes, on other machines."""

import ctypes
import functools
import os
import platform
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from concurrent.futures import BrokenExecutor, Executor
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from pixkin import checks
from pixkin.descriptors.naming import get_descriptor, has_own_name
from pixkin.descriptors.protocol import Descriptor, fingerprint
from pixkin.errors import InputError, WorkerError
from pixkin.images.decode import DECODER_VERSION
from pixkin.images.pending import Bands
from pixkin.indexing.children import CRASHED, KILLED, Children
from pixkin.indexing.crashes import noting
from pixkin.indexing.dask_cluster import dask_executor
from pixkin.indexing.reading import Known, Reading, read_file
from pixkin.indexing.scanning import Job
from pixkin.parallel import ordered_map, worker_count
from pixkin.paths import as_path, reachable, stamp_of
from pixkin.store.database import Database

Task: TypeAlias = tuple[bytes, Known, Bands]

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_MOST_KNOWN_SENT = 200  # hashes that travel with one file; past that, it is cheaper to describe it again


class Workforce(NamedTuple):
    """Who reads the files: so many threads, or an `executor` that has about that many."""

    workers: int | None = None
    executor: Executor | None = None


@contextmanager
def hired(workers: int | None, executor: Executor | None, scheduler: str | None) -> Iterator[Workforce]:
    """The workforce that the arguments of `index` ask for. A Dask cluster is connected to while it is in use."""
    count = worker_count(workers)
    if executor is not None and not callable(getattr(executor, "submit", None)):
        raise checks.refusal("executor", "a concurrent.futures.Executor", executor)
    if scheduler is None:
        yield Workforce(count, executor)
    elif executor is None:
        with dask_executor(checks.text("scheduler", scheduler)) as cluster:
            yield Workforce(*cluster)
    else:
        raise InputError("Give an executor or a scheduler, not both.")


def _version(descriptor: Descriptor) -> str:
    """What must agree on every machine."""
    return f"{fingerprint(descriptor)}, decoder {DECODER_VERSION}"


@dataclass
class Reader:
    """What a worker runs. A descriptor travels by name where it can, and must come out the same at the far end."""

    descriptors: Sequence[Descriptor]

    def __call__(self, task: Task) -> Reading | None:
        return read_file(task[0], self.descriptors, task[1], task[2])

    def __reduce__(self) -> tuple[object, ...]:
        sent = [
            (each.name if has_own_name(each) else each, getattr(each, "device", "cpu")) for each in self.descriptors
        ]
        return _Arrived, (sent, [_version(each) for each in self.descriptors])


class _Arrived:
    """Checks at its first call, not as it is unpickled, so that a refusal comes back as an ordinary error."""

    def __init__(self, sent: list[tuple[str | Descriptor, str]], fingerprints: list[str]) -> None:
        self._sent, self._fingerprints = sent, fingerprints
        self._reader: Reader | None = None

    def __call__(self, task: Task) -> Reading | None:
        if self._reader is None:
            descriptors = [get_descriptor(*each) for each in self._sent]
            for descriptor, wanted in zip(descriptors, self._fingerprints, strict=True):
                if _version(descriptor) != wanted:
                    raise WorkerError(
                        f"A worker's {descriptor.name} has the fingerprint {_version(descriptor)}, not {wanted}. "
                        "Install the same pixkin, and the same weights, on every machine."
                    )
            self._reader = Reader(descriptors)
            _keep_freed_memory()
        try:
            return self._reader(task)
        except Exception as error:
            failure = f"A worker failed on {as_path(task[0])}: {error!r}"
        raise WorkerError(failure)  # with no chain: Dask waits for ever on an error that it cannot pickle


@functools.cache
def _keep_freed_memory() -> None:
    """Let a Dask worker reuse the memory that it frees.

    Dask tells glibc to return freed memory at once, so a worker would spend a quarter of its time getting each file's
    buffers back from the system. This sets the limits that glibc reaches by itself in any other process.
    """
    if "MALLOC_TRIM_THRESHOLD_" in os.environ and platform.libc_ver()[0] == "glibc":
        for option, size in ((_M_MMAP_THRESHOLD, 32 << 20), (_M_TRIM_THRESHOLD, 64 << 20)):
            ctypes.CDLL(None).mallopt(option, size)


def readings(
    jobs: Sequence[Job],
    descriptors: Sequence[Descriptor],
    known: Mapping[int, Known],
    workforce: Workforce,
    database: Database,
    bands: Bands,
) -> Generator[tuple[Job, Reading | None]]:
    """Each job with its reading, in order. `known` goes by the size of a file."""

    def task(job: Job, sent: bool) -> Task:
        same_size = known.get(job.stamp.size, {})
        return job.path, {} if sent and len(same_size) > _MOST_KNOWN_SENT else same_size, bands

    if workforce.executor is None:
        return _read_here(jobs, task, descriptors, worker_count(workforce.workers), database)
    return _read_by_executor(jobs, task, descriptors, workforce)


def _read_here(
    jobs: Sequence[Job],
    task: Callable[[Job, bool], Task],
    descriptors: Sequence[Descriptor],
    threads: int,
    database: Database,
) -> Generator[tuple[Job, Reading | None]]:
    """Read on threads, and in child processes what may crash. `crashes` explains when."""
    with noting(database, threads) as note, closing(Children(descriptors)) as children:
        checked = {job.path: children(task(job, True)) for job in jobs if note.suspects(job.path)}
        apart = note.dead_runs > 1 or any(reading is CRASHED for reading in checked.values())
        reader = children if apart else Reader(descriptors)

        def read(work: Task) -> Reading | None:
            return checked[work[0]] if work[0] in checked else note.during(work[0], reader, work)

        with closing(ordered_map(read, (task(job, apart) for job in jobs), threads)) as results:
            for job, reading in zip(jobs, results, strict=True):
                if reading is KILLED:  # it will be tried again, and must not take that run with it
                    note.still_suspected.append(job.path)
                yield job, reading


def _read_by_executor(
    jobs: Sequence[Job], task: Callable[[Job, bool], Task], descriptors: Sequence[Descriptor], workforce: Workforce
) -> Generator[tuple[Job, Reading | None]]:
    tasks = (task(job, True) for job in jobs)
    crashed = Reading(problem="it crashed the worker that read it")
    try:
        with closing(
            ordered_map(Reader(descriptors), tasks, workforce.workers, workforce.executor, lambda _: crashed)
        ) as results:
            for job, reading in zip(jobs, results, strict=True):
                if _seen_otherwise(job, reading):
                    raise WorkerError(
                        f"A worker cannot see {as_path(job.path)} as this machine does. Every worker needs the "
                        "folder, readable and at the same path."
                    )
                yield job, reading
    except BrokenExecutor as error:
        raise WorkerError("The executor broke down. What was finished is kept; index again to go on.") from error


def _seen_otherwise(job: Job, reading: Reading | None) -> bool:
    """Whether the worker missed a file, or found another one, though it is here and as it was."""
    if reading and not reading.unreachable and reading.size in (0, job.stamp.size):
        return False
    try:
        with open(reachable(job.path), "rb") as file:
            file.read(1)
            now = stamp_of(os.fstat(file.fileno()))
            return (now.size, now.mtime) == (job.stamp.size, job.stamp.mtime)
    except OSError:
        return False
