"""Reading a folder of class folders, each image once."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pixkin.arrays import Array, Floats, Ints
from pixkin.descriptors.level import WithLevel, level_values, levels_count
from pixkin.descriptors.protocol import Descriptor, as_floats
from pixkin.descriptors.sums import parts_of
from pixkin.errors import InputError
from pixkin.indexing.finding import named_as_image
from pixkin.indexing.reading import read_file
from pixkin.labels.class_folders import class_files
from pixkin.labels.class_names import clean_label
from pixkin.parallel import ordered_map
from pixkin.paths import as_path
from pixkin.progress import Progress
from pixkin.results import Failure

MOST_IMAGES = 50_000


@dataclass(frozen=True)
class Dataset:
    """Images in the order of their hashes, which tells nothing of their classes. `values` is by descriptor name."""

    paths: list[Path]
    classes: Ints
    names: list[str]
    values: dict[str, Floats]
    failed: list[Failure]
    levels: list[float | None]

    def as_collected(self, descriptor: Descriptor) -> tuple[Descriptor, Floats]:
        """What a collection of these images would fit on: the descriptor and its values, perhaps with levels."""
        values = self.values[descriptor.name]
        if levels_count(sum(level is not None for level in self.levels), len(self.levels)):
            return WithLevel(descriptor), np.hstack([values, level_values(self.levels)])
        return descriptor, values

    def draw(self, per_class: int, rng: np.random.Generator) -> Ints:
        """Choose `per_class` images of each class at random, always leaving one image of the class unchosen."""
        members = (np.flatnonzero(self.classes == number) for number in range(len(self.names)))
        return np.sort(np.concatenate([rng.permutation(each)[: min(per_class, len(each) - 1)] for each in members]))


class _Read(NamedTuple):
    """An image that could be read. `values` go by the number of a part of the descriptors."""

    hash: bytes
    path: Path
    name: str
    values: Mapping[int, Array]
    level: float | None


def read_dataset(
    top: bytes, descriptors: Sequence[Descriptor], per_class: int, seed: int, workers: int | None, progress: Progress
) -> Dataset:
    """At most `per_class` images of each class, drawn at random."""
    rng, chosen = np.random.default_rng(seed), []
    for _, group in groupby(class_files(top), key=lambda entry: entry[1]):
        entries = list(group)
        entries = [entry for entry in entries if named_as_image(entry[0])] or entries
        chosen += [entries[index] for index in sorted(rng.permutation(len(entries))[:per_class])]
    if len(chosen) > MOST_IMAGES:
        raise InputError(f"{len(chosen):,} images are past the limit of {MOST_IMAGES:,}. Take fewer with --per-class.")
    read, failed = [], []
    parts = list({part.name: part for each in descriptors for part in parts_of(each)}.values())
    readings = ordered_map(lambda entry: read_file(entry[0], parts, {}), chosen, workers)
    for done, ((path, name), reading) in enumerate(zip(chosen, readings, strict=True), 1):
        if reading and reading.hash:
            level = reading.facts.level if reading.facts else None
            read.append(_Read(reading.hash, as_path(path), clean_label(name), reading.values, level))
        elif reading and reading.problem:
            failed.append(Failure(as_path(path), reading.problem))
        progress("Describing", done, len(chosen))
    sizes = Counter(each.name for each in read)
    failed += [Failure(each.path, "it is the only image of its class") for each in read if sizes[each.name] == 1]
    read = sorted((each for each in read if sizes[each.name] > 1), key=lambda each: (each.hash, each.path))
    names, classes = np.unique([each.name for each in read], return_inverse=True)
    if len(names) < 2:
        raise InputError(
            f"{as_path(top)} needs two or more subfolders, one for each class, with two or more images each."
        )
    found = {
        part.name: as_floats(np.array([each.values[number] for each in read])) for number, part in enumerate(parts)
    }
    values = {each.name: np.hstack([found[part.name] for part in parts_of(each)]) for each in descriptors}
    return Dataset([each.path for each in read], classes, names.tolist(), values, failed, [each.level for each in read])
