"""Spectral histograms as in Zhu, Mio and Liu: each filter's response on R, G and B, counted into bins.

`FilterBank()` is `spectral-165`. Other banks are built from `Filter`, `gabor` and the filters below.
"""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from pixkin.arrays import Floats
from pixkin.checks import flag, real_number, refusal, text, whole_number
from pixkin.descriptors.protocol import LARGEST_VALUE, USUAL_AREA, Block, finite_array, listed
from pixkin.errors import InputError
from pixkin.images.limits import MAX_PIXELS
from pixkin.images.picture import Picture

# Edges for 11 bins that widen away from zero, where most responses of a derivative filter lie.
FINE_NEAR_ZERO = (-28.25, -12.25, -5.25, -2.25, -0.75, 0.75, 2.25, 5.25, 12.25, 28.25)
_MOST_BINS, _WIDEST_GABOR = 65_536, 1024  # far past any use, so that a slip is refused before it fills the memory


def _number(name: str, value: float, least: float = -LARGEST_VALUE) -> float:
    real_number(name, value, least, LARGEST_VALUE)
    return value if isinstance(value, np.floating) else float(value)  # float32 stays, or edges would round otherwise


def equal_bins(low: float, high: float, count: int = 11) -> tuple[float, ...]:
    """The inner edges of bins of equal width, for a `Filter`.

    Parameters
    ----------
    low, high : float
        The range to divide. Responses outside it fall in the first or the last bin.
    count : int, default=11
        The number of bins, 2 or more.

    Returns
    -------
    tuple of float
        The ``count - 1`` edges between the bins, in rising order.

    Raises
    ------
    InputError
        If `low` is not less than `high`, or `count` is not a whole number of 2 or more.

    Examples
    --------
    >>> equal_bins(0, 100, 4)
    (25.0, 50.0, 75.0)
    """
    low, high = _number("low", low), _number("high", high)
    if low >= high:
        raise InputError(f"low must be less than high, but they are {low:g} and {high:g}.")
    return tuple(np.linspace(low, high, whole_number("count", count, 2, _MOST_BINS) + 1)[1:-1].tolist())


class Filter:
    """A convolution kernel, and the bins in which its responses are counted.

    Parameters
    ----------
    name : str
        Names the filter's values in explanations.
    kernel : array-like of shape (rows, columns)
        The weights. They are applied to each of R, G and B, whose values run from 0 to 255.
    edges : sequence of float, default=FINE_NEAR_ZERO
        The edges between the bins, in rising order. A response equal to an edge falls in the upper bin. The default
        gives 11 bins that are narrowest about zero, which suits a kernel whose weights add up to zero.

    Raises
    ------
    InputError
        If the kernel is not a 2-D array of finite numbers, or the edges do not rise.

    Examples
    --------
    >>> Filter("slope", [[1, -1]], edges=[-10, 10]).bins
    ('under -10', '-10 to 10', '10 or more')
    """

    def __init__(
        self, name: str, kernel: Sequence[Sequence[float]] | Floats, edges: Sequence[float] = FINE_NEAR_ZERO
    ) -> None:
        self.name = text("name", name)
        weights, limits = finite_array(kernel), finite_array(edges)
        if weights is None or weights.ndim != 2:
            raise InputError(f"The kernel of {name} must be a 2-D array of finite numbers.")
        if limits is None or limits.ndim != 1 or not (limits[1:] > limits[:-1]).all():
            raise InputError(f"The bin edges of {name} must be one or more finite numbers in rising order.")
        self.kernel, self.edges = weights, limits

    def with_equal_bins(self, count: int = 11) -> "Filter":
        """A filter with the same kernel, and `count` equal bins over every response that it can give."""
        low, high = self.kernel.clip(max=0).sum(), self.kernel.clip(min=0).sum()
        return Filter(self.name, self.kernel, equal_bins(255 * low, 255 * high, count))

    @property
    def bins(self) -> tuple[str, ...]:
        """A name for each bin."""
        edges = [f"{edge:.3g}" for edge in self.edges]
        return (f"under {edges[0]}", *(f"{a} to {b}" for a, b in pairwise(edges)), f"{edges[-1]} or more")


def gabor(degrees: float = 45, wavelength: float = 6, sigma: float = 2, size: int = 9) -> Floats:
    """An even Gabor kernel: a cosine wave under a Gaussian, which responds to stripes.

    Parameters
    ----------
    degrees : float, default=45
        The direction in which the wave runs, clockwise from the x axis. 0 responds to vertical stripes.
    wavelength : float, default=6
        The distance from one stripe to the next, in pixels.
    sigma : float, default=2
        The standard deviation of the Gaussian, in pixels.
    size : int, default=9
        The kernel's side, 3 or more.

    Returns
    -------
    ndarray of shape (size, size)
        Weights with a mean of zero, whose absolute values add up to 2. Responses then lie from -255 to 255.

    Raises
    ------
    InputError
        If an argument is not a finite number, or a length is not positive.

    Examples
    --------
    >>> gabor(degrees=60, size=7).shape
    (7, 7)
    """
    degrees, size = _number("degrees", degrees), whole_number("size", size, 3, _WIDEST_GABOR)
    wavelength, sigma = _number("wavelength", wavelength, 0.01), _number("sigma", sigma, 0.01)
    y, x = np.indices((size, size)) - (size - 1) / 2
    along = x * math.cos(math.radians(degrees)) + y * math.sin(math.radians(degrees))
    kernel: Floats = np.exp(-(x**2 + y**2) / (2 * sigma**2)) * np.cos(2 * np.pi * along / wavelength)
    kernel -= kernel.mean()
    if not kernel.any():
        raise InputError("These settings give a flat kernel. Use a wavelength and a sigma of a few pixels.")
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
    """A descriptor made of histograms of filter responses: one for each filter, and within it for R, G and B.

    Only pixels where the whole kernel fits are counted. With no arguments this is "spectral-165".

    Parameters
    ----------
    filters : sequence of Filter, default=PAPER_FILTERS
        By default the paper's five: intensity, Gabor, Laplacian, Gxx and Gyy.
    name : str, default="spectral-165"
        Names the descriptor in collections and reports. Give a bank of your own another name.
    roots : bool, default=True
        Give the square root of each bin's share of the pixels, instead of the share itself.
    area : int, default=24576
        Each picture is first resized to about this many pixels, keeping its proportions.
    dtype : {numpy.float32, numpy.float16}, default=numpy.float32
        How a collection stores the values.

    Raises
    ------
    InputError
        If there is no filter, a kernel does not fit in `area`, or an argument has the wrong type.

    Examples
    --------
    >>> import pixkin
    >>> bank = FilterBank([INTENSITY, Filter("stripes", gabor(0), equal_bins(-40, 40, 9))], name="my-bank")
    >>> pixkin.describe(np.zeros((48, 64, 3), np.uint8), bank).shape  # 3 channels of 11 + 9 bins
    (1, 60)
    """

    filters: Sequence[Filter] = PAPER_FILTERS
    name: str = "spectral-165"
    roots: bool = True
    area: int = USUAL_AREA
    dtype: type[np.generic] = np.float32

    def __post_init__(self) -> None:
        filters = tuple(listed("filters", self.filters, "a list of one or more Filter objects"))
        if not all(isinstance(each, Filter) for each in filters):
            raise refusal("filters", "a list of one or more Filter objects", self.filters)
        object.__setattr__(self, "filters", filters)
        object.__setattr__(self, "name", text("name", self.name))
        flag("roots", self.roots)
        object.__setattr__(self, "area", whole_number("area", self.area, 1, MAX_PIXELS))
        if not any(self.dtype is each for each in (np.float16, np.float32, np.float64)):
            raise refusal("dtype", "numpy.float32 or numpy.float16", self.dtype)
        if self._widest**2 > self.area:
            raise InputError(f"A kernel {self._widest} wide does not fit in an area of {self.area} pixels.")

    @property
    def _widest(self) -> int:
        return int(max(max(each.kernel.shape) for each in self.filters))

    @property
    def settings(self) -> str:
        """The kernels and edges as text, so that other filters give another fingerprint."""
        return repr([self.roots, *((each.kernel.round(5).tolist(), each.edges.tolist()) for each in self.filters)])

    @functools.cached_property
    def blocks(self) -> list[Block]:
        """One block for each filter and channel."""
        channels = ("red", "green", "blue")
        return [
            Block(f"{each.name} of {channel}", each.bins, 1, each.name) for each in self.filters for channel in channels
        ]

    def describe(self, picture: Picture) -> Floats:
        """The histograms of this picture, in the order of `blocks`."""
        from pixkin.descriptors.filter_bank_kernels import response_shares

        planes = np.ascontiguousarray(picture.at_area(self.area, self._widest).transpose(2, 0, 1), np.float32)
        shares = np.concatenate([response_shares(planes, each.kernel, each.edges) for each in self.filters])
        return np.sqrt(shares) if self.roots else shares
