"""Pictures as OpenCV works on them, decoded only as finely as each step needs.

A place in a picture is measured from its top left corner in units of its longer side, whatever size it was decoded
at. A *transform* is the 3 x 3 matrix that takes such places in one picture to those in another.
"""

import math
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import cv2
import numpy as np

from pixkin.arrays import Floats, Pixels
from pixkin.errors import ImageError
from pixkin.images.decode import decode, decode_region
from pixkin.images.inputs import ImageLike
from pixkin.images.pending import Bands
from pixkin.images.picture import Picture
from pixkin.images.regions import Region
from pixkin.store.items import Record

UNAVAILABLE = "it is unplugged, only in the cloud, or has changed since it was indexed"

AREA = 100_000  # pixels, at which pictures are first decoded and compared
_BAR_LEVELS = 5  # the most that a line of a plain bar may span, which allows for the noise of a JPEG
_RINGING = 7  # lines beside a bar that share a JPEG block with the picture, and so are not quite plain
_LEAST_CONTENT = 16  # pixels across; bars that would leave less are part of the picture

_threads_lock = threading.Lock()
_threads_before: list[int] = []


@contextmanager
def one_opencv_thread() -> Iterator[None]:
    """Keep OpenCV from starting threads under ours. The setting is global, so the last caller restores it."""
    with _threads_lock:
        _threads_before.append(_threads_before[0] if _threads_before else cv2.getNumThreads())
        if len(_threads_before) == 1:
            cv2.setNumThreads(1)
    try:
        yield
    finally:
        with _threads_lock:
            before = _threads_before.pop()
            if not _threads_before:
                cv2.setNumThreads(before)


class View:
    """A picture or a region of one. `extent` is its width and height in units of `side`, its longer side in pixels.

    `content` is the left, top, right and bottom of what lies within any plain bars, and `content_pixels` is its luma.
    """

    def __init__(self, image: ImageLike, region: Region | None, bands: Bands) -> None:
        self._image, self._region, self._bands = image, region, bands
        picture = self._decoded(AREA)
        self.width, self.height = picture.width, picture.height
        self.side = max(self.width, self.height)
        self.extent = np.array([self.width, self.height]) / self.side
        self.frame = np.append([0, 0], self.extent)
        self.colour = picture.pixels
        self._grey = self._finest = _grey(picture)
        top, bottom = _within_bars(self._grey)
        left, right = _within_bars(self._grey[top:bottom].T)
        self.content: Floats = np.array([left, top, right, bottom]) * np.tile(self.extent / self._grey.shape[::-1], 2)
        self.content_pixels = self._grey[top:bottom, left:right]

    @classmethod
    def of(cls, files: list[Record], bands: Bands) -> tuple[Record, "View"]:
        """The first of an item's files that is as it was indexed, and its picture. Raises ImageError if none is."""
        for file in files:
            if file.status():
                return file, cls(os.fsdecode(file.path), None, bands)
        raise ImageError(UNAVAILABLE)

    def _decoded(self, area: int) -> Picture:
        if self._region is None:
            return decode(self._image, area, self._bands)
        return decode_region(self._image, area, self._region, self._bands)

    def grey(self, scale: float) -> tuple[Pixels, Floats]:
        """Luma at about `scale` pixels to the unit, and the transform from places to the indices of its pixels."""
        columns, rows = (max(1, round(each * scale)) for each in self.extent)
        if min(scale, self.side) > 1.2 * max(self._finest.shape):
            self._finest = _grey(self._decoded(columns * rows))
        plane = self._grey if scale <= max(self._grey.shape) else self._finest
        plane = cv2.resize(
            plane, (columns, rows), interpolation=cv2.INTER_AREA if columns < plane.shape[1] else cv2.INTER_CUBIC
        )
        return plane, self.to_pixels(plane)

    def to_pixels(self, plane: Pixels) -> Floats:
        """The transform from places to indices, for any array that holds the whole picture."""
        across, down = np.array(plane.shape[1::-1]) / self.extent
        return np.array([[across, 0, -0.5], [0, down, -0.5], [0, 0, 1]])


def _grey(picture: Picture) -> Pixels:
    plane: Pixels = cv2.cvtColor(picture.pixels, cv2.COLOR_RGB2GRAY)
    return plane


def _within_bars(plane: Pixels) -> tuple[int, int]:
    """The first row that belongs to no bar, and the row after the last."""
    spans = np.ptp(plane, axis=1)

    def bar(spans: Pixels) -> int:
        plain = int(np.argmax(spans > _BAR_LEVELS))
        beside = spans[plain : plain + _RINGING + 1]
        return plain and plain + int(np.argmax(beside > beside.max() / 2))

    first, last = bar(spans), len(spans) - bar(spans[::-1])
    return (first, last) if last - first >= _LEAST_CONTENT else (0, len(spans))


def corners(box: Floats) -> Floats:
    """The four corners of a box (left, top, right, bottom), in order around it."""
    return box.take([0, 1, 2, 1, 2, 3, 0, 3]).reshape(4, 2)


def moved(transform: Floats, places: Floats) -> Floats:
    """Where a transform takes these places, one a row."""
    result: Floats = places @ transform[:2, :2].T + transform[:2, 2]
    return result


def intersection(box: Floats, other: Floats, transform: Floats) -> tuple[float, Floats]:
    """The area and the outline that a box shares with the `other`, once that is moved by the transform."""
    # OpenCV's test for parallel edges has a fixed tolerance, and so wants coordinates of the size of pixels.
    first, second = ((1000 * each).astype(np.float32) for each in (corners(box), moved(transform, corners(other))))
    area, points = cv2.intersectConvexConvex(first, second)
    return (0, np.zeros((0, 2))) if points is None else (area / 1e6, points.reshape(-1, 2).astype(float) / 1000)


def scale_of(transform: Floats) -> float:
    """How much a transform enlarges lengths."""
    return math.sqrt(abs(transform[0, 0] * transform[1, 1] - transform[0, 1] * transform[1, 0]))


def area_of(box: Floats) -> float:
    """The area of a box (left, top, right, bottom)."""
    return float((box[2] - box[0]) * (box[3] - box[1]))
