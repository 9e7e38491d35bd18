"""From any 8-bit mode, with its profile and transparency, to opaque sRGB."""

import functools
import io
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from pixkin.images.choices import Choices

if TYPE_CHECKING:
    from PIL.ImageCms import ImageCmsTransform


def plain_mode(image: Image.Image) -> str:
    """The mode in which this image's pixels can be averaged."""
    if image.mode in ("CMYK", "LAB"):
        return image.mode
    grey = image.mode in ("1", "L", "LA", "La")
    return ("L" if grey else "RGB") + ("A" if image.has_transparency_data else "")


def to_srgb(image: Image.Image, profile: bytes | None, choices: Choices | None = None) -> Image.Image:
    """An RGB image that looks as `image`, which is in a plain mode, does in a viewer."""
    opacity = None
    if image.mode in ("LA", "RGBA"):
        opacity = image.getchannel("A")
        image = image.convert(image.mode[:-1])
    transform = _transform(profile, image.mode) if profile else None
    if transform:
        image = transform.apply(image)
    elif image.mode != "RGB":
        image = image.convert("RGB")
    return image if opacity is None else _on_backdrop(image, opacity, choices or Choices())


def _on_backdrop(image: Image.Image, opacity: Image.Image, choices: Choices) -> Image.Image:
    shown = Image.composite(image, Image.new("RGB", image.size, "white"), opacity)
    if choices.get("white", lambda: bool(np.min(shown.convert("L").getextrema()) > 240 and opacity.getbbox())):
        # A white drawing would vanish on white.
        return Image.composite(image, Image.new("RGB", image.size, (64, 64, 64)), opacity)
    return shown


@functools.lru_cache(maxsize=32)
def _transform(profile: bytes, mode: str) -> "ImageCmsTransform | None":
    """None where there is nothing to do. Like viewers, this passes over a broken or ill-fitting profile."""
    from PIL import ImageCms

    try:
        transform = ImageCms.buildTransform(
            io.BytesIO(profile), ImageCms.createProfile("sRGB"), mode, "RGB", flags=ImageCms.Flags.NOCACHE
        )
    except ImageCms.PyCMSError:
        return None
    if mode == "RGB":
        probe = np.random.default_rng(0).integers(0, 256, (16, 16, 3), np.uint8)
        if np.abs(np.asarray(transform.apply(Image.fromarray(probe)), int) - probe).max() <= 2:
            return None  # the profile is sRGB under another name
    return transform
