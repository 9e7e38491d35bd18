"""Descriptors: one file each, behind the protocol in `protocol.py`."""

import os
from collections.abc import Iterable

import numpy as np

from pixkin.arrays import Array, Floats
from pixkin.checks import callback
from pixkin.descriptors.naming import BUILT_IN, get_descriptor
from pixkin.descriptors.protocol import Block, Descriptor, as_floats, checked_values, decoded_area, size_of, value_names
from pixkin.errors import ImageError
from pixkin.images.decode import decode
from pixkin.images.inputs import ImageLike, as_images, check_image
from pixkin.parallel import ordered_map, worker_count
from pixkin.progress import Progress, silent

__all__ = ["BUILT_IN", "Block", "Descriptor", "describe", "get_descriptor", "value_names"]


def describe(
    images: ImageLike | Iterable[ImageLike],
    descriptor: str | Descriptor = "spectral",
    workers: int | None = None,
    progress: Progress = silent,
    device: str = "cpu",
) -> Floats:
    """Turn images into vectors, without a collection.

    Parameters
    ----------
    images : image or iterable of images
        An image is a path, the bytes of a file, a PIL image, or an array of shape (rows, columns) or
        (rows, columns, 1 to 4). An array of four dimensions is a stack of images. A tile's path, or
        ``"slide.svs#x,y,w,h"``, gives that region at full size.
    descriptor : str or Descriptor, default="spectral"
        "spectral", "spectral-165", "geometric", "dinov2", "siglip", the path of an ONNX file, several of these joined
        by "+", or an object of your own.
    workers : int, optional
        The number of threads. By default, one for each core. The values do not depend on it.
    progress : callable, optional
        Called as ``progress(stage, done, total)`` after each image.
    device : {"cpu", "cuda"}, default="cpu"
        Where a neural descriptor runs.

    Returns
    -------
    ndarray of shape (n_images, n_values), float32
        A row for each image, in the order given. `value_names` names the columns.

    Raises
    ------
    InputError
        If an argument cannot be used, or the descriptor gives values of the wrong shape.
    ImageError
        If an image cannot be read, or its values hold a NaN or an infinity. The message names the file.
    ModelError
        If a neural model cannot be downloaded, loaded or run.

    Examples
    --------
    >>> from PIL import Image
    >>> describe([Image.new("RGB", (64, 48), colour) for colour in ("red", "navy")]).shape
    (2, 1662)
    """
    threads, sources = worker_count(workers), as_images(images)
    callback("progress", progress)
    for image in sources:
        check_image(image)
    chosen = get_descriptor(descriptor, device)
    if sources:
        from pixkin.descriptors.needs import load_models

        load_models(chosen, progress)
    area = decoded_area([chosen])

    def values_of(index: int) -> Array:
        image = sources[index]
        picture = decode(image, area)
        try:
            return checked_values(chosen, picture)
        except ImageError as error:
            name = os.fsdecode(image) if isinstance(image, str | os.PathLike) else f"the image at index {index}"
            raise ImageError(f"Cannot describe {name}: {error}.") from error

    rows = np.empty((len(sources), size_of(chosen)), chosen.dtype)
    described = ordered_map(values_of, range(len(sources)), threads)
    for row, values in enumerate(described):
        rows[row] = values
        progress("Describing", row + 1, len(sources))
    return as_floats(rows)
