"""Large JPEG-tiled pyramids for the benchmarks, and the time of a tile's thumbnail from one."""

import io
import itertools
import math
import os
import time

import numpy as np
import tifffile
from common import DATA, SCRATCH, table
from PIL import Image

from pixkin import Collection

TILE = 256
MICRONS = 0.5


def tissue(count=400, side=TILE):
    """Encoded crops of a real slide, none of them mostly glass."""
    slide = tifffile.imread(DATA / "field" / "slides" / "CMU-1-Small-Region.svs", key=0)
    rng, found = np.random.default_rng(0), []
    while len(found) < count:
        top, left = (rng.integers(length - side) for length in slide.shape[:2])
        if np.median(crop := slide[top : top + side, left : left + side]) < 200:
            Image.fromarray(crop).save(buffer := io.BytesIO(), "JPEG", quality=70, subsampling="4:2:0")
            found.append(buffer.getvalue())
    return found


def pyramid(gigapixels, tile=TILE):
    """The path of a square slide of about this size, alone in its folder. OpenSlide reads it too.

    Its tiles are drawn from a few hundred encoded ones, so it is quick to make, and its smaller levels are not true
    reductions of the first.
    """
    path = SCRATCH / f"pyramid-{gigapixels:g}-{tile}" / "slide.svs"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        tiles, rng = tissue(side=tile), np.random.default_rng(1)
        full = round(math.sqrt(gigapixels * 1e9) / TILE) * TILE
        draft = SCRATCH / f"{path.parent.name}-{os.getpid()}.draft"
        with tifffile.TiffWriter(draft, bigtiff=True) as file:
            for side in itertools.takewhile(lambda side: side >= TILE, (full // 4**level for level in range(9))):
                file.write(
                    (tiles[each] for each in rng.integers(len(tiles), size=math.ceil(side / tile) ** 2)),
                    shape=(side, side, 3),
                    dtype="uint8",
                    tile=(tile, tile),
                    compression="jpeg",
                    photometric="ycbcr",
                    subsampling=(2, 2),
                    description=f"Aperio Image Library\n{full}x{full}|AppMag = 20|MPP = {MICRONS}",
                    metadata=None,
                )
        draft.replace(path)
    return path


def cpu_seconds(work):
    start = time.process_time()
    work()
    return time.process_time() - start


def thumbnails(count=100):
    """Each thumbnail is of a tile that has not been read before, and none is of the size that is stored."""
    slide, folder = pyramid(2), SCRATCH / "tile-files"
    folder.mkdir(exist_ok=True)
    files = [folder / f"{number}.jpg" for number in range(count)]
    for path, data in zip(files, tissue(count), strict=True):
        path.write_bytes(data)
    places = iter(np.random.default_rng(0).permutation(170 * 170).tolist())
    with Collection(SCRATCH / "pyramid-thumbnails") as pictures:
        pictures.index([folder, slide.parent])
        (whole,), small = pictures.pictures(under=slide.parent), pictures.pictures(under=folder, limit=count)

        def of_tile():
            row, column = divmod(next(places), 170)
            pictures.thumbnail(whole.id, TILE, region=(column * TILE, row * TILE, TILE, TILE))

        pictures.thumbnail(small[0].id, TILE)
        first = cpu_seconds(of_tile)
        rounds = [
            (
                cpu_seconds(lambda: [pictures.thumbnail(item.id, TILE) for item in small]),
                cpu_seconds(lambda: [of_tile() for _ in range(count)]),
            )
            for _ in range(6)
        ]
    file, tile = 1000 * np.median(rounds[1:], axis=0) / count
    table(
        ["thumbnail of", "ms", "against a small file"],
        [
            ["a small file", f"{file:.2f}", ""],
            ["a tile of 2 gigapixels", f"{tile:.2f}", f"{tile / file:.2f}x"],
            ["the first tile, which opens the slide", f"{1000 * first:.1f}", f"{1000 * first / file:.0f}x"],
        ],
    )


if __name__ == "__main__":
    thumbnails()
