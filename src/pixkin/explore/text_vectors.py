"""The vectors of texts, kept in the user's cache folder, so that a text is put through the model only once.

Each descriptor's fingerprint has one file. It holds hashes in place of the texts, and only its owner can read it,
since some of them are the user's class names.
"""

import functools
import hashlib
import io
import threading
import zipfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import platformdirs

from pixkin.arrays import Floats
from pixkin.descriptors.protocol import fingerprint, size_of
from pixkin.drafts import write_whole
from pixkin.errors import InputError, ModelError
from pixkin.factors.projection import unit
from pixkin.permissions import PRIVATE
from pixkin.progress import Progress

_STAGE = "Reading words"
_lock = threading.Lock()


def text_vectors(descriptor: Any, texts: Sequence[str], progress: Progress) -> Floats:
    """A unit vector for each text, or zeros for one that the model refuses.

    Raises ModelError if the model is needed and cannot be loaded, or would have to be downloaded.
    """
    path = platformdirs.user_cache_path("pixkin", appauthor=False) / "texts" / f"{fingerprint(descriptor)}.npz"
    keys = list(map(_key, texts))
    with _lock:
        known = _known(path, size_of(descriptor))
        if new := {key: text for key, text in zip(keys, texts, strict=True) if key not in known}:
            if hasattr(descriptor, "bytes_to_download") and descriptor.bytes_to_download():
                raise ModelError(f"{descriptor.name} has not been downloaded.")
            for done, (key, text) in enumerate(new.items()):
                progress(_STAGE, done, len(new))
                known[key] = _read(descriptor, text)
            _store(path, known)
            progress(_STAGE, len(new), len(new))
        return np.array([known[key] for key in keys])


def _key(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:16]


def _read(descriptor: Any, text: str) -> Floats:
    size = size_of(descriptor)
    with suppress(InputError):
        vectors = np.asarray(descriptor.describe_text([text]), np.float32)
        if vectors.shape != (1, size) or not np.isfinite(vectors).all():
            raise ModelError(f"The descriptor {descriptor.name} must give {size} finite values for each text.")
        vector: Floats = unit(vectors)[0]
        return vector
    return np.zeros(size, np.float32)


@functools.lru_cache(maxsize=4)
def _known(path: Path, size: int) -> dict[str, Floats]:
    """What the file holds, or nothing if it is absent or damaged. New vectors are added to this very dictionary."""
    with suppress(OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile), open(path, "rb") as file:
        stored = np.load(file)
        return dict(zip(stored["keys"].tolist(), stored["vectors"].reshape(-1, size), strict=True))
    return {}


def _store(path: Path, known: dict[str, Floats]) -> None:
    """If the folder cannot be written to, the vectors last as long as the program."""
    np.savez(data := io.BytesIO(), keys=list(known), vectors=list(known.values()))
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        write_whole(path, data.getvalue(), PRIVATE)
