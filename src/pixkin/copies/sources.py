"""The indexed pictures that a given one was made from.

Keypoints vote for a few candidates, a transform is fitted to each, and the pixels have the last word.
"""

from typing import NamedTuple

import numpy as np

from pixkin.copies.keypoint_index import Answer, KeypointIndex, failures, files_by_item
from pixkin.copies.keypoints import ASKED, find_keypoints, fit_transform
from pixkin.copies.overlap import Overlap, compare
from pixkin.copies.views import View, corners, moved, one_opencv_thread, scale_of
from pixkin.errors import ImageError
from pixkin.images.inputs import ImageLike
from pixkin.images.regions import Region
from pixkin.progress import Progress, silent
from pixkin.store.filters import EVERYTHING, Filter
from pixkin.store.items import Record

_CANDIDATES = 48  # besides the number asked for; fitting one reads no file
_FEWEST_KEYPOINTS = 3  # that must agree on a transform, since any two do
_SURE_KEYPOINTS = 8  # so many seldom agree by chance
_LONG_SHOTS = 4  # candidates with fewer whose files are read, at the most
_MOST_REFUSED = 32  # candidates whose pixels disagree, after which the rest, with fewer keypoints, are not read
_LEAST_OF_TILED = 0.1  # of a tiled picture's side; to compare a smaller part, most of its pixels would be decoded
_AS_GOOD = 0.05  # a score this near the best says little, since a smaller version is compared without its fine detail
_GREY_LEVELS = 2  # the mean spread of a pixel's channels, in a picture without colour
_MARGIN_SLACK = 0.01  # of a side; an overlap that ends this near a plain margin was cut short by it


class Origin(NamedTuple):
    """A source: its file, the part of it (x, y, width, height) that the query shows, and the agreement, up to 1."""

    record: Record
    region: tuple[int, int, int, int]
    score: float


def find_sources(
    index: KeypointIndex,
    image: ImageLike,
    region: Region | None = None,
    wanted: Filter = EVERYTHING,
    k: int = 10,
    progress: Progress = silent,
) -> Answer[Origin]:
    """Up to `k` pictures that pass `wanted`, and that `image` or its `region` shows a part or all of, best first.

    Each picture is given once, by the first of its files that can be read. Raises ImageError if `image` cannot be.
    """
    bands = index.catalog.settings.bands or None
    query = View(image, region, bands)
    voters, unread = index.voters(wanted, progress)
    found, long_shots, refused = [], 0, 0
    with one_opencv_thread():
        keypoints, margins = find_keypoints(query, ASKED)
        candidates = index.keypoints(list(voters.leading(keypoints, margins, _CANDIDATES + k)))
        fits = {item: fit_transform(keypoints, other) for item, other in candidates.items()}
        files = files_by_item(index.catalog, [item for item in fits if fits[item][0] >= _FEWEST_KEYPOINTS], wanted)
        for item in sorted(files, key=lambda item: -fits[item][0]):
            count, transform = fits[item]
            if files[item][0].is_tiled and scale_of(transform) < _LEAST_OF_TILED:
                continue
            long_shots += count < _SURE_KEYPOINTS
            if long_shots > _LONG_SHOTS or refused == _MOST_REFUSED:
                break
            try:
                record, view = View.of(files[item], bands)
                overlap = compare(query, view, transform)
            except ImageError as error:
                unread += failures(files[item], error)
                continue
            if overlap and not overlap.marked[1]:  # an edit may add marks to plain ground, but it keeps the source's
                origin = Origin(record, _region(query, view, overlap), overlap.score)
                found.append((origin, _shortfall(query, view, overlap)))
            else:
                refused += 1
    bar = max((origin.score for origin, _ in found), default=0) - _AS_GOOD
    found.sort(key=lambda each: (each[0].score < bar, each[1], -each[0].score, each[0].record.path))
    return Answer([origin for origin, _ in found[:k]], unread)


def _shortfall(query: View, source: View, overlap: Overlap) -> tuple[float, bool, float]:
    """What the source lacks of the query's scene, colour and resolution. An edit of the true source lacks more."""
    is_grey = [np.ptp(each.colour[::4, ::4], axis=2).mean() < _GREY_LEVELS for each in (query, source)]
    resolution = scale_of(overlap.transform) * source.side / query.side
    return round(1 - overlap.covered[0], 1), bool(is_grey[1] and not is_grey[0]), round(1 - min(resolution, 1), 1)


def _region(query: View, source: View, overlap: Overlap) -> tuple[int, int, int, int]:
    """The box around the overlap in the source's pixels, with as much of its plain margins as the query may show."""
    shown, framed = (moved(overlap.transform, each) for each in (overlap.outline, corners(query.frame)))
    box = np.append(shown.min(axis=0), shown.max(axis=0))
    outer = np.append(framed.min(axis=0), framed.max(axis=0))
    box = np.where(np.abs(box - source.content) < _MARGIN_SLACK, outer, box)
    left, top, right, bottom = (np.clip(box, 0, np.tile(source.extent, 2)) * source.side).round().astype(int).tolist()
    return left, top, right - left, bottom - top
