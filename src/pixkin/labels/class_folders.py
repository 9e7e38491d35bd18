"""Reading classes from the names of folders."""

import os

from pixkin.errors import InputError
from pixkin.indexing.finding import is_wanted_folder, walk
from pixkin.paths import IGNORE_MARK


def class_files(top: bytes) -> list[tuple[bytes, str]]:
    """The files below each subfolder of `top`, with that subfolder's name."""
    if not os.path.isdir(top):
        raise InputError(f"There is no folder {os.fsdecode(top)}. Check the path.")
    folders = [os.path.join(top, name) for name in sorted(os.listdir(top)) if is_wanted_folder(name)]
    return [
        (os.path.join(listing.folder, name), os.fsdecode(os.path.basename(folder)))
        for folder in folders
        if not os.path.exists(os.path.join(folder, os.fsencode(IGNORE_MARK)))
        for listing in walk([folder])
        for name in listing.files
    ]
