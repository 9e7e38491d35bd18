"""Small pictures for people to look at."""

from PIL import Image

from pixkin.images.decode import decode
from pixkin.images.inputs import ImageLike
from pixkin.images.kept_scenes import borrowed
from pixkin.images.pending import Bands
from pixkin.images.regions import Region, checked_region, fitted


def thumbnail(
    image: ImageLike, side: int, *, enlarge: bool = True, bands: Bands = None, region: Region | None = None
) -> Image.Image:
    """The upright picture, or a region of it, with its longer side brought to `side`."""
    if region is None:
        picture = decode(image, side * side, bands)
        return Image.fromarray(picture.resized(*fitted(picture.width, picture.height, side, enlarge=enlarge)))
    *_, width, height = checked_region(region)
    with borrowed(image, bands) as scene:
        return Image.fromarray(scene.read(region, fitted(width, height, side, enlarge=enlarge)).pixels)
