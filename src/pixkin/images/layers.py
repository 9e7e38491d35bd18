"""One level of a picture as a grid of blocks, and windows that are put together from them."""

import math
import threading
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np
from PIL import Image

from pixkin.arrays import Pixels
from pixkin.errors import ImageError
from pixkin.images.depth import LEVEL
from pixkin.images.pending import Pending
from pixkin.images.picture import pixels_of

Box: TypeAlias = tuple[int, int, int, int]
"""Left, top, right and bottom."""


@dataclass(frozen=True, slots=True, eq=False)
class Layer:
    """One level as it is stored, before it is turned upright.

    `downsample` is its factor against the full size, and `block` the width and height of what is decoded at once.
    `decode(box, factor)` gives the sRGB pixels of one block, reduced by a power of two that is at most `factor`.
    """

    width: int
    height: int
    downsample: float
    block: tuple[int, int]
    decode: Callable[[Box, int], Pixels]


@dataclass(slots=True)
class _Block:
    size: int
    lock: threading.Lock = field(default_factory=threading.Lock)
    pixels: Pixels | None = None
    problem: ImageError | None = None


Held: TypeAlias = dict[tuple[Layer, Box, int], _Block]
"""The blocks of a reader's last window. Other threads cannot push these out, so a strip serves a whole row of tiles."""


class Blocks:
    """The blocks that were decoded last, up to `room` bytes. Threads that want the same block share one decode."""

    def __init__(self, room: int) -> None:
        self.room = room
        self._lock = threading.Lock()
        self._kept: OrderedDict[tuple[Layer, Box, int], _Block] = OrderedDict()
        self.used = 0

    def window(self, layer: Layer, factor: int, box: Box, held: Held | None = None) -> Pixels:
        """The pixels in `box` of the layer reduced by `factor`, as an array of their own."""
        left, top, right, bottom = box
        parts = [
            (layer, (x, y, x_end, y_end), factor)
            for y, y_end in _spans(top, bottom, factor, layer.block[1], layer.height)
            for x, x_end in _spans(left, right, factor, layer.block[0], layer.width)
        ]
        if len(parts) == 1 and reduced_box(parts[0][1], factor) == box and parts[0] not in self._kept:
            return _decoded(*parts[0])  # no other tile needs this block
        earlier = dict(held or {})
        if held:
            held.clear()
        pixels = np.empty((bottom - top, right - left, 3), np.uint8)
        for key in parts:
            block = earlier.get(key) or self._block(key)
            if held is not None:
                held[key] = block
            x, y, x_end, y_end = reduced_box(key[1], factor)
            x0, y0, x1, y1 = max(x, left), max(y, top), min(x_end, right), min(y_end, bottom)
            part = _filled(block, *key)[y0 - y : y1 - y, x0 - x : x1 - x]
            pixels[y0 - top : y1 - top, x0 - left : x1 - left] = part
        return pixels

    def clear(self) -> None:
        """Free the memory."""
        with self._lock:
            self._kept.clear()
            self.used = 0

    def _block(self, key: tuple[Layer, Box, int]) -> _Block:
        with self._lock:
            if key in self._kept:
                self._kept.move_to_end(key)
                return self._kept[key]
            left, top, right, bottom = reduced_box(*key[1:])
            block = self._kept[key] = _Block(3 * (right - left) * (bottom - top) + 1000)  # and its Python objects
            self.used += block.size
            while self.used > self.room and len(self._kept) > 1:
                self.used -= self._kept.popitem(last=False)[1].size
            return block


def streamed_pending(layer: Layer, orientation: int, level: Callable[[], float | None]) -> Pending:
    """All of a layer, for the decoder. Each block is reduced as soon as it is read."""

    def load(factor: int) -> tuple[Image.Image, int]:
        box = reduced_box((0, 0, layer.width, layer.height), factor)
        image = Image.fromarray(Blocks(0).window(layer, factor, box))
        image.info[LEVEL] = level()
        return image, factor

    return Pending(layer.width, layer.height, load, orientation, weight=2, streamed=True)


def downsample_of(width: int, height: int, full_width: int, full_height: int) -> float:
    """The factor of a level. It is a whole number if that explains both sides, which writers round either way."""
    factor = max(full_width, full_height) / max(width, height)
    wholes = (2 ** round(math.log2(factor)), max(1, round(factor)))
    fitting = (n for n in wholes if abs(full_width / n - width) < 2 and abs(full_height / n - height) < 2)
    return float(next(fitting, factor))


def reduced_box(box: Box, factor: int) -> Box:
    """Where a block lies once it is reduced. Neighbours meet exactly, whether or not `factor` divides their sides."""
    left, top, right, bottom = box
    return -(-left // factor), -(-top // factor), -(-right // factor), -(-bottom // factor)


def _spans(start: int, end: int, factor: int, block: int, length: int) -> list[tuple[int, int]]:
    """The blocks along one axis that hold some of the reduced pixels from `start` to `end`."""
    firsts = range(start * factor // block * block, (end - 1) * factor + 1, block)
    spans = ((first, min(first + block, length)) for first in firsts)
    return [(first, last) for first, last in spans if -first // factor != -last // factor]


def _filled(block: _Block, layer: Layer, box: Box, factor: int) -> Pixels:
    with block.lock:
        if block.problem:
            raise type(block.problem)(str(block.problem))
        if block.pixels is None:
            try:
                block.pixels = _decoded(layer, box, factor)
            except ImageError as error:
                block.problem = type(error)(str(error))  # without the traceback, which holds pixels
                raise
        return block.pixels


def _decoded(layer: Layer, box: Box, factor: int) -> Pixels:
    pixels = layer.decode(box, factor)
    left, top, right, bottom = reduced_box(box, factor)
    size = right - left, bottom - top
    if pixels.shape[1::-1] == size:
        return np.require(pixels, requirements=("C", "W"))
    image = Image.fromarray(pixels)
    rest = max(1, factor // round(max(box[2] - box[0], box[3] - box[1]) / max(image.size) + 0.01))
    if reduced_box((0, 0, *image.size), rest)[2:] == size:
        return pixels_of(image.reduce(rest))
    return pixels_of(image.resize(size, Image.Resampling.BOX))
