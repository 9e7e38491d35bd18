"""TIFF files: photographs, documents, scenes of many bands, microscope stacks and slides.

`tiff_layout` finds the planes that make the picture, `tiff_samples` decodes them and `tiff_painting` shows them.
Pillow reads the ordinary pages, since it is faster on them and has some old codecs that tifffile lacks.
"""

import struct
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import IO

import numpy as np
from PIL import Image

from pixkin.arrays import Array
from pixkin.errors import ImageError
from pixkin.images import tiff_colours as colours
from pixkin.images.alpha_bands import PROBED_ROWS, is_measured_band
from pixkin.images.choices import Choices
from pixkin.images.layers import streamed_pending
from pixkin.images.limits import check_size, room_for
from pixkin.images.pending import Bands, Pending, chosen_bands
from pixkin.images.pillow_formats import from_image, open_with_pillow
from pixkin.images.raw import read_raw
from pixkin.images.slides import needs_openslide, read_slide
from pixkin.images.tiff_blocks import TiffBlocks, can_stream
from pixkin.images.tiff_layout import Layout, Stack, is_camera_raw, layout_of, open_tiff
from pixkin.images.tiff_painting import Painter
from pixkin.images.tiff_samples import (
    ORIENTATION,
    PALETTE,
    RGB,
    Page,
    Plane,
    name_of,
    naming_the_codec,
    piece_rows,
    unsupported,
    unsupported_feature,
)
from pixkin.images.tiff_sheets import Sheet, is_sheet

# None, CCITT, LZW, JPEG, Deflate, PackBits and ThunderScan. The others depend on how its libtiff was built.
_PILLOW_CODECS = (1, 2, 3, 4, 5, 6, 7, 8, 32771, 32773, 32809, 32946)
_MOST_HELD = 80_000_000  # pixels; a larger level is reduced block by block, and never held whole


def read_tiff(stream: IO[bytes], bands: Bands) -> Pending:
    """Read a TIFF file's header.

    A pyramid offers its levels. Channels are shown as a composite, depth as a projection, a time series
    by its middle and a document by its first page. The images of an OME file lie side by side.
    `bands` choose samples or channels instead.
    """
    if needs_openslide(stream):
        return read_slide(stream)
    file = open_tiff(stream)
    if is_camera_raw(file):
        return read_raw(stream)
    layout = layout_of(file)
    if is_sheet(layout):
        return _as_sheet(layout, bands)
    base = layout.levels[0]
    # The start of a recording is often dark, out of focus or the same for every experiment.
    times = [*range(len(base.grid) // 2, len(base.grid)), *range(len(base.grid) // 2)]

    def at(time: int) -> Pending:
        def level(factor: int) -> Pending:
            width, height = base.key.imagewidth // factor, base.key.imagelength // factor
            # Writers round the sides of a level either way.
            enough = (s for s in layout.levels if s.key.imagewidth + 1 >= width and s.key.imagelength + 1 >= height)
            return _pending(stream, layout, min(enough, key=lambda stack: stack.key.imagewidth), time, bands)

        whole = _pending(stream, layout, base, time, bands)
        return replace(whole, level=level) if len(layout.levels) > 1 else whole

    def alternatives() -> Iterator[Pending]:
        yield from map(at, times[1 :: max(1, len(times) // 8)])
        for page in layout.later_pages:
            alone = [Stack.of(page)]
            yield _pending(stream, Layout(alone, alone, 1), alone[0], 0, bands)

    shown = at(times[0])
    return replace(shown, alternatives=alternatives) if len(times) > 1 or layout.later_pages else shown


def all_samples(stream: IO[bytes]) -> Iterator[Array]:
    """Every sample of the file's real images, at full size and in their own depth.

    Previews, masks, smaller levels and photos of a slide's label are left out. Planes come by page, or by time,
    channel and depth. Each comes from the top down, in pieces of (rows, columns, bands) of a few million samples,
    which do not depend on strips, tiles, planar layout, byte order or compression. A palette gives its colours,
    and the orientation is not applied. Raises ImageError for what is unsupported or truncated, and the codec's
    own error for damage.
    """
    file = open_tiff(stream)
    if is_camera_raw(file):
        raise ImageError("the sensor data of a camera RAW file cannot be listed")
    for stack in layout_of(file).images:
        key = stack.key
        palette = colours.palette_of(key) if key.photometric == PALETTE and stack.channels == 1 else None
        feature = unsupported_feature(key)
        for plane in stack.planes(stack.grid):
            with naming_the_codec(key):
                for piece in _pieces_by_pillow(stream, plane, feature) if feature else plane.pieces():
                    if palette is not None:
                        piece = np.dstack([palette.take(piece[..., 0], axis=0, mode="clip"), piece[..., 1:]])
                    yield piece


def _pieces_by_pillow(stream: IO[bytes], plane: Plane, feature: str) -> Iterator[Array]:
    plane.check()
    page = plane.page.keyframe
    image = _open_page(stream, page) if plane.page is page else None
    if image is None:
        raise unsupported(feature)
    check_size(*image.size)
    with room_for(image.width * image.height):
        image.load()
    step = piece_rows(page)
    for top in range(0, image.height, step):
        yield np.atleast_3d(np.asarray(image.crop((0, top, image.width, min(top + step, image.height)))))


def _pending(stream: IO[bytes], layout: Layout, stack: Stack, time: int, bands: Bands) -> Pending:
    """One level at one time."""
    key, base = stack.key, layout.levels[0].key
    if not key.imagewidth or not key.imagelength:
        raise ImageError("the picture has no pixels")
    Plane(key).check()
    chosen = chosen_bands(bands, stack.bands)
    if key.photometric not in colours.COLOUR_SAMPLES:
        raise unsupported(f"the colour model {name_of(key.photometric)}")
    if key.imagewidth * key.imagelength > _MOST_HELD and can_stream(base) and can_stream(key):
        return _streamed(layout, stack, time, bands)
    feature = unsupported_feature(key)
    alone = key is base and stack.grid.size == 1
    if (feature or (alone and not chosen and _is_ordinary(key))) and (image := _open_page(stream, key)):
        return _by_pillow(image, key, chosen)
    if feature:
        raise unsupported(feature)
    painter = Painter(layout, stack, time, bands)

    def load(factor: int) -> tuple[Image.Image, int]:
        return painter.paint(Plane.read, (key.imagewidth, key.imagelength), Choices()), 1

    # Bytes for each pixel: the samples, thrice in a projection, a decoded strip or row of tiles, and a composite's sum.
    strip = min(1, (key.tilelength or key.rowsperstrip) / key.imagelength) * (not key.is_final)
    held = (
        len(painter.selection.samples) * min(3, painter.numbers.size) + 2 * strip * key.samplesperpixel
    ) * key.dtype.itemsize
    weight = 1 + int(held + 20 * (stack.channels > 1)) // 4
    return Pending(key.imagewidth, key.imagelength, load, base.tags.valueof(ORIENTATION, 1), painter.profile, weight)


def _streamed(layout: Layout, stack: Stack, time: int, bands: Bands) -> Pending:
    blocks = TiffBlocks(layout, time, bands)
    orientation = layout.levels[0].key.tags.valueof(ORIENTATION, 1)
    return streamed_pending(blocks.layer(stack), orientation, lambda: blocks.level)


def _as_sheet(layout: Layout, bands: Bands) -> Pending:
    sheet, orientation = Sheet(layout.sheet, bands), layout.levels[0].key.tags.valueof(ORIENTATION, 1)

    def level(factor: int) -> Pending:
        layer = [each for each in sheet.layers if each.downsample <= factor][-1]
        return streamed_pending(layer, orientation, sheet.level)

    return replace(level(1), level=level)


def _is_ordinary(page: Page) -> bool:
    """Whether Pillow gives this page's pixels in full."""
    if colours.PREMULTIPLIED in page.extrasamples or 0 in page.databytecounts or page.imagedepth > 1:
        return False
    if page.photometric > RGB or page.bitspersample in (1, 2, 4):
        return bool(page.photometric != PALETTE or page.bitspersample <= 8)
    samples = colours.COLOUR_SAMPLES[page.photometric] + (page.extrasamples[:1] == (colours.STRAIGHT,))
    return bool(page.bitspersample == 8 and page.sampleformat == 1 and page.samplesperpixel <= samples)


def _open_page(stream: IO[bytes], page: Page) -> Image.Image | None:
    """This page in Pillow, or None if Pillow cannot read it."""
    if page.compression not in _PILLOW_CODECS or page.is_subifd:
        return None
    if page.parent.is_bigtiff and page.parent.byteorder == ">":
        return None
    try:
        image = open_with_pillow(stream, "TIFF")
        image.seek(page.index)
    except (SyntaxError, ValueError, KeyError, EOFError, struct.error):  # how it says that it has no such mode
        return None
    return image


def _by_pillow(image: Image.Image, page: Page, chosen: Sequence[int] | None) -> Pending:
    plain = from_image(image, own=True)

    def load(factor: int) -> tuple[Image.Image, int]:
        loaded, done = plain.load(factor)
        if chosen:
            return Image.merge("RGB" if len(chosen) == 3 else "L", [loaded.getchannel(each) for each in chosen]), done
        if loaded.mode in ("LA", "RGBA"):
            rows = loaded.resize((loaded.width, min(loaded.height, PROBED_ROWS)), Image.Resampling.NEAREST)
            if is_measured_band(np.asarray(rows), page.is_geotiff):
                return loaded.convert(loaded.mode[:-1]), done
        return loaded, done

    return replace(plain, load=load) if chosen or page.extrasamples else plain
