"""Immutable, memory-mapped files of arrays that can be rebuilt from the catalog.

A file holds only the arrays' bytes. Their layout and checksum are a setting of the catalog, which is also the
one pointer to the current file of each kind.
"""

import contextlib
import math
import mmap
import os
import zlib
from typing import Any, TypeAlias

import numpy as np

from pixkin.store.database import Database

Arrays: TypeAlias = dict[str, np.ndarray[Any, Any]]
Manifest: TypeAlias = dict[str, Any]

_ALIGNMENT = 64
_ALWAYS_VERIFIED_BYTES = 8 << 20


def write(database: Database, kind: str, arrays: Arrays, made: list[Any]) -> Manifest:
    """Write and sync a new file. It comes into use when its manifest is stored as the setting `kind`.

    `made` says what the arrays were made from.
    """
    path = database.folder / f"{kind}-{os.urandom(6).hex()}.snapshot"
    layout, checksum = {}, 0
    with database.plain_errors():
        try:
            with open(path, "xb") as file:
                for name, array in arrays.items():
                    layout[name] = [array.dtype.str, array.shape, file.tell()]
                    for part in (np.ascontiguousarray(array).ravel().data, bytes(-array.nbytes % _ALIGNMENT)):
                        file.write(part)
                        checksum = zlib.crc32(part, checksum)
                file.flush()
                os.fsync(file.fileno())
        except BaseException:
            path.unlink(missing_ok=True)
            raise
        status = path.stat()
    return {
        "file": path.name,
        "size": status.st_size,
        "mtime": status.st_mtime_ns,
        "crc": checksum,
        "arrays": layout,
        "made": made,
    }


def current(database: Database, kind: str, made: list[Any]) -> tuple[str, Arrays] | None:
    """The name and arrays of the snapshot in use, if it is sound and was made from `made`."""
    with database.transaction(write=False):
        manifest = database.setting(kind)
        arrays = read(database, manifest) if manifest and manifest["made"] == made else None
    return None if arrays is None else (manifest["file"], arrays)


def read(database: Database, manifest: Manifest, *, verify: bool = False) -> Arrays | None:
    """The mapped arrays, or None if the file is gone or damaged.

    A large file is read through only if `verify` is set or it has been touched since it was written.
    """
    try:
        with open(database.folder / os.path.basename(manifest["file"]), "rb") as file:
            status = os.fstat(file.fileno())
            if status.st_size != manifest["size"]:
                return None
            # A private mapping, since Numba would compile its kernels again for read-only arrays.
            mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY)
    except OSError:
        return None
    suspect = verify or status.st_size <= _ALWAYS_VERIFIED_BYTES or status.st_mtime_ns != manifest["mtime"]
    if suspect and zlib.crc32(mapped) != manifest["crc"]:
        return None
    return {
        name: np.frombuffer(mapped, dtype, math.prod(shape), offset).reshape(shape)
        for name, (dtype, shape, offset) in manifest["arrays"].items()
    }


def sweep(database: Database, kind: str) -> None:
    """Delete the files of this kind that are no longer in use. The caller holds that kind's lock."""
    current = (database.setting(kind) or {}).get("file")
    for path in database.folder.glob(f"{kind}-*.snapshot"):
        if path.name != current:
            with contextlib.suppress(OSError):  # Windows keeps a mapped file; a later sweep takes it
                path.unlink()
