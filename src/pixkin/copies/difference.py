"""Where two pictures differ, once one is laid on the other."""

import math
import os

import cv2
import numpy as np

from pixkin.arrays import Floats, Pixels
from pixkin.copies.pixels import Version
from pixkin.copies.registration import register, warped
from pixkin.copies.views import View, area_of, intersection, one_opencv_thread, scale_of
from pixkin.errors import InputError
from pixkin.images.decode import decode
from pixkin.images.pending import Bands
from pixkin.indexing.given_pictures import Source
from pixkin.indexing.locating import readable_file
from pixkin.results import Box, Comparison, Difference
from pixkin.store.catalog import Catalog
from pixkin.store.items import Record

_CLEAR = 32  # levels, an eighth of the range, from which a difference counts as clear
_FULL_AREA = 16_000_000  # pixels that are decoded at least, so that a picture of 64 megapixels or more is reduced
_LONGEST_SIDE = 32_000  # OpenCV cannot warp a picture of 2 ** 15 pixels or more across
_MAP_SIDE = 2048
_MOST_SPOTS = 20
_NEAR = 0.02  # of the longer side; clear differences this near each other are one spot


def compare_pictures(catalog: Catalog, first: Source, second: Source) -> Comparison:
    """See `Collection.compare`."""
    files, bands = [_file(catalog, each) for each in (first, second)], catalog.settings.bands or None
    versions = list(map(Version, files))
    with one_opencv_thread():
        identical = files[0].item == files[1].item or _have_same_samples(*versions)
        transform = np.eye(3) if identical else register(*(View(os.fsdecode(file.path), None, bands) for file in files))
        unseen = list(dict.fromkeys(each.holdings.beyond for each in versions if each.holdings.beyond))
        for version in versions:
            version.release()
        difference = None if transform is None else _difference(files[0], files[1], transform, bands)
    return Comparison(identical, [] if identical else unseen, difference)


def _file(catalog: Catalog, source: Source) -> Record:
    if source.record is None or source.record.region:
        raise InputError("Only whole pictures of the collection can be compared. Give their ids or their paths.")
    return readable_file(catalog, source.record.item)


def _have_same_samples(first: Version, second: Version) -> bool:
    shapes = {(each.file.width, each.file.height, each.file.frames or 1) for each in (first, second)}
    return len(shapes) == 1 and first.digest is not None and first.digest == second.digest


def _difference(first: Record, second: Record, transform: Floats, bands: Bands) -> Difference:
    own, other = (decode(os.fsdecode(file.path), _FULL_AREA, bands).pixels for file in (first, second))
    factor = scale_of(transform)
    # Pixels of the common grid for each of the first picture's. Neither picture is enlarged.
    scale = min(_resolution(own, first), factor * _resolution(other, second))
    (own, to_own), (other, to_other) = _reduced(own, first, scale), _reduced(other, second, scale / factor)
    laid, inside = warped(other, to_other @ transform @ np.linalg.inv(to_own), own.shape[1::-1])
    red, green, blue = cv2.split(cv2.absdiff(own, laid))
    levels = np.maximum(np.maximum(red, green), blue) * inside
    frames = [np.array([0, 0, file.width, file.height]) / first.width for file in (second, first)]
    area = intersection(frames[0], frames[1], np.diag([1, 1, first.width]) @ transform / (1, 1, first.width))[0]
    small, compared = _pooled(levels), max(1, int(np.count_nonzero(inside)))
    return Difference(
        transform.tolist(),
        (min(1, round(area / factor**2 / area_of(frames[1]), 4)), min(1, round(area / area_of(frames[0]), 4))),
        round(min(scale, scale / factor), 4),
        int(levels.max()),
        int(np.count_nonzero(levels >= _CLEAR)) / compared,
        _spots(small, first),
        np.ma.masked_array(small, _pooled(inside) == 0),
    )


def _resolution(pixels: Pixels, file: Record) -> float:
    return min(pixels.shape[1] / file.width, _LONGEST_SIDE / max(file.width, file.height))


def _reduced(pixels: Pixels, file: Record, scale: float) -> tuple[Pixels, Floats]:
    """The picture at this share of its size, and the transform from its full size to the new indices."""
    columns, rows = (max(1, round(side * scale)) for side in (file.width, file.height))
    to_indices = np.array([[columns / file.width, 0, -0.5], [0, rows / file.height, -0.5], [0, 0, 1]])
    return np.asarray(cv2.resize(pixels, (columns, rows), interpolation=cv2.INTER_AREA)), to_indices


def _pooled(plane: Pixels) -> Pixels:
    """Reduced by taking the largest of each block, so that a single pixel that differs is not averaged away."""
    step = math.ceil(max(plane.shape) / _MAP_SIDE)
    for axis in (0, 1):
        plane = np.maximum.reduceat(plane, np.arange(0, plane.shape[axis], step), axis)
    return plane


def _spots(levels: Pixels, file: Record) -> list[Box]:
    """The boxes around the clear differences, the largest first."""
    reach = math.ceil(_NEAR * max(levels.shape) / 2)
    clear = cv2.dilate((levels >= _CLEAR).astype(np.uint8), np.ones((2 * reach + 1,) * 2, np.uint8))
    found = cv2.connectedComponentsWithStats(clear)[2][1:]
    boxes = found[np.argsort(-found[:, cv2.CC_STAT_AREA], kind="stable")[:_MOST_SPOTS], :4]
    scaled = (boxes * np.tile(np.divide((file.width, file.height), levels.shape[::-1]), 2)).astype(int)
    return [(x, y, width, height) for x, y, width, height in scaled.tolist()]
