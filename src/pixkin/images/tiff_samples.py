"""The samples of one plane of a TIFF file, a few rows at a time, whatever its strips, tiles and codec."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from pixkin.arrays import Array
from pixkin.errors import ImageError
from pixkin.images.damage import TRUNCATED
from pixkin.images.limits import check_size

Page: TypeAlias = Any
"""A directory as tifffile gives it. A TiffFrame has only its offsets, and its `keyframe` has the other tags."""

MIN_IS_WHITE, MIN_IS_BLACK, RGB, PALETTE, CMYK, YCBCR, CIELAB, ICCLAB = 0, 1, 2, 3, 5, 6, 8, 9  # photometric values
SENSOR_DATA = (32803, 34892)  # the photometric values CFA and LinearRaw
ORIENTATION = 274  # tag
OLD_JPEG = 6
JPEG_CODECS = (OLD_JPEG, 7, 33007, 34892)
_OLD_JPEG_HEADERS = (513, 519)  # tags that hold what the strips then lack
_SEPARATE = 2  # the planar configuration in which each sample has strips of its own
_PIECE_SAMPLES = 4_000_000  # a few megabytes, which makes the cost of each call negligible


@dataclass(frozen=True, slots=True)
class Plane:
    """One stored image. Large ImageJ stacks have one directory, and each plane lies `shift` bytes past its data."""

    page: Page
    shift: int = 0

    def check(self) -> None:
        """Raise ImageError if the file ends before the plane does."""
        spans = zip(self.page.dataoffsets, self.page.databytecounts, strict=False)
        if max(map(sum, spans), default=0) + self.shift > self.page.parent.filehandle.size:
            raise ImageError(TRUNCATED)

    def segment(self, index: int) -> bytes | None:
        """The stored bytes of a strip or tile, or None if a sparse file leaves it out."""
        start, count = self.page.dataoffsets[index], self.page.databytecounts[index]
        return self._bytes(start, count) if start and count else None

    def read(self, bands: Sequence[int]) -> Array:
        """These bands, counted from 0, as (rows, columns, bands). A volume gives its maximum along depth."""
        key = self.page.keyframe
        samples = np.empty((key.imagelength, key.imagewidth, len(bands)), key.dtype)
        for depth in range(key.imagedepth):
            top = 0
            for rows in self._rows(bands, depth):
                target = samples[top : top + len(rows)]
                target[:] = np.fmax(target, rows) if depth else rows
                top += len(rows)
        return samples

    def pieces(self) -> Iterator[Array]:
        """Every sample from the top down, as (rows, columns, bands), cut where the plane's shape alone decides."""
        key = self.page.keyframe
        height = piece_rows(key)
        for depth in range(key.imagedepth):
            held: list[Array] = []
            room = height
            for rows in self._rows(range(key.samplesperpixel), depth):
                while len(rows) >= room:
                    yield np.concatenate([*held, rows[:room]])
                    held, rows, room = [], rows[room:], height
                held.append(rows)
                room -= len(rows)
            if room < height:
                yield np.concatenate(held)

    def window(self, bands: Sequence[int], box: tuple[int, int, int, int]) -> Array:
        """These bands between left, top, right and bottom, which lie on the borders of its tiles or strips."""
        parts = list(self._rows(bands, 0, box))
        return np.require(parts[0] if len(parts) == 1 else np.concatenate(parts), requirements="W")

    def _bytes(self, start: int, count: int) -> bytes:
        file = self.page.parent.filehandle
        with file.lock:
            file.seek(start + self.shift)
            data = bytes(file.read(max(0, min(count, file.size - start - self.shift))))
        if len(data) < count:
            raise ImageError(TRUNCATED)
        return data

    def _rows(self, bands: Sequence[int], depth: int, box: tuple[int, int, int, int] | None = None) -> Iterator[Array]:
        key, page = self.page.keyframe, self.page
        if box is None:
            self.check()
            box = 0, 0, key.imagewidth, key.imagelength
        # A frame is only assumed to be stored like its keyframe.
        unbroken = page is key or page.dataoffsets[-1] + page.databytecounts[-1] - page.dataoffsets[0] == key.nbytes
        rows_of = self._uncompressed if key.is_final and unbroken else self._decoded
        if key.planarconfig == _SEPARATE and key.samplesperpixel > 1:
            for parts in zip(*(rows_of(band, depth, *box) for band in bands), strict=True):
                yield np.concatenate(parts, axis=2)
        else:
            every = list(bands) == list(range(key.samplesperpixel))
            for rows in rows_of(0, depth, *box):
                yield rows if every else rows[..., list(bands)]

    def _uncompressed(self, band: int, depth: int, left: int, first: int, right: int, last: int) -> Iterator[Array]:
        """Ignores the strips, since one may hold the whole plane."""
        key = self.page.keyframe
        _, depths, height, width, interleaved = key.shaped
        stored = key.dtype.newbyteorder(key.parent.byteorder)
        row_bytes, step = width * interleaved * stored.itemsize, piece_rows(key)
        start = self.page.dataoffsets[0] + (band * depths + depth) * height * row_bytes
        for top in range(first, last, step):
            count = min(step, last - top)
            data = self._bytes(start + top * row_bytes, count * row_bytes)
            rows = np.frombuffer(data, stored).reshape(count, width, interleaved)
            yield rows[:, left:right].astype(key.dtype, copy=False)

    def _decoded(self, band: int, depth: int, start: int, first: int, end: int, last: int) -> Iterator[Array]:
        """A strip or a row of tiles at a time."""
        key = self.page.keyframe
        _, depths, height, width, interleaved = key.shaped
        thick, tall, wide = (key.tiledepth, key.tilelength, key.tilewidth) if key.is_tiled else (1, 0, width)
        tall = tall or key.rowsperstrip
        check_size(end - start, min(tall, height))
        check_size(wide, tall * thick)
        tables = {"jpegtables": self.page.jpegtables, "jpegheader": key.jpegheader}
        down, across = -(-height // tall), -(-width // wide)
        before = (band * -(-depths // thick) + depth // thick) * down * across
        for top in range(first, last, tall):
            rows = np.empty((min(tall, height - top), end - start, interleaved), key.dtype)
            for left in range(start, end, wide):
                index = before + top // tall * across + left // wide
                tile = key.decode(self.segment(index), index, **tables)[0]
                part = key.nodata if tile is None else tile[depth % thick, : len(rows), : width - left]
                rows[:, left - start : left - start + wide] = part
            yield rows


def area_of(page: Page) -> int:
    """The number of pixels."""
    return int(page.imagewidth * page.imagelength)


def piece_rows(page: Page) -> int:
    """How many rows make a piece of bounded size."""
    return max(1, _PIECE_SAMPLES // int(page.imagewidth * page.samplesperpixel))


def unsupported_feature(page: Page) -> str | None:
    """What keeps tifffile from decoding this directory, if anything does."""
    import tifffile

    if page.dtype is None:
        return f"{page.bitspersample}-bit samples of format {int(page.sampleformat)}"
    formats = page.tags.valueof(339)
    if isinstance(formats, tuple) and len(set(formats)) > 1:
        return "samples of mixed formats"
    if page.compression == OLD_JPEG and any(tag in page.tags for tag in _OLD_JPEG_HEADERS):
        return "old-style JPEG compression"
    if page.compression not in tifffile.TIFF.DECOMPRESSORS:
        return f"{name_of(page.compression)} compression"
    if page.predictor not in tifffile.TIFF.UNPREDICTORS and page.compression not in tifffile.TIFF.IMAGE_COMPRESSIONS:
        return f"predictor {name_of(page.predictor)}"
    if page.is_subsampled and (page.compression not in JPEG_CODECS or page.planarconfig == _SEPARATE):
        return f"subsampled colour under {name_of(page.compression)} compression"
    return None


def unsupported(feature: str) -> ImageError:
    """The error for a sound file that has this feature."""
    return ImageError(f"TIFF with {feature} is not supported")


@contextmanager
def naming_the_codec(page: Page) -> Iterator[None]:
    """Some codecs turn out to be absent, or to lack a feature, only when they are called."""
    try:
        yield
    except (ImportError, NotImplementedError) as error:
        raise unsupported(f"this kind of {name_of(page.compression)} compression ({error})") from error


def name_of(value: int) -> str:
    """The name of a tag's value, or its number if tifffile knows none."""
    return str(getattr(value, "name", f"number {value}"))
