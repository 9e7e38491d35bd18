"""The format of a model file: a ZIP archive of `model.json` and one `.npy` for each array of the classifier.

Nothing is compressed, so a file cannot unpack to more than its size, and the archive's checksums show damage. A file
may come from anyone. It is read with no pickle, into types that only this code chooses, and is checked before use.
"""

import dataclasses
import io
import json
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np

from pixkin.arrays import Array, Floats, Ints
from pixkin.errors import InputError, reason_for
from pixkin.factors.metrics import METRICS
from pixkin.indexing.updating import checked_bands
from pixkin.learning.classifier import Classifier, Verdicts
from pixkin.paths import reachable
from pixkin.segmentation.tile_size import TileSize, checked_size
from pixkin.store.snapshots import flattened

# Raise it when the fields of `Classifier` or the meaning of any field change. The header may gain optional fields.
VERSION = 1

_KIND, _HEADER, _CLASSIFIER = "pixkin model", "model.json", "classifier"
_DTYPES = {Floats: ("f4", "f8"), Ints: ("i4", "i8")}
_SCALAR_KINDS = {float: "fi", int: "i", str: "U"}
_LONGEST_UNIT_VECTOR = 1.001


@dataclass(frozen=True)
class Header:
    """The names of the `classes`, and how pictures must be described.

    `descriptor` is a name without any path, and `fingerprint` stands for its settings and weights. With `level`, the
    level of deep samples follows its values. `bands` are those to read of a TIFF file, or none for the usual ones.
    `tile` is the common size of the taught pictures, if they had one.
    """

    classes: list[str]
    descriptor: str
    fingerprint: str
    level: bool
    bands: list[int]
    tile: TileSize | None = None


def write(file: IO[bytes], header: Header, classifier: Classifier) -> None:
    """The same model gives the same bytes: a `ZipInfo` bears no time of writing."""
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_HEADER), json.dumps({"kind": _KIND, "version": VERSION, **vars(header)}))
        for name, array in flattened(classifier, _CLASSIFIER).items():
            np.save(buffer := io.BytesIO(), array, allow_pickle=False)
            archive.writestr(zipfile.ZipInfo(f"{name}.npy"), buffer.getvalue())


def read(path: Path) -> tuple[Header, Classifier]:
    """Raises InputError for a file that is unreadable, no model, of another version, or damaged."""
    try:
        with open(reachable(path), "rb") as file:
            start = file.read(64)  # the first entry's name is in there, even if the file was cut short
            if not start.startswith(b"PK") or _HEADER.encode() not in start:
                raise _no_model(path)
            return _unpacked(path, file)
    except OSError as error:
        raise InputError(f"Cannot read the model {path}: {reason_for(error)}. Check the path.") from error


def damaged(path: Path, cause: object) -> InputError:
    """The error for a model file that cannot be trusted."""
    return InputError(f"The model {path} is damaged ({cause}). Copy it again, or run: pixkin export model FILE")


@contextmanager
def blamed(path: Path) -> Iterator[None]:
    """Report what `checked_verdicts` or `checked_numbers` raises as damage to this file."""
    try:
        yield
    except (ValueError, IndexError) as error:
        raise damaged(path, error) from error


def _no_model(path: Path) -> InputError:
    return InputError(f"{path} is not a model of pixkin's. To write one, run: pixkin export model FILE")


def _unpacked(path: Path, file: IO[bytes]) -> tuple[Header, Classifier]:
    try:
        with zipfile.ZipFile(file) as archive:
            _require(all(each.compress_type == zipfile.ZIP_STORED for each in archive.infolist()), "it is compressed")
            header = _header(path, json.loads(archive.read(_HEADER)))

            def array(name: str) -> Array:
                return np.lib.format.read_array(io.BytesIO(archive.read(f"{name}.npy")), allow_pickle=False)

            classifier = _restored(Classifier, _CLASSIFIER, array)
        _check(classifier, len(header.classes))
    except InputError:
        raise
    except Exception as error:  # the readers of ZIP, JSON and .npy raise many kinds for bad bytes
        raise damaged(path, str(error).rstrip(".") or type(error).__name__) from error
    return header, classifier


def _header(path: Path, fields: Any) -> Header:
    if not isinstance(fields, dict) or fields.get("kind") != _KIND:
        raise _no_model(path)
    if (version := fields["version"]) > VERSION:
        raise InputError(f"{path} is a model of version {version}, and this pixkin reads {VERSION}. Upgrade pixkin.")
    _require(version == VERSION, "its version is wrong")
    header = Header(*(fields[field.name] for field in dataclasses.fields(Header) if field.name != "tile"))
    sound = isinstance(header.classes, list) and isinstance(header.level, bool)
    texts = [*header.classes, header.descriptor, header.fingerprint]
    _require(sound and all(isinstance(each, str) for each in texts), "its header is wrong")
    try:
        header = dataclasses.replace(header, bands=checked_bands(header.bands))
    except InputError as error:
        raise damaged(path, "its bands are wrong") from error
    try:
        return dataclasses.replace(header, tile=None if fields.get("tile") is None else checked_size(*fields["tile"]))
    except (InputError, TypeError) as error:
        raise damaged(path, "its tile size is wrong") from error


def _require(condition: object, otherwise: str) -> None:
    if not condition:
        raise ValueError(otherwise)


def _restored(kind: Any, name: str, load: Callable[[str], Array]) -> Any:
    """The reverse of `flattened`, for a value of the type `kind`. Only values of the declared types get through."""
    if isinstance(kind, type) and dataclasses.is_dataclass(kind):
        return kind(*(_restored(field.type, f"{name}.{field.name}", load) for field in dataclasses.fields(kind)))
    array = load(name)
    _require(array.dtype.kind != "f" or np.isfinite(array).all(), f"{name} is not finite")
    if kind in _SCALAR_KINDS:
        _require(not array.ndim and array.dtype.kind in _SCALAR_KINDS[kind], f"{name} has the wrong type")
        return kind(array.item())
    _require(array.ndim and array.size and array.dtype.str[1:] in _DTYPES[kind], f"{name} has the wrong type")
    return array.astype(array.dtype.newbyteorder("="), copy=False)


def _check(classifier: Classifier, classes: int) -> None:
    """Check what a compiled kernel relies on, and what would fail for some pictures only. A trial shows the rest."""
    graph, look, starts = classifier.neighbourhood, classifier.search_projection, classifier.starts
    (size, dimensions), (count, factors), images = look.matrix.shape, classifier.prototypes.shape, len(graph.vectors)
    shapes = (
        (look.centre, (size,)),
        (classifier.learned.centre, (size,)),
        (classifier.learned.matrix, (size, factors)),
        (classifier.intercept, (factors,)),
        (classifier.means, (classes, size)),
        (classifier.weights, (size,)),
        (graph.vectors, (images, dimensions)),
        (graph.classes, (images,)),
        (starts, (starts.size,)),
    )
    fitting = all(array.shape == shape for array, shape in shapes)
    fitting &= (len(graph.values), len(classifier.usual.by_class)) == (images, classes)
    _require(fitting and classifier.taught == classes <= len(starts), "its arrays do not fit together")
    _require(starts[0] == 0 and (np.diff(starts, append=count) > 0).all(), "its classes are out of order")
    _require(classifier.metric in METRICS, "its metric is unknown")
    searched = graph.vectors, look.centre, look.matrix
    _require(all(array.dtype == np.float32 for array in searched), "its search space has the wrong type")
    _require(np.square(graph.vectors, dtype=float).sum(axis=1).max() < _LONGEST_UNIT_VECTOR, "its vectors are too long")
    checked_verdicts(classifier, look.centre[None] + np.float32(1))


def checked_verdicts(classifier: Classifier, values: Floats) -> Verdicts:
    """Classify with a classifier from a file. Raises ValueError if its numbers overflow, as no fitted one's do."""
    with np.errstate(all="ignore"):
        _require(np.isfinite(classifier.search_projection(values)).all(), "its search space overflows")
        found = classifier.judge(values)
    _require(found.confidence.shape == (len(values),) and np.isfinite(found.confidence).all(), "it gives no confidence")
    return found


def checked_numbers(classifier: Classifier, values: Floats, work_out: Callable[[Floats], Floats]) -> Floats:
    """As `checked_verdicts`, for any other numbers that are worked out with such a classifier."""
    with np.errstate(all="ignore"):
        _require(np.isfinite(classifier.search_projection(values)).all(), "its search space overflows")
        found = work_out(values)
    _require(len(found) == len(values) and np.isfinite(found).all(), "it gives no confidence")
    return found
