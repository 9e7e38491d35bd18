"""A file's picture at the sizes at which it is compared, each decoded when it is first needed."""

import hashlib
import os
from collections.abc import Callable
from typing import Generic, TypeVar

import numpy as np

from pixkin.arrays import Floats, Pixels
from pixkin.copies.cargo import Extras, extras_of, indices_of
from pixkin.copies.pixel_kernels import shrink, widest_span
from pixkin.errors import ImageError
from pixkin.images.decode import decode
from pixkin.images.frames import Holdings, digest_of_samples, holdings_of
from pixkin.store.items import Record

T = TypeVar("T")

_SIDE, _SMALLEST_SIDE = 80, 16  # of the square on which pictures are first compared
_REDUCTION = 0.7  # that square is at most this share of the shorter side of the preview
_PREVIEW_AREA = 100_000  # the least pixels of a preview, which has up to four times as many
_FULL_AREA = 16_000_000  # likewise at full size, so that a picture of 64 megapixels or more is halved
_MOST_PIXELS = 8 * _FULL_AREA  # a larger one would be reduced so far that a small change could vanish


class _Kept(Generic[T]):
    """A cached property. That of Python 3.11 locks all instances at once, so no two threads could decode together."""

    def __init__(self, make: Callable[["Version"], T]) -> None:
        self._make, self.__doc__ = make, make.__doc__

    def __get__(self, version: "Version", owner: type) -> T:
        vars(version)[self._make.__name__] = value = self._make(version)
        return value


class Version:
    """One file's version of a picture. What reads the file raises ImageError if it cannot."""

    def __init__(self, file: Record) -> None:
        self.file, self.area = file, file.width * file.height

    @_Kept
    def holdings(self) -> Holdings:
        """How the file stores its picture."""
        if self.area >= _MOST_PIXELS:
            return Holdings(holdings_of(self.file.path, 2).kind, "the full size")
        return holdings_of(self.file.path, self.file.frames or 1)

    @_Kept
    def extras(self) -> Extras:
        """What the file carries besides its picture. It is kept until `release`."""
        return extras_of(self.file.path, self.holdings.kind)

    @_Kept
    def indices(self) -> bytes | None:
        """A hash of the palette's indices, where they may be classes."""
        return indices_of(self.file.path, self.holdings.kind) if self.holdings.palette else None

    @_Kept
    def preview(self) -> Pixels:
        """The picture at a size that is cheap to keep and to compare. For a small one, that is its full size."""
        return self._decoded(_PREVIEW_AREA)

    @property
    def preview_area(self) -> int:
        """The most pixels that the preview may have."""
        return min(self.area, 4 * _PREVIEW_AREA)

    @property
    def is_small(self) -> bool:
        """Whether the preview is the full picture."""
        return len(self.preview) == self.file.height

    @_Kept
    def full(self) -> Pixels:
        """The picture at full size. It is kept until `release`."""
        return self.preview if self.is_small else self._decoded(_FULL_AREA)

    def release(self) -> None:
        """Free what may be large."""
        vars(self).pop("full", None)
        vars(self).pop("extras", None)

    @_Kept
    def digest(self) -> bytes | None:
        """Equal for files with the same samples throughout, in whatever format. None equals nothing."""
        if self.holdings.beyond:
            return digest_of_samples(self.file.path, self.holdings)
        pixels = self.full if self.area < 4 * _FULL_AREA else self._decoded(self.area)
        digest = hashlib.sha256(repr(pixels.shape).encode())
        digest.update(pixels.data)
        return digest.digest()

    @_Kept
    def span(self) -> int:
        """The levels from the preview's darkest pixel to its brightest, in the band where they are most."""
        return widest_span(self.preview)

    @property
    def side(self) -> int:
        """The side of the largest miniature that suits this picture."""
        return min(max(int(_REDUCTION * min(self.preview.shape[:2])), _SMALLEST_SIDE), _SIDE)

    def miniature(self, side: int) -> tuple[Floats, Floats]:
        """Luma on a square of this side, and coarse colours."""
        return self._miniature if side == self.side else shrink(self.preview, side)

    @_Kept
    def _miniature(self) -> tuple[Floats, Floats]:
        return shrink(self.preview, self.side)

    def _decoded(self, area: int) -> Pixels:
        picture = decode(os.fsdecode(self.file.path), area)
        if not self.file.status():
            raise ImageError("it changed while it was being read")
        return np.ascontiguousarray(picture.pixels)
