"""Figure 1 of the second paper: images and attributes on two axes, with what each axis means."""

import textwrap

import numpy as np
from matplotlib.axes import Axes
from PIL import Image

from pixkin.arrays import Floats
from pixkin.checks import is_whole
from pixkin.drawing.sheets import FAINT_INK, INK, Section, Tile, contact_sheet, path_of, thumbnails
from pixkin.drawing.style import PLAIN_DOT, figure, most_central, rendered
from pixkin.errors import InputError
from pixkin.results import FactorMap

_GRID = (16, 12)  # one thumbnail for each cell that holds an image
_NAMED = 16  # attributes that fit in the key


def factor_plane(found: FactorMap, plane: tuple[int, ...] = (1, 2)) -> Image.Image:
    """Plot the images and attributes on the two axes of `plane`, numbered from 1, above the images at their ends."""
    if (
        not isinstance(plane, tuple | list)
        or len(plane) != 2
        or not all(is_whole(number) and 1 <= number <= len(found.axes) for number in plane)
    ):
        raise InputError(f"A plane is two axes from 1 to {len(found.axes)}, not {plane}.")
    shown = [number - 1 for number in plane]
    images = np.array([image.coordinates for image in found.images])[:, shown]
    attributes = np.reshape([attribute.coordinates for attribute in found.attributes], (-1, len(found.axes)))[:, shown]
    # A few far outliers must not squeeze the rest together. They are drawn at the border.
    low, high = np.quantile(images, [0.002, 0.998], axis=0, method="nearest")
    low, high = low - 0.07 * (high - low), high + 0.07 * (high - low)
    cells = ((images - low) / (high - low) * _GRID).clip(0.5, np.array(_GRID) - 0.5)
    with figure(13, 7.6) as drawn:
        axes, key = drawn.subplots(1, 2, width_ratios=(3.1, 1 if found.attributes else 0.01))
        axes.scatter(*(low + cells / _GRID * (high - low)).T, s=5, color=PLAIN_DOT, linewidths=0)
        _pictures(axes, found, cells, low, (high - low) / _GRID)
        places = ((attributes - low) / (high - low)).clip(0.02, 0.98)
        named = _worth_naming(found, shown, places)
        for number, index in enumerate(named, 1):
            box = {"boxstyle": "round,pad=0.25", "facecolor": "#ffd84d", "edgecolor": INK, "linewidth": 0.6}
            axes.text(
                *places[index], str(number), transform=axes.transAxes, ha="center", va="center", bbox=box, zorder=5
            )
            line = 1 - (number - 0.5) / _NAMED
            key.text(0.03, line, str(number), ha="center", va="center", bbox=box, fontsize=8)
            key.text(0.1, line, textwrap.fill(found.attributes[index].name, 44), va="center", fontsize=8.5)
        key.set_title("Attributes that shape this plane" if named else "")
        key.axis("off")
        x, y = (f"factor {number}: {found.axes[number - 1].share:.1%} of the inertia" for number in plane)
        sample = f"A sample of {len(images):,} of " if len(images) < 0.9 * found.total else ""
        what = "tiles or pictures" if any(image.region for image in found.images) else "images"
        axes.set(
            xlim=(low[0], high[0]), ylim=(low[1], high[1]), xlabel=x, ylabel=y, title=f"{sample}{found.total:,} {what}"
        )
        for line_at in (axes.axhline, axes.axvline):
            line_at(0, color=FAINT_INK, linewidth=0.5, zorder=0)
        top = rendered(drawn)
    ends = [
        Section(
            f"Factor {axis.number}, {side} end", [Tile(path) for path in end.images], ";  ".join(end.attributes[:2])
        )
        for axis in (found.axes[index] for index in shown)
        for side, end in (("low", axis.low), ("high", axis.high))
    ]
    left, right = (contact_sheet(ends[side::2], side=(top.width // 2 - 90) // 6) for side in (0, 1))
    page = Image.new("RGB", (top.width, top.height + max(left.height, right.height)), "white")
    for part, corner in ((top, (0, 0)), (left, (0, top.height)), (right, (top.width // 2, top.height))):
        page.paste(part, corner)
    return page


def _pictures(axes: Axes, found: FactorMap, cells: Floats, low: Floats, size: Floats) -> None:
    chosen = most_central(cells)
    for index, picture in zip(chosen, thumbnails([path_of(found.images[index]) for index in chosen], 72), strict=True):
        middle, half = low + cells[index] * size, 0.4 * size * picture.size / 72
        extent = (middle[0] - half[0], middle[0] + half[0], middle[1] - half[1], middle[1] + half[1])
        axes.imshow(picture, extent=extent, aspect="auto", zorder=3)


def _worth_naming(found: FactorMap, shown: list[int], places: Floats) -> list[int]:
    """The attributes that contribute most, less those whose marks would hide one another."""
    strength = np.array([sum(attribute.contributions[axis] for axis in shown) for attribute in found.attributes])
    room = 0.07 if len(places) > _NAMED else 0
    named: list[int] = []
    for index in np.argsort(-strength, kind="stable").tolist():
        if len(named) < _NAMED and not (np.abs(places[named] - places[index]).max(axis=1) < room).any():
            named.append(index)
    return named
