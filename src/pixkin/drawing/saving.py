"""Writing a drawing or a report whole, and without ever replacing one of the user's own files."""

import io
import os
from collections.abc import Callable
from pathlib import Path

from PIL import Image, PngImagePlugin

from pixkin.checks import path_of
from pixkin.drafts import cannot_write, state_of, write_whole
from pixkin.errors import InputError, reason_for
from pixkin.images.formats import made_by_pixkin
from pixkin.permissions import PRIVATE, Permissions

_NOT_DRAWN = "was not drawn by pixkin"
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
        head = b""
    except OSError as error:
        raise InputError(f"Cannot write {target}: {reason_for(error)}. Choose another name.") from error
    if head and not is_ours(head):
        raise InputError(f"{target} exists and {otherwise}. Choose another name.")
    needed = [target] if target.exists() else []
    if not target.is_char_device():
        needed.append(Path(os.path.realpath(target)).parent)
    if not all(os.access(each, os.W_OK) for each in needed):
        raise InputError(f"Cannot write {target}: it is read-only. Choose another folder.")
    return target


def write_output(target: Path, data: bytes, is_ours: Callable[[bytes], bool], otherwise: str) -> Path:
    """Write to a path that `own_target` still allows. Raises InputError if it does not, or the system refuses.

    A new file is its owner's alone, since it shows pictures that may be private. One that replaces another gets the
    permissions of that.
    """
    real = Path(os.path.realpath(target))
    try:
        state = state_of(real)
        own_target(target, is_ours, otherwise)
        if target.exists() and not target.is_file():  # a device must not be renamed over
            target.write_bytes(data)
        elif state:
            write_whole(real, data, Permissions.of(real), replacing={real.name: state})
        else:
            write_whole(real, data, PRIVATE, replacing={})
    except OSError as error:
        raise cannot_write(target, error) from error
    return target


def save_png(image: Image.Image, path: str | os.PathLike[str]) -> Path:
    """Save with the mark that keeps the file out of collections and lets a later drawing replace it."""
    if (named := path_of("path", path)).suffix.lower() != ".png":
        raise InputError(f"Drawings are PNG files: give {named.name} the ending .png.")
    target = own_target(path, made_by_pixkin, _NOT_DRAWN)
    mark = PngImagePlugin.PngInfo()
    mark.add_text("Software", "pixkin")
    image.save(encoded := io.BytesIO(), "PNG", pnginfo=mark, icc_profile=None, compress_level=3)
    return write_output(target, encoded.getvalue(), made_by_pixkin, _NOT_DRAWN)
