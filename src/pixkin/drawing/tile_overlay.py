"""A large picture with its tiles' classes or likeness laid over it, and a legend."""

import colorsys
import math
from typing import Any

import numpy as np
from PIL import Image, ImageColor, ImageDraw

from pixkin.arrays import Flags, Pixels
from pixkin.drawing.sheets import FAINT_INK, INK, PAPER, WELL, write_line
from pixkin.errors import ImageError
from pixkin.images.regions import fitted
from pixkin.images.scene import open_scene
from pixkin.segmentation.geojson import Colour
from pixkin.segmentation.maps import BLANK, UNKNOWN, UNREADABLE, HeatMap, Segmentation, Survey, amount

_SIDES = 800, 1600  # the least and the most pixels of the picture's longer side
_MARGIN, _HEAD, _LEGEND, _LINE, _SWATCH = 20, 64, 380, 26, 18
_OPACITY = 0.55
_STRIPE = 4  # pixels
_MOST_LISTED = 40  # classes in the legend; the table has them all
# Far apart in hue or lightness, and none of them grey, which stands for what has no class.
_PALETTE = "#1f6fe0 #ff8c00 #18a850 #e0218a #f5e021 #8a4bd6 #19d3e0 #d92222 #a6e04d #8a5a1d #ffb0d0 #12306e"
_GOLDEN_ANGLE = 0.381966  # of a turn: further hues then never come close to one another
_STRIPES = {UNKNOWN: ((90, 90, 90), (235, 235, 235)), UNREADABLE: ((0, 0, 0), (255, 40, 40))}


def class_colours(count: int) -> list[Colour]:
    """A colour for each class. It goes by the class's number, and so is the same in every picture."""
    chosen: list[Any] = [ImageColor.getrgb(each) for each in _PALETTE.split()]
    for number in range(count - len(chosen)):
        shares = colorsys.hsv_to_rgb(number * _GOLDEN_ANGLE % 1, (0.5, 0.9)[number % 2], (0.95, 0.6)[number % 2])
        chosen.append(tuple(round(255 * share) for share in shares))
    return chosen[:count]


def overlay(found: Segmentation | HeatMap) -> Image.Image:
    """The picture in grey, tinted tile by tile. Unknown and unreadable tiles are striped, and blank ones left clear."""
    survey = found.survey
    grey = _backdrop(survey)
    cells = np.ix_(
        *(_cell_of_pixels(*each) for each in zip((survey.cells.ys, survey.cells.xs), grey.shape, strict=True))
    )
    pixels = np.repeat(grey[..., None], 3, axis=2)
    if isinstance(found, Segmentation):
        colours, tinted = np.array(class_colours(len(found.areas)))[found.classes], found.classes >= 0
    else:
        colours, tinted = _heat(np.nan_to_num(found.similarity)), survey.described
    _tint(pixels, tinted[cells], colours.astype(np.uint8)[cells])
    if isinstance(found, Segmentation):
        _tint(pixels, found.unknown[cells], _stripes(UNKNOWN, grey.shape))
    _tint(pixels, survey.unreadable[cells], _stripes(UNREADABLE, grey.shape))

    lines = min(len(found.areas), _MOST_LISTED) + 5 if isinstance(found, Segmentation) else 14
    # A page is seen whole on a screen that is wider than high, so its text grows with its height.
    zoom = max(1.0, len(grey) / _SIDES[0])
    left = 2 * _MARGIN + math.ceil(grey.shape[1] / zoom)
    size = left + _LEGEND + _MARGIN, _HEAD + max(math.ceil(len(grey) / zoom), lines * _LINE) + _MARGIN
    page = Image.new("RGB", size, PAPER)
    pen, room = ImageDraw.Draw(page), page.width - 2 * _MARGIN
    write_line(pen, _MARGIN, 14, survey.path.name if survey.path else "The picture", room, 18, INK)
    write_line(pen, _MARGIN, 40, found.description, room, 13, FAINT_INK)
    if isinstance(found, Segmentation):
        _class_legend(page, left, found)
    else:
        _heat_legend(page, left, found)
    page = page.resize((round(size[0] * zoom), round(size[1] * zoom)), Image.Resampling.LANCZOS)
    page.paste(Image.fromarray(pixels), (round(_MARGIN * zoom), round(_HEAD * zoom)))
    return page


def _backdrop(survey: Survey) -> Pixels:
    """In grey, so that a tint means the same everywhere. It is plain if the file is too damaged for an overview."""
    width, height = int(survey.cells.xs[-1]), int(survey.cells.ys[-1])
    size = fitted(width, height, min(max(width, height, _SIDES[0]), _SIDES[1]), enlarge=True)
    try:
        with open_scene(survey.image, survey.bands) as scene:
            shown = Image.fromarray(scene.overview(max(size)).pixels).convert("L").resize(size)
    except ImageError:
        shown = Image.new("L", size, WELL)
    return np.array(shown)


def _cell_of_pixels(borders: Any, count: int) -> Any:
    return np.searchsorted(borders, (np.arange(count) + 0.5) * borders[-1] / count) - 1


def _tint(pixels: Pixels, where: Flags, colours: Pixels) -> None:
    if where.any():
        blended = Image.blend(Image.fromarray(pixels), Image.fromarray(colours), _OPACITY)
        np.copyto(pixels, np.asarray(blended), where=where[..., None])


def _stripes(name: str, shape: tuple[int, ...]) -> Pixels:
    pattern = np.array(_STRIPES[name], np.uint8)[np.add.outer(*[np.arange(2 * _STRIPE)] * 2) // _STRIPE % 2]
    return np.tile(pattern, [*(length // len(pattern) + 1 for length in shape), 1])[: shape[0], : shape[1]]


def _heat(similarity: Any) -> Any:
    """The scale is 0 to 1 in every picture. On one of its own, any picture's best tile would glow."""
    from matplotlib import colormaps

    return colormaps["inferno"](np.clip(similarity, 0, 1), bytes=True)[..., :3]


def _class_legend(page: Image.Image, left: int, found: Segmentation) -> None:
    pen, rows, count = ImageDraw.Draw(page), found.summary(), len(found.areas)
    colours = dict(zip(found.areas, class_colours(count), strict=True))
    present = [row for row in rows[:count] if row[1]]
    listed = present[:_MOST_LISTED]
    for line, (name, area, share) in enumerate([*listed, *rows[count:]]):
        top = _HEAD + line * _LINE
        swatch = np.full((_SWATCH, _SWATCH, 3), 255 if line >= len(listed) and name == BLANK else 150, np.uint8)
        everywhere = np.ones(swatch.shape[:2], bool)
        if line < len(listed):
            _tint(swatch, everywhere, np.full_like(swatch, colours[name]))
        elif name in _STRIPES:
            _tint(swatch, everywhere, _stripes(name, everywhere.shape))
        page.paste(Image.fromarray(swatch), (left, top))
        pen.rectangle((left, top, left + _SWATCH - 1, top + _SWATCH - 1), outline=FAINT_INK)
        write_line(pen, left + 28, top + 1, name, 165, 13, INK)
        write_line(pen, left + 200, top + 1, f"{amount(area)} {found.unit}", 135, 13, FAINT_INK)
        write_line(pen, left + 335, top + 1, "" if share is None else f"{share:.1%}", 55, 13, FAINT_INK)
    if more := len(present) - len(listed):
        top = _HEAD + (len(listed) + len(rows) - count) * _LINE
        write_line(pen, left, top, f"and {more:,} smaller classes", _LEGEND, 13, FAINT_INK)


def _heat_legend(page: Image.Image, left: int, found: HeatMap) -> None:
    pen, length, top = ImageDraw.Draw(page), 10 * _LINE, _HEAD + _LINE + 6
    write_line(pen, left, _HEAD, "Similarity to the example", _LEGEND, 13, INK)
    bar = np.full((length, _SWATCH, 3), 150, np.uint8)
    _tint(bar, np.ones(bar.shape[:2], bool), _heat(np.linspace(1, 0, length)[:, None].repeat(_SWATCH, 1)))
    page.paste(Image.fromarray(bar), (left, top))
    for share, words in ((1, ", the same"), (0.75, ""), (0.5, ""), (0.25, ""), (0, " or less, unrelated")):
        write_line(
            pen, left + 28, top + round((1 - share) * length) - 8, f"{share:g}{words}", _LEGEND - 28, 13, FAINT_INK
        )
    if found.skipped:
        page.paste(Image.fromarray(_stripes(UNREADABLE, (_SWATCH, _SWATCH))), (left, top + length + _LINE))
        write_line(pen, left + 28, top + length + _LINE + 1, UNREADABLE, _LEGEND - 28, 13, INK)
