"""A picture's SIFT keypoints, each with a code of 128 bits, and the transform that two pictures' keypoints agree on.

A bit is the sign of the RootSIFT descriptor along one axis of `keypoint_axes.npy`. The first axes are principal
components, strongest first, so the first bits are the steadiest and serve as a key. Mirroring a picture either keeps
or reverses each axis, so it flips a fixed set of bits. `benchmarks/sources.py --axes` makes the file from synthetic
pictures; it does not depend on the collection.
"""

import math
from importlib import resources
from typing import NamedTuple

import cv2
import numpy as np

from pixkin.arrays import Array, Floats
from pixkin.copies.keypoint_kernels import fit_affine
from pixkin.copies.sift import ScaleSpace
from pixkin.copies.views import AREA, View, area_of

VERSION = 2  # raise it when keypoints come out differently, so that stored ones are found again


class Effort(NamedTuple):
    """The pixels on which keypoints are sought, from how many of the strongest places, and how many are kept."""

    area: int
    strongest: int
    kept: int


STORED = Effort(50_000, 470, 384)  # about 35 fall in a crop to 30% of each side
ASKED = Effort(AREA, 1000, 1000)  # a query's strongest keypoints may be finer than any that its source has

_LEAST_AREA = 128 * 128  # a smaller picture is enlarged towards this, which brings out finer keypoints
_MOST_ENLARGED = 3
_GRID = 5  # keypoints are taken in turn from this many cells across and down, so that every part has some
_ROW = np.dtype([("code", "<u8", 2), ("place", "<f2", 4)])

MIRRORED_BINS = np.arange(128).reshape(4, 4, 8)[::-1, :, -np.arange(8)].ravel()
"""The order of a SIFT descriptor's values in the mirrored picture."""

with resources.files(__package__).joinpath("keypoint_axes.npy").open("rb") as _file:
    _TABLE = np.load(_file).astype(np.float32)
_MEAN, _AXES = _TABLE[0], _TABLE[1:]


def _packed(bits: Array) -> Array:
    return np.packbits(bits, axis=-1).view(">u8").astype(np.uint64)


MIRROR = _packed((_AXES * _AXES[:, MIRRORED_BINS]).sum(axis=1) < 0)
"""The bits of a code that mirroring flips."""


class Keypoints(NamedTuple):
    """`codes` is (n, 2) uint64. `places` is (n, 4) float32: x, y, diameter, and direction in radians."""

    codes: Array
    places: Floats

    def to_bytes(self) -> bytes:
        """As they are stored."""
        rows = np.empty(len(self.codes), _ROW)
        rows["code"], rows["place"] = self
        return rows.tobytes()

    @classmethod
    def from_bytes(cls, data: bytes) -> "Keypoints":
        """The reverse of `to_bytes`."""
        rows = np.frombuffer(data, _ROW, len(data) // _ROW.itemsize)
        return cls(rows["code"].astype(np.uint64), rows["place"].astype(np.float32))


def find_keypoints(view: View, effort: Effort) -> tuple[Keypoints, Floats]:
    """The keypoints within any plain bars, and for each bit of their codes how far it is from flipping."""
    content = area_of(view.content)
    enlarged = min(max(math.sqrt(_LEAST_AREA / content), view.side), _MOST_ENLARGED * view.side)
    plane, to_pixels = view.grey(min(math.sqrt(effort.area / content), enlarged))
    left, top, right, bottom = (view.content * np.tile(to_pixels.diagonal()[:2], 2)).round().astype(int)
    plane = plane[top:bottom, left:right]
    if plane.size:
        plane = cv2.normalize(plane, None, 0, min(255, 4 * int(np.ptp(plane))), cv2.NORM_MINMAX)
    space = ScaleSpace(plane if plane.size else np.zeros((1, 1), np.uint8))
    places, descriptors = space.described(_spread(space.places[: effort.strongest], plane.shape), effort.kept)
    places[:, :2] = (places[:, :2] + np.array([left, top]) + 0.5) / to_pixels.diagonal()[:2]
    places[:, 2] /= to_pixels[0, 0]
    along = (descriptors - _MEAN) @ _AXES.T
    return Keypoints(_packed(along > 0), places.astype(np.float32)), np.abs(along)


def _spread(table: Floats, shape: tuple[int, ...]) -> Array:
    """The order in which to keep keypoints: each cell's best, then each one's second best, and so on."""
    cells = (table[:, :2] * _GRID // np.maximum(shape[::-1], 1)) @ (1, _GRID)
    order = np.lexsort((-table[:, 3] * np.sqrt(table[:, 2]), cells))  # large ones survive more edits
    rank = np.arange(len(order)) - np.searchsorted(cells[order], cells[order])
    return order[np.argsort(rank, kind="stable")]


def fit_transform(first: Keypoints, second: Keypoints) -> tuple[int, Floats]:
    """How many keypoints agree on one affine transform from `first` to `second`, mirrored or not, and that."""
    count, mirrored, turn, skew, shift = fit_affine(*first, *second, MIRROR)
    across, down = turn + skew, (turn - skew) * (-1j if mirrored else 1j)
    return count, np.array([[across.real, down.real, shift.real], [across.imag, down.imag, shift.imag], [0, 0, 1]])
