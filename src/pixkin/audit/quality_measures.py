"""Measures of a picture's exposure and sharpness: rough ones from what is stored, and close ones from its pixels."""

import math
import os
from typing import NamedTuple

import numpy as np
from PIL import Image

from pixkin.arrays import Floats, Ints, Pixels
from pixkin.descriptors.protocol import as_floats
from pixkin.descriptors.sketch import SIDE
from pixkin.descriptors.spectral import Spectral
from pixkin.errors import ImageError
from pixkin.factors.algebra import chunks
from pixkin.images.decode import decode
from pixkin.images.pending import Bands
from pixkin.progress import Progress
from pixkin.store.catalog import Catalog
from pixkin.store.items import Record

AREA = 100_000  # pixels at least, at which a picture is looked at closely: about what a screen shows in a grid
_FLAT_SIDE = 96  # pixels, to which a picture is reduced before its range is taken, so that grain averages out
_EXTREME = 0.005  # the share of pixels that may be brighter than the highlights, or darker than the shadows
_SPOT_SIZES = np.array([90, 35, 11, 2, 11, 35, 90])  # a typical Laplacian for each bin of a "spots" histogram


class Rough(NamedTuple):
    """One value for each picture. Levels are of luma, from 0 to 255, over the cells of the sketch.

    `detail` has the size of the Laplacian on each scale, the finest first. Only the spectral descriptor records that.
    """

    highlights: Floats
    shadows: Floats
    span: Floats
    detail: Floats | None


class Close(NamedTuple):
    """Levels of the pixels themselves, each from the channel that goes furthest, so that deep red is not dark."""

    highlights: float
    shadows: float
    span: float
    sharpness: float


def rough_measures(catalog: Catalog, items: Ints, progress: Progress) -> Rough:
    """The measures that need no file."""
    spectral = next((table for table in catalog.parts if isinstance(table.descriptor, Spectral)), None)
    blocks = spectral.descriptor.blocks if spectral else []
    is_spots = np.repeat([block.name.endswith(" spots") for block in blocks], [len(block.bins) for block in blocks])
    levels, detail = [], []
    for part in chunks(len(items)):
        levels.append(np.sort(catalog.sketches.get(items[part])[:, : SIDE * SIDE], axis=1)[:, [0, 4, -5, -1]])
        if spectral:
            shares = as_floats(spectral.get(items[part])[:, is_spots]) ** 2
            detail.append(np.sqrt(shares.reshape(len(shares), -1, len(_SPOT_SIZES)) @ _SPOT_SIZES**2))
        progress("Measuring pictures", part.stop, len(items))
    darkest, shadows, highlights, brightest = np.concatenate(levels).T.astype(np.float32)
    return Rough(highlights, shadows, brightest - darkest, np.concatenate(detail) if detail else None)


def close_measures(files: list[Record], bands: Bands) -> Close:
    """From the first of an item's files that is as it was indexed. Raises ImageError if that cannot be read."""
    if not (file := next(filter(Record.status, files), None)):
        raise ImageError("it is unplugged, only in the cloud, or has changed since it was indexed")
    return measures_of(decode(os.fsdecode(file.path), AREA, bands).pixels)


def measures_of(pixels: Pixels) -> Close:
    """The close measures of RGB pixels."""
    image = Image.fromarray(pixels)
    counts = _counts(image)
    shares = counts.cumsum(axis=1) / (image.width * image.height)
    shadows, highlights = (
        int((shares >= _EXTREME).any(axis=0).argmax()),
        int((shares >= 1 - _EXTREME).all(axis=0).argmax()),
    )
    if (factor := max(image.size) // _FLAT_SIDE) > 1:
        counts = _counts(image.reduce(factor))
    present = counts > 0
    span = 255 - int((present.argmax(axis=1) + present[:, ::-1].argmax(axis=1)).min())
    return Close(highlights, shadows, span, _sharpness(image.convert("L")))


def _counts(image: Image.Image) -> Ints:
    return np.fromiter(image.histogram(), np.int64, 3 * 256).reshape(3, 256)


def _sharpness(luma: Image.Image) -> float:
    """The Laplacian of the finest scale, over the square root of that of the scale where it is strongest.

    The Laplacian alone would call a faint picture blurred, and the plain ratio a smooth one with one bold shape. The
    fourth power goes by the strongest edges, so that a sharp subject before a soft background is sharp.
    """
    sizes = []
    while min(luma.size) >= 8:
        plane = np.frombuffer(luma.tobytes(), np.uint8).astype(np.int16).reshape(luma.size[::-1])
        spots = plane[:-2, 1:-1] + plane[2:, 1:-1] + plane[1:-1, :-2] + plane[1:-1, 2:] - 4 * plane[1:-1, 1:-1]
        squares = np.square(spots, dtype=np.float32).ravel()
        sizes.append((float(squares @ squares) / len(squares)) ** 0.25)
        luma = luma.reduce(2)
    return sizes[0] / math.sqrt(max(sizes)) if any(sizes) else math.inf
