"""The levels of a TIFF file as layers, whose tiles or strips are decoded one at a time."""

import itertools
import math
import re
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

import numpy as np
import simplejpeg
from PIL import Image

from pixkin.arrays import Array, Pixels
from pixkin.errors import ImageError
from pixkin.images.choices import Choices
from pixkin.images.colour import to_srgb
from pixkin.images.damage import at_place
from pixkin.images.depth import LEVEL, STRETCH, Stretch
from pixkin.images.jpeg_markers import read_segments
from pixkin.images.layers import Box, Layer, downsample_of
from pixkin.images.limits import MAX_PIXELS
from pixkin.images.pending import Bands, reduce_image
from pixkin.images.picture import pixels_of
from pixkin.images.tiff_colours import COLOUR_SAMPLES
from pixkin.images.tiff_layout import Layout, Stack
from pixkin.images.tiff_painting import Fetch, Painter
from pixkin.images.tiff_samples import RGB, YCBCR, Page, Plane, unsupported_feature

T = TypeVar("T")

_JPEG = 7  # compression
_STRIP_ROWS = 64  # thin strips are decoded this many rows at a time, so that a tile is pasted from a few blocks
# A picture of up to this many pixels is looked at whole to choose its stretch, and a larger one in about half as many.
_PROBED_PIXELS = 16_000_000
_FULLEST = 4  # the blocks with the most bytes are probed too, lest a scene of mostly no-data be missed
_GOLDEN = (5**0.5 - 1) / 2  # steps of this share of a list spread evenly, and never keep to one column
_START = b"\xff\xd8"
_UNTRANSFORMED = b"\xff\xee\0\x0eAdobe\0\x64\0\0\0\0\0"  # the segment that tells libjpeg that the bands are RGB
_LOST_DATA = re.compile("premature end|bad huffman code|instead of RST", re.I)  # among libjpeg's warnings


def can_stream(key: Page) -> bool:
    """Whether the tiles or strips of this directory can be decoded one by one."""
    if not key.imagewidth or not key.imagelength or key.imagedepth > 1 or key.photometric not in COLOUR_SAMPLES:
        return False
    wide, tall = block_of(key)
    return unsupported_feature(key) is None and 0 < wide * tall <= MAX_PIXELS


def block_of(key: Page) -> tuple[int, int]:
    """The width and height of what is decoded at once: a tile, or some strips."""
    if key.is_tiled:
        return key.tilewidth, key.tilelength
    rows = 1 if key.is_final else max(1, key.rowsperstrip)
    return key.imagewidth, min(max(1, _STRIP_ROWS // rows) * rows, key.imagelength)


class TiffBlocks:
    """The picture of a file at one time. All its blocks, at every level, share one stretch.

    `level` is that of deep samples, once a block has been decoded. `stretches` may give, by channel, those that it
    shares with other pictures.
    """

    def __init__(
        self, layout: Layout, time: int, bands: Bands, stretches: Callable[[], Mapping[int, Stretch]] = dict
    ) -> None:
        self._layout, self._stretches = layout, stretches
        self._painter = partial(Painter, layout, time=time, bands=bands, like_base=True)
        self._base = self._painter(layout.levels[0])
        self._made: dict[str, Any] = {}
        self._choices, self._probing, self._probed = Choices(self._made, self._probe), threading.Lock(), False
        self.level: float | None = None

    def layers(self) -> list[Layer]:
        """The levels that can be streamed, from the largest down."""
        layers: dict[float, Layer] = {}
        for layer in (self.layer(stack) for stack in self._layout.levels if can_stream(stack.key)):
            layers.setdefault(layer.downsample, layer)  # any other of that size is another focal plane
        return [layers[each] for each in sorted(layers)]

    def deep_level(self) -> float | None:
        """`level`, whether or not a block has been decoded yet. It is None if the samples cannot be read."""
        if self._base.key.bitspersample > 8:
            with suppress(ImageError):
                self._probe()
        return self.level

    def has_opacity(self) -> bool:
        """Whether a band is shown as opacity. One that is tagged so may be a measurement."""
        return not self._choices.get("measured", lambda: True)

    def samples(self, share: float) -> dict[int, Array]:
        """By channel, samples from all over the picture: this `share` of as many as a stretch is chosen from."""
        return self._probed_with(self._base.samples, int(share * _PROBED_PIXELS))

    def layer(self, stack: Stack) -> Layer:
        """One of the levels, which `can_stream` has accepted."""
        key, base = stack.key, self._base.key
        painter = self._base if key is base else self._painter(stack)
        downsample = downsample_of(key.imagewidth, key.imagelength, base.imagewidth, base.imagelength)
        prefix = _jpeg_prefix(painter)
        jpeg = _JpegTiles(painter.planes()[0], prefix) if prefix else None

        def decode(box: Box, factor: int) -> Pixels:
            factor = math.gcd(factor, *box[:2])  # larger means would be out of step with those of its neighbours
            with at_place("TIFF", box, downsample):
                if jpeg and (pixels := jpeg.decode(box, factor)) is not None:
                    return pixels_of(to_srgb(Image.fromarray(pixels), painter.profile)) if painter.profile else pixels
                size = box[2] - box[0], box[3] - box[1]
                image = painter.paint(lambda plane, bands: plane.window(bands, box), size, self._choices)
                return pixels_of(to_srgb(reduce_image(image, factor, self._choices), painter.profile, self._choices))

        return Layer(key.imagewidth, key.imagelength, downsample, block_of(key), decode)

    def _probe(self) -> None:
        """Make the choices from the full-size samples. A smaller level has lost the brightest of them."""
        with self._probing:
            if self._probed:
                return
            choices = Choices(self._made)
            for channel, stretch in self._stretches().items():
                own = choices.of(channel) if self._layout.levels[0].channels > 1 else choices
                own.get(STRETCH, partial(tuple, stretch))
            image = self._probed_with(partial(self._base.paint, choices=choices), _PROBED_PIXELS)
            self.level = image.info.get(LEVEL)
            to_srgb(reduce_image(image, 1, choices), None, choices)  # for the choices that these make
            self._probed = True

    def _probed_with(self, look: Callable[[Fetch, tuple[int, int]], T], pixels: int) -> T:
        """A `look` at the whole picture if it is sound and has at most so many pixels, or else at some blocks."""
        key = self._base.key
        boxes = _probed_boxes(key, pixels // 2)
        if key.imagewidth * key.imagelength <= pixels:
            with suppress(ImageError), at_place("TIFF", boxes[0], 1):
                return look(Plane.read, (key.imagewidth, key.imagelength))
        return look(partial(_stacked, boxes), (boxes[0][2] - boxes[0][0], (boxes[0][3] - boxes[0][1]) * len(boxes)))


def spread(count: int, among: int) -> Array:
    """Up to `count` of the numbers below `among`, from all over a grid that they count row by row."""
    return np.arange(among) if count >= among else ((0.5 + _GOLDEN * np.arange(count)) % 1 * among).astype(int)


def _probed_boxes(key: Page, pixels: int) -> list[Box]:
    """Blocks of one size, from all over the picture, with about so many pixels."""
    wide, tall = block_of(key)
    across, down = max(1, key.imagewidth // wide), max(1, key.imagelength // tall)
    numbers = spread(max(1, pixels // (wide * tall)), across * down)
    if key.is_tiled and len(numbers) < across * down:
        shape = -(-key.imagelength // tall), -(-key.imagewidth // wide)
        sizes = np.resize(key.databytecounts, shape)[:down, :across].ravel()
        numbers = np.append(numbers, np.argsort(sizes, kind="stable")[-_FULLEST:])
    corners = ((number % across * wide, number // across * tall) for number in np.unique(numbers).tolist())
    return [(x, y, min(x + wide, key.imagewidth), min(y + tall, key.imagelength)) for x, y in corners]


def _stacked(boxes: list[Box], plane: Plane, bands: Sequence[int]) -> Array:
    """These blocks, one under another. Sound ones stand in for those that are damaged."""
    parts, problem = [], None
    for box in boxes:
        try:
            with at_place("TIFF", box, 1):
                parts.append(plane.window(bands, box))
        except ImageError as error:
            problem = error
    if problem and not parts:
        raise problem
    return np.concatenate(list(itertools.islice(itertools.cycle(parts), len(boxes))))


def _jpeg_prefix(painter: Painter) -> bytes | None:
    """What makes each tile a JPEG file, in place of its first marker. None unless they are plain colour."""
    key = painter.key
    plain = key.bitspersample == 8 and key.samplesperpixel == 3 and key.planarconfig == 1 and not key.extrasamples
    if key.compression != _JPEG or not key.is_tiled or key.jpegheader or not plain or painter.chosen:
        return None
    if painter.numbers.size != 1 or len(painter.planes()) != 1 or painter.selection.samples != (0, 1, 2):
        return None
    tables = (painter.planes()[0].page.jpegtables or b"")[2:-2]
    return {RGB: _START + _UNTRANSFORMED + tables, YCBCR: _START + tables}.get(key.photometric)


class _JpegTiles:
    """Tiles that are decoded at reduced scale, just as JPEG files are."""

    def __init__(self, plane: Plane, prefix: bytes) -> None:
        self._plane, self._prefix, key = plane, prefix, plane.page.keyframe
        self._wide, self._tall, self._across = key.tilewidth, key.tilelength, -(-key.imagewidth // key.tilewidth)
        self._sound_header: bytes | None = None  # tiles nearly always share theirs

    def decode(self, box: Box, factor: int) -> Pixels | None:
        """None leaves the tile to tifffile."""
        (left, top, right, bottom), wide, tall = box, self._wide, self._tall
        stored = self._plane.segment(top // tall * self._across + left // wide)
        if not stored or not stored.startswith(_START):
            return None
        data = self._prefix + stored[2:]
        if not (self._sound_header and data.startswith(self._sound_header)):
            header = read_segments(data)
            if not header.scalable or header.has_gaps or (header.width, header.height, header.bands) != (wide, tall, 3):
                return None
            self._sound_header = data[: header.scan_start]
        whole = (right - left, bottom - top) == (wide, tall)  # the padding of any other must not be averaged in
        factor = min(factor, 8) if whole else 1
        try:
            pixels: Pixels = simplejpeg.decode_jpeg(data, min_height=-(-tall // factor), min_width=-(-wide // factor))
        except ValueError as error:
            if _LOST_DATA.search(str(error)):  # tifffile would make up the rest, and say nothing
                raise
            return None
        return pixels if whole else pixels[: bottom - top, : right - left]
