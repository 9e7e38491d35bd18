"""The level of a picture with deep samples, as values beside those of any descriptor.

A deep picture is stretched to be shown, so its pixels do not tell a frame at 25 °C from one at 85 °C. Its level does.
A level may matter by a percent, in thermal frames, or by orders of magnitude, between exposures. So its logarithm is
given as the hands of a clock give the time: on several dials that turn at different rates.
"""

from collections.abc import Iterable, Sequence

import numpy as np

from pixkin.arrays import Floats
from pixkin.descriptors.protocol import Block, Descriptor, as_floats, checked_values, fingerprint
from pixkin.images.picture import Picture

_PERIODS = np.array([48, 6, 3 / 4])  # doublings of the level in which each dial turns once
_SMALLEST = 2.0**-20  # levels nearer zero than this are told apart by their difference, not by their ratio
_SHARE = 0.4  # of the descriptor's own weight. At 0.15, a tenth of thermal frames were still sorted wrong.


def level_values(levels: Iterable[float | None]) -> Floats:
    """Four values from 0 to 1 for each dial, in a row for each level. They are all 0 for a picture of 8 bits."""
    doublings = np.arcsinh(np.array(list(levels), float) / _SMALLEST) / np.log(2)
    angles = 2 * np.pi * (doublings[:, None, None] / _PERIODS[:, None] + np.arange(4) / 4)
    return np.asarray(np.nan_to_num((1 + np.cos(angles)) / 2).reshape(len(doublings), 4 * len(_PERIODS)), np.float32)


def levels_count(deep: int, total: int) -> bool:
    """Whether to use levels, for so many deep pictures among all. Among ordinary photos they would only set a 16-bit
    original apart from its export.
    """
    return 2 * deep > total


class WithLevel:
    """A descriptor's values, followed by those of the picture's level."""

    dtype = np.float32

    def __init__(self, plain: Descriptor) -> None:
        self._plain, self.name, self.area = plain, plain.name, plain.area

    @property
    def settings(self) -> str:
        """Changes whenever the values would."""
        return f"{fingerprint(self._plain)} with level 1"

    @property
    def blocks(self) -> Sequence[Block]:
        """The descriptor's own, then one for each dial."""
        weight = _SHARE * sum(block.weight for block in self._plain.blocks) / len(_PERIODS)
        dial = Block("level", ("1", "2", "3", "4"), weight, theme="the level of the samples", named=False)
        return [*self._plain.blocks, *[dial] * len(_PERIODS)]

    def describe(self, picture: Picture) -> Floats:
        """The values of this picture, in the order of `blocks`."""
        return np.append(as_floats(checked_values(self._plain, picture)), level_values([picture.level]))
