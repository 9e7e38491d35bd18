"""Settings of the whole process, for the commands and for workers. Importing pixkin changes none of them."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from PIL import Image

_SCANNED_VALUES = 64_000_000  # NumPy compares so many in less time than it takes to load Numba and a kernel


def tune_process() -> None:
    """Set up the decoding libraries for a process that is pixkin's own. A host program's settings are left alone."""
    # With Pillow's usual 16 MB blocks, the C allocator keeps the largest picture of every thread after it is freed.
    # Eight threads on PNG files of 6 to 48 megapixels peaked at about 800 MB with those, and at 400 MB with these.
    Image.core.set_block_size(max(Image.core.get_block_size(), 64 << 20))  # type: ignore[attr-defined]
    # These log remarks on odd files, which Python would print where the program has set up no logging.
    for library in ("imagecodecs", "tifffile", "PIL"):
        logging.getLogger(library).addHandler(logging.NullHandler())


class ShortRun:
    """The work that a command may still do in plain NumPy, before loading a kernel would have been quicker."""

    def __init__(self) -> None:
        self._left = 0

    @contextmanager
    def __call__(self) -> Iterator[None]:
        """Marks a command's run. Outside one, nothing is afforded."""
        self._left = _SCANNED_VALUES
        try:
            yield
        finally:
            self.end()

    def affords(self, values: int) -> bool:
        """Spend the comparison of so many values. After one refusal the kernel is loaded, so all later ones follow."""
        self._left -= values
        return self._left > 0

    def end(self) -> None:
        """Use the kernels from now on, as a server should."""
        self._left = 0


short_run = ShortRun()
