"""The pixel limit, and the memory that decodes share."""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

from PIL import Image

from pixkin.errors import ImageError

MAX_PIXELS = 500_000_000
MAX_STREAMED_PIXELS = 100_000_000_000  # a whole glass slide at 40x has about 30 gigapixels
WHOLE_FILE_BYTES = 32 << 20  # larger files are read as streams
_SHARED_PIXELS = 80_000_000  # under Pillow's own limit; a larger picture is decoded alone
_UNCOUNTED_PIXELS = 1_000_000  # a thread may hold so many anyway, and threads that share a lock hold each other up

_turn = threading.Lock()
_freed = threading.Condition()
_in_use = 0


def check_size(width: int, height: int) -> None:
    """Raise ImageError for a picture with no pixels, or with more than the limit."""
    if width < 1 or height < 1:
        raise ImageError("the picture has no pixels")
    if width * height > MAX_PIXELS:
        raise ImageError(f"{width} x {height} is past the limit of {MAX_PIXELS // 10**6} megapixels")


def check_streamed_size(width: int, height: int) -> None:
    """The same for a picture that is read a block at a time."""
    if width * height > MAX_STREAMED_PIXELS:
        raise ImageError(f"{width} x {height} is past the limit of {MAX_STREAMED_PIXELS // 10**9} gigapixels")
    check_size(min(width, 1), min(height, 1))


def room_for(pixels: int) -> AbstractContextManager[None]:
    """Wait until this many pixels can be held beside those of the other threads."""
    return _room_for(pixels) if pixels > _UNCOUNTED_PIXELS else nullcontext()


@contextmanager
def _room_for(pixels: int) -> Iterator[None]:
    global _in_use
    share = min(pixels, _SHARED_PIXELS)
    with _turn, _freed:
        _freed.wait_for(lambda: _in_use + share <= _SHARED_PIXELS)
        _in_use += share
    # Pillow's guard is a global of the host program. It is raised only while a huge picture has the room
    # to itself.
    guard = Image.MAX_IMAGE_PIXELS
    raised = share == _SHARED_PIXELS and guard is not None and guard < pixels
    if raised:
        Image.MAX_IMAGE_PIXELS = MAX_PIXELS
    try:
        yield
    finally:
        if raised:
            Image.MAX_IMAGE_PIXELS = guard
        with _freed:
            _in_use -= share
            _freed.notify_all()
