"""The look that all plots share. They use Matplotlib's objects alone, so the host program's settings stay."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from PIL import Image

from pixkin.arrays import Floats, Ints
from pixkin.drawing.sheets import FAINT_INK, INK

COLOURS = ("#0b6bcb", "#e0690f", "#1a8a5a", "#c2368a", "#7a55c7", "#8a6d1d", "#5c6670", "#0f9aa8", "#cc3333", "#7f9c1c")
PLAIN_DOT = "#aab2bb"  # a point of no class


@contextmanager
def figure(width: float, height: float) -> Iterator[Figure]:
    """A figure of this size in inches. pixkin's style holds until the block ends."""
    with matplotlib.rc_context(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        matplotlib.rcParams.update(
            {
                "text.parse_math": False,  # a $ in a user's label is text
                "text.color": INK,
                "font.size": 9.5,
                "axes.edgecolor": "#c4cad1",
                "axes.labelcolor": FAINT_INK,
                "axes.spines.top": False,
                "axes.spines.right": False,
                "axes.titlelocation": "left",
                "axes.titlesize": 11,
                "xtick.color": FAINT_INK,
                "ytick.color": FAINT_INK,
                "grid.color": "#e8ebee",
                "legend.frameon": False,
            }
        )
        yield Figure((width, height), dpi=130, layout="constrained")


def rendered(drawn: Figure) -> Image.Image:
    """The figure as an RGB image. Call this inside the `figure` block, while its style holds."""
    drawn.savefig(buffer := io.BytesIO(), format="png", pil_kwargs={"compress_level": 0})
    return Image.open(buffer).convert("RGB")


def most_central(cells: Floats) -> Ints:
    """Of the points in each cell of a grid, the one nearest its middle, the most central first. Units are cells."""
    order = np.argsort(np.square(cells % 1 - 0.5).sum(axis=1), kind="stable")
    chosen: Ints = order[np.sort(np.unique(cells[order].astype(int), axis=0, return_index=True)[1])]
    return chosen
