"""Writing a drawing or a report without ever replacing one of the user's own files."""

import io
import os
from collections.abc import Callable
from pathlib import Path

from PIL import Image, PngImagePlugin

from pixkin.checks import path_of
from pixkin.errors import InputError, reason_for
from pixkin.images.formats import made_by_pixkin

_MARKED_BYTES = 200  # pixkin marks its outputs within this many bytes of their start


def own_target(path: str | os.PathLike[str], is_ours: Callable[[bytes], bool], otherwise: str) -> Path:
    """The absolute path, if no file is there or the file is an earlier output of pixkin's.

    `is_ours` tells that from the file's first bytes. `otherwise` ends the error "... exists and".
    """
    target = path_of("path", path)
    if not os.path.isdir(target.parent):
        raise InputError(f"There is no folder {target.parent} to write {target.name} in.")
    try:
        with open(target, "rb") as file:
            head = file.read(_MARKED_BYTES)
    except FileNotFoundError:
        return target
    except OSError as error:
        raise InputError(f"Cannot write {target}: {reason_for(error)}. Choose another name.") from error
    if head and not is_ours(head):
        raise InputError(f"{target} exists and {otherwise}. Choose another name.")
    return target


def write_output(target: Path, data: bytes) -> Path:
    """Write to a path that `own_target` gave. Raises InputError if the system refuses."""
    try:
        target.write_bytes(data)
    except OSError as error:
        raise InputError(f"Cannot write {target}: {reason_for(error)}.") from error
    return target


def save_png(image: Image.Image, path: str | os.PathLike[str]) -> Path:
    """Save with the mark that keeps the file out of collections and lets a later drawing replace it."""
    if (named := path_of("path", path)).suffix.lower() != ".png":
        raise InputError(f"Drawings are PNG files: give {named.name} the ending .png.")
    target = own_target(path, made_by_pixkin, "was not drawn by pixkin")
    mark = PngImagePlugin.PngInfo()
    mark.add_text("Software", "pixkin")
    image.save(encoded := io.BytesIO(), "PNG", pnginfo=mark, icc_profile=None, compress_level=3)
    return write_output(target, encoded.getvalue())
