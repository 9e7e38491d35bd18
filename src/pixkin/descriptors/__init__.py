"""Descriptors: one file each, behind the protocol in `protocol.py`."""

import functools
import importlib
from collections.abc import Iterable

import numpy as np

from pixkin.arrays import Floats
from pixkin.descriptors.protocol import Block, Descriptor, as_floats, checked_values, size_of, value_names
from pixkin.errors import InputError
from pixkin.images.decode import ImageLike, as_images, decode
from pixkin.parallel import ordered_map
from pixkin.progress import Progress, silent

__all__ = ["BUILT_IN", "Block", "Descriptor", "describe", "get_descriptor", "value_names"]

BUILT_IN = {
    "spectral": "spectral:Spectral",
    "spectral-165": "filter_bank:FilterBank",
    "geometric": "geometric:Geometric",
}


def get_descriptor(descriptor: str | Descriptor) -> Descriptor:
    """The built-in descriptor of this name. A descriptor object is returned as it is."""
    if isinstance(descriptor, str):
        return _built_in(descriptor.strip().lower())
    if not isinstance(descriptor, Descriptor):
        raise InputError(f"A descriptor is a name or an object with the Descriptor protocol, not {descriptor!r}.")
    return descriptor


@functools.cache
def _built_in(name: str) -> Descriptor:
    if name not in BUILT_IN:
        raise InputError(f"There is no descriptor named {name!r}. Choose from {', '.join(BUILT_IN)}.")
    module, factory = BUILT_IN[name].split(":")
    made: Descriptor = getattr(importlib.import_module(f"{__name__}.{module}"), factory)()
    return made


def describe(
    images: ImageLike | Iterable[ImageLike],
    descriptor: str | Descriptor = "spectral",
    workers: int | None = None,
    progress: Progress = silent,
) -> Floats:
    """Describe paths, bytes, PIL images or arrays. Returns float32, one row an image."""
    chosen = get_descriptor(descriptor)
    sources = as_images(images)
    rows = np.empty((len(sources), size_of(chosen)), chosen.dtype)
    described = ordered_map(lambda image: checked_values(chosen, decode(image, chosen.area)), sources, workers)
    for row, values in enumerate(described):
        rows[row] = values
        progress("Describing", row + 1, len(sources))
    return as_floats(rows)
