"""`geometric`, the descriptor of Milanese, Squire and Pun (section 4): moments of intensity and of shapes.

Intensities are in grey levels, directions in degrees, and lengths in per cent of the root of the picture's
area, which is what makes them independent of its size.
"""

from dataclasses import dataclass

import numpy as np

from pixkin.arrays import Floats
from pixkin.descriptors.protocol import USUAL_AREA, Block
from pixkin.images.picture import Picture

_ATTRIBUTES = (
    ("intensity", "mean"),
    ("intensity", "deviation"),
    ("segment length", "mean"),
    ("segment length", "deviation"),
    ("segment direction", "mean"),
    ("segment direction", "deviation"),
    ("arc length", "mean"),
    ("arc length", "deviation"),
    ("arc radius", "mean"),
    ("arc radius", "deviation"),
    ("regions", "deviation within"),
    ("regions", "deviation between"),
)
_MEAN_DIRECTION = 4
_LUMA = np.array([0.299, 0.587, 0.114], np.float32)


@dataclass(frozen=True)
class Geometric:
    """Means and deviations of intensity, line segments, arcs and regions.

    The paper drops its fifth attribute, the mean direction of segments, because it changes when a picture is turned.
    `mean_direction=True` keeps it.
    """

    mean_direction: bool = False
    area: int = USUAL_AREA
    dtype: type[np.generic] = np.float32
    settings: str = "1"

    @property
    def name(self) -> str:
        """The variant with all twelve attributes has a name of its own."""
        return "geometric-12" if self.mean_direction else "geometric"

    @property
    def _kept(self) -> list[int]:
        return [index for index in range(len(_ATTRIBUTES)) if self.mean_direction or index != _MEAN_DIRECTION]

    @property
    def blocks(self) -> list[Block]:
        """One block for each attribute."""
        return [Block(_ATTRIBUTES[index][0], (_ATTRIBUTES[index][1],)) for index in self._kept]

    def describe(self, picture: Picture) -> Floats:
        """The attributes of this picture, in the order of `blocks`."""
        from pixkin.descriptors.contour_kernels import approximate, find_edges
        from pixkin.descriptors.region_kernels import grow_regions

        grey = picture.at_area(self.area, shortest=16) @ _LUMA
        segments, arcs = approximate(find_edges(grey))
        means, deviations = grow_regions(grey)
        per_cent = 100 / np.sqrt(grey.size)
        values = [
            *_moments(grey),
            *_moments(segments[:, 0] * per_cent),
            *_direction_moments(segments[:, 1], segments[:, 0]),
            *_moments(arcs[:, 0] * per_cent),
            *_moments(arcs[:, 1] * per_cent),
            _moments(deviations)[0],
            _moments(means)[1],
        ]
        return np.array(values, np.float32)[self._kept]


def _moments(values: Floats) -> tuple[float, float]:
    return (float(values.mean()), float(values.std())) if values.size else (0.0, 0.0)


def _direction_moments(angles: Floats, lengths: Floats) -> tuple[float, float]:
    """Directions repeat after 180 degrees, so these are circular moments. The deviation is at most 40.5."""
    if not len(angles):
        return 0.0, 0.0
    mean = lengths @ np.exp(2j * angles) / lengths.sum()
    return float(np.angle(mean, deg=True) / 2 % 180), float(np.degrees(np.sqrt(max(0, 1 - abs(mean)) / 2)))
