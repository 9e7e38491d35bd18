"""From a picture's tiles to a class for each, or to its likeness to some examples."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import NamedTuple, TypeGuard

import numpy as np

from pixkin import checks
from pixkin.arrays import Flags, Floats
from pixkin.factors.projection import Projection
from pixkin.results import DIGITS, Box, Prediction
from pixkin.segmentation import neighbours, overlaps
from pixkin.segmentation.maps import HeatMap, Segmentation, Survey, TileLikeness
from pixkin.segmentation.surveying import Job

# The most confidence in a class that a tile has only from its neighbours. It may be a true exception, such as a small
# lesion, and nothing in the picture tells that from an error.
_MOST_WHEN_OUTVOTED = 0.5


class Judge(NamedTuple):
    """What sorts tiles into the classes `names`.

    `chances` takes descriptors, and gives (tiles, classes + 1): the chance of each class, and last that of none. A tile
    is known if the chance of some class reaches `least_known`, and that of its best class `least_right`.
    `confidence` takes the best chances and what is known.
    """

    names: list[str]
    chances: Callable[[Floats], Floats]
    least_known: float
    confidence: Callable[[Floats, Flags], Floats]
    least_right: float = 0.0


def by_class(job: Job, judge: Judge, labels: Mapping[Box, str], use_neighbours: bool) -> Segmentation:
    """Classify every tile. `labels` are those that the user gave to regions of this picture."""
    side, step = job.tiling.side, job.tiling.step or job.tiling.side
    survey, boxes, calls = _judged(job, judge, labels, use_neighbours)
    if use_neighbours and step < side:
        grids = [calls]
        if side % step:  # then few of the tiles that just touch are among these, and the map could lose by that
            grids.append(_judged(replace(job, tiling=replace(job.tiling, step=None)), judge, labels, True)[2])
        calls = overlaps.by_cover(survey.cells, grids, len(judge.names))
    best, confidence, known = calls.best, calls.confidence, calls.known & survey.described
    places = np.flatnonzero(survey.described).tolist()
    columns = (each[survey.described].tolist() for each in (best, confidence, known))
    tiles = ((boxes[at], job.stored.items.get(boxes[at])) for at in places)
    entries = (
        Prediction(survey.path_of(box, item), judge.names[number], round(sure, DIGITS), is_known, item, box)
        for (box, item), number, sure, is_known in zip(tiles, *columns, strict=True)
    )
    return Segmentation(entries, survey, judge.names, np.where(known, best, -1))


def _judged(
    job: Job, judge: Judge, labels: Mapping[Box, str], use_neighbours: bool
) -> tuple[Survey, list[Box], overlaps.Calls]:
    reach = math.ceil(job.tiling.side / (job.tiling.step or job.tiling.side))
    survey, boxes, own = job.survey(judge.chances, len(judge.names) + 1, on_edges=use_neighbours and reach > 1)
    given = _apply_labels(job, own, judge.names, labels) & (survey.cells.areas > 0)
    survey = replace(survey, described=survey.described | (given & survey.blank), blank=survey.blank & ~given)
    own[~survey.described] = 0
    alone = own[..., :-1].argmax(axis=2)
    chances, surest, best = own, own, alone
    if use_neighbours:
        best = neighbours.best_class(own, survey.described, reach)
        chances = neighbours.joined(own, neighbours.support(own, survey.described, reach))
        surest = neighbours.surest_around(own, reach)
    chance = np.minimum(*(np.take_along_axis(each, best[..., None], 2)[..., 0] for each in (chances, surest)))
    known = (1 - chances[..., -1] >= judge.least_known) & (chance >= judge.least_right) & survey.described
    confidence = judge.confidence(chance, known).clip(max=np.where(best == alone, 1, _MOST_WHEN_OUTVOTED))
    confidence = np.where(given, 1, confidence)
    return survey, boxes, overlaps.Calls(job.tiling, best, confidence, known, given & survey.described)


def by_likeness(job: Job, projection: Projection, examples: Floats) -> HeatMap:
    """Compare every tile with the descriptors of some examples, in a search space."""
    vectors, items = projection(examples), job.stored.items
    survey, boxes, found = job.survey(lambda values: (projection(values) @ vectors.T).max(axis=1, keepdims=True), 1)
    similarity = np.where(survey.described, found[..., 0].clip(-1, 1), np.nan)
    entries = (
        TileLikeness(survey.path_of(box, items.get(box)), box, round(value, DIGITS), items.get(box))
        for box, value in zip(boxes, similarity.ravel().tolist(), strict=True)
        if not math.isnan(value)
    )
    return HeatMap(entries, survey, similarity)


def is_region(like: object) -> TypeGuard[Box]:
    """Whether an example is a region of the picture itself: a tuple of four whole numbers. Ids go in a list."""
    return isinstance(like, tuple) and len(like) == 4 and all(map(checks.is_whole, like))


def _apply_labels(job: Job, own: Floats, names: list[str], labels: Mapping[Box, str]) -> Flags:
    """Make the labelled share of each tile certain. Returns the tiles that lie wholly under one label."""
    scene, tiling = job.scene, job.tiling
    xs, ys = np.array(tiling.starts_along(scene.width, 0)), np.array(tiling.starts_along(scene.height, 1))
    width, height = min(tiling.span, scene.width), min(tiling.span, scene.height)
    numbers = {name: number for number, name in enumerate(names)}
    shares, exact = np.zeros_like(own), []
    for (x, y, wide, high), name in labels.items():
        if name not in numbers:  # the model may be a moment behind the labels
            continue
        across = (np.minimum(xs + width, x + wide) - np.maximum(xs, x)).clip(min=0) / width
        down = (np.minimum(ys + height, y + high) - np.maximum(ys, y)).clip(min=0) / height
        rows, columns = np.flatnonzero(down), np.flatnonzero(across)
        shares[rows[:, None], columns, numbers[name]] += np.outer(down[rows], across[columns])
        if (wide, high) == (width, height) and x in xs and y in ys:
            exact.append((np.searchsorted(ys, y), np.searchsorted(xs, x), numbers[name]))
    for row, column, number in exact:  # a tile's own label outweighs those of the tiles that overlap it
        shares[row, column] = np.arange(own.shape[2]) == number
    covered = shares.sum(axis=2, keepdims=True)
    own *= (1 - covered).clip(min=0)
    own += shares / covered.clip(min=1)
    given: Flags = np.isclose((shares / covered.clip(min=1)).max(axis=2), 1, rtol=0, atol=1e-6)
    return given
