"""Slides in their makers' own formats, read by OpenSlide. Its photos of the label and the glass are never asked for."""

import importlib.util
import math
import os
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import IO

from PIL import Image

from pixkin.arrays import Pixels
from pixkin.errors import ImageError
from pixkin.images.colour import to_srgb
from pixkin.images.damage import at_place
from pixkin.images.extras import require_extra
from pixkin.images.formats import SLIDE_SUFFIXES, suffix_of
from pixkin.images.georeference import square_side
from pixkin.images.layers import Box, Layer, downsample_of, streamed_pending
from pixkin.images.limits import WHOLE_FILE_BYTES
from pixkin.images.pending import Pending
from pixkin.images.picture import pixels_of
from pixkin.images.streams import name_of_file

_BLOCK = 512  # pixels: a few of the file's own tiles, which OpenSlide keeps in a cache


def needs_openslide(stream: IO[bytes]) -> bool:
    """Whether a TIFF file is a slide whose pieces only OpenSlide puts in place, and it is there to do that."""
    path = name_of_file(stream)
    if not path or (suffix_of(os.fsencode(path)) not in SLIDE_SUFFIXES and os.stat(path).st_size <= WHOLE_FILE_BYTES):
        return False  # `decode` has only the bytes of such a file, and a scene must agree with it
    if importlib.util.find_spec("openslide") is None:
        return False
    import openslide

    if openslide.OpenSlide.detect_format(path) in (None, "aperio", "generic-tiff"):
        return False
    try:
        openslide.OpenSlide(path).close()
    except openslide.OpenSlideError:  # a variant that it does not know, such as a fluorescence scan
        return False
    return True


class Slide:
    """An open slide, cut to the part of the glass that was scanned. `layers` and `microns` are as in `Pyramid`."""

    def __init__(self, stream: IO[bytes]) -> None:
        require_extra("openslide", "This kind of slide")
        import openslide

        if not (path := name_of_file(stream)):
            raise ImageError("this kind of slide is read only from its path")
        self._open = partial(openslide.OpenSlide, path)
        try:
            self._slide = slide = self._open()
        except openslide.OpenSlideUnsupportedFormatError as error:
            raise ImageError("OpenSlide does not know this slide, or the files that go with it are missing") from error
        stated, (width, height) = slide.properties, slide.dimensions
        self.microns = square_side(*(float(stated.get(f"openslide.mpp-{axis}", 0)) for axis in "xy"))
        self._background = f"#{stated.get('openslide.background-color', 'FFFFFF')}"
        whole = {"x": 0, "y": 0, "width": width, "height": height}
        left, top, wide, tall = (int(stated.get(f"openslide.bounds-{name}", whole[name])) for name in whole)
        self.layers: list[Layer] = []
        for number, (size, exact) in enumerate(zip(slide.level_dimensions, slide.level_downsamples, strict=True)):
            factor = downsample_of(size[0], size[1], width, height)
            sides = [max(1, min(side, math.ceil(full / factor))) for side, full in zip(size, (wide, tall), strict=True)]
            decode = partial(self._block, number, exact, (left, top))
            self.layers.append(Layer(sides[0], sides[1], factor, (_BLOCK, _BLOCK), decode))

    def close(self) -> None:
        """Close its files. It opens them again if a block is asked for."""
        slide, self._slide = self._slide, None
        if slide:
            slide.close()

    def _block(self, level: int, downsample: float, origin: tuple[int, int], box: Box, factor: int) -> Pixels:
        import openslide

        left, top, right, bottom = box
        corner = origin[0] + round(left * downsample), origin[1] + round(top * downsample)
        asked = corner, level, (right - left, bottom - top)
        with at_place("slide", box, downsample):
            try:
                slide = self._slide = self._slide or self._open()
                image = slide.read_region(*asked)
            except openslide.OpenSlideError:
                # One damaged tile spoils a handle for good, and may be another thread's.
                self._slide = None
                with closing(self._open()) as own:
                    image = own.read_region(*asked)
        shown = Image.new("RGB", image.size, self._background)
        shown.paste(image, mask=image)
        return pixels_of(to_srgb(shown, image.info.get("icc_profile")))


def read_slide(stream: IO[bytes]) -> Pending:
    """Read a slide's header."""
    with closing(Slide(stream)) as slide:
        layers = slide.layers

    def pending_of(layer: Layer) -> Pending:
        plain = streamed_pending(layer, 1, lambda: None)

        def load(factor: int) -> tuple[Image.Image, int]:
            with closing(slide):
                return plain.load(factor)

        return replace(plain, load=load)

    def level(factor: int) -> Pending:
        return pending_of([layer for layer in layers if layer.downsample <= factor][-1])

    return replace(pending_of(layers[0]), level=level)
