"""On simulated tiles whose own chances are exact, so that the truth about confidence is known."""

from types import SimpleNamespace

import numpy as np
from scipy.special import softmax

from pixkin.descriptors import Block
from pixkin.images.scene import open_scene
from pixkin.images.tiling import Tiling
from pixkin.progress import silent
from pixkin.segmentation import neighbours, sorting, surveying

STATES = 6
AREAS = np.kron(np.arange(16).reshape(4, 4) % STATES, np.ones((10, 10), int))


def seen(classes, clarity=2.0):
    """The posterior of a class, from its one-hot vector under Gaussian noise."""
    noise = np.random.default_rng(0).normal(size=(*classes.shape, STATES))
    return softmax(clarity * (clarity * np.eye(STATES)[classes] + noise), axis=2).astype(np.float32)


def helped(own, reach=1):
    return neighbours.joined(own, neighbours.support(own, own.any(axis=2), reach))


def test_neighbours_mend_errors_inside_areas_and_claim_no_more_than_is_true():
    own = seen(AREAS)
    right = helped(own).argmax(axis=2) == AREAS
    assert right.mean() > (own.argmax(axis=2) == AREAS).mean() + 0.1
    assert helped(own).max(axis=2).mean() <= right.mean()


def test_classes_at_random_are_left_as_they_are():
    own = seen(np.random.default_rng(1).integers(STATES, size=(40, 40)))
    assert np.abs(helped(own) - own).max() < 0.03


def test_a_lone_tile_that_is_sure_keeps_its_class():
    own = seen(AREAS)
    own[5, 5], own[5, 15] = [0.09, 0, 0.91, 0, 0, 0], [0, 0.4, 0.6, 0, 0, 0]
    assert helped(own).argmax(axis=2)[5, [5, 15]].tolist() == [2, 1]


def test_a_tiles_own_look_is_no_part_of_its_prior_and_blank_tiles_say_nothing():
    own = seen(AREAS)
    own[4:7, 4:7], own[5, 5] = 0, [0.5, 0.4, 0.1, 0, 0, 0]
    assert np.allclose(helped(own)[5, 5], own[5, 5]) and np.isfinite(helped(own)).all()


def test_an_outvoted_tile_is_doubtful():
    own = np.pad(seen(AREAS), ((0, 0), (0, 0), (0, 1)))
    numbers = np.dstack([*np.indices(AREAS.shape), np.full_like(AREAS, 99)]).astype(np.uint8)  # each tile's own place
    pixels = numbers.repeat(8, 0).repeat(8, 1)
    place = SimpleNamespace(
        name="place",
        area=64,
        dtype=np.float32,
        blocks=[Block("place", range(2), signed=True)],
        describe=lambda picture: picture.pixels[0, 0, :2].astype(np.float32),
    )
    judge = sorting.Judge(list("abcdef"), lambda at: own[*at.astype(int).T], 0.5, lambda chance, known: chance)
    with open_scene(pixels) as scene:
        job = surveying.Job(pixels, None, scene, place, Tiling(8), [], 1, silent)
        alone, together = (sorting.by_class(job, judge, {}, use) for use in (False, True))
    outvoted = [after.confidence for before, after in zip(alone, together, strict=True) if before.label != after.label]
    assert len(outvoted) > 100 and max(outvoted) == 0.5
    assert max(each.confidence for each in together) > 0.99
