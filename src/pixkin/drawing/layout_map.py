"""A layout as a picture: every point, coloured by its label, with thumbnails among them."""

from collections import Counter

import numpy as np
from matplotlib import colormaps
from PIL import Image

from pixkin.arrays import Floats
from pixkin.drawing.sheets import path_of, thumbnails
from pixkin.drawing.style import COLOURS, PLAIN_DOT, figure, most_central, rendered
from pixkin.results import Page, Point
from pixkin.text import printable

_GRID = np.array([21, 14])  # at most one thumbnail to a cell, in the proportions of the figure
_SIDE = 64  # pixels of a thumbnail
_LISTED = 30  # classes that fit in the key


def layout_map(points: Page[Point]) -> Image.Image:
    """Plot at least one point."""
    places = np.array([(point.x, point.y) for point in points])
    low, span = places.min(axis=0), np.ptp(places, axis=0)
    cells = (0.5 + 0.92 * (places - low - span / 2) / np.where(span, span, 1)) * _GRID
    names = [name for name, _ in Counter(point.label for point in points if point.label).most_common()]
    numbers = {name: number for number, name in enumerate(names)}
    groups = np.array([numbers.get(point.label or "", -1) for point in points])
    dot = float(np.clip(60_000 / len(points), 1, 30))
    with figure(13, 8.4) as drawn:
        axes = drawn.subplots()
        axes.scatter(cells[groups < 0, 0], cells[groups < 0, 1], s=dot, color=PLAIN_DOT, linewidths=0)
        inks = [*COLOURS, *colormaps["hsv"](np.arange(len(names)) * 0.618 % 1)]  # golden steps never repeat a hue
        across, up = cells[groups >= 0].T
        axes.scatter(across, up, s=dot, c=[inks[each] for each in groups[groups >= 0]] or None, linewidths=0)
        chosen = _spaced(cells)
        for at, picture in zip(chosen, thumbnails([path_of(points[at]) for at in chosen], _SIDE), strict=True):
            (x, y), (wide, tall) = cells[at], 0.36 * np.array(picture.size) / _SIDE
            axes.imshow(picture, extent=(x - wide, x + wide, y - tall, y + tall), aspect="auto", zorder=3)
        if names:
            marks = [axes.scatter([], [], s=30, color=ink) for ink in inks[: min(len(names), _LISTED)]]
            title = f"The largest {_LISTED} classes" if len(names) > _LISTED else None
            drawn.legend(
                marks, [printable(name)[:40] for name in names[:_LISTED]], loc="outside right upper", title=title
            )
        sample = f"A sample of {len(points):,} of " if len(points) < points.total else ""
        what = "tiles or pictures" if any(point.region for point in points) else "pictures"
        axes.set(xlim=(0, _GRID[0]), ylim=(0, _GRID[1]), title=f"{sample}{points.total:,} {what}, like ones together")
        axes.axis("off")
        return rendered(drawn)


def _spaced(cells: Floats) -> list[int]:
    """The most central point of each cell, unless its thumbnail would touch another."""
    chosen: list[int] = []
    for at in most_central(cells):
        if not (np.abs(cells[chosen] - cells[at]).max(axis=1) < 0.8).any():
            chosen.append(int(at))
    return chosen
