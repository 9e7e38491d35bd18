"""Tables, vectors and folders for other programs. Nothing that exists is ever overwritten."""

import csv
import json
import os
import re
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, TypeAlias

import numpy as np

from pixkin.cache import Cache
from pixkin.descriptors.protocol import size_of
from pixkin.errors import InputError, reason_for
from pixkin.explore import factor_map as mapping
from pixkin.factors.algebra import chunks
from pixkin.learning import predictions as learning
from pixkin.paths import IGNORE_MARK, as_path
from pixkin.progress import Progress
from pixkin.results import Exported, Failure, Group
from pixkin.store.files import File
from pixkin.text import printable, to_cell

Table: TypeAlias = tuple[Sequence[str], Iterable[Sequence[Any]]]

TABLES = ("labels", "predictions", "tree", "factors", "duplicates")
_RESERVED = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)  # on Windows
_LONGEST_NAME = 200


def _in_order(files: list[File]) -> list[File]:
    return sorted(files, key=lambda file: file.path)


def table_of(cache: Cache, what: str, factors: int | float, progress: Progress) -> Table:
    catalog = cache.catalog
    if what == "labels":
        return ("path", "label"), [
            (as_path(file.path), file.label) for file in _in_order(catalog.files.findable(labelled=True))
        ]
    if what == "predictions":
        found = learning.classify_unlabelled(cache, progress)
        return ("path", "label", "confidence", "known"), ((p.path, p.label, p.confidence, p.known) for p in found)
    space = cache.space(progress)
    if not space:
        raise InputError("The collection has no image to export. Add some with: pixkin index FOLDER")
    files, rows = space.placed(_in_order(catalog.files.present()))
    if what == "tree":
        codes = space.tree.codes()
        # A spreadsheet would turn a code of digits alone into a number.
        return ("path", "code"), ((as_path(file.path), f"b{codes[row]}") for file, row in zip(files, rows, strict=True))
    analysis = mapping.fitted_analysis(catalog, space, factors)[0]
    placed = mapping.coordinates(space, analysis, space.contents(rows), progress).astype(float).round(6)
    header = ("path", *(f"factor_{number + 1}" for number in range(placed.shape[1])))
    return header, ((as_path(file.path), *point.tolist()) for file, point in zip(files, placed, strict=True))


def groups_table(groups: Sequence[Group]) -> Table:
    rows = [(n, path, group.exact, path == group.best) for n, group in enumerate(groups, 1) for path in group.paths]
    return ("group", "path", "exact", "best"), rows


def check_free(target: Path, suffixes: Sequence[str]) -> None:
    if target.suffix.lower() not in suffixes:
        raise InputError(f"Give {target.name} one of the endings {', '.join(suffixes)}.")
    if os.path.lexists(target):
        raise InputError(f"{target} exists, and pixkin overwrites nothing. Choose another name.")


@contextmanager
def _new_file(target: Path, mode: str, **options: Any) -> Iterator[IO[Any]]:
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with open(target, mode, **options) as file:
            try:
                yield file
                file.flush()
            except BaseException:
                target.unlink()
                raise
    except OSError as error:
        raise InputError(f"Cannot write {target}: {reason_for(error)}.") from error


def write_csv(table: Table, file: IO[str]) -> int:
    writer, count = csv.writer(file), 0
    writer.writerow(table[0])
    for row in table[1]:
        writer.writerow([to_cell(cell) if isinstance(cell, str | Path) else cell for cell in row])
        count += 1
    return count


def write_table(table: Table, target: Path) -> Exported:
    if target.suffix.lower() == ".csv":
        with _new_file(target, "x", encoding="utf-8-sig", newline="") as file:  # Excel needs the mark
            return Exported(target, write_csv(table, file), [])
    with _new_file(target, "x", encoding="utf-8") as file:
        count = 0
        for row in table[1]:
            file.write(json.dumps(dict(zip(table[0], row, strict=True)), default=os.fspath) + "\n")
            count += 1
        return Exported(target, count, [])


def write_vectors(cache: Cache, target: Path, progress: Progress) -> Exported:
    """The descriptors as float32, with each row's path in a table beside them."""
    check_free(beside := target.with_suffix(".paths.csv"), [".csv"])
    files = _in_order(cache.catalog.files.present())
    header = {"descr": "<f4", "fortran_order": False, "shape": (len(files), size_of(cache.catalog.descriptor))}
    with _new_file(target, "xb") as file:
        np.lib.format.write_array_header_1_0(file, header)
        for part in chunks(len(files)):
            file.write(cache.catalog.values(np.array([each.content for each in files[part]])).astype("<f4").data)
            progress("Exporting", part.stop, len(files))
        write_table((("path",), ((as_path(each.path),) for each in files)), beside)
    return Exported(target, len(files), [])


def sorted_images(
    cache: Cache, least_confidence: float, unknown: bool, progress: Progress
) -> list[tuple[str, Path, str]]:
    """(class, path, name) of the labelled images and of the predictions that are wanted."""
    found = learning.predictions(learning.required_model(cache, progress), _in_order(cache.catalog.files.present()))
    return [
        (each.label, as_path(file.path), os.fsdecode(file.name))
        for file, each in found
        if (each.known or unknown) and each.confidence >= least_confidence
    ]


def write_folders(images: Sequence[tuple[str, Path, str]], target: Path, copy: bool, progress: Progress) -> Exported:
    """Fill `target/CLASS/NAME` with links or copies."""
    if os.path.lexists(target) and not (target.is_dir() and not any(target.iterdir())):
        raise InputError(f"{target} exists and is not an empty folder, and pixkin overwrites nothing. Choose another.")
    folders: dict[str, tuple[Path, dict[str, int]]] = {}
    taken: dict[str, int] = {}
    skipped = []
    try:
        target.mkdir(parents=True, exist_ok=True)
        (target / IGNORE_MARK).touch()
        for done, (label, source, name) in enumerate(images, 1):
            if not os.access(source, os.R_OK):
                skipped.append(Failure(source, "it cannot be read now"))
                continue
            if label not in folders:
                folders[label] = target / _unused(_safe(label), "", taken), {}
                folders[label][0].mkdir()
            folder, names = folders[label]
            stem, suffix = os.path.splitext(name)
            placed = folder / _unused(_safe(stem), _safe(f"x{suffix}")[1:20], names)
            if copy:
                shutil.copy2(source, placed)
            else:
                placed.symlink_to(source)
            progress("Exporting", done, len(images))
    except OSError as error:
        hint = "" if copy else " Where links are not allowed, ask for copies."
        raise InputError(f"Cannot finish writing {target}: {reason_for(error)}.{hint}") from error
    return Exported(target, len(images) - len(skipped), skipped)


def _safe(name: str) -> str:
    """One plain, visible name on any common file system."""
    name = re.sub(r'[\\/:*?"<>|]|^[. ]|[. ]$', "_", printable(name).encode()[:_LONGEST_NAME].decode(errors="ignore"))
    return f"_{name}" if _RESERVED.fullmatch(name) or not name else name


def _unused(stem: str, suffix: str, taken: dict[str, int]) -> str:
    """Some file systems ignore letter case, so this does too."""
    name = stem + suffix
    while name.casefold() in taken:
        taken[(stem + suffix).casefold()] += 1
        name = f"{stem}-{taken[(stem + suffix).casefold()]}{suffix}"
    taken[name.casefold()] = 1
    return name
