"""Reading a picture's tiles on all cores, and keeping only a few numbers of each."""

import os
from collections.abc import Callable, Container, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from pixkin.arrays import Floats
from pixkin.descriptors.protocol import Descriptor, as_floats, checked_values, decoded_area
from pixkin.errors import ImageError, InputError
from pixkin.factors.algebra import chunks
from pixkin.images.inputs import ImageLike
from pixkin.images.pending import Bands
from pixkin.images.scene import Scene
from pixkin.images.tiling import Tiling, is_blank, is_blank_in, read_tiles, regions
from pixkin.parallel import one_blas_thread, ordered_map
from pixkin.progress import Progress
from pixkin.results import Box, TileFailure
from pixkin.segmentation import gaps
from pixkin.segmentation.ground import Cells
from pixkin.segmentation.maps import Survey, amount

# These bound the memory: each tile has a Python object, and weighing neighbours holds several copies of its numbers.
MOST_TILES, _MOST_NUMBERS = 1_000_000, 25_000_000
_RUN = 64  # tiles of one task: enough to classify as a batch, and few enough to share out a small picture
# Shares of a cell by which a sheet's padding may seem larger than it is: as it is stored, and once it is resampled.
_ROUNDING, _BLURRED = 1e-9, 0.25


@dataclass(frozen=True)
class Stored:
    """What a collection knows of a picture's tiles: the `items` whose descriptors `read` gives, and the `blank`."""

    items: Mapping[Box, int] = field(default_factory=dict)
    blank: Container[Box] = ()
    read: Callable[[list[int]], Floats] | None = None


@dataclass(frozen=True)
class Job:
    """An open picture, and how to cut and describe it. `image` is what `scene` was opened from."""

    image: ImageLike
    bands: Bands
    scene: Scene
    descriptor: Descriptor
    tiling: Tiling
    notes: Sequence[str]
    workers: int | None
    progress: Progress
    keep_blank: bool = False
    stored: Stored = field(default_factory=Stored)

    def values_of(self, region: Sequence[float]) -> Floats:
        """The descriptor of any region, at the tiles' scale."""
        x, y, width, height = map(int, self.scene.inside(region))
        (picture,) = read_tiles(self.scene, self.tiling, [(x, y, width, height)], decoded_area([self.descriptor]))
        if isinstance(picture, ImageError):
            raise ImageError(f"Cannot read the region {x},{y},{width},{height}: {picture}.")
        return as_floats(checked_values(self.descriptor, picture))

    def survey(
        self, measure: Callable[[Floats], Floats], width: int, *, on_edges: bool = False
    ) -> tuple[Survey, list[Box], Floats]:
        """Every tile's region, and the `width` numbers that `measure` makes of its descriptor, (rows, columns, width).

        They are zeros for a blank or unreadable tile. Raises ImageError if no tile at all can be read. `on_edges` is
        as for `Cells.of`.
        """
        shape = self._shape(min(MOST_TILES, _MOST_NUMBERS // width))
        boxes = regions(self.scene.size, self.tiling)
        numbers = np.zeros((len(boxes), width), np.float32)
        described, blank = np.zeros((2, len(boxes)), bool)
        cells, notes = Cells.of(self.scene, self.tiling, on_edges=on_edges)
        marks, missing = self.scene.marks(), np.zeros(len(boxes))

        def work(run: slice) -> tuple[int, list[tuple[Box, str]]]:
            if marks:
                found, missing[run] = self._beside_gaps(marks, boxes[run], cells.regions(range(len(boxes))[run]))
            else:
                found = self._described(boxes[run])
            described[run] = [isinstance(each, np.ndarray) for each in found]
            blank[run] = [each is None for each in found]
            if values := [each for each in found if isinstance(each, np.ndarray)]:
                numbers[run][described[run]] = measure(np.array(values, np.float32))
            return run.stop, [(box, why) for box, why in zip(boxes[run], found, strict=True) if isinstance(why, str)]

        path = self.image if isinstance(self.image, Path) else Path("the image")
        skipped: list[TileFailure] = []
        self.progress("Segmenting", 0, len(boxes))
        with one_blas_thread(), closing(ordered_map(work, chunks(len(boxes), _RUN), self.workers)) as runs:
            for done, failed in runs:
                skipped += (TileFailure(path, why, box) for box, why in failed)
                self.progress("Segmenting", done, len(boxes))
        if skipped and len(skipped) == np.count_nonzero(missing < 1):
            raise ImageError(f"Cannot read any tile of {os.fspath(path)}: {skipped[0].reason.rstrip('.')}.")
        absent = cells.areas * missing.reshape(shape)
        padding = cells.padding(self.scene)
        slack = _BLURRED if padding.any() and self.tiling.scale != 1 else _ROUNDING
        if (missing.reshape(shape) - padding > slack).any():
            lost = amount((absent - cells.areas * padding).sum())
            notes.append(f"Areas leave out the {lost} {cells.unit} in which the file has no data.")
        cells, notes = replace(cells, areas=cells.areas - absent), [*self.notes, *notes]
        place, flags = self.scene.georeference, (described.reshape(shape), blank.reshape(shape))
        images = cells.of_images(self.scene.places)
        survey = Survey(
            self.image, self.bands, place, self.tiling, cells, *flags, skipped, notes, images, self.scene.is_ground
        )
        return survey, boxes, numbers.reshape(*shape, width)

    def _shape(self, most: int) -> tuple[int, int]:
        columns, rows = (len(self.tiling.starts_along(length, axis)) for axis, length in enumerate(self.scene.size))
        if rows * columns > most:
            raise InputError(
                f"That would make {rows * columns:,} tiles, and the limit is {most:,}. "
                "Choose a larger --step or --tile, or a coarser --level."
            )
        return rows, columns

    def _beside_gaps(
        self, marks: Scene, boxes: list[Box], cells: list[Box]
    ) -> tuple[list[Floats | str | None], list[float]]:
        """`_described` where the file may mark pixels as holding no data, and the share of each cell that it marks."""
        of_cells = gaps.missing_shares(marks, self.tiling, cells)
        of_tiles = of_cells if cells == boxes else gaps.missing_shares(marks, self.tiling, boxes)
        shares = {box: share for box, share, own in zip(boxes, of_tiles, of_cells, strict=True) if own < 1}
        whole = [box for box, share in shares.items() if not share]
        found = dict(zip(whole, self._described(whole), strict=True))
        partial, area = [box for box in shares if box not in found], decoded_area([self.descriptor])
        for box, picture in zip(partial, read_tiles(self.scene, self.tiling, partial, area), strict=True):
            try:
                if isinstance(picture, ImageError):
                    raise picture
                picture = gaps.filled(picture, marks, self.tiling, box, area)
                if self.keep_blank or self.scene.is_ground or not is_blank(picture):
                    found[box] = as_floats(checked_values(self.descriptor, picture))
            except ImageError as error:
                found[box] = str(error)
        return [found.get(box) for box in boxes], of_cells

    def _described(self, boxes: Sequence[Box]) -> list[Floats | str | None]:
        """For each tile its descriptor, or why it cannot be read, or None if it is blank."""
        stored = self.stored
        found: dict[Box, Floats | str | None] = {box: None for box in boxes if box in stored.blank}
        if stored.read and (indexed := [box for box in boxes if box in stored.items]):
            found.update(zip(indexed, stored.read([stored.items[box] for box in indexed]), strict=True))
        rest = [box for box in boxes if box not in found]
        pictures = read_tiles(self.scene, self.tiling, rest, decoded_area([self.descriptor]))
        for box, picture in zip(rest, pictures, strict=True):
            try:
                if isinstance(picture, ImageError):
                    raise picture
                left_out = not self.keep_blank and is_blank_in(self.scene, box, picture)
                found[box] = None if left_out else as_floats(checked_values(self.descriptor, picture))
            except ImageError as error:
                found[box] = str(error)
        return [found[box] for box in boxes]
