"""Spectral histograms as in Zhu, Mio and Liu: each filter's response on R, G and B, counted into bins.

`FilterBank()` is `spectral-165`. Other banks are built from `Filter`, `gabor` and the filters below.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from pixkin.arrays import Floats
from pixkin.descriptors.protocol import USUAL_AREA, Block
from pixkin.errors import InputError
from pixkin.images.picture import Picture

FINE_NEAR_ZERO = (-28.25, -12.25, -5.25, -2.25, -0.75, 0.75, 2.25, 5.25, 12.25, 28.25)


def equal_bins(low: float, high: float, count: int = 11) -> tuple[float, ...]:
    """The inner edges of `count` equal bins from `low` to `high`."""
    return tuple(np.linspace(low, high, count + 1)[1:-1].tolist())


class Filter:
    """A convolution kernel, and the inner edges of the bins for its response to values from 0 to 255."""

    def __init__(
        self, name: str, kernel: Sequence[Sequence[float]] | Floats, edges: Sequence[float] = FINE_NEAR_ZERO
    ) -> None:
        self.name = name
        self.kernel = np.array(kernel, np.float32)
        self.edges = np.array(edges, np.float32)
        if self.kernel.ndim != 2 or not self.kernel.size or not np.isfinite(self.kernel).all():
            raise InputError(f"The kernel of {name} must be a 2-D array of finite numbers.")
        if self.edges.ndim != 1 or not self.edges.size or not (np.diff(self.edges) > 0).all():
            raise InputError(f"The bin edges of {name} must be one or more rising numbers.")

    def with_equal_bins(self, count: int = 11) -> "Filter":
        """The same kernel, with equal bins over every response that it can give."""
        low, high = self.kernel.clip(max=0).sum(), self.kernel.clip(min=0).sum()
        return Filter(self.name, self.kernel, equal_bins(255 * low, 255 * high, count))

    @property
    def bins(self) -> tuple[str, ...]:
        edges = [f"{edge:.3g}" for edge in self.edges]
        return (f"under {edges[0]}", *(f"{a} to {b}" for a, b in pairwise(edges)), f"{edges[-1]} or more")


def gabor(degrees: float = 45, wavelength: float = 6, sigma: float = 2, size: int = 9) -> Floats:
    """An even Gabor kernel with zero mean, whose weights add up to 2 in absolute value."""
    y, x = np.indices((size, size)) - (size - 1) / 2
    along = x * math.cos(math.radians(degrees)) + y * math.sin(math.radians(degrees))
    kernel: Floats = np.exp(-(x**2 + y**2) / (2 * sigma**2)) * np.cos(2 * np.pi * along / wavelength)
    kernel -= kernel.mean()
    kernel *= 2 / np.abs(kernel).sum()
    return kernel


INTENSITY = Filter("intensity", [[1]], equal_bins(0, 256))
GABOR = Filter("Gabor", gabor())
LAPLACIAN = Filter("Laplacian", [[0, 1, 0], [1, -4, 1], [0, 1, 0]])
GXX = Filter("Gxx", [[1, -2, 1]])
GYY = Filter("Gyy", [[1], [-2], [1]])
PAPER_FILTERS = (INTENSITY, GABOR, LAPLACIAN, GXX, GYY)


@dataclass(frozen=True)
class FilterBank:
    """For each filter and then each channel, the share of pixels in each bin, or its square root if `roots`.

    Pictures are first brought to `area` pixels. Only pixels where the whole kernel fits are counted.
    """

    filters: Sequence[Filter] = PAPER_FILTERS
    name: str = "spectral-165"
    roots: bool = True
    area: int = USUAL_AREA
    dtype: type[np.generic] = np.float32

    def __post_init__(self) -> None:
        if not self.filters:
            raise InputError("A filter bank needs at least one filter.")
        if self._widest**2 > self.area:
            raise InputError(f"A kernel {self._widest} wide does not fit in an area of {self.area} pixels.")

    @property
    def _widest(self) -> int:
        return int(max(max(each.kernel.shape) for each in self.filters))

    @property
    def settings(self) -> str:
        return repr([self.roots, *((each.kernel.round(5).tolist(), each.edges.tolist()) for each in self.filters)])

    @property
    def blocks(self) -> list[Block]:
        channels = ("red", "green", "blue")
        return [
            Block(f"{each.name} of {channel}", each.bins, 1, each.name) for each in self.filters for channel in channels
        ]

    def describe(self, picture: Picture) -> Floats:
        from pixkin.descriptors.filter_bank_kernels import response_shares

        planes = np.ascontiguousarray(picture.at_area(self.area, self._widest).transpose(2, 0, 1), np.float32)
        shares = np.concatenate([response_shares(planes, each.kernel, each.edges) for each in self.filters])
        return np.sqrt(shares) if self.roots else shares
