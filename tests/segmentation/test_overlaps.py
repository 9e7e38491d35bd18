"""A finer step must not give a worse map, though most of its tiles lie across seams."""

from types import SimpleNamespace

import numpy as np
import pytest

from pixkin.images.scene import open_scene
from pixkin.images.tiling import Tiling
from pixkin.segmentation import sorting, surveying

SIDE = 16
TRUTH = np.array([[0, 0, 1, 1, 1, 2]] * 3 + [[1, 1, 1, 0, 0, 2]] * 3)  # 2 is of no class


def segmented(step, labels):
    """Each square has a green of its own, and a tile is known only if it lies in one square."""
    squares = np.dstack([TRUTH * 50, np.arange(36).reshape(6, 6) * 5, np.full((6, 6), 255)])
    pixels = squares.repeat(SIDE, 0).repeat(SIDE, 1).astype(np.uint8)
    judge = sorting.Judge(["a", "b"], lambda values: 0.001 + 0.997 * values, 0.5, lambda chance, _: chance)

    class Job(surveying.Job):
        def _described(self, boxes):
            tiles = (pixels[y : y + height, x : x + width] for x, y, width, height in boxes)
            return [np.eye(3)[tile[0, 0, 0] // 50 if (tile == tile[0, 0]).all() else 2] for tile in tiles]

    with open_scene(pixels) as scene:
        job = Job(pixels, None, scene, SimpleNamespace(), Tiling(SIDE, step=step), [], 1, lambda *_: None)
        return sorting.by_class(job, judge, labels, True)


@pytest.mark.parametrize("step", [16, 8, 4, 12, 5])
def test_the_areas_are_true_at_any_step(step):
    error = 0 if SIDE % step == 0 else 6 * SIDE * step / 2  # a border may then be half a step off
    found = segmented(step, {})
    true = (np.bincount(TRUTH.ravel()) * SIDE**2).tolist()
    assert [*found.areas.values(), found.unknown_area] == pytest.approx(true, abs=error)


def test_a_label_holds_for_all_of_its_tile():
    found = segmented(4, {(16, 16, SIDE, SIDE): "b"})
    assert found.areas["b"] == ((TRUTH == 1).sum() + 1) * SIDE**2
