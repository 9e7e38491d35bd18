"""Telling users why a decoder failed."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from pixkin.errors import ImageError, PixkinError, is_disk_error
from pixkin.images.streams import check_reads

TRUNCATED = "the file is truncated"

# How the libraries say that a file, which may well be sound, is beyond them.
_UNSUPPORTED = re.compile(
    r"unsupported|not (yet )?(supported|implemented)|no decoding plugin|MAX_TEXT|exceeds limit", re.I
)


@contextmanager
def as_image_error(kind: str, contents: object = None) -> Iterator[None]:
    """Turn what a decoder raises into ImageError, unless the fault was the system's."""
    try:
        yield
    except Exception as error:  # decoders raise every kind of exception for damaged files
        check_reads(contents, probe=True)
        if isinstance(error, PixkinError | MemoryError) or is_disk_error(error):
            raise
        if isinstance(error, NotImplementedError) or _UNSUPPORTED.search(str(error)):
            raise ImageError(f"this kind of {kind} is not supported ({error})") from error
        raise ImageError(f"the {kind} data are damaged or truncated ({error})") from error
    check_reads(contents)


@contextmanager
def at_place(kind: str, box: tuple[int, int, int, int], downsample: float) -> Iterator[None]:
    """The same for one block of a level, whose place in the full picture, as it is stored, the error names."""
    try:
        with as_image_error(kind):
            yield
    except ImageError as error:
        left, top, right, bottom = (round(each * downsample) for each in box)
        raise type(error)(f"in the stored block at {left},{top},{right - left},{bottom - top}, {error}") from error
