"""Small pictures for people to look at."""

from PIL import Image

from pixkin.images.decode import ImageLike, decode
from pixkin.images.pending import Bands


def thumbnail(image: ImageLike, side: int, *, enlarge: bool = True, bands: Bands = None) -> Image.Image:
    """The upright picture with its longer side brought to `side`."""
    picture = decode(image, side * side, bands)
    scale = min(side / max(picture.width, picture.height), side if enlarge else 1)
    return Image.fromarray(picture.resized(max(1, round(picture.width * scale)), max(1, round(picture.height * scale))))
