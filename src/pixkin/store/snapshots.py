"""Immutable, memory-mapped files of fitted state, which can be rebuilt from the catalog.

The state is a dataclass whose fields are arrays, numbers, text, dicts of arrays, or other such dataclasses. A file
holds only the arrays' bytes. Their layout and checksum are the file's *manifest*, which is stored in the catalog and
is the one pointer to the file in use.
"""

import contextlib
import dataclasses
import json
import math
import mmap
import os
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Generic, TypeAlias, TypeVar

import numpy as np

from pixkin.arrays import Array
from pixkin.drafts import flush_to_disk
from pixkin.permissions import open_privately
from pixkin.store.database import Database

T = TypeVar("T")
Arrays: TypeAlias = dict[str, Array]

_ALIGNMENT = 64  # a cache line, and the width of the widest vector registers
_ALWAYS_VERIFIED_BYTES = 8 << 20  # a checksum of this much takes a few milliseconds


@dataclass(frozen=True)
class Manifest:
    """`arrays` gives each one's type, shape and offset. `made_from` names what the state was fitted to."""

    file: str
    size: int
    mtime: int
    crc: int
    arrays: dict[str, Any]
    made_from: str


@dataclass(frozen=True)
class Snapshot(Generic[T]):
    """One kind of fitted state, such as a space or the model, of which a collection stores one at a time.

    Raise `version` when the state's fields or its fit change: a stored one is then fitted again.
    """

    name: str
    state: type[T]
    version: int

    def write(self, database: Database, state: T, made_from: str) -> Manifest:
        """Write and sync a new file. It comes into use with `switch_to`."""
        path = database.folder / f"{self.name}-{os.urandom(6).hex()}.snapshot"
        layout, checksum = {}, 0
        with database.plain_errors():
            try:
                with open(path, "xb", opener=open_privately) as file:
                    for name, array in flattened(state, "").items():
                        layout[name] = [array.dtype.str, array.shape, file.tell()]
                        for part in (np.ascontiguousarray(array).ravel().data, bytes(-array.nbytes % _ALIGNMENT)):
                            file.write(part)
                            checksum = zlib.crc32(part, checksum)
                    flush_to_disk(file)
                database.permissions().give_to(path)
            except BaseException:
                path.unlink(missing_ok=True)
                raise
            status = path.stat()
        return Manifest(path.name, status.st_size, status.st_mtime_ns, checksum, layout, f"{self.version} {made_from}")

    def switch_to(self, database: Database, manifest: Manifest | None) -> None:
        """Make this the file in use. With None, there is none."""
        with database.transaction():
            database.rows("DELETE FROM snapshots WHERE name = ?", self.name)
            if manifest:
                database.rows("INSERT INTO snapshots VALUES (?, ?)", self.name, json.dumps(vars(manifest)))

    def load(self, database: Database, made_from: str) -> tuple[str, T] | None:
        """The name and the state of the file in use, if it is sound and was fitted to `made_from`."""
        with database.transaction(write=False):  # so that no writer replaces the file meanwhile
            manifest = self._manifest(database)
            if manifest is None or manifest.made_from != f"{self.version} {made_from}":
                return None
            arrays = _mapped(database, manifest, verify=False)
        return None if arrays is None else (manifest.file, _restored(self.state, arrays, ""))

    def is_damaged(self, database: Database) -> bool:
        """Whether there should be a file, and it is gone or fails its checksum."""
        with database.transaction(write=False):
            manifest = self._manifest(database)
            return manifest is not None and _mapped(database, manifest, verify=True) is None

    def sweep(self, database: Database) -> None:
        """Delete the files of this kind that are no longer in use. The caller holds that kind's lock."""
        manifest = self._manifest(database)
        for path in database.folder.glob(f"{self.name}-*.snapshot"):
            if manifest is None or path.name != manifest.file:
                with contextlib.suppress(OSError):  # Windows keeps a mapped file; a later sweep takes it
                    path.unlink()

    def _manifest(self, database: Database) -> Manifest | None:
        stored = database.value("SELECT manifest FROM snapshots WHERE name = ?", self.name)
        return Manifest(**json.loads(stored)) if stored else None


def drop_all(database: Database) -> None:
    """Take every snapshot out of use, since descriptors that they were fitted to have been replaced or deleted."""
    database.rows("DELETE FROM snapshots")


def _mapped(database: Database, manifest: Manifest, *, verify: bool) -> Arrays | None:
    """None if the file is gone or damaged. A large one is read through only to `verify`, or if it was touched."""
    try:
        with open(database.folder / os.path.basename(manifest.file), "rb") as file:
            status = os.fstat(file.fileno())
            if status.st_size != manifest.size:
                return None
            # A private mapping, since Numba would compile its kernels again for read-only arrays.
            mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY)
    except OSError:
        return None
    suspect = verify or status.st_size <= _ALWAYS_VERIFIED_BYTES or status.st_mtime_ns != manifest.mtime
    if suspect and zlib.crc32(mapped) != manifest.crc:
        return None
    return {
        name: np.frombuffer(mapped, dtype, math.prod(shape), offset).reshape(shape)
        for name, (dtype, shape, offset) in manifest.arrays.items()
    }


def flattened(value: Any, name: str) -> Arrays:
    """Every array in a state, under a name such as `.projection.centre`."""
    if dataclasses.is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if not isinstance(value, Mapping):
        return {name: np.asarray(value)}
    return {key: array for part in value for key, array in flattened(value[part], f"{name}.{part}").items()}


def _restored(kind: Any, arrays: Arrays, name: str) -> Any:
    """The reverse of `flattened`, for a value of the type `kind`."""
    if name in arrays:
        return arrays[name] if arrays[name].ndim else arrays[name].item()
    if isinstance(kind, type) and dataclasses.is_dataclass(kind):
        return kind(*(_restored(field.type, arrays, f"{name}.{field.name}") for field in dataclasses.fields(kind)))
    return {key.removeprefix(f"{name}."): array for key, array in arrays.items() if key.startswith(f"{name}.")}
