"""Settings of the whole process, for the commands and for workers. Importing pixkin changes none of them."""

import logging

from PIL import Image


def tune_process() -> None:
    """Set up the decoding libraries for a process that is pixkin's own. A host program's settings are left alone."""
    # With Pillow's usual 16 MB blocks, the C allocator keeps the largest picture of every thread after it is freed.
    # Eight threads on PNG files of 6 to 48 megapixels peaked at about 800 MB with those, and at 400 MB with these.
    Image.core.set_block_size(max(Image.core.get_block_size(), 64 << 20))  # type: ignore[attr-defined]
    # These log remarks on odd files, which Python would print where the program has set up no logging.
    for library in ("imagecodecs", "tifffile", "PIL"):
        logging.getLogger(library).addHandler(logging.NullHandler())
