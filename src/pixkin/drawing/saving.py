"""Writing a drawing or a report without ever replacing one of the user's own files."""

import os
from collections.abc import Callable
from pathlib import Path

from PIL import Image, PngImagePlugin

from pixkin.errors import InputError
from pixkin.images.formats import made_by_pixkin
from pixkin.paths import absolute

_MARKED_BYTES = 200


def own_target(path: str | os.PathLike[str], is_ours: Callable[[bytes], bool], otherwise: str) -> Path:
    """The absolute path, if it is free or its first bytes show an earlier output. `otherwise` says what it is not."""
    target = absolute(path)
    if not target.parent.is_dir():
        raise InputError(f"There is no folder {target.parent} to write {target.name} in.")
    if target.exists():
        with open(target, "rb") as file:
            head = file.read(_MARKED_BYTES)
        if head and not is_ours(head):
            raise InputError(f"{target} exists and {otherwise}. Choose another name.")
    return target


def save_png(image: Image.Image, path: str | os.PathLike[str]) -> Path:
    """Save with the mark that keeps the file out of collections and lets a later drawing replace it."""
    if (named := absolute(path)).suffix.lower() != ".png":
        raise InputError(f"Drawings are PNG files: give {named.name} the ending .png.")
    target = own_target(path, made_by_pixkin, "was not drawn by pixkin")
    mark = PngImagePlugin.PngInfo()
    mark.add_text("Software", "pixkin")
    image.save(target, "PNG", pnginfo=mark, icc_profile=None, compress_level=3)
    return target
