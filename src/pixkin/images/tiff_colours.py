"""From a TIFF file's samples to an 8-bit image: colour models, bands, alpha and no-data."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from PIL import Image

from pixkin.arrays import Array, Pixels
from pixkin.images.alpha_bands import PROBED_ROWS, is_measured_band
from pixkin.images.choices import Choices
from pixkin.images.depth import to_eight_bits
from pixkin.images.tiff_samples import (
    CIELAB,
    CMYK,
    ICCLAB,
    JPEG_CODECS,
    MIN_IS_BLACK,
    MIN_IS_WHITE,
    PALETTE,
    RGB,
    YCBCR,
    Page,
    Plane,
    piece_rows,
)

COLOUR_SAMPLES = {MIN_IS_WHITE: 1, MIN_IS_BLACK: 1, RGB: 3, PALETTE: 1, CMYK: 4, YCBCR: 3, CIELAB: 3, ICCLAB: 3}
"""The colour models that can be shown, and how many samples each takes."""

PREMULTIPLIED, STRAIGHT = 1, 2  # kinds of extra sample that are alpha
_GDAL_METADATA, _GDAL_NO_DATA = 42112, 42113  # tags
_APERIO_YCBCR, _APERIO_RGB, _WEBP = 33003, 33005, 50001  # codecs
# What a photo editor saves is meant for a screen as it is, like a picture with a colour profile.
_EDITORS = re.compile("photoshop|lightroom|pixelmator|gimp|affinity|darktable|rawtherapee|capture one|krita", re.I)


@dataclass(frozen=True, slots=True)
class Selection:
    """The samples to read, counted from 0: those that give the colour, and the one that is tagged as alpha.

    `chosen` says that the colours are the user's bands, and not those of the file's colour model.
    """

    colours: tuple[int, ...]
    alpha: int | None
    chosen: bool

    @property
    def samples(self) -> tuple[int, ...]:
        """The colours, then alpha."""
        return self.colours if self.alpha is None else (*self.colours, self.alpha)


def tagged_alpha(page: Page) -> int | None:
    """The first sample that is tagged as alpha, counted from 0."""
    count, extras = page.samplesperpixel, page.extrasamples
    tagged = (count - len(extras) + at for at, kind in enumerate(extras) if kind in (PREMULTIPLIED, STRAIGHT))
    return next((sample for sample in tagged if sample > 0), None)


def select(page: Page, chosen: Sequence[int] | None) -> Selection:
    """The samples that make the picture, given the bands that the user has `chosen`, counted from 0."""
    count, alpha = page.samplesperpixel, tagged_alpha(page)
    if chosen:
        return Selection(tuple(chosen), None if alpha in chosen else alpha, chosen=True)
    colours = tuple(range(COLOUR_SAMPLES[page.photometric]))
    if page.photometric in (MIN_IS_WHITE, MIN_IS_BLACK, RGB):
        colours = _named_colours(page) or tuple(range(min(3, alpha or count)))
    return Selection(colours, alpha, chosen=False)


def _named_colours(page: Page) -> tuple[int, ...]:
    """The bands that GDAL calls red, green and blue, if it names all three."""
    items = re.findall(r'sample="(\d+)" role="colorinterp">(\w+)<', str(page.tags.valueof(_GDAL_METADATA, "")))
    named = {name: int(sample) for sample, name in items if int(sample) < page.samplesperpixel}
    names = ("Red", "Green", "Blue")
    return tuple(named[name] for name in names) if named.keys() >= set(names) else ()


def holds_ycbcr(plane: Plane) -> bool:
    """Whether tifffile gives this plane's samples as YCbCr. Some codecs turn them to RGB themselves."""
    key = plane.page.keyframe
    if key.samplesperpixel < 3 or not (key.photometric == YCBCR or key.compression == _APERIO_YCBCR):
        return False
    if key.compression in JPEG_CODECS:
        return bool(key.planarconfig != 1 or key.extrasamples)
    head = next(filter(None, map(plane.segment, range(len(plane.page.dataoffsets)))), b"")
    if head.startswith(b"\xff\x4f\xff\x51"):
        # A bare JPEG 2000 codestream names no colour space. imagecodecs takes it for YCbCr only if its second
        # component is subsampled, which byte 46 tells.
        return bool(key.compression != _APERIO_RGB and head[46] == 1)
    return key.compression != _WEBP and head[4:8] != b"jP  "


def ycbcr_to_rgb(samples: Array) -> None:
    """Convert the first three bands in place, with the coefficients of JPEG."""
    matrix = np.array([[1, 1, 1], [0, -0.344136, 1.772], [1.402, -0.714136, 0]], np.float32)
    top = np.iinfo(samples.dtype).max
    centre = np.array([0, top // 2 + 1, top // 2 + 1], np.float32)
    for row in samples[..., :3]:
        row[:] = np.rint((row - centre) @ matrix).clip(0, top)


def palette_of(page: Page) -> Array:
    """The colours of a palette, (entries, 3), in 8 bits unless they need 16."""
    colours = np.asarray(page.colormap).T
    if colours.max() < 256:  # some writers forget to scale
        return colours.astype(np.uint8)
    high = colours >> 8
    return high.astype(np.uint8) if (colours == high * 257).all() or (colours == high * 256).all() else colours


def to_image(samples: Array, page: Page, selection: Selection, choices: Choices) -> Image.Image:
    """The image of the `selection`'s samples, which it may change."""
    count = len(selection.colours)
    if page.bitspersample in (1, 2, 4) and page.photometric != PALETTE:
        samples = samples.astype(np.uint8) * np.uint8(255 // (2**page.bitspersample - 1))
    alpha = selection.alpha is not None and _settle_alpha(samples, page, selection.alpha, choices)
    if selection.chosen or page.photometric in (MIN_IS_WHITE, MIN_IS_BLACK, RGB, YCBCR):
        rendered = (
            bool(page.iccprofile or _EDITORS.search(page.software))
            and samples.dtype.kind == "u"
            and not selection.chosen
        )
        image = to_eight_bits(
            without_no_data(samples[..., : count + alpha], page, count), alpha=alpha, rendered=rendered, choices=choices
        )
        if page.photometric == MIN_IS_WHITE and count == 1:
            levels = [*range(255, -1, -1), *range(256)]  # the second half is for alpha
            image = image.point(levels[: 256 * (1 + alpha)])
        return image
    if page.photometric == PALETTE:
        palette = _high_bytes(palette_of(page))
        image = Image.fromarray(palette.take(samples[..., 0], axis=0, mode="clip"))
        if alpha:
            image.putalpha(Image.fromarray(_high_bytes(samples[..., 1])))
        return image
    stored = _high_bytes(samples[..., :count])
    if page.photometric == ICCLAB:  # Pillow takes a and b as signed
        stored = stored ^ np.array([0, 128, 128], np.uint8)
    return Image.frombytes("CMYK" if page.photometric == CMYK else "LAB", stored.shape[1::-1], stored.tobytes())


def _high_bytes(samples: Array) -> Pixels:
    return (samples >> 8 * (samples.itemsize - 1)).astype(np.uint8)


def no_data_value(page: Page) -> float | None:
    """The value that GDAL's tag gives for samples with no data, if it gives one."""
    with suppress(ValueError):
        return float(str(page.tags.valueof(_GDAL_NO_DATA, "")).replace(",", "."))
    return None


def without_no_data(samples: Array, page: Page, colours: int = 1) -> Array:
    """The samples, with GDAL's no-data value masked in the first bands. Eight bits are never stretched to fit it."""
    if samples.dtype == np.uint8 or (value := no_data_value(page)) is None:
        return samples
    with np.errstate(over="ignore"):
        missing = samples == (samples.dtype.type(value) if samples.dtype.kind == "f" else value)
    missing[..., colours:] = False
    return np.ma.MaskedArray(samples, missing) if missing.any() else samples


def _settle_alpha(samples: Array, page: Page, position: int, choices: Choices) -> bool:
    """Whether the last band is really opacity. If the colours were multiplied by it, that is undone in place."""
    probe = samples[:: max(1, len(samples) // PROBED_ROWS)]
    premultiplied = page.extrasamples[position - page.samplesperpixel] == PREMULTIPLIED
    # Premultiplied colour cannot exceed its alpha, as a band's neighbours do.
    fits = premultiplied and (probe[..., :-1] <= probe[..., -1:]).all()
    if choices.get("measured", lambda: not fits and is_measured_band(probe, page.is_geotiff)):
        return False
    if premultiplied and page.photometric != PALETTE:
        whole = samples.dtype.kind != "f"
        opaque = min(np.iinfo(samples.dtype).max, 2 ** max(8, page.bitspersample) - 1) if whole else 1
        step = piece_rows(page)
        for top in range(0, len(samples), step):
            colour, opacity = samples[top : top + step, :, :-1], samples[top : top + step, :, -1:]
            straight = colour * np.float64(opaque) / np.where(opacity > 0, opacity, opaque)
            colour[:] = straight.clip(None, opaque) if whole else straight
    return True
