"""A picture of any size from which regions are read: the choice of a level, the orientation and the resampling."""

import math
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from typing import Self, TypeAlias

import numpy as np
from PIL import Image

from pixkin.arrays import Array, Pixels
from pixkin.checks import LARGEST_INTEGER, real_number, refusal
from pixkin.errors import InputError
from pixkin.images.georeference import Georeference
from pixkin.images.layers import Blocks, Box, Held, Layer
from pixkin.images.limits import check_size
from pixkin.images.metadata import Metadata
from pixkin.images.picture import Picture, pixels_of, reduction

Region: TypeAlias = Sequence[float]
"""Left, top, width and height, in pixels of the upright picture."""

# Decoded blocks are kept until the next row of tiles needs them. Where the grids differ, a row touches two or three
# rows of blocks.
_KEPT_ROWS, _USUAL_TILE = 3.3, 256
_LEAST_ROOM, _MOST_ROOM = 32 << 20, 256 << 20  # bytes
_SLACK = 1.01  # a level that is coarser than asked by no more than rounding will do
# By EXIF orientation: whether the stored picture is transposed, and then mirrored across and down, to be upright.
_TURNS = {
    1: (0, 0, 0),
    2: (0, 1, 0),
    3: (0, 1, 1),
    4: (0, 0, 1),
    5: (1, 0, 0),
    6: (1, 1, 0),
    7: (1, 1, 1),
    8: (1, 0, 1),
}


@dataclass(frozen=True, slots=True)
class Pyramid:
    """What a format's reader offers: its layers from the largest down, and what the file says of them.

    `level` gives the level of deep samples, once a block has been read. A picture that is not `streamed` is one block.
    Only a picture of the ground has `no_data`, which says whether a light, even part of it is that.
    `marks` gives the layers of `Scene.marks`, if any. The regions of `parts` are as they are stored.
    """

    layers: Sequence[Layer]
    orientation: int = 1
    metadata: Metadata = field(default_factory=Metadata)
    microns: float | None = None
    georeference: Georeference | None = None
    level: Callable[[], float | None] = lambda: None
    streamed: bool = True
    no_data: Callable[[Box], bool] | None = None
    marks: Callable[[], Sequence[Layer]] = tuple
    places: Mapping[str, tuple[int, int, int, int]] = field(default_factory=dict)
    parts: Sequence[tuple[Region, float | None]] = ()
    left_out: int = 0


class Scene:
    """An open picture, which several threads may read at once. Close it, or use it in a `with` statement.

    Attributes
    ----------
    width, height : int
        The full size of the upright picture.
    levels : tuple of float
        The downsampling factor of each stored level, from 1.0.
    microns : float or None
        The side of a pixel in microns, if the file states it.
    georeference : Georeference or None
        Where the pixels lie on a map.
    metadata : Metadata
        Frames, bands, time of capture and camera.
    streamed : bool
        Whether a region is read by itself. Otherwise the whole picture is decoded at the first read, and kept.
    places : mapping of str to region
        The images of a file that holds several, such as wells, by name.
    parts : list of (region, float or None)
        Each of those images with its own `microns`.
    left_out : int
        How many images of an OME file are no part of the picture.
    is_ground : bool
        Whether the picture is a map.
    """

    def __init__(self, pyramid: Pyramid, resources: ExitStack) -> None:
        self._pyramid, self._resources = pyramid, resources
        self._turn = _TURNS.get(pyramid.orientation, _TURNS[1])
        base = pyramid.layers[0]
        self.width, self.height = (base.height, base.width) if self._turn[0] else (base.width, base.height)
        self.levels = tuple(layer.downsample for layer in pyramid.layers)
        self.microns, self.georeference = pyramid.microns, pyramid.georeference
        self.metadata, self.streamed = pyramid.metadata, pyramid.streamed
        self.places, self.is_ground = pyramid.places, pyramid.no_data is not None
        self.parts = [(self._upright(region), microns) for region, microns in pyramid.parts]
        self.left_out = pyramid.left_out
        rows = int(3 * base.width * _KEPT_ROWS * max(base.block[1], _USUAL_TILE))
        one_block = 5 * math.prod(base.block)  # at every power of two, it takes 4 bytes for each of its pixels
        self._blocks = Blocks(max(_LEAST_ROOM, min(rows, _MOST_ROOM), one_block))
        self._closed = threading.Event()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *raised: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the file, and free the pixels that are kept."""
        self._closed.set()
        self._resources.close()
        self._blocks.clear()

    @property
    def size(self) -> tuple[int, int]:
        """The width and the height."""
        return self.width, self.height

    @property
    def kept_bytes(self) -> int:
        """The memory that decoded blocks take."""
        return self._blocks.used

    @property
    def level(self) -> float | None:
        """The `Picture.level` that all regions share, since they share one stretch. It is known after a first read."""
        return self._pyramid.level()

    def read(
        self, region: Region, size: tuple[int, int], *, scale: float = math.inf, held: Held | None = None
    ) -> Picture:
        """A region at `size`, which is (width, height), from the smallest level that has so much detail.

        No level that is downsampled by more than `scale` is used. Give the same dict as `held` to a run of reads along
        a row. Raises InputError if the region is not inside the picture, and ImageError if its data are damaged.
        """
        *_, width, height = inside = self.inside(region)
        check_size(*size)
        if self._closed.is_set():
            raise InputError("The scene is closed. Open it again.")
        transposed, across, down = self._turn
        if transposed:
            pixels = self._stored(self._as_stored(inside), size[::-1], scale, held).swapaxes(0, 1)
        else:
            pixels = self._stored(self._as_stored(inside), size, scale, held)
        pixels = np.ascontiguousarray(pixels[:: -1 if down else 1, :: -1 if across else 1])
        return Picture(pixels, int(width), int(height), self.level)

    def read_area(self, region: Region, area: int) -> Picture:
        """A region with at least `area` pixels if it has them, reduced as `decode` would reduce it as a file."""
        *_, width, height = self.inside(region)
        factor = reduction(int(width), int(height), area)
        return self.read(region, (-(-int(width) // factor), -(-int(height) // factor)))

    def overview(self, side: int) -> Picture:
        """The whole picture, with no side longer than `side`. It is never enlarged."""
        return self.read((0, 0, self.width, self.height), fitted(self.width, self.height, side, enlarge=False))

    def inside(self, region: Region) -> tuple[float, float, float, float]:
        """The region as four plain numbers. Raises InputError unless it lies inside the picture."""
        left, top, width, height = checked_region(region)
        if not (0 <= left <= self.width - width and 0 <= top <= self.height - height):
            raise InputError(
                f"The region {left},{top},{width},{height} is not inside the picture, which is {self.width} wide and "
                f"{self.height} high when upright."
            )
        return left, top, width, height

    def marks(self) -> "Scene | None":
        """A picture of this size that is white where the file has no data. None if it cannot mark any."""
        layers = self._pyramid.marks()
        return Scene(Pyramid(layers, self._pyramid.orientation), ExitStack()) if layers else None

    def shows_ground(self, region: Region) -> bool:
        """Whether a light, even region is snow, cloud or the like: the picture is georeferenced, and has data there."""
        if self._pyramid.no_data is None:
            return False
        left, top, width, height = map(int, self._as_stored(self.inside(region)))
        return not self._pyramid.no_data((left, top, left + width, top + height))

    def _as_stored(self, region: Region) -> Region:
        """Where an upright region lies in the picture as it is stored."""
        (left, top, width, height), (transposed, across, down) = region, self._turn
        x, y = self.width - left - width if across else left, self.height - top - height if down else top
        return (y, x, height, width) if transposed else (x, y, width, height)

    def _upright(self, region: Region) -> Region:
        """Undo `_as_stored`."""
        transposed, across, down = self._turn
        left, top, width, height = (region[at] for at in ((1, 0, 3, 2) if transposed else range(4)))
        return self.width - left - width if across else left, self.height - top - height if down else top, width, height

    def _stored(self, region: Region, size: tuple[int, int], scale: float, held: Held | None) -> Pixels:
        """A region of the picture as it is stored."""
        left, top, width, height = region
        # The sides of `size` may have been rounded up.
        shrink = min(width / max(size[0] - 1, 0.5), height / max(size[1] - 1, 0.5), 1.25 * width / size[0])
        layers = self._pyramid.layers
        layer = next((each for each in layers[:0:-1] if each.downsample <= min(shrink, scale) * _SLACK), layers[0])
        factor = 1 << max(0, math.floor(math.log2(shrink / layer.downsample)))
        step = layer.downsample * factor
        x, x_end, x_from, x_to = _reach(left / step, width / step, size[0], -(-layer.width // factor))
        y, y_end, y_from, y_to = _reach(top / step, height / step, size[1], -(-layer.height // factor))
        check_size(x_end - x, y_end - y)
        pixels = self._blocks.window(layer, factor, (x, y, x_end, y_end), held)
        if pixels.shape[1::-1] == size and (x_from, y_from, x_to, y_to) == (0, 0, *size):
            return pixels
        return pixels_of(Image.fromarray(pixels).resize(size, Image.Resampling.BICUBIC, (x_from, y_from, x_to, y_to)))


def upright_to_stored(orientation: int, width: int, height: int) -> Array:
    """The 3 x 3 matrix that takes a point of the upright picture to the stored one, which has this size."""
    transposed, across, down = _TURNS.get(orientation, _TURNS[1])
    width, height = (height, width) if transposed else (width, height)
    matrix = np.array([[1 - 2 * across, 0, across * width], [0, 1 - 2 * down, down * height], [0, 0, 1]])
    return matrix[[1, 0, 2]] if transposed else matrix


def _reach(start: float, length: float, wanted: int, limit: int) -> tuple[int, int, float, float]:
    """Along one axis, the first and the last pixel to read, and where the region starts and ends among them.

    A region that already has the `wanted` length moves to the nearest whole pixel, since resampling would blur it.
    """
    if abs(length - wanted) < 1 and wanted <= limit:
        first = min(round(start), limit - wanted)
        return first, first + wanted, 0, wanted
    first = min(math.floor(start), limit - 1)
    last = max(min(math.ceil(start + length), limit), first + 1)
    return first, last, min(start - first, last - first - 0.01), min(start + length, last) - first


def fitted(width: float, height: float, side: int, *, enlarge: bool) -> tuple[int, int]:
    """The size of a picture once its longer side is brought to `side`."""
    scale = min(side / max(width, height), side if enlarge else 1)
    return max(1, round(width * scale)), max(1, round(height * scale))


def checked_region(region: object) -> tuple[float, float, float, float]:
    """A region as four plain numbers. Raises InputError unless they are finite and cover a pixel or more."""
    if type(region) is tuple and len(region) == 4 and all(type(n) is int and 0 <= n < 2**31 for n in region):
        left, top, width, height = region  # as every tile's is, so this saves the checks below
        if width and height:
            return left, top, width, height
    values = region.tolist() if isinstance(region, np.ndarray) else region
    if isinstance(values, Sequence) and not isinstance(values, bytes | bytearray):
        with suppress(ValueError):  # a wrong count, or the InputError of one of the numbers
            checked = (real_number("region", each, -LARGEST_INTEGER, LARGEST_INTEGER) for each in values)
            left, top, width, height = (int(each) if each.is_integer() else each for each in checked)
            if width >= 1 and height >= 1:
                return left, top, width, height
    raise refusal("A region", "four finite numbers X,Y,W,H, with a width and height of 1 or more", region)
