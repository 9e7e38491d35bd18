"""Mutates JPEG files, and compares with Pillow's pixels whatever our kernel agrees to decode.

    NUMBA_BOUNDSCHECK=1 NUMBA_CACHE_DIR=$(mktemp -d) python tests/images/fuzz_jpeg.py 20000

The cache must be its own: Numba does not tell kernels with bounds checks from those without.
"""

import io
import itertools
import json
import re
import sys

import numpy as np
from PIL import Image

from pixkin.errors import ImageError
from pixkin.images import jpeg


def originals(rng):
    for mode, subsampling, restart, quality in itertools.product(("L", "RGB"), (0, 1, 2), (0, 1, 3), (30, 95)):
        smooth = Image.fromarray(rng.integers(0, 256, (4, 5, 3), np.uint8)).resize((72, 56), Image.Resampling.BICUBIC)
        image = Image.fromarray((np.asarray(smooth) + rng.normal(0, 12, (56, 72, 3))).clip(0, 255).astype(np.uint8))
        options = {"subsampling": subsampling * (mode == "RGB"), "restart_marker_blocks": restart, "quality": quality}
        image.convert(mode).save(buffer := io.BytesIO(), "JPEG", optimize=bool(rng.integers(2)), **options)
        yield buffer.getvalue()


def mutated(original, rng):
    data, scan = bytearray(original), original.index(b"\xff\xda")
    at = int(rng.integers(scan + 10, len(data) - 2))
    markers = [found.start() for found in re.finditer(rb"\xff[\xd0-\xd9]", original)][1:]
    marker = markers[rng.integers(len(markers))]
    match rng.integers(10):
        case 0 | 1:
            data[at] ^= 1 << rng.integers(8)
        case 2 | 3:  # the tables, the frame or the scan's header
            data[rng.integers(20, scan + 14)] = rng.integers(256)
        case 4:
            data[at:at] = bytes([0xFF, rng.choice([0, 0xD0, 0xD3, 0xD9, 0xFF, rng.integers(256)])])
        case 5:
            del data[at : at + rng.integers(1, 9)]
        case 6:
            data[marker + 1] = rng.integers(0xD0, 0xDA)
        case 7:
            data[marker:marker] = [b"\xff", b"\0", rng.bytes(3), data[marker : marker + 2]][rng.integers(4)]
        case 8:  # the marker is lost, or comes a byte or two early
            del data[marker : marker + 2]
            early = marker - rng.integers(1, 3)
            data[early:early] = original[marker : marker + 2] * rng.integers(2)
        case 9:
            data[at:] = b"\xff\xd9" * rng.integers(2)
    return bytes(data)


def agrees(data, header, means):
    """Where colour is subsampled, libjpeg keeps more of it than block means do, so only the luma is compared."""
    try:
        image = Image.open(io.BytesIO(data))
        whole_colour = header.bands == 1 or header.frame[7] == 0x11
        image.draft(None if whole_colour else "L", (header.width // 8, header.height // 8))
        theirs = np.asarray(image.convert("RGB"), int)
    except OSError:
        return False
    if whole_colour:
        return np.abs(means - theirs).max() <= 2  # the two round colours differently
    unclipped = ((means > 0) & (means < 255)).all(axis=2)
    return np.abs(means @ [0.299, 0.587, 0.114] - theirs[..., 0])[unclipped].max(initial=0) <= 2


def fuzz(count):
    rng = np.random.default_rng(0)
    decoded, differed = 0, []
    for number, original in zip(range(count), itertools.cycle(list(originals(rng)))):
        data = mutated(original, rng)
        try:
            header = jpeg.read_segments(data)
        except ImageError:
            continue
        if min(header.width, header.height) >= 8 and (means := jpeg.block_means(data, header)) is not None:
            decoded += 1
            if not agrees(data, header, means):
                differed.append(number)
    return {"decoded": decoded, "differed": differed}


if __name__ == "__main__":
    print(json.dumps(fuzz(int(sys.argv[1]))))
