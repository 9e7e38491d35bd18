"""The several images of an OME-TIFF file, such as wells or scenes, side by side as one picture.

They lie in rows, in the order of the file, each at the top left of a cell of the largest size. Images of one kind
share a stretch and a level, so that the same samples look the same in every well.
"""

import math
import threading
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from pixkin.arrays import Array, Pixels
from pixkin.errors import ImageError
from pixkin.images.damage import as_image_error
from pixkin.images.depth import Stretch, stretch_of
from pixkin.images.layers import Blocks, Box, Layer, reduced_box
from pixkin.images.pending import Bands
from pixkin.images.tiff_blocks import TiffBlocks, block_of, can_stream, spread
from pixkin.images.tiff_layout import Layout
from pixkin.images.tiff_marks import marks_of
from pixkin.images.tiff_samples import RGB

_WIDEST = 3  # times as many columns as rows, up to which a grid with no empty cell is preferred
_LARGEST_BLOCK, _SQUARE = 16_000_000, (1024, 1024)  # pixels; a larger cell is put together in such squares
_ROOM = 64 << 20  # bytes, for stored blocks that neighbouring squares share
# The stretch is chosen from so many images, which must be read before any tile: the most whose blocks fit in _PROBED.
_FEWEST_PROBED, _MOST_PROBED, _PROBED = 4, 32, 8_000_000


def is_sheet(layout: Layout) -> bool:
    """Whether the file is shown as a sheet."""
    return len(layout.sheet) > 1 and all(can_stream(each.levels[0].key) for each in layout.sheet)


def columns_for(count: int) -> int:
    """The columns of a grid that is about square, and full if it can be: 12 for 96 wells."""
    least = math.ceil(math.sqrt(count))
    return next((n for n in range(least, math.isqrt(_WIDEST * count) + 1) if count % n == 0), least)


def _kind(image: Layout) -> object:
    """What images have in common if they can share a stretch. It is None for one that is not stretched."""
    stack, key = image.levels[0], image.levels[0].key
    return (
        (stack.channels, key.samplesperpixel, key.dtype) if key.dtype != np.uint8 and key.photometric <= RGB else None
    )


def _joined(parts: Sequence[Array]) -> Array:
    """Samples one under another. Longer rows are wrapped, so that neighbours stay neighbours."""
    width, bands = min(part.shape[1:] for part in parts)
    rows = (part.ravel()[: part.size - part.size % (width * bands)].reshape(-1, width, bands) for part in parts)
    return np.concatenate(list(rows))


class Sheet:
    """`layers` go from the largest down, as for one image. `places` has each image's region by its name."""

    def __init__(self, images: Sequence[Layout], bands: Bands) -> None:
        self._kinds, self._lock = list(map(_kind, images)), threading.Lock()
        self._stretches: dict[object, dict[int, Stretch]] = {}
        self._marks_of = [partial(marks_of, each, bands) for each in images]
        self._keys = [each.levels[0].key for each in images]
        self._images = [
            TiffBlocks(each, len(each.levels[0].grid) // 2, bands, partial(self._shared, kind))
            for each, kind in zip(images, self._kinds, strict=True)
        ]
        pyramids = [each.layers() for each in self._images]
        self._cell = max(own[0].width for own in pyramids), max(own[0].height for own in pyramids)
        self._columns = columns_for(len(images))
        # Between the images lies what is blank in such a picture: glass in brightfield, and otherwise black.
        ground = 255 * (images[0].levels[0].key.photometric >= RGB)
        self._blocks = Blocks(_ROOM)
        self.layers: list[Layer] = []
        for downsample in sorted({layer.downsample for own in pyramids for layer in own}):
            fitting = [
                [each for each in own if math.log2(downsample / each.downsample) in range(64)] for own in pyramids
            ]
            if downsample.is_integer() and all(fitting):
                self.layers.append(self._layer([own[-1] for own in fitting], int(downsample), ground))
        names = [each.name for each in images]
        if not all(names) or len(set(names)) < len(names):
            names = [f"{number} {name}".strip() for number, name in enumerate(names, 1)]
        self._full = [own[0] for own in pyramids]
        self.places = {
            name: (at % self._columns * self._cell[0], at // self._columns * self._cell[1], own.width, own.height)
            for at, (name, own) in enumerate(zip(names, self._full, strict=True))
        }

    def level(self) -> float | None:
        """The level that the deep images share."""
        deep = [each for each, kind in zip(self._images, self._kinds, strict=True) if kind][:_FEWEST_PROBED]
        return next((level for each in deep if (level := each.deep_level()) is not None), None)

    def marks(self) -> list[Layer]:
        """A layer that is white where there is no image or it has no data, if there can be such a place."""
        marks = [make() for make in self._marks_of]
        is_full = sum(each.width * each.height for each in self._full) == self.layers[0].width * self.layers[0].height
        if is_full and not any(marks):
            return []

        def black(box: Box, factor: int) -> Pixels:
            left, top, right, bottom = reduced_box(box, factor)
            return np.zeros((bottom - top, right - left, 3), np.uint8)

        plain = (replace(each, block=_SQUARE, decode=black) for each in self._full)
        return [self._layer([own[0] if own else each for own, each in zip(marks, plain, strict=True)], 1, 255)]

    def _shared(self, kind: object) -> dict[int, Stretch]:
        """By channel, the stretch of the images of one kind, from samples of them all or of some."""
        with self._lock:
            if kind and kind not in self._stretches:
                alike = [number for number, each in enumerate(self._kinds) if each == kind]
                count = min(max(_PROBED // math.prod(block_of(self._keys[alike[0]])), _FEWEST_PROBED), _MOST_PROBED)
                probed, parts = np.unique(spread(count, len(alike))), defaultdict(list)
                for at in probed:
                    with suppress(ImageError), as_image_error("TIFF"):  # damage spoils only its own tiles
                        for channel, samples in self._images[alike[at]].samples(1 / len(probed)).items():
                            parts[channel].append(samples)
                self._stretches[kind] = {channel: stretch_of(_joined(each)) for channel, each in parts.items()}
            return self._stretches.get(kind, {})

    def _layer(self, sources: Sequence[Layer], downsample: int, ground: int) -> Layer:
        """One level. Each image comes from a level of its own that is the same, or finer by a power of two."""
        (wide, tall), columns = self._cell, self._columns

        def decode(box: Box, factor: int) -> Pixels:
            left, top, right, bottom = reduced_box(box, factor)
            pixels, step = np.full((bottom - top, right - left, 3), ground, np.uint8), downsample * factor
            across = range(max(0, left * step // wide - 1), min(right * step // wide + 1, columns))
            down = range(max(0, top * step // tall - 1), bottom * step // tall + 1)
            for number in (row * columns + column for row in down for column in across):
                if number >= len(sources):
                    break
                source = sources[number]
                own = round(step / source.downsample)
                x, y = -(-(number % columns * wide) // step), -(-(number // columns * tall) // step)
                *_, width, height = reduced_box((0, 0, source.width, source.height), own)
                x0, y0, x1, y1 = max(x, left), max(y, top), min(x + width, right), min(y + height, bottom)
                if x0 < x1 and y0 < y1:
                    part = self._blocks.window(source, own, (x0 - x, y0 - y, x1 - x, y1 - y))
                    pixels[y0 - top : y1 - top, x0 - left : x1 - left] = part
            return pixels

        *_, width, height = reduced_box((0, 0, columns * wide, -(-len(sources) // columns) * tall), downsample)
        block = reduced_box((0, 0, wide, tall), downsample)[2:]
        block = block if math.prod(block) <= _LARGEST_BLOCK else _SQUARE
        return Layer(width, height, float(downsample), block, decode)
