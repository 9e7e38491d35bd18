"""Whether a picture shows the ground, and where its file says that it has no data.

On a slide or a scan, what is light and even is glass or paper. On the ground it is snow, cloud, salt or sand, and may
be as white as no-data is. So only the file's own marks can tell: a no-data value, transparency or a mask.
Floats that are NaN or infinite are such marks too.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache
from typing import TypeAlias

import numpy as np

from pixkin.arrays import Flags
from pixkin.errors import ImageError
from pixkin.images import jpeg_xl
from pixkin.images.damage import as_image_error
from pixkin.images.exif import Read
from pixkin.images.layers import Box
from pixkin.images.tiff_blocks import block_of, can_stream
from pixkin.images.tiff_colours import no_data_value, select, tagged_alpha
from pixkin.images.tiff_marks import lacks_data, masks_of, may_lack_data
from pixkin.images.tiff_samples import Page, Plane

NoData: TypeAlias = Callable[[Box], bool]
"""Says whether a light, even part of a picture, as it is stored, is no-data."""

_MARKED = 0.9  # of the pixels; the rest allows for the ringing of JPEG beside the data
_GEO_JP2 = bytes.fromhex("b14bf8bd083d4b43a5ae8cd7d5a6ce03")  # the UUID of the box that holds GeoTIFF's tags
_GML_JP2 = b"lbl gml.data"  # the label that opens a box of GML, as in Sentinel-2's files


def of_tiff(page: Page) -> NoData:
    """The marks of a GeoTIFF's directory. A part goes by the stored block at its centre."""

    @lru_cache(maxsize=4)  # one strip serves a whole row of tiles
    def marks(source: Page, block: Box) -> Flags:
        plane, found = Plane(source), []
        if source is not page:
            found.append(plane.window([0], block) == 0)
        elif (alpha := tagged_alpha(page)) is not None:
            found.append(plane.window([alpha], block) == 0)
        if source is page and may_lack_data(page):
            found.append(lacks_data(plane.window(select(page, None).colours, block), no_data_value(page))[..., None])
        marked: Flags = np.logical_or.reduce(found)
        return marked

    def is_marked(source: Page, box: Box) -> bool:
        (left, top, right, bottom), (wide, tall) = box, block_of(source)
        x, y = (left + right) // 2 // wide * wide, (top + bottom) // 2 // tall * tall
        with suppress(ImageError), as_image_error("TIFF"):  # marks that cannot be read say nothing
            marked = marks(source, (x, y, min(x + wide, source.imagewidth), min(y + tall, source.imagelength)))
            return bool(marked[max(top - y, 0) : bottom - y, max(left - x, 0) : right - x].mean() >= _MARKED)
        return False

    sources = list(_with_marks(page))
    return lambda box: any(is_marked(source, box) for source in sources)


def _with_marks(page: Page) -> Iterator[Page]:
    if can_stream(page) and (tagged_alpha(page) is not None or may_lack_data(page)):
        yield page
    if (mask := masks_of(page).get((page.imagelength, page.imagewidth))) is not None:
        yield mask


def of_jpeg_2000(read: Read, bands: int) -> NoData | None:
    """None unless the file is georeferenced. It has no no-data value, but may have transparency, which shows white."""
    for kind, start, _ in jpeg_xl.boxes(read) if read(4, 4) == b"jP  " else ():
        if (kind, read(start, 16)) == (b"uuid", _GEO_JP2) or (kind, read(start + 4, 12)) == (b"asoc", _GML_JP2):
            return lambda box: bands in (2, 4)
    return None
