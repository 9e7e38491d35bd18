"""Reading with Pillow's plugins."""

import importlib
from dataclasses import replace
from typing import IO

import numpy as np
from PIL import ExifTags, Image

from pixkin.images.animation import skip_blank_start
from pixkin.images.depth import to_eight_bits
from pixkin.images.pending import Pending

_PILLOW_CLASSES = {
    "AVIF": "PIL.AvifImagePlugin:AvifImageFile",
    "BMP": "PIL.BmpImagePlugin:BmpImageFile",
    "GIF": "PIL.GifImagePlugin:GifImageFile",
    "HEIF": "pillow_heif:HeifImageFile",
    "ICO": "PIL.IcoImagePlugin:IcoImageFile",
    "JPEG": "PIL.JpegImagePlugin:JpegImageFile",
    "JPEG2000": "PIL.Jpeg2KImagePlugin:Jpeg2KImageFile",
    "JXL": "pixkin.images.jpeg_xl_plugin:JpegXlFile",
    "PNG": "PIL.PngImagePlugin:PngImageFile",
    "PPM": "PIL.PpmImagePlugin:PpmImageFile",
    "PSD": "PIL.PsdImagePlugin:PsdImageFile",
    "QOI": "PIL.QoiImagePlugin:QoiImageFile",
    "TGA": "PIL.TgaImagePlugin:TgaImageFile",
    "TIFF": "PIL.TiffImagePlugin:TiffImageFile",
    "WEBP": "PIL.WebPImagePlugin:WebPImageFile",
}
_ANIMATED = ("AVIF", "GIF", "PNG", "WEBP")
_BUFFERED = ("AVIF", "HEIF", "JPEG2000", "WEBP")  # their libraries hold several copies of the picture


def from_image(image: Image.Image, *, own: bool = False) -> Pending:
    """Wrap a Pillow image. Only one that is our `own` may be decoded at reduced scale, or moved to another frame."""
    width, height, profile = *image.size, image.info.get("icc_profile")

    def load(factor: int) -> tuple[Image.Image, int]:
        # Newer releases of pillow-heif answer a draft with the thumbnail, which is another picture.
        scalable = own and image.format != "HEIF"
        drafted = scalable and image.draft(None, (max(1, width // factor), max(1, height // factor)))
        image.load()
        if image.mode[0] in "IF":
            return to_eight_bits(np.asarray(image), rendered=image.mode.startswith("I;16") and bool(profile)), 1
        if own and image.format in _ANIMATED:
            skip_blank_start(image)
        return image, round(width / drafted[1][2]) if drafted else 1

    # Pillow turns a TIFF upright by itself.
    orientation = 1 if image.format == "TIFF" else orientation_of(image)
    return Pending(width, height, load, orientation, profile, 1 + (image.mode[0] in "IF"))


def orientation_of(image: Image.Image) -> int:
    """The EXIF orientation from 1 to 8, or 1 if it is absent or damaged."""
    try:
        # The base method, since PNG's own would decode the pixels to look for a tag behind them.
        turn = Image.Image.getexif(image).get(ExifTags.Base.Orientation)
    except Exception:  # damaged metadata does not stop a viewer
        return 1
    return turn if isinstance(turn, int) and turn in range(1, 9) else 1


def open_with_pillow(stream: IO[bytes], kind: str) -> Image.Image:
    """Open with one plugin. `Image.open` would apply its own pixel limit and try formats that run other programs."""
    module, name = _PILLOW_CLASSES[kind].split(":")
    stream.seek(0)
    image: Image.Image = getattr(importlib.import_module(module), name)(stream)
    return image


def read_with_pillow(stream: IO[bytes], kind: str) -> Pending:
    """Read the header of a file of this `kind`, as `sniff` names it."""
    pending = from_image(open_with_pillow(stream, kind), own=True)
    return replace(pending, weight=4) if kind in _BUFFERED else pending
