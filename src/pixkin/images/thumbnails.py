"""Small pictures for people to look at."""

from PIL import Image

from pixkin.images.decode import ImageLike, decode


def thumbnail(image: ImageLike, side: int) -> Image.Image:
    """The upright picture with its longer side brought to `side`."""
    picture = decode(image, side * side)
    scale = side / max(picture.width, picture.height)
    return Image.fromarray(picture.resized(max(1, round(picture.width * scale)), max(1, round(picture.height * scale))))
