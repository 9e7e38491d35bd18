"""TIFF files."""

from typing import IO

import numpy as np
from PIL import Image

from pixkin.errors import ImageError
from pixkin.images.depth import to_eight_bits
from pixkin.images.pending import Bands, Pending
from pixkin.images.pillow_formats import read_with_pillow
from pixkin.images.raw import read_raw


def read_tiff(stream: IO[bytes], bands: Bands) -> Pending:
    """Read a TIFF file's header."""
    import tifffile

    stream.seek(0)
    pages = tifffile.TiffFile(stream, name="image.tif").pages
    page = pages.first
    if page.is_dng or page.photometric == tifffile.PHOTOMETRIC.CFA or (page.is_reduced and page.subifds):
        return read_raw(stream)
    if any(start + count > page.parent.filehandle.size for start, count in zip(
        page.dataoffsets, page.databytecounts, strict=False
    )):  # fmt: skip
        raise ImageError("the file is truncated")
    alpha = page.extrasamples[:1] in ((1,), (2,))
    colours = 3 if page.photometric == tifffile.PHOTOMETRIC.RGB else 1
    unusual = page.bitspersample != 8 or page.sampleformat != 1 or page.samplesperpixel > colours + alpha
    if page.photometric > tifffile.PHOTOMETRIC.RGB or page.bitspersample in (1, 2, 4) or not unusual:
        return read_with_pillow(stream, "TIFF")

    def load(factor: int) -> tuple[Image.Image, int]:
        samples = page.asarray(squeeze=False, maxworkers=1)[:, 0]  # planes, rows, columns, interleaved bands
        samples = samples[0] if len(samples) == 1 else np.moveaxis(samples[..., 0], 0, -1)
        image = to_eight_bits(samples[..., : colours + 1] if alpha else samples, alpha=alpha)
        if page.photometric == tifffile.PHOTOMETRIC.MINISWHITE and image.mode == "L":
            image = image.point(lambda level: 255 - level)
        return image, 1

    weight = 1 + page.samplesperpixel * page.dtype.itemsize // 4
    return Pending(page.imagewidth, page.imagelength, load, page.tags.valueof(274, 1), page.iccprofile, weight)
