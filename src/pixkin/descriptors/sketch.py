"""A tiny picture kept for every image: the spatial signal that histograms lack, for telling copies."""

import numpy as np

from pixkin.arrays import Pixels
from pixkin.descriptors.protocol import USUAL_AREA, Block
from pixkin.images.picture import Picture

SIDE, COLOUR_SIDE = 16, 4


def _grid(name: str, side: int) -> Block:
    return Block(name, tuple(f"row {row}, column {column}" for row in range(side) for column in range(side)))


class Sketch:
    """Mean luma on a 16 x 16 grid, then the blue and the red difference on a 4 x 4 grid, where 128 means none."""

    name = "sketch"
    settings = "1"
    area = USUAL_AREA
    dtype = np.uint8
    blocks = (_grid("luma", SIDE), _grid("blue", COLOUR_SIDE), _grid("red", COLOUR_SIDE))

    def describe(self, picture: Picture) -> Pixels:
        """The three grids of this picture, each row by row."""
        from pixkin.descriptors.sketch_kernels import sketch_values

        small = min(picture.pixels.shape[:2]) < 4 * SIDE
        return sketch_values(picture.resized(4 * SIDE, 4 * SIDE) if small else picture.pixels, SIDE, COLOUR_SIDE)


def resemblance(first: Pixels, second: Pixels) -> float:
    """The correlation of two sketches' luma, at the best of the eight turns and mirrorings."""
    a, b = (each[: SIDE * SIDE].reshape(SIDE, SIDE) - each[: SIDE * SIDE].mean() for each in (first, second))
    best = max(np.vdot(a, np.rot90(side, turns)) for side in (b, b.T) for turns in range(4))
    return float(best / max(np.linalg.norm(a) * np.linalg.norm(b), 1))
