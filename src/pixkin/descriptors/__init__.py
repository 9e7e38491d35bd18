"""Descriptors: one file each, behind the protocol in `protocol.py`."""

from collections.abc import Iterable

import numpy as np

from pixkin.arrays import Floats
from pixkin.descriptors.naming import BUILT_IN, get_descriptor
from pixkin.descriptors.protocol import Block, Descriptor, as_floats, checked_values, decoded_area, size_of, value_names
from pixkin.images.decode import ImageLike, as_images, decode
from pixkin.parallel import ordered_map
from pixkin.progress import Progress, silent

__all__ = ["BUILT_IN", "Block", "Descriptor", "describe", "get_descriptor", "value_names"]


def describe(
    images: ImageLike | Iterable[ImageLike],
    descriptor: str | Descriptor = "spectral",
    workers: int | None = None,
    progress: Progress = silent,
    device: str = "cpu",
) -> Floats:
    """Describe paths, bytes, PIL images or arrays. Returns float32, one row an image."""
    chosen = get_descriptor(descriptor, device)
    sources, area = as_images(images), decoded_area([chosen])
    rows = np.empty((len(sources), size_of(chosen)), chosen.dtype)
    described = ordered_map(lambda image: checked_values(chosen, decode(image, area)), sources, workers)
    for row, values in enumerate(described):
        rows[row] = values
        progress("Describing", row + 1, len(sources))
    return as_floats(rows)
