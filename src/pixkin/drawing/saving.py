"""Writing a drawing without ever replacing one of the user's own images."""

import os
from pathlib import Path

from PIL import Image, PngImagePlugin

from pixkin.errors import InputError
from pixkin.images.formats import HEAD_BYTES, made_by_pixkin


def png_target(path: str | os.PathLike[str]) -> Path:
    """The absolute path, if a drawing may be written there."""
    target = Path(os.path.abspath(os.path.expanduser(path)))
    if target.suffix.lower() != ".png":
        raise InputError(f"Drawings are PNG files: give {target.name} the ending .png.")
    if not target.parent.is_dir():
        raise InputError(f"There is no folder {target.parent} to write {target.name} in.")
    if target.exists():
        with open(target, "rb") as file:
            head = file.read(HEAD_BYTES)
        if head and not made_by_pixkin(head):
            raise InputError(f"{target} exists and was not drawn by pixkin. Choose another name.")
    return target


def save_png(image: Image.Image, path: str | os.PathLike[str]) -> Path:
    """Save with the mark that keeps the file out of collections and lets a later drawing replace it."""
    target = png_target(path)
    mark = PngImagePlugin.PngInfo()
    mark.add_text("Software", "pixkin")
    image.save(target, "PNG", pnginfo=mark, icc_profile=None, compress_level=3)
    return target
