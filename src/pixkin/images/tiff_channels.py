"""The channels of a microscope's TIFF file: their colours, and their composite."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
from PIL import Image

from pixkin.arrays import Array

# Red, green, blue, grey, cyan, magenta and yellow.
_FIJI_ORDER = ((1, 0, 0), (0, 1, 0), (0, 0, 1), (1, 1, 1), (0, 1, 1), (1, 0, 1), (1, 1, 0))


def _imagej_tables(file: Any) -> Array:
    return np.asarray(file.imagej_metadata.get("LUTs", ()), int).reshape(-1, 3, 256).transpose(0, 2, 1)


def in_own_table(image: Image.Image, file: Any) -> Image.Image:
    """A lone grey channel through the lookup table that ImageJ saved with it, if there is one."""
    if image.mode == "L" and file.is_imagej and len(tables := _imagej_tables(file)) == 1:
        image.putpalette(tables[0].astype(np.uint8).tobytes())
    return image


def channel_tables(file: Any, count: int, ome_index: int) -> Array:
    """The colour of each level of each channel, (channels, 256, 3): as the file states it, or in Fiji's order."""
    ramp = np.arange(256)[:, None]
    stated = []
    if file.is_ome:
        images = re.split(r"<(?:\w+:)?Pixels\b", file.ome_metadata)[1:]
        found = re.findall(r"""<(?:\w+:)?Channel\b[^>]*?\sColor=["'](-?\d+)""", "".join(images[ome_index:][:1]))
        stated = [ramp * np.array(list((int(rgba) % 2**32).to_bytes(4)[:3])) // 255 for rgba in found]
    elif file.is_imagej:
        tables = _imagej_tables(file)
        stated = list(np.abs(tables - tables[:, :1]))  # an inverted table would whiten the other channels
    # Channels that all have one colour, as is the default in OME, could not be told apart.
    if len(stated) != count or all(np.array_equal(table, stated[0]) for table in stated):
        stated = [ramp * np.array(_FIJI_ORDER[channel % len(_FIJI_ORDER)]) for channel in range(count)]
    return np.array(stated, np.uint8)


def composite(channels: Iterable[Image.Image], tables: Array) -> Image.Image:
    """The sum of grey channels, each through its table. Past Fiji's seven, the sum is dimmed so as not to be white."""
    total = None
    for channel, table in zip(channels, tables, strict=True):
        coloured = table.take(np.asarray(channel), axis=0)
        total = coloured.astype(np.uint32) if total is None else np.add(total, coloured, out=total)
    assert total is not None
    total //= -(-len(tables) // len(_FIJI_ORDER))
    return Image.fromarray(np.minimum(total, 255, out=total).astype(np.uint8))
