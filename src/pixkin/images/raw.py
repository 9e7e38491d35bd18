"""Camera RAW files, developed by LibRaw. Only a DNG that it cannot develop is read from a full-size preview."""

from contextlib import suppress
from typing import IO, Any

from PIL import Image

from pixkin.errors import ImageError
from pixkin.images.depth import to_eight_bits
from pixkin.images.extras import require_extra
from pixkin.images.pending import Pending
from pixkin.images.tiff_samples import ORIENTATION, RGB, SENSOR_DATA, YCBCR, area_of

_TRANSPOSED = 4  # the bit of LibRaw's `flip` that swaps rows and columns
_JPEG_XL = 52546  # LibRaw decodes this compression only with Adobe's SDK, which rawpy is built without
_FULL_SIZE = 0.9  # of the sensor's pixels, since a preview lacks their margins


def read_raw(stream: IO[bytes]) -> Pending:
    """Read a RAW file's header."""
    require_extra("rawpy", "camera RAW")
    import rawpy

    compression, preview = _inspect_dng(stream)
    if compression == _JPEG_XL:
        if preview:
            return preview
        raise ImageError("DNG with sensor data in JPEG XL and no full-size preview is not supported")
    stream.seek(0)
    raw = rawpy.RawPy()
    try:
        raw.open_buffer(stream)
        sizes = raw.sizes
    except rawpy.LibRawFileUnsupportedError as error:
        if preview:
            return preview
        raise ImageError(
            "LibRaw does not recognise it: this kind of RAW is not supported, or it is incomplete"
        ) from error
    width, height = (sizes.height, sizes.width) if sizes.flip & _TRANSPOSED else (sizes.width, sizes.height)

    def load(factor: int) -> tuple[Image.Image, int]:
        with raw:
            pixels = raw.postprocess(half_size=factor > 1, use_camera_wb=True)
        return Image.fromarray(pixels), max(1, round(width / pixels.shape[1]))

    return Pending(width, height, load, weight=3)


def _inspect_dng(stream: IO[bytes]) -> tuple[int | None, Pending | None]:
    """The compression of a DNG's sensor data, and its full-size preview. None for what the file does not have."""
    import tifffile

    stream.seek(0)
    with suppress(Exception):  # many RAW files are not TIFF, and LibRaw has the last word on damaged ones
        first = tifffile.TiffFile(stream).pages.first
        if first.is_dng:
            pages = sorted([first, *(first.pages or ())], key=area_of, reverse=True)
            sensor = next(page for page in pages if page.photometric in SENSOR_DATA)
            preview = next((page for page in pages if page.photometric in (RGB, YCBCR)), None)
            if preview is None or area_of(preview) < _FULL_SIZE * area_of(sensor):
                return sensor.compression, None
            return sensor.compression, _from_page(preview, int(first.tags.valueof(ORIENTATION, 1)))
    return None, None


def _from_page(page: Any, orientation: int) -> Pending:
    def load(factor: int) -> tuple[Image.Image, int]:
        samples = page.asarray(maxworkers=1)
        return to_eight_bits(samples.transpose(1, 2, 0) if page.axes == "SYX" else samples, rendered=True), 1

    return Pending(page.imagewidth, page.imagelength, load, orientation, page.iccprofile, weight=2)
