"""Opening any picture so that regions can be read from it.

TIFF files and slides are streamed. Any other picture is one block, which is decoded when it is first needed.
"""

import io
import os
import threading
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import cache
from typing import IO

import numpy as np

from pixkin.arrays import Pixels
from pixkin.images import no_data
from pixkin.images.damage import as_image_error
from pixkin.images.exif import reader
from pixkin.images.formats import suffix_of
from pixkin.images.georeference import Georeference, georeference_of, square_side, stated_microns
from pixkin.images.inputs import (
    ImageLike,
    check_image,
    contents_of,
    decode_file,
    kind_of,
    naming,
    open_file,
    pending_of,
    stream_of,
)
from pixkin.images.layers import Box, Layer
from pixkin.images.limits import check_streamed_size
from pixkin.images.metadata import read_metadata
from pixkin.images.pending import Bands, Pending, finish, upright_size
from pixkin.images.picture import Picture
from pixkin.images.readers import read_header
from pixkin.images.regions import Pyramid, Scene, upright_to_stored
from pixkin.images.slides import Slide, needs_openslide
from pixkin.images.tiff_blocks import TiffBlocks, can_stream
from pixkin.images.tiff_layout import is_camera_raw, layout_of, open_tiff
from pixkin.images.tiff_marks import marks_of
from pixkin.images.tiff_samples import ORIENTATION
from pixkin.images.tiff_sheets import Sheet, is_sheet

__all__ = ["Georeference", "Scene", "open_scene"]

_LARGEST_PAGE = 80_000_000  # pixels; up to here, a blank first page or time gives way to another, as in `decode`
_GLANCE = 128 * 128  # pixels, at which a page is judged to be blank


def open_scene(image: ImageLike, bands: Bands = None) -> Scene:
    """Open a path, bytes, a Pillow image or an array. Raises ImageError if its header cannot be read."""
    check_image(image)
    with naming(image), ExitStack() as resources:
        if isinstance(image, str | os.PathLike):
            file, suffix = resources.enter_context(open_file(image)), suffix_of(os.fsencode(image))
            pyramid = _of_file(stream_of(file), suffix, bands, resources, lambda: _rewound_contents(file))
        elif isinstance(image, bytes | bytearray | memoryview):
            data = bytes(image)
            pyramid = _of_file(io.BytesIO(data), None, bands, resources, lambda: data)
        else:
            pending = pending_of(image)

            def decoded(area: int) -> Picture:
                with as_image_error("image"):
                    return finish(pending, area)

            pyramid = _whole(pending, decoded)
        check_streamed_size(pyramid.layers[0].width, pyramid.layers[0].height)
        return Scene(pyramid, resources.pop_all())


def _rewound_contents(file: IO[bytes]) -> bytes | IO[bytes]:
    file.seek(0)
    return contents_of(file)


def _of_file(
    stream: IO[bytes],
    suffix: bytes | None,
    bands: Bands,
    resources: ExitStack,
    contents: Callable[[], bytes | IO[bytes]],
) -> Pyramid:
    def whole() -> Pyramid:
        return _whole(read_header(stream, kind, bands), lambda area: decode_file(contents(), suffix, area, bands))

    kind = kind_of(stream, suffix)
    with as_image_error(kind, stream):
        if kind == "slide" or (kind == "TIFF" and needs_openslide(stream)):
            slide = resources.enter_context(closing(Slide(stream)))
            return Pyramid(slide.layers, metadata=read_metadata(stream, suffix), microns=slide.microns)
        metadata = read_metadata(stream, suffix)
        if kind != "TIFF" or is_camera_raw(file := open_tiff(stream)):
            marks = no_data.of_jpeg_2000(reader(stream), metadata.bands) if kind == "JPEG2000" else None
            return replace(whole(), metadata=metadata, no_data=marks)
        layout = layout_of(file)
        base = layout.levels[0]
        size, orientation = (base.key.imagewidth, base.key.imagelength), base.key.tags.valueof(ORIENTATION, 1)
        several = (layout.later_pages or len(base.grid) > 1) and len(layout.levels) == 1
        left_out = len(layout.images) - (len(layout.sheet) if is_sheet(layout) else 1) if file.is_ome else 0
        if is_sheet(layout):
            sheet = Sheet(layout.sheet, bands)
            scales = [stated_microns(each.levels[0].key, each.ome_index) or 0 for each in layout.sheet]
            microns = scales[0] if square_side(min(scales), max(scales)) else None
            pyramid = Pyramid(sheet.layers, orientation, metadata, microns, level=cache(sheet.level))
            parts = [(region, scale or None) for region, scale in zip(sheet.places.values(), scales, strict=True)]
            places = sheet.places if orientation == 1 else {}
            return replace(pyramid, marks=sheet.marks, places=places, parts=parts, left_out=left_out)
        place = georeference_of(base.key, upright_to_stored(orientation, *size))
        is_map = bool(place or base.key.is_geotiff)
        if can_stream(base.key) and not (several and size[0] * size[1] <= _LARGEST_PAGE):
            blocks = TiffBlocks(layout, len(base.grid) // 2, bands)
            pyramid = Pyramid(blocks.layers(), orientation, level=lambda: blocks.level)
            pyramid = replace(pyramid, marks=lambda: marks_of(layout, bands, blocks.has_opacity if is_map else None))
        elif can_stream(base.key):
            pending = read_header(stream, kind, bands)

            def decoded(area: int) -> Picture:
                with file.filehandle.lock:  # the marks are read from the same file
                    return decode_file(contents(), suffix, area, bands)

            def usual_marks() -> list[Layer]:
                found = marks_of(layout, bands)
                with as_image_error(kind, stream):
                    return found if found and _shows_usual_page(pending) else []

            pyramid = replace(_whole(pending, decoded), marks=usual_marks)
        else:
            pyramid = whole()
        microns = place.microns(*upright_size(*size, orientation)) if place else None
        microns = microns or stated_microns(base.key, layout.ome_index)
        marks = no_data.of_tiff(base.key) if is_map else None
        return replace(
            pyramid, metadata=metadata, microns=microns, georeference=place, no_data=marks, left_out=left_out
        )


def _shows_usual_page(pending: Pending) -> bool:
    """False if the first page, or the middle time, is blank and gives way to another."""
    shown, usual = (finish(each, _GLANCE).pixels for each in (pending, replace(pending, alternatives=None)))
    return np.array_equal(shown, usual)


def _whole(pending: Pending, decoded: Callable[[int], Picture]) -> Pyramid:
    """A picture that is decoded all at once. `decoded` keeps at least so many pixels."""
    pending.check()
    width, height = upright_size(pending.width, pending.height, pending.orientation)
    if pending.alternatives:  # the page that is shown may be of another size than the first
        shown = decoded(width * height // 16 + 1)
        width, height = shown.width, shown.height
    lock = threading.Lock()
    levels: list[float | None] = [None]

    def block(box: Box, factor: int) -> Pixels:
        with lock:  # decodes at two scales would share the file
            picture = decoded(max(1, (width // factor) * (height // factor)))
        levels[0] = picture.level
        return picture.pixels

    return Pyramid([Layer(width, height, 1.0, (width, height), block)], level=lambda: levels[0], streamed=False)
