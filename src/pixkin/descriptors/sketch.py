"""A tiny picture kept for every image: the spatial signal that histograms lack, for telling copies."""

import numpy as np

from pixkin.arrays import Array, Pixels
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


def turned(plane: Array, turn: int) -> Array:
    """`plane` in one of its eight orientations: `turn` quarter turns, after a transposition if that is over 3."""
    return np.rot90(plane.swapaxes(0, 1) if turn > 3 else plane, turn % 4)
