"""The several images of an OME-TIFF file, such as wells or scenes, side by side as one picture.

They lie in rows, in the order of the file, each at the top left of a cell of the largest size. Each looks as it would
in a file of its own.
"""

import math
from collections.abc import Sequence

import numpy as np

from pixkin.arrays import Pixels
from pixkin.images.layers import Blocks, Box, Layer, reduced_box
from pixkin.images.pending import Bands
from pixkin.images.tiff_blocks import TiffBlocks, can_stream
from pixkin.images.tiff_layout import Layout
from pixkin.images.tiff_samples import RGB

_WIDEST = 3  # times as many columns as rows, up to which a grid with no empty cell is preferred
_LARGEST_BLOCK, _SQUARE = 16_000_000, (1024, 1024)  # pixels; a larger cell is put together in such squares
_ROOM = 64 << 20  # bytes, for stored blocks that neighbouring squares share
_MOST_LEVELLED = 4  # images that give the level, since each of them must be read before any tile


def is_sheet(layout: Layout) -> bool:
    """Whether the file is shown as a sheet."""
    return len(layout.sheet) > 1 and all(can_stream(each.levels[0].key) for each in layout.sheet)


def columns_for(count: int) -> int:
    """The columns of a grid that is about square, and full if it can be: 12 for 96 wells."""
    least = math.ceil(math.sqrt(count))
    return next((n for n in range(least, math.isqrt(_WIDEST * count) + 1) if count % n == 0), least)


class Sheet:
    """`layers` go from the largest down, as for one image."""

    def __init__(self, images: Sequence[Layout], bands: Bands) -> None:
        self._images = [TiffBlocks(each, len(each.levels[0].grid) // 2, bands) for each in images]
        pyramids = [each.layers() for each in self._images]
        self._cell = max(own[0].width for own in pyramids), max(own[0].height for own in pyramids)
        self._columns = columns_for(len(images))
        # Between the images lies what is blank in such a picture: glass in brightfield, and otherwise black.
        self._ground = 255 * (images[0].levels[0].key.photometric >= RGB)
        self._blocks = Blocks(_ROOM)
        self.layers: list[Layer] = []
        for downsample in sorted({layer.downsample for own in pyramids for layer in own}):
            fitting = [
                [each for each in own if math.log2(downsample / each.downsample) in range(64)] for own in pyramids
            ]
            if downsample.is_integer() and all(fitting):
                self.layers.append(self._layer([own[-1] for own in fitting], int(downsample)))

    def level(self) -> float | None:
        """The mean level of the deep samples of a few images."""
        some = self._images[:: -(-len(self._images) // _MOST_LEVELLED)]
        levels = [level for each in some if (level := each.deep_level()) is not None]
        return sum(levels) / len(levels) if levels else None

    def _layer(self, sources: Sequence[Layer], downsample: int) -> Layer:
        """One level. Each image comes from a level of its own that is the same, or finer by a power of two."""
        (wide, tall), columns = self._cell, self._columns

        def decode(box: Box, factor: int) -> Pixels:
            left, top, right, bottom = reduced_box(box, factor)
            pixels, step = np.full((bottom - top, right - left, 3), self._ground, np.uint8), downsample * factor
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
