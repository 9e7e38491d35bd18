"""The files and folders that are parts of a slide. They are no pictures of their own, and one may show its label."""

import os
import re
from collections.abc import Collection
from contextlib import suppress

from pixkin.file_flags import is_placeholder
from pixkin.paths import reachable

_HAMAMATSU, _MIRAX = (b".vms", b".vmu"), b".mrxs"
_NAMED_FILE = re.compile(rb"^[ \t]*(?:ImageFile|MapFile|MacroImage)[^=\r\n]*=([^\r\n]*)", re.I | re.M)
_LONGEST_LIST = 1 << 20  # bytes


def slide_parts(folder: bytes, names: Collection[bytes]) -> set[bytes]:
    """Those of a folder's `names` that belong to a slide among them, in any letter case."""
    parts: set[bytes] = set()
    for slide in (name for name in names if name.lower().endswith((*_HAMAMATSU, _MIRAX))):
        stem, suffix = os.path.splitext(slide.lower())
        if suffix == _MIRAX:
            parts.add(stem)
        else:  # the scanner's usual names count too, since the list may be unreadable or only in the cloud
            parts |= {stem + b"_macro.jpg", stem + b"_map.jpg", *_listed_in(os.path.join(folder, slide))}
    return {name for name in names if name.lower() in parts} if parts else parts


def _listed_in(path: bytes) -> list[bytes]:
    with suppress(OSError):
        if os.path.isfile(reachable(path)) and not is_placeholder(os.stat(reachable(path))):
            with open(reachable(path), "rb") as file:
                return [name.strip().lower() for name in _NAMED_FILE.findall(file.read(_LONGEST_LIST))]
    return []
