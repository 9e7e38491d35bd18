"""Where a TIFF file has no data: NaN, infinity or a no-data value, and in a GeoTIFF also transparency or a mask."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial, reduce

import numpy as np

from pixkin.arrays import Array, Flags, Pixels
from pixkin.errors import ImageError
from pixkin.images.damage import as_image_error
from pixkin.images.layers import Box, Layer, downsample_of
from pixkin.images.pending import Bands
from pixkin.images.tiff_blocks import block_of, can_stream
from pixkin.images.tiff_colours import no_data_value
from pixkin.images.tiff_layout import Layout
from pixkin.images.tiff_painting import Painter
from pixkin.images.tiff_samples import Page, Plane, unsupported_feature


def may_lack_data(page: Page) -> bool:
    """Whether some value of this directory's samples stands for no data. Floats need no tag for that."""
    return no_data_value(page) is not None or (page.dtype is not None and page.dtype.kind == "f")


def lacks_data(samples: Array, value: float | None) -> Flags:
    """For (rows, columns, bands), the pixels in which every band is NaN, infinite or the no-data `value`."""
    missing = ~np.isfinite(samples)
    if value is not None:
        with np.errstate(over="ignore"):
            missing |= samples == value
    lacking: Flags = reduce(np.logical_and, np.moveaxis(missing, 2, 0))  # far faster than `all` along a short axis
    return lacking


def masks_of(base: Page) -> dict[tuple[int, ...], Page]:
    """The masks of a file, by their height and width."""
    pages = base.parent.pages
    others = map(pages.get, range(len(pages)))
    return {page.shape: page for page in others if page.is_mask and not unsupported_feature(page)}


def marks_of(layout: Layout, bands: Bands, has_opacity: Callable[[], bool] | None = None) -> list[Layer]:
    """The levels as layers that are white for no data and black elsewhere. There are none if nothing can be marked.

    A pixel has data if any band or plane that is shown has some. Only a map gives `has_opacity`, and then its
    transparency and its mask count too.
    """
    full, base = layout.levels[0], layout.levels[0].key
    painter = partial(Painter, layout, time=len(full.grid) // 2, bands=bands, like_base=True)
    is_plain_map = has_opacity is not None and full.grid.size == 1
    masks, alpha = (masks_of(base), painter(full).selection.alpha) if is_plain_map else ({}, None)
    masked, by_value, value = (base.imagelength, base.imagewidth) in masks, may_lack_data(base), no_data_value(base)
    if not (masked or by_value or alpha is not None):
        return []

    def marked(shown: Painter, mask: Page | None, box: Box) -> Flags:
        found = np.zeros((box[3] - box[1], box[2] - box[0]), bool)
        if by_value:  # a mask comes before a no-data value, as in GDAL, but cannot make data of NaN
            found |= _in_no_plane(shown, box, None if masked else value)
        if mask is not None:
            found |= _window(mask, box) == 0
        elif alpha is not None and has_opacity and has_opacity():
            found |= Plane(shown.key).window([alpha], box)[..., 0] == 0
        return found

    def decode(shown: Painter, mask: Page | None, box: Box, factor: int) -> Pixels:
        pixels = np.zeros((box[3] - box[1], box[2] - box[0], 3), np.uint8)
        with suppress(ImageError), as_image_error("TIFF"):  # marks that cannot be read say nothing
            if (found := marked(shown, mask, box)).any():
                pixels = np.dstack([found * np.uint8(255)] * 3)
        return pixels

    layers = []
    for stack in (stack for stack in layout.levels if can_stream(stack.key)):
        width, height = stack.key.imagewidth, stack.key.imagelength
        if not masked or (height, width) in masks:
            mask = masks[height, width] if masked else None
            downsample = downsample_of(width, height, base.imagewidth, base.imagelength)
            block = block_of(stack.key if by_value or mask is None else mask)
            layers.append(Layer(width, height, downsample, block, partial(decode, painter(stack), mask)))
    return sorted(layers, key=lambda layer: layer.downsample)


def _in_no_plane(shown: Painter, box: Box, value: float | None) -> Flags:
    """The pixels of a block that lack data in all the planes that are shown. Mostly the first plane settles it."""
    found = np.ones((box[3] - box[1], box[2] - box[0]), bool)
    for channel in shown.channels:
        for plane in shown.planes(channel):
            found &= lacks_data(plane.window(shown.bands, box), value)
            if not found.any():
                return found
    return found


def _window(mask: Page, box: Box) -> Array:
    """A part of a mask, whose tiles or strips need not be those of its picture."""
    (left, top, right, bottom), (wide, tall) = box, block_of(mask)
    x, y = left // wide * wide, top // tall * tall
    around = x, y, min(-(-right // wide) * wide, mask.imagewidth), min(-(-bottom // tall) * tall, mask.imagelength)
    return Plane(mask).window([0], around)[top - y : bottom - y, left - x : right - x, 0]
