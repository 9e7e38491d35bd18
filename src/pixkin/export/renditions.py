"""A picture as a JPEG or PNG, for training programs that pass over its own format in silence."""

import os
from pathlib import Path

from PIL import Image

from pixkin.images.decode import decode
from pixkin.images.formats import RAW_SUFFIXES, suffix_of
from pixkin.paths import reachable
from pixkin.permissions import Permissions, open_privately

# The endings that torchvision's ImageFolder reads, in any letter case.
_COMMON_SUFFIXES = frozenset(b".jpg .jpeg .png .ppm .bmp .pgm .tif .tiff .webp".split())
# These hold photographs, which would be several times larger as PNG.
_PHOTO_SUFFIXES = RAW_SUFFIXES | frozenset(b".avif .heic .heif .hif .jfif .jpe .mpo".split())
_AREA = 4_000_000  # the fewest pixels kept: a phone's 12 megapixels stay whole, and a slide fits in memory


def ending_for(name: str) -> str | None:
    """The ending of the rendition that a file of this name needs, or None if it needs none."""
    suffix = suffix_of(os.fsencode(name))
    return None if suffix in _COMMON_SUFFIXES else ".jpg" if suffix in _PHOTO_SUFFIXES else ".png"


def write_rendition(source: Path, path: Path) -> None:
    """Write the picture as pixkin sees it, for those who may read the source. Raises ImageError if that fails."""
    source = Path(reachable(source))
    image = Image.fromarray(decode(source, _AREA).pixels)
    with open(path, "xb", opener=open_privately) as file:
        if path.suffix == ".jpg":
            image.save(file, "JPEG", quality=95, subsampling=0)
        else:
            image.save(file, "PNG")
    Permissions.for_copy_of(source).give_to(path)
