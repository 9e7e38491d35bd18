"""The parts of tiles that hold no data, such as a scene's collar: their share, and judging a tile without them."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from pixkin.arrays import Pixels
from pixkin.images.picture import Picture
from pixkin.images.scene import Scene
from pixkin.images.tiling import Tiling, read_tiles
from pixkin.results import Box

_HALF = 128  # of white, in marks that have been resampled
_ALL_PIXELS = 2**40


def missing_shares(marks: Scene, tiling: Tiling, regions: Iterable[Box]) -> list[float]:
    """The share of each region that has no data, at the tiles' scale. It is 1 if no pixel there is mostly data."""
    return [
        0.0 if not each.any() else 1.0 if each.min() >= _HALF else float(each.mean()) / 255
        for each in _marks(marks, tiling, regions, _ALL_PIXELS)
    ]


def filled(picture: Picture, marks: Scene, tiling: Tiling, region: Box, area: int) -> Picture:
    """A tile with its gaps covered by mirror images of its largest square of data. A black corner is like no class."""
    from scipy.ndimage import distance_transform_cdt

    (marked,) = _marks(marks, tiling, [region], area)
    gaps = marked[..., :1] >= min(_HALF, int(marked.min()) + 1)  # some pixel is left, however much they were reduced
    room = distance_transform_cdt(np.pad(~gaps[..., 0], 1))[1:-1, 1:-1]
    centre = np.array(np.unravel_index(room.argmax(), room.shape))
    (top, left), (bottom, right) = centre - room.max() + 1, centre + room.max()
    margins = (top, room.shape[0] - bottom), (left, room.shape[1] - right), (0, 0)
    cover = np.pad(picture.pixels[top:bottom, left:right], margins, "symmetric")
    return replace(picture, pixels=np.where(gaps, cover, picture.pixels))


def _marks(marks: Scene, tiling: Tiling, regions: Iterable[Box], area: int) -> Iterator[Pixels]:
    for each in read_tiles(marks, tiling, regions, area):
        if not isinstance(each, Picture):
            raise each
        yield each.pixels
