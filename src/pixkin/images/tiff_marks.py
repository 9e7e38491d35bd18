"""Where a GeoTIFF says that it has no data: by a no-data value, transparency or a mask."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial, reduce

import numpy as np

from pixkin.arrays import Flags, Pixels
from pixkin.errors import ImageError
from pixkin.images.damage import as_image_error
from pixkin.images.layers import Box, Layer, downsample_of
from pixkin.images.tiff_blocks import block_of, can_stream
from pixkin.images.tiff_colours import no_data_value, select
from pixkin.images.tiff_layout import Layout
from pixkin.images.tiff_samples import Page, Plane, unsupported_feature


def marks_of(layout: Layout, has_opacity: Callable[[], bool]) -> list[Layer]:
    """The levels as layers that are white for no data and black elsewhere. There are none if nothing can be marked."""
    base, pages = layout.levels[0].key, layout.levels[0].key.parent.pages
    value, colours, alpha = no_data_value(base), select(base, None).colours, select(base, None).alpha
    others = map(pages.get, range(len(pages)))
    masks = {page.shape: page for page in others if page.is_mask and not unsupported_feature(page)}
    masked = (base.imagelength, base.imagewidth) in masks
    if layout.levels[0].grid.size > 1 or not (masked or value is not None or alpha is not None):
        return []

    def marked(page: Page, box: Box) -> Flags:
        if page.is_mask:
            return np.logical_not(Plane(page).window([0], box)[..., 0])
        found = np.zeros((box[3] - box[1], box[2] - box[0]), bool)
        if value is not None:
            samples = Plane(page).window(colours, box)
            with np.errstate(over="ignore"):
                missing = (samples == value) | np.isnan(samples) if samples.dtype.kind == "f" else samples == value
            found |= reduce(np.logical_and, np.moveaxis(missing, 2, 0))  # far faster than `all` along a short axis
        if alpha is not None and has_opacity():
            found |= Plane(page).window([alpha], box)[..., 0] == 0
        return found

    def decode(page: Page, box: Box, factor: int) -> Pixels:
        pixels = np.zeros((box[3] - box[1], box[2] - box[0], 3), np.uint8)
        with suppress(ImageError), as_image_error("TIFF"):  # marks that cannot be read say nothing
            if (found := marked(page, box)).any():
                pixels = np.dstack([found * np.uint8(255)] * 3)
        return pixels

    layers = []
    for key in (stack.key for stack in layout.levels if can_stream(stack.key)):
        width, height = key.imagewidth, key.imagelength
        if (page := masks.get((height, width)) if masked else key) is not None:  # a mask comes first, as in GDAL
            downsample = downsample_of(width, height, base.imagewidth, base.imagelength)
            layers.append(Layer(width, height, downsample, block_of(page), partial(decode, page)))
    return sorted(layers, key=lambda layer: layer.downsample)
