"""Having files read by threads, or by an executor whose workers may be other processes, on other machines."""

import ctypes
import functools
import os
import platform
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import BrokenExecutor, Executor
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import tee
from typing import NamedTuple, TypeAlias, cast

from pixkin import checks
from pixkin.descriptors.naming import get_descriptor, has_own_name
from pixkin.descriptors.protocol import Descriptor, fingerprint
from pixkin.errors import InputError, WorkerError
from pixkin.images.decode import DECODER_VERSION
from pixkin.images.kept_scenes import close_scenes
from pixkin.images.pending import Bands
from pixkin.indexing.children import CRASHED, KILLED, Children
from pixkin.indexing.crashes import FILES_NOTE, TILES_NOTE, noting
from pixkin.indexing.dask_cluster import dask_executor
from pixkin.indexing.reading import Known, Reading, read_file
from pixkin.indexing.scanning import Job
from pixkin.indexing.tile_reading import TileReading, TileTask, describe_run
from pixkin.parallel import ordered_map, worker_count
from pixkin.paths import as_path, reachable, stamp_of
from pixkin.store.database import Database
from pixkin.store.tiles import TileChoice

FileTask: TypeAlias = tuple[bytes, Known, Bands, TileChoice | None]
Task: TypeAlias = FileTask | TileTask
Result: TypeAlias = Reading | TileReading | None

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

    def __call__(self, task: Task) -> Result:
        if isinstance(task, TileTask):
            return describe_run(task, self.descriptors)
        return read_file(task[0], self.descriptors, *task[1:])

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

    def __call__(self, task: Task) -> Result:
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

    tasks = ((job.path, known.get(job.stamp.size, {}), bands, job.tiles) for job in jobs)
    with closing(_results(tasks, descriptors, workforce, database, FILES_NOTE)) as results:
        for job, (_, result) in zip(jobs, results, strict=True):
            reading = cast(Reading | None, result)
            if workforce.executor and _seen_otherwise(job, reading):
                raise _not_seen(job.path)
            yield job, reading


def tile_readings(
    tasks: Iterable[TileTask], descriptors: Sequence[Descriptor], workforce: Workforce, database: Database
) -> Generator[TileReading]:
    """The reading of each run of tiles, in order."""
    try:
        with closing(_results(tasks, descriptors, workforce, database, TILES_NOTE)) as results:
            for task, result in results:
                if isinstance(result, Reading):  # the process that read them died
                    regions, why = cast(TileTask, task).regions, result.problem or ""
                    yield TileReading(problem=why) if result.retry else TileReading(failed=dict.fromkeys(regions, why))
                else:
                    yield cast(TileReading, result)
    finally:
        close_scenes()


def _results(
    tasks: Iterable[Task], descriptors: Sequence[Descriptor], workforce: Workforce, database: Database, note_name: str
) -> Generator[tuple[Task, Result]]:
    if workforce.executor is None:
        return _read_here(tasks, descriptors, worker_count(workforce.workers), database, note_name)
    return _read_by_executor(tasks, descriptors, workforce)


def _to_send(task: Task) -> Task:
    """The task as another process gets it."""
    return task if isinstance(task, TileTask) or len(task[1]) <= _MOST_KNOWN_SENT else (task[0], {}, *task[2:])


def _name(task: Task) -> bytes:
    """What the note of a run knows a task by."""
    return b"%s %d %d" % (task.path, *task.regions[0][:2]) if isinstance(task, TileTask) else task[0]


def _read_here(
    tasks: Iterable[Task], descriptors: Sequence[Descriptor], threads: int, database: Database, note_name: str
) -> Generator[tuple[Task, Result]]:
    """Read on threads, and in child processes what may crash. `crashes` explains when."""
    with noting(database, threads, note_name) as note, closing(Children(descriptors)) as children:
        checked: dict[bytes, Result] = {}
        if note.has_suspects:
            tasks = list(tasks)
            checked = {_name(task): children(_to_send(task)) for task in tasks if note.suspects(_name(task))}
        apart = note.dead_runs > 1 or any(reading is CRASHED for reading in checked.values())
        reader = (lambda task: children(_to_send(task))) if apart else Reader(descriptors)

        def read(task: Task) -> tuple[Task, Result]:
            name = _name(task)
            return task, checked[name] if name in checked else note.during(name, reader, task)

        with closing(ordered_map(read, tasks, threads)) as results:
            for task, result in results:
                if result is KILLED:  # it will be tried again, and must not take that run with it
                    note.still_suspected.append(_name(task))
                yield task, result


def _read_by_executor(
    tasks: Iterable[Task], descriptors: Sequence[Descriptor], workforce: Workforce
) -> Generator[tuple[Task, Result]]:
    tasks, sent = tee(map(_to_send, tasks))
    crashed = Reading(problem="it crashed the worker that read it")
    try:
        with closing(
            ordered_map(Reader(descriptors), sent, workforce.workers, workforce.executor, lambda _: crashed)
        ) as results:
            for result, task in zip(results, tasks, strict=True):
                if isinstance(task, TileTask) and result and result.unreachable and _is_here(*task[:3]):
                    raise _not_seen(task.path)
                yield task, result
    except BrokenExecutor as error:
        raise WorkerError("The executor broke down. What was finished is kept; index again to go on.") from error


def _not_seen(path: bytes) -> WorkerError:
    return WorkerError(
        f"A worker cannot see {as_path(path)} as this machine does. Every worker needs the folder, readable and at "
        "the same path."
    )


def _seen_otherwise(job: Job, reading: Reading | None) -> bool:
    """Whether the worker missed a file, or found another one, though it is here and as it was."""
    if reading and not reading.unreachable and reading.size in (0, job.stamp.size):
        return False
    return _is_here(job.path, job.stamp.size, job.stamp.mtime)


def _is_here(path: bytes, size: int, mtime: int) -> bool:
    try:
        with open(reachable(path), "rb") as file:
            file.read(1)
            now = stamp_of(os.fstat(file.fileno()))
            return (now.size, now.mtime) == (size, mtime)
    except OSError:
        return False
