"""Opening any picture so that regions can be read from it."""

import os
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from threading import Lock

import numpy as np

from pixkin.arrays import Pixels
from pixkin.images.decode import ImageLike, check_image, decode, decode_file, kind_of, opened
from pixkin.images.georeference import Georeference, georeference_of, stated_microns
from pixkin.images.layers import Box, Layer
from pixkin.images.metadata import read_metadata
from pixkin.images.pending import Bands
from pixkin.images.picture import Picture
from pixkin.images.regions import Pyramid, Scene
from pixkin.images.tiff_layout import layout_of, open_tiff

__all__ = ["Georeference", "Scene", "open_scene"]


def open_scene(image: ImageLike, bands: Bands = None) -> Scene:
    """Open a path, bytes, a Pillow image or an array. Raises ImageError if it cannot be read."""
    check_image(image)
    if not isinstance(image, str | os.PathLike):
        return Scene(_whole(lambda area: decode(image, area, bands)))
    with ExitStack() as resources, opened(image) as (_, suffix):
        import io

        from pixkin.images.decode import contents_of
        from pixkin.paths import reachable

        contents = contents_of(resources.enter_context(open(reachable(os.path.expanduser(image)), "rb", buffering=0)))
        pyramid = _whole(lambda area: decode_file(contents, suffix, area, bands))
        pyramid = replace(pyramid, metadata=read_metadata(contents, suffix))
        if kind_of(contents, suffix) == "TIFF":
            layout = layout_of(open_tiff(io.BytesIO(contents) if isinstance(contents, bytes) else contents))
            key = layout.levels[0].key
            place = georeference_of(key, np.eye(3))
            microns = place.microns(key.imagewidth, key.imagelength) if place else stated_microns(key, layout.ome_index)
            pyramid = replace(pyramid, georeference=place, microns=microns)
        return Scene(pyramid, resources.pop_all())


def _whole(decoded: Callable[[int], Picture]) -> Pyramid:
    first, lock = decoded(1), Lock()

    def block(box: Box, factor: int) -> Pixels:
        with lock:
            return decoded(max(1, (first.width // factor) * (first.height // factor))).pixels

    layer = Layer(first.width, first.height, 1.0, (first.width, first.height), block)
    return Pyramid([layer], level=lambda: first.level, streamed=False)
