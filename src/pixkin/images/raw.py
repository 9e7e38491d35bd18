"""Camera RAW files, developed by LibRaw."""

from typing import IO

from PIL import Image

from pixkin.images.extras import require_extra
from pixkin.images.pending import Pending


def read_raw(stream: IO[bytes]) -> Pending:
    """Read a RAW file's header."""
    require_extra("rawpy", "camera RAW")
    import rawpy

    stream.seek(0)
    raw = rawpy.RawPy()
    raw.open_buffer(stream)
    width, height = raw.sizes.width, raw.sizes.height
    if raw.sizes.flip in (5, 6):
        width, height = height, width

    def load(factor: int) -> tuple[Image.Image, int]:
        with raw:
            pixels = raw.postprocess(half_size=factor > 1, use_camera_wb=True)
        return Image.fromarray(pixels), max(1, round(width / pixels.shape[1]))

    return Pending(width, height, load, weight=3)
